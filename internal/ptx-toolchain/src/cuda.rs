//! NVIDIA's tools and headers.

use std::fmt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use ptx_schema::Target;

use crate::cuda_version::CudaVersion;
use crate::error::{Error, Result};
use crate::install::Package;
use crate::process::stdout;
use crate::tools::{Policy, Tools, folder_holding};

/// Where programs lie in a system or conda installation, and in NVIDIA's wheels.
pub(crate) const PROGRAM_FOLDERS: &[&str] = &["bin", "nvidia/cu13/bin"];
const INCLUDE_FOLDERS: &[&str] = &[
    "targets/x86_64-linux/include",
    "targets/sbsa-linux/include",
    "include",
    "nvidia/cuda_cccl/include",
    "nvidia/cu13/include",
];

/// A CUDA toolkit: the compilers and their headers.
#[derive(Clone, Debug)]
pub struct Cuda {
    bin: PathBuf,
    include: PathBuf,
    cccl: PathBuf,
    version: CudaVersion,
}

impl Cuda {
    /// The toolkit in `folder`, whatever its version.
    pub fn at(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = path::absolute(&folder)?;
        let nvcc = folder_holding(&folder, PROGRAM_FOLDERS, "nvcc")?.join("nvcc");
        // nvcc finds its parts from where it really lies.
        let nvcc = fs::canonicalize(nvcc)?;
        let root = nvcc.ancestors().nth(2).unwrap_or(&folder);
        let include = folder_holding(root, INCLUDE_FOLDERS, "cuda_runtime.h")?;
        let own_folder = Some(include.join("cccl")).filter(|folder| folder.is_dir());
        Ok(Cuda {
            bin: folder_holding(root, &["bin"], "ptxas")?,
            cccl: own_folder.unwrap_or_else(|| include.clone()),
            include,
            version: program_version(&nvcc)?,
        })
    }

    /// The CUDA C++ compiler.
    pub fn nvcc(&self) -> PathBuf {
        self.bin.join("nvcc")
    }

    /// The PTX assembler.
    pub fn ptxas(&self) -> PathBuf {
        self.bin.join("ptxas")
    }

    /// The folder that holds `cuda_runtime.h`.
    pub fn include(&self) -> &Path {
        &self.include
    }

    /// The folder that holds `cuda/ptx` and `cub`.
    pub fn cccl(&self) -> PathBuf {
        self.cccl.clone()
    }

    /// The folder that holds `include` and `nvvm`, as clang's `--cuda-path` wants it.
    pub fn root(&self) -> &Path {
        self.include.parent().unwrap_or(&self.include)
    }

    /// nvcc's version.
    pub fn version(&self) -> CudaVersion {
        self.version
    }

    fn cccl_release(&self) -> Option<(u32, u32)> {
        let text = fs::read_to_string(self.cccl.join("cuda/std/__cccl/version.h")).ok()?;
        let (_, rest) = text.split_once("#define CCCL_VERSION ")?;
        let number: u32 = rest.split_whitespace().next()?.parse().ok()?;
        Some((number / 1_000_000, number / 1000 % 1000))
    }

    /// The error for `what`, which needs the toolkit `release`.
    #[doc(hidden)]
    pub fn lacks(&self, what: &str, release: &str) -> Error {
        Error::Toolkit {
            what: what.to_owned(),
            needed: format!("CUDA {release}"),
            found: format!("{self} in {}", self.root().display()),
        }
    }

    /// Fails if the toolkit is older than `target`.
    #[doc(hidden)]
    pub fn check_target(&self, target: Target) -> Result<()> {
        let first = target.first_version();
        match first <= self.version.ptx() {
            true => Ok(()),
            false => Err(self.lacks(&target.to_string(), &CudaVersion::first_with(first))),
        }
    }
}

impl fmt::Display for Cuda {
    /// Writes `CUDA 13.5.37 with CCCL 3.5`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}", self.version)?;
        match self.cccl_release() {
            Some((major, minor)) => write!(f, " with CCCL {major}.{minor}"),
            None => Ok(()),
        }
    }
}

/// `compute_90a` for `sm_90a`.
pub(crate) fn virtual_architecture(target: Target) -> String {
    target.to_string().replace("sm_", "compute_")
}

/// Asks one of the toolkit's programs for its release.
pub(crate) fn program_version(program: &Path) -> Result<CudaVersion> {
    CudaVersion::from_banner(&stdout(Command::new(program).arg("--version"))?)
        .ok_or_else(|| Error::Invalid(format!("{} names no version", program.display())))
}

pub(crate) fn check_supported(version: CudaVersion, place: &Path) -> Result<()> {
    if matches!((version.major, version.minor), (12, 9) | (13, _)) {
        return Ok(());
    }
    let place = place.display();
    let reason = format!("{place} is CUDA {version}, and 12.9 or 13.x is needed");
    Err(Error::Invalid(reason))
}

