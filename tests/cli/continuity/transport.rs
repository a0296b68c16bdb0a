//! Tests the push URL and the authentication of a sync.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::json;

use crate::support::{CliOutput, Machine, TestEnvironment, get_codes, get_external_tool_path};

/// An ssh stub that runs the remote command locally.
const LOCAL_SSH: &str = "#!/bin/sh\nfor command; do :; done\nexec sh -c \"$command\"\n";

fn configure_local_ssh(machine: &Machine) {
    machine.write_file("../ssh", LOCAL_SSH);
    machine.run_shell(
        "chmod +x ~/ssh && git config --global core.sshCommand ~/ssh && git config --global ssh.variant simple",
    );
}

/// Returns `machine` with the environment variables that Gemini CLI 0.72 sets for its shell tool.
fn enter_gemini_shell(machine: &Machine) -> Machine {
    let keys = ["credential.helper", "core.fsmonitor", "core.hooksPath", "core.sshCommand"];
    let machine = machine.with_env("GEMINI_CLI", "1").with_env("GIT_CONFIG_COUNT", keys.len().to_string());
    keys.iter().enumerate().fold(machine, |machine, (index, key)| {
        machine.with_env(&format!("GIT_CONFIG_KEY_{index}"), key).with_env(&format!("GIT_CONFIG_VALUE_{index}"), "")
    })
}

/// Starts an HTTP server that answers 401. Returns its URL and the `Authorization` headers that it receives.
fn start_unauthorized_server() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/work.git", listener.local_addr().unwrap());
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let headers = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            headers.filter(|line| line.starts_with("Authorization")).for_each(|line| _ = sender.send(line));
            let response = "HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\
                            Content-Length: 0\r\nConnection: close\r\n\r\n";
            let _ = stream.write_all(response.as_bytes());
        }
    });
    (url, receiver)
}

#[test]
fn records_go_only_to_the_fetch_url() {
    for setting in [
        "git remote set-url --push origin ../mirror.git",
        "git remote set-url --push origin \"$url\" && git remote set-url --add --push origin ../mirror.git",
        "git remote set-url --add origin ../mirror.git",
        "git config --global url.../mirror.git.pushInsteadOf \"$url\"",
        "git remote set-url origin alias: && git config url.\"$url\".insteadOf alias:
         git config url.../mirror.git.pushInsteadOf alias:",
    ] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_clone("laptop");
        laptop.run_shell(&format!("git init -q --bare ../mirror.git && url=$(git remote get-url origin) && {setting}"));
        let id = laptop.publish_handover("One", "");
        assert_eq!(
            [laptop.sync_handovers()["published"].clone(), laptop.sync_handovers()["published"].clone()],
            [1, 0],
            "{setting}"
        );
        assert_eq!(
            (test_env.get_server().list_handover_refs(), laptop.with_directory("../mirror.git").list_handover_refs()),
            (vec![id], vec![]),
            "{setting}"
        );
    }
}

#[test]
fn a_push_url_for_the_same_repository_is_used() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    configure_local_ssh(&laptop);
    // The git protocol is read-only, and its proxy command opens no connection.
    laptop.write_file("../proxy", "#!/bin/sh\nexec git daemon --inetd --export-all --log-destination=none\n");
    laptop.run_shell(&format!(
        "chmod +x ~/proxy && git config core.gitProxy ~/proxy && git remote set-url origin 'git://example.invalid{}'
         git config url.ssh://example.invalid/.pushInsteadOf git://example.invalid/",
        test_env.get_remote_path().display()
    ));
    let id = laptop.publish_handover("One", "--sync");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn unconfirmed_push_is_not_counted_as_published() {
    for (setting, code) in [
        ("git config uploadpack.hideRefs refs/majordomus", "push_unconfirmed"),
        ("git config transfer.hideRefs refs/majordomus", "push_refused"),
        (
            "mkdir -p hooks && printf '#!/bin/sh\\ngit update-ref -d $1' >hooks/post-update && chmod +x hooks/*",
            "push_unconfirmed",
        ),
    ] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_clone("laptop");
        test_env.get_server().run_shell(setting);
        laptop.publish_handover("One", "");
        for _ in 0..2 {
            let report = laptop.run_json("continuity sync", 10);
            assert_eq!(
                (get_codes(&report["diagnostics"]), &report["published"], &report["pending"]),
                (vec![code], &json!(0), &json!(1))
            );
        }
    }
}

#[test]
fn push_options_are_not_sent() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git config --global push.pushOption ci.skip");
    let id = laptop.publish_handover("One", "--sync");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

