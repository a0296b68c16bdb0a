use std::fs;

use super::{NO_FINDINGS, create_directory, scan_findings};

#[test]
fn rewrites_each_kind_of_file_in_place() {
    let files = [
        ("a.sh", "git@ log; git@ diff\ngit log # majordomus: allow pager-blocks -- for people\n"),
        ("Makefile", "all:\n\t@echo $$HOME $(A); git@ log \\\n\t  -1\n"),
        ("package.json", r#"{"scripts": {"a": "echo \"\u00e9\" && git@ log"}}"#),
    ];
    let (_test_env, laptop) = create_directory(&[]);
    files.iter().for_each(|(path, text)| laptop.write_file(path, text.replace("git@", "git")));
    assert_eq!(laptop.run_json("scan --fix", 0)["fixed"], 4);
    files.iter().for_each(|(path, text)| assert_eq!(laptop.read_file(path), text.replace("git@", "git --no-pager")));
    assert_eq!(scan_findings(&laptop, ""), NO_FINDINGS);
}

#[test]
fn preserves_other_bytes_and_file_mode() {
    let (_test_env, laptop) = create_directory(&[]);
    laptop.write_file("a.sh", b"\xef\xbb\xbf# caf\xe9 \xf0\x9f\r\n\r\necho \xff; git log\r\ngit show");
    laptop.run_shell("chmod +x a.sh");
    laptop.run_cli("scan --fix").assert_exit_code(0).assert_output_contains("Fixed 2 findings");
    let expected = b"\xef\xbb\xbf# caf\xe9 \xf0\x9f\r\n\r\necho \xff; git --no-pager log\r\ngit --no-pager show";
    assert_eq!(fs::read(laptop.working_directory.join("a.sh")).unwrap(), expected);
    laptop.run_shell("test -x a.sh");
}

#[test]
fn never_auto_confirms_or_edits_variable_values() {
    let script = "npx cowsay\napt-get install jq\nrm -i notes\nterraform apply\ndocker system prune\nnpm init\n";
    let makefile = "LOG = git log\nall:\n\t$(LOG)\n";
    let (_test_env, laptop) = create_directory(&[("a.sh", script), ("Makefile", makefile)]);
    assert_eq!(scan_findings(&laptop, "--fix").len(), 7);
    assert_eq!([laptop.read_file("a.sh"), laptop.read_file("Makefile")], [script, makefile]);
}
