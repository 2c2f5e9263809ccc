//! The C++ that asserts what the Rust side assumes of each type and constant.

use std::collections::HashMap;

use ptx_schema::function::{Constant, Declaration, Module, Scalar, Type};
use ptx_schema::{Target, TargetSet};

use super::files::Files;
use super::targets::OtherValues;
use crate::api::convention::{Check, Conventions};
use crate::api::cpp::{Found, Kind, Record, Value, What};
use crate::api::emit::shim::BIND_AGAIN;

fn assertion(condition: &str, subject: &str) -> String {
    format!(
        "static_assert({condition}, {:?});",
        format!("{subject} {BIND_AGAIN}")
    )
}

/// The preprocessor's condition for `targets`.
fn on(targets: TargetSet) -> String {
    let mut numbers = Vec::from_iter(targets.iter().map(Target::number));
    numbers.dedup();
    let is_whole = |number: &u16| {
        (Target::ALL.iter()).all(|it| it.number() != *number || targets.contains(*it))
    };
    let each = numbers.into_iter().filter(is_whole);
    let each = Vec::from_iter(each.map(|number| format!("__CUDA_ARCH__ == {number}0")));
    match targets {
        TargetSet::ALL => "1".to_owned(),
        _ if each.is_empty() => "0".to_owned(),
        _ => each.join(" || "),
    }
}

fn of_record(rust: &str, record: &Record, is_plain: bool, is_copied: bool) -> Vec<String> {
    let (name, ty) = (&record.name, format!("ptx_type_{rust}"));
    let Record { size, align, .. } = record;
    let mut lines = vec![
        format!("using {ty} = {name};"),
        assertion(
            &format!("sizeof({ty}) == {size} && alignof({ty}) == {align}"),
            &format!("the size of `{name}`"),
        ),
    ];
    for member in &record.members {
        let (field, subject) = (&member.name, format!("`{name}::{}`", member.name));
        let read = format!("decltype((ptx_rs::argument<const {ty} &>().{field}))");
        let (written, is_mutable) = (member.ty.written(), member.is_mutable);
        lines.push(assertion(
            &format!("ptx_rs::is_field<{read}, {written}, {is_mutable}>"),
            &subject,
        ));
        let offset = member
            .offset
            .map(|at| format!("__builtin_offsetof({ty}, {field}) == {at}"));
        lines.extend(offset.map(|condition| assertion(&condition, &subject)));
    }
    if is_plain && !record.members.is_empty() {
        // A new field may fit in what was padding.
        let fields = Vec::from_iter((0..record.members.len()).map(|index| format!("f{index}")));
        lines.push(format!(
            "inline void bind_again_if_this_fails({ty} &all) {{ [[maybe_unused]] auto &[{}] = all; }}",
            fields.join(", ")
        ));
    } else if is_copied {
        lines.push(assertion(
            &format!("ptx_rs::is_copied_bitwise<{ty}>"),
            &format!("the way to copy `{name}`"),
        ));
    }
    lines
}

fn has_value(name: &str, value: &Value) -> Option<String> {
    Some(match *value {
        Value::Integer(bits) => format!("(unsigned long long)({name}) == {bits}ull"),
        Value::Float(value) if value.is_nan() => format!("({name}) != ({name})"),
        Value::Float(value) if value.is_infinite() => {
            format!("({name}) * {} > {:e}", value.signum(), f64::MAX)
        }
        Value::Float(value) => format!("(double)({name}) == {value:e}"),
        Value::Call(..) => return None,
    })
}

/// The bits that `item` would have with another `value`.
fn bits(item: &Constant, value: &Value) -> Option<u64> {
    Some(match (value, &item.ty) {
        (Value::Float(value), Type::Scalar(Scalar::F32)) => (*value as f32).to_bits().into(),
        (Value::Float(value), Type::Scalar(Scalar::F64)) => value.to_bits(),
        (Value::Integer(bits), Type::Scalar(scalar)) => {
            bits & (u64::MAX >> (64 - 8 * scalar.size()))
        }
        _ => return None,
    })
}

/// Whether only nvcc can assert its value, as it lets a `const float` be a constant.
pub(super) fn is_beyond_clang(found: &Found) -> bool {
    matches!(&found.what, What::Constant(_, Value::Float(value)) if value.is_finite())
        && !found.is_macro
}

