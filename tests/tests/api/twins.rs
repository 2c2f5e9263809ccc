//! Batches of one-call kernels, compiled from Rust and from CUDA C++.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ptx_generator::internal::{Layouts, twin};
use ptx_schema::function::{Function, Module, embedded};
use ptx_schema::{Target, TargetSet};

/// Set this variable to `all` to test every function where a sample would do, or to the names of
/// some modules to test all of those and nothing else.
const SELECTION: &str = "PTX_TEST_FUNCTIONS";

pub static LAYOUTS: LazyLock<Layouts> = LazyLock::new(|| Layouts::new(embedded()));

/// Some functions of one module, and a target that has them all.
pub struct Batch {
    pub module: &'static Module,
    pub functions: Vec<&'static Function>,
    pub target: Target,
}

pub fn module(name: &str) -> &'static Module {
    let mut modules = embedded().iter();
    modules.find(|module| module.name == name).unwrap()
}

/// Hopper if it is among `targets`, or else the oldest that has the most instructions.
fn preferred_target(targets: TargetSet) -> Target {
    let preferred = [
        "sm_90a", "sm_100a", "sm_103a", "sm_107a", "sm_110a", "sm_120a",
    ]
    .map(ptx_tests::target);
    let mut candidates = preferred.into_iter().chain(targets.iter());
    candidates.find(|target| targets.contains(*target)).unwrap()
}

/// A seeded sample of one function in `one_in`, unless [`SELECTION`] is set.
pub fn sample(one_in: u64) -> Vec<Batch> {
    let selection = std::env::var(SELECTION).ok();
    let batches = batches(|module, function| {
        // By name, so that adding a function leaves the others' lot as it is.
        let name = function.name.bytes();
        let seed = name.fold(0u64, |sum, byte| sum.wrapping_mul(131) ^ u64::from(byte));
        let is_wanted = match &selection {
            Some(names) => names
                .split(',')
                .any(|name| name == "all" || name == module.name),
            None => fastrand::Rng::with_seed(seed).u64(..one_in) == 0,
        };
        is_wanted.then(|| preferred_target(function.targets))
    });
    assert!(!batches.is_empty(), "{SELECTION} names no module");
    batches
}

/// The functions for which `target_of` names a target, by module and that target.
pub fn batches(target_of: impl Fn(&Module, &Function) -> Option<Target>) -> Vec<Batch> {
    let mut batches = Vec::new();
    for module in embedded() {
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for function in &module.functions {
            if let Some(target) = target_of(module, function) {
                by_target.entry(target).or_default().push(function);
            }
        }
        let batch = |(target, functions)| Batch {
            module,
            functions,
            target,
        };
        batches.extend(by_target.into_iter().map(batch));
    }
    batches
}

impl Batch {
    pub fn path(&self, function: &Function) -> String {
        format!("{}::{}", self.module.name, function.name)
    }

    /// The kernels from Rust, then those from C++.
    pub fn ptx(&self) -> [String; 2] {
        [self.rust_ptx(), self.cuda_ptx()]
    }

    pub fn rust_ptx(&self) -> String {
        let kernels = self
            .functions
            .iter()
            .map(|f| twin::rust_kernel(self.module, f, &LAYOUTS));
        let source = twin::RUST_PRELUDE.to_owned() + &kernels.collect::<String>();
        self.unwrap(ptx_tests::build(&source, self.target))
    }

    fn cuda_ptx(&self) -> String {
        // Our own headers lie beside the shims. They are pasted in, as PTX is cached by its source.
        let shims = ptx_tests::repository().join("ptx-sys/shims");
        let paste = |line: &String| match line.strip_prefix("#include \"") {
            Some(name) => std::fs::read_to_string(shims.join(name.trim_end_matches('"'))).unwrap(),
            None => line.clone(),
        };
        let module = Module {
            name: self.module.name.clone(),
            prelude: self.module.prelude.iter().map(paste).collect(),
            ..Module::default()
        };
        let source = twin::source(&module, self.functions.iter().copied(), &LAYOUTS);
        self.unwrap(ptx_tests::nvcc(&source, self.target))
    }

    pub fn unwrap<T>(&self, result: Result<T, impl std::fmt::Display>) -> T {
        result.unwrap_or_else(|error| panic!("{} for {}: {error}", self.module.name, self.target))
    }
}
