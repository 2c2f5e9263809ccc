//! A kernel in which one thread starts things, and the output is all the memory that they can touch.
//!
//! It runs in three acts, with a barrier after each: a thread of each receiving block prepares, a
//! thread of block 0 makes the calls, and the receivers look at what came.

use std::fmt::Display;
use std::mem::{replace, take};

use ptx_host::tensor_map::Layout;
use ptx_schema::instruction::{Kind, Register, Space};

use super::memory::{Memory, Place};
use super::peers::Peers;
use super::route::Route;
use crate::input::{Input, TensorMaps};
use crate::kernel::{Kernel, bytes};
use crate::{Case, Form, Step};

const THREADS: usize = 32;
/// The bytes of each 16 that a copy with `.cp_mask` writes.
pub const BYTE_MASK: u64 = 0x8D3A;
pub const CLUSTER_BARRIER: &str = "barrier.cluster.arrive; barrier.cluster.wait;";

/// What a source operand is given.
pub enum Argument {
    At(Place),
    Number(u64),
    Vector(Vec<u64>),
    Register(&'static str),
}

/// Waits, for a bounded time, for the first phase of an mbarrier, and says in `more` if it ended.
pub fn first_phase(barrier: impl Display) -> String {
    format!(
        "{{ .reg .pred again; mov.u32 word, 0;
poll: mbarrier.test_wait.parity.acquire.cluster.shared.b64 more, [{barrier}], 0;
add.u32 word, word, 1; setp.lt.and.u32 again, word, 20000, !more;
@again nanosleep.u32 1000; @again bra poll; }}"
    )
}

/// Besides the kernel's own, scaffolding has the scratch registers `state`, `wide` and `other`.
pub struct Stage {
    pub memory: Memory,
    pub route: Route,
    /// How many threads make the calls.
    pub callers: usize,
    /// Whether new mbarriers can hold a report.
    pub has_reports: bool,
    /// How many copies have had data that is to be reported, or not.
    pub inspected: usize,
    /// Set if global memory stands for that of several GPUs.
    pub peers: Option<Peers>,
    /// Its steps are the second act so far.
    kernel: Kernel,
    opening: Vec<Step>,
    preparation: String,
    inspection: String,
    barriers: usize,
    maps: Vec<Layout>,
}

impl Stage {
    /// Room in shared memory for a tensor map.
    pub const DRAFT: Place = Place::Shared(Memory::OPAQUE - 128);

    pub fn new(route: Route, seed: &str) -> Self {
        let mut kernel = Kernel::new(route.blocks(), THREADS);
        Self {
            memory: Memory::new(seed),
            route,
            callers: 1,
            has_reports: false,
            inspected: 0,
            peers: None,
            opening: take(&mut kernel.program.steps),
            kernel,
            preparation: String::new(),
            inspection: String::new(),
            barriers: 0,
            maps: Vec::new(),
        }
    }

    /// Adds to the first act.
    pub fn prepare(&mut self, line: impl Display) {
        self.preparation += &format!("{line}\n");
    }

    /// Adds to the second.
    pub fn line(&mut self, line: impl Display) {
        self.kernel.line(line);
    }

    /// Adds to the third.
    pub fn inspect(&mut self, line: impl Display) {
        self.inspection += &format!("{line}\n");
    }

    /// Room for an mbarrier.
    pub fn barrier(&mut self) -> Place {
        self.barriers += 1;
        assert!(8 * self.barriers <= Self::DRAFT.parts().1);
        Place::Shared(8 * (self.barriers - 1))
    }

    /// An mbarrier whose first phase lacks only `bytes`.
    pub fn barrier_for(&mut self, bytes: usize) -> Place {
        let barrier = self.barrier();
        let layout = if self.has_reports { ".layout::v1" } else { "" };
        self.prepare(format_args!(
            "mbarrier.init{layout}.shared.b64 [{barrier}], 1; \
             mbarrier.arrive.expect_tx.shared.b64 _, [{barrier}], {bytes};"
        ));
        barrier
    }

    /// The same, for which the receivers wait in the third act.
    pub fn awaited(&mut self, bytes: usize) -> Place {
        let barrier = self.barrier_for(bytes);
        let wait = self.wait(barrier);
        self.inspect(wait);
        barrier
    }

