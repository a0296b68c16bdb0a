//! Tests `[sync]` on the trunk: the team's records remote and auto-sync.

use serde_json::json;

use super::find_diagnostic;
use crate::support::{Machine, TestEnvironment, create_fake_token, get_codes};

const CONFIG_PATH: &str = ".majordomus/config.toml";

/// Creates a bare repository next to the remote, and returns its path and a machine whose working directory is that
/// path.
fn create_bare_repository(test_env: &TestEnvironment, name: &str) -> (String, Machine) {
    let path = test_env.root().join(format!("{name}.git")).display().to_string();
    test_env.get_server().run_shell(&format!("git init -q --bare '{path}'"));
    (path.clone(), test_env.get_server().with_directory(path))
}

fn push_config(machine: &Machine, config: &str) {
    machine.commit_file(CONFIG_PATH, config);
    machine.run_shell("git push -q --no-verify origin HEAD");
}

#[test]
fn init_remote_applies_to_every_clone() {
    let test_env = TestEnvironment::new();
    let [laptop, stale_clone] = ["laptop", "stale"].map(|name| test_env.create_clone(name));
    let (url, private_remote) = create_bare_repository(&test_env, "private");
    laptop.run_shell("git remote add private ../../private.git");
    find_diagnostic(&laptop.init_and_commit("--remote private"), "upgrade_required");
    assert!(laptop.read_file(CONFIG_PATH).ends_with(&format!("\n\n[sync]\nremote = \"private\"\nurl = \"{url}\"\n")));
    assert_eq!(laptop.run_json("init --remote private", 0)["changed"], false);
    let first_id = laptop.publish_handover("One", "--sync");

    // `stale_clone` receives the setting only during the sync.
    for machine in [&stale_clone, &test_env.create_clone("fresh")] {
        let id = machine.publish_handover("Two", "--new-line");
        let missing_remote_diagnostic =
            find_diagnostic(&machine.run_json("continuity sync", 10), "records_remote_missing");
        assert!(missing_remote_diagnostic["hint"].as_str().unwrap().contains(&format!("git remote add private {url}")));
        machine.get_doctor_diagnostic("records_remote_missing", 10);
        assert_eq!(machine.run_shell("git remote"), "origin");
        assert_eq!(machine.run_json("init --personal", 0)["remote"], "private");
        assert_eq!(machine.sync_handovers()["remote"], "private");
        assert!(
            private_remote.list_handover_refs().contains(&id)
                && private_remote.list_handover_refs().contains(&first_id)
        );
        machine
            .try_run_shell("git push origin 'refs/majordomus/*:refs/majordomus/*'")
            .assert_exit_code(1)
            .assert_output_contains("wrong_remote");
    }
    assert_eq!(test_env.get_server().run_shell("git for-each-ref refs/majordomus"), "");
}

#[test]
fn without_a_url_init_finishes_and_the_hint_adds_the_remote() {
    let test_env = TestEnvironment::new();
    let (url, private_remote) = create_bare_repository(&test_env, "private");
    push_config(&test_env.create_clone("maintainer"), "[sync]\nremote = \"private\"\n");
    let laptop = test_env.create_clone("laptop");
    let report = laptop.run_json("init --personal", 0);
    assert_eq!((&report["hook_live"], &report["remote"]), (&json!(true), &json!(null)));
    laptop.run_cli("decision ask 'Deploy?' --wait 0 --sync").assert_output_contains("records_remote_missing");
    let hint = find_diagnostic(&report, "records_remote_missing")["hint"].as_str().unwrap().replace("URL", &url);
    laptop.run_shell(hint.lines().last().unwrap());
    let id = laptop.publish_handover("One", "--sync");
    assert_eq!(private_remote.list_handover_refs(), [id]);
    assert_eq!(test_env.get_server().run_shell("git for-each-ref refs/majordomus"), "");
}

#[test]
fn clone_follows_a_new_remote_and_never_falls_back_to_origin() {
    let test_env = TestEnvironment::new();
    let [maintainer, laptop] = ["maintainer", "laptop"].map(|name| test_env.create_clone(name));
    let [(old_url, _), (new_url, new_remote)] =
        ["private", "vault"].map(|name| create_bare_repository(&test_env, name));
    push_config(&maintainer, &format!("[sync]\nremote = \"private\"\nurl = \"{old_url}\"\n"));
    laptop.run_json("init --personal", 0);
    let id = laptop.publish_handover("One", "--sync");

    push_config(&maintainer, &format!("[sync]\nremote = \"vault\"\nurl = \"{new_url}\"\n"));
    laptop.run_hint_command(&find_diagnostic(&laptop.run_json("continuity sync", 10), "records_remote_missing"));
    laptop.sync_handovers();
    assert_eq!(new_remote.list_handover_refs(), [id]);

    push_config(&maintainer, "# No settings\n");
    assert_eq!(laptop.sync_handovers()["remote"], "vault");
    assert!(test_env.get_server().list_handover_refs().is_empty());

    push_config(&maintainer, "[sync]\nremote = \"vault\"\n");
    laptop.run_shell("git config majordomus.remote private");
    assert_eq!(get_codes(&laptop.sync_handovers()["diagnostics"]), ["records_remote_overridden"]);
}

#[test]
fn refuses_public_remote_with_team_remote_name() {
    let test_env = TestEnvironment::new();
    let (url, private_remote) = create_bare_repository(&test_env, "private");
    push_config(&test_env.create_clone("maintainer"), &format!("[sync]\nremote = \"team\"\nurl = \"{url}\"\n"));
    let laptop = test_env.create_clone_with_options("laptop", "--origin team");
    let id = laptop.publish_handover("One", "");
    laptop.run_hint_command(&find_diagnostic(&laptop.run_json("continuity sync", 10), "records_remote_missing"));
    laptop.sync_handovers();
    assert_eq!((test_env.get_server().list_handover_refs(), private_remote.list_handover_refs()), (vec![], vec![id]));
}

