//! What generated launchers are made of.

use std::marker::PhantomData;

use ptx_abi::driver::DriverVersion;
use ptx_schema::Target;
use ptx_sys::__runtime::Names;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::gpu::driver;
use crate::module::Module;

/// The module for the launchers `K`. Safe code cannot make one of any other PTX.
pub struct Loaded<K>(Module, PhantomData<fn() -> K>);

/// The major release of the toolkit that made a cubin, and the cubin.
type Cubin<'a> = (u32, &'a [u8]);

/// The names in one parameter's type, which must be the same on both sides.
pub struct TypeCheck {
    /// The host's.
    pub host: Names,
    /// The digest of the device's.
    pub device: u64,
    /// What to say if they differ.
    pub message: &'static str,
}

impl<K> Loaded<K> {
    /// Loads the PTX that is paired with `target`, or else the newest that the device can run. The
    /// emulator chooses as a Hopper GPU would, and takes the first if that leaves none. A GPU
    /// gets that build's entry of `cubins` if it fits.
    ///
    /// # Safety
    ///
    /// `K`'s launchers were generated for these builds.
    pub unsafe fn new(
        device: &Device,
        builds: &[(&str, &str)],
        cubins: &[Option<Cubin<'_>>],
        target: Option<Target>,
        types: &[&[TypeCheck]],
    ) -> Result<Self> {
        let mut types = types.iter().copied().flatten();
        if let Some(check) = types.find(|check| check.host.digest() != check.device) {
            return Err(Error::Invalid(check.message.into()));
        }
        let targets = builds.iter().map(|(name, _)| name.parse());
        let targets: Vec<Target> = targets
            .collect::<Result<_, _>>()
            .map_err(|e| Error::Invalid(format!("{e}")))?;
        let capability = match device.stream() {
            Some(stream) => Some(stream.context().compute_capability()?),
            None => None,
        };
        let capability = capability.map(|(major, minor)| (major * 10 + minor) as u16);
        let index = choose(device, capability, &targets, target)?;
        let cubin = match (cubins[index], capability) {
            (Some((toolkit, cubin)), Some(gpu))
                if runs_cubin(gpu, targets[index])
                    && driver::version()?.loads_cubins_of(toolkit)
                    // NVIDIA's switch for testing the PTX of a program.
                    && std::env::var_os("CUDA_FORCE_PTX_JIT").is_none_or(|value| value != "1") =>
            {
                Some(cubin)
            }
            _ => None,
        };
        let module = device.load_with_cubin(builds[index].1, cubin)?;
        Ok(Loaded(module, PhantomData))
    }

    /// See [`Module::on`].
    pub fn on(&self, stream: &Device) -> Self {
        Loaded(self.0.on(stream), PhantomData)
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &Module {
        &self.0
    }
}

impl<K> Clone for Loaded<K> {
    fn clone(&self) -> Self {
        Loaded(self.0.clone(), PhantomData)
    }
}

impl Device {
    /// The release of CUDA that the driver belongs to.
    #[doc(hidden)]
    pub fn driver_version() -> Result<DriverVersion> {
        driver::version()
    }
}

/// The index of the build to load.
fn choose(
    device: &Device,
    capability: Option<u16>,
    targets: &[Target],
    wanted: Option<Target>,
) -> Result<usize> {
    let chosen = wanted.or_else(|| match capability {
        Some(gpu) => best(targets, gpu),
        None => best(targets, Target::SM_90A.number()).or(targets.first().copied()),
    });
    let index = targets.iter().position(|&target| Some(target) == chosen);
    index.ok_or_else(|| {
        Error::Invalid(match wanted {
            Some(target) => format!("the kernels are not built for {target}: add it in build.rs"),
            None => format!(
                "{device} cannot run kernels built for {}: add its target, or set PTX_DEVICE=emulator",
                Vec::from_iter(targets.iter().map(Target::to_string)).join(", ")
            ),
        })
    })
}

fn best(targets: &[Target], gpu: u16) -> Option<Target> {
    targets.iter().copied().filter(|&t| runs_ptx(gpu, t)).max()
}

/// Whether a GPU of this capability, which may be newer than this crate, runs the target's PTX.
fn runs_ptx(gpu: u16, target: Target) -> bool {
    match target.to_string().chars().last() {
        Some('a') => gpu == target.number(),
        Some('f') => gpu >= target.number() && gpu / 10 == target.number() / 10,
        _ => gpu >= target.number(),
    }
}

/// Machine code holds only within one major version.
fn runs_cubin(gpu: u16, target: Target) -> bool {
    runs_ptx(gpu, target) && gpu / 10 == target.number() / 10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_newest_build_that_it_can_run_and_its_cubin_if_that_fits() {
        let targets = [
            Target::SM_100F,
            Target::SM_80,
            Target::SM_90A,
            Target::SM_75,
        ];
        assert_eq!(best(&targets, 70), None);
        for (gpu, target, has_cubin) in [
            (75, Target::SM_75, true),
            (89, Target::SM_80, true),
            (90, Target::SM_90A, true),
            (103, Target::SM_100F, true),
            (107, Target::SM_100F, true),
            (120, Target::SM_80, false),
            (130, Target::SM_80, false),
        ] {
            assert_eq!(best(&targets, gpu), Some(target), "{gpu}");
            assert_eq!(runs_cubin(gpu, target), has_cubin, "{gpu}");
        }
    }
}
