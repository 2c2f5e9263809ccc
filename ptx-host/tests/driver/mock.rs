//! A stand-in for libcuda that checks the order of what it is asked to do.
//!
//! It has two GPUs, and only functions that driver 535 has. It keeps vector clocks of its own, and
//! ends the process at the first access that nothing orders, and at any call in the wrong context.
//! A kernel's name has a letter for each slice of `u32`s that it takes: `r` reads, and `w` adds 1.
#![allow(non_snake_case, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::sync::Mutex;
use std::{env, process, ptr, slice};

type Clock = BTreeMap<usize, u64>;
type Touch = (Range<usize>, bool);

/// Contexts are 1 and 2, and so are the numbers of their default streams. Other handles follow.
struct Driver {
    handles: usize,
    host: Clock,
    streams: BTreeMap<usize, Clock>,
    stream_contexts: BTreeMap<usize, usize>,
    events: BTreeMap<usize, (Clock, Option<usize>)>,
    /// Each live allocation's end and context.
    memory: BTreeMap<usize, (usize, usize)>,
    accesses: Vec<(Touch, usize, u64)>,
    kernels: BTreeMap<usize, String>,
    /// The graph that each capturing stream adds to.
    capturing: BTreeMap<usize, usize>,
    graphs: BTreeMap<usize, Vec<Touch>>,
}

static DRIVER: Mutex<Driver> = Mutex::new(Driver {
    handles: 100,
    host: Clock::new(),
    streams: BTreeMap::new(),
    stream_contexts: BTreeMap::new(),
    events: BTreeMap::new(),
    memory: BTreeMap::new(),
    accesses: Vec::new(),
    kernels: BTreeMap::new(),
    capturing: BTreeMap::new(),
    graphs: BTreeMap::new(),
});

thread_local!(static CURRENT: Cell<usize> = const { Cell::new(0) });

/// The host's own accesses count as those of this stream.
const HOST: usize = 99;

fn require(holds: bool, what: &str) {
    if !holds {
        eprintln!("mock driver: {what}");
        process::exit(3);
    }
}

fn merge(into: &mut Clock, from: &Clock) {
    for (&stream, &time) in from {
        into.insert(stream, time.max(into.get(&stream).copied().unwrap_or(0)));
    }
}

impl Driver {
    fn handle(&mut self) -> usize {
        self.handles += 1;
        self.handles
    }

    fn stream(&self, handle: usize) -> usize {
        require(CURRENT.get() != 0, "no context is current");
        let context = self.stream_contexts.get(&handle).copied();
        require(
            context.is_none_or(|c| c == CURRENT.get()),
            "a stream of another context",
        );
        context.map_or(CURRENT.get(), |_| handle)
    }

    fn clock(&mut self, stream: usize) -> &mut Clock {
        let clock = self.streams.entry(stream).or_default();
        merge(clock, &self.host);
        clock
    }

    /// Whether the work runs now, and is not captured.
    fn touch(&mut self, stream: usize, touches: &[Touch]) -> bool {
        if let Some(graph) = self.capturing.get(&stream) {
            self.graphs
                .get_mut(graph)
                .unwrap()
                .extend_from_slice(touches);
            return false;
        }
        *self.clock(stream).entry(stream).or_default() += 1;
        let clock = self.streams[&stream].clone();
        for (range, writes) in touches.iter().filter(|(range, _)| !range.is_empty()) {
            let allocation = self.memory.range(..=range.start).next_back();
            require(
                allocation.is_some_and(|(_, (end, _))| range.end <= *end),
                "use after free",
            );
            for ((earlier, wrote), other, time) in &self.accesses {
                let overlaps = earlier.start < range.end && range.start < earlier.end;
                let is_ordered = clock.get(other) >= Some(time);
                require(
                    !overlaps || !(*wrote || *writes) || is_ordered,
                    "unordered accesses",
                );
            }
            self.accesses
                .push(((range.clone(), *writes), stream, clock[&stream]));
        }
        true
    }

    /// Memory is never given out twice, so that a stale address is always noticed.
    fn allocate(&mut self, bytes: usize) -> usize {
        let start = Vec::leak(vec![0xAAu8; bytes + 256])
            .as_mut_ptr()
            .expose_provenance();
        let start = start.next_multiple_of(256);
        self.memory.insert(start, (start + bytes, CURRENT.get()));
        start
    }

