//! These run on a GPU if there is one, and otherwise on the emulator.

mod buffers;
mod graphs;
mod streams;
mod types;

/// One block, whose threads share any number of elements.
fn launch() -> ptx_host::Launch {
    ptx_host::Launch::new(1, 32)
}

#[track_caller]
fn assert_refused<T>(outcome: ptx_host::Result<T>, words: &str) {
    let message = outcome.err().expect("it was not refused").to_string();
    assert!(message.contains(words), "no `{words}` in: {message}");
}
