//! The Rust names of C++ declarations, but for what tells overloads apart.

use std::collections::HashSet;

use ptx_schema::function::Type;

use super::types::Types;
use crate::api::cpp::{Found, What, split_instance, split_scope};
use crate::api::emit::names::identifier;
use crate::api::rules::{Action, Rules};

/// `own`, the last part of the name `qualified`, without its leading underscores. A helper has them
/// at its end.
pub(super) fn plain_name(own: &str, qualified: &str, types: &Types) -> String {
    let plain = own.trim_start_matches('_');
    let is_helper = types.helpers.contains(qualified.trim_start_matches(':'));
    let moved = &own[..own.len() - plain.len()];
    format!("{plain}{}", if is_helper { moved } else { "" })
}

/// The Rust name for a qualified C++ name: its scopes and itself, between underscores, without template
/// arguments at its end. A member of a struct starts with that one's name.
pub(super) fn item_name(qualified: &str, rules: &Rules, types: &Types) -> String {
    let qualified = split_instance(qualified).0.trim_start_matches(':');
    let (scope, own) = split_scope(qualified).unwrap_or(("", qualified));
    let own = plain_name(own, qualified, types);
    if let (Some(owner), _) | (_, Some(Type::Struct(owner))) =
        (types.planned.get(scope), types.get(scope))
    {
        return format!("{owner}_{own}");
    }
    let scopes = scope.split("::").filter(|part| !part.is_empty());
    let scopes = scopes.skip_while(|part| rules.namespaces.iter().any(|omitted| omitted == part));
    let scopes = scopes.map(|part| format!("{}_", part.trim_start_matches('_')));
    String::from_iter(scopes) + &own
}

/// The name of what is no function.
pub(super) fn of_item(found: &Found, rules: &Rules, types: &Types) -> String {
    let given = (found.name.clone()).or_else(|| rules.get(Action::Rename, &found.declaration));
    let name = given.unwrap_or_else(|| {
        let name = item_name(&found.declaration.name, rules, types);
        match &found.what {
            What::Record(record) => name + &types.suffix(&record.template_arguments),
            _ => name,
        }
    });
    let name = identifier(&name).to_string();
    match types.is_reserved(&name) {
        true => name + "_",
        false => name,
    }
}

/// Settles what the names of a user's declarations take from one another.
pub(super) fn plan(found: &[Found], rules: &Rules, types: &mut Types) {
    // C's `typedef struct _S S` is no rival of the struct.
    let is_other_name = |each: &&Found| match &each.what {
        What::Typedef(ty) => ty.spelling.replace('_', "") == each.declaration.name.replace('_', ""),
        _ => false,
    };
    let rivals = found.iter().filter(|each| !is_other_name(each));
    let all = HashSet::<_>::from_iter(rivals.map(|each| &*each.declaration.name));
    for &name in &all {
        let (plain, arguments) = split_instance(name);
        let own = split_scope(plain).map_or(plain, |it| it.1);
        let scope = &plain[..plain.len() - own.len()];
        let mut shorter = std::iter::successors(own.strip_prefix('_'), |it| it.strip_prefix('_'));
        if shorter.any(|own| all.contains(&*format!("{scope}{own}{arguments}"))) {
            types.helpers.insert(plain.to_owned());
        }
    }
    let is_type = |each: &&Found| matches!(each.what, What::Record(_) | What::Enum(..));
    let mut named = Vec::from_iter(found.iter().filter(is_type));
    // A type's spelling holds those of its scope and its arguments.
    named.sort_by_key(|each| each.declaration.name.len());
    for each in named {
        let name = of_item(each, rules, types);
        types.planned.insert(each.declaration.name.clone(), name);
    }
}
