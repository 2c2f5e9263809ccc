//! What a user's bindings have beyond the schema's [`Module`](ptx_schema::function::Module), in which
//! a reference is a pointer and a class is a struct.

use std::collections::HashMap;

use ptx_schema::TargetSet;
use ptx_schema::function::Type;

/// The additions to one module, each by its item's Rust name. Those of `ptx-sys` have none.
#[derive(Clone, Debug, Default)]
pub(super) struct Conventions {
    pub calls: HashMap<String, Call>,
    pub classes: HashMap<String, Class>,
    /// The bits that a constant has on the targets for which it has others than the module says.
    pub constants: HashMap<String, Vec<(TargetSet, u64)>>,
    /// What Rust assumes of each item, those that others hold first.
    pub checks: Vec<Check>,
}

/// How Rust calls one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Call {
    /// One for each parameter.
    pub passing: Vec<Passing>,
    /// Whether the first is a Rust method's `self`.
    pub has_receiver: bool,
    /// The C++ type of the result, if the shim is to assert it.
    pub result: Option<String>,
    /// A declaration that compiles only while the function has the same parameters.
    pub signature_check: Option<String>,
}

/// What Rust takes for a parameter. For all but `Value` and `Closure`, the shim takes a pointer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Passing {
    #[default]
    Value,
    /// `&mut T`
    Exclusive,
    /// `impl Mut<T>`
    Mutable,
    /// `impl Ref<T>`. A copy may be read at any offset if it `has_array`.
    Borrowed { has_array: bool },
    /// `impl Place<T>`, where the result is built.
    Place,
    /// `impl FnMut`. The shim takes its address, and that of a function that calls it.
    Closure(Closure),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Closure {
    pub parameters: Vec<(Type, Lent)>,
    pub result: Option<Type>,
}

/// How a closure gets an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lent {
    /// By value, and so does the function that calls it.
    Word,
    /// By value, which that function reads from an address.
    Copied,
    Shared,
    Exclusive,
}

/// A struct of which C++ has more than its public fields.
#[derive(Clone, Debug, Default)]
pub(super) struct Class {
    /// Whether it stays where it was built. It then has no public field.
    pub is_pinned: bool,
    /// The fields that stand for the rest.
    pub hidden: Vec<String>,
    /// The function that its `Drop` calls.
    pub destructor: Option<String>,
}

/// What the shims' file asserts of one item.
#[derive(Clone, Debug)]
pub(super) struct Check {
    pub item: String,
    /// The preprocessor's condition under which it is checked even if no shim uses it.
    pub condition: String,
    /// Declarations, each with the condition under which it holds, if it has one.
    pub lines: Vec<(Option<String>, String)>,
}

impl Conventions {
    /// The types that closures take and give.
    pub fn closure_types(&self) -> impl Iterator<Item = &Type> {
        let passing = self.calls.values().flat_map(|call| &call.passing);
        let closures = passing.filter_map(|passing| match passing {
            Passing::Closure(closure) => Some(closure),
            _ => None,
        });
        closures.flat_map(|it| it.parameters.iter().map(|(ty, _)| ty).chain(&it.result))
    }
}

/// Whether a value of `ty` crosses to and from a closure as it is, like `ptx_rs::is_word`.
pub(super) fn is_word(ty: &Type) -> bool {
    match ty {
        Type::Scalar(scalar) => matches!(scalar.size(), 4 | 8),
        _ => matches!(ty, Type::Pointer(..)),
    }
}
