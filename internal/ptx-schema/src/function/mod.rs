//! The model of a C++ device API as Rust sees it: modules of functions, types and constants.
//!
//! C++ appears in it only as opaque text: a [`Declaration`] says where an item came from, and
//! [`Function::call`] is the expression that its shim evaluates.

#[cfg(feature = "embedded")]
mod embedded;
mod parse;
mod print;
mod types;

#[cfg(feature = "embedded")]
pub use embedded::embedded;
pub use parse::ParseError;
pub use types::{InvalidType, Pointer, Scalar, Type};

use crate::{PtxVersion, TargetSet};

/// The version of the text format that [`Module`] prints and parses.
pub const FORMAT_VERSION: u32 = 1;

/// One Rust module of bindings. `Display` writes its catalogue file and `FromStr` reads it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The module's Rust name.
    pub name: String,
    /// Its documentation.
    pub summary: String,
    /// The lines of C++ that its shims need first, such as `#include <cuda_fp16.h>`.
    pub prelude: Vec<String>,
    /// Its functions.
    pub functions: Vec<Function>,
    /// Its plain structs.
    pub structs: Vec<Struct>,
    /// Its enums.
    pub enums: Vec<Enum>,
    /// Its constants.
    pub constants: Vec<Constant>,
    /// Its other names for types.
    pub aliases: Vec<Alias>,
    /// The declarations that need no item of their own.
    pub equivalents: Vec<Equivalent>,
    /// The declarations that have no Rust counterpart.
    pub unbound: Vec<Unbound>,
}

/// A C++ declaration, with its types as the header spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Declaration {
    /// The qualified name: `sinf`, `cub::BFE`, `__half::operator float`, `float4::x`.
    pub name: String,
    /// A function's parameter types; `None` for anything else.
    pub parameters: Option<Vec<String>>,
    /// A function's result type; empty for a constructor and for what is not a function.
    pub result: String,
    /// The header, as an `#include` names it.
    pub header: String,
}

/// A Rust function, and the C++ that it stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The Rust name, unique in its module.
    pub name: String,
    /// The file that it shares with its kin: a Rust identifier.
    pub family: String,
    /// The parameters in C++'s order, outputs included.
    pub parameters: Vec<Parameter>,
    /// The value of `call`, if it has one. Rust returns it before the outputs.
    pub result: Option<Type>,
    /// The C++ expression to evaluate, in which each parameter is a local variable:
    /// `::frexpf(x, &nptr)`, `cuda::ptx::fence(cuda::ptx::sem_sc, cuda::ptx::scope_cta)`.
    pub call: String,
    /// What the shim evaluates instead of `call`, where that gives the same bits with less code
    /// or with every toolkit.
    pub shortcut: Option<String>,
    /// What it does besides computing.
    pub effect: Effect,
    /// The targets that have it.
    pub targets: TargetSet,
    /// The PTX version of the first toolkit that builds it, unless every supported one does.
    pub needs: Option<PtxVersion>,
    /// Whether it also runs on the host.
    pub host: bool,
    /// Why it should not be used, if so.
    pub deprecated: Option<String>,
    /// Markdown to add to its documentation.
    pub note: Option<String>,
    /// The mnemonic under which `ptx!` has the same instruction.
    pub ptx: Option<String>,
    /// The SASS opcodes that it becomes on sm_90.
    pub sass: Vec<String>,
    /// The overloads that share it.
    pub declarations: Vec<Declaration>,
}

/// A parameter of a [`Function`].
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The name that [`Function::call`] uses. Rust has it in snake case.
    pub name: String,
    /// Which way its value goes.
    pub direction: Direction,
    /// Its type. For an output, that of the value, not of a pointer to it.
    pub ty: Type,
    /// The C++ type of the local variable (of its elements, for an array), without a top-level
    /// `const` or reference: `uint64_t*`, `__half2`. It has the size of `ty`, or is a pointer.
    pub cpp: String,
}

/// Which way a parameter's value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A Rust parameter.
    In,
    /// Part of the Rust result.
    Out,
    /// A Rust parameter of type `&mut`.
    InOut,
}

/// What a function does besides computing its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: it computes from its arguments alone.
    Pure,
    /// It reads a special register.
    Register,
    /// It reads, writes or orders memory.
    Memory,
    /// Other threads must call it too.
    Convergent,
    /// It starts work that ends after it returns.
    Async,
    /// Something else, or something unknown.
    #[default]
    Other,
}

/// A struct whose fields are all public.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct {
    /// The Rust name, unique among all modules.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Its fields, in order.
    pub fields: Vec<Field>,
    /// Why it should not be used, if so.
    pub deprecated: Option<String>,
    /// Where it came from.
    pub declaration: Declaration,
    /// The C++ function that makes one from its fields, such as `make_float4`.
    pub constructor: Option<Declaration>,
}

