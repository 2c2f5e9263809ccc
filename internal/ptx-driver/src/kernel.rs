//! Modules, their kernels and variables, and the checks that the driver makes of a launch.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::slice;

use ptx_emu::{Emulator, Launch, MULTIPROCESSORS};

use crate::attributes::{DEFAULT_SHARED_BYTES, MOST_SHARED_BYTES};
use crate::context::{Gpu, current_gpu};
use crate::error::{Code, Result};
use crate::fatbin;
use crate::handle::{Handle, Table};
use crate::{device_runtime, mapped};

const MOST_PORTABLE_CLUSTER: u32 = 8;

pub struct Module {
    /// Where the program keeps it. A program may hold many that it never uses.
    image: usize,
    /// Each GPU has its own variables.
    loaded: HashMap<Gpu, ptx_emu::Module>,
    /// Where the program wants the address of each `__managed__` variable, and its name.
    pub managed: Vec<(usize, String)>,
}

pub struct Kernel {
    module: Handle,
    pub name: String,
    /// The most dynamic shared memory, if the program has set that.
    pub dynamic_shared: Option<u32>,
    pub large_clusters: bool,
}

/// What the driver's linker has been given, and has made of that.
#[derive(Default)]
pub struct Link {
    pub inputs: Vec<String>,
    pub output: CString,
}

pub struct Programs {
    pub links: Table<Link>,
    pub modules: Table<Module>,
    /// Under their own handles, or the addresses of the host functions that launch them.
    pub kernels: Table<Kernel>,
    /// The module and name of each variable, under the address of its double on the host.
    pub variables: HashMap<Handle, (Handle, String)>,
    pub stack_bytes: usize,
    pub heap_bytes: usize,
}

impl Default for Programs {
    fn default() -> Self {
        Programs {
            links: Table::default(),
            modules: Table::default(),
            kernels: Table::default(),
            variables: HashMap::new(),
            stack_bytes: 1024,
            heap_bytes: 8 << 20,
        }
    }
}

/// How a launch is shaped.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
}

/// Where a launch's arguments are.
#[derive(Clone, Copy)]
pub enum Arguments {
    /// A pointer to each.
    Each(*const *const c_void),
    /// All in one buffer, each at its alignment.
    Packed(*const u8, usize),
}

/// A launch that has been checked, with a copy of its arguments.
#[derive(Clone)]
pub struct Prepared {
    pub gpu: Gpu,
    pub source: Handle,
    pub module: ptx_emu::Module,
    pub kernel: String,
    /// For reports.
    pub name: String,
    pub launch: Launch,
    pub arguments: Vec<Vec<u8>>,
}

impl Prepared {
    pub fn is_same_as(&self, other: &Prepared) -> bool {
        (self.gpu, self.source, self.launch) == (other.gpu, other.source, other.launch)
            && (&self.kernel, &self.arguments) == (&other.kernel, &other.arguments)
    }
}

impl Programs {
    /// # Safety
    ///
    /// `image` is as [`fatbin::ptx_at`] wants it, until the module has been loaded for the last time.
    pub unsafe fn add_module(&mut self, image: *const u8) -> Handle {
        self.modules.add(Module {
            image: image as usize,
            loaded: HashMap::new(),
            managed: Vec::new(),
        })
    }

    /// Loads a module for the current GPU.
    pub fn load(&mut self, emulator: &mut Emulator, module: Handle) -> Result<ptx_emu::Module> {
        self.load_for(emulator, current_gpu(), module)
    }

