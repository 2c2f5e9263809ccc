//! The instruction catalogue: our own ISA forms, judged by ptxas and merged with the headers.

mod catalogue;
mod expand;
mod family;
mod form;
mod fragment;
mod grid;
mod matrix;
mod merge;
mod page;
mod probe;
mod rules;
mod text;
mod verdicts;

use std::collections::HashMap;
use std::path::Path;

use ptx_schema::instruction::{Allowed, Entry, Variant, write_entries};
use ptx_toolchain::Cuda;
use rayon::prelude::*;

use self::catalogue::Catalogue;
use self::family::{FORMS, Family, VERDICTS, read_families};
use self::merge::{Identity, immediates, merge};
use self::rules::Placed;
pub use self::text::{INSTRUCTION_LINE, ptx_function, ptx_module};
use crate::output::{Error, Output, Result};

const CATALOGUE: &str = "internal/ptx-schema/catalogue/instructions";
/// The family, and the mark on the source, of what other headers have and ptxas did not confirm.
pub const UNCONFIRMED: &str = "unconfirmed";

/// Builds the catalogue from the forms in `repository` and from `headers`, and adds it to `output`
/// with the verdicts behind it and the files that are made from it.
pub fn generate(
    repository: &Path,
    headers: Vec<Variant>,
    pinned: bool,
    cuda: &Cuda,
    output: &mut Output,
) -> Result<Catalogue> {
    let families = read_families(repository, cuda)?;
    let catalogue = build(&families, &headers, pinned)?;

    output.own(VERDICTS);
    output.own(CATALOGUE);
    families
        .iter()
        .try_for_each(|family| family.write_verdicts(output))?;
    let mut index = String::new();
    for (name, entries) in &catalogue.families {
        output.text(format!("{CATALOGUE}/{name}.txt"), write_entries(entries))?;
        index += &format!("    (\"{name}\", include_str!(\"{name}.txt\")),\n");
    }
    output.text(format!("{CATALOGUE}/index.rs"), format!("[\n{index}]\n"))?;
    matrix::emit(&catalogue, output)?;
    // The page counts the manual's instructions, and other headers have more than it does.
    if pinned {
        page::emit(&catalogue, repository, output)?;
    }
    Ok(catalogue)
}

fn build(families: &[Family], headers: &[Variant], pinned: bool) -> Result<Catalogue> {
    let mut builder = Builder::new(headers);
    let mut built = Vec::new();
    for family in families {
        let mut entries = Vec::new();
        for judged in &family.forms {
            let at_form = |message| Error::at(&family.path, judged.form.line, message);
            entries.extend(builder.entries(family.variants(judged)?, at_form)?);
        }
        built.push((family.name.clone(), entries));
    }
    let mut unconfirmed = Vec::new();
    for (merged, header) in builder.merged.into_iter().zip(headers) {
        if merged.is_none() && pinned {
            let signature = header.signature();
            let message = format!("no form in {FORMS} that ptxas accepts gives `{signature}`");
            return Err(Error::in_file(&header.source, message));
        }
        if merged.is_none() {
            let source = format!("{UNCONFIRMED}: {}", header.source);
            unconfirmed.push(Entry::from(Variant {
                source,
                ..header.clone()
            }));
        }
    }
    if !unconfirmed.is_empty() {
        built.push((UNCONFIRMED.to_owned(), unconfirmed));
    }
    Ok(Catalogue { families: built })
}

struct Builder<'h> {
    headers: &'h [Variant],
    /// The indices of the headers' variants that no form has given yet.
    unmerged: HashMap<Identity, Vec<usize>>,
    merged: Vec<Option<Variant>>,
    /// The number of the form that first gave each variant.
    given_by: HashMap<(Identity, Vec<Allowed>), usize>,
    forms: usize,
}

impl<'h> Builder<'h> {
    fn new(headers: &'h [Variant]) -> Self {
        let mut unmerged = HashMap::<_, Vec<usize>>::new();
        for (index, variant) in headers.iter().enumerate() {
            unmerged
                .entry(Identity::of(variant))
                .or_default()
                .push(index);
        }
        Builder {
            headers,
            unmerged,
            merged: vec![None; headers.len()],
            given_by: HashMap::new(),
            forms: 0,
        }
    }

    /// The entries for one form's variants.
    fn entries(
        &mut self,
        variants: Vec<Placed>,
        at_form: impl Fn(String) -> Error,
    ) -> Result<Vec<Entry>> {
        self.forms += 1;
        let identities: Vec<_> = variants
            .par_iter()
            .map(|p| Identity::of(&p.variant))
            .collect();
        let (mut entries, mut own) = (Vec::new(), Vec::new());
        for (placed, identity) in variants.into_iter().zip(identities) {
            let twins = self.unmerged.remove(&identity);
            let earlier = self
                .given_by
                .insert((identity, immediates(&placed.variant)), self.forms);
            match (earlier, twins) {
                (Some(form), _) if form == self.forms => {
                    let name = placed.variant.mnemonic;
                    return Err(at_form(format!(
                        "`{name}` is another of its variants in a new order"
                    )));
                }
                // Forms overlap where all that tells them apart is left out.
                (Some(_), _) => {}
                (None, None) => own.push(placed),
                (None, Some(twins)) => {
                    for &index in &twins {
                        self.merged[index] = Some(merge(&self.headers[index], &placed.variant)?);
                    }
                    entries.extend(self.merged[twins[0]].clone().map(Entry::from));
                }
            }
        }
        entries.extend(rules::fold(&own)?);
        Ok(entries)
    }
}
