//! A C++ function, constructor or operator as a function of the schema, still to be named.

use ptx_schema::function::{Declaration, Direction, Effect, Function, Parameter, Pointer, Type};

use super::names::{item_name, plain_name};
use super::operator::operator;
use super::parameters::{LARGEST_VALUE, PLACE, Passed, Promises, parameters};
use super::types::{Types, word};
use crate::api::convention::{Call, Passing};
use crate::api::cpp::{Callable, CppType, Found, Kind, Role, What, split_instance, split_scope};
use crate::api::rules::{Action, Rules};

/// A function whose `name` still lacks what tells it from its overloads.
pub(super) struct Candidate<'a> {
    /// Its parameters are those of `passed`.
    pub function: Function,
    passed: Vec<Passed>,
    /// Where its result is built, if that may not move.
    place: Option<Parameter>,
    call: Call,
    pub found: &'a Found,
    pub callable: Callable,
    /// Its C++ name, without the namespaces that Rust names leave out.
    pub cpp_name: String,
    /// Whether `name` is whole already.
    pub named: bool,
}

impl Candidate<'_> {
    /// What tells it from all others. One function may be bound under several given names.
    pub fn key(&self) -> String {
        match (&self.found.name, &self.found.what) {
            (Some(name), What::Function(_)) => format!("{name} = {}", self.callable.key()),
            _ => self.callable.key(),
        }
    }

    /// The function with its shim's parameters, and what Rust takes for those.
    pub fn finish(mut self) -> (Function, Call) {
        self.passed.truncate(self.function.parameters.len());
        let mut all = Vec::from_iter(self.passed.into_iter().map(Passed::for_shim));
        if let Some(place) = self.place {
            all.insert(self.call.has_receiver.into(), (place, Passing::Place));
        }
        (self.function.parameters, self.call.passing) = all.into_iter().unzip();
        (self.function, self.call)
    }
}

pub(super) fn deprecation(found: &Found, rules: &Rules) -> Option<String> {
    match rules.get(Action::Deprecated, &found.declaration) {
        Some(reason) => Some(reason).filter(|reason| !reason.is_empty()),
        None => found
            .deprecated
            .then(|| "its header deprecates it".to_owned()),
    }
}

pub(super) enum Lowered<'a> {
    Function(Box<Candidate<'a>>),
    /// What an existing Rust item does, such as `default`, and the class that it belongs to.
    Derived(Type, &'static str),
}

/// What Rust gets of a result.
enum Returned<'a> {
    Nothing,
    Value(&'a CppType),
    /// The address of what it refers to.
    Address(&'a CppType),
}

fn returned<'a>(
    role: &'a Role,
    callable: &'a Callable,
    passed: &[Passed],
    types: &Types,
) -> Result<Returned<'a>, String> {
    let updated = passed
        .first()
        .filter(|it| it.parameter.direction == Direction::InOut);
    let is_updated =
        |ty: &CppType| updated.is_some_and(|it| types.lower(ty).as_ref() == Ok(&it.parameter.ty));
    // An operator such as `+=`, or a method made for chaining, returns what it updates.
    let is_chained = match callable.name.strip_prefix("operator") {
        Some(symbol) if symbol.ends_with(['=', '+', '-', '<', '>']) => true,
        _ => callable.returns_itself && matches!(role, Role::Method(_)),
    };
    let is_copied = |ty: &CppType| {
        let fits =
            |it: Type| !types.nature(&it).is_pinned && types.layout(&it).size() <= LARGEST_VALUE;
        ty.is_const && !matches!(ty.kind, Kind::Array(..)) && types.lower(ty).is_ok_and(fits)
    };
    let is_given_copy =
        |it: &Passed| it.passing == Passing::Value && it.parameter.direction != Direction::In;
    Ok(match (role, &callable.result.kind) {
        (Role::Constructor(class), _) => Returned::Value(class),
        (_, Kind::Void) => Returned::Nothing,
        (_, Kind::Reference(to)) if is_chained && is_updated(to) => Returned::Nothing,
        (_, Kind::Reference(to)) if is_copied(to) && !matches!(role, Role::Implied(..)) => {
            Returned::Value(to)
        }
        (_, Kind::Reference(_)) if passed.iter().any(is_given_copy) => {
            return Err("it returns a reference, which could point into a copy".to_owned());
        }
        (_, Kind::Reference(to) | Kind::Temporary(to)) => Returned::Address(to),
        _ => Returned::Value(&callable.result),
    })
}

