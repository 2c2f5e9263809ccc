//! Tells Cargo when to run a build script again.

use std::path::Path;
use std::time::UNIX_EPOCH;

use fs_err as fs;
use ptx_toolchain::{Inputs, link};

use crate::error::Result;

/// Has Cargo watch `inputs`. It keeps links in `folder`, which is this build's alone.
pub(crate) fn watch(inputs: &Inputs, folder: &Path) -> Result<()> {
    for file in &inputs.files {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    for variable in &inputs.variables {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    // Asked to watch a missing file, Cargo runs the script in every build. But in a watched folder
    // it passes over a link that leads nowhere, and notices it once it leads somewhere.
    fs::create_dir_all(folder)?;
    let mut missing = inputs.absent.clone();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if !missing.remove(&fs::read_link(&path)?) {
            fs::remove_file(path)?;
        }
    }
    for path in missing {
        let name = ptx_toolchain::key([path.as_os_str().as_encoded_bytes()]);
        link(&path, &folder.join(name))?;
    }
    // Or Cargo would take the making of the links for a change.
    fs::File::open(folder)?.set_modified(UNIX_EPOCH)?;
    println!("cargo::rerun-if-changed={}", folder.display());
    Ok(())
}
