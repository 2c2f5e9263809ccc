//! The bodies of the generated impls, each of which is one line.
//!
//! An instruction is expanded only for a target that has it, and the host gets the traits' own bodies,
//! which panic. That keeps builds short.

/// One impl of an `mma` trait, from its mnemonic, targets, status, key and fragments.
macro_rules! mma {
    ($name:literal $on:literal $status:literal Mma $($rest:tt)*) => {
        mma!(@impl $name $on $status Mma mma[]() () $($rest)*);
    };
    ($name:literal $on:literal $status:literal SparseMma $($rest:tt)*) => {
        mma!(@impl $name $on $status SparseMma sparse_mma[SELECTOR](metadata: u32)
            (metadata, SELECTOR) $($rest)*);
    };
    ($name:literal $on:literal $status:literal ScaledMma $($rest:tt)*) => {
        mma!(@impl $name $on $status ScaledMma scaled_mma[](x: Scale, y: Scale)
            (x.factors, [x.byte, x.thread], y.factors, [y.byte, y.thread]) $($rest)*);
    };
    ($name:literal $on:literal $status:literal SparseScaledMma $($rest:tt)*) => {
        mma!(@impl $name $on $status SparseScaledMma
            sparse_scaled_mma[SELECTOR](metadata: u32, x: Scale, y: Scale)
            (metadata, SELECTOR, x.factors, [x.byte, x.thread], y.factors, [y.byte, y.thread])
            $($rest)*);
    };
    (
        @impl $name:literal $on:literal $status:literal $trait:ident
        $function:ident[$($selector:ident)?]($($parameters:tt)*) ($($arguments:tt)*)
        <$($key:ty),*> for $shape:ty: $a:ty, $b:ty, $c:ty => $d:ty
    ) => {
        #[doc = concat!("`", $name, "`, on ", $on, ". Status: ", $status)]
        impl $trait<$($key),*> for $shape {
            type A = $a;
            type B = $b;
            type C = $c;
            type D = $d;

            #[cfg(target_arch = "nvptx64")]
            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn $function$(<const $selector: u32>)?(
                a: Self::A, b: Self::B, c: Self::C, $($parameters)*
            ) -> Self::D {
                // SAFETY: the caller's contract.
                require_target!($name, $on, { unsafe { ptx!($name, a, b, c, $($arguments)*) } })
            }
        }
    };
}

/// One impl of a `wgmma` trait. The two lists are the [`Flags`](super::Flags) that it takes with A
/// in shared memory and with A in registers.
macro_rules! wgmma {
    ($name:literal $on:literal $status:literal Wgmma $($rest:tt)*) => {
        wgmma!(@impl $name $on $status Wgmma wgmma wgmma_from_registers [] $($rest)*);
    };
    ($name:literal $on:literal $status:literal SparseWgmma $($rest:tt)*) => {
        wgmma!(@impl $name $on $status SparseWgmma sparse_wgmma sparse_wgmma_from_registers
            [metadata SELECTOR] $($rest)*);
    };
    (
        @impl $name:literal $on:literal $status:literal $trait:ident $shared:ident $held:ident $sparse:tt
        <$($key:ty),*> for $shape:ty: $a:ty => [$d:ty; $len:literal], $shared_flags:tt $held_flags:tt
    ) => {
        #[doc = concat!("`", $name, "`, on ", $on, ". Status: ", $status)]
        impl $trait<$($key),*> for $shape {
            type A = $a;
            type D = [$d; $len];
            type Accumulator = Accumulator<$d, $len>;

            // The spelling of A tells `ptx!` which of the two it is.
            #[cfg(target_arch = "nvptx64")]
            wgmma!(@fn $name $on $shared(a: u64 => a as u64) $sparse $shared_flags);
            #[cfg(target_arch = "nvptx64")]
            wgmma!(@fn $name $on $held(a: Self::A => [a[0], a[1], a[2], a[3]]) $sparse $held_flags);
        }
    };
    (
        @fn $name:literal $on:literal $function:ident($a:ident: $ty:ty => $argument:expr)
        [$($metadata:ident $selector:ident)?] [$($flag:ident)*]
    ) => {
        #[inline(always)]
        #[allow(unused_variables)]
        unsafe fn $function<F: Flags $(, const $selector: u32)?>(
            d: &mut Self::Accumulator, $a: $ty, b: u64, $($metadata: u32,)? accumulate: bool,
        ) {
            require_target!($name, $on, {
                const { impls::takes_all::<F>(&[$(F::$flag != Plain::$flag),*]) };
                // SAFETY: the caller's contract.
                unsafe {
                    ptx!($name, d, $argument, b, $($metadata, $selector,)? accumulate, $(F::$flag),*)
                }
            })
        }
    };
}

/// Fails unless each flag that `F` sets is among those `taken`, which say whether they are set.
#[allow(dead_code, reason = "only a target with `wgmma` expands its callers")]
pub const fn takes_all<F: super::Flags>(mut taken: &[bool]) {
    let mut set = (F::SCALE_A != 1) as u32
        + (F::SCALE_B != 1) as u32
        + (F::TRANSPOSE_A != 0) as u32
        + (F::TRANSPOSE_B != 0) as u32;
    while let [is_set, rest @ ..] = taken {
        set -= *is_set as u32;
        taken = rest;
    }
    assert!(
        set == 0,
        "this `wgmma` cannot negate or transpose as its `Flags` ask"
    );
}
