//! The observers that look for faults which execution alone would not notice.

mod agreement;
mod definedness;
mod global_shadow;
mod in_flight;
mod ordering;
mod padding;
mod pointers;
mod propagation;
mod provenance;
mod races;
mod speculation;
mod tensor_races;
mod undefined;
mod undefined_cells;
mod undefined_global;
mod unwritten;

pub use definedness::Definedness;
pub use global_shadow::GlobalShadow;
pub use in_flight::InFlight;
pub use ordering::Releases;
pub use provenance::{Bounds, ProvenanceCheck};
pub use races::Races;
