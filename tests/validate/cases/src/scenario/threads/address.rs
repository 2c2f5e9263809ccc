//! Addresses are judged by what is found at them, and hints by the harm that they do not do.

use ptx_schema::instruction::{Register, Space};

use super::memory::{BLOCKS, Memory, address, cluster, home};
use super::{CLUSTER_SYNC, words};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// The bytes of a region, and the place in it that an address is given for.
const LEN: usize = 32;
const OFFSET: usize = 12;
/// The bytes of a line of L2.
const LINE: usize = 128;

/// Stores the word at the address in the register `pointer`, and returns where.
fn follow(kernel: &mut Kernel, space: Space, pointer: &str) -> usize {
    kernel.line(match space {
        Space::Generic => format!("ld.u32 word, [{pointer}];"),
        _ => format!("ld.{}.u32 word, [{pointer}];", space.name()),
    });
    kernel.store(&["word".into()], Register::B32)
}

/// `cvta`, in either direction.
pub fn conversion(form: &Form) -> Case {
    let space = form.variant.mnemonic.modifiers().find_map(Space::named);
    let (space, mut kernel) = (space.expect("it names a space"), cluster(1));
    let memory = Memory::noisy(&mut kernel, space, LEN);
    let to = match form.has("to") {
        true => space,
        false => Space::Generic,
    };
    memory.aim(&mut kernel, form, OFFSET);
    kernel.call(form);
    let (result, base) = (form.register(0), memory.base(to));
    kernel.declare(".reg .b64 distance;");
    kernel.line(format_args!("sub.u64 distance, {result}, {base};"));
    let at = kernel.store(&["distance".into()], Register::B64);
    let distance = (OFFSET as u64).to_le_bytes().repeat(BLOCKS);
    kernel.expect("the distance from the region's start", at, distance);
    let at = follow(&mut kernel, to, &result);
    kernel.expect("the word there", at, memory.found(OFFSET, 4));
    kernel.line(CLUSTER_SYNC);
    kernel.finish("")
}

/// `isspacep`, of an address in each space.
pub fn membership(form: &Form) -> Case {
    use Space::{Cluster, Const, Global, Local, Param, Shared};
    let asked = form.variant.mnemonic.modifiers().find_map(Space::named);
    let (asked, mut kernel) = (asked.expect("it names a space"), cluster(1));
    for space in [Global, Shared, Cluster, Local, Const, Param] {
        Memory::noisy(&mut kernel, space, LEN).aim(&mut kernel, form, OFFSET);
        // Hides from ptxas where the address came from. The thread's number is zero.
        let pointer = form.register(1);
        kernel.line(format_args!(
            "cvt.u64.u32 at, thread; xor.b64 {pointer}, {pointer}, at;"
        ));
        kernel.call(form);
        let at = kernel.store(&form.registers(0), Register::Pred);
        let is_inside =
            asked == space || matches!((space, asked), (Shared, Cluster) | (Param, Global));
        let what = format_args!("the answer for {}", space.name());
        kernel.expect(what, at, vec![is_inside.into(); BLOCKS]);
    }
    kernel.finish("")
}

/// `mapa`, from a block's own shared memory to the previous block's.
pub fn mapping(form: &Form) -> Case {
    let mut kernel = cluster(1);
    let memory = Memory::noisy(&mut kernel, Space::Shared, LEN);
    memory.aim(&mut kernel, form, OFFSET);
    let rank = form.register(2);
    kernel.line(format_args!(
        "add.u32 {rank}, block, {}; rem.u32 {rank}, {rank}, {BLOCKS};",
        BLOCKS - 1
    ));
    kernel.call(form);
    let (_, space) = address(form).expect("it takes an address");
    let at = follow(&mut kernel, space, &form.register(0));
    let mut expected = memory.found(OFFSET, 4);
    expected.rotate_right(4);
    kernel.expect("the previous block's word", at, expected);
    kernel.line(CLUSTER_SYNC);
    kernel.finish("")
}

/// `getctarank`, of the block's own shared memory and of the next block's.
pub fn rank(form: &Form) -> Case {
    let mut kernel = cluster(1);
    for (ahead, space) in [Space::Shared, Space::Cluster].into_iter().enumerate() {
        Memory::noisy(&mut kernel, space, LEN).aim(&mut kernel, form, OFFSET);
        kernel.call(form);
        let at = kernel.store(&form.registers(0), Register::B32);
        let ranks = (0..BLOCKS).map(|block| ((block + ahead) % BLOCKS) as u32);
        kernel.expect("the rank", at, words(ranks));
    }
    kernel.finish("")
}

/// `createpolicy`. A policy's bits are opaque, so a load has to work under each.
pub fn policies(forms: &[Form], space: Space) -> Case {
    let mut kernel = cluster(1);
    let memory = Memory::noisy(&mut kernel, space, 2 * LINE);
    for (number, form) in forms.iter().enumerate() {
        if form.has("range") {
            memory.aim(&mut kernel, form, 0);
            let (primary, total) = (form.register(2), form.register(3));
            kernel.line(format_args!(
                "mov.u32 {primary}, {LINE}; mov.u32 {total}, {};",
                memory.len
            ));
        } else if form.has("cvt") {
            // The access property that CUDA calls streaming.
            kernel.line(format_args!(
                "mov.b64 {}, 0x12F0000000000000;",
                form.register(1)
            ));
        } else if form.sources().next().is_some() {
            kernel.line(format_args!("mov.f32 {}, 0.25;", form.register(1)));
        }
        kernel.call(form);
        let (base, offset) = (memory.base(space), 4 * number);
        kernel.line(format_args!(
            "ld.global.L2::cache_hint.u32 word, [{base}+{offset}], {};",
            form.register(0)
        ));
        let at = kernel.store(&["word".into()], Register::B32);
        kernel.expect(&form.variant.mnemonic, at, memory.found(offset, 4));
    }
    kernel.finish("")
}

/// A prefetch, `applypriority` or `discard`, on the middle one of three lines.
pub fn hint(form: &Form) -> Case {
    let (mut kernel, space) = (cluster(1), home(form));
    let memory = Memory::noisy(&mut kernel, space, 3 * LINE);
    let (line, base) = (LINE % memory.len, memory.base(space));
    memory.aim(&mut kernel, form, line);
    kernel.call(form);
    let mut expected = memory.contents.clone();
    // A discarded line holds nothing in particular until it is written again.
    if form.variant.mnemonic.opcode() == "discard" {
        for offset in (line..line + LINE).step_by(8) {
            kernel.line(format_args!("st.global.u64 [{base}+{offset}], -1;"));
        }
        for block in 0..BLOCKS {
            expected[memory.start(block) + line..][..LINE].fill(0xFF);
        }
    }
    let at = memory.publish(&mut kernel);
    kernel.expect("the memory", at, expected);
    kernel.finish("")
}
