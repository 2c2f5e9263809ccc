//! The headers behind `ptx-sys`, and how each is parsed.

use std::fs;
use std::path::Path;

use ptx_schema::function::Module;
use ptx_schema::{Target, TargetSet};
use ptx_toolchain::{Clang, Cuda};

use super::cpp::{Found, What};
use super::ledger::Ledger;
use super::lower;
use super::read::{Declarations, Reader, Unit, with_reader};
use super::rules::Rules;
use crate::output::{Error, Result};

/// Turns CUDA's attributes into annotations, which libclang keeps in plain C++, and declares the
/// little that the toolkit needs from the system.
const AS_NVCC: &str = "\
#define __GNUC_PREREQ(major, minor) 0
#define __GLIBC_PREREQ(major, minor) 0
#define __THROW
typedef long clock_t;
struct FILE;
#include <stddef.h>
namespace std { using ::size_t; struct nothrow_t; struct bad_alloc; enum class align_val_t : size_t; }
#include <crt/host_defines.h>
#undef __location__
#define __location__(place) __attribute__((annotate(#place)))
#include <cuda_runtime.h>
#include <cuda_fp4.h>
#include <math_constants.h>
#if __has_include(<crt/device_fp128_functions.h>)
#include <crt/device_fp128_functions.h>
#endif";

/// These are read as all but empty, so that no machine's C library shows in the result.
const SYSTEM_HEADERS: [&str; 13] = [
    "assert.h",
    "cmath",
    "cstdlib",
    "ctype.h",
    "features.h",
    "math.h",
    "new",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "time.h",
    "utility",
    "limits.h",
];

/// What the toolkit expects of `<cmath>`, which it includes after declaring these itself.
const CMATH: &str = "\
#define __NV_GLIBCXX_VERSION 120000
namespace std {
using ::abs, ::fabs, ::ceil, ::floor, ::sqrt, ::pow, ::log, ::log10, ::fmod, ::modf, ::exp, ::frexp,
    ::ldexp, ::asin, ::sin, ::sinh, ::acos, ::cos, ::cosh, ::atan, ::atan2, ::tan, ::tanh;
}
namespace __gnu_cxx { template <class, class> struct __promote_2; }";

/// An architecture older than every target, for which the headers still have what they removed.
const RETIRED_ARCHITECTURE: u16 = 60;

/// Where the headers are.
pub struct Sources<'a> {
    /// The toolkit.
    pub cuda: &'a Cuda,
    /// The folder that holds today's `cub`.
    pub cccl: &'a Path,
    /// The folder that holds a `cub` from before CCCL 3.
    pub old_cub: &'a Path,
    /// libclang, whose own CUDA header is read too.
    pub clang: &'a Clang,
}

pub(super) fn rules() -> Result<Vec<Rules>> {
    macro_rules! data {
        ($($name:literal)*) => {
            [$(($name, include_str!(concat!("../../data/api/", $name, ".txt")))),*]
        };
    }
    let files =
        data!("vector" "math" "simd" "intrinsics" "fp16" "bf16" "fp8" "fp6" "fp4" "texture" "cub");
    let parse = |(name, text)| Rules::parse(name, &format!("generator/data/api/{name}.txt"), text);
    files.into_iter().map(parse).collect()
}

