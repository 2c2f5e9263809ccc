//! `cp.async`, and the ways to learn that a copy has ended.

use ptx_schema::instruction::{Kind, Type};

use super::memory::Place;
use super::stage::Argument::{At, Number};
use super::stage::Stage;
use crate::Form;

/// Each size, with all, some and none of its source.
pub fn small_copy(stage: &mut Stage, form: &Form) {
    let sizes: &[usize] = if form.has("cg") { &[16] } else { &[4, 8, 16] };
    let option = match form.variant.operands.get(3).map(|operand| &operand.kind) {
        Some(&Kind::Value { ty, .. }) => Some(ty),
        _ => None,
    };
    for &size in sizes {
        // The fourth operand, and the bytes that are then read.
        let trials = match option {
            Some(Type::U32) => vec![(size, size), (size - 3, size - 3), (0, 0)],
            Some(Type::Pred) => vec![(0, size), (1, 0)],
            _ => vec![(0, size)],
        };
        for (operand, read) in trials {
            // As little aligned as the size allows.
            let to = stage.memory.new_shared(32, 16).after(size);
            let from = stage.memory.new_global(48).after(2 * size);
            let [size_operand, operand] = [size, operand].map(|value| Number(value as u64));
            stage.call(form, [At(to), At(from), size_operand, operand]);
            stage.memory.written(to, &vec![0; size]);
            stage.memory.copied(to, from, read);
        }
    }
}

/// A copy of 16 bytes that scaffolding has started.
struct Started {
    to: Place,
    from: Place,
}

impl Started {
    fn new(stage: &mut Stage, is_bulk: bool) -> Self {
        let (global, shared) = (stage.memory.new_global(16), stage.memory.new_shared(16, 16));
        let (mnemonic, to, from) = match is_bulk {
            true => (
                "cp.async.bulk.global.shared::cta.bulk_group",
                global,
                shared,
            ),
            false => ("cp.async.cg.shared.global", shared, global),
        };
        stage.line(format_args!("{mnemonic} [{to}], [{from}], 16;"));
        stage.memory.copied(to, from, 16);
        Self { to, from }
    }

    /// Outputs what the destination holds now.
    fn check_written(&self, stage: &mut Stage) {
        let (to, seen) = (self.to, stage.memory.new_shared(8, 16));
        let space = match to {
            Place::Shared(_) => "shared",
            _ => "global",
        };
        stage.line(format_args!(
            "ld.{space}.b64 wide, [{to}]; st.shared.b64 [{seen}], wide;"
        ));
        stage.memory.copied(seen, to, 8);
    }

    /// Spoils the source, in shared memory, which must not reach the destination.
    fn check_read(&self, stage: &mut Stage) {
        stage.line(format_args!("st.shared.b64 [{}], 0;", self.from));
        stage.memory.written(self.from, &[0; 8]);
    }
}

/// After each wait, uses just the copy that it was the first to cover.
pub fn commit_or_wait(stage: &mut Stage, form: &Form) {
    let is_bulk = form.has("bulk");
    let family = if is_bulk { "cp.async.bulk" } else { "cp.async" };
    if form.has("wait_all") {
        let copy = Started::new(stage, is_bulk);
        stage.call(form, []);
        return copy.check_written(stage);
    }
    let copies = [(); 3].map(|()| {
        let copy = Started::new(stage, is_bulk);
        match form.has("commit_group") {
            true => stage.call(form, []),
            false => stage.line(format_args!("{family}.commit_group;")),
        }
        copy
    });
    for (copy, pending) in copies.iter().zip([2, 1, 0]) {
        match form.has("wait_group") {
            true => stage.call(form, [Number(pending)]),
            false => stage.line(format_args!("{family}.wait_group {pending};")),
        }
        match form.has("read") || form.has_prefix("sync_restrict::") {
            true => copy.check_read(stage),
            false => copy.check_written(stage),
        }
    }
}

/// The phase has room for the copy's arrival only if `.noinc` needs it to.
pub fn arrive_after_copies(stage: &mut Stage, form: &Form) {
    let (barrier, count) = (stage.barrier(), 1 + u32::from(form.has("noinc")));
    stage.prepare(format_args!(
        "mbarrier.init.shared.b64 [{barrier}], {count};"
    ));
    let copy = Started::new(stage, false);
    stage.call(form, [At(barrier)]);
    let wait = stage.wait(barrier);
    stage.line(format_args!(
        "mbarrier.arrive.shared.b64 _, [{barrier}]; {wait}"
    ));
    copy.check_written(stage);
}
