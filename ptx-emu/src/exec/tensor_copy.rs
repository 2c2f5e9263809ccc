//! Starts tensor copies, and edits tensor maps.

use super::turn::Turn;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{first_lane, lanes};
use crate::machine::{Need, Piece, Place, Transfer};
use crate::observe::Event;
use crate::program::{
    Order, Pointer, Reg, Space, TensorCopy, TensorMode, TensorReductions, TensorWindow,
};
use crate::race::Scope;
use crate::tensor_map::descriptor::{Descriptor, Field};
use crate::tensor_map::{Element, Fill, Layout, Window};
use ptx_tensor_map::Walk;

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

    /// What the window's map says, with its overrides. `address` takes the place of the tensor's.
    pub fn layout(
        &mut self,
        window: &TensorWindow,
        address: Option<u64>,
        lane: usize,
    ) -> Result<Layout> {
        let place = self
            .view()
            .place(Space::Generic, self.get(window.map)[lane]);
        if !matches!(place, Place::Global(_)) {
            return Err(self.bad_map(
                lane,
                "it must be a kernel's parameter, or in global or constant memory",
            ));
        }
        let mut descriptor = Descriptor([0; 128]);
        self.view().check(place, Need::read(128, 64), lane)?;
        self.load_bytes(place, lane, &mut descriptor.0)?;
        let mut layout = descriptor
            .layout()
            .map_err(|why| self.bad_map(lane, &why))?;
        let (mode, name) = match &layout.window {
            Window::Tiled { size } if window.mode == TensorMode::FourRows => match size[1..] {
                [1] => (TensorMode::FourRows, "tiled"),
                _ => {
                    return Err(self.bad_map(lane, "a gather or scatter needs a 2d box of one row"));
                }
            },
            Window::Tiled { .. } => (TensorMode::Tiled, "tiled"),
            Window::Im2col(_) => (TensorMode::Im2col, "im2col"),
            Window::Im2colWide(_) if window.mode == TensorMode::Wide128 => {
                (window.mode, "wide im2col")
            }
            Window::Im2colWide(_) => (TensorMode::Wide, "wide im2col"),
        };
        let rank = layout.dimensions.len();
        if mode != window.mode || mode != TensorMode::FourRows && rank != window.coordinates.len() {
            return Err(self.bad_map(lane, &format!("it is {rank}d and {name}")));
        }
        let value = |&reg: &Reg| self.get(reg)[lane];
        layout.address = address.unwrap_or(layout.address);
        if !window.sizes.is_empty() {
            if window.coordinates.iter().any(|reg| value(reg) as u32 != 0) {
                let message = "a copy that overrides the tensor's dimensions must start at 0";
                return Err(self.fault(FaultKind::Misuse, lane, message));
            }
            layout.dimensions = window.sizes.iter().map(|reg| value(reg) & 0xFF).collect();
        }
        if let [low @ .., high] = &*window.strides {
            let stride =
                |(at, low)| ((value(high) >> (4 * at) & 0xF) << 32 | value(low) & 0xFFFF_FFFF) << 4;
            layout.strides = low.iter().enumerate().map(stride).collect();
        }
        layout.check().map_err(|why| self.bad_map(lane, &why))?;
        Ok(layout)
    }

    /// CUTLASS has a whole warp issue the same store, which is harmless. It counts as the first lane's.
    pub fn tensor_copies(&mut self, copy: &TensorCopy, mask: u32) -> Result<()> {
        let (first, is_store) = (
            first_lane(mask),
            copy.completion.is_none() && copy.reductions.is_none(),
        );
        for lane in lanes(mask) {
            let is_same = |&reg: &Reg| self.get(reg)[lane] == self.get(reg)[first];
            if !(is_store && lane != first && self.view().op().reads.iter().all(is_same)) {
                self.tensor_copy(copy, lane)?;
            }
        }
        Ok(())
    }

    fn tensor_copy(&mut self, copy: &TensorCopy, lane: usize) -> Result<()> {
        let window = &copy.window;
        let layout = self.layout(window, window.address.map(|reg| self.get(reg)[lane]), lane)?;
        let Some(completion) = copy.completion else {
            let buffer = self.cluster_address(copy.buffer, lane);
            let (transfer, _) =
                self.tensor_store(window, &layout, buffer, copy.reductions.as_ref(), lane)?;
            return self.start_grouped(transfer, lane);
        };
        for [buffer, mbarrier] in self.receivers(copy.buffer, completion, lane)? {
            let transfer = Transfer {
                reports: completion.reports,
                ..self.tensor_load(window, &layout, buffer, lane)?
            };
            self.start_signalling(transfer, mbarrier, lane)?;
        }
        Ok(())
    }

    /// The bytes of a window: their place in shared memory, any in the tensor, and their number.
    fn tensor_runs(
        &self,
        window: &TensorWindow,
        layout: &Layout,
        buffer: u32,
        is_load: bool,
        lane: usize,
    ) -> Result<Vec<(Place, Option<Place>, usize)>> {
        let start = Vec::from_iter(
            window
                .coordinates
                .iter()
                .map(|&reg| self.get(reg)[lane] as i32),
        );
        let offsets = Vec::from_iter(window.offsets.iter().map(|&reg| self.get(reg)[lane] as u16));
        if !layout.is_aligned(start[0]) {
            let unit = match layout.element.bits() {
                [global, shared] if global != shared => "128 elements",
                _ => "16 bytes",
            };
            let message = format!(
                "a tensor copy starts at element {} of a row, which is no multiple of {unit}",
                start[0]
            );
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        let may_be_negative =
            is_load || window.mode == TensorMode::FourRows && self.program.gpu.is_rubin;
        if !may_be_negative && start.iter().any(|&at| at < 0) {
            let message = format!("a tensor store starts at {start:?}");
            return Err(self.fault(FaultKind::OutOfBounds, lane, message));
        }
        let (view, need) = (self.view(), |len, align, writes| Need {
            len,
            align,
            writes,
        });
        view.locate(Space::Cluster, buffer.into(), need(16, 128, is_load), lane)?;
        let runs = match window.mode {
            TensorMode::FourRows => layout.row_runs(&start, buffer, is_load),
            TensorMode::Tiled | TensorMode::Im2col => {
                layout.runs(&start, Walk::Offsets(&offsets), buffer, is_load)
            }
            TensorMode::Wide | TensorMode::Wide128 => {
                let [halo, offset] = offsets.try_into().unwrap_or([0; 2]);
                let is_128 = window.mode == TensorMode::Wide128;
                layout.runs(
                    &start,
                    Walk::Wide {
                        halo,
                        offset,
                        is_128,
                    },
                    buffer,
                    is_load,
                )
            }
        };
        let locate = |run: ptx_tensor_map::Run| {
            let shared = view.locate(
                Space::Cluster,
                run.shared.into(),
                need(run.len, 1, is_load),
                lane,
            )?;
            let global = run
                .global
                .map(|at| view.locate(Space::Global, at, need(run.len, 1, !is_load), lane));
            Ok((shared, global.transpose()?, run.len))
        };
        runs.map_err(|why| self.bad_map(lane, &why))?
            .into_iter()
            .map(locate)
            .collect()
    }

    pub fn tensor_load(
        &self,
        window: &TensorWindow,
        layout: &Layout,
        buffer: u32,
        lane: usize,
    ) -> Result<Transfer> {
        let runs = self.tensor_runs(window, layout, buffer, true, lane)?;
        Ok(Transfer {
            pieces: runs
                .into_iter()
                .map(|(to, from, len)| Piece { from, to, len })
                .collect(),
            fill: if layout.fill == Fill::Nan {
                NAN_FILL
            } else {
                [0; 2]
            },
            rounds: matches!(layout.element, Element::Tf32 | Element::Tf32Ftz),
            ..Transfer::default()
        })
    }

    /// Also gives the bytes of the box, with those outside the tensor.
    pub fn tensor_store(
        &self,
        window: &TensorWindow,
        layout: &Layout,
        buffer: u32,
        reductions: Option<&TensorReductions>,
        lane: usize,
    ) -> Result<(Transfer, usize)> {
        if layout.element == Element::U4Padded {
            return Err(self.bad_map(lane, "only loads can have padded 4-bit elements"));
        }
        let reduction = reductions.map(|reductions| {
            let found = reductions.iter().find(|known| known.0 == layout.element);
            let reduction = found.map(|known| known.1);
            reduction.ok_or_else(|| self.bad_map(lane, "its elements have no such reduction"))
        });
        let (reduction, runs) = (
            reduction.transpose()?,
            self.tensor_runs(window, layout, buffer, false, lane)?,
        );
        let piece = |&(from, to, len): &(_, Option<_>, _)| {
            Some(Piece {
                from: Some(from),
                to: to?,
                len,
            })
        };
        let transfer = Transfer {
            pieces: runs.iter().filter_map(piece).collect(),
            packs: layout.element == Element::U6Padded,
            reduction,
            ..Transfer::default()
        };
        Ok((transfer, runs.iter().map(|run| run.2).sum()))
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
