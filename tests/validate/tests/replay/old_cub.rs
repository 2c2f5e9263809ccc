//! The CUB from before CCCL 3 gives the bytes that a GPU recorded of `cub`, and so of our stand-ins.

use ptx_cases::Function;
use ptx_schema::function;
use ptx_schema::status::Status;
use ptx_validate::compile::{Module, Run};
use ptx_validate::{Binding, report, source};

use crate::{PLAN, RECORDS, assert_none_fails};

const PRELUDE: &str = "#include <cub/util_ptx.cuh>\nstatic_assert(CUB_MAJOR_VERSION == 2);";

/// The call of NVIDIA's own function, where ours has a stand-in.
fn original(Function { module, model }: Function) -> Binding {
    let mut model = model.clone();
    if !model.call.starts_with("::cub::") {
        let names = Vec::from_iter(model.parameters.iter().map(|each| &*each.name));
        model.call = format!("::{}({})", model.declarations[0].name, names.join(", "));
    }
    let model = Box::leak(Box::new(model));
    Binding::Cpp(Function { module, model })
}

#[test]
fn the_old_cub_reproduces_the_records() {
    let (jobs, originals): (Vec<_>, Vec<_>) = (PLAN.jobs.iter())
        .filter_map(|job| match job.bindings[0] {
            Binding::Wrapper(it) if it.module.name == "cub" => Some((job, original(it))),
            _ => None,
        })
        .unzip();
    let header = function::Module {
        prelude: vec![PRELUDE.to_owned()],
        ..function::Module::default()
    };
    let (mut text, mut runs) = (source::cpp_prelude(&header), Vec::new());
    for (number, (job, binding)) in jobs.iter().zip(&originals).enumerate() {
        let name = format!("k{number}");
        text += &source::kernel(&job.case, binding, &name);
        let run = Run {
            job: number,
            binding: 1,
        };
        runs.push((run, name));
    }
    let old = ptx_harness::tools().old_cub().unwrap();
    let nvcc = ptx_harness::compiler(ptx_cases::HARDWARE).include(old);
    let ptx = nvcc.ptx(&text).unwrap();

    let statuses = report::replay_compiled(&jobs, &[Module { ptx, runs }], &RECORDS);
    assert_none_fails(&jobs, &statuses);
    assert!(jobs.len() > 130 && statuses.iter().all(|status| *status == Status::Matches));
}
