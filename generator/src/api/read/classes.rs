//! Classes, as far as libclang shows them only when asked.
//!
//! Of an instance it shows the fields, but no other member, and no base. The templates give the names of
//! the members, and a `using` of each name, in a derived class, leads to them.

use std::collections::{BTreeMap, HashMap, HashSet};

use clang::{Entity, EntityKind, EvaluationResult, Type};

use super::ask::PREFIX;
use super::unit::{Reader, Unit};
use super::{describe, record, types};
use crate::api::cpp::{Found, Kind, Member, Traits, What};
use crate::output::Result;

/// A class or an enum.
pub(in crate::api) struct Described {
    pub found: Found,
    /// Ways to spell its public bases. Some may name nothing, or another class.
    bases: Vec<String>,
    /// The members that are written in it, by name.
    written: BTreeMap<String, Written>,
    friends: Vec<Found>,
}

impl Described {
    pub fn has_bases(&self) -> bool {
        !self.bases.is_empty()
    }
}

#[derive(Clone)]
struct Written {
    kind: EntityKind,
    /// What to list if no `using` reaches it.
    unreached: Option<Found>,
}

fn number(scope: &Entity) -> Option<u64> {
    match describe::descendant(scope, EntityKind::VarDecl)?.evaluate()? {
        EvaluationResult::SignedInteger(value) => Some(value as u64),
        EvaluationResult::UnsignedInteger(value) => Some(value),
        _ => None,
    }
}

fn described(unit: &Unit, answer: &Entity) -> Option<Described> {
    use EntityKind::*;
    let ty = describe::descendant(answer, TypeAliasDecl)?.get_typedef_underlying_type()?;
    let class = ty.get_canonical_type().get_declaration()?;
    let class = class.get_definition().unwrap_or(class);
    let mut what = match class.get_kind() {
        EnumDecl => describe::enumeration(&class)?,
        _ => record::record(&class)?,
    };
    if let What::Record(record) = &mut what {
        let bits = number(answer)?;
        let has = |bit: u32| bits >> bit & 1 == 1;
        record.traits = Some(Traits {
            is_trivially_destructible: has(0),
            is_trivially_copied: has(1),
            has_default_constructor: has(2),
            has_copy_constructor: has(3),
        });
    }
    let found = unit.found(&class, what)?;
    let (mut written, mut friends, mut bases) = (BTreeMap::new(), Vec::new(), Vec::new());
    let mut members = record::written_members(&class);
    while let Some(member) = members.pop() {
        let name = match member.get_kind() {
            FriendDecl if member.get_semantic_parent() == Some(class) => {
                let functions = member.get_children().into_iter();
                let defined =
                    functions.filter(|it| it.get_kind() == FunctionDecl && it.is_definition());
                friends.extend(defined.filter_map(|it| unit.found(&it, describe::what(&it)?)));
                continue;
            }
            _ if record::is_hidden(&member) => continue,
            BaseSpecifier => {
                bases.extend(base_spellings(&member, &found.declaration.name, ty));
                continue;
            }
            EnumDecl | StructDecl | ClassDecl | UnionDecl if member.is_anonymous() => {
                members.extend(
                    member
                        .get_children()
                        .into_iter()
                        .filter(|it| it.get_kind() == EnumConstantDecl),
                );
                continue;
            }
            Constructor => class.get_name(),
            // A template of constructors has the name of its class's template, with arguments.
            FunctionTemplate if member.get_template_kind() == Some(Constructor) => class.get_name(),
            Method | ConversionFunction | FunctionTemplate | VarDecl | FieldDecl | TypedefDecl
            | TypeAliasDecl | StructDecl | ClassDecl | UnionDecl | EnumDecl | EnumConstantDecl
            | ClassTemplate | UsingDeclaration => member.get_name(),
            _ => continue,
        };
        let unreached = What::Unsupported("libclang does not show it for an instance");
        let unreached = unit
            .found(&member, unreached)
            .filter(|_| member.get_kind() != FieldDecl);
        let kind = member.get_kind();
        written.extend(name.map(|name| (name, Written { kind, unreached })));
    }
    Some(Described {
        found,
        bases,
        written,
        friends,
    })
}

