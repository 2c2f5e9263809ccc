//! Kernels in CUDA C++, which make NVIDIA's own call and know nothing of the shims.

use ptx_cases::{Case, Form, Function, Trial};
use ptx_schema::function::{Direction, Parameter, Scalar, Type};
use ptx_schema::instruction::{Kind, Space};

use super::scaffold::{Language, Part, Value, named, returned};

pub enum Cuda<'a> {
    Function(Function),
    /// A function of `cuda::ptx` that takes immediates and 32-bit words.
    Template(&'a str),
}

/// `lines`, with our own headers pasted in, as compiled PTX is cached by its source.
pub fn prelude(lines: &[String]) -> String {
    let shims = ptx_harness::repository().join("ptx-sys/shims");
    let paste = |line: &String| {
        let own = line
            .strip_prefix("#include \"")
            .map(|name| shims.join(name.trim_end_matches('"')));
        own.and_then(|path| std::fs::read_to_string(path).ok())
            .unwrap_or_else(|| line.clone())
            + "\n"
    };
    let (lines, align, size) = (
        lines.iter().map(paste),
        Trial::VALUE_ALIGNMENT,
        Trial::VALUE_BYTES,
    );
    lines.collect::<String>()
        + &format!(
            "#include <stdint.h>\nstruct alignas({align}) ByValue {{ char bytes[{size}]; }};\n"
        )
}

impl Language for Cuda<'_> {
    fn head(&self, case: &Case, name: &str) -> String {
        let buffers = (0..=case.trial.inputs.len()).map(|_| "uint64_t");
        let by_value = case
            .trial
            .by_value
            .iter()
            .map(|_| "const __grid_constant__ ByValue by_value");
        let parameters: Vec<_> = buffers.chain(by_value).collect();
        let limit = case
            .program
            .max_registers
            .map(|count| format!("__maxnreg__({count}) "));
        format!(
            "extern \"C\" __global__ void {}{name}({})",
            limit.unwrap_or_default(),
            parameters.join(", ")
        )
    }

    fn assembly(&self, parts: &[Part]) -> String {
        let (mut variables, mut template) = (String::new(), String::new());
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        let output_count = parts
            .iter()
            .filter(|part| matches!(part, Part::Output(_)))
            .count();
        let has_operands = parts.iter().any(|part| !matches!(part, Part::Text(_)));
        let class = |bits| match bits {
            16 => 'h',
            32 => 'r',
            _ => 'l',
        };
        for part in parts {
            match part {
                // Without operands, nvcc takes the text as it is.
                Part::Text(text) if !has_operands => template += text,
                Part::Text(text) => template += &text.replace('%', "%%"),
                Part::Input(word) => {
                    template += &format!("%{}", output_count + inputs.len());
                    inputs.push(format!("\"{}\"({})", class(word.bits), word.name));
                }
                Part::Output(word) => {
                    variables += &format!("uint{}_t {}; ", word.bits, word.name);
                    template += &format!("%{}", outputs.len());
                    outputs.push(format!("\"={}\"({})", class(word.bits), word.name));
                }
            }
        }
        let (outputs, inputs) = (outputs.join(", "), inputs.join(", "));
        format!("{variables}asm volatile({template:?} : {outputs} : {inputs} : \"memory\");\n")
    }

    fn call(&self, _: &Form, values: &[Value]) -> String {
        match self {
            Cuda::Function(function) => call(function, values),
            Cuda::Template(name) => call_template(name, values),
        }
    }
}

