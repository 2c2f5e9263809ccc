//! What needs no `unsafe`.

use ptx_host::Launch;

use crate::{launch, load, output, view};

#[test]
fn any_launch_shape_visits_each_element_once() {
    let (device, module) = load();
    let values: Vec<u32> = (1..=333).collect();
    let x = device.upload(&values).unwrap();
    for shape in [
        Launch::new(1, 1),
        Launch::new(2, 1024),
        Launch::new(3, 37),
        Launch::new([1, 4], [1, 1, 5]),
        Launch::new([2, 3, 2], [3, 2, 4]),
        Launch::new([5, 1, 3], [7, 9]),
    ] {
        let y = device.zeros::<u32>(values.len()).unwrap();
        launch(&module, "add_twice", shape, &[view(&x), view(&y)].concat()).unwrap();
        let expected: Vec<_> = values.iter().map(|x| 2 * x).collect();
        assert_eq!(y.to_vec().unwrap(), expected, "{shape:?}");
    }
    let none = device.zeros::<u32>(0).unwrap();
    launch(
        &module,
        "add_twice",
        Launch::new(1, 32),
        &[view(&none), view(&none)].concat(),
    )
    .unwrap();
}

#[test]
fn short_buffers_panic() {
    let device = ptx_host::Device::emulator();
    let module = device.load(&crate::PTX).unwrap();
    let (short, long) = (
        device.upload(&[4u32; 3]).unwrap(),
        device.zeros::<u32>(4).unwrap(),
    );
    for kernel in ["add_twice", "histogram"] {
        let outcome = launch(
            &module,
            kernel,
            Launch::new(1, 32),
            &[view(&short), view(&long)].concat(),
        );
        let message = outcome.unwrap_err().to_string();
        assert!(
            message.contains("index out of bounds") && message.contains("safe.rs"),
            "{message}"
        );
    }
}

#[test]
fn indices_count_with_x_fastest() {
    let (grid, block, cluster) = ([4, 3, 2], [5, 3, 4], [2, 1, 2]);
    let split = |n: u32, [x, y, _]: [u32; 3]| [n % x, n / x % y, n / x / y];
    let found = output::<[u32; 24]>("indices", Launch::new(grid, block).cluster(cluster), 1440);
    for (rank, found) in (0..).zip(found) {
        let (thread, [x, y, z]) = (rank % 60, split(rank / 60, grid));
        let expected = [
            split(thread, block),
            [x, y, z],
            [x / 2, y, 0],
            [x % 2, 0, z],
            [2, 3, 1],
            cluster,
            [thread, thread / 32, thread % 32],
            [x % 2 + 2 * z, 4, 1440],
        ];
        assert_eq!(found, expected.as_flattened());
    }
}

#[test]
fn a_histogram_loses_no_count() {
    let (device, module) = load();
    let values = device
        .upload(&(0..500u32).map(|i| i * i % 5).collect::<Vec<_>>())
        .unwrap();
    let counts = device.zeros::<u32>(5).unwrap();
    launch(
        &module,
        "histogram",
        Launch::new([2, 2], 128),
        &[view(&values), view(&counts)].concat(),
    )
    .unwrap();
    assert_eq!(counts.to_vec().unwrap(), [100, 200, 0, 0, 200]);
}

#[test]
fn atomics_keep_their_operation_width_and_sign() {
    let (device, module) = load();
    let shape = Launch::new(2, 5);
    macro_rules! check {
        ($($kernel:literal $ty:ty),*) => {$({
            let cells = device.upload::<$ty>(&[0, 0, 9, 0, 0xFF, 0, 0, 0, 0, 0, 0]).unwrap();
            launch(&module, $kernel, shape, &view(&cells)).unwrap();
            let shifted = (0..10).map(|rank: $ty| rank.wrapping_sub(5));
            let (least, most) = (shifted.clone().min().unwrap(), shifted.max().unwrap());
            let squares = (0..10).fold(0, |bits, rank| bits ^ (rank * rank));
            let expected = [45, (-45i64) as $ty, least, most, 0xF8, 31, squares, 63, 7, 30, 11];
            assert_eq!(cells.to_vec().unwrap(), expected, $kernel);
        })*};
    }
    check!("update_u32" u32, "update_i32" i32, "update_u64" u64, "update_i64" i64);

    let (single, double) = (
        device.zeros::<f32>(1).unwrap(),
        device.zeros::<f64>(1).unwrap(),
    );
    launch(
        &module,
        "update_floats",
        shape,
        &[view(&single), view(&double)].concat(),
    )
    .unwrap();
    assert_eq!(
        (single.to_vec().unwrap()[0], double.to_vec().unwrap()[0]),
        (5.0, 2.5)
    );
}

