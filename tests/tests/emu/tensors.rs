//! Tensor copies of many shapes, and a GEMM that is built on them.

use ptx_host::tensor_map::{Element, Fill, Im2col, Interleave, Layout, Swizzle, Window, tiled};
use ptx_host::{Launch, Module, Result};

use crate::kernels::{TENSORS, WORDS, emulator, input};

#[derive(Clone, Debug)]
pub struct Copy {
    layout: Layout,
    at: Vec<i32>,
    offsets: Vec<i32>,
    /// Of the buffer from a multiple of 1024.
    shift: i32,
    /// For a store, the number of its reduction, or 0.
    store: Option<i32>,
}

fn tile(element: Element, dimensions: &[u64], size: &[u32], at: &[i32]) -> Copy {
    let strides =
        dimensions[..dimensions.len() - 1]
            .iter()
            .scan(element.size() as u64, |bytes, length| {
                *bytes = (*bytes * length).next_multiple_of(32) + 32;
                Some(*bytes)
            });
    let layout = Layout {
        element,
        address: 0,
        dimensions: dimensions.into(),
        strides: strides.collect(),
        element_strides: vec![1; dimensions.len()],
        interleave: Interleave::None,
        swizzle: Swizzle::None,
        fill: Fill::Zero,
        window: Window::Tiled { size: size.into() },
    };
    Copy {
        layout,
        at: at.into(),
        offsets: Vec::new(),
        shift: 0,
        store: None,
    }
}

fn im2col(dimensions: &[u64], [lower, upper]: [&[i32]; 2], at: &[i32], offsets: &[i32]) -> Copy {
    let mut copy = tile(Element::F16, dimensions, &[], at);
    copy.layout.window = Window::Im2col(Im2col {
        lower_corner: lower.into(),
        upper_corner: upper.into(),
        channels: 16,
        pixels: 40,
    });
    Copy {
        offsets: offsets.into(),
        ..copy
    }
}

impl Copy {
    fn swizzle(mut self, swizzle: Swizzle) -> Self {
        self.layout.swizzle = swizzle;
        self
    }

    fn steps(mut self, steps: &[u32]) -> Self {
        self.layout.element_strides = steps.into();
        self
    }

    fn nan(mut self) -> Self {
        self.layout.fill = Fill::Nan;
        self
    }

    fn interleave(mut self, interleave: Interleave) -> Self {
        self.layout.interleave = interleave;
        let mut bytes = 8 << interleave as u64;
        for (stride, length) in self.layout.strides.iter_mut().zip(&self.layout.dimensions) {
            bytes *= length;
            *stride = bytes;
        }
        self
    }

    fn store(self, reduction: i32) -> Self {
        Copy {
            store: Some(reduction),
            ..self
        }
    }

    /// What a load tells its mbarrier.
    fn bytes(&self) -> u32 {
        let Layout {
            element,
            element_strides,
            interleave,
            window,
            ..
        } = &self.layout;
        match (window, interleave) {
            (
                Window::Im2col(Im2col {
                    channels, pixels, ..
                }),
                Interleave::None,
            ) => channels * pixels * element.size() as u32,
            (Window::Im2col(Im2col { pixels, .. }), _) => pixels * (8 << *interleave as u32),
            (Window::Im2colWide(_), _) => unreachable!("Hopper has none"),
            (Window::Tiled { size }, _) => {
                let count = |axis: usize| size[axis].div_ceil(element_strides[axis]);
                match interleave {
                    Interleave::None => {
                        (1..size.len()).map(count).product::<u32>()
                            * size[0]
                            * element.size() as u32
                    }
                    _ => {
                        (0..size.len())
                            .filter(|&axis| axis != size.len() - 2)
                            .map(count)
                            .product::<u32>()
                            * (8 << *interleave as u32)
                    }
                }
            }
        }
    }