/// An operand that is neither an immediate nor an address is an array.
fn call_template(name: &str, values: &[Value]) -> String {
    let [mut results, mut arrays, mut definitions] = [const { String::new() }; 3];
    let mut argument = |value: &Value| match value.operand.kind {
        Kind::Immediate(_) => format!("cuda::ptx::n32_t<{}>{{}}", value.choice),
        Kind::Address(_) => value.before[0].name.clone(),
        _ => {
            let (array, length) = (
                value.operand.name.to_string(),
                value.before.len().max(value.after.len()),
            );
            let words = Vec::from_iter(value.before.iter().map(|word| &*word.name));
            arrays += &format!("uint32_t {array}[{length}] = {{{}}};\n", words.join(", "));
            for (at, word) in value.after.iter().enumerate() {
                results += &format!("uint32_t {}; ", word.name);
                definitions += &format!("{} = {array}[{at}]; ", word.name);
            }
            array
        }
    };
    let arguments = Vec::from_iter(values.iter().map(&mut argument)).join(", ");
    format!("{results}{{ {arrays}cuda::ptx::{name}({arguments}); {definitions}}}\n")
}

fn call(function: &Function, values: &[Value]) -> String {
    let model = function.model;
    let results = values.iter().flat_map(|value| &value.after);
    let mut text: String = results
        .map(|word| format!("uint{}_t {}; ", word.bits, word.name))
        .collect();
    text += "{\n";
    text.extend(
        model
            .parameters
            .iter()
            .map(|each| declare(each, named(values, &each.name))),
    );
    text += &match (returned(values, function), &model.result) {
        (Some(value), Some(ty)) => {
            format!(
                "{} ptx_result = {};\n{}",
                result_type(ty),
                model.call,
                define(value, "ptx_result")
            )
        }
        _ => format!("{};\n", model.call),
    };
    let written = model
        .parameters
        .iter()
        .filter(|each| each.direction != Direction::In);
    text.extend(written.map(|each| define(named(values, &each.name), &each.name)));
    text + "}\n"
}

/// The type that Rust is promised, where C++ converts to it.
fn result_type(ty: &Type) -> String {
    match ty {
        Type::Scalar(Scalar::Bool) => "bool".to_owned(),
        Type::Scalar(Scalar::F32) => "float".to_owned(),
        Type::Scalar(Scalar::F64) => "double".to_owned(),
        Type::Scalar(scalar) if scalar.size() <= 8 => {
            format!(
                "{}int{}_t",
                if scalar.is_signed() { "" } else { "u" },
                8 * scalar.size()
            )
        }
        _ => "auto".to_owned(),
    }
}

/// The local variable that stands for `parameter`.
fn declare(parameter: &Parameter, value: &Value) -> String {
    let Parameter { name, cpp, .. } = parameter;
    let local = match parameter.ty {
        Type::Array(_, length) => format!("{cpp} {name}[{length}]"),
        _ => format!("{cpp} {name}"),
    };
    let words: Vec<_> = value
        .before
        .iter()
        .map(|word| format!("(uint{}_t){}", value.element_bits, word.name))
        .collect();
    match value.operand.kind {
        Kind::Immediate(_) => format!("{local} = {};\n", value.choice),
        _ if parameter.direction == Direction::Out => format!("{local}{{}};\n"),
        Kind::Address(space) | Kind::Pointer { space, .. } => {
            let convert = match space {
                Space::Shared | Space::Cluster => "__cvta_shared_to_generic",
                Space::Global => "__cvta_global_to_generic",
                _ => "",
            };
            format!("{local} = ({cpp}){convert}({});\n", words[0])
        }
        _ => format!(
            "{local}; {{ uint{}_t ptx_words[] = {{{}}}; memcpy((void*)&{name}, ptx_words, sizeof ptx_words); }}\n",
            value.element_bits,
            words.join(", ")
        ),
    }
}

/// Sets the value's words from the variable `source`.
fn define(value: &Value, source: &str) -> String {
    let words = value.after.iter().enumerate();
    let words: String = words
        .map(|(at, word)| format!(" {} = ptx_words[{at}];", word.name))
        .collect();
    format!(
        "{{ uint{}_t ptx_words[{}]; static_assert(sizeof ptx_words <= sizeof {source}); \
         memcpy(ptx_words, &{source}, sizeof ptx_words);{words} }}\n",
        value.element_bits,
        value.after.len()
    )
}
