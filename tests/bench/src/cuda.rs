//! The peers that nvcc compiles: the library of `peers.cu`, and the twins of examples.

use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use ptx_harness::Bundle;
use ptx_host::{Buffer, Device, Module};
use ptx_schema::Target;
use ptx_toolchain::{Nvcc, Ptxas, Tools, write_atomically};
use throughput::black_scholes::BlackScholes;
use throughput::smith_waterman::SmithWaterman;

use crate::gpu::Gpu;

const LIBRARY: &str = "peers.so";
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

fn nvcc(sources: &str) -> Result<Nvcc> {
    let tools = Tools::new();
    let nvcc = Nvcc::new(&tools, &tools.cuda()?, Target::SM_90A)?;
    Ok(nvcc.flags(["-O3"]).include(sources))
}

/// The PTX of the twins of an `example`, and its cubin by the ptxas that assembles the Rust kernels.
fn compile_twins(example: &str) -> Result<(String, Vec<u8>)> {
    let ptx = nvcc(&format!("{EXAMPLES}/{example}/twins"))?.ptx("#include \"all.cu\"")?;
    let cubin = Ptxas::new(&Tools::new().cuda()?, Target::SM_90A).assemble(&ptx)?;
    Ok((ptx, cubin))
}

/// The twins of an `example`: those of the `bundle`, or else new ones.
pub fn twins(device: &Device, example: &str, bundle: Option<&Bundle>) -> Result<Module> {
    let (ptx, cubin) = match bundle {
        Some(bundle) => (
            bundle.text(&format!("{example}.ptx"))?,
            bundle.get(&format!("{example}.cubin"))?,
        ),
        None => compile_twins(example)?,
    };
    Ok(device.load_with_cubin(&ptx, Some(&cubin))?)
}

fn compile() -> Result<Vec<u8>> {
    Ok(nvcc(SOURCES)?.shared_library("#include \"peers.cu\"")?)
}

/// Puts the library and the twins into `bundle`.
pub fn pack(bundle: &Bundle) -> Result<()> {
    for example in ["plain", "safe"] {
        let (ptx, cubin) = compile_twins(example)?;
        bundle.put(&format!("{example}.ptx"), ptx.as_bytes())?;
        bundle.put(&format!("{example}.cubin"), &cubin)?;
    }
    bundle.put(LIBRARY, &compile()?)
}

pub struct Peers(Library);

/// Calls a launcher of `peers.cu`, whose parameters have these types.
macro_rules! launch {
    ($peers:expr, $name:expr, $($argument:expr => $ty:ty),* $(,)?) => {{
        let launcher = $peers.0.get::<unsafe extern "C" fn($($ty),*) -> i32>($name)?;
        let code = launcher($($argument),*);
        ensure!(code == 0, "{} gave CUDA error {code}", $name);
    }};
}

impl Peers {
    /// Those of the bundle, or else new ones.
    pub fn get(gpu: &Gpu) -> Result<&'static Self> {
        static PEERS: OnceLock<Peers> = OnceLock::new();
        if let Some(peers) = PEERS.get() {
            return Ok(peers);
        }
        let scratch = tempfile::tempdir()?;
        let file = scratch.path().join(LIBRARY);
        let carried = gpu.bundle.as_ref().map(|bundle| bundle.get(LIBRARY));
        write_atomically(&file, carried.unwrap_or_else(compile)?)?;
        // SAFETY: loading it only registers its kernels.
        let library = unsafe { Library::new(&file) };
        let library = library.with_context(|| format!("cannot load {}", file.display()))?;
        Ok(PEERS.get_or_init(|| Peers(library)))
    }

    /// The version of `nvcc` or `cub`.
    pub fn version(&self, of: &str) -> Result<String> {
        // SAFETY: each is an array of three `int`.
        let [major, minor, patch] =
            unsafe { **self.0.get::<*const [i32; 3]>(format!("{of}_version"))? };
        Ok(format!("{major}.{minor}.{patch}"))
    }

    /// Queues the twin of the problem's kernel.
    pub fn black_scholes(&self, problem: &mut BlackScholes) -> Result<()> {
        let (blocks, threads) = problem.shape();
        // SAFETY: the buffers have these lengths, and are freed in the order of the default stream.
        unsafe {
            launch!(self, "launch_black_scholes",
                blocks => u32, threads => u32,
                problem.contracts.address() => u64, problem.contracts.len() => usize,
                problem.markets.address() => u64, problem.markets.len() => usize,
                problem.prices.address() => u64,
            );
        }
        Ok(())
    }

    /// Queues the twin of the problem's kernel.
    pub fn smith_waterman(&self, problem: &mut SmithWaterman) -> Result<()> {
        let (blocks, threads) = problem.shape();
        // SAFETY: as in `black_scholes`.
        unsafe {
            launch!(self, "launch_smith_waterman",
                blocks => u32, threads => u32,
                problem.query.as_ptr() => *const u32,
                problem.subjects.address() => u64, problem.subjects.len() => usize,
                problem.scores.address() => u64, problem.scores.len() => usize,
            );
        }
        Ok(())
    }

    /// Queues one of CUB's algorithms, and gives the bytes of workspace that it needs. With none, it
    /// only does that.
    pub fn cub(&self, workspace: Option<&mut Buffer<u8>>, work: Cub) -> Result<usize> {
        let (start, mut bytes) = workspace.map_or((0, 0), |w| (w.address(), w.len()));
        macro_rules! cub {
            ($name:literal, $has_room:expr, $input:ident, $($other:ident),*) => {{
                ensure!($has_room, "there is no room for the results");
                // SAFETY: as in `black_scholes`.
                unsafe {
                    launch!(self, concat!("launch_", $name),
                        start => u64, &raw mut bytes => *mut usize,
                        $input.address() => u64, i32::try_from($input.len())? => i32,
                        $($other.address() => u64,)*
                    );
                }
            }};
        }
        match work {
            Cub::Sum(x, total) => cub!("sum", total.len() == 1, x, total),
            Cub::ScanWords(x, y) => cub!("scan_u32", y.len() == x.len(), x, y),
            Cub::ScanFloats(x, y) => cub!("scan_f32", y.len() == x.len(), x, y),
            Cub::Select(x, y, n) => cub!("select", y.len() == x.len() && n.len() == 1, x, y, n),
            Cub::Histogram(x, counts) => cub!("histogram", counts.len() == 256, x, counts),
            Cub::Sort(x, y) => cub!("sort", y.len() == x.len(), x, y),
            Cub::SortPairs([x, v], [y, w]) => {
                cub!(
                    "sort_pairs",
                    [v.len(), y.len(), w.len()] == [x.len(); 3],
                    x,
                    y,
                    v,
                    w
                )
            }
        }
        Ok(bytes)
    }
}

/// One of CUB's algorithms, with its inputs and then its outputs.
pub enum Cub<'a> {
    Sum(&'a Buffer<f32>, &'a mut Buffer<f32>),
    ScanWords(&'a Buffer<u32>, &'a mut Buffer<u32>),
    ScanFloats(&'a Buffer<f32>, &'a mut Buffer<f32>),
    /// The words below 2³¹, and how many they are.
    Select(&'a Buffer<u32>, &'a mut Buffer<u32>, &'a mut Buffer<usize>),
    Histogram(&'a Buffer<u8>, &'a mut Buffer<u32>),
    Sort(&'a Buffer<u32>, &'a mut Buffer<u32>),
    /// Keys and values.
    SortPairs([&'a Buffer<u32>; 2], [&'a mut Buffer<u32>; 2]),
}
