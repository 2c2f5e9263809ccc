//! Works out each kernel's stack over its calls, where ptxas cannot. See `ptx_abi::stack`.

use std::collections::{BTreeSet, HashMap, HashSet};

use ptx_abi::stack::{DEFAULT_BYTES, LIMIT, MOST_BYTES, frame_bytes};
use ptx_text::{
    Constant, Function, Initialiser, Item, Linkage, Module, Operand, Signature, Space, Statement,
    Type, Variable,
};

/// What a kernel gets for recursion or nested formatting, unless it states its `stack`. Its whole
/// stack is then at least twice this.
const RECURSION_BYTES: u64 = 2048;

/// What one kernel needs.
#[derive(Debug, PartialEq)]
pub(crate) struct Need {
    /// Enough for every chain of calls that has no function twice, and for the hungriest formatter.
    pub bytes: u64,
    pub calls: Calls,
}

/// How far a kernel's calls can be followed.
#[derive(Debug, PartialEq)]
pub(crate) enum Calls {
    /// They are all direct, and none is recursive, so the driver provides the stack by itself.
    Bounded,
    /// Some go through pointers.
    Indirect,
    /// Some go through `core::fmt`, which nests as deep as the values that it shows.
    Formatting,
    /// The function with this symbol may call itself.
    Recursive(String),
}

impl Need {
    /// The limit that the host has to set, given what the kernel states.
    pub fn limit(&self, stated: Option<u64>) -> Option<u64> {
        let own = match self.calls {
            Calls::Bounded => None,
            Calls::Indirect => Some(self.bytes),
            _ if stated.is_some() => Some(self.bytes),
            _ => Some((self.bytes + RECURSION_BYTES).max(2 * RECURSION_BYTES)),
        };
        own.max(stated)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    Direct,
    Indirect,
    /// Through a pointer, from `core::fmt`. Any formatter seems to reach itself that way.
    Formatting,
}

/// Which defined function may call which.
pub(crate) struct CallGraph<'a> {
    functions: Vec<&'a Function>,
    indices: HashMap<&'a str, usize>,
    callees: Vec<BTreeSet<(usize, Edge)>>,
}

impl<'a> CallGraph<'a> {
    pub fn new(module: &'a Module) -> Self {
        let functions = Vec::from_iter(module.functions().filter(|f| f.body.is_some()));
        let indices = functions
            .iter()
            .enumerate()
            .map(|(i, f)| (f.name.as_str(), i));
        let indices: HashMap<_, _> = indices.collect();

        let initialisers = module.variables().filter_map(|v| v.initialiser.as_ref());
        let mut taken: HashSet<_> = initialisers.flat_map(Initialiser::names).collect();
        for instruction in functions.iter().flat_map(|f| f.instructions()) {
            if instruction.opcode() == "mov" {
                taken.extend(instruction.operands.iter().flat_map(Operand::names));
            }
        }
        let pointed_at = Vec::from_iter(taken.iter().filter_map(|name| indices.get(name)));

        let callees = functions.iter().map(|function| {
            let calls = function.instructions().filter_map(|i| i.as_call());
            let direct = calls.filter_map(|call| Some((*indices.get(call.callee)?, Edge::Direct)));
            let mut callees: BTreeSet<_> = direct.collect();
            let edge = match function.name.contains("4core3fmt") {
                true => Edge::Formatting,
                false => Edge::Indirect,
            };
            for statement in function.statements() {
                let may_be_called = |&&index: &&usize| match statement {
                    Statement::Prototype(_, wanted) => {
                        sizes(wanted) == sizes(&functions[index].signature)
                    }
                    Statement::CallTargets(_, names) => names.contains(&functions[index].name),
                    _ => false,
                };
                let targets = pointed_at.iter().copied().filter(may_be_called);
                callees.extend(targets.map(|&index| (index, edge)));
            }
            callees
        });
        let callees = callees.collect();
        CallGraph {
            functions,
            indices,
            callees,
        }
    }