/// Sets the name and the call, and tells whether the name is whole.
fn shape(
    function: &mut Function,
    role: &Role,
    callable: &Callable,
    operands: &[String],
    rules: &Rules,
    types: &Types,
) -> Result<bool, String> {
    let (object, arguments) = operands.split_at(operands.len() - callable.parameters.len());
    let (object, arguments) = (object.concat(), arguments.join(", "));
    let class_word = |class: &CppType| types.lower(class.referent()).map(|ty| word(&ty));
    let symbol = callable.name.strip_prefix("operator");
    let symbol = symbol.filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
    let (qualified, instance) = split_instance(&callable.callee);
    match (role, symbol) {
        (Role::Constructor(class), _) => {
            let words: Vec<_> = function.parameters.iter().map(|p| word(&p.ty)).collect();
            function.name = match words.is_empty() {
                true => format!("{}_new", class_word(class)?),
                false => format!("{}_from_{}", class_word(class)?, words.join("_")),
            };
            function.call = format!("{}({arguments})", class.spelling);
        }
        (Role::Conversion(class), _) => {
            let to = callable.result.referent();
            function.name = format!("{}_to_{}", class_word(class)?, word(&types.lower(to)?));
            function.call = format!("{object}.operator {}()", callable.result.spelling);
        }
        (Role::Implied(class, expression), _) => {
            function.name = format!("{}_{}", class_word(class)?, callable.name);
            function.call = expression.replace("$0", &object).replace("$1", &arguments);
        }
        (Role::Method(class), None | Some("()")) => {
            let method = match symbol {
                Some(_) => "call".to_owned(),
                None => plain_name(&callable.name, qualified, types),
            };
            let suffix = types.suffix(&callable.template_arguments);
            function.name = format!("{}_{method}{suffix}", class_word(class)?);
            function.call = format!("{object}.{}{instance}({arguments})", callable.name);
            return Ok(false);
        }
        (_, Some(symbol)) => operator(function, symbol, operands)?,
        (Role::Free, None) => {
            function.name = item_name(&callable.callee, rules, types);
            function.name += &types.suffix(&callable.template_arguments);
            function.call = match callable.is_friend {
                true => format!("{}({arguments})", callable.name),
                false => format!("::{}({arguments})", callable.callee.trim_start_matches(':')),
            };
            return Ok(false);
        }
    }
    Ok(true)
}

/// A declaration that compiles only while `callable` has the same parameters and result.
fn signature_check(callable: &Callable) -> Option<String> {
    let parameters = callable.parameters.iter().map(|(_, ty)| ty.written());
    let (result, parameters) = (
        callable.result.written(),
        Vec::from_iter(parameters).join(", "),
    );
    let pointer = match &callable.role {
        Role::Free => format!("{result} (*)({parameters})"),
        Role::Method(this) => {
            let CppType {
                spelling, is_const, ..
            } = this.referent();
            let qualifier = if *is_const { " const" } else { "" };
            format!("{result} ({spelling}::*)({parameters}){qualifier}")
        }
        _ => return None,
    };
    let callee = callable.callee.trim_start_matches(':');
    Some(format!(
        "using bind_again_if_this_fails = decltype(static_cast<{pointer}>(&::{callee}));"
    ))
}

/// The role that Rust sees: assigning to a narrow float replaces all of it, as constructing does.
fn role(callable: &Callable, types: &Types) -> Role {
    let is_narrow = |ty: &CppType| matches!(types.get(&ty.spelling), Some(Type::Narrow(..)));
    match &callable.role {
        Role::Method(object) if callable.name == "operator=" && is_narrow(object.referent()) => {
            Role::Constructor(object.referent().clone())
        }
        role => role.clone(),
    }
}

