//! A kernel that fills tensor and shared memory, makes one call, and outputs all of tensor memory.

use ptx_schema::instruction::{Kind, Space};

use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// The lanes of tensor memory, and the threads of a block.
pub const LANES: usize = 128;

/// One block's tensor memory, by columns.
pub type Cells = Vec<[u32; LANES]>;

/// Its scaffolding has these registers: `tensor` is the address of the allocation, `own` that of
/// the warp's first lane in it, and `origin` what a descriptor needs to count from `matrices`.
pub struct TensorKernel<'a> {
    pub kernel: Kernel,
    form: &'a Form,
    blocks: usize,
    columns: usize,
}

/// The blocks that `form` works on.
pub fn blocks(form: &Form) -> usize {
    1 + usize::from(form.has("cta_group::2"))
}

/// Memory is freed with `.exclusive` just if it was allocated so.
fn exclusive(form: &Form) -> &'static str {
    if form.has("exclusive") {
        ".exclusive"
    } else {
        ""
    }
}

/// So many columns of noise for each block.
pub fn noise(form: &Form, columns: usize, random: &mut Random) -> Vec<Cells> {
    let mut column = |_| std::array::from_fn(|_| random.bits() as u32);
    let block = |_| (0..columns).map(&mut column).collect();
    (0..blocks(form)).map(block).collect()
}

/// At least so many bytes of noise for each block's shared memory.
pub fn shared_noise(form: &Form, bytes: usize, random: &mut Random) -> Vec<Vec<u8>> {
    let words = bytes.next_multiple_of(16 * LANES) / 8;
    let block = |_| {
        (0..words)
            .flat_map(|_| random.bits().to_le_bytes())
            .collect()
    };
    (0..blocks(form)).map(block).collect()
}

fn bytes(cells: &[Cells]) -> Vec<u8> {
    let words = cells.iter().flat_map(|block| block.as_flattened());
    words.flat_map(|word| word.to_le_bytes()).collect()
}

impl<'a> TensorKernel<'a> {
    /// Starts a kernel whose blocks have these `cells`, and this `shared` memory if any.
    pub fn new(form: &'a Form, cells: &[Cells], shared: &[Vec<u8>]) -> Self {
        let (blocks, columns) = (blocks(form), cells[0].len());
        let mut kernel = Kernel::new(blocks, LANES);
        kernel.trial.shape.cluster = (blocks == 2).then_some([2, 1, 1]);
        kernel.declare(".reg .b32 tensor, own, slot, barrier; .reg .b64 origin;");
        kernel.declare(".reg .pred is_first_warp, issues; .shared .align 8 .b8 control[16];");
        kernel.line("mov.u32 barrier, control; add.u32 slot, barrier, 8;");
        kernel.line("setp.lt.u32 is_first_warp, thread, 32; setp.eq.u32 issues, index, 0;");
        kernel.line("setp.eq.u32 more, thread, 0; @more mbarrier.init.shared.b64 [barrier], 1;");
        if let [first, ..] = shared {
            let buffer = kernel.input(Input::Bytes(shared.concat()));
            kernel.shared("matrices", first.len());
            kernel.copy(&buffer, "matrices", first.len(), true);
            kernel.line("bfe.u32 word, matrices, 4, 14; cvt.u64.u32 origin, word;");
        }
        let mut this = Self {
            kernel,
            form,
            blocks,
            columns,
        };
        let (size, exclusive) = (columns.to_string(), exclusive(form));
        let alloc = format!(
            "alloc{exclusive}.cta_group::{blocks}.sync.aligned.shared::cta.b32 [slot], {size}"
        );
        this.step_in("is_first_warp", &alloc, &["slot", &size]);
        let relinquish = format!("relinquish_alloc_permit.cta_group::{blocks}.sync.aligned");
        this.step_in("is_first_warp", &relinquish, &[]);
        this.synchronise();
        this.kernel
            .line("ld.shared.b32 tensor, [slot]; and.b32 own, thread, 96;");
        this.kernel
            .line("shl.b32 own, own, 16; add.u32 own, own, tensor;");
        let buffer = this.kernel.input(Input::Bytes(bytes(cells)));
        let store =
            "ld.global.b32 value, [at]; tcgen05.st.sync.aligned.32x32b.x1.b32 [cell], {value};";
        this.each_column((&buffer, 0), store);
        this.step("wait::st.sync.aligned", &[]);
        this.synchronise();
        this
    }

