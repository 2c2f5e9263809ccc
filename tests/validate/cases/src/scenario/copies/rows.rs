//! The arithmetic of reductions into another block or through a tensor map, on rows of operands.

use ptx_host::tensor_map::{Fill, Interleave, Layout, Swizzle, Window};
use ptx_schema::instruction::{Kind, Register, Space};

use super::reduction::{Operator, Reduction};
use super::route::Route;
use super::stage::{CLUSTER_BARRIER, first_phase};
use crate::input::{Domain, Input, Rows, TensorMaps};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// Half of what rows come in, so that blocks come in pairs.
const THREADS: usize = Rows::BLOCK / 2;

/// Ranks, modes and hints cannot change a value, and are left out.
pub fn cases(form: &Form) -> Vec<Case> {
    if form.has_prefix("override::") {
        return Vec::new();
    }
    let is_plain_tile = form.has("1d") && form.has("tile") && !form.has("L2::cache_hint");
    match (Reduction::of(form), Operator::of(form)) {
        (Some(reduction), _) if Route::of(form) == Route::Remote => {
            vec![to_neighbour(form, reduction)]
        }
        (_, Some(operator)) if is_plain_tile => Reduction::on_tensors(operator)
            .map(|reduction| to_tensor(form, reduction))
            .collect(),
        _ => Vec::new(),
    }
}

/// A kernel whose output is one column of results. Each thread has loaded `old` from its own row,
/// and `new` from the row whose number differs in the bits of `flip`, and has stored that at `mine`.
fn begin(reduction: Reduction, flip: usize) -> (Kernel, Register) {
    let width = reduction.bytes();
    let register = match width {
        2 => Register::B16,
        4 => Register::B32,
        _ => Register::B64,
    };
    let rows = Rows {
        columns: vec![(Domain::single(reduction.values()), width); 2],
        swept_bits: if width == 2 { 16 } else { 0 },
    };
    let mut kernel = Kernel::new(rows.count() / THREADS, THREADS);
    let input = Input::Rows(rows);
    expect(&mut kernel, reduction, &input.data().bytes);
    let (buffer, mut offset, ty) = (kernel.input(input), 0, register.name());
    kernel.declare(format_args!(
        ".reg .{ty} old, new; .reg .b32 mine; .reg .pred leads;"
    ));
    kernel.load(&["old".into()], register, &buffer, &mut offset);
    kernel.shared("operands", THREADS * width);
    kernel.line(format_args!(
        "xor.b32 word, index, {flip}; mad.wide.u32 at, word, {width}, {buffer};
ld.global.{ty} new, [at+{offset}]; mad.lo.u32 mine, thread, {width}, operands;
st.shared.{ty} [mine], new; setp.eq.u32 leads, thread, 0;"
    ));
    (kernel, register)
}

/// Expects each run of results between NaNs.
fn expect(kernel: &mut Kernel, reduction: Reduction, columns: &[u8]) {
    let (width, (old, new)) = (reduction.bytes(), columns.split_at(columns.len() / 2));
    let value = |bytes: &[u8]| {
        let mut wide = [0; 8];
        wide[..width].copy_from_slice(&bytes[..width]);
        u64::from_le_bytes(wide)
    };
    let mut run = Vec::new();
    for offset in (0..=old.len()).step_by(width) {
        let is_row = offset < old.len();
        match is_row.then(|| reduction.apply(value(&old[offset..]), value(&new[offset..]))) {
            Some(Some(result)) => run.extend_from_slice(&result.to_le_bytes()[..width]),
            _ if run.is_empty() => {}
            _ => {
                let start = offset - run.len();
                let what = format_args!("the run from row {}", start / width);
                kernel.expect(what, start, std::mem::take(&mut run));
            }
        }
    }
}

/// Gives operand number `at` the `.shared::cluster` address in `word`.
fn address_from_word(kernel: &mut Kernel, form: &Form, at: usize) {
    let to = form.register(at);
    kernel.line(match form.variant.operands[at].kind {
        Kind::Address(Space::Generic) => {
            format!("cvt.u64.u32 at, word; cvta.shared::cluster.u64 {to}, at;")
        }
        _ => format!("mov.u32 {to}, word;"),
    });
}

/// Two blocks reduce into each other: each thread with `red.async`, or one in bulk.
fn to_neighbour(form: &Form, reduction: Reduction) -> Case {
    let (mut kernel, register) = begin(reduction, THREADS);
    let (width, ty) = (reduction.bytes(), register.name());
    let size = THREADS * width;
    kernel.trial.shape.cluster = Some([2, 1, 1]);
    kernel.shared("cells", size + 8);
    kernel.declare(".reg .b32 peer;");
    kernel.line(format_args!(
        "mad.lo.u32 mine, thread, {width}, cells; st.shared.{ty} [mine], old;
@leads mbarrier.init.shared.b64 [cells+{size}], 1;
@leads mbarrier.arrive.expect_tx.shared.b64 _, [cells+{size}], {size};
not.b32 word, block; and.b32 word, word, 1; mapa.shared::cluster.u32 peer, cells, word;
fence.proxy.async; {CLUSTER_BARRIER}"
    ));
    let from = form.register(1);
    kernel.line(format_args!("add.u32 word, peer, {size};"));
    address_from_word(&mut kernel, form, form.variant.operands.len() - 1);
    kernel.line(format_args!("mad.lo.u32 word, thread, {width}, peer;"));
    address_from_word(&mut kernel, form, 0);
    if form.has("bulk") {
        let len = form.register(2);
        kernel.line(format_args!(
            "mov.u32 {from}, operands; mov.u32 {len}, {size};"
        ));
        kernel.when("leads", |kernel| kernel.call(form));
    } else {
        kernel.line(format_args!("mov.{ty} {from}, new;"));
        kernel.call(form);
    }
    kernel.line(first_phase(format_args!("cells+{size}")));
    kernel.line(format_args!(
        "ld.shared.{ty} old, [mine]; {CLUSTER_BARRIER}"
    ));
    kernel.store(&["old".into()], register);
    kernel.finish("rows")
}

/// The output is a tensor, and each block reduces into its own part.
fn to_tensor(form: &Form, reduction: Reduction) -> Case {
    let (mut kernel, register) = begin(reduction, 0);
    let address = kernel.store(&["old".into()], register) as u64;
    let layout = Layout {
        element: reduction.element,
        address,
        dimensions: vec![kernel.column_bytes(1) as u64],
        strides: Vec::new(),
        element_strides: vec![1],
        interleave: Interleave::None,
        swizzle: Swizzle::None,
        fill: Fill::Zero,
        window: Window::Tiled {
            size: vec![THREADS as u32],
        },
    };
    let maps = kernel.input(Input::TensorMaps(TensorMaps(vec![layout])));
    kernel.line("fence.proxy.async; barrier.sync 0;");
    kernel.when("leads", |kernel| {
        let [map, start, from] = [0, 1, 2].map(|at| form.register(at));
        kernel.line(format_args!(
            "fence.proxy.tensormap::generic.acquire.sys [{maps}], 128;
mov.u64 {map}, {maps}; mul.lo.u32 {start}, block, {THREADS}; mov.u32 {from}, operands;"
        ));
        kernel.call(form);
        kernel.line("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    });
    kernel.finish(&format!("rows of {:?}", reduction.element))
}
