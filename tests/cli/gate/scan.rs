//! Tests that the push scan accepts existing findings and rejects new ones.

use super::{CLEAN_SCRIPT, build_pager_script, install_gate_hook, install_gate_hooks};
use crate::support::{Machine, TestEnvironment, create_fake_token};

const NEW_FINDINGS: &str = "new_findings";

/// Creates a clone with both hooks installed, whose trunk has settings and one existing finding in `old.sh`.
pub fn create_clone_with_finding(test_env: &TestEnvironment) -> Machine {
    let laptop = test_env.create_clone("laptop");
    laptop.write_file(".majordomus/config.toml", "");
    laptop.commit_file("old.sh", build_pager_script(&["a"]));
    laptop.run_shell("git push -q");
    install_gate_hooks(test_env, &[&laptop]);
    laptop
}

#[test]
fn accepts_existing_finding_and_reports_only_new_finding() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("old.sh", format!("{}echo more\n", build_pager_script(&["a"])));
    laptop.assert_push_accepted("");

    laptop.commit_file("old.sh", build_pager_script(&["b", "a"]));
    laptop
        .assert_push_rejected("", NEW_FINDINGS)
        .assert_output_contains("old.sh:9:1")
        .assert_output_contains("less b")
        .assert_output_excludes("less a")
        .assert_output_contains("2 pager findings, and may have 1");
    laptop.commit_file("old.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("");
    laptop.commit_file("old.sh", build_pager_script(&["a"]));
    laptop.assert_push_rejected("", NEW_FINDINGS);
}

#[test]
fn scans_pushed_commit_instead_of_working_tree() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.write_file("new.sh", CLEAN_SCRIPT);
    laptop.assert_push_rejected("", NEW_FINDINGS);
    laptop.commit_file("new.sh", CLEAN_SCRIPT);
    laptop.write_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_accepted("");
}

#[test]
fn new_branches_and_tags_are_checked_for_added_findings() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    let commit_with_finding = laptop.run_shell("git rev-parse HEAD");
    laptop.commit_file("old.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("");
    laptop.run_shell(&format!("git tag -am Old v0 {commit_with_finding} && git switch -qc fix {commit_with_finding}"));
    laptop.assert_push_accepted("origin v0");
    laptop.commit_file("notes.md", "text");
    laptop.assert_push_accepted("origin fix");

    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.run_shell(
        "git tag light && git tag -am Inner inner && git -c advice.nestedTag=false tag -am Outer outer inner",
    );
    for refspec in ["HEAD:refs/heads/other", "light", "inner", "outer", "HEAD~0:refs/tags/typed"] {
        laptop
            .assert_push_rejected(&format!("origin {refspec}"), NEW_FINDINGS)
            .assert_output_contains("new.sh")
            .assert_output_excludes("old.sh");
    }
    laptop.run_shell("git tag blob HEAD:README.md && git tag tree HEAD~^{tree}");
    laptop.assert_push_accepted("origin blob tree");
    laptop.assert_push_accepted("origin :fix :v0 :blob");
}

#[test]
fn new_branch_can_copy_trunk_files_without_history() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.run_shell("git switch -qc backport main~ && git checkout -q main -- old.sh && git commit -qm Backport");
    laptop.assert_push_accepted("origin backport");
    laptop.run_shell("git checkout -q --orphan squashed main");
    laptop.commit_file("old.sh", build_pager_script(&["b"]));
    laptop.assert_push_accepted("origin squashed");
    for checkout_arguments in ["--orphan worse main", "-b worse-backport main~"] {
        laptop.run_shell(&format!("git checkout -q {checkout_arguments}"));
        laptop.commit_file("old.sh", build_pager_script(&["a", "b"]));
        laptop.assert_push_rejected("origin HEAD", NEW_FINDINGS);
    }
}

