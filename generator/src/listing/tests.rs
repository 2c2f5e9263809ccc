use proptest::prelude::*;
use ptx_schema::instruction::print_operands;

use super::text::MAX_BYTES;
use super::*;
use crate::testing::{damaged, seeded};

const PAGE: &str = include_str!("fixtures/page.txt");
const FILE: &str = include_str!("fixtures/file.txt");
const GROUP: &str = include_str!("fixtures/group.txt");
const DECLARATIONS: &str = include_str!("fixtures/declarations.txt");
const SASS: &str = include_str!("fixtures/sass.txt");
const ALL: [&str; 5] = [PAGE, FILE, GROUP, DECLARATIONS, SASS];

fn parse(bytes: &[u8]) -> Result<Listing> {
    Listing::parse(bytes, Path::new(env!("CARGO_MANIFEST_DIR")))
}

fn read(bytes: impl AsRef<[u8]>) -> (Kind, Vec<Item>) {
    let bytes = bytes.as_ref();
    let listing =
        parse(bytes).unwrap_or_else(|e| panic!("{e}\n{}", String::from_utf8_lossy(bytes)));
    (
        listing.kind,
        listing
            .entries
            .into_iter()
            .map(|entry| entry.item)
            .collect(),
    )
}

#[track_caller]
fn assert_lists(text: &str, kind: Kind, expected: &[&str]) {
    let (found, items) = read(text);
    assert_eq!(found, kind);
    assert_eq!(
        items.iter().map(Item::to_string).collect::<Vec<_>>(),
        expected
    );
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    parse(bytes.as_ref()).unwrap_err().to_string()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

#[test]
fn a_page_types_its_instructions_by_itself() {
    let made_up = PAGE
        .replace("test_wait", "peek")
        .replace("SM_90", "SM_100a");
    let (kind, items) = read(made_up);
    let [_, Item::Instruction(listed)] = &items[..] else {
        panic!("{items:?}")
    };
    let (variant, declaration) = (&listed.variant, listed.declaration());
    assert_eq!(kind, Kind::CudaPtxPage);
    assert_eq!(
        variant.mnemonic.as_str(),
        "mbarrier.peek.relaxed.cluster.shared::cta.b64"
    );
    assert_eq!(
        print_operands(&variant.operands),
        "=done:pred, [addr:shared], state:u64"
    );
    assert_eq!(variant.availability.to_string(), "8.0 sm_100a");
    let call =
        "bool cuda::ptx::mbarrier_peek(sem_relaxed_t, scope_cluster_t, uint64_t *, uint64_t)";
    assert_eq!(declaration.to_string(), call);
}

#[test]
fn without_its_heading_an_entry_stands_for_every_choice() {
    let (_, items) = read(PAGE.replace("mbarrier.test_wait.relaxed.cluster.shared::cta.b64", ""));
    assert_eq!(items.len(), 3);
}

#[test]
fn a_doxygen_file_page_gives_each_member_once() {
    assert_lists(
        FILE,
        Kind::DoxygenFile,
        &[
            "#define __SM_30_INTRINSICS_H__",
            "#define __MAKE_SHUFFLES",
            "__MAKE_SHUFFLES(__shfl_up, 0)",
            "__device__ float2 __ldg(const float2 *)",
            "__device__ unsigned int __funnelshift_r(unsigned int, unsigned int, unsigned int)",
            "__device__ long __ldg(const long *)",
        ],
    );
}

#[test]
fn a_doxygen_group_page_has_prose_and_may_stop_in_a_repeated_entry() {
    assert_lists(
        GROUP,
        Kind::DoxygenGroup,
        &[
            "#define _CUB_ASM_PTR_",
            "__device__ unsigned int cub::BFE(Word, unsigned int, unsigned int)",
            "__device__ cub::CTA_SYNC()",
            "__device__ unsigned int cub::LaneId()",
        ],
    );
}

#[test]
fn a_declaration_list_has_types_members_and_operators() {
    assert_lists(
        DECLARATIONS,
        Kind::Declarations,
        &[
            "__nv_fp8_storage_t",
            "__half2",
            "#define CUDART_ONE_FP16",
            "__device__ __nv_fp8_e4m3::__nv_fp8_e4m3(unsigned long)",
            "__nv_fp8_e4m3::operator short()",
            "__nv_fp8_e4m3::__x",
            "__device__ bool operator<(const __half &, const __half &)",
            "__device__ __half __shfl_sync(unsigned int, __half, int, int)",
            "__device__ int __vibmax_s32(int, int, const bool *)",
        ],
    );
}

#[test]
fn a_sass_table_gives_the_forms_as_they_were_published() {
    let known = crate::sass::encodings().unwrap();
    let published = [&known[1], &known[4]].map(|form| Item::Encoding(form.as_listed()));
    assert_eq!(read(SASS), (Kind::SassTable, published.into()));
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    for text in ALL {
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let marked = format!("\u{FEFF}{text}");
        let saved: [Vec<u8>; 13] = [
            text.replace(' ', "\t").into(),
            text.replace('\n', "\x1b[0m\n\x1b[1;31m").into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', " \t\n\n").into(),
            text.replace(' ', "\u{A0}").into(),
            text.replace('◆', "?")
                .bytes()
                .map(|byte| if byte == b' ' { 0xA0 } else { byte })
                .collect(),
            text.replace("\n-", "\n–").into(),
            format!("Saved for later; see https://example.com (2nd copy)\n\n{text}").into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            marked.into(),
            format!(
                "<html><script>if (a<b) f(x);</script><pre><b></b>{}</pre></html>",
                escaped(text)
            )
            .into(),
        ];
        for (index, bytes) in saved.iter().enumerate() {
            assert_eq!(read(bytes), read(text), "way {index}");
        }
    }
}

#[test]
fn restructured_text_gives_the_same_entries() {
    let paragraph = |text: &str| match text.starts_with("//") {
        true => format!(".. code-block:: cuda\n\n   {}", text.replace('\n', "\n   ")),
        false => format!("{text}\n{}", "^".repeat(text.len())),
    };
    let body: Vec<_> = PAGE.split("\n\n").map(paragraph).collect();
    let usage = "Usage\n-----\n\n.. code:: cuda\n\n   __device__ void demo() { int x = 1; }";
    let link = "-  PTX ISA:\n   `bmsk <https://example.com/#bmsk>`__";
    assert_eq!(
        read(format!("{link}\n\n{}\n{usage}", body.join("\n\n"))),
        read(PAGE)
    );
}

#[test]
fn restructured_text_may_include_its_entries_from_below_its_folder() {
    let page =
        |file| format!("Title\n=====\n\n.. include:: {file}\n\nUsage\n\n   #include <cuda/ptx>");
    let including = page("src/listing/fixtures/page.txt");
    assert!(!Listing::is_source_code(including.as_bytes()));
    assert_eq!(read(&including), read(PAGE));
    assert_eq!(parse(including.as_bytes()).unwrap().entries[1].line, 4);
    for file in ["gone.rst", "../generator/src/listing/fixtures/page.txt"] {
        assert!(error(page(file)).starts_with(&format!("line 4: `{file}` is included here")));
    }
}

#[test]
fn html_tables_give_the_same_entries() {
    let row = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let cell =
            |run: &[&str]| format!("<td colspan=\"{}\">{}</td>\n", run.len(), escaped(run[0]));
        format!(
            "<tr>{}</tr>",
            cells
                .chunk_by(|_, next| next.is_empty())
                .map(cell)
                .collect::<String>()
        )
    };
    for text in [SASS, GROUP] {
        let rows: String = text.lines().map(row).collect();
        assert_eq!(read(format!("<table>{rows}</table>")), read(text));
    }
    let page = "<p>\nA list</p>\n<!-- \n --><p>float a(int);</p>\n<p>float b(int</p>";
    assert_eq!(
        error(page),
        "line 5: this declaration is cut short, or lacks its `;`"
    );
}