    pub fn run(&self, module: &Module) -> Result<Vec<u32>> {
        let (device, mut words) = (module.device(), input());
        // Subnormals and ties, for the types that treat them specially.
        words
            .iter_mut()
            .step_by(5)
            .for_each(|word| *word &= 0x807F_FFFF);
        words.iter_mut().step_by(7).for_each(|word| *word &= !0xFFF);
        words
            .iter_mut()
            .step_by(31)
            .for_each(|word| *word |= 0x7F80_0000);
        let tensor = device.upload(&words)?;
        words.reverse();
        let other = if self.store.is_some() {
            device.upload(&words)?
        } else {
            device.zeros(WORDS)?
        };
        let map = device.tensor_map(&Layout {
            address: tensor.address(),
            ..self.layout.clone()
        })?;
        let mut corner = [0; 12];
        corner[..self.at.len()].copy_from_slice(&self.at);
        corner[5..5 + self.offsets.len()].copy_from_slice(&self.offsets);
        let is_im2col = matches!(self.layout.window, Window::Im2col(_));
        corner[8..].copy_from_slice(&[
            self.at.len() as i32,
            is_im2col.into(),
            self.store.unwrap_or(self.bytes() as i32),
            self.shift,
        ]);
        let (kernel, result) = if self.store.is_some() {
            ("store", &tensor)
        } else {
            ("load", &other)
        };
        let corner = corner.map(i32::to_le_bytes);
        let arguments = [
            &map.to_bytes()[..],
            corner.as_flattened(),
            &other.address().to_le_bytes(),
        ];
        // SAFETY: each tensor lies within its buffer, and each box within the kernel's.
        unsafe { module.launch(kernel, Launch::new(1, 32), &arguments) }?;
        result.to_vec()
    }
}

#[rustfmt::skip]
pub fn copies() -> Vec<(String, Copy)> {
    use {Element::*, Swizzle::{Bytes32, Bytes64, Bytes128}};
    let image = |lower, upper, at, offsets| im2col(&[24, 7, 5, 3], [lower, upper], at, offsets);
    let mut all: Vec<_> = [
        ("1d", tile(U8, &[1003], &[256], &[896])),
        ("2d_before_the_edge", tile(U16, &[50, 20], &[24, 9], &[-8, -2])),
        ("2d_past_the_edge", tile(U16, &[51, 20], &[24, 9], &[40, 15])),
        ("3d", tile(U32, &[20, 9, 7], &[8, 5, 3], &[4, 6, 5])),
        ("4d_steps", tile(U64, &[6, 9, 8, 7], &[4, 7, 4, 5], &[2, 1, -1, 3]).steps(&[1, 2, 3, 2])),
        ("5d", tile(I32, &[8, 4, 4, 4, 4], &[4, 2, 3, 2, 3], &[4, 1, 2, -1, 1])),
        ("swizzle_32", tile(U16, &[80, 40], &[16, 20], &[8, 3]).swizzle(Bytes32)),
        ("swizzle_64", tile(U16, &[80, 40], &[32, 20], &[56, 3]).swizzle(Bytes64)),
        ("swizzle_128", tile(U16, &[80, 40], &[64, 20], &[8, 30]).swizzle(Bytes128)),
        ("swizzle_narrow", tile(U16, &[80, 40], &[24, 20], &[8, 3]).swizzle(Bytes128)),
        ("swizzle_narrow_64", tile(U16, &[80, 40], &[8, 20], &[8, 3]).swizzle(Bytes64)),
        ("swizzle_shifted", Copy { shift: 384, ..tile(U16, &[80, 40], &[64, 20], &[0, 0]).swizzle(Bytes128) }),
        ("interleave_16", tile(F16, &[12, 5, 3], &[8, 2, 2], &[1, 1, 1]).interleave(Interleave::Bytes16)),
        ("interleave_16_4d", tile(F16, &[12, 5, 3, 3], &[8, 3, 1, 2], &[6, 3, 1, 0]).interleave(Interleave::Bytes16).steps(&[2, 1, 1, 1])),
        ("interleave_32", tile(F16, &[20, 5, 3], &[16, 1, 2], &[-2, 1, 0]).interleave(Interleave::Bytes32).swizzle(Bytes32)),
        ("im2col_3d", im2col(&[16, 30, 3], [&[-2], &[-1]], &[0, 5, 0], &[2])),
        ("im2col_4d", image(&[-1, -2], &[-1, 0], &[8, 2, -1, 0], &[1, 2])),
        ("im2col_steps", image(&[-1, 0], &[0, -1], &[16, 1, 0, 1], &[2, 0]).steps(&[1, 2, 3, 1]).swizzle(Bytes32).nan()),
        ("im2col_5d", im2col(&[16, 4, 3, 3, 2], [&[-1, 0, 1], &[0, -1, 0]], &[0, 0, 1, 1, 0], &[1, 0, 1])),
        ("im2col_interleaved", im2col(&[7, 5, 2, 3], [&[-1, 0], &[0, -1]], &[1, 1, 1, 0], &[1, 0]).interleave(Interleave::Bytes32).swizzle(Bytes32)),
        ("store_clipped", tile(U16, &[56, 20], &[32, 9], &[40, 15]).swizzle(Bytes64).store(0)),
        ("store_ragged", tile(U16, &[51, 20], &[32, 9], &[40, 15]).store(0)),
        ("store_ragged_interleaved", tile(F16, &[12, 5, 3], &[8, 1, 2], &[6, 1, 1]).interleave(Interleave::Bytes16).store(0)),
        ("add_ragged", tile(U32, &[21, 20], &[16, 9], &[12, 0]).store(1)),
        ("first_step", tile(U16, &[80, 40], &[32, 6], &[8, 3]).steps(&[2, 1])),
        ("swizzle_1d", tile(U16, &[80], &[32], &[8]).swizzle(Bytes128)),
        ("swizzle_3d_narrow", tile(U32, &[20, 9, 7], &[4, 5, 3], &[4, 6, 5]).swizzle(Bytes32).steps(&[1, 2, 1])),
        ("interleave_16_swizzled", tile(F16, &[12, 5, 4], &[8, 1, 4], &[1, 1, 0]).interleave(Interleave::Bytes16).swizzle(Bytes64)),
        ("interleave_32_plain", tile(F16, &[20, 5, 3], &[8, 1, 2], &[2, 1, 0]).interleave(Interleave::Bytes32)),
        ("im2col_narrow", image(&[0, 0], &[0, 0], &[0, 2, 1, 2], &[0, 0]).swizzle(Bytes128)),
        ("im2col_image_step", image(&[0, 0], &[0, 0], &[0, 2, 1, 0], &[0, 0]).steps(&[1, 1, 1, 2])),
        ("store_steps", tile(U32, &[20, 9, 7], &[8, 5, 3], &[4, 1, 2]).steps(&[1, 2, 1]).store(0)),
        ("store_im2col", image(&[0, 0], &[0, 0], &[8, 2, 1, 0], &[]).store(0)),
        ("store_tf32", tile(Tf32, &[40, 20], &[32, 9], &[0, 0]).store(0)),
        ("min_i32", tile(I32, &[40, 20], &[32, 9], &[0, 0]).store(2)),
        ("min_f16", tile(F16, &[40, 20], &[32, 9], &[0, 0]).store(2)),
        ("xor_u32", tile(U32, &[40, 20], &[32, 9], &[0, 0]).store(3)),
    ].map(|(name, copy)| (name.to_owned(), copy)).into();
    for element in [F16, Bf16, F32, F32Ftz, Tf32, Tf32Ftz, F64] {
        all.push((format!("fill_{element:?}"), tile(element, &[40, 20], &[32, 16], &[16, 8]).nan()));
        all.push((format!("add_{element:?}"), tile(element, &[40, 20], &[32, 16], &[0, 0]).store(1)));
    }
    all
}

