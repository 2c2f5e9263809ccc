//! Literals and constant expressions, folded by C's rules.

use super::{Result, Scanner};
use crate::Constant;

#[derive(Clone, Copy)]
struct Value {
    constant: Constant,
    unsigned: bool,
}

impl Value {
    fn int(value: i64, unsigned: bool) -> Self {
        let constant = Constant::Int(value);
        Value { constant, unsigned }
    }

    fn of(constant: Constant) -> Self {
        let unsigned = false;
        Value { constant, unsigned }
    }

    fn as_float(self) -> f64 {
        match self.constant {
            Constant::Int(value) => value as f64,
            Constant::F32(bits) => f32::from_bits(bits).into(),
            Constant::F64(bits) => f64::from_bits(bits),
        }
    }
}

/// Binary operators and how tightly they bind; each comes before those that it starts with.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1), ("&&", 2), ("|", 3), ("^", 4), ("&", 5), ("==", 6), ("!=", 6), ("<<", 8), (">>", 8),
    ("<=", 7), (">=", 7), ("<", 7), (">", 7), ("+", 9), ("-", 9), ("*", 10), ("/", 10), ("%", 10),
];

fn apply(operator: &str, left: Value, right: Value) -> Option<Value> {
    let unsigned = left.unsigned || right.unsigned;
    let order = match (left.constant, right.constant) {
        (Constant::Int(a), Constant::Int(b)) if unsigned => Some((a as u64).cmp(&(b as u64))),
        (Constant::Int(a), Constant::Int(b)) => Some(a.cmp(&b)),
        _ => left.as_float().partial_cmp(&right.as_float()),
    };
    let truth = |holds: bool| Some(Value::int(holds.into(), false));
    match operator {
        "==" => return truth(order?.is_eq()),
        "!=" => return truth(order?.is_ne()),
        "<" => return truth(order?.is_lt()),
        "<=" => return truth(order?.is_le()),
        ">" => return truth(order?.is_gt()),
        ">=" => return truth(order?.is_ge()),
        _ => {}
    }
    let (Constant::Int(a), Constant::Int(b)) = (left.constant, right.constant) else {
        let (a, b) = (left.as_float(), right.as_float());
        let value = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return None,
        };
        return Some(Value::of(Constant::F64(value.to_bits())));
    };
    let value = match operator {
        "||" => return truth(a != 0 || b != 0),
        "&&" => return truth(a != 0 && b != 0),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a.wrapping_shl(b as u32),
        ">>" if left.unsigned => (a as u64).wrapping_shr(b as u32) as i64,
        ">>" => a.wrapping_shr(b as u32),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" if unsigned => (a as u64).checked_div(b as u64)? as i64,
        "/" => a.checked_div(b)?,
        _ => (a as u64).checked_rem(b as u64)? as i64,
    };
    Some(Value::int(value, unsigned))
}

fn read_literal(text: &str) -> Option<Value> {
    let digits = text.strip_suffix('U').unwrap_or(text);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'f' | b'F', hex @ ..] if hex.len() == 8 => {
            let bits = u32::from_str_radix(&digits[2..], 16).ok()?;
            return Some(Value::of(Constant::F32(bits)));
        }
        [b'0', b'd' | b'D', hex @ ..] if hex.len() == 16 => {
            let bits = u64::from_str_radix(&digits[2..], 16).ok()?;
            return Some(Value::of(Constant::F64(bits)));
        }
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        bytes if bytes.iter().any(|byte| b".eE".contains(byte)) => {
            let bits = text.parse::<f64>().ok()?.to_bits();
            return Some(Value::of(Constant::F64(bits)));
        }
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(Value::int(value, value < 0 || text.ends_with('U')))
}

impl Scanner<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        Ok(self.conditional()?.constant)
    }

    /// An integer expression that fits `T`.
    pub fn integer<T: TryFrom<i64>>(&mut self) -> Result<T> {
        self.checked(Self::conditional)
    }

    /// An integer literal that fits `T`, for places where an operator would mean something else.
    pub fn number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        self.checked(Self::literal)
    }

    /// What is added to a name, or 0.
    pub fn offset(&mut self) -> Result<i64> {
        match self.byte(0) {
            b'+' | b'-' => self.integer(),
            _ => Ok(0),
        }
    }

    fn checked<T: TryFrom<i64>>(&mut self, read: fn(&mut Self) -> Result<Value>) -> Result<T> {
        let start = *self;
        match read(self)?.constant {
            Constant::Int(value) => {
                T::try_from(value).or_else(|_| start.error(format!("{value} is out of range")))
            }
            _ => start.expected("an integer"),
        }
    }

    fn conditional(&mut self) -> Result<Value> {
        let condition = self.binary(0)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let then = self.nested(Self::conditional)?;
        self.expect(b':')?;
        let otherwise = self.nested(Self::conditional)?;
        let holds = condition.as_float() != 0.0;
        Ok(if holds { then } else { otherwise })
    }

    fn binary(&mut self, weakest: u8) -> Result<Value> {
        let mut left = self.unary()?;
        while !matches!(self.byte(0), b',' | b';' | b']' | b'}') {
            let found = OPERATORS.iter().find(|op| self.rest.starts_with(op.0));
            let Some(&(operator, strength)) = found.filter(|op| op.1 > weakest) else {
                break;
            };
            let at = *self;
            self.take(operator.len());
            let right = self.nested(|scanner| scanner.binary(strength))?;
            let Some(value) = apply(operator, left, right) else {
                return at.error(format!("`{operator}` has no value for these operands"));
            };
            left = value;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value> {
        let operator = self.byte(0);
        if !b"+-!~(".contains(&operator) {
            return match self.eat_name("WARP_SZ") {
                true => Ok(Value::int(32, false)),
                false => self.literal(),
            };
        }
        let at = *self;
        self.take(1);
        if operator == b'(' {
            let unsigned = self.eat_dotted("u64");
            if unsigned || self.eat_dotted("s64") {
                self.expect(b')')?;
                let constant = self.nested(Self::unary)?.constant;
                return Ok(Value { constant, unsigned });
            }
            let value = self.nested(Self::conditional)?;
            return self.expect(b')').map(|()| value);
        }
        let value = self.nested(Self::unary)?;
        Ok(match (operator, value.constant) {
            (b'+', _) => value,
            (b'-', Constant::Int(a)) => Value::int(a.wrapping_neg(), value.unsigned),
            (b'-', Constant::F32(bits)) => Value::of(Constant::F32(bits ^ 1 << 31)),
            (b'-', Constant::F64(bits)) => Value::of(Constant::F64(bits ^ 1 << 63)),
            (b'!', Constant::Int(a)) => Value::int((a == 0).into(), false),
            (b'~', Constant::Int(a)) => Value::int(!a, true),
            _ => return at.error(format!("`{}` needs an integer", operator as char)),
        })
    }

    fn literal(&mut self) -> Result<Value> {
        if !self
            .byte(usize::from(self.byte(0) == b'.'))
            .is_ascii_digit()
        {
            return self.expected("a number");
        }
        let mut end = self.word_end(0);
        if !matches!(self.byte(1) | 0x20, b'x' | b'f' | b'd' | b'b') || end == 1 {
            if self.byte(end) == b'.' {
                end = self.word_end(end + 1);
            }
            if self.byte(end - 1) | 0x20 == b'e' && matches!(self.byte(end), b'+' | b'-') {
                end = self.word_end(end + 1);
            }
        }
        let Some(value) = read_literal(&self.rest[..end]) else {
            return self.expected("a number of at most 64 bits");
        };
        self.take(end);
        Ok(value)
    }
}
