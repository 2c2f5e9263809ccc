//! How values cross between a wrapper and its shim.
//!
//! rustc and nvcc pass classes and over-aligned structs differently, so every value is taken apart
//! into [`Piece`]s that both pass alike, and several results return as one plain struct.

use std::collections::HashMap;

use ptx_schema::function::{Direction, Enum, Function, Module, Pointer, Scalar, Struct, Type};

use crate::output::{Error, Result};

/// The structs and enums of some modules, by name.
pub struct Layouts<'a> {
    structs: HashMap<&'a str, (&'a Module, &'a Struct)>,
    enums: HashMap<&'a str, (&'a Module, &'a Enum)>,
}

/// What carries a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Carrier {
    Scalar(Scalar),
    /// A generic address.
    Pointer,
    /// An array of 32-bit or 64-bit scalars.
    Words(Scalar, usize),
}

/// A part of a value that crosses whole.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub offset: usize,
    pub carrier: Carrier,
}

/// How a type is taken apart.
pub(super) enum Shape<'a> {
    Whole(Carrier),
    /// A struct of small integers, as one register: neither compiler folds packing with unpacking.
    Packed(Scalar),
    /// A 128-bit integer, low half first.
    Halves,
    Fields(&'a Struct),
    Elements(&'a Type, usize),
}

impl<'a> Layouts<'a> {
    /// Indexes the types of `modules`.
    pub fn new(modules: impl IntoIterator<Item = &'a Module>) -> Self {
        let (mut structs, mut enums) = (HashMap::new(), HashMap::new());
        for module in modules {
            structs.extend(module.structs.iter().map(|s| (&*s.name, (module, s))));
            enums.extend(module.enums.iter().map(|e| (&*e.name, (module, e))));
        }
        Layouts { structs, enums }
    }

    /// Fails unless every type that `module` names is known. The other methods rely on that.
    pub(super) fn check(&self, module: &Module) -> Result<()> {
        let mut types = used_types(module);
        match types.find_map(|ty| named(ty).filter(|name| self.home(name).is_none())) {
            Some(name) => Err(Error::new(format!(
                "the module `{}` uses the type `{name}`, which no module defines",
                module.name
            ))),
            None => Ok(()),
        }
    }

    /// The module that defines the struct or enum `name`.
    pub fn home(&self, name: &str) -> Option<&'a Module> {
        let of_struct = self.structs.get(name).map(|found| found.0);
        of_struct.or_else(|| self.enums.get(name).map(|found| found.0))
    }

    /// The struct `name`.
    pub fn structure(&self, name: &str) -> &'a Struct {
        self.structs[name].1
    }

    /// The enum `name`.
    pub fn enumeration(&self, name: &str) -> &'a Enum {
        self.enums[name].1
    }

    /// The size of `ty` in bytes.
    pub fn size(&self, ty: &Type) -> usize {
        match ty {
            Type::Void => 0,
            Type::Scalar(scalar) | Type::Narrow(_, scalar) => scalar.size(),
            Type::Struct(name) => self.structure(name).size,
            Type::Enum(name) => self.enumeration(name).repr.size(),
            Type::Array(element, length) => self.size(element) * length,
            Type::Pointer(Pointer::Shared | Pointer::Cluster, _) => 4,
            Type::Pointer(..) => 8,
        }
    }

    pub(super) fn shape<'t>(&self, ty: &'t Type) -> Shape<'t>
    where
        'a: 't,
    {
        let scalar = |scalar| Shape::Whole(Carrier::Scalar(scalar));
        match ty {
            Type::Void => Shape::Elements(ty, 0),
            Type::Scalar(Scalar::I128 | Scalar::U128) => Shape::Halves,
            Type::Scalar(bits) | Type::Narrow(_, bits) => scalar(*bits),
            Type::Enum(name) => scalar(self.enumeration(name).repr),
            Type::Pointer(Pointer::Shared | Pointer::Cluster, _) => scalar(Scalar::U32),
            Type::Pointer(Pointer::Global, _) => scalar(Scalar::U64),
            Type::Pointer(..) => Shape::Whole(Carrier::Pointer),
            Type::Array(element, length) => match **element {
                Type::Scalar(word) if matches!(word.size(), 4 | 8) && *length > 1 => {
                    Shape::Whole(Carrier::Words(word, *length))
                }
                _ => Shape::Elements(element, *length),
            },
            Type::Struct(name) => {
                let item = self.structure(name);
                packed(item).map_or(Shape::Fields(item), Shape::Packed)
            }
        }
    }

    /// The pieces of `ty`, by rising offset.
    pub(super) fn pieces(&self, ty: &Type) -> Vec<Piece> {
        let piece = |offset, carrier| Piece { offset, carrier };
        let within = |ty: &Type, start: usize| {
            let pieces = self.pieces(ty).into_iter();
            pieces.map(move |each| piece(start + each.offset, each.carrier))
        };
        match self.shape(ty) {
            Shape::Whole(carrier) => vec![piece(0, carrier)],
            Shape::Packed(bits) => vec![piece(0, Carrier::Scalar(bits))],
            Shape::Halves => [0, 8]
                .map(|at| piece(at, Carrier::Scalar(Scalar::U64)))
                .into(),
            Shape::Fields(item) => (item.fields.iter())
                .flat_map(|field| within(&field.ty, field.offset))
                .collect(),
            Shape::Elements(element, length) => (0..length)
                .flat_map(|index| within(element, index * self.size(element)))
                .collect(),
        }
    }

    /// What carries the values that come back from the shim of `function`: its result, then each
    /// parameter that it writes.
    pub(super) fn results(&self, function: &Function) -> Vec<Carrier> {
        let parameters = function.parameters.iter();
        let written = parameters.filter(|parameter| parameter.direction != Direction::In);
        let types = function.result.iter().chain(written.map(|each| &each.ty));
        let pieces = types.flat_map(|ty| self.pieces(ty));
        pieces.map(|piece| piece.carrier).collect()
    }
}

