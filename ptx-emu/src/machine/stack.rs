//! A thread's local memory and calls.

use crate::memory::LOCAL_START;
use crate::program::Function;

/// One active function. The kernel's frame is the first.
pub struct Frame {
    pub function: usize,
    /// Its local address.
    pub base: u32,
    /// The op that called it.
    pub call: u32,
    /// The top of the stack before that.
    pub caller_top: u32,
    /// What a GPU's stack would hold, up to and with this frame.
    pub gpu_bytes: u64,
    /// For a recursive call, the function's registers.
    pub saved: Vec<u64>,
}

#[derive(Default)]
pub struct Stack {
    /// From `LOCAL_START` to as far as has been used.
    pub bytes: Vec<u8>,
    pub top: u32,
    pub frames: Vec<Frame>,
    /// The most bytes that the budget has been charged for.
    pub charged: usize,
}

impl Stack {
    pub fn kernel_base(kernel: &Function) -> u32 {
        LOCAL_START.next_multiple_of(kernel.frame_align)
    }

    pub fn restart(&mut self, kernel: &Function) {
        let base = Stack::kernel_base(kernel);
        self.bytes.clear();
        self.frames.clear();
        self.frames.push(Frame {
            function: 0,
            base,
            call: 0,
            caller_top: base,
            gpu_bytes: kernel.stack_bytes.into(),
            saved: Vec::new(),
        });
        self.top = base + kernel.frame_size;
    }

    pub fn innermost(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    /// The last frame that starts at or below `address`.
    #[inline]
    pub fn frame_at(&self, address: u32) -> Option<&Frame> {
        self.frames.iter().rfind(|frame| frame.base <= address)
    }

    /// Whether the bytes are below the top, and in no gap between variables.
    #[inline]
    pub fn holds(&self, functions: &[Function], address: u32, len: usize) -> bool {
        let below_top = address as usize + len <= self.top as usize;
        self.frame_at(address)
            .filter(|_| below_top)
            .is_some_and(|frame| {
                let (gaps, offset) = (&functions[frame.function].gaps, address - frame.base);
                let next = gaps.get(gaps.partition_point(|gap| gap.end() <= offset));
                next.is_none_or(|gap| offset as usize + len <= gap.offset as usize)
            })
    }

    /// What a GPU's stack would hold, with what `alloca` has taken in the innermost frame.
    pub fn gpu_bytes(&self, functions: &[Function]) -> u64 {
        let frame = self.innermost();
        let end = frame.base + functions[frame.function].frame_size;
        frame.gpu_bytes + u64::from(self.top.saturating_sub(end))
    }
}