#[test]
fn existing_findings_carry_over_to_rename_but_not_copy() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.run_shell("mkdir bin && git mv old.sh bin/moved.sh && git commit -qm Move");
    laptop.assert_push_accepted("");
    laptop.run_shell("git rm -q bin/moved.sh");
    laptop.commit_file("edited.sh", format!("{}echo more\n", build_pager_script(&["a"])));
    laptop.assert_push_accepted("");

    for change in [
        "cp edited.sh copy.sh",
        "cp edited.sh one.sh && mv edited.sh two.sh",
        "echo 'less b' >>edited.sh && mv edited.sh grown.sh",
        "rm edited.sh && echo 'less z' >unrelated.sh",
    ] {
        laptop
            .run_shell(&format!("git reset -q --hard origin/main && {change} && git add -A && git commit -qm Change"));
        laptop.assert_push_rejected("", NEW_FINDINGS);
    }
}

#[test]
fn findings_are_new_when_file_becomes_script() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("notes.txt", build_pager_script(&["a"]));
    laptop.assert_push_accepted("");
    for change in ["mv notes.txt notes.sh", "chmod +x notes.txt"] {
        laptop
            .run_shell(&format!("git reset -q --hard origin/main && {change} && git add -A && git commit -qm Change"));
        laptop.assert_push_rejected("", NEW_FINDINGS);
    }
}

/// Creates branches `feature` and `main` that each add a finding to `old.sh` and a new script, then installs the hooks.
fn create_diverged_branches(test_env: &TestEnvironment) -> Machine {
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("old.sh", build_pager_script(&["a"]));
    laptop.run_shell("git switch -qc feature");
    laptop.write_file("feature.sh", "less f\n");
    laptop.commit_file("old.sh", build_pager_script(&["a", "b"]));
    laptop.run_shell("git switch -q main");
    laptop.write_file("main.sh", "less m\n");
    laptop.commit_file("old.sh", build_pager_script(&["a"]).replace("echo one", "less c"));
    laptop.run_shell("git push -q origin main feature");
    install_gate_hooks(test_env, &[&laptop]);
    laptop
}

#[test]
fn merge_inherits_only_findings_already_on_receiver() {
    let test_env = TestEnvironment::new();
    let laptop = create_diverged_branches(&test_env);
    laptop.run_shell("git merge -q --no-commit feature");
    laptop.commit_file("feature.sh", "less f\nless added\n");
    laptop.assert_push_rejected("", NEW_FINDINGS).assert_output_contains("less added").assert_output_excludes("old.sh");

    laptop.run_shell("git reset -q --hard origin/main && git merge -q feature");
    laptop.assert_push_accepted("origin HEAD:refs/heads/merged");
    laptop.assert_push_accepted("origin :merged");
    laptop.assert_push_accepted("origin main");
    laptop.assert_push_accepted("origin main:feature");
}

#[test]
fn rebase_inherits_findings_of_both_branches() {
    let test_env = TestEnvironment::new();
    let laptop = create_diverged_branches(&test_env);
    laptop.run_shell("git switch -q feature && git rebase -q main");
    laptop.assert_push_accepted("--force origin feature");
    laptop.run_shell("echo 'less g' >>feature.sh && git commit -qa --amend -m Amend");
    laptop
        .assert_push_rejected("--force origin feature", NEW_FINDINGS)
        .assert_output_contains("feature.sh")
        .assert_output_excludes("old.sh");
}

#[test]
fn force_push_to_ancestor_cannot_reintroduce_fixed_finding() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.run_shell("git switch -qc feature");
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.write_file("old.sh", CLEAN_SCRIPT);
    laptop.commit_file("new.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("origin feature");
    laptop.assert_push_rejected("--force origin HEAD~:feature", NEW_FINDINGS).assert_output_contains("new.sh");
    laptop.assert_push_accepted("--force origin main:feature");
    laptop.assert_push_accepted("origin HEAD:main");
    laptop.assert_push_rejected("--force origin main", NEW_FINDINGS).assert_output_contains("old.sh");
}

