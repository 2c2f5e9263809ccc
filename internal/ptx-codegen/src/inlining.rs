//! Carries the calls that inlined a line into the PTX, which LLVM's backend drops.
//!
//! Before the backend runs, each inlined location is replaced by a made-up line that numbers its
//! chain of calls. Afterwards each `.loc` with such a line becomes that chain, as nvcc writes it.

use std::collections::HashMap;
use std::path::PathBuf;

use ptx_text::{
    Inlined, Item, Loc, Position, Section, SectionEntry, SectionValue, SourceFile, Statement, Type,
};

use crate::error::{Error, Result};
use crate::llvm::{Location, Module};

/// The made-up line of the first chain.
const FIRST_LINE: u32 = 1 << 24;

#[derive(Clone, PartialEq)]
struct Frame {
    path: String,
    line: u32,
    column: u32,
    function: String,
}

/// Each has the outermost call first.
pub struct Chains(Vec<Vec<Frame>>);

impl Chains {
    /// Numbers the chains of the module's instructions, without their frames in `libraries`.
    pub fn number(module: Module, libraries: &[PathBuf]) -> Self {
        let (mut chains, mut replacements) = (Vec::new(), HashMap::new());
        let frame = |location: Location| {
            let path = location.file()?.path();
            let is_own =
                location.line() != 0 && !libraries.iter().any(|library| path.starts_with(library));
            is_own.then(|| Frame {
                path: path.display().to_string(),
                line: location.line(),
                column: location.column(),
                function: location.function_name(),
            })
        };
        for instruction in module.instructions() {
            let Some(location) = instruction
                .location()
                .filter(|location| location.line() != 0)
            else {
                continue;
            };
            let replacement = *replacements.entry(location).or_insert_with(|| {
                let frames = location.frames();
                // A kernel is `#[kernel]`'s wrapper around the user's function.
                let wrappers = usize::from(instruction.block().parent().is_kernel());
                let chain = Vec::from_iter(
                    frames
                        .iter()
                        .rev()
                        .skip(wrappers)
                        .copied()
                        .filter_map(frame),
                );
                if chain.len() < 2 {
                    return location;
                }
                chains.push(chain);
                frames[frames.len() - 1].with_line(FIRST_LINE + chains.len() as u32 - 1)
            });
            instruction.set_location(Some(replacement));
        }
        Chains(chains)
    }

    /// Puts the chains in place of their numbers. All other lines stay as they are, since the macros'
    /// records are comments, and the linker has the better message for a mistake in an `asm!`.
    pub fn restore(&self, ptx: String) -> Result<String> {
        if self.0.is_empty() {
            return Ok(ptx);
        }
        let mut tables = Tables {
            files: files(&ptx)?,
            functions: Vec::new(),
        };
        let (known, mut restored, mut last) = (tables.files.len(), String::new(), &[][..]);
        for line in ptx.lines() {
            let Some(number) = line_number(line) else {
                restored.extend([line, "\n"]);
                continue;
            };
            let chain = number
                .checked_sub(FIRST_LINE)
                .and_then(|index| self.0.get(index as usize));
            let before = std::mem::replace(&mut last, chain.map_or(&[], Vec::as_slice));
            let Some(chain) = chain else {
                restored.extend([line, "\n"]);
                continue;
            };
            // The callers that it shares with the chain before need no repeating.
            let callers = chain[..chain.len() - 1].iter().zip(before);
            for depth in callers.take_while(|(ours, theirs)| ours == theirs).count()..chain.len() {
                restored += &format!("\t{}\n", Statement::Loc(tables.loc(&chain[..=depth])));
            }
        }
        let strings = tables.strings().map(Item::Section);
        for item in tables.files.drain(known..).map(Item::File).chain(strings) {
            restored += &format!("{item}\n");
        }
        Ok(restored)
    }
}

/// The line that a `.loc` of LLVM's names.
fn line_number(text: &str) -> Option<u32> {
    let mut words = text.split_whitespace();
    words.next().filter(|&word| word == ".loc")?;
    words.nth(1)?.parse().ok()
}

fn files(ptx: &str) -> Result<Vec<SourceFile>> {
    let lines = ptx
        .lines()
        .filter(|line| line.trim_start().starts_with(".file"));
    let text = Vec::from_iter([".version 8.0 .target sm_75"].into_iter().chain(lines)).join("\n");
    let module: ptx_text::Module = text
        .parse()
        .map_err(|error| Error::Llvm(format!("unreadable `.file`: {error}")))?;
    let files = module.items.into_iter().filter_map(|item| match item {
        Item::File(file) => Some(file),
        _ => None,
    });
    Ok(files.collect())
}

/// The files and functions that `.loc`s name.
struct Tables {
    files: Vec<SourceFile>,
    functions: Vec<String>,
}

fn label(function: usize) -> String {
    format!("$L__inlined{function}")
}

impl Tables {
    fn position(&mut self, frame: &Frame) -> Position {
        // As LLVM spells a path, since ptxas takes only ASCII.
        let escape = |byte: u8| match byte {
            b'\\' => "\\\\".into(),
            b'"' | ..b' ' | 0x7F.. => format!("\\{byte:03o}"),
            _ => char::from(byte).to_string(),
        };
        let path = String::from_iter(frame.path.bytes().map(escape));
        let known = self
            .files
            .iter()
            .find(|file| file.path == path)
            .map(|file| file.index);
        let file = known.unwrap_or_else(|| {
            let index = self.files.iter().map(|file| file.index).max().unwrap_or(0) + 1;
            self.files.push(SourceFile {
                index,
                path,
                stamp: None,
            });
            index
        });
        Position {
            file,
            line: frame.line,
            column: frame.column,
        }
    }

    /// Of the innermost frame.
    fn loc(&mut self, chain: &[Frame]) -> Loc {
        let frame = &chain[chain.len() - 1];
        let inlined = chain.len().checked_sub(2).map(|caller| {
            let known = self
                .functions
                .iter()
                .position(|name| *name == frame.function);
            let function = known.unwrap_or(self.functions.len());
            self.functions
                .extend(known.is_none().then(|| frame.function.clone()));
            Inlined {
                function_name: label(function),
                offset: 0,
                at: self.position(&chain[caller]),
            }
        });
        Loc {
            position: self.position(frame),
            inlined,
        }
    }

    fn strings(&self) -> Option<Section> {
        let entries = self
            .functions
            .iter()
            .enumerate()
            .flat_map(|(function, name)| {
                let bytes = name
                    .bytes()
                    .chain([0])
                    .map(|byte| SectionValue::Int(byte.into()));
                [
                    SectionEntry::Label(label(function)),
                    SectionEntry::Data(Type::B8, bytes.collect()),
                ]
            });
        (!self.functions.is_empty()).then(|| Section {
            name: ".debug_str".into(),
            entries: entries.collect(),
        })
    }
}
