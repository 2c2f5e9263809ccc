//! Known bytes in each state space.

use std::collections::BTreeMap;

use ptx_schema::instruction::{Kind, Register, Space};

use super::CLUSTER_SYNC;
use super::operation::Operation;
use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form, Trial};

/// The blocks of each kernel here, which are one cluster. With three, "next" is not "previous".
pub const BLOCKS: usize = 3;

/// The most calls in one kernel.
const BATCH: usize = 64;

pub fn cluster(threads: usize) -> Kernel {
    let mut kernel = Kernel::new(BLOCKS, threads);
    kernel.trial.shape.cluster = Some([BLOCKS as u32, 1, 1]);
    kernel
}

/// The number and the space of the first source that is an address.
pub fn address(form: &Form) -> Option<(usize, Space)> {
    form.sources().find_map(|(at, operand)| match operand.kind {
        Kind::Address(space) | Kind::Pointer { space, .. } => Some((at, space)),
        _ => None,
    })
}

/// Where the address of `form` will point. A generic one leads to shared memory where that is
/// allowed and the scope is narrow, which tells it from a global one. One into the cluster leads to
/// another block, unless ptxas cannot compile that.
pub fn home(form: &Form) -> Space {
    let mnemonic = &form.variant.mnemonic;
    let is_atomic = matches!(mnemonic.opcode(), "atom" | "red");
    let wants_global = |modifier: &str| match modifier {
        "gpu" | "sys" | "v8" => true,
        "v2" | "v4" if is_atomic => true,
        _ => modifier.starts_with("L1::") || modifier.starts_with("L2::"),
    };
    let may_be_shared = (is_atomic || matches!(mnemonic.opcode(), "ld" | "st"))
        && Data::of(form).size() <= 16
        && !mnemonic.modifiers().any(wants_global);
    match address(form) {
        Some((_, Space::Generic)) if may_be_shared => Space::Shared,
        Some((_, Space::Cluster)) if is_atomic && Operation::is_miscompiled_remotely(form) => {
            Space::Shared
        }
        Some((_, Space::Generic)) | None => Space::Global,
        Some((_, space)) => space,
    }
}

/// Makes a case of each batch of `forms` that have the same [`home`].
pub fn batches(forms: Vec<Form>, case: fn(&[Form], Space) -> Case) -> Vec<Case> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for form in forms {
        groups.entry(home(&form)).or_default().push(form);
    }
    let batches = (groups.iter())
        .flat_map(|(&space, forms)| forms.chunks(BATCH).map(move |forms| case(forms, space)));
    batches.collect()
}

/// Gives a cache policy to `forms`, which are of one entry, if they take one.
pub fn give_policy(kernel: &mut Kernel, forms: &[Form]) {
    if forms[0].has("L2::cache_hint") {
        let policy = forms[0].register(forms[0].variant.operands.len() - 1);
        kernel.line(format_args!(
            "createpolicy.fractional.L2::evict_last.b64 {policy}, 0.5;"
        ));
    }
}

/// The shape of what a load, store or atomic moves.
#[derive(Clone, Copy)]
pub struct Data {
    /// The bytes of an element.
    pub width: usize,
    pub count: usize,
}

impl Data {
    pub fn of(form: &Form) -> Self {
        let mut kinds = form.variant.operands.iter().map(|operand| &operand.kind);
        let data = kinds.find_map(|kind| match *kind {
            Kind::Value { ty, len, .. } => Some(Data {
                width: ty.bits() as usize / 8,
                count: len.map_or(1, usize::from),
            }),
            _ => None,
        });
        data.expect("it moves a value")
    }

    pub fn size(self) -> usize {
        self.width * self.count
    }

    /// Fills `registers` from global memory, one by one so that no vector's order is relied on.
    pub fn load(self, kernel: &mut Kernel, registers: &[String], base: &str, offset: usize) {
        for (element, name) in registers.iter().enumerate() {
            let (bits, offset) = (8 * self.width, offset + element * self.width);
            kernel.line(format_args!("ld.global.b{bits} {name}, [{base}+{offset}];"));
        }
    }

    /// The reverse.
    pub fn store(self, kernel: &mut Kernel, registers: &[String], base: &str, offset: usize) {
        for (element, name) in registers.iter().enumerate() {
            let (bits, offset) = (8 * self.width, offset + element * self.width);
            kernel.line(format_args!("st.global.b{bits} [{base}+{offset}], {name};"));
        }
    }
}

/// Seeded bytes, none of them zero, so that each differs from output that was never written.
pub fn noise(seed: &str, len: usize) -> Vec<u8> {
    let mut random = Random::new(seed);
    let mut bytes = Vec::with_capacity(len + 8);
    while bytes.len() < len {
        bytes.extend_from_slice(&(random.bits() | 0x0101_0101_0101_0101).to_le_bytes());
    }
    bytes.truncate(len);
    bytes
}

/// A region for each block of a [`cluster`], or one for all of them in the read-only spaces.
///
/// A block works on its own region, but in [`Space::Cluster`] on the next block's. Local memory
/// is for blocks of one thread.
pub struct Memory {
    space: Space,
    /// The bytes of a region, a multiple of 16.
    pub len: usize,
    /// What the regions hold at first.
    pub contents: Vec<u8>,
    /// The stem of its registers' names.
    name: String,
}

