//! Tests file selection in each repository layout.

use super::{NO_FINDINGS, create_directory, create_repository, scan_findings};
use crate::support::{TestEnvironment, get_codes};

const PAGER_SCRIPT: &str = "less notes\n";

#[test]
fn scans_tracked_files_from_any_directory_and_untracked_files_by_path() {
    let (test_env, laptop) = create_repository(&[
        ("a.sh", PAGER_SCRIPT),
        ("sub/b.sh", PAGER_SCRIPT),
        ("subway/c.sh", PAGER_SCRIPT),
        ("gone.sh", PAGER_SCRIPT),
    ]);
    laptop.run_shell("rm gone.sh && mkdir new && cp a.sh new/d.sh && cp a.sh sub/untracked.sh");
    let expected = ["a.sh:1 pager", "sub/b.sh:1 pager", "subway/c.sh:1 pager"];
    assert_eq!(scan_findings(&laptop, ""), expected);
    assert_eq!(scan_findings(&laptop.with_directory("sub"), ""), expected);
    assert_eq!(scan_findings(&laptop.with_directory(test_env.root()), "laptop/project"), expected);
    assert_eq!(scan_findings(&laptop.with_directory("sub"), ". b.sh"), ["sub/b.sh:1 pager"]);
    assert_eq!(
        scan_findings(&laptop.with_directory("sub"), "../new/ untracked.sh"),
        ["new/d.sh:1 pager", "sub/untracked.sh:1 pager"]
    );
    assert_eq!(laptop.run_json("scan", 10)["files"], 3);
    assert_eq!(get_codes(&laptop.run_json("scan typo.sh", 1)["diagnostics"]), ["path_not_found"]);
}

#[test]
fn walks_directory_outside_a_repository() {
    let workflow = "jobs: {a: {steps: [run: top]}}";
    let (test_env, laptop) = create_directory(&[
        ("a/b.sh", PAGER_SCRIPT),
        ("node_modules/c.sh", PAGER_SCRIPT),
        (".github/workflows/d.yml", workflow),
        ("e.txt", ""),
    ]);
    assert_eq!(scan_findings(&laptop, ""), [".github/workflows/d.yml:1 monitor", "a/b.sh:1 pager"]);
    assert_eq!(scan_findings(&laptop, "a"), ["a/b.sh:1 pager"]);
    assert_eq!(
        scan_findings(&test_env.create_machine("other"), "../../laptop/project/.github/workflows/d.yml"),
        [".github/workflows/d.yml:1 monitor"]
    );
    assert_eq!(get_codes(&laptop.run_json("scan e.txt", 0)["diagnostics"]), ["path_not_scanned"]);
    assert_eq!(get_codes(&laptop.run_json("scan --staged", 1)["diagnostics"]), ["not_a_repository"]);
}

#[cfg(unix)]
#[test]
fn follows_no_symlink_and_opens_no_pipe() {
    let (_test_env, laptop) =
        create_repository(&[("notes.txt", PAGER_SCRIPT), ("was-a-file.sh", "true"), ("pipe.sh", "true")]);
    laptop.run_shell(
        "ln -s notes.txt link.sh && git add link.sh && ln -sf notes.txt was-a-file.sh && rm pipe.sh && mkfifo pipe.sh",
    );
    assert_eq!(scan_findings(&laptop, ""), NO_FINDINGS);
    assert_eq!(scan_findings(&laptop, "--staged"), NO_FINDINGS);
    laptop
        .run_cli("scan link.sh")
        .assert_exit_code(0)
        .assert_output_contains("link.sh was not scanned: it is a symlink");
}

