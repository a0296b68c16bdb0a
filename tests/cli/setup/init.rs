//! Tests `init` in a clone: project files, record fetching and options.

use super::find_diagnostic;
use crate::support::{TestEnvironment, get_codes};

#[test]
fn prints_steps_and_commit_commands() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let output = laptop.run_cli("init --name laptop").assert_exit_code(0);
    let root = laptop.run_shell("git rev-parse HEAD");
    let fingerprint = laptop.run_json("device", 0)["fingerprint"].as_str().unwrap().to_owned();
    insta::assert_snapshot!(output.to_string().replace(&fingerprint, "KEY").replace(&root[..12], "ROOT"), @r"
    exit 0
    --- stdout
    ok      trunk      refs/remotes/origin/main
    done    key        KEY
    done    trust      this device is laptop in .majordomus/signers
    done    identity   ROOT, in .majordomus/config.toml
    done    fetch      `git pull` brings the records on origin
    done    hook       pre-push runs from .git/hooks/pre-push

    Commit .majordomus/config.toml and .majordomus/signers; only what is on the trunk counts:
        git add .majordomus
        git commit -m 'Set up git majordomus' .majordomus
        git push origin HEAD

    Whoever can read origin can read the records that are synced to it.
    ");
    assert!(laptop.read_file(".majordomus/config.toml").contains(&format!("repository = \"{root}\"")));
    assert!(laptop.read_file(".majordomus/signers").contains(&laptop.get_device_key().public_key));
    assert_eq!(laptop.run_shell("git status --porcelain"), "?? .majordomus/");
}

#[test]
fn init_is_idempotent() {
    for options in ["", "--personal", "--auto-sync --remote origin --name laptop"] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_clone("laptop");
        assert_eq!(laptop.run_json(&format!("init {options}"), 0)["changed"], true);
        let initial_files = laptop.snapshot_directory("..");
        assert_eq!(laptop.run_json(&format!("init {options}"), 0)["changed"], false, "{options}");
        assert_eq!(laptop.snapshot_directory(".."), initial_files, "{options}");
    }
}

#[test]
fn concurrent_runs_apply_changes_once() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| laptop.run_cli("init").assert_exit_code(0))));
    assert_eq!(laptop.read_file(".majordomus/signers").lines().count(), 1);
    assert_eq!(laptop.run_shell("git config --get-all remote.origin.fetch").lines().count(), 3);
}

#[test]
fn git_pull_fetches_handovers_and_git_push_still_pushes_branch() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    let desktop = test_env.create_clone("desktop");
    desktop.init_and_commit("");
    laptop.run_shell("git pull -q");
    laptop.commit_file("work.txt", "half");
    laptop.run_shell("git push -q");
    laptop.publish_handover("Finish the work.", "--sync");
    let pending_id = desktop.publish_handover("Something else.", "--new-line");

    desktop.run_shell("git pull -q --prune");
    assert_eq!(desktop.read_file("work.txt"), "half");
    assert!(desktop.list_handover_refs().contains(&pending_id));
    desktop
        .run_cli(&format!("continuity resume {}", laptop.list_handover_refs()[0]))
        .assert_exit_code(0)
        .assert_output_contains("Finish the work.");
    // Both machines have the same host name.
    let signers = desktop.read_file(".majordomus/signers");
    let names: Vec<_> = signers.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names[1], format!("{}-2", names[0]));
}

#[test]
fn records_created_before_init_stay_valid() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("Early.", "");
    laptop.init_and_commit("");
    laptop.run_cli(&format!("continuity show {id}")).assert_exit_code(0).assert_output_contains("Early.");
}

