//! The CUDA C++ files in `kernels/`, and the launches that their comments give.

use std::sync::OnceLock;

use ptx_host::emulator::Options;
use ptx_host::{Device, Launch, Module};
use ptx_schema::Target;

const COMMON: &str = include_str!("kernels/common.cuh");
const TWINS: &str = include_str!("kernels/twins.cuh");
/// The words in each buffer.
pub const WORDS: usize = 65536;

pub struct File {
    pub name: &'static str,
    pub text: &'static str,
    ptx: OnceLock<String>,
}

macro_rules! files {
    ($($constant:ident = $name:literal,)*) => {
        $(pub static $constant: File = File {
            name: $name,
            text: include_str!(concat!("kernels/", $name)),
            ptx: OnceLock::new(),
        };)*
    };
}

files! {
    BLACKWELL_FAULTS = "blackwell_faults.cu",
    BLOCKS = "blocks.cu",
    FAULTS = "faults.cu",
    GROUPS = "groups.cu",
    HOPPER = "hopper.cu",
    LANGUAGE = "language.cu",
    MEMORY_FAULTS = "memory_faults.cu",
    TENSORS = "tensors.cu",
}

/// A kernel that takes `in` and `out`.
pub struct Kernel {
    pub name: String,
    pub launch: Launch,
    /// What follows the launch on its line, between bars.
    pub notes: Vec<&'static str>,
    /// The numbers of its lines that end in `//!`.
    pub marked: Vec<usize>,
}

impl File {
    /// The helpers are given a path among CUDA's, so that reports name the lines that call them.
    pub fn source(&self) -> String {
        let (name, text) = (self.name, self.text);
        // Ahead of the helpers, whose macros have short names.
        let includes = text
            .split_inclusive('\n')
            .filter(|line| line.starts_with("#include"));
        let twins = if text.contains("TWINS") { TWINS } else { "" };
        includes.collect::<String>()
            + &format!(
                "#line 1 \"/usr/include/common.cuh\"\n{COMMON}{twins}#line 1 \"{name}\"\n{text}"
            )
    }

    /// A file with marked lines is compiled with line information.
    pub fn ptx(&self) -> &str {
        let target = if self.text.contains("tcgen05") {
            Target::SM_100A
        } else {
            Target::SM_90A
        };
        let compile = || match self.text.contains("//!") {
            true => nvcc_with_lines(&self.source(), target),
            false => ptx_tests::nvcc(&self.source(), target),
        };
        self.ptx
            .get_or_init(|| compile().unwrap_or_else(|error| panic!("{error}")))
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        let mut kernels: Vec<Kernel> = Vec::new();
        let lines: Vec<_> = self.text.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            if let Some(settings) = line.strip_prefix("//: ") {
                let mut parts = settings.split(" | ");
                kernels.push(Kernel {
                    name: lines[index + 1].split(['(', ')']).nth(1).unwrap().into(),
                    launch: launch(parts.next().unwrap()),
                    notes: parts.collect(),
                    marked: Vec::new(),
                });
            } else if line.ends_with("//!") {
                kernels.last_mut().unwrap().marked.push(index + 1);
            }
        }
        kernels
    }
}

fn nvcc_with_lines(source: &str, target: Target) -> Result<String, String> {
    let nvcc = ptx_tests::compiler(target).flags(["-lineinfo"]);
    nvcc.ptx(source).map_err(|error| error.to_string())
}

fn launch(settings: &str) -> Launch {
    let value = |key: &str| {
        let text = settings
            .split(' ')
            .find_map(|word| word.strip_prefix(key))?;
        let mut numbers = text.split(',').map(|number| number.parse::<u32>().unwrap());
        Some([(); 3].map(|()| numbers.next().unwrap_or(1)))
    };
    let launch = Launch::new(value("grid=").unwrap(), value("block=").unwrap());
    let launch = value("shared=").map_or(launch, |bytes| launch.shared_bytes(bytes[0]));
    let launch = value("cluster=").map_or(launch, |blocks| launch.cluster(blocks));
    if settings.contains("cooperative") {
        launch.cooperative()
    } else {
        launch
    }
}

pub fn emulator(seed: u64, checks: bool) -> Device {
    let mut options = Options::default();
    (options.seed, options.checks) = (seed, checks);
    Device::emulator_with(options)
}

/// The same words on every machine and with every version of every crate.
pub fn input() -> Vec<u32> {
    let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    (1..=WORDS as u64)
        .map(|index| (mix(mix(mix(index))) >> 32) as u32)
        .collect()
}

/// Runs a kernel, and returns `out`.
pub fn run(module: &Module, name: &str, launch: Launch) -> ptx_host::Result<Vec<u32>> {
    let (input, output) = (
        module.device().upload(&input())?,
        module.device().zeros(WORDS)?,
    );
    let [from, to] = [&input, &output].map(|buffer| buffer.address().to_le_bytes());
    // SAFETY: kernels with bugs only run on the emulator.
    unsafe { module.launch(name, launch, &[&from, &to]) }?;
    output.to_vec()
}
