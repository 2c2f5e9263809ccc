//! One variant and its arguments, as the statements that run it.

use proc_macro2::{Ident, Span, TokenStream};
use ptx_schema::PtxVersion;
use ptx_schema::instruction::{Allowed, Direction, Kind, Operand, Register, Space, Type, Variant};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Result};

use super::call::{Call, bare};
use super::checks::Immediate;
use super::template::Template;
use super::{local, own};

const OFFSETS: Allowed = Allowed::Range {
    first: i32::MIN as i64,
    last: i32::MAX as i64,
    step: 1,
};

/// Evaluates the arguments in order, runs the instruction, and ends in its value.
pub fn lower(variant: &Variant, call: &Call) -> Result<TokenStream> {
    let mut lowering = Lowering {
        variant,
        span: own(call.span),
        template: Template::default(),
        statements: TokenStream::new(),
        has_witness: false,
        has_pointee: false,
        covered: Vec::new(),
    };
    let mut spelt = vec![Vec::new(); variant.operands.len()];
    for (position, (index, operand)) in variant.arguments().enumerate() {
        spelt[index] = match operand.kind {
            Kind::InFlight => lowering.cover(&call.arguments[position..]),
            _ => lowering.argument(index, operand, &call.arguments[position])?,
        };
    }
    let mut results = Vec::new();
    for (index, operand) in variant.results() {
        spelt[index] = lowering.result(operand, &mut results);
    }
    let mut instruction = variant.assembly(|index, element| {
        let register = &spelt[index][element];
        let selector = call.selector(&variant.operands[index].name);
        selector.map_or_else(|| register.clone(), |suffix| format!("{register}.{suffix}"))
    });
    let version = variant.availability.version;
    instruction += &format!(" {}{version} */", PtxVersion::MARK);
    Ok(lowering.finish(&instruction, &results))
}

/// The Rust type that stands for `ty`.
pub fn rust_type(ty: Type) -> TokenStream {
    let name = Ident::new(ty.rust_name(), Span::call_site());
    match ty.is_newtype() {
        true => quote!(::ptx_sys::#name),
        false => quote!(#name),
    }
}

/// The unsigned integer, or `bool`, of the width of `ty`.
fn unsigned(ty: Type) -> Ident {
    match ty.bits() {
        1 => Ident::new("bool", Span::call_site()),
        bits => Ident::new(&format!("u{bits}"), Span::call_site()),
    }
}

/// Whether a vector of `ty` may also be given as plain `u32`s.
pub fn is_packed(ty: Type) -> bool {
    ty.is_newtype() && ty.bits() == 32
}

/// The function of `ptx_sys::operand` that takes an address in `space`, if it has a type for one.
fn space_function(space: Space) -> Option<&'static str> {
    Some(match space {
        Space::Generic => "generic",
        Space::Global => "global",
        Space::Shared => "shared",
        Space::Cluster => "cluster",
        Space::Local => "local",
        Space::Const => "constant",
        Space::Param => "param",
        _ => return None,
    })
}

struct Lowering<'v> {
    variant: &'v Variant,
    span: Span,
    template: Template,
    statements: TokenStream,
    /// Whether `moved`, which holds the type of the moved operands, is declared.
    has_witness: bool,
    /// Whether `pointee`, which holds what the first address points to, is declared.
    has_pointee: bool,
    /// What a fence or wait of `wgmma` covers.
    covered: Vec<Ident>,
}

