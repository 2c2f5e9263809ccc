//! Decodes branches, calls and the stack.

use super::builder::{Builder, END, Result};
use super::scope::{Binding, Register};
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::loaded::Symbol;
use crate::program::{Action, Call, Callee, Reg, Slot};
use ptx_abi::panic::{Signature, Table};
use ptx_text::{Instruction, Operand, Space, Type, Variable};

impl<'a> Builder<'a> {
    /// The place in `functions` of the module's `item`, which will be decoded if it can be called.
    pub fn reach(&mut self, item: usize) -> Option<usize> {
        let function = self.module.function(item)?;
        if function.is_kernel || function.body.is_none() {
            return None;
        }
        Some(
            self.reached
                .iter()
                .position(|&known| known == item)
                .unwrap_or_else(|| {
                    self.reached.push(item);
                    self.reached.len() - 1
                }),
        )
    }

    /// Notes that a pointer may lead to the module's `item`.
    pub fn take_address(&mut self, item: usize) {
        let index = self
            .reach(item)
            .filter(|index| !self.address_taken.contains(index));
        self.address_taken.extend(index);
    }

    pub fn simple_control(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        m.choice(&[("uni", ()), ("u32", ()), ("u64", ())]);
        let action = match (m.opcode, operands) {
            ("bra", [Operand::Name(label)]) => Action::Branch {
                target: self.label(label)?,
                join: None,
            },
            ("nanosleep", [time]) => Action::Sleep {
                nanoseconds: self.input(time)?,
            },
            ("alloca", [pointer, size, align @ ..]) if align.len() < 2 => Action::Alloca {
                size: self.input(size)?,
                align: self.input_or(align.first(), 8)?,
                pointer: self.output(pointer)?,
            },
            ("stacksave", [top]) => Action::StackSave {
                top: self.output(top)?,
            },
            ("stackrestore", [top]) => Action::StackRestore {
                top: self.input(top)?,
            },
            _ => return Err(self.wrong_operands(m)),
        };
        self.emit(action);
        Ok(())
    }

    pub fn control(&mut self, m: &mut Modifiers, instruction: &'a Instruction) -> Result<()> {
        m.flag("uni");
        let action = match (m.opcode, &instruction.operands[..]) {
            ("call", _) => {
                let call = instruction
                    .as_call()
                    .ok_or_else(|| self.wrong_operands(m))?;
                return self.call(call);
            }
            ("ret", []) if self.local.index > 0 => Action::Branch {
                target: END,
                join: None,
            },
            ("ret" | "exit", []) => Action::Exit,
            ("trap" | "brkpt", []) => Action::Trap,
            ("brx", [index, Operand::Name(list)]) if m.flag("idx") => {
                let Some(Binding::Targets(labels)) = self.lookup(list) else {
                    return Err(self.invalid(format!("`{list}` is no list of branch targets")));
                };
                let targets = labels
                    .iter()
                    .map(|label| self.label(label))
                    .collect::<Result<_>>()?;
                Action::Table {
                    index: self.input(index)?,
                    targets,
                    join: None,
                }
            }
            _ => return Err(self.wrong_operands(m)),
        };
        self.emit(action);
        Ok(())
    }

    /// The place in the frame of an argument or result, and the register that it stands for.
    fn actual(&mut self, operand: &'a Operand) -> Result<(Slot, Option<Register>)> {
        let binding = match operand {
            Operand::Name(name) => self.lookup(name),
            _ => None,
        };
        match binding {
            Some(Binding::Frame(slot)) => Ok((slot, None)),
            Some(Binding::Register(register)) => {
                let mut spill = Variable::new(Space::Local, register.ty, "a spilled argument");
                spill.vector = Some(register.length);
                Ok((self.frame_slot(&spill)?, Some(register)))
            }
            _ => {
                let is_double = matches!(operand, Operand::Constant(ptx_text::Constant::F64(_)));
                let value = self.inputs(
                    operand,
                    Width {
                        bits: 64,
                        is_float: is_double,
                    },
                    1,
                )?;
                let slot = self.frame_slot(&Variable::new(
                    Space::Local,
                    Type::B64,
                    "a spilled argument",
                ))?;
                self.transfer_parts(&value, 8, slot, false);
                Ok((slot, None))
            }
        }
    }

    fn call(&mut self, call: ptx_text::Call<'a>) -> Result<()> {
        let frame_used = self.local.frame_used;
        let mut arguments = Vec::new();
        for argument in call.arguments {
            let (slot, register) = self.actual(argument)?;
            register
                .into_iter()
                .for_each(|register| self.transfer(register, slot, false));
            arguments.push(slot);
        }
        let returned = call.returns.iter().map(|result| self.actual(result));
        let returned = returned.collect::<Result<Vec<_>>>()?;
        let results: Vec<_> = returned.iter().map(|result| result.0).collect();
        match self.callee(call.callee)? {
            Some((callee, returns)) => {
                let caller = self.local.index;
                self.emit(Action::Call(Box::new(Call {
                    callee,
                    caller,
                    returns,
                    arguments,
                    results,
                })));
            }
            None => self.system_call(call.callee, &arguments, &results)?,
        }
        for (slot, register) in returned {
            register
                .into_iter()
                .for_each(|register| self.transfer(register, slot, true));
        }
        self.local.frame_used = frame_used;
        Ok(())
    }

    /// What a call runs, and whether that returns. `None` for a function that the emulator supplies.
    fn callee(&mut self, name: &'a str) -> Result<Option<(Callee, bool)>> {
        if self.lookup(name).is_some() {
            for &item in &self.module.pointed_to {
                self.take_address(item);
            }
            return Ok(Some((Callee::Pointer(self.named_register(name)?), true)));
        }
        let Some(&Symbol::Function(item)) = self.module.symbols.get(name) else {
            return Err(self.invalid(format!("there is no function `{name}`")));
        };
        if Signature::of(name).is_some() {
            return Ok(None);
        }
        let mut directives = self
            .module
            .function(item)
            .into_iter()
            .flat_map(|f| &f.signature.directives);
        let returns = !directives.any(|directive| directive.name == "noreturn");
        Ok(self
            .reach(item)
            .map(|index| (Callee::Function(index), returns)))
    }

    /// A function that the driver supplies, or one that reports a panic to the host.
    fn system_call(&mut self, name: &str, arguments: &[Slot], results: &[Slot]) -> Result<()> {
        let mut values: Vec<Reg> = Vec::new();
        for &slot in arguments {
            let value = self.temporary();
            self.transfer_parts(&[value], if slot.size >= 8 { 8 } else { 4 }, slot, true);
            values.push(value);
        }
        let count = self.temporary();
        let action = match (name, &values[..], Signature::of(name)) {
            ("vprintf", &[format, arguments], _) => Action::Print {
                count,
                format,
                arguments,
            },
            ("__assertfail", &[message, file, line, _, _], _) => Action::Assert {
                message,
                file,
                line,
            },
            (_, _, Some(signature)) => {
                let messages = self.program.messages.take();
                self.program.messages = messages.or_else(|| Table::of(&self.module.tree));
                Action::Panic {
                    signature,
                    arguments: values.into(),
                }
            }
            _ => return Err(self.not_emulated(&format!("call {name}"))),
        };
        self.emit(action);
        for &slot in results {
            self.transfer_parts(&[count], 4, slot, false);
        }
        Ok(())
    }
}
