//! The encodings against nvdisasm, which wins.

use ptx_schema::Target;
use ptx_schema::sass::Values;

use super::*;

fn compilers() -> Compilers {
    let tools = Tools::pinned();
    Compilers::new(&tools, &tools.cuda().unwrap()).unwrap()
}

/// The instructions of a listing, each without its address and semicolon.
fn instructions(listing: &str) -> Vec<String> {
    let lines = listing
        .lines()
        .filter_map(|line| line.split_once("*/")?.1.split_once(';'));
    lines
        .map(|(text, _)| text.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn nvdisasm(words: &[u128]) -> Vec<String> {
    let listing = compilers().nvdisasm.listing_of_words(words, Target::SM_90A);
    instructions(&listing.unwrap())
}

/// Words with seeded operands, and with scheduling fields that nvdisasm takes.
fn seeded_words(form: &Encoding) -> Vec<u128> {
    let mut random = fastrand::Rng::with_seed(90);
    let word = |_| {
        let values = form.fields.iter().map(|field| {
            let (range, scale) = (field.range(), i64::from(field.scale));
            let value = match (&*field.name, random.u8(..8)) {
                ("stall", _) => random.i64(1..=11),
                ("r-bar" | "w-bar", _) => 7,
                ("reuse", _) => 0,
                (_, 0) => *range.start(),
                (_, 1) => *range.end(),
                _ => random.i64(range) / scale * scale,
            };
            (&*field.name, value)
        });
        let values: Values = values.collect();
        let word = form.encode(&values).unwrap();
        assert_eq!(form.decode(word), Some(values));
        word
    };
    (0..200).map(word).collect()
}

fn agrees_with_nvdisasm(form: &Encoding) -> Result<(), String> {
    let words = seeded_words(form);
    let theirs = nvdisasm(&words);
    assert_eq!(theirs.len(), words.len());
    let ours = words.iter().map(|&word| form.disassemble(word).unwrap());
    let differing = ours.zip(theirs).find(|(ours, theirs)| ours != theirs);
    differing.map_or(Ok(()), |(ours, theirs)| {
        Err(format!("`{ours}` is `{theirs}` to nvdisasm"))
    })
}

#[test]
fn all_five_forms_of_bmsk_agree_with_nvdisasm() {
    let forms = encodings().unwrap();
    assert_eq!(forms.len(), 5);
    forms
        .iter()
        .for_each(|form| agrees_with_nvdisasm(form).unwrap());
}

#[test]
fn each_corrected_form_was_wrong_as_published() {
    let forms = encodings().unwrap();
    let corrected: Vec<_> = forms
        .iter()
        .filter(|form| !form.corrections.is_empty())
        .collect();
    assert_eq!(corrected.len(), 3);
    for form in corrected {
        assert!(
            agrees_with_nvdisasm(&form.as_listed()).is_err(),
            "{}",
            form.name()
        );
    }
}

#[test]
fn decoding_finds_the_right_bmsk_in_a_cubin() {
    let forms = encodings().unwrap();
    for (mode, wraps) in [("clamp", 0), ("wrap", 1)] {
        let body = format!(
            ".visible .entry mask(.param .u64 at) {{ .reg .b64 p; .reg .b32 a, b; ld.param.u64 p, [at];
             ld.global.v2.b32 {{a, b}}, [p]; bmsk.{mode}.b32 a, a, b; st.global.b32 [p], a; ret; }}"
        );
        let module = crate::isa::ptx_module(ptx_schema::Target::SM_90A, &body);
        let compilers = compilers();
        let cubin = compilers.ptxas.assemble(&module).unwrap();
        let listing = compilers.nvdisasm.listing(&cubin).unwrap();
        // Code is aligned to its words within the file.
        let words = cubin
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u128::from_le_bytes(bytes));
        let decoded = words.flat_map(|word| {
            forms
                .iter()
                .filter_map(move |form| Some((form.decode(word)?["W"], form.disassemble(word)?)))
        });
        let printed = instructions(&listing)
            .into_iter()
            .find(|text| text.starts_with("BMSK"));
        assert_eq!(decoded.collect::<Vec<_>>(), [(wraps, printed.unwrap())]);
    }
}

#[test]
fn only_what_changed_is_measured_again() {
    let (tools, repository) = (Tools::pinned(), tempfile::tempdir().unwrap());
    let cuda = tools.cuda().unwrap();
    let entry = |line: &str| {
        format!("{line} ; 7.6 sm_75+ ; pure ; test ; -")
            .parse::<Entry>()
            .unwrap()
    };
    let measure = |cuda, entry: &Entry| {
        let mut output = Output::new("test");
        let measurer = Measurer {
            repository: repository.path(),
            tools: &tools,
            cuda,
        };
        let opcodes = measurer
            .instructions([entry].into_iter(), &mut output)
            .unwrap();
        output.write(repository.path()).unwrap();
        entry
            .variants()
            .map(|v| opcodes.of(&v).map(|found| found.join(" ")))
            .collect::<Vec<_>>()
    };
    let bmsk = entry("bmsk(.clamp|.wrap).b32 ; =d:b32, a:b32, b:b32");
    let expected = [Some("BMSK".to_owned()), Some("BMSK.W".to_owned())];
    assert_eq!(measure(Some(&cuda), &bmsk), expected);
    assert_eq!(measure(None, &bmsk), expected);
    assert_eq!(
        measure(None, &entry("bmsk.wrap.b32 ; =d:b32, a:b32, b:imm(3)")),
        [None]
    );
}
