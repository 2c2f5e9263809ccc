//! A module's symbols, and its variables in memory.

use crate::error::Error;
use crate::literal::literal_bits;
use crate::memory::{Memory, Owner};
use crate::symbol::variable_name;
use ptx_text::{
    Constant, Function, Initialiser, Item, Linkage, Space, Statement, SymbolAddress, Variable,
};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The address of a function is this plus its place among the module's items.
pub const FUNCTION_START: u64 = 0x7000_0000;
const CONSTANT_LIMIT: u64 = 64 << 10;
/// Left free after each constant to catch overruns.
const CONSTANT_GAP: u64 = 256;

pub struct Loaded {
    pub tree: ptx_text::Module,
    pub symbols: HashMap<String, Symbol>,
    /// The `.global` and `.const` variables that functions declare, by [`identity`].
    inner: HashMap<usize, Symbol>,
    /// The generic address of constant address 0.
    pub constants: u64,
    /// The functions that an initialiser points to.
    pub pointed_to: BTreeSet<usize>,
    /// The identity of the memory that holds the variables.
    pub memory: u64,
}

/// A name at the top level. Functions and shared variables are given by their place in `items`.
#[derive(Clone, Copy)]
pub enum Symbol {
    Global {
        address: u64,
        size: u64,
    },
    Const {
        offset: u64,
        size: u64,
    },
    Shared(usize),
    Function(usize),
    /// Declared `.extern`, and defined nowhere.
    Undefined,
}

impl Loaded {
    pub fn new(tree: ptx_text::Module, memory: &mut Memory, limit: u64) -> Result<Self, Error> {
        let mut symbols = HashMap::new();
        let mut bank = ConstantBank::default();
        let mut place = |variable: &Variable| match variable.space {
            Space::Const => bank.place(variable),
            Space::Global | Space::Tex => {
                let size = size_of_variable(variable)?;
                let owner = Owner::Variable(variable_name(&variable.name));
                let address = memory.allocate(size, owner, limit)?;
                Ok(Symbol::Global { address, size })
            }
            space => {
                let message = format!("a {space} variable must be in a function");
                Err(Error::invalid(variable.line, message))
            }
        };
        for (index, item) in tree.items.iter().enumerate() {
            let (name, line, symbol, defines) = match item {
                Item::Function(f) => (&f.name, f.line, Symbol::Function(index), f.body.is_some()),
                Item::Variable(variable) => {
                    let defines = variable.linkage != Some(Linkage::Extern);
                    let symbol = match variable.space {
                        Space::Shared => Symbol::Shared(index),
                        _ if !defines => Symbol::Undefined,
                        _ => place(variable)?,
                    };
                    (&variable.name, variable.line, symbol, defines)
                }
                _ => continue,
            };
            match symbols.get(name) {
                Some((_, true)) if defines => {
                    return Err(Error::invalid(line, format!("`{name}` is defined twice")));
                }
                Some((_, true)) => {}
                _ => drop(symbols.insert(name.clone(), (symbol, defines))),
            }
        }
        let mut symbols: HashMap<_, _> = symbols.into_iter().map(|(k, v)| (k, v.0)).collect();
        for item in &tree.items {
            if let Item::Alias { name, target } = item
                && let Some(&symbol) = symbols.get(target)
            {
                symbols.insert(name.clone(), symbol);
            }
        }
        let inner = (inner_variables(&tree).into_iter())
            .map(|variable| Ok((identity(variable), place(variable)?)))
            .collect::<Result<_, Error>>()?;
        let mut loaded = Loaded {
            tree,
            symbols,
            inner,
            constants: memory.allocate(bank.end, Owner::Constants(bank.variables), limit)?,
            pointed_to: BTreeSet::new(),
            memory: memory.identity,
        };
        loaded.pointed_to = loaded.initialise(memory)?;
        Ok(loaded)
    }
}

/// The `.global` and `.const` variables that are declared within functions.
fn inner_variables(tree: &ptx_text::Module) -> Vec<&Variable> {
    let mut blocks: Vec<_> = tree.functions().flat_map(|f| &f.body).collect();
    let mut variables = Vec::new();
    while let Some(block) = blocks.pop() {
        for statement in block {
            match statement {
                Statement::Block(inner) => blocks.push(inner),
                Statement::Variable(variable) => variables.push(&**variable),
                _ => {}
            }
        }
    }
    variables.retain(|variable| matches!(variable.space, Space::Global | Space::Const));
    variables
}

/// Tells apart declarations in functions, whose names may repeat. Each is boxed, and so stays put.
fn identity(variable: &Variable) -> usize {
    std::ptr::from_ref(variable).addr()
}

#[derive(Default)]
struct ConstantBank {
    variables: Vec<(Range<usize>, String)>,
    /// The size that a GPU would count, without gaps.
    declared: u64,
    end: u64,
}

impl ConstantBank {
    fn place(&mut self, variable: &Variable) -> Result<Symbol, Error> {
        let (size, align) = (size_of_variable(variable)?, variable.alignment());
        self.declared = self.declared.next_multiple_of(align).saturating_add(size);
        if self.declared > CONSTANT_LIMIT || align > CONSTANT_LIMIT {
            return Err(Error::invalid(variable.line, "the constants exceed 64 KiB"));
        }
        let offset = self.end.next_multiple_of(align);
        self.end = offset + size + CONSTANT_GAP;
        let bytes = offset as usize..(offset + size) as usize;
        self.variables.push((bytes, variable_name(&variable.name)));
        Ok(Symbol::Const { offset, size })
    }
}

