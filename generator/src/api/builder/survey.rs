//! Finds what there is to bind for one target: a header's own declarations, the listed instances, and
//! the types that those need.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use ptx_schema::function::Module;

use super::files::Files;
use super::options::Options;
use crate::api::cpp::{Found, What};
use crate::api::read::{Include, Listed, Reader, Unit, cannot_instantiate};
use crate::api::rules::{Action, Rules};
use crate::output::Result;

/// How far the types that other types need are followed. A template can need ever new instances.
const LONGEST_NEED: usize = 80;

pub(super) struct Survey<'a> {
    pub reader: &'a Reader<'a>,
    pub options: &'a Options,
    pub rules: &'a Rules,
    /// The modules of `ptx-sys`, whose types are not bound again.
    pub imported: &'a [Module],
}

/// What tells a declaration from all others.
pub(super) fn identity(found: &Found) -> (String, Option<String>) {
    let name = &found.declaration.name;
    match &found.what {
        What::Function(callable) => (callable.key(), found.name.clone()),
        What::Record(_) | What::Enum(..) => (format!("struct {name}"), None),
        _ => (found.declaration.to_string(), None),
    }
}

/// `found` once more, as it is called without the arguments that have defaults.
fn with_defaults(found: &Found) -> Option<Found> {
    let What::Function(callable) = &found.what else {
        return None;
    };
    if callable.required == callable.parameters.len() || !callable.device {
        return None;
    }
    let mut callable = callable.clone();
    callable.parameters.truncate(callable.required);
    callable.uses_defaults = true;
    Some(Found {
        what: What::Function(callable),
        ..found.clone()
    })
}

