//! The schema's type for each of C++'s.

use std::alloc::Layout;
use std::collections::{HashMap, HashSet};

use ptx_schema::function::{Enum, Field, Module, Pointer, Scalar, Struct, Type};

use crate::api::abi::innermost;
use crate::api::cpp::{CppType, Kind, TemplateArgument, split_scope};

/// The names that generated code needs for itself.
const RESERVED: &str = "bool i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 f32 f64 usize core ffi ptx_sys \
    c_void all_fns raw value";

/// What decides how a struct is passed.
#[derive(Clone, Copy, Default)]
pub(super) struct Nature {
    /// It is more than its public fields.
    pub is_class: bool,
    pub is_pinned: bool,
    pub has_mutable: bool,
    pub has_array: bool,
    pub has_copy_constructor: bool,
}

/// The classes and enums that are bound.
#[derive(Default)]
pub(super) struct Types {
    by_cpp_name: HashMap<String, Type>,
    layouts: HashMap<Type, Layout>,
    /// How many structs nest in each, itself included.
    depths: HashMap<Type, usize>,
    enumerators: HashMap<Type, HashSet<i128>>,
    /// The Rust names that generated code uses or imports.
    reserved: HashSet<String>,
    /// The Rust names of constants, which a parameter of that name would match as a pattern.
    pub constants: HashSet<String>,
    /// What is known of a user's structs.
    pub natures: HashMap<Type, Nature>,
    /// The Rust name of each of a user's classes and enums, known before any is bound.
    pub planned: HashMap<String, String>,
    /// The C++ names that would take another's Rust name, as `_f` would that of `f`.
    pub helpers: HashSet<String>,
}

impl Types {
    /// The types that `modules` bind.
    pub fn of(modules: &[Module]) -> Types {
        let mut types = Types::default();
        types
            .reserved
            .extend(RESERVED.split(' ').map(str::to_owned));
        for module in modules {
            let structs = module.structs.iter().map(|item| &item.name);
            let enums = module.enums.iter().map(|item| &item.name);
            let narrow = module.aliases.iter().filter_map(|item| match &item.ty {
                Type::Narrow(name, _) => Some(name),
                _ => None,
            });
            types
                .reserved
                .extend(structs.chain(enums).chain(narrow).cloned());
            for item in &module.structs {
                types.add_struct(&item.declaration.name, item);
            }
            module.enums.iter().for_each(|item| types.add_enum(item));
            for item in &module.aliases {
                types.bind(&item.declaration.name, item.ty.clone());
            }
        }
        types
    }

    /// That of `ty`, or of its elements.
    pub fn nature(&self, ty: &Type) -> Nature {
        match ty {
            Type::Array(element, _) => Nature {
                has_array: true,
                ..self.nature(element)
            },
            _ => self.natures.get(ty).copied().unwrap_or_default(),
        }
    }

    pub fn is_reserved(&self, name: &str) -> bool {
        self.reserved.contains(name)
    }

    /// How many structs nest in one with `fields`, itself included.
    pub fn depth(&self, fields: &[Field]) -> usize {
        let by_value = fields
            .iter()
            .filter(|field| !matches!(field.ty, Type::Pointer(..)));
        let depths = by_value.filter_map(|field| self.depths.get(innermost(&field.ty)));
        1 + depths.max().unwrap_or(&0)
    }

    /// The value of the enumerator of `ty` that has these low bits.
    pub fn enumerator(&self, ty: &Type, bits: u64) -> Option<i128> {
        let values = self.enumerators.get(ty)?;
        [bits.into(), (bits as i64).into()]
            .into_iter()
            .find(|value| values.contains(value))
    }

    pub fn bind(&mut self, cpp: &str, ty: Type) {
        self.by_cpp_name.insert(cpp.to_owned(), ty);
    }

    pub fn add_struct(&mut self, cpp: &str, item: &Struct) {
        let ty = Type::Struct(item.name.clone());
        self.layouts
            .insert(ty.clone(), layout(item.size, item.align));
        self.depths.insert(ty.clone(), self.depth(&item.fields));
        self.bind(cpp, ty);
    }

    pub fn add_enum(&mut self, item: &Enum) {
        let ty = Type::Enum(item.name.clone());
        self.layouts
            .insert(ty.clone(), self.layout(&item.repr.into()));
        let values = item.variants.iter().map(|(_, value)| *value);
        self.enumerators.insert(ty.clone(), values.collect());
        self.bind(&item.declaration.name, ty);
    }

