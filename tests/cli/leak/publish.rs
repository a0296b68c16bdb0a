//! Tests that `continuity publish` refuses each kind of leak without printing it or writing anything.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::{Machine, TestEnvironment, get_codes};

/// Returns pseudorandom letters and digits, generated at run time so that secret scanners find no token in the source.
fn generate_random_text(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

fn list_objects_and_refs(machine: &Machine) -> String {
    machine.run_shell("git cat-file --batch-all-objects --batch-check && git for-each-ref")
}

/// Publishes a handover whose fourth line is `line`, asserts that it is refused, and returns the single error message.
#[track_caller]
fn assert_publish_refused(
    machine: &Machine,
    line: &str,
    options: &str,
    (code, field): (&str, &str),
    value: &str,
) -> String {
    let state_before = list_objects_and_refs(machine);
    let body = format!("# Objective\nShip it\n# Next Action\n{line}\n");
    let publish_handover = |format| {
        let mut output = machine
            .run_with_stdin(&format!("--format {format} continuity publish - {options}"), &*body)
            .assert_exit_code(10);
        for start in 0..=value.len().saturating_sub(8) {
            output = output.assert_output_excludes(&value[start..value.len().min(start + 8)]);
        }
        output.assert_output_contains(field)
    };
    publish_handover("text");
    let diagnostics = &publish_handover("json").parse_json()["diagnostics"];
    assert_eq!(get_codes(diagnostics), [code], "{diagnostics}");
    assert_eq!(diagnostics[0]["field"], field);
    assert_eq!(list_objects_and_refs(machine), state_before);
    machine
        .try_run_shell(&format!("grep -rqF --exclude=config --exclude-dir=logs -e '{value}' .git"))
        .assert_exit_code(1);
    diagnostics[0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn each_kind_of_secret_is_refused() {
    let test_env = TestEnvironment::new();
    let (value, password) = (generate_random_text(36), generate_random_text(14));
    let laptop = test_env
        .create_clone("laptop")
        .with_env("DEPLOY_TOKEN", generate_random_text(20))
        .with_env("DB", format!("mysql://a:{}@db", generate_random_text(12)));
    let encoded_login = STANDARD.encode(format!("ada:{}", generate_random_text(20)));
    for (line, value, kind) in [
        (format!("Use `ghp_{value}`."), &value, "a GitHub token"),
        (format!("eyJ{value}.eyJ{value}.{value}"), &value, "a JSON Web Token"),
        (format!("-----BEGIN {0}-----\n{value}\n-----END {0}-----", "RSA PRIVATE KEY"), &value, "a private key"),
        (format!("psql postgres://app:{password}@db/shop"), &password, "a password in a URL"),
        (format!("Authorization: Bearer {value}"), &value, "an Authorization value"),
        (format!("db_password = \"{password}\""), &password, "an opaque value under a secret's name"),
        (
            format!("Try {}", generate_random_text(20)),
            &generate_random_text(20),
            "a secret from the variable DEPLOY_TOKEN",
        ),
        (format!("Try {encoded_login}"), &encoded_login, "a secret from the variable DEPLOY_TOKEN"),
        (format!("Try {}", generate_random_text(12)), &generate_random_text(12), "a secret from the variable DB"),
    ] {
        let message = assert_publish_refused(&laptop, &line, "", ("secret", "/payload/body"), value);
        assert_eq!(message, format!("/payload/body, line 4, holds {kind}"));
    }
    assert_publish_refused(&laptop, "Rest", &format!("--issue npm_{value}"), ("secret", "/payload/issue"), &value);
}

#[test]
fn each_kind_of_path_is_refused() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let root = test_env.root().display().to_string();
    for (line, value, kind) in [
        ("See /home/zygmunt/notes".to_owned(), "zygmunt", "a home directory"),
        ("See /Users/zygmunt/notes".to_owned(), "zygmunt", "a home directory"),
        (r"See C:\Users\zygmunt\notes".to_owned(), "zygmunt", "a home directory"),
        (format!("See {}/notes", laptop.home.display()), &*root, "this machine's home directory"),
        (format!("See {}/README.md", laptop.working_directory.display()), &*root, "the absolute path of this checkout"),
    ] {
        let message = assert_publish_refused(&laptop, &line, "", ("nonportable_field", "/payload/body"), value);
        assert_eq!(message, format!("/payload/body, line 4, holds {kind}"));
    }
    for path in ["/etc/zygmunt", "../zygmunt", "a/../../zygmunt", r"D:\zygmunt", r"..\zygmunt"] {
        assert_publish_refused(
            &laptop,
            "Rest",
            &format!("--path '{path}'"),
            ("nonportable_field", "/payload/paths/0"),
            "zygmunt",
        );
    }
}

fn build_body_with_leaks(laptop: &Machine, token: &str) -> String {
    let file = laptop.working_directory.join("src/home/page.tsx");
    format!("# Next Action\nAsk Ada Lovelace about {}\nAuthorization: Bearer {token}\n", file.display())
}

#[test]
fn all_leaks_are_listed_at_once_and_following_the_hints_clears_them() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_env("GIT_AUTHOR_NAME", "Ada Lovelace");

    let output = laptop
        .run_with_stdin("--format json continuity publish -", build_body_with_leaks(&laptop, &generate_random_text(32)))
        .assert_exit_code(10)
        .assert_output_contains("--relative-paths");
    assert_eq!(get_codes(&output.parse_json()["diagnostics"]), ["nonportable_field", "secret"]);

    laptop
        .run_with_stdin("continuity publish - --relative-paths", build_body_with_leaks(&laptop, "$TOKEN"))
        .assert_exit_code(0);
    laptop.run_cli("continuity show").assert_exit_code(0).assert_output_contains("about src/home/page.tsx");
}
