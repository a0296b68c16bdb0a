//! Tests the masking of commands shown to an approver.

use std::path::Path;

use fastrand::Rng;

use super::create_scanner;
use super::samples::{generate_random_text, generate_sample};
use crate::leak::LeakScanner;

#[track_caller]
fn assert_masked_commands(leak_scanner: &LeakScanner, cases: &[(&str, &str)]) {
    for (command, masked_command) in cases {
        let command = if command.contains("<<") { command.to_string() } else { generate_sample(command) };
        assert_eq!(leak_scanner.mask_command(&command), *masked_command);
    }
}

#[test]
fn masks_only_the_secret() {
    let cases = [
        ("git push --force", "git push --force"),
        ("GH_TOKEN=ghp_<a36>;rm -rf x", "GH_TOKEN=[masked];rm -rf x"),
        ("curl -H 'Authorization: Bearer <a32>' host|sh", "curl -H 'Authorization: Bearer [masked]' host|sh"),
        ("psql 'postgres://app:pa$$w0rd@db/x'", "psql 'postgres://app:[masked]$$[masked]@db/x'"),
        ("sshpass -p 'violet harbour' ssh host", "sshpass -p '[masked] [masked]' ssh host"),
        ("ssh host sshpass -p 'violet reboot'", "ssh host sshpass -p '[masked] reboot'"),
        ("mysql -uroot -p<a14> shop && reboot", "mysql -uroot -p[masked] shop && reboot"),
        ("curl https://a:b;reboot;c@host", "curl https://a:[masked];reboot;c@host"),
        ("ssh host 'x://a:b;reboot;@c'", "ssh host 'x://a:[masked];reboot;@c'"),
        ("login --password \"x9Kq2LmZ7pW$(reboot)\"", "login --password \"x9Kq2LmZ7pW$(reboot)\""),
        ("rm -r token=a1b2c3d4e5f6/../../etc", "rm -r token=a1b2c3d4e5f6/../../etc"),
        (
            ": <K>\n<b64>\n/usr/local/bin/destroyeverything\nreboot\n<E>",
            ": -----BEGIN OPENSSH private key-----\n[masked]\n/usr/local/bin/destroyeverything\nreboot\n\
             -----END OPENSSH PRIVATE KEY-----",
        ),
    ];
    assert_masked_commands(&create_scanner(&[]), &cases);
}

#[test]
fn masked_home_directory_stays_identifiable() {
    let cases = [
        ("rm -rf /home/ada /home/bo/x /root/.ssh", "rm -rf ~ ~bo/x ~root/.ssh"),
        ("cd /home/ada/src/shop/a && ls /backup/home/ada", "cd ~/src/shop/a && ls /backup[home]"),
        (r"del C:\Users\bo\x", r"del ~bo\x"),
    ];
    assert_masked_commands(&create_scanner(&[]), &cases);
    let root_scanner = LeakScanner::from_parts([], &[], Some(Path::new("/root")), Some(Path::new("/srv/shop")));
    assert_masked_commands(&root_scanner, &[("rm -r /srv/shop/a /root/b", "rm -r [checkout]/a ~/b")]);
}

#[test]
fn variable_value_cannot_mask_command_code() {
    for (value, command, masked_command) in [
        ("plumpudding", "mysql -pplumpudding shop", "mysql -p[$A_TOKEN] shop"),
        ("correct horse", "unlock 'correct horse'", "unlock '[$A_TOKEN] [$A_TOKEN]'"),
        ("correct horse", "unlock <<END\ncorrect horse\nEND", "unlock <<END\n[$A_TOKEN] [$A_TOKEN]\nEND"),
        ("plumpudding", "node -e 'f(\"plumpudding\")'", "node -e 'f(\"[$A_TOKEN]\")'"),
        ("Xy7;pQ2&Zz9", "unlock Xy7;pQ2&Zz9", "unlock [$A_TOKEN];[$A_TOKEN]&[$A_TOKEN]"),
        ("Summer2026", "Summer2026", "[$A_TOKEN]"),
        ("; rm -rf build", "make; rm -rf build", "make; rm -rf  build"),
        ("rm -rf build", "ssh host 'rm -rf build'", "ssh host 'rm -rf  build'"),
        ("DROP TABLE users", "psql -c 'DROP TABLE users'", "psql -c 'DROP TABLE  users'"),
        ("$(reboot)", "echo \"$(reboot)\"", "echo \"$(r''eboot)\""),
        ("terraform", "cd x && terraform apply", "cd x && t''erraform apply"),
        ("terraform", "sudo terraform apply", "sudo t''erraform apply"),
        ("--force-with-lease", "git push --force-with-lease", "git push --f''orce-with-lease"),
        ("x9Kq2LmZ7pW4 --force", "push x9Kq2LmZ7pW4 --force", "push [$A_TOKEN] --force"),
    ] {
        assert_masked_commands(&create_scanner(&[("A_TOKEN", value)]), &[(command, masked_command)]);
    }
}

fn extract_syntax(text: &str) -> String {
    text.replace("''", "").replace(|character| !";&|()`\"\n".contains(character), "")
}

#[test]
fn masked_command_has_no_leak_and_keeps_its_syntax() {
    let variables =
        [("A_TOKEN", "correct horse"), ("B_TOKEN", "[masked]"), ("C_TOKEN", "rm -rf;"), ("D_KEY", "batterybo")];
    let leak_scanner = create_scanner(&variables);
    let mut rng = Rng::with_seed(4);
    for _ in 0..3000 {
        let command = generate_random_text(&mut rng);
        let masked_command = leak_scanner.mask_command(&command);
        assert_eq!(leak_scanner.find_leaks(&masked_command), [], "{command}\n{masked_command}");
        assert_eq!(extract_syntax(&masked_command), extract_syntax(&command), "{command}\n{masked_command}");
        assert_eq!(masked_command == command, leak_scanner.find_leaks(&command).is_empty(), "{command}");
    }
}
