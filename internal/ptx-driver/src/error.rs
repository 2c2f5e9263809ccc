//! CUDA's error codes. The driver and the runtime give most of them the same number.

use std::ffi::CStr;

use ptx_emu::FaultKind;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($name:ident = $number:literal, $driver:literal, $runtime:literal, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($name = $number,)*
        }

        impl Code {
            /// The driver's name for a code, the runtime's, and what it means.
            pub fn describe(number: u32) -> Option<[&'static CStr; 3]> {
                match number {
                    0 => Some([c"CUDA_SUCCESS", c"cudaSuccess", c"no error"]),
                    $($number => Some([$driver, $runtime, $text]),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"cudaErrorInvalidValue", c"invalid argument";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"cudaErrorMemoryAllocation", c"out of memory";
    InvalidSymbol = 13, c"", c"cudaErrorInvalidSymbol", c"no such device variable";
    InvalidChannels = 20, c"", c"cudaErrorInvalidChannelDescriptor", c"invalid format of a texel";
    InvalidDirection = 21, c"", c"cudaErrorInvalidMemcpyDirection", c"invalid direction of a copy";
    InvalidFilter = 26, c"", c"cudaErrorInvalidFilterSetting", c"integers cannot be filtered";
    InvalidNormalization = 27, c"", c"cudaErrorInvalidNormSetting", c"that format cannot be normalized";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"cudaErrorInvalidDevice", c"no such device";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE", c"cudaErrorInvalidKernelImage", c"invalid module";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"cudaErrorDeviceUninitialized", c"no context is current";
    NoBinary = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"cudaErrorNoKernelImageForDevice", c"no PTX for the emulator";
    UnsupportedLimit = 215, c"CUDA_ERROR_UNSUPPORTED_LIMIT", c"cudaErrorUnsupportedLimit", c"no such limit";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX", c"cudaErrorInvalidPtx", c"invalid PTX";
    FileNotFound = 301, c"CUDA_ERROR_FILE_NOT_FOUND", c"cudaErrorFileNotFound", c"file not found";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"cudaErrorInvalidResourceHandle", c"invalid handle";
    IllegalState = 401, c"CUDA_ERROR_ILLEGAL_STATE", c"cudaErrorIllegalState", c"not allowed in this state";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"cudaErrorSymbolNotFound", c"no such symbol";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"cudaErrorIllegalAddress", c"illegal memory access";
    Timeout = 702, c"CUDA_ERROR_LAUNCH_TIMEOUT", c"cudaErrorLaunchTimeout", c"the kernel did not end";
    PeerAlreadyEnabled = 704, c"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", c"cudaErrorPeerAccessAlreadyEnabled", c"access to that GPU is already enabled";
    PeerNotEnabled = 705, c"CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", c"cudaErrorPeerAccessNotEnabled", c"access to that GPU is not enabled";
    Assert = 710, c"CUDA_ERROR_ASSERT", c"cudaErrorAssert", c"a kernel's assertion failed";
    AlreadyRegistered = 712, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", c"cudaErrorHostMemoryAlreadyRegistered", c"the memory is already registered";
    NotRegistered = 713, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", c"cudaErrorHostMemoryNotRegistered", c"the memory is not registered";
    Misaligned = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"cudaErrorMisalignedAddress", c"misaligned address";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"cudaErrorLaunchFailure", c"the launch failed";
    CooperativeTooLarge = 720, c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", c"cudaErrorCooperativeLaunchTooLarge", c"too many blocks for a cooperative launch";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"cudaErrorNotSupported", c"not supported by the emulator";
    CaptureUnsupported = 900, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", c"cudaErrorStreamCaptureUnsupported", c"not allowed during a capture";
    CaptureInvalidated = 901, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", c"cudaErrorStreamCaptureInvalidated", c"an earlier error spoiled the capture";
    CaptureMerge = 902, c"CUDA_ERROR_STREAM_CAPTURE_MERGE", c"cudaErrorStreamCaptureMerge", c"two captures would merge";
    CaptureUnmatched = 903, c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", c"cudaErrorStreamCaptureUnmatched", c"another stream began the capture";
    CaptureUnjoined = 904, c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED", c"cudaErrorStreamCaptureUnjoined", c"a stream of the capture was not joined";
    CaptureIsolation = 905, c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION", c"cudaErrorStreamCaptureIsolation", c"a capture would wait for work outside it";
    CaptureImplicit = 906, c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", c"cudaErrorStreamCaptureImplicit", c"the default stream would wait for a capture";
    CapturedEvent = 907, c"CUDA_ERROR_CAPTURED_EVENT", c"cudaErrorCapturedEvent", c"the event is part of a capture";
    UpdateFailed = 910, c"CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE", c"cudaErrorGraphExecUpdateFailure", c"the graph has another shape";
    InvalidCluster = 912, c"CUDA_ERROR_INVALID_CLUSTER_SIZE", c"cudaErrorInvalidClusterSize", c"invalid size of a cluster";
}

/// A code for the program, and a message for its user where the code alone would leave them guessing.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: Option<String>,
}

impl Code {
    pub fn because(self, message: impl ToString) -> Error {
        Error {
            code: self,
            message: Some(message.to_string()),
        }
    }

    /// `Ok` if `holds`, and else this code.
    pub fn unless(self, holds: bool) -> Result {
        holds.then_some(()).ok_or(self.into())
    }
}

pub fn unsupported(what: &str) -> Error {
    Code::NotSupported.because(format!("{what} is not supported on the emulator"))
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        let message = None;
        Error { code, message }
    }
}

impl From<ptx_emu::Error> for Error {
    fn from(error: ptx_emu::Error) -> Self {
        use ptx_emu::Error::*;
        let code = match &error {
            Syntax(_) | Invalid { .. } => Code::InvalidPtx,
            NotEmulated { .. } => Code::NotSupported,
            StepLimit { .. } => Code::Timeout,
            MemoryLimit { .. } => Code::OutOfMemory,
            Fault(fault) => match fault.kind {
                FaultKind::OutOfBounds => Code::IllegalAddress,
                FaultKind::Misaligned => Code::Misaligned,
                FaultKind::Panic => Code::Assert,
                _ => Code::LaunchFailed,
            },
            _ => Code::InvalidValue,
        };
        code.because(error)
    }
}
