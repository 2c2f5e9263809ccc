//! Makes panics cheap, by keeping them clear of `core::fmt`.
//!
//! Everything on the way to the panic handler is inlined, so each panic becomes one call of a
//! function that is only declared: a *site*. What a site's operands mean is a list of [`Kind`]s,
//! kept here under the function's name. At first that is "the `Arguments` at this address". Each
//! round replaces a part by the loads that `core::fmt` would do, and lets LLVM fold those, until
//! only text and plain values are left. The values then need no address, and so no stack. Last,
//! the text goes into a table, as `ptx_abi::panic` describes.

mod part;
mod template;

use std::collections::HashSet;

use ptx_abi::panic::{self as abi, Piece, Placeholder, Signature, Table};

use crate::error::Result;
use crate::job::Panic;
use crate::llvm::{Attribute, Builder, Call, Function, Module, Type, Value};
use crate::runtime::RUNTIME_PREFIX;
use part::{Kind, Part};

/// Starts the name of each site. `ptx-sys` declares the first two, and the others are numbered.
const SITE_PREFIX: &str = "__ptx_site_";

/// More than the deepest nesting of `format_args!` that is worth following.
const MOST_ROUNDS: usize = 16;

/// The panics of one job.
pub struct Panics {
    mode: Panic,
    /// The name of each site's function, with what its operands mean.
    sites: Vec<(String, Vec<Kind>)>,
}

impl Panics {
    pub fn new(mode: Panic) -> Self {
        use abi::Type::{Str, U32, Usize};
        let value = |ty| Kind::Value(Placeholder::plain(ty));
        let text = |text: &str| Kind::Text(text.into());
        let site = |name, kinds: &[Kind]| {
            let place = [value(Str), text(":"), value(U32), text(": ")];
            (format!("{SITE_PREFIX}{name}"), [&place, kinds].concat())
        };
        let sites = vec![
            site("message", &[Kind::ArgumentsAt]),
            site("numbers", &[Str, Usize, Str, Usize].map(value)),
        ];
        Panics { mode, sites }
    }

    /// Sends panics to the functions of `ptx-sys` that this mode uses.
    pub fn redirect(&self, module: Module) {
        let redirect = |suffix: &str, ours: &str| {
            let Some(ours) = module.function(&format!("{RUNTIME_PREFIX}{ours}")) else {
                return;
            };
            for function in module.functions() {
                if function.name().ends_with(suffix) && function.value_type() == ours.value_type() {
                    function.replace_uses_with(ours.value());
                }
            }
        };
        if self.mode == Panic::Format {
            redirect(&self.sites[0].0, "panic_format");
        } else {
            redirect("4core9panicking18panic_bounds_check", "panic_bounds_check");
            redirect("4core5slice5index16slice_index_fail", "slice_index_fail");
            redirect("4core3str16slice_error_fail", "slice_error_fail");
        }
    }

    /// Marks the whole way to the panic handler for inlining.
    pub fn mark_inlined(&self, module: Module) {
        let is_on_the_way = |f: &Function| !f.is_declaration() && f.has(Attribute::NoReturn);
        let functions = module.functions().into_iter().filter(is_on_the_way);
        for function in functions.filter(|f| self.mode != Panic::Format && !f.is_kernel()) {
            function.remove(Attribute::NoInline);
            function.add(Attribute::AlwaysInline);
            for call in function.callers() {
                call.remove(Attribute::NoInline);
            }
        }
    }

