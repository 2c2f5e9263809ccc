//! Replaces each call of a shim with the shim's body, and each call that a shim makes of a Rust
//! closure with the closure's.
//!
//! The body goes in a `{ }` scope of its own, so its registers and labels need no new names. Each
//! `.param` between caller and callee becomes registers ([`Cells`]), or local memory in the rare
//! case that the callee takes its address.

mod cells;
mod copies;
mod flow;
mod frame;
mod shadows;
mod spaces;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use ptx_text::{Function, Instruction, Module, Operand, Space, Statement, Variable};

use cells::{Access, Cells, Registers, declaration};
use flow::{CALL_CELL, Flow};
use value::Held;

pub use copies::CopyError;

/// How deep closures are inlined in one another. Those further in stay calls.
const DEEPEST_CLOSURE: usize = 8;

struct Callee {
    function: Function,
    /// Its local arrays. Calls never overlap, so a caller declares them once for all.
    locals: Vec<Variable>,
}

struct Splicer<'a> {
    callees: &'a HashMap<String, Callee>,
    /// Whether to look for calls inside what was spliced earlier.
    is_deep: bool,
    locals: BTreeMap<String, Variable>,
    /// Counts the calls of the whole module, so that a body's cells never hide its caller's.
    sites: &'a mut usize,
}

/// Splices the shims `names` into their callers, and removes what the calls alone had needed.
pub fn splice(module: &mut Module, names: &BTreeSet<String>) -> Result<(), CopyError> {
    copies::check(module, names)?;
    let is_shim = |function: &Function| function.body.is_some() && names.contains(&function.name);
    let shim = |f: &Function| Callee::new(f, |local| format!("{}${local}", f.name));
    let shims = module.functions().filter(|function| is_shim(function));
    let shims = HashMap::from_iter(shims.map(|f| (f.name.clone(), shim(f))));
    let (mut sites, mut callers) = (0, BTreeSet::new());
    for function in module.functions_mut().filter(|function| !is_shim(function)) {
        if Splicer::run(function, &shims, false, &mut sites) {
            callers.insert(function.name.clone());
        }
    }
    let closures = closures(module, &shims);
    for function in module.functions_mut() {
        if callers.contains(&function.name) && (!closures.is_empty() || has_addresses(function)) {
            simplify(function, &closures, &mut sites);
        }
    }
    Ok(())
}

/// Whether it has a stack frame or a generic address. A kernel that calls only arithmetic has neither.
fn has_addresses(function: &Function) -> bool {
    let mut has = false;
    for statement in function.body.iter().flatten() {
        statement.walk(&mut |statement| match statement {
            Statement::Variable(variable) => has |= variable.space == Space::Local,
            Statement::Instruction(instruction) => has |= spaces::may_gain(instruction),
            _ => {}
        });
    }
    has
}

/// The functions that a shim could call through a pointer, with their own shims spliced in.
fn closures(module: &Module, shims: &HashMap<String, Callee>) -> HashMap<String, Function> {
    let mut moved = BTreeSet::new();
    for statement in module.functions().flat_map(|f| f.body.iter().flatten()) {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement
                && let [_, Operand::Name(name)] = &instruction.operands[..]
                && !name.starts_with(['%', '$'])
            {
                moved.insert(name);
            }
        });
    }
    let closures = module.functions().filter(|f| {
        f.body.is_some() && !f.is_kernel && moved.contains(&f.name) && !shims.contains_key(&f.name)
    });
    closures.map(|f| (f.name.clone(), f.clone())).collect()
}

