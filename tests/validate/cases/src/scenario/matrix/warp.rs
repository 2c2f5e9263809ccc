//! `mma` and `mma.sp`.

use super::exact::{Part, Product, position, row_major};
use super::fragment::{Fragment, Sparsity, multiply};
use super::trials::Trials;
use crate::input::REGIMES;
use crate::{Case, Form};

/// The random trials of a warp's product.
pub const TRIALS: usize = 8 * REGIMES.len();

pub fn product(form: &Form) -> Case {
    let (trials, product) = (Trials::of_warps(TRIALS), Product::of(form));
    let mut kernel = trials.kernel();
    trials.load_fragments(&mut kernel, form, &product);
    kernel.call(form);

    let [a, b, c, d] = fragments(form, &product);
    let gather = |name, fragment: Fragment, part| {
        let at = position(form, name).expect("`mma` has A, B and C");
        fragment.gather(part, form.registers(at).len(), trials.threads)
    };
    let (a, b) = (gather("a", a, product.a), gather("b", b, product.b));
    let ab = multiply(&product, Sparsity::of(form, &product), &a, &b);
    let c = gather("c", c, product.c);
    trials.expect(&mut kernel, form, (product.d, d), |(row, column)| {
        ab[row][column] + c[row][column]
    });
    kernel.finish("")
}

/// The layouts of A, B, C and D.
fn fragments(form: &Form, product: &Product) -> [Fragment; 4] {
    if product.m == 8 && product.a.name == "f16" {
        let by_rows = row_major(form);
        let factor = |along_k| Fragment::QuarterFactor { along_k };
        let sum = |part: Part| Fragment::QuarterSum {
            is_half: part.name == "f16",
        };
        let (a, b) = (factor(by_rows[0]), factor(!by_rows[1]));
        return [a, b, sum(product.c), sum(product.d)];
    }
    let (a, b) = (product.a.packed(), product.b.packed());
    [Fragment::A(a), Fragment::B(b), Fragment::Sum, Fragment::Sum]
}
