//! A function with its inputs and the right results.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use fastrand::Rng;
use quote::format_ident;

use crate::edges::{self, chance, pick};
use crate::function::{CELLS, Function, Kind, MOST_PARAMETERS, Operand, Variable};
use crate::model::{Model, Stop};
use crate::value::{Scalar, Value};
use crate::{generate, reduce, source};

/// The inputs of each function. Each gets a thread.
pub const ROWS: usize = 64;
/// The 16-byte slots of a thread's memory: the arguments, the atomics, and then the results.
pub const SLOTS: usize = 16;
pub const CELLS_SLOT: usize = MOST_PARAMETERS;
pub const RESULTS_SLOT: usize = CELLS_SLOT + 2;
const MOST_ATTEMPTS: usize = 4 * ROWS;

/// One thread's memory.
pub type Slots = [u128; SLOTS];

/// All that is needed to make a case again, such as `4711`, or `4711/9.2` after a step of shrinking.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// The seed of the generated function.
    pub seed: u64,
    /// For each step, the input that failed and the number of the candidate.
    steps: Vec<(usize, usize)>,
}

impl Name {
    /// How often it was shrunk.
    pub fn steps(&self) -> usize {
        self.steps.len()
    }
}

impl From<u64> for Name {
    fn from(seed: u64) -> Self {
        Name {
            seed,
            steps: Vec::new(),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.seed)?;
        (self.steps.iter()).try_for_each(|(row, candidate)| write!(f, "/{row}.{candidate}"))
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let step = |text: &str| {
            let (row, candidate) = text.split_once('.')?;
            Some((row.parse().ok()?, candidate.parse().ok()?))
        };
        let mut parts = text.split('/');
        let seed = parts.next().and_then(|seed| seed.parse().ok());
        let name = seed.zip(parts.map(step).collect());
        let name = name.map(|(seed, steps)| Name { seed, steps });
        name.with_context(|| format!("`{text}` is no name of a function, such as 47 or 47/9.2"))
    }
}

/// The arguments, and then the atomics' first values.
type Input = Vec<u128>;

#[derive(Clone)]
struct Row {
    input: Input,
    results: Vec<Value>,
    cells: Value,
}

/// A function with its inputs and the right results.
#[derive(Clone)]
pub struct Case {
    /// Its name.
    pub name: Name,
    pub(crate) function: Function,
    pub(crate) parameters: Vec<Variable>,
    pub(crate) cell_type: Option<Scalar>,
    /// At least one. They repeat if there are fewer than threads.
    rows: Vec<Row>,
    /// An input on which it panics.
    panicking: Option<Input>,
}

impl Case {
    /// The function with this seed.
    pub fn generate(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        loop {
            let function = generate::function(&mut rng);
            let case = Case::new(seed.into(), function, None);
            if let Some(case) = case.filter(|case| case.rows.len() >= ROWS / 4) {
                return case;
            }
        }
    }

    /// The function with this name.
    pub fn named(name: &Name) -> Result<Self> {
        let mut case = Case::generate(name.seed);
        for &(row, at) in &name.steps {
            let (seen, smaller) = case.reductions(row);
            let smaller = smaller.into_iter().nth(at);
            let smaller = smaller.and_then(|function| case.reduced(&seen, (row, at), function));
            case = smaller.with_context(|| format!("there is no function {name}"))?;
        }
        Ok(case)
    }

    /// Smaller functions that may fail as this one does on input number `row`, smallest first.
    pub fn smaller(&self, row: usize) -> Vec<Case> {
        let (seen, smaller) = self.reductions(row);
        let smaller = smaller.into_iter().enumerate();
        (smaller.filter_map(|(at, function)| self.reduced(&seen, (row, at), function))).collect()
    }

    fn reductions(&self, row: usize) -> (Model, Vec<Function>) {
        let mut seen = Model::default();
        _ = self.evaluate(&mut seen, &self.row(row).input);
        let smaller = reduce::candidates(&self.function, &seen);
        (seen, smaller)
    }

