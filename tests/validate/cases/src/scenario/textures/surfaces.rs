//! `suld`, `sust` and `sured`. Each variant has a surface of its own, with one cell for each lane.
//! Unless the access traps, lanes at an edge often aim past it.

use ptx_emu::texture::{Channel, Format, Geometry, Image, Storage};

use super::{Calls, LANES, Operands, extent, float, geometry, seeded};
use crate::input::{Object, Random};
use crate::{Case, Form, Outcome};

pub fn cases(forms: &[Form]) -> Vec<Case> {
    let opcode = forms[0].variant.mnemonic.opcode();
    let random = &mut Random::new(&forms[0].name());
    // The second block contends for each cell.
    let mut calls = Calls::new(if opcode == "sured" { 2 } else { 1 });
    let afterwards = Vec::from_iter(forms.iter().map(|form| access(&mut calls, form, random)));
    let mut offset = calls.kernel.trial.output_bytes;
    for (at, (form, texels)) in forms.iter().zip(afterwards).enumerate() {
        if let Some(texels) = texels {
            calls.kernel.expect(&form.variant.mnemonic, offset, texels);
        }
        offset += calls.objects[at].texels.len();
    }
    let is_faulted = |form: &&Form| form.variant.mnemonic.as_str() == "suld.b.2d.b32.trap";
    let faults = forms.iter().filter(is_faulted).flat_map(|form| {
        [("outside", 32), ("misaligned", 2)].map(|(label, x)| {
            let mut calls = Calls::new(1);
            calls.objects.push(surface(
                Geometry::D2,
                Format::new(Channel::U32, 1),
                [8, 4, 1],
                random,
            ));
            calls.call(form, (0, 0), &vec![vec![("at", vec![x, 0])]; LANES]);
            calls.kernel.trial.outcome = Outcome::Fault;
            calls.finish(label)
        })
    });
    [calls.finish("")].into_iter().chain(faults).collect()
}

/// `cells` has the layers in place of the first axis that the geometry lacks.
pub fn surface(geometry: Geometry, format: Format, cells: [u32; 3], random: &mut Random) -> Object {
    let image = Image {
        format,
        extent: extent(geometry, cells, cells[geometry.rank() % 3]),
        storage: Storage::Array,
    };
    Object {
        image,
        sampler: None,
        texels: seeded::texels(&image, random),
    }
}

/// Adds a call, and returns what the manual has its surface hold afterwards, if it says.
fn access(calls: &mut Calls, form: &Form, random: &mut Random) -> Option<Vec<u8>> {
    let (opcode, geometry) = (form.variant.mnemonic.opcode(), geometry(form));
    let is_type = |bits: &usize| {
        ["b", "u", "s"]
            .iter()
            .any(|kind| form.has(&format!("{kind}{bits}")))
    };
    let element = [8, 16, 32, 64].into_iter().find(is_type).unwrap_or(32) / 8;
    let count = [2, 4]
        .into_iter()
        .find(|count| form.has(&format!("v{count}")))
        .unwrap_or(1);
    let converts = form.has("p") && opcode == "sust" && !form.has("trap");
    let format = match element * count {
        _ if converts => Format::new(random.pick(&Channel::ALL), random.pick(&[1, 2, 4])),
        1 => Format::new(Channel::U8, 1),
        2 => Format::new(Channel::I16, 1),
        bytes => Format::new(random.pick(&[Channel::U32, Channel::I32]), bytes / 4),
    };
    let axes = geometry.rank() + usize::from(geometry.is_layered());
    let cells = [[32, 1, 1], [8, 4, 1], [4, 4, 2]][axes - 1];
    let object = surface(geometry, format, cells, random);
    let (mut texels, size) = (object.texels.clone(), format.bytes());
    let is_signed =
        form.has("s32") || form.has("s64") || form.has("p") && format.channel.is_signed();

    let (mut rows, mut loaded) = (Vec::<Operands>::new(), Vec::new());
    for cell in (0..calls.kernel.column_bytes(1) as u32).map(|thread| thread % LANES as u32) {
        let own = [
            cell % cells[0],
            cell / cells[0] % cells[1],
            cell / cells[0] / cells[1],
        ];
        let mut at = own.map(i64::from);
        for axis in (0..axes).filter(|_| !form.has("trap")) {
            // A layer's index has no sign.
            let is_first = own[axis] == 0 && axis < geometry.rank();
            let outwards = i64::from(own[axis] == cells[axis] - 1) - i64::from(is_first);
            at[axis] += outwards * random.pick(&[0, 1, 5]);
        }
        let is_dropped = form.has("zero") && at != own.map(i64::from);
        at[0] *= if form.has("p") { 1 } else { size as i64 };
        at[..axes].rotate_right(geometry.is_layered().into());
        let values = Vec::from_iter((0..count).map(|_| match random.below(3) {
            0 if converts => random.within(300) as u64,
            1 if converts => float(random.within(1 << 20) as f32 / 11.0),
            _ => random.bits(),
        }));
        let parts = texels[cell as usize * size..][..size].chunks_mut(element);
        let mut found = vec![0; count];
        for ((bytes, &value), found) in parts.zip(&values).zip(&mut found).filter(|_| !is_dropped) {
            *found = bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let new = match opcode {
                "suld" => *found,
                "sust" => value,
                _ => reduce(form, [*found, value], 8 * element as u32, is_signed),
            };
            bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
        }
        loaded.push(found);
        rows.push(vec![("at", at.map(|at| at as u64).to_vec()), ("c", values)]);
    }
    calls.objects.push(object);
    let columns = calls.call(form, (calls.objects.len() - 1, 0), &rows);
    calls.expect(form, &columns, &loaded);
    (!converts).then_some(texels)
}

fn reduce(form: &Form, both: [u64; 2], bits: u32, is_signed: bool) -> u64 {
    let [a, b] = both.map(|word| match is_signed {
        true => i128::from((word << (64 - bits)) as i64 >> (64 - bits)),
        false => i128::from(word << (64 - bits) >> (64 - bits)),
    });
    let results = [
        ("min", a.min(b)),
        ("max", a.max(b)),
        ("and", a & b),
        ("or", a | b),
    ];
    let found = results.into_iter().find(|(name, _)| form.has(name));
    found.map_or(a + b, |(_, result)| result) as u64
}
