//! Headers to schema to crates: the whole of `cargo xtask regenerate`.

mod changes;
mod released;

use std::path::PathBuf;

use ptx_schema::function::Module;
use ptx_toolchain::{Cuda, Tools};

use crate::cuda_ptx::{self, Library};
use crate::output::{Error, Output, Result};
use crate::sass::{self, Measurer};
use crate::{api, isa};
use released::Released;

pub use changes::Changes;

/// The command that generated files name in their first line.
pub const COMMAND: &str = "cargo xtask regenerate";

/// One half of the generated files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The instruction catalogue behind `ptx!`.
    Instructions,
    /// The function catalogue, the wrappers and their shims.
    Functions,
}

/// What to read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The repository, whose checked-in catalogue keeps names stable.
    pub repository: PathBuf,
    /// A toolkit to read instead of the pinned one.
    pub cuda: Option<PathBuf>,
    /// A folder that holds `cuda/ptx`, to read instead of the toolkit's own.
    pub cccl: Option<PathBuf>,
    /// Generates this part alone, and leaves the other as it is.
    pub only: Option<Part>,
}

/// What a run produced.
#[derive(Debug)]
pub struct Generated {
    /// The files that belong below the repository's root.
    pub output: Output,
    /// With another toolkit or CCCL, how they differ from the checked-in catalogue.
    pub changes: Option<Changes>,
}

/// Reads everything, and writes nothing yet.
pub fn generate(options: &Options) -> Result<Generated> {
    let (repository, tools) = (&*options.repository, Tools::pinned());
    let pinned = options.cuda.is_none() && options.cccl.is_none();
    let other = options
        .cuda
        .as_ref()
        .map(Cuda::at)
        .transpose()
        .map_err(Error::new)?;
    // The pinned ptxas judges every run, so an older toolkit drops no instruction.
    let pinned_cuda = tools.cuda().map_err(Error::new)?;
    let cuda = other.as_ref().unwrap_or(&pinned_cuda);
    let cccl = options.cccl.clone().unwrap_or_else(|| cuda.cccl());
    let released = Released::read(repository)?;
    let wrappers = released
        .modules
        .iter()
        .find(|module| module.name == cuda_ptx::MODULE);
    let old_cccl = tools.old_cccl().map_err(Error::new)?;
    let library = Library::read(&[&old_cccl, &cccl], wrappers.unwrap_or(&Module::default()))?;
    let measurer = Measurer {
        repository,
        tools: &tools,
        cuda: pinned.then_some(&pinned_cuda),
    };
    let mut output = Output::new(COMMAND);
    let mut changes = (!pinned).then(Changes::default);

    let (entries, opcodes) = if options.only == Some(Part::Functions) {
        (released.entries, measurer.released_instructions()?)
    } else {
        let catalogue = isa::generate(
            repository,
            library.variants(),
            pinned,
            &pinned_cuda,
            &mut output,
        )?;
        let entries: Vec<_> = catalogue
            .entries()
            .map(|(_, entry)| entry.clone())
            .collect();
        if let Some(changes) = &mut changes {
            changes.compare_instructions(&released.entries, &entries);
        }
        let opcodes = measurer.instructions(entries.iter(), &mut output)?;
        (entries, opcodes)
    };

    if options.only != Some(Part::Instructions) {
        let clang = tools.clang().map_err(Error::new)?;
        let sources = api::Sources {
            cuda,
            cccl: &cccl,
            old_cub: &tools.old_cub().map_err(Error::new)?,
            clang: &clang,
        };
        let mut modules = api::read(&sources, pinned, repository, &mut output)?;
        measurer.functions(&mut modules, &mut output)?;
        modules.push(library.module(&entries, &opcodes));
        if let Some(changes) = &mut changes {
            changes.compare_modules(&released.modules, &modules);
        }
        api::emit(&modules, &clang, &mut output)?;
    }
    if options.only.is_none() {
        output.own(sass::CATALOGUE);
    }
    Ok(Generated { output, changes })
}
