//! Where the same two numbers are compared as signed and then as unsigned, ptxas 13.0 may use the
//! first answer for both. With their sign bits flipped, the second is a signed comparison of others.
//!
//! <https://github.com/SemiAnalysisAI/FuzzX>, `m007-signed-unsigned-ifconvert`.

use std::collections::HashSet;

use ptx_text::Instruction;

use super::guard;

/// The pairs of operands that a function orders as signed integers.
pub struct SignedPairs(HashSet<[String; 2]>);

impl SignedPairs {
    pub fn of(code: &[&Instruction]) -> Self {
        let signed = code.iter().filter(|i| ordering(i, 's').is_some());
        SignedPairs(signed.map(|i| pair(i)).collect())
    }

    pub fn made_signed(&self, instruction: &Instruction) -> Option<String> {
        let (relation, bits) = ordering(instruction, 'u')?;
        let [result, a, b] = &instruction.operands[..] else {
            return None;
        };
        let (guard, sign) = (guard(instruction, false), 1u64 << (bits - 1));
        self.0.contains(&pair(instruction)).then(|| {
            format!(
                ".reg .b{bits} $a, $b; xor.b{bits} $a, {a}, {sign:#x}; xor.b{bits} $b, {b}, {sign:#x};
                {guard} setp.{relation}.s{bits} {result}, $a, $b;"
            )
        })
    }
}

/// The relation and width of a plain `setp` that orders integers whose type starts with `sign`.
fn ordering(instruction: &Instruction, sign: char) -> Option<(&'static str, u32)> {
    let (relation, ty) = instruction
        .mnemonic
        .strip_prefix("setp.")?
        .split_once('.')?;
    let bits = ty.strip_prefix(sign)?.parse().ok();
    let relation = match relation {
        "lt" | "lo" => "lt",
        "le" | "ls" => "le",
        "gt" | "hi" => "gt",
        "ge" | "hs" => "ge",
        _ => return None,
    };
    let is_plain = instruction.operands.len() == 3;
    Some((
        relation,
        bits.filter(|bits| is_plain && matches!(bits, 16 | 32 | 64))?,
    ))
}

fn pair(comparison: &Instruction) -> [String; 2] {
    let mut pair = [1, 2].map(|index| comparison.operands[index].to_string());
    pair.sort();
    pair
}
