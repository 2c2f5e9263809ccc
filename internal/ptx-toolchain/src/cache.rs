//! The per-user cache. An entry is there whole or not at all, whatever is interrupted.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use fs_err as fs;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::process::progress;

/// Changes whenever the layout does, so that releases never read each other's entries.
const LAYOUT: &str = "v1";

/// The entries of this layout.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(crate) fn new(folder: &Path) -> Self {
        Cache {
            root: folder.join(LAYOUT),
        }
    }

    /// Where the entry `name` is, or will be.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The finished folder `name`, if there is one.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        Some(self.path(name)).filter(|path| path.is_dir())
    }

    /// The folder `name`, which `fill` makes if nobody has yet.
    ///
    /// Conda prefixes cannot be moved, and an installer may outlive the build that started it. So
    /// each attempt has a folder of its own, and a link to it, made last, publishes the entry.
    pub fn folder_or_fill(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(folder) = self.folder(name) {
            return Ok(folder);
        }
        let store = self.root.join("store").join(name);
        let _lock = lock(&store.join("lock"), name)?;
        if let Some(folder) = self.folder(name) {
            return Ok(folder);
        }
        for entry in fs::read_dir(&store)?.flatten() {
            if entry.path().is_dir() {
                // If an orphaned installer still writes here, this only costs disk space.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let attempt = tempfile::Builder::new().prefix("").tempdir_in(&store)?;
        let content = attempt.path().join("content");
        fill(&content)?;
        let link = self.path(name);
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        let relative = content.strip_prefix(&self.root).unwrap_or(&content);
        self::link(relative, &link)?;
        let _ = attempt.keep();
        Ok(link)
    }
}

/// Holds an exclusive lock until dropped, or until the process dies.
pub fn lock(path: &Path, what: &str) -> Result<fs::File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = fs::File::create(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            progress(&format!("waiting for another build to finish {what}"));
            file.lock()?;
        }
        Err(TryLockError::Error(cause)) => return Err(cause.into()),
    }
    Ok(file)
}

/// Makes `link` a symbolic link to `folder`.
pub fn link(folder: &Path, link: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return fs::os::unix::fs::symlink(folder, link);
    #[cfg(windows)]
    return fs::os::windows::fs::symlink_dir(folder, link);
}

/// A name for whatever is determined by `parts`.
pub fn key<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    let digest = hasher.finalize();
    digest[..12].iter().map(|b| format!("{b:02x}")).collect()
}
