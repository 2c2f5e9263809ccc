//! Fabric operations, to the second of three GPUs or to all of them.

use ptx_host::tensor_map::Element;

use super::bulk::{SIZE, moved};
use super::memory::Place;
use super::peers::GPUS;
use super::reduction::{Operator, Reduction};
use super::stage::Argument::{self, At, Number, Register};
use super::stage::Stage;
use super::tensor::{map_for, tensor_for, window_operands};
use super::window::TensorCopy;
use crate::Form;
use crate::scenario::multimem::Numbers;

const REPORTS: &str = "mbarrier::report::fabric.relaxed.sys";

/// Runs `script`, whose new global memory is that of the form's endpoint, and submits what it starts.
fn on_endpoint(stage: &mut Stage, form: &Form, script: impl FnOnce(&mut Stage)) {
    let first = stage.memory.global.first.len();
    stage.has_reports = true;
    stage.peers.get_or_insert_default().has_endpoints = true;
    script(stage);
    stage.line("fabric.submit;");
    let bytes = first..stage.memory.global.first.len();
    let peers = stage.peers.get_or_insert_default();
    peers
        .unicast
        .extend((!form.has("multimem")).then_some(bytes));
}

/// The endpoint and an offset in it.
fn handle(form: &Form, offset: usize) -> Vec<Argument> {
    let endpoint = if form.has("multimem") {
        "everyone"
    } else {
        "peer"
    };
    vec![Register(endpoint), Number(offset as u64)]
}

pub fn get(stage: &mut Stage, form: &Form) {
    on_endpoint(stage, form, |stage| {
        if !form.has("tensor") {
            let (to, from) = (
                stage.memory.new_shared(SIZE, 16),
                stage.memory.new_global(SIZE),
            );
            let last = [Number(SIZE as u64), At(stage.awaited(SIZE))];
            stage.call(
                form,
                [At(to)]
                    .into_iter()
                    .chain(handle(form, from.parts().1))
                    .chain(last),
            );
            return stage.memory.copied(to, from, SIZE);
        }
        let (layout, starts) = tensor_for(stage, form);
        let (map, start) = (map_for(stage, form, &layout), &starts[0]);
        let copy = TensorCopy {
            layout: &layout,
            start,
            offsets: &[],
        };
        let mut arguments = vec![At(copy.loaded(&mut stage.memory)), At(map)];
        arguments.extend(handle(form, layout.address as usize));
        arguments.extend(window_operands(form, &layout, start));
        arguments.push(At(stage.awaited(copy.bytes())));
        stage.call(form, arguments);
    });
}

/// The offset of a new counter, if the form has one, to which `bytes` are added.
fn counter(stage: &mut Stage, form: &Form, bytes: usize) -> Option<Argument> {
    const BEFORE: u64 = 0x1_FFFF_FFF0;
    let room = form
        .has("counted::bytes")
        .then(|| stage.memory.new_global(256))?;
    let offset = room.parts().1.next_multiple_of(256);
    stage
        .memory
        .preset(Place::Global(offset), &BEFORE.to_le_bytes());
    stage.memory.written(
        Place::Global(offset),
        &(BEFORE + bytes as u64).to_le_bytes(),
    );
    Some(Number(offset as u64))
}

/// `try_put` and `try_red`.
pub fn put(stage: &mut Stage, form: &Form) {
    on_endpoint(stage, form, |stage| {
        let (mut arguments, from, bytes);
        if form.has("tensor") {
            let (layout, starts) = tensor_for(stage, form);
            let (start, element) = (&starts[0], layout.element);
            let copy = TensorCopy {
                layout: &layout,
                start,
                offsets: &[],
            };
            let reduction = Operator::of(form).map(|operator| Reduction { operator, element });
            (from, bytes) = (copy.stored(&mut stage.memory, reduction), copy.bytes());
            arguments = vec![At(map_for(stage, form, &layout))];
            arguments.extend(handle(form, layout.address as usize));
            arguments.extend(counter(stage, form, bytes));
            arguments.extend(window_operands(form, &layout, start));
        } else {
            let to = stage.memory.new_global(SIZE);
            (from, bytes) = (stage.memory.new_shared(SIZE, 16), SIZE);
            moved(stage, form, to, from);
            arguments = handle(form, to.parts().1);
            arguments.extend(counter(stage, form, bytes));
        }
        arguments.extend([
            At(from),
            Number(bytes as u64),
            At(stage.awaited(bytes / 16)),
        ]);
        stage.call(form, arguments);
    });
}

pub fn pull(stage: &mut Stage, form: &Form) {
    const BYTES: usize = 48;
    stage.callers = 32;
    on_endpoint(stage, form, |stage| {
        let (numbers, memory) = (Numbers::of(form), &mut stage.memory);
        let (to, offset) = (
            memory.new_shared(BYTES, 16),
            memory.new_global(BYTES).parts().1,
        );
        let count = BYTES / numbers.bytes;
        let held = [(); GPUS]
            .map(|()| Vec::from_iter((0..count).map(|_| numbers.draw(&mut memory.random))));
        let reduced =
            |at| (held[1..].iter()).fold(held[0][at], |sum, it| numbers.combine(sum, it[at]));
        memory.written(
            to,
            &numbers.encode(&Vec::from_iter((0..count).map(reduced))),
        );
        let different = (offset, held.map(|values| numbers.encode(&values)));
        stage
            .peers
            .get_or_insert_default()
            .different
            .push(different);
        let last = [
            Number(BYTES as u64),
            At(stage.awaited(BYTES)),
            Number(u32::MAX.into()),
        ];
        stage.call(
            form,
            [At(to)].into_iter().chain(handle(form, offset)).chain(last),
        );
    });
}