/// `callable`, which `found` declares or implies, in the schema, or why it cannot be bound.
pub(super) fn lower<'a>(
    found: &'a Found,
    declaration: &Declaration,
    callable: &Callable,
    rules: &Rules,
    types: &Types,
) -> Result<Lowered<'a>, String> {
    let role = role(callable, types);
    if let Role::Constructor(class) = &role {
        let ty = types.lower(class)?;
        let is_class = |from: &CppType| match &from.kind {
            Kind::Temporary(moved) => moved.spelling == class.spelling,
            _ => from.spelling == class.spelling,
        };
        match &callable.parameters[..] {
            [] if matches!(ty, Type::Narrow(..)) => return Ok(Lowered::Derived(ty, "default")),
            [(_, from)] if is_class(from.referent()) && !types.nature(&ty).is_pinned => {
                return Ok(Lowered::Derived(ty, "clone"));
            }
            _ => {}
        }
    }
    if !callable.device {
        return Err("it is not `__device__`".to_owned());
    }
    let effect = rules.typed(Action::Effect, declaration).unwrap_or_default();
    let promises = Promises {
        outputs: rules.has(Action::Outputs, declaration),
        takes_copies: !rules.are_users || effect == Effect::Pure,
        is_plain: !rules.are_users,
    };
    let passed = parameters(&role, callable, promises, types)?;
    let operands = Vec::from_iter(passed.iter().map(|it| it.operand.clone()));
    let notes: Vec<_> = rules.all(Action::Note, declaration).collect();
    let mut function = Function {
        family: rules
            .get(Action::Family, declaration)
            .unwrap_or("all".to_owned()),
        parameters: passed.iter().map(|it| it.parameter.clone()).collect(),
        effect,
        targets: rules
            .typed(Action::Targets, declaration)
            .unwrap_or(found.targets),
        needs: rules.typed(Action::Needs, declaration),
        shortcut: rules.get(Action::Shortcut, declaration),
        host: callable.host,
        deprecated: deprecation(found, rules),
        note: Some(notes.join(" ")).filter(|note| !note.is_empty()),
        declarations: vec![declaration.clone()],
        ..Function::default()
    };
    if function.targets.is_empty() {
        return Err("no supported target has it".to_owned());
    }
    let returned = returned(&role, callable, &passed, types)?;
    let mut named = shape(&mut function, &role, callable, &operands, rules, types)?;
    let (mut call, mut place) = (Call::default(), None);
    match returned {
        Returned::Nothing => {}
        Returned::Address(to) => {
            function.call = format!("ptx_rs::address({})", function.call);
            function.result = Some(types.pointer_to(to));
        }
        Returned::Value(cpp) => match types.lower(cpp)? {
            ty if types.nature(&ty).is_pinned && !promises.outputs => {
                function.call = format!("::new ({PLACE}) {}({})", cpp.spelling, function.call);
                place = Some(Parameter {
                    name: PLACE.to_owned(),
                    direction: Direction::In,
                    ty: ty.behind(Pointer::Mut),
                    cpp: "void*".to_owned(),
                });
            }
            ty if types.nature(&ty).is_pinned || types.layout(&ty).size() > LARGEST_VALUE => {
                return Err("its result is too large to pass in registers".to_owned());
            }
            ty => {
                // What a pointer points to may be private.
                let is_nameable = !matches!(&ty, Type::Pointer(_, to) if **to == Type::Void);
                call.result = Some(cpp.spelling.clone()).filter(|_| is_nameable);
                function.result = Some(ty);
            }
        },
    }
    call.signature_check = signature_check(callable);
    // A large plain struct is mostly behind a pointer, so its methods are called with one.
    call.has_receiver = passed.len() > callable.parameters.len() && {
        let object = &passed[0].parameter.ty;
        matches!(object, Type::Struct(_))
            && (types.nature(object).is_class || types.layout(object).size() <= LARGEST_VALUE)
    };
    if callable.uses_defaults {
        function.name += "_with_defaults";
    }
    if let (Some(name), What::Function(_)) = (&found.name, &found.what) {
        let class = split_scope(&declaration.name).and_then(|(scope, _)| types.planned.get(scope));
        let class = class.map_or(String::new(), |class| format!("{class}_"));
        (function.name, named) = (class + name, true);
    } else if let Some(name) = rules.get(Action::Rename, declaration) {
        (function.name, named) = (name, true);
    }
    if let Some(call) = rules.get(Action::Call, declaration) {
        function.call = call.replace("$arguments", &operands.join(", "));
    }
    function.result = rules
        .typed(Action::Returns, declaration)
        .or(function.result);
    let is_pointer = |ty: &Type| matches!(ty, Type::Pointer(Pointer::Const | Pointer::Mut, _));
    if function.effect == Effect::Pure
        && (function.inputs().any(|input| is_pointer(&input.ty))
            || place.is_some()
            || passed.iter().any(|it| it.passing != Passing::Value))
        && !rules.has(Action::Unread, declaration)
    {
        function.effect = Effect::Memory;
    }
    let qualified = callable.callee.trim_start_matches(':');
    let mut omitted = rules.namespaces.iter();
    let relative = omitted.find_map(|it| qualified.strip_prefix(&**it)?.strip_prefix("::"));
    Ok(Lowered::Function(Box::new(Candidate {
        cpp_name: split_instance(relative.unwrap_or(qualified)).0.to_owned(),
        function,
        passed,
        place,
        call,
        found,
        callable: callable.clone(),
        named,
    })))
}
