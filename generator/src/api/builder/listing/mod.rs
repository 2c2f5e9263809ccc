//! Binds what a listing lists, with no tool.
//!
//! A C++ declaration becomes a re-export of the item that `ptx-sys` has for it. An instruction and a
//! SASS form are typed from the listing alone. Neither the file's name nor its lines reach the Rust,
//! so it is the same however the listing was saved.

mod encoding;
mod exports;
mod instruction;

use std::path::PathBuf;

use ptx_schema::function::{Declaration, Effect, Unbound};
use quote::quote;

use super::bindings::{Bindings, Content};
use super::options::Options;
use crate::api::rules::Action;
use crate::listing::{Item, Listing};
use crate::lookup::{Catalogue, Verdict};
use crate::output::{Error, Result};
use exports::Exports;

pub(super) fn bind(options: &Options, path: PathBuf, listing: &Listing) -> Result<Bindings> {
    let (catalogue, rules) = (Catalogue::embedded(), options.rules());
    let file = path.file_name().unwrap_or_default().display().to_string();
    let declarations = listing.entries.iter().map(|entry| Declaration {
        header: file.clone(),
        ..declaration(&entry.item)
    });
    let declarations = Vec::from_iter(declarations);

    let (mut instructions, mut encodings) = (Vec::new(), Vec::new());
    let (mut exports, mut unbound) = (Exports::default(), Vec::new());
    let findings = catalogue.coverage(listing).findings;
    for (finding, declaration) in findings.into_iter().zip(&declarations) {
        let skipped = rules.get(Action::Skip, declaration);
        let bound = match (finding.item, finding.verdict, skipped) {
            (_, _, Some(reason)) if !reason.is_empty() => Err(reason),
            (Item::Instruction(listed), ..) => {
                let is_pure = rules.typed(Action::Effect, declaration) == Some(Effect::Pure);
                instruction::Typed::new(listed, finding.line, is_pure, &catalogue)
                    .map(|typed| instructions.push(typed))
            }
            (Item::Encoding(listed), verdict, _) => {
                let is_known = matches!(verdict, Verdict::Bound { .. });
                let corrected = catalogue.known_encoding(listed).filter(|_| is_known);
                encodings.push(corrected.unwrap_or(listed));
                Ok(())
            }
            (item, Verdict::Bound { rust, .. }, _) => exports.add_listed(item, &rust),
            // A header's own helper is no loss, and its line would differ with each way of saving.
            (_, Verdict::NotApi(_), _) => Ok(()),
            (_, Verdict::Missing(reason), _) => Err(reason),
        };
        unbound.extend(bound.err().map(|reason| Unbound {
            reason,
            line: finding.line as u32,
            declaration: declaration.clone(),
        }));
    }
    exports.add_emitters(&encodings, &catalogue);
    if exports.is_empty() && instructions.is_empty() && encodings.is_empty() {
        let first = unbound.first().map_or(String::new(), |each| {
            format!(
                "; of `{}` on line {}, {}",
                each.declaration, each.line, each.reason
            )
        });
        let message = format!("nothing that it lists can be bound{first}");
        return Err(Error::in_file(&options.source, message));
    }

    let functions = instruction::functions(&instructions, &catalogue);
    let functions = functions.map_err(|error| error.or_in_file(&options.source))?;
    let (forms, reexports) = (encoding::module(&encodings), exports.items());
    Ok(Bindings {
        content: Content::Listing(quote!(#reexports #functions #forms)),
        function_count: instructions.len() + exports.function_count(&catalogue),
        unbound,
        idle_patterns: rules.idle_patterns(declarations.iter()),
        inputs: listing.included.iter().cloned().chain([path]).collect(),
    })
}

/// What patterns match, and reports show.
fn declaration(item: &Item) -> Declaration {
    let named = |name: String| Declaration {
        name,
        ..Declaration::default()
    };
    match item {
        Item::Declaration(declared) => declared.declaration.clone(),
        Item::Instruction(listed) => listed.declaration(),
        Item::Macro(name) => named(name.clone()),
        Item::Expansion { name, arguments } => Declaration {
            parameters: Some(Vec::new()),
            ..named(arguments.first().unwrap_or(name).clone())
        },
        Item::Encoding(encoding) => named(encoding.name()),
    }
}
