//! What a panicking thread sends to the host.
//!
//! Eight bytes hold the message's number, which is never zero and is written last. Each argument
//! follows at the offset that [`Signature::offsets`] gives.

/// The size of a report.
pub const REPORT_BYTES: usize = 4096;

/// How much of a string that is only known at run time is reported.
pub const MOST_TEXT_BYTES: usize = 256;

const FUNCTION_PREFIX: &str = "__ptx_panic_";
const HEADER_BYTES: usize = 8;

/// How one value is passed to a panic function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// One 32-bit parameter.
    B32,
    /// One 64-bit parameter.
    B64,
    /// A generic address and a length, of 64 bits each. The report has the length, then the text.
    Text,
}

impl Slot {
    fn letter(self) -> char {
        match self {
            Slot::B32 => 'w',
            Slot::B64 => 'l',
            Slot::Text => 's',
        }
    }

    fn bytes(self) -> usize {
        match self {
            Slot::B32 | Slot::B64 => 8,
            Slot::Text => 8 + MOST_TEXT_BYTES,
        }
    }
}

/// What a panic function takes after the message's 32-bit number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature(pub Vec<Slot>);

impl Signature {
    /// The signature of the panic function with this name, if it is one.
    pub fn of(function: &str) -> Option<Self> {
        let slots = [Slot::B32, Slot::B64, Slot::Text];
        let slot = |letter| slots.into_iter().find(|slot| slot.letter() == letter);
        let letters = function.strip_prefix(FUNCTION_PREFIX)?.chars();
        let signature = Signature(letters.map(slot).collect::<Option<_>>()?);
        signature.fits().then_some(signature)
    }

    /// The name of the function.
    pub fn function(&self) -> String {
        let letters = self.0.iter().map(|slot| slot.letter());
        FUNCTION_PREFIX.chars().chain(letters).collect()
    }

    /// Whether a report has room for it.
    pub fn fits(&self) -> bool {
        HEADER_BYTES + self.0.iter().map(|slot| slot.bytes()).sum::<usize>() <= REPORT_BYTES
    }

    /// Each slot, with its offset in the report.
    pub fn offsets(&self) -> impl Iterator<Item = (Slot, usize)> {
        self.0.iter().scan(HEADER_BYTES, |next, &slot| {
            *next += slot.bytes();
            Some((slot, *next - slot.bytes()))
        })
    }
}

/// A report, as the bytes that a GPU writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report(Vec<u8>);

impl Report {
    /// What stands in a mailbox, unless nothing has panicked.
    pub fn read(mailbox: &[u8]) -> Option<Self> {
        let report = Report(mailbox.to_vec());
        report.values().word().filter(|&message| message != 0)?;
        Some(report)
    }

    /// The report that a call with these arguments makes. `load` reads bytes at an address.
    pub fn of_call(
        signature: &Signature,
        arguments: &[u64],
        mut load: impl FnMut(u64, usize) -> Vec<u8>,
    ) -> Self {
        let mut arguments = arguments.iter().copied();
        let mut next = || arguments.next().unwrap_or(0);
        let mut bytes = u64::from(next() as u32).to_le_bytes().to_vec();
        for (slot, offset) in signature.offsets() {
            let first = next();
            match slot {
                Slot::B32 => bytes.extend(u64::from(first as u32).to_le_bytes()),
                Slot::B64 => bytes.extend(first.to_le_bytes()),
                Slot::Text => {
                    let length = next();
                    bytes.extend(length.to_le_bytes());
                    bytes.extend(load(first, length.min(MOST_TEXT_BYTES as u64) as usize));
                }
            }
            bytes.resize(offset + slot.bytes(), 0);
        }
        Report(bytes)
    }

    pub(super) fn values(&self) -> Values<'_> {
        Values(&self.0)
    }
}

/// The part of a report that has not been read yet.
pub(super) struct Values<'a>(&'a [u8]);

impl Values<'_> {
    pub fn word(&mut self) -> Option<u64> {
        let bytes = self.0.split_off(..8)?;
        Some(u64::from_le_bytes(bytes.try_into().ok()?))
    }

    pub fn text(&mut self) -> Option<String> {
        let length = self.word()? as usize;
        let bytes = self.0.split_off(..MOST_TEXT_BYTES)?;
        Some(match bytes.get(..length) {
            Some(whole) => String::from_utf8_lossy(whole).into_owned(),
            None => format!("{}...", bytes.utf8_chunks().next()?.valid()),
        })
    }
}
