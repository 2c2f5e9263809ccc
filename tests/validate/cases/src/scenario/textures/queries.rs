//! `txq`, `suq` and `istypep`.

use ptx_emu::texture::{Channel, Format, Geometry, Image, Sampler, Storage};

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