/// Each step may show more to the others: a closure's address may have lain in an object, and its
/// body may be all that used another.
fn simplify(function: &mut Function, closures: &HashMap<String, Function>, sites: &mut usize) {
    let mut depth = 0;
    let mut flow = flow::trace(function);
    let is_plain = flow.frames.is_empty() && closures.is_empty();
    for round in (0..).take_while(|_| !is_plain) {
        if !spaces::answer_local(function, &flow) && !frame::promote(function, &flow, round) {
            let called = match depth < DEEPEST_CLOSURE {
                true => call_directly(function, &flow, closures),
                false => BTreeSet::new(),
            };
            if called.is_empty() {
                frame::sweep(function, &flow);
                flow = flow::trace(function);
                break;
            }
            depth += 1;
            let callee =
                |name: &str| Callee::new(&closures[name], |it| format!("{it}${depth}${name}"));
            let callees = called
                .into_iter()
                .map(|name| (name.to_owned(), callee(name)));
            Splicer::run(function, &callees.collect(), true, sites);
        }
        flow = flow::trace(function);
    }
    spaces::infer(function, &flow);
}

/// Names the callee of each indirect call of a shim that can only reach one of `closures`.
fn call_directly<'c>(
    function: &mut Function,
    flow: &Flow,
    closures: &'c HashMap<String, Function>,
) -> BTreeSet<&'c str> {
    let (mut facts, mut called) = (flow.facts.iter(), BTreeSet::new());
    each_instruction(function.body.get_or_insert_default(), |instruction| {
        let target = facts.next().filter(|it| it.is_spliced).and_then(|facts| {
            let call = instruction.as_call().filter(|it| it.prototype.is_some())?;
            let Held::Function(symbol) = facts.held(call.callee) else {
                return None;
            };
            let closure = closures.get(&flow.symbols[symbol])?;
            let fits = closure.signature.params.len() == call.arguments.len()
                && closure.signature.returns.len() == call.returns.len();
            fits.then_some((usize::from(!call.returns.is_empty()), closure))
        });
        if let Some((position, closure)) = target {
            instruction.operands[position] = Operand::Name(closure.name.clone());
            instruction.operands.pop();
            called.insert(closure.name.as_str());
        }
    });
    called
}

impl Callee {
    /// `unique` gives each local a name that no caller has.
    fn new(function: &Function, unique: impl Fn(&str) -> String) -> Self {
        let mut function = function.clone();
        let body = function.body.get_or_insert_default();
        let is_local =
            |s: &mut Statement| matches!(s, Statement::Variable(v) if v.space == Space::Local);
        let mut locals = Vec::new();
        for statement in body.extract_if(.., is_local) {
            if let Statement::Variable(variable) = statement {
                locals.push(*variable);
            }
        }
        for local in &mut locals {
            let name = unique(&local.name);
            rename(body, &HashMap::from([(local.name.clone(), name.clone())]));
            local.name = name;
        }
        Callee { function, locals }
    }
}

