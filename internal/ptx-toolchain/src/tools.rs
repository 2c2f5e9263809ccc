//! The settings by which tools are found.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::file::write_atomically;
use crate::inputs::Inputs;

/// Which copy of a tool will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// An installed one if its version fits, and otherwise the pinned one.
    Compatible,
    /// The pinned one alone, so that output is the same on every machine.
    Pinned,
}

/// The way to every tool. Making one looks for nothing.
#[derive(Clone)]
pub struct Tools {
    pub(crate) variables: BTreeMap<OsString, OsString>,
    pub(crate) policy: Policy,
    pub(crate) downloads: bool,
    /// What has been looked at so far, so that no list of it has to be kept by hand.
    consulted: Arc<Mutex<Inputs>>,
}

impl Default for Tools {
    fn default() -> Self {
        Tools::new()
    }
}

impl Tools {
    /// Tools under [`Policy::Compatible`], set up by this process's environment.
    pub fn new() -> Self {
        Tools::from_variables(env::vars_os())
    }

    /// Tools under [`Policy::Pinned`].
    pub fn pinned() -> Self {
        Tools::new().policy(Policy::Pinned)
    }

    /// Like [`Tools::new`], with these variables in place of the environment.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(k, v)| (k.into(), v.into()));
        let tools = Tools {
            variables: variables.collect(),
            policy: Policy::Compatible,
            downloads: true,
            consulted: Arc::default(),
        };
        let allowed = tools.variable("PTX_NO_DOWNLOAD").is_none_or(|v| v == "0");
        tools.downloads(allowed)
    }

    /// Sets the policy.
    pub fn policy(self, policy: Policy) -> Self {
        Tools { policy, ..self }
    }

    /// Sets whether a missing tool is downloaded.
    pub fn downloads(self, downloads: bool) -> Self {
        Tools { downloads, ..self }
    }

    /// The per-user cache. Deleting it loses nothing but time.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        let under = |name, rest| Some(Path::new(self.variable(name)?).join(rest));
        let folder = (self.variable("PTX_CACHE_DIR").map(PathBuf::from))
            .or_else(|| under("XDG_CACHE_HOME", "ptx-rs"))
            .or_else(|| under("HOME", ".cache/ptx-rs"))
            .ok_or_else(|| Error::Invalid("no cache folder: set PTX_CACHE_DIR or HOME".into()))?;
        Ok(path::absolute(folder)?)
    }

    /// The program `name` on `PATH`.
    #[doc(hidden)]
    pub fn program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        let (name, path) = (name.as_ref(), self.variable("PATH"));
        let found = which::which_in(name, path, env::current_dir().ok()?).ok();
        let places = path.into_iter().flat_map(env::split_paths);
        let earlier = places.map(|folder| folder.join(name));
        let earlier = earlier.take_while(|place| Some(place) != found.as_ref());
        for place in earlier.chain(found.clone()).filter(|p| p.is_absolute()) {
            self.consulted().add_optional(place);
        }
        found
    }

    /// The variables and paths that have decided which tools were found.
    #[doc(hidden)]
    pub fn consulted(&self) -> MutexGuard<'_, Inputs> {
        self.consulted
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the variables are those that Cargo gives a build script.
    #[doc(hidden)]
    pub fn is_for_build_script(&self) -> bool {
        let names = ["OUT_DIR", "CARGO_CFG_TARGET_ARCH"];
        names
            .iter()
            .all(|name| self.variables.contains_key(OsStr::new(name)))
    }

    /// The entries of the per-user cache.
    #[doc(hidden)]
    pub fn cache(&self) -> Result<Cache> {
        Ok(Cache::new(&self.cache_dir()?))
    }

    /// What `ask` last said to this `question`, if `state` is as it was then. Otherwise it is asked again.
    ///
    /// That saves starting a program, which would take a tenth of a small build. A state of `None` is unknown.
    #[doc(hidden)]
    pub fn remembered(
        &self,
        question: &str,
        state: impl Fn() -> Option<String>,
        ask: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        // A question is no reason to make a cache.
        let cache = self.cache().ok().filter(|it| it.path("").is_dir());
        let (Some(cache), Some(before)) = (cache, state()) else {
            return ask();
        };
        let file = cache.path("answers").join(question);
        let old = fs::read_to_string(&file).unwrap_or_default();
        if let Some((_, answer)) = old.split_once('\n').filter(|(state, _)| *state == before) {
            return Ok(answer.to_owned());
        }
        let answer = ask()?;
        if state().as_ref() == Some(&before) {
            // A cache that cannot be written only costs time.
            let _ = write_atomically(file, format!("{before}\n{answer}"));
        }
        Ok(answer)
    }

    /// The value of a variable that is set and not empty.
    #[doc(hidden)]
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.consulted().variables.insert(name.to_owned());
        let value = self.variables.get(OsStr::new(name))?;
        Some(value.as_os_str()).filter(|value| !value.is_empty())
    }

    /// A command that runs with these variables.
    #[doc(hidden)]
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }
}

/// The first of `places`, relative to `root`, that holds `witness`.
pub(crate) fn folder_holding(root: &Path, places: &[&str], witness: &str) -> Result<PathBuf> {
    let mut folders = places.iter().map(|place| match *place {
        "" => root.to_owned(),
        place => root.join(place),
    });
    folders
        .find(|folder| folder.join(witness).exists())
        .ok_or_else(|| Error::Invalid(format!("{} has no {witness}", root.display())))
}