/// Two bf16 matrices in [-2, 2], each `size` square.
fn factors(size: usize) -> [Vec<u16>; 2] {
    let words = input();
    let element = |index: usize| (words[index % 65521] & 0x81FF | 0x3E00) as u16;
    [0, 12345].map(|start| (start..start + size * size).map(element).collect())
}

pub fn gemm(module: &Module, size: usize) -> Result<Vec<u32>> {
    let (device, [a, b]) = (module.device(), factors(size));
    let (a, b, c) = (
        device.upload(&a)?,
        device.upload(&b)?,
        device.zeros(size * size)?,
    );
    let map = |buffer, rows| {
        device.tensor_map(&tiled(
            buffer,
            Element::Bf16,
            &[size as u64; 2],
            &[64, rows],
            Swizzle::Bytes128,
        )?)
    };
    let (maps, side) = (
        [map(&a, 128)?.to_bytes(), map(&b, 32)?.to_bytes()],
        size as u32,
    );
    let launch = Launch::new([side / 128, side / 64, 1], 288).shared_bytes(3 * 24576 + 48);
    let arguments = [
        &maps[0][..],
        &maps[1],
        &c.address().to_le_bytes(),
        &side.to_le_bytes(),
        &side.to_le_bytes(),
    ];
    // SAFETY: the sizes agree.
    unsafe { module.launch("gemm", launch, &arguments) }?;
    c.to_vec()
}

#[test]
fn a_pipelined_gemm_multiplies() {
    let size = 512;
    let c = gemm(&emulator(0, true).load(TENSORS.ptx()).unwrap(), size).unwrap();
    let [a, b] = factors(size);
    let row = |matrix: &[u16], row: usize| -> Vec<f64> {
        let elements = matrix[row * size..][..size].iter();
        elements
            .map(|&bits| f32::from_bits(u32::from(bits) << 16).into())
            .collect()
    };
    for index in (0..size * size).step_by(97) {
        let exact: f64 = row(&a, index / size)
            .iter()
            .zip(row(&b, index % size))
            .map(|(a, b)| a * b)
            .sum();
        assert!(
            (f64::from(f32::from_bits(c[index])) - exact).abs() < 1e-3,
            "element {index}"
        );
    }
}
