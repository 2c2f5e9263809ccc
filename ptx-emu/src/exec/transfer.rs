//! Loads and stores.

use super::turn::Turn;
use crate::alu::Lanes;
use crate::error::Result;
use crate::lanes::{extend, first_lane, from_bytes, lanes, to_bytes};
use crate::machine::{Need, Place, Span};
use crate::observe::Event;
use crate::program::{Load, Pointer, Reg, Space, Store};
use crate::race::AccessKind;

/// Lends room for a warp's accesses of `size` bytes. Most need little, which is quicker to clear.
#[inline(always)]
fn with_buffer<T>(size: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    if size <= 4 {
        work(&mut [0; 32 * 4])
    } else {
        work(&mut [0; 32 * 32])
    }
}

/// How many of `addresses` follow the first at this stride.
#[inline]
fn run_length(addresses: &[u64], stride: u64) -> usize {
    let (mut expected, mut wrong) = (addresses[0], 0);
    if addresses.get(1) != Some(&expected.wrapping_add(stride)) {
        return 1;
    }
    // Usually all of them do, and this test has no branches.
    for &address in addresses {
        (wrong, expected) = (wrong | address ^ expected, expected.wrapping_add(stride));
    }
    if wrong == 0 {
        return addresses.len();
    }
    let follows = |pair: &&[u64]| pair[1] == pair[0].wrapping_add(stride);
    1 + addresses.windows(2).take_while(follows).count()
}

impl Turn<'_, '_> {
    /// Takes the longest good span off the front of `left`. Only reads may share their bytes, but
    /// lanes with one local address form a span too, as each has its own memory there.
    #[inline(always)]
    fn next_span(
        &self,
        left: &mut u32,
        addresses: &Lanes,
        space: Space,
        need: Need,
    ) -> Result<Span> {
        let (view, first) = (self.view(), first_lane(*left));
        let (address, size) = (addresses[first], need.len);
        let place = view.place(space, address);
        let neighbours = &addresses[first..first + (*left >> first).trailing_ones() as usize];
        let is_local = matches!(place, Place::Local(_));
        let is_common = is_local || !need.writes && neighbours.get(1) == Some(&address);
        let stride = if is_common { 0 } else { size };
        let mut count = run_length(neighbours, stride as u64);
        if is_local {
            (first..first + count).try_for_each(|lane| view.check(place, need, lane).map(drop))?;
        } else if !view.is_good(
            place,
            Need {
                len: size + stride * (count - 1),
                ..need
            },
            first,
        ) {
            view.check(place, need, first)?;
            count = 1;
        }
        let lanes = u32::MAX >> (32 - count) << first;
        *left &= !lanes;
        Ok(Span {
            place,
            lanes,
            size,
            stride,
        })
    }

    pub fn load(&mut self, op: &Load, mask: u32) -> Result<()> {
        with_buffer(op.access.size(), |buffer| {
            self.load_through(op, mask, buffer)
        })
    }

