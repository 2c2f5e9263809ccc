//! Kernels in Rust.

use ptx_cases::{Case, Form, Function};
use ptx_harness::source::rust_type;
use ptx_schema::function;
use ptx_schema::instruction::{Direction, Kind, Space};

use super::scaffold::{Language, Part, Value, named, returned};

pub const PRELUDE: &str = "#![no_std]
#![allow(warnings, named_asm_labels, binary_asm_labels)]
use core::arch::asm;
use core::mem::transmute;
use ptx_sys::*;
";

/// Calls through this function, or else through `ptx!`.
pub struct Rust(pub Option<Function>);

impl Language for Rust {
    fn head(&self, case: &Case, name: &str) -> String {
        let buffers = (0..=case.trial.inputs.len()).map(|at| format!("p{at}: u64"));
        let by_value = case
            .trial
            .by_value
            .iter()
            .map(|_| "#[grid_constant] value: &TensorMap".to_owned());
        let parameters: Vec<_> = buffers.chain(by_value).collect();
        let options = [
            ("max_registers", case.program.max_registers),
            ("block_memory", case.program.block_memory),
        ];
        let options = options.map(|(name, value)| value.map(|it| format!("({name} = {it})")));
        format!(
            "#[kernel{}]\npub unsafe fn {name}({})",
            String::from_iter(options.into_iter().flatten()),
            parameters.join(", ")
        )
    }

    fn assembly(&self, parts: &[Part]) -> String {
        let (mut variables, mut template, mut operands) =
            (String::new(), String::new(), String::new());
        for part in parts {
            let (direction, word) = match part {
                Part::Text(text) => {
                    template += &text.replace('{', "{{").replace('}', "}}");
                    continue;
                }
                Part::Input(word) => ("in", word),
                Part::Output(word) => {
                    variables += &format!("let {}: u{}; ", word.name, word.bits);
                    ("out", word)
                }
            };
            template += "{}";
            operands += &format!(", {direction}(reg{}) {}", word.bits, word.name);
        }
        format!("{variables}asm!({template:?}{operands});\n")
    }

    fn call(&self, form: &Form, values: &[Value]) -> String {
        match self.0 {
            Some(function) => through_wrapper(function, values),
            None if form.is_warpgroup_product() => warpgroup_product(form, values),
            None => through_macro(form, values),
        }
    }
}

/// The value's words as a `ty`.
fn bits_as(value: &Value, ty: &str) -> String {
    let (bits, count) = (value.element_bits, value.before.len());
    let words = value.before.iter().map(|word| match word.bits == bits {
        true => word.name.clone(),
        false => format!("{} as u{bits}", word.name),
    });
    let words = words.collect::<Vec<_>>().join(", ");
    match count {
        1 if ty == format!("u{bits}") => words,
        1 => format!("transmute::<u{bits}, {ty}>({words})"),
        _ => format!("transmute::<[u{bits}; {count}], {ty}>([{words}])"),
    }
}

fn macro_argument(value: &Value) -> String {
    match value.operand.kind {
        Kind::Immediate(_) => value.choice.to_owned(),
        Kind::Address(Space::Generic)
        | Kind::Pointer {
            space: Space::Generic,
            ..
        } => {
            format!("{} as *mut ()", value.before[0].name)
        }
        Kind::Address(Space::Tensor | Space::Endpoint) => bits_as(value, "u32"),
        Kind::Address(Space::Handle) => bits_as(value, "u64"),
        Kind::Address(_) | Kind::Pointer { .. } => {
            format!(
                "<{}>::from_addr({} as _)",
                rust_type(value.operand),
                value.before[0].name
            )
        }
        _ => bits_as(value, &rust_type(value.operand)),
    }
}

/// Defines the value's words from the variable `source`.
fn define(value: &Value, source: &str) -> String {
    let (bits, first) = (value.element_bits, &value.after[0]);
    if matches!(value.operand.kind, Kind::Pointer { space, .. } if space != Space::Generic) {
        return format!("let {} = {source}.addr() as u{bits};\n", first.name);
    }
    let names: Vec<_> = value.after.iter().map(|word| &*word.name).collect();
    let mut text = format!(
        "let [{}]: [u{bits}; {}] = transmute({source});",
        names.join(", "),
        names.len()
    );
    if first.bits != bits {
        text.extend(
            names
                .iter()
                .map(|name| format!(" let {name} = {name} as u{};", first.bits)),
        );
    }
    text + "\n"
}

