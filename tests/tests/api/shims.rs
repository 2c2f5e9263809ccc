//! Every shim compiles and assembles for the oldest target that its function claims.

use std::collections::{BTreeMap, HashSet};

use ptx_generator::internal::symbol;
use ptx_schema::Target;
use ptx_schema::function::embedded;
use ptx_toolchain::{CudaVersion, Ptxas};
use rayon::prelude::*;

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
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    // With the pinned toolkit, the tests of `cuda_ptx` cover that module.
    let is_covered = |name| name == "cuda_ptx" && cuda.version() == CudaVersion::PINNED;
    for module in embedded().iter().filter(|it| !is_covered(&it.name)) {
        for function in &module.functions {
            let mut targets = function.targets.iter();
            if let Some(oldest) = targets.find(|&target| cuda.check_target(target).is_ok())
                && function.needs <= Some(cuda.version().ptx())
            {
                let batch = batches.entry((&module.name, oldest)).or_default();
                batch.push(symbol(module, function));
            }
        }
    }
    let count: usize = batches.values().map(Vec::len).sum();
    println!("{count} shims with {cuda}");
    assert!(count > 2000);

    let batches = Vec::from_iter(batches).into_par_iter().with_max_len(1);
    batches.for_each(|((module, target), symbols)| {
        let cubin = ptx_build::compile_shims(&folder, &symbols, target)
            .map_err(|error| error.to_string())
            .and_then(|ptx| assemble_object(&ptx, target))
            .unwrap_or_else(|error| panic!("{module} for {target}: {error}"));
        let names: HashSet<_> = cubin.split(|byte| *byte == 0).collect();
        for symbol in symbols {
            assert!(
                names.contains(symbol.as_bytes()),
                "the cubin lacks {symbol}"
            );
        }
    });
}
