//! Parsing, printing and renaming.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptx_text::{Constant, Instruction, Module, Operand, Statement};

const SAMPLE: &str = include_str!("sample.ptx");

fn instructions(module: &Module) -> Vec<&Instruction> {
    let mut found = Vec::new();
    for statement in module.functions().flat_map(|f| f.body.iter().flatten()) {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                found.push(instruction);
            }
        });
    }
    found
}

#[test]
fn printing_keeps_every_construct() {
    let text = SAMPLE.parse::<Module>().unwrap().to_string();
    for piece in [
        ".target sm_90a, debug",
        r#".file 1 "dir\\a.rs", 12, 34"#,
        ".global .attribute(.managed) .align 4 .s32 table[2][2] = {{1, -2}, {16, 8}};",
        "{0xFF(generic(table)+8), 0xFF00(table)}",
        ".param .u64 .ptr .global .align 8 out",
        ".maxntid 128, 1, 1\n.explicitcluster\n.pragma \"nounroll\";",
        ".loc 1 4 5, function_name name+2, inlined_at 1 2 3",
        "@!p ld.shared::cta.v2.u32 {%r1, _}, [dynamic+-4];",
        "setp.lt.and.f32 p|q, t, 0fBF800000, !q;",
        "t, -%r1.b0, %r2.h1, -t;",
        "{t, t, t, t}|p, [image, sampler, {t, t}];",
        "call (x), t, (x), shape;",
        ".branchtargets top, L0, L1;",
        ".b32 .debug_abbrev+4\n.b64 top\n.b32 top-name",
    ] {
        assert!(text.contains(piece), "no `{piece}` in\n{text}");
    }
    assert_eq!(text.parse::<Module>().unwrap().to_string(), text);
}

#[test]
fn instructions_know_their_lines_and_calls_their_parts() {
    let module: Module = SAMPLE.parse().unwrap();
    let all = instructions(&module);
    assert_eq!((all[0].line, all[0].opcode()), (24, "ld"));
    let calls: Vec<_> = all.iter().filter_map(|i| i.as_call()).collect();
    assert_eq!((calls[0].callee, calls[0].prototype), ("t", Some("shape")));
    assert_eq!((calls[1].callee, calls[1].arguments.len()), ("stop", 0));
}

#[test]
fn renaming_reaches_every_use() {
    let mut module: Module = SAMPLE.parse().unwrap();
    let old = ["table", "stop", "top", "dynamic", "name", "shape", "q"];
    module.visit_names_mut(&mut |name| {
        if old.contains(&name.as_str()) {
            name.push('2');
        }
    });
    let text = module.to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    assert_eq!(words.find(|word| old.contains(word)), None);
}

#[test]
fn constants_fold_as_in_c() {
    for (text, value) in [
        ("1 + 2 * 3 - 4", 3),
        ("(1 << 4 | 3) & ~1", 18),
        ("-8 >> 1", -4),
        ("(.u64) -8 >> 62", 3),
        ("-1 < 0U ? 5 : WARP_SZ", 32),
        ("010 + 0b11 + 0xe+1", 26),
        ("18446744073709551615", -1),
    ] {
        let instruction: Instruction = format!("x {text};").parse().unwrap();
        let expected = Operand::Constant(Constant::Int(value));
        assert_eq!(instruction.operands, [expected], "{text}");
    }
}

#[test]
fn errors_say_where_and_what() {
    let deep = "{".repeat(100_000);
    for (body, message) in [
        (
            "\nadd.u32 a, b\nret;",
            "line 4: expected `,` or `;`, found `ret`",
        ),
        (".reg .b33 a;", "line 2: expected a type, found `.b33`"),
        ("mov.u32 a, 1 / 0;", "line 2: `/` has no value"),
        ("mov.u32 a, 99999999999999999999;", "at most 64 bits"),
        ("{", "expected `}` for the `{` on line 2"),
        (&deep, "nested more than"),
    ] {
        let text = format!(".version 9.0 .target sm_90\n.entry k() {{ {body} }}");
        let error = text.parse::<Module>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_is_refused_with_a_line_or_prints_stably(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..6usize, any::<char>(), 32..127u8), 1..4)
    ) {
        let mut text: Vec<char> = SAMPLE.chars().collect();
        for (at, removed, wild, ascii) in edits {
            let range = at.min(text.len())..(at + removed).min(text.len());
            text.splice(range, [if at % 4 == 0 { wild } else { ascii.into() }]);
        }
        let text: String = text.into_iter().collect();
        match text.parse::<Module>() {
            Ok(module) => {
                let printed = module.to_string();
                prop_assert_eq!(printed.parse::<Module>().map(|m| m.to_string()), Ok(printed));
            }
            Err(error) => prop_assert!((1..=text.lines().count() + 1).contains(&(error.line as usize))),
        }
    }
}
