//! Runs kernels in other processes, so that a kernel that traps or hangs loses no other result.
//!
//! A worker says `ready`. It is then sent ranges of numbers, and answers each number with a
//! [`Reply`]. A fault spoils a GPU's context for good, so after one the worker is replaced.

use std::collections::VecDeque;
use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

/// What a worker says once it has its device.
pub const READY: &str = "ready";

/// A worker's line for one number.
pub enum Reply {
    /// It can go on.
    Sound(String),
    /// It must be replaced.
    Spoilt(String),
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reply::Sound(text) => write!(f, "+{text}"),
            Reply::Spoilt(text) => write!(f, "-{}", text.replace('\n', " ")),
        }
    }
}

/// The text of a reply, or why there was none.
pub type Answer = Result<String, String>;

/// The numbers that a line sent to a worker asks for.
pub fn requested(line: &str) -> Option<Range<usize>> {
    let (start, end) = line.split_once(' ')?;
    Some(start.parse().ok()?..end.parse().ok()?)
}

struct Worker {
    child: Child,
    lines: Receiver<String>,
}

impl Worker {
    fn start(mut command: Command, patience: Duration) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start a worker")?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let worker = Self { child, lines };
        match worker.line(patience) {
            Ok(line) if line == READY => Ok(worker),
            Ok(why) | Err(why) => Err(anyhow!("a worker did not get ready: {why}")),
        }
    }

    fn line(&self, patience: Duration) -> Result<String, String> {
        self.lines
            .recv_timeout(patience)
            .map_err(|error| match error {
                RecvTimeoutError::Timeout => format!("no answer within {patience:?}"),
                RecvTimeoutError::Disconnected => "the worker died".into(),
            })
    }

    fn send(&mut self, Range { start, end }: &Range<usize>) {
        // A worker that has died is noticed when its answer is awaited.
        _ = writeln!(
            self.child.stdin.as_mut().expect("it is piped"),
            "{start} {end}"
        );
    }

    /// The next reply, past anything that a kernel has printed.
    fn reply(&self, patience: Duration) -> Result<Reply, String> {
        loop {
            match self.line(patience)?.split_at_checked(1) {
                Some(("+", text)) => return Ok(Reply::Sound(text.to_owned())),
                Some(("-", text)) => return Ok(Reply::Spoilt(text.to_owned())),
                _ => {}
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Has `jobs` workers answer the numbers from 0 on, in batches of these `sizes`, waiting at most
/// `patience` for each answer. Fails only if nothing could be run at all.
pub fn supervise(
    command: impl Fn() -> Command + Sync,
    sizes: &[usize],
    jobs: usize,
    patience: Duration,
) -> Result<Vec<Answer>> {
    let mut count = 0;
    let batches = sizes.iter().map(|size| {
        count += size;
        count - size..count
    });
    let queue: Mutex<VecDeque<_>> = Mutex::new(batches.collect());
    let queue = || queue.lock().expect("nothing panics under the lock");
    let (sender, answered) = mpsc::channel();
    let work = || -> Result<()> {
        let mut idle = None;
        while !queue().is_empty() {
            let mut worker = match idle.take() {
                Some(worker) => worker,
                None => Worker::start(command(), patience)?,
            };
            let Some(mut batch) = queue().pop_front() else {
                break;
            };
            worker.send(&batch);
            let mut is_sound = true;
            while is_sound && let Some(number) = batch.next() {
                let reply = worker.reply(patience);
                is_sound = matches!(reply, Ok(Reply::Sound(_)));
                _ = sender.send((
                    number,
                    reply.map(|(Reply::Sound(text) | Reply::Spoilt(text))| text),
                ));
            }
            if !batch.is_empty() {
                queue().push_front(batch);
            }
            idle = is_sound.then_some(worker);
        }
        Ok(())
    };
    let failure = thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs.clamp(1, sizes.len().max(1)))
            .map(|_| scope.spawn(work))
            .collect();
        threads
            .into_iter()
            .filter_map(|thread| thread.join().expect("supervision does not panic").err())
            .last()
    });
    let answered: Vec<_> = answered.try_iter().collect();
    let unanswered = match failure {
        Some(failure) if answered.is_empty() => return Err(failure),
        failure => failure
            .map(|failure| format!("{failure:#}"))
            .unwrap_or_default(),
    };
    let mut answers = vec![Err(unanswered); count];
    for (number, answer) in answered {
        answers[number] = answer;
    }
    Ok(answers)
}
