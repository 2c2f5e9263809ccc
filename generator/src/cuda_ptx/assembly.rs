//! A variant as C++ inline assembly of our own, which needs no header and so builds with every toolkit.

use ptx_schema::instruction::{Direction, Kind, Operand, Register, Space, Variant};

use super::signature::{Call, Scalar, Shape};

/// The local variable for what the C++ function returns.
const RESULT: &str = "ptx_value";
/// Stands for the `%` of an operand, until those of special registers have been doubled.
const PERCENT: char = '\u{1}';

/// An expression that does what `call` does. `constant` gives the value of an `n32_t` parameter.
pub(super) fn expression(
    call: &Call,
    variant: &Variant,
    constant: impl Fn(&str) -> Option<i64>,
) -> String {
    let is_written = |operand: &&Operand| operand.direction != Direction::In;
    let written = variant.operands.iter().filter(is_written);
    let registers = written.filter_map(Operand::registers);
    let mut asm = Asm {
        first_input: registers
            .map(|(it, count)| count << usize::from(it == Register::B128))
            .sum(),
        ..Asm::default()
    };
    let instruction = variant.assembly(|index, element| {
        let operand = &variant.operands[index];
        let (name, shape) = match (call.parameter(&operand.name), call.returns) {
            (Some(parameter), _) => (&*parameter.name, parameter.shape),
            (None, result) => (RESULT, result.map_or(Shape::Tag, Shape::Value)),
        };
        match operand.kind {
            Kind::Immediate(ref allowed) => constant(name).unwrap_or(allowed.ends()[0]).to_string(),
            Kind::Address(space) | Kind::Pointer { space, .. } => asm.address(name, space),
            _ => asm.value(operand, element, name, shape),
        }
    });
    let text = match (&*asm.before, &*asm.after) {
        ("", "") => instruction,
        (before, after) => format!("{{ {before}{instruction}{after} }}"),
    };
    let text = text.replace('%', "%%").replace(PERCENT, "%");
    let volatile = if variant.effects.pure {
        ""
    } else {
        " volatile"
    };
    let clobbers = if variant.effects.memory {
        " : \"memory\""
    } else {
        ""
    };
    let (outputs, inputs) = (asm.outputs.join(", "), asm.inputs.join(", "));
    if let Some(result) = call.returns {
        asm.locals += &format!("{} {RESULT}; ", result.cpp());
        asm.stores += &format!(" return {RESULT};");
    }
    let Asm { locals, stores, .. } = asm;
    format!(
        "[&] {{ {locals}asm{volatile}(\"{text}\" : {outputs} : {inputs}{clobbers});{stores} }}()"
    )
}

/// An `asm` statement in the making, with the glue for registers that C++ has no constraint for.
#[derive(Default)]
struct Asm {
    /// PTX around the instruction.
    before: String,
    after: String,
    /// C++ around the statement.
    locals: String,
    stores: String,
    outputs: Vec<String>,
    inputs: Vec<String>,
    first_input: usize,
    scratch_registers: usize,
}

impl Asm {
    fn input(&mut self, constraint: char, value: &str) -> String {
        self.inputs.push(format!("\"{constraint}\"({value})"));
        format!("{PERCENT}{}", self.first_input + self.inputs.len() - 1)
    }

    fn output(&mut self, constraint: char, place: &str) -> String {
        self.outputs.push(format!("\"={constraint}\"({place})"));
        format!("{PERCENT}{}", self.outputs.len() - 1)
    }

    /// An output for a `place` that is narrower than any register.
    fn widened_output(&mut self, place: &str) -> String {
        let local = format!("ptx_wide{}", self.outputs.len());
        self.locals += &format!("uint32_t {local}; ");
        self.stores += &format!(" {place} = {local};");
        self.output('r', &local)
    }

    fn scratch(&mut self, register: Register) -> String {
        let name = format!("ptx_t{}", self.scratch_registers);
        self.scratch_registers += 1;
        self.before += &format!(".reg .{} {name}; ", register.name());
        name
    }

    fn address(&mut self, name: &str, space: Space) -> String {
        match space {
            Space::Shared | Space::Cluster => {
                self.input('r', &format!("(uint32_t)__cvta_generic_to_shared({name})"))
            }
            Space::Global => self.input('l', &format!("__cvta_generic_to_global({name})")),
            Space::Tensor | Space::Endpoint => self.input('r', name),
            _ => self.input('l', name),
        }
    }

    /// Register number `element` of `operand`, whose value is the C++ variable `name`.
    fn value(&mut self, operand: &Operand, element: usize, name: &str, shape: Shape) -> String {
        let Kind::Value { ty, .. } = operand.kind else {
            unreachable!("the headers have no flags, and a sink is not spelt");
        };
        let is_read = operand.direction == Direction::In;
        let place = match shape {
            Shape::Array {
                element: Scalar::Bits(bits),
                ..
            } if u32::from(bits) < ty.bits() => {
                format!("ptx_rs::get<uint32_t>({name}, {})", element * 4)
            }
            Shape::Value(Scalar::Bits(256)) if !is_read => format!("{name}.words[{element}]"),
            Shape::Array { .. } | Shape::Value(Scalar::Bits(256)) => format!("{name}[{element}]"),
            _ => name.to_owned(),
        };
        let constraint = match (ty.register(), shape.scalar()) {
            (Register::B32, Some(Scalar::Float(_))) => 'f',
            (Register::B64, Some(Scalar::Float(_))) => 'd',
            (Register::B16, _) => 'h',
            (Register::B32, _) => 'r',
            (Register::B64, _) => 'l',
            (register, _) => return self.through_scratch(register, &place, is_read),
        };
        match (is_read, ty.bits()) {
            (true, 8) => self.input('r', &format!("(uint32_t){place}")),
            (false, 8) => self.widened_output(&place),
            (true, _) => self.input(constraint, &place),
            (false, _) => self.output(constraint, &place),
        }
    }

    /// A predicate, or a register of 8 or 128 bits.
    fn through_scratch(&mut self, register: Register, place: &str, is_read: bool) -> String {
        let scratch = self.scratch(register);
        let halves = [format!("{place}.x"), format!("{place}.y")];
        let widened = format!("(uint32_t){place}");
        let glue = match (register, is_read) {
            (Register::B128, true) => {
                let [low, high] = halves.map(|half| self.input('l', &half));
                format!("mov.b128 {scratch}, {{{low}, {high}}}; ")
            }
            (Register::B128, false) => {
                let [low, high] = halves.map(|half| self.output('l', &half));
                format!(" mov.b128 {{{low}, {high}}}, {scratch};")
            }
            (Register::Pred, true) => {
                format!("setp.ne.b32 {scratch}, {}, 0; ", self.input('r', &widened))
            }
            (Register::Pred, false) => {
                format!(" selp.b32 {}, 1, 0, {scratch};", self.widened_output(place))
            }
            (_, true) => format!("cvt.u8.u32 {scratch}, {}; ", self.input('r', &widened)),
            (_, false) => format!(" cvt.u32.u8 {}, {scratch};", self.widened_output(place)),
        };
        *(if is_read {
            &mut self.before
        } else {
            &mut self.after
        }) += &glue;
        scratch
    }
}
