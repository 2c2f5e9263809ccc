//! Finds what each register of a function holds: which space an address is in, which part of the
//! stack frame it points to, or which function.
//!
//! It is constant propagation over [`Value`]s, which only ever become less exact, so it ends. LLVM and
//! nvcc give each value a register of its own, so one answer for each register is enough. The
//! registers that stand for memory ([`FRAME_CELL`]) are used again for other values, and get an
//! answer for each place in the code.

use std::collections::HashMap;
use std::mem;

use ptx_text::{Constant, Function, Instruction, Operand, Space, Statement};

use super::value::{Held, Objects, Operation, Value};

/// How the registers start that hold what was in a stack frame.
pub const FRAME_CELL: &str = "$f";
/// How the registers start that hold the arguments of a spliced call.
pub const CALL_CELL: &str = "$c";
/// How LLVM names the stack frame of a Rust function.
const RUST_FRAME: &str = "__local_depot";

/// What is known at one instruction.
#[derive(Default)]
pub struct Facts {
    /// Whether it came from a shim, or from a closure that a shim calls.
    pub is_spliced: bool,
    /// Whether it only computes an address or a number from others.
    pub is_arithmetic: bool,
    /// Whether it is such arithmetic, and nothing uses its result.
    pub is_dead: bool,
    /// The names that it reads, but for those that hold plain numbers.
    pub reads: Vec<Read>,
    /// The one register that it writes, and what it gives that.
    pub result: Option<(Id, Held)>,
    /// The position of the earliest instruction that it may jump to.
    pub target: Option<usize>,
}

pub struct Read {
    pub name: String,
    pub register: Option<Id>,
    pub value: Value,
}

/// A `.local` variable at the top of the function.
pub struct Frame {
    pub name: String,
    pub size: u64,
}

pub struct Flow {
    /// One for each instruction, in the order of [`Statement::walk`].
    pub facts: Vec<Facts>,
    pub frames: Vec<Frame>,
    pub objects: Objects,
    /// The names behind [`Held::Function`].
    pub symbols: Vec<String>,
}

impl Facts {
    pub fn read(&self, name: &str) -> Option<&Read> {
        self.reads.iter().find(|read| read.name == name)
    }

    pub fn held(&self, name: &str) -> Held {
        self.read(name).map_or(Held::Number, |read| read.value.held)
    }
}

/// A register or a label, numbered across all scopes.
pub type Id = usize;

#[derive(Clone, Copy)]
enum Input {
    Register(Id),
    Fixed(Value),
}

impl Input {
    fn register(self) -> Option<Id> {
        match self {
            Input::Register(id) => Some(id),
            Input::Fixed(_) => None,
        }
    }
}

enum Step<'a> {
    Label(Id),
    Instruction(Decoded<'a>),
}

struct Decoded<'a> {
    instruction: &'a Instruction,
    is_spliced: bool,
    operation: Operation,
    writes: Vec<Id>,
    /// Each with its name, which is empty for a literal.
    reads: Vec<(&'a str, Input)>,
}

