//! Writes a module's shims, and the C header that declares them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ptx_schema::PtxVersion;
use ptx_schema::function::{Direction, Function, Module, Parameter, Pointer, Scalar, Type};

use super::names;
use crate::api::abi::{Carrier, Layouts, fields, named, needs_struct, struct_name};
use crate::api::convention::{Call, Conventions};

pub(super) const SUPPORT: &str = include_str!("shim_support.cuh");
pub(in crate::api) const CLASS_SUPPORT: &str = include_str!("class_support.cuh");

/// How each failed assertion ends.
pub(in crate::api) const BIND_AGAIN: &str = "is not what it was when it was bound: bind it again";

const INTEGER_TYPES: &str = "\
#ifdef __CUDACC__
#include <stdint.h>
#define PTX_SHIM extern \"C\" __device__
#else
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define bool _Bool
#define PTX_SHIM
#endif
";

/// The symbol of the shim behind `function`.
pub fn symbol(module: &Module, function: &Function) -> String {
    format!("ptx_{}_{}", module.name, function.name)
}

pub(super) fn header_name(module: &Module) -> String {
    format!("{}_shims.h", module.name)
}

fn c_scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".to_owned(),
        Scalar::F32 => "float".to_owned(),
        Scalar::F64 => "double".to_owned(),
        _ if scalar.is_signed() => format!("int{}_t", scalar.size() * 8),
        _ => format!("uint{}_t", scalar.size() * 8),
    }
}

/// The C type of a piece, or of its elements.
fn c_piece(carrier: Carrier) -> String {
    match carrier {
        Carrier::Scalar(scalar) | Carrier::Words(scalar, _) => c_scalar(scalar),
        Carrier::Pointer => "void*".to_owned(),
    }
}

/// The C type in which `carriers` cross together.
fn c_type(carriers: &[Carrier]) -> String {
    match carriers {
        _ if needs_struct(carriers) => struct_name(carriers),
        [carrier] => c_piece(*carrier),
        _ => "void".to_owned(),
    }
}

/// The C++ declaration of the local variable that stands for `parameter`.
pub(in crate::api) fn local(parameter: &Parameter) -> String {
    let mut declaration = format!("{} {}", parameter.cpp, parameter.name);
    let mut ty = &parameter.ty;
    while let Type::Array(element, length) = ty {
        declaration += &format!("[{length}]");
        ty = element;
    }
    declaration
}

/// Whether C++ converts values of `ty` with a cast. The others move as bits.
pub(in crate::api) fn is_cast(ty: &Type) -> bool {
    match ty {
        Type::Scalar(scalar) => scalar.size() <= 8,
        Type::Enum(_) | Type::Pointer(..) => true,
        _ => false,
    }
}

fn state_space(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Pointer(Pointer::Shared | Pointer::Cluster, _) => Some("shared"),
        Type::Pointer(Pointer::Global, _) => Some("global"),
        _ => None,
    }
}

/// The C++ value of `parameter`, for which [`is_cast`] holds, from the `bits` that Rust passed.
pub(in crate::api) fn cast_in(parameter: &Parameter, bits: &str) -> String {
    match state_space(&parameter.ty) {
        Some(space) => format!("({})__cvta_{space}_to_generic({bits})", parameter.cpp),
        None => format!("({}){bits}", parameter.cpp),
    }
}

/// What Rust gets for the C++ `value` of a type for which [`is_cast`] holds, and its C type.
pub(in crate::api) fn cast_out(ty: &Type, value: &str, layouts: &Layouts) -> (String, String) {
    let c = c_piece(layouts.pieces(ty)[0].carrier);
    match state_space(ty) {
        Some(space) => (format!("({c})__cvta_generic_to_{space}({value})"), c),
        None => (format!("({c}){value}"), c),
    }
}

struct Shim<'a> {
    module: &'a Module,
    function: &'a Function,
    layouts: &'a Layouts<'a>,
    /// For each parameter, the name, offset and carrier of each piece that Rust passes.
    arguments: Vec<Vec<(String, usize, Carrier)>>,
    results: Vec<Carrier>,
}

