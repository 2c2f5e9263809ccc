//! Declares names, and gives variables their places.

use super::builder::{Builder, Result};
use super::depot;
use super::scope::{Binding, Register};
use crate::error::Error;
use crate::loaded::size_of_variable;
use crate::memory::{LOCAL_LIMIT, SHARED_LIMIT};
use crate::program::{self, Slot};
use crate::symbol::variable_name;
use ptx_text::{Linkage, Space, Statement, Type, Variable};

const PARAMETER_LIMIT: u32 = 32764;

/// Left free after a shared variable to catch overruns. It keeps every alignment that matters.
const SHARED_GAP: u32 = 1024;

/// More gaps would push addresses beyond the 18 bits of a matrix descriptor.
const SHARED_GAPS: usize = 24;

/// The most that is left free after a local variable. Smaller ones get a gap of their own size.
const LOCAL_GAP: u32 = 1024;
const LEAST_LOCAL_GAP: u32 = 64;

impl<'a> Builder<'a> {
    /// Places `variable` after the `used` bytes of a space that holds `limit`.
    fn place(&self, variable: &Variable, used: u32, limit: u32) -> Result<Slot> {
        let size = size_of_variable(variable)?;
        let offset = u64::from(used).next_multiple_of(variable.alignment());
        if offset.saturating_add(size) > limit.into() || variable.alignment() > limit.into() {
            let (name, space) = (&variable.name, variable.space);
            let message = format!("`{name}` does not fit in the {limit} bytes of {space} memory");
            return Err(Error::invalid(variable.line, message));
        }
        Ok(Slot {
            offset: offset as u32,
            size: size as u32,
        })
    }

    pub fn kernel_parameter(&mut self, parameter: &'a Variable) -> Result<()> {
        let used = self
            .program
            .parameters
            .last()
            .map_or(0, |last| last.offset + last.size);
        let slot = self.place(parameter, used, PARAMETER_LIMIT)?;
        self.program.parameters.push(slot);
        self.bind(&parameter.name, Binding::KernelParameter(slot))
    }

    /// Every parameter and result of a function travels in its frame.
    pub fn formal(&mut self, variable: &'a Variable) -> Result<Slot> {
        let slot = self.frame_slot(variable)?;
        let binding = match variable.space {
            Space::Reg => Binding::Register(self.new_register(variable)),
            _ => Binding::Frame(slot),
        };
        self.bind(&variable.name, binding).map(|()| slot)
    }

    pub fn frame_slot(&mut self, variable: &Variable) -> Result<Slot> {
        let slot = self.place(variable, self.local.frame_used, 4 * LOCAL_LIMIT)?;
        let local = &mut self.local;
        local.frame_used = slot.offset + slot.size;
        local.frame_size = local.frame_size.max(local.frame_used);
        local.frame_align = local.frame_align.max(variable.alignment() as u32);
        Ok(slot)
    }

