//! Follows pointers to variables through registers, memory, shuffles and calls.
//!
//! Each lane of a register, and each word of memory, may have a [`Tag`]: the variable that its value
//! was computed from. The rules only give up, and never guess, so that no right access is reported.

mod memory;
mod tag;

pub use tag::Bound;

use crate::alu::Kind;
use crate::lanes::lanes;
use crate::machine::{Context, Place, Span, WarpView};
use crate::memory::SHARED_START;
use crate::observe::Event;
use crate::program::{Action, AddressOp, Alu, AluClass, Origin, Program, Reg, Root, Slot, Update};
use memory::{Word, words};
use std::collections::BTreeMap;
use tag::{Numbering, Tag};

type Tags = [Tag; 32];
const UNTAGGED: Tags = [Tag::NONE; 32];

/// No address is lower, and only alignment or a swizzle changes a pointer by less.
const SMALL: u64 = SHARED_START as u64;

/// The variables whose addresses a program takes.
pub struct Roots {
    /// By op.
    results: Vec<Option<Origin>>,
    /// By constant.
    constants: Vec<Option<Origin>>,
}

impl Roots {
    pub fn new(program: &Program) -> Self {
        let mut roots = Roots {
            results: vec![None; program.ops.len()],
            constants: vec![None; program.constants.len()],
        };
        for &(root, origin) in &program.provenance.roots {
            match root {
                Root::Result(pc) => roots.results[pc as usize] = Some(origin),
                Root::Constant(index) => roots.constants[index] = Some(origin),
            }
        }
        roots
    }
}

#[derive(Clone, Default)]
struct WarpTags {
    /// By register; `None` if no lane has a tag.
    registers: Vec<Option<Box<Tags>>>,
    /// The lane and the tagged registers of each recursive call that is active.
    saved: Vec<(usize, Vec<(Reg, Tag)>)>,
}

pub struct Pointers<'a> {
    roots: &'a Roots,
    numbering: Numbering,
    constants: Vec<Option<Box<Tags>>>,
    warps: Vec<WarpTags>,
    memory: BTreeMap<Word, Tag>,
}

impl<'a> Pointers<'a> {
    pub fn new(context: &Context, roots: &'a Roots) -> Self {
        let mut numbering = Numbering::new();
        let constants = roots.constants.iter().map(|origin| match *origin {
            Some(Origin::Constant(at)) => Some(Box::new([numbering.tag(Bound::Constant(at)); 32])),
            _ => None,
        });
        let warp = WarpTags {
            registers: vec![None; context.program.registers],
            saved: Vec::new(),
        };
        Pointers {
            roots,
            constants: constants.collect(),
            numbering,
            warps: vec![warp; context.shape.ranks() as usize * context.shape.warps()],
            memory: BTreeMap::new(),
        }
    }

    pub fn clear(&mut self) {
        for warp in &mut self.warps {
            warp.registers.fill(None);
            warp.saved.clear();
        }
        self.memory.clear();
    }

    /// The bound of the present op's address in a lane, if that depends on a pointer.
    pub fn bound_of_address(&self, view: &WarpView, lane: usize) -> Option<Bound> {
        let action = &view.op().action;
        let tags = self.find(view, action.pointer()?)?;
        // A matrix's rows are not accessed by the lanes that point to them.
        let is_matrix = matches!(
            action,
            Action::MoveMatrices { .. } | Action::MoveBytes { .. }
        );
        let tag = match is_matrix {
            true => tags.iter().copied().fold(tags[0], Tag::beside),
            false => tags[lane],
        };
        (tag != Tag::NONE).then(|| self.numbering.bound(tag))
    }

    #[inline]
    fn find(&self, view: &WarpView, reg: Reg) -> Option<&Tags> {
        match reg.is_constant() {
            true => self.constants[reg.index()].as_deref(),
            false => self.warps[view.warp.number].registers[reg.index()].as_deref(),
        }
    }

    fn get(&self, view: &WarpView, reg: Reg) -> &Tags {
        self.find(view, reg).unwrap_or(&UNTAGGED)
    }

    #[inline]
    fn set(&mut self, view: &WarpView, reg: Reg, mask: u32, new: &Tags) {
        let register = &mut self.warps[view.warp.number].registers[reg.index()];
        if register.is_some() || *new != UNTAGGED {
            let tags = register.get_or_insert_with(|| Box::new(UNTAGGED));
            lanes(mask).for_each(|lane| tags[lane] = new[lane]);
            register.take_if(|tags| **tags == UNTAGGED);
        }
    }

