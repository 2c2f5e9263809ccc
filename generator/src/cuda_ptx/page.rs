//! A page of the `cuda::ptx` documentation, which is enough to type each instruction by itself.
//!
//! An entry is a heading with a concrete mnemonic, a comment with the syntax, the PTX version, the
//! targets and the values of each placeholder, and then the C++ signature. Lines mean nothing here:
//! they are wrapped anywhere, and reStructuredText adds its own between the parts.

use std::collections::BTreeSet;

use ptx_schema::PtxVersion;
use ptx_schema::function::{self, Declaration, Module};
use ptx_schema::instruction::{Space, Variant};

use super::corrections::Corrections;
use super::faults;
use super::guard::documented_targets;
use super::names::{self, Overload};
use super::signature::{Call, Choices, Shape, Signature};
use super::statement::{Leaf, Role, Statement, Variable, spaces_by_mnemonic};
use super::syntax::{self, Piece};
use super::{lexer, wrapper};
use crate::output::{Error, Result};

/// The most mnemonics that one syntax line may stand for.
const MAX_EXPANSIONS: usize = 1024;
/// The most that a whole page may stand for.
const MAX_INSTRUCTIONS: usize = 100_000;
/// The longest signature or syntax line.
const MAX_ENTRY_BYTES: usize = 8 << 10;

/// Each placeholder of a syntax line with the modifier that was chosen for it, both without dots.
type Modifiers<'a> = Vec<(&'a str, &'a str)>;

/// One instruction of a page, and the instantiation of `cuda::ptx` that emits it.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The instruction, with every effect assumed.
    pub variant: Variant,
    call: Call,
    /// The same without NVIDIA's fault, if it has one.
    mended: Call,
}

/// What a pointer among a function's parameters points to.
pub(crate) struct Pointee {
    pub ty: function::Type,
    pub mutable: bool,
}

impl Instruction {
    /// The C++ function.
    pub fn declaration(&self) -> Declaration {
        self.call.declaration()
    }

    /// The names of the function's parameters in its order, without its tags.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &str> {
        self.mended.operands().map(|parameter| &*parameter.name)
    }

    /// What the parameter `name` points to, if it is a pointer.
    pub(crate) fn pointee(&self, name: &str) -> Option<Pointee> {
        let Shape::Pointer { pointee, mutable } = self.call.parameter(name)?.shape else {
            return None;
        };
        let ty = pointee.map_or(function::Type::Void, wrapper::rust_type);
        Some(Pointee { ty, mutable })
    }

    /// The Rust name of each, which is that in `released` where it is there. The error is the index
    /// of one that cannot be told from another, and their name.
    pub(crate) fn names(all: &[&Self], released: &Module) -> Result<Vec<String>, (usize, String)> {
        let overloads = all.iter().map(|each| Overload {
            call: &each.call,
            mnemonic: each.variant.mnemonic.as_str(),
        });
        names::assign(&overloads.collect::<Vec<_>>(), &names::Kept::of(released))
    }
}

pub(crate) fn recognises(text: &str) -> bool {
    text.contains("__device__") && text.contains("//") && version(text).is_some()
}

/// Each distinct instruction, with its line.
pub(crate) fn read(text: &str) -> Result<Vec<(usize, Instruction)>> {
    let corrections = Corrections::load()?;
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let (mut rest, mut line, mut count) = (text, 1, 0);
    while let Some(specifier) = rest.find("__device__") {
        let lines_in = |text: &str| text.matches('\n').count();
        let start = rest[..specifier]
            .rfind("template")
            .filter(|&at| !rest[at..specifier].contains(';'));
        let (above, below) = rest.split_at(start.unwrap_or(specifier));
        line += lines_in(above);
        let declaration = below
            .find([';', '{'])
            .map(|end| match below[end..].starts_with("{}") {
                true => below.find(';').map_or(below, |end| &below[..=end]),
                false => &below[..=end],
            });
        let declaration = declaration.unwrap_or(below);
        // A definition is an example of use.
        if !declaration.ends_with('{') {
            for statement in statements(above, declaration, line)? {
                count += 1;
                if count > MAX_INSTRUCTIONS {
                    return Err(Error::at_line(
                        line,
                        format!("the page stands for more than {MAX_INSTRUCTIONS} instructions"),
                    ));
                }
                if seen.insert((statement.call.declaration(), statement.mnemonic.clone())) {
                    let call = statement.call.clone();
                    let statement = faults::mended(&statement).unwrap_or(statement);
                    let variant = statement.variant("listing", &corrections)?;
                    let mended = statement.call;
                    found.push((
                        line,
                        Instruction {
                            variant,
                            call,
                            mended,
                        },
                    ));
                }
            }
        }
        // The semicolon of a broken `template` line must not make this loop stand still.
        let length = declaration.len().max(specifier + 1 - above.len());
        line += lines_in(&below[..length]);
        rest = &below[length..];
    }
    match version(rest).filter(|&(at, _)| rest[..at].contains("//") && rest[..at].contains(';')) {
        Some((at, _)) => Err(Error::at_line(
            line + rest[..at].matches('\n').count(),
            "this entry is cut short before its signature",
        )),
        None => Ok(found),
    }
}

