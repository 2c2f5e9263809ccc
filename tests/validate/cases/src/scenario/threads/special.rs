//! Special registers. Most have a value that follows from the launch; of the others, the kernel
//! works out a fact.

use ptx_schema::instruction::Register;

use super::CLUSTER_SYNC;
use super::memory::cluster;
use crate::kernel::{Kernel, bytes};
use crate::{Case, Form, Shape};

const STATIC_SHARED: u32 = 1024;
/// What the system takes of each block's shared memory on Hopper.
const RESERVED_SHARED: u32 = 1024;

/// No two registers agree in all of these. Each block ends in a partial warp.
const LAUNCHES: [(&str, Shape); 3] = [
    (
        "clusters of 2×1×3",
        shape([6, 2, 3], [5, 4, 2], Some([2, 1, 3]), 1280),
    ),
    (
        "clusters of 1×4×2",
        shape([2, 4, 6], [3, 2, 7], Some([1, 4, 2]), 256),
    ),
    ("no clusters", shape([2, 3, 4], [1, 11, 3], None, 0)),
];

const fn shape(
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared_bytes: u32,
) -> Shape {
    Shape {
        grid,
        block,
        cluster,
        shared_bytes,
    }
}

/// A thread, by its own and its block's numbers with x running fastest.
struct Thread<'a> {
    shape: &'a Shape,
    block: u32,
    thread: u32,
}

impl Thread<'_> {
    fn cluster_size(&self) -> [u32; 3] {
        self.shape.cluster.unwrap_or([1; 3])
    }

    fn block_id(&self, axis: usize) -> u32 {
        coordinate(self.block, self.shape.grid, axis)
    }

    fn id_in_cluster(&self, axis: usize) -> u32 {
        self.block_id(axis) % self.cluster_size()[axis]
    }

    fn rank(&self) -> u32 {
        let [x, y, _] = self.cluster_size();
        self.id_in_cluster(0) + x * (self.id_in_cluster(1) + y * self.id_in_cluster(2))
    }

    fn lane_bit(&self) -> u32 {
        1 << (self.thread % 32)
    }
}

fn coordinate(number: u32, size: [u32; 3], axis: usize) -> u32 {
    number / [1, size[0], size[0] * size[1]][axis] % size[axis]
}

/// How a register's value follows from the thread and the axis, if it does.
fn rule(name: &str) -> Option<fn(&Thread, usize) -> u32> {
    Some(match name {
        "%tid" => |t, axis| coordinate(t.thread, t.shape.block, axis),
        "%ntid" => |t, axis| t.shape.block[axis],
        "%ctaid" => |t, axis| t.block_id(axis),
        "%nctaid" => |t, axis| t.shape.grid[axis],
        "%clusterid" => |t, axis| t.block_id(axis) / t.cluster_size()[axis],
        "%nclusterid" => |t, axis| t.shape.grid[axis] / t.cluster_size()[axis],
        "%cluster_ctaid" => |t, axis| t.id_in_cluster(axis),
        "%cluster_nctaid" => |t, axis| t.cluster_size()[axis],
        "%cluster_ctarank" => |t, _| t.rank(),
        "%cluster_nctarank" => |t, _| t.cluster_size().iter().product(),
        "%is_explicit_cluster" => |t, _| t.shape.cluster.is_some().into(),
        "%laneid" => |t, _| t.thread % 32,
        "%lanemask_eq" => |t, _| t.lane_bit(),
        "%lanemask_lt" => |t, _| t.lane_bit() - 1,
        "%lanemask_le" => |t, _| t.lane_bit() | (t.lane_bit() - 1),
        "%lanemask_ge" => |t, _| !(t.lane_bit() - 1),
        "%lanemask_gt" => |t, _| !(t.lane_bit() | (t.lane_bit() - 1)),
        "%nwarpid" => |_, _| 64,
        "%dynamic_smem_size" => |t, _| t.shape.shared_bytes,
        "%total_smem_size" => |t, _| STATIC_SHARED + t.shape.shared_bytes,
        "%aggr_smem_size" => |t, _| RESERVED_SHARED + STATIC_SHARED + t.shape.shared_bytes,
        "%current_graph_exec" => |_, _| 0,
        _ => return None,
    })
}

pub fn cases(form: &Form) -> Vec<Case> {
    let (register, _) = form.variant.operands[0].registers().expect("a destination");
    match rule(form.variant.mnemonic.opcode()) {
        Some(rule) => (LAUNCHES.iter())
            .map(|(label, shape)| exact(form, register, shape, rule).finish(label))
            .collect(),
        None if form.variant.mnemonic.needs_block_memory() => vec![block_memory(form, register)],
        None => vec![bracketed(form, register)],
    }
}

/// Makes the call into a register of all ones, as many values are zero.
fn read(kernel: &mut Kernel, form: &Form, register: Register) {
    let name = form.register(0);
    kernel.line(match register {
        Register::Pred => format!("setp.eq.u32 {name}, 0, 0;"),
        _ => format!("mov.{} {name}, -1;", register.name()),
    });
    kernel.call(form);
}

