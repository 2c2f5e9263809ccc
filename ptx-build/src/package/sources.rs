//! Copies a package's device modules, and notes which crates they name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;

use super::tokens::{self, Token, item_length, split_item, starts_with};
use crate::error::{Error, Result};

/// The host's build reports what is unused, since only it sees all of the package.
const HEADER: &str = "#![no_std] #![allow(dead_code, unused_imports)] ";

/// The conditions that never hold on the GPU. What they guard may name any crate.
const HOST_ONLY: [&[&str]; 3] = [
    &["cfg", "(", "test", ")"],
    &["cfg", "(", "all", "(", "test", ","],
    &[
        "cfg",
        "(",
        "not",
        "(",
        "target_arch",
        "=",
        "\"nvptx64\"",
        ")",
        ")",
    ],
];

#[derive(Default)]
pub struct Sources {
    /// The text of each copy, by its path within the package.
    pub files: BTreeMap<PathBuf, String>,
    /// What `include!` and its kin read. The copies name those files where they are.
    pub included: Vec<PathBuf>,
    /// Every name that starts a path or an import, and so may be a crate's.
    pub names: BTreeSet<String>,
    package: PathBuf,
}

/// One file that is being copied.
struct File<'a> {
    path: &'a Path,
    /// In order.
    edits: Vec<(Range<usize>, String)>,
}

impl Sources {
    /// The root file with nothing but `modules` left, and the files of those. `None` if it declares
    /// none of them.
    pub fn read(package: &Path, root: &Path, modules: &[String]) -> Result<Option<Self>> {
        let text = read(&package.join(root))?;
        let tokens = tokens::of(&text);
        let mut sources = Sources {
            package: package.into(),
            ..Sources::default()
        };
        let mut file = File {
            path: root,
            edits: Vec::new(),
        };
        let (mut rest, mut blank_from, mut stray) = (&tokens[..], 0, None);
        let mut missing = BTreeSet::from_iter(modules.iter().map(String::as_str));
        while !rest.is_empty() {
            let item;
            (item, rest) = rest.split_at(item_length(rest));
            let is_kept = match split_item(item).1 {
                [keyword, name, ..] if keyword.text == "mod" => {
                    missing.remove(name.text);
                    modules.iter().any(|module| module == name.text)
                }
                _ => starts_with(item, &["#", "!", "[", "recursion_limit"]),
            };
            if !is_kept {
                stray = stray.or(kernel_attribute(item));
                continue;
            }
            file.blank(&text, blank_from..item[0].place.start);
            sources.scan(&mut file, item, root.parent().unwrap_or(root), true)?;
            blank_from = item[item.len() - 1].place.end;
        }
        let place = package.join(root);
        if missing.len() == modules.len() {
            return Ok(None);
        } else if let Some(module) = missing.first() {
            return Err(Error::Invalid(format!(
                "{}: there is no `mod {module}`, which `device-modules` lists",
                place.display()
            )));
        } else if let Some(offset) = stray {
            return Err(Error::Invalid(format!(
                "{}:{}: this kernel is not in a device module: move it into one of {modules:?}, \
                 or add its module to `device-modules` in Cargo.toml",
                place.display(),
                text[..offset].matches('\n').count() + 1,
            )));
        }
        file.edits.push((blank_from..text.len(), "\n".into()));
        sources
            .files
            .insert(root.into(), format!("{HEADER}{}", file.apply(&text)));
        Ok(Some(sources))
    }

    /// Goes through tokens whose modules' files lie in `folder`. `is_top` if no inline module
    /// surrounds them.
    fn scan(
        &mut self,
        file: &mut File,
        mut tokens: &[Token],
        folder: &Path,
        is_top: bool,
    ) -> Result<()> {
        let own_folder = file.path.parent().unwrap_or(file.path);
        while let [token, rest @ ..] = tokens {
            let (attributes, item) = split_item(tokens);
            let has = |start: &&[&str]| attributes.iter().any(|a| starts_with(a, start));
            if HOST_ONLY.iter().any(has) {
                tokens = &tokens[item_length(tokens)..];
                continue;
            }
            if let [keyword, name, open, ..] = item
                && keyword.text == "mod"
                && name.is_name
            {
                let given = attributes.iter().find(|a| starts_with(a, &["path", "="]));
                let given = given.and_then(|attribute| attribute.get(2)?.path());
                let given = given.map(|path| if is_top { own_folder } else { folder }.join(path));
                let length = item_length(item);
                match open.text {
                    ";" => self.module(folder, name.text, given)?,
                    _ => {
                        let inner = given.unwrap_or_else(|| folder.join(name.text));
                        self.scan(file, &item[2..length], &inner, false)?;
                    }
                }
                tokens = &item[length..];
                continue;
            }
            match rest {
                [bang, _, literal, ..] if token.text.starts_with("include") && bang.text == "!" => {
                    if let Some(path) = literal.path() {
                        let path = self.package.join(own_folder).join(path);
                        file.edits
                            .push((literal.place.clone(), format!("{path:?}")));
                        if token.text == "include" {
                            self.note_names(&tokens::of(&read(&path).unwrap_or_default()));
                        }
                        self.included.push(path);
                    }
                }
                _ => self.note_name(tokens),
            }
            tokens = rest;
        }
        Ok(())
    }

    fn note_names(&mut self, tokens: &[Token]) {
        (0..tokens.len()).for_each(|start| self.note_name(&tokens[start..]));
    }

    fn note_name(&mut self, tokens: &[Token]) {
        let name = match tokens {
            [keyword, name, ..] if ["use", "crate"].contains(&keyword.text) && name.is_name => name,
            [name, rest @ ..] if name.is_name && starts_with(rest, &[":", ":"]) => name,
            _ => return,
        };
        self.names.insert(name.text.into());
    }

