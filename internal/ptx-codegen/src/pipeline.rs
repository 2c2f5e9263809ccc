//! The steps from bitcode to PTX, in order.

use std::sync::mpsc;

use crate::error::{Error, Result};
use crate::foreign::Foreign;
use crate::inlining::Chains;
use crate::job::Job;
use crate::llvm::{Global, Llvm, Machine, Module, Opcode};
use crate::panics::Panics;
use crate::{
    bounds_checks, counters, culprit, extremes, launch, lent, libm, lines, load, narrow, prepare,
    reductions, runtime, shared, strides, switches, unroll, workarounds,
};

/// One module.
#[derive(Debug)]
pub struct Output {
    /// Its text.
    pub ptx: String,
    /// What it uses of C++ and of inline assembly.
    pub foreign: Foreign,
}

/// Merges the job's crates, optimises them, and gives the PTX.
pub fn emit_ptx(llvm: Llvm, job: Job) -> Result<Output> {
    let (job, again) = (job.clone(), job);
    let ptx = llvm.session(move || {
        let machine = machine(&job)?;
        let mut foreign = Foreign::default();
        let module = final_ir(&job, &machine, &mut foreign)?;
        let chains = Chains::number(module, &job.libraries);
        let ptx = chains.restore(machine.emit_ptx(module)?)?;
        Ok(Output { ptx, foreign })
    });
    match ptx {
        Err(Error::Llvm(message)) => Err(match place_of_error(llvm, again) {
            Some(place) => {
                // The other lines are a dump of LLVM's graph.
                let reason = message.lines().next().unwrap_or_default();
                let what = format!("LLVM cannot compile this for the GPU: {reason}");
                Error::Unsupported { place, what }
            }
            None => Error::Llvm(message),
        }),
        other => other,
    }
}

fn machine(job: &Job) -> Result<Machine> {
    let (major, minor) = job.version;
    Machine::new(&job.target, &format!("+ptx{major}{minor}"))
}

/// Does a failed job again, to find the line that the backend refuses.
fn place_of_error(llvm: Llvm, job: Job) -> Option<String> {
    let (sender, suspects) = mpsc::channel();
    let trials = llvm.session(move || {
        let machine = machine(&job)?;
        let module = final_ir(&job, &machine, &mut Foreign::default())?;
        // If even nothing fails, no line is to blame.
        machine.emit_ptx(module.empty_like())?;
        culprit::try_parts(module, &machine, &job.libraries, |place| {
            drop(sender.send(place))
        })
    });
    trials.err().and_then(|_| suspects.try_iter().last())
}

/// The module as the backend gets it.
fn final_ir(job: &Job, machine: &Machine, foreign: &mut Foreign) -> Result<Module> {
    let panics = &mut Panics::new(job.panic);
    let module = optimise(job, machine, panics, foreign, prepare::is_exported)?;
    lent::unroll_copies(module);

    // Only now is it known what the runtime has to supply. Optimising all of it beforehand would
    // take longer than a small kernel does.
    let wanted = runtime::wanted(module);
    if !wanted.is_empty() {
        let is_wanted = |global: Global| wanted.contains(&global.name());
        load::add_functions(module, optimise(job, machine, panics, foreign, is_wanted)?)?;
        runtime::insert_calls(module, &job.libraries)?;
        prepare::internalize(module, prepare::is_exported);
        machine.run_passes(
            module,
            "always-inline,function(instsimplify,simplifycfg),globaldce",
        )?;
    }
    panics.finish(module);
    prepare::spell_symbols(module);
    contract(module);
    if job.workarounds {
        workarounds::apply(module, machine, job)?;
    }
    lines::blame_callers(module, &job.libraries);
    Ok(module)
}

/// The functions and variables that are `kept`, with whatever they use.
fn optimise(
    job: &Job,
    machine: &Machine,
    panics: &mut Panics,
    foreign: &mut Foreign,
    kept: impl Fn(Global) -> bool,
) -> Result<Module> {
    let reachable = |core| -> Result<Module> {
        let module = load::merge(job, core)?;
        prepare::place_constants(module);
        panics.redirect(module);
        libm::replace(module);
        prepare::internalize(module, &kept);
        machine.run_passes(module, "globaldce").map(|()| module)
    };
    // Many kernels call nothing that was compiled in `core`, which takes long to read.
    let mut module = reachable(None)?;
    if load::lacks_rust_code(module) {
        module = reachable(job.core.as_deref())?;
    }
    foreign.survey(module, job)?;
    if job.workarounds {
        workarounds::before_folding(module);
    }
    prepare::cast_addresses(module);
    launch::declare(module);
    prepare::mark_returning(module);
    prepare::mark_convergent(module);
    panics.mark_inlined(module);
    // Simplifying each function before it is inlined does that once, and not for each call.
    module.run_passes(
        "cgscc(inline<only-mandatory>,function(sroa,instsimplify,simplifycfg)),globaldce",
    )?;
    panics.resolve(module)?;
    shared::declare(module)?;
    if job.workarounds {
        workarounds::before_optimising(module);
    }
    // LLVM threads no jumps for a GPU, and without that a loop over an iterator never unrolls. So it
    // first simplifies for no machine in particular.
    module.run_passes("thinlto-pre-link<O2>")?;
    // A message that was passed to another function may only now have become constant.
    panics.resolve(module)?;
    panics.give_up(module);
    counters::simplify(module);
    unroll::free_arrays(module)?;
    launch::specialise(module)?;
    prepare::free_accesses(module);
    bounds_checks::hoist(module)?;
    launch::finish(module);
    unroll::counted_loops(module);
    machine.run_passes(module, "default<O3>")?;
    bounds_checks::merge(module);
    strides::prefetch(module);
    switches::lower(module)?;
    narrow::apply(module);
    extremes::widen(module);
    reductions::apply(module);
    Ok(module)
}

/// Lets products and sums fuse in each kernel that asks for it.
fn contract(module: Module) {
    for kernel in module.functions() {
        if kernel.section() != ".ptx.contract" {
            continue;
        }
        kernel.set_section("");
        for instruction in kernel.instructions() {
            if let Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul = instruction.opcode() {
                instruction.allow_contraction();
            }
        }
    }
}
