//! CUDA's `tex*` and `surf*` functions, on seeded objects.

use ptx_emu::texture::{Channel, Format, Geometry};
use ptx_schema::instruction::{Kind as OperandKind, Type};

use super::fetch::Kind;
use super::{Calls, LANES, Operands, seeded, surfaces};
use crate::input::Random;
use crate::{Case, Form, Function};

const BLOCKS: usize = 3;
const AXES: [&str; 3] = ["x", "y", "z"];
/// The values of `cudaSurfaceBoundaryMode`.
const ZERO: u64 = 0;
const CLAMP: u64 = 1;
const TRAP: u64 = 2;

pub fn case(function: Function, form: &Form) -> Option<Case> {
    if function.module.name != "texture" {
        return None;
    }
    let (name, random) = (&function.model.name, &mut Random::new(&function.path()));
    let names = [
        "1D",
        "2D",
        "3D",
        "Cubemap",
        "1DLayered",
        "2DLayered",
        "CubemapLayered",
    ];
    let geometry = Geometry::ALL[names.iter().rposition(|part| name.contains(part))?];
    // The result comes first, or else the value that is stored.
    let OperandKind::Value { ty, len, .. } = form.variant.operands[0].kind else {
        return None;
    };
    let mut calls = Calls::new(BLOCKS);
    let mut rows = Vec::new();
    for _ in 0..BLOCKS {
        match name.starts_with("tex") {
            true => fetches(&mut calls, &mut rows, kind(name, geometry, ty), random),
            false => {
                let channel = Channel::ALL[ty.bits().ilog2() as usize - 3];
                let format = Format::new(channel, len.map_or(1, usize::from));
                accesses(&mut calls, &mut rows, geometry, format, random);
            }
        }
    }
    for (_, operand) in form
        .sources()
        .filter(|(_, operand)| !super::is_handle(operand))
    {
        let is_given = rows[0].iter().any(|(name, _)| *name == operand.name);
        assert!(is_given, "{name} has no value for `{}`", operand.name);
    }
    calls.call(form, (0, 1), &rows);
    // No buffer is empty.
    calls.kernel.reserve(4);
    Some(calls.finish(""))
}

fn kind(name: &str, geometry: Geometry, ty: Type) -> Kind {
    Kind {
        geometry,
        result: match ty {
            Type::U32 => Channel::U32,
            Type::S32 => Channel::I32,
            _ => Channel::F32,
        },
        is_indexed: name.contains("fetch"),
        has_samples: false,
        has_level: name.contains("Lod"),
        has_gradients: name.contains("Grad"),
        has_offset: false,
        has_depth: false,
        gathers: name.contains("gather"),
    }
}

fn fetches(calls: &mut Calls, rows: &mut Vec<Operands>, kind: Kind, random: &mut Random) {
    let texture = seeded::texture(kind, random);
    rows.extend((0..LANES).map(|lane| {
        let mut row = vec![("comp", vec![lane as u64 % 4])];
        for (name, values) in seeded::operands(kind, &texture, random) {
            let names = ["layer"]
                .into_iter()
                .filter(|_| kind.geometry.is_layered())
                .chain(AXES);
            match name {
                "at" => row.extend(names.zip(values).map(|(name, value)| (name, vec![value]))),
                "dx" => row.push(("dPdx", values)),
                "dy" => row.push(("dPdy", values)),
                _ => row.push((name, values)),
            }
        }
        row
    }));
    calls.objects.push(texture);
}

/// Each lane has a texel of its own. Those of the last column aim past it, unless they would trap.
fn accesses(
    calls: &mut Calls,
    rows: &mut Vec<Operands>,
    geometry: Geometry,
    format: Format,
    random: &mut Random,
) {
    let cells = match geometry {
        Geometry::D1 => [32, 1, 1],
        Geometry::D2 | Geometry::Layered1 => [8, 4, 1],
        _ => [3, 3, 4],
    };
    calls
        .objects
        .push(surfaces::surface(geometry, format, cells, random));
    rows.extend((0..LANES as u64).map(|lane| {
        let ([width, height, _], mode) = (cells.map(u64::from), random.pick(&[ZERO, CLAMP, TRAP]));
        let (x, y, z) = (lane % width, lane / width % height, lane / width / height);
        let x = (x + u64::from(x == width - 1 && mode != TRAP)) * format.bytes() as u64;
        let layer = if geometry.rank() == 1 { y } else { z };
        let scalars = [
            ("x", x),
            ("y", y),
            ("z", z),
            ("layer", layer),
            ("face", z),
            ("layerface", z + 5),
        ];
        let scalars = scalars
            .into_iter()
            .chain([("mode", mode), ("boundaryMode", mode)]);
        let value = ("val", Vec::from_iter((0..4).map(|_| random.bits())));
        scalars
            .map(|(name, value)| (name, vec![value]))
            .chain([value])
            .collect()
    }));
}
