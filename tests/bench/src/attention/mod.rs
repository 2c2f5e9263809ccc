//! The forward pass of attention, beside PyTorch's.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use ::attention::{Kernels, Problem};
use anyhow::{Context, Result, ensure};

use crate::gpu::Gpu;
use crate::race::{Contender, Race};
use crate::results::{Peer, Row, Unit};

const HEADS: usize = 32;
const SEQUENCE: usize = 8192;
const DIMENSION: usize = 128;

/// PyTorch's name for each fused backend, and ours. The unfused one would write out every score.
const BACKENDS: [(&str, &str); 3] = [
    ("CUDNN_ATTENTION", "cuDNN"),
    ("FLASH_ATTENTION", "flash"),
    ("EFFICIENT_ATTENTION", "efficient"),
];

pub fn run(gpu: &Gpu) -> Result<Vec<Row>> {
    // It starts while our result is checked.
    let python = &RefCell::new(Python::start()?);
    let kernels = Kernels::new(&gpu.device)?;
    let problem = Problem::new(&kernels, Kernels::attention_bf16_128, HEADS, SEQUENCE)?;
    problem.launch()?;
    problem.check()?;
    let version = python.borrow_mut().answer()?;

    let backends = BACKENDS.map(|(backend, _)| -> Contender {
        Box::new(move |repeats| python.borrow_mut().time(backend, repeats))
    });
    let race = |rounds, repeats| Race { rounds, repeats };
    let (index, fastest) = race(3, 5).fastest(backends.into())?;
    let [ours, peer] = race(31, 20).duel(gpu.contender(|| problem.launch()), fastest)?;
    Ok(vec![Row {
        title: format!("bf16 attention, {HEADS}×{SEQUENCE}×{DIMENSION}"),
        unit: Unit::FlopsPerSecond,
        ours: ours.rate(problem.operations()),
        peer: Some(Peer {
            name: format!("PyTorch {version}, {}", BACKENDS[index].1),
            measured: peer.rate(problem.operations()),
            target: Some(0.8),
        }),
    }])
}

/// `pytorch.py`, which stays running so that it can take turns with our kernel.
struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Python {
    fn start() -> Result<Self> {
        let mut child = Command::new("python3")
            .args(["-c", include_str!("pytorch.py")])
            .args([HEADS, SEQUENCE, DIMENSION].map(|side| side.to_string()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Python { child, answers })
    }

    fn time(&mut self, backend: &str, repeats: u32) -> Result<f64> {
        let requests = self.child.stdin.as_mut().expect("it is piped");
        writeln!(requests, "{backend} {repeats}").context("python3 has stopped")?;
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
