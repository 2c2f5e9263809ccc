//! Moves to registers what lies on the stack only because a shim was given its address.
//!
//! A C++ reference is the caller's own address, so LLVM has to keep the object in local memory. Once
//! the shim is spliced in, all that is done with the address can be seen. If it is only loaded from and
//! stored to, at known offsets, nobody can tell whether the object is in memory. An access that has one
//! of a few offsets becomes a choice among registers. A small object that is also loaded from at any
//! offset has registers too, and stays in memory only as long as such a load can follow.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ptx_text::{Constant, Function, Guard, Instruction, Operand, Space, Statement, Type, Variable};

use super::cells::{Access, Cells, Registers, declaration};
use super::flow::{FRAME_CELL, Facts, Flow};
use super::shadows::Shadows;
use super::value::Held;

/// The most bytes that are held in registers and in memory at once.
const LARGEST_MIRRORED: u64 = 128;

/// An object, by its frame and its start there.
type Object = (usize, u64);

/// A load or a store that registers can do.
struct Site<'a> {
    frame: usize,
    /// Each offset that its address may have, with the access that it then is.
    choices: Vec<(i64, Access<'a>)>,
}

impl<'a> Site<'a> {
    fn of(instruction: &'a Instruction, facts: &Facts) -> Option<Self> {
        let access = Access::of_memory(instruction)?;
        let Held::Local { frame, offsets, .. } = facts.held(access.base) else {
            return None;
        };
        let choice = |offset| {
            Some((
                offset,
                access.moved_by(offset).filter(Access::fits_registers)?,
            ))
        };
        let choices: Vec<_> = offsets.iter().map(choice).collect::<Option<_>>()?;
        let is_simple = choices.len() == 1 || choices.len() > 1 && access.guard.is_none();
        is_simple.then_some(Site { frame, choices })
    }

    /// The moves that do the same. Several choices are told apart by the address's `shadow`.
    fn replace(
        &self,
        shadow: Option<String>,
        cells: &mut Cells,
        registers: &Registers,
    ) -> Vec<Statement> {
        const CHOSEN: &str = "$chosen";
        let Some(shadow) = shadow.filter(|_| self.choices.len() > 1) else {
            return cells.replace(&self.choices[0].1, registers);
        };
        let guard = Guard {
            negated: false,
            predicate: CHOSEN.to_owned(),
        };
        let mut code = vec![declaration(Variable::new(Space::Reg, Type::Pred, CHOSEN))];
        for (index, (offset, mut access)) in self.choices.iter().copied().enumerate() {
            // A load gives the first unless another is chosen.
            if index > 0 || access.is_store {
                let names = [CHOSEN.to_owned(), shadow.clone()].map(Operand::Name);
                let operands = names
                    .into_iter()
                    .chain([Operand::Constant(Constant::Int(offset))]);
                code.push(Statement::Instruction(Instruction::new(
                    "setp.eq.s64",
                    operands.collect(),
                )));
                access.guard = Some(&guard);
            }
            code.extend(cells.replace(&access, registers));
        }
        vec![Statement::Block(code)]
    }
}

/// The last position from which the instruction at `position` may be reached.
fn last_before(mut position: usize, facts: &[Facts]) -> usize {
    let returns_to = |position| {
        facts
            .iter()
            .rposition(|it| it.target.is_some_and(|to| to <= position))
    };
    while let Some(later) = returns_to(position).filter(|&later| later > position) {
        position = later;
    }
    position
}

