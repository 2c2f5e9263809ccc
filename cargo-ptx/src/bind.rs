//! `cargo ptx bind`.

use std::path::{Path, PathBuf};

use ptx_generator::{Builder, Dependency};
use ptx_schema::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// A CUDA C++ header, or a listing: a `cuda::ptx` page, a Doxygen page, declarations or a SASS table
    #[arg(value_name = "HEADER_OR_LISTING")]
    source: PathBuf,
    /// More headers for the same crate; a header may be one of the toolkit's, such as `mma.h`
    #[arg(value_name = "HEADER")]
    more: Vec<PathBuf>,
    /// The crate's folder, which also names it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The target to read the header for
    #[arg(long, default_value = "sm_90a")]
    arch: Target,
    /// Bind only the functions that match, in included headers too; `*` is any text, `{a,b}` either choice
    #[arg(long, value_name = "PATTERN")]
    allowlist: Vec<String>,
    /// Leave out what matches
    #[arg(long, value_name = "PATTERN")]
    blocklist: Vec<String>,
    /// Bind an instance of a template, such as `Pair<int>`, `clamp<float>` or `sum = fold(int, fn(int, int) -> int)`
    #[arg(long, value_name = "INSTANCE")]
    instantiate: Vec<String>,
    /// Return what these functions write through their pointers and references
    #[arg(long, value_name = "PATTERN")]
    outputs: Vec<String>,
    /// Vouch that these functions compute from their arguments alone, which makes them safe
    #[arg(long, value_name = "PATTERN")]
    pure: Vec<String>,
    /// Never move these classes, though C++ would copy them bit by bit
    #[arg(long, value_name = "PATTERN")]
    pinned: Vec<String>,
    /// Leave this namespace out of Rust names
    #[arg(long, value_name = "NAME")]
    namespace: Vec<String>,
    /// Take `ptx-sys` from this Git repository
    #[arg(long, value_name = "URL", conflicts_with = "ptx_sys")]
    git: Option<String>,
    /// Take `ptx-sys` from this folder [default: the one beside this program's source, if any]
    #[arg(long, value_name = "DIR")]
    ptx_sys: Option<PathBuf>,
    /// Arguments for libclang; `-I`, `-D`, `-U`, `-isystem`, `-include` and `-std=` reach nvcc too
    #[arg(last = true)]
    clang_args: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let mut builder = Builder::new(&self.source)
            .target(self.arch)
            .clang_arguments(&self.clang_args);
        builder = self.more.iter().fold(builder, Builder::header);
        type Setting = fn(Builder, &str) -> Builder;
        let settings: [(_, Setting); 7] = [
            (&self.allowlist, Builder::allowlist),
            (&self.blocklist, Builder::blocklist),
            (&self.instantiate, Builder::instantiate),
            (&self.outputs, Builder::outputs),
            (&self.pure, Builder::pure),
            (&self.pinned, Builder::pinned),
            (&self.namespace, Builder::namespace),
        ];
        for (values, set) in settings {
            builder = values.iter().map(String::as_str).fold(builder, set);
        }
        let bindings = builder.generate()?;
        bindings.write_crate(&self.out, &self.dependency())?;
        for warning in bindings.summary() {
            eprintln!("warning: {warning}");
        }
        if let Some(header) = bindings.detached_headers(&self.out)?.first() {
            eprintln!(
                "note: the crate has a copy of {}, which shares no folder with it: bind again after an edit",
                header.display()
            );
        }
        let (functions, out) = (bindings.function_count(), self.out.display());
        let plural = if functions == 1 { "" } else { "s" };
        println!("{out}: {functions} function{plural}; UNBOUND.md lists what has no binding");
        Ok(())
    }

    fn dependency(&self) -> Dependency {
        let beside = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("ptx-sys");
        let beside = beside.join("Cargo.toml").is_file().then_some(beside);
        match (&self.git, self.ptx_sys.clone().or(beside)) {
            (Some(url), _) => Dependency::Git(url.clone()),
            (None, Some(folder)) => Dependency::Path(folder),
            (None, None) => Dependency::Released,
        }
    }
}
