//! libclang's types and names as ours.

use clang::{Entity, EntityKind, Type, TypeKind};
use ptx_schema::function::Scalar;

use super::instance::FUNCTOR;
use crate::api::cpp::{CppType, Kind, TemplateArgument, split_instance};
use crate::api::pattern::split_outside_brackets;

/// The most pointers and array bounds in one type.
const DEEPEST_TYPE: usize = 64;

fn scalar(kind: TypeKind) -> Option<Scalar> {
    Some(match kind {
        TypeKind::Bool => Scalar::Bool,
        TypeKind::CharS | TypeKind::SChar => Scalar::I8,
        TypeKind::CharU | TypeKind::UChar => Scalar::U8,
        TypeKind::Short => Scalar::I16,
        TypeKind::UShort | TypeKind::Char16 => Scalar::U16,
        TypeKind::Int => Scalar::I32,
        TypeKind::UInt | TypeKind::Char32 => Scalar::U32,
        TypeKind::Long | TypeKind::LongLong => Scalar::I64,
        TypeKind::ULong | TypeKind::ULongLong => Scalar::U64,
        TypeKind::Int128 => Scalar::I128,
        // Stable Rust has no `f128`, so that one crosses as its bits.
        TypeKind::UInt128 | TypeKind::Float128 => Scalar::U128,
        TypeKind::Float => Scalar::F32,
        TypeKind::Double => Scalar::F64,
        _ => return None,
    })
}

/// `inner` with its own qualifiers.
fn qualified(inner: &Type, converted: &CppType) -> String {
    let qualifiers = match (converted.is_const, inner.is_volatile_qualified()) {
        (true, true) => " const volatile",
        (true, false) => " const",
        (false, true) => " volatile",
        (false, false) => "",
    };
    format!("{}{qualifiers}", converted.spelling)
}

fn functor(ty: Type) -> Option<(String, Kind)> {
    let signature = ty.get_template_argument_types()?.pop()??;
    let types = [signature.get_result_type()?]
        .into_iter()
        .chain(signature.get_argument_types()?);
    let types = Vec::from_iter(types.map(convert));
    let written = Vec::from_iter(types.iter().map(CppType::written));
    let spelling = format!("{FUNCTOR}{}({})>", written[0], written[1..].join(", "));
    Some((spelling, Kind::Functor(types)))
}

pub(super) fn convert<'u>(ty: Type<'u>) -> CppType {
    let ty = ty.get_canonical_type();
    let inner = |ty: &Type<'u>| ty.get_pointee_type().or_else(|| ty.get_element_type());
    if std::iter::successors(Some(ty), inner)
        .nth(DEEPEST_TYPE)
        .is_some()
    {
        return CppType {
            spelling: format!("a type that nests more than {DEEPEST_TYPE} deep"),
            is_const: false,
            kind: Kind::Other,
        };
    }
    let mut is_const = ty.is_const_qualified();
    let name = ty.get_display_name();
    let plain = name
        .trim_start_matches("const ")
        .trim_start_matches("volatile ");
    let (spelling, kind) = match (ty.get_kind(), ty.get_pointee_type()) {
        (TypeKind::Void, _) => (plain.to_owned(), Kind::Void),
        (TypeKind::Record, _) if plain.starts_with(FUNCTOR) => {
            functor(ty).unwrap_or((name, Kind::Other))
        }
        (TypeKind::Record | TypeKind::Enum, _) if plain.contains('<') || plain.contains("::__") => {
            let class = ty.get_declaration();
            (class.map_or(name, |it| qualified_name(&it)), Kind::Named)
        }
        (TypeKind::Record | TypeKind::Enum, _) => (plain.to_owned(), Kind::Named),
        (TypeKind::RValueReference, Some(inner)) => {
            let referent = convert(inner);
            let spelling = format!("{} &&", qualified(&inner, &referent));
            (spelling, Kind::Temporary(Box::new(referent)))
        }
        (TypeKind::Pointer, Some(inner)) => {
            let pointee = convert(inner);
            let spelling = qualified(&inner, &pointee) + "*";
            match pointee.kind {
                Kind::Other | Kind::Array(..) => (name, Kind::Other),
                _ => (spelling, Kind::Pointer(Box::new(pointee))),
            }
        }
        (TypeKind::LValueReference, Some(inner)) => {
            let referent = convert(inner);
            let spelling = qualified(&inner, &referent) + "&";
            (spelling, Kind::Reference(Box::new(referent)))
        }
        (kind, _) => match (scalar(kind), ty.get_element_type(), ty.get_size()) {
            (Some(scalar), ..) => (plain.to_owned(), Kind::Scalar(scalar)),
            (_, Some(element), Some(length)) if kind == TypeKind::ConstantArray => {
                let element = convert(element);
                is_const |= element.is_const;
                (plain.to_owned(), Kind::Array(Box::new(element), length))
            }
            _ => (plain.to_owned(), Kind::Other),
        },
    };
    CppType {
        spelling,
        is_const,
        kind,
    }
}