    /// Copies the file of `mod name;`. One that is missing is for rustc to report.
    fn module(&mut self, folder: &Path, name: &str, given: Option<PathBuf>) -> Result<()> {
        let inner = folder.join(name);
        let candidates = match given {
            Some(path) => vec![(path.with_file_name(""), path)],
            None => [folder.join(format!("{name}.rs")), inner.join("mod.rs")]
                .map(|path| (inner.clone(), path))
                .into(),
        };
        for (folder, path) in candidates {
            let source = self.package.join(&path);
            if !source.exists() {
                continue;
            }
            let path = within_package(&path).ok_or_else(|| {
                let source = source.display();
                Error::Invalid(format!(
                    "{source}: a device module must lie within its package"
                ))
            })?;
            if !self.files.contains_key(&path) {
                // This ends a circle of `#[path]`s.
                self.files.insert(path.clone(), String::new());
                let text = read(&source)?;
                let mut file = File {
                    path: &path,
                    edits: Vec::new(),
                };
                self.scan(&mut file, &tokens::of(&text), &folder, true)?;
                let copy = file.apply(&text);
                self.files.insert(path, copy);
            }
        }
        Ok(())
    }
}

impl File<'_> {
    /// Leaves only the line breaks, so that each line keeps its number.
    fn blank(&mut self, text: &str, range: Range<usize>) {
        let breaks = text[range.clone()].matches('\n').collect();
        self.edits.push((range, breaks));
    }

    fn apply(&self, text: &str) -> String {
        let (mut edited, mut done) = (String::new(), 0);
        for (range, new) in &self.edits {
            edited.extend([&text[done..range.start], new]);
            done = range.end;
        }
        edited + &text[done..]
    }
}

fn read(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path)?
        .trim_start_matches('\u{FEFF}')
        .into())
}

/// The path with no `..`, unless it leaves the folder that it is relative to.
fn within_package(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir => plain.pop().then_some(())?,
            Component::Prefix(_) | Component::RootDir => return None,
        }
    }
    Some(plain)
}

/// Where the first `#[kernel]` in `tokens` stands.
fn kernel_attribute(tokens: &[Token]) -> Option<usize> {
    let spellings: [&[&str]; 2] = [
        &["#", "[", "kernel"],
        &["#", "[", "ptx_sys", ":", ":", "kernel"],
    ];
    let is_one = |&start: &usize| {
        spellings
            .iter()
            .any(|texts| starts_with(&tokens[start..], texts))
    };
    // A macro may be meant for a device module.
    let is_macro = starts_with(split_item(tokens).1, &["macro_rules"]);
    let start = (0..tokens.len()).find(is_one).filter(|_| !is_macro)?;
    Some(tokens[start].place.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(files: &[(&str, &str)]) -> Result<Option<Sources>> {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Sources::read(folder.path(), "src/main.rs".as_ref(), &["gpu".into()])
    }

    #[test]
    fn host_code_goes_and_lines_stay() {
        let main = "\u{FEFF}//! A } in a comment.\r\n#![forbid(unsafe_code)]\nuse rand::Rng;\n\
                    const BRACE: char = '{';\nconst S: S = S { a: \"mod gpu {\" };\n\
                    pub(crate) mod gpu { use glam::Vec3; #[cfg(test)] mod t { use ptx_host::X; } }\n\
                    fn main() { std::process::exit(0) }\n";
        let sources = copy(&[("src/main.rs", main)]).unwrap().unwrap();
        let lines = Vec::from_iter(sources.files[Path::new("src/main.rs")].lines());
        assert_eq!(lines[..5], [HEADER, "", "", "", ""]);
        assert_eq!(lines[5..], [main.lines().nth(5).unwrap()]);
        assert_eq!(Vec::from_iter(sources.names), ["glam"]);
    }

    #[test]
    fn modules_and_included_files_are_followed() {
        let sources = copy(&[
            ("src/main.rs", "mod host; mod gpu;"),
            ("src/host.rs", "use rand::Rng;"),
            (
                "src/gpu.rs",
                "mod a { mod b; } #[path = \"../c.rs\"] mod c; #[cfg(test)] mod t;",
            ),
            (
                "src/gpu/a/b/mod.rs",
                "const T: &[u8] = include_bytes!(\"table\");",
            ),
            ("src/gpu/t.rs", "use rand::Rng;"),
            (
                "c.rs",
                "#[derive(bytemuck::Pod)] struct C; #[path = \"c.rs\"] mod again;",
            ),
        ]);
        let sources = sources.unwrap().unwrap();
        let paths = ["c.rs", "src/gpu/a/b/mod.rs", "src/gpu.rs", "src/main.rs"].map(Path::new);
        assert_eq!(Vec::from_iter(sources.files.keys()), paths);
        assert!(sources.files[paths[1]].contains(&format!("{:?}", sources.included[0])));
        assert!(sources.included[0].is_absolute() && sources.included[0].ends_with("a/b/table"));
        assert_eq!(Vec::from_iter(sources.names), ["bytemuck"]);
    }

    #[test]
    fn a_kernel_outside_the_device_modules_is_refused_at_its_line() {
        let error = copy(&[("src/main.rs", "mod gpu {}\n\n#[kernel]\nfn k() {}")]).err();
        assert!(
            error
                .unwrap()
                .to_string()
                .contains("main.rs:3: this kernel is not in a device")
        );
        assert!(copy(&[("src/main.rs", "mod other {}")]).unwrap().is_none());
    }
}
