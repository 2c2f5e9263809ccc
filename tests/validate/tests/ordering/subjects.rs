//! The calls to check, and what each of them promises.

use std::collections::HashSet;

use ptx_harness::source::statement;
use ptx_schema::Target;
use ptx_schema::function::{self, Function};
use ptx_schema::instruction::{Mnemonic, Space, Variant, embedded};

use crate::demand::{Demand, ordering, scope};

pub const TARGET: Target = Target::SM_90A;

/// One call in Rust.
#[derive(Clone)]
pub struct Subject {
    /// It takes its operands from the pointer `p`.
    pub statement: String,
    /// The instruction that it is, or acts as.
    pub mnemonic: Mnemonic,
    pub demand: Demand,
}

impl Subject {
    fn of_variant(variant: &Variant) -> Option<Self> {
        Some(Self {
            demand: Demand::of(&variant.mnemonic)?,
            statement: statement(variant, 0),
            mnemonic: variant.mnemonic.clone(),
        })
    }

    fn of_function(module: &str, function: &Function, mnemonic: &str) -> Option<Self> {
        let (mnemonic, name) = (Mnemonic::new(mnemonic), &function.name);
        let arguments = "get(p), ".repeat(function.inputs().count());
        // A wrapper promises what its C++ tags say, such as `sem_release` and `scope_cta`.
        let words = function.call.split([':', ',', ')']);
        let tags =
            words.filter_map(|word| word.strip_prefix("sem_").or(word.strip_prefix("scope_")));
        Some(Self {
            demand: Demand::of(&mnemonic)?.with(tags),
            statement: format!("put(p, {module}::{name}({arguments}));"),
            mnemonic,
        })
    }
}

/// What is left of a mnemonic without its operation, its type and its hints.
fn kind(mnemonic: &Mnemonic) -> String {
    let is_all_telling = matches!(mnemonic.opcode(), "fence" | "membar" | "barrier");
    let is_named_twice = matches!(mnemonic.opcode(), "mbarrier" | "multimem");
    let is_telling = |&(at, modifier): &(usize, &str)| {
        is_all_telling
            || is_named_twice && at == 0
            || matches!(modifier, "async" | "mmio")
            || ordering(modifier).is_some()
            || scope(modifier).is_some()
            || Space::named(modifier).is_some()
    };
    let telling = mnemonic.modifiers().enumerate().filter(is_telling);
    let opcode = mnemonic.opcode().to_owned();
    telling.fold(opcode, |kind, (_, modifier)| kind + "." + modifier)
}

/// A `ptx!` call for each combination of opcode, ordering, scope and state space.
pub fn instructions() -> Vec<Subject> {
    let entries = embedded::entries().map(|(_, entry)| entry);
    let entries = entries.filter(|entry| {
        entry.availability.targets.contains(TARGET)
            && Demand::of(&entry.variant(0).mnemonic).is_some()
    });
    let (mut subjects, mut seen) = (Vec::new(), HashSet::new());
    for entry in entries {
        let pattern = entry.pattern();
        let is_new = |&index: &usize| seen.insert(kind(&pattern.spell(&pattern.choice(index))));
        let new = (0..pattern.count()).filter(is_new);
        subjects.extend(new.filter_map(|index| Subject::of_variant(&entry.variant(index))));
    }
    subjects
}

fn functions() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let modules = function::embedded().iter();
    let all = modules.flat_map(|module| module.functions.iter().map(|each| (&*module.name, each)));
    all.filter(|(_, function)| function.targets.contains(TARGET))
}

/// The functions of `cuda_ptx` that name an ordering or a scope, or have one by default.
pub fn wrappers() -> Vec<Subject> {
    let subject = |(module, function): (_, &Function)| {
        let subject = Subject::of_function(module, function, function.ptx.as_ref()?)?;
        (!matches!(subject.mnemonic.opcode(), "ld" | "st")).then_some(subject)
    };
    functions().filter_map(subject).collect()
}

/// CUDA C++'s atomics and fences, whose names give their scope.
pub fn intrinsics() -> Vec<Subject> {
    let subject = |(module, function): (_, &Function)| {
        let mut words = function.name.split('_');
        let instruction = match words.next()? {
            "threadfence" => "fence.sc",
            name if name.starts_with("atomic") => "atom.relaxed",
            _ => return None,
        };
        let scope = match words.next() {
            Some("block") => "cta",
            Some("cluster") => "cluster",
            Some("system") => "sys",
            _ => "gpu",
        };
        Subject::of_function(module, function, &format!("{instruction}.{scope}"))
    };
    functions().filter_map(subject).collect()
}