#[test]
fn what_has_lost_its_meaning_is_an_error_with_a_line() {
    let cut = |text: &'static str, after: &str| &text[..text.find(after).unwrap() + after.len()];
    for (text, message) in [
        (
            &*SASS.replace('\t', " "),
            "line 11: the table has lost its tabs",
        ),
        (&SASS.replacen("pred\t", "pred", 2), "row has 63 cells"),
        (cut(SASS, "R,R,UR"), "announces 2 variants, but holds 1"),
        (
            cut(PAGE, "uint64_t* addr"),
            "line 17: this `(` is never closed",
        ),
        (cut(PAGE, "SM_90"), "line 13: this entry is cut short"),
        (
            &PAGE.replace(", b_reg;", ", c_reg;"),
            "line 6: the operand `c_reg` is no parameter",
        ),
        (
            cut(GROUP, "Word word,"),
            "line 6: cannot read the parameters",
        ),
        (
            &DECLARATIONS.replace("warpSize);", "warpSize)"),
            "line 18: this declaration is cut short",
        ),
        (" \n", "is empty"),
        ("\x7fELF\x02\x01\0\0", "is a binary file"),
        ("f\0(\0)\0;\0", "UTF-16 without a byte-order mark"),
        ("Nothing but words.", "lists nothing"),
        (&" ".repeat(MAX_BYTES + 1), "limit of 16 MiB"),
    ] {
        assert!(error(text).contains(message), "{message}: {}", error(text));
    }
    let missing = Listing::read(Path::new("no-such-listing.txt")).unwrap_err();
    assert!(
        missing
            .to_string()
            .starts_with("no-such-listing.txt: cannot read it")
    );
}

