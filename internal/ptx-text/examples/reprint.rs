//! Parses the PTX file named on the command line and prints it again.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: reprint FILE.ptx")?;
    let parsed = std::fs::read_to_string(&path)?.parse::<ptx_text::Module>();
    print!("{}", parsed.map_err(|error| format!("{path}: {error}"))?);
    Ok(())
}