/// On the last element of 16 bytes. A compare-and-swap both fails and succeeds.
pub fn atomic(stage: &mut Stage, form: &Form) {
    let ty = form
        .variant
        .mnemonic
        .modifiers()
        .last()
        .expect("its type comes last");
    let len = [("128", 16), ("64", 8)]
        .iter()
        .find(|it| ty.ends_with(it.0))
        .map_or(4, |it| it.1);
    let halves = [("f16x2", Element::F16), ("bf16x2", Element::Bf16)]
        .into_iter()
        .find(|it| it.0 == ty);
    let reduction = match halves {
        _ if form.has("exch") || form.has("cas") => None,
        Some((_, element)) => Operator::of(form).map(|operator| Reduction { operator, element }),
        None => Reduction::of(form),
    };
    for is_equal in [true, false]
        .into_iter()
        .take(1 + usize::from(form.has("cas")))
    {
        on_endpoint(stage, form, |stage| {
            let (memory, within) = (&mut stage.memory, 16 - len);
            let at = memory.new_global(16).after(within);
            let (old, from) = (memory.new_shared(16, 16), memory.new_shared(32, 32));
            let operand = from.after(within);
            if !form.has("cas") {
                memory.moved(at, operand, len, reduction);
            } else if is_equal {
                let found = memory.global.first[at.parts().1..][..len].to_vec();
                memory.preset(operand, &found);
                memory.copied(at, operand.after(16), len);
            }
            let found = memory.global.first[at.parts().1..][..len].to_vec();
            memory.written(old, &[vec![0; within], found].concat());
            let last = [At(old), At(from), At(stage.awaited(1))];
            stage.call(form, handle(form, at.parts().1).into_iter().chain(last));
            // The manual leaves the other bytes open.
            for at in (0..within).step_by(4) {
                stage.inspect(format_args!("st.shared.b32 [{}], 0;", old.after(at)));
            }
        });
    }
}

/// `fabric.submit` and `fabric.wait`. Nothing else submits, and a source is spoilt after its wait.
pub fn submit_or_wait(stage: &mut Stage, form: &Form) {
    stage.has_reports = true;
    let (has_groups, first) = (
        form.has("commit_group") || form.has("sync_restrict::read"),
        stage.memory.global.first.len(),
    );
    let sources = [(); 2].map(|()| {
        let (shared, global) = (stage.memory.new_shared(16, 16), stage.memory.new_global(16));
        stage.line(format_args!("mov.b64 other, {};", global.parts().1));
        let line = if form.has("op_restrict::fetching") {
            stage.memory.copied(shared, global, 16);
            let barrier = stage.awaited(16);
            format!("fabric.try_get.async.shared::cta.mbarrier::complete_tx::bytes.{REPORTS}.b128 [{shared}], [peer, other], 16, [{barrier}];")
        } else {
            stage.memory.copied(global, shared, 16);
            let barrier = stage.awaited(1);
            format!("fabric.try_put.async.shared::cta.mbarrier::complete_tx::16B.{REPORTS}.b128 [peer, other], [{shared}], 16, [{barrier}];")
        };
        stage.line(line);
        match (form.has("submit"), has_groups) {
            (true, _) => stage.call(form, []),
            (false, true) => stage.line("fabric.submit.commit_group;"),
            (false, false) => stage.line("fabric.submit;"),
        }
        shared
    });
    for (source, pending) in sources
        .into_iter()
        .zip([1, 0])
        .filter(|_| has_groups || form.has("wait"))
    {
        match form.has("wait") {
            true => stage.call(form, [Number(pending)]),
            false => stage.line(format_args!("fabric.wait.sync_restrict::read {pending};")),
        }
        stage.line(format_args!("st.shared.b64 [{source}], 0;"));
        stage.memory.written(source, &[0; 8]);
    }
    let peers = stage.peers.get_or_insert_default();
    peers.has_endpoints = true;
    peers.unicast.push(first..stage.memory.global.first.len());
}

/// `createpolicy.range.fabric`, whose policy a get then takes.
pub fn policy(stage: &mut Stage, form: &Form) {
    on_endpoint(stage, form, |stage| {
        let (to, from) = (stage.memory.new_shared(32, 16), stage.memory.new_global(32));
        let (offset, barrier, policy) = (from.parts().1, stage.awaited(32), form.register(0));
        stage.call(
            form,
            handle(form, offset)
                .into_iter()
                .chain([Number(16), Number(32)]),
        );
        stage.line(format_args!(
            "mov.b64 other, {offset}; fabric.try_get.async.shared::cta.mbarrier::complete_tx::bytes.\
             {REPORTS}.L2::cache_hint.b128 [{to}], [peer, other], 32, [{barrier}], {policy};"
        ));
        stage.memory.copied(to, from, 32);
    });
}
