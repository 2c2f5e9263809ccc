//! The emulator's options that `run` and `emulate` share.

use std::path::PathBuf;

use ptx_host::emulator::Options;

#[derive(clap::Args)]
pub struct EmulatorOptions {
    /// Picks the order in which threads take turns
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Do not look for races and uninitialised reads
    #[arg(long)]
    no_checks: bool,
    /// The most warp instructions that a block may run
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// The most memory that the emulator may use
    #[arg(long, value_name = "BYTES")]
    memory_limit: Option<u64>,
    /// Count what each line does, into FILE.html, FILE.json, or both for any other name
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
}

impl EmulatorOptions {
    pub fn options(&self) -> Options {
        let default = Options::default();
        Options::default()
            .checks(!self.no_checks)
            .seed(self.seed.unwrap_or(default.seed))
            .step_limit(self.step_limit.unwrap_or(default.step_limit))
            .memory_limit(self.memory_limit.unwrap_or(default.memory_limit))
            .profile(self.profile.is_some())
    }
}
