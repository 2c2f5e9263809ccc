//! Mends the functions that emit the wrong instruction, from `data/cuda_ptx/faults.txt`.

use super::corrections::matches;
use super::signature::{Scalar, Shape};
use super::statement::{Leaf, Statement, spaces_by_mnemonic};
use super::syntax::Piece;

/// `statement` as it should be, if it has a known fault. A release that has mended it has none.
pub(super) fn mended(statement: &Statement) -> Option<Statement> {
    let lines = include_str!("../../data/cuda_ptx/faults.txt").lines();
    let mut rules = lines
        .filter(|line| !line.starts_with('#'))
        .map(|line| Vec::from_iter(line.split(" ; ")));
    let [_, wrong, right] = rules.find(|rule| matches(rule[0], &statement.call.function))?[..]
    else {
        return None;
    };
    let mut mended = statement.clone();
    let Some(address) = right.strip_prefix('[').and_then(|it| it.strip_suffix(']')) else {
        mended.mnemonic = statement.mnemonic.replace(wrong, right);
        // A page's pointers have the spaces that its mnemonic names.
        let pointers = mended.operands.iter_mut().filter_map(Piece::pointer);
        for (pointer, space) in pointers.zip(spaces_by_mnemonic(&mended.mnemonic)) {
            pointer.space = space;
        }
        return (mended.mnemonic != statement.mnemonic).then_some(mended);
    };
    let shape = Shape::Value(Scalar::Unsigned(32));
    let parameter = mended
        .call
        .parameters
        .iter_mut()
        .find(|it| it.name == wrong)?;
    (parameter.name, parameter.shape) = (address.to_owned(), shape);
    let is_wrong =
        |it: &&mut Piece<Leaf>| matches!(it, Piece::Leaf(Leaf::Variable(it)) if it.name == wrong);
    let operand = mended.operands.iter_mut().find(is_wrong)?;
    if let Piece::Leaf(Leaf::Variable(variable)) = operand {
        (variable.name, variable.shape) = (address.to_owned(), shape);
    }
    *operand = Piece::Address(vec![operand.clone()]);
    Some(mended)
}
