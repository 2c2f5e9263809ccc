//! A `ptx!` call for any variant, with every type written out.

use ptx_schema::instruction::{Direction, Kind, Operand, Space, Variant};

/// Values that the optimiser can neither know nor drop.
pub const PRELUDE: &str = "#![no_std]
#![allow(unused_unsafe)]
use ptx_sys::*;
#[inline(always)] unsafe fn get<T>(p: *mut u8) -> T { unsafe { p.cast::<T>().read_volatile() } }
#[inline(always)] unsafe fn put<T>(p: *mut u8, v: T) { unsafe { p.cast::<T>().write_volatile(v) } }
";

/// Statements that run `variant` on values from the pointer `p`. `end` picks the first or the last
/// value of each immediate.
pub fn statement(variant: &Variant, end: usize) -> String {
    let mut arguments = String::new();
    let mut before = String::new();
    for (_, operand) in variant.arguments() {
        let argument = match &operand.kind {
            Kind::Immediate(allowed) => allowed.ends()[end].to_string(),
            Kind::InFlight => continue,
            &Kind::Value {
                ty, len: Some(len), ..
            } if operand.direction == Direction::InOut => {
                let element = ty.rust_name();
                before = format!("let mut d = Accumulator::<{element}, {len}>::zero(); ");
                "&mut d".to_owned()
            }
            _ => format!("get::<{}>(p)", rust_type(operand)),
        };
        arguments += &format!(", {argument}");
    }
    let results = variant
        .results()
        .filter(|(_, operand)| operand.kind != Kind::InFlight);
    let results: Vec<_> = results.map(|(_, operand)| rust_type(operand)).collect();
    let call = format!("ptx!({:?}{arguments})", variant.spelling());
    match &results[..] {
        [result] => format!("put::<{result}>(p, {call});"),
        _ => format!("{before}put::<({})>(p, {call});", results.join(", ")),
    }
}

/// The type that `ptx!` takes or gives for `operand`.
pub fn rust_type(operand: &Operand) -> String {
    match operand.kind {
        Kind::Value { ty, len: None, .. } => ty.rust_name().to_owned(),
        Kind::Value {
            ty, len: Some(len), ..
        } => format!("[{}; {len}]", ty.rust_name()),
        Kind::Address(Space::Tensor | Space::Endpoint) => "u32".to_owned(),
        Kind::Address(space) | Kind::Pointer { space, .. } => space.rust_name().replace('T', "()"),
        _ => "bool".to_owned(),
    }
}
