//! Each thread's stack, calls and returns, and the functions that the driver supplies.

use ptx_abi::panic::{Report, Signature, Table};

use super::place::Need;
use super::warp::{Pause, Strand};
use super::{Result, Turn, first_lane, format, from_bytes, groups};
use crate::memory::{LOCAL_LIMIT, LOCAL_START};
use crate::program::{Action, Call, Op, Slot, Space};
use crate::{Error, FaultKind, lanes};

/// The longest string that is read for a message.
const STRING_LIMIT: usize = 1 << 16;

pub struct Frame {
    /// The call.
    pub pc: u32,
    callee: usize,
    /// The top of the stack before it.
    top: u32,
    /// For a recursive call, the callee's registers.
    saved: Vec<u64>,
}

#[derive(Default)]
pub struct Stack {
    /// From `LOCAL_START` to as far as has been used.
    pub bytes: Vec<u8>,
    top: u32,
    pub frames: Vec<Frame>,
    /// The most bytes and saved registers that the budget has been charged for.
    charged: [usize; 2],
}

impl Stack {
    pub fn restart(&mut self, top: u32) {
        self.bytes.clear();
        self.frames.clear();
        self.top = top;
    }
}

impl Turn<'_> {
    #[inline]
    pub fn stack_top(&self, lane: usize) -> u32 {
        let kernel = &self.program.functions[0];
        let first = || LOCAL_START.next_multiple_of(kernel.frame_align) + kernel.frame_size;
        self.warp
            .stacks
            .get(lane)
            .map_or_else(first, |stack| stack.top)
    }

    #[inline]
    fn stack(&mut self, lane: usize) -> &mut Stack {
        if self.warp.stacks.is_empty() {
            let top = self.stack_top(lane);
            self.warp.stacks.resize_with(32, || Stack {
                top,
                ..Stack::default()
            });
        }
        &mut self.warp.stacks[lane]
    }

    fn charge(&mut self, lane: usize, account: usize, bytes: usize) -> Result<()> {
        let charged = &mut self.stack(lane).charged[account];
        let more = bytes.saturating_sub(*charged);
        *charged += more;
        if more == 0 {
            Ok(())
        } else {
            self.context.budget.take(more, "stacks")
        }
    }

    /// Bytes of a lane's stack that are known to be good.
    #[inline]
    pub fn local(&mut self, lane: usize, address: u32, len: usize) -> Result<&mut [u8]> {
        let start = (address - LOCAL_START) as usize;
        if self.stack(lane).bytes.len() < start + len {
            let size = (start + len).next_multiple_of(64);
            self.charge(lane, 0, size)?;
            self.stack(lane).bytes.resize(size, 0);
        }
        Ok(&mut self.stack(lane).bytes[start..start + len])
    }

    /// Takes `size` bytes of the stack, and returns their address.
    fn push(&mut self, lane: usize, size: u64, align: u64) -> Result<u32> {
        let address = u64::from(self.stack_top(lane)).next_multiple_of(align.max(1));
        if address + size > (LOCAL_START + LOCAL_LIMIT).into() {
            let message = format!("the stack overflows its {LOCAL_LIMIT} bytes");
            return Err(self.fault(FaultKind::OutOfBounds, lane, message));
        }
        self.stack(lane).top = (address + size) as u32;
        Ok(address as u32)
    }

    pub fn move_stack(&mut self, op: &Op, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let operand = |index: usize| self.get(op.reads[index])[lane] as u32;
            let value = match op.action {
                Action::Alloca => self.push(lane, operand(0).into(), operand(1).into())?,
                Action::StackSave => self.stack_top(lane),
                _ => {
                    self.stack(lane).top = operand(0).clamp(LOCAL_START, self.stack_top(lane));
                    continue;
                }
            };
            self.set_lane(op.writes[0], lane, value.into());
        }
        Ok(())
    }

    /// Copies each slot of one frame to the matching slot of another.
    fn pass(&mut self, lane: usize, from: (u32, &[Slot]), to: (u32, &[Slot])) -> Result<()> {
        for (source, target) in from.1.iter().zip(to.1) {
            let (len, from, to) = (
                source.size.min(target.size),
                from.0 + source.offset,
                to.0 + target.offset,
            );
            self.local(lane, from.max(to), len as usize)?;
            let start = (from - LOCAL_START) as usize;
            self.stack(lane)
                .bytes
                .copy_within(start..start + len as usize, (to - LOCAL_START) as usize);
            self.copy_local_poison(lane, from, to, len);
        }
        Ok(())
    }

    pub fn call(&mut self, op: &Op, call: &Call, strand: &mut Strand) -> Result<()> {
        let functions = &self.program.functions;
        let pointers = op
            .reads
            .first()
            .map_or([0; 32], |&pointer| *self.get(pointer));
        self.warp.expect_join(strand, strand.pc);
        for (mask, pointer) in groups(strand.mask, |lane| pointers[lane]) {
            let by_address = || {
                functions
                    .iter()
                    .rposition(|function| function.address == pointer)
                    .filter(|&index| index > 0)
            };
            let fits = |&index: &usize| functions[index].parameters.len() == call.arguments.len();
            let Some(index) = call.callee.or_else(by_address).filter(fits) else {
                let message = format!(
                    "a call to what is no function of {} parameters",
                    call.arguments.len()
                );
                return Err(self.fault(FaultKind::Misuse, first_lane(mask), message));
            };
            lanes(mask).try_for_each(|lane| self.enter(call, index, lane))?;
            let (pc, depth) = (functions[index].entry, strand.depth + 1);
            self.warp.strands.push(Strand {
                pc,
                depth,
                mask,
                pause: None,
            });
        }
        strand.mask = 0;
        // Recursion can run away without a backward branch.
        if self.end_iteration() == Some(Pause::Spinning) {
            self.warp
                .strands
                .last_mut()
                .into_iter()
                .for_each(|callee| callee.pause = Some(Pause::Spinning));
        }
        Ok(())
    }

    fn enter(&mut self, call: &Call, index: usize, lane: usize) -> Result<()> {
        let (caller, callee) = (
            &self.program.functions[call.caller],
            &self.program.functions[index],
        );
        let (top, outer) = (self.stack_top(lane), self.get(caller.frame)[lane] as u32);
        let inner = self.push(
            lane,
            callee.frame_size.max(16).into(),
            callee.frame_align.into(),
        )?;
        self.pass(lane, (outer, &call.arguments), (inner, &callee.parameters))?;
        let mut saved = Vec::new();
        if self
            .stack(lane)
            .frames
            .iter()
            .rev()
            .any(|frame| frame.callee == index)
        {
            saved.extend(
                self.warp.registers[callee.registers.clone()]
                    .iter()
                    .map(|values| values[lane]),
            );
            let depth = self.stack(lane).frames.len();
            self.charge(
                lane,
                1,
                depth * (size_of::<Frame>() + size_of_val(&saved[..])),
            )?;
        }
        let pc = self.pc;
        self.stack(lane).frames.push(Frame {
            pc,
            callee: index,
            top,
            saved,
        });
        self.set_lane(callee.frame, lane, inner.into());
        Ok(())
    }

    pub fn return_to_callers(&mut self, strand: &mut Strand) -> Result<()> {
        let (program, mut calls) = (self.program, [0; 32]);
        for lane in lanes(strand.mask) {
            let frame = self
                .stack(lane)
                .frames
                .pop()
                .expect("only called functions return");
            let Action::Call(call) = &program.ops[frame.pc as usize].action else {
                unreachable!("frames are made by calls");
            };
            let callee = &program.functions[frame.callee];
            let inner = self.get(callee.frame)[lane] as u32;
            let registers = self.warp.registers[callee.registers.clone()].iter_mut();
            registers
                .zip(frame.saved)
                .for_each(|(values, saved)| values[lane] = saved);
            let outer = self.get(program.functions[call.caller].frame)[lane] as u32;
            self.pass(lane, (inner, &callee.results), (outer, &call.results))?;
            (self.stack(lane).top, calls[lane]) = (frame.top, frame.pc);
        }
        for (mask, pc) in groups(std::mem::take(&mut strand.mask), |lane| calls[lane]) {
            self.warp.strands.push(Strand {
                pc: pc + 1,
                depth: strand.depth - 1,
                mask,
                pause: None,
            });
        }
        Ok(())
    }

    fn fetch(&mut self, address: u64, size: usize, lane: usize) -> Result<u64> {
        let place = self.locate(Space::Generic, address, Need::read(size, size), lane)?;
        self.refuse_poisoned_local(place, lane, "is printed")?;
        let mut bytes = [0; 8];
        self.read(place, lane, &mut bytes[..size])?;
        Ok(from_bytes(&bytes))
    }

    fn string(&mut self, address: u64, limit: usize, lane: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while address != 0 && text.len() < limit.min(STRING_LIMIT) {
            match self.fetch(address.wrapping_add(text.len() as u64), 1, lane)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    pub fn print(&mut self, op: &Op, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let pattern = self.string(self.get(op.reads[0])[lane], usize::MAX, lane)?;
            let mut arguments = Arguments {
                next: self.get(op.reads[1])[lane],
                count: 0,
                lane,
                turn: self,
            };
            let text = format::print(&pattern, &mut arguments)?;
            let count = arguments.count;
            self.context.budget.take(text.len(), "printed text")?;
            self.commons.output.extend(text);
            self.set_lane(op.writes[0], lane, count);
        }
        Ok(())
    }

    pub fn panic(
        &mut self,
        op: &Op,
        signature: &Signature,
        table: &Table,
        lane: usize,
    ) -> Box<Error> {
        let arguments = Vec::from_iter(op.reads.iter().map(|&read| self.get(read)[lane]));
        let report = Report::of_call(signature, &arguments, |start, length| {
            let byte = |index| self.fetch(start.wrapping_add(index), 1, lane);
            let bytes = (0..length as u64).map(byte);
            bytes
                .map(|byte| byte.map_or(b'?', |byte| byte as u8))
                .collect()
        });
        self.fault(
            FaultKind::Panic,
            lane,
            table.format(&report).unwrap_or_default(),
        )
    }

    pub fn assertion(&mut self, op: &Op, lane: usize) -> Box<Error> {
        let mut text = |index: usize| {
            let bytes = self.string(self.get(op.reads[index])[lane], usize::MAX, lane);
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        let (message, file) = (text(0), text(1));
        let line = self.get(op.reads[2])[lane] as u32;
        let message = if file.is_empty() {
            message
        } else {
            format!("{file}:{line}: {message}")
        };
        self.fault(FaultKind::Panic, lane, message)
    }
}

/// The buffer that `vprintf` is given, in which each value is aligned to its size.
struct Arguments<'a, 'b> {
    turn: &'a mut Turn<'b>,
    lane: usize,
    next: u64,
    count: u64,
}

impl format::Arguments for Arguments<'_, '_> {
    type Error = Box<Error>;

    fn next(&mut self, size: usize) -> Result<u64> {
        let address = self.next.wrapping_add(size as u64 - 1) & !(size as u64 - 1);
        (self.next, self.count) = (address.wrapping_add(size as u64), self.count + 1);
        self.turn.fetch(address, size, self.lane)
    }

    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>> {
        self.turn.string(address, limit, self.lane)
    }
}
