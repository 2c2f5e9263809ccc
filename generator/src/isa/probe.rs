//! Asks ptxas which candidates exist, on which targets, and from which PTX version.
//!
//! ptxas reports every bad line of a module, so one run judges thousands.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indicatif::ProgressBar;
use ptx_schema::instruction::{Availability, Register, Variant};
use ptx_schema::{PtxVersion, Target, TargetSet};
use ptx_toolchain::ptxas::{Message, Report, Severity};
use ptx_toolchain::{Cuda, Ptxas};
use rayon::prelude::*;

use crate::output::{Error, Result};

/// The major versions of PTX that are looked for.
const MAJORS: RangeInclusive<u8> = 6..=11;
/// A bad last line. It shows that ptxas read to the end, and keeps it from compiling the module.
const PLANTED: &str = "add.u32 %b32_0;";
const LINES_PER_MODULE: usize = 20_000;
/// The lines of a module before its first candidate.
const PROLOGUE_LINES: usize = 4;

/// The line by which a candidate is judged.
pub fn probe_line(variant: &Variant) -> String {
    variant.example(|operand, element| {
        let (register, _) = variant.operands[operand]
            .registers()
            .unwrap_or((Register::B32, 1));
        // Distinct, since some instructions refuse one register in two places.
        let before = variant.operands[..operand]
            .iter()
            .filter_map(|o| o.registers());
        register_name(
            register,
            before.map(|(_, count)| count).sum::<usize>() + element,
        )
    })
}

fn register_name(register: Register, number: usize) -> String {
    format!("%{}_{number}", register.name())
}

/// One ptxas, with the PTX versions and the targets that it knows.
pub struct Judge<'c> {
    cuda: &'c Cuda,
    versions: Vec<PtxVersion>,
    first_versions: BTreeMap<Target, PtxVersion>,
}

/// What ptxas said of one line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Accepted,
    Refused,
    Needs(PtxVersion),
}

impl<'c> Judge<'c> {
    pub fn new(cuda: &'c Cuda) -> Result<Self> {
        let knows = |target: Target, version: PtxVersion| {
            let report = run(
                cuda,
                target,
                &format!(".version {version}\n.target {target}\n"),
            )?;
            Ok::<_, Error>(report.cubin.is_some())
        };
        let mut versions = Vec::new();
        for version in
            MAJORS.flat_map(|major| (0..10).map(move |minor| PtxVersion { major, minor }))
        {
            versions.extend(knows(Target::ALL[0], version)?.then_some(version));
        }
        let mut first_versions = BTreeMap::new();
        for &target in Target::ALL {
            for &version in &versions {
                if knows(target, version)? {
                    first_versions.insert(target, version);
                    break;
                }
            }
        }
        match versions.is_empty() {
            true => Err(Error::in_file(cuda.ptxas(), "it accepts no PTX version")),
            false => Ok(Judge {
                cuda,
                versions,
                first_versions,
            }),
        }
    }

    /// Where each line exists, or `None` where no target has it.
    pub fn judge(&self, lines: &[String]) -> Result<Vec<Option<Availability>>> {
        let newest = self.versions[self.versions.len() - 1];
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let known: Vec<_> = self.first_versions.keys().copied().collect();
        let progress = ProgressBar::new(known.len() as u64);
        let judged = (known.par_iter())
            .map(|&target| Ok((target, self.verdicts(target, newest, &lines)?)))
            .inspect(|_| progress.inc(1))
            .collect::<Result<Vec<_>>>()?;
        progress.finish_and_clear();
        let targets = |line: usize| {
            let accepting = judged
                .iter()
                .filter(|(_, verdicts)| verdicts[line] == Verdict::Accepted);
            let targets: TargetSet = accepting.map(|&(target, _)| target).collect();
            (!targets.is_empty()).then_some(Availability {
                version: newest,
                targets,
            })
        };
        let mut all: Vec<_> = (0..lines.len()).map(targets).collect();
        self.lower_versions(&lines, &mut all)?;
        Ok(all)
    }

