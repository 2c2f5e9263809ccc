//! Functions on addresses, which differ between devices. So each result is compared in the kernel.

use ptx_schema::instruction::Register;

use crate::input::Input;
use crate::kernel::Kernel;
use crate::{Case, Form, Function, Trial};

const THREADS: usize = 32;
/// Each state space, with what CUDA C++ calls it in `cvta_*` and in `is*`.
const SPACES: [(&str, &str, &str); 5] = [
    ("global", "global", "Global"),
    ("shared", "shared", "Shared"),
    ("const", "constant", "Constant"),
    ("local", "local", "Local"),
    ("param", "grid_constant", "GridConstant"),
];

/// A cluster of two blocks in which `in_SPACE` is an address in each space, and `to_SPACE` its
/// generic address. `remote` is the generic address of `in_shared` in the other block.
fn with_addresses() -> Kernel {
    let mut kernel = Kernel::new(2, THREADS);
    kernel.trial.shape.cluster = Some([2, 1, 1]);
    let parameter = kernel.by_value(Input::Bytes(vec![0; Trial::VALUE_BYTES]));
    kernel.declare(".shared .align 8 .b8 a_shared[128]; .local .align 8 .b8 a_local[128];");
    kernel.declare(".const .align 8 .b8 a_const[128]; .reg .b64 remote; .reg .b32 other;");
    for (space, ..) in SPACES {
        let base = match space {
            "global" => "out".to_owned(),
            "param" => parameter.clone(),
            _ => format!("a_{space}"),
        };
        kernel.declare(format_args!(".reg .b64 in_{space}, to_{space};"));
        kernel.line(format_args!(
            "mov.u64 at, {base}; mad.wide.u32 in_{space}, thread, 4, at;"
        ));
        kernel.line(format_args!("cvta.{space}.u64 to_{space}, in_{space};"));
    }
    kernel.line("xor.b32 other, block, 1; mapa.u64 remote, to_shared, other;");
    kernel
}

/// Calls `form` on `arguments`, and expects the address in the register `right`.
fn expect_address(kernel: &mut Kernel, form: &Form, arguments: &[&str], right: &str) {
    call(kernel, form, arguments);
    let result = form.register(0);
    kernel.line(match form.variant.operands[0].registers() {
        Some((Register::B32, _)) => {
            format!("cvt.u32.u64 word, {right}; setp.eq.u32 more, word, {result};")
        }
        _ => format!("setp.eq.u64 more, {right}, {result};"),
    });
    kernel.line("selp.u32 word, 1, 0, more;");
    kernel.expect_column("word", "whether the address is right", |_| 1);
}

fn call(kernel: &mut Kernel, form: &Form, arguments: &[&str]) {
    for ((at, operand), argument) in form.sources().zip(arguments) {
        let ty = operand
            .registers()
            .map_or("", |(register, _)| register.name());
        kernel.line(format_args!("mov.{ty} {}, {argument};", form.register(at)));
    }
    kernel.call(form);
}

fn ask_each_space(kernel: &mut Kernel, form: &Form, wanted: &str, is_remote_too: bool) {
    let local = SPACES.map(|(space, ..)| (format!("to_{space}"), space == wanted));
    for (address, answer) in local
        .into_iter()
        .chain([("remote".to_owned(), is_remote_too)])
    {
        // A kernel's parameters lie inside the windows of other spaces.
        if address != "to_param" || wanted == "param" {
            call(kernel, form, &[&address]);
            kernel.expect_column(&form.register(0), &address, |_| answer.into());
        }
    }
}

pub fn case(function: Function, form: &Form) -> Option<Case> {
    let (name, mut kernel) = (&*function.model.name, with_addresses());
    let is_written = SPACES.iter().any(|&(space, long, capitalised)| {
        let (within, generic) = (format!("in_{space}"), format!("to_{space}"));
        if name == format!("cvta_generic_to_{long}") {
            expect_address(&mut kernel, form, &[&generic], &within);
        } else if name == format!("cvta_{long}_to_generic") {
            expect_address(&mut kernel, form, &[&within], &generic);
        } else if name == format!("is{capitalised}") {
            ask_each_space(&mut kernel, form, space, false);
        } else {
            return false;
        }
        true
    });
    match name {
        _ if is_written => {}
        "isCtaShared" => ask_each_space(&mut kernel, form, "shared", false),
        "isClusterShared" => ask_each_space(&mut kernel, form, "shared", true),
        "nvvm_get_smem_pointer" => expect_address(&mut kernel, form, &["to_shared"], "in_shared"),
        "nv_associate_access_property" => {
            kernel.line("createpolicy.fractional.L2::evict_normal.b64 at, 1.0;");
            expect_address(&mut kernel, form, &["to_global", "at"], "to_global");
        }
        "cluster_map_shared_rank" => {
            expect_address(&mut kernel, form, &["to_shared", "other"], "remote")
        }
        "cluster_query_shared_rank" => {
            call(&mut kernel, form, &["remote"]);
            kernel.expect_column(&form.register(0), "the rank", |index| {
                (index / THREADS as u32) ^ 1
            });
        }
        "cluster_map_shared_multicast" => {
            call(&mut kernel, form, &["to_shared", "3"]);
            let [address, mask] = [0, 1].map(|half| form.registers(0).swap_remove(half));
            kernel.line(format_args!(
                "cvt.u32.u64 word, in_shared; sub.u32 word, {address}, word;"
            ));
            kernel.expect_column("word", "the address less the given one", |_| 0);
            kernel.expect_column(&mask, "the mask", |_| 3);
        }
        _ => return None,
    }
    // No block may end while the other can still ask about its memory.
    kernel.line("barrier.cluster.arrive; barrier.cluster.wait;");
    Some(kernel.finish(""))
}