impl Sources<'_> {
    /// Every declaration in the headers that `rules` take from.
    pub(super) fn declarations(&self, rules: &[Rules]) -> Result<Vec<Found>> {
        let wanted = |header: &str, _: &Path| rules.iter().any(|module| module.reads(header));
        let instances = rules.iter().flat_map(|module| module.instances.clone());
        let (of_cub, others): (Vec<_>, Vec<_>) = instances.partition(|i| i.starts_with("cub::"));
        let mut architectures: Vec<_> = Target::ALL.iter().rev().map(|t| t.number()).collect();
        architectures.dedup();
        architectures.push(RETIRED_ARCHITECTURE);
        with_reader(self.clang, |reader| {
            let mut found = as_nvcc(
                self.cuda,
                self.clang,
                reader,
                &wanted,
                &others,
                &architectures,
            )?;
            let own = self.clang.resource_dir().join("include");
            found.extend(self.as_clang(reader, &[self.cccl, &own], &wanted, &of_cub)?);
            found.extend(self.as_clang(reader, &[self.old_cub], &wanted, &[])?);
            Ok(found)
        })
    }

    /// The headers below `roots`, in clang's CUDA mode. The first of them holds `cub`.
    fn as_clang(
        &self,
        reader: &Reader,
        roots: &[&Path],
        wanted: &dyn Fn(&str, &Path) -> bool,
        instances: &[String],
    ) -> Result<Vec<Found>> {
        let mut arguments = vec![format!("-I{}", roots[0].display())];
        arguments.extend(
            self.clang
                .cuda_arguments(self.cuda, Target::SM_90A)
                .map_err(Error::new)?,
        );
        let unit = Unit {
            source: "#include <cub/util_ptx.cuh>".to_owned(),
            arguments,
            roots: roots.iter().map(|root| root.to_path_buf()).collect(),
            wanted,
            bodies: false,
            is_users: false,
        };
        let mut found = Declarations::default();
        reader.read(&unit, TargetSet::ALL, &mut found)?;
        if !instances.is_empty() {
            reader.macros(&unit, &mut found)?;
            reader.instances(&unit, instances, &mut found.all)?;
        }
        Ok(found.all)
    }
}

/// The toolkit's headers as nvcc sees them, on each of `architectures`. clang's CUDA mode would put
/// its own headers in the place of many.
fn as_nvcc(
    cuda: &Cuda,
    clang: &Clang,
    reader: &Reader,
    wanted: &dyn Fn(&str, &Path) -> bool,
    instances: &[String],
    architectures: &[u16],
) -> Result<Vec<Found>> {
    let failed = |cause| Error::new(format!("cannot write a temporary file: {cause}"));
    let system = tempfile::tempdir().map_err(failed)?;
    for name in SYSTEM_HEADERS {
        let text = if name == "cmath" { CMATH } else { "" };
        fs::write(system.path().join(name), text).map_err(failed)?;
    }
    let version = cuda.version();
    let unit = |architecture: u16| {
        let fixed = "--no-default-config --target=x86_64-linux-gnu -xc++ -std=c++17 -nostdinc \
                -D__CUDACC__ -D__NVCC__ -D__NV_NO_HOST_COMPILER_CHECK \
                -D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__";
        let mut arguments: Vec<_> = fixed.split(' ').map(String::from).collect();
        arguments.extend([
            format!("-D__CUDA_ARCH__={architecture}0"),
            format!("-D__CUDA_ARCH_LIST__={architecture}0"),
            format!("-D__CUDACC_VER_MAJOR__={}", version.major),
            format!("-D__CUDACC_VER_MINOR__={}", version.minor),
            format!("-I{}", system.path().display()),
            format!("-I{}", cuda.include().display()),
            format!("-I{}", cuda.cccl().display()),
            format!("-I{}", clang.resource_dir().join("include").display()),
        ]);
        Unit {
            source: AS_NVCC.to_owned(),
            arguments,
            roots: vec![cuda.include().to_owned()],
            wanted,
            bodies: false,
            is_users: false,
        }
    };
    let mut found = Declarations::default();
    for &architecture in architectures {
        let targets = TargetSet::ALL.iter().filter(|t| t.number() == architecture);
        reader.read(&unit(architecture), targets.collect(), &mut found)?;
    }
    // Only the types are wanted of one architecture.
    if architectures.len() > 1 {
        let unit = unit(Target::SM_90A.number());
        reader.macros(&unit, &mut found)?;
        reader.instances(&unit, instances, &mut found.all)?;
    }
    Ok(found.all)
}

/// The modules of `ptx-sys` with nothing but their types, for other crates' bindings to use.
pub(super) fn types(cuda: &Cuda, clang: &Clang, reader: &Reader) -> Result<Vec<Module>> {
    let rules = rules()?;
    let wanted = |header: &str, _: &Path| rules.iter().any(|module| module.reads(header));
    let mut found = as_nvcc(
        cuda,
        clang,
        reader,
        &wanted,
        &[],
        &[Target::SM_90A.number()],
    )?;
    found.retain(|each| matches!(each.what, What::Record(_) | What::Enum(..)));
    Ok(lower::bind(&found, &rules, &[], &mut Ledger::default()).modules)
}
