//! Textures and surfaces. One kernel calls every variant of an entry.

mod fetch;
pub mod functions;
mod labelled;
mod queries;
mod seeded;
mod surfaces;

use std::mem::replace;

use ptx_emu::texture::{Extent, Geometry};
use ptx_schema::instruction::{Entry, Kind, Operand, Space};

use crate::input::{Input, Object};
use crate::kernel::{Kernel, bytes};
use crate::{Case, Form};

/// The threads of a block, which share an object.
const LANES: usize = 32;

pub fn cases(entry: &Entry) -> Vec<Case> {
    let forms = || Vec::from_iter(entry.variants().map(|variant| Form::new(&variant)));
    let first = Form::new(&entry.variant(0));
    match first.variant.mnemonic.opcode() {
        "txq" | "suq" if !first.has("width") => vec![queries::properties(&forms())],
        "tex" | "tld4" => fetch::cases(&forms()),
        "suld" | "sust" | "sured" => surfaces::cases(&forms()),
        "txq" | "suq" => vec![queries::sizes(&forms())],
        "istypep" => vec![queries::types(&forms())],
        _ => Vec::new(),
    }
}

/// CUDA makes no multisample texture, so those instructions get a plain one.
fn geometry(form: &Form) -> Geometry {
    let is_named =
        |each: &Geometry| form.has(each.name()) || form.has(&format!("{}ms", each.name()));
    let found = Geometry::ALL.into_iter().find(is_named);
    found.expect("it names a geometry")
}

fn extent(geometry: Geometry, [width, height, depth]: [u32; 3], layers: u32) -> Extent {
    let extent = match geometry.rank() {
        _ if geometry.is_cube() => Extent::cube(width),
        1 => Extent::d1(width),
        2 => Extent::d2(width, height),
        _ => Extent::d3(width, height, depth),
    };
    match geometry.is_layered() {
        true => extent.layers(layers),
        false => extent,
    }
}

/// The values of one thread's operands, by name. Elements that it leaves out are zero.
type Operands = Vec<(&'static str, Vec<u64>)>;

/// A kernel whose calls take their objects from `in0`, and their other operands from `in1`.
struct Calls {
    kernel: Kernel,
    objects: Vec<Object>,
    operands: Vec<u8>,
}

impl Calls {
    fn new(blocks: usize) -> Self {
        let mut kernel = Kernel::new(blocks, LANES);
        // `finish` fills them in.
        for _ in 0..2 {
            kernel.input(Input::Bytes(Vec::new()));
        }
        Calls {
            kernel,
            objects: Vec::new(),
            operands: Vec::new(),
        }
    }

    /// Calls `form` on the object `first + step * block`, with a row for each thread. Returns, for
    /// each register of the results, its column's offset and width.
    fn call(
        &mut self,
        form: &Form,
        (first, step): (usize, usize),
        rows: &[Operands],
    ) -> Vec<(usize, usize)> {
        let kernel = &mut self.kernel;
        if is_refused_by_the_driver(form) && !replace(&mut kernel.trial.needs_emulator, true) {
            kernel.declare(".reg .pred __ptx_as_documented;");
        }
        for (at, operand) in form.sources() {
            let names = form.registers(at);
            if is_handle(operand) {
                kernel.line(format_args!(
                    "mad.wide.u32 at, block, {}, in0; ld.global.u64 {}, [at+{}];",
                    8 * step,
                    names[0],
                    8 * first
                ));
                continue;
            }
            let (register, _) = operand.registers().expect("it is no immediate");
            kernel.load(&names, register, "in1", &mut self.operands.len());
            for element in 0..names.len() {
                for row in rows {
                    let values = row.iter().find(|(name, _)| *name == operand.name);
                    let value = values.and_then(|(_, values)| values.get(element));
                    let value = value.copied().unwrap_or(0).to_le_bytes();
                    self.operands.extend(&value[..bytes(register)]);
                }
            }
        }
        kernel.call(form);
        let mut columns = Vec::new();
        for (at, operand) in form.destinations() {
            let (register, _) = operand.registers().expect("it is a register");
            let register = match operand.kind {
                Kind::Value { ty, .. } => crate::kernel::stored(ty),
                _ => register,
            };
            let (names, width) = (form.registers(at), bytes(register));
            let offset = kernel.store(&names, register);
            columns.extend(
                (0..names.len()).map(|at| (offset + at * kernel.column_bytes(width), width)),
            );
        }
        columns
    }

    /// Says what the first threads find in each of `columns`.
    fn expect(&mut self, form: &Form, columns: &[(usize, usize)], results: &[Vec<u64>]) {
        for (at, &(offset, width)) in columns.iter().enumerate() {
            let values = results.iter().map(|result| result[at].to_le_bytes());
            let bytes = values.flat_map(|value| value.into_iter().take(width));
            (self.kernel).expect(&form.variant.mnemonic, offset, bytes.collect());
        }
    }

    fn finish(mut self, label: &str) -> Case {
        self.kernel.trial.inputs = vec![
            Input::Objects(self.objects.into()),
            Input::Bytes(self.operands),
        ];
        self.kernel.finish(label)
    }
}

/// ptxas takes these, and the driver then cannot load or launch their kernel.
fn is_refused_by_the_driver(form: &Form) -> bool {
    let mnemonic = &form.variant.mnemonic;
    match mnemonic.opcode() {
        "txq" | "suq" => !["width", "height", "depth"]
            .iter()
            .any(|side| form.has(side)),
        "tex" => {
            form.has("grad") && has_operand(form, "depth") && mnemonic.as_str().ends_with(".s32")
        }
        _ => false,
    }
}

fn is_handle(operand: &Operand) -> bool {
    let names = ["texObject", "surfObject", "obj", "to"];
    operand.kind == Kind::Address(Space::Handle) || names.contains(&&*operand.name)
}

fn has_operand(form: &Form, name: &str) -> bool {
    form.sources().any(|(_, operand)| operand.name == name)
}

fn float(number: f32) -> u64 {
    number.to_bits().into()
}
