//! A panic ends a GPU's context, so these run the program.

use std::process::Command;

fn run(arguments: &[&str]) -> (bool, String) {
    let output = Command::new(std::env::var_os("CARGO_BIN_EXE_tour").unwrap())
        .args(arguments)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[test]
fn each_thread_prints_its_line() {
    let (succeeded, text) = run(&[]);
    assert!(succeeded, "{text}");
    for thread in 0..2 {
        let line = format!("thread {thread} has {:?}, {0:>12.9} and 100%\n", 1.5e-7);
        assert!(text.contains(&line), "{text}");
    }
    assert!(text.contains(&format!("{:-^300}\n", "long")), "{text}");
}

#[test]
fn a_panic_shows_its_message_and_line() {
    let source = include_str!("../kernels/src/messages.rs");
    for (argument, code, message) in [
        ("7", "is odd", "7 is odd"),
        ("0", "too little", "nothing is too little"),
        ("1024", "[true; 10]", "the len is 10 but the index is 1024"),
    ] {
        let line = source.lines().position(|line| line.contains(code)).unwrap() + 1;
        let (succeeded, text) = run(&[argument]);
        assert!(!succeeded && text.contains(message), "{text}");
        assert!(text.contains(&format!("messages.rs:{line}")), "{text}");
    }
}
