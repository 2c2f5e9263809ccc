//! A variant as a function of `ptx_sys::cuda_ptx`.
//!
//! Its shim has the instruction itself, since every release of `cuda::ptx` lacks some functions of
//! another. NVIDIA's function is what the shim is held to.

use ptx_schema::PtxVersion;
use ptx_schema::function::{self, Direction, Effect, Function, Pointer, Type};
use ptx_schema::instruction::{Allowed, Kind, Space, Variant};

use super::assembly;
use super::signature::{Call, Parameter, Scalar, Shape};

/// The shims only pass pointers to the 16-bit floats.
pub(super) const PRELUDE: [&str; 2] = [
    "struct __half; struct __half2; struct __nv_bfloat16; struct __nv_bfloat162;",
    "struct alignas(8) Bits256 { unsigned long long words[4]; };",
];

/// A shim has a branch for each value of an immediate, so it can take only this many.
const MAX_BRANCHES: i64 = 16;

/// Each `n32_t` parameter with its values, or `None` if a shim cannot choose among them.
pub(super) fn constants<'a>(call: &'a Call, variant: &Variant) -> Option<Vec<(&'a str, Vec<i64>)>> {
    let values = |name: &str| match kind_of(variant, name)? {
        Kind::Immediate(Allowed::OneOf(values)) => Some(values.clone()),
        &Kind::Immediate(Allowed::Range { first, last, step }) => {
            let few = (last - first) / step < MAX_BRANCHES;
            few.then(|| (first..=last).step_by(step as usize).collect())
        }
        _ => None,
    };
    let parameters = call
        .parameters
        .iter()
        .filter(|p| p.shape == Shape::Constant);
    let found: Vec<_> = parameters
        .map(|p| Some((&*p.name, values(&p.name)?)))
        .collect::<Option<_>>()?;
    let choices = found.iter().filter(|(_, values)| values.len() > 1).count();
    (choices <= usize::from(call.returns.is_none())).then_some(found)
}

/// The wrapper called `name`, unless an immediate is open-ended. `is_callable` says whether the pinned
/// header has the function, and has it right.
pub(super) fn lower(
    name: &str,
    call: &Call,
    variant: &Variant,
    is_callable: bool,
) -> Option<Function> {
    let constants = constants(call, variant)?;
    let chosen = constants.iter().find(|(_, values)| values.len() > 1);
    let named = call.returns.filter(|_| call.names_result_type);
    let template = named.map_or(String::new(), |result| format!("<{}>", result.cpp()));
    let constant = |name: &str, choice: i64| {
        let (_, values) = constants.iter().find(|(known, _)| *known == name)?;
        Some(if let [only] = values[..] {
            only
        } else {
            choice
        })
    };
    let invocation = |choice: i64| {
        let arguments =
            call.parameters
                .iter()
                .map(|parameter| match constant(&parameter.name, choice) {
                    Some(value) => format!("cuda::ptx::n32_t<{value}>{{}}"),
                    None => argument(parameter),
                });
        format!(
            "cuda::ptx::{}{template}({})",
            call.function,
            arguments.collect::<Vec<_>>().join(", ")
        )
    };
    let own = |choice| assembly::expression(call, variant, |name| constant(name, choice));
    let is_wide = call.returns == Some(Scalar::Bits(256));
    let whole = |with: &dyn Fn(i64) -> String| match chosen {
        // An array cannot be the value of an expression.
        None if is_wide => format!(
            "(void)(*reinterpret_cast<Bits256*>({}) = {})",
            variant.operands[0].name,
            with(0)
        ),
        None => with(0),
        Some((name, values)) => {
            let branch = |&value: &i64| format!("{name} == {value} ? {} : ", with(value));
            values.iter().map(branch).collect::<String>() + "__trap()"
        }
    };
    let is_passed = |parameter: &&Parameter| {
        parameter.shape != Shape::Constant
            || chosen.is_some_and(|(name, _)| *name == parameter.name)
    };
    let family = variant.source.rsplit('/').next().unwrap_or_default();
    let mut function = Function {
        name: name.to_owned(),
        family: family.trim_end_matches(".h").to_owned(),
        parameters: call
            .operands()
            .filter(is_passed)
            .map(|p| parameter(p, variant))
            .collect(),
        result: call.returns.map(rust_type),
        call: whole(if is_callable { &invocation } else { &own }),
        shortcut: is_callable.then(|| whole(&own)),
        needs: Some(variant.availability.version).filter(|&it| it > PtxVersion::OLDEST),
        effect: effect(variant),
        targets: variant.availability.targets,
        note: note(&constants, variant),
        ptx: Some(variant.spelling()),
        declarations: vec![call.declaration()],
        ..Function::default()
    };
    if let Some(ty) = function.result.take_if(|_| is_wide) {
        let (name, cpp) = (variant.operands[0].name.to_string(), "uint64_t".to_owned());
        function.parameters.push(function::Parameter {
            name,
            direction: Direction::Out,
            ty,
            cpp,
        });
    }
    Some(function)
}

