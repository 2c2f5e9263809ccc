//! Works out which variable each access's address is derived from.
//!
//! The analysis follows registers within one function, whatever the order of its ops. That is all
//! that most kernels need. It also lists the variables whose pointers it loses sight of, which the
//! checks then follow as the kernel runs.

use crate::program::{Action, AddressOp, AluClass, Op, Origin, Provenance, Reg, Root};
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
}

/// `ops` start at `entry`. `roots` are the registers that hold the address of something.
pub(super) fn analyse(
    ops: &[Op],
    entry: u32,
    virtuals: usize,
    roots: &[(Reg, Origin)],
    constants: &[u64],
    found: &mut Provenance,
) {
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
        (found.roots).extend(
            reg.is_constant()
                .then(|| (Root::Constant(reg.index()), origin)),
        );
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
    let (roots, mut escaping) = (HashMap::<_, _>::from_iter(roots.iter().copied()), 0);
    for (pc, op) in (entry..).zip(ops) {
        let root = op.writes.first().and_then(|reg| roots.get(reg));
        (found.roots).extend(root.map(|&origin| (Root::Result(pc), origin)));
        let passed = match &op.action {
            Action::Store(it) => &it.values[..],
            Action::Atomic(it) => &it.values,
            Action::StoreAsync(it) => &it.values,
            Action::Collective(it) => std::slice::from_ref(&it.value),
            _ => &[],
        };
        for &reg in passed {
            escaping |= analysis.of(reg).mixed().others;
        }
        let Some(Flow { bases, others }) = op.action.pointer().map(|reg| analysis.of(reg)) else {
            continue;
        };
        match bases.trailing_zeros() as usize {
            only @ ..OVERFLOW if bases.is_power_of_two() && others == 0 => {
                found.accesses.push((pc, analysis.origins[only]))
            }
            _ => escaping |= bases | others,
        }
    }
    let origins = analysis.origins.iter().enumerate();
    let origins = origins.filter(|(index, _)| escaping >> index.min(&OVERFLOW) & 1 == 1);
    found.escaping.extend(origins.map(|(_, &origin)| origin));
}