/// The sites that registers can stand for, by position. With each, whether memory needs it too.
fn promotable<'a>(body: &'a [Statement], flow: &Flow) -> BTreeMap<usize, (Site<'a>, bool)> {
    let mut instructions = Vec::new();
    for statement in body {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                instructions.push(instruction);
            }
        });
    }
    let starts = flow.objects.among(u128::MAX);
    let starts = BTreeSet::from_iter(starts.map(|(frame, start)| (frame, start.unwrap_or(0))));
    let object_at = |place: Object| starts.range(..=place).next_back().copied();
    let objects = |set| {
        flow.objects.among(set).flat_map(|(frame, start)| {
            starts
                .range((frame, start.unwrap_or(0))..=(frame, start.unwrap_or(u64::MAX)))
                .copied()
        })
    };
    let size = |(frame, start): Object| {
        let next = starts.range((frame, start + 1)..(frame + 1, 0)).next();
        next.map_or(flow.frames[frame].size, |it| it.1)
            .saturating_sub(start)
    };

    let (mut sites, mut kept, mut indexed) = (Vec::new(), HashSet::new(), HashMap::new());
    for (position, (instruction, facts)) in instructions.iter().zip(&flow.facts).enumerate() {
        if facts.is_arithmetic || facts.reads.is_empty() {
            continue;
        }
        let site = Site::of(instruction, facts);
        // The address is the first name that a load or a store reads.
        let others = &facts.reads[usize::from(site.is_some())..];
        let others = objects(others.iter().fold(0, |all, read| all | read.value.objects));
        match Access::of_memory(instruction).is_some_and(|it| !it.is_store) {
            true => indexed.extend(others.map(|object| (object, position))),
            false => kept.extend(others),
        }
        if let Some(site) = site {
            let bytes = site.choices.iter().map(|(_, access)| access.bytes());
            let ends = Vec::from_iter(bytes.flat_map(|it| [it.start, it.end - 1]));
            let touched = Vec::from_iter(ends.iter().filter_map(|&at| object_at((site.frame, at))));
            let is_outside = ends.iter().any(|&at| at >= flow.frames[site.frame].size);
            match touched[..] {
                [first, ..] if !is_outside && touched.iter().all(|it| *it == first) => {
                    sites.push((position, first, site))
                }
                _ => kept.extend(touched),
            }
        }
    }
    kept.extend(indexed.keys().filter(|it| size(**it) > LARGEST_MIRRORED));
    indexed
        .values_mut()
        .for_each(|it| *it = last_before(*it, &flow.facts));
    sites.retain(|(_, object, _)| !kept.contains(object));
    let stays = |position: &usize, object, site: &Site| {
        site.choices[0].1.is_store && indexed.get(object).is_some_and(|last| position <= last)
    };
    let changing = sites
        .iter()
        .filter(|(position, object, site)| !stays(position, object, site));
    let changing = HashSet::<_>::from_iter(changing.map(|(_, object, _)| *object));
    let stays = Vec::from_iter(
        sites
            .iter()
            .map(|(position, object, site)| stays(position, object, site)),
    );
    let sites = sites
        .into_iter()
        .zip(stays)
        .filter(|((_, object, _), _)| changing.contains(object));
    sites
        .map(|((position, _, site), stays)| (position, (site, stays)))
        .collect()
}

/// Tells whether it moved anything. An object whose address was in one of those may be next, and
/// `round` keeps its registers apart.
pub fn promote(function: &mut Function, flow: &Flow, round: usize) -> bool {
    let Some(body) = function.body.as_mut().filter(|_| !flow.frames.is_empty()) else {
        return false;
    };
    let (mut frames, mut positions, mut has_choices) = (BTreeMap::new(), HashMap::new(), false);
    for (position, (site, stays)) in promotable(body, flow) {
        let cells = || Cells::new(format!("{FRAME_CELL}{round}_{}", site.frame));
        let cells = frames.entry(site.frame).or_insert_with(cells);
        site.choices
            .iter()
            .for_each(|(_, access)| cells.expect(access));
        has_choices |= site.choices.len() > 1;
        positions.insert(position, stays);
    }
    let is_local =
        |held| matches!(held, Held::Local { offsets, .. } if offsets.iter().next().is_some());
    let mut shadows = Shadows::new(format!("$offset{round}_"), is_local);
    let mut facts = flow.facts.iter().enumerate();
    Registers::NONE.rewrite(body, &mut |instruction, registers| {
        let (position, facts) = facts.next()?;
        let Some(&stays) = positions.get(&position) else {
            return has_choices.then(|| shadows.beside(instruction, facts))?;
        };
        let site = Site::of(instruction, facts)?;
        let shadow = has_choices
            .then(|| shadows.of(site.choices[0].1.base, facts))
            .flatten();
        let mut code = site.replace(shadow, frames.get_mut(&site.frame)?, registers);
        code.extend(stays.then(|| Statement::Instruction(instruction.clone())));
        Some(code)
    });
    let cells = frames.into_values().flat_map(Cells::declarations);
    body.splice(..0, cells.chain(shadows.declarations()));
    !positions.is_empty()
}

/// Removes the addresses that nothing uses any more, and then the frames that nothing names.
pub fn sweep(function: &mut Function, flow: &Flow) {
    let Some(body) = &mut function.body else {
        return;
    };
    let mut facts = flow.facts.iter();
    Registers::NONE.rewrite(body, &mut |_, _| facts.next()?.is_dead.then(Vec::new));
    let mut unused = HashSet::<_>::from_iter(flow.frames.iter().map(|frame| &*frame.name));
    let is_variable = |statement: &Statement| matches!(statement, Statement::Variable(_));
    for statement in body.iter_mut().filter(|it| !is_variable(it)) {
        statement.visit_names_mut(&mut |name| _ = unused.remove(name.as_str()));
    }
    body.retain(|it| !matches!(it, Statement::Variable(v) if unused.contains(&*v.name)));
}
