//! Where else the preprocessor may have looked for the headers that it read.
//!
//! It reports only the files that it found. A new header of the same name, in a folder that is
//! searched earlier, would take one's place. So every place where one could appear is an input too.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;

use crate::inputs::Inputs;

/// The options that may have their folder attached, as in `-Iinclude`.
const FOLDER_OPTIONS: [&str; 5] = ["-I", "-isystem", "-iquote", "-idirafter", "@"];

/// The paths that the flags and variables in `texts` may name, from `base`: folders, whether or not
/// they exist, and files. A file may be one of options, whose words count too.
pub fn named_paths(texts: Vec<String>, base: &Path) -> BTreeSet<PathBuf> {
    let (mut pending, mut paths) = (texts, BTreeSet::new());
    while let Some(text) = pending.pop() {
        let words = text.split([' ', '\n', '\t', '=', ',', ':', '"', '\'']);
        for word in words.chain([&*text]) {
            let attached = FOLDER_OPTIONS.iter().find_map(|o| word.strip_prefix(o));
            let name = attached.unwrap_or(word);
            if name.is_empty() || name.starts_with('-') || name.contains('\n') {
                continue;
            }
            let path = base.join(name);
            let is_header = path
                .extension()
                .is_some_and(|e| e.to_string_lossy().contains('h'));
            if paths.insert(path.clone()) && path.is_file() && !is_header {
                pending.extend(fs::read_to_string(path).ok());
            }
        }
    }
    paths
}

/// The inputs of a run that read `headers`, of which `own` are the user's, with flags that `named`
/// some paths. Beside them, the files that were in a place to be read but were not.
pub fn inputs(
    headers: &[PathBuf],
    own: &[PathBuf],
    named: BTreeSet<PathBuf>,
) -> (Inputs, Vec<PathBuf>) {
    // How a header was spelled is not reported, but it is some tail of its path.
    let mut names: BTreeSet<PathBuf> = headers.iter().flat_map(|path| tails(path)).collect();
    for header in own {
        let text = fs::read(header).unwrap_or_default();
        names.extend(optional_includes(&String::from_utf8_lossy(&text)));
    }
    let (mut inputs, mut passed_over) = (Inputs::default(), Vec::new());
    let beside_headers = own.iter().filter_map(|file| file.parent());
    let places: BTreeSet<_> = beside_headers.map(Path::to_owned).chain(named).collect();
    for place in places {
        if !place.is_dir() {
            inputs.add_optional(place);
            continue;
        }
        for name in &names {
            let mut path = place.clone();
            let is_absent = name.components().any(|component| {
                path.push(component);
                inputs.absent.contains(&path) || !path.exists()
            });
            match is_absent {
                true => drop(inputs.absent.insert(path)),
                false => passed_over.push(path),
            }
        }
    }
    (inputs, passed_over)
}

/// `c`, `b/c` and `a/b/c` for `/a/b/c`.
fn tails(path: &Path) -> Vec<PathBuf> {
    let is_relative = |c: &Component| matches!(c, Component::Normal(_) | Component::ParentDir);
    let parts: Vec<_> = path.components().filter(is_relative).collect();
    let tail = |start| parts[start..].iter().collect();
    (0..parts.len()).map(tail).collect()
}

/// The headers that `__has_include` asks for.
fn optional_includes(text: &str) -> Vec<PathBuf> {
    let calls = text.split("__has_include").skip(1);
    let arguments = calls.filter_map(|rest| Some(rest.split_once('(')?.1.split_once(')')?.0));
    let names = arguments.map(|name| name.trim().trim_matches(['<', '>', '"']));
    names.map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::write_atomically;

    #[test]
    fn every_place_where_a_header_could_appear_is_an_input() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        write_atomically(at("main.cu"), "#if __has_include(\"extra.h\")").unwrap();
        write_atomically(at("late/lib/a.h"), "").unwrap();
        write_atomically(at("early/lib/other.h"), "").unwrap();
        write_atomically(at("options"), "-isystem missing").unwrap();
        let flags = ["-Iearly", "-I", "late", "--options-file=options"];
        let named = named_paths(flags.map(String::from).into(), folder.path());
        let own = [at("main.cu"), at("late/lib/a.h")];
        let headers = [&own[..], &["/usr/include/math.h".into()]].concat();
        let (inputs, _) = inputs(&headers, &own, named);
        for name in ["early/lib/a.h", "lib", "late/math.h", "extra.h", "missing"] {
            assert!(inputs.absent.contains(&at(name)), "{name}");
        }
        assert_eq!(Vec::from_iter(inputs.files), [at("options")]);
    }
}
