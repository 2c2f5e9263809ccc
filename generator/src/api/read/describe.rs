//! What one of libclang's entities declares.

use clang::source::SourceRange;
use clang::{Entity, EntityKind, TypeKind};
use ptx_schema::function::Declaration;

use super::constant::constant;
use super::macros::may_be_constant;
use super::record::{is_hidden, record};
use super::types::{convert, is_record, qualified_name, template_arguments};
use crate::api::cpp::{Callable, CppType, Kind, Role, Value, What};

fn children_of<'u>(entity: &Entity<'u>, kind: EntityKind) -> impl Iterator<Item = Entity<'u>> {
    let children = entity.get_children().into_iter();
    children.filter(move |child| child.get_kind() == kind)
}

fn parameters<'u>(function: &Entity<'u>) -> Vec<Entity<'u>> {
    let of_template = || children_of(function, EntityKind::ParmDecl).collect();
    function.get_arguments().unwrap_or_else(of_template)
}

fn is_function(kind: EntityKind) -> bool {
    use EntityKind::{Constructor, ConversionFunction, Destructor, FunctionDecl, Method};
    matches!(
        kind,
        FunctionDecl | Method | Constructor | Destructor | ConversionFunction
    )
}

pub(super) fn declaration(entity: &Entity, header: &str) -> Declaration {
    let kind = entity.get_kind();
    let spell = |ty: Option<clang::Type>| ty.map(|ty| ty.get_display_name()).unwrap_or_default();
    let callable = is_function(kind) || kind == EntityKind::FunctionTemplate;
    let has_result = !matches!(
        kind,
        EntityKind::Constructor | EntityKind::ConversionFunction
    );
    let types = || {
        parameters(entity)
            .iter()
            .map(|p| spell(p.get_type()))
            .collect()
    };
    Declaration {
        name: qualified_name(entity),
        parameters: callable.then(types),
        result: spell(entity.get_result_type().filter(|_| callable && has_result)),
        header: header.to_owned(),
    }
}

/// Whether `function` is marked `__host__`, `__device__` and `__global__`.
fn execution_spaces(function: &Entity) -> [bool; 3] {
    let children = function.get_children();
    let has = |kind, name| {
        children.iter().any(|child| match child.get_kind() {
            EntityKind::AnnotateAttr => child.get_name().as_deref() == Some(name),
            other => other == kind,
        })
    };
    [
        has(EntityKind::CudaHostAttr, "host"),
        has(EntityKind::CudaDeviceAttr, "device"),
        has(EntityKind::CudaGlobalAttr, "global"),
    ]
}

fn role(function: &Entity) -> Option<Role> {
    let class = || {
        let class = convert(function.get_semantic_parent()?.get_type()?);
        Some(CppType::named(&class.spelling, function.is_const_method()))
    };
    Some(match function.get_kind() {
        EntityKind::Constructor => Role::Constructor(class()?),
        EntityKind::ConversionFunction => Role::Conversion(class()?),
        EntityKind::Method if !function.is_static_method() => Role::Method(class()?.reference()),
        _ => Role::Free,
    })
}

fn has_default(parameter: &Entity) -> bool {
    // An array's length is an expression too, and an instance shows none until it is used.
    let is_of_instance = parameter
        .get_semantic_parent()
        .and_then(|it| it.get_template())
        .is_some();
    let after_name = parameter.get_location().zip(parameter.get_range());
    let after_name = after_name.map(|(name, whole)| SourceRange::new(name, whole.get_end()));
    let has_sign = |range: SourceRange| range.tokenize().iter().any(|it| it.get_spelling() == "=");
    (is_of_instance || parameter.get_children().iter().any(Entity::is_expression))
        && after_name.is_some_and(has_sign)
}

/// Whether each `return` of `method` that can be seen is of `*this`.
fn returns_itself(method: &Entity) -> bool {
    let written = std::iter::successors(Some(*method), Entity::get_template).last();
    let mut is_itself = true;
    if let Some(definition) = written.and_then(|it| it.get_definition()) {
        definition.visit_children(|child, _| {
            if child.get_kind() == EntityKind::ReturnStmt {
                let operands = child.get_children().pop().map(|it| it.get_children());
                is_itself &= matches!(operands.as_deref(), Some([it]) if it.get_kind() == EntityKind::ThisExpr);
            }
            clang::EntityVisitResult::Recurse
        });
    }
    is_itself
}

