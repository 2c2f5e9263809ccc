//! Installs a pinned package with whichever client the machine has.

use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::process::{announce, progress, run_with_progress};
use crate::tools::{Policy, Tools, folder_holding};

/// Something to install, in each client's words.
pub(crate) struct Package {
    /// For people.
    pub title: String,
    /// Its name in the cache, which changes with its pins.
    pub folder: String,
    pub conda: Vec<String>,
    /// Whether conda also installs what the packages depend on.
    pub with_dependencies: bool,
    pub wheels: &'static [&'static str],
    /// The other way to get it, as the end of a sentence.
    pub by_hand: &'static str,
}

const CONDA_CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];

impl Tools {
    /// The first of `candidates` that `open` accepts, or else the pinned copy. `open` also judges
    /// a fresh installation, so a broken one is never published.
    pub(crate) fn find<T>(
        &self,
        package: &Package,
        candidates: impl IntoIterator<Item = PathBuf>,
        open: impl Fn(&Path) -> Result<T>,
    ) -> Result<T> {
        let mut passed_over = Vec::new();
        if self.policy == Policy::Compatible {
            for candidate in candidates {
                match open(&candidate) {
                    Ok(tool) => return Ok(tool),
                    Err(reason) => passed_over.push(reason.to_string()),
                }
            }
        }
        let folder = self.install(package, passed_over, |folder| open(folder).map(drop))?;
        open(&folder).map_err(|cause| {
            let folder = folder.display();
            Error::Invalid(format!("{cause}\nDelete {folder} to install it afresh."))
        })
    }

    /// The package's folder in the cache. `attempts` says why no installed copy would do.
    fn install(
        &self,
        package: &Package,
        mut attempts: Vec<String>,
        verify: impl Fn(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let cache = self.cache()?;
        if let Some(folder) = cache.folder(&package.folder) {
            return Ok(folder);
        }
        if !self.downloads {
            self.consulted().absent.insert(cache.path(&package.folder));
            attempts.push("it is not in the cache, and downloads are off".into());
            return Err(package.missing(attempts));
        }
        cache.folder_or_fill(&package.folder, |folder| {
            attempts.iter().for_each(|reason| progress(reason));
            let installers = self.installers(package, folder);
            if installers.is_empty() {
                attempts.push(format!("none of {} is on PATH", package.clients()));
            }
            for mut installer in installers {
                announce(&format!(
                    "downloading {} into {} with {} (PTX_NO_DOWNLOAD=1 turns this off)",
                    package.title,
                    cache.path(&package.folder).display(),
                    installer.get_program().display(),
                ));
                match run_with_progress(&mut installer).and_then(|()| verify(folder)) {
                    Ok(()) => return Ok(()),
                    Err(reason) => attempts.push(reason.to_string()),
                }
                if folder.exists() {
                    fs::remove_dir_all(folder)?;
                }
            }
            Err(package.missing(attempts))
        })
    }

    /// Every way to install the package in `folder`, best first.
    fn installers(&self, package: &Package, folder: &Path) -> Vec<Command> {
        // `conda activate` leaves shell functions on PATH, and the programs in these variables.
        let activated = ["MAMBA_EXE", "CONDA_EXE"].map(|name| self.variable(name).map(Into::into));
        let mut clients: Vec<PathBuf> = Vec::new();
        let on_path = CONDA_CLIENTS.map(|name| self.program(name));
        for client in on_path.into_iter().chain(activated).flatten() {
            if !package.conda.is_empty() && !clients.contains(&client) {
                clients.push(client);
            }
        }
        let conda = clients.iter().map(|client| {
            let mut command = self.command(client);
            command.args(["create", "--yes", "--prefix"]).arg(folder);
            command.args(["--override-channels", "--channel", "conda-forge"]);
            command.args((!package.with_dependencies).then_some("--no-deps"));
            command.args(&package.conda);
            command
        });
        let pip = match (&package.conda[..], package.wheels) {
            (_, []) => None,
            ([], _) => self.pip().or_else(|| self.pip_from_conda()),
            _ => self.pip(),
        };
        let pip = pip.map(|mut command| {
            command.args(["install", "--no-deps", "--only-binary=:all:", "--target"]);
            command.arg(folder).args(package.wheels);
            command
        });
        conda.chain(pip).collect()
    }

    fn pip(&self) -> Option<Command> {
        if let Some(pip) = self.program("pip3").or_else(|| self.program("pip")) {
            return Some(self.command(pip));
        }
        let mut command = self.command(self.program("python3")?);
        command.args(["-m", "pip"]);
        Some(command)
    }

    /// For what comes only as wheels, on a machine that has only a conda client.
    fn pip_from_conda(&self) -> Option<Command> {
        let package = Package {
            title: "pip".into(),
            folder: "pip".into(),
            conda: vec!["pip".into()],
            with_dependencies: true,
            wheels: &[],
            by_hand: "install Python",
        };
        let found = self.find(&package, [], |folder| {
            folder_holding(folder, &["bin"], "pip")
        });
        Some(self.command(found.ok()?.join("pip")))
    }
}

impl Package {
    fn clients(&self) -> String {
        let pip = if self.wheels.is_empty() { "" } else { ", pip" };
        format!("{}{pip}", CONDA_CLIENTS.join(", "))
    }

    pub fn missing(&self, attempts: Vec<String>) -> Error {
        let advice = match self.conda.is_empty() && self.wheels.is_empty() {
            true => format!("To get it, {}.", self.by_hand),
            false => format!(
                "A build downloads it if one of {} is on PATH and PTX_NO_DOWNLOAD is not set. Or {}.",
                self.clients(),
                self.by_hand
            ),
        };
        Error::MissingTool {
            tool: self.title.clone(),
            attempts,
            advice,
        }
    }
}
