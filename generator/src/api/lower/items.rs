//! Structs, aliases and constants, as items of a module.

use std::collections::HashSet;

use ptx_schema::function::{Alias, Constant, Declaration, Field, Scalar, Struct, Type};

use super::builder::Builder;
use super::class;
use super::function::deprecation;
use super::types::{Nature, Types};
use crate::api::convention::Class;
use crate::api::cpp::{Callable, CppType, Found, Record, Value};
use crate::api::emit::names::identifier;
use crate::api::rules::Action;

/// The most structs that may nest as fields.
const DEEPEST_STRUCT: usize = 64;

/// Gives `item` the fields of `record`, or tells why it is more than those.
fn plain_fields(item: &mut Struct, record: &Record, types: &Types) -> Result<(), String> {
    for (name, ty, offset) in record.fields.as_ref().map_err(|reason| *reason)? {
        let (name, ty, offset) = (name.clone(), types.lower(ty)?, *offset);
        if types.nature(&ty).is_class {
            return Err("it holds a class".to_owned());
        }
        item.fields.push(Field { name, ty, offset });
    }
    types.pad(item);
    if !types.has_c_layout(item) {
        return Err("it is packed".to_owned());
    }
    let distinct: HashSet<_> = item.fields.iter().map(|it| identifier(&it.name)).collect();
    match distinct.len() < item.fields.len() {
        true => Err("two of its members would have one Rust name".to_owned()),
        false => Ok(()),
    }
}

impl<'a> Builder<'a> {
    pub(super) fn alias(&mut self, found: &Found, ty: Type, types: &Types) -> Result<(), String> {
        let name = self.name(found, types);
        if self
            .names
            .get(&name)
            .is_some_and(|known| known.as_ref() == Some(&ty))
        {
            self.equivalent(found, format!("{}::{name}", self.module.name));
            return Ok(());
        }
        let (name, declaration) = (self.claim(name, Some(&ty))?, found.declaration.clone());
        self.module.aliases.push(Alias {
            name,
            ty,
            declaration,
        });
        Ok(())
    }

    pub(super) fn record(
        &mut self,
        found: &'a Found,
        record: &'a Record,
        types: &mut Types,
    ) -> Result<(), String> {
        if let Some(narrow) = self.rules.typed(Action::Class, &found.declaration) {
            if types.layout(&narrow).size() != record.size {
                return Err(format!("its size is not that of `{narrow}`"));
            }
            types.bind(&record.name, narrow.clone());
            return self.alias(found, narrow, types);
        }
        let mut item = Struct {
            name: self.name(found, types),
            size: record.size,
            align: record.align,
            fields: Vec::new(),
            deprecated: deprecation(found, self.rules),
            declaration: found.declaration.clone(),
            constructor: None,
        };
        let is_pinned = self.rules.has(Action::Pinned, &found.declaration);
        let class = match (plain_fields(&mut item, record, types), record.traits) {
            (Ok(()), _) if !is_pinned => None,
            (Err(reason), None) => return Err(reason),
            (Err(reason), _) if reason == Record::TOO_LARGE => return Err(reason),
            (_, traits) => {
                let is_copied =
                    traits.is_some_and(|it| it.is_trivially_destructible && it.is_trivially_copied);
                let mut members = record
                    .members
                    .iter()
                    .filter_map(|it| types.lower(&it.ty).ok());
                let is_pinned =
                    is_pinned || !is_copied || members.any(|ty| types.nature(&ty).is_pinned);
                Some(Class {
                    hidden: class::lay_out(&mut item, record, is_pinned, types),
                    is_pinned,
                    destructor: None,
                })
            }
        };
        let mut by_value = record.members.iter().map(|it| &it.ty.element().spelling);
        if types.depth(&item.fields) > DEEPEST_STRUCT
            || by_value.any(|it| self.too_deep.contains(it))
        {
            self.too_deep.insert(record.name.clone());
            return Err(format!("more than {DEEPEST_STRUCT} structs nest in it"));
        }
        let ty = Type::Struct(item.name.clone());
        self.claim(item.name.clone(), Some(&ty))?;
        let nature = Nature {
            is_class: class.is_some(),
            is_pinned: class.as_ref().is_some_and(|class| class.is_pinned),
            has_mutable: record.has_mutable,
            has_array: item.fields.iter().any(|it| types.nature(&it.ty).has_array),
            has_copy_constructor: record.traits.is_some_and(|it| it.has_copy_constructor),
        };
        types.natures.insert(ty, nature);
        if let Some(class) = class {
            self.classes
                .push((found, record, self.module.structs.len()));
            self.conventions.classes.insert(item.name.clone(), class);
        }
        types.add_struct(&record.name, &item);
        self.module.structs.push(item);
        Ok(())
    }

    pub(super) fn constant(
        &mut self,
        found: &Found,
        ty: Type,
        value: &Value,
        types: &mut Types,
    ) -> Result<(), String> {
        let is_bit_cast = |name: &String| {
            let function = Declaration {
                name: name.clone(),
                ..Declaration::default()
            };
            self.rules.has(Action::BitCast, &function)
        };
        let (bits, size) = match (value, &ty) {
            (Value::Float(value), Type::Scalar(Scalar::F32)) => {
                ((*value as f32).to_bits().into(), 4)
            }
            (Value::Float(value), Type::Scalar(Scalar::F64)) => (value.to_bits(), 8),
            (Value::Integer(bits), Type::Scalar(scalar)) if scalar.size() <= 8 => {
                (*bits, scalar.size())
            }
            (Value::Call(name, bits), Type::Scalar(scalar) | Type::Narrow(_, scalar))
                if is_bit_cast(name) =>
            {
                (*bits, scalar.size())
            }
            (Value::Integer(bits), Type::Enum(_)) => (
                types
                    .enumerator(&ty, *bits)
                    .ok_or("its value is no enumerator")? as u64,
                8,
            ),
            _ => return Err("its value is not a plain number".to_owned()),
        };
        let name = self.claim(self.name(found, types), None)?;
        types.constants.insert(name.clone());
        self.module.constants.push(Constant {
            name,
            ty,
            bits: bits & (u64::MAX >> (64 - 8 * size)),
            declaration: found.declaration.clone(),
        });
        Ok(())
    }

    /// Attaches a function such as `make_float4` to the struct whose fields it takes.
    pub(super) fn constructor(
        &mut self,
        found: &Found,
        callable: &Callable,
        types: &Types,
    ) -> Result<(), String> {
        let made = types.lower(&callable.result)?;
        let lower = |(_, ty): &(_, CppType)| types.lower(ty).ok();
        let mut structs = self.module.structs.iter_mut();
        let item = structs.find(|item| {
            let fields = item.fields.iter().map(|field| Some(field.ty.clone()));
            made == Type::Struct(item.name.clone())
                && fields.eq(callable.parameters.iter().map(lower))
        });
        item.ok_or("it does not take a struct's fields")?
            .constructor = Some(found.declaration.clone());
        Ok(())
    }
}
