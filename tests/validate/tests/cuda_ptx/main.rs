//! `cuda::ptx` three ways: NVIDIA's C++ function, `ptx!`, and the wrapper with its shim.

mod case;
mod trace;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ptx_cases::Digest;
use ptx_generator::internal::{CUDA_PTX_MODULE, Library};
use ptx_harness::{assemble, build, nvcc, sass};
use ptx_schema::Target;
use ptx_schema::function::{self, Module};
use ptx_schema::instruction::Wrapper;
use ptx_toolchain::Tools;
use ptx_validate::{Binding, source};

use case::Case;
use trace::Trace;

/// Between them these have every function of `cuda::ptx`.
const TARGETS: [&str; 3] = ["sm_90a", "sm_100a", "sm_107a"];

static WRAPPERS: LazyLock<&Module> = LazyLock::new(|| {
    let mut modules = function::embedded().iter();
    modules
        .find(|module| module.name == CUDA_PTX_MODULE)
        .unwrap()
});

/// Without `PTX_TEST_FUNCTIONS`, one statement in this many is compiled.
const SAMPLE: u64 = 3;

fn is_full_run() -> bool {
    std::env::var_os("PTX_TEST_FUNCTIONS").is_some()
}

/// One case for each `asm` statement, under the first target that has it.
static CASES: LazyLock<BTreeMap<Target, Vec<Case>>> = LazyLock::new(|| {
    let tools = Tools::pinned();
    let (old, new) = (tools.old_cccl().unwrap(), tools.cuda().unwrap().cccl());
    let library = Library::read(&[&old, &new], &WRAPPERS).unwrap();
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for (index, (variant, call)) in library.examples().enumerate() {
        let case = Case::new(format!("case{index}"), &WRAPPERS, variant, call);
        let has_wrapper = matches!(case.form.variant.wrapper, Wrapper::Function(_));
        assert_eq!(
            case.wrapper.is_some(),
            has_wrapper,
            "{}",
            case.call.model.call
        );
        let targets = case.wrapper.unwrap_or(case.call).model.targets;
        let mut candidates = TARGETS.iter().map(|name| name.parse().unwrap());
        let first = candidates.find(|&each| targets.contains(each));
        let lot = u64::from(Digest::of([case.call.model.call.as_bytes()]));
        if is_full_run() || lot % SAMPLE == 0 {
            let cases = cases.entry(first.expect("a target has it"));
            cases.or_default().push(case);
        }
    }
    let count = cases.values().flatten().count();
    assert!(count == library.statements().count() || !is_full_run() && count > 800);
    cases
});

/// What nvcc emits for each C++ call.
static EXPECTED: LazyLock<BTreeMap<String, Trace>> = LazyLock::new(|| {
    let mut expected = BTreeMap::new();
    for (&target, cases) in CASES.iter() {
        let kernels: String = cases
            .iter()
            .map(|it| it.source(&Binding::Cpp(it.call), target))
            .collect();
        let module = nvcc(
            &(source::prelude(&Binding::Cpp(cases[0].call)) + &kernels),
            target,
        )
        .unwrap();
        for (case, mut traces) in trace::each(&module, cases.iter()) {
            assert_eq!(traces.len(), 1, "{}", case.call.model.call);
            expected.insert(case.kernel.clone(), traces.remove(0));
        }
    }
    expected
});

fn assembled(kernels: impl Iterator<Item = String>, target: Target) -> String {
    let source: String = [source::prelude(&Binding::Macro)]
        .into_iter()
        .chain(kernels)
        .collect();
    let module = build(&source, target).unwrap_or_else(|error| panic!("{error:.6000}"));
    assemble(&module).unwrap_or_else(|error| panic!("{error:.6000}"));
    module
}

#[test]
fn the_macro_emits_what_nvcc_emits() {
    for (&target, cases) in CASES.iter() {
        let module = assembled(
            cases.iter().map(|it| it.source(&Binding::Macro, target)),
            target,
        );
        for (case, traces) in trace::each(&module, cases.iter()) {
            assert_eq!(
                traces,
                [EXPECTED[&case.kernel].clone()],
                "{}",
                case.call.model.call
            );
        }
    }
}

