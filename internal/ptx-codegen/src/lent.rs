//! Unrolls the large copies and fills of stack objects that a shim is lent.
//!
//! The linker moves such an object to registers only if each access to it has a known offset, and
//! a loop's accesses have none.

use crate::llvm::{Attribute, Builder, Call, Instruction, Module, Opcode, Type, Value};
use crate::runtime::LARGE_COPY;

/// No thread has registers for more.
const LARGEST: u64 = 1024;

pub fn unroll_copies(module: Module) {
    for call in module.instructions().filter_map(|it| it.as_call()) {
        let pointers = match call.intrinsic().as_deref() {
            Some("memcpy") => 2,
            Some("memset") if call.operand(1).as_u64().is_some() => 1,
            _ => continue,
        };
        let size = call.operand(2).as_u64().unwrap_or(0);
        let is_plain = call.operand(3).as_u64() == Some(0);
        let mut objects = (0..pointers).filter_map(|index| stack_object(call.operand(index)));
        if is_plain && (LARGE_COPY..=LARGEST).contains(&size) && objects.any(is_lent) {
            unroll(call, pointers, size);
        }
    }
}

/// The variable on the stack that `address` points into.
fn stack_object(address: Value) -> Option<Instruction> {
    let instruction = address.as_instruction()?;
    match instruction.opcode() {
        Opcode::LLVMAlloca => Some(instruction),
        Opcode::LLVMGetElementPtr => stack_object(instruction.operand(0)),
        _ => None,
    }
}

fn is_lent(address: Instruction) -> bool {
    let mut users = address
        .users()
        .into_iter()
        .filter_map(Value::as_instruction);
    users.any(|user| match user.as_call().and_then(Call::function) {
        Some(callee) => callee.blocks().is_empty() && user.intrinsic().is_none(),
        None => user.opcode() == Opcode::LLVMGetElementPtr && is_lent(user),
    })
}

fn unroll(call: Call, pointers: u32, size: u64) {
    let alignment = |index| call.argument_attribute(index, Attribute::Align);
    let widest = (0..pointers).fold(8, |word, index| alignment(index).unwrap_or(1).min(word));
    let (build, mut offset) = (Builder::before(*call), 0);
    while offset < size {
        let bytes = widest.min(1 << (size - offset).ilog2());
        let ty = Type::integer(8 * bytes as u32);
        let word = match call.operand(1).as_u64() {
            Some(byte) => Value::integer(ty, i64::from_ne_bytes([byte as u8; 8])),
            None => build.load_at(ty, call.operand(1), offset),
        };
        build.store_at(word, call.operand(0), offset);
        offset += bytes;
    }
    call.erase();
}
