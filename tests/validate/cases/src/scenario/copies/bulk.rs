//! Copies, stores and reductions of contiguous bytes.

use ptx_schema::instruction::{Kind, Space};

use super::memory::Place;
use super::reduction::Reduction;
use super::reports;
use super::stage::Argument::{At, Number, Register, Vector};
use super::stage::{BYTE_MASK, Stage};
use crate::Form;
use crate::kernel::bytes;

pub const SIZE: usize = 208;
/// The bytes at each end that `.ignore_oob` leaves open.
const IGNORED: [usize; 2] = [3, 14];

/// Room for a copy in the state space of operand number `at`.
fn buffer(stage: &mut Stage, form: &Form, at: usize) -> Place {
    match form.variant.operands[at].kind {
        Kind::Address(Space::Global) => stage.memory.new_global(SIZE),
        _ => stage.memory.new_shared(SIZE, 16),
    }
}

/// `cp.async.bulk` and `cp.reduce.async.bulk`, also with `multimem`.
pub fn copy(stage: &mut Stage, form: &Form) {
    let [to, from] = [0, 1].map(|at| buffer(stage, form, at));
    let is_reported = reports::prepare(stage, form, from, SIZE);
    let barrier = (!form.has("bulk_group")).then(|| At(reports::awaited(stage, SIZE, is_reported)));
    let target = match form.variant.mnemonic.opcode() {
        "multimem" => {
            stage.peers.get_or_insert_default();
            stage.line(format_args!("add.u64 other, object, {};", to.parts().1));
            Register("other")
        }
        _ => At(to),
    };
    let ignored = IGNORED.iter().filter(|_| form.has("ignore_oob"));
    let sizes = [&SIZE]
        .into_iter()
        .chain(ignored)
        .map(|&size| Number(size as u64));
    stage.call(
        form,
        [target, At(from)].into_iter().chain(sizes).chain(barrier),
    );
    moved(stage, form, to, from);
    if form.has("ignore_oob") {
        for at in (0..IGNORED[0])
            .chain(SIZE - IGNORED[1]..SIZE)
            .map(|at| to.after(at))
        {
            stage.inspect(format_args!("st.shared.u8 [{at}], 0;"));
            stage.memory.written(at, &[0]);
        }
    }
}

/// Expects `form` to have moved [`SIZE`] bytes, with its reduction or its mask.
pub fn moved(stage: &mut Stage, form: &Form, to: Place, from: Place) {
    if !form.has("cp_mask") {
        return stage.memory.moved(to, from, SIZE, Reduction::of(form));
    }
    for byte in (0..SIZE).filter(|byte| BYTE_MASK >> (byte % 16) & 1 == 1) {
        stage.memory.copied(to.after(byte), from.after(byte), 1);
    }
}

pub fn prefetch(stage: &mut Stage, form: &Form) {
    // A priority is that of whole lines of the cache.
    if form.variant.mnemonic.opcode() == "applypriority" {
        let room = stage.memory.new_global(256);
        let line = room.after(room.parts().1.next_multiple_of(128) - room.parts().1);
        return stage.call(form, [At(line), Number(128)]);
    }
    let from = buffer(stage, form, 0);
    stage.call(form, [At(from), Number(SIZE as u64)]);
}

/// `st.async` and `red.async`.
pub fn store(stage: &mut Stage, form: &Form) {
    let (register, count) = form.variant.operands[1].registers().expect("it is a value");
    // 128 bits are given as two halves.
    let (width, count) = (bytes(register).min(8), count * bytes(register).div_ceil(8));
    let to = stage.memory.new_shared(48, 16).after(2 * width * count);
    let values = (0..count).map(|element| match Reduction::of(form) {
        Some(reduction) => stage.memory.reduced(to, reduction),
        None => {
            let value = stage.memory.random.bits();
            (stage.memory).written(to.after(element * width), &value.to_le_bytes()[..width]);
            value
        }
    });
    let values = values.collect();
    let barrier = stage.awaited(width * count);
    stage.call(form, [At(to), Vector(values), At(barrier)]);
}

/// `st.async` and `red.async` to global memory, which signal no mbarrier.
pub fn release(stage: &mut Stage, form: &Form) {
    let (register, _) = form.variant.operands[1].registers().expect("it is a value");
    let to = stage.memory.new_global(32).after(bytes(register));
    let value = match Reduction::of(form) {
        Some(reduction) => stage.memory.reduced(to, reduction),
        None => {
            let value = stage.memory.random.bits();
            (stage.memory).written(to, &value.to_le_bytes()[..bytes(register)]);
            value
        }
    };
    stage.call(form, [At(to), Number(value)]);
}

/// `st.bulk`.
pub fn zero(stage: &mut Stage, form: &Form) {
    let to = stage.memory.new_shared(SIZE, 16).after(8);
    stage.call(form, [At(to), Number(72), Number(0)]);
    stage.memory.written(to, &[0; 72]);
}
