//! What was worked out from the manual holds on the emulator, and a wrong call breaks it.

mod literals;
mod matrix;

use ptx_cases::Case;
use ptx_host::Device;

/// How `module`, run in place of the case's own, departs from the manual.
fn departure(case: &Case, module: &str) -> Option<String> {
    let module = Device::emulator().load(module).unwrap();
    case.trial.departure(&case.trial.run(&module, "case"))
}
