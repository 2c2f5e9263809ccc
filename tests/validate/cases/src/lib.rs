//! A test kernel, with its inputs, for every instruction and function of the catalogue.
//!
//! A [`Case`] is scaffolding in plain PTX around calls of the instruction under test. It must not
//! know how those calls are bound, or what a GPU answered.

mod form;
mod function;
mod input;
mod kernel;
mod program;
mod scenario;
mod single_call;
mod subject;
mod trial;

use ptx_schema::{PtxVersion, Target};

pub use form::Form;
pub use function::Function;
pub use program::{KERNEL, Program, Step};
pub use ptx_records::Digest;
pub use scenario::literals::{Literal, LiteralError, cases as literal_cases};
pub use subject::Subject;
pub use trial::{Ending, Expected, Outcome, Shape, Trial};

/// The target of the GPUs that records come from.
pub const HARDWARE: Target = Target::SM_90A;

/// One kernel and how to run it.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its first call, and what tells it from other cases with that call.
    pub name: String,
    /// What it is compiled for.
    pub target: Target,
    /// The kernel.
    pub program: Program,
    /// Its launch and buffers.
    pub trial: Trial,
}

impl Case {
    /// A module in which the kernel `case` has the catalogue's own text for each call. With
    /// a function for its call, it only describes the kernel.
    pub fn module(&self) -> String {
        let kernel = self.program.ptx("case", &self.trial);
        format!(
            ".version {}\n.target {}\n.address_size 64\n{kernel}",
            self.version(),
            self.target
        )
    }

    /// The version of PTX that its module declares.
    pub fn version(&self) -> PtxVersion {
        let calls = self.program.calls().into_iter();
        let least = PtxVersion::CUDA_13.max(self.target.first_version());
        calls.fold(least, |least, it| {
            least.max(it.variant.availability.version)
        })
    }
}
