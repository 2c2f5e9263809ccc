//! Decodes loads, stores, atomics and fences.

use super::builder::{Builder, FRAME, Result};
use super::scope::Register;
use crate::alu::Reduction;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::memory::PARAM_START;
use crate::program::{
    Access, Action, Atomic, Load, Order, ParameterConstant, Reg, Regs, Slot, Space, Store, Update,
};
use crate::race::Scope;
use ptx_text::{Operand, Type};

/// In the scope of a compare-and-swap, the register that names the one byte that it is meant for.
const BYTE_ADDRESS: &str = "__ptx_byte_address";

/// Claims the first state space.
pub(super) fn space(m: &mut Modifiers) -> Space {
    let space = m.take(|word| match word {
        "global" => Some(Space::Global),
        "shared" | "shared::cta" => Some(Space::Shared),
        "shared::cluster" => Some(Space::Cluster),
        "local" => Some(Space::Local),
        "const" => Some(Space::Const),
        "param" | "param::entry" | "param::func" => Some(Space::Param),
        _ => None,
    });
    space.unwrap_or(Space::Generic)
}

pub(super) fn scope(m: &mut Modifiers) -> Option<Scope> {
    m.take(|word| match word {
        "cta" => Some(Scope::Block),
        "cluster" => Some(Scope::Cluster),
        "gpu" | "gl" | "sys" => Some(Scope::Grid),
        _ => None,
    })
}

/// Whether the stated semantics acquire and release.
pub(super) fn semantics(m: &mut Modifiers) -> Option<(bool, bool)> {
    m.take(|word| match word {
        "relaxed" => Some((false, false)),
        "acquire" => Some((true, false)),
        "release" => Some((false, true)),
        "acq_rel" | "sc" => Some((true, true)),
        _ => None,
    })
}

pub(super) fn vector_length(m: &mut Modifiers) -> usize {
    m.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
}

/// Claims the cache hints, and drops the policy operand that one of them brings.
pub(super) fn without_hints<'a>(m: &mut Modifiers, operands: &'a [Operand]) -> &'a [Operand] {
    let has_policy = m.flag("L2::cache_hint");
    let is_hint = |word: &str| (word.starts_with("L1::") || word.starts_with("L2::")).then_some(());
    while m.take(is_hint).is_some() {}
    &operands[..operands.len().saturating_sub(has_policy.into())]
}

pub(super) struct Scalar {
    pub width: Width,
    pub signed: bool,
}

pub(super) fn scalar_type(builder: &Builder, m: &mut Modifiers) -> Result<Scalar> {
    let ty = m.take(|word| Type::from_name(word).filter(|&ty| ty != Type::Pred));
    let ty = builder.decoded(ty.ok_or_else(|| m.invalid("lacks a type")))?;
    let is_float = matches!(ty, Type::F16 | Type::F32 | Type::F64);
    Ok(Scalar {
        width: Width {
            bits: ty.size() as u32 * 8,
            is_float,
        },
        signed: matches!(ty, Type::S8 | Type::S16 | Type::S32),
    })
}

/// The order of a load or store. ptxas makes those that bypass L1 as strong as volatile ones.
fn transfer_order(m: &mut Modifiers) -> Order {
    let bypasses = m.choice(&[("volatile", ()), ("cg", ()), ("cv", ()), ("wt", ())]);
    while m
        .take(|word| {
            [
                "weak",
                "mmio",
                "nc",
                "ca",
                "cs",
                "lu",
                "wb",
                "proxy::readonly",
            ]
            .contains(&word)
            .then_some(())
        })
        .is_some()
    {}
    let (acquire, release) = semantics(m).unwrap_or_default();
    Order {
        scope: scope(m).or(bypasses.map(|()| Scope::Grid)),
        acquire,
        release,
    }
}

impl<'a> Builder<'a> {
    /// Claims the space, vector and type, and gives the access, its base and the width of a value.
    pub fn access(
        &mut self,
        m: &mut Modifiers,
        address: &'a Operand,
        order: Order,
    ) -> Result<(Access, Reg, Width)> {
        let (space, base, offset) = self.address(address, space(m))?;
        let length = vector_length(m) as u32;
        let Scalar { width, signed } = scalar_type(self, m)?;
        if length * width.bits > 256 {
            return self.decoded(Err(m.invalid("moves more than 32 bytes")));
        }
        let (element, count) = (
            (width.bits.min(64) / 8) as u8,
            (length * width.bits.div_ceil(64)) as u8,
        );
        self.note_release(order);
        Ok((
            Access {
                space,
                offset,
                element,
                count,
                signed,
                order,
            },
            base,
            width,
        ))
    }

