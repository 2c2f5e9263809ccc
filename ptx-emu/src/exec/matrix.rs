//! Moves fragments, and runs products.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{WARP, from_bytes, to_bytes};
use crate::machine::{Need, Pause, Place, WarpSplit, holder, mma_product, scales_of, transposed};
use crate::observe::Event;
use crate::program::{Fragment, Mma, Pointer, Reg, Wgmma};
use crate::tensor::{ByteMatrices, WmmaTransfer};

impl Turn<'_, '_> {
    /// Runs an access that the warp makes as a whole: it is ordered with every lane's own.
    pub fn as_one_warp(&mut self, access: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.notify(Event::SyncWarp { lanes: WARP })?;
        access(self)?;
        self.notify(Event::SyncWarp { lanes: WARP })
    }

    pub fn move_matrices(
        &mut self,
        rows: Pointer,
        fragment: &Fragment,
        transpose: bool,
    ) -> Result<()> {
        let (addresses, is_load) = (*self.get(rows.address), fragment.is_load);
        let need = Need {
            len: 16,
            align: 16,
            writes: !is_load,
        };
        for (matrix, &reg) in fragment.registers.iter().enumerate() {
            let mut values = if is_load { [0; 32] } else { *self.get(reg) };
            for row in 0..8 {
                let (lane, mut bytes) = (matrix * 8 + row, [0; 16]);
                let place = Place::Shared(self.view().locate_shared(
                    rows.space,
                    addresses[lane],
                    need,
                    lane,
                )?);
                let holders = (0..8).map(|column| (2 * column, holder(row, column, transpose)));
                if is_load {
                    self.load_bytes(place, lane, &mut bytes)?;
                    holders.for_each(|(at, (lane, bit))| {
                        values[lane] |= from_bytes(&bytes[at..at + 2]) << bit
                    });
                } else {
                    holders.for_each(|(at, (lane, bit))| {
                        to_bytes(values[lane] >> bit, &mut bytes[at..at + 2])
                    });
                    self.store_bytes(place, lane, &bytes)?;
                }
                self.notify(Event::MatrixRow {
                    place,
                    row,
                    reg,
                    transpose,
                    is_load,
                })?;
            }
            if is_load {
                self.set(reg, WARP, &values);
            }
        }
        Ok(())
    }

    pub fn move_bytes(
        &mut self,
        layout: ByteMatrices,
        rows: Pointer,
        fragment: &Fragment,
    ) -> Result<()> {
        let Fragment {
            ref registers,
            is_load,
        } = *fragment;
        let start = |&reg: &Reg| if is_load { [0; 32] } else { *self.get(reg) };
        let mut values = Vec::from_iter(registers.iter().map(start));
        for row in 0..layout.rows() {
            let need = Need {
                len: layout.row_bytes(),
                align: layout.row_bytes(),
                writes: !is_load,
            };
            let (place, mut bytes) = (Place::Shared(self.locate_shared(rows, need, row)?), [0; 16]);
            let holders = (0..16).map(|column| (column, layout.holder(row, column)));
            if is_load {
                self.load_bytes(place, row, &mut bytes[..2 * layout.bits])?;
                bytes = layout.widen(bytes);
                holders.clone().for_each(|(at, (reg, lane, byte))| {
                    values[reg][lane] |= u64::from(bytes[at]) << (8 * byte)
                });
            } else {
                holders.clone().for_each(|(at, (reg, lane, byte))| {
                    bytes[at] = (values[reg][lane] >> (8 * byte)) as u8
                });
                self.store_bytes(place, row, &bytes)?;
            }
            for (at, (reg, lane, byte)) in holders {
                let (place, reg) = (place.after(at * layout.bits / 8), registers[reg]);
                self.notify(Event::MatrixPiece {
                    place,
                    len: 1,
                    reg,
                    lane,
                    byte,
                    is_load,
                })?;
            }
        }
        if is_load {
            self.set_all(registers, WARP, &values);
        }
        Ok(())
    }

    pub fn transpose_matrix(&mut self, to: Reg, from: Reg) {
        self.set(to, WARP, &transposed(self.get(from)));
    }

