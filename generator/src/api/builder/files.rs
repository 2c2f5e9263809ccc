//! The files behind a header: which are its own, which the toolkit's, and which a crate takes along.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::paths::{canonical, relative};
use crate::api::read::Include;
use crate::output::{Error, Output, Result};

/// Where a crate keeps its copies, below its shims.
const COPIES: &str = "include";

/// All are real paths.
#[derive(Clone, Debug, Default)]
pub(super) struct Files {
    /// The headers to bind.
    pub named: Vec<PathBuf>,
    /// Those to include before them.
    pub preludes: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// The folders that nvcc searches by itself, innermost first.
    pub toolkit: Vec<PathBuf>,
    /// Those of the system and of clang.
    pub system: Vec<PathBuf>,
    /// Every `#include` that was followed.
    pub includes: BTreeSet<Include>,
}

/// How a shim's file reaches the user's headers.
pub(super) struct Reach {
    pub include_lines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
}

fn common_folder(a: &Path, b: &Path) -> PathBuf {
    let pairs = a.components().zip(b.components());
    pairs.take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
}

impl Files {
    /// The name by which an `#include` finds `file` in the toolkit.
    pub fn in_toolkit<'f>(&self, file: &'f Path) -> Option<&'f Path> {
        self.toolkit
            .iter()
            .find_map(|it| file.strip_prefix(it).ok())
    }

    /// Whether it comes with neither the toolkit nor the system.
    pub fn is_users(&self, file: &Path) -> bool {
        let is_system = self.system.iter().any(|it| file.starts_with(it));
        self.in_toolkit(file).is_none() && (!is_system || self.named.iter().any(|it| it == file))
    }

    fn included(&self) -> HashMap<&Path, Vec<&Path>> {
        let mut included = HashMap::<_, Vec<_>>::new();
        for include in &self.includes {
            included
                .entry(&*include.from)
                .or_default()
                .push(&*include.file);
        }
        included
    }

    /// The named headers. One that only includes others, as `mma.h` does, stands for those too.
    pub fn own(&self, declares: impl Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
        let (included, mut own) = (self.included(), BTreeSet::new());
        for header in &self.named {
            let (mut level, mut seen) = (vec![&**header], BTreeSet::new());
            while !level.is_empty() && !level.iter().any(|file| declares(file)) {
                let inner = level
                    .iter()
                    .filter_map(|file| included.get(file))
                    .flatten()
                    .copied();
                let is_kin = |file: &&Path| match self.is_users(header) {
                    true => self.is_users(file),
                    false => self.in_toolkit(file).is_some(),
                };
                level = inner
                    .filter(is_kin)
                    .filter(|file| seen.insert(*file))
                    .collect();
            }
            own.insert(header.clone());
            own.extend(
                level
                    .into_iter()
                    .filter(|file| declares(file))
                    .map(Path::to_owned),
            );
        }
        own
    }

    /// The files that the shims include, as far as `is_followed` holds.
    fn reached(&self, is_followed: impl Fn(&Path) -> bool) -> BTreeSet<&Path> {
        let (included, mut all) = (self.included(), BTreeSet::new());
        let mut pending = Vec::from_iter(self.headers().map(|it| &**it));
        while let Some(file) = pending.pop() {
            if is_followed(file) && all.insert(file) {
                pending.extend(included.get(file).into_iter().flatten());
            }
        }
        all
    }

    /// Those of them that are the user's.
    pub fn users(&self) -> BTreeSet<&Path> {
        self.reached(|file| self.is_users(file))
    }

    /// Has the shims include the toolkit's headers among `needed`. clang reads some unasked that nvcc
    /// does not, such as `cuda.h`.
    pub fn include_too<'p>(&mut self, needed: impl Iterator<Item = &'p Path>) {
        let reached = self.reached(|_| true);
        let missing = needed.filter(|it| !reached.contains(it) && self.in_toolkit(it).is_some());
        let missing = BTreeSet::from_iter(missing.map(Path::to_owned));
        self.preludes.extend(missing);
    }

    fn headers(&self) -> impl Iterator<Item = &PathBuf> {
        self.preludes.iter().chain(&self.named)
    }

    fn include_line(&self, file: &Path, spelt: &Path) -> String {
        match self.in_toolkit(file) {
            Some(name) => format!("#include <{}>", name.display()),
            None => format!("#include \"{}\"", spelt.display()),
        }
    }

    /// The headers where they are.
    pub fn in_place(&self) -> Reach {
        Reach {
            include_lines: self.headers().map(|it| self.include_line(it, it)).collect(),
            include_folders: self.include_folders.clone(),
        }
    }

    /// The folders that are copied each as one, so that every `#include` finds the same file.
    fn roots(&self, users: &BTreeSet<&Path>) -> Vec<PathBuf> {
        let mut roots =
            BTreeSet::from_iter(users.iter().filter_map(|it| Some(it.parent()?.to_owned())));
        let is_used = |folder: &&PathBuf| users.iter().any(|file| file.starts_with(folder));
        roots.extend(self.include_folders.iter().filter(is_used).cloned());
        for Include {
            from,
            spelling,
            file,
        } in &self.includes
        {
            if spelling.contains("..") && users.contains(&**from) && users.contains(&**file) {
                roots.insert(common_folder(from, file));
            }
        }
        let is_outermost = |root: &&PathBuf| !root.ancestors().skip(1).any(|it| roots.contains(it));
        roots.iter().filter(is_outermost).cloned().collect()
    }

    /// Whether a crate at `root` and `file` are likely to be moved together.
    pub fn is_near(file: &Path, root: &Path) -> bool {
        relative(file, root).is_relative()
    }

    /// Copies the user's files into the crate at `root`. The shims prefer an original that is still
    /// where it was beside the crate, so that edits count.
    pub fn copy_into(&self, root: &Path, output: &mut Output) -> Result<Reach> {
        let (shims, users) = (root.join("shims"), self.users());
        let roots = self.roots(&users);
        let copy_of = |path: &Path| {
            let mut numbered = roots.iter().enumerate();
            let (number, rest) =
                numbered.find_map(|(n, it)| Some((n, path.strip_prefix(it).ok()?)))?;
            Some(Path::new(COPIES).join(number.to_string()).join(rest))
        };
        let original = |path: &Path| Self::is_near(path, root).then(|| relative(path, &shims));
        let mut copies =
            BTreeMap::from_iter(users.iter().filter_map(|&it| Some((copy_of(it)?, it))));
        // A link is copied under the name by which it is included.
        for include in self.includes.iter().filter(|it| users.contains(&*it.file)) {
            let folders = include.from.parent().into_iter();
            let folders = folders.chain(self.include_folders.iter().map(|it| &**it));
            let mut spelt = folders.map(|folder| folder.join(&include.spelling));
            let link = spelt.find(|it| canonical(it).is_ok_and(|real| real == include.file));
            let link = link.filter(|_| !include.spelling.contains("./"));
            copies.extend(
                link.and_then(|it| copy_of(&it))
                    .map(|copy| (copy, &*include.file)),
            );
        }
        for (copy, file) in copies {
            let unreadable = |cause| Error::in_file(file, format!("cannot read it: {cause}"));
            let bytes = std::fs::read(file).map_err(unreadable)?;
            let text = String::from_utf8_lossy(&bytes);
            let text = format!("#line 1\n{}", text.trim_start_matches('\u{FEFF}'));
            output.text(Path::new("shims").join(copy), text)?;
        }
        let lines = self.headers().map(|file| {
            let copy = self.include_line(file, &copy_of(file).unwrap_or_default());
            match original(file).filter(|_| users.contains(&**file)) {
                Some(path) => format!(
                    "#if __has_include(\"{}\")\n{}\n#else\n{copy}\n#endif",
                    path.display(),
                    self.include_line(file, &path)
                ),
                None => copy,
            }
        });
        let folders = self.include_folders.iter();
        let originals = folders.clone().filter_map(|it| original(it));
        Ok(Reach {
            include_lines: lines.collect(),
            include_folders: originals
                .chain(folders.filter_map(|it| copy_of(it)))
                .collect(),
        })
    }
}
