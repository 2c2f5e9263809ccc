use proptest::prelude::*;
use ptx_schema::TargetSet;
use ptx_toolchain::Tools;

use super::*;
use crate::api::read::{Declarations, Unit, with_reader};
use crate::api::signature;
use crate::testing::seeded;

/// Binds `header`, in which `D` marks a device function.
fn bound(header: &str, rules: &str, ledger: &mut Ledger) -> Bound {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.h");
    std::fs::write(&path, header).unwrap();
    let unit = Unit {
        source: format!("#define D __attribute__((annotate(\"device\")))\n#include {path:?}"),
        arguments: ["--no-default-config", "-xc++"].map(String::from).into(),
        roots: vec![folder.path().to_owned()],
        wanted: &|_, _| true,
        bodies: false,
        is_users: true,
    };
    let mut found = Declarations::default();
    let read = |reader: &crate::api::read::Reader| reader.read(&unit, TargetSet::ALL, &mut found);
    with_reader(&Tools::new().clang().unwrap(), read).unwrap();
    let rules = Rules::parse("m", "m.txt", &format!("format 1\ntake *\n{rules}")).unwrap();
    bind(&found.all, &[rules], &[], ledger)
}

fn names(header: &str, ledger: &mut Ledger) -> Vec<String> {
    let bound = bound(header, "", ledger);
    assert!(bound.collisions.is_empty(), "{:?}", bound.collisions);
    let functions = bound.modules[0].functions.iter();
    functions.map(|function| function.name.clone()).collect()
}

#[test]
fn overloads_are_named_by_what_differs_whatever_their_order() {
    let declarations = [
        ("D int __max(int *to, int a);", "max_i32"),
        ("D int __max(float *to, float a);", "max_f32"),
        ("D int __max(float *to, int a);", "max_f32_i32"),
        ("extern \"C\" D double sin(double);", "sin"),
        ("D float sin(float);", "sin_f32"),
        ("D int load(int *);", "load_i32_ptr"),
        ("D int load(const int *);", "load_i32_const_ptr"),
    ];
    let (mut header, mut expected): (Vec<_>, Vec<_>) = declarations.into_iter().unzip();
    for _ in 0..2 {
        assert_eq!(names(&header.concat(), &mut Ledger::default()), expected);
        header.reverse();
        expected.reverse();
    }
}

#[test]
fn overloads_with_one_rust_signature_share_an_item() {
    let bound = bound(
        "D long f(long); D long long f(long long);",
        "",
        &mut Ledger::default(),
    );
    let [function] = &bound.modules[0].functions[..] else {
        panic!("{:?}", bound.modules[0].functions);
    };
    assert_eq!(
        (function.name.as_str(), function.declarations.len()),
        ("f", 2)
    );
}

#[test]
fn a_released_name_stays_and_is_never_reused() {
    let mut ledger = Ledger::default();
    assert_eq!(names("D int f(int);", &mut ledger), ["f"]);
    assert_eq!(
        names("D int f(float); D int f(int);", &mut ledger),
        ["f_f32", "f"]
    );
    assert_eq!(names("D int f(float);", &mut ledger), ["f_f32"]);
    let collisions = bound("\nD int __f(char);", "", &mut ledger).collisions;
    assert_eq!(
        collisions[0].to_string(),
        "m.h:2: cannot bind `int __f(char)`: its Rust name `f` belongs to `f(int)`"
    );
}

#[test]
fn only_what_computes_from_its_arguments_is_safe() {
    let header =
        "D float split(float x, int *exponentOut); D float first(const float *p); D void f();";
    let bound = bound(
        header,
        "effect split first = pure\noutputs split",
        &mut Ledger::default(),
    );
    assert_eq!(
        Vec::from_iter(bound.modules[0].functions.iter().map(signature)),
        [
            "pub fn split(x: f32) -> (f32, i32)",
            "pub unsafe fn first(p: *const f32) -> f32",
            "pub unsafe fn f()",
        ]
    );
}

/// A declaration in which `@` stands for its name, with names and types that are likely to clash.
fn declaration() -> impl Strategy<Value = (String, String)> {
    let ty = || "(int|float|bool|long double|S|E|const S &|S \\*|int &&|void \\*)";
    let field = || "(alignas\\(16\\) )?(char|double|S|E|long double)";
    let text = prop_oneof![
        (ty(), ty()).prop_map(|(a, b)| format!("D {a} @({b} self, int type = 1);")),
        (field(), field()).prop_map(|(a, b)| format!("struct @ {{ {a} a; {b} b[2]; }};")),
        ty().prop_map(|ty| format!("using @ = {ty};")),
        Just("enum class @ : char { fn = -1, Self };".to_owned()),
        Just("constexpr E @ = E::B;".to_owned()),
        Just("template <class T> D T @(T);".to_owned()),
    ];
    let name = "(a::|a_b::|a::b::|)_{0,2}(b_f|f|match|u8|ffi)";
    (name, text)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn each_declaration_has_an_item_of_its_own_or_is_listed(
        all in prop::collection::vec(declaration(), 1..25),
    ) {
        let all: std::collections::BTreeMap<_, _> = all.into_iter().collect();
        let lines = all.iter().map(|(name, text)| match name.rsplit_once("::") {
            Some((scope, own)) => format!("namespace {scope} {{ {} }}\n", text.replace('@', own)),
            None => text.replace('@', name) + "\n",
        });
        let header = format!("struct S {{ int x; }}; enum class E {{ A, B }};\n{}", String::from_iter(lines));
        let module = bound(&header, "", &mut Ledger::default()).modules.remove(0);
        let bindings = module.bindings();
        for (line, name) in (2..).zip(all.keys()) {
            let is_bound = bindings.iter().any(|(declaration, _)| declaration.name == *name);
            let mut unbound = module.unbound.iter();
            let is_listed = unbound.any(|each| each.declaration.name == *name && each.line == line);
            prop_assert!(is_bound != is_listed, "`{name}` in\n{header}");
        }
        // Functions and constants share one of Rust's namespaces.
        prop_assert!(module.functions.iter().all(|function| function.declarations.len() == 1));
        let functions = module.functions.iter().map(|function| &function.name);
        let values = Vec::from_iter(functions.chain(module.constants.iter().map(|each| &each.name)));
        prop_assert_eq!(HashSet::<_>::from_iter(&values).len(), values.len(), "{}", header);
    }
}
