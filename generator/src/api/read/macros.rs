//! Which macros are worth trying as constants. A few lines that double each other would keep
//! libclang busy for years.

use std::collections::HashMap;

use clang::Entity;

/// The most brackets, namespaces, classes or macros around anything.
pub(super) const DEEPEST_SCOPE: usize = 256;

/// The most words that a constant's macro may expand to.
const LONGEST_EXPANSION: usize = 4096;

#[derive(Default)]
pub(super) struct Macros {
    replacements: HashMap<String, Vec<String>>,
}

impl Macros {
    pub fn define(&mut self, name: String, replacement: Vec<String>) {
        self.replacements.insert(name, replacement);
    }

    /// Whether `name` expands to few enough words. An argument counts once.
    pub fn is_modest(&self, name: &str) -> bool {
        let (mut budget, mut open) = (LONGEST_EXPANSION, Vec::new());
        self.spend(name, &mut budget, &mut open).is_some()
    }

    fn spend<'a>(
        &'a self,
        word: &'a str,
        budget: &mut usize,
        open: &mut Vec<&'a str>,
    ) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        // A macro does not expand inside itself.
        if let Some(words) = self
            .replacements
            .get(word)
            .filter(|_| !open.contains(&word))
        {
            open.push(word);
            (open.len() <= DEEPEST_SCOPE).then_some(())?;
            words
                .iter()
                .try_for_each(|word| self.spend(word, budget, open))?;
            open.pop();
        }
        Some(())
    }
}

/// The words that a macro stands for.
pub(super) fn replacement(definition: &Entity) -> Vec<String> {
    let tokens = definition.get_range().map(|range| range.tokenize());
    let tokens = tokens.iter().flatten().skip(1);
    tokens.map(|token| token.get_spelling()).collect()
}

/// Whether a macro's text could be an expression, so that trying it cannot derail the parser.
pub(super) fn may_be_constant(definition: &Entity) -> bool {
    let tokens = replacement(definition);
    let count = |text: &str| tokens.iter().filter(|token| *token == text).count();
    !definition.is_function_like_macro()
        && !tokens.is_empty()
        && count("(") == count(")")
        && ["{", "}", "[", "]", ";", "_Pragma"]
            .into_iter()
            .all(|text| count(text) == 0)
}