    pub fn load(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let operands = without_hints(m, operands);
        let [to, address] = self.exactly(m, operands)?;
        let order = transfer_order(m);
        let (access, address, _) = self.access(m, address, order)?;
        let values: Regs = self.outputs(to, access.count.into())?.into();
        let all = u32::MAX >> (32 - access.size());
        let used = self
            .local
            .used_bytes
            .map(|mask| mask & all)
            .filter(|&mask| mask != all);
        let action = match self.parameter_constants(&access, address) {
            Some(from) => Action::Move { to: values, from },
            None => Action::Load(Load {
                access,
                address,
                values,
                used,
                neighbourhood: 0..0,
            }),
        };
        self.emit(action);
        Ok(())
    }

    /// The constants that stand for a load from a fixed place in the kernel's parameters.
    fn parameter_constants(&mut self, access: &Access, address: Reg) -> Option<Regs> {
        let is_fixed = access.space == Space::Param && address == self.constant(0);
        let start = u32::try_from(access.offset)
            .ok()
            .filter(|_| is_fixed)?
            .checked_sub(PARAM_START)?;
        let (size, element) = (access.size() as u32, u32::from(access.element));
        if start + size > self.program.parameters.last()?.end() || !start.is_multiple_of(size) {
            return None;
        }
        let constants = (start..start + size)
            .step_by(element as usize)
            .map(|offset| {
                let (reg, slot) = (
                    self.new_constant(0),
                    Slot {
                        offset,
                        size: element,
                    },
                );
                self.program.parameter_constants.push(ParameterConstant {
                    reg,
                    slot,
                    signed: access.signed,
                });
                reg
            });
        Some(constants.collect())
    }

    pub fn note_release(&mut self, order: Order) {
        self.program.releases_to_grid |= order.release && order.scope == Some(Scope::Grid);
    }

    pub fn store(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let operands = without_hints(m, operands);
        let [address, from] = self.exactly(m, operands)?;
        let order = transfer_order(m);
        let (access, address, width) = self.access(m, address, order)?;
        if let Operand::Vector(parts) = from
            && parts.len() == usize::from(access.count)
            && parts.contains(&Operand::Sink)
        {
            for (index, part) in (0..).zip(parts).filter(|part| *part.1 != Operand::Sink) {
                let offset = access
                    .offset
                    .wrapping_add(index * i64::from(access.element));
                let values = self.inputs(part, width, 1)?.into();
                let access = Access {
                    offset,
                    count: 1,
                    ..access
                };
                self.emit(Action::Store(Store {
                    access,
                    address,
                    values,
                }));
            }
            return Ok(());
        }
        let values = self.inputs(from, width, access.count.into())?.into();
        self.emit(Action::Store(Store {
            access,
            address,
            values,
        }));
        Ok(())
    }

    pub fn store_bulk(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [address, size, _zero] = self.exactly(m, operands)?;
        m.flag("weak");
        let (at, size) = (self.pointer(address, space(m))?, self.input(size)?);
        self.emit(Action::ZeroShared { at, size });
        Ok(())
    }

    /// Claims the operator of a reduction, whose type is left to the caller.
    pub fn reduction(&self, m: &mut Modifiers) -> Result<Reduction> {
        let reduction = self.decoded(Reduction::decode(m.mnemonic))?;
        m.take(|word| OPERATORS.contains(&word).then_some(()));
        m.flag("noftz");
        Ok(reduction)
    }