#[test]
fn deep_nesting_is_refused_or_passed_over() {
    for opener in ["(", "[", "{", "<", "a::"] {
        let nested = opener.repeat(20_000);
        assert!(parse(PAGE.replace("dest,", &nested).as_bytes()).is_err());
        assert!(parse(format!("__device__ int f({nested};").as_bytes()).is_err());
        let above_page = format!("{nested} .\n{FILE}");
        match opener {
            "(" => assert_eq!(
                error(above_page),
                "line 1: more than 64 parentheses are open"
            ),
            _ => assert_eq!(read(above_page), read(FILE)),
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn lines_may_be_wrapped_anywhere(kind in 0..4usize, width in 1..200usize, gap in "[ \t]{1,3}") {
        let wrap = |paragraph: &str| {
            let mut lines = vec![String::new()];
            for word in paragraph.split_whitespace() {
                if lines.last().is_some_and(|line| line.len() + word.len() > width) {
                    lines.push(String::new());
                }
                lines.last_mut().unwrap().extend([word, &gap]);
            }
            lines.join("\n")
        };
        let paragraphs: Vec<_> = ALL[kind].split("\n\n").map(wrap).collect();
        prop_assert_eq!(read(paragraphs.join("\n\n")), read(ALL[kind]));
    }

    #[test]
    fn damage_gives_a_result_or_an_error_inside_the_file(
        text in (0..5usize).prop_flat_map(|kind| damaged(ALL[kind], "[ -~\t\né]{0,3}|template|operator|</p>|&#")),
    ) {
        let bytes = text.into_bytes();
        let lines = 1..=bytes.split(|&byte| byte == b'\n').count();
        match parse(&bytes) {
            Ok(listing) => prop_assert!(listing.entries.iter().all(|entry| lines.contains(&entry.line))),
            Err(error) => prop_assert!(error.line().is_none_or(|line| lines.contains(&line)), "{error}"),
        }
    }
}
