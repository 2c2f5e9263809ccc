//! Digests by which a launcher tells that host and device mean the same type.

use core::any::type_name;

/// Adds `value` to a digest.
pub const fn mix(digest: u64, value: u64) -> u64 {
    (digest.rotate_left(23) ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Adds `text` to a digest, with each path in it cut to its last segment. Modules are left out
/// because a crate such as `glam` keeps one type in a different module on each architecture.
const fn mix_text(mut digest: u64, text: &str) -> u64 {
    let (mut rest, mut word) = (text.as_bytes(), 0);
    loop {
        (rest, digest, word) = match rest {
            [] => return mix(digest, word),
            [b':', b':', rest @ ..] => (rest, digest, 0),
            [
                byte @ (b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | 128..),
                rest @ ..,
            ] => (rest, digest, mix(word, *byte as u64)),
            [byte, rest @ ..] => (rest, mix(mix(digest, word), *byte as u64), 0),
        };
    }
}

/// The digest of a type with this description, whose fields have these offsets and digests.
pub const fn layout_of<T>(description: &str, mut fields: &[(usize, u64)]) -> u64 {
    let mut digest = mix_text(0, description);
    digest = mix(mix(digest, size_of::<T>() as u64), align_of::<T>() as u64);
    while let [(offset, field), rest @ ..] = fields {
        digest = mix(mix(digest, *offset as u64), *field);
        fields = rest;
    }
    digest
}

/// The offset of field `index` of a `#[repr(C)]` run of these sizes and alignments from `start`.
pub const fn offset_in(start: usize, fields: &[(usize, usize)], index: usize) -> usize {
    let start = match index {
        0 => start,
        _ => offset_in(start, fields, index - 1) + fields[index - 1].0,
    };
    start.next_multiple_of(fields[index].1)
}

/// The name of a type, and those of its fields.
///
/// Nothing else identifies a `Pod` type, a `PhantomData`'s parameter or a field's pointee. Stable
/// Rust gives names only at run time, so the host compares them when it loads the kernels.
#[derive(Clone, Copy)]
pub struct Names {
    #[cfg(target_arch = "nvptx64")]
    own: &'static str,
    #[cfg(not(target_arch = "nvptx64"))]
    own: fn() -> &'static str,
    parts: &'static [Names],
}

#[cfg(target_arch = "nvptx64")]
impl Names {
    /// The name of `T`, and then `parts`.
    pub const fn of<T: ?Sized>(parts: &'static [Names]) -> Self {
        let own = type_name::<T>();
        Names { own, parts }
    }

    /// Their digest.
    pub const fn digest(&self) -> u64 {
        let (mut digest, mut parts) = (mix_text(0, self.own), self.parts);
        while let [part, rest @ ..] = parts {
            (digest, parts) = (mix(digest, part.digest()), rest);
        }
        digest
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl Names {
    /// The name of `T`, and then `parts`.
    pub const fn of<T: ?Sized>(parts: &'static [Names]) -> Self {
        let own = type_name::<T>;
        Names { own, parts }
    }

    /// Their digest.
    pub fn digest(&self) -> u64 {
        let parts = self.parts.iter().map(Names::digest);
        parts.fold(mix_text(0, (self.own)()), mix)
    }
}
