//! The checked-in catalogue, compiled in.
//!
//! `ptx!` runs unoptimised in every build of a kernel, so a look-up parses only the few lines
//! that a hash of their modifiers cannot rule out.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::file::content_lines;
use super::mnemonic::normal;
use super::{Entry, Mnemonic, Variant};

/// Each family's name and file.
const FAMILIES: &[(&str, &str)] = &include!("../../catalogue/instructions/index.rs");

/// Every entry with its family's name, parsed as it is reached.
pub fn entries() -> impl Iterator<Item = (&'static str, Entry)> {
    lines().map(|(family, line)| (family, parse(line)))
}

/// Every opcode and special register, in no order.
pub fn opcodes() -> impl Iterator<Item = &'static str> {
    index().keys().copied()
}

/// The entries of one opcode.
pub fn entries_of(opcode: &str) -> impl Iterator<Item = Entry> + use<> {
    let lines = index().get(opcode).map(|found| &found.lines);
    lines.into_iter().flatten().map(|line| parse(line))
}

/// The variants that are some spelling of `mnemonic`. They differ in their operands.
pub fn find(mnemonic: &Mnemonic) -> Vec<Variant> {
    let Some(opcode) = index().get(mnemonic.opcode()) else {
        return Vec::new();
    };
    let filters = (opcode.filters).get_or_init(|| opcode.lines.iter().map(|l| filter(l)).collect());
    let wanted = mnemonic.modifiers().fold(0, |bits, name| bits | bit(name));
    let mut found = Vec::new();
    for (at, filter) in filters.iter().enumerate() {
        if wanted & !filter.allowed == 0 && filter.required & !wanted == 0 {
            found.extend(parse(opcode.lines[at]).find(mnemonic));
        }
    }
    found
}

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    FAMILIES.iter().flat_map(|&(family, text)| {
        let after_version = content_lines(text).skip(1);
        after_version.map(move |(_, line)| (family, line))
    })
}

fn parse(line: &str) -> Entry {
    let entry = line.parse();
    entry.expect("the generator writes only entries that can be read")
}

#[derive(Default)]
struct Opcode {
    lines: Vec<&'static str>,
    filters: OnceLock<Vec<Filter>>,
}

fn index() -> &'static HashMap<&'static str, Opcode> {
    static INDEX: OnceLock<HashMap<&str, Opcode>> = OnceLock::new();
    INDEX.get_or_init(|| {
        let mut index = HashMap::<_, Opcode>::new();
        for (_, line) in lines() {
            let opcode = &line[..word_end(line.as_bytes(), 0)];
            index.entry(opcode).or_default().lines.push(line);
        }
        index
    })
}

/// One [`bit`] for each modifier that a line allows, and for each that it requires.
struct Filter {
    allowed: u128,
    required: u128,
}

fn filter(line: &str) -> Filter {
    let bytes = line.as_bytes();
    let (mut allowed, mut required) = (0, 0);
    let mut at = word_end(bytes, 0);
    while bytes[at] != b' ' {
        if bytes[at] != b'.' {
            at += 1;
            continue;
        }
        let end = word_end(bytes, at + 1);
        let modifier = bit(&line[at + 1..end]);
        allowed |= modifier;
        if !matches!(bytes[at - 1], b'{' | b'(' | b'|') {
            required |= modifier;
        }
        at = end;
    }
    Filter { allowed, required }
}

fn word_end(bytes: &[u8], mut at: usize) -> usize {
    while !matches!(bytes[at], b'.' | b' ' | b'|' | b'(' | b')' | b'{' | b'}') {
        at += 1;
    }
    at
}

fn bit(modifier: &str) -> u128 {
    let (mut hash, mut rest) = (0u32, normal(modifier).as_bytes());
    while let [byte, tail @ ..] = rest {
        hash = (hash ^ *byte as u32).wrapping_mul(0x9E37_79B1);
        rest = tail;
    }
    1 << (hash >> 25)
}
