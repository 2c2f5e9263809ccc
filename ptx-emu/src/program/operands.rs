//! Which operands each action reads and writes.

use super::action::{Action, Callee, Fragment, MultimemOp, Pointer, Sparsity, Update};
use super::copy::{Completion, Fabric, FabricOp, TensorWindow};
use super::reg::{Reg, Regs};
use super::texture::{Location, SurfaceOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    ReadAndWrite,
}

/// An operand, of any number of registers.
trait Operand {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Reg));
}

macro_rules! operands {
    ($($ty:ty: |$this:ident, $visit:ident| $body:expr;)*) => {$(
        impl Operand for $ty {
            fn each(&mut self, $visit: &mut dyn FnMut(&mut Reg)) {
                let $this = self;
                $body
            }
        }
    )*};
}

operands! {
    Reg: |reg, visit| visit(reg);
    Regs: |regs, visit| regs.iter_mut().for_each(visit);
    Pointer: |pointer, visit| visit(&mut pointer.address);
    Sparsity: |it, visit| [&mut it.metadata, &mut it.selector].into_iter().for_each(visit);
    Completion: |it, visit| it.blocks.iter_mut().chain([&mut it.mbarrier]).for_each(visit);
    TensorWindow: |it, visit| {
        let lists = [&mut it.coordinates, &mut it.offsets, &mut it.sizes, &mut it.strides];
        lists.into_iter().flatten().chain(&mut it.address).chain([&mut it.map]).for_each(visit)
    };
    FabricOp: |op, visit| match op {
        FabricOp::Put { byte_mask } => byte_mask.each(visit),
        FabricOp::Atomic { old, .. } => old.each(visit),
        _ => {}
    };
    Location: |it, visit| it.at.iter_mut().chain(&mut it.layer).chain([&mut it.handle]).for_each(visit);
    Callee: |callee, visit| if let Callee::Pointer(pointer) = callee { visit(pointer) };
    Update: |update, visit| if let Update::CompareAndSwap { expected } = update { expected.each(visit) };
}

impl<T: Operand> Operand for Option<T> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        self.iter_mut().for_each(|operand| operand.each(visit));
    }
}

impl Fragment {
    fn usage(&self) -> Use {
        if self.is_load { Use::Write } else { Use::Read }
    }
}

