//! The forward pass of attention, beside PyTorch's.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use ::attention::{BF16_64, BF16_128, Instance, Kernels, Mask, Problem};
use anyhow::{Context, Result, ensure};
use ptx_sys::Bf16;

use crate::gpu::Gpu;
use crate::race::{Contender, Race};
use crate::results::{Peer, Row, Unit};

/// PyTorch's name for each fused backend, and ours. The unfused one would write out every score.
const BACKENDS: [(&str, &str); 3] = [
    ("CUDNN_ATTENTION", "cuDNN"),
    ("FLASH_ATTENTION", "flash"),
    ("EFFICIENT_ATTENTION", "efficient"),
];

/// A causal problem has this many tokens in its batch, and its heads this many dimensions in all.
const TOKENS: usize = 16_384;
const WIDTH: usize = 2048;

pub fn run(gpu: &Gpu) -> Result<Vec<Row>> {
    let bench = Bench {
        python: RefCell::new(Python::start()?),
        kernels: Kernels::new(&gpu.device)?,
        gpu,
    };
    let mask = |sequence: usize, is_causal| Mask {
        sequence: sequence as u32,
        is_causal,
    };
    let mut rows = vec![bench.compare(BF16_128, 32, mask(8192, false), 0.8)?];
    for sequence in [2048, 8192] {
        let heads = |dimension| TOKENS / sequence * WIDTH / dimension;
        rows.push(bench.compare(BF16_64, heads(64), mask(sequence, true), 1.03)?);
        rows.push(bench.compare(BF16_128, heads(128), mask(sequence, true), 1.03)?);
    }
    Ok(rows)
}

struct Bench<'a> {
    gpu: &'a Gpu,
    kernels: Kernels,
    python: RefCell<Python>,
}

impl Bench<'_> {
    fn compare<const D: usize>(
        &self,
        instance: Instance<Bf16, D>,
        heads: usize,
        mask: Mask,
        target: f64,
    ) -> Result<Row> {
        let problem = Problem::new(&self.kernels, instance, heads, mask)?;
        problem.launch()?;
        problem.check()?;
        let Mask {
            sequence,
            is_causal,
        } = mask;
        let request = |backend, repeats| {
            let line = format!("{backend} {repeats} {heads} {sequence} {D} {is_causal}");
            self.python.borrow_mut().time(&line)
        };
        let backends = BACKENDS.map(|(backend, _)| -> Contender {
            Box::new(move |repeats| request(backend, repeats))
        });
        let race = |rounds, repeats| Race { rounds, repeats };
        let (index, fastest) = race(3, 5).fastest(backends.into())?;
        let [ours, peer] = race(21, 20).duel(self.gpu.contender(|| problem.launch()), fastest)?;
        let kind = if is_causal {
            "causal attention"
        } else {
            "attention"
        };
        Ok(Row {
            title: format!("bf16 {kind}, {heads}×{sequence}×{D}"),
            unit: Unit::FlopsPerSecond,
            ours: ours.rate(problem.operations()),
            peer: Some(Peer {
                name: format!(
                    "PyTorch {}, {}",
                    self.python.borrow().version,
                    BACKENDS[index].1
                ),
                measured: peer.rate(problem.operations()),
                target: Some(target),
            }),
        })
    }
}

/// `pytorch.py`, which stays running so that it can take turns with our kernel.
struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
    version: String,
}

impl Python {
    fn start() -> Result<Self> {
        let mut child = Command::new("python3")
            .args(["-c", include_str!("pytorch.py")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut python = Python {
            child,
            answers,
            version: String::new(),
        };
        python.version = python.answer()?;
        Ok(python)
    }

    fn time(&mut self, request: &str) -> Result<f64> {
        let requests = self.child.stdin.as_mut().expect("it is piped");
        writeln!(requests, "{request}").context("python3 has stopped")?;
        let answer = self.answer()?;
        (answer.parse()).with_context(|| format!("python3 gave `{answer}` as a time"))
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        let length = self.answers.read_line(&mut line)?;
        ensure!(
            length > 0,
            "python3 has stopped: it needs PyTorch with CUDA"
        );
        Ok(line.trim().into())
    }
}

impl Drop for Python {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
