//! The disassembler of SASS. No build needs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use ptx_schema::Target;

use crate::cuda::{PROGRAM_FOLDERS, check_supported, program_version};
use crate::error::Result;
use crate::install::Package;
use crate::process::stdout;
use crate::tools::{Tools, folder_holding};

/// nvdisasm.
#[derive(Clone, Debug)]
pub struct Nvdisasm {
    program: PathBuf,
}

impl Nvdisasm {
    /// The program.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The code of `cubin`.
    pub fn listing(&self, cubin: &[u8]) -> Result<String> {
        self.run(cubin, &["--print-code", "--no-dataflow"])
    }

    /// The code of `cubin`, with each instruction's source line and the calls that inlined it.
    pub fn listing_with_lines(&self, cubin: &[u8]) -> Result<String> {
        let flags = ["--print-code", "--no-dataflow", "--print-line-info-inline"];
        self.run(cubin, &flags)
    }

    /// The listing of bare instruction words.
    pub fn listing_of_words(&self, words: &[u128], target: Target) -> Result<String> {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.run(&bytes, &["--binary", &format!("SM{}", target.number())])
    }

    fn run(&self, input: &[u8], flags: &[&str]) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, input)?;
        stdout(Command::new(&self.program).args(flags).arg(file.path()))
    }
}

impl Tools {
    /// nvdisasm. 12.9 and any 13.x fit.
    #[doc(hidden)]
    pub fn nvdisasm(&self) -> Result<Nvdisasm> {
        let package = Package {
            title: "nvdisasm 13.5.37 (5 MB)".into(),
            folder: "nvdisasm-13.5.37".into(),
            conda: Vec::new(),
            with_dependencies: false,
            wheels: &["nvidia-cuda-nvdisasm==13.5.37"],
            by_hand: "install CUDA 13 and set CUDA_HOME to its folder",
        };
        self.find(&package, self.toolkit_folders("nvdisasm"), |folder| {
            let program = folder_holding(folder, PROGRAM_FOLDERS, "nvdisasm")?.join("nvdisasm");
            check_supported(program_version(&program)?, folder)?;
            Ok(Nvdisasm { program })
        })
    }
}
