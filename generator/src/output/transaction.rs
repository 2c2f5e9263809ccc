//! Replacing many files as one step.
//!
//! New text is first written to a staging folder. A journal then lists the files, and renames swap
//! them in, keeping the old ones. Removing the journal is the commit: a failure before that puts
//! the old files back, and so does the next run after a kill that no process can catch.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::error::{Error, Result, cannot};
use super::signals::DeferredSignals;

pub(super) const STAGING: &str = ".ptx-rs-staging";
const JOURNAL: &str = "journal-v1";

pub(super) struct Transaction {
    root: PathBuf,
    staging: PathBuf,
    steps: Vec<Step>,
    _signals: DeferredSignals,
    _lock: File,
}

struct Step {
    path: PathBuf,
    /// Whether new text takes the file's place; otherwise it is only removed.
    writes: bool,
}

impl Transaction {
    /// Waits for other writers of `root`, and undoes what a killed one left.
    pub(super) fn begin(root: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(root)
            .and_then(|()| File::open(root))
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|cause| cannot("write to", root, &cause))?;
        let mut transaction = Transaction {
            root: root.to_owned(),
            staging: root.join(STAGING),
            steps: Vec::new(),
            _signals: DeferredSignals::new().map_err(|cause| cannot("write to", root, &cause))?,
            _lock: lock,
        };
        transaction.recover()?;
        Ok(transaction)
    }

    /// Plans to give `path` this text, or to remove it.
    pub(super) fn stage(&mut self, path: &Path, text: Option<&str>) -> Result<()> {
        let staged = self.slot("new", self.steps.len());
        fs::create_dir_all(&self.staging)
            .and_then(|()| text.map_or(Ok(()), |text| fs::write(staged, text)))
            .map_err(|cause| cannot("write to", &self.root, &cause))?;
        self.steps.push(Step {
            path: path.to_owned(),
            writes: text.is_some(),
        });
        Ok(())
    }

    pub(super) fn commit(self) -> Result<()> {
        if self.steps.is_empty() {
            return Ok(());
        }
        self.write_journal()?;
        (0..self.steps.len()).try_for_each(|index| self.apply(index))?;
        fs::remove_file(self.staging.join(JOURNAL))
            .map_err(|cause| cannot("write to", &self.staging, &cause))?;
        let removed = self.steps.iter().filter(|step| !step.writes);
        removed.for_each(|step| self.remove_empty_folders(&step.path));
        Ok(())
    }

    fn write_journal(&self) -> Result<()> {
        let line = |step: &Step| {
            let sign = if step.writes { '+' } else { '-' };
            format!("{sign}{}\n", step.path.display())
        };
        let draft = self.staging.join("draft");
        fs::write(&draft, self.steps.iter().map(line).collect::<String>())
            .and_then(|()| fs::rename(&draft, self.staging.join(JOURNAL)))
            .map_err(|cause| cannot("write to", &self.staging, &cause))
    }

    fn apply(&self, index: usize) -> Result<()> {
        let step = &self.steps[index];
        let target = self.root.join(&step.path);
        let swap = || {
            let old = self.slot("old", index);
            // With a link in place of a rename, a compiler that is reading never misses the file.
            if !step.writes || fs::hard_link(&target, &old).is_err() {
                unless_missing(fs::rename(&target, &old))?;
            }
            if step.writes {
                target.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::rename(self.slot("new", index), &target)?;
            }
            Ok(())
        };
        swap().map_err(|cause| cannot("write", &target, &cause))
    }

    /// Undoes whatever a journal lists, and clears the staging folder.
    fn recover(&mut self) -> Result<()> {
        let journal = self.staging.join(JOURNAL);
        let listed = match fs::read_to_string(&journal) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            listed => listed.map_err(|cause| cannot("read", &journal, &cause))?,
        };
        for (index, line) in listed.lines().enumerate() {
            let path = Path::new(line.get(1..).unwrap_or_default());
            if !path.components().all(|c| matches!(c, Component::Normal(_))) {
                return Err(Error::at(&journal, index + 1, "is damaged; remove it"));
            }
            let (target, old) = (self.root.join(path), self.slot("old", index));
            let was_moved_in = line.starts_with('+') && !self.slot("new", index).exists();
            let undone = if old.symlink_metadata().is_ok() {
                fs::rename(&old, &target)
            } else if was_moved_in {
                unless_missing(fs::rename(&target, self.slot("new", index)))
            } else {
                Ok(())
            };
            // The slot marks the step as undone, should this be interrupted in turn.
            undone
                .and_then(|()| fs::write(self.slot("new", index), ""))
                .map_err(|cause| cannot("restore", &target, &cause))?;
            self.remove_empty_folders(path);
        }
        unless_missing(fs::remove_file(&journal))
            .and_then(|()| unless_missing(fs::remove_dir_all(&self.staging)))
            .map_err(|cause| cannot("remove", &self.staging, &cause))
    }

    fn remove_empty_folders(&self, file: &Path) {
        let folders = file.ancestors().skip(1);
        for folder in folders.filter(|folder| folder.file_name().is_some()) {
            if fs::remove_dir(self.root.join(folder)).is_err() {
                break;
            }
        }
    }

    fn slot(&self, age: &str, index: usize) -> PathBuf {
        self.staging.join(format!("{age}-{index}"))
    }

    /// Leaves the disk as a kill after `applied` steps would.
    #[cfg(test)]
    pub(super) fn die_after(mut self, applied: usize) {
        self.write_journal().unwrap();
        (0..applied).for_each(|index| self.apply(index).unwrap());
        self.staging = self.root.join("nowhere");
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // If this fails the journal stays, and the next run tries again and reports the cause.
        let _ = self.recover();
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
