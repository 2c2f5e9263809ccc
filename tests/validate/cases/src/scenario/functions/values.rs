//! Functions that take rows of values, and memory of each thread's own.

use ptx_schema::function::{self, Effect, Parameter};
use ptx_schema::instruction::{Direction, Kind, Register, Space, Type};

use crate::function::elements;
use crate::input::{Domain, Element, Input, Rows};
use crate::kernel::{bytes, stored};
use crate::scenario::scalar::{self, Source};
use crate::{Case, Form, Function, HARDWARE};

/// How many elements `norm` and its kin may be asked to read.
const VECTOR: usize = 8;
/// The atomics that leave the same value in whatever order they run.
const COMMUTING: [&str; 7] = ["Add", "Sub", "Min", "Max", "And", "Or", "Xor"];

/// Which threads of a warp call a collective together.
#[derive(Clone, Copy, PartialEq)]
enum Members {
    All,
    /// Each half by itself.
    Halves,
}

/// What a parameter is given.
enum Argument {
    Rows(Domain),
    /// The same in every thread. Each choice gets a case.
    OneOf(Vec<u32>),
    Mask,
    /// The address of the thread's own elements.
    Memory(Type, usize),
    Text,
}

fn argument(function: Function, parameter: &Parameter, members: Members) -> Argument {
    const NEAREST: u32 = 0;
    const ZERO: u32 = 1;
    const UP: u32 = 2;
    let is_collective = function.model.effect == Effect::Convergent;
    let bits = |count| Argument::Rows(Domain::single(Element::Int(count)));
    let name = parameter.name.trim_start_matches('_');
    match (name, &*function.module.name, &parameter.ty) {
        ("mask" | "member_mask", ..) if is_collective => Argument::Mask,
        ("width", ..) if members == Members::Halves => Argument::OneOf(vec![16]),
        ("width", ..) if is_collective => Argument::OneOf(vec![32, 4]),
        ("laneMask", ..) if members == Members::Halves => bits(4),
        ("id", ..) if is_collective => Argument::OneOf(vec![1]),
        ("cnt" | "count", ..) if is_collective => Argument::OneOf(vec![Rows::BLOCK as u32]),
        // Anything above 31 is undefined.
        ("base", "intrinsics", _) => bits(5),
        // These are the lengths of loops, arrays and naps.
        ("n" | "dim" | "ns", ..) if !is_scaling(function) => bits(VECTOR.ilog2()),
        // NVIDIA asserts that the other modes are not used.
        ("rounding", "fp8", _) => Argument::OneOf(vec![ZERO, UP]),
        ("rounding", "fp6" | "fp4", _) => Argument::OneOf(vec![NEAREST, ZERO]),
        ("tagp", ..) => Argument::Text,
        (.., function::Type::Enum(name)) => Argument::OneOf(Function::enumerators(name)),
        (.., function::Type::Pointer(_, pointee)) => {
            let (ty, count) = elements(pointee);
            let length = if function.model.name.contains("norm") {
                VECTOR
            } else {
                1
            };
            Argument::Memory(ty, usize::from(count) * length)
        }
        (.., ty) => Argument::Rows(Domain::of(elements(ty).0)),
    }
}

fn is_scaling(function: Function) -> bool {
    ["scalb", "ldexp", "pow"]
        .iter()
        .any(|part| function.model.name.contains(part))
}

pub fn cases(function: Function, form: &Form) -> Vec<Case> {
    let has = |name: &str| function.model.inputs().any(|input| input.name == name);
    // A shuffle keeps to its half only if it has a width.
    let is_shuffle = function.model.name.to_lowercase().starts_with("sh");
    let takes_mask =
        function.model.effect == Effect::Convergent && (has("mask") || has("member_mask"));
    let halves = (takes_mask && (has("width") || !is_shuffle)).then_some(Members::Halves);
    let mut cases = Vec::new();
    for members in [Members::All].into_iter().chain(halves) {
        let inputs = function.model.inputs();
        let arguments: Vec<_> = inputs
            .map(|input| argument(function, input, members))
            .collect();
        let mut choices = vec![Vec::new()];
        for argument in &arguments {
            if let Argument::OneOf(values) = argument {
                let extend = |chosen: &Vec<u32>| {
                    values
                        .iter()
                        .map(|&value| [&chosen[..], &[value]].concat())
                        .collect::<Vec<_>>()
                };
                choices = choices.iter().flat_map(extend).collect();
            }
        }
        cases.extend(
            choices
                .iter()
                .map(|chosen| on_rows(form, &arguments, chosen, members)),
        );
    }
    cases.extend(contended(function, form));
    cases
}

