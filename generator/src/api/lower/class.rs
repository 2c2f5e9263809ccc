//! A class that is more than its public fields: the fields that Rust gives it, and the functions that
//! its header only implies.

use ptx_schema::function::{Field, Scalar, Struct, Type};

use super::parameters::LARGEST_VALUE;
use super::types::Types;
use crate::api::cpp::{Callable, CppType, Kind, Record, Role, Traits, split_instance, split_scope};
use crate::api::emit::names::identifier;

/// What a destructor's function is called, after its class.
pub(super) const DESTRUCTOR: &str = "destructor";

/// Fields for the bytes from `from` to `to`, in the widest words that fit. A pointer must stay in one
/// piece for the linker to follow it.
fn hidden_fields(mut from: usize, to: usize, align: usize) -> Vec<Field> {
    let mut fields = Vec::new();
    while from < to {
        let fits = |word: &Scalar| {
            word.size() <= align && from.is_multiple_of(word.size()) && from + word.size() <= to
        };
        let word = [Scalar::U64, Scalar::U32, Scalar::U16]
            .into_iter()
            .find(fits);
        let word = word.unwrap_or(Scalar::U8);
        let is_widest = word.size() == align.min(8);
        let length = if is_widest {
            (to - from) / word.size()
        } else {
            1
        };
        fields.push(Field {
            name: format!("hidden_at_{from}"),
            ty: Type::from(word).array(length),
            offset: from,
        });
        from += word.size() * length;
    }
    fields
}

/// Gives `item` the public fields of `record` that Rust can have, and returns the names of those that it
/// gets for the rest.
pub(super) fn lay_out(
    item: &mut Struct,
    record: &Record,
    is_pinned: bool,
    types: &Types,
) -> Vec<String> {
    let public = record.members.iter().filter_map(|member| {
        let (ty, offset) = (types.lower(&member.ty).ok()?, member.offset?);
        let align = types.layout(&ty).align();
        let fits = align <= record.align && offset.is_multiple_of(align);
        // Nothing may set a `const` field, which could be all that keeps the class right.
        let is_free = !is_pinned && !types.nature(&ty).is_pinned && !member.ty.is_const;
        let name = member.name.clone();
        (fits && is_free).then_some(Field { name, ty, offset })
    });
    let mut public = Vec::from_iter(public);
    public.sort_by_key(|field| field.offset);
    let (mut end, mut hidden) = (0, Vec::new());
    item.fields.clear();
    let mut hide = |from, to, fields: &mut Vec<Field>| {
        let added = hidden_fields(from, to, record.align);
        hidden.extend(added.iter().map(|field| field.name.clone()));
        fields.extend(added);
    };
    for field in public {
        let is_taken = |other: &Field| identifier(&other.name) == identifier(&field.name);
        if field.offset >= end && !item.fields.iter().any(is_taken) {
            hide(end, field.offset, &mut item.fields);
            end = field.offset + types.layout(&field.ty).size();
            item.fields.push(field);
        }
    }
    hide(end, record.size, &mut item.fields);
    hidden
}

/// The accessors of the public fields that `item` lacks, the ways to its bases, and its destructor.
pub(super) fn implied(
    item: &Struct,
    record: &Record,
    traits: Traits,
    types: &Types,
) -> Vec<Callable> {
    let mut all = Vec::new();
    let mut add = |name: &str, is_const, expression: String, argument: Option<&CppType>, result| {
        let role = Role::Implied(
            CppType::named(&record.name, is_const).reference(),
            expression,
        );
        let parameters = Vec::from_iter(argument.map(|ty| ("value".to_owned(), ty.clone())));
        all.push(Callable::implied(role, name, parameters, result));
    };
    for member in &record.members {
        let (ty, read) = (&member.ty, format!("$0.{}", member.name));
        let name = member.name.trim_start_matches('_');
        let is_copied =
            |it: Type| !types.nature(&it).is_pinned && types.layout(&it).size() <= LARGEST_VALUE;
        if item.fields.iter().any(|field| field.name == member.name) {
            continue;
        } else if types.lower(ty).is_ok_and(is_copied) && !matches!(ty.kind, Kind::Array(..)) {
            add(name, true, read.clone(), None, ty.clone());
            if !ty.is_const {
                add(
                    &format!("set_{name}"),
                    false,
                    format!("{read} = $1"),
                    Some(ty),
                    CppType::VOID,
                );
            }
        } else {
            add(name, false, read, None, ty.referent().clone().reference());
        }
    }
    for base in record
        .bases
        .iter()
        .filter(|it| types.get(&it.spelling).is_some())
    {
        for (is_const, suffix) in [(true, ""), (false, "_mut")] {
            let reference = CppType::named(&base.spelling, is_const).reference();
            let cast = format!("static_cast<{}>($0)", reference.spelling);
            add(
                &format!("as_{}{suffix}", types.word(base)),
                is_const,
                cast,
                None,
                reference,
            );
        }
    }
    if !traits.is_trivially_destructible {
        add(
            DESTRUCTOR,
            false,
            "ptx_rs::destroy($0)".to_owned(),
            None,
            CppType::VOID,
        );
    }
    all
}

/// The constructors that C++ gives a class, whether or not it has written them.
pub(super) fn constructors(record: &Record, traits: Traits, is_pinned: bool) -> Vec<Callable> {
    let class = |is_const| CppType::named(&record.name, is_const);
    let name = split_instance(&record.name).0;
    let name = split_scope(name).map_or(name, |it| it.1);
    let other = ("other".to_owned(), class(true).reference());
    let default = traits.has_default_constructor.then(Vec::new);
    let copy = (is_pinned && traits.has_copy_constructor).then(|| vec![other]);
    let constructor = |parameters| {
        Callable::implied(
            Role::Constructor(class(false)),
            name,
            parameters,
            CppType::VOID,
        )
    };
    default.into_iter().chain(copy).map(constructor).collect()
}
