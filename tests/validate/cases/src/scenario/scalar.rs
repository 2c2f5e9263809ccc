//! Kernels in which each thread gives one row of operands to the instruction.

use ptx_schema::instruction::{Entry, Kind, Operand, Register, Space, Type, Variant};

use crate::input::{Domain, Element, Input, Rows};
use crate::kernel::{Kernel, bytes, stored};
use crate::{Case, Form};

/// The cases of an entry that computes a value.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let first = entry.variant(0);
    let is_address =
        |operand: &Operand| matches!(operand.kind, Kind::Pointer { .. } | Kind::Address(_));
    let mnemonic = first.mnemonic.as_str();
    let case: fn(&Form) -> Option<Case> = match first.mnemonic.opcode() {
        "atom" | "red" if !mnemonic.starts_with("red.async") => atomic,
        "cp" if mnemonic.starts_with("cp.reduce.async.bulk.global") => bulk_reduction,
        "redux" => |form| Some(on_registers(form)),
        "mbarrier" | "createpolicy" | "clusterlaunchcontrol" | "spcompress" | "spdecompress" => {
            return Vec::new();
        }
        _ if first.mnemonic.is_special_register() || first.operands.iter().any(is_address) => {
            return Vec::new();
        }
        _ if first.effects.pure => |form| Some(on_registers(form)),
        _ => return Vec::new(),
    };
    let forms = entry
        .variants()
        .filter(is_basic)
        .flat_map(|variant| Form::all(&variant));
    let case =
        |form: Form| case(&form).unwrap_or_else(|| panic!("no kernel fits `{}`", form.name()));
    forms.map(case).collect()
}

/// Leaves to other scenarios the modifiers that cannot change a value, and 128-bit operands.
fn is_basic(variant: &Variant) -> bool {
    const UNSEEN: [&str; 9] = [
        "relaxed",
        "acquire",
        "release",
        "acq_rel",
        "cta",
        "cluster",
        "gpu",
        "sys",
        "L2::cache_hint",
    ];
    let is_wide = |operand: &Operand| matches!(operand.kind, Kind::Value { ty: Type::B128, .. });
    let is_unseen = |modifier| UNSEEN.contains(&modifier);
    !variant.mnemonic.modifiers().any(is_unseen) && !variant.operands.iter().any(is_wide)
}

/// A source operand's registers and what goes into each.
pub struct Source {
    pub names: Vec<String>,
    pub register: Register,
    pub domain: Domain,
}

fn source(form: &Form, at: usize, operand: &Operand) -> Option<Source> {
    let (names, ty) = match operand.kind {
        Kind::Carry | Kind::Borrow => (form.registers(at), Type::Pred),
        Kind::Value { ty, .. } => (form.registers(at), ty),
        _ => return None,
    };
    let domain = match (form.variant.mnemonic.opcode(), operand.name.as_str()) {
        // Anything above 31 is undefined.
        ("fns", "base") => Domain::single(Element::Int(5)),
        _ => Domain::of(ty),
    };
    Some(Source {
        names,
        register: ty.register(),
        domain,
    })
}

/// A kernel that has loaded `sources`.
pub fn begin(form: &Form, sources: &[Source], declarations: &str) -> Kernel {
    let columns = sources.iter().flat_map(|source| {
        source
            .names
            .iter()
            .map(|_| (source.domain, bytes(source.register)))
    });
    let columns: Vec<_> = columns.collect();
    let narrowest = |domain: Domain| match domain.bits() {
        ..=16 => domain.bits(),
        _ => domain.element.bits(),
    };
    let narrow = columns
        .iter()
        .map(|&(domain, _)| narrowest(domain))
        .filter(|&bits| bits <= 16);
    let swept_bits = if form.has("approx") {
        16
    } else {
        narrow.max().unwrap_or(0)
    };
    let rows = Rows {
        swept_bits,
        columns,
    };
    let mut kernel = Kernel::new(rows.count() / Rows::BLOCK, Rows::BLOCK);
    kernel.declare(declarations);
    let (buffer, mut offset) = (kernel.input(Input::Rows(rows)), 0);
    for source in sources {
        kernel.load(&source.names, source.register, &buffer, &mut offset);
    }
    kernel
}

pub fn store_destinations(kernel: &mut Kernel, form: &Form) {
    for (at, operand) in form.destinations() {
        let ty = match operand.kind {
            Kind::Value { ty, .. } => ty,
            Kind::Carry | Kind::Borrow => Type::Pred,
            _ => continue,
        };
        let start = kernel.store(&form.registers(at), stored(ty));
        if let Element::Float(format) = Domain::of(ty).element {
            kernel
                .trial
                .floats
                .push((start..kernel.trial.output_bytes, format));
        }
    }
}

