use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use proptest::prelude::*;
use ptx_schema::instruction::print_operands;
use ptx_toolchain::Tools;

use super::conditions::{Conditions, Questions};
use super::corrections::Corrections;
use super::*;
use crate::testing::{damaged, points_into, seeded};

/// Overloads in the manner of CUDA 13.0, of 12.9, of 13.2 and of the CCCL after it.
const HEADER: &str = r#"
#include <compilers.h>
#if __cccl_ptx_isa >= 860
extern "C" _CCCL_DEVICE void __poll_is_not_supported__();
template <dot_scope _Scope>
_CCCL_DEVICE static inline bool poll(sem_acquire_t, scope_t<_Scope> __scope, _CUDA_VSTD::uint64_t* __addr)
{
#  if _CCCL_CUDA_COMPILER(NVHPC) || __CUDA_ARCH_FEAT_SM90_ALL \
    || __CUDA_ARCH__ >= 1210
  uint32_t __done;
  if constexpr (__scope == scope_cta) {
    asm("{ .reg .pred P; poll.cta.shared::cta P, [%1]; // 1. \n"
        "selp.b32 %0, 1, 0, P; }" : "=r"(__done) : "r"(__as_ptr_smem(__addr)) : "memory");
  } else _CCCL_IF_CONSTEXPR (__scope == scope_cluster) {
    asm("{ .reg .pred P; poll.cluster.shared::cluster P, [%1]; selp.b32 %0, 1, 0, P; }"
        : "=r"(__done) : "r"(__as_ptr_smem(__addr)) : "memory");
  }
#  else
  __poll_is_not_supported__();
#  endif
}
template <int _N32>
_CCCL_DEVICE static inline void pause(::cuda::ptx::n32_t<_N32> __N)
{
#  if ONLY_ON() == 900
  asm volatile("pause %0;" : : "n"(__N.value) :);
#  elif defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && (__CUDA_ARCH_FAMILY_SPECIFIC__ == 1100)
  asm volatile("pause %0;" : : "n"(__N.value) :);
#  endif
}
/* // put [addr], value; // PTX ISA 86, SM_120f, SM_999a */
template <typename _B128, ::cuda::std::enable_if_t<sizeof(_B128) == 16, bool> = true>
_CCCL_DEVICE_API void put(_B128* __addr, _B128 __value)
{
  asm("{ .reg .b128 wide; mov.b128 wide, {%1, %2}; put.global [%0], wide; }"
      : : "l"(__as_ptr_gmem(__addr)), "l"((*(longlong2*)&__value).x), "l"((*(longlong2*)&__value).y));
}
#endif
"#;

static CCCL: LazyLock<PathBuf> = LazyLock::new(|| Tools::pinned().cuda().unwrap().cccl());
static OLD_CCCL: LazyLock<PathBuf> = LazyLock::new(|| Tools::pinned().old_cccl().unwrap());
static PINNED: LazyLock<Library> =
    LazyLock::new(|| Library::read(&[&CCCL], &Module::default()).unwrap());
static BOTH: LazyLock<Library> =
    LazyLock::new(|| Library::read(&[&OLD_CCCL, &CCCL], &Module::default()).unwrap());

/// What CUDA 13.5 has, of which these many are written by hand and have no page.
const OVERLOADS: usize = 1412;
const STATEMENTS: usize = 2792;
const BY_HAND: usize = 8;

/// What the guards of [`HEADER`] use besides nvcc's own.
const MACROS: &str = "#define _CCCL_CUDA_COMPILER(name) 0
#ifdef __CUDA_ARCH_SPECIFIC__
#define ONLY_ON() __CUDA_ARCH_SPECIFIC__
#else
#define ONLY_ON() 0
#endif
";

/// The library of these releases, which have one header each.
fn library(headers: &[&str], released: &Module) -> Result<Library> {
    let release = |&header: &&str| {
        let sources = [("instructions/a.h".to_owned(), header.to_owned())];
        release::of_headers(Path::new("cccl"), &sources, &CONDITIONS)
    };
    Library::of(
        headers.iter().map(release).collect::<Result<_>>()?,
        released,
    )
}