impl Tools {
    /// The CUDA toolkit. 12.9 and any 13.x fit, and `PTX_CCCL_DIR` replaces its CCCL.
    pub fn cuda(&self) -> Result<Cuda> {
        let package = Package {
            title: format!("the CUDA toolkit {} (130 MB)", CudaVersion::PINNED),
            folder: format!("cuda-{}", CudaVersion::PINNED),
            conda: Vec::new(),
            with_dependencies: false,
            wheels: &[
                "nvidia-cuda-nvcc==13.5.37",
                "nvidia-cuda-crt==13.5.37",
                "nvidia-nvvm==13.5.37",
                "nvidia-cuda-runtime==13.5.37",
                "nvidia-cuda-cccl==13.3.5.0.6",
            ],
            by_hand: "install CUDA 13 and set CUDA_HOME to its folder",
        };
        let mut cuda = self.find(&package, self.toolkit_folders("nvcc"), |folder| {
            self.consulted().add_optional(folder.join("bin/nvcc"));
            let cuda = Cuda::at(folder)?;
            check_supported(cuda.version, folder)?;
            folder_holding(&cuda.cccl(), &[""], "cuda/ptx")?;
            Ok(cuda)
        })?;
        self.consulted().files.insert(cuda.bin.clone());
        let named = self.variable("PTX_CCCL_DIR");
        if let Some(folder) = named.filter(|_| self.policy == Policy::Compatible) {
            let folder = path::absolute(folder)?;
            cuda.cccl = folder_holding(&folder, &[""], "cuda/ptx")
                .map_err(|cause| Error::Invalid(format!("PTX_CCCL_DIR: {cause}")))?;
        }
        Ok(cuda)
    }

    /// The include folder of cuRAND, which the pinned toolkit leaves out.
    #[doc(hidden)]
    pub fn curand(&self) -> Result<PathBuf> {
        let package = Package {
            title: "the headers of cuRAND 10.4.0.35".into(),
            folder: "curand-10.4.0.35".into(),
            conda: vec!["libcurand-dev=10.4.0.35".into()],
            with_dependencies: false,
            wheels: &["nvidia-curand==10.4.0.35"],
            by_hand: "install CUDA 13 with cuRAND and set CUDA_HOME to its folder",
        };
        self.find(&package, [], |folder| {
            folder_holding(folder, INCLUDE_FOLDERS, "curand_kernel.h")
        })
    }

    /// The ptxas of CUDA 12.2, which takes what driver 535 takes.
    #[doc(hidden)]
    pub fn old_ptxas(&self) -> Result<PathBuf> {
        let package = Package {
            title: "the ptxas of CUDA 12.2.140 (20 MB)".into(),
            folder: "ptxas-12.2.140".into(),
            conda: vec!["cuda-nvcc-tools=12.2.140".into()],
            with_dependencies: false,
            wheels: &["nvidia-cuda-nvcc-cu12==12.2.140"],
            by_hand: "copy the cache from a machine that has it",
        };
        self.find(&package, [], |folder| {
            Ok(folder_holding(folder, &["bin", "nvidia/cuda_nvcc/bin"], "ptxas")?.join("ptxas"))
        })
    }

    /// The include folder of CCCL 2.5, whose `cub/util_ptx.cuh` still has what CCCL 3 removed.
    #[doc(hidden)]
    pub fn old_cub(&self) -> Result<PathBuf> {
        let package = Package {
            title: "the CUB of CUDA 12.6.77 (16 MB)".into(),
            folder: "cub-12.6.77".into(),
            conda: vec!["cuda-cccl_linux-64=12.6.77".into()],
            with_dependencies: false,
            wheels: &["nvidia-cuda-cccl-cu12==12.6.77"],
            by_hand: "copy the cache from a machine that has it",
        };
        self.find(&package, [], |folder| {
            folder_holding(folder, INCLUDE_FOLDERS, "cub/util_ptx.cuh")
        })
    }

    /// The folder of CCCL 3.0, whose `cuda/ptx` has functions that later releases dropped.
    #[doc(hidden)]
    pub fn old_cccl(&self) -> Result<PathBuf> {
        let package = Package {
            title: "the CCCL of CUDA 13.0.85 (16 MB)".into(),
            folder: "cccl-13.0.85".into(),
            conda: vec!["cuda-cccl_linux-64=13.0.85".into()],
            with_dependencies: false,
            wheels: &["nvidia-cuda-cccl==13.0.85"],
            by_hand: "copy the cache from a machine that has it",
        };
        self.find(&package, [], |folder| {
            Ok(folder_holding(folder, INCLUDE_FOLDERS, "cccl/cuda/ptx")?.join("cccl"))
        })
    }

    pub(crate) fn toolkit_folders(&self, program: &str) -> impl Iterator<Item = PathBuf> {
        let named = ["CUDA_HOME", "CUDA_PATH"].map(|name| self.variable(name).map(PathBuf::from));
        let on_path = self.program(program).and_then(|path| {
            let real = path.canonicalize().ok()?;
            Some(real.ancestors().nth(2)?.to_owned())
        });
        named.into_iter().chain([on_path]).flatten()
    }
}
