//! Atomic accesses, each with the scope of the threads that may share the place.

mod access;

use core::marker::PhantomData;
pub use core::sync::atomic::Ordering;

pub use access::{Integer, Place, Word};
use access::{Kind, Operation, Sealed, Space};
use ptx_sys::param::SliceMut;
use ptx_sys::{Bf16, Global, KernelParam, ptx, target_supports};

/// The threads among which an access is atomic and ordered.
pub trait Scope: sealed::Scope {}

mod sealed {
    pub trait Scope {
        unsafe fn fence(is_sequential: bool);
    }
}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident $scope:literal)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Scope for $name {}

        impl sealed::Scope for $name {
            #[inline(always)]
            unsafe fn fence(is_sequential: bool) {
                // SAFETY: a fence only orders.
                unsafe {
                    match is_sequential {
                        true => ptx!(concat!("fence.sc", $scope)),
                        false => ptx!(concat!("fence.acq_rel", $scope)),
                    }
                }
            }
        }
    )*};
}

scopes! {
    /// The threads of one block.
    Block ".cta"
    /// The threads of one cluster.
    Cluster ".cluster"
    /// The threads of one GPU.
    Gpu ".gpu"
    /// The threads of every GPU, and the host's.
    System ".sys"
}

/// Orders the thread's accesses as the scope `S` sees them. `Relaxed` does nothing.
#[doc(alias = "__threadfence")]
#[inline(always)]
pub fn fence<S: Scope>(ordering: Ordering) {
    if ordering != Ordering::Relaxed {
        // SAFETY: a fence only orders.
        unsafe { S::fence(ordering == Ordering::SeqCst) }
    }
}

/// The place at an address `A`, such as a `Shared<u32>`, which the threads of the scope `S` share.
///
/// The methods are those of `core`'s atomics. Half of an ordering that does not apply, such as
/// `Release` for a load, is ignored.
pub struct Atomic<'a, A, S = Gpu>(A, PhantomData<(&'a (), S)>);

impl<A: Copy, S> Clone for Atomic<'_, A, S> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Copy, S> Copy for Atomic<'_, A, S> {}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident $operation:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self, value: A::Value, ordering: Ordering) -> A::Value {
            self.apply($operation, ordering, value, value)
        }
    )*};
}

impl<A: Place<S>, S: Scope> Atomic<'_, A, S> {
    /// The place at `address`.
    ///
    /// # Safety
    /// It is aligned and initialised, or is an element of a `SharedArray` or `Scatter`. While the
    /// result is in use, any access that might race with one through it has the same size, and is
    /// atomic or made by that array.
    #[inline(always)]
    pub unsafe fn new(address: A) -> Self {
        Atomic(address, PhantomData)
    }

    /// Reads the value.
    #[inline(always)]
    pub fn load(self, ordering: Ordering) -> A::Value {
        let unused = A::Value::default();
        self.apply(Operation::Load, ordering, unused, unused)
    }

    /// Writes `value`.
    #[inline(always)]
    pub fn store(self, value: A::Value, ordering: Ordering) {
        self.apply(Operation::Store, ordering, value, value);
    }

    updates! {
        /// Writes `value`, and returns what was there.
        #[doc(alias = "atomicExch")]
        swap Operation::Swap;
        /// Adds `value`, and returns what was there. Integers wrap.
        #[doc(alias = "atomicAdd")]
        fetch_add Operation::Add;
    }

    /// Writes `new` if the place has the bits of `current`. Either way it returns what was there.
    #[doc(alias = "atomicCAS")]
    #[inline(always)]
    pub fn compare_exchange(
        self,
        current: A::Value,
        new: A::Value,
        ordering: Ordering,
    ) -> Result<A::Value, A::Value> {
        let found = self.apply(Operation::CompareSwap, ordering, current, new);
        if found.to_word() == current.to_word() {
            Ok(found)
        } else {
            Err(found)
        }
    }

    #[inline(always)]
    fn apply(self, operation: Operation, ordering: Ordering, a: A::Value, b: A::Value) -> A::Value {
        use Operation::{Add, Swap};
        if ordering == Ordering::SeqCst {
            fence::<S>(ordering);
        }
        let has_no_instruction = match (size_of::<A::Value>(), operation) {
            (2, Swap) => true,
            (2, Add) => matches!(A::Value::KIND, Kind::Brain) && !target_supports!("sm_90"),
            // In global memory `atom.add.f32` takes subnormals for zero. That can change a sum
            // only if the operand is below 2⁻¹⁰¹, where half a unit in its last place is subnormal.
            (4, Add) => {
                let is_tiny = a.to_word() as u32 & 0x7FFF_FFFF < (127 - 101) << 23;
                matches!((A::Value::KIND, A::SPACE), (Kind::Float, Space::Global)) && is_tiny
            }
            _ => false,
        };
        if has_no_instruction {
            return self.apply_by_swapping(operation, ordering, a.to_word());
        }
        // SAFETY: the contract of `new`.
        unsafe { self.0.access(operation, ordering, a, b) }
    }

    /// A swap or an addition that has no exact instruction, as a loop of compare-and-swap.
    #[inline(always)]
    fn apply_by_swapping(self, operation: Operation, ordering: Ordering, operand: u64) -> A::Value {
        let unused = A::Value::default();
        // SAFETY: the contract of `new`.
        let mut guess = unsafe {
            self.0
                .access(Operation::Load, Ordering::Relaxed, unused, unused)
        };
        loop {
            let old = guess.to_word();
            let new = A::Value::from_word(match operation {
                Operation::Swap => operand,
                _ if size_of::<A::Value>() == 4 => {
                    (f32::from_word(old) + f32::from_word(operand)).to_word()
                }
                // An `f32` has so many more bits that rounding twice gives the same sum.
                _ => {
                    let [a, b] = [old, operand].map(|bits| Bf16::from_word(bits).to_f32());
                    Bf16::from_f32(a + b).to_word()
                }
            });
            // Adding zero is common, and must not make threads queue up.
            if ordering == Ordering::Relaxed && new.to_word() == old {
                return guess;
            }
            // SAFETY: the contract of `new`.
            guess = unsafe { self.0.access(Operation::CompareSwap, ordering, guess, new) };
            if guess.to_word() == old {
                return guess;
            }
        }
    }
}

