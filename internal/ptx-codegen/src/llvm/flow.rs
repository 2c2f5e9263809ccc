//! Control flow: branches and phis.

// SAFETY, for every call here: each handle is live, and of the kind that its type names.

use super::builder::{Builder, UNNAMED};
use super::global::Function;
use super::instruction::{Block, Instruction};
use super::library::{call, context, non_null};
use super::types::Type;
use super::value::{Value, subtype};

subtype!(Phi: Instruction, as_phi if LLVMIsAPHINode);

impl Function {
    pub fn add_block(self) -> Block {
        Block(unsafe {
            call!(core::LLVMAppendBasicBlockInContext(
                context(),
                self.raw(),
                UNNAMED
            ))
        })
    }
}

impl Block {
    /// The block as an operand of a branch.
    pub fn value(self) -> Value {
        Value(unsafe { call!(core::LLVMBasicBlockAsValue(self.0)) })
    }

    pub fn terminator(self) -> Instruction {
        let last = non_null(unsafe { call!(core::LLVMGetBasicBlockTerminator(self.0)) });
        unsafe { Instruction::from_raw(last.expect("a finished block")) }
    }

    /// One for each edge. Of a conditional branch, the one for `true` comes first.
    pub fn successors(self) -> Vec<Block> {
        let last = self.terminator().raw();
        let successor = |index| Block(unsafe { call!(core::LLVMGetSuccessor(last, index)) });
        (0..unsafe { call!(core::LLVMGetNumSuccessors(last)) })
            .map(successor)
            .collect()
    }

    /// One for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        let branches = self
            .value()
            .users()
            .into_iter()
            .filter_map(Value::as_instruction);
        branches.map(Instruction::block).collect()
    }

    pub fn phis(self) -> impl Iterator<Item = Phi> {
        self.instructions()
            .into_iter()
            .map_while(|instruction| instruction.as_phi())
    }

    /// The condition, if it ends in a branch that has one.
    pub fn condition(self) -> Option<Value> {
        let last = self.terminator();
        let is_switch = !unsafe { call!(core::LLVMIsASwitchInst(last.raw())) }.is_null();
        (!is_switch && self.successors().len() == 2).then(|| last.operand(0))
    }
}

impl Phi {
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let from = |index| Block(unsafe { call!(core::LLVMGetIncomingBlock(self.raw(), index)) });
        (0..)
            .zip(self.operands())
            .map(|(index, value)| (value, from(index)))
            .collect()
    }

    pub fn value_from(self, block: Block) -> Option<Value> {
        self.incoming()
            .into_iter()
            .find_map(|(value, from)| (from == block).then_some(value))
    }

    pub fn add_incoming(self, Value(mut value): Value, Block(mut from): Block) {
        unsafe { call!(core::LLVMAddIncoming(self.raw(), &mut value, &mut from, 1)) }
    }
}

impl Builder {
    pub fn at_end(block: Block) -> Builder {
        unsafe {
            let builder = call!(core::LLVMCreateBuilderInContext(context()));
            call!(core::LLVMPositionBuilderAtEnd(builder, block.0));
            Builder(builder)
        }
    }

    pub fn phi(&self, ty: Type) -> Phi {
        unsafe { Phi::from_raw(call!(core::LLVMBuildPhi(self.0, ty.0, UNNAMED))) }
    }

    pub fn branch(&self, condition: Value, yes: Block, no: Block) {
        unsafe { call!(core::LLVMBuildCondBr(self.0, condition.0, yes.0, no.0)) };
    }
}
