//! Decodes collectives, barriers and mbarriers.

use super::builder::{Builder, Result};
use super::copies::multicast;
use super::memory::{scalar_type, scope, semantics, space};
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::{
    Action, Collective, CollectiveKind, Convergence, MbarrierOp, Reg, Shuffle, Tally,
};
use ptx_text::Operand;

/// A register of this name in a barrier's scope says that the whole block must reach that instruction.
const WHOLE_BLOCK: &str = "%whole_block";

impl<'a> Builder<'a> {
    /// A collective with no operand but its members.
    fn bare_collective(&mut self, kind: CollectiveKind, members: Reg) -> Collective {
        let zero = self.constant(0);
        Collective {
            kind,
            members,
            value: zero,
            index: zero,
            bounds: zero,
            result: None,
            predicate: None,
        }
    }

    pub fn collective(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if m.opcode == "activemask" {
            m.flag("b32");
            let [mask] = self.exactly(m, operands)?;
            let mask = self.output(mask)?;
            self.emit(Action::ActiveMask { mask });
            return Ok(());
        }
        self.require(m, &[("sync", ())])?;
        let mut width = Width::WORD;
        let (kind, count) = match m.opcode {
            "shfl" => {
                m.flag("b32");
                let modes = [
                    ("up", Shuffle::Up),
                    ("down", Shuffle::Down),
                    ("bfly", Shuffle::Butterfly),
                    ("idx", Shuffle::Index),
                ];
                (CollectiveKind::Shuffle(self.require(m, &modes)?), 3)
            }
            "vote" => {
                m.choice(&[("pred", ()), ("b32", ())]);
                let modes = [
                    ("all", Tally::All),
                    ("any", Tally::Any),
                    ("uni", Tally::Uniform),
                    ("ballot", Tally::Ballot),
                ];
                (CollectiveKind::Vote(self.require(m, &modes)?), 1)
            }
            "match" => {
                let all = self.require(m, &[("all", true), ("any", false)])?;
                let bits = self.require(m, &[("b32", u32::MAX.into()), ("b64", u64::MAX)])?;
                (CollectiveKind::Match { all, bits }, 1)
            }
            "redux" => {
                let reduction = self.reduction(m)?;
                width = scalar_type(self, m)?.width;
                m.claim_all();
                (CollectiveKind::Reduce(reduction), 1)
            }
            _ => (CollectiveKind::Elect, 0),
        };
        let (result, values, members) = match operands {
            [result, values @ .., members] if values.len() == count => (result, values, members),
            _ => return Err(self.wrong_operands(m)),
        };
        let members = self.input(members)?;
        let mut collective = self.bare_collective(kind, members);
        let Collective {
            value,
            index,
            bounds,
            ..
        } = &mut collective;
        for (reg, operand) in [value, index, bounds].into_iter().zip(values) {
            *reg = self.inputs(operand, width, 1)?[0];
        }
        let (result, predicate) = self.output_and_predicate(result)?;
        (collective.result, collective.predicate) = (Some(result), predicate);
        self.emit(Action::Collective(Box::new(collective)));
        Ok(())
    }

    pub fn barrier(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if m.flag("warp") {
            self.require(m, &[("sync", ())])?;
            let [members] = self.exactly(m, operands)?;
            let members = self.input(members)?;
            let collective = self.bare_collective(CollectiveKind::SyncWarp, members);
            self.emit(Action::Collective(Box::new(collective)));
            return Ok(());
        }
        self.program.has_barriers = true;
        let one_place = self.lookup(WHOLE_BLOCK).is_some();
        if m.flag("aligned") || m.opcode == "bar" || one_place {
            self.emit(Action::Converge(Convergence::Barrier));
        }
        if m.flag("cluster") {
            self.exactly::<0>(m, operands)?;
            let release = semantics(m).is_none_or(|(_, release)| release);
            let action = match self.require(m, &[("arrive", true), ("wait", false)])? {
                true => Action::ClusterArrive { release },
                false => Action::ClusterWait,
            };
            self.emit(action);
            return Ok(());
        }
        m.flag("cta");
        m.choice(&[("u32", ()), ("pred", ())]);
        let tally = match self.require(
            m,
            &[("sync", Some(false)), ("red", Some(true)), ("arrive", None)],
        )? {
            Some(true) => Some(self.require(
                m,
                &[
                    ("popc", Tally::Count),
                    ("and", Tally::All),
                    ("or", Tally::Any),
                ],
            )?),
            other => other.map(|_| Tally::None),
        };
        let (result, sizes, predicate) = match (tally, operands) {
            (None | Some(Tally::None), _) => (None, operands, None),
            (_, [result, sizes @ .., predicate]) => (Some(result), sizes, Some(predicate)),
            _ => return Err(self.wrong_operands(m)),
        };
        if !(1..=2).contains(&sizes.len()) {
            return Err(self.wrong_operands(m));
        }
        let collective = Collective {
            kind: CollectiveKind::Barrier {
                waits: tally.is_some(),
                one_place,
            },
            members: self.constant(u32::MAX.into()),
            index: self.input(&sizes[0])?,
            bounds: self.input_or(sizes.get(1), 0)?,
            value: self.input_or(predicate, 0)?,
            result: None,
            predicate: None,
        };
        self.emit(Action::Collective(Box::new(collective)));
        if let Some(tally) = tally {
            let result = result.map(|result| self.output(result)).transpose()?;
            self.emit(Action::BarrierWait { tally, result });
        }
        Ok(())
    }