    fn load_through(&mut self, op: &Load, mask: u32, buffer: &mut [u8]) -> Result<()> {
        let (access, values) = (&op.access, &op.values);
        let addresses = self.view().addresses(op.address, access);
        let (size, element) = (access.size(), usize::from(access.element));
        let kind = access
            .order
            .scope
            .map_or(AccessKind::Read, AccessKind::StrongRead);
        let mut left = mask;
        while left != 0 {
            let span = match op.used {
                None => {
                    let span = self.next_span(
                        &mut left,
                        &addresses,
                        access.space,
                        Need::read(size, size),
                    )?;
                    self.notify(Event::Access {
                        span,
                        kind,
                        stored: &[],
                    })?;
                    self.read_span(span, buffer)?;
                    span
                }
                Some(used) => {
                    let lane = first_lane(left);
                    left &= left - 1;
                    let place = self.view().place(access.space, addresses[lane]);
                    let span = Span::common(place, 1 << lane, size);
                    self.read_used_bytes(span, used, kind, buffer)?;
                    span
                }
            };
            let (first, count) = (first_lane(span.lanes), span.lanes.count_ones() as usize);
            for (index, reg) in values.iter().enumerate() {
                let values = &mut self.warp.registers[reg.index()][first..first + count];
                let (bytes, value) = (&buffer[index * element..], |bytes: &[u8]| {
                    extend(&bytes[..element], access.signed)
                });
                if span.is_common() {
                    values.fill(value(bytes));
                } else if size == 4 && element == 4 && !access.signed {
                    let words = values.iter_mut().zip(bytes.as_chunks().0);
                    words.for_each(|(to, &word)| *to = u32::from_le_bytes(word).into());
                } else {
                    values
                        .iter_mut()
                        .zip(bytes.chunks(size))
                        .for_each(|(to, from)| *to = value(from));
                }
            }
            self.notify(Event::Loaded {
                span,
                values,
                element,
            })?;
            if access.order.scope.is_some() {
                self.poll(span.place, &buffer[..span.len()]);
            }
        }
        Ok(())
    }

    /// Reads each lane's bytes in turn, or once if they are the same bytes.
    #[inline]
    fn read_span(&mut self, span: Span, buffer: &mut [u8]) -> Result<()> {
        if let Place::Local(_) = span.place {
            let mut parts = lanes(span.lanes).zip(buffer.chunks_mut(span.size));
            return parts.try_for_each(|(lane, bytes)| self.read(span.place, lane, bytes));
        }
        self.read(span.place, 0, &mut buffer[..span.len()])
    }

    /// Reads only the bytes in the mask `used`, for one lane. The rest need not even exist.
    fn read_used_bytes(
        &mut self,
        whole: Span,
        mut used: u32,
        kind: AccessKind,
        buffer: &mut [u8],
    ) -> Result<()> {
        let lane = first_lane(whole.lanes);
        if !whole.place.generic().is_multiple_of(whole.size as u64) {
            self.view()
                .check(whole.place, Need::read(whole.size, whole.size), lane)?;
        }
        buffer[..whole.size].fill(0);
        while used != 0 {
            let start = used.trailing_zeros();
            let len = (used >> start).trailing_ones();
            used &= u32::MAX.unbounded_shl(start + len);
            let (start, len) = (start as usize, len as usize);
            let place = self
                .view()
                .check(whole.place.after(start), Need::read(len, 1), lane)?;
            self.notify(Event::Access {
                span: Span::common(place, whole.lanes, len),
                kind,
                stored: &[],
            })?;
            self.read(place, lane, &mut buffer[start..start + len])?;
        }
        Ok(())
    }

    /// Puts a lane's values into `bytes`.
    #[inline]
    pub fn pack(&self, values: &[Reg], element: u8, lane: usize, bytes: &mut [u8]) {
        for (bytes, &reg) in bytes.chunks_mut(element.into()).zip(values) {
            to_bytes(self.get(reg)[lane], bytes);
        }
    }

    pub fn store(&mut self, op: &Store, mask: u32) -> Result<()> {
        with_buffer(op.access.size(), |buffer| {
            self.store_through(op, mask, buffer)
        })
    }

    fn store_through(&mut self, op: &Store, mask: u32, buffer: &mut [u8]) -> Result<()> {
        let (access, values) = (&op.access, &op.values);
        let addresses = self.view().addresses(op.address, access);
        let (size, element) = (access.size(), usize::from(access.element));
        let kind = access
            .order
            .scope
            .map_or(AccessKind::Write, AccessKind::StrongWrite);
        if access.order.release {
            self.notify(Event::Releasing { lanes: mask })?;
        }
        let mut left = mask;
        while left != 0 {
            let span =
                self.next_span(&mut left, &addresses, access.space, Need::write(size, size))?;
            let stored = &mut buffer[..size * span.lanes.count_ones() as usize];
            for (index, &reg) in values.iter().enumerate() {
                let values = &self.get(reg)[first_lane(span.lanes)..];
                if (size, element) == (4, 4) {
                    let words = stored.as_chunks_mut().0.iter_mut().zip(values);
                    words.for_each(|(to, &value)| *to = (value as u32).to_le_bytes());
                    continue;
                }
                for (to, &value) in stored[index * element..].chunks_mut(size).zip(values) {
                    to_bytes(value, &mut to[..element]);
                }
            }
            self.notify(Event::Access { span, kind, stored })?;
            if let Place::Local(_) = span.place {
                let mut parts = lanes(span.lanes).zip(stored.chunks(size));
                parts.try_for_each(|(lane, bytes)| self.write(span.place, lane, bytes))?;
            } else {
                self.write(span.place, 0, stored)?;
            }
            self.notify(Event::Stored {
                span,
                values,
                element,
            })?;
        }
        Ok(())
    }