    fn set_lane(&mut self, view: &WarpView, reg: Reg, lane: usize, tag: Tag) {
        self.set(view, reg, 1 << lane, &[tag; 32]);
    }

    fn step(&mut self, view: &WarpView, mask: u32) {
        let op = view.op();
        let tags = match &op.action {
            _ if let Some(origin) = self.roots.results[view.pc as usize] => {
                let (mut tags, mut last) = (UNTAGGED, (Bound::Unknown, Tag::UNKNOWN));
                for lane in lanes(mask) {
                    let bound = Bound::of(origin, view, lane);
                    if bound != last.0 {
                        last = (bound, self.numbering.tag(bound));
                    }
                    tags[lane] = last.1;
                }
                tags
            }
            // Their results come with events of their own.
            Action::Load(_) | Action::Atomic(_) | Action::Collective(_) => return,
            _ if op.writes.is_empty() => return,
            _ if !op.reads.iter().any(|&reg| self.find(view, reg).is_some()) => {
                for &reg in &op.writes {
                    if self.find(view, reg).is_some() {
                        self.set(view, reg, mask, &UNTAGGED);
                    }
                }
                return;
            }
            Action::Move { to, from } => {
                let sources = Vec::from_iter(from.iter().map(|&reg| *self.get(view, reg)));
                let pairs = to.iter().zip(&sources);
                return pairs.for_each(|(&reg, tags)| self.set(view, reg, mask, tags));
            }
            &Action::Address {
                kind: AddressOp::ToGeneric | AddressOp::FromGeneric,
                address,
                ..
            }
            | &Action::MapAddress { address, .. }
            | &Action::Unpack { whole: address, .. } => *self.get(view, address),
            Action::Pack { parts, .. } => self.fold(view, parts, Tag::beside),
            Action::Alu(alu) => self.arithmetic(view, alu),
            _ => self.fold(view, &op.reads, Tag::plus).map(Tag::mixed),
        };
        (op.writes.iter()).for_each(|&reg| self.set(view, reg, mask, &tags));
    }

    fn fold(&self, view: &WarpView, regs: &[Reg], join: impl Fn(Tag, Tag) -> Tag) -> Tags {
        let mut all = *self.get(view, regs[0]);
        for &reg in &regs[1..] {
            let pairs = all.iter_mut().zip(self.get(view, reg));
            pairs.for_each(|(all, &tag)| *all = join(*all, tag));
        }
        all
    }

    fn arithmetic(&self, view: &WarpView, alu: &Alu) -> Tags {
        use std::array::from_fn;
        let (sum, tags) = (self.fold(view, &alu.sources, Tag::plus), |reg| {
            self.get(view, reg)
        });
        match (alu.class, &*alu.sources) {
            _ if alu.function.destinations()[0] == Kind::Pred => UNTAGGED,
            // It may join a pointer's halves.
            (AluClass::Or, &[a, b]) => from_fn(|lane| {
                let has_upper_half = [a, b].iter().any(|&it| view.get(it)[lane] as u32 == 0);
                match has_upper_half && tags(a)[lane] == tags(b)[lane] {
                    true => tags(a)[lane],
                    false => sum[lane],
                }
            }),
            (AluClass::Add | AluClass::Or | AluClass::Convert, _) => sum,
            (AluClass::Select, &[a, b, choice]) => from_fn(|lane| {
                tags(if view.get(choice)[lane] & 1 == 1 {
                    a
                } else {
                    b
                })[lane]
            }),
            (AluClass::MultiplyAdd, &[a, b, c]) => from_fn(|lane| {
                tags(a)[lane]
                    .plus(tags(b)[lane])
                    .mixed()
                    .plus(tags(c)[lane])
            }),
            (AluClass::Subtract, &[a, b]) => from_fn(|lane| match (tags(a)[lane], tags(b)[lane]) {
                (a, b) if a == b && a != Tag::UNKNOWN => Tag::NONE,
                // A larger number could be a pointer whose tag was lost.
                (a, Tag::NONE) if (view.get(b)[lane] as i32) < SMALL as i32 => a,
                _ => Tag::UNKNOWN,
            }),
            (AluClass::And, &[a, mask])
                if mask.is_constant() && view.get(mask)[0] >> 31 & 1 == 1 =>
            {
                *tags(a)
            }
            // Any other op keeps a pointer's tag if it hardly changes the value, or moves its upper half.
            (_, sources) => {
                let [mut result, mut second] = [[0; 32]; 2];
                let values = Vec::from_iter(sources.iter().map(|&reg| view.get(reg)));
                alu.function.apply_warp(&values, &mut result, &mut second);
                from_fn(|lane| {
                    let tagged = sources.iter().filter(|&&reg| tags(reg)[lane] != Tag::NONE);
                    let is_kept = |&reg: &Reg| {
                        let (value, result) = (view.get(reg)[lane], result[lane]);
                        let low = u64::from(value as u32);
                        low >= SMALL && low ^ u64::from(result as u32) < SMALL
                            || result != 0 && (result == value >> 32 || result == value << 32)
                    };
                    match tagged
                        .clone()
                        .map(|&reg| tags(reg)[lane])
                        .reduce(Tag::beside)
                    {
                        None => Tag::NONE,
                        Some(tag) if tagged.clone().any(is_kept) => tag,
                        Some(_) => Tag::UNKNOWN,
                    }
                })
            }
        }
    }