impl Lowering<'_> {
    /// Evaluates one argument, and returns its text in the instruction.
    fn argument(&mut self, index: usize, operand: &Operand, expr: &Expr) -> Result<Vec<String>> {
        let span = own(expr.span());
        let name = Ident::new(&format!("in{index}"), span);
        Ok(match operand.kind {
            Kind::Value {
                ty, len: Some(len), ..
            } if operand.direction == Direction::InOut => {
                let (element, len) = (rust_type(ty), usize::from(len));
                let (places, registers) = self.template.in_place(len);
                self.statements.extend(quote_spanned! {span=>
                    let #name: &mut ::ptx_sys::Accumulator<#element, #len> = #expr;
                    #[allow(unused_variables)]
                    let [#places] = unsafe { ::ptx_sys::operand::registers(#name) };
                });
                registers
            }
            Kind::Value { ty, len, moved } => self.value(&name, ty, len, moved, expr),
            Kind::Address(space) => match bare(expr) {
                Expr::Tuple(pair) if pair.elems.len() == 2 => {
                    let base = self.address(&name, space, space.register(), &pair.elems[0]);
                    let offset = self.immediate(&pair.elems[1], &OFFSETS, "the offset")?;
                    vec![format!("{base}+{offset}")]
                }
                _ => vec![self.address(&name, space, space.register(), expr)],
            },
            Kind::Pointer { space, ty } => vec![self.address(&name, space, ty.register(), expr)],
            Kind::Immediate(ref allowed) => {
                vec![self.immediate(expr, allowed, &format!("`{}`", operand.name))?]
            }
            Kind::Carry | Kind::Borrow => {
                self.statements
                    .extend(quote_spanned!(span=> let #name: bool = #expr;));
                self.template
                    .carry(Direction::In, operand.kind == Kind::Borrow, &name);
                Vec::new()
            }
            Kind::Sink | Kind::InFlight => Vec::new(),
        })
    }

    fn value(
        &mut self,
        name: &Ident,
        ty: Type,
        len: Option<u16>,
        moved: bool,
        expr: &Expr,
    ) -> Vec<String> {
        let span = name.span();
        let names = elements(name, len.map_or(1, usize::from));
        let (rust, bits) = (rust_type(ty), unsigned(ty));
        let moved = moved && ty.is_untyped();
        let packed = len.is_some() && is_packed(ty);
        let element = if moved || packed {
            quote!(_)
        } else {
            rust.clone()
        };
        self.statements.extend(match len.map(usize::from) {
            Some(len) => quote_spanned!(span=> let [#(#names),*]: [#element; #len] = #expr;),
            None => quote_spanned!(span=> let #(#names)*: #element = #expr;),
        });
        if moved {
            self.declare_witness(ty, false);
        }
        for name in &names {
            let conversion = match ty {
                _ if moved => quote_spanned!(span=> moved.bits::<#bits>(#name)),
                _ if packed => quote_spanned!(span=> ::ptx_sys::operand::packed::<#rust, _>(#name)),
                Type::F32 | Type::F64 => quote!(#name.to_bits()),
                _ if ty.is_newtype() => quote!(#name.to_bits()),
                _ => continue,
            };
            self.statements.extend(quote!(let #name = #conversion;));
        }
        names
            .iter()
            .map(|name| self.template.input(ty.register(), name))
            .collect()
    }

    /// Declares the type that moved operands share: the arguments', or else the address's.
    fn declare_witness(&mut self, ty: Type, loaded: bool) {
        if std::mem::replace(&mut self.has_witness, true) {
            return;
        }
        let (width, bits) = (ty.bits(), unsigned(ty));
        self.statements.extend(match loaded {
            true => quote_spanned! {self.span=>
                let moved = {
                    #[allow(unused_imports)]
                    use ::ptx_sys::operand::LoadsBits as _;
                    pointee.load::<#width>().element_or::<#bits>()
                };
            },
            false => quote_spanned! {self.span=>
                let moved = <::ptx_sys::operand::Moved<_, #width> as ::core::default::Default>::default();
            },
        });
    }

    fn address(&mut self, name: &Ident, space: Space, register: Register, expr: &Expr) -> String {
        let span = name.span();
        self.statements.extend(match space_function(space) {
            Some(function) => {
                let function = Ident::new(function, span);
                let first = !std::mem::replace(&mut self.has_pointee, true);
                let pointee = Ident::new(if first { "pointee" } else { "_" }, span);
                quote_spanned! {span=>
                    #[allow(unused_variables)]
                    let (#name, #pointee) = ::ptx_sys::operand::#function(#expr);
                }
            }
            None => {
                let number = super::template::carrier(register);
                quote_spanned!(span=> let #name: #number = #expr;)
            }
        });
        self.template.input(register, name)
    }

    fn immediate(&mut self, expr: &Expr, allowed: &Allowed, what: &str) -> Result<String> {
        let what = format!("{what} of `{}`", self.variant.mnemonic);
        Ok(match Immediate::new(expr, allowed, &what)? {
            Immediate::Known(value) => value.to_string(),
            Immediate::Computed { value, check } => {
                self.statements.extend(check);
                self.template.constant(&value)
            }
        })
    }

    fn cover(&mut self, arguments: &[Expr]) -> Vec<String> {
        for expr in arguments {
            let name = local(&format!("covered{}", self.covered.len()), expr.span());
            self.statements
                .extend(quote_spanned!(name.span()=> let #name: &mut _ = #expr;));
            self.covered.push(name);
        }
        Vec::new()
    }

    /// Adds the value of one destination to `results`, and returns its text in the instruction.
    fn result(&mut self, operand: &Operand, results: &mut Vec<TokenStream>) -> Vec<String> {
        let span = self.span;
        match operand.kind {
            Kind::Value { ty, len, moved } => {
                let moved = moved && ty.is_untyped();
                if moved {
                    self.declare_witness(ty, true);
                }
                let (rust, unsigned) = (rust_type(ty), unsigned(ty));
                let one = |_| {
                    let (register, bits) = self.template.output(ty.register());
                    let value = match ty {
                        _ if moved => quote_spanned!(span=> moved.value(#bits as #unsigned)),
                        Type::F32 | Type::F64 => quote!(#rust::from_bits(#bits)),
                        _ if ty.is_newtype() => quote!(#rust::from_bits(#bits as #unsigned)),
                        _ => quote!(#bits as #rust),
                    };
                    (register, value)
                };
                let (registers, values): (_, Vec<_>) = (0..len.unwrap_or(1)).map(one).unzip();
                results.push(if len.is_some() { quote!([#(#values),*]) } else { quote!(#(#values)*) });
                return registers;
            }
            Kind::Pointer { space, ty } => {
                let (register, bits) = self.template.output(ty.register());
                let function = space_function(space).map(|name| Ident::new(name, span));
                results.push(quote_spanned!(span=> pointee.#function(#bits as u64)));
                return vec![register];
            }
            Kind::Carry | Kind::Borrow => {
                let (borrow, unused) = (operand.kind == Kind::Borrow, Ident::new("_", span));
                results.push(self.template.carry(Direction::Out, borrow, &unused));
            }
            Kind::InFlight => results.extend(self.covered.iter().map(|covered| {
                quote_spanned!(covered.span()=> unsafe { ::ptx_sys::operand::release(#covered) })
            })),
            Kind::Address(_) | Kind::Immediate(_) | Kind::Sink => {}
        }
        Vec::new()
    }

    fn finish(self, instruction: &str, results: &[TokenStream]) -> TokenStream {
        let Lowering {
            variant,
            span,
            template,
            statements,
            covered,
            ..
        } = self;
        let arguments = template.arguments(instruction, variant.effects);
        let (inputs, (outputs, types)): (_, (Vec<_>, Vec<_>)) =
            (&template.inputs, template.outputs.iter().cloned().unzip());
        let assembly = quote_spanned!(span=> ::core::arch::asm!(#arguments));
        let (assembly, stand_in) = match variant.is_safe() {
            true => (
                quote_spanned!(span=> unsafe { #assembly }),
                local("off_device", span),
            ),
            false => (assembly, local("off_device_unsafe", span)),
        };
        // A fence must come after all other writes, and a wait before all reads.
        let holds = quote!(#(::ptx_sys::operand::hold(#covered);)*);
        let is_wait = variant
            .results()
            .any(|(_, operand)| operand.kind == Kind::InFlight);
        let (before, after) = if is_wait {
            (None, Some(holds))
        } else {
            (Some(holds), None)
        };
        let value = match results {
            [] => TokenStream::new(),
            [result] => result.clone(),
            _ => quote!((#(#results),*)),
        };
        quote_spanned! {span=>
            #statements
            #before
            #(let #outputs: #types;)*
            #[cfg(target_arch = "nvptx64")]
            { #assembly; }
            #[cfg(not(target_arch = "nvptx64"))]
            { (#(#outputs,)*) = ::ptx_sys::operand::#stand_in((#(#inputs,)*)); }
            #after
            #value
        }
    }
}

fn elements(operand: &Ident, count: usize) -> Vec<Ident> {
    let (name, span) = (operand.to_string(), operand.span());
    (0..count)
        .map(|element| Ident::new(&format!("{name}_{element}"), span))
        .collect()
}
