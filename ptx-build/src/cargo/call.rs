//! How Cargo had rustc compile the kernel crate, as the wrapper tells it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The wrapper's line has this, then the folder, the arguments and the variables, as lists of byte lists.
const PREFIX: &str = "ptx-call ";
/// These name open files of one run alone.
const JOBSERVER: [&str; 3] = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"];

#[derive(Serialize, Deserialize)]
pub struct Call {
    folder: String,
    program: String,
    arguments: Vec<String>,
    /// Only those that Cargo has set or removed, so that none of the user's secrets is stored.
    variables: BTreeMap<String, Option<String>>,
}

impl Call {
    /// The call in a `line` of the output of `cargo`, if it has one that is all text.
    pub fn read(line: &str, cargo: &Command) -> Option<Call> {
        type Bytes = Vec<u8>;
        let (folder, words, all): (Bytes, Vec<Bytes>, Vec<[Bytes; 2]>) =
            serde_json::from_str(line.strip_prefix(PREFIX)?).ok()?;
        let text = |bytes: &[u8]| str::from_utf8(bytes).ok().map(String::from);
        let mut given: BTreeMap<_, _> = (Call::variables_of(cargo).into_iter())
            .map(|(name, value)| (name.as_encoded_bytes(), value.as_encoded_bytes()))
            .collect();
        let mut variables = BTreeMap::new();
        for [name, value] in &all {
            if given.remove(&name[..]) != Some(value) {
                variables.insert(text(name)?, Some(text(value)?));
            }
        }
        for name in given.into_keys() {
            variables.insert(text(name)?, None);
        }
        variables.retain(|name, _| !JOBSERVER.contains(&name.as_str()));
        let mut words = words.iter().map(|word| text(word));
        Some(Call {
            folder: text(&folder)?,
            program: words.next()??,
            arguments: words.collect::<Option<_>>()?,
            variables,
        })
    }

    /// The environment of `cargo`, as far as it means the same in the next run.
    pub fn variables_of(cargo: &Command) -> Vec<(&OsStr, &OsStr)> {
        let set = cargo.get_envs().filter_map(|(name, it)| Some((name, it?)));
        set.filter(|(name, _)| !JOBSERVER.iter().any(|it| name == it))
            .collect()
    }

    /// The same call, as `cargo` would make it now. Its messages are JSON without colours.
    pub fn command(&self, cargo: &Command) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder);
        command.args(
            self.arguments
                .iter()
                .filter(|it| !it.starts_with("--json=")),
        );
        command.env_clear().envs(Call::variables_of(cargo));
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
