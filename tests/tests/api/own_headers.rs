//! Kernels that call a user's own headers.

use std::fs;
use std::path::{Path, PathBuf};

use ptx_generator::{Bindings, Builder, Dependency};
use ptx_schema::Target;
use ptx_tests::KernelCrate;

use ptx_tests::emulate;

pub fn header(name: &str) -> PathBuf {
    ptx_tests::repository()
        .join("tests/tests/api/headers")
        .join(name)
}

pub fn write(bindings: &Bindings, folder: &Path) -> ptx_generator::Result<()> {
    bindings.write_crate(
        folder,
        &Dependency::Path(ptx_tests::repository().join("ptx-sys")),
    )
}

/// A crate of `kernels`, which know `bindings` as the crate `name` in `parent`.
pub fn dependent(bindings: &Bindings, parent: &Path, name: &str, kernels: &str) -> KernelCrate {
    let folder = parent.join(name);
    write(bindings, &folder).unwrap();
    KernelCrate::new(kernels).manifest(&format!("{name} = {{ path = {folder:?} }}"))
}

/// The PTX of such a crate, which builds without a warning and makes no call.
pub fn build(bindings: &Bindings, name: &str, kernels: &str) -> String {
    let parent = tempfile::tempdir().unwrap();
    // The crate is no member of the workspace above it.
    fs::write(parent.path().join("Cargo.toml"), "[workspace]").unwrap();
    let kernels = dependent(bindings, parent.path(), name, kernels);
    let compiled = kernels.build().target(Target::SM_90A).compile();
    let compiled = compiled.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(compiled.warnings(), "");
    assert!(!compiled.ptx().contains("call"), "{}", compiled.ptx());
    compiled.ptx().to_owned()
}

const GEOMETRY: &str = r#"
#![no_std]
use geometry::*;
use ptx_sys::*;

#[kernel]
pub unsafe fn all(out: *mut i32) {
    let corner = |x, y| geo_Box_Corner { x, y };
    let area = geo_Box { low: corner(1.0, 2.0), high: corner(4.0, 9.0), axis: geo_Axis::X, open: false };
    let flipped = geo_flip(area);
    let mut counter = geo_Counter::from_i32(5);
    counter.advance(0);
    counter.advance_with_defaults();
    let (mut a, mut b, mut words) = (1, 2, [7, 8, 9]);
    geo_swap(&mut a, &mut b);
    geo_reverse(&mut words);
    let (quotient, rest) = geo_divide(17, 5);
    let mirrored = geo_mirror(0, make_float4(1.0, 2.0, 3.0, 4.0));
    let rotated = geo_rotate(make_uchar3(1, 2, 3));
    let values = [
        geo_dot_float2(make_float2(1.0, 2.0), make_float2(3.0, 4.0)) as i32,
        geo_dot_char4(make_char4(1, -2, 3, 4), make_char4(5, 6, 7, -8)),
        geo_extent(area) as i32, geo_extent(flipped) as i32, flipped.open as i32, flipped.axis as i32,
        counter.peek(), operator_add_geo_Counter(counter, counter).count, geo_Counter::limit(),
        a, b, words[0] as i32, words[2] as i32, quotient, rest,
        geo_scale(3.0, 5.0) as i32, geo_scale_with_defaults(3.0) as i32,
        geo_twice(F16x2::from_bits(0x3C00_4000)).to_bits() as i32,
        geo_widen(E4M3::from_bits(0x38)).to_bits() as i32,
        rotated.x as i32, rotated.z as i32, mirrored.x as i32, mirrored.w as i32,
        geo_clamp_f32(9.0, 1.0, 4.0) as i32, geo_clamp_i32(-9, -2, 4),
        unsafe { match_(10, 3) },
        unsafe { *out.add(100) = 42; geo_look_up(out.cast(), 100) as i32 },
        GEO_LANES, geo_kAxes, geo_kUnnamed as i32, geo_Axis::Last as i32, align_of::<geo_Box>() as i32,
    ];
    unsafe { out.cast::<[i32; 32]>().write(values) };
}
"#;

