//! Gives a function's virtual registers their slots.
//!
//! Compilers use thousands, nearly all within one basic block. Those share slots, which keeps a
//! warp's registers in the host's cache and makes a warp cheap to start.

use crate::program::{Action, Op, Reg};

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unseen,
    /// Written first, and used only in the block that starts at one op, until another.
    Short {
        block: usize,
        last: usize,
    },
    Long,
}

pub(super) struct Allocation {
    /// The next free slot.
    pub end: usize,
    /// For each virtual register, its slot if it has that to itself.
    pub lasting: Vec<Option<Reg>>,
}

/// Uses the slots from `first` on. Virtual register 0 gets `first`.
pub(super) fn allocate(ops: &mut [Op], virtuals: usize, first: usize) -> Allocation {
    let mut lives = vec![Life::Unseen; virtuals];
    lives[0] = Life::Long;
    let mut block = 0;
    for (last, op) in ops.iter().enumerate() {
        block = if op.is_leader { last } else { block };
        // An asynchronous instruction holds its registers beyond their last mention.
        let is_async = matches!(op.action, Action::Wgmma(_));
        let writes = op.writes.iter().map(|&reg| (reg, op.guard.is_none()));
        for (reg, defines) in op.inputs().map(|reg| (reg, false)).chain(writes) {
            if let Some(index) = reg.virtual_index() {
                lives[index] = match lives[index] {
                    _ if is_async => Life::Long,
                    Life::Unseen if defines => Life::Short { block, last },
                    Life::Short { block: home, .. } if home == block => Life::Short { block, last },
                    _ => Life::Long,
                };
            }
        }
    }
    let mut slots = vec![None; virtuals];
    slots[0] = Some(Reg::slot(first));
    let (mut end, mut free, mut dying) = (first + 1, Vec::new(), Vec::new());
    for (at, op) in ops.iter_mut().enumerate() {
        let regs = op.inputs().chain(op.writes.iter().copied());
        for index in regs.filter_map(Reg::virtual_index) {
            let slot = *slots[index].get_or_insert_with(|| {
                free.pop_if(|_| lives[index] != Life::Long)
                    .unwrap_or_else(|| {
                        end += 1;
                        Reg::slot(end - 1)
                    })
            });
            if matches!(lives[index], Life::Short { last, .. } if last == at) {
                lives[index] = Life::Unseen;
                dying.push(slot);
            }
        }
        free.append(&mut dying);
        op.rename(|reg| {
            reg.virtual_index()
                .and_then(|index| slots[index])
                .unwrap_or(reg)
        });
    }
    let lasting = slots.into_iter().zip(lives);
    let lasting = lasting
        .map(|(slot, life)| slot.filter(|_| life == Life::Long))
        .collect();
    Allocation { end, lasting }
}
