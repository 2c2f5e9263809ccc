//! From a PTX symbol back to the name in the Rust or C++.

/// A function's path, without a hash, parameters or a result type.
pub fn function_name(symbol: &str) -> String {
    let rust = || Some(format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?));
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new()
            .no_params()
            .no_return_type();
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.demangle_with_options(&options).ok()
    };
    let plain = || ptx_abi::symbol::source_name(symbol).into_owned();
    symbol
        .starts_with('_')
        .then(|| rust().or_else(cpp))
        .flatten()
        .unwrap_or_else(plain)
}

/// A variable's name, without the function or module that holds it.
pub fn variable_name(symbol: &str) -> String {
    let path = function_name(symbol);
    path.rsplit("::").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_have_the_names_that_their_authors_wrote() {
        for (symbol, name) in [
            ("tile$3", "tile"),
            ("_ZZ4bodyILb1EEvPKjPjE5first", "first"),
            ("_ZN7kernels5TABLE17h0123456789abcdefE", "TABLE"),
            ("plain", "plain"),
        ] {
            assert_eq!(super::variable_name(symbol), name);
        }
    }
}