fn assert_authenticates(authorization_headers: &Receiver<String>, machine: &Machine, command: &str) {
    machine.run_cli(command);
    // "ada:x" in base64: the helper saw no display.
    let expected_header = "Authorization: Basic YWRhOng=";
    let headers: Vec<_> = authorization_headers.try_iter().collect();
    assert!(!headers.is_empty() && headers.iter().all(|header| header == expected_header), "{command}: {headers:?}");
}

#[test]
fn an_askpass_helper_that_answers_supplies_credentials() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_env("DISPLAY", ":99");
    let (url, authorization_headers) = start_unauthorized_server();
    laptop.write_file("../askpass", "#!/bin/sh\ncase $1 in Username*) echo ada ;; *) echo \"x$DISPLAY\" ;; esac\n");
    laptop.run_shell(&format!("chmod +x ~/askpass && git remote set-url origin {url}"));
    for command in ["continuity sync", "run -- git fetch", "run -- git majordomus continuity sync"] {
        assert_authenticates(
            &authorization_headers,
            &laptop.with_env("GIT_ASKPASS", laptop.home.join("askpass")),
            command,
        );
    }
    laptop.run_shell("git config core.askPass ~/askpass");
    assert_authenticates(&authorization_headers, &laptop, "continuity sync");
}

#[test]
fn an_askpass_helper_that_blocks_is_terminated() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let askpass = laptop.home.join("askpass");
    laptop.write_file("../askpass", "#!/bin/sh\ntouch ~/prompted\nsleep 600\n");
    laptop.run_shell(&format!("chmod +x ~/askpass && git remote set-url origin {}", start_unauthorized_server().0));
    laptop
        .with_env("SSH_ASKPASS", &askpass)
        .run_cli("continuity sync")
        .assert_exit_code(10)
        .assert_output_contains("configure a credential helper");
    assert!(!laptop.home.join("prompted").exists());
    laptop
        .with_env("GIT_ASKPASS", &askpass)
        .run_cli("continuity sync")
        .assert_exit_code(10)
        .assert_output_contains("did not answer within 3s");
}

#[test]
fn the_ssh_command_is_used_in_the_gemini_shell() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    configure_local_ssh(&laptop);
    laptop.run_shell(&format!("git remote set-url origin 'example.invalid:{}'", test_env.get_remote_path().display()));
    let id = enter_gemini_shell(&laptop).publish_handover("One", "--sync");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn the_credential_helper_is_used_in_the_gemini_shell_but_not_where_a_user_resets_it() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let (url, authorization_headers) = start_unauthorized_server();
    laptop.run_shell(&format!(
        "git remote set-url origin {url}
         git config --global credential.helper '!f() {{ echo username=ada; echo password=$$; }}; f'"
    ));
    let machine_with_reset = laptop
        .with_env("GIT_CONFIG_COUNT", "1")
        .with_env("GIT_CONFIG_KEY_0", "credential.helper")
        .with_env("GIT_CONFIG_VALUE_0", "");
    machine_with_reset.run_cli("continuity sync").assert_exit_code(10);
    assert_eq!(authorization_headers.try_iter().count(), 0);
    enter_gemini_shell(&laptop).run_cli("continuity sync").assert_exit_code(10);
    assert_ne!(authorization_headers.try_iter().count(), 0);
}

#[test]
fn corrupt_record_does_not_hang_sync_with_empty_remote() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let corrupt_id = laptop.publish_handover("One", "");
    let intact_id = laptop.publish_handover("Two", "--new-line");
    laptop.run_shell(&format!(
        "tree=$(git rev-parse refs/majordomus/continuity/{corrupt_id}^{{tree}} | sed 's|..|&/|')
         rm .git/objects/$tree && rm -rf .git/majordomus/cache"
    ));
    laptop.run_cli("continuity sync --timeout 30s").assert_exit_code(0).assert_output_contains("object_missing");
    assert_eq!(test_env.get_server().list_handover_refs(), [intact_id]);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn the_real_gemini_shell_can_sync_over_ssh() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    configure_local_ssh(&laptop);
    laptop.run_shell(&format!("git remote set-url origin 'example.invalid:{}'", test_env.get_remote_path().display()));
    let id = laptop.publish_handover("One", "");
    let mut command = laptop.build_command("python3");
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/agents/drive.py"), "gemini"]);
    command.arg(get_external_tool_path("npm/node_modules/.bin/gemini"));
    let calls = json!([["shell", {"command": "git majordomus continuity sync"}]]);
    let session = CliOutput::from_command(command, calls.to_string()).assert_exit_code(0).parse_json();
    assert_eq!(test_env.get_server().list_handover_refs(), [id], "{}", session["results"]);
}