    /// The function, and all that it may call.
    pub fn reached(&self, name: &str) -> impl Iterator<Item = &'a Function> {
        let start = self.indices.get(name).copied();
        let called = start.map(|start| self.called(start, Edge::Formatting));
        let all = start.into_iter().chain(called.unwrap_or_default());
        all.map(|index| self.functions[index])
    }

    /// What one call or more can lead to, over edges up to `last`.
    fn called(&self, caller: usize, last: Edge) -> BTreeSet<usize> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![caller]);
        while let Some(caller) = pending.pop() {
            let edges = self.callees[caller]
                .iter()
                .filter(|(_, edge)| *edge <= last);
            pending.extend(edges.map(|&(callee, _)| callee).filter(|&c| seen.insert(c)));
        }
        seen
    }

    /// The need of a kernel, if each function's frame is as `frame` says.
    pub fn need(&self, kernel: &str, frame: &dyn Fn(&Function) -> u64) -> Option<Need> {
        let kernel = *self.indices.get(kernel)?;
        let mut all = self.called(kernel, Edge::Formatting);
        all.insert(kernel);
        let called = |&index: &usize| (index, self.called(index, Edge::Indirect));
        let called: HashMap<_, _> = all.iter().map(called).collect();
        let frames = all
            .iter()
            .map(|&index| (index, frame(self.functions[index])));
        let frames: HashMap<_, _> = frames.collect();

        // Callees first. Functions that reach each other count once each, as one group.
        let mut order = Vec::from_iter(all.iter().copied());
        order.sort_by_key(|f| called[f].len() + usize::from(!called[f].contains(f)));
        let mut bytes = HashMap::<usize, u64>::new();
        for f in order {
            let others = called[&f].iter().filter(|&&g| g != f);
            let (group, below): (Vec<usize>, Vec<usize>) =
                others.partition(|g| called[g].contains(&f));
            let own = group.iter().map(|g| frames[g]).sum::<u64>() + frames[&f];
            bytes.insert(f, own + below.iter().map(|g| bytes[g]).max().unwrap_or(0));
        }

        let edges = || all.iter().flat_map(|&f| &self.callees[f]);
        let formatters = edges().filter(|(_, edge)| *edge == Edge::Formatting);
        let formatter = formatters.map(|(formatter, _)| bytes[formatter]).max();
        let calls = match all.iter().find(|&f| called[f].contains(f)) {
            Some(&f) => Calls::Recursive(self.functions[f].name.clone()),
            None if formatter.is_some() => Calls::Formatting,
            None if edges().any(|(_, edge)| *edge == Edge::Indirect) => Calls::Indirect,
            None => Calls::Bounded,
        };
        let bytes = bytes[&kernel] + formatter.unwrap_or(0);
        Some(Need { bytes, calls })
    }
}

fn sizes(signature: &Signature) -> [Vec<Option<u64>>; 2] {
    [&signature.returns, &signature.params].map(|all| all.iter().map(Variable::size).collect())
}

/// States in the module the limit that its kernels need. `stated` gives a kernel's `stack` option.
/// An error is the kernel's symbol, and why no GPU can run it.
pub fn declare(
    module: &mut Module,
    stated: impl Fn(&str) -> Option<u64>,
) -> Result<(), (String, String)> {
    let (graph, mut limit) = (CallGraph::new(module), DEFAULT_BYTES);
    for kernel in module.functions().filter(|function| function.is_kernel) {
        let Some(need) = graph.need(&kernel.name, &frame) else {
            continue;
        };
        let own = need.limit(stated(&kernel.name)).unwrap_or(0);
        let bytes = own.max(need.bytes);
        if bytes > MOST_BYTES {
            let reason =
                format!("it needs {bytes} bytes of stack a thread, and a GPU allows {MOST_BYTES}");
            return Err((kernel.name.clone(), reason));
        }
        limit = limit.max(own);
    }
    if limit > DEFAULT_BYTES {
        let variable = Variable {
            linkage: Some(Linkage::Visible),
            initialiser: Some(Initialiser::Constant(Constant::Int(limit as i64))),
            ..Variable::new(Space::Global, Type::U32, LIMIT)
        };
        module.items.insert(0, Item::Variable(variable));
    }
    Ok(())
}

