//! References, classes and functors of a user's header, and headers that change.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use ptx_generator::Builder;
use ptx_schema::Target;
use ptx_tests::{KernelCrate, emulate};

use crate::own_headers::{dependent, header, write};

fn classes() -> Builder {
    let instances = [
        "Pair<float>",
        "Pair<float>::fold(fn(float, float) -> float)",
        "each(int, fn(short))",
        "update(fn(int &, int2) -> int2)",
    ];
    let builder = Builder::new(header("classes.cuh"));
    instances.into_iter().fold(builder, Builder::instantiate)
}

const KERNELS: &str = r#"
#![no_std]
use core::pin::pin;
use classes::*;
use ptx_sys::{cpp::Slot, *};

#[kernel]
pub unsafe fn references(out: *mut i32) {
    unsafe {
        count(&mut *out.add(15));
        let thread: u32 = ptx!("%tid.x");
        if thread != 0 {
            return;
        }
        let mut cursor = Cursor { value: 1, at: core::ptr::null_mut() };
        cursor.point();
        cursor.add(4);
        let (mut cache, sly) = (Cache { reads: 0, value: 7 }, Sly { value: 1 });
        cache.get();
        sly.bump();
        let (row, mut both, mut a, mut b) = ([5, 6], 1, 2, 3);
        let both_at = &raw mut both;
        accumulate(&mut *both_at, both_at);
        *larger(&mut a, &mut b) = 9;
        let values = [
            cursor.value, cache.get(), cache.reads, (&raw const sly.value).read_volatile(), next(row.as_ptr()),
            same(&row[0], &row[0]) as i32, same(&row[0], &row[1]) as i32, twice(21), both, a, b, take(1),
        ];
        out.cast::<[i32; 12]>().write(values);
    }
}

#[kernel]
pub unsafe fn names(out: *mut i32) {
    unsafe {
        let mut frag = lib_frag_tag_16::new();
        lib_load(&mut frag, 8);
        let values = [
            ov_long(0), ov_long_long(0), uniform_(0), uniform(core::ptr::null_mut()), TILE, tile(),
            frag.x[0].into(), frag.last().into(), lib_frag_tag_16_length as i32,
        ];
        out.cast::<[i32; 9]>().write(values);
    }
}

#[kernel]
pub unsafe fn objects(out: *mut i32) {
    unsafe {
        let mut square = Square::from_f64(3.0);
        square.set_real(1.0);
        let colour = square.colour();
        square.set_colour(10);
        let mut log = 0;
        let at = &raw mut log;
        let digit = {
            let (first, second) = (pin!(Slot::new()), pin!(Slot::new()));
            let first = Guard::from_i32_i32(first, at, 1);
            guard(second, at).set_digit(7);
            digit_of(first)
        };
        let values = [
            size_of::<Square>() as i32, square.sides(), Square::most(), square.area() as i32, square.whole(),
            colour as i32, square.colour() as i32, square.operator_mul_i32(2).to_i32(),
            square.corner(Shape_Kind::Fat).x, sides_of(square.as_Shape()), digit, log,
        ];
        out.cast::<[i32; 12]>().write(values);
    }
}

#[kernel]
pub unsafe fn pinned(out: *mut i32) {
    unsafe {
        let (inward, dog) = (pin!(Slot::new()), pin!(Slot::new()));
        *out = Inward::from_i32(inward, 6).get();
        *out.add(1) = legs_of(Dog::new(dog).as_Animal());
    }
}

#[kernel]
pub unsafe fn wide(out: *mut i32) {
    unsafe {
        out.add(1).write_volatile(5);
        out.add(66).write_volatile(7);
        let (mut wide, mut filled) = (out.cast::<Wide>().read(), Wide { cells: [-1; 67] });
        filled.fold(&wide);
        wide.fold(&filled);
        out.cast::<Wide>().write(wide);
        *out = filled.cells[66];
    }
}

fn product(a: f32, b: f32) -> f32 {
    a * b
}

