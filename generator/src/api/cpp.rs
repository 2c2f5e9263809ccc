//! What a header declares, in C++'s own terms. `read` makes these and `lower` binds them.

use std::path::PathBuf;

use ptx_schema::TargetSet;
use ptx_schema::function::{Declaration, Scalar};

/// One declaration of a header.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub declaration: Declaration,
    pub file: PathBuf,
    pub line: u32,
    /// The Rust name that the user gave it.
    pub name: Option<String>,
    /// Whether the user listed it as an instance.
    pub is_listed: bool,
    pub is_macro: bool,
    pub deprecated: bool,
    /// The targets for which the header declares it.
    pub targets: TargetSet,
    pub what: What,
}

#[derive(Clone, Debug)]
pub(super) enum What {
    Function(Callable),
    Record(Record),
    Enum(Scalar, Vec<(String, i128)>),
    Typedef(CppType),
    Constant(CppType, Value),
    /// A data member of the named record.
    Member(String),
    /// A macro, and whether it might be a constant.
    Macro(bool),
    /// A template of functions or of classes.
    Template,
    /// Something that no user can name, and what it is.
    Internal(&'static str),
    /// Something that has no binding, and why.
    Unsupported(&'static str),
}

impl What {
    pub const DESTRUCTOR: &str = "it is a destructor";
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Integer(u64),
    Float(f64),
    /// The named function of an integer.
    Call(String, u64),
}

#[derive(Clone, Debug)]
pub(super) struct Callable {
    pub role: Role,
    /// The name without its scopes.
    pub name: String,
    /// What a call starts with, template arguments included.
    pub callee: String,
    pub template_arguments: Vec<TemplateArgument>,
    pub parameters: Vec<(String, CppType)>,
    /// How many parameters have no default.
    pub required: usize,
    /// Whether this stands for a call that leaves the others out.
    pub uses_defaults: bool,
    pub result: CppType,
    pub host: bool,
    pub device: bool,
    /// Whether it is `extern "C"`, of which an overload set has at most one.
    pub is_c: bool,
    /// Whether it is defined as a class's friend, which only its arguments find.
    pub is_friend: bool,
    /// Whether a reference that it returns is, as far as can be seen, `*this`.
    pub returns_itself: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Role {
    /// A free function or a static method.
    Free,
    /// A constructor of this class.
    Constructor(CppType),
    /// A conversion operator of this class.
    Conversion(CppType),
    /// A method, and the reference that it is called on.
    Method(CppType),
    /// What is not written as a function: a reference to the object, and an expression in which
    /// `$0` stands for that and `$1` for the argument.
    Implied(CppType, String),
}

#[derive(Clone, Debug)]
pub(super) enum TemplateArgument {
    Type(CppType),
    /// A number or an enumerator, as part of a name.
    Value(String),
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    /// The name in [`Kind::Named`].
    pub name: String,
    /// Those with which `name` ends, if it is an instance.
    pub template_arguments: Vec<TemplateArgument>,
    pub size: usize,
    pub align: usize,
    /// Each field's name, type and offset, or why it is no plain struct.
    pub fields: Result<Vec<(String, CppType, usize)>, &'static str>,
    /// Its public fields, with those of its nameless members.
    pub members: Vec<Member>,
    /// Its public bases, but for those that depend on a template's arguments.
    pub bases: Vec<CppType>,
    /// Whether a `const` one may change.
    pub has_mutable: bool,
    /// What libclang said of it, if it was asked.
    pub traits: Option<Traits>,
}

impl Record {
    pub const TOO_LARGE: &str = "it is larger than 1 MiB";
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    pub ty: CppType,
    /// `None` if it shares its bytes with others, as in a union or a bit field.
    pub offset: Option<usize>,
    pub is_mutable: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Traits {
    pub is_trivially_destructible: bool,
    pub is_trivially_copied: bool,
    pub has_default_constructor: bool,
    pub has_copy_constructor: bool,
}

/// A type, with every typedef resolved.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CppType {
    /// How a variable of the type is declared, without a top-level `const`.
    pub spelling: String,
    pub is_const: bool,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Void,
    Scalar(Scalar),
    /// A class or an enum, by its spelling.
    Named,
    Pointer(Box<CppType>),
    Reference(Box<CppType>),
    /// An rvalue reference.
    Temporary(Box<CppType>),
    Array(Box<CppType>, usize),
    /// A Rust closure, by its result and then its parameters.
    Functor(Vec<CppType>),
    Other,
}

/// `name` without the template arguments at its end, and those: `a<b>::c` and `<d>` of `a<b>::c<d>`.
pub(super) fn split_instance(name: &str) -> (&str, &str) {
    let mut depth = 0usize;
    let open = name.rfind(|c| {
        depth = (depth + usize::from(c == '>')).saturating_sub(usize::from(c == '<'));
        depth == 0
    });
    match open {
        Some(at) if name.ends_with('>') && name[at..].starts_with('<') => name.split_at(at),
        _ => (name, ""),
    }
}

/// The scope of `name`, and the rest: `a<b::c>` and `d<e::f>` of `a<b::c>::d<e::f>`.
pub(super) fn split_scope(name: &str) -> Option<(&str, &str)> {
    let own = name
        .find("::operator")
        .map_or(split_instance(name).0.len(), |at| at + 2);
    let at = name[..own].rfind("::").filter(|&at| at > 0)?;
    Some((&name[..at], &name[at + 2..]))
}

impl Found {
    /// The same as a member of `class`, which may only inherit it.
    pub fn member_of(mut self, class: &str) -> Found {
        let within = |name: &str| format!("{class}::{}", split_scope(name).map_or(name, |it| it.1));
        self.declaration.name = within(&self.declaration.name);
        if let What::Function(callable) = &mut self.what {
            callable.callee = within(&callable.callee);
            match &mut callable.role {
                Role::Free => {}
                Role::Constructor(own) | Role::Conversion(own) => own.spelling = class.to_owned(),
                Role::Method(this) | Role::Implied(this, _) => {
                    *this = CppType::named(class, this.referent().is_const).reference();
                }
            }
        }
        self
    }

    /// Whether it is the template of classes that `instance` starts with.
    pub fn is_class_template_of(&self, instance: &str) -> bool {
        matches!(self.what, What::Template)
            && self.declaration.parameters.is_none()
            && self.declaration.name == split_instance(instance).0.trim_start_matches(':')
    }

    /// The classes and enums that it mentions.
    pub fn named_types(&self) -> Vec<&str> {
        let mut pending = match &self.what {
            What::Function(callable) if callable.device => {
                let parameters = callable.parameters.iter().map(|(_, ty)| ty);
                Vec::from_iter(
                    parameters
                        .chain([&callable.result])
                        .chain(callable.role.class()),
                )
            }
            What::Record(record) => record.members.iter().map(|it| &it.ty).collect(),
            What::Typedef(ty) | What::Constant(ty, _) => vec![ty],
            _ => Vec::new(),
        };
        let mut names = Vec::new();
        while let Some(ty) = pending.pop() {
            match &ty.kind {
                Kind::Named => names.push(&*ty.spelling),
                Kind::Pointer(to)
                | Kind::Reference(to)
                | Kind::Temporary(to)
                | Kind::Array(to, _) => pending.push(to),
                Kind::Functor(signature) => pending.extend(signature),
                Kind::Void | Kind::Scalar(_) | Kind::Other => {}
            }
        }
        names
    }
}

impl Role {
    pub fn class(&self) -> Option<&CppType> {
        match self {
            Role::Free => None,
            Role::Constructor(class) | Role::Conversion(class) => Some(class),
            Role::Method(this) | Role::Implied(this, _) => Some(this.referent()),
        }
    }
}

impl CppType {
    pub const VOID: CppType = CppType {
        spelling: String::new(),
        is_const: false,
        kind: Kind::Void,
    };

    pub fn named(class: &str, is_const: bool) -> Self {
        CppType {
            spelling: class.to_owned(),
            is_const,
            kind: Kind::Named,
        }
    }

    pub fn reference(self) -> Self {
        let qualifier = if self.is_const { " const" } else { "" };
        CppType {
            spelling: format!("{}{qualifier}&", self.spelling),
            is_const: false,
            kind: Kind::Reference(Box::new(self)),
        }
    }

    /// A spelling that a name or a `*` can follow, even if it is an array or refers to one.
    pub fn written(&self) -> String {
        let qualifier = |ty: &CppType| if ty.is_const { " const" } else { "" };
        match &self.kind {
            Kind::Array(element, length) => {
                format!("ptx_rs::Same<{}[{length}]>", element.written())
            }
            Kind::Reference(to) if matches!(to.kind, Kind::Array(..) | Kind::Other) => {
                format!("{}{}&", to.written(), qualifier(to))
            }
            Kind::Other => format!("ptx_rs::Same<{}>", self.spelling),
            _ => self.spelling.clone(),
        }
    }

    /// The elements of an array, or else this type.
    pub fn element(&self) -> &CppType {
        match &self.kind {
            Kind::Array(element, _) => element.element(),
            _ => self,
        }
    }

    /// The type that a reference refers to, or else this one.
    pub fn referent(&self) -> &CppType {
        match &self.kind {
            Kind::Reference(referent) => referent,
            _ => self,
        }
    }
}

impl Callable {
    /// A `__device__` function that the header implies.
    pub fn implied(
        role: Role,
        name: &str,
        parameters: Vec<(String, CppType)>,
        result: CppType,
    ) -> Self {
        let class = role.class().map_or("", |class| &class.spelling);
        Callable {
            name: name.to_owned(),
            callee: format!("{class}::{name}"),
            role,
            template_arguments: Vec::new(),
            required: parameters.len(),
            parameters,
            uses_defaults: false,
            result,
            host: false,
            device: true,
            is_c: false,
            is_friend: false,
            returns_itself: false,
        }
    }

    /// What tells it apart from its overloads, whichever typedefs a header uses.
    pub fn key(&self) -> String {
        let types = self.parameters.iter().map(|(_, ty)| ty.spelling.as_str());
        let types = types.collect::<Vec<_>>().join(", ");
        match &self.role {
            Role::Method(this) | Role::Implied(this, _) if this.referent().is_const => {
                format!("{}({types}) const", self.callee)
            }
            _ => format!("{}({types})", self.callee),
        }
    }
}
