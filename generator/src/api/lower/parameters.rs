//! How a C++ function's parameters are named and passed.

use ptx_schema::function::{Direction, Parameter, Pointer, Type};

use super::types::{Types, word};
use crate::api::convention::{Closure, Lent, Passing, is_word};
use crate::api::cpp::{Callable, CppType, Kind, Role};
use crate::api::emit::names::{identifier, snake_case};

/// The most bytes that cross by value. A reference to more crosses as a pointer.
pub(super) const LARGEST_VALUE: usize = 1024;

/// What is known of the way a function treats its references.
#[derive(Clone, Copy)]
pub(super) struct Promises {
    /// It only writes one value through each pointer and reference to non-`const`.
    pub outputs: bool,
    /// It cannot tell a copy from the original.
    pub takes_copies: bool,
    /// No overload differs from it in `const` alone, and it takes no rvalue reference that matters.
    pub is_plain: bool,
}

/// A parameter, with the type and direction that its function's name may show.
pub(super) struct Passed {
    pub parameter: Parameter,
    pub passing: Passing,
    /// What the call is given.
    pub operand: String,
}

impl Passed {
    /// The parameter as the shim has it.
    pub fn for_shim(mut self) -> (Parameter, Passing) {
        let parameter = &mut self.parameter;
        if self.passing != Passing::Value {
            parameter.direction = Direction::In;
            parameter.ty = match self.passing {
                Passing::Closure(_) => Type::Void.behind(Pointer::Mut).array(2),
                _ => parameter.ty.clone().behind(Pointer::Mut),
            };
        }
        (self.parameter, self.passing)
    }
}

fn closure(signature: &[CppType], types: &Types) -> Result<Closure, String> {
    let by_value = |ty: &CppType| match types.lower(ty)? {
        lowered if !types.nature(&lowered).is_pinned => Ok(lowered),
        _ => Err(format!("a closure cannot move a `{}`", ty.spelling)),
    };
    let parameters = signature[1..].iter().map(|ty| match &ty.kind {
        Kind::Reference(to) => {
            let lowered = types.lower(to)?;
            let is_shared = to.is_const || types.nature(&lowered).is_pinned;
            Ok((
                lowered,
                if is_shared {
                    Lent::Shared
                } else {
                    Lent::Exclusive
                },
            ))
        }
        _ => by_value(ty).map(|ty| {
            let lent = if is_word(&ty) {
                Lent::Word
            } else {
                Lent::Copied
            };
            (ty, lent)
        }),
    });
    let result = Some(&signature[0]).filter(|ty| ty.kind != Kind::Void);
    Ok(Closure {
        parameters: parameters.collect::<Result<_, String>>()?,
        result: result.map(by_value).transpose()?,
    })
}