/// Spellings of which one is `base`, as the class `name` of the type `class` has it.
fn base_spellings(base: &Entity, name: &str, class: Type) -> Vec<String> {
    let known = |ty: Type| Some(types::convert(ty)).filter(|it| it.kind == Kind::Named);
    if let Some(base) = base.get_type().and_then(known) {
        return vec![base.spelling];
    }
    // A class knows each base by its template's name. Else the base is one of its arguments.
    let templates = base.get_children().into_iter();
    let templates = templates.filter(|it| it.get_kind() == EntityKind::TemplateRef);
    let templates =
        Vec::from_iter(templates.filter_map(|it| Some(format!("{name}::{}", it.get_name()?))));
    let arguments = class
        .get_canonical_type()
        .get_template_argument_types()
        .into_iter()
        .flatten();
    match templates.is_empty() {
        true => arguments
            .filter_map(|it| Some(known(it?)?.spelling))
            .collect(),
        false => templates,
    }
}

impl Reader<'_> {
    /// Each of the types `names`, or why it is not complete or cannot be named.
    pub fn types(&self, unit: &Unit, names: &[String]) -> Result<Vec<Result<Described, String>>> {
        // Only in a `__device__` function do `__device__` constructors count.
        let question = |(index, name)| {
            format!(
                "inline __device__ void {PREFIX}{index}() {{ using T = {name}; \
                 constexpr int traits = 0 * sizeof(T) | __is_trivially_destructible(T) \
                 | __is_trivially_constructible(T, const T &) << 1 | __is_constructible(T) << 2 \
                 | __is_constructible(T, const T &) << 3; }}"
            )
        };
        let replies = self.ask(
            unit,
            &Vec::from_iter(names.iter().enumerate().map(question)),
        )?;
        let answers = replies.answers();
        let all = (0..names.len()).map(|index| {
            let described = answers.get(&index).and_then(|it| described(unit, it));
            described.ok_or_else(|| replies.refusal(index, "it is no class"))
        });
        Ok(all.collect())
    }

    /// Adds the names of the members that each of `classes` inherits.
    fn inherit_names(&self, unit: &Unit, classes: &mut [&mut Described]) -> Result<()> {
        let bases = classes.iter().enumerate();
        let mut pending = Vec::from_iter(
            bases.flat_map(|(at, it)| it.bases.iter().map(move |base| (at, base.clone()))),
        );
        let mut seen = HashSet::new();
        while !pending.is_empty() {
            let (heirs, names): (Vec<_>, Vec<_>) = std::mem::take(&mut pending).into_iter().unzip();
            for (heir, base) in heirs.into_iter().zip(self.types(unit, &names)?) {
                let Some(base) = base
                    .ok()
                    .filter(|it| seen.insert((heir, it.found.declaration.name.clone())))
                else {
                    continue;
                };
                pending.extend(base.bases.into_iter().map(|base| (heir, base)));
                if let (What::Record(own), What::Record(base)) =
                    (&mut classes[heir].found.what, base.found.what)
                {
                    own.has_mutable |= base.has_mutable;
                }
                // Assignments are not inherited, and the name of a constructor leads only to its class.
                for (name, Written { kind, .. }) in
                    base.written.into_iter().filter(|it| it.0 != "operator=")
                {
                    let unreached = None;
                    classes[heir]
                        .written
                        .entry(name)
                        .or_insert(Written { kind, unreached });
                }
            }
        }
        Ok(())
    }

    /// The members of `classes`, which get their inherited fields, and the names of their nested types.
    pub fn members(
        &self,
        unit: &Unit,
        classes: &mut [&mut Described],
    ) -> Result<(Vec<Found>, Vec<String>)> {
        if classes.is_empty() {
            return Ok(Default::default());
        }
        self.inherit_names(unit, classes)?;
        let (mut questions, mut found, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        for class in classes.iter() {
            let class_name = &class.found.declaration.name;
            for (name, member) in &class.written {
                // A static member gets its value only when something uses it.
                let usage = match member.kind {
                    EntityKind::VarDecl => {
                        format!("static constexpr auto {PREFIX} = {name};")
                    }
                    _ => String::new(),
                };
                let (index, next) = (questions.len(), questions.len() + 1);
                questions.push(format!(
                    "struct {PREFIX}{index} : {class_name} {{ using {class_name}::{name}; {usage} }};"
                ));
                questions.push(match member.kind {
                    EntityKind::FieldDecl => format!(
                        "struct {PREFIX}{next} {{ using T = {class_name}; \
                         static constexpr auto offset = __builtin_offsetof(T, {name}); }};"
                    ),
                    _ => String::new(),
                });
            }
        }
        // Otherwise one private overload would hide the public ones.
        let mut unit = unit.clone();
        unit.arguments.push("-fno-access-control".to_owned());
        let replies = self.ask(&unit, &questions)?;
        let (answers, mut indices) = (replies.answers(), (0..).step_by(2));
        for class in classes {
            found.append(&mut class.friends);
            for (member, index) in std::mem::take(&mut class.written)
                .into_values()
                .zip(&mut indices)
            {
                let overloads = overloads(&answers, index);
                found.extend(member.unreached.filter(|_| overloads.is_empty()));
                for entity in overloads.iter().filter(|it| !record::is_hidden(it)) {
                    let kind = entity.get_kind();
                    if kind == EntityKind::FieldDecl {
                        inherit_field(&mut class.found, entity, answers.get(&(index + 1)));
                    } else if types::is_record(kind) || kind == EntityKind::EnumDecl {
                        nested.extend(nested_type(entity));
                    } else if let Some(what) =
                        describe::what(entity).filter(|_| !is_variant(entity))
                    {
                        let member = unit.found(entity, what);
                        found.extend(member.map(|it| it.member_of(&class.found.declaration.name)));
                    }
                }
            }
        }
        Ok((found, nested))
    }
}

