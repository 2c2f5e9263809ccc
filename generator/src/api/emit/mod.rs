//! Turns modules of the schema into a crate's Rust and shims.

pub(super) mod docs;
mod items;
pub(super) mod names;
mod passing;
pub(super) mod report;
pub(super) mod shim;
pub(super) mod value;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use ptx_schema::TargetSet;
use ptx_schema::function::{Effect, Module, Pointer, Type};
use ptx_schema::status::Statuses;
use ptx_toolchain::Clang;
use quote::{format_ident, quote};
use rayon::prelude::*;

use super::abi::{Layouts, used_types};
use super::convention::Conventions;
use super::libclang;
use crate::output::{Error, Output, Result};
use names::identifier;

pub use shim::symbol;
pub use wrapper::signature;

/// The crate that is being written.
pub(super) struct Crate<'a> {
    pub modules: &'a [Module],
    /// The modules of `ptx-sys`, if this is another crate.
    pub imported: &'a [Module],
    /// What the one module of a user's bindings has beyond the schema.
    pub conventions: Option<&'a Conventions>,
    /// The folder that gets a folder for each module.
    pub rust: &'a Path,
    pub shims: &'a Path,
    /// The modules and names of the functions that `crate::host` implements.
    pub on_host: &'a HashSet<(&'a str, &'a str)>,
    /// How far its functions have been proven, if that is known.
    pub statuses: Option<&'a Statuses>,
}

