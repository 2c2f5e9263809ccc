//! Follows tags into memory and out of it.

use super::tag::Tag;
use super::{Pointers, UNTAGGED};
use crate::lanes::{first_lane, lanes};
use crate::machine::{Place, Span, WarpView};
use crate::program::Reg;
use std::ops::Range;

/// A word of memory: the thread whose stack has it, or 0, and its generic address divided by 4.
pub type Word = (usize, u64);

pub fn words(view: &WarpView, place: Place, lane: usize, len: usize) -> Range<Word> {
    let thread = match place {
        Place::Local(_) => 1 + 32 * view.warp.number + lane,
        _ => 0,
    };
    let start = place.generic();
    (thread, start / 4)..(thread, (start + len as u64).div_ceil(4))
}

impl Pointers<'_> {
    pub(super) fn forget(&mut self, words: Range<Word>) {
        self.memory.extract_if(words, |_, _| true).for_each(drop);
    }

    /// Whether any lane of the span may have a tagged word. Each has its own local memory.
    fn has_tags(&self, view: &WarpView, span: Span) -> bool {
        let [first, last] = [first_lane(span.lanes), span.lanes.ilog2() as usize]
            .map(|lane| words(view, span.place, lane, span.len()));
        self.memory.range(first.start..last.end).next().is_some()
    }

    pub(super) fn loaded(&mut self, view: &WarpView, span: Span, values: &[Reg], element: usize) {
        let suspects = if self.has_tags(view, span) {
            span.lanes
        } else {
            0
        };
        for (offset, &reg) in (0..).step_by(element).zip(values) {
            let mut tags = UNTAGGED;
            for lane in lanes(suspects) {
                let words = words(view, span.place_of(lane).after(offset), lane, element);
                let [low, high] = [words.start, (words.end.0, words.end.1 - 1)]
                    .map(|word| self.memory.get(&word).copied().unwrap_or(Tag::NONE));
                tags[lane] = if element < 4 {
                    low.mixed()
                } else {
                    low.beside(high)
                };
            }
            self.set(view, reg, span.lanes, &tags);
        }
    }

    pub(super) fn stored(&mut self, view: &WarpView, span: Span, values: &[Reg], element: usize) {
        if !self.has_tags(view, span) && values.iter().all(|&reg| self.find(view, reg).is_none()) {
            return;
        }
        for (offset, &reg) in (0..).step_by(element).zip(values) {
            for lane in lanes(span.lanes) {
                let words = words(view, span.place_of(lane).after(offset), lane, element);
                let tag = match element {
                    4.. => self.get(view, reg)[lane],
                    _ => {
                        let old = self.memory.get(&words.start).copied();
                        self.get(view, reg)[lane]
                            .plus(old.unwrap_or(Tag::NONE))
                            .mixed()
                    }
                };
                for word in (words.start.1..words.end.1).map(|at| (words.start.0, at)) {
                    match tag {
                        Tag::NONE => self.memory.remove(&word),
                        _ => self.memory.insert(word, tag),
                    };
                }
            }
        }
    }

    pub(super) fn copy(&mut self, from: Option<Range<Word>>, to: Range<Word>) {
        let moved = from.iter().flat_map(|from| {
            let tags = self.memory.range(from.clone());
            tags.map(|(word, &tag)| ((to.start.0, word.1 - from.start.1 + to.start.1), tag))
        });
        let moved = Vec::from_iter(moved);
        self.forget(to);
        self.memory.extend(moved);
    }
}
