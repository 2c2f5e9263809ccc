//! Holding back Ctrl-C for the moment in which files are swapped.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use signal_hook::{consts, flag, low_level};

const SIGNALS: &[i32] = &[
    consts::SIGINT,
    consts::SIGTERM,
    #[cfg(unix)]
    consts::SIGHUP,
];

/// What the process's handlers share with it. A handler cannot be taken back, so between swaps they do
/// what the signal would.
struct Handlers {
    is_idle: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

static HANDLERS: Mutex<Option<Handlers>> = Mutex::new(None);

/// While this lives, a request to end the process waits.
pub(super) struct DeferredSignals(MutexGuard<'static, Option<Handlers>>);

impl DeferredSignals {
    pub(super) fn new() -> io::Result<Self> {
        let mut handlers = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
        if handlers.is_none() {
            let (is_idle, received) = (Arc::new(AtomicBool::new(true)), Arc::default());
            for &signal in SIGNALS {
                flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
                flag::register_conditional_default(signal, Arc::clone(&is_idle))?;
            }
            *handlers = Some(Handlers { is_idle, received });
        }
        handlers
            .iter()
            .for_each(|it| it.is_idle.store(false, SeqCst));
        Ok(DeferredSignals(handlers))
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        if let Some(Handlers { is_idle, received }) = &*self.0 {
            is_idle.store(true, SeqCst);
            if let signal @ 1.. = received.swap(0, SeqCst) {
                // It fails only for a signal that it does not know.
                let _ = low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}
