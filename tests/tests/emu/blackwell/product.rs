//! Runs one `tcgen05` instruction on given shared and tensor memory.

use ptx_host::emulator::{Emulator, Error, Launch};

/// The columns of tensor memory, of which D has the first.
pub const COLUMNS: usize = 32;
/// The columns at which the scales of A and of B start.
pub const SCALES: [usize; 2] = [16, 20];
/// The instruction descriptor's bits for 128 rows and 8 columns.
pub const M128_N8: u32 = 8 << 24 | 1 << 17;
pub const F32_SUMS: u32 = 1 << 4;

const SHARED_BYTES: usize = 32 << 10;
const B_START: usize = 24 << 10;
/// Of a matrix with no swizzle, whose rows have their second 16 bytes 2048 further on.
pub const PLAIN: u64 = 0x0000_4008_0080_0000;

pub struct Memories {
    pub shared: Vec<u8>,
    /// By lanes.
    pub cells: Vec<[u32; COLUMNS]>,
    /// A's descriptor, counted from the start of `shared`.
    pub a: u64,
    pub target: &'static str,
}

impl Memories {
    /// Each of A's rows and B's columns has 32 bytes.
    pub fn new(a: &[Vec<u8>], b: &[Vec<u8>]) -> Self {
        let mut shared = vec![0; SHARED_BYTES];
        for (start, lines) in [(0, a), (B_START, b)] {
            for (line, bytes) in lines.iter().enumerate() {
                for (at, chunk) in bytes.chunks(16).enumerate() {
                    shared[start + 2048 * at + 16 * line..][..16].copy_from_slice(chunk);
                }
            }
        }
        let cells = vec![[0; COLUMNS]; 128];
        Self {
            shared,
            cells,
            a: PLAIN,
            target: "sm_100a",
        }
    }

    /// Tensor memory after `tcgen05.mma.cta_group::1.{kind}` has added to D so many `times`.
    pub fn multiply(&self, kind: &str, instruction: u32, times: usize) -> Vec<[u32; COLUMNS]> {
        let scales = match kind.contains("block_scale") {
            true => format!("[tensor+{}], [tensor+{}],", SCALES[0], SCALES[1]),
            false => String::new(),
        };
        let text = format!(
            "@first tcgen05.mma.cta_group::1.{kind} [tensor], a, b, {instruction}, {scales} first;\n"
        );
        self.run(&text.repeat(times))
    }

    /// Tensor memory after `text`, which has the registers `first`, `tensor`, `a` and `b`.
    pub fn run(&self, text: &str) -> Vec<[u32; COLUMNS]> {
        self.try_run(text).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn try_run(&self, text: &str) -> Result<Vec<[u32; COLUMNS]>, Error> {
        let registers = Vec::from_iter((0..COLUMNS).map(|at| format!("r{at}"))).join(", ");
        let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..COLUMNS).map(line));
        let load = each(&|at| format!("ld.global.b32 r{at}, [row+{}];", 4 * at));
        let store = each(&|at| format!("st.global.b32 [row+{}], r{at};", 4 * at));
        let (a, b) = (self.a, PLAIN + B_START as u64 / 16);
        let target = self.target;
        let ptx = format!(
            ".version 9.0 .target {target} .address_size 64
.entry run(.param .u64 image, .param .u64 cells) {{
.shared .align 1024 .b8 matrices[{SHARED_BYTES}]; .shared .align 8 .b8 control[16];
.reg .b32 thread, word, tensor, own, r<{COLUMNS}>; .reg .b64 a, b, row; .reg .pred first, p;
mov.u32 thread, %tid.x; setp.eq.u32 first, thread, 0; setp.lt.u32 p, thread, 32;
@p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [control+8], {COLUMNS};
@first mbarrier.init.shared.b64 [control], 1;
barrier.sync 0;
ld.param.u64 row, [image];
@first mbarrier.arrive.expect_tx.shared.b64 _, [control], {SHARED_BYTES};
@first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [matrices], [row], {SHARED_BYTES}, [control];
ld.shared.b32 tensor, [control+8]; and.b32 own, thread, 96; mad.lo.u32 own, own, 65536, tensor;
ld.param.u64 row, [cells]; mad.wide.u32 row, thread, 4 * {COLUMNS}, row; {load}
tcgen05.st.sync.aligned.32x32b.x{COLUMNS}.b32 [own], {{{registers}}}; tcgen05.wait::st.sync.aligned;
copied: mbarrier.try_wait.parity.shared.b64 p, [control], 0; @!p bra copied;
barrier.sync 0;
mov.u32 word, matrices; shr.u32 word, word, 4; cvt.u64.u32 a, word; add.u64 b, a, {b}; add.u64 a, a, {a};
{text}
@first tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [control];
done: mbarrier.try_wait.parity.shared.b64 p, [control], 1; @!p bra done;
tcgen05.ld.sync.aligned.32x32b.x{COLUMNS}.b32 {{{registers}}}, [own]; tcgen05.wait::ld.sync.aligned; {store}
barrier.sync 0; setp.lt.u32 p, thread, 32;
@p tcgen05.dealloc.cta_group::1.sync.aligned.b32 tensor, {COLUMNS};
}}"
        );
        let mut emulator = Emulator::default();
        let module = emulator.load(&ptx).unwrap();
        let mut cells = Vec::from_iter(
            self.cells
                .as_flattened()
                .iter()
                .flat_map(|word| word.to_le_bytes()),
        );
        let buffers = [&self.shared, &cells].map(|bytes| {
            let address = emulator.allocate(bytes.len()).unwrap();
            emulator.write(address, bytes).unwrap();
            address
        });
        let arguments = buffers.map(u64::to_le_bytes);
        let launch = Launch::new([1, 1, 1], [128, 1, 1]);
        emulator.launch(&module, "run", &launch, &[&arguments[0], &arguments[1]])?;
        emulator.read(buffers[1], &mut cells).unwrap();
        let words = Vec::from_iter(
            cells
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word)),
        );
        Ok(words.as_chunks().0.to_vec())
    }
}

/// The next state of the generator that the recordings and the model's script use.
pub fn next(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    *state
}