    fn free(&mut self, start: usize, stream: usize) {
        let (end, context) = self.memory[&start];
        require(
            context == CURRENT.get(),
            "memory freed in the wrong context",
        );
        require(
            self.touch(stream, &[(start..end, true)]),
            "a free was captured",
        );
        self.memory.remove(&start);
    }

    unsafe fn copy(&mut self, to: usize, from: usize, bytes: usize, stream: usize) {
        let ends = [(to..to + bytes, true), (from..from + bytes, false)].into_iter();
        let is_ours = |start: usize| {
            let allocation = self.memory.range(..=start).next_back();
            allocation.is_some_and(|(_, (end, _))| start < *end)
        };
        let ends = Vec::from_iter(ends.filter(|(range, _)| is_ours(range.start)));
        require(!ends.is_empty(), "use after free");
        if self.touch(self.stream(stream), &ends) {
            ptr::copy(from as *const u8, to as *mut u8, bytes);
        }
    }

    unsafe fn set<T: Copy>(&mut self, to: usize, value: T, count: usize, stream: usize) {
        require(to.is_multiple_of(size_of::<T>()), "a misaligned memset");
        if self.touch(
            self.stream(stream),
            &[(to..to + count * size_of::<T>(), true)],
        ) {
            slice::from_raw_parts_mut(to as *mut T, count).fill(value);
        }
    }

    fn wait_on_host(&mut self, clock: &Clock) {
        merge(&mut self.host, clock);
    }
}

fn setting(name: &str, default: i32) -> i32 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

macro_rules! functions {
    ($d:ident; $($name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused)]
        pub unsafe extern "C" fn $name($($argument: $ty),*) -> i32 {
            let mut $d = DRIVER.lock().unwrap();
            $body;
            0
        }
    )*};
}

