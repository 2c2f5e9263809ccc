//! Gives each block of a kernel its own matrices.

use super::exact::{Part, Place, Product};
use super::fragment::Fragment;
use crate::Form;
use crate::input::{Content, Input, Matrices};
use crate::kernel::Kernel;

/// The size of a matrix's surroundings in memory.
pub const IMAGE_BYTES: usize = 16 << 10;

/// `count` blocks with random matrices, and after them one with exact ones.
pub struct Trials {
    pub count: usize,
    pub threads: usize,
    pub first_regime: usize,
}

impl Trials {
    /// The predicate that is true in the exact block.
    pub const IS_EXACT: &str = "exact";

    pub fn of_warps(count: usize) -> Self {
        Self {
            count,
            threads: 32,
            first_regime: 0,
        }
    }

    pub fn kernel(&self) -> Kernel {
        let (mut kernel, exact) = (Kernel::new(self.count + 1, self.threads), Self::IS_EXACT);
        kernel.declare(format_args!(".reg .pred {exact};"));
        kernel.line(format_args!("setp.eq.u32 {exact}, block, {};", self.count));
        kernel
    }

    fn input(&self, content: Content, registers: usize, run: usize) -> Input {
        Input::Matrices(Matrices {
            content,
            registers,
            trials: self.count,
            run,
            first_regime: self.first_regime,
        })
    }

    /// Loads the registers of operand number `at`.
    pub fn load(&self, kernel: &mut Kernel, form: &Form, at: usize, content: Content) {
        let registers = form.variant.operands[at].registers();
        let (register, count) = registers.expect("a matrix is held in registers");
        // Rounding up lets many widths share one buffer.
        let buffer = kernel.input(self.input(content, count.next_power_of_two(), self.threads));
        kernel.load(&form.registers(at), register, &buffer, &mut 0);
    }

    /// Loads each fragment and the metadata, going by the operands' names.
    pub fn load_fragments(&self, kernel: &mut Kernel, form: &Form, product: &Product) {
        for (at, operand) in form.sources() {
            let content = match operand.name.as_str() {
                "a" => product.a.content,
                "b" => product.b.content,
                "c" | "d" => product.c.content,
                "metadata" => product.metadata(form),
                _ => continue,
            };
            self.load(kernel, form, at, content);
        }
    }

    /// Adds a buffer with an image for each block, and returns the register with its address.
    pub fn images(&self, kernel: &mut Kernel, content: Content) -> String {
        let words = IMAGE_BYTES * 8 / content.word().bits() as usize;
        kernel.input(self.input(content, 1, words))
    }

    /// Fills new shared memory called `name`.
    pub fn stage(&self, kernel: &mut Kernel, name: &str, content: Content) {
        let buffer = self.images(kernel, content);
        kernel.shared(name, IMAGE_BYTES);
        kernel.copy(&buffer, name, IMAGE_BYTES, true);
    }

    /// Stores the destination, and expects `matrix` of the exact block's.
    pub fn expect(
        &self,
        kernel: &mut Kernel,
        form: &Form,
        (part, fragment): (Part, Fragment),
        matrix: impl Fn(Place) -> i32,
    ) {
        let first = store_destination(kernel, form);
        for register in 0..form.registers(0).len() {
            let bytes = fragment.scatter(part, register, self.threads, &matrix);
            let offset = first + (register * (self.count + 1) + self.count) * bytes.len();
            kernel.expect(format_args!("register {register} of D"), offset, bytes);
        }
    }
}

/// Stores the first operand, and returns its offset.
pub fn store_destination(kernel: &mut Kernel, form: &Form) -> usize {
    let registers = form.variant.operands[0].registers();
    let (register, _) = registers.expect("a matrix is held in registers");
    kernel.store(&form.registers(0), register)
}