    pub fn mbarrier(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        m.flag("b64");
        let has_report = m.choice(&[("layout::v0", false), ("layout::v1", true)]) == Some(true);
        let phases = [
            ("phase_type::primary", false),
            ("phase_type::conditional", true),
        ];
        if m.flag("pending_count") {
            let [count, state] = self.exactly(m, operands)?;
            let (state, count) = (self.input(state)?, self.output(count)?);
            self.emit(Action::PendingCount { count, state });
            return Ok(());
        }
        // Scopes are not told apart: libraries signal other blocks with the default, `.cta`.
        scope(m);
        let (space, (acquire, release)) = (space(m), semantics(m).unwrap_or((true, true)));
        let (kind, has_result, counts) =
            if let Some(drops) = m.choice(&[("arrive", false), ("arrive_drop", true)]) {
                let (expects, may_complete) = (m.flag("expect_tx"), !m.flag("noComplete"));
                (
                    MbarrierOp::Arrive {
                        drops,
                        expects,
                        may_complete,
                        release,
                    },
                    true,
                    usize::from(expects)..=1,
                )
            } else if m.flag("test_wait") || m.flag("try_wait") {
                (
                    MbarrierOp::Test {
                        parity: m.flag("parity"),
                        conditional: m.choice(&phases) == Some(true),
                        acquire,
                    },
                    true,
                    1..=2,
                )
            } else if m.flag("check_layout") {
                (MbarrierOp::HasLayout { has_report }, true, 0..=0)
            } else {
                let simple = [
                    ("init", (MbarrierOp::Init { has_report }, 1)),
                    ("inval", (MbarrierOp::Invalidate, 0)),
                    ("expect_tx", (MbarrierOp::ExpectBytes, 1)),
                    ("complete_tx", (MbarrierOp::CompleteBytes, 1)),
                ];
                let (op, count) = self.require(m, &simple)?;
                (op, false, count..=count)
            };
        let (operands, blocks) = match (multicast(m), operands) {
            (Some(bits), [rest @ .., mask]) => (rest, Some(self.block_mask(mask, bits)?)),
            _ => (operands, None),
        };
        let (result, address, rest) = match (has_result, operands) {
            // Nothing that the emulator reports has a value.
            (
                true,
                [
                    result @ Operand::Pair(..),
                    value,
                    address @ Operand::Address(_),
                    rest @ ..,
                ],
            ) => {
                let (to, from) = (self.outputs(value, 1)?.into(), [self.constant(0)].into());
                self.emit(Action::Move { to, from });
                (Some(result), address, rest)
            }
            (true, [result, address, rest @ ..]) => (Some(result), address, rest),
            (false, [address, rest @ ..]) => (None, address, rest),
            _ => return Err(self.wrong_operands(m)),
        };
        if !counts.contains(&rest.len()) {
            return Err(self.wrong_operands(m));
        }
        let (at, operand) = (
            self.pointer(address, space)?,
            self.input_or(rest.first(), 1)?,
        );
        if let Some(blocks) = blocks {
            self.emit(Action::MulticastMbarrier {
                kind,
                at,
                operand,
                blocks,
            });
            return Ok(());
        }
        let results = result.map(|it| self.output_and_predicate(it)).transpose()?;
        let reported = results.and_then(|it| it.1).map(|to| {
            // Asked first, since a test that fails may go on to end the phase.
            let (kind, was_reported) = (MbarrierOp::WasReported, self.temporary());
            self.emit(Action::Mbarrier {
                kind,
                at,
                operand,
                result: Some(was_reported),
            });
            (to, was_reported)
        });
        let result = results.map(|it| it.0);
        self.emit(Action::Mbarrier {
            kind,
            at,
            operand,
            result,
        });
        if let (Some(is_complete), Some((to, was_reported))) = (result, reported) {
            let from = [self.compute("and.pred", &[is_complete, was_reported])].into();
            self.emit(Action::Move {
                to: [to].into(),
                from,
            });
        }
        Ok(())
    }
}