    fn load_for(
        &mut self,
        emulator: &mut Emulator,
        gpu: Gpu,
        module: Handle,
    ) -> Result<ptx_emu::Module> {
        let module = self.modules.get_mut(module)?;
        if let Some(loaded) = module.loaded.get(&gpu) {
            return Ok(loaded.clone());
        }
        if module.image == 0 {
            return Err(Code::InvalidHandle.because("the module is not loaded on the current GPU"));
        }
        // SAFETY: the contract of `add_module`.
        let mut ptx = unsafe { fatbin::ptx_at(module.image as *const u8)? };
        fatbin::state_address_size(&mut ptx);
        device_runtime::link(&mut ptx);
        let loaded = emulator.load(&ptx)?;
        for (pointer, name) in &module.managed {
            let (address, size) = loaded.global(name).ok_or(Code::InvalidSymbol)?;
            let pointer = *pointer as *mut u64;
            if !module.loaded.is_empty() {
                // SAFETY: another GPU's load has mapped the variable there, for good.
                unsafe { emulator.map(address, *pointer as *mut u8, size)? };
                continue;
            }
            let mut first = vec![0; size];
            emulator.read(address, &mut first)?;
            mapped::map(emulator, address, size)?;
            emulator.write(address, &first)?;
            // SAFETY: the program registered this pointer for the variable's address.
            unsafe { *pointer = address };
        }
        module.loaded.insert(gpu, loaded.clone());
        Ok(loaded)
    }

    /// Has the runtime's modules loaded anew. Those of the driver, whose images are gone, end here.
    pub fn unload(&mut self, gpu: Gpu) {
        self.modules
            .0
            .retain(|_, module| module.loaded.remove(&gpu).is_none() || module.image != 0);
    }

    pub fn has_managed_variables(&self) -> bool {
        self.modules
            .0
            .values()
            .any(|module| !module.managed.is_empty())
    }

    /// Says that the program may now free a loaded module's image.
    pub fn forget_image(&mut self, module: Handle) {
        (self.modules.get_mut(module).into_iter()).for_each(|module| module.image = 0);
    }

    pub fn add_kernel(&mut self, handle: Handle, module: Handle, name: String) {
        self.kernels.0.entry(handle).or_insert(Kernel {
            module,
            name,
            dynamic_shared: None,
            large_clusters: false,
        });
    }

    /// The handle of a module's kernel, which is the same each time.
    pub fn find_kernel(
        &mut self,
        emulator: &mut Emulator,
        module: Handle,
        name: &str,
    ) -> Result<Handle> {
        Code::NotFound.unless(
            self.load(emulator, module)?
                .kernels()
                .any(|known| known == name),
        )?;
        let mut known = self.kernels.0.iter();
        let known = known.find(|(_, kernel)| kernel.module == module && kernel.name == name);
        let handle = known.map_or_else(Handle::new, |(&handle, _)| handle);
        self.add_kernel(handle, module, name.into());
        Ok(handle)
    }

    pub fn kernel(
        &mut self,
        emulator: &mut Emulator,
        handle: Handle,
    ) -> Result<(ptx_emu::Module, &mut Kernel)> {
        let module = self.kernels.get(handle)?.module;
        Ok((self.load(emulator, module)?, self.kernels.get_mut(handle)?))
    }

    /// The address and size of the variable whose double on the host is `symbol`.
    pub fn variable(&mut self, emulator: &mut Emulator, symbol: Handle) -> Result<(u64, usize)> {
        let (module, name) = self
            .variables
            .get(&symbol)
            .cloned()
            .ok_or(Code::InvalidSymbol)?;
        Ok(self
            .load(emulator, module)?
            .global(&name)
            .ok_or(Code::InvalidSymbol)?)
    }

