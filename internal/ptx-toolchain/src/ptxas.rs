//! The PTX assembler, and the reader of its messages.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use fs_err as fs;
use ptx_schema::{PtxVersion, Target};

use crate::cuda::{Cuda, virtual_architecture};
use crate::error::{Error, Result};
use crate::process::cannot_run;

/// ptxas, set up for one target.
#[derive(Clone, Debug)]
#[must_use]
pub struct Ptxas {
    program: PathBuf,
    target: Target,
    is_virtual: bool,
    flags: Vec<String>,
}

/// What one run gave.
#[derive(Clone, Debug)]
pub struct Report {
    /// `None` if ptxas refused the module.
    pub cubin: Option<Vec<u8>>,
    /// All that it said, in order.
    pub messages: Vec<Message>,
}

/// One message of ptxas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The line of the module, counted from 1, if it names one.
    pub line: Option<usize>,
    /// How grave it is.
    pub severity: Severity,
    /// The rest, with the lines that continue it.
    pub text: String,
}

/// How grave a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A statistic or a remark.
    Info,
    /// The module is still assembled.
    Warning,
    /// The module is refused, and ptxas reads on.
    Error,
    /// ptxas stops here.
    Fatal,
}

/// What one kernel needs, as [`Ptxas::verbose`] reports it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The kernel.
    pub kernel: String,
    /// Registers a thread.
    pub registers: u32,
    /// Bytes of stack, with the functions that it calls as far as ptxas can follow them.
    pub stack_bytes: u32,
    /// Bytes of the stores that spill registers.
    pub spill_store_bytes: u32,
    /// Bytes of the loads that fetch them back.
    pub spill_load_bytes: u32,
    /// Bytes of static shared memory.
    pub shared_bytes: u32,
    /// Why its `wgmma`s wait for each other, if they do.
    pub serialised_wgmma: Option<String>,
}

impl Ptxas {
    /// The toolkit's ptxas.
    pub fn new(cuda: &Cuda, target: Target) -> Self {
        Ptxas::at(cuda.ptxas(), target)
    }

    /// A ptxas that belongs to no whole toolkit.
    pub fn at(program: PathBuf, target: Target) -> Self {
        Ptxas {
            program,
            target,
            is_virtual: false,
            flags: Vec::new(),
        }
    }

    /// Has it report what [`Report::kernels`] gives.
    pub fn verbose(self) -> Self {
        self.flag("--verbose")
    }

    /// Has it make relocatable code, which keeps the functions that no kernel calls.
    pub fn relocatable(self) -> Self {
        self.flag("--compile-only")
    }

    /// Adds any other flag.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Has it only check the module, which is quick. The cubin is then empty.
    pub fn check_only(self) -> Self {
        Ptxas {
            is_virtual: true,
            ..self
        }
        .relocatable()
    }

    /// Runs it on `ptx`. A module that it refuses is no error.
    pub fn run(&self, ptx: &str) -> Result<Report> {
        let folder = tempfile::tempdir()?;
        let [module, cubin, log] = ["module.ptx", "module.cubin", "log"];
        fs::write(folder.path().join(module), ptx)?;
        let mut command = Command::new(&self.program);
        command.arg(match self.is_virtual {
            true => format!("-arch={}", virtual_architecture(self.target)),
            false => format!("-arch={}", self.target),
        });
        command.args(&self.flags).args([module, "-o", cubin]);
        // It writes each message in pieces, which a file takes faster than a pipe.
        let log = folder.path().join(log);
        command.stderr(fs::File::create(&log)?.into_file());
        let status = command.current_dir(&folder).status();
        let status = status.map_err(|cause| cannot_run(&command, cause))?;
        let mut messages = parse(&String::from_utf8_lossy(&fs::read(log)?));
        if status.code().is_none() {
            messages.push(Message {
                line: None,
                severity: Severity::Fatal,
                text: format!("it ended with {status}"),
            });
        }
        let cubin = match (status.success(), self.is_virtual) {
            (true, false) => Some(fs::read(folder.path().join(cubin))?),
            (accepted, _) => accepted.then(Vec::new),
        };
        Ok(Report { cubin, messages })
    }

    /// The cubin of `ptx`.
    pub fn assemble(&self, ptx: &str) -> Result<Vec<u8>> {
        let mut report = self.run(ptx)?;
        let cubin = report.cubin.take();
        cubin.ok_or_else(|| report.failure(Message::to_string))
    }
}

impl Report {
    /// The error for a refused module, with each warning and error as `describe` puts it.
    pub fn failure(&self, describe: impl Fn(&Message) -> String) -> Error {
        let complaints = self.messages.iter().filter(|m| m.severity > Severity::Info);
        Error::Program {
            program: "ptxas".into(),
            output: Vec::from_iter(complaints.map(describe)).join("\n"),
        }
    }

    /// The bytes of each function's own stack frame, by name.
    pub fn frames(&self) -> HashMap<String, u32> {
        let frame = |message: &Message| {
            let mut words = message
                .text
                .strip_prefix("Function properties for ")?
                .split_whitespace();
            Some((words.next()?.to_owned(), words.next()?.parse().ok()?))
        };
        self.messages.iter().filter_map(frame).collect()
    }

