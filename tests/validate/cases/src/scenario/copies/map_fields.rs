//! For each field of a tensor map, changes that a copy would show.

use ptx_host::tensor_map::{Element, Fill, Interleave, Layout, Swizzle, Window};

use super::stage::Argument::{self, Number, Register};
use super::stage::Stage;
use super::tensor::{BOX, DIMENSIONS, PITCH};
use super::window::tensor;
use crate::{Form, HARDWARE};

/// The elements, in the order of their codes.
const ELEMENTS: [Element; 13] = {
    use Element::*;
    [
        U8, U16, U32, I32, U64, I64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz,
    ]
};

fn tiled(
    stage: &mut Stage,
    element: Element,
    dimensions: &[u64],
    pitch: u64,
    size: &[u32],
) -> Layout {
    let window = Window::Tiled { size: size.into() };
    tensor(&mut stage.memory, element, dimensions, pitch, window)
}

/// A tensor, and a start from which the box lies within it but for the end of each row.
pub fn ordinary(stage: &mut Stage, rank: usize) -> (Layout, &'static [i64]) {
    let layout = tiled(
        stage,
        Element::F32,
        &DIMENSIONS[..rank],
        PITCH,
        &BOX[..rank],
    );
    (layout, &[8, 2, 1, 2, 0][..rank])
}

/// One call of `tensormap.replace`.
pub struct Edit {
    pub old: Layout,
    pub new: Layout,
    /// Those after the map.
    pub arguments: Vec<Argument>,
    pub start: &'static [i64],
}

impl Edit {
    fn new(
        (old, start): (Layout, &'static [i64]),
        operands: &[u64],
        change: impl FnOnce(&mut Layout),
    ) -> Self {
        let mut new = old.clone();
        change(&mut new);
        let arguments = operands.iter().map(|&value| Number(value)).collect();
        Self {
            old,
            new,
            arguments,
            start,
        }
    }
}

fn sides(layout: &mut Layout) -> &mut Vec<u32> {
    match &mut layout.window {
        Window::Tiled { size } => size,
        _ => unreachable!("only tiled maps can be edited"),
    }
}

/// The field that `form` replaces, in each dimension or with each code.
pub fn edits(stage: &mut Stage, form: &Form) -> Vec<Edit> {
    let field = form
        .variant
        .mnemonic
        .modifiers()
        .nth(2)
        .expect("it follows `.tile`");
    match field {
        "global_address" => {
            let (other, _) = ordinary(stage, 2);
            let mut edit = Edit::new(ordinary(stage, 2), &[], |new| new.address = other.address);
            stage.line(format_args!("add.u64 other, out, {};", other.address));
            edit.arguments.push(Register("other"));
            vec![edit]
        }
        "rank" => {
            let (old, start) = ordinary(stage, 5);
            let edit = |rank: usize| {
                Edit::new((old.clone(), &start[..rank]), &[rank as u64 - 1], |new| {
                    new.dimensions.truncate(rank);
                    sides(new).truncate(rank);
                })
            };
            (1..5).map(edit).collect()
        }
        "box_dim" | "global_dim" | "global_stride" | "element_stride" => {
            let base = ordinary(stage, 5);
            (0..5)
                .filter_map(|axis| edit_dimension(base.clone(), field, axis))
                .collect()
        }
        "elemtype" if form.target() != HARDWARE => {
            let edit = |(code, element)| {
                let old = tiled(stage, Element::U8, &[256, 3], 256, &[128, 2]);
                Edit::new((old, &[128, 2]), &[code], |new| new.element = element)
            };
            (13..)
                .zip([Element::U4, Element::U4Padded, Element::U6Padded])
                .map(edit)
                .collect()
        }
        "swizzle_atomicity" => {
            use Swizzle::*;
            let modes = [
                Bytes128,
                Bytes128Atom32,
                Bytes128Atom32Flip8,
                Bytes128Atom64,
            ];
            let edit = |code: usize| {
                let mut old = tiled(stage, Element::U32, &[40, 10], 160, &[32, 8]);
                old.swizzle = modes[3 - code];
                Edit::new((old, &[4, 1]), &[code as u64], |new| {
                    new.swizzle = modes[code]
                })
            };
            (0..4).map(edit).collect()
        }
        "elemtype" => {
            let edit = |(code, element)| {
                let other = if element == Element::U8 {
                    Element::F64
                } else {
                    Element::U8
                };
                let old = tiled(stage, other, &[32, 3], 256, &[16, 2]);
                Edit::new((old, &[16, 1]), &[code], |new| new.element = element)
            };
            (0..).zip(ELEMENTS).map(edit).collect()
        }
        "interleave_layout" => {
            let mut old = tiled(stage, Element::F16, &[12, 2, 3], 384, &[8, 1, 2]);
            let layouts = [Interleave::None, Interleave::Bytes16, Interleave::Bytes32];
            let edit = |code: usize| {
                old.interleave = layouts[usize::from(code == 0)];
                Edit::new((old.clone(), &[8, 1, 1]), &[code as u64], |new| {
                    new.interleave = layouts[code]
                })
            };
            (0..3).map(edit).collect()
        }
        "swizzle_mode" => {
            let modes = [
                Swizzle::None,
                Swizzle::Bytes32,
                Swizzle::Bytes64,
                Swizzle::Bytes128,
            ];
            let edit = |code: usize| {
                // A row is as wide as the pattern.
                let mut old = tiled(stage, Element::U32, &[40, 10], 160, &[4 << code.max(1), 8]);
                old.swizzle = modes[usize::from(code == 0)];
                Edit::new((old, &[4, 1]), &[code as u64], |new| {
                    new.swizzle = modes[code]
                })
            };
            (0..4).map(edit).collect()
        }
        "fill_mode" => {
            let fills = [Fill::Zero, Fill::Nan];
            let edit = |code: usize| {
                let (mut old, start) = ordinary(stage, 2);
                old.fill = fills[1 - code];
                Edit::new((old, start), &[code as u64], |new| new.fill = fills[code])
            };
            (0..2).map(edit).collect()
        }
        _ => unreachable!("there is no field `{field}`"),
    }
}

/// Each change keeps the copy within the old tensor.
fn edit_dimension(base: (Layout, &'static [i64]), field: &str, axis: usize) -> Option<Edit> {
    let value = match field {
        "box_dim" => [4, 2, 3, 1, 3][axis],
        "global_dim" => [10, 4, 2, 3, 1][axis],
        "global_stride" => base.0.strides.get(axis)? - 16,
        // The innermost stride counts only in an interleaved tensor.
        _ => (axis > 0).then_some(2)?,
    };
    Some(Edit::new(base, &[axis as u64, value], |new| match field {
        "box_dim" => sides(new)[axis] = value as u32,
        "global_dim" => new.dimensions[axis] = value,
        "global_stride" => new.strides[axis] = value,
        _ => new.element_strides[axis] = value as u32,
    }))
}
