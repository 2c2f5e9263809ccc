//! libclang and clang's own headers.

use std::fs;
use std::path::{Path, PathBuf};

use ptx_schema::Target;

use crate::cuda::Cuda;
use crate::error::{Error, Result};
use crate::file::write_atomically;
use crate::install::Package;
use crate::tools::Tools;

/// Older releases cannot read CUDA 13's headers.
const OLDEST_MAJOR: u32 = 22;

/// libclang, with the headers that belong to it.
#[derive(Clone, Debug)]
pub struct Clang {
    library: PathBuf,
    resource_dir: PathBuf,
    major: u32,
    /// Stands in for a header of cuRAND that clang's CUDA prelude includes.
    stub_header: PathBuf,
}

impl Clang {
    fn at(prefix: &Path, stub_header: &Path) -> Result<Self> {
        let children = |folder: PathBuf| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| (entry.file_name().display().to_string(), entry.path()))
        };
        let lacks = |what| Error::Invalid(format!("{} has no {what}", prefix.display()));
        let libraries = || ["lib", "lib64"].map(|name| prefix.join(name)).into_iter();
        let (major, resource_dir) = (libraries().flat_map(|lib| children(lib.join("clang"))))
            .filter(|(_, path)| path.join("include/__clang_cuda_intrinsics.h").is_file())
            .filter_map(|(name, path)| Some((name.split('.').next()?.parse().ok()?, path)))
            .max()
            .filter(|(major, _)| *major >= OLDEST_MAJOR)
            .ok_or_else(|| lacks(format!("headers of clang {OLDEST_MAJOR} or later")))?;
        let versioned = format!("libclang-{major}.so");
        let (_, library) = (libraries().flat_map(children))
            .filter(|(name, _)| name.starts_with("libclang.so") || name.starts_with(&versioned))
            .min()
            .ok_or_else(|| lacks("libclang".into()))?;
        Ok(Clang {
            library,
            resource_dir,
            major,
            stub_header: stub_header.to_owned(),
        })
    }

    /// The shared library, as `LIBCLANG_PATH` wants it.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The folder for `-resource-dir`. Its `include` holds `__clang_cuda_intrinsics.h`.
    pub fn resource_dir(&self) -> &Path {
        &self.resource_dir
    }

    /// The major version.
    pub fn major(&self) -> u32 {
        self.major
    }

    /// The arguments with which libclang reads C or C++ for the host.
    pub fn host_arguments(&self) -> Vec<String> {
        vec![
            "--no-default-config".into(),
            "--gcc-toolchain=/usr".into(),
            "--sysroot=/".into(),
            format!("--target={}-linux-gnu", std::env::consts::ARCH),
            format!("-resource-dir={}", self.resource_dir.display()),
        ]
    }

    /// The arguments with which libclang reads CUDA C++ for the device.
    pub fn cuda_arguments(&self, cuda: &Cuda, target: Target) -> Result<Vec<String>> {
        write_atomically(&self.stub_header, "")?;
        let stubs = self.stub_header.parent().unwrap_or(&self.stub_header);
        let mut arguments = self.host_arguments();
        arguments.extend(["-xcuda", "--cuda-device-only", "-std=c++17"].map(String::from));
        arguments.extend([
            format!("--cuda-gpu-arch={target}"),
            format!("--cuda-path={}", cuda.root().display()),
            format!("-I{}", cuda.cccl().display()),
            format!("-I{}", cuda.include().display()),
            format!("-idirafter{}", stubs.display()),
        ]);
        Ok(arguments)
    }
}

impl Tools {
    /// libclang. Release 22 and later fit.
    #[doc(hidden)]
    pub fn clang(&self) -> Result<Clang> {
        let package = Package {
            title: "libclang 22.1 (600 MB)".into(),
            folder: "clang-22.1.5".into(),
            conda: vec!["clang-22=22.1.5".into(), "libclang=22.1.6".into()],
            with_dependencies: true,
            wheels: &[],
            by_hand: "install clang and libclang 22 and set LIBCLANG_PATH, \
                      which serves for everything but regenerating the checked-in files",
        };
        let named = self.variable("LIBCLANG_PATH").map(|path| {
            let path = Path::new(path);
            (path.to_owned(), if path.is_file() { 2 } else { 1 })
        });
        let on_path = ["clang".to_owned(), format!("clang-{OLDEST_MAJOR}")]
            .map(|name| Some((self.program(&name)?.canonicalize().ok()?, 2)));
        let prefixes = ([named].into_iter().chain(on_path).flatten())
            .filter_map(|(path, depth)| Some(path.ancestors().nth(depth)?.to_owned()));
        let stub_header = self.cache()?.path("clang-stubs/curand_mtgp32_kernel.h");
        self.find(&package, prefixes, |prefix| Clang::at(prefix, &stub_header))
    }
}
