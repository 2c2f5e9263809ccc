//! What a `tcgen05.mma` is asked for: by its mnemonic, and by its 32-bit instruction descriptor.

use ptx_float::Format;

use super::Refusal;
use crate::alu::modifiers::{Decoded, Modifiers};
use crate::alu::types::Int;
use crate::target::Gpu;
use crate::tensor::element::{Element, Shape};
use crate::tensor::scaled::{ScaledKind, Scaling};

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    F16,
    Tf32,
    F8F6F4,
    I8,
    /// Integers of a sign, four zeros and 11 bits.
    Ti16,
    Scaled(Scaling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectorUse {
    Fill,
    Use,
    LastUse,
    Discard,
}

/// What a product does with one of the tensor core's buffers for an operand that is used again.
#[derive(Clone, Copy, Debug)]
pub struct Collector {
    /// B's four buffers are 0 to 3.
    pub buffer: usize,
    pub usage: CollectorUse,
}

impl Collector {
    /// The number of A's buffer, which is the last.
    pub const A: usize = 4;

    fn parse(word: &str) -> Option<Self> {
        let (buffer, usage) = word.strip_prefix("collector::")?.split_once("::")?;
        let buffer = if buffer == "b" { "b0" } else { buffer };
        let buffers = ["b0", "b1", "b2", "b3", "a"];
        Some(Self {
            buffer: buffers.iter().position(|name| *name == buffer)?,
            usage: match usage {
                "fill" => CollectorUse::Fill,
                "use" => CollectorUse::Use,
                "lastuse" => CollectorUse::LastUse,
                "discard" => CollectorUse::Discard,
                _ => return None,
            },
        })
    }
}

/// The mnemonic of a `tcgen05.mma`.
#[derive(Clone, Copy, Debug)]
pub struct Mma {
    pub(super) kind: Kind,
    /// 1, or 2 for a pair.
    pub blocks: usize,
    pub is_sparse: bool,
    /// `.ws`
    pub is_weight_stationary: bool,
    /// `.ashift`
    pub shifts_a: bool,
    /// `.decompress::lut::b`: B holds indices of three bits into tables in tensor memory.
    pub has_tables: bool,
    /// For A, and for B.
    pub collectors: [Option<Collector>; 2],
    gpu: Gpu,
}

/// The fields of an instruction descriptor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    /// For a sparse A, `k` counts its stored elements.
    pub shape: Shape,
    pub a: Element,
    pub b: Element,
    pub d: Element,
    pub negates: bool,
    pub transposes_a: bool,
    pub transposes_b: bool,
    pub saturates: bool,
    pub sparsity_selector: usize,
    /// The bits of A that one index of its metadata places: a pair of 4-bit elements before
    /// `sm_107`, half a `tf32`, or one element.
    pub unit_bits: usize,
    pub scale: Format,
    /// The byte of its word at which each row's first scale lies, for A and for B.
    pub first_scales: [usize; 2],
}

impl Mma {
    /// Claims every modifier but `.mma` and the group, which is `blocks`.
    pub fn take(m: &mut Modifiers, blocks: usize, gpu: Gpu) -> Decoded<Self> {
        let kind = match Scaling::take(m)? {
            Some(scaling) => Kind::Scaled(scaling),
            None => m.require(&[
                ("kind::f16", Kind::F16),
                ("kind::tf32", Kind::Tf32),
                ("kind::f8f6f4", Kind::F8F6F4),
                ("kind::i8", Kind::I8),
                ("kind::ti16", Kind::Ti16),
            ])?,
        };
        let is_weight_stationary = m.flag("ws");
        let mut collector = |is_a: bool, is_used: bool| {
            let named = m.take(|word| {
                Collector::parse(word).filter(|it| (it.buffer == Collector::A) == is_a)
            });
            named.or(is_used.then_some(Collector {
                buffer: if is_a { Collector::A } else { 0 },
                usage: CollectorUse::Discard,
            }))
        };
        let collectors = [
            collector(true, !is_weight_stationary),
            collector(false, is_weight_stationary || gpu.is_rubin),
        ];
        Ok(Self {
            kind,
            blocks,
            is_sparse: m.flag("sp"),
            is_weight_stationary,
            shifts_a: m.flag("ashift"),
            has_tables: m.flag("decompress::lut::b"),
            collectors,
            gpu,
        })
    }

