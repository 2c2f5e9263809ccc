//! Blackwell's tensor cores, against a B200's recordings an independent model and the manual;
//! and `multimem`.

mod b200;
mod manual;
mod model;
mod multimem;
mod product;
mod typed;
