//! A Rust kernel that makes one call costs what its CUDA C++ twin does.

use std::collections::{BTreeMap, HashSet};

use ptx_cases::{Case, Digest, Function};
use ptx_validate::{Binding, source};
use rayon::prelude::*;

use crate::PLAN;

/// Set this variable to `all` to measure every function, or to the names of some modules.
const SELECTION: &str = "PTX_TEST_FUNCTIONS";
/// Without it, one function in this many is measured.
const SAMPLE: u64 = 10;

/// One function's SASS in both languages.
struct Cost {
    path: String,
    rust: Vec<String>,
    cuda: Vec<String>,
}

fn count(code: &[String], opcodes: &[&str]) -> usize {
    let is_one = |word: &str| opcodes.contains(&word.split('.').next().unwrap());
    code.iter()
        .filter(|line| line.split(' ').take(2).any(is_one))
        .count()
}

impl Cost {
    fn excess(&self) -> isize {
        self.rust.len() as isize - self.cuda.len() as isize
    }

    fn is_within_bound(&self) -> bool {
        self.excess() <= 2 || self.excess() * 50 <= self.cuda.len() as isize
    }

    /// Leaves both listings in Cargo's `tmp` folder, to compare.
    fn save(&self) {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cost");
        std::fs::create_dir_all(&folder).unwrap();
        for (language, code) in [("rust", &self.rust), ("cuda", &self.cuda)] {
            let file = folder.join(format!("{}.{language}", self.path.replace("::", ".")));
            std::fs::write(file, code.join("\n") + "\n").unwrap();
        }
    }

    /// What no listed cause excuses.
    fn fault(&self) -> Option<&'static str> {
        let [calls, locals] = [&["CALL"][..], &["LDL", "STL"]]
            .map(|opcodes| (count(&self.rust, opcodes), count(&self.cuda, opcodes)));
        if calls.0 > calls.1 {
            Some("has a call that its twin lacks")
        } else if locals.0 > 0 && locals.1 == 0 {
            Some("uses local memory, unlike its twin")
        } else {
            None
        }
    }
}

/// The chosen functions, each with a kernel of one call, in batches of one module and one target.
fn batches() -> Vec<Vec<(Function, Case)>> {
    let selection = std::env::var(SELECTION).ok();
    let is_wanted = |function: &Function| match &selection {
        Some(names) => (names.split(',')).any(|it| it == "all" || it == function.module.name),
        // By name, so that adding a function leaves the others' lot as it is.
        None => u64::from(Digest::of([function.path().as_bytes()])) % SAMPLE == 0,
    };
    let (mut batches, mut seen) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
    for job in &PLAN.jobs {
        for binding in &job.bindings {
            if let Binding::Wrapper(function) = *binding
                && is_wanted(&function)
                && seen.insert(function.path())
            {
                let (form, target) = (job.case.program.calls()[0].clone(), job.case.target);
                let batch = batches.entry((&function.module.name, target)).or_default();
                batch.push((function, Case::of_call(form, target)));
            }
        }
    }
    assert!(!batches.is_empty(), "{SELECTION} names no module");
    batches.into_values().collect()
}

fn measure(batch: &[(Function, Case)]) -> Vec<Cost> {
    let kernel = |function: &Function| format!("call_{}", function.model.name);
    let (first, Case { target, .. }) = batch[0];
    let [mut rust, mut cuda] = [Binding::Wrapper, Binding::Cpp].map(|bind| {
        let mut text = source::prelude(&bind(first));
        for (function, case) in batch {
            text += &source::kernel(case, &bind(*function), &kernel(function));
        }
        let ptx = match bind(first).is_rust() {
            true => ptx_harness::build(&text, target),
            false => ptx_harness::nvcc(&text, target),
        };
        ptx.and_then(|ptx| ptx_harness::sass(&ptx))
            .unwrap_or_else(|error| panic!("{} for {target}: {error}", first.module.name))
    });
    let costs = batch.iter().map(|(function, _)| Cost {
        path: function.path(),
        rust: rust.remove(&kernel(function)).unwrap(),
        cuda: cuda.remove(&kernel(function)).unwrap(),
    });
    costs.collect()
}

/// The most that each function in the manual's table of outliers may exceed its twin by.
fn documented_outliers() -> BTreeMap<String, isize> {
    let manual =
        std::fs::read_to_string(ptx_harness::repository().join("docs/reference/device-api.md"))
            .unwrap();
    let (_, table) = manual.split_once("| Functions | Most added |").unwrap();
    let rows = table
        .lines()
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let rows = rows.flat_map(|row| {
        let cells: Vec<_> = row.split('|').collect();
        let allowed: isize = cells[2].trim().parse().unwrap();
        cells[1]
            .split('`')
            .skip(1)
            .step_by(2)
            .map(move |path| (path.to_owned(), allowed))
    });
    rows.collect()
}

/// A `*` in `name` stands for any text.
fn is_named(name: &str, path: &str) -> bool {
    match name.split_once('*') {
        Some((start, end)) => path.starts_with(start) && path.ends_with(end),
        None => name == path,
    }
}

fn print_distribution(costs: &[Cost]) {
    let mut modules = BTreeMap::<_, [usize; 5]>::new();
    for cost in costs {
        let column = match cost.excess() {
            ..0 => 0,
            0 => 1,
            1..=2 => 2,
            _ if cost.is_within_bound() => 3,
            _ => 4,
        };
        for row in [cost.path.split("::").next().unwrap(), "~all"] {
            modules.entry(row).or_default()[column] += 1;
        }
    }
    println!("| Module | Fewer | Equal | 1 or 2 more | More, within 2% | Outliers |");
    for (module, counts) in modules {
        let counts = counts.map(|count| count.to_string()).join(" | ");
        println!("| {} | {counts} |", module.trim_start_matches('~'));
    }
}

#[test]
fn a_call_costs_what_it_does_in_cuda() {
    let costs: Vec<_> = batches()
        .par_iter()
        .with_max_len(1)
        .flat_map_iter(|batch| measure(batch))
        .collect();
    print_distribution(&costs);

    let documented = documented_outliers();
    let mut failures = Vec::new();
    for cost in &costs {
        let sizes = format!(
            "{} instructions against {}",
            cost.rust.len(),
            cost.cuda.len()
        );
        if cost.fault().is_some() || !cost.is_within_bound() {
            cost.save();
        }
        if let Some(fault) = cost.fault() {
            failures.push(format!("{} {fault}", cost.path));
        } else if !cost.is_within_bound() {
            println!("{}: {sizes}", cost.path);
            let mut rows = documented.iter();
            if !rows.any(|(name, most)| is_named(name, &cost.path) && cost.excess() <= *most) {
                failures.push(format!("{} has {sizes}", cost.path));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