/// Whether `namespace` is inline, or is made to look so, as `cooperative_groups::__v1` is.
fn is_transparent(namespace: &Entity) -> bool {
    let opens_it = |directive: &Entity| {
        let named = || directive.get_children().pop().and_then(|it| it.get_name());
        directive.get_kind() == EntityKind::UsingDirective && named() == namespace.get_name()
    };
    let outer = namespace
        .get_lexical_parent()
        .filter(|it| it.get_kind() == EntityKind::Namespace);
    namespace.is_inline_namespace()
        || namespace
            .get_name()
            .is_some_and(|name| name.starts_with("__"))
            && outer.is_some_and(|outer| outer.get_children().iter().any(opens_it))
}

/// The argument at `index` of the instance `class`, if it is a number or an enumerator.
fn value_argument(class: &Entity, index: usize) -> Option<String> {
    use EntityKind::*;
    let clang::TemplateArgument::Integral(signed, unsigned) =
        *class.get_template_arguments()?.get(index)?
    else {
        return None;
    };
    let mut templates = std::iter::successors(class.get_template(), Entity::get_template);
    let parameters = templates
        .find(|it| it.get_kind() == ClassTemplate)?
        .get_children()
        .into_iter();
    let is_parameter = |it: &Entity| {
        matches!(
            it.get_kind(),
            TemplateTypeParameter | NonTypeTemplateParameter | TemplateTemplateParameter
        )
    };
    let ty = parameters
        .filter(is_parameter)
        .nth(index)?
        .get_type()?
        .get_canonical_type();
    let converted = convert(ty);
    Some(match converted.kind {
        Kind::Scalar(Scalar::Bool) => (unsigned != 0).to_string(),
        Kind::Scalar(scalar) if scalar.is_signed() => signed.to_string(),
        Kind::Scalar(_) => unsigned.to_string(),
        Kind::Named => {
            let mut enumerators = ty.get_declaration()?.get_children().into_iter();
            let has_value = |it: &Entity| {
                it.get_enum_constant_value()
                    .is_some_and(|it| it.0 == signed)
            };
            format!(
                "{}::{}",
                converted.spelling,
                enumerators.find(has_value)?.get_name()?
            )
        }
        _ => return None,
    })
}

/// The name of `entity` with its namespaces and classes. Inline namespaces do not count.
pub(super) fn qualified_name(entity: &Entity) -> String {
    let mut name = own_name(entity).unwrap_or_default();
    let scopes = std::iter::successors(entity.get_semantic_parent(), Entity::get_semantic_parent);
    for scope in scopes {
        let counts = match scope.get_kind() {
            EntityKind::Namespace => !is_transparent(&scope),
            kind => is_record(kind) || kind == EntityKind::ClassTemplate,
        };
        if let Some(scope) = own_name(&scope).filter(|_| counts) {
            name = format!("{scope}::{name}");
        }
    }
    name
}

/// The name of `entity`, with its arguments if it is an instance of a class template. libclang would
/// spell a specialisation's as they are written, which is right only inside their namespace.
fn own_name(entity: &Entity) -> Option<String> {
    let name = entity.get_name()?;
    let ty = entity.get_type().filter(|_| is_record(entity.get_kind()));
    let Some(types) = ty.and_then(|ty| ty.get_canonical_type().get_template_argument_types())
    else {
        return Some(name);
    };
    let shown = entity
        .get_definition()
        .unwrap_or(*entity)
        .get_display_name()?;
    let arguments = written_arguments(&shown).into_iter().enumerate();
    let arguments = arguments.map(|(index, text)| match types.get(index) {
        Some(Some(ty)) => match convert(*ty) {
            converted if matches!(converted.kind, Kind::Other | Kind::Array(..)) => {
                text.trim().to_owned()
            }
            converted => qualified(ty, &converted),
        },
        _ => value_argument(entity, index).unwrap_or_else(|| text.trim().to_owned()),
    });
    Some(format!("{name}<{}>", Vec::from_iter(arguments).join(", ")))
}

/// The template arguments with which `name` ends, as they are written.
pub(super) fn written_arguments(name: &str) -> Vec<&str> {
    let list = split_instance(name).1;
    let list = list.get(1..list.len().saturating_sub(1));
    split_outside_brackets(list.unwrap_or_default(), |c| c == ',')
}

/// Those arguments. `types` has an element for each, which for a value is `None`.
pub(super) fn template_arguments(name: &str, types: &[Option<Type>]) -> Vec<TemplateArgument> {
    let written = written_arguments(name).into_iter();
    let arguments = written
        .enumerate()
        .map(|(index, text)| match types.get(index) {
            Some(Some(ty)) => TemplateArgument::Type(convert(*ty)),
            _ => {
                let last = text.rsplit("::").next().unwrap_or(text);
                TemplateArgument::Value(last.trim().replace('-', "minus"))
            }
        });
    arguments.collect()
}

pub(super) fn is_record(kind: EntityKind) -> bool {
    use EntityKind::{ClassDecl, StructDecl, UnionDecl};
    matches!(kind, StructDecl | ClassDecl | UnionDecl)
}