    /// What each kernel needs, by name.
    pub fn kernels(&self) -> Vec<Usage> {
        let mut kernels: Vec<Usage> = Vec::new();
        let lines = || self.messages.iter().flat_map(|m| m.text.lines());
        // Functions that a kernel calls have properties too.
        let mut described = "";
        for line in lines() {
            let number = |unit| line.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
            if let Some(rest) = line.strip_prefix("Compiling entry function '") {
                kernels.push(Usage {
                    kernel: rest.split('\'').next().unwrap_or(rest).to_owned(),
                    ..Usage::default()
                });
            } else if let Some(name) = line.strip_prefix("Function properties for ") {
                described = name;
            } else if let Some(usage) = kernels.last_mut().filter(|k| k.kernel == described) {
                for (unit, field) in [
                    (" registers", &mut usage.registers),
                    (" bytes stack frame", &mut usage.stack_bytes),
                    (" bytes spill stores", &mut usage.spill_store_bytes),
                    (" bytes spill loads", &mut usage.spill_load_bytes),
                    (" bytes smem", &mut usage.shared_bytes),
                ] {
                    *field = number(unit).unwrap_or(*field);
                }
                let cumulative = number(" bytes cumulative stack size");
                usage.stack_bytes = cumulative.unwrap_or(usage.stack_bytes);
            }
        }
        for (_, cause) in lines().filter_map(|line| line.split_once("are serialized due to ")) {
            let named = |usage: &&mut Usage| cause.contains(&format!("'{}'", usage.kernel));
            if let Some(usage) = kernels.iter_mut().find(named) {
                usage.serialised_wgmma = Some(cause.to_owned());
            }
        }
        kernels.sort_by(|a, b| a.kernel.cmp(&b.kernel));
        kernels
    }
}

impl Message {
    /// The version of PTX that it says the line needs.
    pub fn required_version(&self) -> Option<PtxVersion> {
        let (_, rest) = self.text.split_once("requires PTX ISA .version ")?;
        PtxVersion::parse(rest.split_whitespace().next()?)
    }

    /// Reads `ptxas module.ptx, line 5; error   : text` or `ptxas info    : text`.
    fn parse(line: &str) -> Option<Self> {
        let (head, text) = line.strip_prefix("ptxas ")?.split_once(": ")?;
        let (place, severity) = head.rsplit_once("; ").unwrap_or(("", head));
        let severity = match severity.trim() {
            "info" => Severity::Info,
            "warning" => Severity::Warning,
            "error" => Severity::Error,
            "fatal" => Severity::Fatal,
            _ => return None,
        };
        let number = place.rsplit_once(", line ");
        Some(Message {
            line: number.and_then(|(_, number)| number.parse().ok()),
            severity,
            text: text.to_owned(),
        })
    }
}

fn parse(log: &str) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for line in log.lines().filter(|line| !line.trim().is_empty()) {
        match (Message::parse(line), messages.last_mut()) {
            (Some(message), _) => messages.push(message),
            (None, Some(last)) if line.starts_with(' ') => last.text += &format!("\n{line}"),
            (None, _) => messages.push(Message {
                line: None,
                severity: Severity::Warning,
                text: line.to_owned(),
            }),
        }
    }
    messages
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
            Severity::Fatal => "fatal",
        })
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}: {}", self.severity, self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tools;

    fn run(version: &str, body: &str) -> Report {
        let ptxas = Ptxas::new(&Tools::pinned().cuda().unwrap(), Target::SM_90A);
        let head = format!(".version {version}\n.target sm_90\n.address_size 64\n");
        ptxas.verbose().run(&(head + body)).unwrap()
    }

    #[test]
    fn an_error_has_its_line_and_the_version_that_it_asks_for() {
        let report = run("7.8", ".entry k() { .reg .pred p;\nelect.sync _|p, -1;\n}");
        assert_eq!(report.cubin, None);
        let first = &report.messages[0];
        assert_eq!((first.line, first.severity), (Some(5), Severity::Error));
        assert_eq!(first.required_version(), PtxVersion::parse("8.0"));
        let last = report.messages.last().unwrap();
        assert_eq!((last.line, last.severity), (None, Severity::Fatal));
    }

    #[test]
    fn each_kernel_has_its_own_usage() {
        let report = run(
            "8.0",
            ".entry a() { ret; }
             .entry b(.param .u64 i) { .local .b8 l[96]; .shared .b8 s[48]; .reg .b64 r, p;
                 ld.param.u64 r, [i]; mov.u64 p, l; add.u64 p, p, r; st.local.u64 [p], r;
                 ld.local.u64 r, [l]; st.volatile.shared.u64 [s], r; ret; }",
        );
        let kernels = report.kernels();
        let sizes = kernels.iter();
        let sizes = sizes.map(|k| (&*k.kernel, k.stack_bytes, k.shared_bytes, k.registers > 0));
        assert_eq!(
            Vec::from_iter(sizes),
            [("a", 0, 0, true), ("b", 96, 48, true)]
        );
    }
}
