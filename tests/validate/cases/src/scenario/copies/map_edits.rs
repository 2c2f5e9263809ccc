//! Changes to tensor maps, each seen through a copy that follows it.

use ptx_host::tensor_map::{Element, Layout};
use ptx_schema::instruction::{Kind, Space};

use super::map_fields::{edits, ordinary};
use super::memory::Place;
use super::reduction::{Operator, Reduction};
use super::stage::Argument::{At, Number};
use super::stage::Stage;
use super::window::TensorCopy;
use crate::Form;

const RELEASE: &str = "fence.proxy.tensormap::generic.release.gpu;";

fn acquire(map: Place) -> String {
    format!("fence.proxy.tensormap::generic.acquire.gpu [{map}], 128;")
}

/// A tensor's address operand takes no offset, so the map's address goes into a register.
fn address_in_wide(map: Place) -> String {
    let (base, offset) = map.parts();
    format!("add.u64 wide, {base}, {offset};")
}

fn at_wide(start: &[i64]) -> String {
    let start: Vec<_> = start.iter().map(i64::to_string).collect();
    format!("[wide, {{{}}}]", start.join(", "))
}

/// Scaffolding that loads through `map`, which should say `layout`, and waits for that.
fn load(stage: &mut Stage, map: Place, layout: &Layout, start: &[i64]) -> String {
    let copy = TensorCopy {
        layout,
        start,
        offsets: &[],
    };
    let (to, barrier) = (
        copy.loaded(&mut stage.memory),
        stage.barrier_for(copy.bytes()),
    );
    format!(
        "{} cp.async.bulk.tensor.{}d.shared::cta.global.mbarrier::complete_tx::bytes \
         [{to}], {}, [{barrier}];\n{}",
        address_in_wide(map),
        start.len(),
        at_wide(start),
        stage.wait(barrier)
    )
}

/// The same for a store, of a tensor of two dimensions.
fn store(stage: &mut Stage, map: Place, layout: &Layout, start: &[i64]) -> String {
    let from = TensorCopy {
        layout,
        start,
        offsets: &[],
    }
    .stored(&mut stage.memory, None);
    let (address, at) = (address_in_wide(map), at_wide(start));
    format!("\n{address} cp.async.bulk.tensor.2d.global.shared::cta.bulk_group {at}, [{from}];")
}

/// Scaffolding that tells elements of one size apart, by a sum of floats or a least integer.
fn reduce(stage: &mut Stage, map: Place, layout: &Layout, start: &[i64]) -> String {
    let (element, offsets) = (layout.element, &[]);
    let (operator, name) = match element {
        Element::U8 | Element::U16 | Element::U4Padded => return load(stage, map, layout, start),
        Element::U4 | Element::U6Padded => {
            return load(stage, map, layout, start) + &store(stage, map, layout, start);
        }
        Element::U32 | Element::I32 | Element::U64 | Element::I64 => (Operator::Min, "min"),
        _ => (Operator::Add, "add"),
    };
    let copy = TensorCopy {
        layout,
        start,
        offsets,
    };
    let from = copy.stored(&mut stage.memory, Some(Reduction { operator, element }));
    format!(
        "{} cp.reduce.async.bulk.tensor.{}d.global.shared::cta.{name}.bulk_group {}, [{from}];",
        address_in_wide(map),
        start.len(),
        at_wide(start)
    )
}

/// Scaffolding that copies a map's bytes between global memory and [`Stage::DRAFT`].
fn move_map(map: Place, inwards: bool) -> String {
    let (global, shared) = (("global", map), ("shared", Stage::DRAFT));
    let ((from_space, from), (to_space, to)) = if inwards {
        (global, shared)
    } else {
        (shared, global)
    };
    let word = |offset: usize| {
        let [from, to] =
            [from, to].map(|place| format!("{}+{}", place.parts().0, place.parts().1 + offset));
        format!(
            "ld.{from_space}.v2.b64 {{state, wide}}, [{from}]; st.{to_space}.v2.b64 [{to}], {{state, wide}};\n"
        )
    };
    (0..128).step_by(16).map(word).collect()
}

