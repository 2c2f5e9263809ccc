//! Each call reaches the right shim, with the right types, compiled from the present headers.

use std::ffi::OsStr;
use std::path::Path;
use std::{env, fs};

use ptx_build::tools::Tools;
use ptx_build::{Build, Target};
use ptx_tests::{KernelCrate, assemble, emulate};
use ptx_toolchain::write_atomically;

use crate::linking::shim;
use crate::stale::wrap_toolkit;
use crate::{assert_has, kernels};

fn with_variable(build: Build, name: &str, value: impl AsRef<OsStr>) -> Build {
    let variables = env::vars_os().chain([(name.into(), value.as_ref().into())]);
    build
        .tools(Tools::from_variables(variables))
        .target(Target::SM_90A)
}

/// A crate with two versions of one library, whose shims, helpers and variables have the same names.
/// One shim also has the name of one of `ptx-sys`.
fn with_two_versions(body: &str) -> KernelCrate {
    let source =
        format!("#[kernel] pub unsafe fn k(out: *mut [u32; 8]) {{ unsafe {{\n{body} }} }}");
    [("one", 1), ("two", 2)].into_iter().fold(kernels(&source), |root, (folder, n)| {
        let manifest = format!("[package]\nname = 'bound'\nversion = '{n}.0.0'\nedition = '2024'\nmetadata.ptx.shims = 'shims'");
        let rust = r#"#![no_std]
            unsafe extern "C" {
                #[unsafe(ffi_const)] pub safe fn ptx_bound_version() -> u32;
                safe fn ptx_bound_count() -> u32;
                safe fn ptx_math_abs(x: i32) -> i32;
            }
            #[inline(always)] pub fn version() -> u32 { ptx_bound_version() }
            pub fn count() -> u32 { ptx_bound_count() }
            #[inline] pub fn abs() -> u32 { ptx_math_abs(-7) as u32 }"#;
        let cpp = format!("__device__ unsigned total = {n}00;\n__device__ __noinline__ unsigned next() {{ return total += {n}; }}\n")
            + &shim("ptx_bound_version", &format!("unsigned ptx_bound_version() {{ return {n}; }}"))
            + &shim("ptx_bound_count", "unsigned ptx_bound_count() { return next(); }")
            + &shim("ptx_math_abs", &format!("int ptx_math_abs(int) {{ return {n}0; }}"));
        // A workspace cannot have two members of one name.
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("versions").join(folder);
        for (name, text) in [("Cargo.toml", &*manifest), ("src/lib.rs", rust), ("shims/bound.cu", &cpp)] {
            write_atomically(path.join(name), text).unwrap();
        }
        root.manifest(&format!("{folder} = {{ package = 'bound', path = {path:?} }}"))
    })
}

#[test]
fn crates_with_the_same_symbols_each_get_their_own() {
    let body = "*out = [one::version(), two::version(), one::count(), two::count(), one::count(),
                        one::abs(), two::abs(), math::abs(-7) as u32]";
    let ptx = with_two_versions(body).ptx(Target::SM_90A).unwrap();
    assemble(&ptx).unwrap();
    assert_eq!(
        emulate::<u32>(&ptx, "k", 1, 8),
        [1, 2, 101, 202, 102, 10, 20, 7]
    );

    let error = with_two_versions("(*out)[0] = one::ptx_bound_version()").ptx(Target::SM_90A);
    let parts = [
        "src/lib.rs:3: `ptx_bound_version` is a shim of `bound` in",
        "/one and of `bound`",
    ];
    assert_has(&error.unwrap_err(), &parts);
}

#[test]
fn a_shim_cannot_be_defined_in_rust_too() {
    let rust = "#[unsafe(no_mangle)] #[inline(never)] pub extern \"C\" fn f(p: *mut u8) { unsafe { *p = 1 } }
                #[kernel] pub unsafe fn k(p: *mut u8) { f(p) }";
    let error = kernels(rust)
        .shims(&shim("f", "void f(char *) {}"))
        .ptx(Target::SM_90A);
    assert_has(
        &error.unwrap_err(),
        &["`f` is defined both in Rust and by the shims of `kernels`"],
    );
}

/// Rust's types, and C++ types that agree with each. No two rows agree.
const TYPES: [(&str, &[&str]); 11] = [
    ("bool", &["bool"]),
    ("u8", &["unsigned char", "char"]),
    ("i8", &["signed char", "char"]),
    ("u16", &["unsigned short"]),
    ("i16", &["const short"]),
    ("i32", &["int", "Mode"]),
    ("f32", &["float"]),
    ("u64", &["unsigned long long"]),
    ("f64", &["double"]),
    ("*mut f32", &["float *", "const float &"]),
    ("Pair", &["Pair"]),
];

