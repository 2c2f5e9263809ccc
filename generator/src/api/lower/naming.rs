//! Names overloads. Those of the toolkit that Rust cannot tell apart agree, and become one function.

use std::collections::{BTreeMap, HashMap};

use ptx_schema::function::{Constant, Direction, Function, Pointer, Type};

use super::function::Candidate;
use super::types::{spelling_word, word};
use crate::api::convention::Call;
use crate::api::cpp::Found;
use crate::api::emit::names::identifier;

/// Overloads with one Rust signature. The first is the one that the shim calls.
type Shared<'a> = Vec<Candidate<'a>>;

fn same_signature(a: &Function, b: &Function) -> bool {
    let shape =
        |f: &Function| Vec::from_iter(f.parameters.iter().map(|p| (p.direction, p.ty.clone())));
    a.result == b.result && shape(a) == shape(b)
}

/// The types of the parameters in which `function` differs from one of `overloads`.
fn short_suffix(function: &Function, overloads: &[&Function]) -> String {
    let parameters = function.parameters.iter().enumerate();
    let differing = parameters.filter(|(at, parameter)| {
        let mut others = overloads.iter().map(|other| other.parameters.get(*at));
        others.any(|other| other.is_none_or(|other| other.ty != parameter.ty))
    });
    let mut words: Vec<_> = differing
        .map(|(_, p)| format!("_{}", word(&p.ty)))
        .collect();
    words.dedup();
    words.concat()
}

/// The types of all parameters, with how each is passed.
fn full_suffix(function: &Function) -> String {
    let words = function.parameters.iter().map(|parameter| {
        let passing = match (parameter.direction, &parameter.ty) {
            (Direction::Out, _) => "_out",
            (Direction::InOut, _) => "_mut",
            (_, Type::Pointer(Pointer::Const, _)) => "_const_ptr",
            (_, Type::Pointer(..)) => "_ptr",
            _ => "",
        };
        format!("_{}{passing}", word(&parameter.ty))
    });
    words.collect()
}

/// The name that the rules alone give each of `set`, the overloads of one name.
fn derive_names(set: &[Shared]) -> Vec<String> {
    let overloads: Vec<_> = set.iter().map(|shared| &shared[0].function).collect();
    let suffixes = set
        .iter()
        .map(|shared| match shared[0].named || shared[0].callable.is_c {
            true => String::new(),
            false => short_suffix(&shared[0].function, &overloads),
        });
    let suffixes: Vec<_> = suffixes.collect();
    let is_unique =
        |all: &[String], at: usize| all.iter().filter(|it| **it == all[at]).count() == 1;
    let full = Vec::from_iter(overloads.iter().map(|function| full_suffix(function)));
    let names = overloads.iter().enumerate().map(|(at, function)| {
        let suffix = if is_unique(&suffixes, at) {
            suffixes[at].clone()
        } else if is_unique(&full, at) {
            full[at].clone()
        } else {
            let types = set[at][0].callable.parameters.iter();
            String::from_iter(types.map(|(_, ty)| format!("_{}", spelling_word(&ty.spelling))))
        };
        identifier(&format!("{}{suffix}", function.name)).to_string()
    });
    names.collect()
}

/// The sets of overloads, in the order of the headers.
fn group(candidates: Vec<Candidate>, merges: bool) -> Vec<Vec<Shared>> {
    let mut sets: Vec<Vec<Shared>> = Vec::new();
    let mut index = HashMap::new();
    for candidate in candidates {
        // `f` and `__f` are not overloads, nor `a::b::f` and `a_b::f`, though Rust would give them
        // one name.
        let cpp = if candidate.named {
            String::new()
        } else {
            candidate.cpp_name.clone()
        };
        let at = *index
            .entry((candidate.function.name.clone(), cpp))
            .or_insert(sets.len());
        sets.resize_with(sets.len().max(at + 1), Vec::new);
        let mut set = sets[at].iter_mut();
        match set.find(|shared| merges && same_signature(&shared[0].function, &candidate.function))
        {
            Some(shared) => shared.push(candidate),
            None => sets[at].push(vec![candidate]),
        }
    }
    sets
}

fn merge(name: String, mut shared: Shared) -> (Function, Call) {
    // Whether a plain `char` has a sign depends on the machine that runs nvcc.
    shared.sort_by_key(|candidate| candidate.callable.result.spelling == "char");
    let mut functions = shared.into_iter().map(Candidate::finish);
    let (mut first, call) = functions.next().unwrap_or_default();
    for declaration in functions.flat_map(|(function, _)| function.declarations) {
        if !first.declarations.contains(&declaration) {
            first.declarations.push(declaration);
        }
    }
    (Function { name, ..first }, call)
}

/// A declaration, and why it has no name.
type Refused<'a> = (&'a Found, String);

/// The functions with their final names, which `ledger` overrules and records, and the
/// declarations whose name another has.
pub(super) fn assign<'a>(
    candidates: Vec<Candidate<'a>>,
    constants: &[Constant],
    merges: bool,
    ledger: &mut BTreeMap<String, String>,
) -> (Vec<(Function, Call)>, Vec<Refused<'a>>) {
    let released: HashMap<_, _> = ledger
        .clone()
        .into_iter()
        .map(|(k, name)| (name, k))
        .collect();
    let constants = constants
        .iter()
        .map(|it| (it.name.clone(), it.declaration.name.clone()));
    let mut taken: HashMap<_, _> = constants.collect();
    let (mut functions, mut collisions) = (Vec::new(), Vec::new());
    for set in group(candidates, merges) {
        for (derived, shared) in derive_names(&set).into_iter().zip(set) {
            let keys: Vec<_> = shared.iter().map(Candidate::key).collect();
            let recorded = keys.iter().find_map(|key| ledger.get(key)).cloned();
            let former_owner = released.get(&derived).filter(|_| recorded.is_none());
            let name = recorded.unwrap_or(derived);
            if let Some(owner) = former_owner.or(taken.get(&name)) {
                let reason = format!("its Rust name `{name}` belongs to `{owner}`");
                collisions.extend(shared.iter().map(|each| (each.found, reason.clone())));
                continue;
            }
            taken.insert(name.clone(), keys[0].clone());
            ledger.extend(keys.into_iter().map(|key| (key, name.clone())));
            functions.push(merge(name, shared));
        }
    }
    (functions, collisions)
}
