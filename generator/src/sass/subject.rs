//! What is measured, and with what.

use ptx_schema::Target;
use ptx_toolchain::{Cuda, CudaVersion, Nvcc, Nvdisasm, Ptxas, Tools};
use sha2::{Digest, Sha256};

use crate::output::{Error, Result};

/// Changes with the way of measuring, so that everything is measured again.
const METHOD: &str = "1";

/// Something to measure, and the code that it is measured by.
pub(super) struct Subject<T> {
    pub name: String,
    pub fingerprint: String,
    pub code: T,
}

impl<T> Subject<T> {
    pub fn new(name: String, text: &str, code: T) -> Self {
        let hash = Sha256::digest(format!("{METHOD} {} {text}", CudaVersion::PINNED));
        let fingerprint = hash[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        Subject {
            name,
            fingerprint,
            code,
        }
    }
}

/// The tools that measure, set up for sm_90a with line information.
pub(super) struct Compilers {
    pub nvcc: Nvcc,
    pub ptxas: Ptxas,
    pub nvdisasm: Nvdisasm,
}

impl Compilers {
    pub fn new(tools: &Tools, cuda: &Cuda) -> ptx_toolchain::Result<Self> {
        Ok(Compilers {
            nvcc: Nvcc::new(tools, cuda, Target::SM_90A)?.flags(["-lineinfo", "-w"]),
            ptxas: Ptxas::new(cuda, Target::SM_90A).flag("-lineinfo"),
            nvdisasm: tools.nvdisasm()?,
        })
    }

    /// The listing of what a compiler made.
    pub fn disassemble(&self, cubin: ptx_toolchain::Result<Vec<u8>>) -> Result<String> {
        let listing = cubin.and_then(|cubin| self.nvdisasm.listing_with_lines(&cubin));
        listing.map_err(|cause| Error::new(format!("while SASS was measured, {cause}")))
    }
}
