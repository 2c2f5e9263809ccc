//! Where kernels run.

use std::io::{self, Write};
use std::sync::{Arc, Once};
use std::{env, fmt};

use cudarc::driver::CudaStream;

use crate::context::Context;
#[cfg(feature = "emulator")]
use crate::emulated::Machine;
use crate::error::{Error, Result};
use crate::gpu::driver;
use crate::properties::Properties;
use crate::stream::{Backend, Stream};
use crate::work::Access;

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`, or null.
const LAST_DEFAULT_STREAM: usize = 2;

/// One stream of a GPU or of an emulator. Clones share it, and `Display` says which it is.
///
/// [`Device::new_stream`] gives another stream of the same device, which shares its buffers and
/// its modules.
#[derive(Clone)]
#[doc(alias = "Stream", alias = "CudaStream")]
pub struct Device {
    pub(crate) stream: Arc<Stream>,
    pub(crate) context: Arc<Context>,
}

impl Device {
    /// The first GPU, or the emulator if the machine has no NVIDIA driver or no GPU. A driver that
    /// does not start is an error.
    ///
    /// The first call says which it took on standard error. `PTX_DEVICE=gpu` or
    /// `PTX_DEVICE=emulator` decides instead.
    pub fn new() -> Result<Self> {
        Ok(Device::several(1)?.remove(0))
    }

    /// The first `count` GPUs, or so many emulators, by the rule of [`Device::new`].
    pub fn several(count: usize) -> Result<Vec<Self>> {
        let why_emulated = match env::var_os("PTX_DEVICE").unwrap_or_default() {
            choice if choice == "gpu" => None,
            choice if choice == "emulator" => Some("PTX_DEVICE=emulator".into()),
            choice if choice.is_empty() => match driver::count() {
                Err(missing @ Error::NoGpu(_)) => Some(missing.to_string()),
                count => count.map(|_| None)?,
            },
            other => {
                let message = format!("PTX_DEVICE is {other:?}, and must be `gpu` or `emulator`");
                return Err(Error::Invalid(message));
            }
        };
        let devices = (0..count).map(|ordinal| match &why_emulated {
            None => Device::gpu(ordinal),
            #[cfg(feature = "emulator")]
            Some(_) => Ok(Device::emulator()),
            #[cfg(not(feature = "emulator"))]
            Some(why) => Err(Error::NoGpu(format!(
                "this program is built without ptx-host's feature `emulator` ({why})"
            ))),
        });
        let devices = devices.collect::<Result<Vec<_>>>()?;
        if let Some(first) = devices.first() {
            static SAID: Once = Once::new();
            let why = why_emulated.map_or(String::new(), |why| format!(" ({why})"));
            // The test harness would hide `eprintln!`, and a pass must not be taken for a GPU's.
            SAID.call_once(|| drop(writeln!(io::stderr(), "ptx-host: running on {first}{why}")));
        }
        Ok(devices)
    }

    /// How many GPUs the machine has.
    pub fn gpu_count() -> Result<usize> {
        match driver::count() {
            Err(Error::NoGpu(_)) => Ok(0),
            count => count,
        }
    }

    /// The default stream of the GPU with this number.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Ok(Device::from_stream(driver::open(ordinal)?.default_stream()))
    }

    /// Works on this stream, in order with whatever else uses it, such as cuBLAS or NCCL.
    pub fn from_stream(stream: Arc<CudaStream>) -> Self {
        let context = Context::of_gpu(stream.context());
        // The per-thread stream is another on each thread, and a `Device` may move. The legacy
        // default stream is in order with all of them.
        let is_default = stream.cu_stream().addr() <= LAST_DEFAULT_STREAM;
        let stream = match is_default {
            true => stream.context().default_stream(),
            false => stream,
        };
        let stream = Stream::new(Backend::Gpu(stream), is_default);
        Device { stream, context }
    }

    /// A new emulator, with all its checks on.
    #[cfg(feature = "emulator")]
    pub fn emulator() -> Self {
        Device::emulator_with(ptx_emu::Options::default())
    }

    /// A new emulator with these options.
    #[cfg(feature = "emulator")]
    pub fn emulator_with(options: ptx_emu::Options) -> Self {
        Device {
            stream: Stream::new(Backend::Emulator(Machine::new(options)), true),
            context: Arc::default(),
        }
    }

    /// Whether this is a real GPU.
    #[inline]
    pub fn is_gpu(&self) -> bool {
        self.stream().is_some()
    }

    /// The GPU's stream.
    #[inline]
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        self.stream.cuda()
    }

    /// What the device has.
    pub fn properties(&self) -> Result<Properties> {
        match &self.stream.backend {
            Backend::Gpu(stream) => driver::properties(stream.context()),
            #[cfg(feature = "emulator")]
            Backend::Emulator(machine) => Ok(machine.properties()),
        }
    }

    /// Another stream of the same device, whose work may overlap with that of any other.
    pub fn new_stream(&self) -> Result<Self> {
        Ok(Device {
            stream: self.stream.sibling()?,
            context: self.context.clone(),
        })
    }

    /// Waits for this stream's work so far, and reports any fault.
    pub fn synchronize(&self) -> Result<()> {
        self.wait_for(&[])
    }

    /// Waits for this stream, and for all work on others that conflicts with `accesses`.
    pub(crate) fn wait_for(&self, accesses: &[Access]) -> Result<()> {
        let state = self.context.lock();
        state.refuse_capture(&self.stream, "a wait for the device")?;
        state.order(&self.stream, accesses)?;
        drop(state);
        self.stream.synchronize()
    }

    /// Whether an address from `other` means the same here.
    #[inline]
    pub(crate) fn shares_memory_with(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
    }

    /// Refuses memory of another device for `purpose`.
    pub(crate) fn check_owns(&self, owner: &Device, purpose: &str) -> Result<()> {
        match self.shares_memory_with(owner) {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "{purpose} on {self} was given memory of another device ({owner})"
            ))),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(context) = self.stream().map(|stream| stream.context()) else {
            return f.write_str("the emulator");
        };
        write!(f, "GPU {}", context.ordinal())?;
        match (context.name(), context.compute_capability()) {
            (Ok(name), Ok((major, minor))) => write!(f, ", {name} (sm_{major}{minor})"),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