#[test]
fn atomic_float_sums_keep_subnormals() {
    let (device, module) = load();
    let exponents = [0, 1, 2, 23, 24, 25, 26, 27, 127];
    let magnitudes = exponents
        .map(|exponent| [0, 1, 0x40_0001, 0x7F_FFFF].map(|fraction| exponent << 23 | fraction));
    let values = magnitudes
        .as_flattened()
        .iter()
        .flat_map(|&bits| [f32::from_bits(bits), -f32::from_bits(bits)]);
    let (olds, terms): (Vec<_>, Vec<_>) = values
        .clone()
        .flat_map(|a| values.clone().map(move |b| (a, b)))
        .unzip();
    let buffers = [&terms, &olds].map(|values| device.upload(values).unwrap());
    launch(
        &module,
        "add_each",
        Launch::new(2, 64),
        &[view(&buffers[0]), view(&buffers[1])].concat(),
    )
    .unwrap();
    for ((old, term), sum) in olds.iter().zip(&terms).zip(buffers[1].to_vec().unwrap()) {
        assert_eq!(sum.to_bits(), (old + term).to_bits(), "{old:e} + {term:e}");
    }
}

#[test]
fn float_methods_are_those_of_std() {
    let (device, module) = load();
    // Each input with its error function.
    let cases = [
        (2.5, 0.999_593_047_982_555),
        (-1.5, -0.966_105_146_475_310_8),
        (0.3, 0.328_626_759_459_127_4),
    ];
    macro_rules! check {
        ($($kernel:literal $ty:ty),*) => {$({
            let inputs = device.upload(&cases.map(|(x, _): (f64, f64)| x as $ty)).unwrap();
            let out = device.zeros::<[$ty; 38]>(cases.len()).unwrap();
            launch(&module, $kernel, Launch::new(1, 3), &[view(&inputs), view(&out)].concat()).unwrap();
            for ((x, erf), found) in cases.into_iter().zip(out.to_vec().unwrap()) {
                let (x, erf) = (x as $ty, erf as $ty);
                let (big, small) = (x.abs() + 1.0, x / 4.0);
                #[rustfmt::skip]
                let expected = [
                    x.mul_add(x, -(x * x)), big.sqrt(), x.floor(), x.ceil(), x.trunc(),
                    x.round_ties_even(), x.fract(), x.round(), 1.0 / big.sqrt(), x.cbrt(), x.hypot(2.0),
                    big.powf(x), x.powi(-3), x.exp(), x.exp2(), x.exp_m1(), big.ln(), big.ln_1p(),
                    big.log(3.0), big.log2(), big.log10(), x.sin(), x.cos(), x.sin(), x.cos(), x.tan(),
                    small.asin(), small.acos(), x.atan(), x.atan2(2.0), x.sinh(), x.cosh(), x.tanh(),
                    x.asinh(), big.acosh(), small.atanh(), erf, 1.0 - erf,
                ];
                assert_eq!(found[..8], expected[..8], "{x}");
                for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
                    let bound = 8.0 * <$ty>::EPSILON * expected.abs().max(1.0);
                    assert!((found - expected).abs() <= bound, "method {index} of {x}: {found}, not {expected}");
                }
            }
        })*};
    }
    check!("methods_f32" f32, "methods_f64" f64);
}