#[kernel]
pub unsafe fn functors(out: *mut i32) {
    unsafe {
        let (pair, offset, mut sum) = (Pair_f32 { a: 5.0, b: 3.0 }, *out as f32 + 10.0, 0);
        each(4, |i| sum += twice(i32::from(i)) + pair.fold(|a, _| a) as i32);
        let updated = update(|x, pair| {
            *x += 3;
            make_int2(pair.y, pair.x)
        });
        let values = [pair.fold(|a, b| a - b + offset) as i32, pair.fold(product) as i32, sum, updated];
        out.cast::<[i32; 4]>().write(values);
    }
}
"#;

/// For another target than the one that was bound for.
static PTX: LazyLock<String> = LazyLock::new(|| {
    let bindings = classes().pinned("Inward").generate().unwrap();
    let [warning] = &bindings.warnings()[..] else {
        panic!("{:#?}", bindings.warnings());
    };
    assert!(warning.contains("`lib::storage` is not bound"), "{warning}");
    let folder = tempfile::tempdir().unwrap();
    let compiled = dependent(&bindings, folder.path(), "classes", KERNELS)
        .build()
        .target(Target::SM_75)
        .compile();
    let compiled = compiled.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(compiled.warnings(), "");
    compiled.ptx().to_owned()
});

fn results(kernel: &str, threads: u32, length: usize) -> Vec<i32> {
    emulate(&PTX, kernel, threads, length)
}

#[test]
fn a_reference_is_the_callers_own_address() {
    let got = results("references", 64, 16);
    assert_eq!(got[..12], [5, 7, 2, 2, 6, 1, 0, 42, 4, 2, 9, 101]);
    assert_eq!(got[15], 64);
}

#[test]
fn every_overload_has_an_item_and_a_constant_has_its_targets_value() {
    assert_eq!(results("names", 1, 9), [1, 2, 3, 4, 64, 64, 8, 9, 2]);
}

#[test]
fn classes_have_their_members_and_are_destroyed_where_they_were_built() {
    let got = results("objects", 1, 12);
    assert_eq!(got, [24, 4, 12, 9, 0x3F80_0000, 5, 2, 6, 8, 4, 2, 271]);
    assert_eq!(results("pinned", 1, 2), [6, 4]);
}

#[test]
fn a_large_struct_is_copied_and_lent_whole() {
    let mut expected = [0; 67];
    (expected[0], expected[1], expected[66]) = (-2, 5, 11);
    assert_eq!(results("wide", 1, 67), expected);
}

#[test]
fn closures_and_functions_are_functors() {
    assert_eq!(results("functors", 1, 4), [12, 15, 32, 432]);
}

#[test]
fn references_and_closures_cost_no_call_and_no_memory() {
    let module: ptx_text::Module = PTX.parse().unwrap();
    for name in ["names", "functors", "wide"] {
        let kernel = module
            .functions()
            .find(|it| it.name == name)
            .unwrap()
            .to_string();
        assert!(
            !kernel.contains("call") && !kernel.contains("local"),
            "{kernel}"
        );
    }
}

fn refusal(kernels: &KernelCrate) -> String {
    kernels.ptx(Target::SM_75).expect_err("it builds")
}

fn kernel(body: &str) -> String {
    format!(
        "#![no_std] use mine::*;
        #[ptx_sys::kernel] pub unsafe fn k(out: *mut i32) {{ unsafe {{ *out = {{ {body} }} }} }}"
    )
}

#[test]
fn what_would_be_wrong_after_a_copy_or_a_move_is_refused() {
    let bindings = classes().generate().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let slot = "let slot = core::pin::pin!(ptx_sys::cpp::Slot::new());";
    for (body, expected) in [
        (
            "next(*out)",
            "reads the memory beside an argument that it is given by value",
        ),
        ("Inward::from_i32(1).get()", "bind it with `--pinned`"),
        (
            &format!("{slot} let moved = *guard(slot, out); 0"),
            "cannot move out of a shared reference",
        ),
    ] {
        let message = refusal(&dependent(&bindings, folder.path(), "mine", &kernel(body)));
        assert!(message.contains(expected), "{message}");
    }
}

const BEFORE: &str = "struct V2 { float x, y; }; struct Odd { double a; int b; };
    enum Mode { A, B }; constexpr int N = 1; const float HALF = 0.5f; typedef int word;
    #define LIMIT 3
    __device__ inline float less(V2 v) { return v.x - v.y; }
    __device__ inline int whole(float x) { return x; }";

