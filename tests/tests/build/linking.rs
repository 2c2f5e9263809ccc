//! Shims, and what the linker refuses.

use std::fs;

use ptx_build::Target;
use ptx_build::tools::Tools;
use ptx_tests::{assemble, nvcc, repository, sass};

use crate::{assert_has, count, error, kernels, mnemonics, ptx};

pub fn shim(name: &str, definition: &str) -> String {
    format!("#ifdef SHIM_{name}\nextern \"C\" __device__ {definition}\n#endif // SHIM_{name}\n")
}

#[test]
fn a_spliced_shim_costs_what_cuda_does() {
    let shims = "struct Pair { float sin, cos; };\n".to_owned()
        + &shim(
            "both",
            "Pair both(float x) { Pair p; sincospif(x, &p.sin, &p.cos); return p; }",
        );
    let rust = r#"
        #[repr(C)] struct Pair(f32, f32);
        unsafe extern "C" { fn both(x: f32) -> Pair; }
        #[kernel] pub unsafe fn k(p: *mut f32) { unsafe { Pair(*p, *p.add(1)) = both(*p) } }"#;
    let twin = "extern \"C\" __global__ void k(float *p) { sincospif(*p, p, p + 1); }";
    let ours = kernels(rust).shims(&shims).ptx(Target::SM_90A).unwrap();
    assert!(
        !ours.contains(".func") && !ours.contains(".local"),
        "{ours}"
    );
    let [ours, twin] = [ours, nvcc(twin, Target::SM_90A).unwrap()].map(|ptx| sass(&ptx).unwrap());
    assert!(
        ours["k"].len() <= twin["k"].len() + 2,
        "{ours:#?}\n{twin:#?}"
    );
}

#[test]
fn every_shape_of_shim_assembles_with_only_its_own_calls_left() {
    let tour = repository().join("examples/tour/kernels");
    let [rust, shims] =
        ["src/cpp.rs", "shims/tour.cu"].map(|f| fs::read_to_string(tour.join(f)).unwrap());
    let tour = kernels("pub mod cpp;")
        .file("src/cpp.rs", &rust)
        .shims(&shims);
    let ptx = tour.ptx(Target::SM_90A).unwrap();
    assert_eq!(
        count(&ptx, "call_cpp", "call"),
        2,
        "the two of `twice`:\n{ptx}"
    );
    assemble(&ptx).unwrap();
}

#[test]
fn layouts_that_differ_are_refused() {
    let shims = "#include <cuda_fp16.h>\n".to_owned()
        + &shim("same", "__half same(__half h) { return h; }");
    let rust = r#"
        unsafe extern "C" { fn same(h: u16) -> u16; }
        #[kernel] pub unsafe fn k(p: *mut u16) { unsafe { *p = same(*p) } }"#;
    let error = kernels(rust).shims(&shims).ptx(Target::SM_90A).unwrap_err();
    assert_has(
        &error,
        &["`.param` layouts of `same` differ", "Rust has (4) -> (4)"],
    );
}

#[test]
fn undefined_symbols_are_named() {
    let error = error(
        r#"
        unsafe extern "C" { fn absent(x: u32) -> u32; static ABSENT: u32; fn uncalled(); }
        pub fn unused() { unsafe { uncalled() } }
        #[kernel] pub unsafe fn k(p: *mut u32) { unsafe { *p = absent(ABSENT) } }"#,
    );
    assert_has(&error, &["undefined symbol: `ABSENT`, `absent`\n"]);
}

#[test]
fn a_changed_header_is_noticed_and_nvccs_errors_come_through() {
    let outside = tempfile::tempdir().unwrap();
    let header = outside.path().join("answer.h");
    fs::write(
        outside.path().join("a.cu"),
        "#include \"answer.h\"\n".to_owned() + &shim("f", "int f() { return ANSWER; }"),
    )
    .unwrap();
    let compile = |text: &str| {
        fs::write(&header, text).unwrap();
        ptx_build::compile_shims(outside.path(), &["f"], Target::SM_90A)
    };
    assert_has(&compile("#define ANSWER 4242").unwrap(), &["4242"]);
    assert_has(
        &compile("").unwrap_err().to_string(),
        &["a.cu(3)", "ANSWER"],
    );
}

#[test]
fn a_kernel_with_no_shim_needs_no_nvcc() {
    let toolkit = tempfile::tempdir().unwrap();
    crate::stale::wrap_toolkit(
        toolkit.path(),
        r#"[ "$1" = --version ] && exec "$nvcc" "$1""#,
    );
    let variables = std::env::vars_os().chain([("CUDA_HOME".into(), toolkit.path().into())]);
    let plain = r#"#[kernel] pub unsafe fn k(p: *mut u32) { unsafe { *p = ptx!("%laneid") } }"#;
    let build = kernels(plain)
        .build()
        .tools(Tools::from_variables(variables));
    assert_has(
        build.target(Target::SM_90A).compile().unwrap().ptx(),
        &["%laneid"],
    );
}