    pub fn is_scaled(&self) -> bool {
        self.scaling().is_some()
    }

    pub(super) fn scaling(&self) -> Option<Scaling> {
        match self.kind {
            Kind::Scaled(scaling) => Some(scaling),
            _ => None,
        }
    }

    fn has_nibbles(&self) -> bool {
        self.scaling()
            .is_some_and(|it| it.kind != ScaledKind::Bytes)
    }

    fn factor(&self, code: usize) -> Option<Element> {
        Some(match (self.kind, code) {
            (_, 1) if self.has_nibbles() => Element::Float(Format::E2M1),
            _ if self.has_nibbles() => return None,
            (Kind::F16, 0) => Element::F16,
            (Kind::F16, 1) => Element::Float(Format::Bf16),
            (Kind::Tf32, 2) => Element::Float(Format::Tf32),
            (Kind::I8, 0 | 1) => Element::Int(Int {
                bits: 8,
                signed: code == 1,
            }),
            (Kind::Ti16, 3) => Element::Int(Int {
                bits: 16,
                signed: true,
            }),
            (Kind::F16 | Kind::Tf32 | Kind::I8 | Kind::Ti16, _) => return None,
            (_, 0) => Element::Float(Format::E4M3),
            (_, 1) => Element::Float(Format::E5M2),
            (_, 3) => Element::Padded(Format::E2M3),
            (_, 4) => Element::Padded(Format::E3M2),
            (_, 5) => Element::Padded(Format::E2M1),
            _ => return None,
        })
    }

    /// Whether its scales may have any of the three types, whatever the size of a block.
    fn has_any_scale(&self) -> bool {
        self.gpu.is_rubin
            && self
                .scaling()
                .is_some_and(|it| it.kind == ScaledKind::NvNibbles)
    }

    /// The bits of the descriptor that must be zero.
    fn reserved(&self) -> u32 {
        let always = 1 << 6 | 1 << 23 | 1 << 29;
        match self.kind {
            Kind::Scaled(_) if self.has_any_scale() => 0x0601_804B,
            Kind::Scaled(_) if self.has_nibbles() => 0x0701_804B,
            Kind::Scaled(_) => 0x8700_004B,
            Kind::I8 => always | 3 << 13,
            Kind::Ti16 => always | 1 << 3 | 3 << 15,
            _ => always | 1 << 3,
        }
    }

    /// The bit that doubles K, if the target has one for this kind.
    fn double_depth(&self) -> u32 {
        match self.kind {
            _ if !self.gpu.is_rubin || self.has_nibbles() => 0,
            Kind::F8F6F4 => 1 << 29,
            Kind::Scaled(_) => 1 << 31,
            _ => 0,
        }
    }

