//! Starts tensor copies, and edits tensor maps.

use super::turn::Turn;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{first_lane, lanes};
use crate::machine::{Need, Piece, Place, Transfer};
use crate::observe::Event;
use crate::program::{Order, Pointer, Reg, Space, TensorCopy};
use crate::race::Scope;
use crate::tensor_map::descriptor::{Descriptor, Field};
use crate::tensor_map::{Element, Fill, Layout, Window};

/// Every pair of bytes of a float outside the tensor, whatever its type.
const NAN_FILL: [u8; 2] = 0x7FF7u16.to_le_bytes();

impl Turn<'_, '_> {
    fn bad_map(&self, lane: usize, why: &str) -> Box<Error> {
        self.fault(
            FaultKind::Misuse,
            lane,
            format!("the tensor map does not suit this copy: {why}"),
        )
    }

    fn layout(&mut self, address: u64, copy: &TensorCopy, lane: usize) -> Result<Layout> {
        let place = self.view().place(Space::Generic, address);
        if !matches!(place, Place::Global(_)) {
            return Err(self.bad_map(
                lane,
                "it must be a kernel's parameter, or in global or constant memory",
            ));
        }
        let mut descriptor = Descriptor([0; 128]);
        self.view().check(place, Need::read(128, 64), lane)?;
        self.load_bytes(place, lane, &mut descriptor.0)?;
        let layout = descriptor
            .layout()
            .map_err(|why| self.bad_map(lane, &why))?;
        let (rank, im2col) = (
            layout.dimensions.len(),
            matches!(layout.window, Window::Im2col { .. }),
        );
        if copy.has_four_rows
            && !matches!(&layout.window, Window::Tiled { size } if size[1..] == [1])
        {
            return Err(self.bad_map(lane, "a gather or scatter needs a 2d box of one row"));
        }
        match copy.has_four_rows || (rank, im2col) == (copy.coordinates.len(), copy.im2col) {
            true => Ok(layout),
            false => Err(self.bad_map(
                lane,
                &format!(
                    "it is {rank}d and {}",
                    if im2col { "im2col" } else { "tiled" }
                ),
            )),
        }
    }

    /// CUTLASS has a whole warp issue the same store, which is harmless. It counts as the first lane's.
    pub fn tensor_copies(&mut self, copy: &TensorCopy, mask: u32) -> Result<()> {
        let (first, is_store) = (
            first_lane(mask),
            copy.completion.is_none() && copy.reductions.is_none(),
        );
        for lane in lanes(mask) {
            let mut operands = copy
                .coordinates
                .iter()
                .chain([&copy.map, &copy.buffer.address]);
            let repeats = is_store
                && lane != first
                && operands.all(|&reg| self.get(reg)[lane] == self.get(reg)[first]);
            if !repeats {
                self.tensor_copy(copy, lane)?;
            }
        }
        Ok(())
    }

    fn tensor_copy(&mut self, copy: &TensorCopy, lane: usize) -> Result<()> {
        let layout = self.layout(self.get(copy.map)[lane], copy, lane)?;
        let start: Vec<_> = copy
            .coordinates
            .iter()
            .map(|&reg| self.get(reg)[lane] as i32)
            .collect();
        let offsets: Vec<_> = copy
            .im2col_offsets
            .iter()
            .map(|&reg| self.get(reg)[lane] as u16)
            .collect();
        let is_load = copy.completion.is_some();
        if !layout.is_aligned(start[0]) {
            let message = format!(
                "a tensor copy starts at element {} of a row, which is no multiple of 16 bytes",
                start[0]
            );
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        if !is_load && start.iter().any(|&at| at < 0) {
            return Err(self.fault(
                FaultKind::OutOfBounds,
                lane,
                format!("a tensor store starts at {start:?}"),
            ));
        }
        let reduction = copy.reductions.as_ref().map(|reductions| {
            let found = reductions.iter().find(|known| known.0 == layout.element);
            found
                .map(|known| known.1)
                .ok_or_else(|| self.bad_map(lane, "its elements have no such reduction"))
        });
        let reduction = reduction.transpose()?;
        let targets = match copy.completion {
            Some(completion) => self.receivers(copy.buffer, completion, lane)?,
            None => vec![[self.cluster_address(copy.buffer, lane), 0]],
        };
        for [buffer, mbarrier] in targets {
            let need = |len, align, writes| Need { len, align, writes };
            self.view()
                .locate(Space::Cluster, buffer.into(), need(16, 128, is_load), lane)?;
            let mut pieces = Vec::new();
            let runs = match copy.has_four_rows {
                true => layout.row_runs(&start, buffer, is_load),
                false => layout.runs(&start, &offsets, buffer, is_load),
            };
            for run in runs.map_err(|why| self.bad_map(lane, &why))? {
                let len = run.len;
                let shared = self.view().locate(
                    Space::Cluster,
                    run.shared.into(),
                    need(len, 1, is_load),
                    lane,
                )?;
                let global = run.global.map(|address| {
                    self.view()
                        .locate(Space::Global, address, need(len, 1, !is_load), lane)
                });
                pieces.extend(match (is_load, global.transpose()?) {
                    (true, from) => Some(Piece {
                        from,
                        to: shared,
                        len,
                    }),
                    (false, to) => to.map(|to| Piece {
                        from: Some(shared),
                        to,
                        len,
                    }),
                });
            }
            let fill = if layout.fill == Fill::Nan {
                NAN_FILL
            } else {
                [0; 2]
            };
            let rounds = is_load && matches!(layout.element, Element::Tf32 | Element::Tf32Ftz);
            let transfer = Transfer {
                pieces,
                fill,
                rounds,
                reduction,
                ..Transfer::default()
            };
            match is_load {
                true => self.start_signalling(transfer, mbarrier, lane)?,
                false => self.start_grouped(transfer, lane)?,
            }
        }
        Ok(())
    }

    pub fn replace_field(
        &mut self,
        map: Pointer,
        field: Field,
        dimension: Reg,
        value: Reg,
        lane: usize,
    ) -> Result<()> {
        let map = self.locate(map, Need::write(128, 64), lane)?;
        let (dimension, value) = (self.get(dimension)[lane] as u32, self.get(value)[lane]);
        let Some(bytes) = field.bytes(dimension as usize) else {
            return Err(self.fault(
                FaultKind::Misuse,
                lane,
                format!("a tensor map has no dimension {dimension}"),
            ));
        };
        self.fill(
            map.after(bytes.start),
            lane,
            &value.to_le_bytes()[..bytes.len()],
        )
    }

    pub fn copy_tensor_map(&mut self, to: Pointer, from: Pointer, mask: u32) -> Result<()> {
        let (lane, mut bytes) = (first_lane(mask), [0; 128]);
        let to = self.locate(to, Need::write(128, 64), lane)?;
        let from = self.locate(from, Need::read(128, 64), lane)?;
        self.as_one_warp(|turn| {
            turn.load_bytes(from, lane, &mut bytes)?;
            turn.fill(to, lane, &bytes)
        })?;
        let order = Order {
            scope: Some(Scope::Grid),
            acquire: false,
            release: true,
        };
        self.notify(Event::Fence { lanes: mask, order })
    }
}
