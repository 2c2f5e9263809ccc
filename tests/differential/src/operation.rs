//! One expression that a function can hold: its text, and the same text compiled into this program.

use crate::value::{Scalar, Type, Value};

/// What an operation may do with the bits of a NaN, by the rules in the documentation of `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nan {
    /// It reads or keeps all of them, so those of its operands must be specified.
    Bits,
    /// It treats all NaNs alike, and a NaN that it returns has any sign and payload.
    Arithmetic,
    /// It reads only the sign.
    Sign,
    /// It flips the sign.
    Neg,
    /// It clears the sign.
    Abs,
    /// It takes the sign from its second operand.
    Copysign,
}

/// An expression over named operands.
#[derive(Debug)]
pub struct Operation {
    /// Rust, in which operands and type aliases are yet to be replaced.
    pub text: &'static str,
    /// The type that each alias in the text stands for.
    pub aliases: &'static [(&'static str, Scalar)],
    /// Those named `k`, `l`, `m` and `n` are always constants.
    pub operands: &'static [(&'static str, Type)],
    pub result: Type,
    /// How often it is chosen, relative to the others with its result.
    pub weight: usize,
    pub nan: Nan,
    /// Whether it works on `cells`, the function's array of atomics.
    pub is_atomic: bool,
    /// Its result for these operands and cells. `None` means that it panics, or for
    /// [`Nan::Arithmetic`] that it has no single result.
    pub evaluate: fn(&[Value], &mut Value) -> Option<Value>,
}

/// Whether the operand with this name is always a constant.
pub fn is_constant(operand: &str) -> bool {
    matches!(operand, "k" | "l" | "m" | "n")
}

/// A slice of [`Operation`]s. Each line has a weight, an optional [`Nan`] rule, a closure, and any
/// condition without which the closure would panic or have more than one right result.
macro_rules! operations {
    (
        $(type $alias:ident = $ty:ty;)*
        $($weight:literal $($nan:ident)? |$($name:ident: $operand:ty),*| -> $result:ty
            $body:block $(if $condition:expr)?;)*
    ) => {{
        use $crate::operation::{Nan, Operation};
        use $crate::value::{Native, Scalar};
        $(type $alias = $ty;)*
        const ALIASES: &[(&str, Scalar)] = &[$((stringify!($alias), <$alias as $crate::value::Lane>::SCALAR)),*];
        const OPERATIONS: &[Operation] = &[$(Operation {
            text: stringify!($body),
            aliases: ALIASES,
            operands: &[$((stringify!($name), <$operand as Native>::TYPE)),*],
            result: <$result as Native>::TYPE,
            weight: $weight,
            nan: [$(Nan::$nan,)? Nan::Bits][0],
            is_atomic: false,
            evaluate: |values, _| {
                let [$($name),*] = values else { return None };
                $(let $name = <$operand as Native>::from_value($name);)*
                $(if !$condition { return None; })?
                Some(<$result as Native>::into_value($body))
            },
        }),*];
        OPERATIONS
    }};
}

pub(crate) use operations;
