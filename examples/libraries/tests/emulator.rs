//! Each kernel's SASS and stack beside its twin's. `--nocapture` shows them.

use std::collections::BTreeMap;

use ptx_build::Target;
use ptx_toolchain::{Ptxas, Tools};

ptx_host::include_kernels!(libraries_kernels);

/// Each kernel's instructions and bytes of stack.
fn cost(ptx: &str) -> BTreeMap<String, (usize, u32)> {
    let ptxas = Ptxas::new(&Tools::new().cuda().unwrap(), Target::SM_90).verbose();
    let (kernels, sass) = (
        ptxas.run(ptx).unwrap().kernels(),
        ptx_harness::sass(ptx).unwrap(),
    );
    let each = kernels.into_iter();
    each.map(|it| (it.kernel.clone(), (sass[&it.kernel].len(), it.stack_bytes)))
        .collect()
}

#[test]
fn each_kernel_is_within_two_percent_of_its_twin_and_has_no_more_local_memory() {
    let rust = cost(Kernels::PTX[0].1);
    let cpp = cost(include_str!(concat!(env!("OUT_DIR"), "/twins.ptx")));
    assert!(rust.keys().eq(cpp.keys()) && rust.len() == 10);
    let mut over = Vec::new();
    for ((kernel, (ours, our_stack)), (theirs, their_stack)) in rust.iter().zip(cpp.values()) {
        println!(
            "{kernel}: {ours} instructions and {our_stack} bytes; in C++, {theirs} and {their_stack}"
        );
        if 100 * ours > 102 * theirs || our_stack > their_stack {
            over.push(kernel);
        }
    }
    assert_eq!(over, [""; 0]);
}

#[test]
fn the_manual_has_the_build_scripts_recipes() {
    let manual = include_str!("../../../docs/guide/libraries.md");
    let strings = include_str!("../kernels/build.rs")
        .split('"')
        .skip(1)
        .step_by(2);
    let missing = Vec::from_iter(strings.filter(|it| !manual.contains(it)));
    assert_eq!(missing, [""; 0]);
}
