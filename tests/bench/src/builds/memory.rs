//! The memory that a program and all that it starts hold at one time.

use std::fs;
use std::process::{Command, ExitStatus};
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

const INTERVAL: Duration = Duration::from_millis(50);

/// Runs `command`, and gives the most bytes that its processes had resident together.
pub fn peak(command: &mut Command) -> Result<(ExitStatus, u64)> {
    let (mut child, mut peak) = (command.spawn()?, 0);
    loop {
        peak = peak.max(resident(&child.id().to_string()));
        if let Some(status) = child.try_wait()? {
            return Ok((status, peak));
        }
        sleep(INTERVAL);
    }
}

/// A process may end at any moment, and then counts as nothing.
fn resident(process: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status.lines().find_map(|line| {
        let kibibytes = line.strip_prefix("VmRSS:")?.strip_suffix("kB")?;
        kibibytes.trim().parse::<u64>().ok()
    });
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter();
    let children = (threads.flatten().flatten())
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let theirs = children.map(|list| list.split_whitespace().map(resident).sum::<u64>());
    1024 * own.unwrap_or(0) + theirs.sum::<u64>()
}

#[test]
fn a_grandchild_counts() -> Result<()> {
    // `dd` fills its buffer, and holds it until the pipe's other end has closed.
    let script = "dd if=/dev/zero bs=64M count=1 status=none | sleep 1";
    let (status, bytes) = peak(Command::new("sh").args(["-c", script]))?;
    assert!(
        status.success() && (64 << 20..128 << 20).contains(&bytes),
        "{bytes}"
    );
    Ok(())
}
