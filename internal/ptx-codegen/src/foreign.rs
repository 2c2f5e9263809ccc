//! The code that Rust calls but LLVM cannot see into: C++ shims and inline assembly.
//!
//! Two crates, or two versions of one, may have shims of the same name, and rustc makes one
//! declaration of both wherever their wrappers are inlined. The file in which a call is written
//! still tells whose shim is meant.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::job::{Job, ShimCrate};
use crate::llvm::library::counted_text;
use crate::llvm::{Call, Function, Instruction, Module, Type, call};

/// What the kernels use of such code.
#[derive(Clone, Debug, Default)]
pub struct Foreign {
    /// Each way in which a shim is called, with the place of one such call.
    pub calls: BTreeMap<(String, Signature), String>,
    /// The text of each `asm!` and `global_asm!` that is not a library's.
    pub assembly: BTreeSet<String>,
}

/// The types of a shim, as far as the C calling convention shows them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    /// The parameters.
    pub parameters: Vec<Kind>,
    /// The result.
    pub result: Kind,
}

/// One type of a [`Signature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// No value.
    Void,
    /// `bool`.
    Bool,
    /// An integer, or an enum.
    Integer {
        /// Its width.
        bits: u32,
        /// Its sign, which is known only if it is extended to fill a register.
        signed: Option<bool>,
    },
    /// A float of this many bits.
    Float(u32),
    /// A pointer or a reference.
    Pointer,
    /// A struct.
    Aggregate,
}

impl Foreign {
    /// Points each use of a shim at its crate's own, and notes it. Nothing may be optimised yet.
    pub(crate) fn survey(&mut self, module: Module, job: &Job) -> Result<()> {
        for function in module.functions() {
            let name = function.name();
            let owners = job.shims.iter().filter(|c| c.symbols.contains_key(&name));
            let owners: Vec<_> = owners.collect();
            if !owners.is_empty() {
                self.resolve(module, function, &owners)?;
            }
            for call in function.calls() {
                if let Some(text) = call.assembly_text()
                    && !file_of(*call).is_some_and(|file| is_within(&file, &job.libraries))
                {
                    self.assembly.insert(text);
                }
            }
        }
        let mut length = 0;
        // SAFETY: the module is live, and LLVM gives the text's length.
        let text = unsafe {
            counted_text(
                call!(core::LLVMGetModuleInlineAsm(module.0, &mut length)),
                length,
            )
        };
        self.assembly.extend(text.lines().map(String::from));
        Ok(())
    }

    fn resolve(&mut self, module: Module, shim: Function, owners: &[&ShimCrate]) -> Result<()> {
        let name = shim.name();
        let titles = Vec::from_iter(owners.iter().map(|owner| &*owner.title)).join(" and of ");
        if !shim.is_declaration() {
            return Err(Error::Unsupported {
                place: shim.instructions().next().map_or(name.clone(), place),
                what: format!("`{name}` is defined both in Rust and by the shims of {titles}"),
            });
        }
        for user in shim.users() {
            let instruction = user.as_instruction();
            let symbol = match (owners, instruction) {
                ([_], _) => &name,
                (_, Some(instruction)) if let Some(owner) = owner(instruction, owners) => {
                    let symbol = &owner.symbols[&name];
                    let own = module.declare(symbol, shim.value_type());
                    copy_attributes(instruction, own);
                    for (index, operand) in instruction.operands().into_iter().enumerate() {
                        if operand == shim.value() {
                            instruction.set_operand(index as u32, own.value());
                        }
                    }
                    symbol
                }
                _ => {
                    return Err(Error::Unsupported {
                        place: instruction.map_or("a static or constant".into(), place),
                        what: format!(
                            "`{name}` is a shim of {titles}, and this use is in neither: \
                             call it through a function of the crate that is meant"
                        ),
                    });
                }
            };
            let is_callee = |call: &Call| call.callee().name() == *symbol;
            if let Some(call) = user.as_call().filter(is_callee) {
                let key = (symbol.clone(), Signature::of(call));
                self.calls.entry(key).or_insert_with(|| place(*call));
            }
        }
        Ok(())
    }
}

fn is_within(file: &std::path::Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| file.starts_with(folder))
}

