//! The one call of a build script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, mem};

use ptx_toolchain::{key, write_atomically};

use crate::build::{Build, Compiled};
use crate::error::{Error, Result};
use crate::prebuilt::Prebuilt;
use crate::watch::watch;
use crate::{cargo, launchers};

impl Build {
    /// Compiles the crate for each target, writes its PTX and launchers to `OUT_DIR` for
    /// `ptx_host::include_kernels!`, and tells Cargo when to do so again.
    pub fn generate(mut self) -> Result<()> {
        let out = env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::Invalid("`generate` is for build scripts; elsewhere, use `compile`".into())
        })?;
        self.target_dir.get_or_insert_with(|| target_dir(&out));
        let folder = self
            .path
            .canonicalize()
            .ok()
            .map(|path| match path.is_dir() {
                true => path,
                false => path.with_file_name(""),
            });
        let package = env::var_os("CARGO_MANIFEST_DIR").and_then(|p| fs_err::canonicalize(p).ok());
        match package.filter(|package| Some(package) == folder.as_ref()) {
            Some(package) => self.generate_own(&package, &out),
            None => self.write(&self.compile_all()?, &out, false).map(drop),
        }
    }

    /// [`Build::generate`] for the package in `package`, whose own build script this is.
    fn generate_own(mut self, package: &Path, out: &Path) -> Result<()> {
        if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64") {
            // Another crate's kernels use this one. They get its functions, and no entry points.
            println!("cargo::rustc-env=PTX_OMIT_KERNELS=1");
            println!("cargo::rerun-if-env-changed=PTX_TARGET");
            return Ok(());
        }
        let settings = format!("{:?}", (&self.targets, self.panic, &self.rustc_flags));
        if mem::replace(&mut self.default_features, false) {
            let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
            self.features
                .extend(features.split_terminator(',').map(String::from));
        }
        let prebuilt = self.prebuilt.as_ref().map(|folder| Prebuilt {
            package,
            folder: package.join(folder),
            settings,
            features: &self.features,
        });
        let [is_for_docs, fills] = ["DOCS_RS", "PTX_PREBUILD"].map(|variable| {
            println!("cargo::rerun-if-env-changed={variable}");
            env::var_os(variable).is_some()
        });
        if let Some(prebuilt) = prebuilt.as_ref().filter(|p| is_for_docs || p.is_packaged()) {
            match prebuilt.restore(out) {
                Ok(read) => {
                    (read.iter()).for_each(|f| println!("cargo::rerun-if-changed={}", f.display()));
                    return Ok(());
                }
                Err(why) => println!("cargo::warning=the prebuilt kernels are not used: {why}"),
            }
        }
        if is_for_docs {
            // rustdoc checks no function's body, so it can do without launchers.
            let name = env::var("CARGO_PKG_NAME")
                .unwrap_or_default()
                .replace('-', "_");
            let source = launchers::source(&name, &[], true, &BTreeSet::new())?;
            return Ok(write_atomically(out.join(format!("{name}.rs")), source)?);
        }
        let builds = self.compile_all()?;
        let outputs = self.write(&builds, out, true)?;
        match (
            prebuilt.filter(|p| fills && !p.is_packaged()),
            &builds[0].share,
        ) {
            (Some(prebuilt), Some(share)) => {
                prebuilt.save(&outputs, &share.sources, &share.features)
            }
            (Some(_), None) => Err(Error::Invalid("`prebuilt` needs `device-modules`".into())),
            (None, _) => Ok(()),
        }
    }

    /// Writes the builds and their launchers to `out`, and gives those files.
    fn write(&self, builds: &[Compiled], out: &Path, is_own_package: bool) -> Result<Vec<PathBuf>> {
        let cache = self.tools.cache_dir()?;
        let mut inputs = self.tools.consulted().clone();
        builds
            .iter()
            .for_each(|build| inputs.extend(build.inputs.clone()));
        // What this script has fetched or written would look new in the next build.
        inputs
            .files
            .retain(|file| !file.starts_with(&cache) && !file.starts_with(out));
        // In a shared target folder, Cargo takes two projects of one name for the same.
        if !is_within_project(out)? {
            inputs.variables.insert("PWD".into());
        }
        // A script may build one crate more than once.
        let name = key([format!("{:?}", (&self.path, &self.targets, &self.features))]);
        watch(&inputs, &out.join(format!("absent-{name}")))?;

        let (mut shown, mut written) = (BTreeSet::new(), Vec::new());
        for build in builds {
            let ptx = out.join(launchers::ptx_file(build));
            build.write(&ptx)?;
            written.push(ptx);
            if let Some(cubin) = build.cubin() {
                let file = out.join(launchers::cubin_file(build));
                write_atomically(&file, cubin)?;
                written.push(file);
            }
            if shown.insert(build.warnings()) {
                build
                    .warnings()
                    .lines()
                    .for_each(|line| println!("cargo::warning={line}"));
            }
            for resources in build.resources().iter().filter(|_| self.report_resources) {
                println!("cargo::warning={} {resources}", build.target());
            }
        }
        let file = out.join(format!("{}.rs", builds[0].crate_name));
        let (root, indirect) = (&builds[0].crate_name, self.indirect_crates(builds)?);
        write_atomically(
            &file,
            launchers::source(root, builds, is_own_package, &indirect)?,
        )?;
        written.push(file);
        Ok(written)
    }

    /// The dependencies with kernels or statics that this package does not itself depend on.
    fn indirect_crates(&self, builds: &[Compiled]) -> Result<BTreeSet<String>> {
        let with_items = builds.iter().flat_map(|build| {
            let owns = |name: &str| {
                build
                    .records
                    .iter()
                    .any(|r| r.module.split("::").next() == Some(name))
            };
            build
                .dependencies
                .iter()
                .filter(move |(name, _)| owns(name))
        });
        let with_items = BTreeSet::from_iter(with_items);
        let Some(own) = env::var_os("CARGO_MANIFEST_PATH").filter(|_| !with_items.is_empty())
        else {
            return Ok(BTreeSet::new());
        };
        let workspace = cargo::metadata(&self.tools, own.as_ref())?;
        let package = workspace
            .packages
            .iter()
            .filter(|p| p.manifest_path == Path::new(&own));
        let direct = Vec::from_iter(package.flat_map(|package| &package.dependencies));
        let mut indirect = BTreeSet::new();
        for (name, manifest) in with_items {
            let table = fs_err::read_to_string(manifest)?
                .parse::<toml::Table>()
                .ok();
            let package = table
                .as_ref()
                .and_then(|t| t.get("package")?.get("name")?.as_str());
            if !direct
                .iter()
                .any(|d| Some(d.name.as_str()) == package && d.rename.is_none())
            {
                indirect.insert(name.clone());
            }
        }
        Ok(indirect)
    }
}

/// Whether `out` lies in this package's folder, or in that of its workspace.
fn is_within_project(out: &Path) -> Result<bool> {
    let here = env::current_dir()?;
    let mut projects = here
        .ancestors()
        .filter(|folder| folder.join("Cargo.toml").exists());
    Ok(projects.any(|project| out.starts_with(project)))
}

/// `ptx` in the outer build's target folder, so that every profile shares one device build.
fn target_dir(out: &Path) -> PathBuf {
    let is_root = |folder: &&Path| {
        ["CACHEDIR.TAG", ".rustc_info.json"]
            .iter()
            .any(|f| folder.join(f).exists())
    };
    // `OUT_DIR` is `<target>/[<triple>/]<profile>/build/<package>/out`.
    out.ancestors()
        .take(7)
        .find(is_root)
        .unwrap_or(out)
        .join("ptx")
}