impl Action {
    pub fn visit_registers(&mut self, visit: &mut dyn FnMut(&mut Reg, Use)) {
        // `uses!(written <- read)`
        macro_rules! uses {
            ([$($written:expr),*] <- [$($read:expr),*]) => {{
                $($read.each(&mut |reg| visit(reg, Use::Read));)*
                $($written.each(&mut |reg| visit(reg, Use::Write));)*
            }};
        }
        use Action::*;
        match self {
            Nothing | Branch { .. } | Return | Exit | Trap | Fence(_) | AsyncProxyFence { .. } => {}
            Converge(_) | ClusterArrive { .. } | ClusterWait | Commit(_) => {}
            WgmmaFence | WgmmaCommit => {}
            SetRegisters { count, .. } => uses!([] <- [count]),
            Alu(op) => uses!([op.result, op.second] <- [op.sources]),
            Move { to, from } => uses!([to] <- [from]),
            Pack { whole, parts, .. } => uses!([whole] <- [parts]),
            Unpack { parts, whole, .. } => uses!([parts] <- [whole]),
            Clock { time, .. } => uses!([time] <- []),
            Sleep { nanoseconds } => uses!([] <- [nanoseconds]),
            Address {
                result, address, ..
            } => uses!([result] <- [address]),
            MapAddress {
                result,
                address,
                rank,
            } => uses!([result] <- [address, rank]),
            Table { index, .. } => uses!([] <- [index]),
            Call(call) => uses!([] <- [call.callee]),
            Print {
                count,
                format,
                arguments,
            } => uses!([count] <- [format, arguments]),
            Assert {
                message,
                file,
                line,
            } => uses!([] <- [message, file, line]),
            Panic { arguments, .. } => uses!([] <- [arguments]),
            Alloca {
                pointer,
                size,
                align,
            } => uses!([pointer] <- [size, align]),
            StackSave { top } => uses!([top] <- []),
            StackRestore { top } => uses!([] <- [top]),
            Load(op) => uses!([op.values] <- [op.address]),
            Store(op) => uses!([] <- [op.address, op.values]),
            Atomic(op) => uses!([op.results] <- [op.address, op.update, op.values]),
            Multimem(op) if matches!(op.op, MultimemOp::Load(_)) => {
                uses!([op.values] <- [op.address])
            }
            Multimem(op) => uses!([] <- [op.address, op.values]),
            TextureFetch(op) => {
                uses!([op.results] <- [op.location, op.level, op.gradients, op.offset, op.sample]);
            }
            SurfaceAccess(op) if matches!(op.op, SurfaceOp::Load) => {
                uses!([op.values] <- [op.location])
            }
            SurfaceAccess(op) => uses!([] <- [op.location, op.values]),
            SizeQuery(op) => uses!([op.result] <- [op.handle, op.level]),
            Tcgen05(op) => op.visit_registers(visit),
            TryCancel {
                response, mbarrier, ..
            } => uses!([] <- [response, mbarrier]),
            ZeroShared { at, size } => uses!([] <- [at, size]),
            ActiveMask { mask } => uses!([mask] <- []),
            Collective(op) => {
                uses!([op.result, op.predicate] <- [op.members, op.value, op.index, op.bounds]);
            }
            BarrierWait { result, .. } => uses!([result] <- []),
            Mbarrier {
                at,
                operand,
                result,
                ..
            } => uses!([result] <- [at, operand]),
            MulticastMbarrier {
                at,
                operand,
                blocks,
                ..
            } => uses!([] <- [at, operand, blocks]),
            PendingCount { count, state } => uses!([count] <- [state]),
            CpAsync {
                to,
                from,
                available,
                ..
            } => uses!([] <- [to, from, available]),
            WaitGroups { pending, .. } | WgmmaWait { pending } => uses!([] <- [pending]),
            Bulk(op) => {
                uses!([] <- [op.to, op.from, op.size, op.completion, op.byte_mask, op.ignored])
            }
            Tensor(op) => uses!([] <- [op.buffer, op.window, op.completion]),
            Fabric(op) => match &mut **op {
                self::Fabric::Start(it) => {
                    uses!([] <- [it.op, it.endpoint, it.offset, it.counter, it.buffer]);
                    uses!([] <- [it.size, it.mbarrier, it.tensor]);
                }
                self::Fabric::Submit { .. } => {}
                self::Fabric::AwaitReads { pending } => uses!([] <- [pending]),
            },
            StoreAsync(op) => uses!([] <- [op.address, op.mbarrier, op.values]),
            ReplaceField {
                map,
                dimension,
                value,
                ..
            } => uses!([] <- [map, dimension, value]),
            CopyTensorMap { to, from } => uses!([] <- [to, from]),
            MoveMatrices { row, fragment, .. } | MoveBytes { row, fragment, .. } => {
                uses!([] <- [row]);
                let usage = fragment.usage();
                fragment.registers.each(&mut |reg| visit(reg, usage));
            }
            TransposeMatrix { to, from } => uses!([to] <- [from]),
            Wmma {
                at,
                stride,
                fragment,
                ..
            } => {
                uses!([] <- [at, stride]);
                let usage = fragment.usage();
                fragment.registers.each(&mut |reg| visit(reg, usage));
            }
            Mma(op) => uses!([op.d] <- [op.a, op.b, op.c, op.sparsity, op.scales]),
            Wgmma(op) => {
                op.d.each(&mut |reg| visit(reg, Use::ReadAndWrite));
                uses!([] <- [op.a, op.b_descriptor, op.sparsity, op.scale_d, op.scale_a]);
                uses!([] <- [op.scale_b, op.transpose_a, op.transpose_b]);
            }
        }
    }
}
