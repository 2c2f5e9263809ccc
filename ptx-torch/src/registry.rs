//! Registers operators with PyTorch, and finds the kernels for a call's device and stream.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use ptx_host::cudarc::driver::{result, sys};
use ptx_host::{Device, Result};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

use crate::call::{Call, Kind, Signature};

/// Where a call runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Emulator,
    Gpu { ordinal: usize, stream: usize },
}

/// A stream, and the kernels on it.
type OnStream<K> = Arc<(Device, K)>;

/// A crate's kernels, loaded once on each device that is used.
pub struct Loaded<K> {
    load: fn(&Device) -> Result<K>,
    on: fn(&K, &Device) -> K,
    places: Mutex<BTreeMap<Place, OnStream<K>>>,
}

impl<K> Loaded<K> {
    /// From `Kernels::new` and `Kernels::on`.
    pub const fn new(load: fn(&Device) -> Result<K>, on: fn(&K, &Device) -> K) -> Self {
        let places = Mutex::new(BTreeMap::new());
        Loaded { load, on, places }
    }

    fn at(&self, place: Place) -> Result<OnStream<K>> {
        let places = || self.places.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = places().get(&place) {
            return Ok(found.clone());
        }
        let load = |device| (self.load)(&device).map(|kernels| (device, kernels));
        let loaded = match place {
            Place::Emulator => load(Device::emulator())?,
            Place::Gpu { ordinal, stream: 0 } => load(Device::gpu(ordinal)?)?,
            Place::Gpu { ordinal, stream } => {
                let (device, kernels) = &*self.at(Place::Gpu { ordinal, stream: 0 })?;
                let context = device.stream().expect("it is a GPU").context();
                // SAFETY: it is used only while it is PyTorch's current stream, and so alive.
                let device =
                    Device::from_stream(unsafe { context.wrap_borrowed_stream(stream as _) });
                let kernels = (self.on)(kernels, &device);
                (device, kernels)
            }
        };
        Ok(places().entry(place).or_insert(loaded.into()).clone())
    }
}

/// The one device of a call's tensors, with its current stream.
fn place(signature: &Signature, arguments: &Bound<'_, PyTuple>) -> PyResult<Place> {
    let py = arguments.py();
    let mut first: Option<(&str, Bound<PyAny>)> = None;
    for (&(name, kind), argument) in signature.parameters.iter().zip(arguments) {
        if let Kind::Tensor | Kind::TensorMut = kind {
            let device = argument.getattr(intern!(py, "device"))?;
            let (other, expected) = first.get_or_insert_with(|| (name, device.clone()));
            if device.ne(&*expected)? {
                return Err(signature.refuse(format!(
                    "`{name}` is on {device}, and `{other}` on {expected}"
                )));
            }
        }
    }
    let (name, device) = first.ok_or_else(|| signature.refuse("it takes no tensor".into()))?;
    match device.getattr(intern!(py, "type"))?.to_string().as_str() {
        "cpu" => Ok(Place::Emulator),
        "cuda" => {
            let ordinal = device.getattr(intern!(py, "index"))?.extract()?;
            let cuda = py.import(intern!(py, "torch.cuda"))?;
            let stream = cuda.call_method1(intern!(py, "current_stream"), (ordinal,))?;
            let stream = stream.getattr(intern!(py, "cuda_stream"))?.extract()?;
            Ok(Place::Gpu { ordinal, stream })
        }
        _ => Err(signature.refuse(format!(
            "`{name}` is on {device}, and must be on cuda or cpu"
        ))),
    }
}

/// Restores the thread's context, which is PyTorch's current device.
struct CurrentContext(sys::CUcontext);

impl Drop for CurrentContext {
    fn drop(&mut self) {
        // SAFETY: PyTorch keeps its contexts until the process ends.
        let _ = unsafe { result::ctx::set_current(self.0) };
    }
}

/// Reads a call's arguments and runs the operator's function. The inner result is that function's.
type Run<K> = fn(&Call<'_>, &K) -> PyResult<Result<()>>;

fn call<K>(
    signature: &Signature,
    arguments: &Bound<'_, PyTuple>,
    loaded: &Loaded<K>,
    run: Run<K>,
) -> PyResult<()> {
    let place = place(signature, arguments)?;
    let current = (place != Place::Emulator).then(result::ctx::get_current);
    let _current = current
        .and_then(|context| context.ok()?)
        .map(CurrentContext);
    let (device, kernels) = &*loaded.at(place).map_err(|error| signature.failure(error))?;
    let call = Call::new(signature, arguments, device);
    let outcome = run(&call, kernels)?.and_then(|()| call.finish());
    outcome.map_err(|error| signature.failure(error))
}

/// Adds an operator to `module`, and to `torch.ops.<namespace>`.
pub fn register<K: Send + Sync>(
    module: &Bound<'_, PyModule>,
    namespace: &str,
    name: &'static str,
    parameters: &[(&'static str, Kind)],
    loaded: &'static Loaded<K>,
    run: Run<K>,
) -> PyResult<()> {
    let py = module.py();
    let schema = parameters
        .iter()
        .enumerate()
        .map(|(index, (name, kind))| match kind {
            Kind::Scalar(ty) => format!("{ty} {name}"),
            Kind::Tensor => format!("Tensor {name}"),
            Kind::TensorMut => format!("Tensor(a{index}!) {name}"),
        });
    let written = parameters
        .iter()
        .filter(|(_, kind)| *kind == Kind::TensorMut);
    let options = PyDict::new(py);
    options.set_item(
        "schema",
        format!("({}) -> ()", Vec::from_iter(schema).join(", ")),
    )?;
    options.set_item(
        "mutates_args",
        Vec::from_iter(written.map(|(name, _)| name)),
    )?;
    let signature = Signature {
        name,
        parameters: parameters.to_vec(),
    };
    let function = PyCFunction::new_closure(py, None, None, move |arguments, _| {
        call(&signature, arguments, loaded, run).map(|()| arguments.py().None())
    })?;
    let arguments = (format!("{namespace}::{name}"), function);
    let operator =
        (py.import("torch.library")?).call_method("custom_op", arguments, Some(&options))?;
    module.add(name, operator)
}
