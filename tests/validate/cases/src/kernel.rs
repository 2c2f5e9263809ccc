//! Writes the PTX around the calls under test.

use std::fmt::Display;

use ptx_schema::instruction::{Register, Type};

use crate::input::Input;
use crate::{Case, Expected, Form, KERNEL, Outcome, Program, Shape, Step, Trial};

/// A register's size in a buffer. A predicate takes a byte.
pub fn bytes(register: Register) -> usize {
    match register {
        Register::Pred | Register::B8 => 1,
        Register::B16 => 2,
        Register::B32 => 4,
        Register::B64 => 8,
        Register::B128 => 16,
    }
}

/// How a `ty` lies in a buffer. Rust does not see the upper half of the register that holds a byte.
pub fn stored(ty: Type) -> Register {
    match ty.bits() {
        8 => Register::B8,
        _ => ty.register(),
    }
}

/// A kernel in the making. Buffers hold columns, each with one value for every thread of the grid.
///
/// Its registers `in0`, `in1`, ... and `out` hold the buffers' addresses; `thread` and `block` are
/// the indices, and `index` is the thread's place in the grid. `at`, `word` and `more` are scratch.
pub struct Kernel {
    pub program: Program,
    pub trial: Trial,
}

impl Kernel {
    pub fn new(blocks: usize, threads: usize) -> Self {
        let trial = Trial {
            shape: Shape::linear(blocks, threads),
            output_bytes: 0,
            inputs: Vec::new(),
            by_value: None,
            outcome: Outcome::Output,
            needs_emulator: false,
            expected: Vec::new(),
            floats: Vec::new(),
        };
        let mut kernel = Self {
            program: Program::default(),
            trial,
        };
        kernel.declare(".reg .b64 out, at; .reg .b32 thread, block, index, word;");
        kernel.declare(format_args!(".reg .pred more, {};", Form::FLAG));
        kernel.line(format_args!("ld.param.u64 out, [{KERNEL}_param_0];"));
        kernel.line("mov.u32 thread, %tid.x; mov.u32 block, %ctaid.x;");
        kernel.line(format_args!("mad.lo.u32 index, block, {threads}, thread;"));
        kernel
    }

    /// Declares registers or variables for the whole kernel. A call's own need no declaration.
    pub fn declare(&mut self, line: impl Display) {
        self.program.declarations += &format!("{line}\n");
    }

    /// Adds scaffolding. A compiler may copy it, so its labels and registers stand in braces.
    pub fn line(&mut self, line: impl Display) {
        match self.program.steps.last_mut() {
            Some(Step::Ptx(text)) => *text += &format!("{line}\n"),
            _ => self.program.steps.push(Step::Ptx(format!("{line}\n"))),
        }
    }

    /// Calls the instruction under test, on the registers that `form` names.
    pub fn call(&mut self, form: &Form) {
        self.program.steps.push(Step::Call(form.clone()));
    }