#[test]
fn every_kind_of_declaration_is_called_or_listed() {
    let bindings = Builder::new(header("geometry.cuh"))
        .define("SCALE", "4")
        .instantiate("geo::clamp<{float,int}>")
        .outputs("geo::divide")
        .pure("geo::*")
        .blocklist("geo::detail::*")
        .blocklist("misspelt")
        .generate()
        .unwrap();
    let got = emulate::<i32>(&build(&bindings, "geometry", GEOMETRY), "all", 1, 1024);
    let expected = [
        11,
        -18,
        3,
        -7,
        1,
        1,
        16,
        32,
        99,
        2,
        1,
        9,
        7,
        3,
        2,
        15,
        6,
        0x4000_4400,
        0x3C00,
        2,
        1,
        4,
        1,
        4,
        -2,
        7,
        42,
        32,
        -3,
        7,
        2,
        32,
    ];
    assert_eq!(got[..32], expected);

    let text = fs::read_to_string(header("geometry.cuh")).unwrap();
    let warnings = bindings.warnings();
    assert_eq!(warnings[0], "`misspelt` matches nothing");
    for (name, reason) in [
        ("widest", "no counterpart of `long double`"),
        ("on_host", "not `__device__`"),
        ("kernel", "a kernel"),
        ("unlisted", "no instance"),
    ] {
        let line = 1 + text.lines().position(|line| line.contains(name)).unwrap();
        let place = format!("geometry.cuh:{line}: ");
        let says_it = |warning: &String| warning.starts_with(&place) && warning.contains(reason);
        assert!(warnings.iter().any(says_it), "{name} in {warnings:#?}");
    }
    assert!(
        bindings
            .unbound()
            .iter()
            .any(|each| each.declaration == "int geo::detail::hidden()")
    );
}

const AWKWARD: &str = r#"
#![no_std]
use awkward::*;

#[ptx_sys::kernel]
pub unsafe fn all(out: *mut i32) {
    unsafe {
        let mut row = Vec_i32_3::filled(2);
        row.set_i32(1, 5);
        row.twice();
        let holder = Holder { rows: [row, Vec_i32_3::filled(1)] };
        let spaced = Spaced { tag: 3, value: 40, ..Default::default() };
        let values = [
            row.sum(), row.at_1(), row.as_f32() as i32, Vec_i32_3_LENGTH, total(holder),
            zero_i32(), zero_u32() as i32, pick_true_Fast(), pick_false_Slow(), DEFAULT_MODE as i32,
            unspace(spaced, Tag::default()), core::mem::offset_of!(Spaced, value) as i32,
            a_b_f(), size_of(1, 2, 3), peek(F16_ { bits: 9 }), operator_neg_F16_(F16_ { bits: 9 }),
        ];
        out.cast::<[i32; 16]>().write(values);
    }
}
"#;

#[test]
fn templates_and_clashing_names_are_called_or_listed() {
    let instances = [
        "Vec<int, 3>",
        "Vec<int, 3>::at<1>",
        "Vec<int, 3>::as<float>",
        "zero<unsigned>",
        "pick<true, Mode::Fast>",
        "pick<false, Mode::Slow>",
    ];
    let builder = Builder::new(header("awkward.cuh"));
    let bindings = instances
        .into_iter()
        .fold(builder, Builder::instantiate)
        .generate()
        .unwrap();
    let got = emulate::<i32>(&build(&bindings, "awkward", AWKWARD), "all", 1, 16);
    assert_eq!(
        got,
        [18, 10, 4, 3, 21, 7, 0, 2, -5, 5, 43, 8, 1, 123, 9, -9]
    );

    let expected = [
        "`int Vec<int, 3>::length()` is not bound: a call of it does not compile",
        "`int a_b::f()` is not bound: its Rust name `a_b_f` belongs to `a::b::f()`",
        "`int unclear(int)` is not bound: a call of it does not compile",
        "`int unclear(int, int)` is not bound: it is deleted",
    ];
    let warnings = bindings.warnings();
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, expected) in warnings.iter().zip(expected) {
        assert!(warning.contains(expected), "{warning}");
    }
}