#[test]
fn staged_scans_the_index_and_rev_scans_a_commit() {
    let (_test_env, laptop) =
        create_repository(&[("old.sh", PAGER_SCRIPT), ("deep/er/a.sh", "true\n"), ("deep/b.sh", PAGER_SCRIPT)]);
    assert_eq!(scan_findings(&laptop, "--staged"), NO_FINDINGS);
    laptop.run_shell(
        "echo top >deep/er/a.sh && git add -A && echo true >deep/er/a.sh && echo top >later.sh && git add -N later.sh",
    );
    assert_eq!(scan_findings(&laptop, "--staged"), ["deep/er/a.sh:1 monitor"]);
    assert_eq!(scan_findings(&laptop, "--staged old.sh"), NO_FINDINGS);
    laptop.run_shell("git commit -qm Second");
    assert_eq!(scan_findings(&laptop, "--rev HEAD~1"), ["deep/b.sh:1 pager", "old.sh:1 pager"]);
    assert_eq!(scan_findings(&laptop.with_directory("deep"), "--rev :/Second er"), ["deep/er/a.sh:1 monitor"]);
    laptop
        .run_cli("scan --rev nowhere")
        .assert_exit_code(1)
        .assert_output_contains("`nowhere` names no commit or tree");
    laptop.run_cli("scan --rev HEAD typo").assert_exit_code(1).assert_output_contains("it is not in HEAD");
    laptop.run_cli("scan --rev HEAD --fix").assert_exit_code(2);
}

#[test]
fn staged_agrees_with_git_after_random_changes() {
    let (_test_env, laptop) = create_directory(&[]);
    laptop.run_shell("git init -q");
    let mut rng = fastrand::Rng::with_seed(3);
    for round in 0..12 {
        let mut script = String::new();
        for _ in 0..4 {
            let names: Vec<_> =
                (0..rng.usize(1..4)).map(|_| *rng.choice(&["a.sh", "a.sh-b.sh", "c.sh"]).unwrap()).collect();
            let path = names.join("/");
            // Replace files with directories and directories with files.
            let cleanup_script: String =
                (1..names.len()).map(|depth| format!("test -d {0} || rm -f {0}; ", names[..depth].join("/"))).collect();
            script +=
                &format!("{cleanup_script} rm -rf {path}; mkdir -p $(dirname {path}); echo top -d {round} >{path}\n");
        }
        let changed_paths = laptop
            .run_shell(&format!("{script} git add -A; git diff --cached --name-only --no-renames --diff-filter=d"));
        let expected: Vec<_> = changed_paths.lines().map(|path| format!("{path}:1 monitor")).collect();
        assert_eq!(scan_findings(&laptop, "--staged"), expected);
        laptop.run_shell(["git commit -qm Next", "git write-tree", "true"][round % 3]);
    }
}

#[cfg(unix)]
#[test]
fn pre_commit_hook_scans_the_index_being_committed() {
    let (_test_env, laptop) = create_repository(&[("a.sh", "true\n"), ("sub/b.sh", "true\n")]);
    laptop.write_file(".git/hooks/pre-commit", "#!/bin/sh\ncd sub && git majordomus scan --staged\n");
    laptop.run_shell("chmod +x .git/hooks/pre-commit && echo top >a.sh && echo : >sub/b.sh");
    laptop.try_run_shell("git commit -qam All").assert_exit_code(1).assert_output_contains("a.sh:1:1");
    laptop
        .try_run_shell("git add a.sh && git commit -qm Staged")
        .assert_exit_code(1)
        .assert_output_contains("a.sh:1:1");
    laptop.run_shell("git commit -qm Only sub/b.sh");
}

#[test]
fn works_in_every_format_of_repository() {
    for (options, setting) in [
        ("--object-format=sha256", "index.version 4"),
        ("--ref-format=reftable", "index.skipHash true"),
        ("", "core.splitIndex true"),
    ] {
        let (_test_env, laptop) = create_directory(&[("a.sh", PAGER_SCRIPT), ("sub/b.sh", "true")]);
        // git before 2.45 has no reftable.
        if laptop.try_run_shell(&format!("git init -q {options}")).status != 0 {
            continue;
        }
        laptop.run_shell(&format!(
            "git config {setting} && git add -A && git commit -qm Start && git worktree add -q ../linked"
        ));
        for worktree in [laptop.clone(), laptop.with_directory("../linked")] {
            worktree.run_shell("echo top >sub/b.sh && git add sub");
            assert_eq!(scan_findings(&worktree, ""), ["a.sh:1 pager", "sub/b.sh:1 monitor"]);
            assert_eq!(scan_findings(&worktree, "--staged"), ["sub/b.sh:1 monitor"]);
            assert_eq!(scan_findings(&worktree, "--rev HEAD"), ["a.sh:1 pager"]);
        }
    }
}