functions! { d;
    cuInit() { return setting("MOCK_INIT", 0) }
    cuDriverGetVersion(version: *mut i32) { *version = 12020 }
    cuGetErrorString(code: i32, text: *mut *const c_char) { *text = c"the mock refuses".as_ptr() }
    cuGetErrorName(code: i32, text: *mut *const c_char) { *text = c"MOCK".as_ptr() }
    cuDeviceGetCount(count: *mut i32) { *count = setting("MOCK_GPUS", 2) }
    cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    cuDeviceGetName(name: *mut [u8; 5]) { *name = *b"Mock\0" }
    // 75 and 76 are the compute capability.
    cuDeviceGetAttribute(value: *mut i32, which: i32) { *value = match which { 75 => 9, 76 => 0, _ => 1 } }
    cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) { *context = device as usize + 1 }
    cuDevicePrimaryCtxRelease_v2() {}
    cuCtxGetCurrent(context: *mut usize) { *context = CURRENT.get() }
    cuCtxSetCurrent(context: usize) { CURRENT.set(context) }
    cuCtxSynchronize() {
        require(d.capturing.is_empty(), "a wait for a context that is capturing");
        let is_current = |stream: &usize| *d.stream_contexts.get(stream).unwrap_or(stream) == CURRENT.get();
        let clocks = Vec::from_iter(d.streams.iter().filter(|(s, _)| is_current(s)).map(|(_, c)| c.clone()));
        clocks.iter().for_each(|clock| d.wait_on_host(clock));
    }

    cuStreamCreate(stream: *mut usize) { *stream = d.handle(); d.stream_contexts.insert(*stream, CURRENT.get()) }
    cuStreamDestroy_v2() {}
    cuStreamSynchronize(stream: usize) {
        let stream = d.stream(stream);
        require(!d.capturing.contains_key(&stream), "a wait for a capturing stream");
        let clock = d.clock(stream).clone();
        d.wait_on_host(&clock);
    }
    cuStreamWaitEvent(stream: usize, event: usize) {
        let (stream, (clock, graph)) = (d.stream(stream), d.events[&event].clone());
        match graph {
            Some(graph) => drop(d.capturing.insert(stream, graph)),
            None => {
                require(!d.capturing.contains_key(&stream), "a capture waits for work outside it");
                merge(d.clock(stream), &clock)
            }
        }
    }
    cuEventCreate(event: *mut usize) { *event = d.handle(); d.events.insert(*event, Default::default()) }
    cuEventDestroy_v2(event: usize) { d.events.remove(&event) }
    cuEventRecord(event: usize, stream: usize) {
        let stream = d.stream(stream);
        let state = (d.clock(stream).clone(), d.capturing.get(&stream).copied());
        d.events.insert(event, state);
    }
    cuEventSynchronize(event: usize) { let clock = d.events[&event].0.clone(); d.wait_on_host(&clock) }
    cuEventElapsedTime(milliseconds: *mut f32) { *milliseconds = 250.0 }

    cuMemAllocAsync(address: *mut usize, bytes: usize, stream: usize) {
        *address = d.allocate(bytes);
        let stream = d.stream(stream);
        d.touch(stream, &[(*address..*address + bytes, true)]);
    }
    cuMemFreeAsync(address: usize, stream: usize) { let stream = d.stream(stream); d.free(address, stream) }
    cuMemHostAlloc(address: *mut usize, bytes: usize) { *address = d.allocate(bytes) }
    cuMemFreeHost(address: usize) { d.free(address, HOST) }
    cuMemcpyHtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { d.copy(to, from, bytes, stream) }
    cuMemcpyDtoHAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { d.copy(to, from, bytes, stream) }
    cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) { d.copy(to, from, bytes, stream) }
    cuMemcpyPeerAsync(to: usize, own: usize, from: usize, peer: usize, bytes: usize, stream: usize) {
        d.copy(to, from, bytes, stream)
    }
    cuMemsetD8Async(to: usize, value: u8, count: usize, stream: usize) { d.set(to, value, count, stream) }
    cuMemsetD16Async(to: usize, value: u16, count: usize, stream: usize) { d.set(to, value, count, stream) }
    cuMemsetD32Async(to: usize, value: u32, count: usize, stream: usize) { d.set(to, value, count, stream) }

    cuModuleLoadDataEx(module: *mut usize, image: *const c_char) {
        match CStr::from_ptr(image).to_bytes() {
            b"a damaged cubin" => return 200,
            text if text.starts_with(b".version 9") => return 222,
            _ => *module = d.allocate(1),
        }
    }
    cuModuleUnload(module: usize) { d.free(module, HOST) }
    cuModuleGetFunction(function: *mut usize, module: usize, name: *const c_char) {
        *function = d.handle();
        let name = format!("{} {module}", CStr::from_ptr(name).to_str().unwrap());
        d.kernels.insert(*function, name);
    }
    cuFuncSetAttribute() {}
    cuLaunchKernel(
        function: usize, x: u32, y: u32, z: u32, a: u32, b: u32, c: u32, shared: u32,
        stream: usize, parameters: *const [*const usize; 2]
    ) {
        let (name, module) = d.kernels[&function].split_once(' ').unwrap();
        let module: usize = module.parse().unwrap();
        let slices = name.bytes().zip(slice::from_raw_parts(parameters, name.len()));
        let touches = slices.map(|(kind, &[start, length])| (*start..*start + 4 * *length, kind == b'w'));
        let touches = Vec::from_iter(touches.chain([(module..module + 1, false)]));
        let stream = d.stream(stream);
        if d.touch(stream, &touches) {
            for (range, _) in touches.iter().filter(|(_, writes)| *writes) {
                range.clone().step_by(4).for_each(|address| *(address as *mut u32) += 1);
            }
        }
    }

    cuStreamBeginCapture_v2(stream: usize) {
        let graph = d.handle();
        d.graphs.insert(graph, Vec::new());
        d.capturing.insert(stream, graph);
    }
    cuStreamEndCapture(stream: usize, graph: *mut usize) {
        *graph = d.capturing[&stream];
        d.capturing.retain(|_, own| *own != *graph);
    }
    cuGraphInstantiateWithFlags(executable: *mut usize, graph: usize) { *executable = graph }
    cuGraphDestroy() {}
    cuGraphExecDestroy() {}
    cuGraphLaunch(graph: usize, stream: usize) {
        let (stream, touches) = (d.stream(stream), d.graphs[&graph].clone());
        d.touch(stream, &touches);
    }

    mock_host_access(start: usize, bytes: usize, writes: bool) {
        d.touch(HOST, &[(start..start + bytes, writes)]);
        let clock = d.streams[&HOST].clone();
        d.wait_on_host(&clock);
    }
    mock_live_allocations() { return d.memory.len() as i32 }
}
