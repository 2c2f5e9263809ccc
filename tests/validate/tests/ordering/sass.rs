//! What sm_90a's SASS must show for each ordering and scope.

use ptx_schema::instruction::{Mnemonic, Space};

use crate::demand::Ordering::*;
use crate::demand::{Demand, Scope};

/// How far an instruction reaches. The hardware has nothing between a block and the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Block,
    Gpu,
    System,
}

/// An instruction of SASS that bears on ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// `MEMBAR.ALL`
    Membar(Reach),
    /// `MEMBAR.SC`
    MembarSc(Reach),
    /// An access with `.STRONG` or `.MMIO`.
    Strong(Reach),
    /// An access to shared memory or to a barrier, which has no scope.
    Unscoped,
    /// `CCTL.IVALL`, which empties L1.
    Invalidate,
    /// `FENCE.VIEW.ASYNC`
    AsyncFence,
    /// `UTMACCTL.IV`, which drops a cached tensor map.
    InvalidateMap,
}

use {Event::*, Reach::*};

/// The rule: a barrier before a release, the scope on the access, and an invalidation after an
/// acquire unless the block, which has one L1, is all the scope.
fn by_rule(mnemonic: &Mnemonic, Demand { ordering, scope }: Demand) -> Vec<Event> {
    let reach = match scope {
        Scope::Cta => Block,
        Scope::Cluster | Scope::Gpu => Gpu,
        Scope::Sys => System,
    };
    let invalidate = (reach > Block).then_some(Invalidate);
    let (before, after) = match ordering {
        Weak | Relaxed => (None, None),
        Acquire => (None, invalidate),
        Release => (Some(Membar(reach)), None),
        AcqRel => (Some(Membar(reach)), invalidate),
        Sc => (Some(MembarSc(reach)), invalidate),
    };
    let is_in = |space| (mnemonic.modifiers()).any(|name| Space::named(name) == Some(space));
    let access = match mnemonic.opcode() {
        "fence" | "membar" => None,
        "mbarrier" | "barrier" => Some(Unscoped),
        _ if is_in(Space::Shared) || mnemonic.as_str().contains(".async") => Some(Unscoped),
        _ if ordering == Weak || is_in(Space::Local) => None,
        _ => Some(Strong(reach)),
    };
    [before, access, after].into_iter().flatten().collect()
}

/// What `mnemonic` must become. These rows are where ptxas has a way of its own, and most make
/// some scopes alike.
pub fn expected(mnemonic: &Mnemonic, demand: Demand) -> Vec<Event> {
    let has = |part| mnemonic.as_str().contains(part);
    let at_least = |scope: Scope| Demand {
        scope: scope.max(demand.scope),
        ..demand
    };
    match demand.ordering {
        _ if has("mbarrier.") && demand.scope == Scope::Cta => vec![Unscoped],
        _ if has("multimem.ld_reduce") => {
            let ordering = demand.ordering.max(Relaxed);
            by_rule(
                mnemonic,
                Demand {
                    ordering,
                    ..at_least(Scope::Sys)
                },
            )
        }
        _ if has("cp_fenceproxy") && demand.scope == Scope::Sys => vec![Unscoped, Membar(System)],
        _ if has("cp_fenceproxy") => vec![Unscoped, Strong(Gpu)],
        Release if has("proxy.tensormap") => by_rule(mnemonic, at_least(Scope::Gpu)),
        Acquire if has("proxy.tensormap") => vec![InvalidateMap],
        Release if has("sync_restrict") && !has("::read") => vec![Membar(Block), AsyncFence],
        _ if has("sync_restrict") || has("mbarrier_init") => vec![],
        AcqRel | Sc if has("proxy.alias") => vec![MembarSc(System), Invalidate],
        _ if has("proxy.async.global") => vec![AsyncFence],
        _ if has("proxy.async.shared::cta") => vec![Membar(Block), AsyncFence],
        _ if has("proxy.async") => vec![Membar(Gpu), AsyncFence],
        _ => by_rule(mnemonic, demand),
    }
}

fn event(instruction: &str) -> Option<Event> {
    let mut words = instruction.split(' ');
    // `@!PT` never runs.
    let mnemonic = words.find(|word| *word == "@!PT" || !word.starts_with('@'))?;
    let parts: Vec<_> = mnemonic.split('.').collect();
    let reach = parts.iter().find_map(|part| match *part {
        "CTA" | "SM" => Some(Block),
        "GPU" => Some(Gpu),
        "SYS" => Some(System),
        _ => None,
    });
    Some(match parts[..] {
        ["MEMBAR", "SC", ..] => MembarSc(reach?),
        ["MEMBAR", ..] => Membar(reach?),
        ["CCTL", "IVALL"] => Invalidate,
        ["FENCE", "VIEW", "ASYNC", ..] => AsyncFence,
        ["UTMACCTL", "IV"] => InvalidateMap,
        ["LDS" | "STS" | "ATOMS" | "STAS" | "REDAS" | "SYNCS", ..] => Unscoped,
        // The loop for another block's shared memory.
        ["ATOM", "E", "CAST", "SPIN", ..] => Unscoped,
        ["UCGABAR_ARV" | "UCGABAR_WAIT"] => Unscoped,
        _ if parts.contains(&"STRONG") || parts.contains(&"MMIO") => Strong(reach?),
        _ => return None,
    })
}

/// The events of a kernel, without any that the next one covers.
pub fn found(code: &[String]) -> Vec<Event> {
    let mut events = Vec::new();
    for next in code.iter().filter_map(|instruction| event(instruction)) {
        // A generic atomic that shared memory lacks is followed by a loop that stands in for it there.
        if let (Some(Strong(_)), Unscoped) = (events.last(), next) {
            continue;
        }
        events.pop_if(|last| match (*last, next) {
            (Membar(last), Membar(next)) | (MembarSc(last), MembarSc(next)) => last <= next,
            (last, next) => last == next,
        });
        events.push(next);
    }
    events
}
