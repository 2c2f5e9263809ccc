//! `cargo ptx run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ptx_host::emulator::{Options, ThreadId};
use ptx_host::{Buffer, Device, Dimensions, Launch};
use ptx_toolchain::AtomicFile;

use crate::emulator_options::EmulatorOptions;
use crate::run_argument::Argument;
use crate::run_profile::ProfileFiles;

#[derive(clap::Args)]
pub struct Arguments {
    /// A module from any compiler
    #[arg(value_name = "FILE.ptx")]
    file: PathBuf,
    /// The kernel's name
    kernel: String,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    grid: Dimensions,
    /// Threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    block: Dimensions,
    /// Blocks in a cluster
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    cluster: Option<Dimensions>,
    /// Dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
    /// Run all blocks at once, so that they can wait for each other
    #[arg(long)]
    cooperative: bool,
    /// Where to run [default: a GPU if there is one]
    #[arg(long)]
    on: Option<Place>,
    /// u32:7, f32:1.5 and so on, bytes:HEX, in:FILE, out:BYTES:FILE (starts as zeros) or inout:FILE
    #[arg(value_name = "ARG")]
    arguments: Vec<Argument>,
    #[command(flatten, next_help_heading = "Emulator")]
    emulator: EmulatorArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Place {
    Emulator,
    Gpu,
}

#[derive(clap::Args)]
struct EmulatorArguments {
    #[command(flatten)]
    common: EmulatorOptions,
    /// Each thread's stack [default: 1024, or what the kernel needs without recursion]
    #[arg(long, value_name = "BYTES")]
    stack_limit: Option<u32>,
    /// Try so many seeds, and report the first that fails
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    schedules: Option<u32>,
    /// List one thread's lines and accesses: 3:17, or 1,2:0,5
    #[arg(long, value_name = "BLOCK:THREAD", value_parser = thread_id)]
    trace: Option<ThreadId>,
}

fn dimensions(text: &str) -> Result<Dimensions, String> {
    let numbers: Result<Vec<u32>, _> = text.split(',').map(str::parse).collect();
    match numbers.as_deref() {
        Ok(numbers) if numbers.contains(&0) => Err("no dimension can be 0".into()),
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok([x, y].into()),
        Ok(&[x, y, z]) => Ok([x, y, z].into()),
        _ => Err("expected one to three numbers, separated by commas".into()),
    }
}

fn thread_id(text: &str) -> Result<ThreadId, &'static str> {
    let index = |text: &str| {
        let mut numbers = text
            .split(',')
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()
            .ok()?;
        numbers.resize(numbers.len().max(3), 0);
        numbers.try_into().ok()
    };
    let id = text.split_once(':').and_then(|(block, thread)| {
        Some(ThreadId {
            block: index(block)?,
            thread: index(thread)?,
        })
    });
    id.ok_or("expected BLOCK:THREAD, each one to three numbers separated by commas")
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let ptx = fs::read_to_string(&self.file).with_context(|| name(&self.file))?;
        let device = self.device()?;
        let module = device.load(&ptx).with_context(|| name(&self.file))?;

        let profile = self
            .emulator
            .common
            .profile
            .as_deref()
            .map(ProfileFiles::create)
            .transpose()?;
        let mut buffers = Vec::new();
        let mut parameters = Vec::new();
        for argument in &self.arguments {
            let upload = |path| -> Result<_> {
                Ok(device.upload(&fs::read(path).with_context(|| name(path))?)?)
            };
            let (buffer, path, output): (Buffer<u8>, _, _) = match argument {
                Argument::Value(bytes) => {
                    parameters.push(bytes.clone());
                    continue;
                }
                Argument::In(path) => (upload(path)?, path, None),
                Argument::Out(size, path) => (
                    device.zeros(*size).with_context(|| name(path))?,
                    path,
                    Some(AtomicFile::create(path)?),
                ),
                Argument::InOut(path) => (upload(path)?, path, Some(AtomicFile::create(path)?)),
            };
            buffer.set_name(&name(path));
            parameters.push(buffer.address().to_le_bytes().into());
            buffers.push((buffer, output));
        }

        let mut launch = Launch::new(self.grid, self.block).shared_bytes(self.shared);
        launch = self.cluster.into_iter().fold(launch, Launch::cluster);
        if self.cooperative {
            launch = launch.cooperative();
        }
        let parameters: Vec<_> = parameters.iter().map(Vec::as_slice).collect();
        // SAFETY: this process holds nothing on the device but what the user asked for.
        unsafe { module.launch(&self.kernel, launch, &parameters)? };
        device.synchronize()?;

        // All are fetched first, so that a failure leaves every file as it was.
        let outputs = buffers
            .into_iter()
            .filter_map(|(buffer, output)| Some((output?, buffer)));
        let outputs = outputs.map(|(output, buffer)| Ok((output, buffer.to_vec()?)));
        for (output, bytes) in outputs.collect::<Result<Vec<_>>>()? {
            output.commit(&bytes)?;
        }
        match profile.zip(device.take_profile()) {
            Some((files, profile)) => files.write(profile, &self.file, &ptx),
            None => Ok(()),
        }
    }

    fn device(&self) -> Result<Device> {
        let (given, default) = (&self.emulator, Options::default());
        let options = (given.common.options())
            .schedules(given.schedules.unwrap_or(default.schedules))
            .stack_limit(given.stack_limit.unwrap_or(default.stack_limit))
            .trace(given.trace);
        let wants_emulator = options != Options::default();
        Ok(match self.on {
            Some(Place::Gpu) if wants_emulator => {
                bail!("the emulator's options do not go with `--on gpu`")
            }
            Some(Place::Gpu) => Device::gpu(0)?,
            None if !wants_emulator => Device::new()?,
            _ => Device::emulator_with(options),
        })
    }
}

fn name(path: &Path) -> String {
    path.display().to_string()
}