    fn recursion(&mut self, view: &WarpView, lane: usize, function: usize, returns: bool) {
        let regs = view.context.program.functions[function].registers.clone();
        let present = regs
            .map(Reg::slot)
            .map(|reg| (reg, self.get(view, reg)[lane]));
        let present = Vec::from_iter(present.filter(|it| it.1 != Tag::NONE));
        let saved = &mut self.warps[view.warp.number].saved;
        if !returns {
            return saved.push((lane, present));
        }
        let newest = saved.iter().rposition(|call| call.0 == lane);
        let earlier = newest.map(|at| saved.remove(at).1).unwrap_or_default();
        let cleared = present.into_iter().map(|(reg, _)| (reg, Tag::NONE));
        (cleared.chain(earlier)).for_each(|(reg, tag)| self.set_lane(view, reg, lane, tag));
    }

    pub fn observe(&mut self, view: &WarpView, event: &Event) {
        match *event {
            Event::Step { active, .. } if active != 0 => self.step(view, active),
            Event::Loaded {
                span,
                values,
                element,
            } => self.loaded(view, span, values, element),
            Event::Stored {
                span,
                values,
                element,
            } => self.stored(view, span, values, element),
            // A sum leaves a pointer what it was.
            Event::Updated {
                span,
                changed: true,
            } => match &view.op().action {
                Action::Atomic(it) if !matches!(it.update, Update::Reduce(_)) => {
                    self.stored(view, span, &it.values, it.access.element.into())
                }
                _ => {}
            },
            Event::Filled { place, len } => self.forget(words(view, place, 0, len)),
            Event::MatrixPiece {
                place,
                len,
                lane,
                is_load: false,
                ..
            } => self.forget(words(view, place, lane, len)),
            Event::MatrixRow {
                place,
                is_load: false,
                ..
            } => self.forget(words(view, place, 0, 16)),
            Event::Copy { lane, transfer, .. } => {
                for piece in &transfer.pieces {
                    let words = |place| words(view, place, lane, piece.len);
                    self.copy(piece.from.map(words), words(piece.to));
                }
                if let Action::StoreAsync(it) = &view.op().action {
                    let span = Span::common(transfer.pieces[0].to, 1 << lane, it.access.size());
                    self.stored(view, span, &it.values, it.access.element.into());
                }
            }
            Event::Passed { lane, from, to } => {
                let words = |at| words(view, Place::Local(at), lane, from.size as usize);
                self.copy(Some(words(from.offset)), words(to));
            }
            Event::StackGrew { lane, from } => {
                let top = view.warp.stacks[lane].top;
                self.forget(words(view, Place::Local(from), lane, (top - from) as usize));
                if let Action::Alloca { pointer, size, .. } = view.op().action {
                    let size = view.get(size)[lane] as u32;
                    let tag = self.numbering.tag(Bound::Alloca(Slot {
                        offset: top - size,
                        size,
                    }));
                    self.set_lane(view, pointer, lane, tag);
                }
            }
            Event::Recursion {
                lane,
                function,
                returns,
            } => self.recursion(view, lane, function, returns),
            Event::Collective {
                lanes: group,
                parts,
                sources,
            } => {
                let mut given = UNTAGGED;
                for &(op, mask) in parts {
                    lanes(mask & group)
                        .for_each(|lane| given[lane] = self.get(view, op.value)[lane]);
                }
                let tags = match sources {
                    Some(sources) => sources.map(|from| given[from]),
                    None => [given.into_iter().fold(Tag::NONE, Tag::plus).mixed(); 32],
                };
                for &(op, mask) in parts {
                    op.result
                        .into_iter()
                        .for_each(|reg| self.set(view, reg, mask & group, &tags));
                }
            }
            _ => {}
        }
    }
}
