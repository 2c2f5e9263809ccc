//! The generated device API against nvcc: its shims, layouts and cost.

mod cases;
mod classes;
mod cost;
mod inputs;
mod layouts;
mod listings;
mod old_cub;
mod own_headers;
mod shims;
mod snapshots;
mod toolkits;
mod twins;