/// The last `ISA 86` in `text`, and where it stands.
fn version(text: &str) -> Option<(usize, PtxVersion)> {
    text.rmatch_indices("ISA").find_map(|(at, word)| {
        let after =
            text[at + word.len()..].trim_start_matches(|c: char| c.is_whitespace() || c == '/');
        let ([major @ b'1'..=b'9', minor @ b'0'..=b'9', ..]
        | [major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9', ..]) = *after.as_bytes()
        else {
            return None;
        };
        Some((
            at,
            PtxVersion {
                major: major - b'0',
                minor: minor - b'0',
            },
        ))
    })
}

fn statements(above: &str, declaration: &str, line: usize) -> Result<Vec<Statement>> {
    let error = |message: String| Error::at_line(line, message);
    let tokens = lexer::unqualified(&lexer::tokenize(declaration, line)?);
    let signature = Signature::parse(&tokens)?
        .ok_or_else(|| error("this signature is cut short".to_owned()))?;
    let no_syntax = || {
        error(format!(
            "no comment `// syntax; // PTX ISA 80, SM_90` stands above `{}`",
            signature.name.text
        ))
    };
    let (at, version) = version(above).ok_or_else(no_syntax)?;
    let before = above[..at].rsplit_once(';').ok_or_else(no_syntax)?.0;
    let before = before.rsplit(';').next().unwrap_or(before);
    let mut slashes = before.match_indices("//").map(|(at, _)| at);
    let comment = slashes
        .find(|&at| !before[..at].ends_with(':'))
        .ok_or_else(no_syntax)?;
    let syntax_line = before[comment..].replace("//", " ");
    if syntax_line
        .len()
        .max(declaration.len())
        .max(above.len() - at)
        > MAX_ENTRY_BYTES
    {
        return Err(error(format!(
            "a part of this entry is longer than {MAX_ENTRY_BYTES} bytes"
        )));
    }
    let (pattern, operands) = syntax::parse(&syntax_line).map_err(error)?;
    let facts = above[at..].replace("//", " ");
    let targets = documented_targets(&facts);
    let mut expansions = expand(pattern, &facts).map_err(error)?;
    let headings = before[..comment].split_whitespace().rev().take(8);
    let heading = headings
        .map(|word| word.trim_matches(['`', '#', '¶', '*']))
        .find(|word| expansions.iter().any(|(mnemonic, _)| mnemonic == word));
    expansions.retain(|(mnemonic, _)| heading.is_none_or(|heading| heading == mnemonic));
    let statement = |(mnemonic, modifiers): (String, Modifiers)| {
        let call = signature.instantiate(&choices(&signature, &modifiers))?;
        let operands = bind(&operands, &call, &mnemonic).map_err(error)?;
        Ok(Statement {
            call,
            mnemonic,
            operands,
            version,
            targets,
            documented: targets,
            line,
        })
    };
    expansions.into_iter().map(statement).collect()
}

/// Every mnemonic of `pattern`, given `facts` such as `.scope = { .cta, .cluster }`.
fn expand<'a>(pattern: &'a str, facts: &'a str) -> Result<Vec<(String, Modifiers<'a>)>, String> {
    let values_of = |placeholder: &str| {
        facts.split('}').find_map(|fact| {
            let (name, values) = fact.rsplit_once('=')?;
            let named = name.split_whitespace().last()?.strip_prefix('.')? == placeholder;
            named.then(|| {
                values.split(',').map(|value| {
                    value.trim_matches(|c: char| c.is_whitespace() || "{.".contains(c))
                })
            })
        })
    };
    let mut parts = pattern.split('.').map(|part| part.trim_matches(['{', '}']));
    let mut expansions = vec![(
        parts.next().unwrap_or_default().to_owned(),
        Modifiers::new(),
    )];
    for (index, part) in parts.enumerate() {
        // A placeholder may be a later piece of a modifier: `.sync_restrict::space::read`.
        let starts = part.match_indices("::").map(|(at, _)| at + 2);
        let mut pieces = starts.map(|at| (at, part[at..].split("::").next().unwrap_or_default()));
        let placeholder = pieces.find(|(_, piece)| values_of(piece).is_some());
        let (at, piece) = placeholder.unwrap_or((0, part));
        let (stem, end, part) = (&part[..at], &part[at + piece.len()..], piece);
        let values: Vec<_> = values_of(part).map_or(vec![part], Iterator::collect);
        if expansions.len() * values.len() > MAX_EXPANSIONS || index == 64 {
            return Err(format!(
                "a syntax line may have 64 modifiers and stand for {MAX_EXPANSIONS} instructions, no more"
            ));
        }
        let extend = |(mnemonic, modifiers): &(String, Modifiers<'a>), value: &'a str| {
            (
                format!("{mnemonic}.{stem}{value}{end}"),
                [&modifiers[..], &[(part, value)]].concat(),
            )
        };
        expansions = expansions
            .iter()
            .flat_map(|each| values.iter().map(move |value| extend(each, value)))
            .collect();
    }
    let is_plain = |text: &str| {
        text.split('.').all(|part| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
        })
    };
    match expansions.iter().find(|(mnemonic, _)| !is_plain(mnemonic)) {
        Some((mnemonic, _)) => Err(format!("`{mnemonic}` is no PTX mnemonic")),
        None => Ok(expansions),
    }
}

/// The template arguments that select these modifiers.
fn choices<'a>(signature: &Signature<'_, 'a>, modifiers: &Modifiers) -> Choices<'a> {
    let chosen = |name: &str| {
        modifiers
            .iter()
            .find(|(part, _)| *part == name)
            .map(|&(_, value)| value)
    };
    let mut choices = signature.constraints();
    for name in signature.open_tags() {
        // The tag of a copy's `.dst` is called `space`.
        let modifier = chosen(name).or_else(|| chosen("dst").filter(|_| name == "space"));
        let tag = modifier.map(|modifier| (name, tag(name, modifier)));
        choices.tags.extend(tag);
    }
    for name in signature.type_parameters() {
        // `B32` says its size, and `Type` has that of `.type`.
        let bits = |word: &str| {
            word.get(1..)?
                .parse::<u16>()
                .ok()
                .filter(|bits| bits.is_power_of_two() && (8..=256).contains(bits))
        };
        if let Some(bits) = bits(name).or_else(|| bits(chosen("type")?)) {
            choices.bits.entry(name).or_insert(bits);
        }
    }
    choices
}

/// The C++ constant that selects `modifier`: `scope_cta`, `space_cluster`, `op_and_op`, `kind_f16`.
fn tag(family: &str, modifier: &str) -> String {
    match modifier {
        "shared::cta" => format!("{family}_shared"),
        "shared::cluster" => format!("{family}_cluster"),
        "and" | "or" | "xor" => format!("{family}_{modifier}_op"),
        _ if family == "report_mechanism" => {
            modifier.replace("validity", "valid").replace("::", "_")
        }
        _ if modifier.starts_with(family) => modifier.replace("::", "_"),
        _ => format!("{family}_{}", modifier.replace("::", "_")),
    }
}

/// Finds the parameter behind each name of the syntax line.
fn bind(operands: &[Piece<&str>], call: &Call, mnemonic: &str) -> Result<Vec<Piece<Leaf>>, String> {
    let mut has_result = false;
    let mut resolve = |name: &str| {
        if let Some(leaf) = Leaf::fixed(name) {
            return Ok(leaf);
        }
        let role = match call.parameter(name).map(|parameter| parameter.shape) {
            Some(Shape::Out(_) | Shape::Array { written: true, .. }) => Role::Written,
            // The one name that is no parameter is the result.
            None if !std::mem::replace(&mut has_result, true) => Role::Written,
            _ => Role::Read,
        };
        Variable::of(call, name, role, Space::Generic).map(Leaf::Variable)
    };
    let bound = operands
        .iter()
        .map(|piece| piece.clone().try_map(&mut resolve));
    let mut bound: Vec<_> = bound.collect::<Result<_, _>>()?;
    let mut spaces = spaces_by_mnemonic(mnemonic);
    for piece in &mut bound {
        // A tensor map, which has coordinates beside it, is generic and stands for the global side.
        let is_map = matches!(piece, Piece::Address(parts) if parts.len() > 1);
        if let Some(pointer) = piece.pointer() {
            pointer.space = spaces.next().filter(|_| !is_map).unwrap_or(Space::Generic);
        }
    }
    Ok(bound)
}
