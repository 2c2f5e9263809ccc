//! Ties instructions to the lines that the user wrote.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::llvm::{Instruction, Location, Module};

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

/// The file and line of `instruction`, or else its function's name.
pub fn place(instruction: Instruction) -> String {
    let line = || {
        let outermost = instruction.location()?.frames().pop()?;
        let path = outermost.file()?.path();
        Some(format!("{}:{}", path.display(), outermost.line()))
    };
    line().unwrap_or_else(|| instruction.block().parent().name())
}