    pub fn wmma_transfer(
        &mut self,
        layout: &WmmaTransfer,
        at: Pointer,
        stride: Reg,
        fragment: &Fragment,
    ) -> Result<()> {
        let (addresses, Fragment { registers, is_load }) = (*self.get(at.address), fragment);
        let start = |&reg: &Reg| if *is_load { [0; 32] } else { *self.get(reg) };
        let (mut values, mut pieces) = (Vec::from_iter(registers.iter().map(start)), Vec::new());
        for (lane, &stride) in self.get(stride).iter().enumerate() {
            layout.pieces(lane, stride as u32, |piece| pieces.push((lane, piece)));
        }
        self.locate(at, Need::read(1, 16), 0)?;
        for (lane, piece) in pieces {
            let (len, byte, value) = (
                piece.bytes,
                piece.byte_in_register,
                &mut values[piece.register][lane],
            );
            let need = Need {
                len,
                align: len,
                writes: !is_load,
            };
            let place = self.view().locate(
                at.space,
                addresses[lane].wrapping_add(piece.offset),
                need,
                lane,
            )?;
            let mut bytes = value.to_le_bytes();
            match is_load {
                true => self.load_bytes(place, lane, &mut bytes[byte..byte + len])?,
                false => self.store_bytes(place, lane, &bytes[byte..byte + len])?,
            }
            *value = u64::from_le_bytes(bytes);
            let (reg, is_load) = (registers[piece.register], *is_load);
            self.notify(Event::MatrixPiece {
                place,
                len,
                reg,
                lane,
                byte,
                is_load,
            })?;
        }
        if *is_load {
            self.set_all(registers, WARP, &values);
        }
        Ok(())
    }

    pub fn mma(&mut self, op: &Mma) -> Result<()> {
        let scales = Vec::from_iter(op.scales.iter().map(|&reg| *self.get(reg)));
        if scales_of(&scales).is_some_and(|scales| !op.product.allows(scales)) {
            return Err(self.fault(
                FaultKind::Misuse,
                0,
                "the selectors of the scales name a byte or a thread that this mma does not have",
            ));
        }
        let d = mma_product(op, |reg| *self.get(reg));
        self.set_all(&op.d, WARP, &d);
        Ok(())
    }

    /// The product is computed at once. Its registers and its tiles count as in use until a wait.
    pub fn wgmma(&mut self, op: &Wgmma) -> Result<()> {
        let (view, mut chunks) = (self.view(), Vec::new());
        if (self.warp.index | 3) >= self.context.shape.warps() {
            let message =
                "wgmma needs a warpgroup of 128 threads, and the block ends within this one";
            return Err(self.fault(FaultKind::Divergence, 0, message));
        }
        let d = view.wgmma_product(op, |reg| *view.get(reg), |place, _| chunks.push(place));
        chunks
            .iter()
            .try_for_each(|&place| view.check(place, Need::read(16, 16), 0).map(drop))?;
        let group = self.cluster.blocks[self.warp.rank].wgmma_groups[self.warp.index] + 1;
        self.notify(Event::Wgmma {
            op,
            group,
            chunks: &chunks,
            d: &d,
        })?;
        self.set_all(&op.d, WARP, &d);
        self.warp.has_multiplied = true;
        Ok(())
    }

    pub fn wgmma_commit(&mut self) {
        self.cluster.blocks[self.warp.rank].wgmma_groups[self.warp.index] += 1;
        self.acted();
    }

    /// A group belongs to the warpgroup: one warp's wait covers what all four read.
    pub fn wgmma_wait(&mut self, pending: Reg, split: &mut WarpSplit) -> Result<()> {
        let (warp, committed) = (
            self.warp.index,
            &self.cluster.blocks[self.warp.rank].wgmma_groups,
        );
        let group = committed[warp].saturating_sub(self.get(pending)[0] as u32);
        let is_early = committed[warp & !3..=warp | 3]
            .iter()
            .any(|&count| count < group);
        match self.warp.has_multiplied && is_early {
            true => self.retry(split, Pause::Blocked),
            false => self.notify(Event::WgmmaAwaited { group }),
        }
    }
}
