//! What does not compile.

use ptx_schema::Target;

use crate::kernel_crate;

/// rustc's errors, one a text.
fn errors(source: &str) -> Vec<String> {
    let report = format!(
        "\n{}",
        kernel_crate(source).ptx(Target::SM_90A).unwrap_err()
    );
    report.split("\nerror[").skip(1).map(String::from).collect()
}

#[test]
fn mismatches_are_errors_at_their_line() {
    let source = include_str!("kernels/mismatches.rs");
    let mut errors = errors(source);
    for (number, line) in (1..).zip(source.lines()) {
        let Some((_, expected)) = line.split_once(" // ") else {
            continue;
        };
        let place = format!("src/lib.rs:{number}:");
        let is_here = |error: &mut String| {
            error
                .lines()
                .nth(1)
                .is_some_and(|line| line.contains(&place))
        };
        let here: String = errors.extract_if(.., is_here).collect();
        assert!(here.contains(expected), "{line}\n{here}");
    }
    assert!(errors.is_empty(), "{}", errors.concat());
}

#[test]
fn impossible_shapes_fail_the_build() {
    let cases = [
        ("tile::<8, 48>()", "a multiple of its swizzle"),
        ("tile::<12, 64>()", "a multiple of 8 rows"),
        (
            "tile::<64, 64>().rows::<24>(0)",
            "must divide the tile's rows",
        ),
        ("tile::<64, 64>().rows::<4>(0)", "keep the tile's alignment"),
        ("tile::<64, 128>().columns::<32>(0)", "whole panels"),
        ("panel::<512, 2>()", "at most 256 rows"),
        ("rows::<PerLanes<3>>().own()", "divides 32"),
        ("scatter().set(0, [Wide::Flag(true)])", "could tear"),
        ("tiles::<3>().own()", "patches must divide"),
        ("[0u8; 9].as_vectors::<9>()", "a multiple of 16 bytes"),
        ("panel::<8, 6>()", "2 to 5 dimensions"),
        (
            "Fragment::<Bf16, 8>::zero()",
            "16 columns of a 16-bit float",
        ),
    ];
    let mut source = String::from(
        "#![no_std]
        use ptx_device::*;
        use ptx_device::view::*;
        use ptx_sys::*;
        #[derive(Clone, Copy, KernelArg)] #[repr(u8)] enum Wide { Flag(bool), Byte(u8) }
        fn scatter<T>() -> Scatter<'static, T> { unimplemented!() }
        fn rows<G>() -> Rows<'static, u32, G> { unimplemented!() }
        fn tiles<const R: usize>() -> Tiles<'static, u32, 8, 8, R> { unimplemented!() }
        fn tile<const R: usize, const C: usize>() -> SharedTile<Tile<Bf16, R, C>> {
            SharedTile::new(Shared::from_addr(0))
        }
        fn panel<const R: usize, const RANK: usize>() -> [usize; 2] {
            TileMap::<Tile<Bf16, R, 64>, RANK>::BOX
        }",
    );
    for (index, (expression, _)) in cases.iter().enumerate() {
        source += &format!(
            "#[kernel] pub fn case_{index}() {{ core::hint::black_box({expression}); }}\n"
        );
    }
    let errors = errors(&source).concat();
    for (expression, expected) in cases {
        assert!(errors.contains(expected), "{expression}\n{errors}");
    }
}
