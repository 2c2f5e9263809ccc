//! Texture fetches, surface accesses, and queries of either.

use super::turn::Turn;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{from_bytes, lanes};
use crate::machine::{Need, Place, Span};
use crate::memory::Object;
use crate::observe::Event;
use crate::program::{Boundary, Reg, SizeQuery, SurfaceAccess, SurfaceOp, TextureFetch};
use crate::race::{AccessKind, Scope};
use crate::texture::{Detail, Fetch, Footprint, Geometry, Image, Mode, Storage, surface};

impl<'a> Turn<'a, '_> {
    fn object(&self, handle: Reg, is_surface: bool, lane: usize) -> Result<&'a Object> {
        let (handle, names) = (self.get(handle)[lane], ["texture", "surface"]);
        let (wanted, other) = (
            names[usize::from(is_surface)],
            names[usize::from(!is_surface)],
        );
        let message = match self.context.memory.object(handle) {
            Some(object) if object.sampler.is_none() == is_surface => return Ok(object),
            Some(_) => format!("{handle:#x} is a {other} object, and a {wanted} is needed"),
            None => format!("{handle:#x} is no live {wanted} object"),
        };
        Err(self.fault(FaultKind::Misuse, lane, message))
    }

    /// A lane's low 32 bits of up to `N` registers, and then zeros.
    fn words<const N: usize>(&self, regs: &[Reg], lane: usize) -> [u32; N] {
        std::array::from_fn(|at| regs.get(at).map_or(0, |&reg| self.get(reg)[lane] as u32))
    }

    /// Checks an access to texels, and tells the observer. `stored` is for a plain store.
    fn touch(
        &mut self,
        address: u64,
        len: usize,
        (kind, stored): (AccessKind, &[u8]),
        lane: usize,
    ) -> Result<Place> {
        let need = Need {
            len,
            align: 1,
            writes: kind.writes(),
        };
        let place = self.view().check(Place::Global(address), need, lane)?;
        let span = Span::common(place, 1 << lane, len);
        self.notify(Event::Access { span, kind, stored })?;
        Ok(place)
    }

    fn wrong_geometry(&self, used: Geometry, actual: Geometry, lane: usize) -> Box<Error> {
        let (used, actual) = (used.name(), actual.name());
        let message = format!("the instruction is for .{used}, and the object is .{actual}");
        self.fault(FaultKind::Misuse, lane, message)
    }

    /// Refuses a fetch that a GPU would answer with zeros, or by chance.
    fn check_fit(&self, fetch: &Fetch, image: &Image, lane: usize) -> Result<()> {
        let (used, actual) = (fetch.geometry, image.extent.geometry());
        let is_linear = image.storage == Storage::Linear;
        // An array of one dimension is a rectangle of height 1.
        let is_flat = |geometry| matches!(geometry, Geometry::D1 | Geometry::D2);
        if used != actual && (is_linear || !is_flat(used) || !is_flat(actual)) {
            return Err(self.wrong_geometry(used, actual, lane));
        }
        let message = match is_linear {
            true if fetch.mode != Mode::Index => "linear memory can only be fetched by index",
            // Without checks, it gives those zeros.
            false if fetch.is_for_linear_memory() && self.context.options.checks => {
                "a GPU gives zeros for this form of `tex.1d`, which reads only linear memory"
            }
            _ => return Ok(()),
        };
        Err(self.fault(FaultKind::Misuse, lane, message))
    }

    pub fn texture_fetch(&mut self, it: &TextureFetch, mask: u32) -> Result<()> {
        let location = &it.location;
        for lane in lanes(mask) {
            let object = self.object(location.handle, false, lane)?;
            let (image, sampler) = (&object.image, &object.sampler.unwrap_or_default());
            let (along_x, along_y) = it.gradients.split_at(it.gradients.len() / 2);
            let fetch = Fetch {
                geometry: location.geometry,
                has_integers: it.has_integers,
                mode: it.mode,
                layer: self.words::<1>(location.layer.as_slice(), lane)[0],
                at: self.words(&location.at, lane),
                offset: self.words(&it.offset, lane).map(u32::cast_signed),
                compares: it.compares,
                sample: it.sample.map(|reg| self.get(reg)[lane] as u32),
                detail: match it.level {
                    Some(level) => Detail::Level(self.get(level)[lane] as u32),
                    None if along_x.is_empty() => Detail::Base,
                    None => Detail::Gradients(
                        [along_x, along_y].map(|regs| self.words(regs, lane).map(f32::from_bits)),
                    ),
                },
            };
            self.check_fit(&fetch, image, lane)?;
            let footprint = Footprint::new(image, sampler, &fetch);
            let results = footprint.evaluate(|offset, bytes| {
                let address = object.address + offset;
                let place = self.touch(address, bytes.len(), (AccessKind::Read, &[]), lane)?;
                self.read(place, lane, bytes)
            })?;
            for (&reg, bits) in it.results.iter().zip(results) {
                self.set_lane(reg, lane, bits.into());
            }
        }
        Ok(())
    }

    pub fn surface_access(&mut self, it: &SurfaceAccess, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let object = self.object(it.location.handle, true, lane)?;
            let format = object.image.format;
            let mut values = [0; 16];
            let len = match it.op {
                SurfaceOp::Store if it.is_formatted => {
                    let words = self.words::<4>(&it.values, lane);
                    surface::format(format.channel, &words, &mut values[..format.bytes()]);
                    format.bytes()
                }
                _ => {
                    self.pack(&it.values, it.element, lane, &mut values);
                    usize::from(it.element) * it.values.len()
                }
            };
            let (address, bytes) = (
                self.surface_address(it, object, len, lane)?,
                &mut [0; 16][..len],
            );
            match (it.op, address) {
                (_, None) => {}
                (SurfaceOp::Load, Some(address)) => {
                    let place = self.touch(address, len, (AccessKind::Read, &[]), lane)?;
                    self.read(place, lane, bytes)?;
                }
                (SurfaceOp::Store, Some(address)) => {
                    let place =
                        self.touch(address, len, (AccessKind::Write, &values[..len]), lane)?;
                    self.write(place, lane, &values[..len])?;
                }
                (SurfaceOp::Reduce(reduction), Some(address)) => {
                    let kind = AccessKind::StrongWrite(Scope::Grid);
                    let place = self.touch(address, len, (kind, &[]), lane)?;
                    self.read(place, lane, bytes)?;
                    let reduction = match it.is_formatted {
                        true => reduction.with_sign(format.channel.is_signed()),
                        false => reduction,
                    };
                    reduction.combine(bytes, &values, true);
                    self.write(place, lane, bytes)?;
                    let span = Span::common(place, 1 << lane, len);
                    self.notify(Event::Updated {
                        span,
                        changed: true,
                    })?;
                }
            }
            if let SurfaceOp::Load = it.op {
                for (&reg, bytes) in it.values.iter().zip(bytes.chunks(it.element.into())) {
                    self.set_lane(reg, lane, from_bytes(bytes));
                }
            }
        }
        Ok(())
    }

    /// Where a lane's `len` bytes are, or `None` if the access is dropped.
    fn surface_address(
        &self,
        it: &SurfaceAccess,
        Object { address, image, .. }: &Object,
        len: usize,
        lane: usize,
    ) -> Result<Option<u64>> {
        let (used, actual) = (it.location.geometry, image.extent.geometry());
        // The faces of a cubemap are its layers.
        if used != actual && !(used == Geometry::Layered2 && actual.is_cube()) {
            return Err(self.wrong_geometry(used, actual, lane));
        }
        let [x, y, z] = self
            .words(&it.location.at, lane)
            .map(|at| i64::from(at as i32));
        // Only the low 16 bits of a layer count.
        let z = (it.location.layer).map_or(z, |layer| (self.get(layer)[lane] as u16).into());
        let x = if it.is_formatted { x * len as i64 } else { x };
        if x % len as i64 != 0 {
            let message = format!("a surface access of {len} bytes at x = {x}, which counts bytes");
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        let offset = surface::locate(image, [x, y, z], len, it.boundary == Boundary::Clamp);
        if offset.is_none() && it.boundary == Boundary::Trap {
            let ([_, height, depth], pitch) = (image.extent.level_size(0), image.pitch(0));
            let message = format!(
                "an access of {len} bytes at ({x}, {y}, {z}) of a surface of {pitch} bytes by {height} by {}",
                depth * image.extent.slices()
            );
            return Err(self.fault(FaultKind::OutOfBounds, lane, message));
        }
        Ok(offset.map(|offset| address + offset))
    }

    pub fn size_query(&mut self, it: &SizeQuery, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let object = self.object(it.handle, it.is_surface, lane)?;
            let level = self.get(it.level)[lane] as u32;
            let value = it.property.of(&object.image, object.sampler, level);
            self.set_lane(it.result, lane, value.into());
        }
        Ok(())
    }
}
