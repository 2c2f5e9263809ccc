//! What the device says of itself: an H100's limits, and only the features that are emulated.

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::runtime::sys::cudaDeviceProp;

use ptx_emu::MULTIPROCESSORS;

use crate::error::{Code, Result};

pub const NAME: &str = "ptx-rs emulator";
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
pub const MOST_SHARED_BYTES: u32 = 227 << 10;

/// The version of CUDA that it stands for.
pub const VERSION: i32 = 13050;

/// The last attribute that that version has.
const LAST: u32 = 161;

/// Each attribute that is not zero, with the field of `cudaDeviceProp` that repeats it.
macro_rules! attributes {
    ($($attribute:ident = $value:expr $(=> $field:ident $([$index:literal])?)?;)*) => {
        const VALUES: &[(CUdevice_attribute, u32)] = &[$(($attribute, $value),)*];

        fn fill(properties: &mut cudaDeviceProp) {
            $($(properties.$field $([$index])? = $value as _;)?)*
        }
    };
}

attributes! {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1024 => maxThreadsPerBlock;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 1024 => maxThreadsDim[0];
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 1024 => maxThreadsDim[1];
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 64 => maxThreadsDim[2];
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 0x7fff_ffff => maxGridSize[0];
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 65535 => maxGridSize[1];
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 65535 => maxGridSize[2];
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = DEFAULT_SHARED_BYTES => sharedMemPerBlock;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = MOST_SHARED_BYTES => sharedMemPerBlockOptin;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 233_472 => sharedMemPerMultiprocessor;
    CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK = 1024 => reservedSharedMemPerBlock;
    CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY = 65536 => totalConstMem;
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 32 => warpSize;
    CU_DEVICE_ATTRIBUTE_MAX_PITCH = 0x7fff_ffff => memPitch;
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 65536 => regsPerBlock;
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 65536 => regsPerMultiprocessor;
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 2048 => maxThreadsPerMultiProcessor;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR = 32 => maxBlocksPerMultiProcessor;
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = MULTIPROCESSORS => multiProcessorCount;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 9 => major;
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 1_980_000;
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 2_619_000;
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 5120 => memoryBusWidth;
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 52_428_800 => l2CacheSize;
    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 2;
    CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT = 512 => textureAlignment;
    CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT = 32 => texturePitchAlignment;
    CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT = 512 => surfaceAlignment;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH = 131_072 => maxTexture1D;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH = 131_072 => maxTexture2D[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT = 65536 => maxTexture2D[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH = 16384 => maxTexture3D[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT = 16384 => maxTexture3D[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH = 16384 => maxTexture3D[2];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH = 32768 => maxTexture1DLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS = 2048 => maxTexture1DLayered[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH = 32768 => maxTexture2DLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT = 32768 => maxTexture2DLayered[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS = 2048 => maxTexture2DLayered[2];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH = 32768 => maxTextureCubemap;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH = 32768 => maxTextureCubemapLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS = 2046 => maxTextureCubemapLayered[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH = 268_435_456;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH = 131_072 => maxTexture2DLinear[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT = 65000 => maxTexture2DLinear[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH = 2_097_120 => maxTexture2DLinear[2];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH = 32768 => maxTexture1DMipmap;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH = 32768 => maxTexture2DMipmap[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT = 32768 => maxTexture2DMipmap[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH = 32768 => maxTexture2DGather[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT = 32768 => maxTexture2DGather[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH = 32768 => maxSurface1D;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH = 131_072 => maxSurface2D[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT = 65536 => maxSurface2D[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH = 16384 => maxSurface3D[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT = 16384 => maxSurface3D[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH = 16384 => maxSurface3D[2];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH = 32768 => maxSurface1DLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS = 2048 => maxSurface1DLayered[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH = 32768 => maxSurface2DLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT = 32768 => maxSurface2DLayered[1];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS = 2048 => maxSurface2DLayered[2];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH = 32768 => maxSurfaceCubemap;
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH = 32768 => maxSurfaceCubemapLayered[0];
    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS = 2046 => maxSurfaceCubemapLayered[1];
    CU_DEVICE_ATTRIBUTE_GPU_OVERLAP = 1;
    CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT = 3 => asyncEngineCount;
    CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS = 1 => concurrentKernels;
    CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED = 1 => streamPrioritiesSupported;
    CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED = 1 => globalL1CacheSupported;
    CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED = 1 => localL1CacheSupported;
    CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 1 => unifiedAddressing;
    CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY = 1 => canMapHostMemory;
    CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED = 1 => hostRegisterSupported;
    CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY = 1 => managedMemory;
    CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 1 => concurrentManagedAccess;
    CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 1 => memoryPoolsSupported;
    CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES = 1 => memoryPoolSupportedHandleTypes;
    CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED = 1;
    CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED = 1;
    CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED = 1;
    CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED = 1 => ipcEventSupported;
    CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE = 32_768_000 => persistingL2CacheMaxSize;
    CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE = 134_217_728 => accessPolicyMaxWindowSize;
    CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH = 1 => cooperativeLaunch;
    CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH = 1 => clusterLaunch;
    CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED = 1;
}

pub fn attribute(number: u32) -> Result<i32> {
    Code::InvalidValue.unless((1..=LAST).contains(&number))?;
    let found = VALUES
        .iter()
        .find(|(attribute, _)| *attribute as u32 == number);
    Ok(found.map_or(0, |&(_, value)| value as i32))
}

pub fn properties(memory_bytes: usize) -> cudaDeviceProp {
    // SAFETY: it is all numbers.
    let mut properties: cudaDeviceProp = unsafe { std::mem::zeroed() };
    fill(&mut properties);
    properties.totalGlobalMem = memory_bytes;
    (properties.name.iter_mut().zip(NAME.bytes())).for_each(|(to, byte)| *to = byte as _);
    properties
}
