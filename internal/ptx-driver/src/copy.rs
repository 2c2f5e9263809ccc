//! Copies between any kinds of memory.

use ptx_emu::Emulator;
use ptx_streams::{HostAddress, Transfer};

use crate::error::{Code, Result};

/// Which ends of a copy the program says are on the device.
#[derive(Clone, Copy)]
pub struct Direction {
    pub from_device: bool,
    pub to_device: bool,
}

impl Direction {
    pub const ANY: Direction = Direction::new(false, false);
    pub const UP: Direction = Direction::new(false, true);
    pub const DOWN: Direction = Direction::new(true, false);
    pub const WITHIN: Direction = Direction::new(true, true);

    const fn new(from_device: bool, to_device: bool) -> Self {
        Direction {
            from_device,
            to_device,
        }
    }

    /// From the runtime's `cudaMemcpyKind`.
    pub fn of(kind: u32) -> Result<Self> {
        let all = [Self::ANY, Self::UP, Self::DOWN, Self::WITHIN, Self::ANY];
        Ok(*all.get(kind as usize).ok_or(Code::InvalidDirection)?)
    }
}

/// Fails unless the emulator has these bytes, of which there is at least one.
pub fn check_range(emulator: &Emulator, address: u64, bytes: usize) -> Result<(), ptx_emu::Error> {
    // Allocations lie far apart, so both ends are in one or the range is in none.
    [address, address.saturating_add(bytes as u64 - 1)]
        .into_iter()
        .try_for_each(|at| emulator.read(at, &mut [0]))
}

/// A copy in the emulator's terms, or nothing if it knows neither end.
pub fn copy(
    emulator: &Emulator,
    [to, from]: [u64; 2],
    bytes: usize,
    direction: Direction,
) -> Result<Option<Transfer>> {
    let is_known = |address, is_claimed| match check_range(emulator, address, bytes) {
        Ok(()) => Ok(true),
        Err(cause) if is_claimed || check_range(emulator, address, 1).is_ok() => Err(cause.into()),
        Err(_) => Code::InvalidValue.unless(address != 0).map(|()| false),
    };
    let range = |start: u64| start..start + bytes as u64;
    let host = |address| HostAddress(address as *mut u8);
    let ends = (
        is_known(to, direction.to_device)?,
        is_known(from, direction.from_device)?,
    );
    Ok(match ends {
        (true, true) => Some(Transfer::Copy {
            from,
            to: range(to),
        }),
        (true, false) => Some(Transfer::Upload {
            from: host(from),
            to: range(to),
        }),
        (false, true) => Some(Transfer::Download {
            from: range(from),
            to: host(to),
        }),
        (false, false) => None,
    })
}
