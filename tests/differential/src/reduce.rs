//! Smaller functions that may still show a function's fault.

use std::collections::HashSet;

use quote::format_ident;

use crate::function::{Block, Function, Kind, Operand, Statement};
use crate::model::Model;
use crate::source;

/// The candidates, smallest first. `seen` holds the values on the input that failed.
///
/// Most faults need only a few statements, so the slices usually hold the answer, and one run on a
/// GPU finds it. The single edits get there in the other cases, a step at a time.
pub fn candidates(function: &Function, seen: &Model) -> Vec<Function> {
    let (body, mut bodies) = (&function.body, Vec::new());
    let statements = body.all_statements();
    for &statement in &statements {
        bodies.extend((0..4).map(|depth| slice(&statements, statement, depth)));
        bodies.extend(edits(body, statement, seen));
    }
    for at in 0..body.results.len() {
        let results = vec![body.results[at]];
        bodies.push(Block {
            results,
            ..body.clone()
        });
    }
    let reduced = bodies.into_iter().map(|mut body| {
        while remove_unused(&mut body) {}
        Function { body, ..*function }
    });
    let inlined = Function {
        is_inlined: true,
        ..function.clone()
    };
    let (mut texts, name) = (HashSet::new(), format_ident!("f"));
    let mut candidates: Vec<_> = (reduced.chain([inlined]))
        .filter(|candidate| candidate.size() < function.size())
        .filter(|it| texts.insert((source::function(it, &name).to_string(), it.is_inlined)))
        .collect();
    candidates.sort_by_cached_key(Function::size);
    candidates
}

/// `last`, with the statements that feed it up to `depth` steps back. The rest become parameters.
fn slice(all: &[&Statement], last: &Statement, depth: usize) -> Block {
    let mut statements = Vec::new();
    gather(all, last, depth, &mut statements);
    // A statement gets its number once its operands have theirs.
    statements.sort_by_key(|statement| statement.defines.id);
    statements.dedup_by_key(|statement| statement.defines.id);
    let result = match last.kind {
        Kind::Assert => last.operands[0],
        _ => Operand::Variable(last.defines),
    };
    Block {
        bindings: Vec::new(),
        statements,
        results: vec![result],
    }
}

fn gather(all: &[&Statement], last: &Statement, depth: usize, into: &mut Vec<Statement>) {
    let alone = Block {
        statements: vec![last.clone()],
        ..Block::default()
    };
    for used in alone.free_variables() {
        let definition = all.iter().find(|statement| statement.defines == used);
        // Only a scalar can be a parameter.
        if let Some(definition) = definition.filter(|_| depth > 0 || used.ty.scalar().is_none()) {
            gather(all, definition, depth.saturating_sub(1), into);
        }
    }
    into.push(last.clone());
}

/// `body` with a parameter, a constant, an operand or one of its own blocks in place of `target`.
fn edits(body: &Block, target: &Statement, seen: &Model) -> Vec<Block> {
    let own = Operand::Variable(target.defines);
    let constant = (own.ty().scalar()).map(|it| Operand::Constant(it, seen.get(own).bits()));
    let alike = target
        .operands
        .iter()
        .copied()
        .filter(|it| it.ty() == own.ty());
    let values = alike
        .chain(constant)
        .chain([own])
        .map(|value| (&[][..], value));
    let blocks = target
        .blocks
        .iter()
        .map(|block| (&block.statements[..], block.results[0]));
    let edited = values.chain(blocks).map(|(statements, value)| {
        let mut body = body.clone();
        replace(&mut body, own, statements, value);
        body
    });
    edited.collect()
}

fn replace(block: &mut Block, old: Operand, statements: &[Statement], new: Operand) {
    let defines_old = |statement: &Statement| Operand::Variable(statement.defines) == old;
    if let Some(at) = block.statements.iter().position(defines_old) {
        block.statements.splice(at..=at, statements.iter().cloned());
    }
    let rename = |operands: &mut [Operand]| {
        let uses = operands.iter_mut().filter(|operand| **operand == old);
        uses.for_each(|operand| *operand = new);
    };
    rename(&mut block.results);
    for statement in &mut block.statements {
        rename(&mut statement.operands);
        for inner in &mut statement.blocks {
            replace(inner, old, statements, new);
        }
    }
}

/// Removes a statement that has no use and no effect, and says whether there was one.
fn remove_unused(body: &mut Block) -> bool {
    let used = body.all_operands();
    let unused = body.all_statements().into_iter().find(|statement| {
        let mut is_needed = used.contains(&Operand::Variable(statement.defines));
        statement.walk(&mut |inner| match inner.kind {
            Kind::Assert => is_needed = true,
            Kind::Apply(operation, _) => is_needed |= operation.is_atomic,
            _ => {}
        });
        !is_needed
    });
    let unused = unused.map(|statement| Operand::Variable(statement.defines));
    unused.inspect(|&it| replace(body, it, &[], it)).is_some()
}
