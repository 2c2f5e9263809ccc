//! Walks over the tree, for finding and changing names.

use crate::*;

/// Called for each name, where it is declared and where it is used, without regard to scope.
///
/// `%r<8>` is declared as `%r` and used as `%r3`, so only adding a prefix keeps the two in step.
type Visitor<'a> = dyn FnMut(&mut String) + 'a;

impl Module {
    /// Visits every symbol, label and register name, declared or used.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        for item in &mut self.items {
            item.visit_names_mut(visit);
        }
    }
}

impl Item {
    /// Visits every symbol, label and register name, declared or used.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        match self {
            Item::Function(function) => function.visit_names_mut(visit),
            Item::Variable(variable) => variable.visit_names_mut(visit),
            Item::Section(section) => section.visit_names_mut(visit),
            Item::Alias { name, target } => [name, target].into_iter().for_each(visit),
            Item::File(_) | Item::Pragma(_) => {}
        }
    }
}

impl Section {
    fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        for entry in &mut self.entries {
            match entry {
                SectionEntry::Label(name) => visit(name),
                SectionEntry::Data(_, values) => values.iter_mut().for_each(|value| match value {
                    SectionValue::Symbol(name, _) if !name.starts_with('.') => visit(name),
                    SectionValue::Difference(a, b) => [a, b].into_iter().for_each(&mut *visit),
                    _ => {}
                }),
            }
        }
    }
}

impl Function {
    /// Every statement of its body, nested ones too.
    pub fn statements(&self) -> Vec<&Statement> {
        let mut all = Vec::new();
        for statement in self.body.iter().flatten() {
            statement.walk(&mut |inner| all.push(inner));
        }
        all
    }

    /// Every instruction of its body.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.statements()
            .into_iter()
            .filter_map(|statement| match statement {
                Statement::Instruction(instruction) => Some(instruction),
                _ => None,
            })
    }

    /// Visits the function's own name, its parameters' and every name in its body.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        visit(&mut self.name);
        let Signature {
            returns, params, ..
        } = &mut self.signature;
        for variable in returns.iter_mut().chain(params) {
            variable.visit_names_mut(visit);
        }
        for statement in self.body.iter_mut().flatten() {
            statement.visit_names_mut(visit);
        }
    }
}

impl Variable {
    /// Visits the variable's name and those in its initialiser.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        fn walk(initialiser: &mut Initialiser, visit: &mut Visitor<'_>) {
            match initialiser {
                Initialiser::Address(address) => visit(&mut address.name),
                Initialiser::List(list) => list.iter_mut().for_each(|item| walk(item, visit)),
                Initialiser::Constant(_) | Initialiser::Field(_) => {}
            }
        }
        visit(&mut self.name);
        if let Some(initialiser) = &mut self.initialiser {
            walk(initialiser, visit);
        }
    }
}

impl Statement {
    /// Visits every name, declared or used, without regard to scope.
    ///
    /// `%r<8>` is declared as `%r` and used as `%r3`, so only a prefix keeps the two in step.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        self.walk_mut(&mut |statement| match statement {
            Statement::Instruction(instruction) => {
                if let Some(guard) = &mut instruction.guard {
                    visit(&mut guard.predicate);
                }
                for operand in &mut instruction.operands {
                    operand.visit_names_mut(visit);
                }
            }
            Statement::Label(name) | Statement::Prototype(name, _) => visit(name),
            Statement::Variable(variable) => variable.visit_names_mut(visit),
            Statement::Loc(Loc {
                inlined: Some(inlined),
                ..
            }) if !inlined.function_name.starts_with('.') => visit(&mut inlined.function_name),
            Statement::BranchTargets(name, targets) | Statement::CallTargets(name, targets) => {
                visit(name);
                targets.iter_mut().for_each(&mut *visit);
            }
            Statement::Block(_) | Statement::Loc(_) | Statement::Pragma(_) => {}
        });
    }

    /// Visits this statement, then those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        visit(self);
        if let Statement::Block(statements) = self {
            statements.iter().for_each(|inner| inner.walk(visit));
        }
    }

    /// Visits this statement, then those nested in what it has become.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Statement)) {
        visit(self);
        if let Statement::Block(statements) = self {
            statements.iter_mut().for_each(|s| s.walk_mut(visit));
        }
    }
}

impl Initialiser {
    /// The variables and functions whose addresses it holds.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Initialiser::Address(address) => vec![&address.name],
            Initialiser::List(list) => list.iter().flat_map(Initialiser::names).collect(),
            Initialiser::Constant(_) | Initialiser::Field(_) => Vec::new(),
        }
    }
}

impl Operand {
    /// Every name in it, special registers too.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Operand::Name(name) | Operand::Selected(name, _) | Operand::Offset(name, _) => {
                vec![name]
            }
            Operand::Element(name, index) => [vec![name.as_str()], index.names()].concat(),
            Operand::Constant(_) | Operand::Sink => Vec::new(),
            Operand::Not(inner) | Operand::Negated(inner) => inner.names(),
            Operand::Pair(first, second) => [first.names(), second.names()].concat(),
            Operand::Vector(list) | Operand::List(list) => {
                list.iter().flat_map(Operand::names).collect()
            }
            Operand::Address(Address { base, rest, .. }) => {
                let rest = rest.iter().flat_map(Operand::names);
                base.as_deref().into_iter().chain(rest).collect()
            }
        }
    }

    /// Visits every name, special registers too.
    pub fn visit_names_mut(&mut self, visit: &mut Visitor<'_>) {
        match self {
            Operand::Name(name) | Operand::Selected(name, _) | Operand::Offset(name, _) => {
                visit(name)
            }
            Operand::Element(name, index) => {
                visit(name);
                index.visit_names_mut(visit);
            }
            Operand::Constant(_) | Operand::Sink => {}
            Operand::Not(inner) | Operand::Negated(inner) => inner.visit_names_mut(visit),
            Operand::Pair(first, second) => {
                first.visit_names_mut(visit);
                second.visit_names_mut(visit);
            }
            Operand::Vector(list) | Operand::List(list) => {
                list.iter_mut().for_each(|item| item.visit_names_mut(visit));
            }
            Operand::Address(Address { base, rest, .. }) => {
                base.iter_mut().for_each(&mut *visit);
                rest.iter_mut().for_each(|item| item.visit_names_mut(visit));
            }
        }
    }
}
