//! mbarriers, asynchronous copies and stores, and tensor maps.

mod bulk;
mod groups;
mod map_edits;
mod map_fields;
mod mbarrier;
mod memory;
mod reduction;
mod route;
mod rows;
mod stage;
mod tensor;
mod window;

use ptx_schema::instruction::Entry;

use crate::{Case, Form, HARDWARE};
use route::Route;
use stage::Stage;

/// Adds calls of one form to a stage, with what they should do.
type Script = fn(&mut Stage, &Form);

/// The first prefix that fits a mnemonic picks its script.
const SCRIPTS: [(&str, Script); 25] = [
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
    ("cp.reduce.async.bulk.", bulk::copy),
    ("cp.async.", groups::commit_or_wait),
    ("st.async.release.", bulk::release),
    ("red.async.release.", bulk::release),
    ("st.async.", bulk::store),
    ("red.async.", bulk::store),
    ("st.bulk", bulk::zero),
    ("tensormap.replace.", map_edits::replace),
    ("tensormap.cp_fenceproxy.", map_edits::publish),
    ("fence.proxy.tensormap", map_edits::fence),
];

/// The cases of an entry of these families: one for each route that its variants take.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let mnemonic = entry.variant(0).mnemonic;
    let fits = |prefix: &str| mnemonic.as_str().starts_with(prefix);
    let can_run = entry.availability.targets.contains(HARDWARE) || !fits("tensormap.");
    let Some((_, script)) = SCRIPTS.iter().find(|(prefix, _)| can_run && fits(prefix)) else {
        return Vec::new();
    };
    let forms: Vec<_> = Form::variants(entry).iter().map(Form::new).collect();
    let staged = Route::ALL.into_iter().filter_map(|route| {
        let mut forms = forms
            .iter()
            .filter(|form| Route::of(form) == route)
            .peekable();
        let mut stage = Stage::new(route, &forms.peek()?.name());
        forms.for_each(|form| script(&mut stage, form));
        Some(stage.finish())
    });
    staged.chain(forms.iter().flat_map(rows::cases)).collect()
}
