//! `tex` and `tld4`. Block 0 reads a labelled texture, and each other block a seeded one.

use ptx_emu::texture::{Channel, Geometry};

use super::{Calls, LANES, geometry, has_operand, labelled, seeded};
use crate::input::Random;
use crate::{Case, Form};

const BLOCKS: usize = 4;
/// The blocks of a case that goes through the formats and samplers with one variant.
const SWEEP_BLOCKS: usize = 48;

/// What a variant asks of its texture and operands.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub geometry: Geometry,
    /// `F32`, `I32` or `U32`.
    pub result: Channel,
    pub is_indexed: bool,
    pub has_samples: bool,
    pub has_level: bool,
    pub has_gradients: bool,
    pub has_offset: bool,
    pub has_depth: bool,
    pub gathers: bool,
}

impl Kind {
    fn of(form: &Form) -> Self {
        let mut types = form
            .variant
            .mnemonic
            .modifiers()
            .collect::<Vec<_>>()
            .into_iter()
            .rev();
        Kind {
            geometry: geometry(form),
            is_indexed: types.next() == Some("s32"),
            result: match types.next() {
                Some("u32") => Channel::U32,
                Some("s32") => Channel::I32,
                _ => Channel::F32,
            },
            has_samples: form.has("2dms") || form.has("a2dms"),
            has_level: form.has("level"),
            has_gradients: form.has("grad"),
            has_offset: has_operand(form, "offset"),
            has_depth: has_operand(form, "depth"),
            gathers: form.variant.mnemonic.opcode() == "tld4",
        }
    }

    /// Whether it is what `tex1Dfetch` emits, or the same with more operands.
    pub fn takes_linear_memory(self) -> bool {
        self.geometry == Geometry::D1 && self.is_indexed && !self.has_gradients
    }

    /// Whether it is a form with gradients that a GPU takes for a fetch from linear memory.
    pub fn gives_zeros(self) -> bool {
        self.geometry == Geometry::D1 && self.has_gradients && (self.is_indexed || self.has_depth)
    }
}

pub fn cases(forms: &[Form]) -> Vec<Case> {
    let is_swept = |form: &&Form| {
        let kind = Kind::of(form);
        let is_plain = !(kind.has_offset || kind.has_depth || form.has("base"));
        is_plain
            && form.destinations().count() == 1
            && form.variant.mnemonic.as_str().ends_with(".v4.f32.f32")
    };
    let sweeps = forms.iter().filter(is_swept).take(1);
    let sweeps = sweeps.map(|form| {
        case(
            std::slice::from_ref(form),
            SWEEP_BLOCKS,
            "formats and samplers",
        )
    });
    [case(forms, BLOCKS, "")]
        .into_iter()
        .chain(sweeps)
        .collect()
}

fn case(forms: &[Form], blocks: usize, label: &str) -> Case {
    let random = &mut Random::new(&format!("{} {label}", forms[0].name()));
    let (mut calls, mut served) = (Calls::new(blocks), Vec::new());
    for form in forms {
        // Variants share their textures where they can.
        let kind = Kind::of(form);
        let key = (kind.geometry, kind.result, kind.takes_linear_memory());
        if !served.contains(&key) {
            served.push(key);
            calls.objects.push(labelled::texture(kind));
            (calls.objects).extend((1..blocks).map(|_| seeded::texture(kind, random)));
        }
        let first = blocks * served.iter().position(|other| *other == key).unwrap_or(0);
        let textures = &calls.objects[first..][..blocks];
        let known = (0..LANES).map(|_| labelled::fetch(kind, form, &textures[0], random));
        let (mut rows, results): (Vec<_>, Vec<_>) = known.unzip();
        for texture in &textures[1..] {
            rows.extend((0..LANES).map(|_| seeded::operands(kind, texture, random)));
        }
        let columns = calls.call(form, (first, 1), &rows);
        calls.expect(form, &columns, &results);
    }
    calls.finish(label)
}
