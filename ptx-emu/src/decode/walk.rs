//! Walks functions and their scopes, and hands each instruction to its decoder.

use super::builder::{Builder, END, Local, Result};
use super::scope::{Binding, Scope};
use super::{dataflow, flow, provenance, registers, stack, used_bytes};
use crate::alu::modifiers::Modifiers;
use crate::loaded::{FUNCTION_START, Loaded};
use crate::memory::{LOCAL_LIMIT, SHARED_START};
use crate::program::{Action, Function, Op, Program, Reg, Slot, Sources};
use crate::target::Gpu;
use ptx_text::{Instruction, Statement, Variable};

/// Decodes the kernel that is the module's `item`.
pub fn decode(module: &Loaded, item: usize) -> Result<Program> {
    let mut builder = Builder {
        module,
        program: Program {
            constant_bank: module.constants,
            gpu: module
                .tree
                .target
                .first()
                .map_or_else(Gpu::default, |target| Gpu::of(target)),
            sources: Sources::new(&module.tree),
            ..Program::default()
        },
        local: Local::default(),
        reached: vec![item],
        address_taken: Vec::new(),
        line: 1,
        guard: None,
        constants: Default::default(),
        shared: Default::default(),
        dynamic_align: 16,
    };
    builder.program.shared.dynamic = SHARED_START;
    if module.tree.address_size != Some(64) {
        return Err(builder.not_emulated(".address_size 32"));
    }
    while let Some(&item) = builder.reached.get(builder.program.functions.len()) {
        builder.function(item)?;
    }
    let mut program = builder.program;
    program.shared.dynamic = program
        .shared
        .dynamic
        .next_multiple_of(builder.dynamic_align);
    let (interacts, has_reductions) = dataflow::global_traffic(&program.ops);
    (program.blocks_interact, program.has_reductions) =
        (program.blocks_interact | interacts, has_reductions);
    let moves_stack = |op: &Op| {
        matches!(
            op.action,
            Action::Alloca { .. } | Action::StackSave { .. } | Action::StackRestore { .. }
        )
    };
    program.has_stack = program.functions.len() > 1
        || program.functions[0].frame_size > 0
        || program.ops.iter().any(moves_stack);
    let asked = ptx_abi::stack::limit(&module.tree)
        .unwrap_or(0)
        .min(LOCAL_LIMIT.into());
    program.stack_bytes = stack::static_need(&program, &builder.address_taken).max(asked as u32);
    Ok(program)
}

/// The mask of a `.pragma "used_bytes_mask N"`.
fn pragma_mask(pragma: &str) -> Option<u32> {
    let number = pragma.strip_prefix("used_bytes_mask")?.trim();
    match number.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => number.parse().ok(),
    }
}

impl<'a> Builder<'a> {
    fn function(&mut self, item: usize) -> Result<()> {
        let function = self
            .module
            .function(item)
            .expect("only functions are reached");
        let index = self.program.functions.len();
        self.local = Local {
            index,
            scopes: vec![Scope::default()],
            widths: vec![0],
            labels: vec![0],
            frame_align: 16,
            ..Local::default()
        };
        (self.line, self.guard) = (function.line, None);
        self.program.sources.begin_function(&function.name);
        let entry = self.program.ops.len();
        let signature = &function.signature;
        let (mut parameters, mut results) = (Vec::new(), Vec::new());
        if index == 0 {
            self.program.directives = signature.directives.clone();
            signature
                .params
                .iter()
                .try_for_each(|p| self.kernel_parameter(p))?;
        } else {
            for parameter in &signature.params {
                parameters.push(self.formal(parameter)?);
                self.transfer_formal(parameter, parameters[parameters.len() - 1], true);
            }
            results = signature
                .returns
                .iter()
                .map(|r| self.formal(r))
                .collect::<Result<_>>()?;
        }
        self.block(function.body.as_deref().unwrap_or_default())?;
        self.place_label(END);
        for (result, &slot) in signature.returns.iter().zip(&results) {
            self.transfer_formal(result, slot, false);
        }

        self.emit(if index == 0 {
            Action::Exit
        } else {
            Action::Return
        });

        let (program, local) = (&mut self.program, std::mem::take(&mut self.local));
        let (ops, entry, virtuals) = (&mut program.ops[entry..], entry as u32, local.widths.len());
        let successors = flow::resolve(ops, entry, &local.labels);
        dataflow::forward_copies(ops, virtuals);
        dataflow::drop_unused_results(ops, virtuals);
        let unknown = Vec::from_iter(program.parameter_constants.iter().map(|it| it.reg));
        used_bytes::infer(ops, virtuals, &program.constants, &unknown);
        dataflow::find_neighbourhoods(ops);
        let (roots, constants) = (&local.roots, &program.constants);
        provenance::analyse(
            ops,
            entry,
            virtuals,
            roots,
            constants,
            &mut program.provenance,
        );
        let blocks: Vec<_> = ops.chunk_by(|_, next| !next.is_leader).collect();
        let live = dataflow::live_in(&blocks, &successors, virtuals);
        // A kernel has no caller whose registers it must keep.
        let saved = if index == 0 {
            0
        } else {
            stack::saved_bytes(&blocks, &live, &local.widths)
        };
        let deciding = dataflow::deciding(ops, virtuals);
        let first = program.registers;
        let allocation = registers::allocate(ops, virtuals, first);
        program.registers = allocation.end;
        let lasting = |index: usize| allocation.lasting[index];
        program.zeroed.extend(
            live[0]
                .iter()
                .filter(|&&index| index != 0)
                .filter_map(|&index| lasting(index)),
        );
        program.deciding.extend(
            (0..virtuals)
                .filter(|&index| deciding[index])
                .filter_map(lasting),
        );
        program.functions.push(Function {
            name: function.name.clone(),
            address: FUNCTION_START + item as u64,
            entry,
            registers: first..program.registers,
            frame: Reg::slot(first),
            frame_size: local.frame_size,
            frame_align: local.frame_align,
            variables: local.variables,
            gaps: local.gaps,
            stack_bytes: (local.declared_bytes + saved).next_multiple_of(8),
            parameters,
            results,
        });
        Ok(())
    }