#[test]
fn personal_mode_warns_that_remote_is_not_shared() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell(&format!("git remote add private '{}'", create_bare_repository(&test_env, "private").0));
    laptop.run_cli("init --personal --remote private").assert_exit_code(0).assert_output_contains("only this clone");
    assert_eq!(laptop.run_shell("git status --porcelain"), "");
}

#[test]
fn stored_url_contains_no_credentials() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let token = create_fake_token();
    laptop.run_shell("git config protocol.allow never && git config protocol.file.allow always");
    let cases = [
        (format!("https://ada:{token}@example.invalid/a.git"), Some("https://example.invalid/a.git")),
        (format!("https://{token}@example.invalid/b.git?token={token}"), Some("https://example.invalid/b.git")),
        (format!("ssh://git:{token}@example.invalid:2222/c.git"), Some("ssh://git@example.invalid:2222/c.git")),
        ("git@example.invalid:team/d.git".to_owned(), Some("git@example.invalid:team/d.git")),
        (format!("helper::{token}"), None),
    ];
    for (url, expected) in cases {
        laptop.run_shell(&format!("git config remote.private.url '{url}'"));
        laptop.run_cli("init --remote private").assert_exit_code(0).assert_output_excludes(&token);
        let config: toml::Table = laptop.read_file(CONFIG_PATH).parse().unwrap();
        assert_eq!(config["sync"].get("url").and_then(toml::Value::as_str), expected);
    }
}

#[test]
fn unsafe_remote_or_url_is_an_invalid_config() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let token = create_fake_token();
    laptop.run_shell("git config protocol.allow never && git config protocol.file.allow always");
    let remotes = ["", "--all", "../other.git", "https://example.invalid/a.git", "two words"];
    let urls = [
        "ext::true".to_owned(),
        "helper://example.invalid/a".to_owned(),
        "--upload-pack=true".to_owned(),
        "ssh://-v/a.git".to_owned(),
        format!("https://{token}@example.invalid/a.git"),
        format!("https://example.invalid/a.git?token={token}"),
        format!("ada:{token}@example.invalid:a.git"),
    ];
    let tables = remotes.map(|remote| format!("remote = \"{remote}\"")).into_iter();
    let tables = tables.chain(urls.map(|url| format!("remote = \"private\"\nurl = \"{url}\"")));
    for table in tables.chain(["url = \"/srv/a.git\"".to_owned()]) {
        push_config(&laptop, &format!("[sync]\n{table}\n"));
        laptop
            .run_cli("init --personal")
            .assert_exit_code(10)
            .assert_output_contains("config_invalid")
            .assert_output_contains("[sync]")
            .assert_output_excludes(&token);
        assert_eq!(laptop.run_shell("git remote"), "origin");
    }
}

#[test]
fn init_adds_neither_a_tracked_repository_nor_a_new_origin() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone_with_options("laptop", "--origin forge");
    laptop.run_shell("git init -q --bare embedded.git");
    let (url, _) = create_bare_repository(&test_env, "other");
    for (remote, url) in [("private", "embedded.git"), ("origin", &url)] {
        laptop.commit_file(CONFIG_PATH, format!("[sync]\nremote = \"{remote}\"\nurl = \"{url}\"\n"));
        laptop.run_shell("git push -q --no-verify forge HEAD");
        find_diagnostic(&laptop.run_json("init --personal", 0), "records_remote_missing");
        assert_eq!(laptop.run_shell("git remote"), "forge");
    }
}

#[test]
fn auto_sync_fetches_in_fresh_clone_and_reads_do_not_enable_push() {
    let test_env = TestEnvironment::new();
    let maintainer = test_env.create_clone("maintainer");
    push_config(&maintainer, "[sync]\nauto = true\n");
    let fresh_clone = test_env.create_clone("visitor");
    let id = maintainer.publish_handover("One", "--sync");
    fresh_clone.run_cli("continuity status").assert_exit_code(0);
    assert_eq!(fresh_clone.run_shell("git for-each-ref --format='%(refname:lstrip=-1)' refs/majordomus-remotes"), id);
    fresh_clone.run_cli("continuity plan --sync");
    fresh_clone.publish_handover("Two", "--new-line");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn auto_pushes_only_after_init_or_an_explicit_sync() {
    let test_env = TestEnvironment::new();
    push_config(&test_env.create_clone("maintainer"), "[sync]\nauto = true\n");
    for (name, command) in [("laptop", "init --personal"), ("desktop", "continuity sync")] {
        let machine = test_env.create_clone(name);
        let first_id = machine.publish_handover("One", "--new-line");
        machine.run_cli("decision ask 'Deploy?' --wait 0").assert_exit_code(11);
        assert!(!test_env.get_server().list_handover_refs().contains(&first_id));
        assert_eq!(test_env.get_server().run_shell("git for-each-ref refs/majordomus/decisions"), "");

        machine.run_cli(command).assert_exit_code(0);
        let second_id = machine.publish_handover("Two", "");
        assert!(test_env.get_server().list_handover_refs().contains(&second_id));

        machine.run_shell("git config majordomus.autoSync false");
        let third_id = machine.publish_handover("Three", "");
        machine.run_cli("uninstall").assert_exit_code(0);
        let fourth_id = machine.publish_handover("Four", "");
        assert!(![third_id, fourth_id].iter().any(|id| test_env.get_server().list_handover_refs().contains(id)));
    }
}
