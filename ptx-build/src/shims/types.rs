//! Asks nvcc for the types of shims. PTX shows only their sizes.

use std::collections::BTreeMap;

use ptx_codegen::{Kind, Signature};
use ptx_text::{Constant, Initialiser, Item, Module};

const PREFIX: &str = "ptx_rs_types_";

/// The C++ that defines a variable with the letters of each of `symbols`.
pub fn probe(symbols: &[String]) -> String {
    let variable =
        |name| format!("__device__ decltype(ptx_rs_types::of(&{name})) {PREFIX}{name}{{}};\n");
    let variables: String = symbols.iter().map(variable).collect();
    format!("{}{variables}", include_str!("types.h"))
}

/// Takes those variables out of `module`, and gives each shim's letters.
pub fn extract(module: &mut Module) -> BTreeMap<String, String> {
    let mut types = BTreeMap::new();
    module.items.retain(|item| {
        let Item::Variable(variable) = item else {
            return true;
        };
        let Some(symbol) = variable.name.strip_prefix(PREFIX) else {
            return true;
        };
        if let Some(Initialiser::List(bytes)) = &variable.initialiser {
            let letters = bytes.iter().map(|byte| match byte {
                Initialiser::Constant(Constant::Int(byte)) => char::from(*byte as u8),
                _ => '?',
            });
            types.insert(symbol.to_owned(), letters.collect());
        }
        false
    });
    types
}

/// What the letters of `types.h` stand for.
pub fn signature(letters: &str) -> Option<Signature> {
    let integer = |bits, signed| Kind::Integer { bits, signed };
    let mut kinds = letters.chars().map(|letter| {
        Some(match letter {
            'v' => Kind::Void,
            'b' => Kind::Bool,
            'p' => Kind::Pointer,
            'x' => Kind::Aggregate,
            'f' => Kind::Float(32),
            'd' => Kind::Float(64),
            'c' => integer(8, None),
            'a' | 'h' => integer(8, Some(letter == 'a')),
            's' | 't' => integer(16, Some(letter == 's')),
            'i' => integer(32, None),
            'l' => integer(64, None),
            _ => return None,
        })
    });
    Some(Signature {
        result: kinds.next()??,
        parameters: kinds.collect::<Option<_>>()?,
    })
}
