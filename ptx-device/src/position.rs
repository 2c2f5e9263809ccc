//! What can index an array of one or more dimensions.

/// An integer that can be an index. A negative one is outside every array.
pub trait Coordinate: Copy + sealed::Sealed {
    #[doc(hidden)]
    fn widen(self) -> usize;
}

/// A place in `D` dimensions, outermost first: a [`Coordinate`] in one, and an array of them in more.
#[diagnostic::on_unimplemented(message = "`{Self}` is no position in {D} dimensions")]
pub trait Position<const D: usize>: Copy + sealed::Sealed {
    #[doc(hidden)]
    fn coordinates(self) -> [usize; D];
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! coordinates {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}

        impl Coordinate for $ty {
            #[inline(always)]
            fn widen(self) -> usize {
                self as usize
            }
        }

        impl Position<1> for $ty {
            #[inline(always)]
            fn coordinates(self) -> [usize; 1] {
                [self.widen()]
            }
        }
    )*};
}

coordinates!(u8, u16, u32, usize, i32, isize);

impl<I: Coordinate, const D: usize> sealed::Sealed for [I; D] {}

impl<I: Coordinate, const D: usize> Position<D> for [I; D] {
    #[inline(always)]
    fn coordinates(self) -> [usize; D] {
        self.map(I::widen)
    }
}

#[inline(always)]
pub(crate) fn is_inside<const D: usize>(at: [usize; D], sides: [u32; D]) -> bool {
    (0..D).fold(true, |inside, d| inside & (at[d] < sides[d] as usize))
}

/// The position with this number in an array of these `sides`, when the last changes fastest.
#[inline(always)]
fn unflatten<const D: usize>(mut number: u32, sides: [u32; D]) -> [usize; D] {
    let mut at = [0; D];
    for d in (1..D).rev() {
        let side = sides[d].max(1);
        (at[d], number) = ((number % side) as usize, number / side);
    }
    at[0] = number as usize;
    at
}

/// The position numbered `base + rank`. Where `base` is a constant, only `rank` is divided, and
/// an unrolled loop does that once.
#[inline(always)]
pub(crate) fn unflatten_sum<const D: usize>(base: u32, rank: u32, sides: [u32; D]) -> [usize; D] {
    let (base, own, mut carry) = (unflatten(base, sides), unflatten(rank, sides), 0);
    let mut at = [0; D];
    for d in (0..D).rev() {
        let sum = base[d] as u32 + own[d] as u32 + carry;
        carry = u32::from(d > 0 && sum >= sides[d]);
        at[d] = (if carry == 1 { sum - sides[d] } else { sum }) as usize;
    }
    at
}

/// `value`, with its origin hidden from LLVM but not from ptxas.
///
/// LLVM nests conditions that imply each other, and loads in nested branches wait for each other.
/// With conditions that it cannot relate, ptxas predicates the loads and they overlap.
#[inline(always)]
pub(crate) fn opaque(value: u32) -> u32 {
    ptx_sys::ptx!("mov.u32", value)
}

#[inline(always)]
#[track_caller]
pub(crate) fn out_of_bounds() -> ! {
    panic!("index out of bounds")
}
