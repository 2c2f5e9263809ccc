//! Where a GPU leaves the report of a panic, as `ptx_abi::panic` describes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};
use ptx_abi::panic::{REPORT_BYTES, Report, Table};

/// The page of every loaded module, and of any that panicked. A trap fails the whole context, so it
/// may show in a call that knows nothing of the module, or after the module is gone.
static PAGES: Mutex<Vec<Arc<Page>>> = Mutex::new(Vec::new());

/// Pinned host memory, which stays readable when the context has failed.
struct Page {
    address: usize,
    table: Table,
    /// Whether an error has carried its message.
    is_told: AtomicBool,
}

/// A module's hold on its page. Drop it only when the module's kernels have ended.
pub struct Mailbox(Arc<Page>);

fn pages() -> MutexGuard<'static, Vec<Arc<Page>>> {
    PAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mailbox {
    /// A mailbox in the current context, and the address by which kernels reach it.
    pub fn new(table: Table) -> Result<(Self, u64), DriverError> {
        let mut for_kernels = 0;
        // SAFETY: the new memory has `REPORT_BYTES`, and is cleared before anything reads it.
        let page = unsafe {
            let page = result::malloc_host(REPORT_BYTES, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            page.cast::<u8>().write_bytes(0, REPORT_BYTES);
            page
        };
        let address = page.expose_provenance();
        let mailbox = Mailbox(Arc::new(Page {
            address,
            table,
            is_told: AtomicBool::new(false),
        }));
        pages().push(mailbox.0.clone());
        // SAFETY: the memory is mapped.
        unsafe { sys::cuMemHostGetDevicePointer_v2(&mut for_kernels, page, 0) }.result()?;
        Ok((mailbox, for_kernels))
    }
}

impl Page {
    fn message(&self) -> Option<String> {
        let page = std::ptr::with_exposed_provenance::<[u8; REPORT_BYTES]>(self.address);
        // SAFETY: the memory lives as long as the page is listed, and only a GPU writes it.
        let report = Report::read(&unsafe { page.read_volatile() })?;
        self.table.format(&report)
    }
}

/// The message of the panic that made the driver fail so, if one did.
pub fn panic_behind(error: DriverError) -> Option<String> {
    use CUresult::{CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_LAUNCH_FAILED};
    let is_trap = matches!(
        error.0,
        CUDA_ERROR_LAUNCH_FAILED | CUDA_ERROR_ILLEGAL_INSTRUCTION
    );
    is_trap.then(|| {
        let told = |page: &Arc<Page>| {
            page.message()
                .inspect(|_| page.is_told.store(true, Relaxed))
        };
        pages().iter().find_map(told)
    })?
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // A program that waits through cudarc or PyTorch gets only the driver's code from them.
        if let Some(message) = self.0.message() {
            if !self.0.is_told.load(Relaxed) {
                eprintln!("a kernel panicked at {message}");
            }
            return;
        }
        pages().retain(|page| !Arc::ptr_eq(page, &self.0));
        // SAFETY: no kernel and no list has the memory any more.
        let _ = unsafe { result::free_host(std::ptr::with_exposed_provenance_mut(self.0.address)) };
    }
}