/// The runtime is compiled apart, from the same crates, and linked in.
#[test]
fn a_call_of_the_runtime_doubles_nothing() {
    let ptx = ptx(r#"
        core::arch::global_asm!(".visible .global .u32 declared_once;");
        #[used] #[unsafe(no_mangle)] static KEPT_ONCE: u32 = 7;
        #[kernel] pub unsafe fn remainder(x: *mut f32) { unsafe { *x %= *x.add(1) } }
    "#);
    for name in ["declared_once", "KEPT_ONCE"] {
        assert_eq!(ptx.matches(name).count(), 1, "{ptx}");
    }
}

#[test]
fn ordinary_rust_needs_no_call_no_bytewise_copy_and_no_local_memory() {
    let ptx = ptx(r#"
        #[kernel] pub unsafe fn copy(to: *mut [u64; 500], from: *const [u64; 500]) {
            unsafe { to.copy_from_nonoverlapping(from, 1) }
        }
        #[kernel] pub unsafe fn fragment(p: *mut f32, n: u32) { unsafe {
            let mut sums = [0f32; 64];
            for k in 0..n as usize {
                for i in 0..64 { sums[i] += p.add(k * 64 + i).read_volatile() }
            }
            for i in 0..64 { p.add(i).write_volatile(sums[i]) }
        } }
        #[kernel] pub unsafe fn iterators(p: *mut f32, n: u32) { unsafe {
            let load = || core::array::from_fn::<_, 32, _>(|i| p.add(i).read_volatile());
            let mut sums = load().map(|x| x + 1.0);
            for _ in 0..n {
                for (sum, x) in sums.iter_mut().zip(load()) { *sum += x }
            }
            for pair in sums.chunks(2).rev() { p.write_volatile(pair[0] * pair[1]) }
        } }
        #[kernel] pub unsafe fn wide(p: *mut u128, a: &[u8], b: &[u8], x: f32) {
            unsafe { *p = (*p as f32 % x) as u128 / (*p | 1) + u128::from(a == b) }
        }"#);
    assert!(!ptx.contains(".func") && !ptx.contains(".local"), "{ptx}");
    let copy = mnemonics(&ptx, "copy");
    assert!(copy.iter().all(|m| !m.ends_with('8')), "{copy:?}");
    assemble(&ptx).unwrap();
}

/// Each struct goes to C++ by value and comes back with `1 + index` added to each field.
#[test]
fn seeded_structs_cross_intact() {
    const TYPES: [(&str, &str); 7] = [
        ("u8", "unsigned char"),
        ("i8", "signed char"),
        ("i16", "short"),
        ("u32", "unsigned"),
        ("f32", "float"),
        ("i64", "long long"),
        ("f64", "double"),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let (mut rust, mut shims, mut checks) = (String::new(), String::new(), String::new());
    for n in 0..40 {
        let kinds = random.usize(2..=TYPES.len());
        let fields = Vec::from_iter((0..random.usize(1..7)).map(|_| TYPES[random.usize(..kinds)]));
        let each = |text: &dyn Fn(usize, &str, &str) -> String| {
            String::from_iter(
                fields
                    .iter()
                    .enumerate()
                    .map(|(i, (rust, cpp))| text(i, rust, cpp)),
            )
        };
        let members = each(&|i, _, cpp| format!("{cpp} f{i};"));
        let bumps = each(&|i, _, _| format!("s.f{i} += 1 + {i};"));
        shims += &format!("struct S{n} {{ {members} }};\n");
        shims += &shim(
            &format!("bump{n}"),
            &format!("S{n} bump{n}(S{n} s) {{ {bumps} return s; }}"),
        );
        let members = each(&|_, ty, _| format!("{ty},"));
        rust += &format!(
            "#[repr(C)] #[derive(PartialEq)] struct S{n}({members});
             unsafe extern \"C\" {{ safe fn bump{n}(s: S{n}) -> S{n}; }}\n"
        );
        let before = each(&|i, ty, _| format!("(x * {}) as {ty},", i + 2));
        let after = each(&|i, ty, _| format!("(x * {} + 1 + {i}) as {ty},", i + 2));
        checks += &format!("assert!(bump{n}(S{n}({before})) == S{n}({after}));\n");
    }
    let source = format!("{rust} #[kernel] pub fn k(x: i32) {{ {checks} }}");
    let ptx = kernels(&source).shims(&shims).ptx(Target::SM_90A).unwrap();
    assemble(&ptx).unwrap();
    let module = ptx_host::Device::emulator().load(&ptx).unwrap();
    for x in [5i32, -77_777] {
        // SAFETY: the kernel touches no memory.
        unsafe { module.launch("k", ptx_host::Launch::new(1, 1), &[&x.to_le_bytes()]) }.unwrap();
    }
}
