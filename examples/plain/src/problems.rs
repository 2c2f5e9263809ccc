//! The inputs of each kernel, and its two launches.

use std::array::from_fn;

use anyhow::Result;
use fastrand::Rng;
use glam::{Vec2, Vec3};
use plain_kernels::integers::Modulus;
use plain_kernels::particles::Body;
use plain_kernels::pictures::{Figure, Sphere};
use plain_kernels::signals::{Complex, POINTS};
use plain_kernels::sparse::{CsrArgs, UNSEEN};
use ptx_host::{Buffer, Launch};
use ptx_sys::DeviceCopy;

use crate::duel::Agreement::{Exact, Mostly, Rounded};
use crate::duel::{Agreement, Duel, Rivals, Twin};

/// Makes a problem.
pub type New = fn(&Rivals) -> Problem<'_>;
type Problem<'a> = Result<Box<dyn Duel + 'a>>;

/// Each problem, with its title at the size that is timed.
pub const PROBLEMS: [(&str, New); 20] = [
    ("Hotspot, 5000×5000", hotspot),
    ("Jacobi in 3D, 300³", jacobi),
    ("7×7 convolution, 3000×3000", convolution),
    ("3×3 median, 6000×6000", median),
    ("Matrix product, 1000³", matmul),
    ("Tiled matrix product, 1500³", tiled_matmul),
    ("k-means, 10⁶ points, 32 centres, 10 features", k_means),
    ("n-body, 67584 bodies", n_body),
    ("Lennard-Jones, 10⁶ atoms, 48 neighbours", lennard_jones),
    ("Monte Carlo, 10⁶ paths of 100 steps", monte_carlo),
    ("SpMV, 2×10⁶ rows of 0 to 31", spmv),
    ("A step of BFS, 4×10⁶ nodes", bfs),
    ("Binary search, 10⁷ queries in 10⁶", search),
    ("FFT, 40000 of 512 points", fft),
    ("RoPE, 8000×32×128", rope),
    ("SHA-256, 10⁶ messages of 256 bytes", sha256),
    ("256-bit Montgomery, 10⁶ × 32 squarings", montgomery),
    ("Mandelbrot, 3000×3000", mandelbrot),
    ("Distance field, 2000×2000, 64 figures", distance_field),
    ("Path tracer on `glam`, 1000×1000", path_tracer),
];

const CLOSE: Agreement = Rounded(1e-5);

/// A twin's launch: its name, its shape or its number of threads, and all arguments but the output.
macro_rules! twin {
    ($name:ident over $threads:expr, $($argument:expr),*) => {
        twin!($name as Launch::for_elements($threads), $($argument),*)
    };
    ($name:ident as $launch:expr, $($argument:expr),*) => {
        // SAFETY: each problem lists its twin's parameters, and moves its buffers into the duel.
        unsafe { Twin::new(stringify!($name), $launch, &[$(&$argument),*]) }
    };
}

impl Rivals {
    /// So many values of the index and a generator, the same for each `seed`.
    fn random<T: DeviceCopy>(
        &self,
        seed: u64,
        length: usize,
        mut value: impl FnMut(usize, &mut Rng) -> T,
    ) -> Result<Buffer<T>> {
        let mut rng = Rng::with_seed(seed);
        let values: Vec<T> = (0..length).map(|i| value(i, &mut rng)).collect();
        Ok(self.device().upload(&values)?)
    }

    fn floats(&self, seed: u64, length: usize) -> Result<Buffer<f32>> {
        self.random(seed, length, |_, rng| signed(rng))
    }

    fn complex(&self, length: usize) -> Result<Buffer<Complex>> {
        self.random(1, length, |_, rng| Complex(signed(rng), signed(rng)))
    }

    /// The starts and columns of rows with fewer than `most` entries, near the diagonal.
    fn graph(&self, rows: usize, most: usize) -> Result<[Buffer<u32>; 2]> {
        let (mut rng, mut starts, mut columns) = (Rng::with_seed(1), vec![0], Vec::new());
        for row in 0..rows {
            let count = rng.usize(..most);
            columns.extend((0..count).map(|_| near(row, rows, &mut rng)));
            starts.push(columns.len() as u32);
        }
        Ok([
            self.device().upload(&starts)?,
            self.device().upload(&columns)?,
        ])
    }
}

/// A number from −1 to 1.
fn signed(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

fn point(rng: &mut Rng) -> Vec3 {
    Vec3::from_array(from_fn(|_| signed(rng)))
}

fn near(index: usize, count: usize, rng: &mut Rng) -> u32 {
    ((index + rng.usize(1..2000)) % count) as u32
}

fn each(count: usize) -> Launch {
    Launch::for_elements(count)
}

fn hotspot(r: &Rivals) -> Problem<'_> {
    let [rows, columns] = r.choose([5000; 2], [9, 31]);
    let n = rows * columns;
    let (heat, power) = (r.floats(1, n)?, r.floats(2, n)?);
    let twin = twin!(hotspot over n, heat, power, rows, columns);
    r.duel(n, CLOSE, twin, move |k, out| {
        k.hotspot(each(n), &heat, &power, rows, columns, out)
    })
}

