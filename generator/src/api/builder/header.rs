//! Binds a user's header with libclang, and writes its wrappers and shims.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{panic, thread};

use ptx_schema::Target;
use ptx_schema::function::{Module, Unbound};
use ptx_toolchain::{Clang, Cuda, Tools};

use super::checks::{Checker, is_beyond_clang};
use super::files::{Files, Reach};
use super::options::Options;
use super::paths::canonical;
use super::source;
use super::survey::Survey;
use super::targets::{self, OtherValues};
use crate::api::abi::Layouts;
use crate::api::convention::{Check, Conventions};
use crate::api::cpp::{Found, What};
use crate::api::emit::names::identifier;
use crate::api::emit::{Crate, shim};
use crate::api::ledger::Ledger;
use crate::api::read::{Reader, Unit, with_reader};
use crate::api::{lower, toolkit};
use crate::output::{Error, Output, Result};

/// Room for libclang's recursion at the stated limits. Only what is used takes memory.
const STACK_BYTES: usize = 512 << 20;

/// With these nvcc folds a library's `static constexpr` members, which it would otherwise load. They would
/// also hide a user's `__device__` variables from other files, so they are for the toolkit's headers alone.
pub(super) const WHOLE_PROGRAM: [&str; 2] = ["-rdc=false", "--keep-device-functions"];

/// What nvcc must be told to accept, and clang accepts anyway.
const AS_CLANG: [&str; 2] = ["--expt-relaxed-constexpr", "--extended-lambda"];

fn is_standard(flag: &str) -> bool {
    flag.starts_with("-std=")
}

/// The shims need C++17, which is also the default.
fn is_new_enough(standard: &str) -> bool {
    !["++98", "++03", "++11", "++14"]
        .iter()
        .any(|old| standard.ends_with(old))
}

/// A header that has been read.
#[derive(Clone, Debug)]
pub(super) struct Header {
    pub files: Files,
    pub module: Module,
    pub idle_patterns: Vec<String>,
    conventions: Conventions,
    imported: Vec<Module>,
    defines: Vec<String>,
    standard: Option<String>,
    clang: Clang,
}

pub(super) fn bind(options: &Options) -> Result<Header> {
    let tools = Tools::new();
    let (cuda, clang) = (
        tools.cuda().map_err(Error::new)?,
        tools.clang().map_err(Error::new)?,
    );
    let mut toolkit = vec![cuda.cccl(), cuda.include().to_owned()];
    match bind_with(options, &cuda, &clang, &toolkit) {
        // cuRAND is a package of its own, which few headers need.
        Err(error)
            if error.message().starts_with("'curand") && error.message().ends_with("not found") =>
        {
            toolkit.push(tools.curand().map_err(Error::new)?);
            bind_with(options, &cuda, &clang, &toolkit)
        }
        bound => bound,
    }
}

/// The header `name`: a file, or else one that an `#include` would find in `folders`.
fn locate(name: &Path, folders: &[PathBuf]) -> Result<PathBuf> {
    let mut candidates = [name.to_owned()]
        .into_iter()
        .chain(folders.iter().map(|it| it.join(name)));
    match candidates.find(|path| path.exists()) {
        Some(path) => source::header(&path),
        None if name.to_string_lossy().starts_with("curand") => {
            Err(Error::new(format!("'{}' file not found", name.display())))
        }
        None => source::header(name),
    }
}

fn bind_with(options: &Options, cuda: &Cuda, clang: &Clang, toolkit: &[PathBuf]) -> Result<Header> {
    let all = |paths: &[PathBuf], real: &dyn Fn(&Path) -> Result<PathBuf>| -> Result<Vec<_>> {
        paths.iter().map(|path| real(path)).collect()
    };
    let toolkit = all(toolkit, &canonical)?;
    let mut include_folders = all(
        &[&options.includes[..], &options.system_includes].concat(),
        &canonical,
    )?;
    include_folders.retain(|folder| !toolkit.contains(folder));
    let searched = [&include_folders[..], &toolkit].concat();
    let named = [std::slice::from_ref(&options.source), &options.more_headers].concat();
    let system = [
        clang.resource_dir(),
        "/usr/include".as_ref(),
        "/usr/lib".as_ref(),
    ];
    let mut standards = options.clang_arguments.iter().rev();
    let mut header = Header {
        files: Files {
            named: all(&named, &|name| locate(name, &searched))?,
            preludes: all(&options.preludes, &|name| locate(name, &searched))?,
            include_folders,
            toolkit,
            system: system
                .iter()
                .filter_map(|it| it.canonicalize().ok())
                .collect(),
            ..Files::default()
        },
        module: Module::default(),
        idle_patterns: Vec::new(),
        conventions: Conventions::default(),
        imported: Vec::new(),
        defines: options.defines.clone(),
        standard: standards
            .find(|each| is_standard(each) && is_new_enough(each))
            .cloned(),
        clang: clang.clone(),
    };
    thread::scope(|scope| {
        let read = || with_reader(clang, |reader| header.read(options, cuda, reader));
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, read).map_err(Error::new)?;
        thread
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    })?;
    Ok(header)
}

