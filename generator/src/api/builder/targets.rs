//! A header that asks which target it is compiled for is read once for each answer that it can tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ptx_schema::{Target, TargetSet};

use super::survey::identity;
use crate::api::cpp::{Found, Value, What};

/// The values that constants have on some targets, by their C++ names, where those are other than on
/// the target that is bound for.
pub(super) type OtherValues = HashMap<String, Vec<(TargetSet, Value)>>;

/// The sets of targets that compare alike with each number in `text`, but for that of `bound`. They are
/// only as good as that guess: the shims' assertions catch the rest.
pub(super) fn other_groups(text: &str, bound: Target) -> Vec<TargetSet> {
    if !text.contains("__CUDA_ARCH") {
        return Vec::new();
    }
    let numbers = text.split(|c: char| !c.is_ascii_digit());
    let numbers = BTreeSet::from_iter(numbers.filter_map(|it| it.parse::<u16>().ok()));
    let sees_features = ["FEAT", "SPECIFIC", "FAMILY"].map(|it| format!("__CUDA_ARCH_{it}"));
    let sees_features = sees_features.iter().any(|name| text.contains(name));
    let view = |target: Target| {
        let architecture = target.number() * 10;
        let place = (
            numbers.range(..architecture).count(),
            numbers.contains(&architecture),
        );
        (place, sees_features && target == bound)
    };
    let mut groups = BTreeMap::<_, TargetSet>::new();
    for &target in Target::ALL.iter().filter(|it| view(**it) != view(bound)) {
        groups.entry(view(target)).or_default().insert(target);
    }
    groups.into_values().collect()
}

/// Takes `group` from the targets of what is not `there`, and notes the constants that differ.
pub(super) fn compare(
    found: &mut [Found],
    group: TargetSet,
    there: &[Found],
    values: &mut OtherValues,
) {
    let there = HashMap::<_, _>::from_iter(there.iter().map(|it| (identity(it), &it.what)));
    for each in found {
        match (&each.what, there.get(&identity(each))) {
            (What::Constant(_, own), Some(What::Constant(_, other))) if own != other => {
                let others = values.entry(each.declaration.name.clone()).or_default();
                others.push((group, other.clone()));
            }
            (What::Constant(..), Some(What::Constant(..))) => {}
            (What::Constant(..), _) | (_, None) => {
                each.targets = each
                    .targets
                    .iter()
                    .filter(|it| !group.contains(*it))
                    .collect();
            }
            _ => {}
        }
    }
}
