//! The instruction for each operation, type, ordering, scope and space.
//!
//! All five are constants once a call is inlined, so just one arm is left.

use core::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use ptx_sys::{Bf16, F16, Global, KernelArg, Shared, ptx, select, target_supports};

use super::{Block, Cluster, Gpu, System};

/// A type that can be atomic: an integer or a float of 32 or 64 bits, `F16` or `Bf16`.
pub trait Word: KernelArg + Default + Sealed {}

/// A [`Word`] that is an integer.
pub trait Integer: Word {}

/// An address that threads of the scope `S` can share: a `Global` in any scope, a `Shared` in a
/// block or a cluster, and a `ptx_sys::Cluster` in a cluster.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be atomic in the scope `{S}`")]
pub trait Place<S>: Copy {
    /// What lies there.
    type Value: Word;

    #[doc(hidden)]
    const SPACE: Space;

    /// # Safety
    /// As for `Atomic::new`.
    #[doc(hidden)]
    unsafe fn access(
        self,
        operation: Operation,
        ordering: Ordering,
        a: Self::Value,
        b: Self::Value,
    ) -> Self::Value;
}

#[derive(Clone, Copy)]
pub enum Operation {
    Load,
    Store,
    Swap,
    CompareSwap,
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy)]
pub enum Space {
    Global,
    Shared,
    /// Shared memory that may be another block's.
    Cluster,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    /// `Bf16`, which has the size of another float.
    Brain,
}

pub trait Sealed: Copy {
    const KIND: Kind;
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! words {
    ($($ty:ident $bits:ident $kind:ident $($integer:ident)?;)*) => {$(
        impl Word for $ty {}
        $(impl $integer for $ty {})?

        impl Sealed for $ty {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn to_word(self) -> u64 {
                $bits::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }
        }
    )*};
}

words! {
    u32 u32 Unsigned Integer;
    i32 u32 Signed Integer;
    f32 u32 Float;
    u64 u64 Unsigned Integer;
    i64 u64 Signed Integer;
    f64 u64 Float;
}

macro_rules! halves {
    ($($ty:ident $kind:ident;)*) => {$(
        impl Word for $ty {}

        impl Sealed for $ty {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn to_word(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                Self::from_bits(word as u16)
            }
        }
    )*};
}

halves! {
    F16 Float;
    Bf16 Brain;
}

/// Runs `$operation` on a word of one width, which is given as its unsigned, signed and float type.
macro_rules! access {
    (
        $place:ident $operation:ident $ordering:ident $kind:ident $a:ident $b:ident $where:literal
        $width:tt $unsigned:ident $($signed:ident $float:ident)?
    ) => {{
        macro_rules! atom {
            ($name:literal $class:literal $ty:ident) => {
                atom!($name $class $ty [$ty::from_word($a)])
            };
            ($name:literal $class:literal $ty:ident $operands:tt) => {
                match $ordering {
                    Relaxed => atom!(".relaxed" $name $class $operands),
                    Acquire => atom!(".acquire" $name $class $operands),
                    Release => atom!(".release" $name $class $operands),
                    _ => atom!(".acq_rel" $name $class $operands),
                }
                .to_word()
            };
            ($order:literal $name:literal $class:literal $operands:tt) => {
                instruction!(concat!("atom", $order, $where, $name, $class, $width), $place $operands)
            };
        }
        let ($place, word) = ($place.cast::<$unsigned>(), $unsigned::from_word($a));
        match ($operation, $kind) {
            (Operation::Load, _) => match $ordering {
                Relaxed | Release => ptx!(concat!("ld.relaxed", $where, ".b", $width), $place),
                _ => ptx!(concat!("ld.acquire", $where, ".b", $width), $place),
            }
            .to_word(),
            (Operation::Store, _) => {
                match $ordering {
                    Relaxed | Acquire => ptx!(concat!("st.relaxed", $where, ".b", $width), $place, word),
                    _ => ptx!(concat!("st.release", $where, ".b", $width), $place, word),
                }
                $a
            }
            (Operation::CompareSwap, _) => atom!(".cas" ".b" $unsigned [word, $unsigned::from_word($b)]),
            _ => updates!(atom $operation $kind $unsigned $($signed $float)?),
        }
    }};
}

/// The other updates that are one instruction. `Atomic` makes the rest of compare-and-swap.
macro_rules! updates {
    ($atom:ident $operation:ident $kind:ident F16) => {
        match ($operation, $kind) {
            (Operation::Add, Kind::Brain) => select! {
                target_supports!("sm_90") => $atom!(".add.noftz" ".bf" Bf16),
                _ => unreachable!(),
            },
            (Operation::Add, _) => $atom!(".add.noftz" ".f" F16),
            _ => unreachable!(),
        }
    };
    ($atom:ident $operation:ident $kind:ident $unsigned:ident $signed:ident $float:ident) => {
        match ($operation, $kind) {
            (Operation::Swap, _) => $atom!(".exch" ".b" $unsigned),
            (Operation::Add, Kind::Float) => $atom!(".add" ".f" $float),
            (Operation::Add, _) => $atom!(".add" ".u" $unsigned),
            (Operation::Min, Kind::Signed) => $atom!(".min" ".s" $signed),
            (Operation::Min, _) => $atom!(".min" ".u" $unsigned),
            (Operation::Max, Kind::Signed) => $atom!(".max" ".s" $signed),
            (Operation::Max, _) => $atom!(".max" ".u" $unsigned),
            (Operation::And, _) => $atom!(".and" ".b" $unsigned),
            (Operation::Or, _) => $atom!(".or" ".b" $unsigned),
            (Operation::Xor, _) => $atom!(".xor" ".b" $unsigned),
            _ => unreachable!(),
        }
    };
}

macro_rules! instruction {
    ($mnemonic:expr, $place:ident [$($operand:expr),*]) => {
        ptx!($mnemonic, $place, $($operand),*)
    };
}

macro_rules! places {
    ($($address:ty, $scope:ident, $where:literal, $space:ident;)*) => {$(
        impl<T: Word> Place<$scope> for $address {
            type Value = T;
            const SPACE: Space = Space::$space;

            #[inline(always)]
            unsafe fn access(self, operation: Operation, ordering: Ordering, a: T, b: T) -> T {
                let (place, kind, a, b) = (self, T::KIND, a.to_word(), b.to_word());
                // SAFETY: the caller's contract.
                T::from_word(unsafe {
                    match const { size_of::<T>() } {
                        2 => access!(place operation ordering kind a b $where "16" F16),
                        4 => access!(place operation ordering kind a b $where "32" u32 i32 f32),
                        _ => access!(place operation ordering kind a b $where "64" u64 i64 f64),
                    }
                })
            }
        }
    )*};
}

places! {
    Global<T>, Block, ".cta.global", Global;
    Global<T>, Cluster, ".cluster.global", Global;
    Global<T>, Gpu, ".gpu.global", Global;
    Global<T>, System, ".sys.global", Global;
    Shared<T>, Block, ".cta.shared", Shared;
    Shared<T>, Cluster, ".cluster.shared", Shared;
    ptx_sys::Cluster<T>, Cluster, ".cluster.shared::cluster", Cluster;
}
