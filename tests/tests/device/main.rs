//! `ptx-device`: what its kernels compute on the emulator, what they cost, and what it refuses.

mod collectives;
mod cost;
mod hostile;
mod manual;
mod refusals;
mod safe;
mod targets;
mod textures;
mod tiles;
mod views;

use std::sync::LazyLock;

use ptx_host::{Buffer, Device, KernelArg, Launch, Module};
use ptx_schema::Target;
use ptx_tests::KernelCrate;

/// A crate that depends on `ptx-device`.
fn kernel_crate(source: &str) -> KernelCrate {
    let folder = ptx_tests::repository().join("ptx-device");
    KernelCrate::new(source).manifest(&format!("ptx-device = {{ path = {folder:?} }}"))
}

macro_rules! modules {
    ($($name:literal),*) => {
        kernel_crate(concat!("#![no_std]\n", $("pub mod ", $name, ";\n"),*))
            $(.file(concat!("src/", $name, ".rs"), include_str!(concat!("kernels/", $name, ".rs"))))*
    };
}

static PTX: LazyLock<String> = LazyLock::new(|| {
    let built = modules!(
        "collectives",
        "hostile",
        "safe",
        "textures",
        "tiles",
        "views"
    )
    .ptx(Target::SM_90A);
    built.unwrap_or_else(|error| panic!("{error}"))
});

/// The kernels on a GPU if there is one, and else on the emulator with all its checks.
fn load() -> (Device, Module) {
    load_from(&PTX)
}

fn load_from(ptx: &str) -> (Device, Module) {
    let device = ptx_tests::device();
    let module = device.load(ptx).unwrap();
    (device, module)
}

/// Launches a kernel whose parameters are these words: addresses, lengths and 64-bit numbers.
fn launch(module: &Module, kernel: &str, shape: Launch, words: &[u64]) -> ptx_host::Result<()> {
    let bytes: Vec<_> = words.iter().map(|word| word.to_le_bytes()).collect();
    let arguments: Vec<_> = bytes.iter().map(|bytes| &bytes[..]).collect();
    // SAFETY: each test gives what its kernel takes, and the emulator checks every access.
    unsafe { module.launch(kernel, shape, &arguments) }
}

/// Launches a kernel as its launcher would, given each parameter's type and its argument.
macro_rules! call {
    ($module:expr, $kernel:expr, $launch:expr $(, $ty:ty = $argument:expr)*) => {
        // SAFETY: the kernel is safe, and each test names the types of its parameters.
        unsafe {
            $module.call($kernel)$(.argument::<<$ty as ptx_sys::KernelParam>::Passing>($argument))*.launch($launch)
        }
    };
}

pub(crate) use call;

/// The words of a slice or a view.
fn view<T: KernelArg>(buffer: &Buffer<T>) -> [u64; 2] {
    [buffer.address(), buffer.len() as u64]
}

/// What a kernel leaves in its only parameter, an `Output` of `length` elements.
fn output<T: KernelArg>(kernel: &str, shape: Launch, length: usize) -> Vec<T> {
    let (device, module) = load();
    let out = device.zeros::<T>(length).unwrap();
    launch(&module, kernel, shape, &view(&out)).unwrap();
    out.to_vec().unwrap()
}
