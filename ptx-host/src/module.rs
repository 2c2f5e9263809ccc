//! Loaded PTX.

use std::sync::Arc;

use ptx_abi::symbol;
use ptx_sys::DeviceCopy;

use crate::context::State;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::launch::Launch;
use crate::properties::BlockLimits;
use crate::resource::{Held, Resource};
#[cfg(feature = "emulator")]
use crate::stream::Backend;
use crate::stream::{Code, Work};
use crate::work::{Access, HostAddress, KernelLaunch, Parameters, Transfer};

/// PTX that is loaded on one device, and the stream on which it is launched.
#[derive(Clone)]
pub struct Module(Arc<Inner>);

struct Inner {
    device: Device,
    /// This is dropped first, so that the resource's copy is the last and waits for the device.
    code: Arc<Code>,
    /// Each launch counts as reading it, and each access to a static as writing it.
    resource: Arc<Resource>,
}

impl Device {
    /// Loads a module from any compiler.
    pub fn load(&self, ptx: &str) -> Result<Module> {
        self.load_with_cubin(ptx, None)
    }

    /// Loads `cubin`, which was made from `ptx`, where the driver takes it, and else `ptx`.
    #[doc(hidden)]
    pub fn load_with_cubin(&self, ptx: &str, cubin: Option<&[u8]>) -> Result<Module> {
        (self.context.lock()).refuse_capture(&self.stream, "the loading of a module")?;
        let code = Arc::new(self.stream.load(ptx, cubin)?);
        Ok(Module(Arc::new(Inner {
            device: self.clone(),
            resource: Resource::new(self, Held::Other(Box::new(code.clone()))),
            code,
        })))
    }
}

impl Module {
    /// The stream on which it is launched.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The same loaded module, with the same statics, launched on another stream of its device.
    /// With a stream of another device, each launch is refused.
    #[must_use]
    pub fn on(&self, stream: &Device) -> Module {
        Module(Arc::new(Inner {
            device: stream.clone(),
            code: self.0.code.clone(),
            resource: self.0.resource.clone(),
        }))
    }

    #[inline]
    pub(crate) fn check_stream(&self) -> Result<()> {
        let (stream, home) = (self.device(), &self.0.resource.home);
        match stream.shares_memory_with(home) {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "the module is loaded on {home}, and was given a stream of another device ({stream})"
            ))),
        }
    }

    /// Launches `kernel` with the bytes of each PTX parameter, whose number and sizes are checked.
    ///
    /// A GPU only queues the launch, and the emulator has run it by the time this returns.
    ///
    /// # Safety
    ///
    /// The kernel is sound with these arguments. The memory that they point to outlives it, and
    /// work on other streams that uses that memory is ordered with it by events.
    pub unsafe fn launch(&self, kernel: &str, launch: Launch, arguments: &[&[u8]]) -> Result<()> {
        self.check_stream()?;
        let mut parameters = Parameters::default();
        for argument in arguments {
            let start = parameters.bytes.len();
            parameters.bytes.extend_from_slice(argument);
            parameters.ranges.push(start..parameters.bytes.len());
        }
        let parameters = &parameters;
        let (work, mut state) = (
            KernelLaunch {
                kernel,
                launch,
                parameters,
            },
            self.device().context.lock(),
        );
        // SAFETY: the caller's contract.
        unsafe { self.submit(&mut state, work, &mut Vec::new()) }
    }

    /// # Safety
    ///
    /// As for [`State::submit`], and [`Module::check_stream`] has passed.
    #[inline]
    pub(crate) unsafe fn submit(
        &self,
        state: &mut State,
        work: KernelLaunch<'_>,
        lent: &mut Vec<Access>,
    ) -> Result<()> {
        lent.push(self.0.resource.whole(false));
        // SAFETY: the caller's contract.
        unsafe {
            state.submit(
                &self.device().stream,
                Work::Launch(&self.0.code, work),
                lent,
            )
        }
    }

    /// The shapes that `kernel` allows.
    pub fn block_limits(&self, kernel: &str) -> BlockLimits {
        let kernel = symbol::of_kernel(kernel);
        match &*self.0.code {
            Code::Gpu(module) => module.block_limits(&kernel),
            #[cfg(feature = "emulator")]
            Code::Emulated(module) => module.block_limits(&kernel),
        }
    }

    /// How many blocks of `kernel` one multiprocessor runs at once, with so many threads and bytes
    /// of dynamic shared memory each. The emulator does not know a kernel's registers, so it may
    /// give more than an H100.
    #[doc(alias = "occupancy_max_active_blocks_per_multiprocessor")]
    pub fn occupancy(&self, kernel: &str, threads: u32, shared_bytes: u32) -> Result<u32> {
        self.check_stream()?;
        let most = self.device().properties()?.shared_bytes_per_block;
        if !(1..=1024).contains(&threads) || shared_bytes > most {
            return Err(Error::Invalid(format!(
                "a block has 1 to 1024 threads and at most {most} bytes of shared memory, \
                 not {threads} and {shared_bytes}"
            )));
        }
        let (kernel, _state) = (symbol::of_kernel(kernel), self.device().context.lock());
        match &*self.0.code {
            Code::Gpu(module) => module.resident_blocks(&kernel, threads, shared_bytes),
            #[cfg(feature = "emulator")]
            Code::Emulated(module) => match &self.device().stream.backend {
                Backend::Emulator(machine) => {
                    machine.resident_blocks(module, &kernel, threads, shared_bytes)
                }
                Backend::Gpu(_) => unreachable!("the stream is of the module's device"),
            },
        }
    }

    /// Sets a global or constant variable, after the module's launches so far on every stream.
    ///
    /// # Safety
    ///
    /// The variable's type is `T`. Only its size is checked.
    pub unsafe fn set<T: DeviceCopy>(&self, name: &str, value: &T) -> Result<()> {
        let from = HostAddress(std::ptr::from_ref(value).cast_mut().cast());
        let transfer = Transfer::Upload {
            from,
            to: self.variable::<T>(name)?,
        };
        // SAFETY: the variable has that many bytes.
        unsafe { (self.device()).transfer_now(&transfer, self.0.resource.whole(true)) }
    }

    /// Reads a global or constant variable, after the module's launches so far on every stream.
    ///
    /// # Safety
    ///
    /// As for [`Module::set`].
    pub unsafe fn get<T: DeviceCopy>(&self, name: &str) -> Result<T> {
        let mut value = T::zeroed();
        let to = HostAddress((&raw mut value).cast());
        let transfer = Transfer::Download {
            from: self.variable::<T>(name)?,
            to,
        };
        // SAFETY: the variable has that many bytes.
        unsafe { (self.device()).transfer_now(&transfer, self.0.resource.whole(true))? };
        Ok(value)
    }

    fn variable<T>(&self, name: &str) -> Result<std::ops::Range<u64>> {
        self.check_stream()?;
        let symbol = symbol::of_static(name);
        let found = match &*self.0.code {
            Code::Gpu(module) => module.variable(&symbol)?,
            #[cfg(feature = "emulator")]
            Code::Emulated(module) => module.loaded.global(&symbol),
        };
        Err(Error::Invalid(match found {
            Some((address, size)) if size == size_of::<T>() => {
                return Ok(address..address + size as u64);
            }
            Some((_, size)) => format!("`{name}` has {size} bytes, not {}", size_of::<T>()),
            None => format!("the module has no variable `{name}`"),
        }))
    }
}
