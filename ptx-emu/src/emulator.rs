//! The emulated device.

use crate::error::Error;
use crate::footprint::Footprint;
use crate::launch::Launch;
use crate::loaded::Loaded;
use crate::memory::{Contents, Memory, Object, Owner, SharedBuffer, block_memory_offset};
use crate::module::Module;
use crate::options::{Options, Statistics};
use crate::profile::{Profile, ProfileFile};
use crate::program::Program;
use crate::run::Job;
use crate::texture::{Image, Sampler};
use std::sync::Arc;

/// One emulated GPU and its memory.
#[derive(Default)]
pub struct Emulator {
    options: Options,
    memory: Memory,
    output: Vec<u8>,
    footprint: Footprint,
    profile: Profile,
    profile_file: ProfileFile,
}

impl Emulator {
    /// A GPU with nothing allocated.
    pub fn new(options: Options) -> Self {
        Emulator {
            options,
            ..Emulator::default()
        }
    }

    /// The options, to change between launches.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Parses PTX and gives its variables their memory. Kernels are decoded when first launched.
    pub fn load(&mut self, ptx: &str) -> Result<Module, Error> {
        let tree = ptx.parse().map_err(Error::Syntax)?;
        Loaded::new(tree, &mut self.memory, self.options.memory_limit).map(Module::new)
    }