impl<A: Place<S, Value: Integer>, S: Scope> Atomic<'_, A, S> {
    updates! {
        /// Keeps the lesser, and returns what was there.
        #[doc(alias = "atomicMin")]
        fetch_min Operation::Min;
        /// Keeps the greater, and returns what was there.
        #[doc(alias = "atomicMax")]
        fetch_max Operation::Max;
        /// Clears the bits that `value` lacks, and returns what was there.
        #[doc(alias = "atomicAnd")]
        fetch_and Operation::And;
        /// Sets the bits of `value`, and returns what was there.
        #[doc(alias = "atomicOr")]
        fetch_or Operation::Or;
        /// Flips the bits of `value`, and returns what was there.
        #[doc(alias = "atomicXor")]
        fetch_xor Operation::Xor;
    }

    /// Subtracts `value`, wrapping, and returns what was there.
    #[doc(alias = "atomicSub")]
    #[inline(always)]
    pub fn fetch_sub(self, value: A::Value, ordering: Ordering) -> A::Value {
        self.fetch_add(Sealed::from_word(value.to_word().wrapping_neg()), ordering)
    }
}

/// A kernel's parameter that lets every thread update any element of a buffer, atomically and with
/// no `unsafe`. The host gives `&mut Buffer<T>`.
///
/// ```no_run
/// use ptx_device::atomic::{Atomics, Ordering};
///
/// #[ptx_sys::kernel]
/// pub fn histogram(bytes: &[u8], counts: Atomics<'_, u32>) {
///     if let Some(&byte) = bytes.get(ptx_device::grid::thread_rank()) {
///         counts.at(byte.into()).fetch_add(1, Ordering::Relaxed);
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Atomics<'a, T> {
    start: Global<T>,
    length: usize,
    buffer: PhantomData<&'a [T]>,
}

// SAFETY: every access is atomic among all threads of the GPU.
unsafe impl<T: Word> KernelParam for Atomics<'_, T> {
    type Passing = SliceMut<T>;

    #[inline(always)]
    unsafe fn from_raw((start, length): (*mut T, usize)) -> Self {
        // SAFETY: a buffer lies in global memory.
        let start = unsafe { Global::from_generic(start) };
        Atomics {
            start,
            length,
            buffer: PhantomData,
        }
    }
}

impl<'a, T: Word> Atomics<'a, T> {
    /// How many elements there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether there is none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The element at `index`, if there is one.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Atomic<'a, Global<T>>> {
        (index < self.length).then_some(Atomic(self.start.add(index), PhantomData))
    }

    /// The element at `index`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: usize) -> Atomic<'a, Global<T>> {
        self.get(index).expect("index out of bounds")
    }
}
