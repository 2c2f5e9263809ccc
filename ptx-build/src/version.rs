//! Which version of PTX a module declares.

use ptx_schema::PtxVersion;
use ptx_toolchain::{Cuda, CudaVersion};

use crate::error::{Error, Result};
use crate::link::source_line;

/// The version to generate code for: the pinned toolkit's, unless the one at hand is older. A later
/// one would only ask for a later driver.
pub(crate) fn baseline(cuda: Option<&Cuda>) -> PtxVersion {
    let pinned = CudaVersion::PINNED.ptx();
    cuda.map_or(pinned, |cuda| cuda.version().ptx().min(pinned))
}

/// The latest version that an instruction in `ptx` asks for. The toolkit must have it.
pub(crate) fn required(ptx: &str, cuda: Option<&Cuda>) -> Result<PtxVersion> {
    let marks = ptx
        .match_indices(PtxVersion::MARK)
        .filter_map(|(at, mark)| {
            let (version, _) = ptx[at + mark.len()..].split_once(' ')?;
            Some((PtxVersion::parse(version)?, at))
        });
    match (marks.max(), cuda) {
        (Some((version, at)), Some(cuda)) if version > cuda.version().ptx() => {
            let earlier: Vec<_> = ptx[..at].lines().collect();
            let statement = earlier.last().and_then(|line| line.rsplit(';').nth(1));
            let mut words = statement.unwrap_or_default().split_whitespace();
            let what = format!(
                "{}`{}` is PTX {version}, which",
                source_line(ptx, &earlier).unwrap_or_default(),
                words.find(|word| *word != "{").unwrap_or_default(),
            );
            Err(cuda.lacks(&what, &CudaVersion::first_with(version)).into())
        }
        (latest, _) => Ok(latest.map_or(PtxVersion::OLDEST, |(version, _)| version)),
    }
}

/// Adds the likely cause to the complaints of a ptxas that is older than the catalogue.
pub(crate) fn explain(mut error: Error, cuda: &Cuda) -> Error {
    let pinned = CudaVersion::PINNED.ptx();
    if let Error::Program { output, .. } = &mut error
        && cuda.version().ptx() < pinned
    {
        *output += &format!(
            "\nThis is the ptxas of CUDA {}. What `ptx!` takes and it refuses needs CUDA {}.",
            cuda.version(),
            CudaVersion::first_with(pinned)
        );
    }
    error
}
