//! How a panic's message leaves the GPU.
//!
//! Formatting on the device costs a stack and up to a hundred registers, and even a bare call of the
//! driver's `__assertfail` costs 24. So the message's text stays in a [`Table`], and the device only
//! reports which message it is, and the bits of the values in it:
//!
//! 1. A panic calls a function with the message's number and its values. The function's name says
//!    what it takes: see [`Signature`].
//! 2. On a GPU, that function writes a report to the host memory that the variable [`MAILBOX`]
//!    points to, and traps. Host memory outlasts the context. If the variable is zero, it only traps.
//! 3. The emulator does not enter the function, and makes the same [`Report`] of its arguments.
//! 4. The host formats the message.

mod placeholder;
mod report;
mod table;

pub use placeholder::{Align, Placeholder, Style, Type};
pub use report::{MOST_TEXT_BYTES, REPORT_BYTES, Report, Signature, Slot};
pub use table::{Piece, Table};

/// The variable whose first eight bytes the host sets to the address of [`REPORT_BYTES`] of zeros.
/// Four more follow, by which panicking threads choose the one that reports.
pub const MAILBOX: &str = "__ptx_mailbox";

/// The variable whose initialiser is the [`Table`].
pub const MESSAGES: &str = "__ptx_messages";