fn set_class(map: Place, is_large: bool) -> String {
    let class = if is_large { "large" } else { "small" };
    format!("tensormap.replace.tile.alloc_{class}.global.b1024 [{map}];")
}

/// Leaves the class small, as a large one promises memory that the tensor does not have.
fn check_class(stage: &mut Stage, map: Place, is_large: bool) {
    let (truth, reset) = (stage.truth("more", is_large), set_class(map, false));
    stage.line(format_args!(
        "tensormap.query.alloc_class_large.global.b1024 more, [{map}];{truth} {reset}"
    ));
}

/// The instructions that only set the allocation class, or ask for it.
pub fn class(stage: &mut Stage, form: &Form) {
    let (layout, _) = ordinary(stage, 2);
    let (map, asks) = (stage.map(&layout), form.has("query"));
    let is_drafted = (form.sources()).any(|(_, it)| it.kind == Kind::Address(Space::Shared));
    for is_large in [true, false] {
        stage.line(set_class(map, is_large));
        if is_drafted {
            stage.line(move_map(map, true));
        }
        stage.call(form, [At(if is_drafted { Stage::DRAFT } else { map })]);
        if is_drafted {
            stage.line(move_map(map, false));
        }
        match asks {
            true => {
                let answer = stage.truth(&form.register(0), is_large);
                stage.line(answer);
            }
            false => check_class(stage, map, form.has("alloc_large")),
        }
    }
}

/// A generic address names a map in global and in shared memory by turns.
pub fn replace(stage: &mut Stage, form: &Form) {
    for (number, edit) in edits(stage, form).into_iter().enumerate() {
        let map = stage.map(&edit.old);
        let is_drafted = match form.variant.operands[0].kind {
            Kind::Address(Space::Generic) => number % 2 == 1,
            ref kind => *kind == Kind::Address(Space::Shared),
        };
        // Only `.alloc_same` keeps the class.
        let is_large = form.has("alloc_large") || form.has("alloc_same");
        if form.has_prefix("alloc_") {
            stage.line(set_class(map, !form.has("alloc_large")));
        }
        if is_drafted {
            stage.line(move_map(map, true));
            stage.call(form, [At(Stage::DRAFT)].into_iter().chain(edit.arguments));
            stage.line(move_map(map, false));
        } else {
            stage.call(form, [At(map)].into_iter().chain(edit.arguments));
        }
        if form.has_prefix("alloc_") {
            check_class(stage, map, is_large);
        }
        let observe = if form.has("elemtype") { reduce } else { load };
        let copy = observe(stage, map, &edit.new, edit.start);
        stage.line(format_args!("{RELEASE} {}\n{copy}", acquire(map)));
    }
}

/// `tensormap.cp_fenceproxy`, with which a warp puts one map in the place of another.
pub fn publish(stage: &mut Stage, form: &Form) {
    let [(old, _), (new, start)] = [2, 5].map(|rank| ordinary(stage, rank));
    let [map, model] = [&old, &new].map(|layout| stage.map(layout));
    stage.callers = 32;
    stage.prepare(move_map(model, true));
    stage.call(form, [At(map), At(Stage::DRAFT), Number(128)]);
    let copy = load(stage, map, &new, start);
    stage.inspect(format_args!("{}\n{copy}", acquire(map)));
}

/// One half of `fence.proxy.tensormap`. A first load leaves the old map in the GPU's cache.
pub fn fence(stage: &mut Stage, form: &Form) {
    let [(old, start), (new, _)] = [2, 2].map(|rank| ordinary(stage, rank));
    let map = stage.map(&old);
    let [first, second] = [&old, &new].map(|layout| load(stage, map, layout, start));
    stage.line(format_args!(
        "{first}\nadd.u64 wide, out, {};
tensormap.replace.tile.global_address.global.b1024.b64 [{map}], wide;",
        new.address
    ));
    if form.has("acquire") {
        stage.line(RELEASE);
        stage.call(form, [At(map), Number(128)]);
    } else {
        stage.call(form, []);
        stage.line(acquire(map));
    }
    stage.line(second);
}
