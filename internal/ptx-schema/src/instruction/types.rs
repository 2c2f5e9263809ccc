//! Operand types and state spaces.

use std::fmt;

/// The kind of PTX register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Register {
    Pred,
    B8,
    B16,
    B32,
    B64,
    B128,
}

impl Register {
    /// Every kind, narrowest first.
    pub const ALL: [Register; 6] = [
        Register::Pred,
        Register::B8,
        Register::B16,
        Register::B32,
        Register::B64,
        Register::B128,
    ];

    /// The type that declares it: `b32`.
    pub fn name(self) -> &'static str {
        match self {
            Register::Pred => "pred",
            Register::B8 => "b8",
            Register::B16 => "b16",
            Register::B32 => "b32",
            Register::B64 => "b64",
            Register::B128 => "b128",
        }
    }
}

macro_rules! types {
    ($($variant:ident $name:literal $bits:literal $register:ident $rust:literal,)*) => {
        /// The type of a value, as PTX names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $(#[doc = concat!("`.", $name, "`")] $variant,)*
        }

        impl Type {
            /// The type with this name, which has no dot.
            pub fn named(name: &str) -> Option<Type> {
                match name {
                    $($name => Some(Type::$variant),)*
                    _ => None,
                }
            }

            /// Its name, without the dot.
            pub fn name(self) -> &'static str {
                match self { $(Type::$variant => $name,)* }
            }

            /// Its width. A predicate has one bit.
            pub fn bits(self) -> u32 {
                match self { $(Type::$variant => $bits,)* }
            }

            /// The register it travels in. Most instructions take 8-bit integers in 16-bit ones.
            pub fn register(self) -> Register {
                match self { $(Type::$variant => Register::$register,)* }
            }

            /// The primitive, or the type of `ptx-sys`, that stands for it.
            pub fn rust_name(self) -> &'static str {
                match self { $(Type::$variant => $rust,)* }
            }
        }
    };
}

types! {
    Pred "pred" 1 Pred "bool",
    B8 "b8" 8 B16 "u8",
    B16 "b16" 16 B16 "u16",
    B32 "b32" 32 B32 "u32",
    B64 "b64" 64 B64 "u64",
    B128 "b128" 128 B128 "u128",
    U8 "u8" 8 B16 "u8",
    U16 "u16" 16 B16 "u16",
    U32 "u32" 32 B32 "u32",
    U64 "u64" 64 B64 "u64",
    S8 "s8" 8 B16 "i8",
    S16 "s16" 16 B16 "i16",
    S32 "s32" 32 B32 "i32",
    S64 "s64" 64 B64 "i64",
    U8InB8 "u8_in_b8" 8 B8 "u8",
    S8InB8 "s8_in_b8" 8 B8 "i8",
    U16x2 "u16x2" 32 B32 "u32",
    S16x2 "s16x2" 32 B32 "u32",
    U8x4 "u8x4" 32 B32 "u32",
    S8x4 "s8x4" 32 B32 "u32",
    S2F6x2 "s2f6x2" 16 B16 "u16",
    F16 "f16" 16 B16 "F16",
    F16x2 "f16x2" 32 B32 "F16x2",
    Bf16 "bf16" 16 B16 "Bf16",
    Bf16x2 "bf16x2" 32 B32 "Bf16x2",
    Tf32 "tf32" 32 B32 "Tf32",
    F32 "f32" 32 B32 "f32",
    F32x2 "f32x2" 64 B64 "F32x2",
    F64 "f64" 64 B64 "f64",
    E4M3 "e4m3" 8 B8 "E4M3",
    E4M3x2 "e4m3x2" 16 B16 "E4M3x2",
    E4M3x4 "e4m3x4" 32 B32 "E4M3x4",
    E5M2 "e5m2" 8 B8 "E5M2",
    E5M2x2 "e5m2x2" 16 B16 "E5M2x2",
    E5M2x4 "e5m2x4" 32 B32 "E5M2x4",
    E2M3x2 "e2m3x2" 16 B16 "E2M3x2",
    E2M3x4 "e2m3x4" 32 B32 "E2M3x4",
    E3M2x2 "e3m2x2" 16 B16 "E3M2x2",
    E3M2x4 "e3m2x4" 32 B32 "E3M2x4",
    E2M1x2 "e2m1x2" 8 B8 "E2M1x2",
    E2M1x4 "e2m1x4" 16 B16 "E2M1x4",
    E2M1p4x4 "e2m1p4x4" 32 B32 "u32",
    Ue8M0 "ue8m0" 8 B8 "E8M0",
    Ue8M0x2 "ue8m0x2" 16 B16 "E8M0x2",
    Ue8M0x4 "ue8m0x4" 32 B32 "E8M0x4",
    Ue5M3x2 "ue5m3x2" 16 B16 "E5M3x2",
}

impl Type {
    /// Whether it is one of `.b8` to `.b128`.
    pub fn is_untyped(self) -> bool {
        use Type::*;
        matches!(self, B8 | B16 | B32 | B64 | B128)
    }

    /// Whether Rust has no primitive for it.
    pub fn is_newtype(self) -> bool {
        self.rust_name().as_bytes()[0].is_ascii_uppercase()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    /// No state space is named.
    Generic,
    /// `.global`
    Global,
    /// `.shared`, which is `.shared::cta`.
    Shared,
    /// `.shared::cluster`
    Cluster,
    /// `.local`
    Local,
    /// `.const`
    Const,
    /// `.param`, a kernel's parameters.
    Param,
    /// Blackwell's tensor memory.
    Tensor,
    /// A texture or surface object, which is written like an address.
    Handle,
    /// A logical endpoint of the fabric, which is written like an address.
    Endpoint,
}

impl Space {
    /// The space with this name or modifier. No modifier at all is the generic space.
    pub fn named(name: &str) -> Option<Space> {
        Some(match name {
            "" | "generic" => Space::Generic,
            "global" => Space::Global,
            "shared" | "shared::cta" => Space::Shared,
            "shared::cluster" => Space::Cluster,
            "local" => Space::Local,
            "const" => Space::Const,
            "param" | "param::entry" => Space::Param,
            "tmem" => Space::Tensor,
            "handle" => Space::Handle,
            "endpoint" => Space::Endpoint,
            _ => return None,
        })
    }

    /// Its name in the catalogue.
    pub fn name(self) -> &'static str {
        match self {
            Space::Generic => "generic",
            Space::Global => "global",
            Space::Shared => "shared",
            Space::Cluster => "shared::cluster",
            Space::Local => "local",
            Space::Const => "const",
            Space::Param => "param",
            Space::Tensor => "tmem",
            Space::Handle => "handle",
            Space::Endpoint => "endpoint",
        }
    }

    /// The register that holds an address.
    pub fn register(self) -> Register {
        match self {
            Space::Shared | Space::Cluster | Space::Tensor | Space::Endpoint => Register::B32,
            _ => Register::B64,
        }
    }

    /// The Rust type of an address of a `T`.
    pub fn rust_name(self) -> &'static str {
        match self {
            Space::Generic => "*mut T",
            Space::Global => "Global<T>",
            Space::Shared => "Shared<T>",
            Space::Cluster => "Cluster<T>",
            Space::Local => "Local<T>",
            Space::Const => "Const<T>",
            Space::Param => "Param<T>",
            Space::Tensor | Space::Endpoint => "u32",
            Space::Handle => "u64",
        }
    }
}
