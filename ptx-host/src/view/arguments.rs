//! What the host gives for each kind of view.

use ptx_sys::DeviceCopy;
use ptx_sys::view::{Divided, Division, Dynamic, Shaped, ShapedMut};

use super::shape::{Access, Shape};
use crate::argument::{Argument, Lend, LendMut};
use crate::call::Call;

// SAFETY: the buffer is lent for reading, and the layout lies in it.
unsafe impl<T: DeviceCopy, B: Lend<T>, S: Into<Shape<D>>, const D: usize> Argument<Shaped<T, D>>
    for (B, S)
{
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        let (buffer, shape) = (self.0, self.1.into());
        match shape.layout(buffer.elements(), size_of::<T>(), Access::Read) {
            Ok(layout) => buffer.lend(call).value(layout),
            Err(reason) => call.refuse_because(reason),
        }
    }
}

// SAFETY: the buffer is lent to this parameter alone, the layout lies in it with no overlap, and
// the launch will be checked against the parts.
unsafe impl<T: DeviceCopy, B: LendMut<T>, S: Into<Shape<D>>, const D: usize, V: Division>
    Argument<ShapedMut<T, D, V>> for (B, S)
{
    fn add_to<'a>(self, mut call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        let (buffer, shape) = (self.0, self.1.into());
        call.needs().cover(V::PARTS, shape.extent(), D);
        match shape.layout(buffer.elements(), size_of::<T>(), Access::Write) {
            Ok(layout) => buffer.lend_mut(call).value(layout),
            Err(reason) => call.refuse_because(reason),
        }
    }
}

// SAFETY: the buffer is lent to this parameter alone, and the launch will be checked against the parts.
unsafe impl<T: DeviceCopy, B: LendMut<T>, V: Division> Argument<Divided<T, V>> for B {
    fn add_to<'a>(self, mut call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        let length = self.elements();
        call.needs().cover(V::PARTS, [1, 1, length], 1);
        self.lend_mut(call).value(length)
    }
}

fn reserve<T, const D: usize>(mut call: Call<'_>, sides: [usize; D]) -> Call<'_> {
    match call.needs().reserve(sides, size_of::<T>()) {
        Ok(reserved) => call.value(reserved),
        Err(reason) => call.refuse_because(reason),
    }
}

// SAFETY: the launch will have this room, which no other array gets.
unsafe impl<T: DeviceCopy> Argument<Dynamic<T, 1>> for usize {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        reserve::<T, 1>(call, [self])
    }
}

// SAFETY: as for one dimension.
unsafe impl<T: DeviceCopy> Argument<Dynamic<T, 2>> for [usize; 2] {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        reserve::<T, 2>(call, self)
    }
}
