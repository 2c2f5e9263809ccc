//! The work that a kernel has queued. `launches.ptx` writes these records.

use ptx_emu::Emulator;

use super::DeviceRuntime;
use crate::error::{Code, Result};
use crate::kernel::Shape;

const HEADER_BYTES: u64 = 64;
const ARGUMENT_BYTES: usize = 4096;
const RECORD_BYTES: u64 = HEADER_BYTES + ARGUMENT_BYTES as u64;
pub const MOST_RECORDS: u64 = 16 << 10;
pub const BYTES: u64 = HEADER_BYTES + MOST_RECORDS * RECORD_BYTES;

/// `cudaStreamTailLaunch`
const TAIL: u64 = 3;

pub enum Request {
    Launch {
        kernel: u64,
        shape: Shape,
        arguments: Vec<u8>,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    Fill {
        to: u64,
        value: u8,
        bytes: usize,
    },
}

impl DeviceRuntime {
    /// Takes what the last kernel has queued, in the order in which it can run.
    pub fn take_requests(&self, emulator: &mut Emulator) -> Result<Vec<Request>> {
        let Some(start) = self.queue.as_ref().map(|queue| queue.start) else {
            return Ok(Vec::new());
        };
        let mut count = [0; 4];
        emulator.read(start, &mut count)?;
        emulator.write(start, &[0; 8])?;
        let count = u64::from(u32::from_le_bytes(count));
        if count > MOST_RECORDS {
            let message =
                format!("a kernel makes {count} launches, and the emulator holds {MOST_RECORDS}");
            return Err(Code::LaunchFailed.because(message));
        }
        let (mut requests, mut tail) = (Vec::new(), Vec::new());
        for index in 0..count {
            let mut record = vec![0; RECORD_BYTES as usize];
            emulator.read(start + HEADER_BYTES + index * RECORD_BYTES, &mut record)?;
            let word =
                |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| record[at + byte]));
            let long = |at| u64::from(word(at)) | u64::from(word(at + 4)) << 32;
            let (to, bytes) = (long(16), long(32) as usize);
            let request = match word(0) {
                // A buffer for arguments that was never launched.
                0 => continue,
                1 => Request::Launch {
                    kernel: long(16),
                    shape: Shape {
                        grid: [24, 28, 32].map(word),
                        block: [36, 40, 44].map(word),
                        shared_bytes: word(48),
                        ..Shape::default()
                    },
                    arguments: record[HEADER_BYTES as usize..].to_vec(),
                },
                2 => Request::Copy {
                    to,
                    from: long(24),
                    bytes,
                },
                _ => Request::Fill {
                    to,
                    value: record[24],
                    bytes,
                },
            };
            if long(8) == TAIL {
                &mut tail
            } else {
                &mut requests
            }
            .push(request);
        }
        requests.append(&mut tail);
        Ok(requests)
    }
}
