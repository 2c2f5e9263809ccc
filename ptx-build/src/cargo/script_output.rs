//! What a build script printed. Cargo's messages leave most of it out, but Cargo keeps it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use fs_err as fs;
use toml::Value;

use crate::error::Result;
use crate::sysroot::TRIPLE;

pub struct ScriptOutput {
    /// Where Cargo keeps it.
    pub file: PathBuf,
    out_dir: PathBuf,
    text: String,
}

impl ScriptOutput {
    pub fn read(out_dir: &Path) -> Result<Self> {
        let [newer, older] = ["run/stdout", "output"].map(|name| out_dir.with_file_name(name));
        let file = if newer.exists() { newer } else { older };
        Ok(ScriptOutput {
            text: String::from_utf8_lossy(&fs::read(&file)?).into(),
            out_dir: out_dir.into(),
            file,
        })
    }

    /// What follows `start` in each directive that has it.
    pub fn values(&self, start: &'static str) -> impl Iterator<Item = &str> {
        let directives = (self.text.lines()).filter_map(|line| line.strip_prefix("cargo:"));
        directives.filter_map(move |line| line.trim_start_matches(':').strip_prefix(start))
    }

    /// The variables that its crate is compiled with.
    pub fn variables(&self) -> HashMap<String, String> {
        let set = self
            .values("rustc-env=")
            .filter_map(|it| it.split_once('='));
        let out_dir = self.out_dir.to_string_lossy();
        let all = [("OUT_DIR", &*out_dir)].into_iter().chain(set);
        all.map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// Cargo's settings that stand in for the script of the package with these `links`. Neither it
    /// nor its dependencies are then compiled.
    pub fn settings(&self, links: &str) -> Vec<String> {
        let table = format!("target.{TRIPLE}.{}", Value::from(links));
        let variables = self.variables().into_iter().map(|(name, value)| {
            format!(
                "{table}.rustc-env.{}={}",
                Value::from(name),
                Value::from(value)
            )
        });
        let lists = ["rustc-cfg=", "rustc-check-cfg="].map(|start| {
            let values = Value::from(Vec::from_iter(self.values(start)));
            format!("{table}.{start}{values}")
        });
        variables.chain(lists).collect()
    }
}