#[test]
fn each_wrapper_emits_what_nvcc_emits() {
    let mut checked = 0;
    for (&target, cases) in CASES.iter() {
        let wrapped = || cases.iter().filter(|case| case.wrapper.is_some());
        let kernel = |it: &Case| it.source(&Binding::Wrapper(it.wrapper.unwrap()), target);
        let module = assembled(wrapped().map(kernel), target);
        assert!(!module.contains("call.uni"), "a shim was not spliced in");
        for (case, traces) in trace::each(&module, wrapped()) {
            // A shim has a branch for each value of an immediate that it is passed.
            let branches = case.wrapper.unwrap().model.call.ends_with("__trap()");
            assert!(
                traces.len() == 1 || branches,
                "{}: {traces:?}",
                case.call.model.name
            );
            let expected = &EXPECTED[&case.kernel];
            assert!(
                traces.contains(expected),
                "{}: {traces:?} lacks {expected:?}",
                case.call.model.name
            );
            checked += 1;
        }
    }
    assert!(checked == WRAPPERS.functions.len() || !is_full_run() && checked > 800);
}

#[test]
fn a_constant_immediate_selects_its_branch_at_no_cost() {
    let kernel = |name: &str, call: &str| {
        format!(
            "#[kernel] pub unsafe fn {name}(map: u64, value: u32) {{ let map = Global::<core::ffi::c_void>::from_addr(map); {call}; }}\n"
        )
    };
    let kernels = (0..5).flat_map(|ord| {
        [
            kernel(
                &format!("wrapper{ord}"),
                &format!("cuda_ptx::tensormap_replace_box_dim_global(map, {ord}, value)"),
            ),
            kernel(
                &format!("macro{ord}"),
                &format!(
                    "ptx!(\"tensormap.replace.tile.box_dim.global.b1024.b32\", map, {ord}, value)"
                ),
            ),
        ]
    });
    let code = sass(&assembled(kernels, Target::SM_90A)).unwrap();
    for ord in 0..5 {
        assert_eq!(code[&format!("wrapper{ord}")], code[&format!("macro{ord}")]);
    }
    assert_ne!(code["wrapper0"], code["wrapper1"]);
}

#[test]
fn barriers_and_collectives_stay_convergent_through_shims() {
    let source = r#"
        #[inline(never)]
        unsafe fn helper() { cuda_ptx::barrier_cluster_arrive(); cuda_ptx::barrier_cluster_wait(); }
        macro_rules! guarded {
            ($name:ident, $collective:expr) => {
                #[kernel]
                pub unsafe fn $name(data: *mut u32, n: u32) {
                    let i = cuda_ptx::get_sreg_tid_x();
                    if i < n { data.add(i as usize).write_volatile(1); }
                    $collective;
                    if i < n { data.add(i as usize).write_volatile(2); }
                }
            };
        }
        guarded!(direct, cuda_ptx::barrier_cluster_wait_acquire());
        guarded!(shuffle, cuda_ptx::shfl_sync_idx(7, 0, 31, u32::MAX));
        guarded!(out_of_line, helper());
    "#;
    let module = assembled([source.to_owned()].into_iter(), Target::SM_90A);
    for once in [
        "barrier.cluster.wait.acquire",
        "shfl.sync.idx.b32",
        "barrier.cluster.arrive",
        "call.uni",
    ] {
        assert_eq!(module.matches(once).count(), 1, "{once} in\n{module}");
    }
}

#[test]
fn a_wrapper_that_the_target_lacks_is_a_rustc_error_only_when_called() {
    let source = |call: &str| {
        format!(
            "{}#[inline] unsafe fn newer() {{ cuda_ptx::tcgen05_wait_ld() }}\n#[kernel] pub unsafe fn run() {{ {call} }}",
            source::prelude(&Binding::Macro)
        )
    };
    build(&source(""), Target::SM_90A).unwrap();
    let error = build(&source("newer()"), Target::SM_90A).unwrap_err();
    for part in ["error[E0080]", "tcgen05_wait_ld", "sm_90a", "sm_100a"] {
        assert!(error.contains(part), "{part} in\n{error}");
    }
}
