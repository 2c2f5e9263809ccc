//! Greedy decoding with a small transformer of random weights, checked against the CPU.
#![forbid(unsafe_code)]

mod decoder;
mod kernels;
mod model;

use std::convert::Infallible;

use ptx_host::{Device, Result};

use model::{CONTEXT, Model};

ptx_host::include_kernels!();

const PROMPT: [u32; 3] = [7, 42, 19];

/// Decodes, checks each logit and each choice, and gives the tokens and the largest error.
fn decode_and_check(device: &Device, seed: u64) -> Result<(Vec<u32>, f64)> {
    let [mut for_device, mut for_host] = [seed; 2].map(model::random);
    let model = Model::new(|rows, columns| device.upload(&for_device(rows, columns)))?;
    let (tokens, logits) = decoder::generate(device, &model, &PROMPT)?;

    let Ok(reference) = Model::new(|rows, columns| Ok::<_, Infallible>(for_host(rows, columns)));
    let expected = reference.logits(&tokens[..CONTEXT]);
    let pairs = logits.iter().flatten().zip(expected.iter().flatten());
    let errors = Vec::from_iter(pairs.map(|(&found, exact)| (f64::from(found) - exact).abs()));
    assert!(errors.iter().all(|&error| error < 1e-4), "{errors:?}");
    assert_eq!(
        (&tokens[..PROMPT.len()], logits.len()),
        (&PROMPT[..], CONTEXT)
    );
    for (logits, &next) in logits.iter().zip(&tokens[1..]).skip(PROMPT.len() - 1) {
        assert!(logits.iter().all(|&logit| logit <= logits[next as usize]));
    }
    Ok((tokens, errors.into_iter().fold(0.0, f64::max)))
}

fn main() -> Result<()> {
    let (tokens, error) = decode_and_check(&Device::new()?, 1)?;
    println!("{tokens:?}\nevery logit is within {error:.1e} of the CPU's");
    Ok(())
}

#[test]
fn the_logits_match_the_cpus() -> Result<()> {
    decode_and_check(&Device::new()?, 2).map(drop)
}
