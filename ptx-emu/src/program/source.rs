//! From an op back to the PTX and to the Rust or C++.

use crate::fault::SourceLine;
use ptx_text::{Item, Loc, Position};
use std::collections::HashMap;

/// Parts of the paths of code that the kernel's author did not write.
const LIBRARIES: [&str; 11] = [
    "library/core/",
    "library/compiler-builtins/",
    "/rustlib/",
    "/registry/src/",
    "ptx-sys/",
    "ptx-device/",
    "-linux/include/",
    "/include/cccl/",
    "/cuda/include/",
    "/cu13/include/",
    "/usr/include/",
];

/// A line, and the call that it was inlined at.
struct Frame {
    position: Position,
    caller: Option<usize>,
}

#[derive(Default)]
pub struct Sources {
    files: HashMap<u32, String>,
    frames: Vec<Frame>,
    /// The newest frame at each position: `inlined_at` names a frame that way.
    latest: HashMap<Position, usize>,
    current: Option<usize>,
    /// For each op, its line of PTX and its frame.
    origins: Vec<(u32, Option<usize>)>,
    /// The first op of each PTX instruction.
    firsts: Vec<u32>,
}

impl Sources {
    pub fn new(module: &ptx_text::Module) -> Self {
        let files = module.items.iter().filter_map(|item| match item {
            Item::File(file) => Some((file.index, file.path.replace("\\\\", "/"))),
            _ => None,
        });
        Sources {
            files: files.collect(),
            ..Sources::default()
        }
    }

    pub fn begin_function(&mut self) {
        self.latest.clear();
        self.current = None;
    }

    pub fn enter(&mut self, loc: &Loc) {
        let caller = loc
            .inlined
            .as_ref()
            .map(|inlined| match self.latest.get(&inlined.at) {
                Some(&frame) => frame,
                None => self.push(inlined.at, None),
            });
        let frame = self.push(loc.position, caller);
        if loc.position.line != 0 {
            self.current = Some(frame);
        }
    }

    fn push(&mut self, position: Position, caller: Option<usize>) -> usize {
        self.latest.insert(position, self.frames.len());
        self.frames.push(Frame { position, caller });
        self.frames.len() - 1
    }

    /// The next op is the first of a PTX instruction.
    pub fn begin_instruction(&mut self) {
        self.firsts.push(self.origins.len() as u32);
    }

    pub fn note_op(&mut self, ptx_line: u32) {
        self.origins.push((ptx_line, self.current));
    }

    pub fn ptx_line(&self, pc: u32) -> u32 {
        self.origins[pc as usize].0
    }

    fn frames_of(&self, pc: u32) -> impl Iterator<Item = SourceLine> {
        let frames =
            std::iter::successors(self.origins[pc as usize].1, |&at| self.frames[at].caller);
        frames.filter_map(|at| {
            let Position { file, line, .. } = self.frames[at].position;
            let file = self.files.get(&file).filter(|_| line != 0)?.clone();
            Some(SourceLine { file, line })
        })
    }

    /// The lines of an op and then of the calls that led to it.
    pub fn lines(&self, pcs: &[u32]) -> Vec<SourceLine> {
        let mut lines: Vec<_> = pcs.iter().flat_map(|&pc| self.frames_of(pc)).collect();
        let is_own = |line: &SourceLine| !LIBRARIES.iter().any(|part| line.file.contains(part));
        if lines.iter().any(is_own) {
            lines.retain(is_own);
        }
        lines.dedup();
        lines.truncate(6);
        lines
    }
}
