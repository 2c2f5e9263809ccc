//! The generated device API against nvcc: its shims and layouts.

mod cases;
mod classes;
mod layouts;
mod listings;
mod own_headers;
mod shims;
mod snapshots;
mod toolkits;
