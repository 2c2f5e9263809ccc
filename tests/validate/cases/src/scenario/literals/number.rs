//! The values in a file of literals.
//!
//! A number is a sum such as `1+3*2^-23`, which its type must hold exactly, or `inf`, `nan`, `true`,
//! `false`, or bits in hexadecimal. `(1,2)` lists the elements of a packed value or of a vector,
//! lowest first; in an integer they share its bits evenly.

use ptx_float::Format;
use ptx_schema::instruction::Type;

use crate::input::{Domain, Element};

/// The bits of each of `registers` of type `ty`.
pub fn registers(text: &str, ty: Type, registers: usize) -> Result<Vec<u128>, String> {
    let list = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let elements: Vec<_> = list.map_or(vec![text], |list| list.split(',').collect());
    let (packed, domain) = (elements.len() / registers, Domain::of(ty));
    let format = match domain.element {
        Element::Float(format) if list.is_some() || !text.starts_with("0x") => Some(format),
        _ => None,
    };
    let fits = match format {
        Some(_) => packed == domain.count as usize,
        None => (ty.bits() as usize).is_multiple_of(packed),
    };
    if !fits || packed * registers != elements.len() {
        return Err(format!("`{text}` has the wrong number of elements"));
    }
    let bits = ty.bits() / packed as u32;
    let element = |text: &str| {
        let value = match (text.strip_prefix("0x"), format) {
            (Some(digits), _) => u128::from_str_radix(digits, 16).ok(),
            (None, Some(format)) => float(text, format).map(u128::from),
            (None, None) if ty == Type::Pred => text.parse::<bool>().ok().map(u128::from),
            (None, None) => integer(text, ty, bits),
        };
        let value = value.filter(|value| *value <= mask(bits));
        value.ok_or_else(|| format!("`{text}` is no exact value of `.{ty}`"))
    };
    let pack = |elements: &[&str]| {
        let mut from_the_top = elements.iter().rev();
        from_the_top.try_fold(0u128, |high, text| {
            Ok(high.unbounded_shl(bits) | element(text)?)
        })
    };
    elements.chunks(packed).map(pack).collect()
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

/// Each term's signed factor, and its power of two.
fn terms(text: &str) -> Option<Vec<(String, i32)>> {
    let spaced = text.replace('+', " ").replace('-', " -").replace("^ ", "^");
    let term = |term: &str| match term.split_once("2^") {
        None => Some((term.to_owned(), 0)),
        Some((sign @ ("" | "-"), power)) => Some((format!("{sign}1"), power.parse().ok()?)),
        Some((factor, power)) => Some((factor.strip_suffix('*')?.to_owned(), power.parse().ok()?)),
    };
    let terms: Vec<_> = spaced.split_whitespace().map(term).collect::<Option<_>>()?;
    (!terms.is_empty()).then_some(terms)
}

fn integer(text: &str, ty: Type, bits: u32) -> Option<u128> {
    let sum = terms(text)?
        .iter()
        .try_fold(0i128, |sum, (factor, power)| {
            let scale = 2i128.checked_pow(u32::try_from(*power).ok()?)?;
            sum.checked_add(factor.parse::<i128>().ok()?.checked_mul(scale)?)
        })?;
    let is_held = match ty.name().starts_with('s') {
        true => matches!(sum >> (bits - 1), 0 | -1),
        false => sum >= 0 && sum as u128 <= mask(bits),
    };
    is_held.then_some(sum as u128 & mask(bits))
}

fn float(text: &str, format: Format) -> Option<u64> {
    if text == "nan" {
        return format.nan();
    }
    // Adding to −0 keeps the sign of either zero.
    let sum = terms(text)?
        .iter()
        .try_fold(-0.0, |sum: f64, (factor, power)| {
            let term = factor.parse::<f64>().ok()? * f64::from(*power).exp2();
            let next = sum + term;
            (sum == 0.0 || next - sum == term && next - term == sum).then_some(next)
        })?;
    let bits = format.nearest(sum);
    (format.to_f64(bits) == sum).then_some(bits)
}
