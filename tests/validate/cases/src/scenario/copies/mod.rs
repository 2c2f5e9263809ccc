//! mbarriers, asynchronous copies and stores, and tensor maps.

mod bulk;
mod fabric;
mod groups;
mod map_edits;
mod map_fields;
mod mbarrier;
mod memory;
mod peers;
mod reduction;
mod reports;
mod route;
mod rows;
mod stage;
mod tensor;
mod window;

use ptx_schema::instruction::Entry;

use crate::{Case, Form};
use route::Route;
use stage::Stage;

/// Adds calls of one form to a stage, with what they should do.
type Script = fn(&mut Stage, &Form);

/// The first prefix that fits a mnemonic picks its script.
const SCRIPTS: &[(&str, Script)] = &[
    ("mbarrier.init.layout", mbarrier::init_with_report),
    ("mbarrier.check_layout", mbarrier::check_layout),
    ("mbarrier.init", mbarrier::init),
    ("mbarrier.inval", mbarrier::invalidate),
    ("mbarrier.test_wait", mbarrier::test),
    ("mbarrier.try_wait", mbarrier::test),
    ("mbarrier.pending_count", mbarrier::pending_count),
    ("mbarrier.", mbarrier::update),
    ("cp.async.ca.", groups::small_copy),
    ("cp.async.cg.", groups::small_copy),
    ("cp.async.mbarrier.", groups::arrive_after_copies),
    ("cp.async.bulk.tensor.", tensor::copy),
    ("cp.reduce.async.bulk.tensor.", tensor::copy),
    ("cp.async.bulk.prefetch.tensor.", tensor::prefetch),
    ("cp.async.bulk.prefetch.", bulk::prefetch),
    ("cp.async.bulk.shared", bulk::copy),
    ("cp.async.bulk.global", bulk::copy),
    ("cp.async.bulk.weak", bulk::copy),
    ("cp.async.bulk.relaxed", bulk::copy),
    ("cp.reduce.async.bulk.", bulk::copy),
    ("multimem.cp.", bulk::copy),
    ("applypriority.async.bulk.tensor.", tensor::prefetch),
    ("applypriority.async.bulk.", bulk::prefetch),
    ("fabric.try_get", fabric::get),
    ("fabric.try_pullred", fabric::pull),
    ("fabric.try_atom", fabric::atomic),
    ("fabric.try_", fabric::put),
    ("fabric.", fabric::submit_or_wait),
    ("createpolicy.range.fabric", fabric::policy),
    ("cp.async.", groups::commit_or_wait),
    ("st.async.mmio.", bulk::release),
    ("red.async.mmio.", bulk::release),
    ("st.async.release.", bulk::release),
    ("red.async.release.", bulk::release),
    ("st.async.", bulk::store),
    ("red.async.", bulk::store),
    ("st.bulk", bulk::zero),
    ("tensormap.query.", map_edits::class),
    ("tensormap.replace.tile.alloc_", map_edits::class),
    ("tensormap.replace.", map_edits::replace),
    ("tensormap.cp_fenceproxy.", map_edits::publish),
    ("fence.proxy.tensormap", map_edits::fence),
];

/// The cases of an entry of these families: one for each route that its variants take.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let mnemonic = entry.variant(0).mnemonic;
    let fits = |prefix: &str| mnemonic.as_str().starts_with(prefix);
    let Some((_, script)) = SCRIPTS.iter().find(|(prefix, _)| fits(prefix)) else {
        return Vec::new();
    };
    let forms: Vec<_> = Form::variants(entry).iter().map(Form::new).collect();
    // So many boxes of 128 pixels fit in static shared memory.
    let most = if forms.iter().any(|form| form.has("im2col::w::128")) {
        3
    } else {
        forms.len()
    };
    let routes = Route::ALL.map(|route| {
        (
            route,
            Vec::from_iter(forms.iter().filter(|form| Route::of(form) == route)),
        )
    });
    let staged = routes.iter().flat_map(|(route, forms)| {
        forms.chunks(most).map(|forms| {
            let mut stage = Stage::new(*route, &forms[0].name());
            forms.iter().for_each(|form| script(&mut stage, form));
            stage.finish()
        })
    });
    staged.chain(forms.iter().flat_map(rows::cases)).collect()
}
