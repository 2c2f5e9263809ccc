//! What a result depends on, and how to tell that it has changed.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// Everything that a step read.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Files, and folders with all that is in them.
    pub files: BTreeSet<PathBuf>,
    /// Paths that were looked for and not found. One that appears would change the result.
    pub absent: BTreeSet<PathBuf>,
    /// Environment variables, set or not.
    pub variables: BTreeSet<String>,
}

impl Inputs {
    /// Adds a file that is read if it exists.
    pub fn add_optional(&mut self, file: PathBuf) {
        match file.exists() {
            true => self.files.insert(file),
            false => self.absent.insert(file),
        };
    }

    /// Adds all of `other`.
    pub fn extend(&mut self, mut other: Inputs) {
        self.files.append(&mut other.files);
        self.absent.append(&mut other.absent);
        self.variables.append(&mut other.variables);
    }
}

/// What the file system says of a file. If that is unchanged, so is the content.
///
/// Stamps are compared for equality, so a file that is replaced by an older one counts as changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Its size in bytes.
    pub size: u64,
    /// The time of the last write, which `cp -p` and `tar` set as they like.
    pub modified: Duration,
    /// The time of the last change of any kind, which no program can set on Unix.
    pub changed: Duration,
}

impl Stamp {
    /// The stamp of the file at `path`, if there is one.
    pub fn of(path: &Path) -> Option<Stamp> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH);
        let modified = modified.unwrap_or_default();
        Some(Stamp {
            size: metadata.len(),
            modified,
            changed: status_change(&metadata).unwrap_or(modified),
        })
    }
}

#[cfg(unix)]
fn status_change(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().ok()?;
    Some(Duration::new(seconds, metadata.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn status_change(_: &Metadata) -> Option<Duration> {
    None
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (modified, changed) = (self.modified.as_nanos(), self.changed.as_nanos());
        write!(f, "{} {modified} {changed}", self.size)
    }
}

/// The files after the colon of the first rule of a makefile, as rustc and nvcc write one.
pub fn prerequisites(makefile: &str) -> Vec<PathBuf> {
    let joined = makefile.replace("\\\n", " ");
    let rule = joined.lines().next().unwrap_or_default();
    let files = rule.split_once(": ").map_or("", |(_, files)| files);
    let files = files.replace("\\ ", "\0");
    let files = files.split_ascii_whitespace();
    files.map(|file| file.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_rules_are_read() {
        let expected = ["src/a b.rs", "/c"].map(PathBuf::from);
        let rustc = "/a folder/x.d: src/a\\ b.rs /c\n\n/c:\n# env-dep:N=1\n";
        assert_eq!(prerequisites(rustc), expected);
        assert_eq!(prerequisites("out : src/a\\ b.rs \\\n    /c\n"), expected);
    }
}
