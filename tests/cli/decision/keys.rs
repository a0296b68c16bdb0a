//! Tests of approver key storage: key files, passphrases, ssh-agent and hardware tokens.

use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256, Sha512};

use super::{DecisionFixture, create_allow_payload, format_answer_arguments};
use crate::support::{CliOutput, Daemon, Machine, compute_record_id, wait_until};

fn run_answer(fixture: &DecisionFixture, id: &str, options: &str) -> CliOutput {
    fixture.approver.run_cli(&format!("decision answer {id} --allow --sync {options}"))
}

#[test]
fn reads_key_path_from_flag_or_git_config() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy? --sync");
    run_answer(&fixture, &id, "").assert_exit_code(2).assert_output_contains("majordomus.approverKey");
    run_answer(&fixture, &id, "--key missing").assert_exit_code(10).assert_output_contains("approver_key_unusable");
    fixture.approver.run_shell("ssh-keygen -q -t ecdsa -N '' -f ~/other && git config majordomus.approverKey '~/bob'");
    run_answer(&fixture, &id, "--key ../other").assert_exit_code(10).assert_output_contains("ed25519");
    run_answer(&fixture, &id, "").assert_exit_code(0).assert_output_contains("allowed by bob");
}

/// Returns a copy of `machine` whose askpass program supplies `passphrase` to `ssh-keygen` and `ssh-add`.
fn configure_askpass(machine: &Machine, passphrase: &str) -> Machine {
    machine.write_file("../askpass", "#!/bin/sh\necho \"$TYPED\"");
    machine.run_shell("chmod +x ~/askpass");
    let machine = machine.with_env("SSH_ASKPASS", machine.home.join("askpass"));
    machine.with_env("SSH_ASKPASS_REQUIRE", "force").with_env("TYPED", passphrase)
}

