//! Which version of PTX a module declares: the lowest that it needs, so that old drivers take it.
//!
//! Where ptxas runs, it decides. Otherwise the version is an upper bound from what is known: what
//! LLVM was allowed to emit, what `ptx!` has marked, and what ptxas once said of each shim.

use std::collections::BTreeSet;

use ptx_abi::driver;
use ptx_schema::{PtxVersion, Target};
use ptx_toolchain::ptxas::Report;
use ptx_toolchain::{Cuda, CudaVersion, Ptxas};

use crate::error::{Error, Result};
use crate::link::source_line;

const fn version(major: u8, minor: u8) -> PtxVersion {
    PtxVersion { major, minor }
}

/// A version, and what needs it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Need {
    pub version: PtxVersion,
    pub cause: Option<String>,
}

impl Need {
    /// That of an empty module.
    pub fn of_target(target: Target) -> Need {
        let version = target.first_version();
        let cause = Some(format!("the target {target}"));
        Need { version, cause }
    }

    /// What `ptx` says of itself.
    pub fn declared(ptx: &str) -> Option<Need> {
        let ((major, minor), cause) = driver::version_of(ptx)?;
        let (version, cause) = (version(major, minor), cause.map(String::from));
        Some(Need { version, cause })
    }

    /// The later of the two, or this one if they are alike.
    pub fn or_later(self, other: Option<Need>) -> Need {
        other.filter(|o| o.version > self.version).unwrap_or(self)
    }

    /// `ptx`, declaring this.
    pub fn declare(&self, ptx: &str) -> String {
        let PtxVersion { major, minor } = self.version;
        driver::with_version(ptx, (major, minor), self.cause.as_deref())
    }

    /// The need of the last of `lines`, which is `statement`.
    fn of_statement(version: PtxVersion, statement: &str, ptx: &str, lines: &[&str]) -> Need {
        let mut words = statement
            .split([' ', '\t', ';', ',', '{'])
            .filter(|w| !w.is_empty());
        let first = words
            .find(|word| !word.starts_with('@'))
            .unwrap_or_default();
        // A declaration needs its version for one of its later words.
        let what = if first.starts_with('.') || first.starts_with("mov") {
            statement.trim()
        } else {
            first
        };
        let what: String = what.chars().take(80).collect();
        let place = source_line(ptx, lines).filter(|_| !first.starts_with('.'));
        let place = place.map(|place| format!(" at {}", place.trim_end_matches([':', ' '])));
        let cause = Some(format!("`{what}`{}", place.unwrap_or_default()));
        Need { version, cause }
    }
}

/// The version that LLVM may use: that of CUDA 12.2, or one with the widest loads on later GPUs.
pub(crate) fn for_llvm(target: Target) -> PtxVersion {
    let usual = if target.number() < 100 {
        version(8, 2)
    } else {
        version(8, 8)
    };
    usual.max(Need::of_target(target).version)
}

/// What the target and the marked instructions of rustc's module need. The toolkit must have it.
pub(crate) fn marked(ptx: &str, target: Target, cuda: Option<&Cuda>) -> Result<Need> {
    let marks = ptx
        .match_indices(PtxVersion::MARK)
        .filter_map(|(at, mark)| {
            let (version, _) = ptx[at + mark.len()..].split_once(' ')?;
            Some((PtxVersion::parse(version)?, std::cmp::Reverse(at)))
        });
    let latest = marks.max().map(|(version, at)| {
        let earlier: Vec<_> = ptx[..at.0].lines().collect();
        let statement = earlier.last().and_then(|line| line.rsplit(';').nth(1));
        Need::of_statement(version, statement.unwrap_or_default(), ptx, &earlier)
    });
    match (Need::of_target(target).or_later(latest), cuda) {
        (Need { version, cause }, Some(cuda)) if version > cuda.version().ptx() => {
            let what = format!("{} is PTX {version}, which", cause.unwrap_or_default());
            Err(cuda.lacks(&what, &CudaVersion::first_with(version)).into())
        }
        (need, _) => Ok(need),
    }
}

/// A version that is enough for rustc's module, which has this `assembly` of the user's.
pub(crate) fn upper_bound(
    target: Target,
    assembly: &BTreeSet<String>,
    cuda: Option<&Cuda>,
) -> Need {
    let is_code = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
    let mut unmarked = assembly
        .iter()
        .filter(|text| !text.contains(PtxVersion::MARK));
    if !unmarked.any(|text| text.lines().any(is_code)) {
        return Need {
            version: for_llvm(target),
            cause: None,
        };
    }
    // An `asm!` may need more, but a newer version would keep the module from most drivers.
    let usual = PtxVersion::CUDA_13;
    let usual = cuda.map_or(usual, |cuda| cuda.version().ptx().min(usual));
    Need {
        version: usual.max(target.first_version()),
        cause: Some("an `asm!` that ptxas has not checked".into()),
    }
}

/// Runs ptxas under rising versions from `need` on, until it takes the module or has no later one.
/// Gives the module as it was last tried.
pub(crate) fn lowest(
    ptxas: &Ptxas,
    cuda: &Cuda,
    ptx: &str,
    mut need: Need,
) -> Result<(String, Report)> {
    let newest = cuda.version().ptx();
    loop {
        let ptx = need.declare(ptx);
        let report = ptxas.run(&ptx)?;
        if report.cubin.is_some() || need.version >= newest {
            return Ok((ptx, report));
        }
        let asked = report
            .messages
            .iter()
            .filter_map(|m| Some((m.required_version()?, m.line)));
        need = match asked.max().filter(|(version, _)| *version > need.version) {
            Some((version, line)) => {
                let earlier: Vec<_> = ptx.lines().take(line.unwrap_or(0)).collect();
                match earlier.last() {
                    Some(statement) => Need::of_statement(version, statement, &ptx, &earlier),
                    None => Need {
                        version,
                        cause: None,
                    },
                }
            }
            // It names no version for a few features, such as parameters beyond 4 KiB.
            None if need.version < version(8, 2) => Need {
                version: version(8, 2),
                cause: None,
            },
            None => Need {
                version: newest,
                cause: None,
            },
        };
    }
}

/// Adds the likely cause to the complaints of a ptxas that is older than the catalogue.
pub(crate) fn explain(mut error: Error, cuda: &Cuda) -> Error {
    let pinned = CudaVersion::PINNED.ptx();
    if let Error::Program { output, .. } = &mut error
        && cuda.version().ptx() < pinned
    {
        *output += &format!(
            "\nThis is the ptxas of CUDA {}. What `ptx!` takes and it refuses needs a later one, at most {}.",
            cuda.version(),
            CudaVersion::first_with(pinned)
        );
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptxas_agrees_on_the_first_version_of_each_target() {
        let cuda = ptx_toolchain::Tools::pinned().cuda().unwrap();
        for &target in Target::ALL {
            let ptxas = Ptxas::new(&cuda, target);
            let takes = |version: PtxVersion| {
                ptxas
                    .assemble(&format!(".version {version}\n.target {target}\n.address_size 64\n.entry k() {{ ret; }}"))
                    .is_ok()
            };
            let first = Need::of_target(target).version;
            let before = match first.minor {
                0 => version(first.major - 1, if first.major == 7 { 5 } else { 8 }),
                minor => version(first.major, minor - 1),
            };
            // ptxas takes sm_88 under older versions too, but no driver before 580 knows it.
            let is_first = !takes(before) || target == Target::SM_88;
            assert!(takes(first) && is_first, "{target}");
        }
    }
}
