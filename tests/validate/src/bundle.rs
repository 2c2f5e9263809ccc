//! A folder with all that a GPU run needs: the program `run`, and the compiled kernels.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use miniz_oxide::{deflate, inflate};
use ptx_cases::Digest;
use rayon::prelude::*;

use crate::compile::Piece;
use crate::{Job, read_text, write_whole};

const INDEX: &str = "index.txt";
const MODULES: &str = "modules.bin";
const COMPRESSION: u8 = 6;

/// One kernel of a bundle.
pub struct Item {
    /// Where its compressed module lies in the file of modules.
    pub module: (usize, usize),
    /// Its name there.
    pub kernel: String,
    /// Its job's [place](Job::place).
    pub place: (usize, usize),
    /// Its leg's number.
    pub leg: usize,
    /// Its job's fingerprint.
    pub fingerprint: Digest,
    /// Its case's name.
    pub name: String,
}

/// A bundle, as its own `run` reads it.
pub struct Bundle {
    /// The version of nvcc that built it.
    pub nvcc: String,
    /// The kernels. Those of one module stand together.
    pub items: Vec<Item>,
    modules: Vec<u8>,
}

impl Bundle {
    /// Writes a bundle of `pieces`, which were compiled from `jobs`. Returns its program.
    pub fn write(folder: &Path, jobs: &[&Job], pieces: &[Piece]) -> Result<PathBuf> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let compress = |piece: &Piece| deflate::compress_to_vec(piece.ptx.as_bytes(), COMPRESSION);
        let compressed: Vec<_> = pieces.par_iter().map(compress).collect();
        let mut index = format!("{}\n", ptx_tests::tools().cuda()?.version());
        let mut start = 0;
        for (piece, bytes) in pieces.iter().zip(&compressed) {
            let end = start + bytes.len();
            for (run, kernel) in &piece.runs {
                let Job {
                    place: (subject, case),
                    fingerprint,
                    ..
                } = jobs[run.job];
                let (leg, name) = (run.leg, &jobs[run.job].case.name);
                index += &format!(
                    "{start} {end} {subject} {case} {leg} {kernel} {fingerprint} {name}\n"
                );
            }
            start = end;
        }
        let program = folder.join("run");
        let mut strip = Command::new("strip");
        let stripped = strip
            .arg("-o")
            .arg(&program)
            .arg(std::env::current_exe()?)
            .status();
        ensure!(
            stripped.context("cannot start `strip`")?.success(),
            "cannot write {}",
            program.display()
        );
        write_whole(&folder.join(MODULES), compressed.concat())?;
        write_whole(&folder.join(INDEX), index)?;
        Ok(program)
    }

    /// The bundle of which `program` is the `run`, if it is one's.
    pub fn beside(program: &Path) -> Result<Option<Self>> {
        let [index, modules] = [INDEX, MODULES].map(|name| program.with_file_name(name));
        if !index.exists() {
            return Ok(None);
        }
        let text = read_text(&index)?;
        let item = |line: &str| {
            let mut words = line.splitn(8, ' ');
            let mut number = || words.next()?.parse().ok();
            let (module, place, leg) = ((number()?, number()?), (number()?, number()?), number()?);
            let (kernel, fingerprint) = (words.next()?.to_owned(), words.next()?.parse().ok()?);
            Some(Item {
                module,
                kernel,
                place,
                leg,
                fingerprint,
                name: words.next()?.to_owned(),
            })
        };
        let items = text.lines().zip(1..).skip(1).map(|(line, number)| {
            item(line).with_context(|| format!("{}:{number}: expected a kernel", index.display()))
        });
        Ok(Some(Bundle {
            nvcc: text.lines().next().unwrap_or_default().to_owned(),
            items: items.collect::<Result<_>>()?,
            modules: fs::read(&modules)
                .with_context(|| format!("cannot read {}", modules.display()))?,
        }))
    }

    /// The PTX of the module that has `item`.
    pub fn ptx(&self, item: &Item) -> Result<String> {
        let compressed = self.modules.get(item.module.0..item.module.1);
        let bytes = compressed.and_then(|bytes| inflate::decompress_to_vec(bytes).ok());
        Ok(String::from_utf8(
            bytes.ok_or_else(|| anyhow!("{MODULES} is damaged"))?,
        )?)
    }
}