/// The lengths of the array's dimensions and then of its vector; an initialiser sets a first `[]`.
fn lengths(variable: &Variable) -> Option<Vec<u64>> {
    let mut lengths = variable.dimensions.clone();
    if let (Some(first @ None), Some(Initialiser::List(list))) =
        (lengths.first_mut(), &variable.initialiser)
    {
        *first = Some(list.len() as u64);
    }
    lengths.extend(variable.vector.map(|length| Some(length.into())));
    lengths.into_iter().collect()
}

pub fn size_of_variable(variable: &Variable) -> Result<u64, Error> {
    let size = |lengths: Vec<u64>| {
        let mut inner_first = lengths.into_iter().rev();
        inner_first.try_fold(variable.ty.size(), u64::checked_mul)
    };
    lengths(variable).and_then(size).ok_or_else(|| {
        let message = format!("the size of `{}` is missing or too large", variable.name);
        Error::invalid(variable.line, message)
    })
}

impl Loaded {
    pub fn function(&self, item: usize) -> Option<&Function> {
        match self.tree.items.get(item)? {
            Item::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Where a `.global` or `.const` variable that a function declares lies.
    pub fn inner_symbol(&self, variable: &Variable) -> Option<Symbol> {
        self.inner.get(&identity(variable)).copied()
    }

    pub fn extent(&self, symbol: Symbol) -> Option<(u64, usize)> {
        match symbol {
            Symbol::Global { address, size } => Some((address, size as usize)),
            Symbol::Const { offset, size } => Some((self.constants + offset, size as usize)),
            _ => None,
        }
    }

    fn initialise(&self, memory: &Memory) -> Result<BTreeSet<usize>, Error> {
        let mut functions = BTreeSet::new();
        for variable in self.tree.variables().chain(inner_variables(&self.tree)) {
            let outer = self.symbols.get(&variable.name).copied();
            let symbol = self.inner_symbol(variable).or(outer);
            let (Some(initialiser), Some((address, size)), Some(lengths)) = (
                &variable.initialiser,
                symbol.and_then(|symbol| self.extent(symbol)),
                lengths(variable),
            ) else {
                continue;
            };
            let mut image = Image {
                module: self,
                variable,
                functions: &mut functions,
                bytes: vec![0; size],
            };
            let filled = image.fill(initialiser, &lengths, 0);
            filled.map_err(|message| Error::invalid(variable.line, message))?;
            let (allocation, offset) = memory.for_host(address, size)?;
            allocation.write(offset, &image.bytes);
        }
        Ok(functions)
    }
}

/// The first bytes of one variable.
struct Image<'a> {
    module: &'a Loaded,
    variable: &'a Variable,
    functions: &'a mut BTreeSet<usize>,
    bytes: Vec<u8>,
}

impl Image<'_> {
    /// Writes `initialiser`, whose shape is `lengths`, from the scalar at `index` on.
    fn fill(
        &mut self,
        initialiser: &Initialiser,
        lengths: &[u64],
        index: u64,
    ) -> Result<(), String> {
        let misfit = || format!("the initialiser does not fit `{}`", self.variable.name);
        let value = match (initialiser, lengths) {
            (Initialiser::List(list), _) if matches!(list[..], [Initialiser::Field(_), ..]) => {
                return Ok(());
            }
            (Initialiser::List(list), [length, inner @ ..]) if list.len() as u64 <= *length => {
                let stride = inner
                    .iter()
                    .fold(1u64, |n, &length| n.saturating_mul(length));
                let mut items = (0..).zip(list);
                return items
                    .try_for_each(|(at, item)| self.fill(item, inner, index + at * stride));
            }
            (Initialiser::Constant(constant), []) => self.bits(*constant),
            (Initialiser::Address(address), []) => self.address(address)?,
            _ => return Err(misfit()),
        };
        let size = self.variable.ty.size() as usize;
        let place = self
            .bytes
            .get_mut(index as usize * size..)
            .unwrap_or_default();
        let bytes = value.to_le_bytes().into_iter().take(size);
        place
            .iter_mut()
            .zip(bytes)
            .for_each(|(to, byte)| *to = byte);
        Ok(())
    }

    fn bits(&self, constant: Constant) -> u64 {
        let ty = self.variable.ty;
        let is_float = matches!(ty, ptx_text::Type::F32 | ptx_text::Type::F64);
        literal_bits(constant, ty.size() as u32 * 8, is_float)
    }

    fn address(&mut self, of: &SymbolAddress) -> Result<u64, String> {
        let base = match self.module.symbols.get(&of.name) {
            Some(&Symbol::Global { address, .. }) => address,
            Some(&Symbol::Const { offset, .. }) if of.generic => self.module.constants + offset,
            Some(&Symbol::Const { offset, .. }) => offset,
            Some(&Symbol::Function(item)) => {
                self.functions.insert(item);
                FUNCTION_START + item as u64
            }
            _ => return Err(format!("`{}` has no address in this module", of.name)),
        };
        let address = base.wrapping_add_signed(of.offset);
        Ok(of
            .mask
            .map_or(address, |mask| (address & mask) >> mask.trailing_zeros()))
    }
}
