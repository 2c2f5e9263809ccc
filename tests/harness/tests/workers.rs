//! Supervision, with a shell script in the GPU worker's place.

use std::process::Command;
use std::time::Duration;

use ptx_harness::workers::supervise;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[test]
fn a_trap_a_crash_and_a_hang_lose_no_other_result() {
    // Like a GPU's context, it gives nothing but faults after the first.
    let script = "echo ready; while read start end; do for n in $(seq $start $((end - 1))); do
        case $n in 3) fatal=-fault;; 7) echo a kernel prints;; 30) exit 1;; 31) exec sleep 60;; esac
        echo ${fatal:-+$n}
    done; done";
    let answers = supervise(|| shell(script), &[24, 12, 24], Duration::from_secs(3)).unwrap();
    assert_eq!(answers.len(), 60);
    for (number, answer) in answers.into_iter().enumerate() {
        let expected = match number {
            3 => Ok("fault".into()),
            30 => Err("the worker died".into()),
            31 => Err("no answer within 3s".into()),
            _ => Ok(number.to_string()),
        };
        assert_eq!(answer, expected);
    }
}

#[test]
fn a_worker_that_cannot_start_fails_the_run() {
    let error = supervise(|| shell("exit 1"), &[5], Duration::from_secs(30)).unwrap_err();
    assert!(error.to_string().contains("did not get ready"), "{error}");
}