impl Crate<'_> {
    /// Adds every module's files to `output`.
    pub fn emit(&self, clang: &Clang, output: &mut Output) -> Result<()> {
        libclang::select(clang);
        let layouts = Layouts::new(self.imported.iter().chain(self.modules));
        let support = self.shims.join("shim_support.cuh");
        output.text(support, shim::SUPPORT)?;
        if self.conventions.is_some() {
            output.text(self.shims.join("class_support.cuh"), shim::CLASS_SUPPORT)?;
        }
        for module in self.modules {
            layouts.check(module)?;
            check_names(module)?;
        }
        let jobs = self.modules.iter().flat_map(|m| [(m, true), (m, false)]);
        let parts = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
        let parts = parts.map(|(module, shims)| {
            let mut part = Output::new("");
            match shims {
                true => self.emit_shims(module, &layouts, &mut part)?,
                false => self.emit_rust(module, &layouts, &mut part)?,
            }
            Ok(part)
        });
        for part in parts.collect::<Result<Vec<_>>>()? {
            for (path, text) in part.files() {
                output.text(path, text.split_once('\n').map_or("", |(_, body)| body))?;
            }
        }
        Ok(())
    }

    fn folder(&self, module: &Module) -> PathBuf {
        self.rust.join(identifier(&module.name).to_string())
    }

    fn emit_shims(&self, module: &Module, layouts: &Layouts, output: &mut Output) -> Result<()> {
        if module.functions.is_empty() && self.conventions.is_none() {
            return Ok(());
        }
        let (header, source) = shim::files(module, self.conventions, layouts);
        let header_path = self.shims.join(shim::header_name(module));
        let externs = externs(&header).map_err(|error| error.or_in_file(&header_path))?;
        if !module.functions.is_empty() {
            output.rust(
                self.folder(module).join("ffi.rs"),
                annotate(externs, module),
            )?;
        }
        output.text(header_path, header)?;
        output.text(self.shims.join(format!("{}.cu", module.name)), source)
    }

    fn emit_rust(&self, module: &Module, layouts: &Layouts, output: &mut Output) -> Result<()> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for function in &module.functions {
            let runs_on_host = self.on_host.contains(&(&module.name, &function.name));
            let status = self.statuses.map(|all| all.of_function(module, function));
            let call = self.conventions.and_then(|it| it.calls.get(&function.name));
            let wrapper = wrapper::wrapper(module, function, call, layouts, runs_on_host, status);
            families.entry(&function.family).or_default().push(wrapper);
        }
        // They are included, since modules that import each other's names take quadratic time to compile.
        let files = Vec::from_iter(
            families
                .keys()
                .map(|name| format!("{}.rs", identifier(&format!("{name}_fns")))),
        );
        for (file, wrappers) in files.iter().zip(families.into_values()) {
            output.rust(self.folder(module).join(file), quote!(#(#wrappers)*))?;
        }
        let summary = module.summary.lines().map(|line| format!(" {line}"));
        let imports = self.imports(module, layouts);
        let mut plain = HashMap::new();
        let structs = module.structs.iter();
        let structs =
            structs.map(
                |item| match self.conventions.and_then(|it| it.classes.get(&item.name)) {
                    Some(class) if class.is_pinned => items::pinned(item, class),
                    class => items::structure(item, class, layouts, &mut plain),
                },
            );
        let methods = wrapper::methods(module, self.conventions);
        let enums = module.enums.iter().map(items::enumeration);
        let aliases = module.aliases.iter().map(items::alias);
        let constants = module.constants.iter().map(|item| {
            let others = self.conventions.and_then(|it| it.constants.get(&item.name));
            items::constant(item, others.map_or(&[], Vec::as_slice), layouts)
        });
        let ffi = (!files.is_empty()).then(|| {
            quote!(
                #[cfg(target_arch = "nvptx64")]
                #[allow(dead_code)]
                mod ffi;
            )
        });
        // A user's names and signatures are C++'s, whatever Rust's habits are.
        let lints = self.conventions.map(|_| quote!(#![allow(clippy::all)]));
        let root = quote! {
            #(#![doc = #summary])*
            #![allow(deprecated, non_camel_case_types, non_snake_case, non_upper_case_globals)]
            #![allow(unexpected_cfgs, unused_imports, unused_parens, unused_variables)]
            #![allow(clippy::too_many_arguments)]
            #lints
            #ffi
            #(use #imports;)*
            #(include!(#files);)*
            #(#structs)* #(#methods)* #(#enums)* #(#aliases)* #(#constants)*
        };
        output.rust(self.folder(module).join("mod.rs"), root)
    }

    /// The paths of the types that `module` uses and does not define.
    fn imports(&self, module: &Module, layouts: &Layouts) -> Vec<TokenStream> {
        let mut paths = BTreeSet::new();
        let mut pending: BTreeSet<_> = used_types(module).collect();
        pending.extend(
            self.conventions
                .into_iter()
                .flat_map(Conventions::closure_types),
        );
        while let Some(ty) = pending.pop_first() {
            let path = match ty {
                Type::Scalar(_) => continue,
                Type::Array(inner, _) | Type::Pointer(Pointer::Const | Pointer::Mut, inner) => {
                    pending.insert(inner);
                    continue;
                }
                Type::Pointer(address, inner) => {
                    pending.insert(inner);
                    vec!["ptx_sys".into(), format!("{address:?}")]
                }
                Type::Void => ["core", "ffi", "c_void"].map(String::from).into(),
                Type::Narrow(name, _) => vec!["ptx_sys".into(), name.clone()],
                Type::Struct(name) | Type::Enum(name) => match layouts.home(name) {
                    Some(home) if self.modules.iter().all(|own| !std::ptr::eq(own, home)) => {
                        vec!["ptx_sys".into(), home.name.clone(), name.clone()]
                    }
                    Some(home) if home.name != module.name => {
                        vec!["super".into(), home.name.clone(), name.clone()]
                    }
                    _ => continue,
                },
            };
            paths.insert(path);
        }
        let paths = paths.iter().map(|path: &Vec<String>| {
            let parts = path.iter().map(|part| format_ident!("{part}"));
            quote!(#(#parts)::*)
        });
        paths.collect()
    }
}

fn check_names(module: &Module) -> Result<()> {
    let mut calls = BTreeMap::new();
    for function in &module.functions {
        if let Some(other) = calls.insert(&function.name, &function.call) {
            return Err(Error::new(format!(
                "`{other}` and `{}` would both be `{}::{}`",
                function.call, module.name, function.name
            )));
        }
    }
    Ok(())
}

/// The extern block, structs and layout checks that `bindgen` makes of a C header.
fn externs(header: &str) -> Result<syn::File> {
    let bindings = bindgen::builder()
        .header_contents("shims.h", header)
        .clang_args([
            "--no-default-config",
            "--target=nvptx64-nvidia-cuda",
            "-xc",
            "-nostdinc",
        ])
        .detect_include_paths(false)
        .use_core()
        .merge_extern_blocks(true)
        .derive_debug(false)
        .derive_copy(false)
        .generate_comments(false)
        .disable_header_comment()
        .formatter(bindgen::Formatter::None)
        .generate()
        .map_err(Error::new)?;
    syn::parse_file(&bindings.to_string()).map_err(Error::new)
}

/// Leaves out the shims that the target lacks, and tells the optimiser which it may merge, drop, or
/// move out of a loop.
fn annotate(mut externs: syn::File, module: &Module) -> TokenStream {
    let functions = module.functions.iter();
    let functions: HashMap<_, _> = functions.map(|it| (symbol(module, it), it)).collect();
    for item in &mut externs.items {
        let syn::Item::ForeignMod(block) = item else {
            continue;
        };
        for item in &mut block.items {
            if let syn::ForeignItem::Fn(shim) = item
                && let Some(function) = functions.get(&shim.sig.ident.to_string())
            {
                if function.targets != TargetSet::ALL {
                    let exists = wrapper::is_one_of(function.targets);
                    shim.attrs.push(syn::parse_quote!(#[cfg(#exists)]));
                }
                if function.effect == Effect::Pure {
                    shim.attrs.push(syn::parse_quote!(#[unsafe(ffi_const)]));
                }
            }
        }
    }
    quote!(#externs)
}
