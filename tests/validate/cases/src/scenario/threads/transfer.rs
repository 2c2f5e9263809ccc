//! Loads and stores. Each call has a slot of its own, and an address that is aligned to its size
//! and to nothing larger.

use ptx_schema::instruction::Space;

use super::CLUSTER_SYNC;
use super::memory::{BLOCKS, Data, Memory, cluster, give_policy, noise};
use crate::input::Input;
use crate::{Case, Form};

/// The bytes of a slot.
fn slot(forms: &[Form]) -> usize {
    let sizes = forms.iter().map(|form| 2 * Data::of(form).size());
    sizes.fold(16, usize::max)
}

pub fn loads(forms: &[Form], space: Space) -> Case {
    let (mut kernel, slot) = (cluster(1), slot(forms));
    let memory = Memory::noisy(&mut kernel, space, slot * forms.len());
    give_policy(&mut kernel, forms);
    kernel.line(format_args!("mad.wide.u32 at, block, {slot}, out;"));
    for (number, form) in forms.iter().enumerate() {
        let data = Data::of(form);
        let from = (number * slot + data.size()) % memory.len;
        memory.aim(&mut kernel, form, from);
        kernel.call(form);
        let to = kernel.reserve(BLOCKS * slot);
        data.store(&mut kernel, &form.registers(0), "at", to);
        let mut expected = vec![0; BLOCKS * slot];
        for (block, found) in (memory.found(from, data.size()).chunks(data.size())).enumerate() {
            expected[block * slot..][..found.len()].copy_from_slice(found);
        }
        kernel.expect(&form.variant.mnemonic, to, expected);
    }
    // No block leaves while another reads its shared memory.
    kernel.line(CLUSTER_SYNC);
    kernel.finish("")
}

/// All of the memory is compared, so a store that is too wide shows too.
pub fn stores(forms: &[Form], space: Space) -> Case {
    let (mut kernel, slot) = (cluster(1), slot(forms));
    let memory = Memory::noisy(&mut kernel, space, slot * forms.len());
    let values = noise("stored values", memory.contents.len());
    let buffer = kernel.input(Input::Bytes(values.clone()));
    give_policy(&mut kernel, forms);
    kernel.line(format_args!(
        "mad.wide.u32 at, block, {}, {buffer};",
        memory.len
    ));
    let mut expected = memory.contents.clone();
    for (number, form) in forms.iter().enumerate() {
        let (data, from) = (Data::of(form), number * slot);
        let to = from + data.size();
        data.load(&mut kernel, &form.registers(1), "at", from);
        memory.aim(&mut kernel, form, to);
        kernel.call(form);
        for block in 0..BLOCKS {
            expected[memory.start(block) + to..][..data.size()]
                .copy_from_slice(&values[block * memory.len + from..][..data.size()]);
        }
    }
    let offset = memory.publish(&mut kernel);
    for (number, bytes) in expected.chunks(slot).enumerate() {
        let mnemonic = &forms[number % forms.len()].variant.mnemonic;
        kernel.expect(mnemonic, offset + number * slot, bytes.to_vec());
    }
    kernel.finish("")
}
