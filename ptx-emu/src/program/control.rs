//! Decodes branches, calls and the stack.

use super::builder::{Builder, END, Result};
use super::names::{Binding, Register};
use super::operand::Width;
use super::{Action, Call, Slot};
use crate::alu::modifiers::Modifiers;
use crate::module::Symbol;
use ptx_text::{Instruction, Operand, Space, Type, Variable};

impl<'a> Builder<'a> {
    /// The place in `functions` of the module's `item`, which will be decoded if it can be called.
    pub fn reach(&mut self, item: usize) -> Option<usize> {
        let function = self.module.function(item)?;
        if function.is_kernel || function.body.is_none() || self.panic(&function.name).is_some() {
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

    pub fn simple_control(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        m.choice(&[("uni", ()), ("u32", ()), ("u64", ())]);
        let (action, writes, reads) = match (m.opcode, operands) {
            ("bra", [Operand::Name(label)]) => (
                Action::Branch {
                    target: self.label(label)?,
                    join: None,
                },
                vec![],
                vec![],
            ),
            ("nanosleep", [time]) => (Action::Sleep, vec![], vec![self.input(time)?]),
            ("alloca", [pointer, size, align @ ..]) if align.len() < 2 => {
                let reads = vec![self.input(size)?, self.input_or(align.first(), 8)?];
                (Action::Alloca, self.outputs(pointer, 1)?, reads)
            }
            ("stacksave", [top]) => (Action::StackSave, self.outputs(top, 1)?, vec![]),
            ("stackrestore", [top]) => (Action::StackRestore, vec![], vec![self.input(top)?]),
            _ => return Err(self.wrong_operands(m)),
        };
        self.emit(action, writes, reads);
        Ok(())
    }

    pub fn control(&mut self, m: &mut Modifiers, instruction: &'a Instruction) -> Result<()> {
        m.flag("uni");
        let (action, reads) = match (m.opcode, &instruction.operands[..]) {
            ("call", _) => {
                let call = instruction
                    .as_call()
                    .ok_or_else(|| self.wrong_operands(m))?;
                return self.call(call);
            }
            ("ret", []) if self.local.index > 0 => (
                Action::Branch {
                    target: END,
                    join: None,
                },
                vec![],
            ),
            ("ret" | "exit", []) => (Action::Exit, vec![]),
            ("trap" | "brkpt", []) => (Action::Trap, vec![]),
            ("brx", [index, Operand::Name(list)]) if m.flag("idx") => {
                let Some(Binding::Targets(labels)) = self.lookup(list) else {
                    return Err(self.invalid(format!("`{list}` is no list of branch targets")));
                };
                let targets = labels
                    .iter()
                    .map(|label| self.label(label))
                    .collect::<Result<_>>()?;
                (
                    Action::Table {
                        targets,
                        join: None,
                    },
                    vec![self.input(index)?],
                )
            }
            _ => return Err(self.wrong_operands(m)),
        };
        self.emit(action, [], reads);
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
        let mut decoded = Call {
            callee: None,
            caller: self.local.index,
            returns: true,
            arguments,
            results,
        };
        if self.lookup(call.callee).is_some() {
            for &item in &self.module.pointed_to {
                self.reach(item);
            }
            let pointer = self.named_register(call.callee)?;
            self.emit(Action::Call(Box::new(decoded)), [], [pointer]);
        } else {
            let Some(&Symbol::Function(item)) = self.module.symbols.get(call.callee) else {
                return Err(self.invalid(format!("there is no function `{}`", call.callee)));
            };
            decoded.callee = self.reach(item);
            let mut directives = self
                .module
                .function(item)
                .into_iter()
                .flat_map(|f| &f.signature.directives);
            decoded.returns = !directives.any(|directive| directive.name == "noreturn");
            match decoded.callee {
                Some(_) => self.emit(Action::Call(Box::new(decoded)), [], []),
                None => self.system_call(call.callee, &decoded)?,
            }
        }
        for (slot, register) in returned {
            register
                .into_iter()
                .for_each(|register| self.transfer(register, slot, true));
        }
        self.local.frame_used = frame_used;
        Ok(())
    }

    /// A panic function is not entered, as it would only pass its arguments to the host.
    fn panic(&self, name: &str) -> Option<Action> {
        let signature = ptx_abi::panic::Signature::of(name)?;
        Some(Action::Panic(Box::new((
            signature,
            self.module.messages.clone()?,
        ))))
    }

    /// A function that the driver supplies.
    fn system_call(&mut self, name: &str, call: &Call) -> Result<()> {
        let action = match (name, call.arguments.len()) {
            ("vprintf", 2) => Action::Print,
            ("__assertfail", 5) => Action::Assert,
            _ if let Some(panic) = self.panic(name) => panic,
            _ => return Err(self.not_emulated(&format!("call {name}"))),
        };
        let mut reads = Vec::new();
        for &slot in &call.arguments {
            reads.push(self.temporary());
            let size = if slot.size >= 8 { 8 } else { 4 };
            self.transfer_parts(&reads[reads.len() - 1..], size, slot, true);
        }
        let result = self.temporary();
        self.emit(action, [result], reads);
        for &slot in &call.results {
            self.transfer_parts(&[result], 4, slot, false);
        }
        Ok(())
    }
}
