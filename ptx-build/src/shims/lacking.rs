//! Finds the functions of `ptx-sys` that another toolkit than the pinned one lacks.

use std::collections::BTreeSet;
use std::path::Path;

use fs_err as fs;
use ptx_toolchain::{Cuda, Translation};

use super::folder::opened_shim;
use crate::error::Result;

/// The shims of `ptx-sys` that each stand for some inline assembly.
const ASSEMBLY_SHIMS: &str = "cuda_ptx.cu";

/// Fails with the names of those that nvcc refused or left empty.
pub fn check(
    outcome: &ptx_toolchain::Result<Translation>,
    file: &Path,
    symbols: &[String],
    cuda: &Cuda,
) -> Result<()> {
    let lacking = match outcome {
        Ok(output) if file.ends_with(ASSEMBLY_SHIMS) => hollow(&output.ptx, symbols),
        Err(ptx_toolchain::Error::Program { output, .. }) => blamed(output, file)?,
        _ => BTreeSet::new(),
    };
    match lacking.is_empty() {
        true => Ok(()),
        false => Err(cuda.lacks_pinned(&rust_paths(file, &lacking)).into()),
    }
}

/// The shims of `file` that hold a line which nvcc's `complaints` name.
fn blamed(complaints: &str, file: &Path) -> Result<BTreeSet<String>> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let numbers = complaints.lines().filter_map(|line| {
        let place = match line.split_once("): error") {
            Some((place, _)) => place.rsplit_once('(')?,
            None => {
                let (number, path) = line.split_once("at line ")?.1.split_once(" of ")?;
                (path.trim_end(), number)
            }
        };
        place.0.ends_with(&*name).then(|| place.1.parse().ok())?
    });
    let text = fs::read_to_string(file)?;
    let shim_at = |number: usize| text.lines().take(number).filter_map(opened_shim).last();
    Ok(numbers.filter_map(shim_at).map(str::to_owned).collect())
}

/// Those of `symbols` whose PTX has no inline assembly. A header's guards may leave a function empty
/// without a word, as those of CUDA 13.2 do for `tcgen05.mma.kind::i8`.
fn hollow(ptx: &str, symbols: &[String]) -> BTreeSet<String> {
    let bodies = ptx.split(".visible .func").skip(1);
    let bodies = bodies.filter(|body| !body.contains("// begin inline asm"));
    let heads = bodies.filter_map(|body| body.lines().next());
    let words = heads.flat_map(|head| head.split([' ', '(']).map(str::to_owned));
    words.filter(|word| symbols.contains(word)).collect()
}

/// The wrappers of `ptx-sys` in front of `symbols`, whose shims are in `file`.
fn rust_paths(file: &Path, symbols: &BTreeSet<String>) -> String {
    let module = file.file_stem().unwrap_or_default().to_string_lossy();
    let (shim, wrapper) = (format!("ptx_{module}_"), format!("ptx_sys::{module}::"));
    let paths = symbols
        .iter()
        .map(|symbol| symbol.replacen(&shim, &wrapper, 1));
    let each = if symbols.len() > 1 { "each of " } else { "" };
    format!("{each}`{}`", Vec::from_iter(paths).join("`, `"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shim_without_its_instruction_is_found() {
        let ptx = ".visible .func  (.param .b32 func_retval0) whole(\n)\n{ // begin inline asm\n}\n\
                   .visible .func empty()\n{\nret;\n}\n.visible .func helper(\n)\n{\n}";
        let hollow = super::hollow(ptx, &["whole".into(), "empty".into()]);
        assert_eq!(Vec::from_iter(hollow), ["empty"]);
    }
}
