//! Recursive descent, straight over the bytes.

mod body;
mod constant;
mod declaration;
mod scanner;

use crate::{Instruction, Module, Statement};
use scanner::Scanner;
use std::str::FromStr;

/// Text that is not PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, from 1.
    pub line: u32,
    /// What was expected and what was found.
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self> {
        // Text that came from a C string or NVRTC ends in NUL.
        Scanner::new(text.trim_end_matches('\0')).module()
    }
}

impl Statement {
    /// Reads a `{ }` scope.
    pub fn parse_block(text: &str) -> Result<Self> {
        let mut scanner = Scanner::new(text);
        let block = scanner.block()?;
        match scanner.at_end() {
            true => Ok(Statement::Block(block)),
            false => scanner.expected("the end of the text"),
        }
    }
}

impl FromStr for Instruction {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self> {
        let mut scanner = Scanner::new(text);
        let instruction = scanner.instruction()?;
        match scanner.at_end() {
            true => Ok(instruction),
            false => scanner.expected("the end of the text"),
        }
    }
}
