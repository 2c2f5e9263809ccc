//! Each thread's stack of contexts. A context only names a GPU: all share one address space.

use std::cell::RefCell;

use crate::handle::Handle;

/// A GPU's ordinal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu(pub usize);

#[derive(Clone, Copy)]
pub struct Context {
    pub handle: Handle,
    pub gpu: Gpu,
}

thread_local! {
    /// The current context is the last.
    static STACK: RefCell<Vec<Context>> = const { RefCell::new(Vec::new()) };
}

/// Whether the thread has lost its stack, as it has when a program's destructors run.
pub fn has_ended() -> bool {
    STACK.try_with(|_| ()).is_err()
}

pub fn current() -> Option<Context> {
    STACK
        .try_with(|stack| stack.borrow().last().copied())
        .ok()?
}

pub fn current_gpu() -> Gpu {
    current().map_or_else(Gpu::default, |context| context.gpu)
}

pub fn push(context: Context) {
    let _unless_ended = STACK.try_with(|stack| stack.borrow_mut().push(context));
}

pub fn pop() -> Option<Context> {
    STACK.try_with(|stack| stack.borrow_mut().pop()).ok()?
}