fn parameter(
    name: String,
    ty: &CppType,
    promises: Promises,
    types: &Types,
) -> Result<Passed, String> {
    let passed = |direction, ty, cpp, passing, operand| {
        let parameter = Parameter {
            name: name.clone(),
            direction,
            ty,
            cpp,
        };
        Ok(Passed {
            parameter,
            passing,
            operand,
        })
    };
    let (is_output, value) = match &ty.kind {
        Kind::Reference(to) | Kind::Pointer(to) if promises.outputs && !to.is_const => {
            (true, &**to)
        }
        Kind::Temporary(to) if !promises.is_plain => (false, &**to),
        _ => (false, ty.referent()),
    };
    let is_reference = matches!(ty.kind, Kind::Reference(_));
    let exactly = |operand: String| match ty.kind {
        Kind::Temporary(_) => format!("ptx_rs::moved({operand})"),
        Kind::Pointer(_) if is_output => format!("&{operand}"),
        _ if is_reference && value.is_const && !promises.is_plain => {
            format!("ptx_rs::constant({operand})")
        }
        _ => operand,
    };
    if let Kind::Functor(signature) = &value.kind {
        let closure = closure(signature, types)?;
        let words = closure
            .parameters
            .iter()
            .map(|(ty, _)| format!("_{}", word(ty)));
        let shown = Type::Struct(format!("fn{}", String::from_iter(words)));
        let functor = format!("ptx_rs::lvalue({}{{{name}[0], {name}[1]}})", value.spelling);
        return passed(
            Direction::In,
            shown,
            "void*".into(),
            Passing::Closure(closure),
            exactly(functor),
        );
    }
    let (pointer, pointee) = (
        format!("ptx_rs::Pointer<{}>", ty.written()),
        format!("(*{name})"),
    );
    let lowered = match types.lower(value) {
        Err(_) if is_reference && value.kind == Kind::Named => {
            let cpp = format!("{}*", ty.spelling.trim_end_matches('&'));
            return passed(
                Direction::In,
                types.pointer_to(value),
                cpp,
                Passing::Value,
                pointee,
            );
        }
        lowered => lowered?,
    };
    let nature = types.nature(&lowered);
    let is_large = types.layout(&lowered).size() > LARGEST_VALUE;
    let is_written = is_reference && (!value.is_const || nature.has_mutable);
    let direction = if is_written {
        Direction::InOut
    } else {
        Direction::In
    };
    let borrowed = Passing::Borrowed {
        has_array: nature.has_array,
    };
    if nature.is_pinned {
        let operand = match ty.kind {
            Kind::Named if nature.has_copy_constructor => format!("ptx_rs::constant({pointee})"),
            Kind::Named | Kind::Temporary(_) => format!("ptx_rs::moved({pointee})"),
            Kind::Reference(_) => pointee,
            _ => {
                return Err(format!(
                    "a `{}` may not move, so it cannot be returned",
                    value.spelling
                ));
            }
        };
        return passed(direction, lowered, pointer, borrowed, operand);
    }
    if is_reference && (is_large || !is_output && !promises.takes_copies) {
        let passing = match is_written {
            true if is_large || nature.is_class => Passing::Mutable,
            true => Passing::Exclusive,
            false => borrowed,
        };
        return passed(direction, lowered, pointer, passing, pointee);
    }
    if is_large {
        return Err(format!(
            "`{}` is too large to pass in registers",
            value.spelling
        ));
    }
    let direction = if is_output { Direction::Out } else { direction };
    let cpp = value.element().spelling.clone();
    passed(
        direction,
        lowered,
        cpp,
        Passing::Value,
        exactly(name.clone()),
    )
}

/// The name of the parameter that says where to build a result that may not move.
pub(super) const PLACE: &str = "ptx_place";

/// Whether a shim or a wrapper needs `name` for something other than a parameter.
fn is_spoken_for(name: &str, callable: &Callable, types: &Types) -> bool {
    let is_parameter = |stem: &str| {
        callable
            .parameters
            .iter()
            .any(|(it, _)| snake_case(it) == stem)
    };
    ["ptx_result", "ptx_out", PLACE].contains(&name)
        || name.strip_suffix("_in").is_some_and(is_parameter)
        || types.get(name).is_some()
        || types
            .constants
            .contains(&identifier(&snake_case(name)).to_string())
}

/// The parameters, after the object if there is one.
pub(super) fn parameters(
    role: &Role,
    callable: &Callable,
    promises: Promises,
    types: &Types,
) -> Result<Vec<Passed>, String> {
    let object = match role {
        Role::Conversion(class) if promises.is_plain => Some(class.clone()),
        Role::Conversion(class) => Some(class.clone().reference()),
        Role::Method(object) | Role::Implied(object, _) => Some(object.clone()),
        Role::Free | Role::Constructor(_) => None,
    };
    let mut all = Vec::new();
    if let Some(object) = &object {
        let promises = Promises {
            outputs: false,
            ..promises
        };
        all.push(parameter(
            Parameter::OBJECT.to_owned(),
            object,
            promises,
            types,
        )?);
    }
    for (index, (name, ty)) in callable.parameters.iter().enumerate() {
        let mut name = match (name.as_str(), callable.parameters.len()) {
            ("", 1) => "x".to_owned(),
            ("", _) => format!("x{index}"),
            _ => name.clone(),
        };
        while all.iter().any(|earlier| earlier.parameter.name == name)
            || is_spoken_for(&name, callable, types)
        {
            name.push('_');
        }
        all.push(parameter(name, ty, promises, types)?);
    }
    Ok(all)
}