    /// Allocates zeroed global memory and returns its address.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        let limit = self.options.memory_limit;
        self.memory.allocate(bytes as u64, Owner::Host(None), limit)
    }

    /// Makes the checks take all of the allocation that holds `address` for unwritten, as new memory is
    /// on a GPU. That ends if it is shared, or if a launch runs without checks.
    pub fn mark_unwritten(&mut self, address: u64) -> Result<(), Error> {
        self.memory.make_fresh(address)
    }

    /// Makes reports call the allocation that holds `address` by this name.
    pub fn name_allocation(&mut self, address: u64, name: &str) {
        self.memory.name(address, name);
    }

    /// Says what the allocation that holds `address` is for. At first that is [`Contents::Values`].
    pub fn set_contents(&mut self, address: u64, contents: Contents) {
        self.memory.set_contents(address, contents);
    }

    /// Frees what [`allocate`](Self::allocate) returned. Its address is never used again.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        self.memory.free(address)
    }

    /// Makes the allocation or variable that starts at `address` be `len` bytes of the caller's.
    ///
    /// # Safety
    /// `storage` is aligned to 4 and not null. Its bytes, rounded up to 4, stay valid until the
    /// allocation is freed or mapped again, or the emulator is dropped.
    #[doc(hidden)]
    pub unsafe fn map(&mut self, address: u64, storage: *mut u8, len: usize) -> Result<(), Error> {
        // SAFETY: the caller's contract.
        let words = unsafe { std::slice::from_raw_parts(storage.cast(), len.div_ceil(4)) };
        self.memory.map(address, words, len)
    }

    /// Lets other emulators put what [`allocate`](Self::allocate) returned in a multicast object or
    /// a logical endpoint.
    pub fn share(&mut self, address: u64) -> Result<SharedBuffer, Error> {
        self.memory.share(address)
    }

    /// The address, for this GPU's `multimem`, of a multicast object that consists of `buffers`. They
    /// have one size, and each is another GPU's.
    pub fn map_multicast(&mut self, buffers: &[SharedBuffer]) -> Result<u64, Error> {
        self.memory.map_multicast(buffers)
    }

    /// The number, for this GPU's `fabric` instructions, of a logical endpoint that is `buffer`.
    pub fn create_endpoint(&mut self, buffer: &SharedBuffer) -> Result<u32, Error> {
        self.memory
            .add_endpoint(std::slice::from_ref(buffer), false)
    }

    /// The same for a multicast endpoint. The buffers are as for
    /// [`map_multicast`](Self::map_multicast), and one is this GPU's.
    pub fn create_multicast_endpoint(&mut self, buffers: &[SharedBuffer]) -> Result<u32, Error> {
        self.memory.add_endpoint(buffers, true)
    }

    /// The handle of a new texture object, which reads the image at `address`.
    pub fn create_texture(
        &mut self,
        address: u64,
        image: Image,
        sampler: Sampler,
    ) -> Result<u64, Error> {
        self.memory.add_object(Object {
            address,
            image,
            sampler: Some(sampler),
        })
    }

    /// The handle of a new surface object, which reads and writes the image at `address`.
    pub fn create_surface(&mut self, address: u64, image: Image) -> Result<u64, Error> {
        self.memory.add_object(Object {
            address,
            image,
            sampler: None,
        })
    }

    /// Destroys a texture or surface object. Its handle is never used again.
    pub fn destroy_object(&mut self, handle: u64) -> Result<(), Error> {
        self.memory.remove_object(handle)
    }

    /// Copies to the device.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        let (allocation, offset) = self.memory.for_host(address, bytes.len())?;
        match allocation.bytes(offset, bytes.len()) {
            // SAFETY: it has those bytes, and no kernel runs while the emulator is borrowed.
            Some(to) => unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) },
            None => allocation.write(offset, bytes),
        }
        self.memory.undefined.define(address, bytes.len());
        Ok(())
    }

    /// Copies from the device.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        let (allocation, offset) = self.memory.for_host(address, bytes.len())?;
        match allocation.bytes(offset, bytes.len()) {
            // SAFETY: as for `write`.
            Some(from) => unsafe { from.copy_to(bytes.as_mut_ptr(), bytes.len()) },
            None => allocation.read(offset, bytes),
        }
        Ok(())
    }

    /// Runs a kernel to its end or its first fault. `arguments` holds the bytes of each parameter.
    pub fn launch(
        &mut self,
        module: &Module,
        kernel: &str,
        launch: &Launch,
        arguments: &[&[u8]],
    ) -> Result<Statistics, Error> {
        let program = self.program(module, kernel)?;
        let (shape, parameters) = (launch.check(&program)?, program.pack(arguments)?);
        let options = self
            .options
            .clone()
            .stack_limit(launch.stack_bytes.unwrap_or(self.options.stack_limit));
        let options = options.profile(self.options.profile || self.profile_file.is_wanted());
        let stack = u64::from(options.stack_limit.max(program.stack_bytes));
        if stack > ptx_abi::stack::MOST_BYTES {
            let most = ptx_abi::stack::MOST_BYTES;
            return Err(Error::Launch(format!(
                "a thread needs a stack of {stack} bytes, but the most is {most}"
            )));
        }
        let blocks = u64::from(shape.clusters()) * u64::from(shape.ranks());
        let block_memory = program
            .block_memory()
            .map(|bytes| block_memory_offset(blocks, bytes));
        self.memory
            .begin_launch(&parameters, block_memory, options.memory_limit)?;
        let job = Job {
            program: &program,
            shape,
            memory: &self.memory,
            parameters: &parameters,
        };
        let outcome = job.run(&options);
        self.memory.end_launch(options.checks);
        let outcome = outcome.map_err(|error| *error)?;
        self.output.extend(outcome.output);
        self.footprint = outcome.footprint;
        if let Some(kernel) = outcome.profile {
            self.profile_file.add(&kernel);
            self.profile.add(kernel);
        }
        outcome.result.map_err(|error| *error)
    }

    fn program(&self, module: &Module, kernel: &str) -> Result<Arc<Program>, Error> {
        match module.belongs_to(&self.memory) {
            true => module.program(kernel),
            false => Err(Error::Launch(
                "the module was loaded by another emulator".into(),
            )),
        }
    }

    /// How many blocks of a launch one of the GPU's [`MULTIPROCESSORS`](crate::MULTIPROCESSORS) holds at once.
    pub fn resident_blocks(
        &self,
        module: &Module,
        kernel: &str,
        launch: &Launch,
    ) -> Result<u32, Error> {
        Ok(launch
            .check(&*self.program(module, kernel)?)?
            .resident_blocks())
    }

    /// Whether kernels have left unwritten bytes in global memory, which [`read`](Self::read) does not show.
    #[doc(hidden)]
    pub fn holds_undefined_bits(&self) -> bool {
        self.memory.undefined.is_any()
    }

    /// What the last launch accessed, if [`Options::footprint`] was on.
    pub fn footprint(&self) -> &Footprint {
        &self.footprint
    }

    /// Takes what launches have added to the profile so far, with [`Options::profile`] on.
    pub fn take_profile(&mut self) -> Profile {
        std::mem::take(&mut self.profile)
    }

    /// Takes what kernels have printed so far, block by block, also after a fault.
    pub fn take_output(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.output)).into_owned()
    }
}
