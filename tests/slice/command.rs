use assert_cmd::cargo::cargo_bin_cmd;

use crate::{assert_holds, lines, word};

/// The exit code, standard output and standard error.
fn run(args: &str, input: &[u8]) -> (i32, String, String) {
    let output =
        cargo_bin_cmd!("ctxfold").args(args.split(' ')).write_stdin(input).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn slice_takes_words_patterns_and_ranges() {
    let text = lines(1000, |n| format!("entry {}", word(n)));
    let (code, out, err) = run("slice - -b 100 -q ppp -e y.qqq$ -F rrr -l 7,999-", text.as_bytes());
    assert_eq!((code, err.as_str()), (0, ""));
    assert_holds(
        &out,
        &["556\tentry ppp", "667\tentry qqq", "778\tentry rrr", "\n7\t", "\n1000\t"],
    );
    assert_holds(&run("slice - -b 100 -q absent", text.as_bytes()).2, &["nothing matches"]);
}

#[test]
fn bad_input_gets_a_message_and_its_exit_code() {
    let long = "word ".repeat(100);
    for (args, input, code, message) in [
        ("slice - -b 100", "PK\0\0", 2, "binary"),
        ("slice absent.py -b 100", "", 2, "absent.py"),
        ("slice - -b 100 -e (", "", 2, "cannot search for `(`"),
        ("slice - -b 100 -l 9-3", "", 2, "counted from 1"),
        ("slice - -b 2", &long, 1, "raise it"),
        ("map Cargo.toml -b 100", "", 2, "Cargo.toml"),
    ] {
        let (actual, out, err) = run(args, input.as_bytes());
        assert_eq!((actual, out.as_str()), (code, ""), "{args}");
        assert_holds(&err, &[message]);
    }
}

#[test]
fn map_prints_what_the_query_names() {
    let (code, out, _) = run("map src -b 100 -q IndexBuilder", b"");
    assert_eq!(code, 0);
    assert_holds(&out, &["search/index.rs\n", "pub struct IndexBuilder"]);
}
