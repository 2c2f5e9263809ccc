//! Streams, events, and functions of the host in a stream.

use std::sync::Arc;

use super::{Out, give};
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::stream::Event;
use crate::work::Work;

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
const HIGHEST_PRIORITY: i32 = -5;

pub(super) type HostFunction = Option<unsafe extern "C" fn(data: usize)>;

pub(super) fn host_work(function: HostFunction, data: usize) -> Result<Work> {
    let function = function.ok_or(Code::InvalidValue)?;
    // SAFETY: the program gave this function for this data.
    Ok(Work::Host(Arc::new(move || unsafe { function(data) })))
}

api! { d;
    fn cudaStreamCreate (out: Out<Handle>) { give(out, d.streams.add(false, 0)) }
    fn cuStreamCreate | cudaStreamCreateWithFlags (out: Out<Handle>, flags: u32) { give(out, d.streams.add(flags & NON_BLOCKING != 0, 0)) }
    fn cuStreamCreateWithPriority | cudaStreamCreateWithPriority (out: Out<Handle>, flags: u32, priority: i32) {
        give(out, d.streams.add(flags & NON_BLOCKING != 0, priority.clamp(HIGHEST_PRIORITY, 0)))
    }
    fn cuCtxGetStreamPriorityRange | cudaDeviceGetStreamPriorityRange (lowest: Out<i32>, highest: Out<i32>) {
        let _either_may_be_null = (give(lowest, 0), give(highest, HIGHEST_PRIORITY));
        Ok(())
    }
    fn cuStreamGetPriority | cudaStreamGetPriority (stream: Handle, out: Out<i32>) {
        let stream = d.streams.resolve(stream)?;
        give(out, d.streams.streams.get(stream)?.priority)
    }
    fn cuStreamGetFlags | cudaStreamGetFlags (stream: Handle, out: Out<u32>) {
        let stream = d.streams.resolve(stream)?;
        give(out, d.streams.streams.get(stream)?.is_independent.into())
    }
    // A stream's attributes are hints for the cache and the scheduler.
    fn cuStreamSetAttribute | cudaStreamSetAttribute (stream: Handle) { d.streams.resolve(stream).map(drop) }
    fn cuStreamDestroy_v2 | cudaStreamDestroy (stream: Handle) { d.streams.destroy(stream) }
    // Work has run by the time that it is queued, so asking is as good as waiting.
    fn cuStreamSynchronize | cuStreamQuery | cudaStreamSynchronize | cudaStreamQuery (stream: Handle) {
        d.check().and_then(|()| d.streams.synchronize(stream))
    }
    fn cuStreamWaitEvent | cudaStreamWaitEvent (stream: Handle, event: Handle, flags: u32) { d.streams.wait(stream, event) }

    fn cuLaunchHostFunc | cudaLaunchHostFunc (stream: Handle, function: HostFunction, data: usize) { d.queue(stream, host_work(function, data)?) }
    fn cuStreamAddCallback | cudaStreamAddCallback (stream: Handle, callback: Option<unsafe extern "C" fn(Handle, u32, usize)>, data: usize, flags: u32) {
        let callback = callback.ok_or(Code::InvalidValue)?;
        d.streams.timeline(stream)?;
        // SAFETY: the program gave this function for this data.
        d.queue(stream, Work::Host(Arc::new(move || unsafe { callback(stream, 0, data) })))
    }

    fn cudaEventCreate (out: Out<Handle>) { give(out, d.streams.events.add(Event::new(true, false))) }
    fn cuEventCreate | cudaEventCreateWithFlags (out: Out<Handle>, flags: u32) {
        let (is_timed, is_shared) = (flags & DISABLE_TIMING == 0, flags & INTERPROCESS != 0);
        Code::InvalidValue.unless(!(is_timed && is_shared))?;
        give(out, d.streams.events.add(Event::new(is_timed, is_shared)))
    }
    fn cuEventDestroy_v2 | cudaEventDestroy (event: Handle) { d.streams.events.remove(event).map(drop) }
    fn cuEventRecord | cudaEventRecord (event: Handle, stream: Handle) { d.check().and_then(|()| d.streams.record(event, stream)) }
    fn cuEventSynchronize | cuEventQuery | cudaEventSynchronize | cudaEventQuery (event: Handle) {
        d.check().and_then(|()| d.streams.finish(event).map(drop))
    }
    fn cuEventElapsedTime | cuEventElapsedTime_v2 | cudaEventElapsedTime (out: Out<f32>, start: Handle, end: Handle) {
        d.check()?;
        give(out, d.streams.milliseconds([start, end])?)
    }
}