fn argument(parameter: &Parameter) -> String {
    let name = &parameter.name;
    match parameter.shape {
        Shape::Tag => format!("cuda::ptx::{name}"),
        Shape::Value(Scalar::Bits(256)) => format!("*reinterpret_cast<Bits256*>({name})"),
        _ => name.clone(),
    }
}

fn parameter(parameter: &Parameter, variant: &Variant) -> function::Parameter {
    let (direction, ty, cpp) = match parameter.shape {
        Shape::Tag | Shape::Constant => (
            Direction::In,
            function::Scalar::U32.into(),
            "uint32_t".to_owned(),
        ),
        Shape::Value(wide @ Scalar::Bits(256)) => {
            (Direction::In, rust_type(wide), "uint64_t".to_owned())
        }
        Shape::Value(scalar) => (Direction::In, rust_type(scalar), scalar.cpp()),
        Shape::Out(scalar) => (Direction::Out, rust_type(scalar), scalar.cpp()),
        Shape::Array {
            element,
            length,
            written,
        } => {
            let direction = if written {
                Direction::Out
            } else {
                Direction::In
            };
            (
                direction,
                rust_type(element).array(length.into()),
                element.cpp(),
            )
        }
        Shape::Pointer { pointee, mutable } => {
            let space = match kind_of(variant, &parameter.name) {
                Some(&(Kind::Address(space) | Kind::Pointer { space, .. })) => space,
                _ => Space::Generic,
            };
            let pointer = match space {
                Space::Global => Pointer::Global,
                Space::Shared => Pointer::Shared,
                Space::Cluster => Pointer::Cluster,
                _ if mutable => Pointer::Mut,
                _ => Pointer::Const,
            };
            let qualifier = if mutable { "" } else { "const " };
            let cpp = format!(
                "{qualifier}{}*",
                pointee.map_or("void".to_owned(), Scalar::cpp)
            );
            (
                Direction::In,
                pointee.map_or(Type::Void, rust_type).behind(pointer),
                cpp,
            )
        }
    };
    function::Parameter {
        name: parameter.name.clone(),
        direction,
        ty,
        cpp,
    }
}

fn kind_of<'a>(variant: &'a Variant, name: &str) -> Option<&'a Kind> {
    let mut operands = variant.operands.iter();
    operands
        .find(|operand| operand.name == name)
        .map(|operand| &operand.kind)
}

pub(super) fn rust_type(scalar: Scalar) -> Type {
    use function::Scalar::{Bool, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, U128};
    let of_width = |types: &[function::Scalar], bits: u16| {
        let fitting = types.iter().find(|ty| ty.size() * 8 == usize::from(bits));
        fitting.map_or(Type::from(U64).array(usize::from(bits) / 64), |&ty| {
            ty.into()
        })
    };
    match scalar {
        Scalar::Bool => Bool.into(),
        Scalar::Float(16) => Type::Narrow("F16".to_owned(), U16),
        Scalar::Bfloat16 => Type::Narrow("Bf16".to_owned(), U16),
        Scalar::Half2 => Type::Narrow("F16x2".to_owned(), U32),
        Scalar::Bfloat162 => Type::Narrow("Bf16x2".to_owned(), U32),
        Scalar::Float(bits) => of_width(&[F32, F64], bits),
        Scalar::Signed(bits) => of_width(&[I8, I16, I32, I64], bits),
        Scalar::Unsigned(bits) | Scalar::Bits(bits) => of_width(&[U8, U16, U32, U64, U128], bits),
    }
}

fn effect(variant: &Variant) -> Effect {
    let effects = variant.effects;
    let ranked = [
        (variant.mnemonic.is_special_register(), Effect::Register),
        (effects.partial, Effect::Other),
        (effects.pure, Effect::Pure),
        (effects.convergent, Effect::Convergent),
        (effects.asynchronous, Effect::Async),
        (effects.memory, Effect::Memory),
    ];
    ranked
        .iter()
        .find(|(applies, _)| *applies)
        .map_or(Effect::Other, |&(_, effect)| effect)
}

fn note(constants: &[(&str, Vec<i64>)], variant: &Variant) -> Option<String> {
    let sentence = |(name, values): &(&str, Vec<i64>)| match (&values[..], kind_of(variant, name)) {
        ([_, _, ..], Some(Kind::Immediate(allowed))) => format!(
            "`{name}` is an immediate from {}: a constant costs nothing, a variable costs a \
                 branch, and any other value traps.",
            allowed.describe()
        ),
        _ => format!("The immediate `{name}` is always {}.", values[0]),
    };
    let sentences: Vec<_> = constants.iter().map(sentence).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