impl Memory {
    /// Regions of [`noise`]. That of the parameters has a size of its own.
    pub fn noisy(kernel: &mut Kernel, space: Space, len: usize) -> Self {
        let len = match space {
            Space::Param => Trial::VALUE_BYTES,
            _ => len,
        };
        let contents = noise(space.name(), len * Self::regions(space));
        Self::new(kernel, space, contents)
    }

    fn regions(space: Space) -> usize {
        match space {
            Space::Const | Space::Param => 1,
            _ => BLOCKS,
        }
    }

    pub fn new(kernel: &mut Kernel, space: Space, contents: Vec<u8>) -> Self {
        let (ptx, len) = (space.name(), contents.len() / Self::regions(space));
        let name = format!("in_{}", ptx.replace("::", "_"));
        kernel.declare(format_args!(
            ".reg .b64 {name}, {name}_generic, {name}_own;"
        ));
        let input = Input::Bytes(contents.clone());
        let start = match space {
            Space::Param => kernel.by_value(input),
            Space::Const => {
                let bytes: Vec<_> = contents.iter().map(u8::to_string).collect();
                kernel.declare(format_args!(
                    ".const .align 128 .b8 {name}_bytes[{len}] = {{{}}};",
                    bytes.join(", ")
                ));
                format!("{name}_bytes")
            }
            _ => {
                let buffer = kernel.input(input);
                kernel.line(format_args!("mad.wide.u32 at, block, {len}, {buffer};"));
                match space {
                    Space::Global => "at".to_owned(),
                    _ => format!("{name}_bytes"),
                }
            }
        };
        let own = match space {
            Space::Cluster => "shared",
            _ => ptx,
        };
        // `%tid.y` is zero. As ptxas cannot know that, it cannot turn memory into registers.
        kernel.line(format_args!(
            "mov.u64 {name}, {start}; mov.u32 word, %tid.y; mad.wide.u32 {name}, word, 128, {name};"
        ));
        kernel.line(format_args!("cvta.{own}.u64 {name}_own, {name};"));
        if matches!(space, Space::Shared | Space::Cluster | Space::Local) {
            kernel.declare(format_args!(".{own} .align 16 .b8 {name}_bytes[{len}];"));
            copy(kernel, "at", &format!("{name}_own"), len);
            kernel.line(CLUSTER_SYNC);
        }
        if space == Space::Cluster {
            kernel.line(format_args!(
                "add.u32 word, block, 1; rem.u32 word, word, {BLOCKS}; \
                 mapa.shared::cluster.u64 {name}, {name}, word;"
            ));
        }
        kernel.line(format_args!("cvta.{ptx}.u64 {name}_generic, {name};"));
        Memory {
            space,
            len,
            contents,
            name,
        }
    }

    /// Where in [`Memory::contents`] the region that `block` works on starts.
    pub fn start(&self, block: usize) -> usize {
        let region = block + usize::from(self.space == Space::Cluster);
        region % Self::regions(self.space) * self.len
    }

    /// For each block, the `len` bytes that it first finds at `offset`.
    pub fn found(&self, offset: usize, len: usize) -> Vec<u8> {
        let piece = |block| &self.contents[self.start(block) + offset..][..len];
        (0..BLOCKS).map(piece).collect::<Vec<_>>().concat()
    }

    /// The 64-bit register with that region's address, generic or in its own space.
    pub fn base(&self, kind: Space) -> String {
        match kind {
            Space::Generic => format!("{}_generic", self.name),
            _ => self.name.clone(),
        }
    }

    /// Points the address of `form` at `offset` in the region.
    pub fn aim(&self, kernel: &mut Kernel, form: &Form, offset: usize) {
        let (at, kind) = address(form).expect("it takes an address");
        point(kernel, form, at, &self.base(kind), offset);
    }

    /// Copies the regions to the output once all blocks are done, and returns their offset.
    pub fn publish(&self, kernel: &mut Kernel) -> usize {
        let offset = kernel.reserve(self.contents.len());
        let stride = self.start(1).abs_diff(self.start(0));
        kernel.line(CLUSTER_SYNC);
        kernel.line(format_args!(
            "mad.wide.u32 at, block, {stride}, out; add.u64 at, at, {offset};"
        ));
        copy(kernel, &format!("{}_own", self.name), "at", self.len);
        offset
    }
}

/// Sets operand number `at` to `offset` bytes past the 64-bit register `base`.
pub fn point(kernel: &mut Kernel, form: &Form, at: usize, base: &str, offset: usize) {
    let name = form.register(at);
    match form.variant.operands[at].registers() {
        Some((Register::B32, _)) => kernel.line(format_args!(
            "cvt.u32.u64 {name}, {base}; add.u32 {name}, {name}, {offset};"
        )),
        _ => kernel.line(format_args!("add.u64 {name}, {base}, {offset};")),
    }
}

/// Has the block copy `len` bytes between generic addresses.
fn copy(kernel: &mut Kernel, from: &str, to: &str, len: usize) {
    let stride = 16 * kernel.trial.shape.block[0];
    kernel.line(format_args!(
        "{{ .reg .b64 done, place, low, high; mul.wide.u32 done, thread, 16;
next: setp.ge.u64 more, done, {len}; @more bra copied;
add.u64 place, {from}, done; ld.v2.b64 {{low, high}}, [place];
add.u64 place, {to}, done; st.v2.b64 [place], {{low, high}};
add.u64 done, done, {stride}; bra next;
copied: }}"
    ));
}