#[test]
fn personal_mode_does_not_modify_worktree() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let report = laptop.run_json("init --personal --name 'my laptop'", 0);
    assert_eq!(laptop.run_shell("git status --porcelain --ignored"), "");
    laptop.assert_pre_push_gate_active();

    let desktop = test_env.create_clone("desktop");
    desktop.run_shell(report["trust_command"].as_str().unwrap());
    desktop.run_cli("trust list").assert_exit_code(0).assert_output_contains("my laptop");
    assert_eq!(desktop.run_shell("git status --porcelain"), "");
    laptop
        .run_cli("continuity publish -m notes --sync")
        .assert_exit_code(0)
        .assert_output_contains("nothing to do if it has run this");
}

#[test]
fn pushes_records_only_to_configured_remote() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.run_shell("git init -q --bare ../private.git && git remote add private ../private.git");
    laptop
        .run_cli("init --remote private --auto-sync")
        .assert_exit_code(0)
        .assert_output_contains("Whoever can read private");
    let id = laptop.publish_handover("Keep it quiet.", "");
    assert!(laptop.run_shell("git ls-remote private").contains(&id));
    assert_eq!(laptop.run_shell("git ls-remote origin 'refs/majordomus/*'"), "");
    assert_eq!(laptop.run_shell("git config --get-all remote.origin.fetch"), "+refs/heads/*:refs/remotes/origin/*");
    assert_eq!(laptop.run_json("init", 0)["changed"], false);
    laptop.assert_doctor_passes();
}

#[test]
fn refused_init_writes_nothing() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let config = laptop.read_file(".git/config");
    let output = laptop.run_cli("init --remote https://ada:hunter22@example.invalid/x.git");
    output.assert_exit_code(10).assert_output_contains("git remote add").assert_output_excludes("hunter22");
    laptop.run_cli("init --server").assert_exit_code(10).assert_output_contains("not bare");
    laptop.run_cli("init --server --personal").assert_exit_code(2);
    laptop.run_cli("init --remote origin --name '#1'").assert_exit_code(2).assert_output_contains("name");
    laptop
        .with_fake_git_version("2.38.5")
        .run_cli("init")
        .assert_exit_code(10)
        .assert_output_contains("git 2.38 is too old");
    laptop.write_file(".majordomus/config.toml", "[scan]\nexlude = []\n");
    laptop.run_cli("init").assert_exit_code(10).assert_output_contains("exlude");
    laptop.run_shell("rm -r .majordomus && mkdir ../elsewhere && ln -s ../elsewhere .majordomus");
    laptop.run_cli("init").assert_exit_code(10).assert_output_contains("symbolic link");
    assert_eq!(laptop.snapshot_directory("../elsewhere") + &laptop.snapshot_directory(".git/hooks"), "");
    assert_eq!(laptop.read_file(".git/config"), config);

    test_env.get_server().run_cli("init").assert_exit_code(10).assert_output_contains("--server");
    test_env
        .create_machine("nowhere")
        .run_cli("init")
        .assert_output_contains("not")
        .assert_output_contains("repository");
}

#[test]
fn preserves_content_and_line_endings_of_crlf_files_with_bom() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let existing_signer =
        format!("desktop namespaces=\"majordomus-device\" {}", laptop.generate_key("other").public_key);
    let settings = "# Ours.\r\n\r\n[scan]\r\nexclude = [\"vendor/**\"]\r\n";
    laptop.write_file(".majordomus/config.toml", format!("\u{feff}{settings}"));
    laptop.write_file(".majordomus/signers", format!("\u{feff}# The team.\r\n\r\n{existing_signer}"));
    laptop.init_and_commit("--name laptop");

    let (config, signers) = (laptop.read_file(".majordomus/config.toml"), laptop.read_file(".majordomus/signers"));
    assert!(config.ends_with(settings) && config.contains("repository = "), "{config:?}");
    assert!(signers.contains(&format!("# The team.\r\n\r\n{existing_signer}\r\nlaptop ")), "{signers:?}");
    assert!(!(config + &signers).replace("\r\n", "").contains(['\n', '\u{feff}']));
    assert_eq!(laptop.run_json("init", 0)["commands"], serde_json::json!([]));
    laptop.assert_doctor_passes();
}

