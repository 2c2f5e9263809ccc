//! What the user asked for.

use std::path::PathBuf;

use ptx_schema::Target;

use crate::api::rules::{Action, Rules};

/// Why the user's own patterns leave something out.
pub(super) const NOT_ALLOWED: &str = "it is not on the allowlist";
pub(super) const BLOCKED: &str = "it is on the blocklist";

#[derive(Clone, Debug)]
pub(super) struct Options {
    pub source: PathBuf,
    /// Further headers to bind with it.
    pub more_headers: Vec<PathBuf>,
    pub target: Target,
    pub includes: Vec<PathBuf>,
    pub defines: Vec<String>,
    /// Files to include first.
    pub preludes: Vec<PathBuf>,
    /// Folders to include from, into which no pattern reaches.
    pub system_includes: Vec<PathBuf>,
    pub clang_arguments: Vec<String>,
    pub instances: Vec<String>,
    pub namespaces: Vec<String>,
    pub allowed: Vec<String>,
    pub rules: Vec<(Action, String, &'static str)>,
}

impl Options {
    pub fn new(source: PathBuf) -> Self {
        Options {
            source,
            more_headers: Vec::new(),
            target: Target::SM_90A,
            includes: Vec::new(),
            defines: Vec::new(),
            preludes: Vec::new(),
            system_includes: Vec::new(),
            clang_arguments: Vec::new(),
            instances: Vec::new(),
            namespaces: Vec::new(),
            allowed: Vec::new(),
            rules: Vec::new(),
        }
    }

    pub fn rules(&self) -> Rules {
        let mut rules = Rules::default();
        rules.are_users = true;
        let namespaces = self.namespaces.iter().flat_map(|it| it.split("::"));
        rules.namespaces = namespaces.map(str::to_owned).collect();
        rules.add(Action::Take, "*", "");
        if !self.allowed.is_empty() {
            rules.add(Action::Skip, "*(*)", NOT_ALLOWED);
        }
        for pattern in &self.allowed {
            rules.add(Action::Skip, pattern, "");
        }
        for (action, pattern, value) in &self.rules {
            rules.add(*action, pattern, value);
        }
        rules
    }
}
