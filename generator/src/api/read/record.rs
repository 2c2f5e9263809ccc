//! The layout of a class.

use std::collections::HashSet;

use clang::{Accessibility, Entity, EntityKind, Type, TypeKind};

use super::types::{convert, is_record, template_arguments};
use crate::api::cpp::{Member, Record, What};

/// libclang visits every field of every field to tell one offset.
const LARGEST_STRUCT: usize = 1 << 20;

pub(super) fn is_hidden(entity: &Entity) -> bool {
    entity
        .get_accessibility()
        .is_some_and(|access| access != Accessibility::Public)
}

/// The members of a class as they are written: for an instance, in its template.
pub(super) fn written_members<'u>(class: &Entity<'u>) -> Vec<Entity<'u>> {
    let own = class.get_children();
    let is_written =
        |it: &Entity| it.is_declaration() || it.get_kind() == EntityKind::BaseSpecifier;
    match class.get_template() {
        Some(template) if !own.iter().any(is_written) => {
            // A class inside an instance leads to its pattern, which may only be declared there.
            template.get_definition().unwrap_or(template).get_children()
        }
        _ => own,
    }
}

/// Why `member` keeps its class from being a plain struct.
fn obstacle(member: &Entity) -> Option<&'static str> {
    let user_copy = member.is_copy_constructor() || member.is_move_constructor();
    Some(match member.get_kind() {
        EntityKind::BaseSpecifier => "it has a base class",
        EntityKind::FieldDecl if member.is_bit_field() => "it has a bit field",
        EntityKind::FieldDecl if is_hidden(member) => "it has a member that is not public",
        EntityKind::Method if member.is_virtual_method() => "it has a virtual method",
        EntityKind::Destructor if !member.is_defaulted() => "it has a destructor",
        EntityKind::Constructor if user_copy && !member.is_defaulted() => {
            "it has a copy constructor"
        }
        kind if is_record(kind) && member.is_anonymous_record_decl() => "it has a nameless member",
        _ => return None,
    })
}

pub(super) fn record(entity: &Entity) -> Option<What> {
    let ty = entity.get_type()?;
    let fields = ty.get_fields()?.into_iter().map(|field| {
        let offset = field.get_offset_of_field().ok()? / 8;
        Some((field.get_name()?, convert(field.get_type()?), offset))
    });
    let is_huge = ty.get_sizeof().ok()? > LARGEST_STRUCT;
    let mut members = Vec::new();
    if !is_huge {
        public_fields(ty, Some(0), &mut members)?;
    }
    let public_bases = bases(entity).filter(|(base, _)| !is_hidden(base));
    let fields = match written_members(entity).iter().find_map(obstacle) {
        _ if is_huge => Err(Record::TOO_LARGE),
        _ if entity.get_kind() == EntityKind::UnionDecl => Err("it is a union"),
        Some(reason) => Err(reason),
        None => fields.collect::<Option<_>>().ok_or("its layout is unknown"),
    };
    let name = convert(ty).spelling;
    let types = ty.get_template_argument_types().unwrap_or_default();
    Some(What::Record(Record {
        template_arguments: template_arguments(&name, &types),
        name,
        size: ty.get_sizeof().ok()?,
        align: ty.get_alignof().ok()?,
        fields,
        members,
        bases: public_bases.map(|(_, ty)| convert(ty)).collect(),
        has_mutable: !is_huge && has_mutable(ty),
        traits: None,
    }))
}

pub(super) fn member(field: &Entity) -> Option<Member> {
    Some(Member {
        name: field.get_name()?,
        ty: convert(field.get_type()?),
        offset: None,
        is_mutable: field.is_mutable(),
    })
}

/// Adds the public fields of `class`. They get offsets if it lies at `start` and is no union.
fn public_fields(class: Type, start: Option<usize>, all: &mut Vec<Member>) -> Option<()> {
    let start = start
        .filter(|_| class.get_declaration().map(|it| it.get_kind()) != Some(EntityKind::UnionDecl));
    for field in class.get_fields()?.iter().filter(|it| !is_hidden(it)) {
        let offset = field
            .get_offset_of_field()
            .ok()
            .filter(|_| !field.is_bit_field());
        let offset = start.zip(offset).map(|(start, bits)| start + bits / 8);
        let ty = field.get_type()?.get_canonical_type();
        match ty
            .get_declaration()
            .is_some_and(|it| it.is_anonymous_record_decl())
        {
            true => public_fields(ty, offset, all)?,
            false => all.extend(member(field).map(|it| Member { offset, ..it })),
        }
    }
    Some(())
}

/// The bases of `class` whose types are known.
fn bases<'u>(class: &Entity<'u>) -> impl Iterator<Item = (Entity<'u>, Type<'u>)> + use<'u> {
    let members = written_members(class).into_iter();
    let bases = members.filter(|it| it.get_kind() == EntityKind::BaseSpecifier);
    let typed = bases.filter_map(|it| Some((it, it.get_type()?.get_canonical_type())));
    typed.filter(|(_, ty)| ty.get_kind() == TypeKind::Record)
}

/// Whether anything in `class` is `mutable`.
fn has_mutable(class: Type) -> bool {
    let (mut pending, mut seen) = (vec![class], HashSet::new());
    while let Some(ty) = pending.pop().map(|ty| ty.get_canonical_type()) {
        pending.extend(ty.get_element_type());
        if let Some(class) = ty.get_declaration().filter(|it| seen.insert(*it)) {
            let fields = ty.get_fields().unwrap_or_default();
            if fields.iter().any(Entity::is_mutable) {
                return true;
            }
            pending.extend(fields.iter().filter_map(Entity::get_type));
            pending.extend(bases(&class).map(|(_, ty)| ty));
        }
    }
    false
}