    /// Scaffolding for a receiver, which waits for the first phase of `barrier`. It must end.
    pub fn wait(&mut self, barrier: Place) -> String {
        first_phase(barrier) + &self.truth("more", true)
    }

    /// Scaffolding for a receiver, which outputs a register that must hold `value`.
    pub fn fact(&mut self, register: &str, value: u32) -> String {
        let place = self.memory.new_shared(4, 16);
        self.memory.written(place, &value.to_le_bytes());
        format!(" st.shared.b32 [{place}], {register};")
    }

    /// The same for a predicate.
    pub fn truth(&mut self, predicate: &str, value: bool) -> String {
        format!(" selp.u32 word, 1, 0, {predicate};") + &self.fact("word", value.into())
    }

    /// A tensor map, which the callers may use from here on.
    pub fn map(&mut self, layout: &Layout) -> Place {
        let map = Place::Map(self.maps.len());
        self.maps.push(layout.clone());
        self.line(format_args!(
            "fence.proxy.tensormap::generic.acquire.sys [{map}], 128;"
        ));
        map
    }

    /// Calls `form` in the second act. A multicast's blocks, a cache policy and a mask of bytes
    /// need not be given, and arguments that it has no operand for are dropped.
    pub fn call(&mut self, form: &Form, arguments: impl IntoIterator<Item = Argument>) {
        let blocks = Argument::Number(self.route.receivers().into());
        let mut last = Vec::new();
        last.extend(form.has_prefix("multicast::").then_some(blocks));
        last.extend((form.has("L2::cache_hint")).then_some(Argument::Register("policy")));
        last.extend((form.has("cp_mask")).then_some(Argument::Number(BYTE_MASK)));
        if form.variant.mnemonic.opcode() == "fabric" {
            last.reverse();
        }
        let count = form.sources().count();
        let arguments = arguments.into_iter().take(count - last.len());
        let arguments: Vec<_> = arguments.chain(last).collect();
        assert_eq!(arguments.len(), count, "arguments for {}", form.name());
        let mut chosen = form.clone();
        for ((at, operand), argument) in form.sources().zip(arguments) {
            match (&operand.kind, argument) {
                (Kind::Immediate(_), Argument::Number(value)) => chosen = chosen.with(at, value),
                (&Kind::Address(space), Argument::At(place)) => {
                    self.point(&form.register(at), space, place);
                }
                (Kind::Value { .. } | Kind::Pointer { .. }, Argument::At(place)) => {
                    self.point(&form.register(at), Space::Global, place);
                }
                (Kind::Address(space), Argument::Register(name)) => {
                    let (ty, to) = (space.register().name(), form.register(at));
                    self.line(format_args!("mov.{ty} {to}, {name};"));
                }
                (Kind::Value { ty, .. }, Argument::Vector(halves))
                    if ty.register() == Register::B128 =>
                {
                    let (to, low, high) = (form.register(at), halves[0], halves[1]);
                    self.line(format_args!("mov.b64 wide, {low:#x}; mov.b64 other, {high:#x}; mov.b128 {to}, {{wide, other}};"));
                }
                (Kind::Value { ty, .. }, Argument::Register(name)) => {
                    let (ty, to) = (ty.register().name(), form.register(at));
                    self.line(format_args!("mov.{ty} {to}, {name};"));
                }
                (Kind::Value { ty, .. }, Argument::Number(value)) => {
                    self.set(&form.registers(at), ty.register(), &[value]);
                }
                (Kind::Value { ty, .. }, Argument::Vector(values)) => {
                    self.set(&form.registers(at), ty.register(), &values);
                }
                _ => panic!("operand {at} of `{}` is of another kind", form.name()),
            }
        }
        self.kernel.call(&chosen);
    }

    fn set(&mut self, names: &[String], register: Register, values: &[u64]) {
        assert_eq!(names.len(), values.len());
        for (name, value) in names.iter().zip(values) {
            let value = value & u64::MAX >> (64 - 8 * bytes(register));
            self.line(match register {
                Register::Pred => format!("setp.ne.u32 {name}, {value}, 0;"),
                _ => format!("mov.{} {name}, {value:#x};", register.name()),
            });
        }
    }

    /// A shared address that can name another block names the receiver.
    fn point(&mut self, register: &str, space: Space, place: Place) {
        let (base, offset) = place.parts();
        let base = match (place, space) {
            (Place::Shared(_), Space::Cluster) => "target",
            (Place::Shared(_), Space::Generic) => "generic",
            _ => base,
        };
        let bits = 8 * bytes(space.register());
        self.line(format_args!("add.u{bits} {register}, {base}, {offset};"));
    }

