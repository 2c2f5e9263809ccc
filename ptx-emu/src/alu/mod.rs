//! What each instruction computes from its register operands.
//!
//! Knows nothing of threads, memory or the parser: a mnemonic goes in once, and then bits go in
//! and come out. Where the manual and a Hopper GPU disagree, this follows the GPU.

mod approx;
mod bits;
mod compare;
mod convert;
pub(crate) mod float;
mod integer;
mod mixed;
pub(crate) mod modifiers;
pub(crate) mod multimem;
mod op;
mod reduction;
mod scaled;
mod sfu;
pub(crate) mod sparsity;
pub(crate) mod types;
mod video;

pub(crate) use approx::reciprocal;
use modifiers::Modifiers;
pub use modifiers::{DecodeError, Decoration};
pub use op::{Lanes, Op};
pub use reduction::Reduction;
pub use types::Kind;

impl Op {
    /// Decodes a whole mnemonic, such as `add.rn.f32`.
    ///
    /// `sources` has one entry for each source operand as written, with vectors flattened.
    pub fn decode(
        mnemonic: &str,
        destination: Decoration,
        sources: &[Decoration],
    ) -> Result<Self, DecodeError> {
        let m = &mut Modifiers::new(mnemonic);
        let is_plain = |operand: &Decoration| *operand == Decoration::default();
        let op = match video::decode(m, destination, sources)? {
            Some(op) => op,
            None => {
                let op = plain(m, sources.len())?;
                if !is_plain(&destination) || !sources.iter().all(is_plain) {
                    return Err(m.invalid("takes no selector or sign on an operand"));
                }
                op
            }
        };
        m.finish()?;
        let expected = op.sources().len() - usize::from(op.reads_carry());
        if sources.len() != expected {
            return Err(m.invalid(format!(
                "takes {expected} source operands, not {}",
                sources.len()
            )));
        }
        Ok(op)
    }
}

fn plain(m: &mut Modifiers, sources: usize) -> Result<Op, DecodeError> {
    let (opcode, is_float) = (m.opcode, m.has_float_type());
    match opcode {
        "div" if is_float && m.flag("approx") => approx::div(m, false),
        "div" if is_float && m.flag("full") => approx::div(m, true),
        "rcp" | "sqrt" if m.flag("approx") => approx::function(m),
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => {
            m.require(&[("approx", ())])?;
            approx::function(m)
        }
        "fma" | "rcp" | "sqrt" => float::rounded(m),
        "add" | "sub" | "mul" | "mad" | "div" if is_float => float::rounded(m),
        "abs" | "neg" if is_float => float::abs_or_neg(m),
        "min" | "max" if is_float => float::min_or_max(m, sources),
        "copysign" => float::copysign(m),
        "add" | "sub" | "addc" | "subc" => integer::add_or_sub(m),
        "mul" => integer::mul(m),
        "mad" | "madc" => integer::mad(m),
        "mul24" | "mad24" => integer::mul24_or_mad24(m),
        "clmad" => integer::clmad(m),
        "sad" => integer::sad(m),
        "div" | "rem" => integer::div_or_rem(m),
        "abs" | "neg" => integer::abs_or_neg(m),
        "min" | "max" => integer::min_or_max(m),
        "dp4a" | "dp2a" => integer::dot_product(m),
        "and" | "or" | "xor" | "not" | "cnot" => bits::logic(m),
        "lop3" => bits::lop3(m),
        "shl" | "shr" => bits::shift(m),
        "shf" => bits::funnel_shift(m),
        "popc" | "clz" | "brev" | "bfind" => bits::scan(m),
        "fns" => bits::find_nth_set(m),
        "bfe" | "bfi" => bits::bit_field(m),
        "szext" | "bmsk" => bits::szext_or_bmsk(m),
        "prmt" => bits::prmt(m),
        "set" => compare::set(m),
        "setp" => compare::setp(m),
        "selp" => compare::selp(m),
        "slct" => compare::slct(m),
        "testp" => compare::testp(m),
        "cvt" => convert::cvt(m),
        _ => Err(DecodeError::NotArithmetic),
    }
}