    pub fn atomic(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let operands = without_hints(m, operands);
        let (result, address, values) = match (m.opcode, operands) {
            ("atom", [result, address, values @ ..]) => (Some(result), address, values),
            ("red", [address, values @ ..]) => (None, address, values),
            _ => return Err(self.wrong_operands(m)),
        };
        let compares = m.flag("cas");
        let reduction = (!compares && !m.flag("exch"))
            .then(|| self.reduction(m))
            .transpose()?;
        if values.len() != 1 + usize::from(compares) {
            return Err(self.wrong_operands(m));
        }
        let (acquire, release) = semantics(m).unwrap_or_default();
        let order = Order {
            scope: scope(m).or(Some(Scope::Grid)),
            acquire,
            release,
        };
        let (access, address, width) = self.access(m, address, order)?;
        let count = access.count.into();
        let update = match reduction {
            Some(reduction) => Update::Reduce(reduction),
            None if compares => Update::CompareAndSwap {
                expected: self.inputs(&values[0], width, count)?.into(),
            },
            None => Update::Exchange,
        };
        let values = self.inputs(&values[values.len() - 1], width, count)?.into();
        let results = result
            .map(|result| self.outputs(result, count))
            .transpose()?;
        let atomic = Atomic {
            access,
            address,
            update,
            values,
            results: results.unwrap_or_default().into(),
        };
        match (self.lookup(BYTE_ADDRESS), &atomic.update) {
            (Some(_), Update::CompareAndSwap { expected }) if access.size() == 4 => {
                let byte = self.named_register(BYTE_ADDRESS)?;
                self.swap_byte(&atomic, expected[0], byte);
            }
            _ => self.emit(Action::Atomic(Box::new(atomic))),
        }
        Ok(())
    }

    /// A word's compare-and-swap that is meant for the byte at `address`, as PTX has none for bytes.
    /// It touches only that byte, and the others are taken to be as expected.
    fn swap_byte(&mut self, word: &Atomic, expected: Reg, address: Reg) {
        let [three, length] = [3, 8].map(|value| self.constant(value));
        let byte = self.compute("and.b32", &[address, three]);
        let position = self.compute("shl.b32", &[byte, three]);
        let [old, new] = [expected, word.values[0]]
            .map(|value| self.compute("bfe.u32", &[value, position, length]));
        let seen = self.temporary();
        self.emit(Action::Atomic(Box::new(Atomic {
            access: Access {
                element: 1,
                ..word.access
            },
            address,
            update: Update::CompareAndSwap {
                expected: [old].into(),
            },
            values: [new].into(),
            results: [seen].into(),
        })));
        let from = [self.compute("bfi.b32", &[seen, expected, position, length])].into();
        if !word.results.is_empty() {
            self.emit(Action::Move {
                to: word.results.clone(),
                from,
            });
        }
    }

    pub fn fence(&mut self, m: &mut Modifiers) -> Result<()> {
        // It orders the thread's earlier loads before later copies, and makes no store visible.
        let orders_loads = m.flag("sync_restrict::shared::cluster::read");
        if orders_loads {
            let _ = (m.flag("proxy"), m.flag("async::generic"));
        } else if m.flag("proxy") || m.flag("alias") {
            let is_async = m.flag("async") || m.flag("async::generic");
            let space = space(m);
            m.claim_all();
            self.emit(match is_async {
                true => Action::AsyncProxyFence {
                    shared: space != Space::Global,
                    global: matches!(space, Space::Global | Space::Generic),
                },
                false => Action::Nothing,
            });
            return Ok(());
        }
        m.take(|word| {
            (word == "mbarrier_init" || word.starts_with("sync_restrict::")).then_some(())
        });
        let (acquire, release) = semantics(m).unwrap_or((true, true));
        let scope = Some(self.decoded(scope(m).ok_or_else(|| m.invalid("lacks a scope")))?);
        let order = Order {
            scope,
            acquire,
            release,
        };
        self.note_release(order);
        self.emit(Action::Fence(order));
        Ok(())
    }

    /// Loads or stores `regs`, each of `element` bytes, in the frame.
    pub fn transfer_parts(&mut self, regs: &[Reg], element: u8, slot: Slot, load: bool) {
        let access = Access {
            space: Space::Param,
            offset: slot.offset.into(),
            element,
            count: 1,
            signed: false,
            order: Order::default(),
        };
        for (index, &reg) in (0..).zip(regs) {
            let access = Access {
                offset: access.offset + index * i64::from(element),
                ..access
            };
            let (address, values) = (FRAME, [reg].into());
            self.emit(match load {
                true => Action::Load(Load {
                    access,
                    address,
                    values,
                    used: None,
                    neighbourhood: 0..0,
                }),
                false => Action::Store(Store {
                    access,
                    address,
                    values,
                }),
            });
        }
    }

    /// Loads or stores a `.reg` parameter in the frame.
    pub fn transfer(&mut self, register: Register, slot: Slot, load: bool) {
        let parts: Vec<_> = register.parts().collect();
        self.transfer_parts(&parts, register.ty.size().min(8) as u8, slot, load);
    }
}

pub(super) const OPERATORS: [&str; 8] = ["add", "min", "max", "inc", "dec", "and", "or", "xor"];
