//! Every instruction in the catalogue decodes, but for those that no driver runs.

use std::collections::BTreeMap;

use ptx_host::emulator::{Emulator, Error};

use ptx_schema::instruction::{Register, Variant, embedded};

/// Whether it is one of the texture instructions that keep a kernel from running on a GPU too.
fn is_unloadable(variant: &Variant) -> bool {
    let mnemonic = variant.mnemonic.as_str();
    let compares = variant.operands.iter().any(|each| each.name == "depth");
    match variant.mnemonic.opcode() {
        "txq" | "suq" => !["width", "height", "depth"]
            .iter()
            .any(|side| mnemonic.contains(side)),
        _ => mnemonic.starts_with("tex.grad") && mnemonic.ends_with(".s32") && compares,
    }
}

fn kernel(index: usize, variant: &Variant) -> String {
    let instruction = variant.example(|operand, element| {
        let (kind, _) = variant.operands[operand].registers().unwrap();
        format!("{}_{}", kind.name(), operand * 256 + element)
    });
    let declarations = Register::ALL.map(|kind| format!(".reg .{0} {0}_<9999>;", kind.name()));
    format!(
        ".entry k{index}() .minperctamemory 8 {{ {} {instruction} }}\n",
        declarations.concat()
    )
}

#[test]
fn every_variant_that_a_driver_runs_decodes() {
    let (mut wrong, mut decoded) = (BTreeMap::new(), 0);
    for (_, entry) in embedded::entries() {
        let variants: Vec<_> = entry.variants().collect();
        let kernels: String = variants
            .iter()
            .enumerate()
            .map(|(index, variant)| kernel(index, variant))
            .collect();
        let module = Emulator::default().load(&format!(
            ".version 9.0 .target sm_90a .address_size 64\n{kernels}"
        ));
        let module = module.unwrap_or_else(|error| panic!("{error} in\n{kernels}"));
        for (index, variant) in variants.iter().enumerate() {
            let problem = match module.parameter_sizes(&format!("k{index}")) {
                Ok(_) if is_unloadable(variant) => "decodes".to_owned(),
                Ok(_) => {
                    decoded += 1;
                    continue;
                }
                Err(Error::Invalid { message, .. })
                    if is_unloadable(variant)
                        && message.starts_with("the driver runs no kernel") =>
                {
                    continue;
                }
                Err(error) => error.to_string(),
            };
            let examples = wrong
                .entry(variant.mnemonic.opcode().to_owned())
                .or_insert_with(Vec::new);
            examples.push(format!("{}: {problem}", variant.example(|_, _| "r".into())));
        }
    }
    let describe = |examples: &Vec<String>| {
        format!(
            "{} such as\n  {}\n  {}\n",
            examples.len(),
            examples[0],
            examples[examples.len() - 1]
        )
    };
    assert!(
        wrong.is_empty(),
        "{}",
        wrong.values().map(describe).collect::<String>()
    );
    assert!(decoded > 10_000, "only {decoded} variants");
}