    fn transfer_formal(&mut self, variable: &'a Variable, slot: Slot, load: bool) {
        if let Some(Binding::Register(register)) = self.lookup(&variable.name) {
            self.transfer(register, slot, load);
        }
    }

    fn block(&mut self, statements: &'a [Statement]) -> Result<()> {
        self.local.scopes.push(Scope::default());
        let frame_used = self.local.frame_used;
        for statement in statements {
            match statement {
                Statement::Label(name) => {
                    let label = self.new_label();
                    self.bind(name, Binding::Label(label))?;
                }
                Statement::BranchTargets(name, labels) => {
                    self.bind(name, Binding::Targets(labels))?
                }
                _ => {}
            }
        }
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => self.instruction(instruction)?,
                Statement::Variable(variable) => self.declare(variable, statements)?,
                Statement::Pragma(pragmas) => {
                    self.local.used_bytes = pragmas.iter().find_map(|text| pragma_mask(text));
                }
                Statement::Block(inner) => self.block(inner)?,
                Statement::Loc(loc) => self.program.sources.enter(loc),
                Statement::Label(name) => {
                    let label = self.label(name)?;
                    self.place_label(label);
                }
                _ => {}
            }
        }
        self.local.frame_used = frame_used.max(self.local.frame_floor);
        self.local.scopes.pop();
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Result<()> {
        self.line = instruction.line;
        self.program.sources.begin_instruction();
        if let Some(guard) = &instruction.guard {
            self.guard = Some((self.named_register(&guard.predicate)?, guard.negated));
        }
        let m = &mut Modifiers::new(&instruction.mnemonic);
        let operands = &instruction.operands[..];
        let opcode = m.opcode;
        match opcode {
            "add" if self.depot_address(instruction)? => {
                m.claim_all();
                Ok(())
            }
            "mov" => self.mov(m, operands),
            "spcompress" => self.compress(m, operands),
            "spdecompress" => self.decompress(m, operands),
            "cvta" | "isspacep" | "mapa" | "getctarank" => self.address_op(m, operands),
            "ld" | "ldu" => self.load(m, operands),
            "st" | "red" if m.flag("async") => self.store_async(m, operands),
            "st" if m.flag("bulk") => self.store_bulk(m, operands),
            "st" => self.store(m, operands),
            "atom" | "red" => self.atomic(m, operands),
            "fence" | "membar" => self.fence(m),
            "prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy" | "pmevent"
            | "griddepcontrol" | "setmaxnreg" | "trace" => self.hint(m, operands),
            "bra" | "nanosleep" | "alloca" | "stacksave" | "stackrestore" => {
                self.simple_control(m, operands)
            }
            "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" => {
                self.branching(|b| b.control(m, instruction))
            }
            "activemask" | "shfl" | "vote" | "match" | "redux" | "elect" => {
                self.branching(|b| b.collective(m, operands))
            }
            "bar" | "barrier" => self.branching(|b| b.barrier(m, operands)),
            "mbarrier" => self.mbarrier(m, operands),
            "cp" => self.copy(m, operands),
            "multimem" if m.flag("cp") => self.copy(m, operands),
            "fabric" => self.branching(|b| b.fabric(m, operands)),
            "multimem" => self.multimem(m, operands),
            "clusterlaunchcontrol" => self.launch_control(m, operands),
            "tcgen05" => self.branching(|b| b.tcgen05(m, operands)),
            "tensormap" => self.branching(|b| b.tensormap(m, operands)),
            "ldmatrix" | "stmatrix" | "movmatrix" | "wmma" | "mma" | "wgmma" => {
                self.branching(|b| b.matrix(m, operands))
            }
            "tex" | "tld4" => self.texture_fetch(m, operands),
            "suld" | "sust" | "sured" => self.surface_access(m, operands),
            "txq" | "suq" => self.size_query(m, operands),
            "istypep" => self.is_type(m, operands),
            _ => self.arithmetic(m, operands),
        }?;
        (self.guard, self.local.named_origin, self.local.used_bytes) = (None, None, None);
        self.decoded(m.finish())
    }

    /// Turns the guard into a branch around the instruction, as lanes may wait at it or leave.
    fn branching(&mut self, decode: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Some((predicate, negated)) = self.guard else {
            return decode(self);
        };
        let target = self.new_label();
        self.guard = Some((predicate, !negated));
        self.emit(Action::Branch { target, join: None });
        self.guard = None;
        decode(self)?;
        self.place_label(target);
        Ok(())
    }
}
