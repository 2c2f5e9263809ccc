//! Refuses a call in which C++ could tell that it was given a copy.
//!
//! Bindings take a plain value where C++ has a `const` reference, and pass the address of a copy. That
//! is right only if the callee just reads it. So `ptx_sys::cpp` marks such an address with
//! `copy.b64 to, from, size, licence;`, and this pass follows it through the compiled callee. It also
//! refuses a shim whose result holds the address of the shim's own stack.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use ptx_text::{Constant, Function, Instruction, Module, Operand, Space, Statement};

use super::cells::Access;

const MARK: &str = "copy.b64";
/// Calls are followed this far.
const DEEPEST_CALL: usize = 16;

/// What a callee may do with a copy, numbered as `ptx_sys::cpp::Licence`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Licence {
    /// Read at known offsets.
    Read,
    /// Read at any offset, as it holds an array.
    Index,
    /// Write too, as Rust gave the value away.
    Own,
    /// Anything but return its address.
    Scratch,
}

/// How C++ could tell a copy from the original.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Tell {
    /// It reads outside the copy.
    #[error("reads the memory beside")]
    Beside,
    /// It writes to the copy.
    #[error("writes to")]
    Writes,
    /// It stores or returns the address.
    #[error("keeps the address of")]
    Keeps,
    /// It compares the address, or does something else with it.
    #[error("depends on the address of")]
    Depends,
}

/// A call that would give a wrong result.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    /// A callee needs an argument's own address.
    #[error(
        "`{shim}` {tell} an argument that it is given by value, in `{caller}`\n\
         pass a reference or a pointer in its place; a closure that C++ keeps may capture nothing"
    )]
    Argument {
        /// The Rust function that makes the call.
        caller: String,
        /// The callee.
        shim: String,
        /// What the callee does.
        tell: Tell,
    },
    /// A result points to where it was made.
    #[error(
        "the result of `{0}` holds the address of an object that ends with the call\n\
         if a class points into itself, bind it with `--pinned`"
    )]
    Dangling(String),
}

/// The names that hold the address, each with its offset in the copy if that is known.
type Holders<'a> = HashMap<&'a str, Option<i64>>;

struct Follower<'a> {
    functions: &'a HashMap<&'a str, &'a Function>,
    size: i64,
    licence: Licence,
}

fn instructions(function: &Function) -> Vec<&Instruction> {
    let mut all = Vec::new();
    for statement in function.body.iter().flatten() {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                all.push(instruction);
            }
        });
    }
    all
}

/// The offset that `operand` has, if it holds the address.
fn offset_in(operand: &Operand, holders: &Holders) -> Option<Option<i64>> {
    match operand {
        Operand::Name(name) => holders.get(&**name).copied(),
        Operand::Vector(all) => all.iter().find_map(|each| offset_in(each, holders)),
        _ => None,
    }
}

/// The same for the result of `instruction`.
fn derived(instruction: &Instruction, holders: &Holders) -> Option<Option<i64>> {
    let of = |operand| offset_in(operand, holders);
    match (instruction.opcode(), &instruction.operands[..]) {
        ("ld", [_, Operand::Address(from)]) if instruction.mnemonic.starts_with("ld.param") => {
            holders.get(from.base.as_deref()?).copied()
        }
        ("mov" | "cvta", [Operand::Name(_), from @ Operand::Name(_)]) => of(from),
        ("add" | "or", [_, from, Operand::Constant(Constant::Int(distance))]) => {
            Some(of(from)?.and_then(|offset| offset.checked_add(*distance)))
        }
        ("selp", [_, a, b, _]) => match (of(a), of(b)) {
            (Some(a), Some(b)) if a != b => Some(None),
            (a, b) => a.or(b),
        },
        ("add" | "mad", [_, .., a, b]) => of(a).or(of(b)).and(Some(None)),
        ("sub", [_, a, b]) if of(b).is_none() => of(a).and(Some(None)),
        _ => None,
    }
}

