//! From an op back to the PTX and to the Rust or C++.

use crate::fault::SourceLine;
use crate::symbol::function_name;
use ptx_text::{Inlined, Item, Loc, Position, SectionEntry, SectionValue};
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

/// The longest call stack that is reported.
const MOST_FRAMES: usize = 16;

/// A line, and the call that it was inlined at.
struct Frame {
    position: Position,
    /// The function that holds the line, as its place in `strings`.
    function: usize,
    caller: Option<usize>,
}

#[derive(Default)]
pub struct Sources {
    files: HashMap<u32, String>,
    /// `.debug_str`, and then the symbol of each function, all ending in zeros.
    strings: Vec<u8>,
    /// The place in `strings` of each label.
    labels: HashMap<String, usize>,
    /// That of the present function's symbol.
    function: usize,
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
            Item::File(file) => Some((file.index, file.unescaped_path().replace('\\', "/"))),
            _ => None,
        });
        let mut sources = Sources {
            files: files.collect(),
            ..Sources::default()
        };
        let entries = module.items.iter().flat_map(|item| match item {
            Item::Section(section) if section.name == ".debug_str" => &section.entries[..],
            _ => &[],
        });
        for entry in entries {
            match entry {
                SectionEntry::Label(label) => {
                    sources
                        .labels
                        .extend([(label.clone(), sources.strings.len())]);
                }
                SectionEntry::Data(_, values) => {
                    sources
                        .strings
                        .extend(values.iter().map(|value| match value {
                            SectionValue::Int(byte) => *byte as u8,
                            _ => 0,
                        }))
                }
            }
        }
        sources
    }

    pub fn begin_function(&mut self, symbol: &str) {
        self.function = self.strings.len();
        self.strings.extend(symbol.bytes().chain([0]));
        self.latest.clear();
        self.current = None;
    }

    pub fn enter(&mut self, loc: &Loc) {
        let caller = loc
            .inlined
            .as_ref()
            .map(|inlined| match self.latest.get(&inlined.at) {
                Some(&frame) => frame,
                None => self.push(inlined.at, self.function, None),
            });
        let name = |inlined: &Inlined| {
            let label = self
                .labels
                .get(&inlined.function_name)
                .copied()
                .unwrap_or(0);
            label.saturating_add_signed(inlined.offset as isize)
        };
        let frame = self.push(
            loc.position,
            loc.inlined.as_ref().map_or(self.function, name),
            caller,
        );
        if loc.position.line != 0 {
            self.current = Some(frame);
        }
    }

    fn push(&mut self, position: Position, function: usize, caller: Option<usize>) -> usize {
        self.latest.insert(position, self.frames.len());
        self.frames.push(Frame {
            position,
            function,
            caller,
        });
        self.frames.len() - 1
    }

    /// The next op is the first of a PTX instruction.
    pub fn begin_instruction(&mut self) {
        self.firsts.push(self.origins.len() as u32);
    }

    pub fn note_op(&mut self, ptx_line: u32) {
        self.origins.push((ptx_line, self.current));
    }

    pub fn starts_instruction(&self, pc: u32) -> bool {
        self.firsts.binary_search(&pc).is_ok()
    }

    pub fn ptx_line(&self, pc: u32) -> u32 {
        self.origins[pc as usize].0
    }

    /// The lines of an op and then of the calls that led to it.
    pub fn lines(&self, pcs: &[u32]) -> Vec<SourceLine> {
        let chain = |&pc: &u32| {
            std::iter::successors(self.origins[pc as usize].1, |&at| self.frames[at].caller)
        };
        let frames = pcs
            .iter()
            .flat_map(chain)
            .map(|at| &self.frames[at])
            .filter(|frame| frame.position.line != 0);
        let mut frames = Vec::from_iter(
            frames.filter_map(|frame| Some((self.files.get(&frame.position.file)?, frame))),
        );
        let is_own =
            |(file, _): &(&String, &Frame)| !LIBRARIES.iter().any(|part| file.contains(part));
        if frames.iter().any(is_own) {
            frames.retain(is_own);
        }
        frames.dedup_by_key(|(_, frame)| (frame.position.file, frame.position.line));
        let line = |(file, frame): (&String, &Frame)| {
            let mut symbol = self
                .strings
                .get(frame.function..)
                .unwrap_or_default()
                .split(|&byte| byte == 0);
            let function =
                function_name(&String::from_utf8_lossy(symbol.next().unwrap_or_default()));
            SourceLine {
                file: file.clone(),
                line: frame.position.line,
                column: frame.position.column,
                function,
            }
        };
        frames.into_iter().take(MOST_FRAMES).map(line).collect()
    }
}
