//! A C++ function of `ptx-sys`, described by operands so that it is tested like an instruction.

use std::collections::HashMap;
use std::sync::LazyLock;

use ptx_schema::PtxVersion;
use ptx_schema::function::{self, Module, Scalar, embedded};
use ptx_schema::instruction::{
    Availability, Direction, Effects, Kind, Mnemonic, Operand, Space, Type, Variant, Wrapper,
};

/// The module whose functions are single instructions, and are tested with those.
const WRAPPERS: &str = "cuda_ptx";

/// A function and its module.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// The module.
    pub module: &'static Module,
    /// What the catalogue says of it.
    pub model: &'static function::Function,
}

impl Function {
    /// The name of the operand that stands for a function's value.
    pub const RESULT: &str = "<result>";

    fn each() -> impl Iterator<Item = Self> {
        let of_module = |module: &'static Module| {
            module
                .functions
                .iter()
                .map(move |model| Self { module, model })
        };
        embedded().iter().flat_map(of_module)
    }

    /// Every function but those of `cuda_ptx`.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::each().filter(|function| function.module.name != WRAPPERS)
    }

    /// The functions of `cuda_ptx` that emit `variant`. Some have a second name or signedness.
    pub fn wrappers(variant: &Variant) -> Vec<Self> {
        static BY_SPELLING: LazyLock<HashMap<&str, Vec<Function>>> = LazyLock::new(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for function in Function::each().filter(|function| function.module.name == WRAPPERS) {
                let spelling = function.model.ptx.as_deref().unwrap_or_default();
                index.entry(spelling).or_default().push(function);
            }
            index
        });
        let Wrapper::Function(name) = &variant.wrapper else {
            return Vec::new();
        };
        let alike = BY_SPELLING.get(&*variant.spelling()).into_iter().flatten();
        let own = alike.clone().find(|function| function.model.name == *name);
        let own = own.unwrap_or_else(|| panic!("`{name}` does not emit `{}`", variant.spelling()));
        let names = |function: &Self| function.model.parameters.iter().map(|each| &each.name);
        alike
            .filter(|other| names(other).eq(names(own)))
            .copied()
            .collect()
    }

    /// Its path below `ptx_sys`.
    pub fn path(&self) -> String {
        format!("{}::{}", self.module.name, self.model.name)
    }

    /// Its value and then its parameters, as the operands of an instruction named by its path.
    pub(crate) fn variant(&self) -> Variant {
        let result = self.model.result.iter();
        let result = result.map(|ty| Operand::new(Self::RESULT, Direction::Out, kind(ty)));
        let parameters = self.model.parameters.iter().map(|parameter| {
            let direction = match parameter.direction {
                function::Direction::In => Direction::In,
                function::Direction::Out => Direction::Out,
                function::Direction::InOut => Direction::InOut,
            };
            Operand::new(&parameter.name, direction, kind(&parameter.ty))
        });
        Variant {
            mnemonic: Mnemonic::new(self.path()),
            operands: result.chain(parameters).collect(),
            effects: Effects::default(),
            availability: Availability {
                version: self.model.needs.unwrap_or(PtxVersion::OLDEST),
                targets: self.model.targets,
            },
            source: String::new(),
            wrapper: Wrapper::None,
        }
    }

    /// The values of the enum `name`.
    pub(crate) fn enumerators(name: &str) -> Vec<u32> {
        let mut enums = embedded().iter().flat_map(|module| &module.enums);
        let found = enums
            .find(|each| each.name == name)
            .expect("the catalogue defines its types");
        found
            .variants
            .iter()
            .map(|&(_, value)| value as u32)
            .collect()
    }
}

fn kind(ty: &function::Type) -> Kind {
    if let function::Type::Pointer(..) = ty {
        return Kind::Pointer {
            space: Space::Generic,
            ty: Type::U64,
        };
    }
    let (ty, count) = elements(ty);
    Kind::Value {
        ty,
        len: (count > 1).then_some(count),
        moved: false,
    }
}

/// `ty` as so many elements of one type. CUDA's structs have no other shape.
pub(crate) fn elements(ty: &function::Type) -> (Type, u16) {
    let named =
        |name: &str| Type::named(name).unwrap_or_else(|| panic!("PTX has no type for `{ty}`"));
    let untyped = |scalar: &Scalar| named(&format!("b{}", 8 * scalar.size()));
    match ty {
        function::Type::Scalar(Scalar::Bool) => (Type::Pred, 1),
        function::Type::Scalar(Scalar::I128 | Scalar::U128) => (Type::U64, 2),
        function::Type::Scalar(scalar) => (named(&scalar.name().replace('i', "s")), 1),
        function::Type::Narrow(name, bits) => (
            Type::named(&name.to_lowercase()).unwrap_or_else(|| untyped(bits)),
            1,
        ),
        function::Type::Enum(_) => (Type::U32, 1),
        function::Type::Array(element, length) => {
            let (element, count) = elements(element);
            (element, count * *length as u16)
        }
        function::Type::Struct(name) => {
            let mut structs = embedded().iter().flat_map(|module| &module.structs);
            let found = structs
                .find(|each| each.name == *name)
                .expect("the catalogue defines its types");
            (elements(&found.fields[0].ty).0, found.fields.len() as u16)
        }
        function::Type::Void | function::Type::Pointer(..) => (Type::U64, 1),
    }
}
