//! Binds what a reader found, as the rules say: each declaration becomes an item of a module, or
//! is listed there with the reason why not.

mod builder;
mod class;
mod function;
mod items;
mod names;
mod naming;
mod operator;
mod order;
mod parameters;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{HashMap, HashSet};

use ptx_schema::function::{Declaration, Enum, Module, Scalar, Type, Unbound};

use super::convention::Conventions;
use super::cpp::{Found, Role, What, split_instance};
use super::emit::names::identifier;
use super::ledger::Ledger;
use super::rules::{Action, Rules};
use crate::output::Error;
use builder::Builder;
use function::Lowered;
use types::Types;

/// The modules, and the declarations that are unbound only because their name was taken.
pub(super) struct Bound {
    pub modules: Vec<Module>,
    /// One for each module.
    pub conventions: Vec<Conventions>,
    pub collisions: Vec<Error>,
}

fn not_api(what: &str) -> String {
    format!("{}: {what}", Unbound::NOT_API)
}

impl<'a> Builder<'a> {
    fn bind(&mut self, found: &'a Found, types: &mut Types) -> Result<(), String> {
        let declaration = &found.declaration;
        if let Some(rust) = self.rules.get(Action::Equivalent, declaration) {
            self.equivalent(found, rust);
            return Ok(());
        }
        let skipped = self.rules.get(Action::Skip, declaration);
        if let Some(reason) = skipped.filter(|reason| !reason.is_empty() && !found.is_listed) {
            return Err(reason);
        }
        match &found.what {
            What::Function(callable) if self.rules.has(Action::Constructor, declaration) => {
                self.constructor(found, callable, types)?
            }
            What::Function(callable) => {
                match function::lower(found, declaration, callable, self.rules, types)? {
                    Lowered::Function(candidate) => self.candidates.push(*candidate),
                    Lowered::Derived(Type::Narrow(class, _), method) => {
                        self.equivalent(found, format!("{class}::{method}"))
                    }
                    Lowered::Derived(class, method) => {
                        let class = types::word(&class);
                        self.equivalent(found, format!("{}::{class}::{method}", self.module.name))
                    }
                }
            }
            What::Record(record) => self.record(found, record, types)?,
            What::Enum(repr, variants) => {
                if variants.is_empty() || *repr == Scalar::Bool {
                    types.bind(&declaration.name, Type::Scalar(*repr));
                    return self.alias(found, Type::Scalar(*repr), types);
                }
                let distinct: HashSet<_> = variants.iter().map(|it| identifier(&it.0)).collect();
                if distinct.len() < variants.len() {
                    return Err("two of its enumerators would have one Rust name".to_owned());
                }
                let name = self.name(found, types);
                let ty = Type::Enum(name.clone());
                let item = Enum {
                    name: self.claim(name, Some(&ty))?,
                    repr: *repr,
                    variants: variants.clone(),
                    declaration: declaration.clone(),
                };
                types.add_enum(&item);
                self.module.enums.push(item);
            }
            What::Typedef(ty) => self.alias(found, types.lower(ty)?, types)?,
            What::Constant(ty, value) => self.constant(found, types.lower(ty)?, value, types)?,
            What::Member(class) => match types.get(class) {
                Some(Type::Narrow(narrow, _)) => {
                    self.equivalent(found, format!("{narrow}::to_bits"))
                }
                Some(_) => {}
                None => return Err("its class is not bound".to_owned()),
            },
            What::Template => self.templates.push(found),
            What::Macro(_) => return Err(not_api("a macro that is not a number")),
            What::Internal(what) => return Err(not_api(what)),
            // Its class has been asked whether it needs one.
            What::Unsupported(What::DESTRUCTOR) if self.rules.are_users => {}
            What::Unsupported(reason) => return Err((*reason).to_owned()),
        }
        Ok(())
    }

