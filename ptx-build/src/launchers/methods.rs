//! The methods for one kernel or static.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::identifier;
use crate::record::{Digests, Generic, Kernel, Naming, Static};

/// Where the aliases beside an item are found.
pub struct Scope {
    /// The item's crate, and then its modules.
    path: Vec<String>,
    /// Whether the launchers are in that same crate.
    is_own_crate: bool,
    /// Whether any alias has been named. If not, the host need not depend on the crate.
    is_used: bool,
}

/// A method, which may stand under two names.
pub struct Method {
    pub name: String,
    before_name: TokenStream,
    after_name: TokenStream,
}

/// The methods of a static, or of all instances of a function, and what they need.
pub struct Group {
    scope: Scope,
    items: Vec<TokenStream>,
    pub methods: Vec<Method>,
    /// Each is a `TypeCheck`.
    pub type_checks: Vec<TokenStream>,
}

impl Scope {
    pub fn new(path: &[String], is_own_crate: bool) -> Self {
        Scope {
            path: path.to_vec(),
            is_own_crate,
            is_used: false,
        }
    }

    fn modules(&self) -> impl DoubleEndedIterator<Item = Ident> {
        self.path[1..].iter().map(|name| identifier(name))
    }

    fn alias(&mut self, alias: &str) -> TokenStream {
        self.is_used = true;
        let (modules, alias) = (self.modules(), identifier(alias));
        let root = self.is_own_crate.then(|| quote!(crate::));
        quote!(#root #(#modules::)* #alias)
    }

    fn name(&mut self, naming: &Naming) -> TokenStream {
        match naming.primitive().and_then(|written| written.parse().ok()) {
            Some(written) => written,
            None => self.alias(&naming.alias),
        }
    }
}

impl Method {
    pub fn named(&self, name: &str) -> TokenStream {
        let (before, name, after) = (&self.before_name, identifier(name), &self.after_name);
        quote!(#before #name #after)
    }
}

impl Group {
    fn new(scope: Scope) -> Self {
        Group {
            scope,
            items: Vec::new(),
            methods: Vec::new(),
            type_checks: Vec::new(),
        }
    }

    /// The crate whose types it names, if it names any.
    pub fn named_crate(&self) -> Option<&String> {
        self.scope.path.first().filter(|_| self.scope.is_used)
    }

