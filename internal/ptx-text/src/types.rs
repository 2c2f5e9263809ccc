//! The keywords of declarations.

macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`.", $text, "`")] $variant,)*
        }

        impl $name {
            /// Reads the keyword, given without its dot.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The keyword without its dot.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, ".{}", self.name())
            }
        }
    };
}

keywords! {
    /// Who else can see a symbol.
    Linkage {
        Visible = "visible",
        Extern = "extern",
        Weak = "weak",
        Common = "common",
    }
}

keywords! {
    /// Where a variable lives.
    Space {
        Reg = "reg",
        Param = "param",
        Local = "local",
        Shared = "shared",
        Global = "global",
        Const = "const",
        Tex = "tex",
    }
}

keywords! {
    /// A type that a variable can have.
    #[non_exhaustive]
    Type {
        Pred = "pred",
        B8 = "b8",
        B16 = "b16",
        B32 = "b32",
        B64 = "b64",
        B128 = "b128",
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        S8 = "s8",
        S16 = "s16",
        S32 = "s32",
        S64 = "s64",
        F16 = "f16",
        F16x2 = "f16x2",
        Bf16 = "bf16",
        Bf16x2 = "bf16x2",
        F32 = "f32",
        F64 = "f64",
        TexRef = "texref",
        SamplerRef = "samplerref",
        SurfRef = "surfref",
    }
}

impl Type {
    /// The size in bytes. A predicate counts as one byte, and an opaque reference as eight.
    pub fn size(self) -> u64 {
        use Type::*;
        match self {
            Pred | B8 | U8 | S8 => 1,
            B16 | U16 | S16 | F16 | Bf16 => 2,
            B32 | U32 | S32 | F32 | F16x2 | Bf16x2 => 4,
            B64 | U64 | S64 | F64 | TexRef | SamplerRef | SurfRef => 8,
            B128 => 16,
        }
    }
}
