//! The GPU that benchmarks run on, and its clock.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use ptx_harness::Bundle;
use ptx_host::cudarc::driver::CudaStream;
use ptx_host::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use ptx_host::{Device, Launch, Module};

use crate::race::Contender;

/// Keeps the GPU waiting while the host queues launches, so that the host's speed does not count.
const PAUSE: &str = ".version 9.0 .target sm_75 .address_size 64
.entry pause(.param .u64 nanoseconds) {
    .reg .u64 now, end; .reg .pred early;
    ld.param.u64 end, [nanoseconds]; mov.u64 now, %globaltimer; add.u64 end, end, now;
again:
    mov.u64 now, %globaltimer; setp.lt.u64 early, now, end; @early bra again;
}";
const HEAD_START_NANOSECONDS: u64 = 3_000_000;

pub struct Gpu {
    pub device: Device,
    pub stream: Arc<CudaStream>,
    /// The bundle that this program is in, if it is in one.
    pub bundle: Option<Bundle>,
    pause: Module,
}

impl Gpu {
    pub fn open(bundle: Option<Bundle>) -> ptx_host::Result<Self> {
        let device = Device::gpu(0)?;
        Ok(Gpu {
            stream: device.stream().expect("it is a GPU").clone(),
            pause: device.load(PAUSE)?,
            device,
            bundle,
        })
    }

    /// The card and its driver.
    pub fn description(&self) -> Result<String> {
        let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
        let output = Command::new("nvidia-smi").args(query).output();
        let output = output.context("cannot ask nvidia-smi for the driver's version")?;
        let versions = String::from_utf8_lossy(&output.stdout);
        let version = versions
            .lines()
            .next()
            .context("nvidia-smi names no driver")?;
        let card = self.stream.context().name()?;
        Ok(format!("{card}, driver {version}"))
    }

    /// Times, with device events, what `launch` queues on the stream.
    pub fn contender<'a>(&'a self, mut launch: impl FnMut() -> Result<()> + 'a) -> Contender<'a> {
        Box::new(move |repeats| {
            let (one, head_start) = (Launch::new(1, 1), HEAD_START_NANOSECONDS.to_le_bytes());
            // SAFETY: the kernel touches no memory.
            unsafe { self.pause.launch("pause", one, &[&head_start])? };
            let start = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
            (0..repeats).try_for_each(|_| launch())?;
            let end = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
            Ok(f64::from(start.elapsed_ms(&end)?) / 1e3)
        })
    }
}