#[test]
fn works_from_subdirectory_of_linked_worktree() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git worktree add -q ../linked -b topic && mkdir ../linked/deep");
    let linked_worktree = laptop.with_directory("../linked");
    linked_worktree.write_file("staged.txt", "not ours");
    linked_worktree.run_shell("git add staged.txt");
    linked_worktree.with_directory("deep").init_and_commit("");
    assert_eq!(
        linked_worktree.run_shell("git show --format= --name-only"),
        ".majordomus/config.toml\n.majordomus/signers"
    );
    assert_eq!(laptop.run_shell("git status --porcelain"), "");
    linked_worktree.assert_pre_push_gate_active();
    laptop.assert_pre_push_gate_active();
}

#[test]
fn shallow_and_partial_clones_get_no_refspec_and_still_sync() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("more.txt", "history");
    laptop.run_shell("git push -q");
    let pre_init_clone = test_env.create_clone_with_options("early", "--depth 1");
    pre_init_clone.run_cli("init").assert_exit_code(10).assert_output_contains("shallow");
    assert_eq!(pre_init_clone.run_shell("git status --porcelain"), "");

    laptop.init_and_commit("");
    laptop.publish_handover("First.", "");
    laptop.publish_handover("Second.", "--sync");
    for (kind, options) in [("shallow", "--depth 1"), ("partial", "--filter=blob:none")] {
        let clone = test_env.create_clone_with_options(kind, options);
        clone.run_cli("init --personal").assert_exit_code(0).assert_output_contains(&format!("this clone is {kind}"));
        assert!(!clone.run_shell("git config --get-all remote.origin.fetch").contains("majordomus"));
        clone.run_cli("continuity resume --sync").assert_exit_code(0).assert_output_contains("Second.");
        clone.run_cli("doctor").assert_exit_code(0);
        clone.assert_pre_push_gate_active();
    }
}

#[test]
fn queries_remote_for_unknown_trunk() {
    let test_env = TestEnvironment::with_init_options("");
    test_env.get_server().run_shell("git branch -m main stable && git branch topic stable");
    let laptop = test_env.create_clone_with_options("laptop", "--single-branch --branch topic");
    assert_eq!(laptop.run_json("init", 0)["trunk"], "refs/remotes/origin/stable");
}

#[test]
fn works_before_the_first_commit_and_without_a_remote() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    laptop.run_shell("git init -q");
    let report = laptop.init_and_commit("");
    assert!(report["repository"].is_null());
    assert_eq!(get_codes(&report["diagnostics"]), ["remote_unknown"]);
    laptop.run_shell("git init -q --bare ../remote.git && git remote add origin ../remote.git");
    assert_eq!(laptop.init_and_commit("")["repository"], laptop.run_shell("git rev-parse HEAD~"));
    laptop.assert_doctor_passes();
}

#[test]
fn works_with_unreachable_remote() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git remote set-head origin --delete && git remote set-url origin ../gone.git");
    let report = laptop.run_json("init", 0);
    assert_eq!(find_diagnostic(&report, "remote_unreachable")["severity"], "warning");
    assert_eq!(report["hook_live"], true);
}

#[test]
fn writes_no_file_that_conflicts_with_trunk() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    laptop.init_and_commit("");
    desktop.run_shell("git fetch -q");
    find_diagnostic(&desktop.run_json("init", 0), "checkout_behind");
    desktop.run_shell("git pull -q");
    desktop.init_and_commit("");
    desktop.assert_doctor_passes();
}

#[test]
fn works_with_sha256() {
    let test_env = TestEnvironment::with_init_options("--object-format=sha256");
    let laptop = test_env.create_clone("laptop");
    assert_eq!(laptop.init_and_commit("")["repository"].as_str().unwrap().len(), 64);
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
}
