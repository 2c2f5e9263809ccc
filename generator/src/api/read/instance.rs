//! The text that names an instance: `[NAME =] TEMPLATE<ARGUMENTS>[(ARGUMENTS)]`.

use crate::api::pattern::split_outside_brackets;

/// How C++ spells the type of a Rust closure, before its signature.
pub(super) const FUNCTOR: &str = "ptx_rs::Functor<0, ";

#[derive(Debug, PartialEq)]
pub(super) struct Instance {
    /// As the user wrote it.
    pub text: String,
    /// The Rust name, if it is given.
    pub name: Option<String>,
    /// The class or function, in C++.
    pub callee: String,
    /// The types or values that a call passes.
    pub arguments: Option<Vec<String>>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of `text` up to the first comma or closing bracket that none of its own encloses.
fn argument_length(text: &str) -> usize {
    let mut depth = 0usize;
    let end = text.find(|c| {
        let ends = depth == 0 && ",)>".contains(c);
        depth = (depth + usize::from("(<".contains(c))).saturating_sub(")>".contains(c).into());
        ends
    });
    end.unwrap_or(text.len())
}

/// `text` with C++ for each `fn(A, B) -> R`.
fn with_functors(text: &str) -> String {
    let starts_word = |&(at, _): &(usize, _)| !text[..at].ends_with(|c| is_word(c) || c == ':');
    let Some((start, _)) = text.rmatch_indices("fn(").find(starts_word) else {
        return text.to_owned();
    };
    let mut end = start + "fn".len();
    while text[end..].starts_with(['(', ',']) {
        end += 1 + argument_length(&text[end + 1..]);
    }
    let Some(after) = text[end..].strip_prefix(')') else {
        return text.to_owned();
    };
    let (result, after) = match after.trim_start().strip_prefix("->") {
        Some(rest) => rest.split_at(argument_length(rest)),
        None => ("void", after),
    };
    let (before, parameters) = (&text[..start], &text[start + "fn".len()..=end]);
    with_functors(&format!(
        "{before}{FUNCTOR}{}{parameters}>{after}",
        result.trim()
    ))
}

/// `text` with what each of the `earlier` names stands for.
fn with_names(text: &str, earlier: &[Instance]) -> String {
    let mut whole = String::new();
    for piece in text.split_inclusive(|c| !is_word(c)) {
        let word = piece.trim_end_matches(|c| !is_word(c));
        let mut named = earlier.iter().filter(|it| it.arguments.is_none());
        let known = named.find(|it| it.name.as_deref() == Some(word) && !whole.ends_with("::"));
        whole += known.map_or(word, |it| &it.callee);
        whole += &piece[word.len()..];
    }
    whole
}

/// `text` before its last brackets, and what they hold, if it ends with a call.
fn split_call(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0usize;
    let open = text.strip_suffix(')')?.rfind(|c| {
        let opens = depth == 0 && c == '(';
        depth = (depth + usize::from(c == ')')).saturating_sub((c == '(').into());
        opens
    })?;
    Some((&text[..open], &text[open + 1..text.len() - 1]))
}

/// Reads each of `texts`, which may use the names of those before it.
pub(super) fn parse(texts: &[String]) -> Vec<Instance> {
    let mut all = Vec::new();
    for text in texts {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(is_word) && name != "operator";
        let named = text
            .split_once('=')
            .filter(|(name, _)| is_name(name.trim()));
        let (name, cpp) = named.unzip();
        let cpp = with_functors(&with_names(cpp.unwrap_or(text).trim(), &all));
        let (callee, arguments) = split_call(&cpp).unzip();
        let split = |list| split_outside_brackets(list, |c| c == ',').into_iter();
        all.push(Instance {
            text: text.clone(),
            name: name.map(|name| name.trim().to_owned()),
            callee: callee.unwrap_or(&cpp).trim().to_owned(),
            arguments: arguments.map(|list| split(list).map(|it| it.trim().to_owned()).collect()),
        });
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_closures_become_cpp() {
        let texts = [
            "V = a::V<int, 2>",
            "sum = V::fold(V[4], b::V, fn(V, int &) -> V, fn())",
        ];
        let [class, method] = &parse(&texts.map(String::from))[..] else {
            panic!();
        };
        assert_eq!(
            (class.name.as_deref(), &class.arguments),
            (Some("V"), &None)
        );
        assert_eq!(method.callee, "a::V<int, 2>::fold");
        assert_eq!(
            method.arguments.as_deref().unwrap(),
            [
                "a::V<int, 2>[4]",
                "b::V",
                "ptx_rs::Functor<0, a::V<int, 2>(a::V<int, 2>, int &)>",
                "ptx_rs::Functor<0, void()>"
            ]
        );
    }
}
