//! Loads rustc's LLVM library, and survives its fatal errors.
//!
//! Bitcode must be read by the LLVM that wrote it, and the rustc that builds device crates need not
//! be the one that built this crate. So `llvm-sys` only supplies the signatures, and each function
//! is looked up at run time.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, mpsc};
use std::{fs, iter, panic, ptr, slice, thread};

use libloading::Library;
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::prelude::{LLVMContextRef, LLVMDiagnosticInfoRef};

use crate::error::{Error, Result};

/// LLVM's options hold for the whole process.
const OPTIONS: [&CStr; 5] = [
    c"ptx-codegen",
    // Loops over fragments must unroll, or their arrays land in local memory.
    c"-unroll-threshold=1000",
    // What is left over of an unrolled loop is all that a short one runs.
    c"-unroll-remainder",
    // `unroll.rs` says which.
    c"-unroll-runtime-multi-exit",
    // An `Option`, such as `zip`'s, lands in local memory once its arms share a store to a chosen field.
    c"-sink-common-insts=false",
];

/// LLVM's passes recurse over long chains of instructions. Untouched stack costs no memory.
const STACK_BYTES: usize = 256 << 20;

/// Calls a function of `llvm-sys`, such as `call!(core::LLVMTypeOf(value))`, in the loaded library.
/// Like the function itself, it is unsafe.
macro_rules! call {
    (@infer $argument:expr) => { _ };
    (transforms::pass_builder::$name:ident $arguments:tt) => {
        call!(@in [transforms::pass_builder] $name $arguments)
    };
    ($module:ident::$name:ident $arguments:tt) => { call!(@in [$module] $name $arguments) };
    (@in [$($module:tt)*] $name:ident($($argument:expr),* $(,)?)) => {{
        use $crate::llvm::library;
        thread_local!(static ADDRESS: *const () = library::symbol(stringify!($name)));
        // Named only in a constant, the function needs no linking.
        let signature = const {
            library::signature::<unsafe extern "C" fn($(call!(@infer $argument)),*) -> _>(
                llvm_sys::$($module)*::$name,
            )
        };
        library::with_signature(signature, ADDRESS.with(|address| *address))($($argument),*)
    }};
}
pub(crate) use call;

pub(crate) const fn signature<F: Copy>(_: F) -> PhantomData<F> {
    PhantomData
}

/// # Safety
/// `F` is the type of a pointer to the function at `address`.
pub(crate) unsafe fn with_signature<F: Copy>(_: PhantomData<F>, address: *const ()) -> F {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}

pub(crate) fn symbol(name: &str) -> *const () {
    let library = LIBRARY.get().expect("LLVM is called only in a session");
    // SAFETY: the address is only taken here.
    match unsafe { library.get::<*const ()>(name) } {
        Ok(address) => *address,
        Err(_) => abandon(format!("this compiler's library has no {name}")),
    }
}

thread_local! {
    static LIBRARY: Cell<Option<&'static Library>> = const { Cell::new(None) };
    static CONTEXT: Cell<LLVMContextRef> = const { Cell::new(ptr::null_mut()) };
    static FATAL_ERROR: RefCell<Option<mpsc::Sender<String>>> = const { RefCell::new(None) };
    static DIAGNOSTICS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The LLVM library of one rustc. It stays loaded until the process ends.
#[derive(Clone, Copy, Debug)]
pub struct Llvm {
    library: &'static Library,
    path: &'static Path,
}

impl Llvm {
    /// The library of the rustc that prints `sysroot` for `--print sysroot` and `version` for `-vV`.
    pub fn of_rustc(sysroot: &Path, version: &str) -> Result<Llvm> {
        static LOADED: Mutex<Vec<Llvm>> = Mutex::new(Vec::new());
        let path = library_path(sysroot, version)?;
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: loading LLVM only registers its options.
        let library = unsafe { Library::new(&path) }.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Error::Library(cause.to_string())
        })?;
        // Two paths may lead to one library, which must be set up only once.
        if let Some(llvm) = loaded.iter().find(|llvm| is_same(llvm.library, &library)) {
            return Ok(*llvm);
        }
        let llvm = Llvm {
            library: Box::leak(Box::new(library)),
            path: Box::leak(path.into_boxed_path()),
        };
        llvm.session(|| {
            initialise();
            Ok(())
        })?;
        loaded.push(llvm);
        Ok(llvm)
    }

    /// The library's file, or its bare name if it is the system's.
    pub fn path(&self) -> &Path {
        self.path
    }

    /// Runs `work` on a new thread, with a new context.
    ///
    /// After a fatal error LLVM can neither go on nor be unwound, and it ends the process if its
    /// handler returns. So the handler reports the error and leaves that thread asleep for good.
    pub(crate) fn session<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, fatal_error) = mpsc::channel();
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn(move || {
            LIBRARY.set(Some(self.library));
            FATAL_ERROR.set(Some(sender));
            let _context = Context::new();
            work()
        });
        let thread = thread.map_err(|cause| Error::Llvm(format!("no thread: {cause}")))?;
        match fatal_error.recv() {
            Ok(message) => Err(Error::Llvm(message)),
            Err(_) => (thread.join()).unwrap_or_else(|cause| panic::resume_unwind(cause)),
        }
    }
}

