//! `wgmma`: its products, dense or sparse, and the instructions around them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use ptx_schema::instruction::{Mnemonic, Register, embedded};

use super::exact::{Matrix, Part, Product, immediate, position};
use super::fragment::{Fragment, Sparsity, multiply};
use super::tile::Tile;
use super::trials::Trials;
use crate::input::{REGIMES, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

const THREADS: usize = 128;

/// Matrices that many variants share, each made once.
type Shared<K> = LazyLock<Mutex<HashMap<K, Arc<OnceLock<Arc<Matrix>>>>>>;

fn once<K: Eq + Hash>(made: &Shared<K>, key: K, make: impl FnOnce() -> Matrix) -> Arc<Matrix> {
    let mut made = made.lock().expect("nothing panics under the lock");
    let slot = made.entry(key).or_default().clone();
    drop(made);
    slot.get_or_init(|| make().into()).clone()
}

/// All that decides `A * B` in the exact trial. A narrower product is the left part of a wider.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Factors {
    product: Product,
    sparsity: Option<Sparsity>,
    /// Nothing if A is in registers.
    a: Option<Tile>,
    b: Tile,
}

impl Factors {
    fn of(form: &Form, product: Product) -> Self {
        let sparsity = Sparsity::of(form, &product);
        let tile =
            |part, depth, flag| Tile::new(part, depth, immediate(form, flag) == Some(1), product.n);
        let stored = product.k / if sparsity.is_some() { 2 } else { 1 };
        Self {
            product: Product {
                n: product.n.next_multiple_of(64),
                ..product
            },
            sparsity,
            a: position(form, "a_descriptor").map(|_| tile(product.a, stored, "transpose_a")),
            b: tile(product.b, product.k, "transpose_b"),
        }
    }

    fn multiply(self) -> Arc<Matrix> {
        static MADE: Shared<Factors> = LazyLock::new(Mutex::default);
        let Product { m, n, a, .. } = self.product;
        once(&MADE, self, || {
            let a = match self.a {
                Some(tile) => tile.read(m),
                None => Fragment::A(a.packed()).gather(a, 4, THREADS),
            };
            multiply(&self.product, self.sparsity, &a, &self.b.read(n))
        })
    }
}

/// The widest accumulator of the exact trial.
fn addend(part: Part) -> Arc<Matrix> {
    static MADE: Shared<Part> = LazyLock::new(Mutex::default);
    once(&MADE, part, || {
        Fragment::Sum.gather(part, 64 * 256 / THREADS / part.packed(), THREADS)
    })
}

/// A descriptor with any swizzle and offsets that keep `lines` lines inside an image.
fn descriptor(lines: u64, random: &mut Random) -> u64 {
    let unit = random.pick(&[16, 128, 128]);
    let mut up_to = |bytes: u64| random.below(bytes / unit + 1) * unit / 16;
    let reach = (10_240 / (lines / 8)).min(1024);
    let addresses = up_to(1024) | up_to(reach) << 16 | up_to(reach) << 32;
    addresses | (random.below(2) * random.below(8)) << 49 | random.below(4) << 62
}

/// Adds the address of `image` to the descriptor in `register`.
fn point(kernel: &mut Kernel, register: &str, image: &str) {
    kernel.line(format_args!(
        "bfe.u32 word, {image}, 4, 14; cvt.u64.u32 at, word; add.u64 {register}, {register}, at;"
    ));
}

fn register(form: &Form, name: &str) -> String {
    form.register(position(form, name).expect("the product has this operand"))
}