impl Survey<'_> {
    /// Reads `unit`, adds its includes to `files`, and saves it as `saved`. The `Unit` that comes back
    /// with the declarations starts from there.
    pub fn read<'u>(
        &self,
        unit: &Unit<'u>,
        files: &mut Files,
        saved: &Path,
    ) -> Result<(Vec<Found>, Unit<'u>)> {
        let header = self.reader.precompile(unit, saved)?;
        let known = RefCell::new(HashMap::<PathBuf, PathBuf>::new());
        let real = |path: &Path| {
            let resolve = || path.canonicalize().unwrap_or_else(|_| path.to_owned());
            known
                .borrow_mut()
                .entry(path.to_owned())
                .or_insert_with(resolve)
                .clone()
        };
        files
            .includes
            .extend(header.includes.iter().map(|it| Include {
                from: real(&it.from),
                spelling: it.spelling.clone(),
                file: real(&it.file),
            }));
        let declaring = HashSet::<_>::from_iter(header.declaring.iter().map(|it| real(it)));
        let own = files.own(|file| declaring.contains(file));
        let names_toolkit = files.named.iter().any(|it| files.in_toolkit(it).is_some());
        let closed = Vec::from_iter(self.options.system_includes.iter().map(|it| real(it)));
        let is_open = |file: &Path| {
            !self.options.allowed.is_empty()
                && !closed.iter().any(|folder| file.starts_with(folder))
                && (files.is_users(file) || names_toolkit && files.in_toolkit(file).is_some())
        };
        let wanted = |_: &str, path: &Path| own.contains(&real(path)) || is_open(&real(path));
        let mut declarations = header.declarations(&Unit {
            wanted: &wanted,
            ..unit.clone()
        })?;
        declarations.all.retain_mut(|each| {
            each.file = real(&each.file);
            let is_reserved = each.declaration.name.starts_with('_') && !files.is_users(&each.file);
            if is_reserved && matches!(each.what, What::Macro(_)) {
                each.what = What::Internal("a macro that the toolkit keeps for itself");
            }
            own.contains(&each.file)
                || self.rules.get(Action::Skip, &each.declaration).as_deref() == Some("")
        });

        let unit = Unit {
            source: String::new(),
            arguments: [&unit.arguments[..], &header.arguments].concat(),
            ..unit.clone()
        };
        self.reader.macros(&unit, &mut declarations)?;
        let mut found = declarations.all;
        let listed = self
            .reader
            .instances(&unit, &self.options.instances, &mut found)?;
        self.add_types(&unit, listed, &mut found)?;
        let mut seen = HashSet::new();
        let listed = HashSet::<_>::from_iter(found.iter().filter(|it| it.is_listed).map(identity));
        found.retain_mut(|each| {
            (each.file, each.is_listed) = (real(&each.file), listed.contains(&identity(each)));
            seen.insert(identity(each))
        });
        found.extend(Vec::from_iter(found.iter().filter_map(with_defaults)));
        Ok((found, unit))
    }

    /// Asks about each class of `found`. Adds those that are `listed`, with their members, and all the
    /// types that anything needs.
    fn add_types(&self, unit: &Unit, listed: Vec<Listed>, found: &mut Vec<Found>) -> Result<()> {
        let imported = self.imported.iter().flat_map(|module| {
            let structs = module.structs.iter().map(|it| &it.declaration);
            let enums = module.enums.iter().map(|it| &it.declaration);
            structs
                .chain(enums)
                .chain(module.aliases.iter().map(|it| &it.declaration))
        });
        let mut asked = HashSet::<_>::from_iter(imported.map(|it| it.name.clone()));
        let is_type =
            |(_, each): &(_, &Found)| matches!(each.what, What::Record(_) | What::Enum(..));
        let walked = found.iter().enumerate().filter(is_type);
        let walked =
            HashMap::<_, _>::from_iter(walked.map(|(at, it)| (it.declaration.name.clone(), at)));
        // The classes whose members are wanted.
        let mut whole = HashSet::<_>::from_iter(listed.iter().map(|it| it.spelling.clone()));
        let mut pending = BTreeSet::from_iter(walked.keys().chain(&whole).cloned());
        let mut searched = 0;
        for _ in 0..LONGEST_NEED {
            let is_skipped = |it: &Found| {
                self.rules
                    .get(Action::Skip, &it.declaration)
                    .is_some_and(|it| !it.is_empty())
            };
            let bound = found[searched..]
                .iter()
                .filter(|it| it.is_listed || !is_skipped(it));
            pending.extend(bound.flat_map(Found::named_types).map(str::to_owned));
            searched = found.len();
            let names = std::mem::take(&mut pending).into_iter();
            let names = Vec::from_iter(names.filter(|name| asked.insert(name.clone())));
            if names.is_empty() {
                break;
            }
            let mut types = Vec::new();
            for (name, described) in names.iter().zip(self.reader.types(unit, &names)?) {
                match (described, listed.iter().rfind(|it| it.spelling == *name)) {
                    (Ok(mut described), listed) => {
                        described.found.name = listed.and_then(|it| it.name.clone());
                        types.push((name, described));
                    }
                    (Err(cause), Some(listed)) => {
                        return Err(cannot_instantiate(&listed.text, &cause));
                    }
                    // Whatever needs it is listed as unbound.
                    (Err(_), None) => {}
                }
            }
            let classes = types.iter_mut().filter(|(name, described)| {
                let is_unseen = match walked.contains_key(*name) {
                    true => described.has_bases(),
                    false => whole.contains(*name),
                };
                is_unseen && matches!(described.found.what, What::Record(_))
            });
            let mut classes = Vec::from_iter(classes.map(|(_, described)| described));
            let (members, nested) = self.reader.members(unit, &mut classes)?;
            for (name, described) in types {
                match walked.get(name) {
                    Some(&at) => {
                        pending
                            .extend(described.found.named_types().into_iter().map(str::to_owned));
                        found[at] = described.found;
                    }
                    None => found.push(described.found),
                }
            }
            found.extend(members);
            whole.extend(nested.iter().cloned());
            pending.extend(nested);
        }
        Ok(())
    }
}