/// rustup and conda keep the library in the sysroot. A distribution's rustc uses the system's.
fn library_path(sysroot: &Path, version: &str) -> Result<PathBuf> {
    let mut lines = version.lines();
    let release = lines.find_map(|line| line.strip_prefix("LLVM version: ")?.rsplit_once('.'));
    let (release, _patch) =
        release.ok_or_else(|| Error::Library("`rustc -vV` names no LLVM version".into()))?;
    let name = format!("libLLVM.so.{release}");
    let mut files = fs::read_dir(sysroot.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    let own = files.find(|file| file.file_name().to_string_lossy().starts_with(&name));
    Ok(own.map_or(name.into(), |file| file.path()))
}

fn is_same(a: &Library, b: &Library) -> bool {
    // SAFETY: the address is only compared.
    let address =
        |of: &Library| unsafe { of.get::<*const ()>("LLVMContextCreate").ok().map(|s| *s) };
    address(a) == address(b)
}

fn initialise() {
    let options = OPTIONS.map(CStr::as_ptr);
    let count = options.len() as i32;
    // SAFETY: this runs once for a library, before any other use of it.
    unsafe {
        call!(error_handling::LLVMInstallFatalErrorHandler(Some(
            on_fatal_error
        )));
        call!(target::LLVMInitializeNVPTXTargetInfo());
        call!(target::LLVMInitializeNVPTXTarget());
        call!(target::LLVMInitializeNVPTXTargetMC());
        call!(target::LLVMInitializeNVPTXAsmPrinter());
        call!(support::LLVMParseCommandLineOptions(
            count,
            options.as_ptr(),
            c"".as_ptr()
        ));
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    abandon(unsafe { text(reason) })
}

fn abandon(message: String) -> ! {
    let sender = FATAL_ERROR
        .take()
        .expect("LLVM is called only in a session");
    let _ = sender.send(message.trim_end().to_owned());
    loop {
        thread::park();
    }
}

extern "C" fn on_diagnostic(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    // SAFETY: `info` is valid during this call, and the description is ours to free.
    unsafe {
        if call!(core::LLVMGetDiagInfoSeverity(info)) == LLVMDiagnosticSeverity::LLVMDSError {
            let message = owned_text(call!(core::LLVMGetDiagInfoDescription(info)));
            DIAGNOSTICS.with_borrow_mut(|errors| errors.push(message.trim_end().to_owned()));
        }
    }
}

/// Fails with the errors that LLVM has reported since the last call.
pub(super) fn check_diagnostics() -> Result<()> {
    let errors = DIAGNOSTICS.take();
    match errors.is_empty() {
        true => Ok(()),
        false => Err(Error::Llvm(errors.join("\n"))),
    }
}

/// Owns the session's context, and so its modules.
struct Context;

impl Context {
    fn new() -> Self {
        // SAFETY: the handler needs no data.
        unsafe {
            CONTEXT.set(call!(core::LLVMContextCreate()));
            call!(core::LLVMContextSetDiagnosticHandler(
                context(),
                Some(on_diagnostic),
                ptr::null_mut()
            ));
        }
        Context
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the session's work has ended, and no handle outlives it.
        unsafe { call!(core::LLVMContextDispose(context())) }
    }
}

/// The context of this session.
pub(crate) fn context() -> LLVMContextRef {
    CONTEXT.get()
}

pub(crate) fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    Some(pointer).filter(|pointer| !pointer.is_null())
}

/// The items of one of LLVM's linked lists. They are collected, so a pass may erase as it goes.
pub(crate) fn list<T, H>(
    first: *mut T,
    next: impl Fn(*mut T) -> *mut T,
    handle: impl Fn(*mut T) -> H,
) -> Vec<H> {
    let items = iter::successors(non_null(first), |&item| non_null(next(item)));
    items.map(handle).collect()
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names hold no NUL")
}

/// # Safety
/// `start` is null or a C string.
pub(crate) unsafe fn text(start: *const c_char) -> String {
    match start.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(start) }
            .to_string_lossy()
            .into_owned(),
    }
}

/// # Safety
/// `start` is null, or a message of LLVM's that nothing else uses or frees.
pub(crate) unsafe fn owned_text(start: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = text(start);
        call!(core::LLVMDisposeMessage(start));
        copy
    }
}

/// # Safety
/// `length` bytes can be read at `start`.
pub(crate) unsafe fn counted_text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { slice::from_raw_parts(start.cast(), length) }).into_owned()
}
