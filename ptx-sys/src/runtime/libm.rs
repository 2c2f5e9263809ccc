//! CUDA's mathematical functions in the place of the `libm` crate's.

/// Makes every call of the `libm` crate in a module's device code a call of CUDA's function of that
/// name, in [`math`](crate::math). That includes the calls of crates such as `glam` and `num-traits`.
///
/// CUDA's functions take far fewer instructions. They stay within the error bounds that CUDA
/// documents, but their last bits may differ from those that `libm` gives on the host. Functions with
/// one right result, such as `sqrt`, `fma` and `floor`, become single instructions even without this.
///
/// Write it once, in the kernel crate and not in a library. On the host it does nothing.
///
/// ```
/// ptx_sys::cuda_libm!();
/// ```
#[macro_export]
macro_rules! cuda_libm {
    () => {
        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            $crate::cuda_libm!(@each (x)
                acos acosf acosh acoshf asin asinf asinh asinhf atan atanf atanh atanhf cbrt cbrtf
                cos cosf cosh coshf erf erff erfc erfcf exp expf exp10 exp10f exp2 exp2f
                expm1 expm1f j0 j0f j1 j1f lgamma lgammaf log logf log10 log10f log1p log1pf
                log2 log2f sin sinf sinh sinhf tan tanf tanh tanhf tgamma tgammaf y0 y0f y1 y1f);
            $crate::cuda_libm!(@each (x, y) atan2 atan2f fmod fmodf hypot hypotf pow powf);
            $crate::cuda_libm!(@one sincos (x): f64 => (f64, f64));
            $crate::cuda_libm!(@one sincosf (x): f32 => (f32, f32));
        };
    };
    (@each $parameters:tt $($double:ident $single:ident)*) => {$(
        $crate::cuda_libm!(@one $double $parameters: f64 => f64);
        $crate::cuda_libm!(@one $single $parameters: f32 => f32);
    )*};
    // The code generator finds these by name.
    (@one $name:ident ($($parameter:ident),*): $float:ty => $result:ty) => {
        #[unsafe(export_name = concat!("__ptx_runtime_libm_", stringify!($name)))]
        fn $name($($parameter: $float),*) -> $result {
            $crate::math::$name($($parameter),*)
        }
    };
}
