//! Values of any kind, and constants.

// SAFETY, for every call here: a `Value` is a live value, whose kind is tested where it matters.

use std::fmt;

use llvm_sys::prelude::LLVMValueRef;

use super::library::{call, context, counted_text, list, non_null, owned_text};
use super::types::Type;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Value(pub LLVMValueRef);

/// Declares a handle for one kind of `$parent`, and the method of [`Value`] that tests for it.
macro_rules! subtype {
    ($(#[$doc:meta])* $name:ident: $parent:ident $(, $method:ident if $test:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub(super) $parent);

        impl std::ops::Deref for $name {
            type Target = $parent;

            fn deref(&self) -> &$parent {
                &self.0
            }
        }

        impl $name {
            /// # Safety
            /// `raw` is a live value of this kind.
            pub unsafe fn from_raw(raw: llvm_sys::prelude::LLVMValueRef) -> Self {
                // SAFETY: a value of this kind is also one of the parent's.
                $name(unsafe { $parent::from_raw(raw) })
            }
        }

        $(impl Value {
            pub fn $method(self) -> Option<$name> {
                // SAFETY: LLVM gives null for a value of another kind.
                unsafe { non_null(call!(core::$test(self.0))).map(|raw| $name::from_raw(raw)) }
            }
        })?
    };
}
pub(super) use subtype;

impl Value {
    /// # Safety
    /// `raw` is a live value.
    pub unsafe fn from_raw(raw: LLVMValueRef) -> Value {
        Value(raw)
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// This handle as a plain value, whatever its kind.
    pub fn value(self) -> Value {
        self
    }

    /// An integer constant, in each lane if `ty` is a vector. It is sign-extended or cut to fit.
    pub fn integer(ty: Type, number: i64) -> Value {
        let bits = ty.integer_bits().expect("an integer type");
        let high = (number >> 63) as u64;
        let low = number as u64 & (u64::MAX >> 64u32.saturating_sub(bits));
        let words = [low, high];
        let scalar = unsafe {
            call!(core::LLVMConstIntOfArbitraryPrecision(
                ty.scalar().0,
                2,
                words.as_ptr()
            ))
        };
        let Some(lanes) = ty.lanes() else {
            return Value(scalar);
        };
        let mut elements = vec![scalar; lanes as usize];
        Value(unsafe { call!(core::LLVMConstVector(elements.as_mut_ptr(), lanes)) })
    }

    /// A float constant, in each lane if `ty` is a vector.
    pub fn float(ty: Type, number: f64) -> Value {
        assert!(ty.float_bits().is_some(), "{ty} is no float");
        Value(unsafe { call!(core::LLVMConstReal(ty.0, number)) })
    }

    /// A constant array of bytes.
    pub fn bytes(bytes: &[u8]) -> Value {
        let start = bytes.as_ptr().cast();
        Value(unsafe {
            call!(core::LLVMConstStringInContext2(
                context(),
                start,
                bytes.len(),
                1
            ))
        })
    }

    pub fn zero(ty: Type) -> Value {
        Value(unsafe { call!(core::LLVMConstNull(ty.0)) })
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        unsafe { call!(core::LLVMIsUndef(self.0)) != 0 }
    }

    pub fn poison(ty: Type) -> Value {
        Value(unsafe { call!(core::LLVMGetPoison(ty.0)) })
    }

    pub fn ty(self) -> Type {
        Type(unsafe { call!(core::LLVMTypeOf(self.0)) })
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { counted_text(call!(core::LLVMGetValueName2(self.0, &mut length)), length) }
    }

    pub fn set_name(self, name: &str) {
        unsafe {
            call!(core::LLVMSetValueName2(
                self.0,
                name.as_ptr().cast(),
                name.len()
            ))
        }
    }

    pub fn is_constant(self) -> bool {
        unsafe { call!(core::LLVMIsConstant(self.0)) != 0 }
    }

    /// The number, if it is an integer constant of at most 64 bits.
    pub fn as_u64(self) -> Option<u64> {
        let constant = non_null(unsafe { call!(core::LLVMIsAConstantInt(self.0)) })?;
        let fits = self.ty().integer_bits()? <= 64;
        fits.then(|| unsafe { call!(core::LLVMConstIntGetZExtValue(constant)) })
    }

    /// The same, taken as signed.
    pub fn as_i64(self) -> Option<i64> {
        let unused = 64 - self.ty().integer_bits()?.min(64);
        Some((self.as_u64()? as i64) << unused >> unused)
    }

    /// The number, if it is a float constant.
    pub fn as_f64(self) -> Option<f64> {
        let constant = non_null(unsafe { call!(core::LLVMIsAConstantFP(self.0)) })?;
        Some(unsafe { call!(core::LLVMConstRealGetDouble(constant, &mut 0)) })
    }

    pub fn is_assembly(self) -> bool {
        !unsafe { call!(core::LLVMIsAInlineAsm(self.0)) }.is_null()
    }

    /// The operands of an instruction or a constant. Other values have none.
    pub fn operands(self) -> Vec<Value> {
        let operand = |index| Value(unsafe { call!(core::LLVMGetOperand(self.0, index)) });
        (0..self.operand_count()).map(operand).collect()
    }

    pub fn operand_count(self) -> u32 {
        let user = non_null(unsafe { call!(core::LLVMIsAUser(self.0)) });
        user.map_or(0, |user| unsafe { call!(core::LLVMGetNumOperands(user)) }
            as u32)
    }

    pub fn operand(self, index: u32) -> Value {
        assert!(index < self.operand_count(), "no operand {index} in {self}");
        Value(unsafe { call!(core::LLVMGetOperand(self.0, index)) })
    }

    /// The instructions and constants that have it as an operand, once for each use.
    pub fn users(self) -> Vec<Value> {
        list(
            unsafe { call!(core::LLVMGetFirstUse(self.0)) },
            |used| unsafe { call!(core::LLVMGetNextUse(used)) },
            |used| Value(unsafe { call!(core::LLVMGetUser(used)) }),
        )
    }

    pub fn replace_uses_with(self, new: Value) {
        assert!(self.ty() == new.ty(), "{new} cannot stand for {self}");
        unsafe { call!(core::LLVMReplaceAllUsesWith(self.0, new.0)) }
    }
}

/// As LLVM spells it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&unsafe { owned_text(call!(core::LLVMPrintValueToString(self.0))) })
    }
}
