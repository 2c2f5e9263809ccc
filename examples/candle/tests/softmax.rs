//! The operation beside candle's own arithmetic.

use candle_core::{D, DType, Device, Result, Tensor};
use candle_softmax::Softmax;

fn equals_candles_own(device: &Device) -> Result<()> {
    let whole = (Tensor::arange(0f32, 3.0 * 2.0 * 301.0, &Device::Cpu)?.sin()? * 4.0)?;
    let whole = whole.reshape((3, 2, 301))?;
    let powers = whole.narrow(0, 1, 2)?.exp()?;
    let expected = powers.broadcast_div(&powers.sum_keepdim(D::Minus1)?)?;

    // A view that does not start where its storage does.
    let x = whole.to_device(device)?.narrow(0, 1, 2)?;
    let y = x.apply_op1_no_bwd(&Softmax::new(device)?)?;
    let errors = ((y.to_device(&Device::Cpu)? - &expected)? / &expected)?;
    let errors = errors.flatten_all()?.to_vec1::<f32>()?;
    assert!(errors.iter().all(|error| error.abs() < 1e-5), "{errors:?}");
    Ok(())
}

#[test]
fn cpu_tensors_run_on_the_emulator() -> Result<()> {
    equals_candles_own(&Device::Cpu)
}

#[test]
#[cfg(feature = "cuda")]
fn cuda_tensors_run_on_a_gpu() -> Result<()> {
    equals_candles_own(&Device::new_cuda(0)?)?;
    equals_candles_own(&Device::new_cuda_with_stream(0)?)
}

#[test]
fn other_strides_and_types_are_refused() -> Result<()> {
    let softmax = Softmax::new(&Device::Cpu)?;
    let x = Tensor::ones((2, 3), DType::F32, &Device::Cpu)?;
    for (x, reason) in [(x.t()?, "contiguous"), (x.to_dtype(DType::F64)?, "dtype")] {
        let error = x.apply_op1_no_bwd(&softmax).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    Ok(())
}
