//! The ordering and scope that a mnemonic asks for, by the manual's defaults.

use ptx_schema::instruction::Mnemonic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordering {
    Weak,
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    Sc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Cta,
    Cluster,
    Gpu,
    Sys,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub ordering: Ordering,
    pub scope: Scope,
}

use {Ordering::*, Scope::*};

/// What holds where a mnemonic is silent. The first row that it starts with counts.
const DEFAULTS: [(&str, Ordering, Scope); 19] = [
    ("st.async.", Weak, Cluster),
    ("st.", Weak, Sys),
    ("ld.", Weak, Sys),
    ("atom.", Relaxed, Gpu),
    ("red.", Relaxed, Gpu),
    ("multimem.red.", Relaxed, Sys),
    ("multimem.ld_reduce.", Relaxed, Sys),
    ("multimem.st.", Weak, Sys),
    ("fence.", AcqRel, Sys),
    ("membar.", Sc, Sys),
    ("tensormap.cp_fenceproxy.", Release, Sys),
    ("barrier.cluster.arrive", Release, Cluster),
    ("barrier.cluster.wait", Acquire, Cluster),
    ("mbarrier.arrive.", Release, Cta),
    ("mbarrier.arrive_drop.", Release, Cta),
    ("mbarrier.test_wait.", Acquire, Cta),
    ("mbarrier.try_wait.", Acquire, Cta),
    ("mbarrier.expect_tx.", Relaxed, Cta),
    ("mbarrier.complete_tx.", Relaxed, Cta),
];

impl Demand {
    /// That of `mnemonic`, if it is of a kind that has one.
    pub fn of(mnemonic: &Mnemonic) -> Option<Self> {
        let mut rows = DEFAULTS.into_iter();
        let (_, ordering, scope) = rows.find(|row| mnemonic.as_str().starts_with(row.0))?;
        Some(Self { ordering, scope }.with(mnemonic.modifiers()))
    }

    /// The same, but for what `modifiers` say.
    pub fn with<'a>(self, modifiers: impl Iterator<Item = &'a str>) -> Self {
        modifiers.fold(self, |demand, modifier| Self {
            ordering: ordering(modifier).unwrap_or(demand.ordering),
            scope: scope(modifier).unwrap_or(demand.scope),
        })
    }
}

pub fn ordering(modifier: &str) -> Option<Ordering> {
    Some(match modifier {
        "weak" => Weak,
        "relaxed" | "volatile" => Relaxed,
        "acquire" => Acquire,
        "release" => Release,
        "acq_rel" => AcqRel,
        "sc" => Sc,
        _ => return None,
    })
}

pub fn scope(modifier: &str) -> Option<Scope> {
    Some(match modifier {
        "cta" => Cta,
        "cluster" => Cluster,
        "gpu" | "gl" => Gpu,
        "sys" => Sys,
        _ => return None,
    })
}
