//! Every shim compiles and assembles for the oldest target that its function claims.

use ptx_generator::internal::symbol;
use ptx_schema::Target;
use ptx_toolchain::{CudaVersion, Ptxas};
use rayon::prelude::*;

use crate::twins::batches;

/// Relocatable code, since ptxas otherwise drops every function that no kernel calls.
fn assemble_object(ptx: &str, target: Target) -> Result<Vec<u8>, String> {
    let ptxas = Ptxas::new(&ptx_tests::tools().cuda().unwrap(), target);
    let object = ptxas.relocatable().flag("-O1").assemble(ptx);
    object.map_err(|error| error.to_string())
}

/// `.ci/toolkits` runs this with each supported toolkit.
#[test]
fn every_shim_assembles_for_its_oldest_target() {
    let folder = ptx_tests::repository().join("ptx-sys/shims");
    let cuda = ptx_tests::tools().cuda().unwrap();
    let batches = batches(|module, function| {
        // With the pinned toolkit, the tests of `cuda_ptx` cover that module.
        let is_covered = module.name == "cuda_ptx" && cuda.version() == CudaVersion::PINNED;
        let is_too_new = function.needs > Some(cuda.version().ptx());
        let mut targets = function.targets.iter();
        let oldest = targets.find(|&target| cuda.check_target(target).is_ok());
        oldest.filter(|_| !is_covered && !is_too_new)
    });
    assert!(
        batches
            .iter()
            .map(|batch| batch.functions.len())
            .sum::<usize>()
            > 2000
    );
    batches.par_iter().with_max_len(1).for_each(|batch| {
        let symbols: Vec<_> = batch
            .functions
            .iter()
            .map(|f| symbol(batch.module, f))
            .collect();
        let ptx = batch.unwrap(ptx_build::compile_shims(&folder, &symbols, batch.target));
        let cubin = batch.unwrap(assemble_object(&ptx, batch.target));
        let names: std::collections::HashSet<_> = cubin.split(|byte| *byte == 0).collect();
        for symbol in symbols {
            assert!(
                names.contains(symbol.as_bytes()),
                "the cubin lacks {symbol}"
            );
        }
    });
}
