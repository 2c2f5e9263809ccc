//! Makes one entry of a variant that both a header and a form give.

use ptx_schema::instruction::{
    Allowed, Call, Direction, Kind, Operand, Register, Space, Variant, print_operands,
};

use crate::output::{Error, Result};

/// What tells one variant from another, whatever its spelling and its operands' names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    mnemonic: String,
    call: Call,
    operands: Vec<Outline>,
}

/// As much of an operand as ptxas tells overloads apart by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Outline {
    Scalar { is_predicate: bool },
    Vector,
    Address,
    Immediate,
}

impl Identity {
    pub fn of(variant: &Variant) -> Self {
        Identity {
            mnemonic: variant.mnemonic.canonical(),
            call: variant.call(),
            operands: written(variant).filter_map(outline).collect(),
        }
    }
}

/// The values that its immediates allow. Twins may differ in these, as later targets allow more.
pub fn immediates(variant: &Variant) -> Vec<Allowed> {
    let allowed = |operand: &Operand| match &operand.kind {
        Kind::Immediate(allowed) => Some(allowed.clone()),
        _ => None,
    };
    variant.operands.iter().filter_map(allowed).collect()
}

fn outline(operand: &Operand) -> Option<Outline> {
    Some(match operand.kind {
        Kind::Value { len: Some(_), .. } => Outline::Vector,
        Kind::Value { ty, .. } | Kind::Pointer { ty, .. } => Outline::Scalar {
            is_predicate: ty.register() == Register::Pred,
        },
        Kind::Address(_) => Outline::Address,
        Kind::Immediate(_) => Outline::Immediate,
        Kind::Sink | Kind::Carry | Kind::Borrow | Kind::InFlight => return None,
    })
}

fn written(variant: &Variant) -> impl Iterator<Item = &Operand> {
    variant.operands.iter().filter(|o| outline(o).is_some())
}

/// The header's spelling, names and wrapper, with the form's types and effects and ptxas's targets.
pub fn merge(header: &Variant, form: &Variant) -> Result<Variant> {
    let disagree = |what: &str, header_says: String, form_says: String| {
        let (name, file) = (&header.mnemonic, &form.source);
        let message =
            format!("`{name}` has the {what} `{header_says}`, but in {file} `{form_says}`");
        Err(Error::in_file(&header.source, message))
    };
    if !written(header).zip(written(form)).all(|(h, f)| agree(h, f)) {
        let [header, form] = [header, form].map(|variant| print_operands(&variant.operands));
        return disagree("operands", header, form);
    }
    let [claimed, confirmed] = [header, form].map(|variant| variant.availability.targets);
    if claimed.intersection(confirmed).is_empty() {
        return disagree("targets", claimed.to_string(), confirmed.to_string());
    }
    let mut operands = form.operands.clone();
    let named = operands
        .iter_mut()
        .filter(|operand| outline(operand).is_some());
    for (operand, original) in named.zip(written(header)) {
        operand.name.clone_from(&original.name);
    }
    Ok(Variant {
        operands,
        effects: form.effects,
        availability: form.availability,
        ..header.clone()
    })
}

fn agree(header: &Operand, form: &Operand) -> bool {
    let same_kind = match (&header.kind, &form.kind) {
        // The headers convert a pointer in the same way for both kinds of shared memory.
        (Kind::Address(Space::Cluster), Kind::Address(Space::Shared)) => true,
        (Kind::Address(header), Kind::Address(form)) => header == form,
        (Kind::Immediate(header), Kind::Immediate(form)) => {
            let within = |a: &Allowed, b: &Allowed| a.ends().iter().all(|&end| b.contains(end));
            within(header, form) || within(form, header)
        }
        _ => header.registers() == form.registers(),
    };
    let reads = |operand: &Operand| operand.direction == Direction::In;
    same_kind && header.placement == form.placement && reads(header) == reads(form)
}

#[cfg(test)]
mod tests {
    use ptx_schema::instruction::Entry;

    use super::*;

    fn variant(line: &str) -> Variant {
        line.parse::<Entry>().unwrap().variant(0)
    }

    const FORM: &str = "st.shared.b32 ; [a:shared], b:b32~ ; 6.3 sm_75+ ; memory ; memory.isa ; -";
    const HEADER: &str =
        "st.shared::cta.b32 ; [addr:shared], src:b32 ; 7.8 sm_80+ ; volatile ; st.h ; fn st";

    #[test]
    fn two_spellings_become_one_entry() {
        let (header, form) = (variant(HEADER), variant(FORM));
        assert_eq!(Identity::of(&header), Identity::of(&form));
        assert_eq!(
            Entry::from(merge(&header, &form).unwrap()).to_string(),
            "st.shared::cta.b32 ; [addr:shared], src:b32~ ; 6.3 sm_75+ ; memory ; st.h ; fn st"
        );
    }

    #[test]
    fn a_disagreement_stops_the_run() {
        for (from, to) in [
            ("src:b32", "src:b64"),
            ("addr:shared", "addr:global"),
            ("src", "=src"),
        ] {
            let error = merge(&variant(&HEADER.replace(from, to)), &variant(FORM)).unwrap_err();
            assert!(error.to_string().contains("but in memory.isa"), "{error}");
        }
    }
}
