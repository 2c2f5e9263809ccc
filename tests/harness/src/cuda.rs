//! NVIDIA's tools, on text.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use ptx_schema::Target;
use ptx_toolchain::{Cuda, Nvcc, Nvdisasm, Ptxas, key, write_atomically};

use crate::carried::carried;
use crate::places::{scratch, tools};

static CUDA: LazyLock<Cuda> = LazyLock::new(|| tools().cuda().unwrap());
static NVDISASM: LazyLock<Nvdisasm> = LazyLock::new(|| tools().nvdisasm().unwrap());

/// nvcc, for a test that sets flags of its own.
pub fn compiler(target: Target) -> Nvcc {
    Nvcc::new(tools(), &CUDA, target).unwrap()
}

/// The PTX that nvcc makes of `source`. It is cached by that text, whatever the text includes.
pub fn nvcc(source: &str, target: Target) -> Result<String, String> {
    carried((source, target), || cached_nvcc(source, target))
}

fn cached_nvcc(source: &str, target: Target) -> Result<String, String> {
    let name = key([source, &target.to_string(), &CUDA.version().to_string()]);
    let cached = scratch().join(format!("nvcc/{name}.ptx"));
    if let Ok(ptx) = fs::read_to_string(&cached) {
        return Ok(ptx);
    }
    let ptx = compiler(target).ptx(source).map_err(|e| e.to_string())?;
    write_atomically(cached, &ptx).unwrap();
    Ok(ptx)
}

/// The cubin of `ptx`, for the module's own `.target`.
pub fn assemble(ptx: &str) -> Result<Vec<u8>, String> {
    ptxas(ptx)?.assemble(ptx).map_err(|e| e.to_string())
}

/// The same, with the functions that no kernel calls compiled too.
pub fn assemble_functions(ptx: &str) -> Result<Vec<u8>, String> {
    let ptxas = ptxas(ptx)?.relocatable();
    ptxas.assemble(ptx).map_err(|e| e.to_string())
}

fn ptxas(ptx: &str) -> Result<Ptxas, String> {
    let target = ptx
        .lines()
        .find_map(|line| line.trim().strip_prefix(".target"));
    let target = target.and_then(|words| words.trim().split([',', ' ']).next());
    let target = target.ok_or("the module has no `.target`")?;
    Ok(Ptxas::new(
        &CUDA,
        target.parse().map_err(|_| "unknown target")?,
    ))
}

/// Each kernel's instructions, with those of the functions it calls, but no padding.
pub fn sass(ptx: &str) -> Result<BTreeMap<String, Vec<String>>, String> {
    let listing = NVDISASM.listing(&assemble(ptx)?).unwrap();
    let mut kernels: Vec<(String, Vec<String>)> = Vec::new();
    for line in listing.lines().map(str::trim) {
        if let Some(name) = line
            .strip_prefix(".text.")
            .and_then(|l| l.strip_suffix(':'))
        {
            kernels.push((name.to_owned(), Vec::new()));
        } else if let Some((_address, rest)) =
            line.strip_prefix("/*").and_then(|l| l.split_once("*/"))
            && let Some((instruction, _)) = rest.split_once(';')
            && let Some((_, code)) = kernels.last_mut()
        {
            code.push(instruction.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
    for (_, code) in &mut kernels {
        code.retain(|instruction| instruction != "NOP");
        code.pop_if(|last| last.starts_with("BRA"));
    }
    Ok(kernels.into_iter().collect())
}
