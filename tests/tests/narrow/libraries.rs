//! Every host function of the catalogue in two shared libraries: NVIDIA's and ours.
//!
//! Each exports `evaluate`. They are compiled here, not with the tests, because the catalogue
//! decides what is in them, and because they need optimising.

use std::fs;
use std::process::Command;

use cargo_metadata::Message;
use libloading::Library;
use ptx_schema::function::{Direction, Function, Module, Type, embedded};
use ptx_tests::KernelCrate;

use crate::words::{host_functions, words};

type Evaluate = unsafe extern "C" fn(usize, usize, *const u64, usize, *mut u64, usize);

pub struct Implementation(Library);

impl Implementation {
    /// The results of the function at `index` of [`host_functions`], `width` words for each row.
    pub fn evaluate(&self, index: usize, rows: usize, inputs: &[u64], width: usize) -> Vec<u64> {
        let mut outputs = vec![0; rows * width];
        // SAFETY: both sources below define this function, and keep within each row.
        unsafe {
            let evaluate = self.0.get::<Evaluate>(b"evaluate").unwrap();
            evaluate(
                index,
                rows,
                inputs.as_ptr(),
                inputs.len() / rows,
                outputs.as_mut_ptr(),
                width,
            );
        }
        outputs
    }

    pub fn nvidias() -> Self {
        // DPX and CUDA's additions to the Math API exist on the host only under nvcc.
        let nvcc = ptx_tests::compiler(ptx_schema::Target::SM_75)
            .flags(["-O1", "-w", "-Xcompiler=-fno-strict-aliasing"])
            .include(ptx_tests::repository().join("ptx-sys/shims"));
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, nvcc.shared_library(&cpp_source()).unwrap()).unwrap();
        // SAFETY: loading runs nothing but the CUDA runtime's registration of an empty module.
        Self(unsafe { Library::new(file.path()) }.unwrap())
    }

    pub fn ours() -> Self {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "rustc",
            "--crate-type=cdylib",
            "--message-format=json-render-diagnostics",
        ]);
        cargo
            .arg("--target-dir")
            .arg(ptx_harness::scratch().join("host"));
        cargo
            .args(["--", "-Copt-level=1"])
            .current_dir(KernelCrate::new(&rust_source()).folder());
        let messages = ptx_toolchain::process::stdout(&mut cargo).unwrap();
        let files = Message::parse_stream(messages.as_bytes()).find_map(|it| match it.unwrap() {
            Message::CompilerArtifact(built) if built.target.is_cdylib() => Some(built.filenames),
            _ => None,
        });
        // SAFETY: loading it runs nothing.
        Self(unsafe { Library::new(&files.unwrap()[0]) }.unwrap())
    }
}

fn cpp_source() -> String {
    let mut source = String::from("#include <cstring>\n#ifndef __CUDA_ARCH__\n");
    for module in embedded() {
        if module.functions.iter().any(|function| function.host) {
            source += &(module.prelude.join("\n") + "\n");
        }
    }
    source += "typedef unsigned long long Word;
        template <class T> void take(T &to, const Word *&from) { memcpy(&to, from++, sizeof to); }
        template <class T> void give(const T &from, Word *&to) { memcpy(to++, &from, sizeof from); }
        static void (*const FUNCTIONS[])(const Word *, Word *) = {\n";
    for (_, function) in host_functions() {
        source += &format!(
            "[](const Word *inputs, Word *outputs) {{ {} }},\n",
            cpp_body(function)
        );
    }
    source
        + "};
        extern \"C\" void evaluate(size_t index, size_t rows, const Word *in, size_t taken,
                                   Word *out, size_t given) {
            for (size_t row = 0; row < rows; row++)
                FUNCTIONS[index](in + row * taken, out + row * given);
        }
        #endif\n"
}

fn cpp_body(function: &Function) -> String {
    let each = |verb: &str, name: &str, ty: &Type, row: &str| -> String {
        words(ty)
            .iter()
            .map(|word| format!("{verb}({name}{}, {row}); ", word.field))
            .collect()
    };
    let mut body = String::new();
    for parameter in &function.parameters {
        body += &format!("{} {}{{}}; ", parameter.cpp, parameter.name);
        if parameter.direction != Direction::Out {
            body += &each("take", &parameter.name, &parameter.ty, "inputs");
        }
    }
    body += &match &function.result {
        Some(ty) => {
            let declared = if ty.to_string() == "bool" {
                "bool"
            } else {
                "auto"
            };
            let give = each("give", "result", ty, "outputs");
            format!("{declared} result = {}; {give}", function.call)
        }
        None => format!("{}; ", function.call),
    };
    for direction in [Direction::Out, Direction::InOut] {
        for parameter in function
            .parameters
            .iter()
            .filter(|each| each.direction == direction)
        {
            body += &each("give", &parameter.name, &parameter.ty, "outputs");
        }
    }
    body
}

fn rust_source() -> String {
    let mut source = String::from(
        "#![allow(warnings)]
        use ptx_sys::{bf16::*, fp16::*, vector::*};
        unsafe fn take<T>(from: &mut *const u64) -> T {
            *from = from.add(1);
            from.sub(1).cast::<T>().read()
        }
        unsafe fn give<T>(value: T, to: &mut *mut u64) {
            to.cast::<T>().write(value);
            *to = to.add(1);
        }
        #[unsafe(no_mangle)]
        unsafe extern \"C\" fn evaluate(index: usize, rows: usize, inputs: *const u64, taken: usize,
                                        outputs: *mut u64, given: usize) {
            for row in 0..rows {
                FUNCTIONS[index](inputs.add(row * taken), outputs.add(row * given));
            }
        }
        static FUNCTIONS: &[fn(*const u64, *mut u64)] = &[\n",
    );
    for (module, function) in host_functions() {
        source += &format!(
            "|mut inputs, mut outputs| unsafe {{ {} }},\n",
            rust_body(module, function)
        );
    }
    source + "];\n"
}

fn rust_body(module: &Module, function: &Function) -> String {
    let give = |name: String, ty: &Type| -> String {
        words(ty)
            .iter()
            .map(|word| format!("give({name}{}, &mut outputs); ", word.field))
            .collect()
    };
    let (mut body, mut arguments, mut updated) = (String::new(), Vec::new(), String::new());
    for (index, input) in function.inputs().enumerate() {
        let value = match &input.ty {
            Type::Struct(name) => {
                let fields = words(&input.ty).into_iter();
                let fields = fields.map(|word| format!("{}: take(&mut inputs),", &word.field[1..]));
                format!("{name} {{ {} }}", fields.collect::<String>())
            }
            _ => "take(&mut inputs)".into(),
        };
        body += &format!("let mut input{index} = {value}; ");
        if input.direction == Direction::InOut {
            arguments.push(format!("&mut input{index}"));
            updated += &give(format!("input{index}"), &input.ty);
        } else {
            arguments.push(format!("input{index}"));
        }
    }
    let names = (0..function.returned().count()).map(|index| format!("output{index}"));
    let pattern = names.clone().collect::<Vec<_>>().join(", ");
    let arguments = arguments.join(", ");
    body += &format!(
        "let ({pattern}) = ptx_sys::{}::{}({arguments}); ",
        module.name, function.name
    );
    body.extend(
        names
            .zip(function.returned())
            .map(|(name, ty)| give(name, ty)),
    );
    body + &updated
}