    fn reduced(&self, seen: &Model, step: (usize, usize), function: Function) -> Option<Case> {
        let mut name = self.name.clone();
        name.steps.push(step);
        let arguments = function.body.free_variables().into_iter();
        let arguments = arguments.map(|variable| seen.get(Operand::Variable(variable)).bits());
        let cells = &self.row(step.0).input[self.parameters.len()..];
        let cells = cells.iter().filter(|_| function.body.cell_type().is_some());
        let first = arguments.chain(cells.copied()).collect();
        Case::new(name, function, Some(first))
    }

    /// Searches for inputs, from `first` on. `None` if it finds none, or no kernel can call it.
    fn new(name: Name, function: Function, first: Option<Input>) -> Option<Self> {
        let (body, mut rng) = (&function.body, Rng::with_seed(!name.seed));
        let (parameters, cell_type) = (body.free_variables(), body.cell_type());
        body.results
            .iter()
            .try_for_each(|result| result.ty().scalar().map(drop))?;
        let types = parameters.iter().map(|parameter| parameter.ty.scalar());
        let types = types.chain([cell_type; CELLS].into_iter().filter(Option::is_some));
        let types: Vec<_> = types.collect::<Option<_>>()?;
        if parameters.len() > MOST_PARAMETERS {
            return None;
        }
        let constants = constants(&function);
        let mut case = Case {
            name,
            function,
            parameters,
            cell_type,
            rows: Vec::new(),
            panicking: None,
        };
        let (mut model, mut first) = (Model::default(), first);
        for _ in 0..MOST_ATTEMPTS {
            let input = first
                .take()
                .unwrap_or_else(|| case.guess(&mut rng, &types, &constants));
            match case.evaluate(&mut model, &input) {
                Ok(results) => case.rows.push(Row {
                    input,
                    results,
                    cells: model.cells,
                }),
                Err(Stop::Panic) => case.panicking = Some(input),
                Err(Stop::Unspecified) => {}
            }
            if case.rows.len() == ROWS {
                break;
            }
        }
        (!case.rows.is_empty()).then_some(case)
    }

    /// Edge values, the function's own constants, and parts of an input that passed its assertions.
    fn guess(&self, rng: &mut Rng, types: &[Scalar], constants: &[(Scalar, u128)]) -> Input {
        let known = (!self.rows.is_empty() && chance(rng, 40)).then(|| rng.usize(..ROWS));
        let mut input = Input::new();
        for (at, &scalar) in types.iter().enumerate() {
            let constant = (!constants.is_empty()).then(|| pick(rng, constants));
            let other = rng.usize(..types.len());
            input.push(match (known, constant) {
                (Some(row), _) if chance(rng, 50) => self.row(row).input[at],
                (_, Some((ty, bits))) if ty == scalar && chance(rng, 30) => {
                    edges::near(rng, bits) & scalar.mask()
                }
                _ if other < at && types[other] == scalar && chance(rng, 25) => input[other],
                _ => edges::scalar(rng, scalar),
            });
        }
        input
    }

    fn evaluate(&self, model: &mut Model, input: &[u128]) -> Result<Vec<Value>, Stop> {
        for (&parameter, &bits) in self.parameters.iter().zip(input) {
            model.set(parameter, Value::of(&[bits]));
        }
        model.cells = Value::of(&input[self.parameters.len()..]);
        let body = &self.function.body;
        model.run(body)?;
        Ok(body.results.iter().map(|&it| model.get(it)).collect())
    }

    fn row(&self, number: usize) -> &Row {
        &self.rows[number % self.rows.len()]
    }

    /// Its statements, at any depth.
    pub fn statements(&self) -> usize {
        self.function.size().0
    }

    /// Whether it uses `core::sync::atomic`.
    pub fn has_atomics(&self) -> bool {
        self.cell_type.is_some()
    }

