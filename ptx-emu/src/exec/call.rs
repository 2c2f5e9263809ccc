//! Each thread's stack, calls and returns.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{first_lane, groups, lanes};
use crate::machine::{Frame, GARBAGE, Pause, WarpSplit};
use crate::memory::{LOCAL_START, PARAM_START};
use crate::observe::Event;
use crate::program::{Action, Call, Callee, Reg, Slot};

impl Turn<'_, '_> {
    /// Charges the budget for the most that a lane's stack has held.
    fn charge(&mut self, lane: usize) -> Result<()> {
        let stack = &mut self.warp.stacks[lane];
        let frame = size_of::<Frame>() + size_of_val(&stack.innermost().saved[..]);
        let more = (stack.bytes.len() + stack.frames.len() * frame).saturating_sub(stack.charged);
        stack.charged += more;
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
        if self.warp.stacks[lane].bytes.len() < start + len {
            self.warp.stacks[lane]
                .bytes
                .resize((start + len).next_multiple_of(64), GARBAGE);
            self.charge(lane)?;
        }
        Ok(&mut self.warp.stacks[lane].bytes[start..start + len])
    }

    /// Takes `size` bytes of the stack, for which a GPU needs `gpu_bytes`, and returns their address.
    fn push(&mut self, lane: usize, size: u32, align: u32, gpu_bytes: u32) -> Result<u32> {
        let (stack, limit) = (&mut self.warp.stacks[lane], self.context.stack_limit);
        let address = u64::from(stack.top).next_multiple_of(align.max(1).into());
        let (top, needed) = (
            address + u64::from(size),
            stack.gpu_bytes(&self.program.functions) + u64::from(gpu_bytes),
        );
        if needed > limit.into() || top >= PARAM_START.into() {
            let message = format!(
                "the stack overflows its {limit} bytes, {} calls deep; if that depth is meant, raise the stack limit",
                stack.frames.len()
            );
            return Err(self.fault(FaultKind::OutOfBounds, lane, message));
        }
        let from = std::mem::replace(&mut stack.top, top as u32);
        self.notify(Event::StackGrew { lane, from })?;
        Ok(address as u32)
    }

