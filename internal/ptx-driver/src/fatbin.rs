//! Finds the PTX in what a program gives as a module: PTX text, or a fat binary of nvcc's.
//!
//! A fat binary is a header and then entries, each a header of its own and a cubin or PTX for one
//! target. The offsets below are those that nvcc 12 and 13 write.

use std::ffi::CStr;
use std::io::Read;
use std::slice;

use crate::error::{Code, Result};
use crate::{device_runtime, link};

/// Starts the structure by which a compiled program points to its fat binary.
const WRAPPER_MAGIC: u32 = 0x4662_43b1;
/// The version of that structure which also lists the objects that were linked, as with `-rdc`.
const LINKED: u32 = 2;
const FATBIN_MAGIC: u32 = 0xba55_ed50;
const ELF_MAGIC: u32 = u32::from_le_bytes(*b"\x7fELF");

const PTX_ENTRY: u64 = 1;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

/// The emulator is a Hopper GPU, so PTX for a later one is its last choice.
const OWN_ARCHITECTURE: u64 = 90;

/// # Safety
///
/// `image` points to a fat binary, its wrapper, a cubin, or text that ends in a zero byte.
pub unsafe fn ptx_at(image: *const u8) -> Result<String> {
    Code::InvalidValue.unless(!image.is_null())?;
    // SAFETY: the contract. No magic number has a zero byte, so text is never read past its end.
    unsafe {
        let start = (0..4)
            .map(|at| *image.add(at))
            .take_while(|&byte| byte != 0);
        let magic = Vec::from_iter(start).try_into().map(u32::from_le_bytes);
        match magic.unwrap_or(0) {
            WRAPPER_MAGIC if image.add(4).cast::<u32>().read_unaligned() == LINKED => {
                let objects = image.add(16).cast::<*const *const u8>().read_unaligned();
                let objects = (0..)
                    .map(|at| *objects.add(at))
                    .take_while(|it| !it.is_null());
                let mut texts = objects
                    .map(|object| ptx_at(object))
                    .collect::<Result<Vec<_>>>()?;
                texts.retain(|text| !device_runtime::is_nvidias(text));
                link::link(texts)
            }
            WRAPPER_MAGIC => ptx_at(image.add(8).cast::<*const u8>().read_unaligned()),
            FATBIN_MAGIC => {
                let header = image.add(6).cast::<u16>().read_unaligned();
                let size = image.add(8).cast::<usize>().read_unaligned();
                ptx_of_entries(slice::from_raw_parts(image.add(header.into()), size))
            }
            ELF_MAGIC => ptx_of_entries(&[]),
            _ => Ok(CStr::from_ptr(image.cast()).to_string_lossy().into_owned()),
        }
    }
}

/// PTX 1 cannot say how wide its addresses are, and has the host's.
pub fn state_address_size(ptx: &mut String) {
    let version = ptx.split_once(".version").map(|it| it.1.trim_start());
    let target = ptx
        .find(".target")
        .filter(|_| version.is_some_and(|it| it.starts_with("1.")));
    if let Some(end) = target.and_then(|at| Some(at + ptx[at..].find('\n')?)) {
        ptx.insert_str(end, " .address_size 64");
    }
}

struct Entry<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

fn number(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    let bytes = bytes.get(offset..offset + size)?.iter();
    Some(bytes.rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn ptx_of_entries(mut rest: &[u8]) -> Result<String> {
    let entries = std::iter::from_fn(|| {
        let (header, payload) = (number(rest, 4, 4)?.max(16), number(rest, 8, 8)?);
        Some(Entry {
            header: rest.split_off(..header as usize)?,
            payload: rest.split_off(..payload as usize)?,
        })
    });
    let ptx = entries.filter(|entry| number(entry.header, 0, 2) == Some(PTX_ENTRY));
    let best = ptx.min_by_key(|entry| {
        let architecture = number(entry.header, 28, 4).unwrap_or(0);
        (
            architecture > OWN_ARCHITECTURE,
            architecture.abs_diff(OWN_ARCHITECTURE),
        )
    });
    let best = best.ok_or_else(|| {
        Code::NoBinary.because(
            "the program has machine code and no PTX, which is what the emulator runs; \
             build it with `nvcc -arch=sm_90`, and without `-dlto` or a `code=` that has no `compute_`",
        )
    })?;
    let damaged = || Code::InvalidImage.because("the PTX in a fat binary is damaged");
    let text = best.text().ok_or_else(damaged)?;
    Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').into())
}

impl Entry<'_> {
    fn text(&self) -> Option<Vec<u8>> {
        let flags = number(self.header, 40, 8)?;
        if flags & (LZ4 | ZSTD) == 0 {
            return Some(self.payload.to_vec());
        }
        let packed = self.payload.get(..number(self.header, 16, 4)? as usize)?;
        if flags & LZ4 != 0 {
            return lz4_flex::decompress(packed, number(self.header, 56, 4)? as usize).ok();
        }
        let mut text = Vec::new();
        let mut decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok()?;
        decoder.read_to_end(&mut text).ok().map(|_| text)
    }
}