fn on_rows(form: &Form, arguments: &[Argument], chosen: &[u32], members: Members) -> Case {
    let arguments = || form.sources().map(|(at, _)| at).zip(arguments);
    let (mut sources, mut cell) = (Vec::new(), None);
    let mut declarations = String::new();
    for (at, argument) in arguments() {
        match (argument, form.variant.operands[at].registers()) {
            (&Argument::Rows(domain), Some((register, _))) => {
                sources.push(Source {
                    names: form.registers(at),
                    register,
                    domain,
                });
            }
            (&Argument::Memory(ty, count), _) => {
                let (old, declaration) = scalar::cell("old", ty, count);
                (declarations, cell) = (declaration, Some((at, sources.len(), ty)));
                sources.push(old);
            }
            _ => {}
        }
    }
    let mut kernel = scalar::begin(form, &sources, &declarations);
    if sources.is_empty() && form.target() == HARDWARE {
        // The functions that read a thread's place can tell the axes of a cluster apart.
        kernel.trial.shape.grid = [4, 2, 1];
        kernel.trial.shape.cluster = Some([2, 1, 1]);
        kernel.line(format_args!(
            "mov.u32 word, %ctaid.y; mad.lo.u32 index, word, {}, index;",
            4 * Rows::BLOCK
        ));
    }
    if let Some((at, source, ty)) = cell {
        let register = stored(ty);
        let names = sources[source].names.clone();
        let cell = Source {
            names,
            register,
            ..sources[source]
        };
        let address = form.register(at);
        if form.variant.mnemonic.as_str().contains("::ldg_") {
            // The read-only cache would not see what this kernel has stored.
            let size = cell.names.len() * bytes(register);
            kernel.line(format_args!("mad.wide.u32 {address}, index, {size}, in0;"));
        } else {
            scalar::place(&mut kernel, &cell, &address, Space::Generic);
        }
    }
    let mut values = chosen.iter();
    for (at, argument) in arguments() {
        let register = form.register(at);
        match (argument, members) {
            (Argument::OneOf(_), _) => {
                let value = values.next().expect("each has a choice");
                kernel.line(format_args!("mov.u32 {register}, {value};"));
            }
            (Argument::Mask, Members::All) => kernel.line(format_args!("mov.u32 {register}, -1;")),
            (Argument::Mask, Members::Halves) => {
                kernel.line(format_args!(
                    "and.b32 word, thread, 16; shl.b32 {register}, 0xFFFF, word;"
                ));
            }
            (Argument::Text, _) => {
                let text = kernel.input(Input::Bytes(b"0x12345\0".to_vec()));
                kernel.line(format_args!("mov.u64 {register}, {text};"));
            }
            _ => {}
        }
    }
    kernel.call(form);
    scalar::store_destinations(&mut kernel, form);
    if kernel.trial.output_bytes == 0 {
        kernel.store(&["index".into()], Register::B32);
    }
    let halves = (members == Members::Halves).then(|| "half warps".to_owned());
    let label: Vec<_> = chosen.iter().map(u32::to_string).chain(halves).collect();
    kernel.finish(&label.join(", "))
}

/// All the threads of a block on one integer.
fn contended(function: Function, form: &Form) -> Option<Case> {
    let (_, operation) = function.model.name.split_once("tomic")?;
    COMMUTING
        .iter()
        .find(|name| operation.starts_with(**name))?;
    let [result, _, value] = &form.variant.operands[..] else {
        return None;
    };
    let Kind::Value { ty, len: None, .. } = value.kind else {
        return None;
    };
    let domain = Domain::of(ty);
    if result.direction != Direction::Out || matches!(domain.element, Element::Float(_)) {
        return None;
    }
    let (names, register) = (form.registers(2), ty.register());
    let mut kernel = scalar::begin(
        form,
        &[Source {
            names,
            register,
            domain,
        }],
        "",
    );
    let size = bytes(register);
    kernel.reserve(size * kernel.trial.shape.grid[0] as usize);
    kernel.line(format_args!(
        "mad.wide.u32 {}, block, {size}, out;",
        form.register(1)
    ));
    kernel.call(form);
    Some(kernel.finish("contended"))
}