pub(super) fn function(entity: &Entity) -> Option<What> {
    let [host, device, global] = execution_spaces(entity);
    if global {
        return Some(What::Unsupported("it is a kernel: launch it from the host"));
    } else if entity.is_variadic() {
        return Some(What::Unsupported("it takes a variable number of arguments"));
    } else if entity.get_kind() == EntityKind::Destructor {
        return Some(What::Unsupported(What::DESTRUCTOR));
    } else if entity.get_availability() == clang::Availability::Unavailable {
        return Some(What::Unsupported("it is deleted"));
    }
    // The function's type has arrays decayed to pointers, and the parameters have the names.
    let types = entity
        .get_type()?
        .get_canonical_type()
        .get_argument_types()?;
    let names = parameters(entity)
        .into_iter()
        .map(|p| p.get_name().unwrap_or_default());
    let result = convert(entity.get_result_type()?);
    let (name, defaulted) = (entity.get_name()?, entity.is_defaulted());
    Some(What::Function(Callable {
        role: role(entity)?,
        callee: qualified_name(entity),
        template_arguments: Vec::new(),
        parameters: names.zip(types.into_iter().map(convert)).collect(),
        required: parameters(entity)
            .iter()
            .take_while(|each| !has_default(each))
            .count(),
        uses_defaults: false,
        returns_itself: matches!(result.kind, Kind::Reference(_)) && returns_itself(entity),
        result,
        host: host || defaulted,
        device: device || defaulted,
        is_c: entity.get_kind() == EntityKind::FunctionDecl
            && entity.get_mangled_name().as_ref() == Some(&name),
        is_friend: entity.get_kind() == EntityKind::FunctionDecl
            && (entity.get_definition().unwrap_or(*entity))
                .get_lexical_parent()
                .is_some_and(|it| is_record(it.get_kind())),
        name,
    }))
}

/// The instance of a function template that `callee` names, with the `types` among its arguments.
pub(super) fn function_instance(
    entity: &Entity,
    callee: &str,
    types: &[Option<clang::Type>],
) -> Option<What> {
    let mut what = function(entity)?;
    if let What::Function(callable) = &mut what {
        callable.template_arguments = template_arguments(callee, types);
        callable.callee = callee.to_owned();
    }
    Some(what)
}

/// A function that the header specialises for types, which is an instance that need not be listed.
fn specialisation(entity: &Entity) -> Option<What> {
    let arguments = entity.get_template_arguments()?.into_iter();
    let types = Vec::from_iter(arguments.map(|argument| match argument {
        clang::TemplateArgument::Type(ty) => Some(ty),
        _ => None,
    }));
    let spelt: Option<Vec<_>> = types
        .iter()
        .map(|ty| Some(convert((*ty)?).spelling))
        .collect();
    let callee = format!("{}<{}>", qualified_name(entity), spelt?.join(", "));
    function_instance(entity, &callee, &types)
}

pub(super) fn enumeration(entity: &Entity) -> Option<What> {
    let Kind::Scalar(repr) = convert(entity.get_enum_underlying_type()?).kind else {
        return None;
    };
    let variants = children_of(entity, EntityKind::EnumConstantDecl).map(|variant| {
        let (signed, unsigned) = variant.get_enum_constant_value()?;
        let value = if repr.is_signed() {
            signed.into()
        } else {
            unsigned.into()
        };
        Some((variant.get_name()?, value))
    });
    Some(What::Enum(repr, variants.collect::<Option<_>>()?))
}

/// The first of `entity`'s descendants that is of `kind`.
pub(super) fn descendant<'u>(entity: &Entity<'u>, kind: EntityKind) -> Option<Entity<'u>> {
    let mut found = None;
    entity.visit_children(|child, _| match child.get_kind() == kind {
        true => {
            found = Some(child);
            clang::EntityVisitResult::Break
        }
        false => clang::EntityVisitResult::Recurse,
    });
    found
}

/// What `entity` declares, or `None` if it declares nothing new, as a forward declaration.
pub(super) fn what(entity: &Entity) -> Option<What> {
    let unreadable = What::Unsupported("libclang cannot describe it");
    let kind = entity.get_kind();
    let is_type = is_record(kind) || kind == EntityKind::EnumDecl;
    if is_type && !entity.is_definition() {
        return None;
    }
    let what = match kind {
        EntityKind::MacroDefinition => What::Macro(may_be_constant(entity)),
        EntityKind::FunctionTemplate | EntityKind::ClassTemplate => What::Template,
        EntityKind::TypeAliasTemplateDecl => What::Unsupported("it is a template of types"),
        // Its fields count against its parent, and its enumerators are constants.
        _ if is_type && entity.is_anonymous() => return None,
        EntityKind::EnumConstantDecl => {
            let ty = convert(entity.get_semantic_parent()?.get_enum_underlying_type()?);
            What::Constant(ty, Value::Integer(entity.get_enum_constant_value()?.1))
        }
        _ if is_record(kind) => record(entity).unwrap_or(unreadable),
        EntityKind::FunctionDecl if entity.get_template().is_some() => {
            specialisation(entity).unwrap_or(What::Template)
        }
        _ if is_function(kind) => function(entity).unwrap_or(unreadable),
        EntityKind::EnumDecl => enumeration(entity).unwrap_or(unreadable),
        EntityKind::FieldDecl => {
            What::Member(convert(entity.get_semantic_parent()?.get_type()?).spelling)
        }
        EntityKind::TypedefDecl | EntityKind::TypeAliasDecl => {
            let ty = entity.get_typedef_underlying_type()?;
            let is_tag = matches!(
                ty.get_canonical_type().get_kind(),
                TypeKind::Record | TypeKind::Enum
            );
            let ty = convert(ty);
            // C's way of naming a struct.
            if is_tag && ty.spelling == qualified_name(entity) {
                return None;
            }
            What::Typedef(ty)
        }
        EntityKind::VarDecl => {
            constant(entity).unwrap_or(What::Unsupported("it is a variable, not a number"))
        }
        _ => return None,
    };
    Some(match is_hidden(entity) {
        true => What::Internal("it is not public"),
        false => what,
    })
}