#[test]
fn sparse_shallow_and_partial_clones_give_the_same_result() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.write_file(".majordomus/baseline.txt", "far/old.sh:pager:1\n");
    laptop.write_file("far/old.sh", PAGER_SCRIPT);
    laptop.commit_file("far/away/new.sh", PAGER_SCRIPT);
    laptop.run_shell("git push -q");
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    let expected = ["far/away/new.sh:1 pager"];
    assert_eq!(scan_findings(&test_env.get_server(), "--rev main"), expected);
    test_env.get_server().run_cli("scan").assert_exit_code(2).assert_output_contains("--rev");

    let desktop = test_env.create_clone_with_options("desktop", "--sparse --depth 1 --filter=blob:none");
    desktop.run_shell("git sparse-checkout set --sparse-index near");
    desktop
        .with_env("GIT_NO_LAZY_FETCH", "1")
        .run_cli("scan")
        .assert_exit_code(1)
        .assert_output_contains("GIT_NO_LAZY_FETCH");
    assert_eq!(scan_findings(&desktop, ""), expected);
    assert_eq!(scan_findings(&desktop, "--staged"), NO_FINDINGS);
    assert_eq!(
        scan_findings(&test_env.create_clone_with_options("treeless", "--no-checkout --filter=tree:0"), "--rev HEAD"),
        expected
    );
}

#[test]
fn config_excludes_files_and_enables_and_disables_rules() {
    let script = "less notes\ntop\ncurl https://example.com\n";
    let config = "[scan]\nexclude = ['vendor/', '*.gen.sh']\ninteractive = ['bin/*.sh']\nenable = ['unbounded-network']\ndisable = ['monitor']\n";
    let (_test_env, laptop) = create_repository(&[
        (".majordomus/config.toml", config),
        ("a/vendor/x/b.sh", script),
        ("a/b.gen.sh", script),
        ("bin/menu.sh", script),
        ("bin/inner/c.sh", script),
    ]);
    let expected = ["bin/inner/c.sh:1 pager", "bin/inner/c.sh:3 unbounded-network", "bin/menu.sh:3 unbounded-network"];
    assert_eq!(scan_findings(&laptop, ""), expected);
    laptop.write_file(".majordomus/config.toml", "[scan]\nexclude = ['*']\n");
    assert_eq!(scan_findings(&laptop, ""), NO_FINDINGS);
    assert_eq!(scan_findings(&laptop, "--rev HEAD"), expected);
    laptop.run_shell("echo less >new.sh && git add new.sh");
    assert_eq!(scan_findings(&laptop, "--staged"), ["new.sh:1 pager"]);
}

#[test]
fn detects_library_without_shebang_by_file_header() {
    let licence = "# Licensed under terms that go on.\n".repeat(20);
    let (_test_env, laptop) = create_repository(&[
        ("shell/core.func", &format!("{licence}COLOR=1\nshow() {{\n  local file=$1\n  less $file\n}}\n")),
        ("shell/directive", "# shellcheck shell=bash\nless notes\n"),
        ("shell/guard.inc", "if [ -n \"$LOADED\" ]; then return; fi\nless notes\n"),
        ("shell/keyword.lib", "function show {\n  less \"$1\"\n}\n"),
        ("shell/modeline", "# vim: set ft=sh:\nless notes\n"),
        ("Gemfile", "source 'gems'\nless notes\n"),
        ("NOTES", "less is more\nif [ you like ]\n"),
        ("main.y", "main() {\n  less (\"$1\");\n}\n"),
        ("openssl.cnf", "[ req ]\ntop = 1\n"),
        ("show.ps1", "function Show {\n  more notes\n}\n"),
        ("table.awk", "# vim: ft=awk\nfunction top(x) {\n  return x\n}\n"),
    ]);
    let locations = ["core.func:24", "directive:2", "guard.inc:2", "keyword.lib:2", "modeline:2"];
    for arguments in ["", "--rev HEAD"] {
        assert_eq!(scan_findings(&laptop, arguments), locations.map(|location| format!("shell/{location} pager")));
    }
    assert_eq!(laptop.run_json("scan", 10)["files"], locations.len());
}
