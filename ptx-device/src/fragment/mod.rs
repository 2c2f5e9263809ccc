//! Matrices in a warp's registers, and `mma`.

mod transfer;

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use ptx_sys::{Bf16, F16, InFlight, ptx, unroll};

use crate::tile::Element;
use crate::warp;

/// One thread's share of a warp's matrix of 16 rows and `COLUMNS` columns, of `f32` or a [`Half`].
///
/// The sums and the left operands of `mma` and `wgmma` all have this layout, so one product's
/// result can feed the next. [`Fragment::position`] says which elements a thread has. They stay in
/// registers as long as every index is a constant, which [`Fragment::for_each`] makes sure of.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Fragment<T, const COLUMNS: usize> {
    /// The first `REGISTERS` are used, a length that a type cannot yet compute. The optimiser
    /// drops the rest.
    registers: [MaybeUninit<u32>; COLUMNS],
    element: PhantomData<T>,
}

/// The right operand of [`Fragment::mma`]: 16 rows and `COLUMNS` columns, in a layout of its own.
#[derive(Clone, Copy)]
pub struct RightFragment<T, const COLUMNS: usize>(Fragment<T, COLUMNS>);

/// What a [`Fragment`] can hold: `f32`, [`F16`] or [`Bf16`].
pub trait Lane: Element + sealed::Lane {}

/// A 16-bit float: [`F16`] or [`Bf16`].
pub trait Half: Lane + sealed::Half {}

mod sealed {
    pub trait Lane {}

    pub trait Half {
        fn pack(low: f32, high: f32) -> u32;
        unsafe fn mma(a: [u32; 4], b: [u32; 2], c: [f32; 4]) -> [f32; 4];
    }
}

impl sealed::Lane for f32 {}
impl Lane for f32 {}

macro_rules! halves {
    ($($ty:ident $name:literal),*) => {$(
        impl sealed::Lane for $ty {}
        impl Lane for $ty {}
        impl Half for $ty {}

        impl sealed::Half for $ty {
            #[inline(always)]
            fn pack(low: f32, high: f32) -> u32 {
                ptx!(concat!("cvt.rn", $name, "x2.f32"), high, low).to_bits()
            }

            #[inline(always)]
            unsafe fn mma(a: [u32; 4], b: [u32; 2], c: [f32; 4]) -> [f32; 4] {
                // SAFETY: the whole warp is here.
                unsafe {
                    ptx!(concat!("mma.sync.aligned.m16n8k16.row.col.f32", $name, $name, ".f32"), a, b, c)
                }
            }
        }
    )*};
}

halves!(F16 ".f16", Bf16 ".bf16");

impl<T: Lane, const COLUMNS: usize> Fragment<T, COLUMNS> {
    /// How many elements a thread has.
    pub const LEN: usize = {
        assert!(
            COLUMNS > 0 && (COLUMNS * size_of::<T>()).is_multiple_of(32),
            "a fragment has a multiple of 8 columns of `f32`, or of 16 columns of a 16-bit float"
        );
        assert!(COLUMNS <= 256, "a fragment has at most 256 columns");
        COLUMNS / 2
    };

    const REGISTERS: usize = Self::LEN * size_of::<T>() / 4;

    /// A matrix of zeros.
    #[inline(always)]
    pub fn zero() -> Self {
        Self::from_registers(|_| 0)
    }

    /// The row and column of the calling thread's element number `index`.
    ///
    /// A thread has two neighbours in an upper row, the two below them 8 rows down, and then the
    /// same again 8 columns on. Four lanes in a run share their two rows.
    #[inline(always)]
    pub fn position(index: usize) -> [u32; 2] {
        let (lane, index) = (warp::lane(), index as u32);
        [
            lane / 4 + index / 2 % 2 * 8,
            index / 4 * 8 + lane % 4 * 2 + index % 2,
        ]
    }

    /// This thread's elements.
    #[inline(always)]
    pub fn elements(&self) -> &[T] {
        // SAFETY: the registers in use are initialised, and any bits are a `T`.
        unsafe { slice::from_raw_parts(self.registers.as_ptr().cast(), Self::LEN) }
    }

