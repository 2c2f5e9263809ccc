//! The header, and what stands at the top level of a module.

use super::{Result, Scanner};
use crate::*;

/// The directives that may follow a function's parameters.
const DIRECTIVES: [&str; 13] = [
    "abi_preserve",
    "abi_preserve_control",
    "blocksareclusters",
    "explicitcluster",
    "maxclusterrank",
    "maxnctapersm",
    "maxnreg",
    "maxntid",
    "minnctapersm",
    "minperctamemory",
    "noreturn",
    "reqnctapercluster",
    "reqntid",
];

impl Scanner<'_> {
    pub fn module(&mut self) -> Result<Module> {
        if !self.eat_dotted("version") {
            return self.expected("`.version`");
        }
        let version = self.version()?;
        if !self.eat_dotted("target") {
            return self.expected("`.target`");
        }
        let target = self.commas(Self::name)?;
        let has_size = self.eat_dotted("address_size");
        let address_size = has_size.then(|| self.number()).transpose()?;
        let mut items = Vec::new();
        while !self.at_end() {
            self.item(&mut items)?;
        }
        Ok(Module {
            version,
            target,
            address_size,
            items,
        })
    }

    fn version(&mut self) -> Result<(u8, u8)> {
        let point = self.word_end(0);
        if self.byte(point) == b'.' {
            let end = self.word_end(point + 1);
            let (major, minor) = (&self.rest[..point], &self.rest[point + 1..end]);
            if let (Ok(major), Ok(minor)) = (major.parse(), minor.parse()) {
                self.take(end);
                return Ok((major, minor));
            }
        }
        self.expected("a version such as 9.0")
    }

    fn item(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let item = if self.eat_dotted("file") {
            Item::File(self.file()?)
        } else if self.eat_dotted("section") {
            Item::Section(self.section()?)
        } else if self.eat_dotted("pragma") {
            Item::Pragma(self.pragma()?)
        } else if self.eat_dotted("alias") {
            let name = self.name()?;
            self.expect(b',')?;
            let target = self.name()?;
            self.expect(b';')?;
            Item::Alias { name, target }
        } else {
            let mut ahead = *self;
            ahead.dotted(Linkage::from_name);
            if !matches!(ahead.peek_dotted(), Some("entry" | "func")) {
                items.extend(self.variables()?.into_iter().map(Item::Variable));
                return Ok(());
            }
            Item::Function(self.function()?)
        };
        items.push(item);
        Ok(())
    }

    pub fn pragma(&mut self) -> Result<Vec<String>> {
        let strings = self.commas(Self::string)?;
        self.expect(b';').map(|()| strings)
    }

    fn file(&mut self) -> Result<SourceFile> {
        let index = self.number()?;
        let mut path = self.string()?;
        // LLVM may write the folder and the name apart.
        if self.byte(0) == b'"' {
            path = format!("{path}/{}", self.string()?);
        }
        let mut stamp = None;
        if self.eat(b',') {
            let time = self.number()?;
            self.expect(b',')?;
            stamp = Some((time, self.number()?));
        }
        Ok(SourceFile { index, path, stamp })
    }

    /// A label, or a section's name with its dot.
    pub fn label_or_section(&mut self) -> Result<String> {
        match self.dotted(Some) {
            Some(section) => Ok(format!(".{section}")),
            None => self.name(),
        }
    }

    fn section(&mut self) -> Result<Section> {
        let name = self.label_or_section()?;
        self.expect(b'{')?;
        let mut entries = Vec::new();
        while !self.eat(b'}') {
            entries.push(match self.dotted(Type::from_name) {
                Some(ty) => SectionEntry::Data(ty, self.commas(Self::section_value)?),
                None => {
                    let label = self.name()?;
                    self.expect(b':')?;
                    SectionEntry::Label(label)
                }
            });
        }
        Ok(Section { name, entries })
    }

    fn section_value(&mut self) -> Result<SectionValue> {
        if self.peek_name().is_none() && self.byte(0) != b'.' {
            return Ok(SectionValue::Int(self.integer()?));
        }
        let name = self.label_or_section()?;
        let mut ahead = *self;
        if ahead.eat(b'-') && ahead.peek_name().is_some() {
            *self = ahead;
            return Ok(SectionValue::Difference(name, self.name()?));
        }
        Ok(SectionValue::Symbol(name, self.offset()?))
    }

    fn function(&mut self) -> Result<Function> {
        let line = self.line;
        let linkage = self.dotted(Linkage::from_name);
        let is_kernel = self.dotted(Some) == Some("entry");
        let has_attribute = self.eat_dotted("attribute");
        let attribute = has_attribute.then(|| self.attribute()).transpose()?;
        let (name, signature) = self.signature()?;
        let body = match self.byte(0) {
            b'{' => Some(self.block()?),
            _ if self.eat(b';') => None,
            _ => return self.expected("a function's body or `;`"),
        };
        Ok(Function {
            line,
            linkage,
            is_kernel,
            attribute,
            name,
            signature,
            body,
        })
    }

    pub fn signature(&mut self) -> Result<(String, Signature)> {
        let returns = self.parameters()?;
        let name = self.name()?;
        let mut signature = Signature {
            returns,
            params: self.parameters()?,
            ..Signature::default()
        };
        loop {
            if self.eat_dotted("pragma") {
                signature.pragmas.extend(self.pragma()?);
            } else if let Some(name) = self.dotted(|w| DIRECTIVES.contains(&w).then_some(w)) {
                let values = match self.byte(0).is_ascii_digit() {
                    true => self.commas(Self::number)?,
                    false => Vec::new(),
                };
                let name = name.to_owned();
                signature.directives.push(Directive { name, values });
            } else {
                return Ok((name, signature));
            }
        }
    }

    fn parameters(&mut self) -> Result<Vec<Variable>> {
        if !self.eat(b'(') {
            return Ok(Vec::new());
        }
        self.list(b')', |scanner| {
            let head = scanner.variable_head()?;
            scanner.declarator(head)
        })
    }

    fn attribute(&mut self) -> Result<String> {
        let mut depth = 0;
        for (index, byte) in self.rest.bytes().enumerate() {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            if byte == b')' && depth == 0 {
                return Ok(self.take(index + 1)[1..index].to_owned());
            }
            if depth <= 0 || byte == b'\n' {
                break;
            }
        }
        self.expected("an attribute in parentheses")
    }

    /// A declaration with its semicolon.
    pub fn variables(&mut self) -> Result<Vec<Variable>> {
        let head = self.variable_head()?;
        let variables = self.commas(|scanner| scanner.declarator(head.clone()))?;
        self.expect(b';').map(|()| variables)
    }

    /// Everything before the name.
    fn variable_head(&mut self) -> Result<Variable> {
        let line = self.line;
        let linkage = self.dotted(Linkage::from_name);
        let mut variable = Variable::new(Space::Reg, Type::Pred, "");
        (variable.line, variable.linkage) = (line, linkage);
        let (mut space, mut ty) = (None, None);
        loop {
            if self.eat_dotted("align") {
                let at = *self;
                let align: u32 = self.number()?;
                if !align.is_power_of_two() {
                    return at.expected("an alignment that is a power of two");
                }
                match &mut variable.pointee {
                    Some(pointee) => pointee.align = Some(align),
                    None => variable.align = Some(align),
                }
            } else if self.eat_dotted("attribute") {
                variable.attribute = Some(self.attribute()?);
            } else if self.eat_dotted("ptr") {
                variable.pointee = Some(Pointee::default());
            } else if let Some(found) = self.dotted(Space::from_name) {
                match &mut variable.pointee {
                    Some(pointee) => pointee.space = Some(found),
                    None => space = Some(found),
                }
            } else if let Some(length) = self.dotted(vector_length) {
                variable.vector = Some(length);
            } else if let Some(found) = self.dotted(Type::from_name) {
                ty = Some(found);
            } else {
                break;
            }
        }
        (variable.space, variable.ty) = match (space, ty) {
            (Some(space), Some(ty)) => (space, ty),
            (None, _) => return self.expected("a declaration"),
            (_, None) => return self.expected("a type"),
        };
        Ok(variable)
    }

    fn declarator(&mut self, mut variable: Variable) -> Result<Variable> {
        variable.name = self.name()?;
        if self.eat(b'<') {
            variable.count = Some(self.number()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[') {
            let sized = self.byte(0) != b']';
            let length = sized.then(|| self.integer()).transpose()?;
            variable.dimensions.push(length);
            self.expect(b']')?;
        }
        if self.eat(b'=') {
            variable.initialiser = Some(self.initialiser()?);
        }
        Ok(variable)
    }

    fn initialiser(&mut self) -> Result<Initialiser> {
        if self.eat(b'{') {
            return Ok(Initialiser::List(self.list(b'}', Self::initialiser)?));
        }
        if self.peek_name().is_some_and(|name| name != "WARP_SZ") {
            let address = self.symbol_address(None)?;
            if !self.eat(b'=') {
                return Ok(Initialiser::Address(address));
            }
            let value = match self.peek_name() {
                Some(_) => self.name()?,
                None => self.constant()?.to_string(),
            };
            return Ok(Initialiser::Field(Box::new((address.name, value))));
        }
        let constant = self.constant()?;
        let mask = match constant {
            Constant::Int(mask) if mask != 0 && self.byte(0) == b'(' => mask,
            _ => return Ok(Initialiser::Constant(constant)),
        };
        self.take(1);
        let masked = match self.peek_name() {
            Some(_) => Initialiser::Address(self.symbol_address(Some(mask as u64))?),
            None => {
                let byte = (self.integer::<i64>()? & mask) as u64 >> mask.trailing_zeros();
                Initialiser::Constant(Constant::Int(byte as i64))
            }
        };
        self.expect(b')').map(|()| masked)
    }

    fn symbol_address(&mut self, mask: Option<u64>) -> Result<Box<SymbolAddress>> {
        let mut name = self.name()?;
        let generic = name == "generic" && self.eat(b'(');
        if generic {
            name = self.name()?;
            self.expect(b')')?;
        }
        Ok(Box::new(SymbolAddress {
            name,
            generic,
            offset: self.offset()?,
            mask,
        }))
    }
}

fn vector_length(word: &str) -> Option<u32> {
    match word {
        "v2" => Some(2),
        "v4" => Some(4),
        "v8" => Some(8),
        _ => None,
    }
}