impl Splicer<'_> {
    /// Tells whether `function` called any of `callees`.
    fn run(
        function: &mut Function,
        callees: &HashMap<String, Callee>,
        is_deep: bool,
        sites: &mut usize,
    ) -> bool {
        let (Some(body), earlier) = (&mut function.body, *sites) else {
            return false;
        };
        let mut splicer = Splicer {
            callees,
            is_deep,
            locals: BTreeMap::new(),
            sites,
        };
        splicer.scope(body, Registers::NONE);
        body.splice(..0, splicer.locals.into_values().map(declaration));
        *sites > earlier
    }

    fn scope(&mut self, body: &mut [Statement], outer: &Registers) {
        let registers = outer.within(body);
        for statement in body {
            if let Statement::Block(inner) = statement
                && !self.splice(inner, &registers)
                && self.is_deep
            {
                self.scope(inner, &registers);
            }
        }
    }

    /// `sequence` may be the scope in which LLVM declares the parameters of one call, fills them,
    /// calls and reads the results. Tells whether it was.
    fn splice(&mut self, sequence: &mut Vec<Statement>, caller: &Registers) -> bool {
        let found = sequence.iter().enumerate().find_map(|(index, statement)| {
            let Statement::Instruction(instruction) = statement else {
                return None;
            };
            let call = instruction
                .as_call()
                .filter(|_| instruction.guard.is_none())?;
            let actuals = call.returns.iter().chain(call.arguments);
            let actuals: Vec<_> = actuals.map(Operand::to_string).collect();
            Some((index, self.callees.get(call.callee)?, actuals))
        });
        let Some((index, callee, actuals)) = found else {
            return false;
        };
        *self.sites += 1;
        self.locals
            .extend(callee.locals.iter().map(|v| (v.name.clone(), v.clone())));

        let mut after = sequence.split_off(index + 1);
        sequence.pop();
        let mut before = mem::take(sequence);
        before.retain(|s| !matches!(s, Statement::Variable(v) if actuals.contains(&v.name)));
        before.retain(|s| !matches!(s, Statement::Prototype(..)));
        let mut body = callee.function.body.clone().unwrap_or_default();

        let signature = &callee.function.signature;
        let formals: Vec<_> = signature.returns.iter().chain(&signature.params).collect();
        let names: Vec<_> = (0..formals.len())
            .map(|i| format!("{CALL_CELL}{}_{i}", self.sites))
            .collect();
        let callers = actuals.into_iter().zip(names.iter().cloned()).collect();
        let callees = formals
            .iter()
            .map(|f| f.name.clone())
            .zip(names.iter().cloned())
            .collect();
        rename(&mut before, &callers);
        rename(&mut after, &callers);
        rename(&mut body, &callees);

        for (formal, name) in formals.into_iter().zip(names) {
            let mut parts = [&mut before, &mut body, &mut after];
            match Cells::plan(&name, parts.iter_mut().map(|part| part.as_mut_slice())) {
                Some(mut cells) => {
                    parts
                        .iter_mut()
                        .for_each(|part| cells.rewrite(part, caller));
                    sequence.extend(cells.declarations());
                }
                None => {
                    parts
                        .iter_mut()
                        .for_each(|part| use_local_memory(part, &name));
                    let space = Space::Local;
                    sequence.push(declaration(Variable {
                        space,
                        name,
                        ..formal.clone()
                    }));
                }
            }
        }
        return_to_end(&mut body, format!("{CALL_CELL}{}_end", self.sites));
        sequence.extend(before);
        sequence.push(Statement::Block(body));
        sequence.extend(after);
        true
    }
}

fn rename(statements: &mut [Statement], names: &HashMap<String, String>) {
    for statement in statements {
        statement.visit_names_mut(&mut |name| {
            if let Some(new) = names.get(name) {
                name.clone_from(new);
            }
        });
    }
}

fn each_instruction(statements: &mut [Statement], mut change: impl FnMut(&mut Instruction)) {
    for statement in statements {
        statement.walk_mut(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                change(instruction);
            }
        });
    }
}

/// Sends to local memory every access to `name`, and every `.param` access through a register.
fn use_local_memory(statements: &mut [Statement], name: &str) {
    each_instruction(statements, |instruction| {
        let base = Access::of_param(instruction).map(|access| access.base);
        if base.is_some_and(|base| base == name || base.starts_with('%')) {
            let words = instruction.mnemonic.split('.');
            let words = words.map(|word| {
                if word.starts_with("param") {
                    "local"
                } else {
                    word
                }
            });
            instruction.mnemonic = words.collect::<Vec<_>>().join(".");
        }
    });
}

fn return_to_end(body: &mut Vec<Statement>, label: String) {
    body.pop_if(|last| {
        matches!(last, Statement::Instruction(i) if i.opcode() == "ret" && i.guard.is_none())
    });
    let mut jumps = false;
    each_instruction(body, |instruction| {
        if instruction.opcode() == "ret" {
            instruction.mnemonic = instruction.mnemonic.replacen("ret", "bra", 1);
            instruction.operands = vec![Operand::Name(label.clone())];
            jumps = true;
        }
    });
    body.extend(jumps.then_some(Statement::Label(label)));
}
