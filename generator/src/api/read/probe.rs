//! The values of macros, and the instances of templates.

use std::collections::HashMap;

use clang::{Entity, EntityKind, Type};

use super::ask::PREFIX;
use super::constant::constant;
use super::instance::{self, Instance};
use super::unit::{Reader, Unit};
use super::walk::Declarations;
use super::{describe, types};
use crate::api::cpp::{CppType, Found, Kind, What, split_scope};
use crate::output::{Error, Result};

/// A class that the user listed.
pub(in crate::api) struct Listed {
    pub spelling: String,
    /// Its Rust name, if that is given.
    pub name: Option<String>,
    /// As the user wrote it.
    pub text: String,
}

pub(in crate::api) fn cannot_instantiate(instance: &str, cause: &str) -> Error {
    Error::new(format!("cannot instantiate `{instance}`: {cause}"))
}

/// The parts of the instances that turned out to be types.
type Types<'a> = HashMap<&'a str, Type<'a>>;

/// An expression that names or calls the function of `instance`.
fn expression(instance: &Instance, types: &Types) -> String {
    let callee = &instance.callee;
    let Some(arguments) = &instance.arguments else {
        return format!("&{callee}");
    };
    let value = |text: &str| match types.contains_key(text) {
        true => format!("ptx_rs::argument<{text}>()"),
        false => text.to_owned(),
    };
    let arguments = Vec::from_iter(arguments.iter().map(|it| value(it))).join(", ");
    match split_scope(callee) {
        Some((class, method)) if types.contains_key(class) && !types.contains_key(&**callee) => {
            format!("{}.{method}({arguments})", value(class))
        }
        _ => format!("{callee}({arguments})"),
    }
}

/// Makes a reference to a base one to the class that is `listed`, as Rust converts none to the other.
fn take_as_listed(parameter: &mut CppType, listed: &CppType) {
    let (Kind::Reference(declared), listed) = (&parameter.kind, listed.referent()) else {
        return;
    };
    if declared.kind == Kind::Named
        && listed.kind == Kind::Named
        && declared.spelling != listed.spelling
    {
        *parameter = CppType::named(&listed.spelling, declared.is_const).reference();
    }
}

fn function(unit: &Unit, answer: &Entity, instance: &Instance, types: &Types) -> Option<Found> {
    let kind = match instance.arguments {
        Some(_) => EntityKind::CallExpr,
        None => EntityKind::DeclRefExpr,
    };
    let function = describe::descendant(answer, kind)?.get_reference()?;
    let callee = &instance.callee;
    let arguments = types::written_arguments(callee).into_iter();
    let arguments = Vec::from_iter(arguments.map(|text| types.get(text.trim()).copied()));
    let mut what = describe::function_instance(&function, callee, &arguments)?;
    if let (What::Function(callable), Some(passed)) = (&mut what, &instance.arguments) {
        for ((_, parameter), text) in callable.parameters.iter_mut().zip(passed) {
            types
                .get(&**text)
                .inspect(|ty| take_as_listed(parameter, &types::convert(**ty)));
        }
    }
    // A call with a name of its own is bound as it is written.
    if let (What::Function(callable), Some(_), Some(passed)) =
        (&mut what, &instance.name, &instance.arguments)
    {
        callable.parameters.truncate(passed.len());
        callable.required = callable.parameters.len();
    }
    let mut found = unit.found(&function, what)?;
    (found.name, found.is_listed) = (instance.name.clone(), true);
    let scope = split_scope(callee).map(|(scope, _)| scope);
    let class = types.get(&**callee).or_else(|| types.get(scope?));
    Some(match class {
        Some(class) => found.member_of(&types::convert(*class).spelling),
        None => found,
    })
}

impl Reader<'_> {
    /// Turns the macros of `found` that are numbers into constants.
    pub fn macros(&self, unit: &Unit, found: &mut Declarations) -> Result<()> {
        let (mut questions, mut macros) = (Vec::new(), Vec::new());
        for each in found.all.iter_mut() {
            let (name, index) = (&each.declaration.name, questions.len());
            match each.what {
                What::Macro(true) if found.macros.is_modest(name) => {
                    questions.push(format!("static const auto {PREFIX}{index} = ({name});"));
                    macros.push(&mut each.what);
                }
                What::Macro(true) => each.what = What::Unsupported("the macro expands too far"),
                _ => {}
            }
        }
        let replies = self.ask(unit, &questions)?;
        for (question, answer) in replies.answers() {
            if let Some(constant) = constant(&answer) {
                *macros[question] = constant;
            }
        }
        Ok(())
    }

    /// Adds the functions among `instances` to `found`, and returns the classes.
    pub fn instances(
        &self,
        unit: &Unit,
        instances: &[String],
        found: &mut Vec<Found>,
    ) -> Result<Vec<Listed>> {
        let instances = instance::parse(instances);
        // Only libclang knows which parts are types.
        let mut parts = Vec::new();
        for Instance {
            callee, arguments, ..
        } in &instances
        {
            parts.push(&**callee);
            parts.extend(split_scope(callee).map(|(scope, _)| scope));
            parts.extend(types::written_arguments(callee).into_iter().map(str::trim));
            parts.extend(arguments.iter().flatten().map(String::as_str));
        }
        let question = |(index, part)| format!("using {PREFIX}{index} = {part};");
        let as_types = self.ask(
            unit,
            &Vec::from_iter(parts.iter().enumerate().map(question)),
        )?;
        let types = as_types.answers().into_iter();
        let types =
            types.filter_map(|(at, it)| Some((parts[at], it.get_typedef_underlying_type()?)));
        let types = Types::from_iter(types);

        let (classes, functions): (Vec<_>, Vec<_>) = (instances.iter())
            .partition(|it| it.arguments.is_none() && types.contains_key(&*it.callee));
        let question = |(index, instance)| {
            let expression = expression(instance, &types);
            match unit.is_users {
                // Only in a `__device__` function is the `__device__` overload chosen.
                true => format!(
                    "inline __device__ void {PREFIX}{index}() {{ using T = decltype({expression}); }}"
                ),
                false => format!("using {PREFIX}{index} = decltype({expression});"),
            }
        };
        let questions = functions.iter().copied().enumerate().map(question);
        let replies = self.ask(unit, &Vec::from_iter(questions))?;
        let answers = replies.answers();
        for (index, instance) in functions.into_iter().enumerate() {
            let answer = answers.get(&index);
            let Some(function) = answer.and_then(|it| function(unit, it, instance, &types)) else {
                let is_class = found
                    .iter()
                    .any(|it| it.is_class_template_of(&instance.callee));
                let as_type = parts.iter().position(|part| *part == instance.callee);
                let cause = match as_type.filter(|_| is_class) {
                    Some(question) => as_types.refusal(question, "it is no class"),
                    None => replies.refusal(index, "it is no function"),
                };
                return Err(cannot_instantiate(&instance.text, &cause));
            };
            found.push(function);
        }
        let listed = classes.into_iter().map(|instance| Listed {
            spelling: types::convert(types[&*instance.callee]).spelling,
            name: instance.name.clone(),
            text: instance.text.clone(),
        });
        Ok(listed.collect())
    }
}
