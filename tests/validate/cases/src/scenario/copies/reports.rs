//! Copies that report data which is not valid. Every other one has such data.

use super::memory::Place;
use super::stage::Stage;
use crate::Form;

/// Whether the byte at this offset of a source is one that may be given the pattern.
pub fn is_planted(at: usize) -> bool {
    (at / 16).is_multiple_of(2)
}

/// Fills the `len` bytes of a source, if `form` looks at them, and says whether some have the pattern.
pub fn prepare(stage: &mut Stage, form: &Form, from: Place, len: usize) -> Option<bool> {
    let mut modifiers = form.variant.mnemonic.modifiers();
    let mechanism = modifiers.find_map(|word| word.strip_prefix("mbarrier::report::validity::"))?;
    let pattern: &[u8] = match mechanism {
        "per_16bytes::8" => &[0x88],
        "per_16bytes::80" => &[0x80],
        "per_16bytes::8000" => &[0, 0x80],
        "per_16bytes::80000000" => &[0, 0, 0, 0x80],
        _ => &[0xFF],
    };
    (stage.has_reports, stage.inspected) = (true, stage.inspected + 1);
    let is_reported = stage.inspected % 2 == 1;
    // The manual does not say which element of a chunk is looked at, so all of them match, or none.
    let byte = |at: usize| match is_reported && is_planted(at) {
        true => pattern[at % pattern.len()],
        false => stage.memory.random.bits() as u8 & 0x77,
    };
    let bytes = Vec::from_iter((0..len).map(byte));
    stage.memory.preset(from, &bytes);
    Some(is_reported)
}

/// An mbarrier for a copy of `bytes`, whose receivers wait for it and then look at any report.
pub fn awaited(stage: &mut Stage, bytes: usize, is_reported: Option<bool>) -> Place {
    let barrier = stage.awaited(bytes);
    if let Some(is_reported) = is_reported {
        let (test, flag) = ("mbarrier.test_wait.parity.phase_type", Form::FLAG);
        let [seen, advanced] =
            [(flag, is_reported), ("more", !is_reported)].map(|it| stage.truth(it.0, it.1));
        stage.inspect(format_args!(
            "{test}::primary.shared.b64 more|{flag}, [{barrier}], 0;{seen}
{test}::conditional.shared.b64 more, [{barrier}], 0;{advanced}"
        ));
    }
    barrier
}
