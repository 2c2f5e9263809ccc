//! Tells a struct's padding from data that nothing wrote. PTX has no types, so it goes by shape.
//!
//! Padding follows a written byte, and ends at a boundary whose alignment is more than its length and
//! no more than its variable's. Bytes of that shape are taken for padding if they are copied along
//! with their neighbours, as in a copy of a struct, or if the shape recurs, as in an array of them.
//! The payload of an enum of which only the tag is written counts too.

use std::ops::Range;

/// In a map of undefined bits, a byte that nothing has written.
pub const UNWRITTEN: u8 = 0xFF;
/// Such a byte once it has been taken for padding. It differs in a bit that is hardly used alone, so
/// that the judgement goes wherever the byte is copied.
pub const PADDING: u8 = 0xDF;

const MOST_ALIGNMENT: usize = 64;
/// The largest struct whose padding is seen to recur.
const MOST_STRIDE: usize = 256;
const MOST_TAG_BYTES: usize = 8;

/// One variable, in a map of undefined bits whose indices are aligned as addresses are.
pub struct Region<'a> {
    pub map: &'a [u8],
    pub bounds: Range<usize>,
    pub align: usize,
}

impl Region<'_> {
    fn is_unwritten(&self, at: usize) -> bool {
        self.bounds.contains(&at) && self.map[at] == UNWRITTEN
    }

    /// The unwritten bytes around `at`, if they have the shape of padding.
    fn hole(&self, at: usize) -> Option<Range<usize>> {
        let most = self.align.min(MOST_ALIGNMENT);
        let start = (at.saturating_sub(most)..at).rfind(|&at| !self.is_unwritten(at))? + 1;
        let end = (at..at + most).find(|&at| !self.is_unwritten(at))?;
        let align = most.min(1 << end.trailing_zeros().min(8));
        (start > self.bounds.start && end - start < align).then_some(start..end)
    }

    /// Whether the byte at `at`, which has undefined bits, may be padding. `copied` are the bytes that
    /// the thread takes together with it, if there are others.
    pub fn is_padding(&self, at: usize, copied: Option<Range<usize>>) -> bool {
        // The spare bits of a bit-field, or `PADDING`.
        if self.map[at] != UNWRITTEN {
            return true;
        }
        let follows_tag = copied.as_ref().is_some_and(|copied| {
            let start = copied.start.max(self.bounds.start);
            let payload = start + self.align.min(MOST_TAG_BYTES);
            let end = copied.end.min(self.bounds.end);
            !self.is_unwritten(start) && (payload..end).all(|at| self.is_unwritten(at))
        });
        follows_tag
            || self
                .hole(at)
                .is_some_and(|hole| copied.is_some() || self.recurs(hole))
    }

    fn recurs(&self, hole: Range<usize>) -> bool {
        let step = (hole.len() + 1).next_power_of_two();
        let others = (step..=MOST_STRIDE)
            .step_by(step)
            .flat_map(|stride| [hole.start.checked_sub(stride), Some(hole.start + stride)]);
        others.flatten().any(|start| {
            self.is_unwritten(start) && self.hole(start) == Some(start..start + hole.len())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character is a word, and `.` is unwritten. Asks about the first of those.
    fn is_padding(words: &str, align: usize, is_copied_whole: bool) -> bool {
        let map = Vec::from_iter(
            words
                .bytes()
                .flat_map(|word| [if word == b'.' { UNWRITTEN } else { 0 }; 4]),
        );
        let region = Region {
            map: &map,
            bounds: 0..map.len(),
            align,
        };
        region.is_padding(
            4 * words.find('.').unwrap(),
            is_copied_whole.then_some(0..map.len()),
        )
    }

    #[test]
    fn padding_and_payloads_are_told_from_missing_data() {
        assert!(is_padding("xxx.", 16, true));
        assert!(is_padding("x.xx", 8, true));
        assert!(is_padding("xxx.xxx.", 16, false));
        assert!(is_padding("x.....", 4, true));
        assert!(!is_padding("xxx.", 4, true), "words need no padding");
        assert!(!is_padding("xxxxxxx.", 16, false), "one element is missing");
        assert!(!is_padding("xx.x", 16, true), "no field is aligned there");
        assert!(!is_padding("xxxx....", 16, true));
        assert!(!is_padding("....", 16, true));
    }
}
