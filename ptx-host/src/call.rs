//! Gathers a launch's arguments, and launches it.

use std::cell::Cell;
use std::slice;
use std::sync::Arc;

use cudarc::driver::{CudaStream, SyncOnDrop};
use ptx_sys::KernelArg;

use crate::buffer::Buffer;
use crate::bytes;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::gpu::interop::Loan;
use crate::launch::Launch;
use crate::module::Module;
use crate::resource::Resource;
use crate::view::Needs;
use crate::work::{Access, KernelLaunch, Parameters};

/// A launch whose arguments are being gathered. Generated launchers are made of this.
#[must_use]
pub struct Call<'a> {
    module: &'a Module,
    kernel: &'a str,
    gathered: Box<Gathered>,
    /// Boxed, since a call is moved for each argument and few have any.
    #[expect(clippy::box_collection)]
    loans: Option<Box<Vec<Loan<'a>>>>,
}

#[derive(Default)]
struct Gathered {
    parameters: Parameters,
    /// That of the parameter that is being added, or empty.
    name: &'static str,
    lent: Vec<Access>,
    /// Borrowed memory, whose view may be its only owner and be gone before the launch.
    held: Vec<Arc<Resource>>,
    tensor_maps: Vec<[u8; 128]>,
    /// The texels of its textures.
    sampled: Vec<Access>,
    needs: Needs,
    /// Within so many structs, values are fields and not parameters.
    depth: usize,
    /// The first argument that cannot be taken.
    refusal: Option<Error>,
}

impl Gathered {
    #[inline(always)]
    fn add<T: KernelArg>(&mut self, value: T) {
        // The driver copies each parameter, so only a field has to be aligned.
        let start = match self.depth {
            0 => self.parameters.bytes.len(),
            _ => self.pad_to(align_of::<T>()),
        };
        // rustc gives a type with no bytes no parameter.
        if self.depth == 0 && size_of::<T>() != 0 {
            self.parameters.ranges.push(start..start + size_of::<T>());
        }
        bytes::append(&mut self.parameters.bytes, slice::from_ref(&value));
        if T::HAS_TENSOR_MAP {
            let mut add = |map: &[u8]| self.tensor_maps.extend(map.as_array::<128>());
            T::tensor_maps(&self.parameters.bytes[start..], &mut add);
        }
    }

    fn pad_to(&mut self, alignment: usize) -> usize {
        let end = self.parameters.bytes.len().next_multiple_of(alignment);
        self.parameters.bytes.resize(end, 0);
        end
    }

    /// What only the emulator and borrowed memory need to know of a buffer.
    #[cold]
    fn note(&mut self, resource: &Arc<Resource>, access: &Access) {
        if !self.name.is_empty() {
            self.parameters.names.push((access.clone(), self.name));
        }
        self.held
            .extend(resource.is_borrowed().then(|| resource.clone()));
    }
}

thread_local! {
    /// The last launch's vectors, so that the next allocates nothing.
    static SPARE: Cell<Option<Box<Gathered>>> = const { Cell::new(None) };
}

#[cold]
fn unfit(kernel: &str, reason: String) -> Error {
    Error::Invalid(format!("`{kernel}` cannot be launched: {reason}"))
}

impl Module {
    /// Starts to gather typed arguments for `kernel`.
    #[inline]
    pub fn call<'a>(&'a self, kernel: &'a str) -> Call<'a> {
        Call {
            module: self,
            kernel,
            gathered: SPARE
                .try_with(Cell::take)
                .ok()
                .flatten()
                .unwrap_or_default(),
            loans: None,
        }
    }
}

impl<'a> Call<'a> {
    /// Launches the kernel.
    ///
    /// # Safety
    ///
    /// The kernel's parameters are passed as the arguments were added, and if it is `unsafe`, its
    /// contract is kept.
    #[inline]
    pub unsafe fn launch(mut self, launch: Launch) -> Result<()> {
        // SAFETY: the caller's contract.
        let mut outcome = unsafe { self.submit(launch) };
        if let Some(loans) = self.loans
            && let Some(stream) = self.module.device().stream()
        {
            for loan in *loans {
                outcome = outcome.and(loan.end(stream).map_err(Error::from));
            }
        }
        let Gathered {
            parameters,
            lent,
            tensor_maps,
            ..
        } = &mut *self.gathered;
        parameters.bytes.clear();
        parameters.ranges.clear();
        parameters.names.clear();
        lent.clear();
        tensor_maps.clear();
        self.gathered.sampled.clear();
        self.gathered.needs.clear();
        self.gathered.held.clear();
        self.gathered.name = "";
        let _ = SPARE.try_with(|spare| spare.set(Some(self.gathered)));
        outcome
    }

