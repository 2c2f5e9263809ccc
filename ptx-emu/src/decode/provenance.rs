//! Works out which variable or parameter each access's address is derived from.
//!
//! The analysis follows registers within one function, whatever the order of its ops. A pointer
//! that has been through memory or a call has no known origin.

use crate::program::{Action, AddressOp, AluClass, Op, Origin, Provenance, Reg};
use std::collections::HashMap;

/// Sets of origins, by their place in the function's list. The last bit stands for all further ones.
#[derive(Clone, Copy, Default, PartialEq)]
struct Flow {
    bases: u128,
    others: u128,
}

const OVERFLOW: usize = 127;

impl Flow {
    fn plus(self, other: Flow) -> Flow {
        Flow {
            bases: self.bases | other.bases,
            others: self.others | other.others | self.bases & other.bases,
        }
    }

    /// Of a value that is sometimes one and sometimes the other.
    fn or(self, other: Flow) -> Flow {
        Flow {
            bases: self.bases & other.bases,
            others: self.others | other.others | self.bases ^ other.bases,
        }
    }

    /// Of a value that depends on this one, but does not point where it does.
    fn mixed(self) -> Flow {
        Flow {
            bases: 0,
            others: self.bases | self.others,
        }
    }
}

struct Analysis<'a> {
    origins: Vec<Origin>,
    roots: HashMap<Reg, Flow>,
    /// For each virtual register, once an op that writes it has been seen.
    flows: Vec<Option<Flow>>,
    constants: &'a [u64],
}

impl Analysis<'_> {
    fn of(&self, reg: Reg) -> Flow {
        let computed = || self.flows[reg.virtual_index()?];
        self.roots
            .get(&reg)
            .copied()
            .or_else(computed)
            .unwrap_or_default()
    }

    /// Of the op's `index`th result.
    fn result(&self, op: &Op, index: usize) -> Flow {
        let all = || {
            op.reads
                .iter()
                .fold(Flow::default(), |all, &reg| all.plus(self.of(reg)))
        };
        let aligns = |mask: Reg| mask.is_constant() && self.constants[mask.index()] >> 31 & 1 == 1;
        match &op.action {
            Action::Move { from, .. } => self.of(from[index]),
            Action::Address {
                kind: AddressOp::ToGeneric | AddressOp::FromGeneric,
                address,
                ..
            }
            | Action::MapAddress { address, .. } => self.of(*address),
            Action::Alu(alu) if index == 0 => match (alu.class, &*alu.sources) {
                (AluClass::Add | AluClass::Or | AluClass::Convert, _) => all(),
                (AluClass::And, &[value, mask]) if aligns(mask) => self.of(value),
                (AluClass::Subtract, &[a, b]) => self.of(a).plus(self.of(b).mixed()),
                (AluClass::MultiplyAdd, &[a, b, c]) => {
                    self.of(a).plus(self.of(b)).mixed().plus(self.of(c))
                }
                (AluClass::Select, &[a, b, _]) => self.of(a).or(self.of(b)),
                _ => all().mixed(),
            },
            Action::Load(_) | Action::Atomic(_) => Flow::default(),
            _ => all().mixed(),
        }
    }

    fn listed(&self, set: u128) -> Vec<Origin> {
        let origins = self.origins.iter().take(OVERFLOW).enumerate();
        origins
            .filter(|(index, _)| set >> index & 1 == 1)
            .map(|(_, &origin)| origin)
            .collect()
    }
}

/// `ops` start at `entry`. `roots` are the registers that hold the address of something.
pub(super) fn analyse(
    ops: &[Op],
    entry: u32,
    virtuals: usize,
    roots: &[(Reg, Origin)],
    constants: &[u64],
) -> Vec<Provenance> {
    let (origins, flows) = (Vec::new(), vec![None; virtuals]);
    let mut analysis = Analysis {
        origins,
        roots: HashMap::new(),
        flows,
        constants,
    };
    for &(reg, origin) in roots {
        let known = analysis.origins.iter().position(|&known| known == origin);
        let index = known.unwrap_or(analysis.origins.len());
        analysis.origins.extend(known.is_none().then_some(origin));
        let flow = Flow {
            bases: 1 << index.min(OVERFLOW),
            others: 0,
        };
        analysis.roots.insert(reg, flow);
    }
    // `or` only shrinks `bases` and grows `others`, so this ends.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for op in ops {
            for (index, reg) in op.writes.iter().enumerate() {
                let (new, old) = (analysis.result(op, index), analysis.flows[reg.index()]);
                analysis.flows[reg.index()] = Some(old.map_or(new, |old| old.or(new)));
                changed |= analysis.flows[reg.index()] != old;
            }
        }
    }
    let accesses = (entry..).zip(ops).filter_map(|(pc, op)| {
        let Flow { bases, others } = analysis.of(match &op.action {
            Action::Load(load) => load.address,
            Action::Store(store) => store.address,
            Action::Atomic(atomic) => atomic.address,
            _ => return None,
        });
        (bases != 0 && (bases | others) >> OVERFLOW == 0).then(|| Provenance {
            pc,
            bases: analysis.listed(bases),
            others: analysis.listed(others),
        })
    });
    accesses.collect()
}