/// The string of the `ptx!` call, with the selectors that the form has chosen.
fn spelling(form: &Form, values: &[Value]) -> String {
    let call = form.variant.call();
    let mut text = form.variant.mnemonic.to_string();
    text += if call.sink { " _" } else { "" };
    text += if call.piped { "|p" } else { "" };
    text += if call.report { ", report" } else { "" };
    for Value {
        operand, choice, ..
    } in values
    {
        if operand.negated || choice.starts_with('.') {
            text += &format!(
                " {}{}{choice}",
                if operand.negated { "-" } else { "" },
                operand.name
            );
        }
    }
    text
}

fn macro_arguments(values: &[Value]) -> impl Iterator<Item = String> {
    let is_given = |value: &&Value| {
        value.operand.direction == Direction::In && value.operand.kind != Kind::InFlight
    };
    values.iter().filter(is_given).map(macro_argument)
}

fn through_macro(form: &Form, values: &[Value]) -> String {
    let arguments: String = macro_arguments(values)
        .map(|argument| format!(", {argument}"))
        .collect();
    let results: Vec<_> = values
        .iter()
        .filter(|value| !value.after.is_empty())
        .collect();
    let names: Vec<_> = (0..results.len()).map(|at| format!("r{at}")).collect();
    let types: Vec<_> = results
        .iter()
        .map(|value| rust_type(value.operand))
        .collect();
    let words: String = results
        .iter()
        .zip(&names)
        .map(|(value, name)| define(value, name))
        .collect();
    let (names, types, spelling) = (names.join(", "), types.join(", "), spelling(form, values));
    format!("let ({names}): ({types}) = ptx!({spelling:?}{arguments});\n{words}")
}

fn warpgroup_product(form: &Form, values: &[Value]) -> String {
    let [fence, commit, wait] = Form::AROUND_PRODUCT;
    let (sums, mut arguments) = (&values[0], macro_arguments(values));
    let a = arguments.next().unwrap_or_default();
    let covered = if values[1].before.len() > 1 {
        ", &mut a"
    } else {
        ""
    };
    format!(
        "let (mut d, mut a) = (Accumulator::new({}), {a});\nptx!({fence:?}, &mut d{covered});\n\
         ptx!({:?}, &mut d, a, {});\nptx!({commit:?});\nlet d = *ptx!({wait:?}, 0, &mut d);\n{}",
        macro_argument(sums),
        spelling(form, values),
        arguments.collect::<Vec<_>>().join(", "),
        define(sums, "d"),
    )
}

fn through_wrapper(function: Function, values: &[Value]) -> String {
    let (mut text, mut arguments) = (String::new(), Vec::new());
    let mut results: Vec<_> = returned(values, &function)
        .map(|value| (value, "r".to_owned()))
        .into_iter()
        .collect();
    let mut changed = Vec::new();
    for (at, parameter) in function.model.parameters.iter().enumerate() {
        let (value, name) = (named(values, &parameter.name), format!("a{at}"));
        match (parameter.direction, &value.operand.kind, &parameter.ty) {
            (function::Direction::Out, ..) => results.push((value, name)),
            (function::Direction::InOut, ..) => {
                text += &format!("let mut {name} = {};\n", bits_as(value, "_"));
                arguments.push(format!("&mut {name}"));
                changed.push((value, name));
            }
            (_, Kind::Immediate(_), _) => arguments.push(value.choice.to_owned()),
            _ => arguments.push(bits_as(value, "_")),
        }
    }
    let names: Vec<_> = results.iter().map(|(_, name)| &**name).collect();
    text += &format!(
        "let ({}) = {}({});\n",
        names.join(", "),
        function.path(),
        arguments.join(", ")
    );
    text.extend(
        results
            .iter()
            .chain(&changed)
            .map(|(value, name)| define(value, name)),
    );
    text
}
