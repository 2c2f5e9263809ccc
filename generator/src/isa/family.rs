//! One file of forms, with ptxas's verdict on each candidate.

use std::path::{Path, PathBuf};

use ptx_toolchain::Cuda;
use rayon::prelude::*;

use super::form::{Form, read_forms};
use super::probe::{Judge, probe_line};
use super::rules::Placed;
use super::verdicts::{self, Stored, Verdicts, Writer};
use crate::output::{Error, Output, Result};

pub(super) const FORMS: &str = "generator/data/isa";
pub(super) const VERDICTS: &str = "generator/data/isa/verdicts";

pub struct Family {
    pub name: String,
    pub path: PathBuf,
    pub forms: Vec<JudgedForm>,
}

pub struct JudgedForm {
    pub form: Form,
    hash: String,
    verdicts: Verdicts,
}

/// Reads every family, and has ptxas judge the forms that have no stored verdicts.
pub fn read_families(repository: &Path, cuda: &Cuda) -> Result<Vec<Family>> {
    let folder = repository.join(FORMS);
    let listing = std::fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listing = listing.map_err(|error| Error::in_file(&folder, error))?;
    let mut paths: Vec<_> = listing.iter().map(std::fs::DirEntry::path).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "isa"));
    paths.sort();

    let mut judge = None;
    let mut families = Vec::new();
    for path in paths {
        let mut family = Family::read(repository, &path, cuda).map_err(|e| e.or_in_file(&path))?;
        if family.forms.iter().any(|form| form.verdicts.is_empty()) {
            eprintln!("asking ptxas about {}", family.source());
            let judge = match &judge {
                Some(judge) => judge,
                None => judge.insert(Judge::new(cuda)?),
            };
            family
                .probe(judge)
                .map_err(|error| error.or_in_file(&path))?;
        }
        families.push(family);
    }
    Ok(families)
}

impl Family {
    fn read(repository: &Path, path: &Path, cuda: &Cuda) -> Result<Self> {
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let stored = Stored::read(&repository.join(verdicts_path(&name)))?;
        let judged = |form: Form| {
            let said = format!("{:?}{:?}", form.choices, form.operands);
            let hash = verdicts::hash(&cuda.version().to_string(), &said);
            let verdicts = stored.get(&hash, &form.grid()).unwrap_or_default();
            JudgedForm {
                form,
                hash,
                verdicts,
            }
        };
        let forms = read_forms(&std::fs::read_to_string(path).map_err(Error::new)?)?;
        Ok(Family {
            name,
            path: path.to_owned(),
            forms: forms.into_iter().map(judged).collect(),
        })
    }

    /// The file's name, as entries record it.
    fn source(&self) -> String {
        format!("{}.isa", self.name)
    }

    fn probe(&mut self, judge: &Judge) -> Result<()> {
        let mut unjudged: Vec<_> = self
            .forms
            .iter_mut()
            .filter(|f| f.verdicts.is_empty())
            .collect();
        let mut lines = Vec::new();
        for JudgedForm { form, .. } in &unjudged {
            let grid = form.grid();
            let line = |number| Ok(probe_line(&form.candidate(&grid.point(number), "")?));
            lines.extend(
                (0..grid.len())
                    .into_par_iter()
                    .map(line)
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let mut verdicts = judge.judge(&lines)?.into_iter();
        let mut first = 0;
        for judged in &mut unjudged {
            judged.verdicts = verdicts.by_ref().take(judged.form.grid().len()).collect();
            if judged.verdicts.iter().all(Option::is_none) {
                let message = format!(
                    "ptxas takes no variant of this form, such as `{}`",
                    lines[first]
                );
                return Err(Error::at_line(judged.form.line, message));
            }
            first += judged.verdicts.len();
        }
        Ok(())
    }

    /// The variants of `judged` that some target has.
    pub fn variants<'f>(&self, judged: &'f JudgedForm) -> Result<Vec<Placed<'f>>> {
        let (form, grid, source) = (&judged.form, judged.form.grid(), self.source());
        let accepted = judged.verdicts.par_iter().enumerate();
        let placed = accepted.filter_map(|(number, verdict)| {
            let (availability, point) = ((*verdict)?, grid.point(number));
            Some(form.candidate(&point, &source).map(|mut variant| {
                variant.availability = availability;
                let places = form.places(&point);
                Placed { places, variant }
            }))
        });
        placed
            .collect::<Result<_>>()
            .map_err(|error| error.or_in_file(&self.path))
    }

    pub fn write_verdicts(&self, output: &mut Output) -> Result<()> {
        let mut writer = Writer::new();
        for JudgedForm {
            form,
            hash,
            verdicts,
        } in &self.forms
        {
            let grid = form.grid();
            let first = form.candidate(&grid.point(0), "")?.mnemonic;
            writer.add(hash, first.as_str(), &grid, verdicts);
        }
        output.text(verdicts_path(&self.name), writer.finish())
    }
}

fn verdicts_path(family: &str) -> String {
    format!("{VERDICTS}/{family}.txt")
}