    /// Places a `.local` variable. Each of those in a depot gets a gap after it, which keeps its
    /// alignment.
    fn local_variable(&mut self, variable: &Variable, scope: &[Statement]) -> Result<Slot> {
        let packed = self.place(variable, self.local.declared_bytes, LOCAL_LIMIT)?;
        self.local.declared_bytes = packed.end();
        // Unlike arguments, these share no room with another scope's, so that gaps stay free.
        self.local.frame_used = self.local.frame_size;
        let whole = self.frame_slot(variable)?;
        let (align, starts) = (variable.alignment() as u32, depot::starts(variable, scope));
        let is_depot = starts.is_some();
        let starts = starts.unwrap_or(vec![0]);
        let (local, mut offset, mut parts) = (&mut self.local, whole.offset, Vec::new());
        for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&whole.size])) {
            let slot = Slot {
                offset,
                size: end - start,
            };
            let size = slot
                .size
                .clamp(LEAST_LOCAL_GAP, LOCAL_GAP)
                .next_multiple_of(align);
            let description = match is_depot {
                true => "a local variable".into(),
                false => format!("local `{}`", variable_name(&variable.name)),
            };
            local.variables.push(program::Variable {
                description,
                slot,
                align,
            });
            local.gaps.push(Slot {
                offset: slot.end(),
                size,
            });
            parts.push((start, slot));
            offset = slot.end() + size;
            if offset > 8 * LOCAL_LIMIT {
                return Err(self.invalid("the function has too many local variables"));
            }
        }
        (local.frame_used, local.frame_size, local.frame_floor) = (offset, offset, offset);
        if let (true, Some(scope)) = (is_depot, local.scopes.last_mut()) {
            scope.depot = Some(parts);
        }
        Ok(whole)
    }

    pub fn bind(&mut self, name: &'a str, binding: Binding<'a>) -> Result<()> {
        let scope = self
            .local
            .scopes
            .last_mut()
            .expect("a function has a scope");
        match scope.names.insert(name, binding) {
            None => Ok(()),
            Some(_) => Err(self.invalid(format!("`{name}` is declared twice"))),
        }
    }

    pub fn declare(&mut self, variable: &'a Variable, scope: &[Statement]) -> Result<()> {
        self.line = variable.line;
        let binding = match variable.space {
            Space::Reg if variable.count.is_some() => {
                let scope = self
                    .local
                    .scopes
                    .last_mut()
                    .expect("a function has a scope");
                scope.ranges.insert(&variable.name, variable);
                return Ok(());
            }
            Space::Reg => Binding::Register(self.new_register(variable)),
            Space::Local => Binding::Frame(self.local_variable(variable, scope)?),
            Space::Param => Binding::Frame(self.frame_slot(variable)?),
            Space::Shared => Binding::Shared(variable),
            space => match self.module.inner_symbol(variable) {
                Some(symbol) => Binding::Static(symbol),
                None => return Err(self.not_emulated(&format!("{space} within a function"))),
            },
        };
        self.bind(&variable.name, binding)
    }

    fn new_register(&mut self, variable: &Variable) -> Register {
        let (first, ty) = (self.local.widths.len() as u32, variable.ty);
        let register = Register {
            first,
            ty,
            length: variable.vector.unwrap_or(1),
        };
        let width = if ty == Type::Pred {
            0
        } else {
            ty.size().clamp(4, 8) as u8
        };
        self.local.widths.extend(register.parts().map(|_| width));
        register
    }

    pub fn lookup(&mut self, name: &'a str) -> Option<Binding<'a>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        for depth in (0..self.local.scopes.len()).rev() {
            let scope = &self.local.scopes[depth];
            if let Some(&binding) = scope.names.get(name) {
                return Some(binding);
            }
            let range = (stem..name.len()).find_map(|split| {
                let range = *scope.ranges.get(&name[..split])?;
                (Some(name[split..].parse().ok()?) < range.count).then_some(range)
            });
            if let Some(range) = range {
                let binding = Binding::Register(self.new_register(range));
                self.local.scopes[depth].names.insert(name, binding);
                return Some(binding);
            }
        }
        None
    }

    /// Where a shared variable lies, unless it is dynamic. It is placed when first used.
    pub fn shared_slot(&mut self, variable: &Variable) -> Result<Option<Slot>> {
        let align = variable.alignment().min(4096) as u32;
        if variable.linkage == Some(Linkage::Extern) {
            self.dynamic_align = self.dynamic_align.max(align);
            return Ok(None);
        }
        let key = std::ptr::from_ref(variable);
        if !self.shared.contains_key(&key) {
            let packed = self.place(variable, self.program.shared.declared, SHARED_LIMIT)?;
            let slot = self.place(variable, self.program.shared.dynamic, 2 * SHARED_LIMIT)?;
            let layout = &mut self.program.shared;
            let gap = if layout.variables.len() < SHARED_GAPS {
                SHARED_GAP
            } else {
                0
            };
            (layout.declared, layout.dynamic) = (packed.end(), slot.end() + gap);
            let description = format!("shared `{}`", variable_name(&variable.name));
            layout.variables.push(program::Variable {
                description,
                slot,
                align,
            });
            self.shared.insert(key, slot);
        }
        Ok(Some(self.shared[&key]))
    }
}
