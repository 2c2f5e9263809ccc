//! Kernels that call what a listing lists.

use std::fs;

use ptx_generator::{Bindings, Builder};
use ptx_schema::Target;

use crate::own_headers::{build, dependent};
use ptx_tests::emulate;

/// CCCL 3.0 has none of these, and PTX has no `frob`.
const PAGE: &str = "
// lop3.b32 dest, a, b, c, immLut; // PTX ISA 43, SM_50
template <int N32>
__device__ static inline uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, cuda::ptx::n32_t<N32> immLut);

// atom.space.op.u32 old, [addr], value; // PTX ISA 12, SM_50
// .space = { .global }
// .op    = { .add, .max }
template <cuda::ptx::dot_op Op>
__device__ static inline uint32_t atom(cuda::ptx::op_t<Op> op, unsigned int value, uint32_t* addr);

// frob.shared::cta.v2.b64 pair|done, [addr], type; // PTX ISA 88, SM_90a
template <typename = void>
__device__ static inline bool frob(uint64_t (&pair)[2], const uint64_t* addr, bool type);

// frob.later.b32 dest, a; // PTX ISA 99, SM_90
template <typename = void>
__device__ static inline uint32_t frob_later(uint32_t a);
";

fn bind(listing: &str, configure: fn(Builder) -> Builder) -> ptx_generator::Result<Bindings> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, listing).unwrap();
    configure(Builder::new(file.path())).generate()
}

#[test]
fn a_page_alone_gives_typed_instructions() {
    let kernels = r#"#![no_std]
        use ptx_sys::{Global, kernel};
        #[kernel]
        pub unsafe fn known(out: Global<u32>) {
            let majority: u32 = page::lop3::<0xE8>(0b1100, 0b1010, 0b0110);
            unsafe {
                page::atom_add(majority, out);
                let old = page::atom_max(20, out);
                out.add(1).write(old);
            }
        }"#;
    let bindings = bind(PAGE, |builder| builder).unwrap();
    assert_eq!(
        emulate::<u32>(&build(&bindings, "page", kernels), "known", 1, 2),
        [20, 0b1110]
    );

    let kernels = r#"#![no_std]
        #[ptx_sys::kernel]
        pub unsafe fn invented(out: *mut u64, flag: u32) {
            unsafe { *out.cast::<([u64; 2], bool)>() = page::frob(ptx_sys::shared!(u64), flag != 0) }
        }"#;
    assert!(build(&bindings, "page", kernels).contains("frob.shared::cta.v2.b64 {%rd"));
}

#[test]
fn an_instruction_of_a_later_ptx_names_the_toolkit_that_it_needs() {
    ptx_tests::tools().cuda().unwrap();
    let kernels = "#![no_std]\n#[ptx_sys::kernel]
        pub unsafe fn k(out: *mut u32) { let x = page::frob_later(1); unsafe { *out = x } }";
    let bindings = bind(PAGE, |builder| builder.pure("*::frob_later")).unwrap();
    let parent = tempfile::tempdir().unwrap();
    let error = dependent(&bindings, parent.path(), "page", kernels)
        .ptx(Target::SM_90A)
        .unwrap_err();
    assert!(
        error.starts_with("`frob.later.b32` at ")
            && error.contains("is PTX 9.9, which needs CUDA 13.9"),
        "{error}"
    );
}

#[test]
fn declarations_give_just_their_items() {
    let listing = "Some functions\n\n__device__ float sinf(float);\n__device__ float __sinf(float);\n\
        -__device__ int __popc(unsigned int x);\n__device__ float cosf(float);\nstruct __half;\n\
        __device__ float nowhere(float);\n";
    let bindings = bind(listing, |builder| builder.blocklist("cosf")).unwrap();
    assert_eq!(bindings.function_count(), 3);
    let [warning] = &bindings.warnings()[..] else {
        panic!("{:?}", bindings.warnings())
    };
    assert!(
        warning.contains(":8: `float nowhere(float)` is not bound"),
        "{warning}"
    );
    let kernels = "#![no_std]
        use listed::{half, intrinsics, math, popc};
        #[ptx_sys::kernel]
        pub unsafe fn k(out: *mut i32) {
            let sum = math::sinf(0.0) + intrinsics::sinf(0.0) + half::ONE.to_f32();
            unsafe { *out = popc(0xF0) + sum as i32 }
        }";
    assert_eq!(
        emulate::<i32>(&build(&bindings, "listed", kernels), "k", 1, 1),
        [5]
    );

    let error = bind("float nowhere(float);", |builder| builder).unwrap_err();
    assert!(
        error
            .message()
            .starts_with("nothing that it lists can be bound"),
        "{error}"
    );
}

#[test]
fn a_sass_table_gives_its_words_and_what_emits_them() {
    let table = ptx_tests::repository().join("generator/src/listing/fixtures/sass.txt");
    let table = fs::read_to_string(table).unwrap();
    let kernels = "#![no_std]
        use table::sass::BMSK_R_R_UR as Form;
        #[ptx_sys::kernel]
        pub unsafe fn k(out: *mut u128) {
            let form = Form { pred: 7, W: 1, operand0: 2, operand2: 5, ..Form::default() };
            let word = form.encode().unwrap_or(0);
            let holds = Form::decode(word) == Some(form)
                && Form::decode(word ^ 1).is_none()
                && Form { operand2: 64, ..form }.encode().is_none();
            unsafe { *out.cast() = [word, holds.into(), table::bmsk_clamp(1, 2).into()] }
        }";
    let bindings = bind(&table, |builder| builder).unwrap();
    let got = emulate::<u128>(&build(&bindings, "table", kernels), "k", 1, 3);
    let mut forms = ptx_schema::sass::embedded::encodings().into_iter();
    let form = forms.find(|form| form.name() == "BMSK R,R,UR").unwrap();
    assert_eq!(form.disassemble(got[0]).unwrap(), "BMSK.W R2, R0, UR5");
    assert_eq!(got[1..], [1, 0b110]);

    let error = bind(&table.replace('\t', " "), |builder| builder).unwrap_err();
    assert!(error.message().contains("has lost its tabs"), "{error}");
}
