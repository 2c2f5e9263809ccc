//! One module while it is being filled.

use std::collections::{HashMap, HashSet};

use ptx_schema::function::{Equivalent, Module, Type, Unbound};

use super::function::Candidate;
use super::names;
use super::types::Types;
use crate::api::convention::Conventions;
use crate::api::cpp::{Found, Record};
use crate::api::rules::Rules;

pub(super) struct Builder<'a> {
    pub rules: &'a Rules,
    pub module: Module,
    pub conventions: Conventions,
    /// The Rust names of types and constants, with the type that each stands for.
    pub names: HashMap<String, Option<Type>>,
    pub candidates: Vec<Candidate<'a>>,
    pub templates: Vec<&'a Found>,
    /// The classes, each with its place among the module's structs.
    pub classes: Vec<(&'a Found, &'a Record, usize)>,
    /// The structs that are past the limit of nesting.
    pub too_deep: HashSet<String>,
}

impl<'a> Builder<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let module = Module {
            name: rules.name.clone(),
            summary: rules.summary.clone(),
            prelude: rules.prelude.clone(),
            ..Module::default()
        };
        Builder {
            rules,
            module,
            names: HashMap::new(),
            candidates: Vec::new(),
            templates: Vec::new(),
            conventions: Conventions::default(),
            classes: Vec::new(),
            too_deep: HashSet::new(),
        }
    }

    pub fn unbound(&mut self, found: &Found, reason: String) {
        self.module.unbound.push(Unbound {
            reason,
            line: found.line,
            declaration: found.declaration.clone(),
        });
    }

    pub fn equivalent(&mut self, found: &Found, rust: String) {
        let declaration = found.declaration.clone();
        self.module
            .equivalents
            .push(Equivalent { rust, declaration });
    }

    pub fn name(&self, found: &Found, types: &Types) -> String {
        names::of_item(found, self.rules, types)
    }

    /// Takes `name`, unless something else has it.
    pub fn claim(&mut self, name: String, ty: Option<&Type>) -> Result<String, String> {
        if self.names.contains_key(&name) {
            return Err(format!("its Rust name `{name}` is taken"));
        }
        self.names.insert(name.clone(), ty.cloned());
        Ok(name)
    }
}
