//! An edit of the kernel crate alone is compiled without Cargo, to the same effect. `stale` has more
//! kinds of input.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ptx_build::tools::Tools;
use ptx_build::{Build, Compiled, ResourceCheck, Target};
use ptx_tests::emulate;
use ptx_toolchain::write_atomically;
use tempfile::TempDir;

use crate::{assert_has, write_program};

const SECRET: &str = "a-token-of-the-user";

struct Project {
    folder: TempDir,
    variables: Vec<(&'static str, &'static str)>,
}

impl Project {
    /// Its dependency is in another workspace, and inherits its version.
    fn new() -> Project {
        let project = Project {
            folder: tempfile::tempdir().unwrap(),
            variables: vec![("TOKEN", SECRET), ("CARGO_INCREMENTAL", "1")],
        };
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let dependency = "[dependencies]\ncommon.path = '../other/common'\n[workspace]";
        project.write("kernels/Cargo.toml", &(package("kernels") + dependency));
        let inherited = package("common") + "description.workspace = true";
        project.write("other/common/Cargo.toml", &inherited);
        project.describe("one");
        project.write(
            "other/common/src/lib.rs",
            "#![no_std] pub const VALUE: usize = env!(\"CARGO_PKG_DESCRIPTION\").len(); fn idle() {}",
        );
        let script = format!(
            "[ $1 = rustc ] && touch '{}'\nexec '{}' \"$@\"",
            project.path("ran").display(),
            env!("CARGO")
        );
        write_program(&project.path("cargo"), &script);
        // The first build writes the lock file, and so leaves no recipe.
        for value in ["0", "1"] {
            project.store(value);
            assert!(project.build().1);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        write_atomically(self.path(name), text).unwrap();
    }

    fn describe(&self, text: &str) {
        let manifest = format!("[workspace]\nmembers = ['common']\npackage.description = '{text}'");
        self.write("other/Cargo.toml", &manifest);
    }

    fn store(&self, value: &str) {
        let kernel = r#"#[unsafe(no_mangle)] pub extern "ptx-kernel" fn k(out: &mut usize)"#;
        let text = format!("#![no_std]\n{kernel} {{ *out = {value}; }}");
        self.write("kernels/src/lib.rs", &text);
    }

    /// The result, and whether Cargo ran.
    fn build_in(&self, target_dir: &str) -> (ptx_build::Result<Compiled>, bool) {
        let own = (self.variables.iter()).map(|(name, value)| (name.into(), value.into()));
        let cargo = ("CARGO".into(), self.path("cargo").into());
        let build = Build::new(self.path("kernels"))
            .tools(Tools::from_variables(
                env::vars_os().chain(own).chain([cargo]),
            ))
            .target_dir(self.path(target_dir))
            .resource_check(ResourceCheck::Off);
        let result = build.target(Target::SM_90A).compile();
        (result, fs::remove_file(self.path("ran")).is_ok())
    }

    /// What the kernel stores, and whether Cargo ran.
    fn build(&self) -> (u64, bool) {
        let (compiled, has_run) = self.build_in("target");
        let ptx = compiled.unwrap_or_else(|error| panic!("{error}"));
        (emulate::<u64>(ptx.ptx(), "k", 1, 1)[0], has_run)
    }
}

#[test]
fn edits_of_the_kernel_crate_need_no_cargo() {
    let mut project = Project::new();
    assert_eq!(project.build(), (1, false));
    project.store("2");
    assert_eq!(project.build(), (2, false));

    // A file that is new to the crate, and is then replaced by an older one.
    project.store(r#"include!("value")"#);
    for (text, value) in [("3", 3), ("4", 4)] {
        project.write("kernels/src/value", text);
        let file = fs::File::open(project.path("kernels/src/value")).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
        assert_eq!(project.build(), (value, false));
    }

    // Cargo, incremental or not, makes the same of it.
    project.store(r#"{ fn f() -> usize { 5 } let idle = option_env!("NEW"); f() }"#);
    let quick = project.build_in("target").0.unwrap();
    project.variables.push(("CARGO_INCREMENTAL", "0"));
    let clean = project.build_in("clean").0.unwrap();
    assert_eq!(quick.ptx(), clean.ptx());
    assert_eq!(quick.inputs(), clean.inputs());
    assert_eq!(quick.warnings(), clean.warnings());
    assert_has(quick.warnings(), &["function `idle`", "variable: `idle`"]);
    assert!(project.path("target/incremental").exists());
    assert!(!project.path("clean/incremental").exists());
}

#[test]
fn an_error_is_shown_until_it_is_mended() {
    let project = Project::new();
    project.store("true");
    for _ in 0..2 {
        let (result, has_run) = project.build_in("target");
        let error = result.unwrap_err().to_string();
        assert_has(&error, &["mismatched types", "src/lib.rs:2:"]);
        assert!(!has_run && !error.contains('\x1b'), "{error}");
    }
    project.store("6");
    assert_eq!(project.build(), (6, false));
}

#[test]
fn any_other_change_goes_to_cargo() {
    let mut project = Project::new();
    project.store(r#"common::VALUE + option_env!("NEW").map_or(0, str::len)"#);
    assert_eq!(project.build(), (3, false));
    project.describe("three");
    assert_eq!(project.build(), (5, true));
    project.variables.push(("NEW", "xx"));
    assert_eq!(project.build(), (7, true));
    let script = r#"fn main() { println!("cargo::rustc-env=NEW=xxxx"); }"#;
    project.write("kernels/build.rs", script);
    assert_eq!(project.build(), (9, true));
    fs::remove_dir_all(project.path("target/nvptx64-nvidia-cuda")).unwrap();
    assert_eq!(project.build(), (9, true));
}

#[test]
fn a_recipe_holds_no_secret_and_may_be_lost() {
    let project = Project::new();
    let mut recipes = fs::read_dir(project.path("target/recipes")).unwrap();
    let recipe = recipes.next().unwrap().unwrap().path();
    let text = fs::read_to_string(&recipe).unwrap();
    assert!(text.contains("CARGO_PKG_NAME") && !text.contains(SECRET));
    fs::write(recipe, &text[..text.len() / 2]).unwrap();
    project.store("8");
    assert_eq!(project.build(), (8, true));
}

#[test]
fn a_package_is_looked_at_again_once_its_crates_or_manifest_change() {
    let project = Project::new();
    let manifest = fs::read_to_string(project.path("kernels/Cargo.toml")).unwrap();
    let modules = "\n[package.metadata.ptx]\ndevice-modules = ['gpu']";
    project.write("kernels/Cargo.toml", &(manifest + modules));
    let error = project.build_in("target").0.unwrap_err().to_string();
    assert_has(&error, &["neither src/lib.rs nor src/main.rs declares"]);

    let kernel = r#"#[unsafe(no_mangle)] pub extern "ptx-kernel" fn k(out: &mut u64) { *out = 9 }"#;
    let program = format!("mod gpu {{ {kernel} }}\nfn main() {{}}");
    project.write("kernels/src/main.rs", &program);
    assert_eq!(project.build(), (9, true));
}

#[test]
fn a_file_that_is_deleted_during_a_build_is_missed_in_the_next() {
    let project = Project::new();
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=data");
        let count = std::fs::read_dir("data").unwrap().count();
        println!("cargo::rustc-env=COUNT={}", "x".repeat(count));
    }"#;
    project.write("kernels/build.rs", script);
    project.write("kernels/data/first", "");
    project.write("kernels/data/second", "");
    project.store(r#"env!("COUNT").len()"#);
    let (cargo, file) = (env!("CARGO"), project.path("kernels/data/second"));
    let (ran, file) = (project.path("ran"), file.display());
    let deleting = format!(
        "[ $1 = rustc ] && touch '{}' && '{cargo}' \"$@\" && exec rm -f '{file}'\nexec '{cargo}' \"$@\"",
        ran.display()
    );
    write_program(&project.path("cargo"), &deleting);
    assert_eq!(project.build(), (2, true));
    assert_eq!(project.build(), (1, true));
}
