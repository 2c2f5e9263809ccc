//! The Rust name of each wrapper.
//!
//! A function that C++ does not overload keeps its name. The others add, in this order: their tags,
//! the vector length or dimension and the type if those vary, and their optional parameters.
//! So `mbarrier_try_wait_acquire_cta_suspend_time_hint`, and `st_async_v2_b32`.

use std::collections::{BTreeMap, BTreeSet};

use ptx_schema::function::{Declaration, Module};

use super::signature::{Call, Scalar, Shape};

/// One instantiation, and the instruction that it emits.
pub(super) struct Overload<'a> {
    pub call: &'a Call,
    pub mnemonic: &'a str,
}

/// The names that overloads already have, by their C++ names and parameters.
pub(super) struct Kept(BTreeMap<(String, Option<Vec<String>>), String>);

impl Kept {
    pub fn of(released: &Module) -> Self {
        let mut kept = Kept(BTreeMap::new());
        for function in &released.functions {
            for declaration in &function.declarations {
                kept.insert(declaration, &function.name);
            }
        }
        kept
    }

    pub fn insert(&mut self, declaration: &Declaration, name: &str) {
        self.0.insert(identity(declaration), name.to_owned());
    }
}

/// Names each overload that has no name yet.
///
/// The error is the index of an overload that cannot be told from another, and their name.
pub(super) fn assign(all: &[Overload], Kept(kept): &Kept) -> Result<Vec<String>, (usize, String)> {
    let mut overloads: BTreeMap<&str, Vec<&Overload>> = BTreeMap::new();
    for overload in all {
        overloads
            .entry(&overload.call.function)
            .or_default()
            .push(overload);
    }
    let stems: BTreeMap<_, _> = overloads
        .values()
        .flat_map(|family| short_names(family))
        .collect();
    let mut kept = kept.clone();
    let held: BTreeSet<String> = kept.values().cloned().collect();
    let mut taken: BTreeSet<String> = held.clone();
    let name = |(index, overload): (usize, &Overload)| {
        if let Some(name) = kept.remove(&identity(&overload.call.declaration())) {
            return Ok(name);
        }
        let short = &stems[overload.call];
        // A new overload may find its name held by an older one that has since gained siblings.
        let name = if held.contains(short.as_str()) {
            full_name(overload)
        } else {
            short.clone()
        };
        if taken.insert(name.clone()) {
            Ok(name)
        } else {
            Err((index, name))
        }
    };
    all.iter().enumerate().map(name).collect()
}

fn identity(declaration: &Declaration) -> (String, Option<Vec<String>>) {
    (declaration.name.clone(), declaration.parameters.clone())
}

fn short_names<'a>(family: &[&Overload<'a>]) -> Vec<(&'a Call, String)> {
    if let [only] = family {
        return vec![(only.call, only.call.function.clone())];
    }
    let extents: BTreeSet<_> = family.iter().map(|overload| extent(overload)).collect();
    let mut types: BTreeMap<&str, BTreeSet<Option<Scalar>>> = BTreeMap::new();
    for parameter in family.iter().flat_map(|overload| overload.call.operands()) {
        types
            .entry(&parameter.name)
            .or_default()
            .insert(parameter.shape.scalar());
    }
    let mut by_stem: BTreeMap<String, Vec<&Call>> = BTreeMap::new();
    for overload in family {
        let mut words = with_tags(overload.call);
        words.extend(
            extent(overload)
                .filter(|_| extents.len() > 1)
                .map(str::to_owned),
        );
        let varying = overload.call.operands().find(|p| types[&*p.name].len() > 1);
        words.extend(varying.and_then(|p| p.shape.scalar()).map(Scalar::modifier));
        by_stem
            .entry(words.join("_"))
            .or_default()
            .push(overload.call);
    }
    let mut names = Vec::new();
    for (stem, calls) in by_stem {
        let mut users: BTreeMap<&str, Vec<&Call>> = BTreeMap::new();
        for &call in &calls {
            for parameter in call.operands() {
                users.entry(&parameter.name).or_default().push(call);
            }
        }
        for &call in &calls {
            // Of those that always come together, the first says enough.
            let mut seen = BTreeSet::from([&calls]);
            let optional = call.operands().filter(|it| seen.insert(&users[&*it.name]));
            let suffix: String = optional
                .map(|p| format!("_{}", snake_case(p.name.trim_end_matches("ToOverride"))))
                .collect();
            names.push((call, format!("{stem}{suffix}")));
        }
    }
    names
}

fn full_name(overload: &Overload) -> String {
    let mut words = with_tags(overload.call);
    words.extend(extent(overload).map(str::to_owned));
    for parameter in overload.call.operands() {
        words.push(snake_case(&parameter.name));
        words.extend(parameter.shape.scalar().map(Scalar::modifier));
    }
    words.join("_")
}

/// The function's name, then each tag without its kind: `and` of `op_and_op`.
fn with_tags(call: &Call) -> Vec<String> {
    let tags = call
        .parameters
        .iter()
        .filter(|parameter| parameter.shape == Shape::Tag);
    let values = tags.map(|tag| {
        let kinds = [
            "sem_",
            "scope_",
            "space_",
            "op_",
            "kind_",
            "mbarrier_phase_",
            "mbarrier_",
        ];
        let value = kinds.iter().find_map(|kind| tag.name.strip_prefix(kind));
        value
            .unwrap_or(&tag.name)
            .trim_end_matches("_op")
            .to_owned()
    });
    std::iter::once(call.function.clone())
        .chain(values)
        .collect()
}

/// The modifier that gives the length of an array: `v4`, `x16` or `3d`.
fn extent<'a>(overload: &Overload<'a>) -> Option<&'a str> {
    overload.mnemonic.split('.').find(|modifier| {
        let number = modifier
            .strip_prefix(['v', 'x'])
            .or(modifier.strip_suffix('d'));
        number.is_some_and(|number| number.parse::<u16>().is_ok())
    })
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && follows_lowercase {
            snake.push('_');
        }
        follows_lowercase = letter.is_ascii_lowercase();
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