/// Those of [`HEADER`], since asking the preprocessor takes seconds.
static CONDITIONS: LazyLock<Conditions> = LazyLock::new(|| {
    let cccl = tempfile::tempdir().unwrap();
    fs::write(cccl.path().join("compilers.h"), MACROS).unwrap();
    let mut questions = Questions::default();
    questions.include("compilers.h");
    questions.add(Path::new("a.h"), &lexer::tokenize(HEADER, 1).unwrap());
    questions.ask(cccl.path()).unwrap()
});

fn module(library: &Library) -> Module {
    library.module(&[], &Opcodes::default())
}

#[test]
fn glue_is_dropped_and_guards_give_the_targets() {
    let line = |v: &Variant| {
        format!(
            "{} {}; {}; {}",
            v.mnemonic,
            print_operands(&v.operands),
            v.availability,
            v.wrapper
        )
    };
    let lines: Vec<_> = library(&[HEADER], &Module::default())
        .unwrap()
        .statements()
        .map(line)
        .collect();
    assert_eq!(
        lines,
        [
            "poll.cta.shared::cta =done:pred, [addr:shared]; 8.6 sm_90a,sm_121+; fn poll_acquire_cta",
            "poll.cluster.shared::cluster =done:pred, [addr:shared::cluster]; 8.6 sm_90a,sm_121+; fn poll_acquire_cluster",
            "pause N:imm(0..2147483647); 8.6 sm_90a,sm_110f+; ptx! only, as an immediate is open-ended: pause",
            "put.global [addr:global], value:b128; 8.6 sm_120f+; fn put",
        ]
    );
}

#[test]
fn what_cannot_be_read_stops_the_run_with_file_and_line() {
    for (from, to, line, message) in [
        ("uint64_t* __addr", "Opaque* __addr", 6, "the type `Opaque`"),
        (
            "(__scope == scope_cta)",
            "(true)",
            6,
            "nothing fixes the value of `__scope`",
        ),
        ("put.global", "nop; put.global", 35, "holds 2 instructions"),
        ("[%0], wide", "[%7], wide", 35, "`%7` has no operand"),
        ("asm volatile", "call", 23, "`pause` holds no `asm`"),
        (
            "#if __cccl_ptx_isa >= 860",
            "#if ONLY_ON() == 900",
            12,
            "gives this `asm` a PTX version",
        ),
        ("y));\n}", "y));", 34, "never closed"),
    ] {
        let error = library(&[&HEADER.replace(from, to)], &Module::default()).unwrap_err();
        assert!(
            error.file().unwrap().ends_with("instructions/a.h"),
            "{error}"
        );
        assert!(
            error.message().contains(message) && error.line() == Some(line),
            "{error}"
        );
    }
}

#[test]
fn a_released_name_stays_when_its_function_gains_an_overload() {
    let released = module(&library(&[HEADER], &Module::default()).unwrap());
    let sibling =
        r#"_CCCL_DEVICE void put(uint32_t* __addr) { asm("put [%0];" : : "l"(__addr)); }"#;
    let later = HEADER.replace("/* // put", &format!("{sibling}\n/* // put"));
    let names = |released: &Module| {
        let functions = module(&library(&[&later], released).unwrap()).functions;
        functions
            .into_iter()
            .skip(2)
            .map(|function| function.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&Module::default()), ["put_u32", "put_b128"]);
    assert_eq!(names(&released), ["put_u32", "put"]);
}

#[test]
fn a_guard_that_the_preprocessor_refuses_is_named() {
    let cccl = tempfile::tempdir().unwrap();
    fs::create_dir(cccl.path().join("cuda")).unwrap();
    fs::write(cccl.path().join("cuda/ptx"), "\n#if UNKNOWN(1)\n#endif\n").unwrap();
    let error = Library::read(&[cccl.path()], &Module::default()).unwrap_err();
    assert!(
        error.message().contains("cannot read this guard"),
        "{error}"
    );
    assert!(error.file().unwrap().ends_with("cuda/ptx") && error.line() == Some(2));
}