#[test]
fn signs_with_passphrase_protected_key() {
    let fixture = DecisionFixture::new();
    fixture.approver.run_shell("ssh-keygen -q -p -a 1 -N 'open sesame' -f ~/ada && rm ~/ada.pub");
    let id = fixture.create_request("Deploy?");
    let answer_arguments = format_answer_arguments(&fixture.ada_key, &id, "--allow");
    configure_askpass(&fixture.agent, "a guess")
        .run_cli(&answer_arguments)
        .assert_exit_code(10)
        .assert_output_contains("passphrase");
    fixture.poll_request(&id, 11);
    configure_askpass(&fixture.agent, "open sesame").run_cli(&answer_arguments).assert_exit_code(0);
    fixture.poll_request(&id, 0);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs script, of util-linux"]
fn prompts_for_passphrase_on_terminal_when_display_is_set() {
    use std::io::Write;

    let fixture = DecisionFixture::new();
    fixture.approver.run_shell("ssh-keygen -q -p -a 1 -N 'open sesame' -f ~/ada");
    let id = fixture.create_request("Deploy?");
    let transcript_path = fixture.agent.home.join("screen");
    let mut command = fixture.agent.with_env("DISPLAY", "none").build_command("script");
    command
        .args(["-qefc", &format!("git majordomus {}", format_answer_arguments(&fixture.ada_key, &id, "--allow"))])
        .arg(&transcript_path);
    let mut terminal = Daemon(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    let transcript = wait_until("a prompt or the end", || {
        std::fs::read_to_string(&transcript_path).ok().filter(|transcript| transcript.contains("passphrase"))
    });
    assert!(transcript.contains("Enter passphrase"), "{transcript}");
    terminal.0.stdin.as_mut().unwrap().write_all(b"open sesame\n").unwrap();
    assert!(terminal.0.wait().unwrap().success());
    fixture.poll_request(&id, 0);
}

#[test]
fn signs_with_key_in_ssh_agent() {
    let fixture = DecisionFixture::new();
    let socket = fixture.test_env.root().join("agent.sock");
    let _agent = Daemon::spawn_command(
        fixture.approver.build_command("ssh-agent").arg("-Da").arg(&socket).stdout(Stdio::null()),
    );
    let approver_machine = fixture.approver.with_env("SSH_AUTH_SOCK", &socket);
    wait_until("ssh-agent", || (approver_machine.try_run_shell("ssh-add -q ~/ada").status == 0).then_some(()));
    approver_machine.run_shell("rm ~/ada");

    let id = fixture.create_request("Deploy? --sync");
    let answer_arguments = format!("decision answer {id} --allow --sync --key ../ada.pub");
    fixture.approver.run_cli(&answer_arguments).assert_exit_code(10).assert_output_contains("approver_key_unusable");
    approver_machine.run_cli(&answer_arguments).assert_exit_code(0);
    fixture.agent.run_cli(&format!("decision wait {id} --sync")).assert_exit_code(0);
}

/// A software FIDO token that implements OpenSSH's PROTOCOL.u2f and PROTOCOL.sshsig.
struct FakeFidoToken(SigningKey);

const ALGORITHM: &[u8] = b"sk-ssh-ed25519@openssh.com";
const SIGNATURE_NAMESPACE: &[u8] = b"majordomus-approver";
const USER_PRESENT: u8 = 0x01;
const USER_VERIFIED: u8 = 0x04;

fn encode_ssh_strings(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().flat_map(|part| [&(part.len() as u32).to_be_bytes(), *part].concat()).collect()
}

impl FakeFidoToken {
    fn encode_key_blob(&self) -> Vec<u8> {
        encode_ssh_strings(&[ALGORITHM, self.0.verifying_key().as_bytes(), b"ssh:"])
    }

    fn format_public_key(&self) -> String {
        format!("sk-ssh-ed25519@openssh.com {}", BASE64_STANDARD.encode(self.encode_key_blob()))
    }

    /// Signs `message` with `signed_flags`, but writes `declared_flags` to the signature.
    fn sign_message(&self, message: &str, application: &str, signed_flags: u8, declared_flags: u8) -> String {
        let counter = 7_u32.to_be_bytes();
        let data =
            [b"SSHSIG".to_vec(), encode_ssh_strings(&[SIGNATURE_NAMESPACE, b"", b"sha512", &Sha512::digest(message)])]
                .concat();
        let raw_signature =
            self.0.sign(&[&Sha256::digest(application)[..], &[signed_flags], &counter, &Sha256::digest(data)].concat());
        let signature =
            [&encode_ssh_strings(&[ALGORITHM, &raw_signature.to_bytes()])[..], &[declared_flags], &counter].concat();
        let fields = encode_ssh_strings(&[&self.encode_key_blob(), SIGNATURE_NAMESPACE, b"", b"sha512", &signature]);
        let text = BASE64_STANDARD.encode([b"SSHSIG\0\0\0\x01".to_vec(), fields].concat());
        let lines: Vec<_> = text.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
        format!("-----BEGIN SSH SIGNATURE-----\n{}\n-----END SSH SIGNATURE-----\n", lines.join("\n"))
    }
}

#[test]
fn hardware_key_signature_requires_user_presence() {
    let fixture = DecisionFixture::new();
    let (agent, token) = (&fixture.agent, FakeFidoToken(SigningKey::from_bytes(&[9; 32])));
    fixture.add_approvers(&[("cleo", &token.format_public_key())]);
    for (application, signed_flags, declared_flags, is_valid_signature, status) in [
        ("ssh:", USER_PRESENT, USER_PRESENT, true, 0),
        ("ssh:", USER_PRESENT | USER_VERIFIED, USER_PRESENT | USER_VERIFIED, true, 0),
        ("ssh:", 0, 0, true, 11),
        ("ssh:", 0, USER_PRESENT, false, 11),
        ("ssh:other", USER_PRESENT, USER_PRESENT, false, 11),
    ] {
        let request = agent.find_local_record(&fixture.create_request("Deploy?"));
        let mut record_json = agent.build_record_json(&fixture.ada_key, "answer", &[&request], create_allow_payload());
        record_json["key"] = token.format_public_key().into();
        let json = record_json.to_string();
        let signature = token.sign_message(&json, application, signed_flags, declared_flags);

        // Cross-check this implementation of the specification against OpenSSH.
        agent.write_file("../signature", &signature);
        let mut verify_command = agent.build_command("ssh-keygen");
        verify_command
            .args("-Y verify -f .majordomus/signers -I cleo -n majordomus-approver -s ../signature".split(' '));
        assert_eq!(CliOutput::from_command(verify_command, json.clone()).status == 0, is_valid_signature);

        agent.create_record_ref(
            "decisions",
            &agent.write_record_objects(
                &record_json,
                &compute_record_id(&json, &signature),
                [&json, &signature],
                &[&request],
            ),
        );
        fixture.poll_request(&request.id, status);
    }
}

#[test]
fn unsupported_key_error_names_key_type() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    for (options, expected_type) in [
        ("-t ecdsa -N ''", "ecdsa-sha2-nistp256 (ECDSA)"),
        ("-t ecdsa -b 384 -a 1 -N passphrase", "ecdsa-sha2-nistp384 (ECDSA)"),
        ("-t ecdsa -m PKCS8 -N ''", "ECDSA"),
        ("-t rsa -b 1024 -N ''", "ssh-rsa (RSA)"),
        ("-t rsa -b 1024 -m PEM -N passphrase", "ssh-rsa (RSA)"),
    ] {
        let public_key = fixture
            .agent
            .run_shell(&format!("rm -f ~/other* && ssh-keygen -q {options} -f ~/other && cat ~/other.pub"));
        for (arguments, status) in [
            (format!("decision answer {id} --allow --key ../other"), 10),
            (format!("decision answer {id} --allow --key ../other.pub"), 10),
            ("trust add eve ../other.pub --approver".to_owned(), 2),
            (format!("trust add eve '{public_key}' --approver"), 2),
        ] {
            fixture
                .agent
                .run_cli(&arguments)
                .assert_exit_code(status)
                .assert_output_contains(expected_type)
                .assert_output_contains("ssh-keygen -t ed25519");
        }
        fixture
            .agent
            .with_env("MAJORDOMUS_DEVICE_KEY", "../other")
            .run_cli("device")
            .assert_output_contains(expected_type);
    }
}

#[test]
fn unsupported_approver_line_is_reported_and_other_lines_remain_effective() {
    let fixture = DecisionFixture::new();
    fixture.agent.run_cli("init --personal").assert_exit_code(0);
    fixture.agent.run_shell(
        "ssh-keygen -q -t ecdsa -N '' -f ~/eve
                     echo \"eve namespaces=\\\"majordomus-approver\\\" $(cat ~/eve.pub)\" >>.majordomus/signers
                     echo \"mallory namespaces=\\\"git\\\" $(cat ~/eve.pub)\" >>.majordomus/signers",
    );
    fixture.agent.run_cli("trust list").assert_exit_code(0).assert_output_contains("approver eve is ignored");
    fixture
        .agent
        .try_run_shell("git commit -qam 'List eve' && git push -q")
        .assert_exit_code(0)
        .assert_output_contains("signer_key_unsupported");
    let id = fixture.create_request("Deploy?");
    for (command, status) in [("trust list", 0), ("doctor", 0), (&format!("decision wait {id} --wait 0"), 11)] {
        let output = fixture.agent.run_cli(command).assert_exit_code(status).assert_output_excludes("mallory");
        output
            .assert_output_contains("approver eve is ignored: key type ecdsa-sha2-nistp256")
            .assert_output_contains("ssh-keygen -t ed25519");
    }
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
}