/// A field of a [`Struct`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name in C++.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Its offset in bytes.
    pub offset: usize,
}

/// An enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    /// The Rust name, unique among all modules.
    pub name: String,
    /// The integer type that holds it.
    pub repr: Scalar,
    /// The enumerators' C++ names and values. Rust has the names without leading underscores.
    pub variants: Vec<(String, i128)>,
    /// Where it came from.
    pub declaration: Declaration,
}

/// A constant of a scalar or narrow type.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// The Rust name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// The bits of its value.
    pub bits: u64,
    /// Where it came from.
    pub declaration: Declaration,
}

/// Another name for a type.
#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    /// The Rust name.
    pub name: String,
    /// The type that it names.
    pub ty: Type,
    /// Where it came from.
    pub declaration: Declaration,
}

/// A declaration that an existing Rust item covers, as `F16::default` does a constructor.
#[derive(Clone, Debug, PartialEq)]
pub struct Equivalent {
    /// That item, as a path from the root of `ptx-sys` or a macro call.
    pub rust: String,
    /// The declaration.
    pub declaration: Declaration,
}

/// A declaration that has no Rust counterpart.
#[derive(Clone, Debug, PartialEq)]
pub struct Unbound {
    /// Why not. It starts with [`Unbound::NOT_API`] for include guards and other internals.
    pub reason: String,
    /// The declaration's line in its header.
    pub line: u32,
    /// The declaration.
    pub declaration: Declaration,
}

impl Parameter {
    /// The name of a method's first parameter, which C++ calls it on.
    pub const OBJECT: &str = "object";
}

impl Unbound {
    /// How the reason starts when the declaration is not meant for users.
    pub const NOT_API: &str = "not API";
}

impl Function {
    /// The parameters that Rust passes.
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        let parameters = self.parameters.iter();
        parameters.filter(|parameter| parameter.direction != Direction::Out)
    }

    /// The types of the values that Rust gets back: the result, then the outputs.
    pub fn returned(&self) -> impl Iterator<Item = &Type> {
        let parameters = self.parameters.iter();
        let outputs = parameters.filter(|parameter| parameter.direction == Direction::Out);
        self.result.iter().chain(outputs.map(|output| &output.ty))
    }

    /// Whether no call can be undefined behaviour.
    pub fn is_safe(&self) -> bool {
        matches!(self.effect, Effect::Pure | Effect::Register)
    }
}

impl Module {
    /// The lines of C++ that NVIDIA's own calls need first. The shims of `cuda::ptx` do without its header.
    pub fn cpp_prelude(&self) -> Vec<String> {
        let mut calls = self.functions.iter().map(|function| &function.call);
        let header = calls
            .any(|call| call.contains("cuda::ptx::"))
            .then(|| "#include <cuda/ptx>".to_owned());
        header.into_iter().chain(self.prelude.clone()).collect()
    }

    /// Every bound declaration, with the path of its Rust item from the crate's root.
    pub fn bindings(&self) -> Vec<(Declaration, String)> {
        let path = |name: &str| format!("{}::{name}", self.name);
        let member = |owner: &Declaration, name: &str| Declaration {
            name: format!("{}::{name}", owner.name),
            ..owner.clone()
        };
        let mut all = Vec::new();
        for function in &self.functions {
            let declarations = function.declarations.iter();
            all.extend(declarations.map(|each| (each.clone(), path(&function.name))));
        }
        for item in &self.structs {
            all.push((item.declaration.clone(), path(&item.name)));
            all.extend((item.constructor.iter()).map(|make| (make.clone(), path(&make.name))));
            for field in &item.fields {
                let rust = format!("{}::{}", item.name, field.name.trim_start_matches('_'));
                all.push((member(&item.declaration, &field.name), path(&rust)));
            }
        }
        for item in &self.enums {
            all.push((item.declaration.clone(), path(&item.name)));
            for (variant, _) in &item.variants {
                let rust = format!("{}::{}", item.name, variant.trim_start_matches('_'));
                all.push((member(&item.declaration, variant), path(&rust)));
            }
        }
        let constants = self.constants.iter().map(|c| (&c.declaration, &c.name));
        let aliases = self.aliases.iter().map(|a| (&a.declaration, &a.name));
        for (declaration, name) in constants.chain(aliases) {
            all.push((declaration.clone(), path(name)));
        }
        let equivalents = self.equivalents.iter();
        all.extend(equivalents.map(|each| (each.declaration.clone(), each.rust.clone())));
        all
    }
}

impl std::fmt::Display for Declaration {
    /// Writes `float frexpf(float, int *)`, or the name of what is not a function.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if !self.result.is_empty() {
            write!(f, "{} ", self.result)?;
        }
        f.write_str(&self.name)?;
        match &self.parameters {
            Some(parameters) => write!(f, "({})", parameters.join(", ")),
            None => Ok(()),
        }
    }
}