    /// # Safety
    ///
    /// As for [`Call::launch`].
    unsafe fn submit(&mut self, launch: Launch) -> Result<()> {
        let Gathered {
            parameters,
            lent,
            tensor_maps,
            sampled,
            needs,
            refusal,
            ..
        } = &mut *self.gathered;
        if refusal.is_some() {
            return refusal.take().map_or(Ok(()), Err);
        }
        let launch = needs.fit(launch, || self.module.block_limits(self.kernel));
        let launch = launch.map_err(|reason| unfit(self.kernel, reason))?;
        self.module.check_stream()?;
        let mut state = self.module.device().context.lock();
        for map in tensor_maps.iter() {
            lent.extend(state.tensor_of(map).ok_or_else(|| {
                Error::Invalid(format!(
                    "`{}` was given a tensor map of another device, or of a buffer that has been dropped",
                    self.kernel
                ))
            })?);
        }
        // A texture's cache does not see what its own launch writes.
        if sampled.iter().any(|texels| {
            lent.iter()
                .any(|other| other.writes && other.overlaps(texels))
        }) {
            let reason = "it could write the texels of a texture that it is given";
            return Err(unfit(self.kernel, reason.into()));
        }
        let work = KernelLaunch {
            kernel: self.kernel,
            launch,
            parameters,
        };
        // SAFETY: the caller's contract, and each buffer is lent as its parameter uses it.
        unsafe { self.module.submit(&mut state, work, lent) }
    }

    /// Has the emulator's reports call the next argument's buffer by this name.
    #[doc(hidden)]
    #[inline]
    pub fn name(mut self, name: &'static str) -> Self {
        self.gathered.name = name;
        self
    }

    /// Adds a PTX parameter, or a field of one.
    #[inline(always)]
    pub(crate) fn value<T: KernelArg>(mut self, value: T) -> Self {
        self.gathered.add(value);
        self
    }

    /// Lays out the values that `fields` adds as the `#[repr(C)]` struct `T`.
    #[inline]
    pub(crate) fn group<T>(mut self, fields: impl FnOnce(Self) -> Self) -> Self {
        let start = self.gathered.pad_to(align_of::<T>());
        self.gathered.depth += 1;
        self = fields(self);
        self.gathered.depth -= 1;
        let end = self.gathered.pad_to(align_of::<T>());
        if self.gathered.depth == 0 && size_of::<T>() != 0 {
            self.gathered.parameters.ranges.push(start..end);
        }
        self
    }

    /// Has the launch fail with `error`, unless an earlier argument has failed.
    #[cold]
    pub(crate) fn refuse(mut self, error: Error) -> Self {
        self.gathered.refusal.get_or_insert(error);
        self
    }

    /// [`Call::refuse`], for an argument that fits no launch.
    #[cold]
    pub(crate) fn refuse_because(self, reason: String) -> Self {
        let error = unfit(self.kernel, reason);
        self.refuse(error)
    }

    /// What the arguments ask of the launch.
    pub(crate) fn needs(&mut self) -> &mut Needs {
        &mut self.gathered.needs
    }

    #[cold]
    fn refuse_stranger(self, owner: &Device) -> Self {
        let (kernel, device) = (self.kernel, self.module.device());
        self.refuse(Error::Invalid(format!(
            "`{kernel}` is loaded on {device}, and was given a buffer of another device ({owner})"
        )))
    }

    /// Adds the address of a buffer that the kernel reads, or writes.
    #[inline(always)]
    pub(crate) fn buffer<T>(mut self, buffer: &Buffer<T>, writes: bool) -> Self {
        let (device, access) = (self.module.device(), buffer.access(writes));
        if !device.shares_memory_with(buffer.device()) {
            return self.refuse_stranger(buffer.device());
        }
        if !device.is_gpu() || buffer.resource.is_borrowed() {
            self.gathered.note(&buffer.resource, &access);
        }
        self.gathered.lent.push(access);
        self.value(buffer.address())
    }

    /// Adds the handle of a texture or surface, which `object` owns.
    pub(crate) fn object(mut self, object: &Resource, texels: Access, handle: u64) -> Self {
        if !self.module.device().shares_memory_with(&object.home) {
            let reason = format!(
                "it was given a texture or surface of another device ({})",
                object.home
            );
            return self.refuse_because(reason);
        }
        self.gathered
            .sampled
            .extend((!texels.writes).then(|| texels.clone()));
        self.gathered.lent.extend([object.whole(false), texels]);
        self.value(handle)
    }

    /// Adds the address of one of cudarc's buffers, which `borrow` gives for our stream.
    pub(crate) fn cuda<T>(
        mut self,
        owner: Arc<CudaStream>,
        borrow: impl FnOnce(&'a CudaStream) -> (u64, SyncOnDrop<'a>),
    ) -> Self {
        let device = self.module.device();
        let is_ours = |ours: &&Arc<CudaStream>| ours.context().cu_ctx() == owner.context().cu_ctx();
        let Some(ours) = device.stream().filter(is_ours) else {
            return self.refuse_stranger(&Device::from_stream(owner));
        };
        let what = "one of cudarc's buffers, which it could not keep alive";
        let allowed = device.context.lock().refuse_capture(&device.stream, what);
        let lent = allowed.and_then(|()| {
            let (address, guard) = borrow(ours);
            Ok((address, Loan::start(ours, owner, guard)?))
        });
        match lent {
            Ok((address, loan)) => {
                self.loans.get_or_insert_default().extend(loan);
                // cudarc's empty buffers lie at null, where no slice may.
                self.value(address.max(align_of::<T>() as u64))
            }
            Err(error) => self.refuse(error),
        }
    }
}
