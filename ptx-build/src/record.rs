//! What `#[kernel]`, `#[global]` and `#[constant]` say of their items, in comments in the PTX.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

const MARK: &str = "// ptx-rs ";
const VERSION: &str = "2";
/// How the symbol starts under which rustc exports a kernel. Sixteen hexadecimal digits follow.
const PLACEHOLDER: &str = "__ptx_kernel_";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("`{}` and `{}` both have a kernel `{name}`: rename one", modules[0], modules[1])]
    Clash { name: String, modules: [String; 2] },
    #[error("ptx-sys and ptx-build must be of one release; cannot read `{0}`")]
    Unreadable(String),
}

type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    /// The Rust module that holds the item, starting with its crate.
    pub module: String,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    Kernel(Kernel),
    Static(Static),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Kernel {
    /// Its symbol in the PTX.
    #[serde(skip)]
    pub name: String,
    placeholder: String,
    /// The name of the Rust function.
    pub function: String,
    /// That of this instance, which is the function's unless it is generic.
    pub instance: String,
    /// Whether the user gave the instance its name.
    pub is_named: bool,
    pub docs: Vec<String>,
    pub is_unsafe: bool,
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
    pub limits: Limits,
}

/// Each list is empty where the option is not given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Limits {
    pub threads: Vec<u32>,
    pub max_threads: Vec<u32>,
    pub min_blocks: Vec<u32>,
    pub max_registers: Vec<u32>,
    pub block_memory: Vec<u32>,
    pub cluster: Vec<u32>,
    pub stack: Vec<u32>,
}

/// A generic parameter, with its argument in one instance.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Generic {
    Type {
        name: String,
        argument: Naming,
        /// Whether the type of some parameter mentions it.
        is_passed: bool,
    },
    Const {
        name: String,
        /// `None` if it is not written as an integer type or `bool`.
        #[serde(rename = "type")]
        ty: Option<String>,
        bits: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Parameter {
    pub name: String,
    pub passing: Naming,
    /// The alias of its `Signature`.
    pub signature: String,
    pub digests: Digests,
    /// The alignment of its first PTX parameter.
    pub align: u32,
    /// How many PTX parameters carry it.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Static {
    pub name: String,
    pub docs: Vec<String>,
    #[serde(rename = "type")]
    pub ty: Naming,
    pub signature: String,
    pub digests: Digests,
}

/// How the host can name a type.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Naming {
    /// The alias beside the item.
    pub alias: String,
    written: String,
    is_primitive: u8,
}

/// What the device's `Signature` of a type comes to.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Digests {
    pub layout: u64,
    pub names: u64,
}

/// The records in rustc's PTX, and that PTX with each kernel under its own name.
pub(crate) fn read(ptx: &str) -> Result<(String, Vec<Record>)> {
    let mut records = parse(ptx)?;
    name_kernels(&mut records)?;
    let kernels = records.iter().filter_map(Record::kernel);
    let names: HashMap<_, _> = kernels
        .filter_map(|kernel| Some((kernel.placeholder.strip_prefix(PLACEHOLDER)?, &kernel.name)))
        .collect();
    // This is on text because a placeholder is also the stem of its parameters' names, and
    // because a syntax error in an `asm!` is for the linker to report.
    let mut pieces = ptx.split(PLACEHOLDER);
    let mut renamed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(16).unwrap_or_default();
        renamed.extend(match names.get(digits) {
            Some(name) => [name.as_str(), rest],
            None => [PLACEHOLDER, piece],
        });
    }
    Ok((renamed, records))
}

/// Gives each kernel its own name, after those of its modules if its crate has another of that name.
fn name_kernels(records: &mut [Record]) -> Result<()> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for Record { module, item } in records {
        if let Item::Kernel(kernel) = item {
            let entry = namesakes.entry(kernel.instance.clone());
            entry.or_default().push((&*module, kernel));
        }
    }
    let mut owners = HashMap::new();
    for (instance, kernels) in namesakes {
        let (is_alone, first) = (kernels.len() == 1, kernels[0].0);
        for (module, kernel) in kernels {
            let path = module.split("::").skip(1).filter(|_| !is_alone);
            let name = Vec::from_iter(path.chain([instance.as_str()])).join("__");
            kernel.name = ptx_abi::symbol::of_kernel(&name.replace("r#", "")).into_owned();
            let is_foreign = first.split("::").next() != module.split("::").next();
            let other = owners.insert(kernel.name.clone(), module);
            if let Some(other) = other.or(is_foreign.then_some(first)) {
                return Err(Error::Clash {
                    name: instance,
                    modules: [other, module].map(String::clone),
                });
            }
        }
    }
    Ok(())
}

fn parse(ptx: &str) -> Result<Vec<Record>> {
    let lines = ptx
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix(MARK));
    let parse = |line: &str| {
        let (module, json) = line
            .strip_prefix(VERSION)?
            .strip_prefix(' ')?
            .split_once(' ')?;
        Some(Record {
            module: module.to_owned(),
            item: serde_json::from_str(json).ok()?,
        })
    };
    lines
        .map(|line| parse(line).ok_or_else(|| Error::Unreadable(line.to_owned())))
        .collect()
}

impl Naming {
    /// The type by paths that need no crate of the user's, if it is made of primitives.
    pub fn primitive(&self) -> Option<&str> {
        (self.is_primitive != 0).then_some(&self.written)
    }
}

impl Record {
    pub fn kernel(&self) -> Option<&Kernel> {
        match &self.item {
            Item::Kernel(kernel) => Some(kernel),
            Item::Static(_) => None,
        }
    }
}