pub fn product(form: &Form) -> Case {
    let product = Product::of(form);
    // The narrowest width tries every regime three times, and each of the others tries one.
    let trials = Trials {
        count: if product.n == 8 { 3 * REGIMES.len() } else { 1 },
        threads: THREADS,
        first_regime: product.n / 8 % REGIMES.len(),
    };
    let (mut kernel, factors) = (trials.kernel(), Factors::of(form, product));
    let random = &mut Random::new(&form.name());
    trials.load_fragments(&mut kernel, form, &product);
    for (name, tile, part, lines) in [
        ("a_descriptor", factors.a, product.a, product.m),
        ("b_descriptor", Some(factors.b), product.b, product.n),
    ] {
        let Some(tile) = tile else { continue };
        let (register, image) = (register(form, name), format!("{name}_image"));
        trials.stage(&mut kernel, &image, part.content);
        kernel.line(format_args!(
            "selp.b64 {register}, {:#x}, {:#x}, {};",
            tile.descriptor(),
            descriptor(lines as u64, random),
            Trials::IS_EXACT
        ));
        point(&mut kernel, &register, &image);
    }
    let replacing_block = random.below(trials.count.max(6) as u64) as usize;
    kernel.line(format_args!(
        "setp.ne.u32 {}, block, {replacing_block}; fence.proxy.async; bar.sync 0;",
        register(form, "accumulate")
    ));
    kernel.call(form);

    let scale = |name| immediate(form, name).unwrap_or(1);
    let scale_ab = scale("scale_a") * scale("scale_b");
    let scale_c = i32::from(replacing_block != trials.count);
    let (ab, c) = (factors.multiply(), addend(product.c));
    let (ab, c, d) = (&ab[..], &c[..], (product.d, Fragment::Sum));
    trials.expect(&mut kernel, form, d, |(row, column)| {
        scale_ab * ab[row][column] + scale_c * c[row][column]
    });
    kernel.finish("")
}

/// A product of all ones, which shows an accumulator that is read while in flight. `form` is that
/// product, or the fence, commit or wait around it; any other has no such case.
pub fn on_ones(form: &Form) -> Vec<Case> {
    const PRODUCT: &str = "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16";
    let [fence, commit, wait] = Form::AROUND_PRODUCT;
    match form.variant.mnemonic.as_str() {
        PRODUCT if position(form, "a_descriptor").is_some() => {
            vec![ones(form, |kernel, product| kernel.call(product))]
        }
        mnemonic if Form::AROUND_PRODUCT.contains(&mnemonic) => {
            let product = Form::new(&embedded::find(&Mnemonic::new(PRODUCT))[0]);
            let pending = if mnemonic == wait { 0..3 } else { 0..1 };
            let case = |pending: usize| {
                ones(&product, |kernel, product| {
                    declare_operands(kernel, product);
                    let bare = product.bare();
                    let bare = bare.trim_end_matches(';');
                    // Empty groups follow the product's, and only they may still be pending.
                    let commits = std::iter::repeat_n(commit, 1 + pending);
                    for step in [fence, bare].into_iter().chain(commits).chain([wait]) {
                        match (step == mnemonic, step == wait) {
                            (true, true) => kernel.call(&form.clone().with(0, pending)),
                            (true, false) => kernel.call(form),
                            (false, true) => kernel.line(format_args!("{wait} {pending};")),
                            (false, false) => kernel.line(format_args!("{step};")),
                        }
                    }
                })
            };
            pending.map(case).collect()
        }
        _ => Vec::new(),
    }
}

/// Declares the registers of a product that is scaffolding.
fn declare_operands(kernel: &mut Kernel, product: &Form) {
    for (at, operand) in product.variant.operands.iter().enumerate() {
        if let Some((register, count)) = operand.registers() {
            let stem = Form::stem(at, register);
            kernel.declare(format_args!(".reg .{} {stem}<{count}>;", register.name()));
        }
    }
}

fn ones(product: &Form, run: impl FnOnce(&mut Kernel, &Form)) -> Case {
    let (mut kernel, half) = (Kernel::new(1, THREADS), Product::of(product).a);
    kernel.shared("ones", 16 * THREADS);
    kernel.line(format_args!(
        "mad.lo.u32 word, thread, 16, ones; st.shared.v4.b32 [word], {{{0}, {0}, {0}, {0}}};",
        0x1_0001 * half.element().encode(1)
    ));
    for name in ["a_descriptor", "b_descriptor"] {
        let (register, unswizzled) = (register(product, name), Tile::new(half, 16, false, 256));
        let descriptor = unswizzled.descriptor();
        kernel.line(format_args!("mov.b64 {register}, {descriptor:#x};"));
        point(&mut kernel, &register, "ones");
    }
    let sums = product.registers(0);
    for sum in &sums {
        kernel.line(format_args!("mov.b32 {sum}, 0;"));
    }
    kernel.line(format_args!(
        "mov.pred {}, 1; fence.proxy.async; bar.sync 0;",
        register(product, "accumulate")
    ));
    // Both scales are −1, and cancel.
    run(&mut kernel, product);
    let offset = kernel.store(&sums, Register::B32);
    kernel.expect("D", offset, 16f32.to_le_bytes().repeat(64 * 64));
    kernel.finish("all ones")
}