    pub fn alloca(&mut self, pointer: Reg, size: Reg, align: Reg, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let [size, align] = [size, align].map(|reg| self.get(reg)[lane] as u32);
            let address = self.push(lane, size, align, size)?;
            self.set_lane(pointer, lane, address.into());
        }
        Ok(())
    }

    pub fn save_stack(&mut self, top: Reg, mask: u32) {
        lanes(mask).for_each(|lane| self.set_lane(top, lane, self.warp.stacks[lane].top.into()));
    }

    pub fn restore_stack(&mut self, top: Reg, mask: u32) {
        for lane in lanes(mask) {
            let (saved, stack) = (self.get(top)[lane] as u32, &mut self.warp.stacks[lane]);
            stack.top = saved.clamp(stack.innermost().base, stack.top);
        }
    }

    /// Copies each slot of the frame at one address to the matching slot of another.
    fn pass(&mut self, lane: usize, from: (u32, &[Slot]), to: (u32, &[Slot])) -> Result<()> {
        for (source, target) in from.1.iter().zip(to.1) {
            let size = source.size.min(target.size);
            let (from, to) = (
                Slot {
                    offset: from.0 + source.offset,
                    size,
                },
                to.0 + target.offset,
            );
            self.local(lane, from.offset.max(to), size as usize)?;
            let index = |address| (address - LOCAL_START) as usize;
            self.warp.stacks[lane]
                .bytes
                .copy_within(index(from.offset)..index(from.end()), index(to));
            self.notify(Event::Passed { lane, from, to })?;
        }
        Ok(())
    }

    pub fn call(&mut self, call: &Call, split: &mut WarpSplit) -> Result<()> {
        let functions = &self.program.functions;
        let pointers = match call.callee {
            Callee::Function(index) => [functions[index].address; 32],
            Callee::Pointer(pointer) => *self.get(pointer),
        };
        self.warp.expect_join(split, split.pc);
        for (mask, pointer) in groups(split.mask, |lane| pointers[lane]) {
            let found = match call.callee {
                Callee::Function(index) => Some(index),
                Callee::Pointer(_) => {
                    (1..functions.len()).find(|&index| functions[index].address == pointer)
                }
            };
            let count = call.arguments.len();
            let Some(index) = found.filter(|&index| functions[index].parameters.len() == count)
            else {
                let message = format!("a call to what is no function of {count} parameters");
                return Err(self.fault(FaultKind::Misuse, first_lane(mask), message));
            };
            lanes(mask).try_for_each(|lane| self.enter(call, index, lane))?;
            let (pc, depth) = (functions[index].entry, split.depth + 1);
            self.warp.splits.push(WarpSplit {
                pc,
                depth,
                mask,
                pause: None,
            });
        }
        split.mask = 0;
        // Recursion can run away without a backward branch.
        if let (Some(Pause::Spinning), Some(callee)) =
            (self.end_iteration(), self.warp.splits.last_mut())
        {
            callee.pause = Some(Pause::Spinning);
        }
        Ok(())
    }

    fn enter(&mut self, call: &Call, function: usize, lane: usize) -> Result<()> {
        let (functions, stack) = (&self.program.functions, &self.warp.stacks[lane]);
        let (callee, caller_top, caller_base) =
            (&functions[function], stack.top, stack.innermost().base);
        let gpu_bytes = stack.gpu_bytes(functions) + u64::from(callee.stack_bytes);
        let recurses = stack
            .frames
            .iter()
            .rev()
            .any(|frame| frame.function == function);
        let base = self.push(
            lane,
            callee.frame_size,
            callee.frame_align,
            callee.stack_bytes,
        )?;
        self.pass(
            lane,
            (caller_base, &call.arguments),
            (base, &callee.parameters),
        )?;
        let mut saved = Vec::new();
        if recurses {
            saved.extend(
                self.warp.registers[callee.registers.clone()]
                    .iter()
                    .map(|values| values[lane]),
            );
            self.notify(Event::Recursion {
                lane,
                function,
                returns: false,
            })?;
        }
        let frame = Frame {
            function,
            base,
            call: self.pc,
            caller_top,
            gpu_bytes,
            saved,
        };
        self.warp.stacks[lane].frames.push(frame);
        self.set_lane(callee.frame, lane, base.into());
        self.charge(lane)
    }

    pub fn return_to_callers(&mut self, split: &mut WarpSplit) -> Result<()> {
        let (program, mut calls) = (self.program, [0; 32]);
        for lane in lanes(split.mask) {
            let frame = self.warp.stacks[lane]
                .frames
                .pop()
                .expect("only called functions return");
            let Action::Call(call) = &program.ops[frame.call as usize].action else {
                unreachable!("frames are made by calls");
            };
            let (function, callee) = (frame.function, &program.functions[frame.function]);
            if !frame.saved.is_empty() {
                let registers = self.warp.registers[callee.registers.clone()].iter_mut();
                registers
                    .zip(frame.saved)
                    .for_each(|(values, saved)| values[lane] = saved);
                self.notify(Event::Recursion {
                    lane,
                    function,
                    returns: true,
                })?;
            }
            let caller_base = self.warp.stacks[lane].innermost().base;
            self.pass(
                lane,
                (frame.base, &callee.results),
                (caller_base, &call.results),
            )?;
            (self.warp.stacks[lane].top, calls[lane]) = (frame.caller_top, frame.call);
        }
        for (mask, call) in groups(std::mem::take(&mut split.mask), |lane| calls[lane]) {
            self.warp.splits.push(WarpSplit {
                pc: call + 1,
                depth: split.depth - 1,
                mask,
                pause: None,
            });
        }
        Ok(())
    }
}