impl<'a> Shim<'a> {
    fn new(module: &'a Module, function: &'a Function, layouts: &'a Layouts<'a>) -> Self {
        let named = function.parameters.iter().zip(names::parameters(function));
        let arguments = named.map(|(parameter, name)| {
            let pieces = match parameter.direction {
                Direction::Out => Vec::new(),
                _ => layouts.pieces(&parameter.ty),
            };
            let name = |offset| match pieces.len() {
                1 => format!("{name}_in"),
                _ => format!("{name}_at{offset}"),
            };
            let pieces = pieces.iter();
            pieces
                .map(|p| (name(p.offset), p.offset, p.carrier))
                .collect()
        });
        Shim {
            module,
            function,
            layouts,
            arguments: arguments.collect(),
            results: layouts.results(function),
        }
    }

    fn signature(&self) -> String {
        let arguments = self.arguments.iter().flatten();
        let arguments =
            arguments.map(|(name, _, carrier)| format!("{} {name}", c_type(&[*carrier])));
        let mut list = arguments.collect::<Vec<_>>().join(", ");
        if list.is_empty() {
            list += "void";
        }
        let symbol = symbol(self.module, self.function);
        format!("{} {symbol}({list})", c_type(&self.results))
    }

    fn unpack(&self, body: &mut Vec<String>) {
        for (parameter, pieces) in self.function.parameters.iter().zip(&self.arguments) {
            let pieces = pieces.iter().map(|(name, offset, carrier)| {
                let field = if needs_struct(&[*carrier]) { ".v0" } else { "" };
                (format!("{name}{field}"), offset, carrier)
            });
            let pieces: Vec<_> = pieces.collect();
            if let [(bits, ..)] = &pieces[..]
                && is_cast(&parameter.ty)
            {
                body.push(format!(
                    "{} = {};",
                    local(parameter),
                    cast_in(parameter, bits)
                ));
                continue;
            }
            body.push(match parameter.ty {
                Type::Struct(_) => format!(
                    "auto {} = ptx_rs::zeroed<{}>();",
                    parameter.name, parameter.cpp
                ),
                _ => format!("{}{{}};", local(parameter)),
            });
            let name = &parameter.name;
            body.extend(pieces.iter().map(|(bits, offset, carrier)| match carrier {
                Carrier::Words(..) => format!("ptx_rs::put_words({name}, {offset}, {bits});"),
                _ => format!("ptx_rs::put({name}, {offset}, {bits});"),
            }));
        }
    }

    fn pack(&self, body: &mut Vec<String>) {
        let result = self.function.result.iter().map(|ty| ("ptx_result", ty));
        let parameters = self.function.parameters.iter();
        let written = parameters.filter(|parameter| parameter.direction != Direction::In);
        let values = result.chain(written.map(|each| (each.name.as_str(), &each.ty)));
        let pieces = values.flat_map(|(name, ty)| {
            let pieces = self.layouts.pieces(ty).into_iter();
            pieces.map(move |piece| (name, ty, piece))
        });
        let in_struct = needs_struct(&self.results);
        if in_struct {
            body.push(format!("{} ptx_out;", c_type(&self.results)));
        }
        for (index, (name, ty, piece)) in pieces.enumerate() {
            let (field, offset) = (format!("ptx_out.v{index}"), piece.offset);
            let value = match piece.carrier {
                Carrier::Words(..) => {
                    body.push(format!("ptx_rs::get_words({field}, {name}, {offset});"));
                    continue;
                }
                _ if is_cast(ty) => cast_out(ty, name, self.layouts).0,
                carrier => format!("ptx_rs::get<{}>({name}, {offset})", c_piece(carrier)),
            };
            body.push(match in_struct {
                true => format!("{field} = {value};"),
                false => format!("return {value};"),
            });
        }
        if in_struct {
            body.push("return ptx_out;".to_owned());
        }
    }

    fn definition(&self, convention: Option<&Call>) -> String {
        let mut body = Vec::from_iter(convention.and_then(|it| it.signature_check.clone()));
        self.unpack(&mut body);
        let call = self
            .function
            .shortcut
            .as_ref()
            .unwrap_or(&self.function.call);
        body.push(match self.function.result {
            Some(_) => format!("auto ptx_result = {call};"),
            None => format!("{call};"),
        });
        body.extend(convention.and_then(|it| it.result.as_ref()).map(|ty| {
            let message = format!("the result of `{}` {BIND_AGAIN}", self.function.name);
            format!("static_assert(std::is_same_v<decltype(ptx_result), {ty}>, {message:?});")
        }));
        self.pack(&mut body);
        let (signature, body) = (self.signature(), body.join("\n  "));
        format!("extern \"C\" __device__ {signature} {{\n  {body}\n}}")
    }
}