fn jacobi(r: &Rivals) -> Problem<'_> {
    let shape @ [planes, rows, columns] = r.choose([300usize; 3], [3, 9, 35]);
    let u = r.floats(1, planes * rows * columns)?;
    let grid = [columns.div_ceil(32), rows.div_ceil(8), planes].map(|side| side as u32);
    let twin = twin!(jacobi as Launch::new(grid, [32, 8]), u, planes, rows, columns);
    r.duel(u.len(), CLOSE, twin, move |k, out| {
        k.jacobi(Launch::auto(), (&u, shape), (out, shape))
    })
}

fn convolution(r: &Rivals) -> Problem<'_> {
    let (width, side) = (r.choose(3000usize, 15), 7);
    let (image, filter) = (r.floats(1, width * width)?, r.floats(2, side * side)?);
    let n = (width - side + 1).pow(2);
    let twin = twin!(convolution over n, image, width, filter, side, n);
    r.duel(n, CLOSE, twin, move |k, out| {
        k.convolution(each(n), &image, width, &filter, side, out)
    })
}

fn median(r: &Rivals) -> Problem<'_> {
    let shape @ [rows, columns] = r.choose([6000usize; 2], [9, 36]);
    let image = r.random(1, rows * columns, |_, rng| rng.u8(..))?;
    let grid = [columns.div_ceil(32) as u32, rows.div_ceil(8) as u32];
    let twin = twin!(median as Launch::new(grid, [32, 8]), image, rows, columns);
    r.duel(image.len(), Exact, twin, move |k, out| {
        k.median(Launch::auto(), (&image, shape), (out, shape))
    })
}

fn matmul(r: &Rivals) -> Problem<'_> {
    let n = r.choose(1000, 11);
    let (a, b) = (r.floats(1, n * n)?, r.floats(2, n * n)?);
    let twin = twin!(matmul over n * n, a, b, n);
    r.duel(n * n, CLOSE, twin, move |k, out| {
        k.matmul(each(n * n), &a, &b, n, out)
    })
}

fn tiled_matmul(r: &Rivals) -> Problem<'_> {
    let n = r.choose(1500usize, 19);
    let (a, b) = (r.floats(1, n * n)?, r.floats(2, n * n)?);
    let twin = twin!(tiled_matmul as Launch::new([n.div_ceil(16) as u32; 2], [16, 16]), a, b, n);
    r.duel(n * n, CLOSE, twin, move |k, out| {
        k.tiled_matmul(Launch::auto(), (&a, [n, n]), (&b, [n, n]), (out, [n, n]))
    })
}

fn k_means(r: &Rivals) -> Problem<'_> {
    let [n, clusters, features] = r.choose([1_000_000, 32, 10], [70, 5, 10]);
    let (points, centres) = (
        r.floats(1, n * features)?,
        r.floats(2, clusters * features)?,
    );
    let twin = twin!(k_means over n, points, centres, clusters, features, n);
    r.duel(n, Mostly, twin, move |k, out| {
        k.k_means(each(n), &points, &centres, features, out)
    })
}

fn n_body(r: &Rivals) -> Problem<'_> {
    let n = r.choose(67_584, 37);
    let bodies = r.random(1, n, |_, rng| Body {
        position: point(rng),
        mass: rng.f32(),
    })?;
    let twin = twin!(n_body over n, bodies, n);
    r.duel(n, Rounded(1e-4), twin, move |k, out| {
        k.n_body(each(n), &bodies, out)
    })
}

fn lennard_jones(r: &Rivals) -> Problem<'_> {
    let [n, count] = r.choose([1_000_000, 48], [70, 7]);
    let atoms = r.random(1, n, |_, rng| 2.0 * point(rng))?;
    let neighbours = r.random(2, n * count, |i, rng| near(i % n, n, rng))?;
    let twin = twin!(lennard_jones over n, atoms, n, neighbours, count);
    r.duel(n, Rounded(1e-4), twin, move |k, out| {
        k.lennard_jones(each(n), &atoms, &neighbours, count, out)
    })
}

fn monte_carlo(r: &Rivals) -> Problem<'_> {
    let ([n, steps], drift, volatility) = (r.choose([1_000_000, 100], [40, 5]), 1e-4f32, 0.02f32);
    let twin = twin!(monte_carlo over n, steps, [drift], [volatility], n);
    r.duel(n, Rounded(1e-4), twin, move |k, out| {
        k.monte_carlo(each(n), steps as u32, drift, volatility, out)
    })
}

fn spmv(r: &Rivals) -> Problem<'_> {
    let n = r.choose(2_000_000, 70);
    let [starts, columns] = r.graph(n, 32)?;
    let (values, x) = (r.floats(2, columns.len())?, r.floats(3, n)?);
    let twin = twin!(spmv over n, starts, columns, values, x, n);
    r.duel(n, CLOSE, twin, move |k, out| {
        k.spmv(
            each(n),
            CsrArgs {
                starts: &starts,
                columns: &columns,
                values: &values,
            },
            &x,
            out,
        )
    })
}

