//! One call of an operator: checks its tensors, and lends their memory.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::{ptr, slice};

use ptx_host::{Buffer, Device, DeviceCopy, ViewMut};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// What a parameter is to PyTorch.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Kind {
    /// With its type in a schema.
    Scalar(&'static str),
    Tensor,
    TensorMut,
}

/// An operator's name and parameters.
pub struct Signature {
    pub name: &'static str,
    pub parameters: Vec<(&'static str, Kind)>,
}

/// The arguments of one call. Python's lock is held throughout, and PyTorch's allocator keeps CUDA
/// tensors for the work that is queued on the current stream.
pub struct Call<'a> {
    signature: &'a Signature,
    arguments: &'a Bound<'a, PyTuple>,
    device: &'a Device,
    taken: Cell<usize>,
    loans: RefCell<Vec<Loan>>,
}

struct Loan {
    name: &'static str,
    addresses: Range<usize>,
    writes: bool,
    /// A CPU tensor's copy on the emulator.
    copy: Option<Buffer<u8>>,
}

impl Signature {
    pub fn failure(&self, error: ptx_host::Error) -> PyErr {
        PyRuntimeError::new_err(format!("{}: {error}", self.name))
    }

    pub fn refuse(&self, why: String) -> PyErr {
        PyValueError::new_err(format!("{}: {why}", self.name))
    }
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        signature: &'a Signature,
        arguments: &'a Bound<'a, PyTuple>,
        device: &'a Device,
    ) -> Self {
        Call {
            signature,
            arguments,
            device,
            taken: Cell::new(0),
            loans: RefCell::default(),
        }
    }

    pub(crate) fn refuse(&self, why: String) -> PyErr {
        self.signature.refuse(why)
    }

    pub(crate) fn take_argument(&self) -> PyResult<(&'static str, Bound<'a, PyAny>)> {
        let index = self.taken.replace(self.taken.get() + 1);
        let value = self.arguments.get_item(index)?;
        Ok((self.signature.parameters[index].0, value))
    }

    /// The elements and shape of a tensor on this call's device.
    ///
    /// # Safety
    ///
    /// `T` is `dtype`, and any bits are a value of it. The view is written only if `writes`.
    pub(crate) unsafe fn lend<T: DeviceCopy>(
        &self,
        name: &'static str,
        tensor: &Bound<'_, PyAny>,
        dtype: &str,
        writes: bool,
    ) -> PyResult<(ViewMut<'_, T>, Vec<usize>)> {
        let py = tensor.py();
        let found = tensor.getattr(intern!(py, "dtype"))?.to_string();
        if found != dtype {
            let operator = self.signature.name;
            return Err(PyTypeError::new_err(format!(
                "{operator}: `{name}` is {found}, and must be {dtype}"
            )));
        }
        let shape: Vec<usize> = tensor.getattr(intern!(py, "shape"))?.extract()?;
        if !tensor
            .call_method0(intern!(py, "is_contiguous"))?
            .is_truthy()?
        {
            let strides = tensor.call_method0(intern!(py, "stride"))?;
            return Err(self.refuse(format!(
                "`{name}` must be contiguous, and has the strides {strides} for the shape {shape:?}"
            )));
        }
        let length: usize = shape.iter().product();
        let start = match length {
            // An empty tensor lies at null, where no slice may.
            0 => align_of::<T>(),
            _ => tensor.call_method0(intern!(py, "data_ptr"))?.extract()?,
        };
        if start == 0 || !start.is_multiple_of(align_of::<T>()) {
            return Err(self.refuse(format!(
                "`{name}` has no memory that is aligned for its dtype"
            )));
        }
        let addresses = start..start + length * size_of::<T>();
        let mut loans = self.loans.borrow_mut();
        let overlaps = |loan: &&Loan| {
            (loan.writes || writes)
                && loan.addresses.start.max(start) < loan.addresses.end.min(addresses.end)
        };
        if let Some(Loan { name: other, .. }) = loans.iter().find(overlaps) {
            return Err(self.refuse(format!(
                "`{other}` and `{name}` overlap, and one of them is written"
            )));
        }
        let copy = (!self.device.is_gpu()).then(|| {
            let start = ptr::with_exposed_provenance::<u8>(start);
            // SAFETY: a contiguous CPU tensor has these bytes.
            self.device
                .upload(unsafe { slice::from_raw_parts(start, addresses.len()) })
        });
        let copy = copy
            .transpose()
            .map_err(|error| self.signature.failure(error))?;
        let address = copy.as_ref().map_or(start as u64, Buffer::address);
        loans.push(Loan {
            name,
            addresses,
            writes,
            copy,
        });
        // SAFETY: the tensor outlives the call's work, and no argument that conflicts overlaps it.
        Ok((unsafe { self.device.borrow_raw(address, length) }, shape))
    }

    /// Copies what was written on the emulator back to its tensor.
    pub(crate) fn finish(self) -> ptx_host::Result<()> {
        for Loan {
            addresses,
            writes,
            copy,
            ..
        } in self.loans.take()
        {
            if let Some(copy) = copy.filter(|_| writes) {
                let start = ptr::with_exposed_provenance_mut(addresses.start);
                // SAFETY: as in `lend`, and the operator may write this tensor.
                copy.copy_to(unsafe { slice::from_raw_parts_mut(start, addresses.len()) })?;
            }
        }
        Ok(())
    }
}
