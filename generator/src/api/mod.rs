//! CUDA's C++ device API: reads its headers into the function model, and turns that model into
//! wrappers and shims.

mod abi;
pub(crate) mod builder;
mod convention;
mod cpp;
mod emit;
mod ledger;
mod libclang;
mod lower;
mod pattern;
pub(crate) mod probe;
mod read;
mod rules;
mod toolkit;

use std::collections::HashSet;
use std::path::Path;

use ptx_schema::function::Module;
use ptx_toolchain::Clang;
use quote::quote;

use crate::output::{Error, Output, Result};
use ledger::Ledger;
use rules::Action;

pub use abi::Layouts;
pub use emit::{signature, symbol};
pub use toolkit::Sources;

const CATALOGUE: &str = "internal/ptx-schema/catalogue/functions";
const RUST: &str = "ptx-sys/src/api/generated";
const SHIMS: &str = "ptx-sys/shims";
const LEDGER: &str = "generator/data/api/ledger.txt";
const UNBOUND: &str = "docs/reference/unbound.md";

/// Reads every module of `ptx-sys` but `cuda_ptx`, and adds the ledger of their names, as it goes
/// on from the one in `repository`. If the sources are the `pinned` ones, a stale rule is an error.
pub fn read(
    sources: &Sources,
    pinned: bool,
    repository: &Path,
    output: &mut Output,
) -> Result<Vec<Module>> {
    let rules = toolkit::rules()?;
    let mut ledger = Ledger::load(&repository.join(LEDGER))?;
    let bound = lower::bind(&sources.declarations(&rules)?, &rules, &[], &mut ledger);
    let stale = rules
        .iter()
        .filter(|_| pinned)
        .flat_map(|module| module.unused());
    let errors: Vec<_> = bound
        .collisions
        .into_iter()
        .chain(stale)
        .map(|e| e.to_string())
        .collect();
    if !errors.is_empty() {
        let errors = errors.join("\n");
        return Err(Error::new(format!(
            "{errors}\nmend the rules in generator/data/api"
        )));
    }
    output.text(LEDGER, ledger.to_string())?;
    Ok(bound.modules)
}

/// Adds the catalogue, wrappers and shims of `ptx-sys`, given all of its modules.
pub fn emit(modules: &[Module], clang: &Clang, output: &mut Output) -> Result<()> {
    for folder in [CATALOGUE, RUST, SHIMS] {
        output.own(folder);
    }
    for module in modules {
        output.text(
            format!("{CATALOGUE}/{}.txt", module.name),
            module.to_string(),
        )?;
    }
    let names = modules.iter().map(|m| emit::names::identifier(&m.name));
    output.rust(format!("{RUST}/mod.rs"), quote!(#(pub mod #names;)*))?;
    output.text(UNBOUND, emit::report::unbound(modules))?;
    let ptx_sys = emit::Crate {
        modules,
        imported: &[],
        rust: Path::new(RUST),
        shims: Path::new(SHIMS),
        conventions: None,
        on_host: &on_host(modules)?,
        statuses: Some(&crate::status::STATUSES),
    };
    ptx_sys.emit(clang, output)
}

/// The functions that the rules say `ptx-sys` implements on the host, with their modules.
fn on_host(modules: &[Module]) -> Result<HashSet<(&str, &str)>> {
    let mut all = HashSet::new();
    for rules in toolkit::rules()? {
        for module in modules.iter().filter(|module| module.name == rules.name) {
            let is_on = |declaration| rules.has(Action::OnHost, declaration);
            let functions = module.functions.iter();
            let functions = functions.filter(|f| f.host && f.declarations.iter().any(is_on));
            all.extend(functions.map(|function| (&*module.name, &*function.name)));
        }
    }
    Ok(all)
}
