//! From symbols and bracketed operands to addresses.

use super::builder::{Builder, FRAME, Result};
use super::depot;
use super::scope::Binding;
use crate::loaded::{FUNCTION_START, Symbol};
use crate::memory::PARAM_START;
use crate::program::{Action, AddressOp, Origin, Pointer, Reg, Space, Special};
use ptx_text::{Item, Operand};

/// The address of a symbol.
struct Located {
    space: Space,
    base: Option<Reg>,
    offset: i64,
    origin: Option<Origin>,
}

impl<'a> Builder<'a> {
    /// `name+offset`, outside brackets.
    pub fn symbol_address(&mut self, name: &'a str, offset: i64) -> Result<Reg> {
        let symbol = self.locate(name)?;
        Ok(self.address_of(&symbol, offset))
    }

    /// A register of its own for an address in a symbol, so that its origin can be followed.
    fn address_of(&mut self, symbol: &Located, offset: i64) -> Reg {
        let offset = symbol.offset.wrapping_add(offset) as u64;
        let reg = match symbol.base {
            None => self.new_constant(offset),
            Some(base) => {
                let offset = self.constant(offset);
                self.compute("add.u64", &[base, offset])
            }
        };
        self.local
            .roots
            .extend(symbol.origin.map(|origin| (reg, origin)));
        reg
    }

    /// The byte at `offset` of the depot that `pointer` names, and the variable that holds it.
    fn locate_in_depot(&self, pointer: &str, offset: i64) -> Option<Located> {
        depot::pointer_kind(pointer)?;
        let mut scopes = self.local.scopes.iter().rev();
        let parts = scopes.find_map(|scope| scope.depot.as_ref())?;
        let &(start, slot) = parts.iter().rfind(|part| i64::from(part.0) <= offset)?;
        Some(Located {
            space: Space::Local,
            base: Some(FRAME),
            offset: offset.wrapping_add(i64::from(slot.offset) - i64::from(start)),
            origin: Some(Origin::Local(slot)),
        })
    }

    /// Decodes an instruction that takes the address of a variable in a depot, if this is one.
    pub fn depot_address(&mut self, instruction: &'a ptx_text::Instruction) -> Result<bool> {
        let Some((to, pointer, offset)) = depot::address_taken(instruction) else {
            return Ok(false);
        };
        let Some(variable) = self.locate_in_depot(pointer, offset) else {
            return Ok(false);
        };
        let mut address = self.address_of(&variable, 0);
        if depot::pointer_kind(pointer) == Some(true) {
            address = self.generic_address(Space::Local, address);
        }
        let to = self.outputs(to, 1)?.into();
        self.emit(Action::Move {
            to,
            from: [address].into(),
        });
        Ok(true)
    }

    fn locate(&mut self, name: &'a str) -> Result<Located> {
        let located = |space, base, offset: u64, origin| {
            Ok(Located {
                space,
                base,
                offset: offset as i64,
                origin,
            })
        };
        let meaning = match self.lookup(name) {
            Some(Binding::Static(symbol)) => (None, Some(symbol)),
            binding => (binding, self.module.symbols.get(name).copied()),
        };
        let shared = match meaning {
            (Some(Binding::Frame(slot)), _) => {
                let is_local = self.local.variables.iter().any(|known| known.slot == slot);
                let origin = is_local.then_some(Origin::Local(slot));
                return located(Space::Local, Some(FRAME), slot.offset.into(), origin);
            }
            (Some(Binding::KernelParameter(slot)), _) => {
                return located(Space::Param, None, (PARAM_START + slot.offset).into(), None);
            }
            (Some(Binding::Shared(variable)), _) => variable,
            (Some(_), _) => return Err(self.invalid(format!("`{name}` has no address"))),
            (None, Some(Symbol::Global { address, .. })) => {
                return located(Space::Global, None, address, None);
            }
            (None, Some(Symbol::Const { offset, .. })) => {
                let origin = Origin::Constant(self.module.constants + offset);
                return located(Space::Const, None, offset, Some(origin));
            }
            (None, Some(Symbol::Function(item))) => {
                self.take_address(item);
                return located(Space::Generic, None, FUNCTION_START + item as u64, None);
            }
            (None, Some(Symbol::Shared(item))) => match &self.module.tree.items[item] {
                Item::Variable(variable) => variable,
                _ => unreachable!("a shared symbol is a variable"),
            },
            (None, Some(Symbol::Undefined)) => {
                return Err(self.invalid(format!("`{name}` is defined nowhere")));
            }
            (None, None) => return Err(self.invalid(format!("`{name}` is not declared"))),
        };
        let (base, offset, origin) = match self.shared_slot(shared)? {
            Some(slot) => (Special::SharedBase, slot.offset, Origin::Shared(slot)),
            None => (Special::DynamicShared, 0, Origin::DynamicShared),
        };
        located(
            Space::Shared,
            Some(self.special(base)),
            offset.into(),
            Some(origin),
        )
    }

    /// `[base+offset]` in an instruction for `space`. A variable may narrow the space.
    pub fn address(&mut self, operand: &'a Operand, space: Space) -> Result<(Space, Reg, i64)> {
        let Operand::Address(address) = operand else {
            return Err(self.invalid(format!(
                "expected an address in brackets, found `{operand}`"
            )));
        };
        let Some(name) = &address.base else {
            return Ok((space, self.constant(0), address.offset));
        };
        if let Some(found) = self.locate_in_depot(name, address.offset) {
            return Ok((Space::Local, FRAME, found.offset));
        }
        if let Some(Binding::Register(_)) = self.lookup(name) {
            return Ok((space, self.named_register(name)?, address.offset));
        }
        let found = self.locate(name)?;
        match (space, found.space) {
            (Space::Generic, _)
            | (Space::Cluster, Space::Shared)
            | (Space::Param, Space::Local) => {}
            (wanted, found) if wanted == found => {}
            _ => return Err(self.invalid(format!("`{name}` is in another state space"))),
        }
        self.local.named_origin = found.origin;
        let base = self.add(found.base, 0);
        // A function's parameters are in its frame, but are no traffic to local memory.
        let space = if space == Space::Param {
            space
        } else {
            found.space
        };
        Ok((space, base, found.offset.wrapping_add(address.offset)))
    }

    /// The same, as one register that holds an address in `space`.
    pub fn pointer(&mut self, operand: &'a Operand, space: Space) -> Result<Pointer> {
        let (found, base, offset) = self.address(operand, space)?;
        let mut address = self.add(Some(base), offset);
        if space == Space::Generic && found != space {
            address = self.generic_address(found, address);
        }
        Ok(Pointer { space, address })
    }

    fn generic_address(&mut self, space: Space, address: Reg) -> Reg {
        let (kind, result) = (AddressOp::ToGeneric, self.temporary());
        self.emit(Action::Address {
            kind,
            space,
            result,
            address,
        });
        result
    }

    /// Whether `operand` is an address in a 32-bit register.
    pub fn is_short_address(&mut self, operand: &'a Operand) -> bool {
        let Operand::Address(ptx_text::Address {
            base: Some(name), ..
        }) = operand
        else {
            return false;
        };
        matches!(self.lookup(name), Some(Binding::Register(found)) if found.ty.size() == 4)
    }
}
