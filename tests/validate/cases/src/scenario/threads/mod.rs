//! Instructions by which threads reach memory, find their place, and work with each other.

mod address;
mod atomic;
mod barrier;
mod control;
mod fence;
mod memory;
pub(super) mod operation;
mod special;
mod transfer;
mod warp;

use ptx_schema::instruction::Entry;

use crate::{Case, Form};

pub fn cases(entry: &Entry) -> Vec<Case> {
    let first = Form::new(&entry.variant(0));
    let forms = || -> Vec<_> { Form::variants(entry).iter().map(Form::new).collect() };
    let each = |case: fn(&Form) -> Case| forms().iter().map(case).collect();
    match first.variant.mnemonic.opcode() {
        "st" | "red" if first.has("async") || first.has("bulk") => Vec::new(),
        "applypriority" | "createpolicy" if first.has("async") || first.has("fabric") => Vec::new(),
        "fence" if first.has("tensormap::generic") => Vec::new(),
        "ld" | "ldu" => memory::batches(forms(), transfer::loads),
        "st" => memory::batches(forms(), transfer::stores),
        "atom" | "red" => memory::batches(forms(), atomic::contention),
        "cvta" => each(address::conversion),
        "isspacep" => each(address::membership),
        "mapa" => each(address::mapping),
        "getctarank" => each(address::rank),
        "createpolicy" => memory::batches(forms(), address::policies),
        "prefetch" | "prefetchu" | "applypriority" | "discard" => each(address::hint),
        "activemask" | "shfl" | "vote" | "match" | "redux" | "elect" => each(warp::case),
        "bar" if first.has("warp") => each(warp::case),
        "barrier" if first.has("cluster") => each(barrier::cluster),
        "bar" | "barrier" if first.has("arrive") => each(barrier::arrival),
        "bar" | "barrier" => each(barrier::meeting),
        "fence" | "membar"
            if first.has("alias") || first.has("sync_restrict::shared::cluster::read") =>
        {
            each(control::harmless)
        }
        "fence" | "membar" if first.has("proxy") => each(fence::proxy),
        "fence" if first.has("mbarrier_init") => each(fence::mbarrier),
        "fence" | "membar" => each(fence::message),
        "griddepcontrol" | "nanosleep" | "pmevent" | "trace" => each(control::harmless),
        "setmaxnreg" => each(control::registers),
        "exit" => each(control::exit),
        "trap" | "brkpt" => control::trap(&first),
        _ if first.variant.mnemonic.is_special_register() => special::cases(&first),
        _ => Vec::new(),
    }
}

/// The bytes of 32-bit `values`.
fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A word that differs from thread to thread, and from that of any other token.
#[derive(Clone, Copy)]
struct Token(u32);

impl Token {
    const FACTOR: u32 = 0x0101_0301;

    /// PTX that puts the thread's token into `register`.
    fn make(self, register: &str) -> String {
        format!(
            "mad.lo.u32 {register}, index, {}, {};",
            Self::FACTOR,
            self.0
        )
    }

    fn of(self, index: usize) -> u32 {
        (index as u32)
            .wrapping_mul(Self::FACTOR)
            .wrapping_add(self.0)
    }
}

/// A barrier for the whole cluster.
const CLUSTER_SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