    /// The size and alignment of a type that [`Types::lower`] gave.
    pub fn layout(&self, ty: &Type) -> Layout {
        match ty {
            Type::Void => layout(0, 1),
            Type::Scalar(bits) | Type::Narrow(_, bits) => layout(bits.size(), bits.size()),
            Type::Struct(_) | Type::Enum(_) => self.layouts[ty],
            Type::Array(element, length) => {
                let element = self.layout(element);
                layout(element.size().saturating_mul(*length), element.align())
            }
            Type::Pointer(..) => layout(8, 8),
        }
    }

    /// Adds bytes to `item` wherever C++ leaves more room than `#[repr(C, align)]` would: before a
    /// member with an alignment of its own, and in an empty struct.
    pub fn pad(&self, item: &mut Struct) {
        let padding = |from: usize, to: usize, align: usize| {
            (from.next_multiple_of(align) < to).then(|| Field {
                name: format!("padding_at_{from}"),
                ty: Type::from(Scalar::U8).array(to - from),
                offset: from,
            })
        };
        let mut end = 0;
        for field in std::mem::take(&mut item.fields) {
            let layout = self.layout(&field.ty);
            item.fields
                .extend(padding(end, field.offset, layout.align()));
            end = field.offset + layout.size();
            item.fields.push(field);
        }
        item.fields.extend(padding(end, item.size, item.align));
    }

    /// What `arguments` add to the name of an instance.
    pub fn suffix(&self, arguments: &[TemplateArgument]) -> String {
        let words = arguments.iter().map(|argument| match argument {
            TemplateArgument::Type(ty) => format!("_{}", self.word(ty)),
            TemplateArgument::Value(text) => format!("_{text}"),
        });
        words.collect()
    }

    /// `ty` as part of a name. It need not be bound: a tag is often only declared.
    pub fn word(&self, ty: &CppType) -> String {
        match (&ty.kind, self.planned.get(&ty.spelling), self.lower(ty)) {
            (_, Some(planned), _) => planned.clone(),
            (Kind::Functor(_), ..) => "fn".to_owned(),
            (Kind::Reference(to) | Kind::Temporary(to), ..) => self.word(to),
            (.., Ok(ty)) => word(&ty),
            _ => spelling_word(split_scope(&ty.spelling).map_or(&*ty.spelling, |it| it.1)),
        }
    }

    /// Whether `#[repr(C, align)]` puts the fields of `item` where C++ has them.
    pub fn has_c_layout(&self, item: &Struct) -> bool {
        let mut end = 0usize;
        let in_place = item.fields.iter().all(|field| {
            let layout = self.layout(&field.ty);
            let offset = end.next_multiple_of(layout.align());
            end = offset + layout.size();
            offset == field.offset && layout.align() <= item.align
        });
        in_place && end.next_multiple_of(item.align) == item.size
    }

    /// A pointer to `pointee`, or to `void` if that is not bound.
    pub fn pointer_to(&self, pointee: &CppType) -> Type {
        let pointer = if pointee.is_const {
            Pointer::Const
        } else {
            Pointer::Mut
        };
        self.lower(pointee).unwrap_or(Type::Void).behind(pointer)
    }

    pub fn get(&self, cpp: &str) -> Option<&Type> {
        self.by_cpp_name.get(cpp)
    }

    /// The type for `ty`, or why there is none.
    pub fn lower(&self, ty: &CppType) -> Result<Type, String> {
        let unbound = || format!("Rust has no counterpart of `{}`", ty.spelling);
        Ok(match &ty.kind {
            Kind::Scalar(scalar) => Type::Scalar(*scalar),
            Kind::Named => self.get(&ty.spelling).ok_or_else(unbound)?.clone(),
            Kind::Array(element, length) => self.lower(element)?.array(*length),
            Kind::Pointer(pointee) => self.pointer_to(pointee),
            _ => return Err(unbound()),
        })
    }
}

/// `ty` as part of a function's name.
pub(super) fn word(ty: &Type) -> String {
    match ty {
        Type::Narrow(name, _) => name.to_lowercase(),
        Type::Struct(name) | Type::Enum(name) => name.clone(),
        Type::Array(element, length) => format!("{}x{length}", word(element)),
        Type::Pointer(_, pointee) => word(pointee),
        Type::Void | Type::Scalar(_) => ty.to_string(),
    }
}

/// The words of a C++ type, between underscores.
pub(super) fn spelling_word(spelling: &str) -> String {
    let spelling = spelling.replace('*', " ptr ").replace("&&", " rvalue ");
    let words = spelling.split(|c: char| !c.is_ascii_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_")
}

fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).expect("clang refuses larger types")
}