    /// Adds steps for the threads in which `predicate` is true.
    pub fn when(&mut self, predicate: &str, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.program.steps);
        write(self);
        let steps = std::mem::replace(&mut self.program.steps, outer);
        self.program
            .steps
            .push(Step::When(predicate.to_owned(), steps));
    }

    /// Adds a buffer, and returns the register that holds its address.
    pub fn input(&mut self, input: Input) -> String {
        assert!(
            self.trial.by_value.is_none(),
            "the parameter by value comes last"
        );
        self.trial.needs_emulator |= matches!(input, Input::Multicast(_) | Input::Endpoints(_));
        let name = format!("in{}", self.trial.inputs.len());
        self.trial.inputs.push(input);
        let number = self.trial.inputs.len();
        self.declare(format_args!(".reg .b64 {name};"));
        self.line(format_args!(
            "ld.param.u64 {name}, [{KERNEL}_param_{number}];"
        ));
        name
    }

    /// Passes `input` by value, after every buffer, and returns the parameter's name.
    pub fn by_value(&mut self, input: Input) -> String {
        self.trial.by_value = Some(input);
        format!("{KERNEL}_param_{}", self.trial.inputs.len() + 1)
    }

    /// Says what the manual has the output hold from `offset` on.
    pub fn expect(&mut self, what: impl Display, offset: usize, bytes: Vec<u8>) {
        let what = what.to_string();
        self.trial.expected.push(Expected {
            what,
            offset,
            bytes,
        });
    }

    /// Stores the 32-bit `register`, and says what it holds in the thread with each `index`.
    pub fn expect_column(&mut self, register: &str, what: &str, word: impl Fn(u32) -> u32) {
        let offset = self.store(&[register.to_owned()], Register::B32);
        let words = (0..self.column_bytes(1) as u32).map(word);
        self.expect(what, offset, words.flat_map(u32::to_le_bytes).collect());
    }

    fn threads(&self) -> usize {
        self.trial.shape.block.iter().product::<u32>() as usize
    }

    /// Makes room in the output, and returns its offset.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        self.trial.output_bytes += bytes;
        self.trial.output_bytes - bytes
    }

    pub fn column_bytes(&self, width: usize) -> usize {
        self.trial.shape.grid.iter().product::<u32>() as usize * self.threads() * width
    }

    /// Loads `names` from the columns of `buffer` at `offset`, and moves `offset` past them.
    pub fn load(&mut self, names: &[String], register: Register, buffer: &str, offset: &mut usize) {
        let width = bytes(register);
        self.line(format_args!("mad.wide.u32 at, index, {width}, {buffer};"));
        for name in names {
            self.line(match register {
                Register::Pred => {
                    format!("ld.global.u8 word, [at+{offset}]; setp.ne.u32 {name}, word, 0;")
                }
                _ => format!("ld.global.{} {name}, [at+{offset}];", register.name()),
            });
            *offset += self.column_bytes(width);
        }
    }

    /// Stores `names` as new columns of the output, and returns the offset of the first.
    pub fn store(&mut self, names: &[String], register: Register) -> usize {
        let (width, first) = (bytes(register), self.trial.output_bytes);
        self.line(format_args!("mad.wide.u32 at, index, {width}, out;"));
        for name in names {
            let offset = self.reserve(self.column_bytes(width));
            self.line(match register {
                Register::Pred => {
                    format!("selp.u32 word, 1, 0, {name}; st.global.u8 [at+{offset}], word;")
                }
                _ => format!("st.global.{} [at+{offset}], {name};", register.name()),
            });
        }
        first
    }

    /// Declares `bytes` of shared memory, and a register `name` with its address.
    pub fn shared(&mut self, name: &str, bytes: usize) {
        self.declare(format_args!(
            ".shared .align 1024 .b8 {name}_bytes[{bytes}]; .reg .b32 {name};"
        ));
        self.line(format_args!("mov.u32 {name}, {name}_bytes;"));
    }

    /// Has each block copy its own `bytes` of `buffer` to the shared memory at `name`, or back.
    pub fn copy(&mut self, buffer: &str, name: &str, bytes: usize, inwards: bool) {
        let (global, shared) = (("global", "[at]"), ("shared", "[word]"));
        let (from, to) = if inwards {
            (global, shared)
        } else {
            (shared, global)
        };
        let label = format!("{name}_{}", from.0);
        self.line("{ .reg .b32 done, v<4>; shl.b32 done, thread, 4;");
        self.line(format_args!(
            "{label}: mad.lo.u32 word, block, {bytes}, done; mad.wide.u32 at, word, 1, {buffer};"
        ));
        self.line(format_args!(
            "add.u32 word, {name}, done; add.u32 done, done, {};",
            16 * self.threads()
        ));
        self.line(format_args!(
            "ld.{}.v4.b32 {{v0, v1, v2, v3}}, {};",
            from.0, from.1
        ));
        self.line(format_args!(
            "st.{}.v4.b32 {}, {{v0, v1, v2, v3}};",
            to.0, to.1
        ));
        self.line(format_args!(
            "setp.lt.u32 more, done, {bytes}; @more bra {label}; }}"
        ));
    }

    /// The case. `label` tells it from others with the same first call, and may be empty.
    pub fn finish(self, label: &str) -> Case {
        let calls = self.program.calls();
        let name = match label {
            "" => calls[0].name(),
            _ => format!("{} ({label})", calls[0].name()),
        };
        let target = calls[0].target();
        Case {
            name,
            target,
            program: self.program,
            trial: self.trial,
        }
    }
}
