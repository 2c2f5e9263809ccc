//! Joins the PTX of several objects, as `-rdc` and `cuLinkComplete` need.

use std::collections::HashSet;

use ptx_text::{Item, Linkage, Module, SectionEntry, Statement};

use crate::error::{Code, Result};

/// The name and linkage of what an item defines.
fn definition(item: &Item) -> Option<(&str, Option<Linkage>)> {
    let (name, linkage) = match item {
        Item::Function(it) if it.body.is_some() => (&it.name, it.linkage),
        Item::Variable(it) => (&it.name, it.linkage),
        _ => return None,
    };
    (linkage != Some(Linkage::Extern)).then_some((name, linkage))
}

/// The names that an object keeps to itself.
fn private_names(object: &Module) -> impl Iterator<Item = &str> {
    let symbols = object.items.iter().filter_map(definition);
    let entries = object.items.iter().flat_map(|item| match item {
        Item::Section(section) => &section.entries[..],
        _ => &[],
    });
    let labels = entries.filter_map(|entry| match entry {
        SectionEntry::Label(label) => Some(&**label),
        SectionEntry::Data(..) => None,
    });
    symbols
        .filter(|it| it.1.is_none())
        .map(|it| it.0)
        .chain(labels)
}

/// Adds `first` to the number of each source file, and gives the highest.
fn renumber_files(object: &mut Module, first: u32) -> u32 {
    let mut last = first;
    for item in &mut object.items {
        if let Item::File(file) = item {
            file.index += first;
            last = last.max(file.index);
        }
    }
    for statement in object
        .functions_mut()
        .flat_map(|it| it.body.iter_mut().flatten())
    {
        statement.walk_mut(&mut |statement| {
            if let Statement::Loc(loc) = statement {
                loc.position.file += first;
                loc.inlined.iter_mut().for_each(|it| it.at.file += first);
            }
        });
    }
    last
}

pub fn link(mut texts: Vec<String>) -> Result<String> {
    if texts.len() == 1 {
        return Ok(texts.remove(0));
    }
    let objects = texts.iter().map(|text| text.parse::<Module>());
    let mut objects = (objects.collect::<Result<Vec<_>, _>>())
        .map_err(|cause| Code::InvalidPtx.because(cause))?;
    let all = || {
        objects
            .iter()
            .flat_map(|it| &it.items)
            .filter_map(definition)
    };
    let strong = all().filter(|it| it.1 == Some(Linkage::Visible));
    let mut defined: HashSet<String> = strong.map(|it| it.0.into()).collect();
    // The program asks for its kernels and variables by name, so only those that clash are renamed.
    let mut taken: HashSet<String> = all()
        .filter(|it| it.1.is_some())
        .map(|it| it.0.into())
        .collect();
    let mut files = 0;
    for (index, object) in objects.iter_mut().enumerate() {
        let clashes = private_names(object).filter(|&name| !taken.insert(name.into()));
        let clashes: HashSet<String> = clashes.map(Into::into).collect();
        object.visit_names_mut(&mut |name| {
            if clashes.contains(name) {
                *name += &format!("$object{index}");
            }
        });
        files = renumber_files(object, files);
        object.items.retain(|item| match definition(item) {
            Some((name, Some(Linkage::Weak | Linkage::Common))) => defined.insert(name.into()),
            _ => true,
        });
    }
    let whole = objects.into_iter().reduce(|mut whole, object| {
        whole.version = whole.version.max(object.version);
        whole.items.extend(object.items);
        whole
    });
    Ok(whole.ok_or(Code::InvalidValue)?.to_string())
}