    /// Adds the functions that classes have without their being written.
    fn imply(&mut self, types: &Types) {
        let mut written =
            HashSet::<_>::from_iter(self.candidates.iter().map(|it| it.callable.key()));
        for (found, record, index) in std::mem::take(&mut self.classes) {
            let (item, Some(traits)) = (&self.module.structs[index], record.traits) else {
                continue;
            };
            let is_pinned = self.conventions.classes[&item.name].is_pinned;
            let constructors = class::constructors(record, traits, is_pinned);
            let implied = class::implied(item, record, traits, types);
            for callable in constructors.into_iter().chain(implied) {
                let declaration = Declaration {
                    name: callable.callee.clone(),
                    parameters: Some(
                        callable
                            .parameters
                            .iter()
                            .map(|it| it.1.spelling.clone())
                            .collect(),
                    ),
                    ..found.declaration.clone()
                };
                let skipped = self.rules.get(Action::Skip, &declaration);
                let is_needed = callable.name == class::DESTRUCTOR;
                if !written.insert(callable.key())
                    || !is_needed && skipped.is_some_and(|it| !it.is_empty())
                {
                    continue;
                }
                let line = found.line;
                match function::lower(found, &declaration, &callable, self.rules, types) {
                    Ok(Lowered::Function(candidate)) => self.candidates.push(*candidate),
                    Ok(Lowered::Derived(..)) => {}
                    // Nobody wrote it, so nobody misses it.
                    Err(_) if matches!(callable.role, Role::Constructor(_)) => {}
                    Err(reason) => self.module.unbound.push(Unbound {
                        reason,
                        line,
                        declaration,
                    }),
                }
            }
        }
    }

    fn finish(
        mut self,
        types: &Types,
        ledger: &mut Ledger,
        collisions: &mut Vec<Error>,
    ) -> (Module, Conventions) {
        self.imply(types);
        let mut candidates = std::mem::take(&mut self.candidates);
        // A name that the user gave wins.
        candidates.sort_by_key(|it| it.found.name.is_none());
        let listed = candidates
            .iter()
            .filter(|it| it.found.is_listed && self.rules.are_users);
        let listed = HashSet::<_>::from_iter(listed.map(|it| it.found.declaration.name.clone()));
        let (functions, refused) = naming::assign(
            candidates,
            &self.module.constants,
            !self.rules.are_users,
            ledger.of(&self.module.name),
        );
        let (functions, calls): (Vec<_>, Vec<_>) = functions.into_iter().unzip();
        let names = functions.iter().map(|function| function.name.clone());
        self.conventions.calls = names.zip(calls).collect();
        let destructors = functions
            .iter()
            .filter(|it| it.call.starts_with("ptx_rs::destroy"));
        let destructors = HashSet::<_>::from_iter(destructors.map(|it| &it.name));
        for (name, class) in &mut self.conventions.classes {
            let destructor = format!("{name}_{}", class::DESTRUCTOR);
            class.destructor = Some(destructor).filter(|it| destructors.contains(it));
        }
        for (found, reason) in refused {
            let (declaration, line) = (&found.declaration, found.line as usize);
            let message = format!("cannot bind `{declaration}`: {reason}");
            collisions.push(Error::at(&declaration.header, line, message));
            self.unbound(found, reason);
        }
        // The first instance of each template, by the template's name.
        let calls = functions.iter().filter_map(|function| {
            let declared = &function.declarations.first()?.name;
            let own = declared.rsplit("::").next()?;
            let is_explicit = function
                .call
                .split_once('<')
                .is_some_and(|(callee, _)| callee.ends_with(own));
            (is_explicit || listed.contains(declared)).then_some((&**declared, &function.name))
        });
        let structs = self.module.structs.iter();
        let classes = structs.map(|it| (split_instance(&it.declaration.name).0, &it.name));
        let mut instances = HashMap::new();
        for (template, instance) in calls.chain(classes) {
            let path = || format!("{}::{instance}", self.module.name);
            instances.entry(template.to_owned()).or_insert_with(path);
        }
        for template in std::mem::take(&mut self.templates) {
            match instances.get(&template.declaration.name) {
                Some(first) => self.equivalent(template, first.clone()),
                None => self.unbound(template, "it is a template with no instance listed".into()),
            }
        }
        self.module.functions = functions;
        (self.module, self.conventions)
    }
}

/// Binds each of `found` in the first module that takes it. Types may come from `imported`.
pub(super) fn bind(
    found: &[Found],
    rules: &[Rules],
    imported: &[Module],
    ledger: &mut Ledger,
) -> Bound {
    let mut types = Types::of(imported);
    for rules in rules.iter().filter(|rules| rules.are_users) {
        names::plan(found, rules, &mut types);
    }
    let mut builders: Vec<_> = rules.iter().map(Builder::new).collect();
    for each in order::by_need(found) {
        let mut builders = builders.iter_mut();
        if let Some(builder) = builders.find(|b| b.rules.has(Action::Take, &each.declaration))
            && let Err(reason) = builder.bind(each, &mut types)
        {
            builder.unbound(each, reason);
        }
    }
    let mut collisions = Vec::new();
    let modules = builders
        .into_iter()
        .map(|builder| builder.finish(&types, ledger, &mut collisions));
    let (modules, conventions) = modules.unzip();
    Bound {
        modules,
        conventions,
        collisions,
    }
}