fn exact(
    form: &Form,
    register: Register,
    shape: &Shape,
    rule: fn(&Thread, usize) -> u32,
) -> Kernel {
    let [blocks, threads] = [shape.grid, shape.block].map(|size| size.iter().product::<u32>());
    let mut kernel = Kernel::new(blocks as usize, threads as usize);
    kernel.trial.shape = *shape;
    kernel.line("mov.u32 index, 0;");
    for (name, size) in [("%ctaid", shape.grid), ("%tid", shape.block)] {
        for (axis, size) in ["x", "y", "z"].into_iter().zip(size).rev() {
            kernel.line(format_args!(
                "mov.u32 word, {name}.{axis}; mad.lo.u32 index, index, {size}, word;"
            ));
        }
    }
    let mnemonic = &form.variant.mnemonic;
    if mnemonic.as_str().ends_with("smem_size") {
        kernel.shared("cells", STATIC_SHARED as usize);
        kernel.line("st.volatile.shared.u32 [cells], 1;");
    }
    read(&mut kernel, form, register);
    let at = kernel.store(&form.registers(0), register);
    let axis = usize::from(form.has("y")) + 2 * usize::from(form.has("z"));
    let mut expected = Vec::new();
    for block in 0..blocks {
        for thread in 0..threads {
            let value = rule(
                &Thread {
                    shape,
                    block,
                    thread,
                },
                axis,
            );
            expected.extend_from_slice(&u64::from(value).to_le_bytes()[..bytes(register)]);
        }
    }
    kernel.expect(mnemonic, at, expected);
    kernel
}

/// Each block has at least the bytes that the kernel asks for, and no other block has them.
fn block_memory(form: &Form, register: Register) -> Case {
    const THREADS: usize = 64;
    let (mut kernel, value) = (cluster(THREADS), form.register(0));
    kernel.program.block_memory = Some(4 * THREADS as u32);
    // No driver at hand gives such memory.
    kernel.trial.needs_emulator = true;
    kernel.declare(".reg .pred holds;");
    read(&mut kernel, form, register);
    kernel.line(match register {
        Register::B32 => format!("setp.ge.u32 holds, {value}, {};", 4 * THREADS),
        _ => format!(
            "mad.wide.u32 {value}, thread, 4, {value}; st.global.u32 [{value}], index; {CLUSTER_SYNC}
ld.global.u32 word, [{value}]; setp.eq.u32 holds, word, index;"
        ),
    });
    let at = kernel.store(&["holds".into()], Register::Pred);
    kernel.expect("whether it has room", at, vec![1; kernel.column_bytes(1)]);
    kernel.finish("")
}

/// A value that the hardware or the driver chooses lies between plain readings before and after.
fn bracketed(form: &Form, register: Register) -> Case {
    let mut kernel = Kernel::new(4, 64);
    let (name, value) = (form.variant.mnemonic.as_str(), form.register(0));
    let bits = 8 * bytes(register);
    kernel.declare(format_args!(
        ".reg .b{bits} before, after; .reg .pred holds;"
    ));
    kernel.line(format_args!("mov.u{bits} before, {name};"));
    let ticks = matches!(
        name,
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo"
    );
    if ticks {
        kernel.line(format_args!(
            "{{ mov.u32 word, 0;
wait: nanosleep.u32 1000; mov.u{bits} after, {name}; add.u32 word, word, 1;
setp.eq.u{bits} more, after, before; setp.lt.and.u32 more, word, 10000, more; @more bra wait; }}"
        ));
    }
    read(&mut kernel, form, register);
    kernel.line(format_args!("mov.u{bits} after, {name};"));
    let mut fact = |what: &str, test: String| {
        kernel.line(test);
        let at = kernel.store(&["holds".into()], Register::Pred);
        kernel.expect(what, at, vec![1; kernel.column_bytes(1)]);
    };
    let bound = match name {
        "%smid" => Some(("lt", "%nsmid")),
        "%nsmid" => Some(("gt", "%smid")),
        "%warpid" => Some(("lt", "%nwarpid")),
        "%reserved_smem_offset_end" => Some(("ge", "%reserved_smem_offset_begin")),
        _ => None,
    };
    if let Some((order, other)) = bound {
        let test = format!("mov.u32 word, {other}; setp.{order}.u32 holds, {value}, word;");
        fact(&format!("its order with {other}"), test);
    }
    if ticks {
        let test = format!("setp.ne.u{bits} holds, {value}, before;");
        fact("whether it has advanced", test);
    }
    // Differences, because a counter may wrap.
    let test = format!(
        "sub.u{bits} after, after, before; sub.u{bits} before, {value}, before;
setp.le.u{bits} holds, before, after;"
    );
    fact("whether it lies between two readings", test);
    kernel.finish("")
}