/// A crate that passes and gets these pairs of types, each through a shim of its own.
fn crossing(pairs: &[(&str, &str)], as_result: bool) -> Result<String, String> {
    let mut shims = "enum class Mode {};\nstruct Pair { int a, b; };\n".to_owned();
    let mut calls = String::new();
    for (n, (rust, cpp)) in pairs.iter().enumerate() {
        let (declaration, argument, definition) = match as_result {
            true => (
                format!("() -> {rust}"),
                "",
                format!("{cpp} f{n}() {{ return *(std::decay<{cpp}>::type *)64; }}"),
            ),
            false => (
                format!("(x: {rust})"),
                "*p.cast()",
                format!("void f{n}({cpp}) {{}}"),
            ),
        };
        calls += &format!("unsafe extern \"C\" {{ fn f{n}{declaration}; }} f{n}({argument});");
        shims += &shim(&format!("f{n}"), &definition);
    }
    let source = format!(
        "#[derive(Clone, Copy)] #[repr(C)] struct Pair(i32, i32);
         #[kernel] pub unsafe fn k(p: *mut u8) {{ unsafe {{ {calls} }} }}"
    );
    kernels(&source)
        .shims(&format!("#include <type_traits>\n{shims}"))
        .ptx(Target::SM_90A)
}

#[test]
fn types_that_differ_are_refused_though_their_sizes_agree() {
    let agreeing = TYPES
        .iter()
        .flat_map(|(rust, all)| all.iter().map(move |cpp| (*rust, *cpp)));
    let agreeing: Vec<_> = agreeing.collect();
    for as_result in [false, true] {
        crossing(&agreeing, as_result).unwrap();
    }
    for (rust, cpp, as_result, expected) in [
        (
            "f32",
            "int",
            false,
            "Rust has (f32) -> (), and C++ has (32-bit integer) -> ()",
        ),
        (
            "u64",
            "double",
            true,
            "Rust has () -> 64-bit integer, and C++ has () -> f64",
        ),
        ("u8", "unsigned", false, "Rust has (u8)"),
        ("i16", "unsigned short", true, "C++ has () -> u16"),
        ("*mut f32", "long long", false, "Rust has (pointer)"),
        ("f64", "Pair", false, "C++ has (struct)"),
    ] {
        let error = crossing(&[(rust, cpp)], as_result).unwrap_err();
        assert_has(
            &error,
            &["src/lib.rs:3: the types of the shim `f0` differ", expected],
        );
    }
}

#[test]
fn a_header_that_is_saved_while_nvcc_runs_is_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let [header, calls] = ["answer.h", "calls"].map(|name| folder.path().join(name));
    fs::write(&header, "#define ANSWER 1").unwrap();
    let script = format!(
        r#"[ "$1" = --version ] && exec "$nvcc" "$@"
           "$nvcc" "$@" -I{0} || exit
           [ -e {0}/calls ] || echo '#define ANSWER 2' > {0}/answer.h
           echo >> {0}/calls"#,
        folder.path().display()
    );
    wrap_toolkit(folder.path(), &script);
    let rust = r#"unsafe extern "C" { fn f() -> u32; } #[kernel] pub unsafe fn k(p: *mut u32) { unsafe { *p = f() } }"#;
    let cpp = "#include <answer.h>\n".to_owned() + &shim("f", "int f() { return ANSWER; }");
    let build = with_variable(
        kernels(rust).shims(&cpp).build(),
        "CUDA_HOME",
        folder.path(),
    );
    for _ in 0..2 {
        assert_eq!(
            emulate::<u32>(build.compile().unwrap().ptx(), "k", 1, 1),
            [2]
        );
        // The second build takes the shim from the cache.
        assert_eq!(fs::read_to_string(&calls).unwrap().lines().count(), 2);
    }
}

#[test]
fn a_file_of_checks_is_compiled_though_nothing_calls_it() {
    let checks = "#ifdef SHIM_CHECKS\n#endif\nstatic_assert(sizeof(int) == 2, \"bind again\");";
    let error = kernels("#[kernel] pub fn k() {}")
        .shims(checks)
        .ptx(Target::SM_90A);
    assert_has(&error.unwrap_err(), &["shims.cu(3)", "bind again"]);
}

/// `.ci/toolchains` runs these tests with g++ 16 too.
#[test]
fn shims_build_with_the_declarations_of_glibc_2_42() {
    let folder = tempfile::tempdir().unwrap();
    let names =
        ["rsqrt", "sinpi", "cospi"].map(|name| format!("__MATHCALL ({name},, (_Mdouble_ __x));\n"));
    let header = format!("#include_next <bits/mathcalls.h>\n{}", names.concat());
    write_atomically(folder.path().join("bits/mathcalls.h"), header).unwrap();
    let rust = r#"unsafe extern "C" { fn f(x: f32) -> f32; }
        #[kernel] pub unsafe fn k(p: *mut f32) { unsafe { *p = f(*p + 4.0) + math::rsqrtf(*p + 16.0) } }"#;
    let cpp = "#include <cmath>\n#include <functional>\n#include <string>\n".to_owned()
        + &shim(
            "f",
            "float f(float x) { return rsqrt((double)x) + cospif(x); }",
        );
    let build = with_variable(kernels(rust).shims(&cpp).build(), "CPATH", folder.path());
    assert_eq!(
        emulate::<f32>(build.compile().unwrap().ptx(), "k", 1, 1),
        [1.75]
    );
}
