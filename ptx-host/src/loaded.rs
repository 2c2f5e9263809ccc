//! What generated launchers are made of.

use std::marker::PhantomData;

use ptx_schema::Target;
use ptx_sys::__runtime::Names;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::module::Module;

/// The module for the launchers `K`. Safe code cannot make one of any other PTX.
pub struct Loaded<K>(Module, PhantomData<fn() -> K>);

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
    /// emulator chooses as a Hopper GPU would, and takes the first if that leaves none.
    ///
    /// # Safety
    ///
    /// `K`'s launchers were generated for these builds.
    pub unsafe fn new(
        device: &Device,
        builds: &[(&str, &str)],
        target: Option<Target>,
        types: &[&[TypeCheck]],
    ) -> Result<Self> {
        let mut types = types.iter().copied().flatten();
        if let Some(check) = types.find(|check| check.host.digest() != check.device) {
            return Err(Error::Invalid(check.message.into()));
        }
        let ptx = match target {
            Some(target) => {
                let build = builds.iter().find(|(name, _)| name.parse() == Ok(target));
                let missing = format!("the kernels are not built for {target}: add it in build.rs");
                build.ok_or(Error::Invalid(missing))?.1
            }
            None => choose(device, builds)?,
        };
        Ok(Loaded(device.load(ptx)?, PhantomData))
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

fn choose<'a>(device: &Device, builds: &[(&str, &'a str)]) -> Result<&'a str> {
    let ptx = match device.stream() {
        Some(stream) => {
            let (major, minor) = stream.context().compute_capability()?;
            best(builds, (major * 10 + minor) as u16)
        }
        None => best(builds, Target::SM_90A.number()).or(builds.first().map(|build| build.1)),
    };
    ptx.ok_or_else(|| {
        let targets: Vec<_> = builds.iter().map(|build| build.0).collect();
        Error::Invalid(format!(
            "{device} cannot run kernels built for {}: add its target, or set PTX_DEVICE=emulator",
            targets.join(", ")
        ))
    })
}

fn best<'a>(builds: &[(&str, &'a str)], capability: u16) -> Option<&'a str> {
    let own = Target::ALL
        .iter()
        .rfind(|target| target.number() == capability);
    let runs = |target: Target| match own {
        Some(own) => own.includes(target),
        // A GPU newer than this crate runs the targets that have no suffix.
        None => target.number() <= capability && !target.to_string().ends_with(['a', 'f']),
    };
    let builds = builds
        .iter()
        .filter_map(|&(name, ptx)| Some((name.parse().ok()?, ptx)));
    let runnable = builds.filter(|&(target, _)| runs(target));
    runnable
        .max_by_key(|&(target, _)| target)
        .map(|(_, ptx)| ptx)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gpu_gets_the_newest_build_that_it_can_run() {
        let builds = ["sm_100f", "sm_80", "sm_90a", "sm_75"].map(|name| (name, name));
        let chosen =
            [70, 75, 89, 90, 103, 120, 130].map(|gpu| super::best(&builds, gpu).unwrap_or("none"));
        assert_eq!(
            chosen,
            [
                "none", "sm_75", "sm_80", "sm_90a", "sm_100f", "sm_80", "sm_80"
            ]
        );
    }
}