#[test]
fn merging_old_branch_cannot_reintroduce_fixed_finding() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.run_shell("git switch -qc stale");
    laptop.commit_file("notes.md", "text");
    laptop.run_shell("git switch -q main");
    laptop.commit_file("old.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("origin main stale");
    laptop.run_shell("git merge -q --no-commit stale");
    laptop.commit_file("old.sh", build_pager_script(&["a"]));
    laptop.assert_push_rejected("", NEW_FINDINGS);
}

#[test]
fn unscanned_refs_are_not_used_as_bases() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_accepted("origin HEAD:refs/drafts/one HEAD:refs/remotes/origin/two");
    laptop.assert_push_rejected("origin HEAD:refs/heads/feature", NEW_FINDINGS);
    laptop.assert_push_rejected("origin main", NEW_FINDINGS);
    laptop.assert_push_accepted("origin :refs/drafts/one :refs/remotes/origin/two");
    laptop.commit_file("notes.md", "text");
    laptop.assert_push_rejected("origin HEAD:refs/heads/feature", NEW_FINDINGS);
}

#[test]
fn push_cannot_disable_its_own_scan() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    for (path, content) in [
        (".majordomus/config.toml", "[scan]\ndisable = ['pager']\n"),
        (".majordomus/config.toml", "[scan]\nexclude = ['*.sh']\n"),
        (".majordomus/baseline.txt", "new.sh:pager:1\n"),
    ] {
        laptop.run_shell("git reset -q --hard origin/main");
        laptop.write_file(path, content);
        laptop.commit_file("new.sh", build_pager_script(&["a"]));
        laptop.assert_push_rejected("origin main", NEW_FINDINGS);
        laptop.assert_push_rejected("origin main:refs/heads/feature", NEW_FINDINGS);
    }
    laptop.run_shell("git rm -q new.sh && git commit -qm 'Only the baseline'");
    laptop.assert_push_accepted("");
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_accepted("");
    laptop.commit_file("new.sh", build_pager_script(&["a", "b"]));
    laptop.assert_push_rejected("", NEW_FINDINGS);
}

#[test]
fn scan_ignores_replacement_refs() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    let clean_commit = laptop.commit_file("new.sh", CLEAN_SCRIPT);
    let commit_with_finding = laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.run_shell(&format!("git replace {commit_with_finding} {clean_commit}"));
    laptop.assert_push_accepted("origin 'refs/replace/*'");
    laptop.assert_push_rejected("origin main", NEW_FINDINGS);
}

#[test]
fn pushed_settings_apply_only_if_trunk_has_none() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    install_gate_hooks(&test_env, &[&laptop]);
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_rejected("", NEW_FINDINGS).assert_output_contains("--write-baseline");
    laptop.commit_file(".majordomus/baseline.txt", "new.sh:pager:1\n");
    laptop.assert_push_accepted("");
    laptop.commit_file("new.sh", build_pager_script(&["a", "b"]));
    laptop.assert_push_rejected("", NEW_FINDINGS).assert_output_excludes("--write-baseline");
}

#[test]
fn scans_each_pushed_ref_and_reports_shared_finding_once() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.run_shell("git switch -qc lower");
    laptop.commit_file("lower.sh", "less l\n");
    laptop.run_shell("git branch duplicate && git switch -qc upper && git rm -q lower.sh");
    laptop.commit_file("upper.sh", "read -r answer </dev/tty\n");
    let stderr = laptop
        .assert_push_rejected("origin upper duplicate lower", NEW_FINDINGS)
        .assert_output_contains("upper.sh")
        .stderr;
    assert_eq!(stderr.matches("lower.sh would have").count(), 1, "{stderr}");
}

#[test]
fn a_new_waiver_is_printed_once() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    let waived_script = format!("{CLEAN_SCRIPT}less a # majordomus: allow pager -- a person reads this\n");
    laptop.commit_file("new.sh", &waived_script);
    let stderr = laptop.try_run_shell("git push -q").assert_exit_code(0).stderr;
    assert_eq!(stderr.matches("new waiver: new.sh:9 allows pager -- a person reads this").count(), 2, "{stderr}");
    laptop.run_shell("git rm -q new.sh");
    laptop.commit_file("moved.sh", format!("{waived_script}echo more\n"));
    laptop.assert_push_accepted("");
}

