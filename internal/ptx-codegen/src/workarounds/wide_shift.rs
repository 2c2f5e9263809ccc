//! LLVM splits a 128-bit shift into 64-bit shifts that count on PTX to clamp their amounts, and then
//! optimises those as if such amounts could not occur. So `!(1u128 << n)` clears a bit in each half.
//! No upstream report is known.

use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Comparison, Effects, Instruction, Opcode, Type, Value};

/// Does the same split in inline PTX, which LLVM leaves alone.
pub fn split(shift: Instruction) {
    if shift.ty() != Type::integer(128) {
        return;
    }
    let amount = match (shift.opcode(), shift.intrinsic().as_deref()) {
        (LLVMShl | LLVMLShr | LLVMAShr, _) => shift.operand(1),
        (_, Some("fshl" | "fshr")) => shift.operand(2),
        _ => return,
    };
    if amount.is_constant() {
        return;
    }
    let build = &Builder::before(shift);
    let (x, by) = (shift.operand(0), build.resize(amount, Type::integer(32)));
    let result = match shift.intrinsic() {
        None => shifted(build, shift.opcode(), x, by),
        Some(direction) => {
            let by = build.binary(LLVMAnd, by, number(127));
            let rest = build.binary(LLVMSub, number(128), by);
            let (left, right) = if direction == "fshl" {
                (by, rest)
            } else {
                (rest, by)
            };
            let low = shifted(build, LLVMLShr, shift.operand(1), right);
            build.binary(LLVMOr, shifted(build, LLVMShl, x, left), low)
        }
    };
    shift.replace_with(result);
}

fn number(value: i64) -> Value {
    Value::integer(Type::integer(32), value)
}

/// `x` shifted by up to 128 bits.
fn shifted(build: &Builder, opcode: Opcode, x: Value, by: Value) -> Value {
    let (half, sixty_four) = (Type::integer(64), Value::integer(x.ty(), 64));
    let [low, high] = [x, build.binary(LLVMLShr, x, sixty_four)].map(|x| build.resize(x, half));
    // One of these two is negative, and so clamped, unless `by` is 64.
    let short = build.binary(LLVMSub, number(64), by);
    let over = build.binary(LLVMSub, by, number(64));
    let ptx = |opcode: &str, x, by| {
        let text = format!("{opcode} $0, $1, $2;");
        build.assembly(&text, Effects::None, half, &[x, by]).value()
    };
    let (left, right) = (|x, by| ptx("shl.b64", x, by), |x, by| ptx("shr.u64", x, by));
    let or = |a, b| build.binary(LLVMOr, a, b);
    let [low, high] = match opcode {
        LLVMShl => [
            left(low, by),
            or(or(left(high, by), right(low, short)), left(low, over)),
        ],
        LLVMLShr => [
            or(or(right(low, by), left(high, short)), right(high, over)),
            right(high, by),
        ],
        _ => {
            let is_far = build.compare(Comparison::LLVMIntUGE, by, number(64));
            let near = or(right(low, by), left(high, short));
            [
                build.select(is_far, ptx("shr.s64", high, over), near),
                ptx("shr.s64", high, by),
            ]
        }
    };
    let [low, high] = [low, high].map(|half| build.resize(half, x.ty()));
    or(low, build.binary(LLVMShl, high, sixty_four))
}