    /// # Safety
    ///
    /// `arguments` has a value of the right size for each parameter.
    pub unsafe fn prepare(
        &mut self,
        emulator: &mut Emulator,
        gpu: Gpu,
        kernel: Handle,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<Prepared> {
        let stack_bytes = self.stack_bytes as u32;
        let source = self.kernels.get(kernel)?.module;
        let (module, kernel) = (
            self.load_for(emulator, gpu, source)?,
            self.kernels.get(kernel)?,
        );
        let facts = module.kernel(&kernel.name)?;
        let most = kernel.most_dynamic_shared(facts.shared_bytes);
        if shape.shared_bytes > most {
            return Err(Code::InvalidValue.because(format!(
                "{} bytes of dynamic shared memory are more than the kernel's attribute allows, {most}",
                shape.shared_bytes
            )));
        }
        let mut launch = Launch::new(shape.grid, shape.block).shared_bytes(shape.shared_bytes);
        launch = launch.stack_bytes(stack_bytes);
        if let Some(cluster) = shape.cluster {
            let blocks = cluster
                .iter()
                .fold(1, |all: u32, &side| all.saturating_mul(side));
            let divides = (0..3).all(|axis| shape.grid[axis].is_multiple_of(cluster[axis]));
            Code::InvalidCluster
                .unless(divides && (kernel.large_clusters || blocks <= MOST_PORTABLE_CLUSTER))?;
            launch = launch.cluster(cluster);
        }
        emulator.resident_blocks(&module, &kernel.name, &launch)?;
        if shape.cooperative {
            launch = launch.cooperative();
            let fits = emulator.resident_blocks(&module, &kernel.name, &launch);
            fits.map_err(|cause| Code::CooperativeTooLarge.because(cause))?;
        }
        let read = |(index, place): (usize, &std::ops::Range<usize>)| {
            let start: *const u8 = match arguments {
                // SAFETY: the contract.
                Arguments::Each(each) if !each.is_null() => unsafe { *each.add(index) }.cast(),
                Arguments::Packed(all, bytes) if place.end <= bytes => {
                    all.wrapping_add(place.start)
                }
                _ => std::ptr::null(),
            };
            Code::InvalidValue.unless(!start.is_null())?;
            // SAFETY: the contract.
            Ok(unsafe { slice::from_raw_parts(start, place.len()) }.to_vec())
        };
        Ok(Prepared {
            arguments: facts
                .parameters
                .iter()
                .enumerate()
                .map(read)
                .collect::<Result<_>>()?,
            kernel: kernel.name.clone(),
            name: facts.name,
            gpu,
            source,
            module,
            launch,
        })
    }

    /// How many blocks of the kernel a multiprocessor holds.
    pub fn occupancy(
        &mut self,
        emulator: &mut Emulator,
        kernel: Handle,
        threads: u32,
        shared: usize,
    ) -> Result<u32> {
        Code::InvalidValue.unless(threads > 0)?;
        let (module, kernel) = self.kernel(emulator, kernel)?;
        let facts = module.kernel(&kernel.name)?;
        if threads > facts.most_threads
            || shared > kernel.most_dynamic_shared(facts.shared_bytes) as usize
        {
            return Ok(0);
        }
        let launch = Launch::new(
            facts.cluster.unwrap_or([1; 3]),
            facts.block.unwrap_or([threads, 1, 1]),
        );
        Ok(emulator.resident_blocks(&module, &kernel.name, &launch.shared_bytes(shared as u32))?)
    }

    /// The largest block that fills a multiprocessor best, and the grid that then fills the GPU.
    pub fn best_block(
        &mut self,
        emulator: &mut Emulator,
        kernel: Handle,
        most_threads: u32,
        shared: impl Fn(u32) -> usize,
    ) -> Result<(u32, u32)> {
        let mut best = (0, 0);
        for threads in (32..=most_threads.min(1024)).step_by(32) {
            let blocks = self.occupancy(emulator, kernel, threads, shared(threads))?;
            if blocks > 0 && blocks * threads >= best.0 * best.1 {
                best = (threads, blocks);
            }
        }
        Ok((best.0, best.1 * MULTIPROCESSORS))
    }
}

impl Kernel {
    pub fn most_dynamic_shared(&self, declared: u32) -> u32 {
        (self.dynamic_shared).unwrap_or(DEFAULT_SHARED_BYTES.saturating_sub(declared))
    }

    pub fn set_dynamic_shared(&mut self, declared: u32, bytes: i32) -> Result {
        let bytes = u32::try_from(bytes).map_err(|_| Code::InvalidValue)?;
        Code::InvalidValue.unless(declared + bytes <= MOST_SHARED_BYTES)?;
        self.dynamic_shared = Some(bytes);
        Ok(())
    }
}
