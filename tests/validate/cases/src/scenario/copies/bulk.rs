//! Copies, stores and reductions of contiguous bytes.

use ptx_schema::instruction::{Kind, Space};

use super::memory::Place;
use super::reduction::Reduction;
use super::stage::Argument::{At, Number, Vector};
use super::stage::{BYTE_MASK, Stage};
use crate::Form;
use crate::kernel::bytes;

const SIZE: usize = 208;

/// Room for a copy in the state space of operand number `at`.
fn buffer(stage: &mut Stage, form: &Form, at: usize) -> Place {
    match form.variant.operands[at].kind {
        Kind::Address(Space::Global) => stage.memory.new_global(SIZE),
        _ => stage.memory.new_shared(SIZE, 16),
    }
}

/// `cp.async.bulk` and `cp.reduce.async.bulk`.
pub fn copy(stage: &mut Stage, form: &Form) {
    let [to, from] = [0, 1].map(|at| buffer(stage, form, at));
    let barrier = (!form.has("bulk_group")).then(|| At(stage.awaited(SIZE)));
    let arguments = [At(to), At(from), Number(SIZE as u64)];
    stage.call(form, arguments.into_iter().chain(barrier));
    if !form.has("cp_mask") {
        return stage.memory.moved(to, from, SIZE, Reduction::of(form));
    }
    for byte in (0..SIZE).filter(|byte| BYTE_MASK >> (byte % 16) & 1 == 1) {
        stage.memory.copied(to.after(byte), from.after(byte), 1);
    }
}

pub fn prefetch(stage: &mut Stage, form: &Form) {
    let from = buffer(stage, form, 0);
    stage.call(form, [At(from), Number(SIZE as u64)]);
}

/// `st.async` and `red.async`.
pub fn store(stage: &mut Stage, form: &Form) {
    let (register, count) = form.variant.operands[1].registers().expect("it is a value");
    let width = bytes(register);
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
