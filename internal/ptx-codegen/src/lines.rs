//! Ties instructions to the lines that the user wrote.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use crate::llvm::{Function, Instruction, Location, Module};

/// Gives code that was inlined from a library the line of the user's call.
pub fn blame_callers(module: Module, libraries: &[PathBuf]) {
    let mut known = HashMap::new();
    let mut is_library = |frame: Location| {
        *known.entry(frame.file()).or_insert_with(|| {
            let path = frame.file().map(|file| file.path()).unwrap_or_default();
            libraries.iter().any(|library| path.starts_with(library))
        })
    };
    for instruction in module.instructions() {
        let mut frames = instruction
            .location()
            .into_iter()
            .flat_map(Location::frames);
        if let Some(frame) = frames.find(|&frame| !is_library(frame)) {
            instruction.set_location(Some(frame));
        }
    }
}

/// The user's file and line for `instruction`, or else its function's name.
pub fn place(instruction: Instruction, libraries: &[PathBuf]) -> String {
    line(instruction, libraries).unwrap_or_else(|| instruction.block().parent().name())
}

/// The first line of the user's in `function`, or else its name.
pub fn place_of_function(function: Function, libraries: &[PathBuf]) -> String {
    let first = (function.instructions()).find_map(|instruction| line(instruction, libraries));
    first.unwrap_or_else(|| function.name())
}

/// The line that the user wrote. In a library's function that is not inlined, a caller has it.
fn line(instruction: Instruction, libraries: &[PathBuf]) -> Option<String> {
    let (mut pending, mut seen) = (VecDeque::from([instruction]), HashSet::new());
    while let Some(instruction) = pending.pop_front() {
        for frame in instruction
            .location()
            .into_iter()
            .flat_map(Location::frames)
        {
            let path = frame.file().map(|file| file.path()).unwrap_or_default();
            if frame.line() != 0 && !libraries.iter().any(|library| path.starts_with(library)) {
                return Some(format!("{}:{}", path.display(), frame.line()));
            }
        }
        let function = instruction.block().parent();
        if seen.insert(function) {
            pending.extend(function.callers().into_iter().map(|call| *call));
        }
    }
    None
}
