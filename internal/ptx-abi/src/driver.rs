//! What a module needs of the driver.
//!
//! A build says, in a comment on the line of `.version`, what made the module need that version:
//!
//! ```text
//! .version 8.6 // for `st.bulk` at src/lib.rs:7
//! ```

const CAUSE: &str = " // for ";

/// Each version of PTX from 7.0 on, the first CUDA release that has it, and that release's driver.
const RELEASES: [((u8, u8), &str, u32); 21] = [
    ((7, 0), "11.0", 450),
    ((7, 1), "11.1", 455),
    ((7, 2), "11.2", 460),
    ((7, 3), "11.3", 465),
    ((7, 4), "11.4", 470),
    ((7, 5), "11.5", 495),
    ((7, 6), "11.6", 510),
    ((7, 7), "11.7", 515),
    ((7, 8), "11.8", 520),
    ((8, 0), "12.0", 525),
    ((8, 1), "12.1", 530),
    ((8, 2), "12.2", 535),
    ((8, 3), "12.3", 545),
    ((8, 4), "12.4", 550),
    ((8, 5), "12.5", 555),
    ((8, 6), "12.7", 565),
    ((8, 7), "12.8", 570),
    ((8, 8), "12.9", 575),
    ((9, 0), "13.0", 580),
    ((9, 1), "13.1", 590),
    ((9, 2), "13.2", 595),
];

/// The release of CUDA that a driver belongs to, as `cuDriverGetVersion` gives it: 12020 for 12.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DriverVersion(pub u32);

impl DriverVersion {
    /// Whether it loads the cubins of a toolkit of this major release, whatever their PTX's version.
    pub fn loads_cubins_of(self, toolkit_major: u32) -> bool {
        self.0 / 1000 >= toolkit_major
    }

    /// The newest version of PTX that it compiles.
    pub fn ptx(self) -> (u8, u8) {
        let (major, minor) = ((self.0 / 1000) as u8, (self.0 % 1000 / 10) as u8);
        match major {
            12 if minor >= 6 => (8, minor - 1),
            _ => (major.saturating_sub(4), minor),
        }
    }
}

impl std::fmt::Display for DriverVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "CUDA {}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// The range of the line of `.version`.
fn version_line(ptx: &str) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for line in ptx.split_inclusive('\n') {
        if line.trim_start().starts_with(".version") {
            return Some(start..start + line.trim_end().len());
        }
        start += line.len();
    }
    None
}

/// The module with another version, and with what needs it. No line moves.
pub fn with_version(ptx: &str, (major, minor): (u8, u8), cause: Option<&str>) -> String {
    let cause = cause.map(|text| {
        text.chars().map(|c| {
            if c == ' ' || c.is_ascii_graphic() {
                c
            } else {
                '?'
            }
        })
    });
    let comment = cause.map(|text| CAUSE.chars().chain(text).collect::<String>());
    let line = format!(".version {major}.{minor}{}", comment.unwrap_or_default());
    let mut ptx = ptx.to_owned();
    ptx.replace_range(version_line(&ptx).unwrap_or(0..0), &line);
    ptx
}

/// The module's version, and what needs it if the module says.
pub fn version_of(ptx: &str) -> Option<((u8, u8), Option<&str>)> {
    let line = &ptx[version_line(ptx)?];
    let (major, minor) = line.split_whitespace().nth(1)?.split_once('.')?;
    let cause = line.split_once(CAUSE).map(|(_, cause)| cause);
    Some(((major.parse().ok()?, minor.parse().ok()?), cause))
}

/// The oldest driver that compiles `version`, in words.
pub fn needed_for(version: (u8, u8)) -> String {
    match RELEASES.iter().find(|(first, ..)| *first >= version) {
        Some((_, cuda, driver)) => format!("driver {driver} (CUDA {cuda})"),
        None => format!(
            "the driver of CUDA {}.{}",
            u32::from(version.0) + 4,
            version.1
        ),
    }
}

/// Why `driver` cannot compile `ptx`, if it is too old.
pub fn too_old(ptx: &str, driver: DriverVersion) -> Option<String> {
    let (version @ (major, minor), cause) = version_of(ptx).filter(|v| v.0 > driver.ptx())?;
    let cause = cause
        .map(|cause| format!(" for {cause}"))
        .unwrap_or_default();
    Some(format!(
        "the driver is too old: the module is PTX {major}.{minor}{cause}, which needs {} or later, \
         and this driver is of {driver}",
        needed_for(version)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_names_the_cause_and_the_driver() {
        let ptx = "// A module.\n.version 9.0\n.target sm_90\n";
        let ptx = with_version(ptx, (8, 6), Some("`st.bulk` at a\nb.rs:7"));
        assert_eq!(ptx.lines().nth(2), Some(".target sm_90"));
        assert_eq!(too_old(&ptx, DriverVersion(12070)), None);
        assert_eq!(
            too_old(&ptx, DriverVersion(12060)).unwrap(),
            "the driver is too old: the module is PTX 8.6 for `st.bulk` at a?b.rs:7, which needs \
             driver 565 (CUDA 12.7) or later, and this driver is of CUDA 12.6"
        );
        let error = too_old(".version 9.5", DriverVersion(13000)).unwrap();
        assert!(
            error.contains("9.5, which needs the driver of CUDA 13.5"),
            "{error}"
        );
    }

    #[test]
    fn each_release_compiles_its_own_version() {
        for (version, cuda, _) in RELEASES {
            let (major, minor) = cuda.split_once('.').unwrap();
            let number = major.parse::<u32>().unwrap() * 1000 + minor.parse::<u32>().unwrap() * 10;
            assert_eq!(DriverVersion(number).ptx(), version);
        }
    }
}
