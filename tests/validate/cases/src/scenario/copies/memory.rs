//! What a kernel's memory holds at first, and what it should hold in the end.

use super::reduction::Reduction;
use crate::input::Random;

/// Somewhere that an operand can point.
#[derive(Clone, Copy)]
pub enum Place {
    /// An offset in the output.
    Global(usize),
    /// An offset in a block's shared memory.
    Shared(usize),
    /// The tensor map with this number.
    Map(usize),
}

impl Place {
    pub fn after(self, bytes: usize) -> Self {
        match self {
            Self::Global(offset) => Self::Global(offset + bytes),
            Self::Shared(offset) => Self::Shared(offset + bytes),
            Self::Map(_) => unreachable!("a tensor map is opaque"),
        }
    }

    /// The register that it is counted from in its own state space, and its offset.
    pub fn parts(self) -> (&'static str, usize) {
        match self {
            Self::Global(offset) => ("out", offset),
            Self::Shared(offset) => ("cells", offset),
            Self::Map(number) => ("in1", 128 * number),
        }
    }
}

/// As an address in scaffolding, without its brackets.
impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (base, offset) = self.parts();
        write!(f, "{base}+{offset}")
    }
}

/// The bytes of one state space, before and after the kernel.
#[derive(Default)]
pub struct Arena {
    pub first: Vec<u8>,
    pub last: Vec<u8>,
}

/// Global memory, and the shared memory of the blocks that receive. Both start as noise.
pub struct Memory {
    pub global: Arena,
    pub shared: Arena,
    pub random: Random,
}

impl Memory {
    /// Shared memory starts with this many bytes for mbarriers and tensor maps, which are not output.
    pub const OPAQUE: usize = 1024;
    /// Noise after each allocation, in which an overrun shows.
    const GUARD: usize = 16;

    pub fn new(seed: &str) -> Self {
        let shared = Arena {
            first: vec![0; Self::OPAQUE],
            last: vec![0; Self::OPAQUE],
        };
        Self {
            global: Arena::default(),
            shared,
            random: Random::new(seed),
        }
    }

    fn arena(&mut self, place: Place) -> (&mut Arena, usize) {
        match place {
            Place::Global(offset) => (&mut self.global, offset),
            Place::Shared(offset) => (&mut self.shared, offset),
            Place::Map(_) => unreachable!("a tensor map is opaque"),
        }
    }

    fn grow(arena: &mut Arena, random: &mut Random, bytes: usize, align: usize) -> usize {
        let (old, offset) = (arena.first.len(), arena.first.len().next_multiple_of(align));
        while arena.first.len() < offset + bytes.next_multiple_of(16) + Self::GUARD {
            arena.first.extend_from_slice(&random.bits().to_le_bytes());
        }
        arena.last.extend_from_slice(&arena.first[old..]);
        offset
    }

    pub fn new_global(&mut self, bytes: usize) -> Place {
        Place::Global(Self::grow(&mut self.global, &mut self.random, bytes, 32))
    }

    pub fn new_shared(&mut self, bytes: usize, align: usize) -> Place {
        Place::Shared(Self::grow(&mut self.shared, &mut self.random, bytes, align))
    }

    /// Has `place` start with `bytes`.
    pub fn preset(&mut self, place: Place, bytes: &[u8]) {
        let (arena, offset) = self.arena(place);
        arena.first[offset..][..bytes.len()].copy_from_slice(bytes);
        self.written(place, bytes);
    }

    pub fn written(&mut self, place: Place, bytes: &[u8]) {
        let (arena, offset) = self.arena(place);
        arena.last[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn copied(&mut self, to: Place, from: Place, len: usize) {
        let (arena, offset) = self.arena(from);
        let bytes = arena.last[offset..][..len].to_vec();
        self.written(to, &bytes);
    }

    /// A copy of the low six bits of each of 16 bytes.
    pub fn packed(&mut self, to: Place, from: Place) {
        let ((arena, offset), mut bytes) = (self.arena(from), [0; 12]);
        for bit in 0..96 {
            bytes[bit / 8] |= (arena.last[offset + bit / 6] >> (bit % 6) & 1) << (bit % 8);
        }
        self.written(to, &bytes);
    }

    /// Gives the element at `to` a value worth trying, and returns an operand that is reduced into it.
    pub fn reduced(&mut self, to: Place, reduction: Reduction) -> u64 {
        let [old, operand, new] =
            reduction.example(to.parts().1 / reduction.bytes(), &mut self.random);
        self.preset(to, &old.to_le_bytes()[..reduction.bytes()]);
        self.written(to, &new.to_le_bytes()[..reduction.bytes()]);
        operand
    }

    /// A copy, or a reduction, for which both sides get values worth trying.
    pub fn moved(&mut self, to: Place, from: Place, len: usize, reduction: Option<Reduction>) {
        let Some(reduction) = reduction else {
            return self.copied(to, from, len);
        };
        for offset in (0..len).step_by(reduction.bytes()) {
            let operand = self.reduced(to.after(offset), reduction).to_le_bytes();
            self.preset(from.after(offset), &operand[..reduction.bytes()]);
        }
    }
}