    /// Takes each message apart as far as its constants allow.
    pub fn resolve(&mut self, module: Module) -> Result<()> {
        if self.mode == Panic::Trap {
            let trap = module.declare("llvm.trap", Type::function(Type::void(), &[]));
            for (call, _) in self.calls(module, |_| true) {
                Builder::before(*call).call(trap, &[]);
                call.erase();
            }
            return module.run_passes("globaldce");
        }
        for round in 0..MOST_ROUNDS {
            let mut changed = HashSet::new();
            for (call, parts) in self.calls(module, |kind| !kind.is_resolved()) {
                let build = Builder::before(*call);
                let steps: Vec<_> = parts.iter().map(|part| part.step(&build)).collect();
                if steps.iter().any(Option::is_some) {
                    let parts = steps.into_iter().zip(parts);
                    let parts = parts.flat_map(|(step, part)| step.unwrap_or_else(|| vec![part]));
                    changed.insert(call.block().parent());
                    self.replace(module, call, parts.collect());
                }
            }
            match (changed.is_empty(), round) {
                (true, 0) => return Ok(()),
                (true, _) => break,
                (false, _) => {}
            }
            for function in changed {
                function.run_passes("sroa,instsimplify,simplifycfg")?;
            }
        }
        // The formatters are no longer used.
        module.run_passes("globaldce")
    }

    /// Drops what could not be resolved, so that it keeps nothing alive.
    pub fn give_up(&mut self, module: Module) {
        for (call, parts) in self.calls(module, |kind| !kind.is_resolved()) {
            let build = Builder::before(*call);
            let parts = parts.into_iter().map(|part| part.give_up(module, &build));
            self.replace(module, call, parts.collect());
        }
    }

    /// Turns each site into the call that reports it, and adds the table.
    pub fn finish(&self, module: Module) {
        let (calls, mut table) = (self.calls(module, |_| true), Table::default());
        if calls.is_empty() {
            return;
        }
        for (call, parts) in calls {
            let (mut pieces, mut signature, mut values) = (vec![], Signature::default(), vec![]);
            for part in parts {
                if let (Kind::Value(placeholder), None) = (&part.kind, part.as_text()) {
                    let longer = Signature([&signature.0, placeholder.ty.slots()].concat());
                    if longer.fits() {
                        signature = longer;
                        pieces.push(Piece::Value(*placeholder));
                        values.extend(part.operands);
                        continue;
                    }
                }
                pieces.push(Piece::Text(part.as_text().unwrap_or("<value>".into())));
            }
            let number = Value::integer(Type::integer(32), table.add(&pieces).into());
            call_instead(
                module,
                call,
                &signature.function(),
                &[vec![number], values].concat(),
            );
        }
        module.add_bytes(table.bytes()).set_name(abi::MESSAGES);
    }

    /// The calls of the sites that have a `wanted` part.
    fn calls(&self, module: Module, wanted: fn(&Kind) -> bool) -> Vec<(Call, Vec<Part>)> {
        let mut calls = Vec::new();
        for (name, kinds) in self
            .sites
            .iter()
            .filter(|(_, kinds)| kinds.iter().any(wanted))
        {
            for call in module
                .function(name)
                .into_iter()
                .flat_map(Function::callers)
            {
                let mut operands = call.arguments().into_iter();
                let parts = kinds.iter().map(|kind| Part {
                    kind: kind.clone(),
                    operands: operands.by_ref().take(kind.operand_count()).collect(),
                });
                calls.push((call, parts.collect()));
            }
        }
        calls
    }

    fn replace(&mut self, module: Module, call: Call, parts: Vec<Part>) {
        let (kinds, operands): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|p| (p.kind, p.operands)).unzip();
        let known = self.sites.iter().position(|(_, known)| *known == kinds);
        let index = known.unwrap_or_else(|| {
            let index = self.sites.len();
            self.sites.push((format!("{SITE_PREFIX}{index}"), kinds));
            index
        });
        call_instead(module, call, &self.sites[index].0, &operands.concat());
    }
}

/// Replaces `call` by one of the function `name`, which does not return.
fn call_instead(module: Module, call: Call, name: &str, operands: &[Value]) {
    let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    let function = module.declare(name, Type::function(Type::void(), &types));
    function.add(Attribute::NoReturn);
    function.add(Attribute::Cold);
    Builder::before(*call).call(function, operands);
    call.erase();
}
