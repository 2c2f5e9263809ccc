//! Collects what a header declares.

use std::collections::HashMap;

use clang::{Entity, EntityKind, TranslationUnit};
use ptx_schema::TargetSet;

use super::macros::{self, DEEPEST_SCOPE};
use super::precompiled::Precompiled;
use super::unit::{MAIN_FILE, Reader, Unit, error_at, errors, in_header};
use super::{describe, record, types};
use crate::api::cpp::{Found, What};
use crate::output::Result;

/// The declarations of one or more parses of the same headers, each once.
#[derive(Default)]
pub(in crate::api) struct Declarations {
    pub all: Vec<Found>,
    /// Where each of libclang's names for a declaration is in `all`.
    index: HashMap<String, usize>,
    pub(super) macros: macros::Macros,
}

impl Reader<'_> {
    /// Adds what `unit` declares to `found`, as being there on `targets`.
    pub fn read(&self, unit: &Unit, targets: TargetSet, found: &mut Declarations) -> Result<()> {
        let parsed = self.parse(unit, MAIN_FILE, "", false)?;
        if let Some(error) = errors(&parsed).next() {
            return Err(in_header(&error));
        }
        walk(&parsed, unit, targets, found)
    }
}

impl Precompiled<'_> {
    /// What it declares in the headers that `unit` wants.
    pub fn declarations(&self, unit: &Unit) -> Result<Declarations> {
        let mut found = Declarations::default();
        walk(&self.parsed, unit, TargetSet::ALL, &mut found).map(|()| found)
    }
}

fn walk(
    parsed: &TranslationUnit,
    unit: &Unit,
    targets: TargetSet,
    found: &mut Declarations,
) -> Result<()> {
    let mut walk = Walk {
        unit,
        targets,
        found,
        headers: HashMap::new(),
    };
    walk.scope(&parsed.get_entity(), 0)
}

struct Walk<'a, 'u> {
    unit: &'a Unit<'a>,
    targets: TargetSet,
    found: &'a mut Declarations,
    /// The name of each file seen, if it is wanted.
    headers: HashMap<clang::source::File<'u>, Option<String>>,
}

impl<'u> Walk<'_, 'u> {
    fn scope(&mut self, scope: &Entity<'u>, depth: usize) -> Result<()> {
        if depth > DEEPEST_SCOPE {
            let message = format!("scopes nest deeper than the limit of {DEEPEST_SCOPE}");
            return Err(error_at(scope.get_location(), message));
        }
        for entity in scope.get_children() {
            match entity.get_kind() {
                EntityKind::MacroExpansion | EntityKind::InclusionDirective => {}
                EntityKind::Namespace | EntityKind::LinkageSpec | EntityKind::UnexposedDecl => {
                    self.scope(&entity, depth + 1)?
                }
                EntityKind::EnumDecl if entity.is_anonymous() => self.scope(&entity, depth + 1)?,
                EntityKind::FriendDecl if self.unit.is_users => self.scope(&entity, depth)?,
                // A friend that is defined elsewhere is read there.
                _ if scope.get_kind() == EntityKind::FriendDecl
                    && entity.get_definition().is_some_and(|it| it != entity) => {}
                kind => {
                    let Some(header) = self.header(&entity) else {
                        continue;
                    };
                    // Inner types come first, as the fields of the outer one may need them.
                    if types::is_record(kind)
                        && entity.is_definition()
                        && !entity.is_anonymous()
                        && !(self.unit.is_users && record::is_hidden(&entity))
                    {
                        self.scope(&entity, depth + 1)?;
                    }
                    self.declaration(&entity, &header);
                }
            }
        }
        Ok(())
    }

    /// The header of `entity`, if that is wanted.
    fn header(&mut self, entity: &Entity<'u>) -> Option<String> {
        let place = entity.get_location()?.get_expansion_location();
        let (file, unit) = (place.file?, self.unit);
        let name = || {
            unit.header(&file.get_path())
                .filter(|name| (unit.wanted)(name, &file.get_path()))
        };
        self.headers.entry(file).or_insert_with(name).clone()
    }

    fn declaration(&mut self, entity: &Entity<'u>, header: &str) -> Option<()> {
        let kind = entity.get_kind();
        // A macro's USR tells where it is defined, and it may be defined in several places.
        let key = match kind {
            EntityKind::MacroDefinition => format!("{header} {}", entity.get_name()?),
            _ => stable_key(entity)?,
        };
        match self.found.index.get(&key) {
            Some(&known) => {
                let known = &mut self.found.all[known];
                known.targets = known.targets.union(self.targets);
                name_parameters(&mut known.what, entity);
            }
            None => {
                let what = describe::what(entity).filter(|_| {
                    self.unit.is_users
                        || !(types::is_record(kind) && entity.get_template().is_some())
                })?;
                if kind == EntityKind::MacroDefinition {
                    self.found
                        .macros
                        .define(entity.get_name()?, macros::replacement(entity));
                }
                let found = self.unit.found(entity, what)?;
                self.found.index.insert(key, self.found.all.len());
                self.found.all.push(Found {
                    targets: self.targets,
                    ..found
                });
            }
        }
        Some(())
    }
}

/// The same text for every redeclaration. The USR of a `static` one starts with its file.
fn stable_key(entity: &Entity) -> Option<String> {
    let usr = entity.get_usr()?.0;
    Some(usr[usr.find('@')?..].to_owned())
}

/// Takes the names that an earlier declaration of the function left out.
fn name_parameters(known: &mut What, again: &Entity) {
    if let What::Function(function) = known
        && function.parameters.iter().any(|(name, _)| name.is_empty())
    {
        let others = again.get_arguments().unwrap_or_default();
        for ((name, _), other) in function.parameters.iter_mut().zip(others) {
            if name.is_empty() {
                *name = other.get_name().unwrap_or_default();
            }
        }
    }
}
