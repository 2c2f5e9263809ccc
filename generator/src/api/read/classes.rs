//! Classes, as far as libclang shows them only when asked.
//!
//! Of an instance it shows the fields, but no other member, and no base. Completion gives the names of
//! all members, inherited ones too, and a `using` of each name, in a derived class, leads to them.

use std::collections::{BTreeMap, HashMap};

use clang::{Availability, Entity, EntityKind, EvaluationResult};

use super::ask::PREFIX;
use super::unit::{QUESTIONS_FILE, Reader, Unit};
use super::{describe, record, types};
use crate::api::cpp::{Found, Member, Traits, What};
use crate::output::Result;

/// A class or an enum.
pub(in crate::api) struct Described {
    pub found: Found,
    /// Whether a walk over the header would miss some of its members.
    pub has_unseen_members: bool,
    /// The members that are written in it, by name.
    written: BTreeMap<String, Written>,
    friends: Vec<Found>,
}

#[derive(Default)]
struct Written {
    kind: Option<EntityKind>,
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
    let members = record::written_members(&class);
    let (mut written, mut friends) = (BTreeMap::new(), Vec::new());
    for member in &members {
        let name = match member.get_kind() {
            Constructor => class.get_name(),
            // A template of constructors has the name of its class's template, with arguments.
            FunctionTemplate if member.get_template_kind() == Some(Constructor) => class.get_name(),
            Method | FunctionTemplate | VarDecl | TypedefDecl | TypeAliasDecl | StructDecl
            | ClassDecl | UnionDecl | EnumDecl | ClassTemplate => member.get_name(),
            FriendDecl if member.get_semantic_parent() == Some(class) => {
                let functions = member.get_children().into_iter();
                let defined = functions.filter(|it| it.get_kind() == FunctionDecl && it.is_definition());
                friends.extend(defined.filter_map(|it| unit.found(&it, describe::what(&it)?)));
                None
            }
            _ => None,
        };
        let is_seen = !record::is_hidden(member) && !member.is_anonymous();
        if let Some(name) = name.filter(|_| is_seen) {
            let unreached = What::Unsupported("libclang does not show it for an instance");
            written.entry(name).or_insert_with(|| Written {
                kind: Some(member.get_kind()),
                unreached: unit.found(member, unreached),
            });
        }
    }
    Some(Described {
        found: unit.found(&class, what)?,
        has_unseen_members: members.iter().any(|it| it.get_kind() == BaseSpecifier),
        written,
        friends,
    })
}

impl Reader<'_> {
    /// Each of the types `names`, or why it is not complete or cannot be named.
    pub fn types(&self, unit: &Unit, names: &[String]) -> Result<Vec<Result<Described, String>>> {
        // Only in a `__device__` function do `__device__` constructors count.
        let question = |(index, name)| {
            format!(
                "__device__ inline void {PREFIX}{index}() {{ using T = {name}; \
                 constexpr int traits = 0 * sizeof(T) | __is_trivially_destructible(T) \
                 | __is_trivially_constructible(T, const T &) << 1 | __is_constructible(T) << 2 \
                 | __is_constructible(T, const T &) << 3; }}"
            )
        };
        let replies = self.ask(unit, &Vec::from_iter(names.iter().enumerate().map(question)))?;
        let answers = replies.answers();
        let all = (0..names.len()).map(|index| {
            let described = answers.get(&index).and_then(|it| described(unit, it));
            described.ok_or_else(|| replies.refusal(index, "it is no class"))
        });
        Ok(all.collect())
    }

    /// Adds the names of the public members that each of `classes` has or inherits.
    fn complete(&self, unit: &Unit, classes: &mut [&mut Described]) -> Result<()> {
        let lines = classes.iter().map(|class| format!("using ::{}::", class.found.declaration.name));
        let lines = Vec::from_iter(lines);
        let parsed = self.parse(unit, QUESTIONS_FILE, "", false)?;
        for (class, line) in classes.iter_mut().zip(lines) {
            let text = [clang::Unsaved::new(QUESTIONS_FILE, &line)];
            let mut completer = parsed.completer(QUESTIONS_FILE, 1, line.len() as u32 + 1);
            let results = completer.unsaved(&text).macros(false).complete();
            for result in results.get_results() {
                let is_public = result.string.get_availability() != Availability::Inaccessible;
                // Constructors and assignments are not inherited.
                let is_own = matches!(result.kind, EntityKind::Constructor | EntityKind::Destructor);
                let name = result.string.get_typed_text().filter(|it| it != "operator=");
                if let Some(name) = name.filter(|_| is_public && !is_own) {
                    let member = class.written.entry(name).or_default();
                    member.kind.get_or_insert(result.kind);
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
        self.complete(unit, classes)?;
        let (mut questions, mut found, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        for class in classes.iter() {
            let class_name = &class.found.declaration.name;
            for (name, member) in &class.written {
                // A static member gets its value only when something uses it.
                let usage = match member.kind {
                    Some(EntityKind::VarDecl) => format!("static constexpr auto {PREFIX} = {name};"),
                    _ => String::new(),
                };
                let (index, next) = (questions.len(), questions.len() + 1);
                questions.push(format!(
                    "struct {PREFIX}{index} : {class_name} {{ using {class_name}::{name}; {usage} }};"
                ));
                questions.push(match member.kind {
                    Some(EntityKind::FieldDecl) => format!(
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
            for (member, index) in std::mem::take(&mut class.written).into_values().zip(&mut indices) {
                let overloads = overloads(&answers, index);
                found.extend(member.unreached.filter(|_| overloads.is_empty()));
                for entity in overloads.iter().filter(|it| !record::is_hidden(it)) {
                    let kind = entity.get_kind();
                    if kind == EntityKind::FieldDecl {
                        inherit_field(&mut class.found, entity, answers.get(&(index + 1)));
                    } else if types::is_record(kind) || kind == EntityKind::EnumDecl {
                        nested.extend(nested_type(entity));
                    } else if let Some(what) = describe::what(entity).filter(|_| !is_variant(entity)) {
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
    all.and_then(|it| it.get_overloaded_declarations()).unwrap_or_default()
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
