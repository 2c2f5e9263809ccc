//! Writing a file whole or not at all.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use fs_err as fs;
use tempfile::NamedTempFile;

/// Replaces the file all at once, and makes its folder if need be. A file that already holds
/// `content` is left alone, so that its time of change wakes no build.
pub fn write_atomically(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, content) = (path.as_ref(), content.as_ref());
    if path.is_file() && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    AtomicFile::create(path)?.commit(content)
}

/// A file that is about to be replaced. Until [`AtomicFile::commit`], the old one stays.
///
/// The new file has the old one's permissions, and a symbolic link is followed.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    /// `None` for a pipe or a device, which is written in place.
    draft: Option<NamedTempFile>,
}

impl AtomicFile {
    /// Fails now if the file's folder is missing or cannot be written.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Self::prepare(path).map_err(|cause| cannot_write(path, cause))
    }

    fn prepare(path: &Path) -> io::Result<Self> {
        let old = path.metadata().ok();
        let path = match &old {
            Some(old) if old.is_dir() => {
                return Err(io::Error::new(
                    io::ErrorKind::IsADirectory,
                    "it is a folder",
                ));
            }
            Some(old) if !old.is_file() => {
                let path = path.to_owned();
                return Ok(AtomicFile { path, draft: None });
            }
            Some(_) => path.canonicalize()?,
            None => path::absolute(path)?,
        };
        // `tempfile` alone would make a file that only its owner can read.
        let folder = path.parent().unwrap_or(&path);
        let draft = tempfile::Builder::new().make_in(folder, |at| std::fs::File::create_new(at))?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        let draft = Some(draft);
        Ok(AtomicFile { path, draft })
    }

    /// Puts `content` in the file's place.
    pub fn commit(self, content: &[u8]) -> io::Result<()> {
        let written = match self.draft {
            Some(mut draft) => draft
                .write_all(content)
                .and_then(|()| Ok(draft.persist(&self.path).map(drop)?)),
            None => std::fs::write(&self.path, content),
        };
        written.map_err(|cause| cannot_write(&self.path, cause))
    }
}

fn cannot_write(path: &Path, cause: io::Error) -> io::Error {
    let message = format!("cannot write {}: {cause}", path.display());
    io::Error::new(cause.kind(), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_until_the_commit_and_no_draft_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new folder/file");
        write_atomically(&path, "old").unwrap();
        drop(AtomicFile::create(&path).unwrap());
        let file = AtomicFile::create(&path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        file.commit(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
        let error = write_atomically(folder.path(), "").unwrap_err();
        assert!(error.to_string().ends_with("it is a folder"), "{error}");
    }

    #[cfg(unix)]
    #[test]
    fn a_link_and_the_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, PermissionsExt::from_mode(0o750)).unwrap();
        symlink(&file, &link).unwrap();
        write_atomically(&link, "new").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    }
}
