//! Runs kernels in other processes, so that a kernel that traps or hangs loses no other result.
//!
//! A worker says `ready`. It is then sent ranges of numbers, and answers each number with a
//! [`Reply`]. A fault destroys a GPU's context, so after one the worker is replaced.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

/// What a worker says once it has its device.
const READY: &str = "ready";
/// Each holds a context on the GPU.
const MOST_WORKERS: usize = 16;

/// A worker's line for one number.
pub enum Reply {
    /// It can go on.
    Done(String),
    /// It must be replaced.
    Fatal(String),
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reply::Done(text) => write!(f, "+{text}"),
            Reply::Fatal(text) => write!(f, "-{}", text.replace('\n', " ")),
        }
    }
}

/// The text of a reply, or why there was none.
pub type Answer = Result<String, String>;

/// A worker's side: replies to each number that it is sent.
pub fn serve(mut reply: impl FnMut(usize) -> Result<Reply>) -> Result<()> {
    println!("{READY}");
    for line in io::stdin().lines() {
        let line = line?;
        let (start, end) = line.split_once(' ').context("expected two numbers")?;
        for number in start.parse()?..end.parse()? {
            let reply = reply(number)?;
            println!("{reply}");
            if let Reply::Fatal(_) = reply {
                return Ok(());
            }
        }
    }
    Ok(())
}

struct Worker {
    child: Child,
    lines: Receiver<String>,
}

impl Worker {
    fn start(mut command: Command, timeout: Duration) -> Result<Self> {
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
        match worker.line(timeout) {
            Ok(line) if line == READY => Ok(worker),
            Ok(why) | Err(why) => Err(anyhow!("a worker did not get ready: {why}")),
        }
    }

    fn line(&self, timeout: Duration) -> Result<String, String> {
        self.lines
            .recv_timeout(timeout)
            .map_err(|error| match error {
                RecvTimeoutError::Timeout => format!("no answer within {timeout:?}"),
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
    fn reply(&self, timeout: Duration) -> Result<Reply, String> {
        loop {
            match self.line(timeout)?.split_at_checked(1) {
                Some(("+", text)) => return Ok(Reply::Done(text.to_owned())),
                Some(("-", text)) => return Ok(Reply::Fatal(text.to_owned())),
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

/// Has a worker for each core answer the numbers from 0 on, in batches of these `sizes`, waiting at most
/// `timeout` for each answer. Fails only if nothing could be run at all.
pub fn supervise(
    command: impl Fn() -> Command + Sync,
    sizes: &[usize],
    timeout: Duration,
) -> Result<Vec<Answer>> {
    let jobs = thread::available_parallelism()?.get().min(MOST_WORKERS);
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
                None => Worker::start(command(), timeout)?,
            };
            let Some(mut batch) = queue().pop_front() else {
                break;
            };
            worker.send(&batch);
            let mut is_alive = true;
            while is_alive && let Some(number) = batch.next() {
                let reply = worker.reply(timeout);
                is_alive = matches!(reply, Ok(Reply::Done(_)));
                _ = sender.send((
                    number,
                    reply.map(|(Reply::Done(text) | Reply::Fatal(text))| text),
                ));
            }
            if !batch.is_empty() {
                queue().push_front(batch);
            }
            idle = is_alive.then_some(worker);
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