    /// Has each thread run `body` for each column, with `cell` and `at` pointing at its own.
    fn each_column(&mut self, (buffer, offset): (&str, usize), body: &str) {
        let columns = self.columns;
        self.kernel.line(format_args!(
            "{{ .reg .b32 cell, value, column; mov.u32 column, 0;
next: mad.lo.u32 word, block, {columns}, column; mad.lo.u32 word, word, {LANES}, thread;
mad.wide.u32 at, word, 4, {buffer}; add.u64 at, at, {offset}; add.u32 cell, own, column;
{body}
add.u32 column, column, 1; setp.lt.u32 more, column, {columns}; @more bra next; }}"
        ));
    }

    /// One instruction of the scaffolding, or the form with these 32-bit `sources` if it is that.
    fn step(&mut self, text: &str, sources: &[&str]) {
        let name = text.split('.').next().expect("it has a name");
        if !self.form.has(name) {
            return self.kernel.line(format_args!("tcgen05.{text};"));
        }
        for ((at, operand), source) in self.form.sources().zip(sources) {
            let to = self.form.register(at);
            self.kernel.line(match operand.kind {
                Kind::Address(Space::Generic) => {
                    format!("cvt.u64.u32 {to}, {source}; cvta.shared.u64 {to}, {to};")
                }
                _ if to.contains("b16") => format!("mov.b16 {to}, {source};"),
                _ => format!("mov.b32 {to}, {source};"),
            });
        }
        self.kernel.call(self.form);
    }

    fn step_in(&mut self, predicate: &str, text: &str, sources: &[&str]) {
        let outer = std::mem::take(&mut self.kernel.program.steps);
        self.step(text, sources);
        let steps = std::mem::replace(&mut self.kernel.program.steps, outer);
        let step = crate::Step::When(predicate.to_owned(), steps);
        self.kernel.program.steps.push(step);
    }

    fn synchronise(&mut self) {
        self.step("fence::before_thread_sync", &[]);
        self.kernel.line(match self.blocks {
            1 => "fence.proxy.async; barrier.sync 0;",
            _ => "fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;",
        });
        self.step("fence::after_thread_sync", &[]);
    }

    /// Has one thread start `text`, or the form if it is that.
    pub fn issue(&mut self, text: &str, sources: &[&str]) {
        self.step_in("issues", text, sources);
    }

    /// Waits for what the issuing thread has started. With a multicast, every block waits.
    pub fn commit(&mut self) {
        let (blocks, mask) = (self.blocks, ((1 << self.blocks) - 1).to_string());
        let commit =
            format!("commit.cta_group::{blocks}.mbarrier::arrive::one.shared::cluster.b64");
        self.issue(&format!("{commit} [barrier]"), &["barrier", &mask]);
        let waiters = if self.form.has_prefix("multicast::") {
            blocks
        } else {
            1
        };
        self.wait(waiters, 0);
        // That commit told only of the reads of A.
        if self.form.has_prefix("sync_restrict::") {
            self.kernel
                .line(format_args!("@issues tcgen05.{commit} [barrier];"));
            self.wait(1, 1);
        }
    }

    /// Has the first `waiters` blocks wait for a phase, and then the rest for them.
    fn wait(&mut self, waiters: usize, parity: u32) {
        self.kernel.line(format_args!(
            "{{ setp.ge.u32 more, block, {waiters}; @more bra done;
poll: mbarrier.try_wait.parity.shared.b64 more, [barrier], {parity}; @!more bra poll;
done: }}"
        ));
        self.synchronise();
    }

    /// Outputs tensor memory, which should hold `cells`, and frees it.
    pub fn finish(mut self, cells: &[Cells]) -> Case {
        let expected = bytes(cells);
        let offset = self.kernel.reserve(expected.len());
        let load =
            "tcgen05.ld.sync.aligned.32x32b.x1.b32 {value}, [cell]; st.global.b32 [at], value;";
        self.each_column(("out", offset), load);
        self.kernel
            .expect("tensor memory, by columns,", offset, expected);
        self.step("wait::ld.sync.aligned", &[]);
        self.synchronise();
        let (blocks, size) = (self.blocks, self.columns.to_string());
        let exclusive = exclusive(self.form);
        let dealloc =
            format!("dealloc{exclusive}.cta_group::{blocks}.sync.aligned.b32 tensor, {size}");
        self.step_in("is_first_warp", &dealloc, &["tensor", &size]);
        self.kernel.finish("")
    }
}
