//! Bad PTX, launches, addresses and tensor maps get an error, and never a panic.

use ptx_emu::tensor_map::{Element, Fill, Interleave, Layout, Swizzle, TensorMap, Window};
use ptx_emu::{Emulator, Error, Launch, Options};

use crate::{HEADER, RARE_FORMS, assert_has, kernel, launch, refusal, run};

#[test]
fn meaningless_ptx_is_refused_with_its_line() {
    for (body, words) in [
        ("add.u32 r0, r1", "line 3: expected `,` or `;`"),
        (
            "\nfrobnicate.u32 r0;",
            "line 4: there is no instruction `frobnicate.u32`",
        ),
        ("add.u32 r0, r8, 1;", "line 3: `r8` is not declared"),
        ("bra nowhere;", "no label `nowhere`"),
        (
            "ld.global.v2.u32 r0, [out];",
            "has 1 parts, but 2 are needed",
        ),
        ("st.global.sideways.u32 [out], t;", "cannot take .sideways"),
        (".local .b8 big[600000];", "does not fit"),
        (
            "suld.p.1d.b32.trap {r0}, [out, {t}];",
            "line 3: `suld.p.1d.b32.trap` is not emulated",
        ),
    ] {
        assert_has(&refusal(&kernel("", body), launch(1, 1)), words);
    }
}

#[test]
fn launches_that_a_gpu_would_refuse_are_refused() {
    let plain = kernel(".shared .b8 tile[1024];", "st.shared.u32 [tile], t;");
    let with = |directive: &str| plain.replace(") {", &format!(") {directive} {{"));
    for (ptx, launch, words) in [
        (&plain, launch(0, 1), "the grid is [0, 1, 1]"),
        (&plain, Launch::new([1; 3], [32, 33, 1]), "1056 threads"),
        (
            &plain,
            launch(1, 1).shared_bytes(227 << 10),
            "233472 bytes of shared memory",
        ),
        (
            &plain,
            launch(3, 1).cluster([2, 1, 1]),
            "no multiple of the cluster",
        ),
        (&with(".maxntid 64"), launch(1, 65), "allows 64"),
        (&with(".reqntid 64"), launch(1, 32), "requires [64, 1, 1]"),
        (
            &with(".explicitcluster"),
            launch(1, 32),
            "needs a cluster size",
        ),
        (
            &plain.replace(" k(", " other("),
            launch(1, 1),
            "the module has [\"other\"]",
        ),
        (
            &plain.replace("buffer)", "buffer, .param .u8 more)"),
            launch(1, 1),
            "takes 2 arguments",
        ),
        (
            &plain.replace(".u64 buffer", ".u32 buffer"),
            launch(1, 1),
            "must have 4 bytes, but has 8",
        ),
    ] {
        assert_has(&refusal(ptx, launch), words);
    }
}

#[test]
fn the_host_cannot_reach_memory_that_is_not_there() {
    let mut emulator = Emulator::default();
    let module = emulator
        .load(&kernel(".const .u16 pair[2] = {1, 2};", "st.u32 [out], t;"))
        .unwrap();
    let (address, size) = module.global("pair").unwrap();
    emulator.write(address + 1, &[7, 8]).unwrap();
    let mut bytes = vec![0; size];
    emulator.read(address, &mut bytes).unwrap();
    assert_eq!(bytes, [1, 7, 8, 0]);

    let buffer = emulator.allocate(10).unwrap();
    let error = emulator.write(buffer + 8, &[0; 3]).unwrap_err();
    assert_has(&error.to_string(), "offset 8 of an allocation of 10 bytes");
    emulator.free(buffer).unwrap();
    assert!(emulator.free(buffer).is_err());
    for (pointer, words) in [
        (buffer, "freed"),
        (address, "read-only"),
        (0, "in no allocation"),
    ] {
        let error = emulator.launch(&module, "k", &launch(1, 1), &[&pointer.to_le_bytes()]);
        assert_has(&error.unwrap_err().to_string(), words);
    }
    let error = Emulator::default().launch(&module, "k", &launch(1, 1), &[&[0; 8]]);
    assert_has(&error.unwrap_err().to_string(), "another emulator");
}

#[test]
fn tensor_maps_are_checked_as_the_driver_checks_them() {
    let good = Layout {
        element: Element::U16,
        address: 0x1000,
        dimensions: vec![64, 16, 4],
        strides: vec![128, 2048],
        element_strides: vec![1; 3],
        interleave: Interleave::None,
        swizzle: Swizzle::None,
        fill: Fill::Zero,
        window: Window::Tiled {
            size: vec![256, 228, 2],
        },
    };
    TensorMap::encode(&good).unwrap();
    let boxed = |size: &[u32]| Layout {
        window: Window::Tiled { size: size.into() },
        ..good.clone()
    };
    for (layout, words) in [
        (
            Layout {
                address: 8,
                ..good.clone()
            },
            "no multiple of 16",
        ),
        (
            Layout {
                strides: vec![100, 2048],
                ..good.clone()
            },
            "strides",
        ),
        (
            Layout {
                dimensions: vec![],
                ..good.clone()
            },
            "the rank is 0",
        ),
        (
            Layout {
                swizzle: Swizzle::Bytes128,
                ..good.clone()
            },
            "the swizzle spans 128",
        ),
        (
            Layout {
                fill: Fill::Nan,
                ..good.clone()
            },
            "only floats",
        ),
        (boxed(&[3, 1, 1]), "has 6 bytes"),
        (boxed(&[256, 256, 2]), "262144 bytes"),
    ] {
        assert_has(&TensorMap::encode(&layout).unwrap_err().to_string(), words);
    }
}

/// Swaps words, drops them, and puts in awkward numbers. Any answer will do but a panic.
#[test]
fn damaged_kernels_never_panic() {
    let ptx = kernel(RARE_FORMS.0, RARE_FORMS.1);
    let is_mark = |c: char| " ,;.[]{}()+".contains(c);
    let words: Vec<_> = ptx[HEADER.len()..].split_inclusive(is_mark).collect();
    let numbers = [
        "0",
        "-1",
        "4294967295",
        "9223372036854775807",
        "_",
        "{}",
        "%tid",
    ];
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(7), [0; 3]);
    for _ in 0..8000 {
        let mut damaged: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
        for _ in 0..random.usize(1..3) {
            let other = match random.bool() {
                true => numbers[random.usize(..numbers.len())],
                false => words[random.usize(..words.len())].trim_end_matches(is_mark),
            };
            let word = &mut damaged[random.usize(..words.len())];
            *word = other.to_owned() + &word[word.len() - 1..];
        }
        let limit =
            |options: &mut Options| (options.step_limit, options.memory_limit) = (2000, 1 << 24);
        outcomes[match run(
            &(HEADER.to_owned() + &damaged.concat()),
            launch(1, 32),
            limit,
        ) {
            Ok(_) => 0,
            Err(Error::Fault(_)) => 1,
            Err(_) => 2,
        }] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 10), "{outcomes:?}");
}
