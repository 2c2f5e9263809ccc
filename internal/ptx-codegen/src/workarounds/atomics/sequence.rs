//! The PTX for one atomic access.
//!
//! In the text, `$0` gets the old value, `$1` is the address, and `$2` and `$3` are the operands.
//! A byte travels in a 32-bit register, extended with zeros.

use crate::llvm::Space;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Load,
    Store,
    CompareExchange,
    Update(Update),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    Swap,
    Add,
    Subtract,
    And,
    Nand,
    Or,
    Xor,
    Max { signed: bool },
    Min { signed: bool },
}

#[derive(Clone, Copy)]
pub struct Order {
    pub acquire: bool,
    pub release: bool,
    pub sequential: bool,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub operation: Operation,
    pub order: Order,
    pub bits: u32,
    pub space: Space,
    /// Whether other blocks can reach this block's shared memory.
    pub has_clusters: bool,
}

impl Access {
    pub fn register_bits(self) -> u32 {
        if self.bits == 16 {
            16
        } else {
            self.bits.max(32)
        }
    }

    pub fn to_ptx(self) -> String {
        let body = match self.space {
            // No other thread can reach the stack, and `atom` cannot either.
            Space::Local | Space::Constant => self.plain(),
            Space::Global | Space::Shared => self.atomic(),
            Space::Generic => format!(
                "isspacep.local test, $1; @test bra stack; {} bra done; stack: {} done:",
                self.atomic(),
                self.plain(),
            ),
        };
        let (r, fence) = (
            self.register_bits(),
            self.order.sequential.then_some("fence.sc.sys; "),
        );
        let fence = fence.unwrap_or_default();
        format!("{{ .reg .pred test; .reg .b{r} old, new; {fence}{body} mov.b{r} $0, old; }}")
    }

