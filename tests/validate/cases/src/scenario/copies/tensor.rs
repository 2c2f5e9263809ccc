//! Copies through tensor maps. No two coordinates are alike, and each window sticks out of its tensor.

use ptx_host::tensor_map::{Element, Im2col, Layout, Window};

use super::reduction::{Operator, Reduction};
use super::stage::Argument::{self, At, Vector};
use super::stage::Stage;
use super::window::{TensorCopy, tensor};
use crate::Form;

pub const DIMENSIONS: [u64; 5] = [12, 5, 3, 4, 2];
pub const PITCH: u64 = 64;
pub const BOX: [u32; 5] = [8, 3, 2, 2, 2];
/// Only a load may start before the tensor.
const LOAD_STARTS: [[i64; 5]; 2] = [[8, -1, 2, 1, 0], [-4, 3, 0, 2, 1]];
const STORE_START: [i64; 5] = [8, 3, 2, 1, 0];
const OFFSETS: [i64; 3] = [2, 1, 3];

/// A new tensor that suits `form`, and the places in it to start at.
fn tensor_for(stage: &mut Stage, form: &Form) -> (Layout, Vec<Vec<i64>>) {
    let rank = (1..=5).find(|rank| form.has(&format!("{rank}d")));
    let rank: usize = rank.expect("the mnemonic has a rank");
    let im2col = |lower: [i32; 3], upper: [i32; 3], pixel: [i64; 3]| {
        let window = Window::Im2col(Im2col {
            lower_corner: lower[..rank - 2].into(),
            upper_corner: upper[..rank - 2].into(),
            channels: 8,
            pixels: 20,
        });
        let image = DIMENSIONS[rank - 1] as i64 - 2;
        (window, vec![[&[8], &pixel[..rank - 2], &[image]].concat()])
    };
    let tiled = |starts: &[[i64; 5]]| {
        let (size, starts) = (BOX[..rank].into(), starts.iter());
        (
            Window::Tiled { size },
            starts.map(|start| start[..rank].into()).collect(),
        )
    };
    let (window, starts) = if form.has("im2col") {
        im2col([-1, -2, -3], [-1, -2, -3], [3, -1, 0])
    } else if form.has("im2col_no_offs") {
        im2col([1, 0, 0], [0, -1, 0], [4, 1, 3])
    } else if form.has("tile::gather4") || form.has("tile::scatter4") {
        let size = vec![BOX[0], 1];
        (Window::Tiled { size }, vec![vec![8, 3, 0, 7, 2]])
    } else if form.has("bulk_group") {
        tiled(&[STORE_START])
    } else {
        tiled(&LOAD_STARTS)
    };
    let layout = tensor(
        &mut stage.memory,
        Element::U32,
        &DIMENSIONS[..rank],
        PITCH,
        window,
    );
    (layout, starts)
}

fn offsets(form: &Form, rank: usize) -> &'static [i64] {
    &OFFSETS[..if form.has("im2col") { rank - 2 } else { 0 }]
}

fn vector(values: &[i64]) -> Argument {
    Vector(values.iter().map(|&value| value as u64).collect())
}

/// A load, a store or a reduction.
pub fn copy(stage: &mut Stage, form: &Form) {
    let (layout, starts) = tensor_for(stage, form);
    let (map, element) = (stage.map(&layout), layout.element);
    for start in &starts {
        let offsets = offsets(form, start.len());
        let copy = TensorCopy {
            layout: &layout,
            start,
            offsets,
        };
        if form.has("bulk_group") {
            let reduction = Operator::of(form).map(|operator| Reduction { operator, element });
            let from = copy.stored(&mut stage.memory, reduction);
            stage.call(form, [At(map), vector(start), At(from)]);
        } else {
            let (to, barrier) = (copy.loaded(&mut stage.memory), stage.awaited(copy.bytes()));
            stage.call(
                form,
                [At(to), At(map), vector(start), At(barrier), vector(offsets)],
            );
        }
    }
}

pub fn prefetch(stage: &mut Stage, form: &Form) {
    let (layout, starts) = tensor_for(stage, form);
    let (map, start) = (stage.map(&layout), &starts[0]);
    stage.call(
        form,
        [At(map), vector(start), vector(offsets(form, start.len()))],
    );
}