    /// Each thread's memory before the call.
    pub fn before(&self) -> impl Iterator<Item = Slots> {
        (0..ROWS).map(|number| self.slots_for(&self.row(number).input))
    }

    /// The memory of a thread that must panic.
    pub(crate) fn before_panic(&self) -> Option<Slots> {
        self.panicking.as_ref().map(|input| self.slots_for(input))
    }

    fn slots_for(&self, input: &[u128]) -> Slots {
        let (arguments, cells) = input.split_at(self.parameters.len());
        self.slots(arguments, cells)
    }

    fn slots(&self, arguments: &[u128], cells: &[u128]) -> Slots {
        let mut slots = [0; SLOTS];
        slots[..arguments.len()].copy_from_slice(arguments);
        if let Some(scalar) = self.cell_type {
            for (at, bits) in cells[..CELLS].iter().enumerate() {
                let offset = at * scalar.bytes() * 8;
                slots[CELLS_SLOT + offset / 128] |= bits << (offset % 128);
            }
        }
        slots
    }

    /// The first input whose memory `after` the call is wrong, and how.
    pub fn compare(&self, after: &[Slots]) -> Option<(usize, String)> {
        assert_eq!(after.len(), ROWS);
        after.iter().enumerate().find_map(|(number, got)| {
            let how = self.difference(self.row(number), *got)?;
            Some((number, format!("{} {how}", self.call(number))))
        })
    }

    fn difference(&self, row: &Row, mut got: Slots) -> Option<String> {
        let results = self.function.body.results.iter().zip(&row.results);
        for (at, (result, right)) in results.enumerate() {
            let scalar = result.ty().scalar().expect("results are scalars");
            let bits = std::mem::take(&mut got[RESULTS_SLOT + at]);
            let (wrong, open) = (bits ^ right.bits(), right.unspecified);
            let is_right = (open.sign || wrong & scalar.top_bit() == 0)
                && (wrong & !scalar.top_bit() == 0 || open.payload && scalar.is_nan(bits));
            if !is_right {
                let [got, right] = [bits, right.bits()].map(|it| source::literal(scalar, it));
                return Some(format!("gives {got} as result {at}, and not {right}"));
            }
        }
        let right = self.slots(&row.input[..self.parameters.len()], &row.cells.lanes);
        let at = (0..SLOTS).find(|&at| got[at] != right[at])?;
        Some(format!(
            "leaves {:#x} in slot {at}, and not {:#x}",
            got[at], right[at]
        ))
    }

    /// The call with input number `row`.
    fn call(&self, row: usize) -> String {
        let types = self.parameters.iter().filter_map(|it| it.ty.scalar());
        let types = types.chain([self.cell_type; CELLS].into_iter().flatten());
        let input = types.zip(&self.row(row).input);
        let input: Vec<_> = input.map(|(ty, &bits)| source::literal(ty, bits)).collect();
        format!("f({})", input.join(", "))
    }
}

/// The function as formatted Rust.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_atomics() {
            writeln!(f, "// The memory of `cells`: {:?}", self.function.memory)?;
        }
        if !self.function.is_inlined {
            writeln!(f, "#[inline(never)]")?;
        }
        let tokens = source::function(&self.function, &format_ident!("f"));
        let file = syn::parse2(tokens).expect("it is Rust");
        f.write_str(&prettyplease::unparse(&file))
    }
}

fn constants(function: &Function) -> Vec<(Scalar, u128)> {
    let mut constants = Vec::new();
    for operand in function.body.all_operands() {
        if let Operand::Constant(scalar, bits) = operand {
            constants.push((scalar, bits));
        }
    }
    function.body.walk(&mut |statement| {
        if let Kind::MatchRanges(ranges) = &statement.kind
            && let Some(scalar) = statement.operands[0].ty().scalar()
        {
            constants.extend(ranges.iter().map(|&(low, _)| (scalar, low)));
        }
    });
    constants
}
