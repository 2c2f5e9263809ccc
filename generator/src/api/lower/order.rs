//! The order in which declarations are bound.

use std::collections::HashMap;

use crate::api::cpp::{Found, What};

/// Types first, each after those of its fields, then constants, and then the rest. Functions and
/// macros may come before the classes that they use, and instances of templates come last of all.
pub(super) fn by_need(found: &[Found]) -> Vec<&Found> {
    let is_type = |each: &&Found| matches!(each.what, What::Record(_) | What::Enum(..));
    let types = Vec::from_iter(found.iter().filter(is_type));
    let mut positions = HashMap::new();
    for (at, each) in types.iter().enumerate() {
        positions.entry(&*each.declaration.name).or_insert(at);
    }
    let mut is_placed = vec![false; types.len()];
    let mut ordered = Vec::new();
    // An entry is a type to visit, or, once its fields have been, to place.
    let mut stack = Vec::from_iter((0..types.len()).rev().map(|at| (at, false)));
    while let Some((at, is_ready)) = stack.pop() {
        if is_ready {
            ordered.push(types[at]);
        } else if !std::mem::replace(&mut is_placed[at], true) {
            stack.push((at, true));
            let needed = held_types(types[at]).filter_map(|name| positions.get(name));
            stack.extend(needed.map(|&at| (at, false)));
        }
    }
    let others = || found.iter().filter(|each| !is_type(each));
    let is_constant = |each: &&Found| matches!(each.what, What::Constant(..));
    ordered.extend(others().filter(is_constant));
    ordered.extend(others().filter(|each| !is_constant(each)));
    ordered
}

/// The names of the types that a struct holds by value.
fn held_types(found: &Found) -> impl Iterator<Item = &str> {
    let members = match &found.what {
        What::Record(record) => &record.members[..],
        _ => &[],
    };
    members.iter().map(|it| &*it.ty.element().spelling)
}
