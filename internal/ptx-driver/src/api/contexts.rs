//! Contexts, and the access of one GPU to another.

use std::ffi::c_void;

use super::{Out, give};
use crate::context::{self, Context, Gpu, current_gpu};
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;

impl Device {
    fn context(&self, handle: Handle) -> Result<Context> {
        let gpu = *self
            .contexts
            .get(handle)
            .map_err(|_| Code::InvalidContext)?;
        Ok(Context { handle, gpu })
    }

    fn create_context(&mut self, out: Out<Handle>, device: i32) -> Result {
        let gpu = self.gpu(device)?;
        let handle = self.contexts.add(gpu);
        context::push(Context { handle, gpu });
        give(out, handle)
    }

    fn enable_peer(&mut self, peer: Gpu) -> Result {
        Code::InvalidDevice.unless(peer != current_gpu())?;
        Code::PeerAlreadyEnabled.unless(self.memory.peers.insert((current_gpu(), peer)))
    }

    fn disable_peer(&mut self, peer: Gpu) -> Result {
        Code::PeerNotEnabled.unless(self.memory.peers.remove(&(current_gpu(), peer)))
    }
}

api! { d;
    fn cudaSetDevice (device: i32) {
        let primary = d.primary_context(d.gpu(device)?);
        context::pop();
        Ok(context::push(primary))
    }
    fn cuCtxGetDevice | cudaGetDevice (out: Out<i32>) { give(out, context::current().ok_or(Code::InvalidContext)?.gpu.0 as i32) }
    fn cuDevicePrimaryCtxRetain (out: Out<Handle>, device: i32) { give(out, d.primary_context(d.gpu(device)?).handle) }
    fn cuDevicePrimaryCtxRelease_v2 | cuDevicePrimaryCtxSetFlags_v2 | cudaInitDevice (device: i32) { d.gpu(device).map(drop) }
    fn cuCtxCreate_v2 (out: Out<Handle>, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxCreate_v3 (out: Out<Handle>, affinity: *const c_void, count: i32, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxCreate_v4 (out: Out<Handle>, parameters: *const c_void, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxDestroy_v2 (handle: Handle) {
        Code::InvalidContext.unless(handle != d.primary_context(d.context(handle)?.gpu).handle)?;
        if context::current().is_some_and(|it| it.handle == handle) {
            context::pop();
        }
        d.contexts.remove(handle).map(drop)
    }
    fn cuCtxGetCurrent (out: Out<Handle>) { give(out, context::current().map_or(Handle::NULL, |it| it.handle)) }
    fn cuCtxSetCurrent (handle: Handle) {
        context::pop();
        if handle == Handle::NULL { Ok(()) } else { d.context(handle).map(context::push) }
    }
    fn cuCtxPushCurrent_v2 (handle: Handle) { d.context(handle).map(context::push) }
    fn cuCtxPopCurrent_v2 (out: Out<Handle>) { give(out, context::pop().ok_or(Code::InvalidContext)?.handle).or(Ok(())) }
    fn cuCtxGetApiVersion (handle: Handle, out: Out<u32>) { give(out, 3020) }
    fn cuCtxSynchronize | cudaDeviceSynchronize () { d.check().and_then(|()| d.streams.synchronize_gpu(current_gpu())) }
    fn cudaDeviceReset () { d.reset(current_gpu()) }
    fn cuDevicePrimaryCtxReset_v2 (device: i32) { d.reset(d.gpu(device)?) }

    fn cuDeviceCanAccessPeer | cudaDeviceCanAccessPeer (out: Out<i32>, device: i32, peer: i32) { give(out, (d.gpu(device)? != d.gpu(peer)?).into()) }
    fn cuDeviceGetP2PAttribute | cudaDeviceGetP2PAttribute (out: Out<i32>, attribute: u32, device: i32, peer: i32) {
        Code::InvalidDevice.unless(d.gpu(device)? != d.gpu(peer)?)?;
        // The link's rank, then whether it serves accesses, atomics and arrays, or only some atomics.
        give(out, *[0, 1, 1, 1, 0].get(attribute.wrapping_sub(1) as usize).ok_or(Code::InvalidValue)?)
    }
    fn cudaDeviceEnablePeerAccess (peer: i32, flags: u32) { d.enable_peer(d.gpu(peer)?) }
    fn cuCtxEnablePeerAccess (peer: Handle, flags: u32) { d.enable_peer(d.context(peer)?.gpu) }
    fn cudaDeviceDisablePeerAccess (peer: i32) { d.disable_peer(d.gpu(peer)?) }
    fn cuCtxDisablePeerAccess (peer: Handle) { d.disable_peer(d.context(peer)?.gpu) }
}
