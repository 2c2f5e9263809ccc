//! Defines the functions that report a panic to the host, as `ptx_abi::panic` describes.
//!
//! They are written in PTX because a kernel gets the registers of its hungriest callee, and these
//! have to stay within a handful.

use std::fmt::Write;

use ptx_abi::panic::{MAILBOX, MOST_TEXT_BYTES, Signature, Slot};
use ptx_text::{Item, Module};

/// Replaces the declaration of each panic function by its definition.
pub fn define(module: &mut Module) {
    let mut has_any = false;
    for function in module.functions_mut().filter(|f| f.body.is_none()) {
        let Some(signature) = Signature::of(&function.name) else {
            continue;
        };
        let names = Vec::from_iter(function.signature.params.iter().map(|p| p.name.as_str()));
        let block = ptx_text::Statement::parse_block(&body(&signature, &names));
        function.body = Some(vec![block.expect("the text below is PTX")]);
        function.linkage = None;
        has_any = true;
    }
    if has_any {
        let mailbox = ptx_text::Variable {
            linkage: Some(ptx_text::Linkage::Visible),
            align: Some(8),
            dimensions: vec![Some(16)],
            ..ptx_text::Variable::new(ptx_text::Space::Global, ptx_text::Type::B8, MAILBOX)
        };
        module.items.insert(0, Item::Variable(mailbox));
    }
}

fn body(signature: &Signature, parameters: &[&str]) -> String {
    let mut parameters = parameters.iter();
    let mut next = || parameters.next().expect("the name says what it takes");
    let message = next();
    let mut stores = String::new();
    for (slot, at) in signature.offsets() {
        let first = next();
        let _ = match slot {
            Slot::B32 => write!(
                stores,
                "ld.param.b32 %word, [{first}]; st.global.b32 [%report+{at}], %word;"
            ),
            Slot::B64 => write!(
                stores,
                "ld.param.b64 %long, [{first}]; st.global.b64 [%report+{at}], %long;"
            ),
            Slot::Text => write!(
                stores,
                "ld.param.b64 %long, [{length}];
                st.global.b64 [%report+{at}], %long;
                min.u64 %long, %long, {MOST_TEXT_BYTES};
                cvt.u32.u64 %left, %long;
                ld.param.b64 %long, [{first}];
                $copy{at}:
                .pragma \"nounroll\";
                setp.eq.u32 %p, %left, 0;
                @%p bra $copied{at};
                sub.u32 %left, %left, 1;
                cvt.u64.u32 %address, %left;
                add.u64 %address, %address, %long;
                ld.u8 %word, [%address];
                cvt.u64.u32 %address, %left;
                add.u64 %address, %address, %report;
                st.global.u8 [%address+{text}], %word;
                bra $copy{at};
                $copied{at}:",
                length = next(),
                text = at + 8,
            ),
        };
    }
    // The first thread reports. The others wait for its trap, as theirs would cut the report short.
    format!(
        "{{
        .reg .pred %p;
        .reg .b32 %word, %left;
        .reg .b64 %report, %long, %address;
        atom.global.exch.b32 %word, [{MAILBOX}+8], 1;
        setp.eq.u32 %p, %word, 0;
        @%p bra $first;
        $wait:
        nanosleep.u32 1000000;
        bra $wait;
        $first:
        ld.global.u64 %report, [{MAILBOX}];
        setp.eq.u64 %p, %report, 0;
        @%p bra $end;
        {stores}
        ld.param.b32 %word, [{message}];
        fence.acq_rel.sys;
        st.volatile.global.b32 [%report], %word;
        fence.sc.sys;
        $end:
        trap;
        }}"
    )
}