struct Decoder<'a> {
    /// The open scopes, each with its number, and its names with their counts.
    scopes: Vec<(usize, HashMap<&'a str, Option<u32>>)>,
    scope_count: usize,
    ids: HashMap<(usize, &'a str), Id>,
    frames: HashMap<&'a str, Value>,
    /// A kernel's pointers. Like LLVM and nvcc, this takes them to be global.
    pointers: Vec<&'a str>,
    symbols: Vec<String>,
    steps: Vec<Step<'a>>,
}

impl<'a> Decoder<'a> {
    fn block(&mut self, body: &'a [Statement], is_spliced: bool) {
        let declared = body.iter().filter_map(|statement| match statement {
            Statement::Variable(v) if v.space == Space::Reg => Some((&*v.name, v.count)),
            Statement::Label(name) => Some((&**name, None)),
            _ => None,
        });
        let declared: HashMap<_, _> = declared.collect();
        let is_call = declared.keys().any(|name| name.starts_with(CALL_CELL));
        self.scopes.push((self.scope_count, declared));
        self.scope_count += 1;
        for statement in body {
            match statement {
                Statement::Block(inner) => self.block(inner, is_spliced || is_call),
                Statement::Label(name) => {
                    let id = self.id(name);
                    self.steps.extend(id.map(Step::Label));
                }
                Statement::Instruction(instruction) => self.instruction(instruction, is_spliced),
                _ => {}
            }
        }
        self.scopes.pop();
    }

    fn id(&mut self, name: &'a str) -> Option<Id> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let index = name[family.len()..].parse::<u32>().ok();
        let (scope, _) = self.scopes.iter().rfind(|(_, declared)| {
            let count = declared.get(family).copied().flatten();
            declared.contains_key(name) || index.zip(count).is_some_and(|(i, count)| i < count)
        })?;
        let next = self.ids.len();
        Some(*self.ids.entry((*scope, name)).or_insert(next))
    }

    fn input(&mut self, name: &'a str, is_moved: bool) -> Input {
        match (self.id(name), self.frames.get(name)) {
            (Some(id), _) => Input::Register(id),
            (None, Some(frame)) => Input::Fixed(*frame),
            // It may be a variable too, but then nothing calls it.
            (None, None) if is_moved && !name.starts_with('%') => {
                let known = self.symbols.iter().position(|symbol| symbol == name);
                let index = known.unwrap_or(self.symbols.len());
                self.symbols.extend(known.is_none().then(|| name.into()));
                Input::Fixed(Held::Function(index).into())
            }
            (None, None) => Input::Fixed(Held::Number.into()),
        }
    }

    fn instruction(&mut self, instruction: &'a Instruction, is_spliced: bool) {
        let operands = &instruction.operands[..];
        let has_result = match operands.first() {
            Some(Operand::Address(_)) | None => false,
            Some(Operand::List(_)) => true,
            Some(_) => !["bra", "brx", "call"].contains(&instruction.opcode()),
        };
        let (results, mut sources) = operands.split_at(usize::from(has_result));
        let mut operation = Operation::of(instruction);
        // The first operand of `bar.sync`, `wgmma` and many others is read, or read too.
        if operation == Operation::Other && !["ld", "call"].contains(&instruction.opcode()) {
            sources = operands;
        }
        if let ("ld.param.b64" | "ld.param.u64", [Operand::Address(from)]) =
            (&*instruction.mnemonic, sources)
            && (from.base.as_deref()).is_some_and(|base| self.pointers.contains(&base))
        {
            operation = Operation::Gives(Held::Address(Space::Global));
        }
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for result in results {
            leaves(result, &mut |leaf| {
                writes.extend(leaf.ok().and_then(|name| self.id(name)))
            });
        }
        for source in sources {
            leaves(source, &mut |leaf| {
                reads.push(match leaf {
                    Ok(name) => (name, self.input(name, operation == Operation::Move)),
                    Err(literal) => ("", Input::Fixed(literal.into())),
                })
            });
        }
        self.steps.push(Step::Instruction(Decoded {
            instruction,
            is_spliced,
            operation,
            writes,
            reads,
        }));
    }
}

/// Visits each name in `operand`, and what each literal holds.
fn leaves<'a>(operand: &'a Operand, visit: &mut dyn FnMut(Result<&'a str, Held>)) {
    match operand {
        Operand::Name(name) | Operand::Selected(name, _) | Operand::Offset(name, _) => {
            visit(Ok(name))
        }
        Operand::Element(name, index) => {
            visit(Ok(name));
            leaves(index, visit);
        }
        Operand::Constant(Constant::Int(value)) => visit(Err(Held::Constant(*value))),
        Operand::Constant(_) | Operand::Sink => visit(Err(Held::Number)),
        Operand::Not(inner) | Operand::Negated(inner) => leaves(inner, visit),
        Operand::Pair(first, second) => {
            leaves(first, visit);
            leaves(second, visit);
        }
        Operand::Vector(all) | Operand::List(all) => all.iter().for_each(|it| leaves(it, visit)),
        Operand::Address(address) => {
            address.base.iter().for_each(|base| visit(Ok(base)));
            address.rest.iter().for_each(|it| leaves(it, visit));
        }
    }
}

struct Solver {
    /// For a frame cell, its value at the step in hand.
    values: Vec<Value>,
    /// The frame cells that are written more than once.
    varying: Vec<Id>,
    is_varying: Vec<bool>,
    /// What those hold on the way to each label.
    at_labels: HashMap<Id, Vec<Value>>,
    objects: Objects,
    changed: bool,
}

impl Solver {
    fn value(&self, input: Input) -> Value {
        match input {
            Input::Register(id) => self.values[id],
            Input::Fixed(value) => value,
        }
    }

    fn reach(&mut self, label: Id) {
        let known = self.at_labels.entry(label).or_default();
        known.resize(self.varying.len(), Value::NOTHING);
        for (known, &id) in known.iter_mut().zip(&self.varying) {
            let merged = known.or(self.values[id]);
            self.changed |= mem::replace(known, merged) != merged;
        }
    }

    fn forget(&mut self) {
        for &id in &self.varying {
            self.values[id] = Value::NOTHING;
        }
    }

    /// Follows the function once from top to bottom, and shows `visit` what each instruction reads.
    fn sweep(&mut self, steps: &[Step], mut visit: impl FnMut(&Decoded, &[Value], Value)) {
        self.forget();
        let mut inputs = Vec::new();
        for step in steps {
            let step = match step {
                Step::Instruction(step) => step,
                Step::Label(label) => {
                    self.reach(*label);
                    for (value, &id) in self.at_labels[label].iter().zip(&self.varying) {
                        self.values[id] = *value;
                    }
                    continue;
                }
            };
            inputs.clear();
            inputs.extend(step.reads.iter().map(|(_, input)| self.value(*input)));
            let mut result = step.operation.apply(&inputs, &self.objects);
            // LLVM takes the address of each of a frame's objects this way, and of nothing else.
            if let [("%SP" | "%SPL", _), ("", _)] = step.reads[..] {
                result = self.objects.starting_at(result);
            }
            visit(step, &inputs, result);
            let is_certain = step.instruction.guard.is_none();
            for &id in &step.writes {
                let merged = self.values[id].or(result);
                match self.is_varying[id] {
                    true => self.values[id] = if is_certain { result } else { merged },
                    false => self.changed |= mem::replace(&mut self.values[id], merged) != merged,
                }
            }
            match (step.instruction.opcode(), &step.reads[..]) {
                ("bra", [(_, Input::Register(label))]) => self.reach(*label),
                ("brx", _) => steps.iter().for_each(|step| match step {
                    Step::Label(label) => self.reach(*label),
                    Step::Instruction(_) => {}
                }),
                ("ret" | "exit", _) => {}
                _ => continue,
            }
            if is_certain {
                self.forget();
            }
        }
    }
}

/// Whether anything but arithmetic needs each register.
fn needed(steps: &[&Decoded], count: usize) -> Vec<bool> {
    let mut needed = vec![false; count];
    let mut changed = true;
    while mem::take(&mut changed) {
        for step in steps.iter().rev() {
            if step.operation.is_arithmetic() && matches!(step.writes[..], [id] if !needed[id]) {
                continue;
            }
            for (_, input) in &step.reads {
                if let Input::Register(id) = *input {
                    changed |= !mem::replace(&mut needed[id], true);
                }
            }
        }
    }
    needed
}

pub fn trace(function: &Function) -> Flow {
    let body = function.body.as_deref().unwrap_or_default();
    let (mut frames, mut addresses, mut objects) = (Vec::new(), HashMap::new(), Objects::default());
    for statement in body {
        if let Statement::Variable(local) = statement
            && local.space == Space::Local
        {
            let is_divided = local.name.starts_with(RUST_FRAME);
            addresses.insert(&*local.name, objects.frame(local.alignment(), is_divided));
            let (name, size) = (local.name.clone(), local.size().unwrap_or(0));
            frames.push(Frame { name, size });
        }
    }
    let pointers = function.signature.params.iter();
    let pointers = pointers
        .filter(|param| function.is_kernel && param.pointee.is_some_and(|to| to.space.is_none()));
    let mut decoder = Decoder {
        scopes: Vec::new(),
        scope_count: 0,
        ids: HashMap::new(),
        frames: addresses,
        pointers: pointers.map(|param| &*param.name).collect(),
        symbols: Vec::new(),
        steps: Vec::new(),
    };
    decoder.block(body, false);
    let count = decoder.ids.len();
    let decoded = decoder.steps.iter().filter_map(|step| match step {
        Step::Instruction(step) => Some(step),
        Step::Label(_) => None,
    });
    let decoded = Vec::from_iter(decoded);

    let mut writes = vec![0; count];
    (decoded.iter().flat_map(|step| &step.writes)).for_each(|&id| writes[id] += 1);
    let mut is_varying = vec![false; count];
    for ((_, name), &id) in &decoder.ids {
        is_varying[id] = name.starts_with(FRAME_CELL) && writes[id] > 1;
    }
    let mut solver = Solver {
        values: vec![Value::NOTHING; count],
        varying: (0..count).filter(|&id| is_varying[id]).collect(),
        is_varying,
        at_labels: HashMap::new(),
        objects,
        changed: true,
    };
    while mem::take(&mut solver.changed) {
        solver.sweep(&decoder.steps, |_, _, _| {});
    }

    let mut positions = HashMap::new();
    for (index, step) in decoder.steps.iter().enumerate() {
        if let Step::Label(label) = step {
            positions.insert(*label, index - positions.len());
        }
    }
    let (needed, mut facts) = (needed(&decoded, count), Vec::new());
    solver.sweep(&decoder.steps, |step, values, result| {
        let reads = step.reads.iter().zip(values);
        let reads = reads.filter(|(_, value)| !value.is_number());
        let reads = Vec::from_iter(reads.map(|(&(name, input), &value)| Read {
            name: name.to_owned(),
            register: input.register(),
            value,
        }));
        let label = step.reads.first().and_then(|(_, input)| input.register());
        let is_arithmetic = step.operation.is_arithmetic();
        facts.push(Facts {
            is_spliced: step.is_spliced,
            is_arithmetic,
            is_dead: is_arithmetic && matches!(step.writes[..], [id] if !needed[id]),
            reads,
            result: (step.writes.len() == 1).then(|| (step.writes[0], result.held)),
            target: match step.instruction.opcode() {
                "bra" => label.and_then(|it| positions.get(&it)).copied(),
                opcode => (opcode == "brx").then_some(0),
            },
        });
    });
    Flow {
        facts,
        frames,
        objects: solver.objects,
        symbols: decoder.symbols,
    }
}
