//! Capturing the work of streams into a graph.

use super::{Out, give, list};
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;

/// The flag by which new dependencies replace the old.
const REPLACE: u32 = 1;

/// # Safety
///
/// `nodes` is null or has `count` of them, and so has `edges`.
pub(super) unsafe fn dependencies<'a>(
    nodes: *const Handle,
    edges: *const [u8; 8],
    count: usize,
) -> Result<&'a [Handle]> {
    // SAFETY: the contract.
    let (nodes, edges) = unsafe { (list(nodes, count), list(edges, count)) };
    match edges.iter().all(|edge| *edge == [0; 8]) {
        true => Ok(nodes),
        false => Err(unsupported("an edge with data")),
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cuStreamBeginCapture_v2 | cudaStreamBeginCapture (stream: Handle, mode: u32) { d.streams.begin_capture(stream, None, &[]) }
    fn cuStreamBeginCaptureToGraph | cudaStreamBeginCaptureToGraph (stream: Handle, graph: Handle, after: *const Handle, edges: *const [u8; 8], count: usize) {
        d.streams.begin_capture(stream, Some(graph), unsafe { dependencies(after, edges, count)? })
    }
    fn cuStreamEndCapture | cudaStreamEndCapture (stream: Handle, out: Out<Handle>) {
        let graph = d.streams.end_capture(stream);
        let _may_be_null = give(out, *graph.as_ref().unwrap_or(&Handle::NULL));
        graph.map(drop)
    }
    fn cuStreamIsCapturing | cudaStreamIsCapturing (stream: Handle, out: Out<u32>) {
        give(out, d.streams.capture_status(stream)?.map_or(0, |is_spoiled| 1 + u32::from(is_spoiled)))
    }
    fn cuStreamGetCaptureInfo_v3 | cudaStreamGetCaptureInfo (
        stream: Handle, status: Out<u32>, id: Out<Handle>, graph: Out<Handle>, after: Out<*const Handle>, edges: Out<*const u64>, count: Out<usize>
    ) {
        give(status, d.streams.capture_status(stream)?.map_or(0, |is_spoiled| 1 + u32::from(is_spoiled)))?;
        if let Some((capture, place)) = d.streams.capture_of(stream)? {
            capture.plain_edges.resize(place.len(), 0);
            let _each_may_be_null = (
                (give(id, capture.id), give(graph, capture.graph), give(count, place.len())),
                (give(after, place.as_ptr()), give(edges, capture.plain_edges.as_ptr())),
            );
        }
        Ok(())
    }
    fn cuStreamUpdateCaptureDependencies_v2 | cudaStreamUpdateCaptureDependencies (
        stream: Handle, after: *const Handle, edges: *const [u8; 8], count: usize, flags: u32
    ) {
        // The list may be the one that `cudaStreamGetCaptureInfo` lent.
        let new = unsafe { dependencies(after, edges, count)? }.to_vec();
        let (_, place) = d.streams.capture_of(stream)?.ok_or(Code::IllegalState)?;
        place.retain(|node| flags != REPLACE && !new.contains(node));
        Ok(place.extend(new))
    }
}