fn set_scan_mode(test_env: &TestEnvironment, laptop: &Machine, mode: &str) {
    for machine in [laptop, &test_env.get_server()] {
        machine.run_shell(&format!("git config majordomus.scan {mode}"));
    }
}

#[test]
fn receiver_can_set_scan_mode_to_warn_or_off() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.run_shell("git config majordomus.scan off");
    laptop
        .try_run_shell("git -c majordomus.scan=off push -q")
        .assert_exit_code(1)
        .assert_output_contains("remote: error[new_findings]");
    set_scan_mode(&test_env, &laptop, "sometimes");
    laptop.assert_push_rejected("", "majordomus.scan in git config: expected enforce, warn or off");
    set_scan_mode(&test_env, &laptop, "Warn");
    laptop
        .try_run_shell("git push -q")
        .assert_exit_code(0)
        .assert_output_contains("remote: warning[new_findings]")
        .assert_output_excludes("refused");
    set_scan_mode(&test_env, &laptop, "off");
    laptop.commit_file("new.sh", build_pager_script(&["a", "b"]));
    laptop.assert_push_accepted("");
}

#[test]
fn rejects_script_padded_beyond_size_limit() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.commit_file("big.sh", build_pager_script(&["a"]) + &"\n".repeat(8 << 20));
    laptop.assert_push_rejected("", "file_too_large");
}

#[test]
fn rejection_prints_no_secret_or_control_character() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    laptop.write_file("a\x1b[2J.sh", format!("less {}\n", create_fake_token()));
    laptop.commit_file("notes.md", "text");
    laptop
        .assert_push_rejected("", NEW_FINDINGS)
        .assert_output_excludes(&create_fake_token())
        .assert_output_excludes("\x1b[2J");
}

#[test]
fn shallow_and_partial_clones_give_same_result() {
    let test_env = TestEnvironment::new();
    let laptop = create_clone_with_finding(&test_env);
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    laptop.commit_file("old.sh", build_pager_script(&["b"]));
    laptop.assert_push_accepted("");
    for (name, options) in [("shallow", "--depth 1"), ("partial", "--filter=blob:none --sparse")] {
        let clone = test_env.create_clone_with_options(name, options);
        install_gate_hook(&clone, "pre-push");
        clone.commit_file("old.sh", format!("{}echo {name}\n", build_pager_script(&["b"])));
        clone.assert_push_accepted(&format!("origin HEAD:refs/heads/{name}"));
        clone.run_shell("echo 'less c' >>old.sh && git commit -qa --amend -m Amend");
        clone.assert_push_rejected(&format!("origin +HEAD:refs/heads/{name}"), NEW_FINDINGS);
    }
}

/// Changes one file's finding count at random. The gate must accept exactly the pushes that do not increase it.
#[test]
fn finding_count_never_increases_under_random_edits() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let mut rng = fastrand::Rng::with_seed(11);
    let (mut accepted_count, mut name) = (4_usize, "old.sh".to_owned());
    laptop.commit_file(&name, build_pager_script(&["a"; 4]));
    laptop.run_shell("git push -q");
    install_gate_hooks(&test_env, &[&laptop]);
    for iteration in 0..12 {
        let finding_count = (accepted_count + rng.usize(..3)).saturating_sub(1);
        let next_name = if rng.bool() { format!("s{iteration}.sh") } else { name.clone() };
        laptop.run_shell(&format!("git reset -q --hard origin/main && git rm -q {name}"));
        laptop.commit_file(&next_name, format!("{}echo {iteration}\n", build_pager_script(&vec!["a"; finding_count])));
        if finding_count > accepted_count {
            laptop.assert_push_rejected("", NEW_FINDINGS);
        } else {
            laptop.assert_push_accepted("");
            (accepted_count, name) = (finding_count, next_name);
        }
    }
}
