//! Releases of the CUDA toolkit.

use std::fmt;

use ptx_schema::PtxVersion;

/// A release of the toolkit, such as 13.5.37.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CudaVersion {
    /// The 13 of 13.5.37.
    pub major: u32,
    /// The 5 of 13.5.37.
    pub minor: u32,
    /// The 37 of 13.5.37.
    pub patch: u32,
}

impl CudaVersion {
    /// The release that the checked-in bindings come from.
    pub const PINNED: CudaVersion = CudaVersion {
        major: 13,
        minor: 5,
        patch: 37,
    };

    /// Reads what one of the toolkit's programs prints for `--version`.
    pub(crate) fn from_banner(text: &str) -> Option<Self> {
        let (_, rest) = text.split_once(", V")?;
        let mut numbers = rest.split_whitespace().next()?.split('.');
        let mut next = || numbers.next()?.parse().ok();
        Some(CudaVersion {
            major: next()?,
            minor: next()?,
            patch: next()?,
        })
    }

    /// The newest PTX that it assembles.
    #[doc(hidden)]
    pub fn ptx(self) -> PtxVersion {
        match self.major {
            12 => PtxVersion::OLDEST,
            major => PtxVersion {
                major: major.saturating_sub(4) as u8,
                minor: self.minor as u8,
            },
        }
    }

    /// The first release that assembles `version`, which is 9.0 or later, as `13.1`.
    #[doc(hidden)]
    pub fn first_with(version: PtxVersion) -> String {
        format!("{}.{}", u32::from(version.major) + 4, version.minor)
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