    pub fn zero_shared(&mut self, at: Pointer, size: Reg, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let len = self.get(size)[lane] as u32 as usize;
            let address = self.locate_shared(at, Need::write(len, 8), lane)?;
            self.fill(Place::Shared(address), lane, &vec![0; len])?;
        }
        Ok(())
    }

    pub fn locate(&self, pointer: Pointer, need: Need, lane: usize) -> Result<Place> {
        self.view()
            .locate(pointer.space, self.get(pointer.address)[lane], need, lane)
    }

    pub fn locate_shared(&self, pointer: Pointer, need: Need, lane: usize) -> Result<u32> {
        self.view()
            .locate_shared(pointer.space, self.get(pointer.address)[lane], need, lane)
    }

    /// One lane's plain store to a good place.
    pub fn store_bytes(&mut self, place: Place, lane: usize, stored: &[u8]) -> Result<()> {
        let span = Span::common(place, 1 << lane, stored.len());
        self.notify(Event::Access {
            span,
            kind: AccessKind::Write,
            stored,
        })?;
        self.write(place, lane, stored)
    }

    /// The same, of bytes that come from no register.
    pub fn fill(&mut self, place: Place, lane: usize, bytes: &[u8]) -> Result<()> {
        self.store_bytes(place, lane, bytes)?;
        self.notify(Event::Filled {
            place,
            len: bytes.len(),
        })
    }

    /// One lane's plain load from a good place.
    pub fn load_bytes(&mut self, place: Place, lane: usize, bytes: &mut [u8]) -> Result<()> {
        let span = Span::common(place, 1 << lane, bytes.len());
        self.notify(Event::Access {
            span,
            kind: AccessKind::Read,
            stored: &[],
        })?;
        self.read(place, lane, bytes)
    }

    /// Reads a good place, unobserved.
    #[inline]
    pub fn read(&mut self, place: Place, lane: usize, bytes: &mut [u8]) -> Result<()> {
        match place {
            Place::Local(address) => {
                bytes.copy_from_slice(self.local(lane, address, bytes.len())?)
            }
            _ => {
                self.prepare_access(place, bytes.len(), false)?;
                self.cluster.read(self.context.memory, place, bytes);
            }
        }
        Ok(())
    }

    /// Writes a good place, unobserved.
    #[inline]
    pub fn write(&mut self, place: Place, lane: usize, bytes: &[u8]) -> Result<()> {
        match place {
            Place::Local(address) => self
                .local(lane, address, bytes.len())?
                .copy_from_slice(bytes),
            _ => {
                self.prepare_access(place, bytes.len(), true)?;
                self.cluster.write(self.context.memory, place, bytes);
                self.acted();
            }
        }
        Ok(())
    }

    /// Notes a look at something that another thread may change.
    pub fn poll(&mut self, place: Place, seen: &[u8]) {
        let value = seen
            .chunks(8)
            .fold(0, |hash: u64, part| hash.rotate_left(7) ^ from_bytes(part));
        self.warp.polls.note(self.pc, place.generic(), value);
        self.cluster.polled = true;
        self.cluster.polled_global |= matches!(place, Place::Global(_));
    }
}