    /// Tries each line on its oldest target, under rising versions, until one takes it.
    fn lower_versions(&self, lines: &[&str], all: &mut [Option<Availability>]) -> Result<()> {
        let mut waiting = BTreeMap::<_, Vec<usize>>::new();
        for (line, availability) in all.iter().enumerate() {
            let starts = availability.iter().flat_map(|a| a.targets.iter());
            if let Some(start) = starts.map(|t| (self.first_versions[&t], t)).min() {
                waiting.entry(start).or_default().push(line);
            }
        }
        while let Some(((version, target), numbers)) = waiting.pop_first() {
            let Some(&next) = self.versions.iter().find(|&&later| later > version) else {
                continue;
            };
            let tried: Vec<_> = numbers.iter().map(|&line| lines[line]).collect();
            for (line, verdict) in numbers
                .into_iter()
                .zip(self.verdicts(target, version, &tried)?)
            {
                match (verdict, &mut all[line]) {
                    (Verdict::Accepted, Some(availability)) => availability.version = version,
                    (Verdict::Needs(needed), _) if needed > version => {
                        waiting.entry((needed, target)).or_default().push(line);
                    }
                    _ => waiting.entry((next, target)).or_default().push(line),
                }
            }
        }
        Ok(())
    }

    fn verdicts(
        &self,
        target: Target,
        version: PtxVersion,
        lines: &[&str],
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::with_capacity(lines.len());
        while verdicts.len() < lines.len() {
            let rest = &lines[verdicts.len()..];
            let chunk = &rest[..rest.len().min(LINES_PER_MODULE)];
            verdicts.extend(self.first_verdicts(target, version, chunk)?);
        }
        Ok(verdicts)
    }

    /// The verdicts up to the first line that makes ptxas give up, or all of them.
    fn first_verdicts(
        &self,
        target: Target,
        version: PtxVersion,
        lines: &[&str],
    ) -> Result<Vec<Verdict>> {
        let declare = |register: Register| format!(".reg .{0} %{0}_<1024>;", register.name());
        // Where the directive is refused, so are the lines that need it.
        let directive = match lines.iter().any(|line| line.contains("%perctamemory")) {
            true => ".minperctamemory 16",
            false => "",
        };
        let module = format!(
            ".version {version}\n.target {target}\n.address_size 64\n\
             .visible .entry probe() {directive} {{ {}\n{}\n{PLANTED}\n}}\n",
            Register::ALL.map(declare).join(" "),
            lines.join("\n"),
        );
        let report = run(self.cuda, target, &module)?;
        let mut verdicts = vec![Verdict::Accepted; lines.len() + 1];
        for message @ Message {
            line,
            severity,
            text,
        } in &report.messages
        {
            let at = line
                .and_then(|line| line.checked_sub(PROLOGUE_LINES + 1))
                .filter(|&at| at < verdicts.len());
            let Some(at) = at.filter(|_| *severity >= Severity::Error) else {
                continue;
            };
            verdicts[at] = verdicts[at].max(
                message
                    .required_version()
                    .map_or(Verdict::Refused, Verdict::Needs),
            );
            if *severity == Severity::Fatal && at < lines.len() {
                if text.contains("syntax error") {
                    return Err(Error::new(format!(
                        "ptxas cannot read `{}`: {text}",
                        lines[at]
                    )));
                }
                verdicts.truncate(at + 1);
                return Ok(verdicts);
            }
        }
        match verdicts.pop() {
            Some(Verdict::Refused) => Ok(verdicts),
            _ => Err(Error::new(format!(
                "ptxas did not finish for {target}: {}",
                report.failure(Message::to_string)
            ))),
        }
    }
}

fn run(cuda: &Cuda, target: Target, module: &str) -> Result<Report> {
    Ptxas::new(cuda, target).run(module).map_err(Error::new)
}

#[cfg(test)]
mod tests {
    use ptx_toolchain::Tools;

    use super::*;

    #[test]
    fn ptxas_decides_targets_and_versions() {
        let cuda = Tools::pinned().cuda().unwrap();
        let lines = [
            "add.u32 %b32_0, %b32_1, %b32_2;",
            "sub.sat.u32 %b32_0, %b32_1, %b32_2;",
            "redux.sync.max.f32 %b32_0, %b32_1, %b32_2;",
            "ld.global.L2::256B.b32 %b32_0, [%b64_0];",
        ];
        let verdicts = Judge::new(&cuda)
            .unwrap()
            .judge(&lines.map(String::from))
            .unwrap();
        let verdicts: Vec<_> = verdicts.iter().map(|v| v.map(|v| v.to_string())).collect();
        let expected = [
            Some("6.0 sm_75+"),
            None,
            Some("8.6 sm_100f+"),
            Some("7.4 sm_80+"),
        ];
        assert_eq!(verdicts, expected.map(|text| text.map(String::from)));
    }
}
