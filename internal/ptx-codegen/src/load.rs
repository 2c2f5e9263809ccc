//! Merges the bitcode of every crate into one module.

use std::error::Error as StdError;
use std::fs::File;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{ReadCache, ReadRef};

use crate::error::{Error, Result};
use crate::job::{Input, Job};
use crate::lines;
use crate::llvm::{Attribute, Function, Linkage, Module};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Everything in the job's crates, and whatever they use of `core` if that is given.
pub fn merge(job: &Job, core: Option<&Path>) -> Result<Module> {
    let mut modules = Vec::new();
    for input in &job.crates {
        match input {
            Input::Rlib(path) => modules.extend(read(path, Module::from_bitcode)?),
            Input::Ir(text) => modules.push(Module::from_ir(text)?),
        }
    }
    if let Some(core) = core {
        let parts = read(core, Module::from_bitcode_lazily)?;
        parts.iter().copied().for_each(prepare_core);
        modules.extend(parts);
    }
    let Some((&first, rest)) = modules.split_first() else {
        return Err(Error::Llvm("the crates hold no bitcode".into()));
    };
    for &next in rest {
        refuse_duplicates(first, next, job)?;
        first.link(next)?;
    }
    Ok(first)
}

/// Names both lines of a function that two crates export under one name, which LLVM would not.
fn refuse_duplicates(merged: Module, next: Module, job: &Job) -> Result<()> {
    let is_exported = |function: &Function| {
        !function.is_declaration() && function.linkage() == Linkage::LLVMExternalLinkage
    };
    let place = |function| lines::place_of_function(function, &job.libraries);
    for second in next.functions().into_iter().filter(is_exported) {
        let name = second.name();
        if let Some(first) = merged.function(&name).filter(is_exported) {
            return Err(Error::Unsupported {
                place: place(first),
                what: format!("`{name}` is defined here, and again at {}", place(second)),
            });
        }
    }
    Ok(())
}

fn prepare_core(core: Module) {
    for global in core.globals().filter(|global| !global.is_declaration()) {
        // Read lazily and marked as optional, `core` costs only what is called.
        if global.linkage() == Linkage::LLVMExternalLinkage {
            global.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        }
        // What `core` does not offer for inlining is formatting and panics, where size matters most.
        if let Some(function) = global.as_function() {
            function.add(Attribute::OptSize);
            function.add(Attribute::MinSize);
        }
    }
}

/// Whether it uses a function or variable of a crate that was not merged into it.
pub fn lacks_rust_code(module: Module) -> bool {
    (module.globals()).any(|global| global.is_declaration() && global.is_mangled())
}

/// Links two modules that were merged from the same crates, without doubling what belongs to no
/// function: `global_asm!` and the statics that are `#[used]`.
pub fn add_functions(into: Module, from: Module) -> Result<()> {
    from.clear_assembly();
    for variable in from.variables() {
        if variable.is_llvms() {
            variable.erase();
        }
    }
    into.link(from)
}

/// The bitcode files in an rlib. The others are not read: an rlib is nearly all metadata.
fn read(rlib: &Path, parse: fn(&[u8]) -> Result<Module>) -> Result<Vec<Module>> {
    let modules = || -> Result<_, Box<dyn StdError>> {
        let file = &ReadCache::new(File::open(rlib)?);
        let mut modules = Vec::new();
        for member in ArchiveFile::parse(file)?.members() {
            let member = member?;
            let (start, _size) = member.file_range();
            if file.read_bytes_at(start, BITCODE_MAGIC.len() as u64) == Ok(BITCODE_MAGIC) {
                modules.push(parse(member.data(file)?)?);
            }
        }
        Ok(modules)
    };
    modules().map_err(|cause| Error::Rlib {
        path: rlib.to_owned(),
        cause: cause.to_string(),
    })
}
