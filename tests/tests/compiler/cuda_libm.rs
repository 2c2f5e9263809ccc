//! `cuda_libm!` puts CUDA's functions in the place of the `libm` crate's.

use ptx_build::Target;

const SOURCE: &str = "#![no_std]
    use ptx_sys::{cuda_libm, kernel, math};
    cuda_libm!();

    #[kernel]
    pub unsafe fn both(out: *mut [[f64; 3]; 2]) {
        let thread = ptx_sys::ptx!(\"%tid.x\");
        let x = thread as f32 * 0.37;
        let by_libm = [libm::sincosf(x).1.into(), libm::powf(x, 2.7).into(), libm::exp(x.into())];
        let by_cuda = [math::sincosf(x).1.into(), math::powf(x, 2.7).into(), math::exp(x.into())];
        unsafe { *out.add(thread as usize) = [by_libm, by_cuda] };
    }";

#[test]
fn libm_gives_cudas_bits() {
    let kernels = ptx_tests::KernelCrate::new(SOURCE).manifest("libm = \"0.2\"");
    let ptx = kernels
        .ptx(Target::SM_90A)
        .unwrap_or_else(|error| panic!("{error}"));
    let results = ptx_tests::run::<[[f64; 3]; 2]>(&ptx_tests::device(), &ptx, "both", 128, 128);
    let mut differ = false;
    for (thread, [by_libm, by_cuda]) in results.into_iter().enumerate() {
        assert_eq!(by_libm, by_cuda);
        let x = thread as f32 * 0.37;
        differ |= by_cuda[..2] != [libm::sincosf(x).1, libm::powf(x, 2.7)].map(f64::from);
    }
    assert!(differ, "these inputs cannot tell the two libraries apart");
}