fn packed(item: &Struct) -> Option<Scalar> {
    let small = |ty: &Type| match ty {
        Type::Scalar(Scalar::Bool) => None,
        Type::Scalar(bits) | Type::Narrow(_, bits) => Some(bits.size()).filter(|size| *size < 4),
        _ => None,
    };
    let filled: usize = (item.fields.iter().map(|field| small(&field.ty))).sum::<Option<_>>()?;
    let registers = [Scalar::U16, Scalar::U32, Scalar::U64];
    let fits = |bits: &Scalar| bits.size() == filled && filled == item.size;
    registers.into_iter().find(fits)
}

/// Whether `carriers` cross in a struct, not as nothing or one bare value. A bare integer would be
/// extended to 32 bits, with an instruction that ptxas keeps.
pub(super) fn needs_struct(carriers: &[Carrier]) -> bool {
    match carriers {
        [] | [Carrier::Pointer | Carrier::Scalar(Scalar::Bool)] => false,
        [Carrier::Scalar(scalar)] => scalar.size() < 4,
        _ => true,
    }
}

/// The fields of the struct that holds `carriers`. rustc moves a struct in units of its alignment,
/// so small fields beside others are widened, which spares both sides from merging bytes.
pub(super) fn fields(carriers: &[Carrier]) -> Vec<Carrier> {
    let is_uniform = carriers.iter().all(|carrier| *carrier == carriers[0]);
    let widen = |carrier: &Carrier| match *carrier {
        Carrier::Scalar(Scalar::Bool) => Carrier::Scalar(Scalar::U32),
        Carrier::Scalar(small) if small.size() < 4 && !is_uniform => Carrier::Scalar(Scalar::U32),
        other => other,
    };
    carriers.iter().map(widen).collect()
}

/// The name of the C struct whose [`fields`] `v0`, `v1` and so on hold `carriers`.
pub(super) fn struct_name(carriers: &[Carrier]) -> String {
    let names = fields(carriers).into_iter().map(|carrier| match carrier {
        Carrier::Scalar(scalar) => format!("_{}", scalar.name()),
        Carrier::Pointer => "_ptr".to_owned(),
        Carrier::Words(word, length) => format!("_{}x{length}", word.name()),
    });
    format!("ptx{}", names.collect::<String>())
}

/// The type at the bottom of pointers and arrays.
pub(super) fn innermost(ty: &Type) -> &Type {
    match ty {
        Type::Array(inner, _) | Type::Pointer(_, inner) => innermost(inner),
        _ => ty,
    }
}

pub(super) fn named(ty: &Type) -> Option<&str> {
    match innermost(ty) {
        Type::Struct(name) | Type::Enum(name) => Some(name),
        _ => None,
    }
}

/// Every type that `module` spells.
pub(super) fn used_types(module: &Module) -> impl Iterator<Item = &Type> {
    let functions = module.functions.iter();
    let signatures = functions.flat_map(|f| f.parameters.iter().map(|p| &p.ty).chain(&f.result));
    let fields = module.structs.iter().flat_map(|item| &item.fields);
    signatures
        .chain(fields.map(|field| &field.ty))
        .chain(module.aliases.iter().map(|alias| &alias.ty))
        .chain(module.constants.iter().map(|constant| &constant.ty))
}