/// nvcc hands its paths to a shell.
#[test]
fn a_folders_name_is_no_command_and_edits_to_its_headers_count() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("a,b $(touch ran) `touch ran`");
    fs::create_dir_all(folder.join("$more")).unwrap();
    fs::write(
        folder.join("$more/two.h"),
        "__device__ inline int two() { return 2; }",
    )
    .unwrap();
    let text = "#include <two.h>\n__device__ inline int twice(int x) { return two() * x; }";
    fs::write(folder.join("twice.cuh"), text).unwrap();
    let builder = Builder::new(folder.join("twice.cuh")).include(folder.join("$more"));
    let kernel = "#![no_std] #[ptx_sys::kernel]
        pub unsafe fn k(out: *mut i32) { unsafe { *out = mine::twice(21) } }";
    let kernels = dependent(&builder.generate().unwrap(), &folder, "mine", kernel);
    let run = || emulate::<i32>(&kernels.ptx(Target::SM_90A).unwrap(), "k", 1, 1);
    assert_eq!(run(), [42]);
    assert!(!folder.join("mine/shims/ran").exists());
    fs::write(
        folder.join("$more/two.h"),
        "__device__ inline int two() { return 3; }",
    )
    .unwrap();
    assert_eq!(run(), [63]);
}

#[test]
fn what_nests_too_deep_is_refused_or_listed() {
    let folder = tempfile::tempdir().unwrap();
    let generate = |text: String| {
        fs::write(folder.path().join("deep.cuh"), text).unwrap();
        Builder::new(folder.path().join("deep.cuh")).generate()
    };
    for (text, limit) in [
        ("namespace a {".repeat(100_000), "256"),
        (format!("namespace {}a {{}}", "a::".repeat(1000)), "256"),
        (format!("int {}p;", "*".repeat(1_000_000)), "4096"),
    ] {
        let message = generate(text).unwrap_err().to_string();
        assert!(
            message.contains("deep.cuh:1: ") && message.contains(limit),
            "{message}"
        );
    }
    let doubled = (1..70).map(|n| {
        let m = n - 1;
        let wide = if n < 40 {
            format!("struct W{n} {{ W{m} a, b; }};")
        } else {
            String::new()
        };
        format!("#define M{n} (M{m} + M{m})\nstruct S{n} {{ S{m} a; }}; {wide}\n")
    });
    let text = format!(
        "#define M0 1\nstruct S0 {{ char c; }}; using W0 = S0;\n{}",
        String::from_iter(doubled)
    );
    let warnings = generate(text).unwrap().warnings().join("\n");
    assert!(warnings.contains("`M69` is not bound: the macro expands too far"));
    assert!(warnings.contains("`S64` is not bound: more than 64 structs nest in it"));
    assert!(warnings.contains("`W39` is not bound: it is larger than 1 MiB"));
    assert!(!warnings.contains("`M5`") && !warnings.contains("`S63`"));
}

#[test]
fn bad_input_gets_one_message_and_earlier_output_stays() {
    let folder = tempfile::tempdir().unwrap();
    let generate = |name: &str, text: &[u8]| {
        fs::write(folder.path().join(name), text).unwrap();
        Builder::new(folder.path().join(name)).generate()
    };
    let cases: [(_, &[u8], _); 5] = [
        ("open.cuh", b"\nnamespace a {\n", "open.cuh:2: expected '}'"),
        ("empty.cuh", b" \n", "empty.cuh: is empty"),
        ("binary.cuh", b"\x7fELF\0", "binary.cuh: is binary"),
        (
            "syntax.cuh",
            b"\n__device__ int f() { return 1 }",
            "syntax.cuh:2: expected ';'",
        ),
        (
            "include.cuh",
            b"#include \"gone.h\"",
            "include.cuh:1: 'gone.h' file not found",
        ),
    ];
    for (name, text, expected) in cases {
        let message = generate(name, text).unwrap_err().to_string();
        assert!(
            message.contains(expected) && !message.contains('\n'),
            "{message}"
        );
    }
    let missing = Builder::new(folder.path().join("gone.cuh"))
        .generate()
        .unwrap_err();
    assert!(missing.to_string().contains("gone.cuh: cannot read it"));

    let bindings = generate("good.cuh", b"__device__ int f();").unwrap();
    let out = folder.path().join("mine");
    fs::create_dir(&out).unwrap();
    fs::write(out.join("Cargo.toml"), "# Mine.").unwrap();
    assert!(
        write(&bindings, &out)
            .unwrap_err()
            .to_string()
            .contains("Cargo.toml")
    );
    assert_eq!(
        fs::read_to_string(out.join("Cargo.toml")).unwrap(),
        "# Mine."
    );
    assert!(!out.join("src/lib.rs").exists());
}