pub(super) struct Checker<'a, 'f> {
    pub found: &'a [Found],
    pub values: &'a OtherValues,
    pub files: &'f Files,
    pub bound: Target,
}

impl<'a> Checker<'a, '_> {
    /// Gives `conventions` the values that constants have on other targets, and returns the checks of
    /// `module`, each with its declaration.
    pub fn checks(
        &self,
        module: &Module,
        conventions: &mut Conventions,
    ) -> Vec<(Check, &'a Found)> {
        let mut declared = HashMap::<_, Vec<_>>::new();
        for each in self.found {
            declared.entry(&each.declaration).or_default().push(each);
        }
        let of = |declaration: &Declaration| declared.get(declaration).cloned().unwrap_or_default();
        let mut all = Vec::new();
        let mut add = |item: &str, found: &'a Found, lines: Vec<(Option<String>, String)>| {
            // The toolkit is read for one target, and older ones may lack a declaration.
            let condition = match self.files.is_users(&found.file) {
                true => on(found.targets),
                false if matches!(found.what, What::Constant(..)) => {
                    format!("__CUDA_ARCH__ >= {}0", self.bound.number())
                }
                false => "0".to_owned(),
            };
            let item = item.to_owned();
            all.push((
                Check {
                    item,
                    condition,
                    lines,
                },
                found,
            ));
        };
        let always =
            |lines: Vec<String>| Vec::from_iter(lines.into_iter().map(|line| (None, line)));
        for item in &module.enums {
            let name = &item.declaration.name;
            let size = assertion(
                &format!("sizeof({name}) == {}", item.repr.size()),
                &format!("`{name}`"),
            );
            let variants = item.variants.iter().filter_map(|(variant, value)| {
                let variant = format!("{name}::{variant}");
                let condition = has_value(&variant, &Value::Integer(*value as u64))?;
                Some(assertion(&condition, &format!("`{variant}`")))
            });
            let lines = Vec::from_iter([size].into_iter().chain(variants));
            of(&item.declaration)
                .first()
                .inspect(|found| add(&item.name, found, always(lines)));
        }
        for item in &module.structs {
            for found in of(&item.declaration) {
                if let What::Record(record) = &found.what {
                    let class = conventions.classes.get(&item.name);
                    let is_copied = class.is_some_and(|class| !class.is_pinned);
                    add(
                        &item.name,
                        found,
                        always(of_record(&item.name, record, class.is_none(), is_copied)),
                    );
                }
            }
        }
        for item in &module.aliases {
            for found in of(&item.declaration) {
                if let (What::Typedef(ty), name) = (&found.what, &item.declaration.name) {
                    let same = format!(
                        "std::is_same_v<ptx_rs::Plain<{name}>, ptx_rs::Plain<{}>>",
                        ty.written()
                    );
                    add(
                        &item.name,
                        found,
                        always(vec![assertion(&same, &format!("`{name}`"))]),
                    );
                }
            }
        }
        for item in &module.constants {
            for found in of(&item.declaration) {
                let (What::Constant(ty, own), name) = (&found.what, &item.declaration.name) else {
                    continue;
                };
                let others = self.values.get(name).into_iter().flatten();
                let others =
                    others.filter_map(|(targets, it)| Some((*targets, bits(item, it)?, it)));
                let others = Vec::from_iter(others);
                let line = |value| {
                    let mut condition = has_value(name, value)?;
                    if let Kind::Scalar(scalar) = ty.kind {
                        condition += &format!(" && sizeof({name}) == {}", scalar.size());
                    }
                    Some(assertion(&condition, &format!("`{name}`")))
                };
                let is_own = |target: &Target| {
                    others
                        .iter()
                        .all(|(targets, ..)| !targets.contains(*target))
                };
                let own = (found.targets.iter().filter(is_own).collect(), own);
                let values = others.iter().map(|(targets, _, value)| (*targets, *value));
                let lines = values.chain([own]).filter_map(|(targets, value)| {
                    Some(((!others.is_empty()).then(|| on(targets)), line(value)?))
                });
                add(&item.name, found, lines.collect());
                let others = others.iter().map(|(targets, bits, _)| (*targets, *bits));
                conventions
                    .constants
                    .insert(item.name.clone(), others.collect());
            }
        }
        all
    }
}