/// What the `using` of a question leads to.
fn overloads<'u>(answers: &HashMap<usize, Entity<'u>>, question: usize) -> Vec<Entity<'u>> {
    let using = answers.get(&question);
    let using = using.and_then(|it| describe::descendant(it, EntityKind::UsingDeclaration));
    let all = using.and_then(|it| describe::descendant(&it, EntityKind::OverloadedDeclRef));
    all.and_then(|it| it.get_overloaded_declarations())
        .unwrap_or_default()
}

/// Whether it is an enumerator of an enum that has a name.
fn is_variant(entity: &Entity) -> bool {
    let parent = entity.get_semantic_parent();
    parent.is_some_and(|it| it.get_kind() == EntityKind::EnumDecl && !it.is_anonymous())
}

/// The spelling of `entity`, unless it is the name by which a class knows itself.
fn nested_type(entity: &Entity) -> Option<String> {
    let is_own_name = entity.get_name() == entity.get_semantic_parent()?.get_name();
    Some(types::convert(entity.get_type().filter(|_| !is_own_name)?).spelling)
}

fn inherit_field(class: &mut Found, field: &Entity, offset: Option<&Entity>) -> Option<()> {
    let What::Record(record) = &mut class.what else {
        return None;
    };
    let member = Member {
        offset: offset.and_then(number).map(|offset| offset as usize),
        ..record::member(field)?
    };
    record.has_mutable |= member.is_mutable;
    if record.members.iter().all(|known| known.name != member.name) {
        record.members.push(member);
    }
    Some(())
}
