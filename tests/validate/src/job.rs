//! Which cases to run, and in which languages.

use std::collections::HashSet;
use std::fmt;

use ptx_cases::{Case, Digest, Function, Subject};
use ptx_schema::instruction::Wrapper;
use rayon::prelude::*;

/// One way to make the calls of a case.
#[derive(Clone, Debug)]
pub enum Binding {
    /// Through `ptx!`.
    Macro,
    /// Through a function of `ptx-sys`.
    Wrapper(Function),
    /// Through the C++ that this function stands for.
    Cpp(Function),
    /// Through this function of `cuda::ptx`, which `ptx-sys` has only as `ptx!`.
    CppTemplate(String),
}

impl Binding {
    /// Whether rustc compiles it, and not nvcc.
    pub fn is_rust(&self) -> bool {
        matches!(self, Binding::Macro | Binding::Wrapper(_))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Binding::Macro => f.write_str("`ptx!`"),
            Binding::Wrapper(function) => write!(f, "`{}`", function.path()),
            Binding::Cpp(_) | Binding::CppTemplate(_) => f.write_str("C++"),
        }
    }
}

/// A case, ready to be built.
#[derive(Clone, Debug)]
pub struct Job {
    /// The number of its subject in [`Subject::all`], and its own among that subject's cases.
    pub place: (usize, usize),
    /// The case.
    pub case: Case,
    /// Each gets a kernel, and all must give the same bytes. The first is Rust's.
    pub bindings: Vec<Binding>,
    /// A digest of the steps, the bindings and the inputs. A record counts only while this stays.
    pub fingerprint: Digest,
}

impl Job {
    /// The job of `case`.
    pub fn new(place: (usize, usize), case: Case) -> Self {
        let first = case.program.calls()[0];
        let both = |function| [Binding::Wrapper(function), Binding::Cpp(function)];
        let bindings: Vec<_> = match (first.function, &first.variant.wrapper) {
            (Some(function), _) => both(function).into(),
            (_, Wrapper::MacroOnly(name)) => {
                vec![Binding::Macro, Binding::CppTemplate(name.clone())]
            }
            _ => {
                let wrappers = Function::wrappers(&first.variant).into_iter();
                [Binding::Macro]
                    .into_iter()
                    .chain(wrappers.flat_map(both))
                    .collect()
            }
        };
        let signatures = bindings.iter().map(|binding| match binding {
            Binding::Macro => first.variant.signature(),
            Binding::Wrapper(function) | Binding::Cpp(function) => function.model.binding(),
            Binding::CppTemplate(name) => name.clone(),
        });
        let parts: Vec<_> = signatures
            .chain([case.module(), case.trial.digest().to_string()])
            .collect();
        let fingerprint = Digest::of(parts.iter().map(String::as_bytes));
        Job {
            place,
            case,
            bindings,
            fingerprint,
        }
    }

    /// Whether its calls are instructions, which can run from the catalogue's own text.
    pub fn has_text(&self) -> bool {
        matches!(self.bindings[0], Binding::Macro)
    }

    /// Whether the GPUs that give records can run it.
    pub fn runs_on_hardware(&self) -> bool {
        self.case.target == ptx_cases::HARDWARE && !self.case.trial.needs_emulator
    }
}

/// Some subjects, and their jobs.
pub struct Plan {
    /// Each with its number.
    pub subjects: Vec<(usize, Subject)>,
    /// In the order of the subjects.
    pub jobs: Vec<Job>,
}

impl Plan {
    /// The plan for the subjects that match one of `filters`, or with none for all.
    pub fn new(filters: &[String]) -> Self {
        let subjects = Subject::all().into_par_iter().enumerate();
        let planned = subjects
            .filter(|(_, subject)| {
                filters.is_empty() || filters.iter().any(|filter| subject.matches(filter))
            })
            .map(|(number, subject)| {
                let cases = subject.cases().into_iter().enumerate();
                let jobs: Vec<_> = cases
                    .map(|(at, case)| Job::new((number, at), case))
                    .collect();
                ((number, subject), jobs)
            });
        let (subjects, jobs): (_, Vec<_>) = planned.unzip();
        Plan {
            subjects,
            jobs: jobs.into_iter().flatten().collect(),
        }
    }

    /// Keeps some of the jobs, and only their subjects.
    pub fn retain(&mut self, keep: impl FnMut(&Job) -> bool) {
        self.jobs.retain(keep);
        let numbers: HashSet<_> = self.jobs.iter().map(|job| job.place.0).collect();
        self.subjects
            .retain(|(number, ..)| numbers.contains(number));
    }
}