/// An estimate of a function's frame. A kernel saves no registers.
pub(crate) fn frame(function: &Function) -> u64 {
    match function.is_kernel {
        true => local_bytes(function),
        false => frame_bytes(function),
    }
}

/// The bytes of the variables that a function declares in local memory.
fn local_bytes(function: &Function) -> u64 {
    locals(function).filter_map(Variable::size).sum()
}

pub(crate) fn locals(function: &Function) -> impl Iterator<Item = &Variable> {
    (function.statements().into_iter()).filter_map(|statement| match statement {
        Statement::Variable(variable) if variable.space == Space::Local => Some(&**variable),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A function with a frame of `bytes` that calls `callees`. `*` calls through a pointer.
    fn function(name: &str, bytes: u32, callees: &[&str]) -> String {
        let call = |callee: &&str| match *callee {
            "*" => "{ p: .callprototype _ (); call %r, (), p; }".to_owned(),
            callee => format!("call {callee}, ();"),
        };
        let kind = if name == "k" { "entry" } else { "func" };
        let calls: String = callees.iter().map(call).collect();
        format!(".{kind} {name}() {{ .local .b8 depot[{bytes}]; {calls} }}")
    }

    fn module(items: &[String]) -> Module {
        let text = format!(".version 8.0 .target sm_90 {}", items.concat());
        text.parse().unwrap()
    }

    fn need(items: &[String]) -> (u64, Calls) {
        let need = CallGraph::new(&module(items))
            .need("k", &local_bytes)
            .unwrap();
        (need.bytes, need.calls)
    }

    #[test]
    fn the_need_is_that_of_the_deepest_chain() {
        let items = [
            function("k", 1, &["a", "b"]),
            function("a", 10, &["c"]),
            function("b", 100, &[]),
            function("c", 1000, &[]),
            function("unused", 10000, &["unused"]),
        ];
        assert_eq!(need(&items), (1011, Calls::Bounded));
    }

    #[test]
    fn a_pointer_may_lead_to_any_function_whose_address_is_taken() {
        let items = [
            function("k", 1, &["*"]),
            function("a", 10, &[]),
            function("b", 100, &[]),
            ".global .u64 table[1] = {a};".into(),
        ];
        assert_eq!(need(&items), (11, Calls::Indirect));
    }

    #[test]
    fn recursion_is_found_through_calls_and_pointers() {
        for last in ["a", "*"] {
            let items = [
                function("k", 1, &["a"]),
                function("a", 10, &["b"]),
                function("b", 100, &["c", last]),
                function("c", 1000, &[]),
                ".global .u64 table[1] = {a};".into(),
            ];
            assert_eq!(need(&items), (1111, Calls::Recursive("a".into())));
        }
    }

    #[test]
    fn only_a_need_that_the_driver_cannot_see_is_stated() {
        let limit = |bytes, callee, stated| {
            let table = ".global .u64 table[1] = {a};".into();
            let mut module = module(&[
                function("k", 8, &[callee]),
                function("a", bytes, &[]),
                table,
            ]);
            declare(&mut module, |_| stated).map(|()| ptx_abi::stack::limit(&module))
        };
        assert_eq!(limit(8000, "a", None), Ok(None));
        assert!(matches!(limit(8000, "*", None), Ok(Some(8008..8100))));
        assert_eq!(limit(8000, "*", Some(20000)), Ok(Some(20000)));
        assert!(limit(600000, "a", None).is_err());
    }
}
