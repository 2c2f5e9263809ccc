//! `cargo ptx run --profile`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ptx_host::emulator::Profile;
use ptx_toolchain::{AtomicFile, Tools};

use crate::asm::ptxas_for;

/// They are prepared before the launch, so that a bad path costs no run.
pub struct ProfileFiles(Vec<(PathBuf, AtomicFile)>);

impl ProfileFiles {
    pub fn create(path: &Path) -> Result<Self> {
        let files = Profile::paths(path)
            .into_iter()
            .map(|path| Ok((path.clone(), AtomicFile::create(path)?)));
        files.collect::<Result<_>>().map(ProfileFiles)
    }

    /// Shows the worst lines, and writes the files. `ptx` is the text of `module`.
    pub fn write(self, mut profile: Profile, module: &Path, ptx: &str) -> Result<()> {
        let lines = profile
            .kernels
            .iter_mut()
            .flat_map(|kernel| &mut kernel.lines);
        for line in lines.filter(|line| line.file.is_none()) {
            line.file = Some(module.display().to_string());
        }
        if let Err(error) = add_registers(&mut profile, ptx) {
            eprintln!("note: the profile has no registers or occupancy: {error:#}");
        }
        eprint!("{profile}");
        for (path, file) in self.0 {
            file.commit(profile.contents(&path).as_bytes())?;
        }
        Ok(())
    }
}

fn add_registers(profile: &mut Profile, ptx: &str) -> Result<()> {
    let ptxas = ptxas_for(&Tools::new().downloads(false), &ptx.parse()?)?;
    let report = ptxas.verbose().run(ptx)?;
    anyhow::ensure!(
        report.cubin.is_some(),
        report.failure(|message| message.text.clone())
    );
    for usage in report.kernels() {
        let kernels = profile
            .kernels
            .iter_mut()
            .filter(|kernel| kernel.symbol == usage.kernel);
        kernels.for_each(|kernel| kernel.set_registers(usage.registers));
    }
    Ok(())
}
