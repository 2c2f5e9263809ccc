//! The stated tolerances.

use std::sync::LazyLock;

const FILE: &str = "tests/validate/tolerances.txt";

/// How far the emulator may lie from a GPU on the case `name`, in units in the last place.
pub fn tolerance(name: &str) -> Option<u64> {
    static STATED: LazyLock<Vec<(&str, u64)>> = LazyLock::new(|| {
        let lines = include_str!("../tolerances.txt").lines().zip(1..);
        let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let names = lines.flat_map(|(line, number)| {
            let mut words = line.split_whitespace();
            let units = words.next().and_then(|units| units.parse().ok());
            let units = units.unwrap_or_else(|| panic!("{FILE}:{number}: expected a number"));
            words.map(move |name| (name, units))
        });
        names.collect()
    });
    let subject = name.split(' ').next()?;
    STATED
        .iter()
        .find(|(stated, _)| *stated == subject)
        .map(|&(_, units)| units)
}