impl Header {
    fn unit(&self, options: &Options, cuda: &Cuda, target: Target) -> Result<Unit<'static>> {
        let Files {
            include_folders,
            toolkit,
            ..
        } = &self.files;
        let includes = include_folders.iter().chain(toolkit);
        let mut arguments =
            Vec::from_iter(includes.map(|folder| format!("-I{}", folder.display())));
        arguments.extend(
            self.clang
                .cuda_arguments(cuda, target)
                .map_err(Error::new)?,
        );
        arguments.extend(self.defines.iter().map(|define| format!("-D{define}")));
        let is_older = |flag: &str| is_standard(flag) && !is_new_enough(flag);
        arguments.extend(
            options
                .clang_arguments
                .iter()
                .filter(|it| !is_older(it))
                .cloned(),
        );
        if (arguments.iter().chain(&options.instances))
            .any(|text| text.contains(['\0', '\n', '\r']))
        {
            return Err(Error::new("an argument holds a line break or a NUL"));
        }
        let folders = self
            .files
            .named
            .iter()
            .filter_map(|it| Some(it.parent()?.to_owned()));
        let includes = self.files.in_place().include_lines.join("\n");
        Ok(Unit {
            // The header comes last, so that what it leaves open ends the input.
            source: format!("{}\n{includes}", shim::CLASS_SUPPORT),
            arguments,
            roots: toolkit
                .iter()
                .cloned()
                .chain(folders)
                .chain(include_folders.clone())
                .collect(),
            wanted: &|_, _| true,
            bodies: true,
            is_users: true,
        })
    }

    fn read(&mut self, options: &Options, cuda: &Cuda, reader: &Reader) -> Result<()> {
        let scratch = tempfile::tempdir();
        let scratch = scratch
            .map_err(|cause| Error::new(format!("cannot write a temporary file: {cause}")))?;
        let (imported, rules) = (
            toolkit::types(cuda, &self.clang, reader)?,
            [options.rules()],
        );
        let survey = Survey {
            reader,
            options,
            rules: &rules[0],
            imported: &imported,
        };
        let mut read = |target: Target| {
            let saved = scratch.path().join(format!("{target}.pch"));
            let (found, unit) =
                survey.read(&self.unit(options, cuda, target)?, &mut self.files, &saved)?;
            let texts = self
                .files
                .users()
                .into_iter()
                .filter_map(|it| std::fs::read(it).ok());
            let text = String::from_utf8_lossy(&Vec::from_iter(texts.flatten())).into_owned();
            Result::Ok((found, unit, text))
        };
        let (mut found, unit, text) = read(options.target)?;
        if found.is_empty() {
            return Err(Error::in_file(&options.source, "declares nothing"));
        }
        let mut values = OtherValues::new();
        for group in targets::other_groups(&text, options.target) {
            // If libclang refuses the header for these targets, the assertions are all that can tell.
            if let Some(Ok((there, ..))) = group.iter().next().map(&mut read) {
                targets::compare(&mut found, group, &there, &mut values);
            }
        }

        let types = found
            .iter()
            .filter(|it| matches!(it.what, What::Record(_) | What::Enum(..)));
        self.files.include_too(types.map(|it| &*it.file));

        let mut bound = lower::bind(&found, &rules, &imported, &mut Ledger::default());
        (self.module, self.conventions) = (bound.modules.remove(0), bound.conventions.remove(0));
        self.imported = imported;
        let checker = Checker {
            found: &found,
            values: &values,
            files: &self.files,
            bound: options.target,
        };
        let checks = checker.checks(&self.module, &mut self.conventions);
        self.keep_checks_that_hold(reader, &unit, checks, &found)?;
        self.drop_refused_calls(reader, &unit, &found)?;
        self.idle_patterns = rules[0].idle_patterns(found.iter().map(|each| &each.declaration));
        Ok(())
    }

    /// Leaves out what C++ has no way to assert, such as the offset of a virtual base's field.
    fn keep_checks_that_hold(
        &mut self,
        reader: &Reader,
        unit: &Unit,
        mut checks: Vec<(Check, &Found)>,
        found: &[Found],
    ) -> Result<()> {
        // The toolkit declares many functions to clang and to nvcc in different ways.
        let files = HashMap::<_, _>::from_iter(found.iter().map(|it| (&it.declaration, &it.file)));
        let mut signatures = Vec::new();
        for function in &self.module.functions {
            let is_users = |it| files.get(it).is_some_and(|file| self.files.is_users(file));
            let call = self.conventions.calls.get_mut(&function.name);
            let check = call.and_then(|call| call.signature_check.take());
            let check = check.filter(|_| function.declarations.iter().all(is_users));
            signatures.extend(check.map(|check| (&function.name, check)));
        }
        let of_functions = signatures.iter().enumerate();
        let of_functions = of_functions
            .map(|(at, (_, it))| format!("__device__ inline void ptx_check_{at}() {{ {it} }}"));
        let of_items = checks
            .iter()
            .flat_map(|(check, _)| check.lines.iter().map(|it| it.1.clone()));
        let refusals = reader
            .ask(unit, &Vec::from_iter(of_functions.chain(of_items)))?
            .refusals;
        let mut holds = (0..).map(|question| !refusals.contains_key(&question));
        for ((function, check), holds) in signatures.into_iter().zip(&mut holds) {
            let call = self.conventions.calls.get_mut(function).filter(|_| holds);
            call.into_iter()
                .for_each(|call| call.signature_check = Some(check.clone()));
        }
        for (check, found) in &mut checks {
            let is_users = self.files.is_users(&found.file);
            // A line with a condition may be about another target.
            check.lines.retain(|(condition, _)| {
                holds.next() == Some(true)
                    || condition.is_some()
                    || is_users && is_beyond_clang(found)
            });
        }
        self.conventions.checks = checks.into_iter().map(|(check, _)| check).collect();
        Ok(())
    }

    /// Checks every shim. One that does not compile, as a call that is ambiguous, is listed now rather
    /// than left to fail some kernel's build.
    fn drop_refused_calls(&mut self, reader: &Reader, unit: &Unit, found: &[Found]) -> Result<()> {
        let layouts = Layouts::new(self.imported.iter().chain([&self.module]));
        let (source, shims) = shim::for_checking(&self.module, &self.conventions, &layouts);
        let refusals = reader
            .ask(
                &Unit {
                    source,
                    ..unit.clone()
                },
                &shims,
            )?
            .refusals;
        let lines =
            HashMap::<_, _>::from_iter(found.iter().map(|each| (&each.declaration, each.line)));
        let functions = std::mem::take(&mut self.module.functions);
        for (index, function) in functions.into_iter().enumerate() {
            let Some(refusal) = refusals.get(&index) else {
                self.module.functions.push(function);
                continue;
            };
            for class in self.conventions.classes.values_mut() {
                class.destructor.take_if(|it| *it == function.name);
            }
            let unbound = function
                .declarations
                .into_iter()
                .map(|declaration| Unbound {
                    reason: format!("a call of it does not compile: {}", refusal.message()),
                    line: lines.get(&declaration).copied().unwrap_or_default(),
                    declaration,
                });
            self.module.unbound.extend(unbound);
        }
        Ok(())
    }

    /// Adds a module named after `name` below `rust`, and its shims, and returns the module's name.
    pub fn emit(
        &self,
        name: &str,
        reach: &Reach,
        rust: &Path,
        output: &mut Output,
    ) -> Result<String> {
        let defines = self.defines.iter().map(|define| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {value}")
        });
        let module = Module {
            // The suffix keeps the shims' symbols apart from those of `ptx-sys`.
            name: identifier(&format!("{name}_bindings")).to_string(),
            summary: "The bindings.".to_owned(),
            prelude: defines.chain(reach.include_lines.clone()).collect(),
            ..self.module.clone()
        };
        let bindings = Crate {
            modules: std::slice::from_ref(&module),
            imported: &self.imported,
            conventions: Some(&self.conventions),
            rust,
            shims: "shims".as_ref(),
            on_host: &Default::default(),
            statuses: None,
        };
        bindings.emit(&self.clang, output)?;
        Ok(module.name)
    }

    pub fn nvcc_flags(&self, reach: &Reach) -> impl Iterator<Item = String> {
        let includes = reach.include_folders.iter();
        let includes = includes.map(|folder| format!("-I{}", folder.display()));
        let standard = self
            .standard
            .iter()
            .map(|flag| flag.replace("gnu++", "c++"));
        let whole = WHOLE_PROGRAM
            .iter()
            .filter(|_| self.files.users().is_empty());
        includes
            .chain(standard)
            .chain(AS_CLANG.iter().chain(whole).map(|it| it.to_string()))
    }
}