fn bfs(r: &Rivals) -> Problem<'_> {
    let n = r.choose(4_000_000, 70);
    let [starts, edges] = r.graph(n, 16)?;
    let levels = r.random(2, n, |_, rng| [0, 1, UNSEEN][rng.usize(..3)])?;
    let twin = twin!(bfs over n, starts, edges, levels, 1, n);
    r.duel(n, Exact, twin, move |k, out| {
        k.bfs(each(n), &starts, &edges, &levels, 1, out)
    })
}

fn search(r: &Rivals) -> Problem<'_> {
    let [n, length] = r.choose([10_000_000, 1_000_000], [70, 100]);
    let sorted = r.random(1, length, |i, rng| 100 * i as u32 + rng.u32(..100))?;
    let queries = r.random(2, n, |_, rng| rng.u32(..100 * length as u32))?;
    let twin = twin!(search over n, sorted, length, queries, n);
    r.duel(n, Exact, twin, move |k, out| {
        k.search(each(n), &sorted, &queries, out)
    })
}

fn fft(r: &Rivals) -> Problem<'_> {
    let count = r.choose(40_000, 2);
    let signals = r.complex(count * POINTS)?;
    let twin = twin!(fft as Launch::new(count as u32, 256), signals);
    r.duel(signals.len(), CLOSE, twin, move |k, out| {
        k.fft(Launch::auto(), &signals, out)
    })
}

fn rope(r: &Rivals) -> Problem<'_> {
    let [tokens, heads, pairs] = r.choose([8000, 32, 64], [5, 3, 6]);
    let n = tokens * heads * pairs;
    let x = r.complex(n)?;
    let twin = twin!(rope over n, x, heads, pairs, n);
    r.duel(n, CLOSE, twin, move |k, out| {
        k.rope(each(n), &x, heads, pairs, out)
    })
}

fn sha256(r: &Rivals) -> Problem<'_> {
    let [n, blocks] = r.choose([1_000_000, 4], [9, 2]);
    let messages = r.random(1, n * blocks, |_, rng| from_fn::<_, 16, _>(|_| rng.u32(..)))?;
    let twin = twin!(sha256 over n, messages, blocks, n);
    r.duel(n, Exact, twin, move |k, out| {
        k.sha256(each(n), &messages, blocks, out)
    })
}

fn montgomery(r: &Rivals) -> Problem<'_> {
    let [n, squarings] = r.choose([1_000_000, 32], [9, 3]);
    // 2²⁵⁵ − 19. Each of Newton's steps doubles the right bits of the inverse.
    let limbs @ [a, b, c, d] = [u64::MAX - 18, u64::MAX, u64::MAX, u64::MAX >> 1];
    let newton = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(a.wrapping_mul(x)));
    let inverse = (0..6).fold(1, newton).wrapping_neg();
    let numbers = r.random(1, n, |_, rng| limbs.map(|limb| rng.u64(..limb)))?;
    let twin = twin!(montgomery over n, numbers, [a, b, c, d, inverse], squarings, n);
    r.duel(n, Exact, twin, move |k, out| {
        k.montgomery(
            each(n),
            &numbers,
            Modulus { limbs, inverse },
            squarings as u32,
            out,
        )
    })
}

fn mandelbrot(r: &Rivals) -> Problem<'_> {
    let [side, limit] = r.choose([3000, 256], [11, 20]);
    let n = side * side;
    let twin = twin!(mandelbrot over n, side, limit);
    r.duel(n, Mostly, twin, move |k, out| {
        k.mandelbrot(each(n), side, limit, out)
    })
}

fn distance_field(r: &Rivals) -> Problem<'_> {
    let [side, count] = r.choose([2000, 64], [9, 7]);
    let figures = r.random(1, count, |i, rng| {
        let (at, size) = (point(rng).truncate(), Vec2::new(rng.f32(), rng.f32()) / 8.0);
        [
            Figure::Circle(at, size.x),
            Figure::Rectangle(at, size),
            Figure::Segment(at, at + size),
        ][i % 3]
    })?;
    let n = side * side;
    let twin = twin!(distance_field over n, figures, count, side);
    r.duel(n, CLOSE, twin, move |k, out| {
        k.distance_field(each(n), &figures, side, out)
    })
}

fn path_tracer(r: &Rivals) -> Problem<'_> {
    let [side, count, samples] = r.choose([1000, 24, 4], [8, 9, 2]);
    let spheres = r.random(1, count, |_, rng| Sphere {
        centre: 3.0 * point(rng) + 6.0 * Vec3::Z,
        radius: 0.5 + rng.f32(),
        albedo: point(rng).abs(),
    })?;
    let n = side * side;
    let twin = twin!(path_tracer over n, spheres, count, side, samples);
    r.duel(n, Mostly, twin, move |k, out| {
        k.path_tracer(each(n), &spheres, side, samples as u32, out)
    })
}
