//! Runs one kernel on its inputs, in the same way on a GPU and on the emulator.

use std::iter;

use ptx_host::{Device, Launch, Module, Multicast};

use crate::input::{Input, Live};
use ptx_records::Digest;

/// A launch and its arguments: the address of an output buffer, which starts as zeros, the address
/// of each input, and then any input that is passed by value.
#[derive(Clone, Debug)]
pub struct Trial {
    /// Its shape.
    pub shape: Shape,
    /// The size of the output.
    pub output_bytes: usize,
    /// What each further buffer holds.
    pub inputs: Vec<Input>,
    /// An input of [`Trial::VALUE_BYTES`].
    pub by_value: Option<Input>,
    /// How the manual has the kernel end.
    pub outcome: Outcome,
    /// Whether no GPU at hand runs it, whatever its target.
    pub needs_emulator: bool,
    /// What the manual says of the output.
    pub expected: Vec<Expected>,
    /// The parts of the output that hold computed floats.
    pub floats: Vec<(std::ops::Range<usize>, ptx_float::Format)>,
}

/// How a kernel should end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With [`Ending::Output`].
    Output,
    /// With [`Ending::Fault`], after which a GPU is of no more use to its process.
    Fault,
}

/// How many threads run a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The blocks of the grid.
    pub grid: [u32; 3],
    /// The threads of a block.
    pub block: [u32; 3],
    /// The blocks of a cluster, if the launch names any.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

impl Shape {
    /// `blocks` of `threads` each, along x.
    pub fn linear(blocks: usize, threads: usize) -> Self {
        Shape {
            grid: [blocks as u32, 1, 1],
            block: [threads as u32, 1, 1],
            cluster: None,
            shared_bytes: 0,
        }
    }

    fn launch(self) -> Launch {
        let launch = Launch::new(self.grid, self.block).shared_bytes(self.shared_bytes);
        self.cluster.into_iter().fold(launch, Launch::cluster)
    }
}

/// A part of the output, worked out from the manual.
#[derive(Clone, Debug)]
pub struct Expected {
    /// What it is, for a report.
    pub what: String,
    /// Where it starts.
    pub offset: usize,
    /// What it holds.
    pub bytes: Vec<u8>,
}

/// What came of trying to run a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The output buffer.
    Output(Vec<u8>),
    /// The kernel started, and stopped with this report.
    Fault(String),
    /// It could not be started, for this reason.
    Refused(String),
}

impl From<&Ending> for ptx_records::Outcome {
    fn from(ending: &Ending) -> Self {
        match ending {
            Ending::Output(bytes) => Self::Output(Digest::of([&bytes[..]])),
            Ending::Fault(_) => Self::Fault,
            Ending::Refused(_) => Self::Lost,
        }
    }
}

impl From<ptx_host::Error> for Ending {
    fn from(error: ptx_host::Error) -> Self {
        match error {
            ptx_host::Error::Emulator(fault @ ptx_emu::Error::Fault(_)) => {
                Ending::Fault(fault.to_string())
            }
            error => Ending::Refused(error.to_string()),
        }
    }
}

impl Trial {
    /// The size of the parameter that is passed by value, which is a tensor map's.
    pub const VALUE_BYTES: usize = 128;
    /// Its alignment.
    pub const VALUE_ALIGNMENT: usize = 128;

    /// Runs `kernel`, which was written for this trial.
    pub fn run(&self, module: &Module, kernel: &str) -> Ending {
        self.try_run(module, kernel).unwrap_or_else(Ending::from)
    }

    fn try_run(&self, module: &Module, kernel: &str) -> ptx_host::Result<Ending> {
        let device = module.device();
        let mut buffers = vec![device.zeros::<u8>(self.output_bytes)?];
        let output = buffers[0].address();
        let (mut addresses, mut members, mut objects) = (vec![output], Vec::new(), Vec::new());
        let mut live = Vec::new();
        for input in &self.inputs {
            if let Input::Objects(wanted) = input {
                let made = wanted.iter().map(|object| object.create(device));
                let made = made.collect::<Result<Vec<_>, _>>()?;
                let handles = made.iter().flat_map(|each| each.handle().to_le_bytes());
                buffers.push(device.upload(&Vec::from_iter(handles))?);
                addresses.push(buffers[buffers.len() - 1].address());
                live.extend(made);
                continue;
            }
            let (Input::Multicast(contents) | Input::Endpoints(contents)) = input else {
                buffers.push(device.upload(&input.bytes_on(device, output)?)?);
                addresses.push(buffers[buffers.len() - 1].address());
                continue;
            };
            let devices = iter::once(device.clone()).chain(iter::repeat_with(Device::emulator));
            let uploads = contents
                .iter()
                .zip(devices)
                .map(|(bytes, device)| device.upload(bytes));
            let uploaded = uploads.collect::<Result<Vec<_>, _>>()?;
            let object = Multicast::new(&uploaded)?;
            if let Input::Endpoints(_) = input {
                let ids = [object.multicast_endpoint(0), object.endpoint(0, 1)];
                buffers.push(device.upload(ids.map(u32::to_le_bytes).as_flattened())?);
                addresses.push(buffers[buffers.len() - 1].address());
            } else {
                addresses.push(object.address(0));
            }
            objects.push(object);
            members.extend(uploaded);
        }
        let addresses = addresses
            .iter()
            .map(|address| address.to_le_bytes().to_vec());
        let by_value = self.by_value.as_ref();
        let by_value = by_value.map(|input| input.bytes_on(device, output));
        let arguments: Vec<_> = addresses.chain(by_value.transpose()?).collect();
        let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
        // SAFETY: a case's kernel stays within its buffers, which live until it has been waited for.
        unsafe { module.launch(kernel, self.shape.launch(), &arguments) }?;
        Ok(match device.synchronize() {
            Ok(()) => {
                let parts = iter::once(&buffers[0])
                    .chain(&members)
                    .map(|buffer| buffer.to_vec())
                    .chain(live.iter().map(Live::written));
                Ending::Output(parts.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Err(fault) => Ending::Fault(fault.to_string()),
        })
    }

    /// A digest of the launch and the inputs.
    pub fn digest(&self) -> Digest {
        let inputs = self.inputs.iter().chain(&self.by_value);
        let inputs: String = inputs
            .map(|input| input.data().digest.to_string())
            .collect();
        let Shape {
            grid,
            block,
            cluster,
            shared_bytes,
        } = self.shape;
        let launch = format!("{grid:?} {block:?} {cluster:?} {shared_bytes}");
        Digest::of([format!("{launch} {} {inputs}", self.output_bytes).as_bytes()])
    }

    /// The first way in which `ending` departs from the manual.
    pub fn departure(&self, ending: &Ending) -> Option<String> {
        let output = match (self.outcome, ending) {
            (Outcome::Output, Ending::Output(output)) => output,
            (Outcome::Fault, Ending::Fault(_)) => return None,
            (Outcome::Fault, Ending::Output(_)) => return Some("it ends without a fault".into()),
            (_, Ending::Fault(why) | Ending::Refused(why)) => return Some(why.clone()),
        };
        self.expected.iter().find_map(|expected| {
            let found = &output[expected.offset..][..expected.bytes.len()];
            let byte = found
                .iter()
                .zip(&expected.bytes)
                .position(|(found, right)| found != right)?;
            let near = byte / 8 * 8..(byte / 8 * 8 + 8).min(found.len());
            Some(format!(
                "{} has {:02x?} at byte {}, and the manual gives {:02x?}",
                expected.what,
                &found[near.clone()],
                near.start,
                &expected.bytes[near.clone()]
            ))
        })
    }
}
