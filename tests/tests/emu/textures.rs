//! What the emulator reports of textures and surfaces. Each fault has a corrected twin.

use ptx_host::emulator::texture::{Channel, Extent, Format, Image, Sampler, Storage};
use ptx_host::emulator::{Emulator, Error, FaultKind, Launch};

/// Runs `body` in two threads. `t` is 4 times the thread's index, and `h` is the handle.
fn run(body: &str, handle: impl FnOnce(&mut Emulator, u64) -> u64) -> Result<(), Error> {
    let mut emulator = Emulator::default();
    let module = emulator.load(&format!(
        ".version 9.0 .target sm_90a .address_size 64 .entry k(.param .u64 handle) {{
            .reg .b64 h; .reg .b32 t, d<4>; ld.param.u64 h, [handle];
            mov.u32 t, %tid.x; shl.b32 t, t, 2; {body}; }}"
    ))?;
    let address = emulator.allocate(1024)?;
    let handle = handle(&mut emulator, address).to_le_bytes();
    (emulator.launch(&module, "k", &Launch::new([1; 3], [2, 1, 1]), &[&handle])).map(drop)
}

fn image(extent: Extent) -> Image {
    Image {
        format: Format::new(Channel::F32, 1),
        extent,
        storage: Storage::Array,
    }
}

fn texture(extent: Extent) -> impl Fn(&mut Emulator, u64) -> u64 {
    move |emulator, at| (emulator.create_texture(at, image(extent), Sampler::default())).unwrap()
}

fn surface(emulator: &mut Emulator, at: u64) -> u64 {
    emulator.create_surface(at, image(Extent::d1(2))).unwrap()
}

#[track_caller]
fn assert_fault(outcome: Result<(), Error>, kind: FaultKind, words: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.fault().map(|fault| fault.kind), Some(kind), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_fetch_needs_a_live_texture_of_its_geometry() {
    let (fetch, row) = (
        "tex.1d.v4.f32.f32 {d0, d1, d2, d3}, [h, {t}]",
        texture(Extent::d1(8)),
    );
    run(fetch, &row).unwrap();
    assert_fault(
        run(fetch, surface),
        FaultKind::Misuse,
        "is a surface object",
    );
    let volume = texture(Extent::d3(2, 2, 2));
    assert_fault(run(fetch, volume), FaultKind::Misuse, "the object is .3d");
    let destroyed = run(fetch, |emulator, at| {
        let handle = row(emulator, at);
        emulator.destroy_object(handle).unwrap();
        handle
    });
    assert_fault(destroyed, FaultKind::Misuse, "no live texture");
    let freed = run(fetch, |emulator, at| {
        let handle = row(emulator, at);
        emulator.free(at).unwrap();
        handle
    });
    assert_fault(freed, FaultKind::OutOfBounds, "was freed");
}

#[test]
fn surface_accesses_are_checked_like_any_others() {
    run("sust.b.1d.b32.trap [h, {t}], {t}", surface).unwrap();
    run("sured.b.add.1d.u32.trap [h, {0}], t", surface).unwrap();
    run("sust.b.1d.b32.zero [h, {8}], {t}", surface).unwrap();
    for (body, kind, words) in [
        ("sust.b.1d.b32.trap [h, {0}], {t}", FaultKind::Race, ""),
        (
            "sust.b.1d.b32.trap [h, {8}], {t}",
            FaultKind::OutOfBounds,
            "a surface of 8 bytes",
        ),
        (
            "sust.b.1d.b32.zero [h, {1}], {t}",
            FaultKind::Misaligned,
            "counts bytes",
        ),
    ] {
        assert_fault(run(body, surface), kind, words);
    }
}

#[test]
fn only_linear_memory_is_a_row_to_fetch_by_index() {
    let fetch = |ty| format!("tex.1d.v4.f32.{ty} {{d0, d1, d2, d3}}, [h, {{t}}]");
    let linear = |emulator: &mut Emulator, at| {
        let row = Image {
            storage: Storage::Linear,
            ..image(Extent::d1(8))
        };
        (emulator.create_texture(at, row, Sampler::default())).unwrap()
    };
    let array = texture(Extent::d1(8));
    run(&fetch("s32"), linear).unwrap();
    run(&fetch("f32"), &array).unwrap();
    assert_fault(run(&fetch("s32"), &array), FaultKind::Misuse, "gives zeros");
    assert_fault(run(&fetch("f32"), linear), FaultKind::Misuse, "by index");
}

#[test]
fn no_barrier_lets_a_launch_sample_what_it_has_written() {
    // Handles count up, so the texture's is the one after the surface's.
    let both = |emulator: &mut Emulator, at| {
        let (surface, texture) = (surface(emulator, at), texture(Extent::d1(2))(emulator, at));
        assert_eq!(texture, surface + 1);
        surface
    };
    let kernel = |written: u32| {
        format!(
            "sust.b.1d.b32.trap [h, {{{written}}}], {{7}}; bar.sync 0; add.u64 h, h, 1;
             tex.1d.v4.f32.f32 {{d0, d1, d2, d3}}, [h, {{t}}]"
        )
    };
    run(&kernel(4), both).unwrap();
    assert_fault(run(&kernel(0), both), FaultKind::Race, "the old value");
}