fn c_struct(carriers: &[Carrier]) -> String {
    let fields = fields(carriers).into_iter().enumerate();
    let fields = fields.map(|(index, carrier)| match carrier {
        Carrier::Words(word, length) => format!(" {} v{index}[{length}];", c_scalar(word)),
        other => format!(" {} v{index};", c_piece(other)),
    });
    let (name, fields) = (struct_name(carriers), fields.collect::<String>());
    format!("typedef struct {name} {{{fields} }} {name};\n")
}

/// The text of the C header, and the definition of each function's shim.
fn parts(
    module: &Module,
    conventions: Option<&Conventions>,
    layouts: &Layouts,
) -> (String, Vec<String>) {
    let mut structs = BTreeMap::new();
    let (mut declarations, mut definitions) = (String::new(), Vec::new());
    for function in &module.functions {
        let shim = Shim::new(module, function, layouts);
        let arguments = shim.arguments.iter().flatten();
        let arguments = arguments.map(|(.., carrier)| std::slice::from_ref(carrier));
        for carriers in arguments
            .chain([&shim.results[..]])
            .filter(|c| needs_struct(c))
        {
            let entry = structs.entry(struct_name(carriers));
            entry.or_insert_with(|| c_struct(carriers));
        }
        declarations += &format!("PTX_SHIM {};\n", shim.signature());
        definitions.push(shim.definition(conventions.and_then(|it| it.calls.get(&function.name))));
    }
    let structs: String = structs.into_values().collect();
    (
        format!("{INTEGER_TYPES}\n{structs}\n{declarations}"),
        definitions,
    )
}

/// Lines that ask for the checks of `types`.
fn wanted_checks<'t>(types: impl Iterator<Item = &'t Type>) -> String {
    let names = BTreeSet::from_iter(types.filter_map(named));
    names
        .iter()
        .map(|name| format!("#define CHECK_{name}\n"))
        .collect()
}

/// The assertions of what Rust assumes. Each struct's come before those of the types in it.
fn checks(module: &Module, conventions: &Conventions) -> String {
    let structs = HashMap::<_, _>::from_iter(module.structs.iter().map(|it| (&it.name, it)));
    let mut text =
        "\n// Every build compiles this file, for these assertions.\n#ifdef SHIM_CHECKS\n#endif\n"
            .to_owned();
    for check in conventions.checks.iter().rev() {
        let fields = structs
            .get(&check.item)
            .into_iter()
            .flat_map(|it| &it.fields);
        text += &format!(
            "\n#if {} || defined(CHECK_{})\n",
            check.condition, check.item
        );
        text += &wanted_checks(fields.map(|field| &field.ty));
        for (condition, line) in &check.lines {
            text += &match condition {
                Some(condition) => format!("#if {condition}\n{line}\n#endif\n"),
                None => format!("{line}\n"),
            };
        }
        text += "#endif\n";
    }
    text
}

/// The text of the C header, then that of the `.cu` file.
pub(super) fn files(
    module: &Module,
    conventions: Option<&Conventions>,
    layouts: &Layouts,
) -> (String, String) {
    let (header, definitions) = parts(module, conventions, layouts);
    let (prelude, name) = (module.prelude.join("\n"), header_name(module));
    let mut source = format!("{prelude}\n#include \"shim_support.cuh\"\n#include \"{name}\"\n");
    source.extend(conventions.map(|_| "#include \"class_support.cuh\"\n"));
    for (function, definition) in module.functions.iter().zip(definitions) {
        let symbol = symbol(module, function);
        let types = function
            .parameters
            .iter()
            .map(|it| &it.ty)
            .chain(&function.result);
        let checks = conventions.map_or(String::new(), |_| wanted_checks(types));
        let needs = function
            .needs
            .map(|it| format!(" {}{it} */", PtxVersion::MARK));
        let needs = needs.unwrap_or_default();
        source += &format!(
            "\n#ifdef SHIM_{symbol}{needs}\n{checks}{definition}\n#endif // SHIM_{symbol}\n"
        );
    }
    source.extend(conventions.map(|it| checks(module, it)));
    (header, source)
}

/// What the shims need before them, and each function's shim on one line.
pub(in crate::api) fn for_checking(
    module: &Module,
    conventions: &Conventions,
    layouts: &Layouts,
) -> (String, Vec<String>) {
    let (header, definitions) = parts(module, Some(conventions), layouts);
    let lines = definitions.iter().map(|text| text.replace('\n', ""));
    (format!("{SUPPORT}{header}"), lines.collect())
}