    /// This thread's elements, to change.
    #[inline(always)]
    pub fn elements_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `elements`.
        unsafe { slice::from_raw_parts_mut(self.registers.as_mut_ptr().cast(), Self::LEN) }
    }

    /// Calls `visit` with each of this thread's elements and its number. A long `for` loop might
    /// stay rolled, and put the fragment into local memory. This one is written out.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, &mut T)) {
        unroll!(for INDEX in 0..128 {
            if const { INDEX < Self::LEN } {
                visit(INDEX, &mut self.elements_mut()[INDEX]);
            }
        });
    }

    /// [`Fragment::for_each`] with a state for each of this thread's two rows, the upper one first.
    /// It gives the states back, so it can apply a value to each row, or fold each row into one.
    #[inline(always)]
    pub fn for_each_by_row<S>(
        &mut self,
        mut states: [S; 2],
        mut visit: impl FnMut(&mut T, &mut S),
    ) -> [S; 2] {
        self.for_each(|index, element| visit(element, &mut states[index / 2 % 2]));
        states
    }

    /// Combines all `COLUMNS` elements of each of this thread's two rows, with the three other
    /// lanes that share them. `combine` is associative and commutative.
    /// It is a collective of the [`warp`].
    #[inline(always)]
    pub fn reduce_rows(&self, combine: impl Fn(T, T) -> T) -> [T; 2] {
        let own = self.elements();
        let mut rows = [combine(own[0], own[1]), combine(own[2], own[3])];
        unroll!(for INDEX in 4..128 {
            if const { INDEX < Self::LEN } {
                rows[INDEX / 2 % 2] = combine(rows[INDEX / 2 % 2], own[INDEX]);
            }
        });
        rows.map(|row| warp::reduce_groups::<4, T>(row, &combine))
    }

    /// Part number `index` of those with `COUNT` columns each. It panics if there is none.
    #[inline(always)]
    pub fn columns<const COUNT: usize>(&self, index: usize) -> Fragment<T, COUNT> {
        let mut parts = self
            .registers()
            .chunks_exact(Fragment::<T, COUNT>::REGISTERS);
        let part = parts.nth(index).expect("the fragment has no such columns");
        Fragment::from_registers(|index| part[index])
    }

    /// This thread's elements as the registers that `ptx!` takes.
    #[inline(always)]
    pub fn registers(&self) -> &[u32] {
        // SAFETY: the registers in use are initialised.
        unsafe { slice::from_raw_parts(self.registers.as_ptr().cast(), Self::REGISTERS) }
    }

    /// The fragment that has `register(index)` in each register.
    #[inline(always)]
    pub fn from_registers(mut register: impl FnMut(usize) -> u32) -> Self {
        let mut registers = [MaybeUninit::uninit(); COLUMNS];
        for (index, place) in registers[..Self::REGISTERS].iter_mut().enumerate() {
            place.write(register(index));
        }
        Fragment {
            registers,
            element: PhantomData,
        }
    }

    /// Keeps the compiler from moving any use of the registers across this point.
    #[inline(always)]
    pub(crate) fn hold(&mut self) {
        for register in &mut self.registers[..Self::REGISTERS] {
            // SAFETY: the registers in use are initialised.
            unsafe { register.assume_init_mut() }.hold();
        }
    }
}

impl<const COLUMNS: usize> Fragment<f32, COLUMNS> {
    /// Each element, rounded to the nearest `T`.
    #[inline(always)]
    pub fn narrow<T: Half>(&self) -> Fragment<T, COLUMNS> {
        let sums = self.elements();
        Fragment::from_registers(|index| T::pack(sums[2 * index], sums[2 * index + 1]))
    }

    /// Adds A × B with `mma.sync`, from `sm_80` on.
    ///
    /// # Safety
    /// All 32 threads of the warp run this same call.
    #[inline(always)]
    pub unsafe fn mma<T: Half>(&mut self, a: &Fragment<T, 16>, b: &RightFragment<T, COLUMNS>) {
        let (a, b) = (
            a.registers().as_chunks().0[0],
            b.0.registers().as_chunks().0,
        );
        for (block, sums) in self.elements_mut().as_chunks_mut().0.iter_mut().enumerate() {
            // SAFETY: the caller's contract.
            *sums = unsafe { T::mma(a, b[block], *sums) };
        }
    }
}
