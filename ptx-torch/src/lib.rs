//! Makes PyTorch operators of a crate's kernels.
//!
//! An operator is a Rust function that takes `&Kernels` and then [`Tensor`]s, [`TensorMut`]s and
//! numbers, and launches kernels. CUDA tensors are used in place, on PyTorch's current stream. CPU
//! tensors are copied to the emulator and back.
//!
//! ```ignore
//! fn saxpy(kernels: &Kernels, a: f32, x: Tensor<'_, f32>, y: TensorMut<'_, f32>) -> Result<()> {
//!     kernels.saxpy(Launch::for_elements(y.data.len()), a, x.data, y.data)
//! }
//!
//! ptx_torch::module!(my_ops, Kernels: saxpy(a, x, y));
//! ```

mod call;
mod parameter;
mod registry;

pub use parameter::{Element, Parameter, Tensor, TensorMut};
pub use pyo3;

/// What the output of [`module!`] refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::Call;
    pub use crate::parameter::Probe;
    pub use crate::registry::{Loaded, register};
}

/// Defines the Python module `$name`, which is the library's name, with these functions as its
/// operators. Each is listed with a name for each parameter after the first.
///
/// They are also registered as `torch.ops.$name`, so `torch.compile` keeps them in its graph.
#[macro_export]
macro_rules! module {
    ($name:ident, $kernels:ty: $($operator:ident($($parameter:ident),* $(,)?)),+ $(,)?) => {
        #[$crate::pyo3::pymodule]
        #[pyo3(crate = "::ptx_torch::pyo3")]
        fn $name(
            module: &$crate::pyo3::Bound<'_, $crate::pyo3::types::PyModule>,
        ) -> $crate::pyo3::PyResult<()> {
            use $crate::__private::{Call, Loaded, Probe, register};
            static LOADED: Loaded<$kernels> = Loaded::new(<$kernels>::new, <$kernels>::on);
            $({
                $(let $parameter = Probe::default();)*
                // Never called: it gives each probe its parameter's type.
                let _ = |kernels| self::$operator(kernels, $($parameter.value()),*);
                let parameters = [$((stringify!($parameter), $parameter.kind())),*];
                let run = |call: &Call<'_>, kernels: &$kernels| {
                    $(let $parameter = call.next()?;)*
                    Ok(self::$operator(kernels, $($parameter),*))
                };
                register(module, stringify!($name), stringify!($operator), &parameters, &LOADED, run)?;
            })+
            Ok(())
        }
    };
}