/// The file in which it is written, before any inlining.
fn file_of(instruction: Instruction) -> Option<PathBuf> {
    Some(instruction.location()?.file()?.path())
}

fn place(instruction: Instruction) -> String {
    match (file_of(instruction), instruction.location()) {
        (Some(file), Some(location)) => format!("{}:{}", file.display(), location.line()),
        _ => instruction.block().parent().name(),
    }
}

/// The one crate that has the file of `instruction`.
fn owner<'a>(instruction: Instruction, crates: &[&'a ShimCrate]) -> Option<&'a ShimCrate> {
    let file = file_of(instruction)?;
    let mut owners = crates.iter().filter(|c| c.sources.contains(&file));
    owners.next().copied().filter(|_| owners.next().is_none())
}

/// Gives a new declaration the attributes of a call of it, which say whether it is pure.
fn copy_attributes(from: Instruction, to: Function) {
    let Some(from) = from.as_call() else { return };
    let index = llvm_sys::LLVMAttributeFunctionIndex;
    // SAFETY: `from` is a call, `to` a function, and the list is as long as LLVM says.
    unsafe {
        let count = call!(core::LLVMGetCallSiteAttributeCount(from.raw(), index));
        let mut list = vec![std::ptr::null_mut(); count as usize];
        call!(core::LLVMGetCallSiteAttributes(
            from.raw(),
            index,
            list.as_mut_ptr()
        ));
        for attribute in list {
            call!(core::LLVMAddAttributeAtIndex(to.raw(), index, attribute));
        }
    }
}

impl Signature {
    fn of(call: Call) -> Self {
        // Index 0 is the result's.
        let kind = |ty: Type, index: u32| {
            let has = |name: &str| {
                // SAFETY: `call` is a call, and LLVM gives null for an attribute that it lacks.
                unsafe {
                    let id = call!(core::LLVMGetEnumAttributeKindForName(
                        name.as_ptr().cast(),
                        name.len()
                    ));
                    !call!(core::LLVMGetCallSiteEnumAttribute(call.raw(), index, id)).is_null()
                }
            };
            match (ty.integer_bits(), ty.float_bits()) {
                _ if ty.lanes().is_some() || has("byval") => Kind::Aggregate,
                (Some(1), _) => Kind::Bool,
                (Some(bits), _) => Kind::Integer {
                    bits,
                    signed: (has("signext") || has("zeroext")).then(|| has("signext")),
                },
                (_, Some(bits)) => Kind::Float(bits),
                _ if ty.is_pointer() => Kind::Pointer,
                _ if ty == Type::void() => Kind::Void,
                _ => Kind::Aggregate,
            }
        };
        let arguments = call.arguments().into_iter().zip(1..);
        Signature {
            parameters: arguments.map(|(value, at)| kind(value.ty(), at)).collect(),
            result: kind(call.ty(), 0),
        }
    }

    /// Whether the two may be one signature.
    pub fn agrees_with(&self, other: &Signature) -> bool {
        let agree = |pair: (&Kind, &Kind)| match pair {
            (Kind::Integer { bits, signed }, Kind::Integer { bits: b, signed: s }) => {
                bits == b && signed.zip(*s).is_none_or(|(ours, theirs)| ours == theirs)
            }
            (ours, theirs) => ours == theirs,
        };
        self.parameters.len() == other.parameters.len()
            && agree((&self.result, &other.result))
            && self.parameters.iter().zip(&other.parameters).all(agree)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = Vec::from_iter(self.parameters.iter().map(Kind::to_string));
        write!(f, "({}) -> {}", parameters.join(", "), self.result)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Kind::Void => write!(f, "()"),
            Kind::Bool => write!(f, "bool"),
            Kind::Integer { bits, signed: None } => write!(f, "{bits}-bit integer"),
            Kind::Integer {
                bits,
                signed: Some(true),
            } => write!(f, "i{bits}"),
            Kind::Integer {
                bits,
                signed: Some(false),
            } => write!(f, "u{bits}"),
            Kind::Float(bits) => write!(f, "f{bits}"),
            Kind::Pointer => write!(f, "pointer"),
            Kind::Aggregate => write!(f, "struct"),
        }
    }
}
