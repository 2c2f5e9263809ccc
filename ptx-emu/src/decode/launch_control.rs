//! Decodes cluster launch control.
//!
//! A response is four words: the first block of the cancelled cluster, and then 1 if there is one.

use super::builder::{Builder, Result};
use super::memory::space;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::Action;
use ptx_text::Operand;

impl<'a> Builder<'a> {
    pub fn launch_control(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("b128", ())])?;
        let [first, second] = self.exactly(m, operands)?;
        if self.require(m, &[("try_cancel", true), ("query_cancel", false)])? {
            self.require(m, &[("async", ())])?;
            self.require(m, &[("mbarrier::complete_tx::bytes", ())])?;
            let (space, multicast) = (space(m), m.flag("multicast::cluster::all"));
            let (response, mbarrier) = (self.pointer(first, space)?, self.pointer(second, space)?);
            self.program.blocks_interact = true;
            self.emit(Action::TryCancel {
                response,
                mbarrier,
                multicast,
            });
            return Ok(());
        }
        let questions = [
            ("get_first_ctaid", (0, 4)),
            ("get_first_ctaid::x", (0, 1)),
            ("get_first_ctaid::y", (1, 1)),
            ("get_first_ctaid::z", (2, 1)),
            ("is_canceled", (3, 1)),
        ];
        let (start, count) = self.require(m, &questions)?;
        self.require(m, &[("b32", ()), ("pred", ())])?;
        m.flag("v4");
        let words = [(); 4].map(|()| self.temporary());
        let halves = self.inputs(
            second,
            Width {
                bits: 128,
                is_float: false,
            },
            2,
        )?;
        for (whole, parts) in halves.into_iter().zip(words.chunks(2)) {
            self.emit(Action::Unpack {
                parts: parts.into(),
                whole,
                bits: 32,
            });
        }
        let to = self.outputs(first, count)?.into();
        self.emit(Action::Move {
            to,
            from: words[start..][..count].into(),
        });
        Ok(())
    }
}