    /// What the descriptor asks of an `sm_107` that the manual gives only in figures.
    fn unknown_layout(&self, bits: u32) -> Option<&'static str> {
        let has = |bit: u32| bits >> bit & 1 == 1;
        Some(match self.kind {
            _ if !self.gpu.is_rubin => return None,
            Kind::Scaled(_) if has(26) => "the layout of A's scales in 128 lanes",
            _ if self.has_nibbles() && has(3) => "a K of 128",
            _ => return None,
        })
    }

    fn has_shape(&self, Shape { m, n, .. }: Shape, it: &Instruction) -> bool {
        if self.is_weight_stationary {
            return matches!(m, 32 | 64 | 128)
                && (matches!(n, 64 | 128) || n == 256 && !self.is_sparse);
        }
        let is_wide_step = match self.kind {
            _ if it.transposes_b && it.b.bits() == 8 => true,
            Kind::I8 => n > 32 || self.blocks == 2,
            _ => false,
        };
        let step = self.blocks * if is_wide_step { 16 } else { 8 };
        let has_half = !self.is_scaled() || self.blocks == 2 && !self.is_sparse;
        let has_rows = m == 128 * self.blocks || m == 64 * self.blocks && has_half;
        has_rows && (1..=256).contains(&n) && n.is_multiple_of(step)
    }

    /// Reads an instruction descriptor, and refuses one that this mnemonic does not allow.
    pub(super) fn instruction(&self, bits: u32) -> Result<Instruction, Refusal> {
        let field = |first: u32, width: u32| (bits >> first & ((1 << width) - 1)) as usize;
        let refuse = |why: &str| format!("has the instruction descriptor {bits:#010x}, {why}");
        if let Some(what) = self.unknown_layout(bits) {
            return Err(refuse(&format!("and {what} is not emulated")));
        }
        let is_double = bits & self.double_depth() != 0;
        if let reserved @ 1.. = bits & self.reserved() & !self.double_depth() {
            let bit = reserved.trailing_zeros();
            return Err(refuse(&format!("whose bit {bit} must be 0 for this kind")));
        }
        if (field(2, 1) == 1) != self.is_sparse {
            return Err(refuse("whose bit 2 must be set just for `.sp`"));
        }
        // A dense product ignores the version, which CUTLASS sets on every target.
        if self.is_sparse && self.has_nibbles() && (field(12, 1) == 1) != self.gpu.is_rubin {
            return Err(refuse(
                "whose sparsity version (bit 12) must be 1 on sm_107, and else 0",
            ));
        }
        let d = match field(4, 2) {
            _ if self.is_scaled() => Some(Element::F32),
            code => [Element::F16, Element::F32, Element::S32]
                .get(code)
                .copied(),
        };
        let b = self.factor(field(10, if self.has_nibbles() { 2 } else { 3 }));
        let types = (self.factor(field(7, 3)), b, d);
        let (a, b, d) = match types {
            (Some(a), Some(b), Some(d))
                if a.multiplies(b, d) || matches!(self.kind, Kind::Ti16) && d == Element::S32 =>
            {
                (a, b, d)
            }
            _ => return Err(refuse("whose types this kind does not have")),
        };
        let scale = match field(23, 1 + u32::from(self.is_scaled())) {
            0 => Format::Ue4M3,
            1 => Format::Ue8M0,
            2 => Format::Ue5M3,
            _ => return Err(refuse("whose bits 23 and 24 name no type of scale")),
        };
        let is_long = self.has_nibbles() && field(31, 1) == 1;
        let shape = Shape {
            m: (field(24, 5) & !usize::from(self.is_scaled())) * 16,
            n: field(17, 6) * 8,
            k: if is_long {
                96
            } else {
                (256 / a.bits()) << u32::from(is_double)
            },
        };
        let it = Instruction {
            shape,
            a,
            b,
            d,
            negates: field(13, 1) != field(14, 1),
            transposes_a: field(15, 1) == 1,
            transposes_b: field(16, 1) == 1,
            saturates: field(3, 1) == 1,
            sparsity_selector: if self.is_sparse { field(0, 2) } else { 0 },
            unit_bits: a.bits().clamp(if self.gpu.is_rubin { 4 } else { 8 }, 16),
            scale,
            first_scales: [field(29, 2), field(4, 2)],
        };
        let Shape { m, n, k } = shape;
        if !self.has_shape(shape, &it) || self.shifts_a && m < 128 {
            return Err(refuse(&format!(
                "but has no shape with M = {m} and N = {n}"
            )));
        }
        let is_padded = |element| matches!(element, Element::Padded(_));
        if is_double && (is_padded(a) || is_padded(b) || self.is_sparse) {
            return Err(refuse(
                "and K = 64 is emulated only for dense products of 8-bit floats",
            ));
        }
        let is_plain_e4m3 = b == Element::Float(Format::E4M3) && !it.transposes_b;
        if self.has_tables && !(is_double && is_plain_e4m3) {
            return Err(refuse(
                "but a compressed B needs K = 64, `e4m3`, and no transposition",
            ));
        }
        if is_long && (!self.gpu.has_long_products || self.is_sparse || m != 128 * self.blocks) {
            return Err(refuse(
                "but only dense products of sm_103a and sm_107a have K = 96",
            ));
        }
        if it.sparsity_selector != 0 && a.bits() <= 8 {
            return Err(refuse("whose sparsity selector must be 0 for this kind"));
        }
        if let Some(scaling) = self.scaling() {
            let step = 1 << (k / scaling.block).trailing_zeros();
            if !scaling.allows(it.scale) && !self.has_any_scale() {
                return Err(refuse("but only blocks of 16 have `ue4m3` scales (bit 23)"));
            }
            if it.first_scales.iter().any(|id| !id.is_multiple_of(step)) {
                let why = format!("whose scale factor IDs must be multiples of {step}");
                return Err(refuse(&why));
            }
        }
        Ok(it)
    }
}
