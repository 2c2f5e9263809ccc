//! Kernels of one call, whose code is read and never run.

use ptx_schema::Target;
use ptx_schema::instruction::{Direction, Register};

use crate::{Case, Form, KERNEL, Outcome, Program, Shape, Step, Trial};

/// The bytes between two threads' operands.
const FRAME: usize = 1 << 12;
/// The bytes between two registers there. Gaps keep ptxas from joining accesses.
const SLOT: usize = 32;

impl Case {
    /// The call alone. Nothing sets its operands' registers, whose names show where a value came from.
    pub fn of_bare_call(form: Form, target: Target) -> Self {
        Case {
            name: form.name(),
            target,
            program: Program {
                steps: vec![Step::Call(form)],
                ..Program::default()
            },
            trial: Trial {
                needs_emulator: false,
                shape: Shape::linear(1, 1),
                output_bytes: 0,
                inputs: Vec::new(),
                by_value: None,
                outcome: Outcome::Output,
                expected: Vec::new(),
                floats: Vec::new(),
            },
        }
    }

    /// Each thread loads the operands, makes the call and stores the results.
    pub fn of_call(form: Form, target: Target) -> Self {
        let mut loads = format!(
            "ld.param.u64 frame, [{KERNEL}_param_0];\ncvta.to.global.u64 frame, frame;\n\
             mov.u32 word, %tid.x;\nmad.wide.u32 frame, word, {FRAME}, frame;\n"
        );
        let mut stores = String::new();
        let operands = form.variant.operands.iter().enumerate();
        let registers = operands.flat_map(|(at, operand)| {
            let names = form.registers(at).into_iter();
            names.map(move |name| (operand, name))
        });
        for (slot, (operand, name)) in registers.enumerate() {
            let place = format!("[frame+{}]", slot * SLOT);
            let (load, store) = match operand.registers() {
                None | Some((Register::Pred, _)) => (
                    format!("ld.global.u32 word, {place};\nsetp.ne.u32 {name}, word, 0;\n"),
                    format!("selp.u32 word, 1, 0, {name};\nst.global.u32 {place}, word;\n"),
                ),
                Some((register, _)) => (
                    format!("ld.global.{} {name}, {place};\n", register.name()),
                    format!("st.global.{} {place}, {name};\n", register.name()),
                ),
            };
            if operand.direction != Direction::Out {
                loads += &load;
            }
            if operand.direction != Direction::In {
                stores += &store;
            }
        }
        let mut case = Self::of_bare_call(form, target);
        case.program.declarations = ".reg .u64 frame;\n.reg .u32 word;\n".to_owned();
        case.program.steps.insert(0, Step::Ptx(loads));
        case.program.steps.push(Step::Ptx(stores));
        case
    }
}