    fn space(self) -> &'static str {
        match self.space {
            Space::Generic => "",
            Space::Global => ".global",
            Space::Shared => ".shared",
            Space::Constant => ".const",
            Space::Local => ".local",
        }
    }

    /// Every thread that can reach the location. For Rust, that includes the host's.
    fn scope(self) -> &'static str {
        match self.space {
            Space::Shared if self.has_clusters => ".cluster",
            Space::Shared => ".cta",
            _ => ".sys",
        }
    }

    /// The ordering, scope and state space of the instruction that does the access.
    fn qualifiers(self) -> String {
        let acquires = self.order.acquire && self.operation != Operation::Store;
        let releases = self.order.release && self.operation != Operation::Load;
        let semantics = match (acquires, releases) {
            (false, false) => ".relaxed",
            (true, false) => ".acquire",
            (false, true) => ".release",
            (true, true) => ".acq_rel",
        };
        format!("{semantics}{}{}", self.scope(), self.space())
    }

    fn plain(self) -> String {
        let (space, bits) = (self.space(), self.bits);
        let load = format!("ld{space}.u{bits} old, [$1];");
        match self.operation {
            Operation::Load => load,
            Operation::Store => self.store(space),
            _ => format!("{load} {} st{space}.u{bits} [$1], new;", self.new_value()),
        }
    }

    fn store(self, qualifiers: &str) -> String {
        let (bits, r) = (self.bits, self.register_bits());
        format!("st{qualifiers}.u{bits} [$1], $2; mov.b{r} old, 0;")
    }

    fn atomic(self) -> String {
        let (qualifiers, bits) = (self.qualifiers(), self.bits);
        let atom = |opcode: &str, operands: &str| {
            format!("atom{qualifiers}.{opcode}{bits} old, [$1], {operands};")
        };
        match self.operation {
            Operation::Load => format!("ld{qualifiers}.u{bits} old, [$1];"),
            Operation::Store => self.store(&qualifiers),
            _ if bits == 8 => self.byte_loop(),
            Operation::CompareExchange => atom("cas.b", "$2, $3"),
            _ if bits == 16 => self.compare_exchange_loop(),
            Operation::Update(update) => match update {
                Update::Swap => atom("exch.b", "$2"),
                Update::Add => atom("add.u", "$2"),
                Update::Subtract => format!("neg.s{bits} new, $2; {}", atom("add.u", "new")),
                Update::And => atom("and.b", "$2"),
                Update::Nand => self.compare_exchange_loop(),
                Update::Or => atom("or.b", "$2"),
                Update::Xor => atom("xor.b", "$2"),
                Update::Max { signed } => atom(&format!("max.{}", sign(signed)), "$2"),
                Update::Min { signed } => atom(&format!("min.{}", sign(signed)), "$2"),
            },
        }
    }

    /// Sets `new` from `old`. Of a byte's register, only the low eight bits count.
    fn new_value(self) -> String {
        let r = self.register_bits();
        let binary = |opcode: &str| format!("{opcode}{r} new, old, $2;");
        let choose = |comparison: &str, signed: bool| {
            let test = match (self.bits, signed) {
                (8, true) => format!(
                    "{{ .reg .b32 a, b; shl.b32 a, old, 24; shl.b32 b, $2, 24; \
                     setp.{comparison}.s32 test, a, b; }}"
                ),
                _ => format!("setp.{comparison}.{}{r} test, old, $2;", sign(signed)),
            };
            format!("{test} selp.b{r} new, old, $2, test;")
        };
        let Operation::Update(update) = self.operation else {
            return format!("setp.eq.b{r} test, old, $2; selp.b{r} new, $3, old, test;");
        };
        match update {
            Update::Swap => format!("mov.b{r} new, $2;"),
            Update::Add => binary("add.u"),
            Update::Subtract => binary("sub.u"),
            Update::And => binary("and.b"),
            Update::Nand => format!("{} not.b{r} new, new;", binary("and.b")),
            Update::Or => binary("or.b"),
            Update::Xor => binary("xor.b"),
            Update::Max { signed } => choose("gt", signed),
            Update::Min { signed } => choose("lt", signed),
        }
    }

    fn first_guess(self) -> String {
        format!(
            "ld.relaxed{}{}.u{} old, [$1];",
            self.scope(),
            self.space(),
            self.bits
        )
    }

    fn compare_exchange_loop(self) -> String {
        let (qualifiers, bits) = (self.qualifiers(), self.bits);
        format!(
            "{{ .reg .b{bits} found; {} again: {} \
             atom{qualifiers}.cas.b{bits} found, [$1], old, new; \
             setp.ne.b{bits} test, found, old; mov.b{bits} old, found; @test bra again; }}",
            self.first_guess(),
            self.new_value(),
        )
    }

    /// No GPU has an atomic on a byte, so this compares and swaps the aligned word, which is always
    /// mapped, and puts the other bytes back as it found them. The emulator knows the two address
    /// registers by name, and checks an access to the one byte.
    fn byte_loop(self) -> String {
        let (qualifiers, byte, word) = (self.qualifiers(), "__ptx_byte_address", "__ptx_byte_word");
        // A failed `compare_exchange` must not write, so it swaps only if it expects to find `$2`.
        let (first_guess, new_value, retry) = match self.operation {
            Operation::CompareExchange => (
                "mov.b32 old, $2;".into(),
                "mov.b32 new, $3;".into(),
                "setp.eq.and.b32 test, old, $2, test;",
            ),
            _ => (self.first_guess(), self.new_value(), ""),
        };
        format!(
            "{{ .reg .b64 {byte}, {word}; .reg .b32 shift, guess, found; \
             mov.b64 {byte}, $1; and.b64 {word}, {byte}, -4; \
             cvt.u32.u64 shift, {byte}; and.b32 shift, shift, 3; shl.b32 shift, shift, 3; \
             {first_guess} shl.b32 found, old, shift; \
             again: mov.b32 guess, found; {new_value} bfi.b32 new, new, guess, shift, 8; \
             atom{qualifiers}.cas.b32 found, [{word}], guess, new; \
             bfe.u32 old, found, shift, 8; setp.ne.b32 test, found, guess; {retry} @test bra again; }}"
        )
    }
}

fn sign(signed: bool) -> &'static str {
    if signed { "s" } else { "u" }
}