/// An instruction on registers alone, or `redux` over whole warps.
fn on_registers(form: &Form) -> Case {
    let is_members = |operand: &Operand| operand.name == "members";
    let sources = form.sources().filter(|(_, operand)| !is_members(operand));
    let sources: Vec<_> = sources
        .filter_map(|(at, operand)| source(form, at, operand))
        .collect();
    let mut kernel = begin(form, &sources, "");
    if let Some((at, _)) = form.sources().find(|(_, operand)| is_members(operand)) {
        kernel.line(format_args!("mov.u32 {}, -1;", form.register(at)));
    }
    kernel.call(form);
    store_destinations(&mut kernel, form);
    kernel.finish("")
}

/// `count` registers that stand for a thread's own piece of memory.
pub fn cell(name: &str, ty: Type, count: usize) -> (Source, String) {
    let names = (0..count)
        .map(|element| format!("{name}{element}"))
        .collect();
    let declaration = format!(".reg .{} {name}<{count}>;", ty.register().name());
    (
        Source {
            names,
            register: ty.register(),
            domain: Domain::of(ty),
        },
        declaration,
    )
}

/// Points the register `address` at the thread's own piece of `space`, and fills that from `cell`.
pub fn place(kernel: &mut Kernel, cell: &Source, address: &str, space: Space) {
    let size = cell.names.len() * bytes(cell.register);
    if space.register() == Register::B32 {
        kernel.shared("cells", Rows::BLOCK * size);
        kernel.line(format_args!("mad.lo.u32 {address}, thread, {size}, cells;"));
    } else {
        let offset = kernel.reserve(kernel.column_bytes(size));
        kernel.line(format_args!(
            "mad.wide.u32 {address}, index, {size}, out; add.u64 {address}, {address}, {offset};"
        ));
    }
    let space = if space.register() == Register::B32 {
        "shared"
    } else {
        "global"
    };
    for (element, name) in cell.names.iter().enumerate() {
        let offset = element * bytes(cell.register);
        kernel.line(format_args!(
            "st.{space}.{} [{address}+{offset}], {name};",
            cell.register.name()
        ));
    }
}

/// `atom` or `red`, on memory that no other thread touches.
fn atomic(form: &Form) -> Option<Case> {
    let (at, space) = form
        .sources()
        .find_map(|(at, operand)| match operand.kind {
            Kind::Address(space) => Some((at, space)),
            _ => None,
        })?;
    let Kind::Value { ty, len, .. } = form.variant.operands.last()?.kind else {
        return None;
    };
    let (old, declaration) = cell("old", ty, len.map_or(1, usize::from));
    let operands = form
        .sources()
        .filter_map(|(at, operand)| source(form, at, operand));
    let sources: Vec<_> = [old].into_iter().chain(operands).collect();
    let (mut kernel, old) = (begin(form, &sources, &declaration), &sources[0]);
    place(&mut kernel, old, &form.register(at), space);
    kernel.call(form);
    if space.register() == Register::B32 {
        kernel.line(format_args!(
            "ld.shared.{} old0, [{}];",
            old.register.name(),
            form.register(at)
        ));
        kernel.store(&old.names, old.register);
    }
    store_destinations(&mut kernel, form);
    Some(kernel.finish(""))
}

/// `cp.reduce.async.bulk` from shared to global memory, 16 bytes for each thread.
fn bulk_reduction(form: &Form) -> Option<Case> {
    let ty = Type::named(form.variant.mnemonic.types().last()?)?;
    let [(old, first), (new, second)] =
        ["old", "new"].map(|name| cell(name, ty, 128 / ty.bits() as usize));
    // Each column of one side stands next to its partner, so that the two are often related.
    let column = |cell: &Source, at: usize| Source {
        names: vec![cell.names[at].clone()],
        ..*cell
    };
    let sources: Vec<_> = (0..old.names.len())
        .flat_map(|at| [column(&old, at), column(&new, at)])
        .collect();
    let mut kernel = begin(form, &sources, &(first + &second));
    place(&mut kernel, &old, &form.register(0), Space::Global);
    place(&mut kernel, &new, &form.register(1), Space::Shared);
    kernel.line(format_args!(
        "mov.u32 {}, 16; fence.proxy.async;",
        form.register(2)
    ));
    kernel.call(form);
    kernel.line("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    Some(kernel.finish(""))
}
