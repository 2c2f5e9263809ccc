//! What an operator can take.

use std::marker::PhantomData;

use ptx_host::{DeviceCopy, View, ViewMut};
use ptx_sys::{Bf16, E4M3, E5M2, F16};
use pyo3::prelude::*;

use crate::call::{Call, Kind};

/// A contiguous tensor that an operator reads.
#[non_exhaustive]
pub struct Tensor<'a, T> {
    /// Its elements, to give to a launcher.
    pub data: View<'a, T>,
    /// Its sides, outermost first.
    pub shape: Vec<usize>,
}

/// A contiguous tensor that an operator may write. It overlaps no other argument.
#[non_exhaustive]
pub struct TensorMut<'a, T> {
    /// Its elements, to give to a launcher.
    pub data: ViewMut<'a, T>,
    /// Its sides, outermost first.
    pub shape: Vec<usize>,
}

/// A type that is one of PyTorch's dtypes.
///
/// # Safety
///
/// It has that dtype's size, and any bits are a value of it.
pub unsafe trait Element: DeviceCopy {
    /// As Python prints it: `torch.float32`.
    const DTYPE: &str;
}

macro_rules! elements {
    ($($ty:ty: $name:literal,)*) => {$(
        // SAFETY: it is that dtype's number.
        unsafe impl Element for $ty {
            const DTYPE: &str = concat!("torch.", $name);
        }
    )*};
}

elements! {
    f32: "float32", f64: "float64", F16: "float16", Bf16: "bfloat16",
    E4M3: "float8_e4m3fn", E5M2: "float8_e5m2",
    i8: "int8", i16: "int16", i32: "int32", i64: "int64",
    u8: "uint8", u16: "uint16", u32: "uint32", u64: "uint64",
}

/// A type that an operator can take: a tensor, a number or `bool`.
pub trait Parameter<'a>: Sized {
    #[doc(hidden)]
    const KIND: Kind;

    #[doc(hidden)]
    fn read(call: &'a Call<'_>, name: &'static str, value: &Bound<'_, PyAny>) -> PyResult<Self>;
}

impl<'a, T: Element> Parameter<'a> for Tensor<'a, T> {
    const KIND: Kind = Kind::Tensor;

    fn read(call: &'a Call<'_>, name: &'static str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
        // SAFETY: `Element`'s contract, and the view that only reads is all that is handed out.
        let (data, shape) = unsafe { call.lend(name, value, T::DTYPE, false)? };
        let data = data.into();
        Ok(Tensor { data, shape })
    }
}

impl<'a, T: Element> Parameter<'a> for TensorMut<'a, T> {
    const KIND: Kind = Kind::TensorMut;

    fn read(call: &'a Call<'_>, name: &'static str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
        // SAFETY: `Element`'s contract.
        let (data, shape) = unsafe { call.lend(name, value, T::DTYPE, true)? };
        Ok(TensorMut { data, shape })
    }
}

macro_rules! scalars {
    ($($schema:literal: $($ty:ty)*;)*) => {$($(
        impl Parameter<'_> for $ty {
            const KIND: Kind = Kind::Scalar($schema);

            fn read(call: &Call<'_>, name: &'static str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
                let unfit = |_| call.refuse(format!("`{name}` is {value}, which is no {}", stringify!($ty)));
                value.extract().map_err(unfit)
            }
        }
    )*)*};
}

scalars! {
    "float": f32 f64;
    "int": i32 i64 u32 u64 usize;
    "bool": bool;
}

impl<'a> Call<'_> {
    /// The next argument.
    pub fn next<P: Parameter<'a>>(&'a self) -> PyResult<P> {
        let (name, value) = self.take_argument()?;
        P::read(self, name, &value)
    }
}

/// Learns a parameter's type by inference.
pub struct Probe<P>(PhantomData<fn() -> P>);

impl<P> Default for Probe<P> {
    fn default() -> Self {
        Probe(PhantomData)
    }
}

impl<'a, P: Parameter<'a>> Probe<P> {
    /// Stands for an argument in code that never runs.
    pub fn value(&self) -> P {
        unreachable!("a probe has no value")
    }

    /// What the parameter is to PyTorch.
    pub fn kind(&self) -> Kind {
        P::KIND
    }
}
