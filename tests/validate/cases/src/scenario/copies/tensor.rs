//! Copies through tensor maps. No two coordinates are alike, and each window sticks out of its tensor.

use ptx_host::tensor_map::{Element, Im2col, Im2colWide, Layout, Swizzle, Window};

use super::memory::Place;
use super::reduction::{Operator, Reduction};
use super::reports;
use super::stage::Argument::{self, At, Number, Vector};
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
/// For `.im2col::w`: the halo and the offset.
const WIDE_OPERANDS: [i64; 2] = [2, 1];
/// What overrides the dimensions. Such a copy starts at 0, so these are less than the box.
const SHORT_DIMENSIONS: [u64; 5] = [4, 2, 3, 1, 2];

/// A tensor that is wide enough for 128 pixels and their halos to come from it.
fn wide_tensor(stage: &mut Stage, form: &Form, rank: usize) -> (Layout, Vec<Vec<i64>>) {
    let is_store = form.has("im2col_no_offs::w");
    let window = Window::Im2colWide(Im2colWide {
        lower_corner: if is_store { 1 } else { -1 },
        upper_corner: -2,
        channels: 16,
        pixels: (!form.has("im2col::w::128")).then_some(20),
    });
    let dimensions = [&[12, 45, 2, 1][..rank - 1], &[4]].concat();
    let mut layout = tensor(&mut stage.memory, Element::U32, &dimensions, 48, window);
    layout.swizzle = Swizzle::Bytes64;
    (layout, vec![[&[4, 33, 1, 0][..rank - 1], &[0]].concat()])
}

/// A new tensor that suits `form`, and the places in it to start at.
pub fn tensor_for(stage: &mut Stage, form: &Form) -> (Layout, Vec<Vec<i64>>) {
    let rank = (1..=5).find(|rank| form.has(&format!("{rank}d")));
    let rank: usize = rank.expect("the mnemonic has a rank");
    if form.has_prefix("im2col::w") || form.has("im2col_no_offs::w") {
        return wide_tensor(stage, form, rank);
    }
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
    let is_short = form.has_prefix("override::global_dim");
    let (window, starts) = if is_short {
        tiled(&[[0; 5]])
    } else if form.has("im2col") {
        im2col([-1, -2, -3], [-1, -2, -3], [3, -1, 0])
    } else if form.has("im2col_no_offs") {
        im2col([1, 0, 0], [0, -1, 0], [4, 1, 3])
    } else if form.has("tile::gather4") || form.has("tile::scatter4") {
        let size = vec![BOX[0], 1];
        (Window::Tiled { size }, vec![vec![8, 3, 0, 7, 2]])
    } else if form.has("bulk_group") || form.has("try_put") || form.has("try_red") {
        tiled(&[STORE_START])
    } else {
        tiled(&LOAD_STARTS)
    };
    let layout = tensor(
        &mut stage.memory,
        Element::U32,
        &if is_short {
            SHORT_DIMENSIONS
        } else {
            DIMENSIONS
        }[..rank],
        PITCH,
        window,
    );
    (layout, starts)
}

fn offsets(form: &Form, rank: usize) -> &'static [i64] {
    if form.has_prefix("im2col::w") {
        return &WIDE_OPERANDS;
    }
    &OFFSETS[..if form.has("im2col") { rank - 2 } else { 0 }]
}

fn vector(values: &[i64]) -> Argument {
    Vector(values.iter().map(|&value| value as u64).collect())
}

/// A map that is right for `layout`, but for all that `form` overrides.
pub fn map_for(stage: &mut Stage, form: &Form, layout: &Layout) -> Place {
    let mut decoy = layout.clone();
    if form.has("override::global_address") {
        decoy.address += 32;
    }
    if form.has_prefix("override::global_dim") {
        decoy.dimensions.iter_mut().for_each(|size| *size += 4);
        decoy.strides.iter_mut().for_each(|stride| *stride += 16);
    }
    stage.map(&decoy)
}

/// The operands that follow a tensor's address: any dimensions and strides, and the coordinates.
pub fn window_operands(form: &Form, layout: &Layout, start: &[i64]) -> Vec<Argument> {
    let mut operands = Vec::new();
    if form.has_prefix("override::global_dim") {
        operands.push(Vector(layout.dimensions.clone()));
    }
    if form.has("override::global_dim_stride") {
        let low = layout.strides.iter().map(|stride| stride / 16);
        operands.extend([Vector(low.collect()), Number(0)]);
    }
    operands.push(vector(start));
    operands
}

/// All that stands in the tensor's brackets.
fn tensor_operands(form: &Form, map: Place, layout: &Layout, start: &[i64]) -> Vec<Argument> {
    let address = Place::Global(layout.address as usize);
    let mut operands = vec![At(map)];
    operands.extend(form.has("override::global_address").then_some(At(address)));
    operands.extend(window_operands(form, layout, start));
    operands
}

/// A load, a store or a reduction.
pub fn copy(stage: &mut Stage, form: &Form) {
    let (layout, starts) = tensor_for(stage, form);
    let (map, element) = (map_for(stage, form, &layout), layout.element);
    let outermost = layout.dimensions.last().zip(layout.strides.last());
    let bytes = outermost.map_or(PITCH, |(size, stride)| size * stride) as usize;
    let is_planted = reports::prepare(stage, form, Place::Global(layout.address as usize), bytes);
    for start in &starts {
        let offsets = offsets(form, layout.dimensions.len());
        let copy = TensorCopy {
            layout: &layout,
            start,
            offsets,
        };
        let tensor = tensor_operands(form, map, &layout, start).into_iter();
        if form.has("bulk_group") {
            let reduction = Operator::of(form).map(|operator| Reduction { operator, element });
            let from = copy.stored(&mut stage.memory, reduction);
            stage.call(form, tensor.chain([At(from)]));
        } else {
            let to = copy.loaded(&mut stage.memory);
            let is_reported = is_planted.map(|is_planted| {
                let offset = |place: Place| place.parts().1 - layout.address as usize;
                is_planted
                    && copy
                        .sources()
                        .any(|place| reports::is_planted(offset(place)))
            });
            let barrier = reports::awaited(stage, copy.bytes(), is_reported);
            let last = [At(barrier), vector(offsets)];
            stage.call(form, [At(to)].into_iter().chain(tensor).chain(last));
        }
    }
}

pub fn prefetch(stage: &mut Stage, form: &Form) {
    let (layout, starts) = tensor_for(stage, form);
    let map = map_for(stage, form, &layout);
    let tensor = tensor_operands(form, map, &layout, &starts[0]).into_iter();
    stage.call(
        form,
        tensor.chain([vector(offsets(form, layout.dimensions.len()))]),
    );
}