    pub fn finish(mut self) -> Case {
        self.line("cp.async.wait_all; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
        let (route, mut kernel) = (self.route, self.kernel);
        let calls = replace(&mut kernel.program.steps, self.opening);
        let (global, shared) = (self.memory.global, self.memory.shared);
        let [first, last] = [&shared.first, &shared.last].map(|bytes| &bytes[Memory::OPAQUE..]);

        kernel.input(Input::Bytes([first, &global.first].concat()));
        if !self.maps.is_empty() {
            kernel.input(Input::TensorMaps(TensorMaps(self.maps)));
        }
        let members = self.peers.map(|peers| peers.add_to(&mut kernel, &global));
        kernel.shared("cells", shared.first.len());
        kernel.declare(".reg .b32 target; .reg .b64 own, generic, policy, state, wide, other;");
        kernel.declare(".reg .pred calls, receives;");
        kernel.line("cvt.u64.u32 own, cells; cvta.shared.u64 own, own;");
        kernel.line(match route {
            Route::Remote => "mapa.shared::cluster.u32 target, cells, 1; mapa.u64 generic, own, 1;",
            _ => "mov.u32 target, cells; mov.u64 generic, own;",
        });
        kernel.line(format_args!(
            "createpolicy.fractional.L2::evict_first.b64 policy, 1.0;
setp.lt.u32 calls, index, {}; shr.u32 word, {}, block; and.b32 word, word, 1;
setp.eq.u32 receives, thread, 0; setp.ne.and.u32 receives, word, 0, receives;",
            self.callers,
            route.receivers()
        ));
        let barrier = match route {
            Route::Local => "barrier.sync 0;",
            _ => {
                kernel.trial.shape.cluster = Some(kernel.trial.shape.grid);
                CLUSTER_BARRIER
            }
        };

        let (cells, source) = (("own", Memory::OPAQUE), ("in0", first.len()));
        kernel.line(transfer(cells, ("in0", 0), "thread", THREADS, first.len()));
        let threads = THREADS * route.blocks();
        kernel.line(transfer(
            ("out", 0),
            source,
            "index",
            threads,
            global.first.len(),
        ));
        kernel.line(barrier);
        kernel.when("receives", |kernel| kernel.line(self.preparation));
        kernel.line(format_args!("fence.proxy.async; {barrier}"));
        kernel.program.steps.push(Step::When("calls".into(), calls));
        kernel.line(barrier);
        kernel.when("receives", |kernel| kernel.line(self.inspection));
        kernel.line(barrier);
        kernel.line(format_args!(
            "mad.wide.u32 wide, block, {}, out;",
            last.len()
        ));
        kernel.line(transfer(
            ("wide", global.last.len()),
            cells,
            "thread",
            THREADS,
            last.len(),
        ));

        let offset = kernel.reserve(global.last.len());
        let own = if members.is_some() {
            global.first
        } else {
            global.last
        };
        kernel.expect("global memory", offset, own);
        for block in 0..route.blocks() {
            let bytes = [first, last][route.receivers() as usize >> block & 1];
            let offset = kernel.reserve(bytes.len());
            kernel.expect(
                format_args!("block {block}'s shared memory"),
                offset,
                bytes.into(),
            );
        }
        if let Some(members) = members {
            kernel.expect("the memory of each GPU", kernel.trial.output_bytes, members);
        }
        kernel.finish(route.label())
    }
}

/// Has `threads` threads, each with its `number`, copy between two generic addresses.
fn transfer(
    (to, to_offset): (&str, usize),
    (from, from_offset): (&str, usize),
    number: &str,
    threads: usize,
    len: usize,
) -> String {
    format!(
        "{{ .reg .b64 v<2>; shl.b32 word, {number}, 4;
next: setp.ge.u32 more, word, {len}; @more bra done;
mad.wide.u32 at, word, 1, {from}; ld.v2.b64 {{v0, v1}}, [at+{from_offset}];
mad.wide.u32 at, word, 1, {to}; st.v2.b64 [at+{to_offset}], {{v0, v1}};
add.u32 word, word, {}; bra next;
done: }}",
        16 * threads
    )
}
