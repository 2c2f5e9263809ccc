//! `txq`, `suq` and `istypep`.

use ptx_emu::texture::{AddressMode, Channel, Filter, Format, Geometry, Image, Sampler, Storage};

use super::{Calls, LANES, extent};
use crate::input::{Object, Random};
use crate::{Case, Form};

const SIZE: [u32; 3] = [21, 9, 6];
const LEVELS: u32 = 4;

/// Each block asks about one geometry. The first is a volume, of which the manual gives every side.
pub fn sizes(forms: &[Form]) -> Case {
    let mut geometries = Geometry::ALL;
    geometries.swap(0, Geometry::D3 as usize);
    let mut calls = Calls::new(geometries.len());
    let is_surface = forms[0].variant.mnemonic.opcode() == "suq";
    calls.objects.extend(geometries.map(|geometry| {
        let extent = extent(geometry, SIZE, 5);
        let image = Image {
            format: Format::new(Channel::U8, 2),
            extent: if is_surface {
                extent
            } else {
                extent.levels(LEVELS)
            },
            storage: Storage::Array,
        };
        Object {
            image,
            sampler: (!is_surface).then(Sampler::default),
            texels: vec![0; image.bytes() as usize],
        }
    }));
    for form in forms {
        // The other blocks also ask about a level that is not there.
        let levels = |thread: usize| LEVELS + u32::from(thread >= LANES);
        let level = |thread: usize| thread as u32 % levels(thread) * u32::from(form.has("level"));
        let rows =
            (0..geometries.len() * LANES).map(|thread| vec![("level", vec![level(thread).into()])]);
        let columns = calls.call(form, (0, 1), &Vec::from_iter(rows));
        let axis = usize::from(form.has("height")) + 2 * usize::from(form.has("depth"));
        let sides = (0..LANES).map(|lane| vec![(SIZE[axis] >> level(lane)).max(1).into()]);
        calls.expect(form, &columns, &Vec::from_iter(sides));
    }
    calls.finish("")
}

/// Each form asks about two objects that differ in all that they can.
pub fn properties(forms: &[Form]) -> Case {
    use AddressMode::*;
    let (mut calls, is_texture) = (Calls::new(2), forms[0].variant.mnemonic.opcode() == "txq");
    let layers = extent(Geometry::Layered2, SIZE, 5);
    let plain = Sampler {
        address: [Border, Clamp, Border],
        ..Sampler::default()
    };
    let filtered = Sampler {
        address: [Wrap, Mirror, Clamp],
        filter: Filter::Linear,
        normalized_coordinates: true,
        ..plain
    };
    let kinds = [
        (
            Format::new(Channel::F32, 4),
            if is_texture {
                layers.levels(LEVELS)
            } else {
                layers
            },
            filtered,
        ),
        (
            Format::new(Channel::U8, 2),
            extent(Geometry::D3, SIZE, 1),
            plain,
        ),
    ];
    calls.objects.extend(kinds.map(|(format, extent, sampler)| {
        let image = Image {
            format,
            extent,
            storage: Storage::Array,
        };
        Object {
            image,
            sampler: is_texture.then_some(sampler),
            texels: vec![0; image.bytes() as usize],
        }
    }));
    for form in forms {
        let answers: [u64; 2] = match form.variant.mnemonic.modifiers().next() {
            Some("channel_data_type") => [0x10DE, 0x10DA],
            Some("channel_order") => [0x10B5, 0x10B2],
            Some("array_size") => [5, 0],
            Some("num_mipmap_levels") => [LEVELS.into(), 0],
            Some("normalized_coords" | "filter_mode") => [1, 0],
            Some("addr_mode_0") => [0, 4],
            Some("addr_mode_1") => [1, 3],
            Some("addr_mode_2") => [3, 4],
            _ => [0, 0],
        };
        let columns = calls.call(form, (0, 1), &vec![Vec::new(); 2 * LANES]);
        let answers = (0..2 * LANES).map(|thread| vec![answers[thread / LANES]]);
        calls.expect(form, &columns, &Vec::from_iter(answers));
    }
    calls.finish("")
}

/// Small numbers, as objects' handles are, and then any bits.
pub fn types(forms: &[Form]) -> Case {
    let (mut calls, random) = (Calls::new(2), &mut Random::new("istypep"));
    for form in forms {
        let handles = (0..LANES as u64).chain((0..LANES).map(|_| random.bits()));
        let rows = Vec::from_iter(handles.map(|handle| vec![("handle", vec![handle])]));
        let columns = calls.call(form, (0, 0), &rows);
        calls.expect(form, &columns, &vec![vec![0]; LANES]);
    }
    calls.finish("")
}
