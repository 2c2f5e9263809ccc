//! What the inline assembly of a call consists of.

use ptx_text::{Instruction, Module, Statement};

use crate::llvm::Call;

/// The statements of one `asm!`, in which the operands are named `$0`, `$1` and so on.
///
/// They are unknown if it does not parse by itself, as when a later one closes its braces.
pub struct Assembly(Option<Vec<Statement>>);

impl Assembly {
    /// That of a call which runs any.
    pub fn of(call: Call) -> Option<Assembly> {
        Some(Assembly::parse(&call.assembly_text()?))
    }

    fn parse(template: &str) -> Assembly {
        // rustc writes `${0}` where our own passes write `$0`.
        let mut parts = template.split("${");
        let mut text = format!(
            ".version 9.0 .target sm_75 .entry k() {{ {}",
            parts.next().unwrap_or_default()
        );
        for part in parts {
            text.push('$');
            text += &part.replacen('}', "", 1);
        }
        let body = |mut module: Module| module.functions_mut().next()?.body.take();
        Assembly((text + "\n}").parse().ok().and_then(body))
    }

    /// Whether an instruction passes the test, or an unknown one might.
    pub fn may_have(&self, test: impl Fn(&Instruction) -> bool) -> bool {
        let mut has = self.0.is_none();
        for statement in self.0.iter().flatten() {
            statement.walk(&mut |it| has |= matches!(it, Statement::Instruction(it) if test(it)));
        }
        has
    }

    /// Its instruction, if it is just one, with no guard.
    pub fn only(self) -> Option<Instruction> {
        match <[_; 1]>::try_from(self.0?) {
            Ok([Statement::Instruction(it)]) if it.guard.is_none() => Some(it),
            _ => None,
        }
    }
}

/// Whether it waits for, or exchanges with, other threads.
pub fn cooperates(instruction: &Instruction) -> bool {
    matches!(
        instruction.opcode(),
        "bar" | "barrier" | "mbarrier" | "membar"
    ) || (instruction.modifiers()).any(|it| it.contains("sync") || it.starts_with("mbarrier"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_labels_are_no_instructions() {
        let only = |text| Assembly::parse(text).only().map(|it| it.mnemonic);
        let load = "ld.v2.u32 {${0}, ${1}}, [${2}]; // bar.sync 0;";
        assert_eq!(only(load).as_deref(), Some("ld.v2.u32"));
        assert_eq!(only("@p ld.u32 $0, [$1];"), None);
        assert_eq!(only("ld.u32 $0, [$1]; bar.sync 0;"), None);

        let waits = |text| Assembly::parse(text).may_have(cooperates);
        assert!(!waits(load) && !waits("bar: bra bar;"));
        assert!(waits("{ .reg .pred p; vote.sync.any.pred p, 1, -1; }"));
        assert!(waits("{ .reg .pred p;"));
    }
}
