//! Declares the memory of each `shared!`, and gives it the name that the user did.

use std::fs;

use ptx_abi::symbol;

use crate::error::{Error, Result};
use crate::lines;
use crate::llvm::{Builder, Call, Effects, Function, Module};

/// What `ptx-sys` calls for an address, with the two halves of an identity, a size and an alignment.
const STATIC: &str = "__ptx_shared_static";
/// Likewise, with an alignment alone.
const DYNAMIC: &str = "__ptx_shared_dynamic";

/// One symbol, so that all uses agree on where the memory starts.
const DYNAMIC_SYMBOL: &str = "dynamic_shared$0";
const LEAST_DYNAMIC_ALIGNMENT: u64 = 16;

/// Runs when the calls have been inlined into the user's functions, and their arguments folded.
pub fn declare(module: Module) -> Result<()> {
    let calls = |name| {
        module
            .function(name)
            .into_iter()
            .flat_map(Function::callers)
    };
    let mut declared: Vec<([u64; 2], String)> = Vec::new();
    for call in calls(STATIC) {
        let [low, high, size, align] = constants(call)?;
        let known = declared.iter().position(|(known, _)| *known == [low, high]);
        let index = known.unwrap_or_else(|| {
            let symbol = symbol::of_shared(&name(call), declared.len() + 1);
            let size = size.max(1);
            module.append_assembly(&format!(".shared .align {align} .b8 {symbol}[{size}];\n"));
            declared.push(([low, high], symbol));
            declared.len() - 1
        });
        take_address(call, &declared[index].1);
    }
    let mut alignment = None;
    for call in calls(DYNAMIC) {
        let [align] = constants(call)?;
        alignment = alignment.max(Some(align.max(LEAST_DYNAMIC_ALIGNMENT)));
        take_address(call, DYNAMIC_SYMBOL);
    }
    if let Some(align) = alignment {
        module.append_assembly(&format!(
            ".extern .shared .align {align} .b8 {DYNAMIC_SYMBOL}[];\n"
        ));
    }
    Ok(())
}

fn constants<const N: usize>(call: Call) -> Result<[u64; N]> {
    let numbers: Option<Vec<_>> = call.arguments().into_iter().map(|v| v.as_u64()).collect();
    let numbers = numbers.and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or_else(|| Error::Unsupported {
        place: lines::place(*call, &[]),
        what: "the identity of this `shared!` is not a constant".into(),
    })
}

fn take_address(call: Call, symbol: &str) {
    let template = format!("mov.u32 $0, {};", symbol.replace('$', "$$"));
    call.replace_with(
        Builder::before(*call)
            .assembly(&template, Effects::None, call.ty(), &[])
            .value(),
    );
}

/// The variable that the address is given to, or else the line. A macro cannot see the `let`
/// around it, so this reads the source.
fn name(call: Call) -> String {
    // The first frame is in `ptx-sys`.
    let invocation = call.location().and_then(|at| at.frames().get(1).copied());
    let Some(invocation) = invocation else {
        return "shared".into();
    };
    let variable = || {
        let source = fs::read_to_string(invocation.file()?.path()).ok()?;
        let mut lines = source.split_inclusive('\n');
        let earlier = invocation.line().checked_sub(1)? as usize;
        let mut before: String = lines.by_ref().take(earlier).collect();
        let column = invocation.column().saturating_sub(1) as usize;
        before.extend(lines.next()?.chars().take(column));
        open_let(&before).map(str::to_owned)
    };
    variable().unwrap_or_else(|| format!("shared_at_line_{}", invocation.line()))
}

/// The variable of the `let` statement that `source` ends in.
fn open_let(source: &str) -> Option<&str> {
    let statement = source.rsplit_once("let ")?.1.trim_start();
    let statement = statement.strip_prefix("mut ").unwrap_or(statement);
    let statement = statement.strip_prefix("r#").unwrap_or(statement);
    let length = statement.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    let (variable, rest) = statement.split_at(length);
    let mut depth = 0u32;
    for character in rest.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            ';' if depth == 0 => return None,
            _ => {}
        }
    }
    let is_a_name = variable.starts_with(|c: char| !c.is_ascii_digit());
    (is_a_name && rest.trim_start().starts_with([':', '='])).then_some(variable)
}

#[cfg(test)]
mod tests {
    use super::open_let;

    #[test]
    fn only_the_let_that_is_still_open_gives_its_name() {
        for (source, name) in [
            ("let a = 1;\n let tile: Shared<[f32; 4]> =\n ", Some("tile")),
            ("let mut größe = unsafe { Tile::new(", Some("größe")),
            ("let a = 1; f(", None),
            ("fn f() { let a = 1 } fn g() { ", None),
            ("let (a, b) = (", None),
            ("if let Some(a) = b { ", None),
        ] {
            assert_eq!(open_let(source), name, "{source}");
        }
    }
}