impl<'a> Follower<'a> {
    /// Fails with the callee of `function` in which it was seen, if any, and what was seen.
    fn follow(
        &self,
        function: &'a Function,
        mut holders: Holders<'a>,
        depth: usize,
    ) -> Result<(), (Option<&'a str>, Tell)> {
        let instructions = instructions(function);
        let mut changed = true;
        while mem::take(&mut changed) {
            for instruction in &instructions {
                if let Some(Operand::Name(result)) = instruction.operands.first()
                    && let Some(offset) = derived(instruction, &holders)
                {
                    let known = holders.get(&**result).copied();
                    let offset = offset.filter(|_| known.is_none_or(|known| known == offset));
                    changed |= holders.insert(result, offset) != Some(offset);
                }
            }
        }
        let mut arguments = Holders::new();
        for instruction in instructions {
            if let Some(call) = instruction.as_call() {
                let arguments = mem::take(&mut arguments);
                // An indirect call is one of a closure, whose arguments end with the call.
                if arguments.is_empty() || call.prototype.is_some() {
                    continue;
                }
                let callee = self.functions.get(call.callee);
                let callee = callee.filter(|_| depth < DEEPEST_CALL);
                let callee = callee.ok_or((Some(call.callee), Tell::Depends))?;
                let passed = call.arguments.iter().zip(&callee.signature.params);
                let passed = passed.filter_map(|(argument, param)| {
                    Some((&*param.name, offset_in(argument, &arguments)?))
                });
                let followed = self.follow(callee, passed.collect(), depth + 1);
                followed.map_err(|(_, tell)| (Some(call.callee), tell))?;
            } else if let Some(access) = Access::of_param(instruction) {
                let value = offset_in(&instruction.operands[1], &holders);
                let mut results = function.signature.returns.iter();
                match value {
                    Some(_) if results.any(|it| it.name == access.base) => {
                        return Err((None, Tell::Keeps));
                    }
                    Some(offset) if self.licence != Licence::Scratch => {
                        arguments.insert(access.base, offset);
                    }
                    _ => {}
                }
            } else if let Some(tell) = self.tell(instruction, &holders) {
                return Err((None, tell));
            }
        }
        Ok(())
    }

    fn tell(&self, instruction: &Instruction, holders: &Holders) -> Option<Tell> {
        if self.licence == Licence::Scratch || derived(instruction, holders).is_some() {
            return None;
        }
        let (opcode, sources) = (instruction.opcode(), instruction.operands.get(1..)?);
        let values = sources.iter().filter_map(|each| offset_in(each, holders));
        let is_constant = |each: &Operand| matches!(each, Operand::Constant(_));
        match (opcode, values.count()) {
            (_, 0) | ("isspacep" | "copy", _) | ("setp" | "sub", 2) => {}
            ("setp", _) if sources.iter().any(is_constant) => {}
            // The callee's own stack ends with the call.
            ("st", _) if instruction.mnemonic.starts_with("st.local") => {}
            ("st" | "atom", _) => return Some(Tell::Keeps),
            _ => return Some(Tell::Depends),
        }
        let start = instruction.operands.iter().find_map(|each| match each {
            Operand::Address(address) => {
                let offset = holders.get(address.base.as_deref()?)?;
                Some(offset.and_then(|offset| offset.checked_add(address.offset)))
            }
            _ => None,
        })?;
        let size = Access::of(instruction).map_or(1, |access| access.size() as i64);
        match start {
            _ if opcode != "ld" && self.licence < Licence::Own => Some(Tell::Writes),
            Some(start) if start < 0 || start > self.size - size => Some(Tell::Beside),
            None if self.licence < Licence::Index => Some(Tell::Beside),
            _ => None,
        }
    }
}

/// The register that a mark gives, the copy's size and its licence.
fn mark(instruction: &Instruction) -> Option<(&str, i64, Licence)> {
    use {Constant::Int, Operand::Name};
    match &instruction.operands[..] {
        [
            Name(to),
            _,
            Operand::Constant(Int(size)),
            Operand::Constant(Int(licence)),
        ] if instruction.mnemonic == MARK => {
            let licences = [Licence::Read, Licence::Index, Licence::Own];
            Some((to, *size, *licences.get(usize::try_from(*licence).ok()?)?))
        }
        _ => None,
    }
}

/// Checks every marked copy and the results of `shims`, and makes plain moves of the marks.
pub fn check(module: &mut Module, shims: &BTreeSet<String>) -> Result<(), CopyError> {
    let defined = || module.functions().filter(|it| it.body.is_some());
    let functions = &HashMap::from_iter(defined().map(|it| (&*it.name, it)));
    let follower = |size, licence| Follower {
        functions,
        size,
        licence,
    };
    for function in defined() {
        for (holder, size, licence) in instructions(function).into_iter().filter_map(mark) {
            let followed = follower(size, licence).follow(function, [(holder, Some(0))].into(), 0);
            if let Err((Some(shim), tell)) = followed {
                let (caller, shim) = (function.name.clone(), shim.to_owned());
                return Err(CopyError::Argument { caller, shim, tell });
            }
        }
        let locals = function.body.iter().flatten().filter_map(|it| match it {
            Statement::Variable(v) if v.space == Space::Local => Some((&*v.name, None)),
            _ => None,
        });
        let locals = Holders::from_iter(locals);
        if shims.contains(&function.name) && !locals.is_empty() {
            let followed = follower(0, Licence::Scratch).follow(function, locals, 0);
            followed.map_err(|_| CopyError::Dangling(function.name.clone()))?;
        }
    }
    for statement in (module.functions_mut()).flat_map(|it| it.body.iter_mut().flatten()) {
        statement.walk_mut(&mut |statement| match statement {
            Statement::Instruction(instruction) if instruction.mnemonic == MARK => {
                instruction.mnemonic = "mov.b64".to_owned();
                instruction.operands.truncate(2);
            }
            _ => {}
        });
    }
    Ok(())
}
