//! `PTX_PROFILE=FILE`, which profiles every emulator of a process.

use super::report::{KernelProfile, Profile};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};

static PROCESS: LazyLock<Mutex<Profile>> = LazyLock::new(Mutex::default);

/// One emulator's part in the profile of the process. Dropping it writes that as far as it has come.
pub struct ProfileFile {
    path: Option<PathBuf>,
    has_added: bool,
}

impl Default for ProfileFile {
    fn default() -> Self {
        let path = std::env::var("PTX_PROFILE")
            .ok()
            .filter(|path| !path.is_empty());
        let path = path.map(|path| path.replace("%p", &std::process::id().to_string()).into());
        ProfileFile {
            path,
            has_added: false,
        }
    }
}

impl ProfileFile {
    pub fn is_wanted(&self) -> bool {
        self.path.is_some()
    }

    pub fn add(&mut self, kernel: &KernelProfile) {
        if self.is_wanted() {
            PROCESS
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .add(kernel.clone());
            self.has_added = true;
        }
    }
}

impl Drop for ProfileFile {
    fn drop(&mut self) {
        let Some(path) = self.path.as_ref().filter(|_| self.has_added) else {
            return;
        };
        let profile = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
        for path in Profile::paths(path) {
            if let Err(error) = std::fs::write(&path, profile.contents(&path)) {
                eprintln!(
                    "ptx-emu: cannot write the profile {}: {error}",
                    path.display()
                );
            }
        }
    }
}
