//! One header of `cuda::ptx`: its overloads, and in each the `asm` of every instantiation.

use super::asm::Asm;
use super::conditions::Conditions;
use super::guard::{Guards, documented_targets};
use super::lexer::{self, Kind, Token};
use super::signature::{Choices, Signature};
use super::statement::Statement;
use crate::output::Result;

const MAX_BLOCK_NESTING: usize = 64;

#[derive(Default)]
pub(super) struct Header {
    pub overloads: usize,
    pub statements: Vec<Statement>,
}

/// The files that a header includes, as written between the brackets.
pub(super) fn includes<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let directives = tokens.iter().filter(|token| token.kind == Kind::Directive);
    directives.filter_map(|directive| {
        let rest = directive.text[1..].trim_start().strip_prefix("include")?;
        rest.split(['<', '>', '"']).nth(1)
    })
}

pub(super) fn read(source: &str, conditions: &Conditions) -> Result<Header> {
    let tokens = lexer::unqualified(&lexer::tokenize(source, 1)?);
    let mut reader = Reader {
        guards: Guards::new(conditions),
        header: Header::default(),
    };
    // What was seen of the current declaration, and the comment above it.
    let mut head: Vec<Token> = Vec::new();
    let mut comment = "";
    let mut parentheses = 0usize;
    let mut index = 0;
    while let Some(&token) = tokens.get(index) {
        match (token.kind, token.text) {
            (Kind::Directive, _) => reader.guards.follow(&token)?,
            (Kind::Comment, text) if text.contains("PTX") && text.starts_with("/*") => {
                comment = text
            }
            (Kind::Comment, _) => {}
            (_, "{") if head.iter().any(|word| word.is("namespace")) => head.clear(),
            (_, "{") if parentheses == 0 => {
                let end = lexer::closing(&tokens, index)?;
                reader.definition(&head, &tokens[index..=end], comment)?;
                (index, comment) = (end, "");
                head.clear();
            }
            (_, ";") => {
                if let Some(signature) = public_function(&head)? {
                    let name = signature.name;
                    return Err(name.error(format!("`{}` is declared without a body", name.text)));
                }
                head.clear();
            }
            (_, text) => {
                parentheses += usize::from(text == "(");
                parentheses = parentheses.saturating_sub(usize::from(text == ")"));
                head.push(token);
            }
        }
        index += 1;
    }
    match head
        .iter()
        .find(|token| token.is("(") || token.is("template"))
    {
        Some(token) => Err(token.error("the file ends inside this declaration")),
        None => Ok(reader.header),
    }
}

/// The function that `head` declares, unless it is none or an internal helper.
fn public_function<'t, 'a>(head: &'t [Token<'a>]) -> Result<Option<Signature<'t, 'a>>> {
    if head
        .iter()
        .any(|word| ["struct", "using", "static_assert"].contains(&word.text))
    {
        return Ok(None);
    }
    Ok(Signature::parse(head)?.filter(|signature| !signature.name.text.starts_with('_')))
}

struct Reader<'c> {
    guards: Guards<'c>,
    header: Header,
}

impl Reader<'_> {
    fn definition(&mut self, head: &[Token], body: &[Token], comment: &str) -> Result<()> {
        let Some(signature) = public_function(head)? else {
            let mut directives = body.iter().filter(|token| token.kind == Kind::Directive);
            return directives.try_for_each(|directive| self.guards.follow(directive));
        };
        let body: Vec<_> = body
            .iter()
            .filter(|t| t.kind != Kind::Comment)
            .copied()
            .collect();
        let first = self.header.statements.len();
        // What holds in each open block, and in the one that is about to open.
        let mut blocks: Vec<Choices> = Vec::new();
        let mut next = signature.constraints();
        let mut index = 0;
        while let Some(&token) = body.get(index) {
            match token.text {
                _ if token.kind == Kind::Directive => self.guards.follow(&token)?,
                "{" if blocks.len() == MAX_BLOCK_NESTING => {
                    return Err(token.error(format!("more than {MAX_BLOCK_NESTING} nested blocks")));
                }
                "{" => blocks.push(next.clone()),
                "}" => {
                    blocks.pop();
                    next = blocks.last().cloned().unwrap_or_default();
                }
                "if" | "_CCCL_IF_CONSTEXPR" => next.learn(arguments(&body, &mut index)?),
                "asm" | "__asm__" => {
                    let asm = Asm::parse(token, arguments(&body, &mut index)?)?;
                    let statement =
                        self.statement(&signature, next.clone(), &asm, comment, token)?;
                    self.add(statement, first);
                }
                _ => {}
            }
            index += 1;
        }
        if self.header.statements.len() == first {
            let name = signature.name;
            return Err(name.error(format!("`{}` holds no `asm` statement", name.text)));
        }
        self.header.overloads += 1;
        Ok(())
    }

    fn statement<'a>(
        &self,
        signature: &Signature<'_, 'a>,
        mut choices: Choices<'a>,
        asm: &Asm,
        comment: &str,
        keyword: Token,
    ) -> Result<Statement> {
        // The overloads written by hand check their type's size out of sight, in a helper.
        if let Some(bits) = asm.first_width() {
            for name in signature.type_parameters() {
                choices.bits.entry(name).or_insert(bits);
            }
        }
        let call = signature.instantiate(&choices)?;
        let (mnemonic, operands) = asm.instruction(&call)?;
        let unguarded = || keyword.error("no `#if __cccl_ptx_isa` gives this `asm` a PTX version");
        Ok(Statement {
            call,
            mnemonic,
            operands,
            version: self.guards.version().ok_or_else(unguarded)?,
            targets: self
                .guards
                .targets()
                .unwrap_or_else(|| documented_targets(comment)),
            documented: documented_targets(comment),
            line: keyword.line,
        })
    }

    /// Newer headers repeat a statement in each branch of a guard.
    fn add(&mut self, statement: Statement, first_of_overload: usize) {
        let mut earlier = self.header.statements[first_of_overload..].iter_mut();
        match earlier.find(|s| s.call == statement.call && s.mnemonic == statement.mnemonic) {
            Some(same) => same.targets = same.targets.union(statement.targets),
            None => self.header.statements.push(statement),
        }
    }
}

/// The tokens in the parentheses after the keyword at `index`, which moves to their end.
fn arguments<'t, 'a>(body: &'t [Token<'a>], index: &mut usize) -> Result<&'t [Token<'a>]> {
    let keyword = body[*index];
    let offset = body[*index..]
        .iter()
        .take(3)
        .position(|token| token.is("("));
    let missing = || keyword.error(format!("`(` was expected after `{}`", keyword.text));
    let open = *index + offset.ok_or_else(missing)?;
    *index = lexer::closing(body, open)?;
    Ok(&body[open + 1..*index])
}