#[test]
fn what_a_later_release_drops_stays_with_our_own_instruction() {
    let later = HEADER.replace("void put(", "void place(");
    let functions = module(&library(&[HEADER, &later], &Module::default()).unwrap()).functions;
    let [.., put, place] = &functions[..] else {
        panic!("{functions:?}");
    };
    assert_eq!([&*put.name, &*place.name], ["put", "place"]);
    assert!(put.call.contains("put.global [%0], ptx_t0;") && put.shortcut.is_none());
    assert!(place.call.starts_with("cuda::ptx::place("));
    assert_eq!(place.shortcut.as_ref(), Some(&put.call));
}

#[test]
fn every_statement_of_both_releases_is_bound() {
    assert_eq!(
        (PINNED.overloads(), PINNED.statements().count()),
        (OVERLOADS, STATEMENTS)
    );
    let module = module(&BOTH);
    assert_eq!(module.unbound, []);
    assert_eq!(
        module.functions.len() + module.equivalents.len(),
        BOTH.statements().count()
    );
}

/// `.ci/toolkits` runs this with each release of CCCL.
#[test]
fn every_statement_of_the_users_cccl_is_read() {
    let cccl = Tools::new().cuda().unwrap().cccl();
    let other = (cccl != *CCCL).then(|| Library::read(&[&cccl], &Module::default()).unwrap());
    let library = other.as_ref().unwrap_or(&PINNED);
    let (module, statements) = (module(library), library.statements().count());
    assert!(statements > 1300, "{statements}");
    // The CCCL of CUDA 13.1 has these under an `#elif` that no target reaches.
    for Unbound { reason, .. } in &module.unbound {
        let is_dead = reason.contains("kind::i8") && reason.ends_with("on no known target");
        assert!(is_dead, "{reason}");
    }
    assert_eq!(
        module.functions.len() + module.equivalents.len() + module.unbound.len(),
        statements
    );
}

/// The comment above each overload is its entry in the documentation.
#[test]
fn each_page_entry_agrees_with_the_asm_below_it() {
    let mut documented = BTreeMap::new();
    let sources: BTreeSet<_> = PINNED.statements().map(|variant| &variant.source).collect();
    for source in sources
        .into_iter()
        .filter(|source| source.contains("generated"))
    {
        let header = fs::read_to_string(CCCL.join(source)).unwrap();
        let comments = header
            .split("/*\n")
            .skip(1)
            .map(|rest| rest.split("*/").next().unwrap());
        let entries =
            page::read(&comments.collect::<String>()).unwrap_or_else(|e| panic!("{source}: {e}"));
        documented.extend(
            entries
                .into_iter()
                .map(|(_, each)| (each.declaration(), each.variant)),
        );
    }
    assert_eq!(documented.len(), STATEMENTS - BY_HAND);
    for Instance {
        statement, variant, ..
    } in &PINNED.instances
    {
        if let Some(page) = documented.remove(&statement.call.declaration()) {
            assert_eq!(page.mnemonic, variant.mnemonic);
            assert_eq!(page.operands, variant.operands);
        }
    }
    assert!(documented.is_empty(), "{documented:?}");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_header_gives_a_result_or_an_error_with_a_line(text in damaged(HEADER, "[ -~\n]{0,2}")) {
        let corrections = Corrections::load().unwrap();
        let read = header::read(&text, &CONDITIONS).and_then(|header| {
            header.statements.iter().try_for_each(|each| each.variant("", &corrections).map(drop))
        });
        if let Err(error) = read {
            prop_assert!(points_into(&error, &text), "{error}");
        }
    }
}

#[test]
fn the_wrappers_of_faulty_functions_have_the_right_instruction() {
    let functions = Vec::from_iter(BOTH.examples().map(|(_, function)| function));
    let shims = |is_wanted: fn(&str) -> bool| {
        let wanted = functions.iter().filter(|it| is_wanted(&it.name));
        Vec::from_iter(wanted.map(|it| it.shortcut.as_ref().unwrap_or(&it.call)))
    };
    let arrivals = shims(|name| name.starts_with("cp_async_mbarrier_arrive"));
    let products = shims(|name| name.contains("mma_block_scale_vec") && name.contains("tmem_a"));
    assert_eq!((arrivals.len(), products.len()), (2, 40));
    assert!(arrivals.iter().all(|it| it.contains(".shared.b64 [%0]")));
    assert!(
        products
            .iter()
            .all(|it| it.contains(" [%0], [%1], %2,") && it.contains("\"r\"(a_tmem)"))
    );
}