    /// `body` in a scope where the aliases can be named.
    ///
    /// If the item's module is private, the crate's root stands in for it, as after
    /// `pub use module::*`: the inner glob hides the stand-in wherever it finds the real module.
    pub fn in_scope(&self, body: TokenStream) -> TokenStream {
        let (mut stand_in, mut import) = (quote!(), quote!());
        if self.scope.is_used && !self.scope.is_own_crate {
            let root = identifier(&self.scope.path[0]);
            import = quote!(pub use ::#root::*;);
            let nest = |inner, name| quote!(pub mod #name { #inner });
            stand_in = self.scope.modules().rfold(import.clone(), nest);
        }
        let items = &self.items;
        quote! {
            #[allow(unused, nonstandard_style, private_bounds, private_interfaces, unnameable_types)]
            #[allow(clippy::all, clippy::pedantic, rustdoc::all)]
            const _: () = {
                #stand_in
                {
                    #import
                    use ::ptx_host::param as __param;
                    #(#items)*
                    #body
                }
            };
        }
    }

    /// Checks that the host's `Signature` of a type is the device's.
    fn check(&mut self, what: &str, naming: &Naming, signature: &str, digests: Digests) {
        if naming.primitive().is_some() {
            return;
        }
        let (signature, Digests { layout, names }) = (self.scope.alias(signature), digests);
        let signature = quote!(<#signature as ::ptx_host::param::Signature>);
        let message = format!("{what} has different types on host and device");
        self.items.push(quote! {
            const _: () = ::core::assert!(#signature::LAYOUT == #layout, #message);
        });
        self.type_checks.push(quote! {
            ::ptx_host::__private::TypeCheck { host: #signature::NAMES, device: #names, message: #message }
        });
    }

    pub fn of_static(scope: Scope, variable: &Static) -> Self {
        let mut group = Group::new(scope);
        let (name, ty) = (&variable.name, group.scope.name(&variable.ty));
        let what = format!("the static `{name}`");
        group.check(&what, &variable.ty, &variable.signature, variable.digests);
        let mut add = |prefix: &str, verb: &str, after_name| {
            let docs = docs(
                &variable.docs,
                &format!("{verb} `{name}`, after the launches so far."),
            );
            group.methods.push(Method {
                name: format!("{prefix}_{}", name.to_lowercase()),
                before_name: quote!(#docs pub fn),
                after_name,
            });
        };
        add(
            "get",
            "Reads",
            quote! {
                (&self) -> ::ptx_host::Result<#ty> {
                    ::ptx_host::__trusted!(self.__loaded.module().get(#name))
                }
            },
        );
        add(
            "set",
            "Sets",
            quote! {
                (&self, value: #ty) -> ::ptx_host::Result<()> {
                    ::ptx_host::__trusted!(self.__loaded.module().set(#name, &value))
                }
            },
        );
        group
    }

    pub fn of_kernel(scope: Scope, instances: &[&Kernel]) -> Self {
        let mut group = Group::new(scope);
        for kernel in instances {
            let mut passings = Vec::new();
            for p in &kernel.parameters {
                let what = format!("the parameter `{}` of `{}`", p.name, kernel.instance);
                group.check(&what, &p.passing, &p.signature, p.digests);
                passings.push(group.scope.name(&p.passing));
            }
            let symbol = &kernel.name;
            let method = group.launcher(kernel, quote!(#symbol), &passings, None);
            group.methods.push(method);
        }
        group.add_generic_launcher(instances);
        group
    }

    /// `generics` has the method's parameters and its bounds.
    fn launcher(
        &self,
        kernel: &Kernel,
        symbol: TokenStream,
        passings: &[TokenStream],
        generics: Option<(TokenStream, TokenStream)>,
    ) -> Method {
        let name = match generics {
            Some(_) => &kernel.function,
            None => &kernel.instance,
        };
        let names: Vec<_> = kernel
            .parameters
            .iter()
            .map(|p| identifier(&p.name))
            .collect();
        let types = kernel
            .parameters
            .iter()
            .zip(passings)
            .map(|(parameter, passing)| {
                // A plain number is taken as itself, which reads better and lets literals coerce.
                let written = parameter.passing.primitive().filter(|_| generics.is_none());
                match written.is_some_and(|text| text.contains("Value") && !text.contains('*')) {
                    true => quote!(<#passing as __param::Passing>::Raw),
                    false => quote!(impl ::ptx_host::Argument<#passing>),
                }
            });
        let types: Vec<_> = types.collect();
        let texts = kernel.parameters.iter().map(|parameter| &parameter.name);
        let is_taken = kernel.parameters.iter().any(|p| p.name == "launch");
        let launch = format_ident!("{}launch", if is_taken { "__" } else { "" });
        let mut summary = format!("Launches `{}::{name}`.", self.scope.path.join("::"));
        if kernel.is_unsafe {
            summary += " The kernel is `unsafe`, and its contract is the caller's.";
        }
        let docs = docs(&kernel.docs, &summary);
        let (parameters, bounds) = generics.unwrap_or_default();
        Method {
            name: name.clone(),
            before_name: match kernel.is_unsafe {
                true => quote!(#docs #[allow(unsafe_code)] #[inline] pub unsafe fn),
                false => quote!(#docs #[inline] pub fn),
            },
            after_name: quote! {
                #parameters(&self, #launch: ::ptx_host::Launch, #(#names: #types),*)
                    -> ::ptx_host::Result<()> #bounds
                {
                    let __call = self.__loaded.module().call(#symbol) #(.name(#texts).argument::<#passings>(#names))*;
                    ::ptx_host::__trusted!(__call.launch(#launch))
                }
            },
        }
    }

    /// The generic arguments of an instance, if the host can name them.
    ///
    /// A named instance may have a type that is private to the kernel crate, unless it is passed.
    fn arguments(&mut self, kernel: &Kernel) -> Option<TokenStream> {
        let arguments = kernel.generics.iter().map(|generic| match generic {
            Generic::Type {
                argument,
                is_passed,
                ..
            } => {
                let is_public = *is_passed || !kernel.is_named || argument.primitive().is_some();
                (is_public || self.scope.is_own_crate).then(|| self.scope.name(argument))
            }
            Generic::Const { ty, bits, .. } => {
                let bits = Literal::u64_suffixed(*bits);
                match ty.as_ref()?.ends_with("bool") {
                    true => Some(quote!({ #bits != 0 })),
                    false => Some(quote!({ #bits as _ })),
                }
            }
        });
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        Some(quote!(#(#arguments),*))
    }

    /// `fill::<T>(..)`, bounded by a trait that each instance implements.
    fn add_generic_launcher(&mut self, instances: &[&Kernel]) {
        let first = instances[0];
        if instances
            .iter()
            .any(|kernel| kernel.instance == kernel.function)
        {
            return;
        }
        let mut known = BTreeMap::new();
        for &kernel in instances {
            if let Some(arguments) = self.arguments(kernel) {
                known.insert(arguments.to_string(), (arguments, kernel));
            }
        }
        if known.is_empty() {
            return;
        }
        let (mut parameters, mut names, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for generic in &first.generics {
            let (Generic::Type { name, .. } | Generic::Const { name, .. }) = generic;
            let name = identifier(name);
            parameters.push(match generic {
                Generic::Const { ty, .. } => {
                    let ty = ty.as_ref().and_then(|ty| ty.parse::<TokenStream>().ok());
                    quote!(const #name: #ty)
                }
                Generic::Type { .. } => {
                    types.push(name.clone());
                    quote!(#name)
                }
            });
            names.push(name);
        }
        let function = &first.function;
        let marker = format_ident!("{function}_instance");
        let associated = (0..first.parameters.len()).map(|index| format_ident!("Passing{index}"));
        let associated: Vec<_> = associated.collect();
        let message =
            format!("the kernel `{function}` has no instance with these generic arguments");
        let note = format!(
            "add them to the list on `{function}`, as in `#[kernel(instances(<f32>, <u8>))]`"
        );
        self.items.push(quote! {
            pub struct #marker<#(#parameters),*>(::core::marker::PhantomData<(#(*const #types,)*)>);

            #[diagnostic::on_unimplemented(message = #message, label = "`{Self}` is not built", note = #note)]
            pub trait __IsBuilt {
                const SYMBOL: &'static str;
                #(type #associated;)*
            }
        });
        for (arguments, kernel) in known.into_values() {
            let passings = kernel
                .parameters
                .iter()
                .map(|p| self.scope.name(&p.passing));
            let symbol = &kernel.name;
            self.items.push(quote! {
                impl __IsBuilt for #marker<#arguments> {
                    const SYMBOL: &'static str = #symbol;
                    #(type #associated = #passings;)*
                }
            });
        }
        let marker = quote!(#marker<#(#names),*>);
        let passings = associated
            .iter()
            .map(|name| quote!(<#marker as __IsBuilt>::#name));
        let generics = (quote!(<#(#parameters),*>), quote!(where #marker: __IsBuilt));
        let symbol = quote!(<#marker as __IsBuilt>::SYMBOL);
        let method = self.launcher(first, symbol, &Vec::from_iter(passings), Some(generics));
        self.methods.push(method);
    }
}

/// The item's own documentation, and then `summary`. Its examples are tested where they stand.
fn docs(lines: &[String], summary: &str) -> TokenStream {
    let summary = format!(" {summary}");
    quote!(#(#[cfg_attr(not(doctest), doc = #lines)])* #[doc = ""] #[doc = #summary])
}