/// A crate of `text`, bound as `folder/mine`, and one that calls it.
fn bound_in(folder: &Path, text: &str, body: &str) -> KernelCrate {
    fs::write(folder.join("mine.cuh"), text).unwrap();
    let bindings = Builder::new(folder.join("mine.cuh")).include(folder.join("more"));
    write(&bindings.generate().unwrap(), &folder.join("mine")).unwrap();
    KernelCrate::new(&kernel(body))
        .manifest(&format!("mine = {{ path = {:?} }}", folder.join("mine")))
}

#[test]
fn a_header_that_has_changed_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    let calling = bound_in(folder.path(), BEFORE, "whole(less(V2 { x: 5.0, y: 3.0 }))");
    let edits = [
        (
            "float x, y;",
            "float y, x;",
            "`V2::x` is not what it was when it was bound: bind it again",
        ),
        ("double a;", "long a;", "`Odd::a` is not"),
        (
            "int b;",
            "int b, c;",
            "bind_again_if_this_fails(ptx_type_Odd",
        ),
        ("A, B", "B, A", "`Mode::A` is not"),
        ("N = 1", "N = 2", "`N` is not"),
        ("0.5f", "0.25f", "`HALF` is not"),
        ("int word", "float word", "`word` is not"),
        ("LIMIT 3", "LIMIT 4", "`LIMIT` is not"),
        ("float less", "double less", "the result of `less` is not"),
        ("whole(float", "whole(char", "(&::whole)"),
    ];
    let after = edits.iter().fold(BEFORE.to_owned(), |text, (from, to, _)| {
        text.replace(from, to)
    });
    let only_constants = bound_in(folder.path(), BEFORE, "N");
    fs::write(folder.path().join("mine.cuh"), after).unwrap();
    let message = refusal(&calling);
    for (.., expected) in edits {
        assert!(message.contains(expected), "{expected} in {message}");
    }
    assert!(refusal(&only_constants).contains("`N` is not"));
}

#[test]
fn a_crate_has_only_the_headers_own_items_and_builds_without_the_originals() {
    let folder = tempfile::tempdir().unwrap();
    let more = folder.path().join("more");
    fs::create_dir_all(more.join("deep")).unwrap();
    fs::write(
        more.join("deep/a.h"),
        "#include \"../b.inl\"\nstruct Needed { int x; };",
    )
    .unwrap();
    fs::write(
        more.join("b.inl"),
        "\u{FEFF}__device__ inline int helper() { return 2; }",
    )
    .unwrap();
    let text = "#include <deep/a.h>\n__device__ inline int f(Needed n) { return n.x * helper(); }";
    let kernels = bound_in(folder.path(), text, "f(Needed { x: 21 })");
    let builder = Builder::new(folder.path().join("mine.cuh")).include(&more);
    assert_eq!(builder.generate().unwrap().function_count(), 1);
    assert_eq!(
        builder.allowlist("*").generate().unwrap().function_count(),
        2
    );

    fs::remove_dir_all(more).unwrap();
    fs::remove_file(folder.path().join("mine.cuh")).unwrap();
    let ptx = kernels.ptx(Target::SM_75).unwrap();
    assert_eq!(emulate::<i32>(&ptx, "k", 1, 1), [42]);
    for file in ["Cargo.toml", "shims/mine_bindings.cu", "UNBOUND.md"] {
        let text = fs::read_to_string(folder.path().join("mine").join(file)).unwrap();
        assert!(!text.contains(folder.path().to_str().unwrap()), "{text}");
    }
}

#[test]
fn a_crate_that_the_first_release_wrote_builds() {
    let fixture = ptx_tests::repository().join("tests/tests/api/first_release/mine");
    let body = "let mut t = Tally { sum: 1 }; t.add(4); swap(&mut t.sum, &mut *out); t.total() + *out * LIMIT";
    let kernels =
        KernelCrate::new(&kernel(body)).manifest(&format!("mine = {{ path = {fixture:?} }}"));
    assert_eq!(
        emulate::<i32>(&kernels.ptx(Target::SM_75).unwrap(), "k", 1, 1),
        [15]
    );
}
