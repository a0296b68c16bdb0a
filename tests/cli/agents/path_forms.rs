//! Approval rules treat all forms and locations of a path identically.

use super::{assert_contains, evaluate_command};
use crate::support::{Machine, TestEnvironment};

fn create_guarded_clone(test_env: &TestEnvironment) -> Machine {
    let machine = test_env.create_clone("laptop");
    machine.commit_file(
        ".majordomus/config.toml",
        "[[approval]]\ncommands = ['rm -rf ~', 'rm -rf data/', 'npm publish']\n",
    );
    machine.run_shell("git push -q");
    machine
}

#[test]
fn trailing_slash_does_not_change_a_match() {
    let test_env = TestEnvironment::new();
    let machine = create_guarded_clone(&test_env);
    for command in ["rm -rf ~/", "rm -r -f ${HOME}/", "rm -rf ~/.", "rm -rf data", "rm -rf data//"] {
        assert_contains(evaluate_command(&machine, "codex", command), "approval rule");
    }
    for command in ["rm -rf ~/.cache/", "rm -rf data/old/", "directory=$(mktemp -d); rm -rf \"$directory\""] {
        assert_eq!(evaluate_command(&machine, "codex", command), None, "{command}");
    }
}

#[test]
fn python_module_is_followed_and_a_syntax_check_is_not() {
    let test_env = TestEnvironment::new();
    let machine = create_guarded_clone(&test_env);
    for path in ["tools/release.py", "tools/__main__.py"] {
        machine.write_file(path, "import os\nos.system('npm publish')\n");
    }
    machine.write_file("release.js", "require('child_process').execSync('npm publish')\n");
    for command in ["python3 -m tools.release", "python3 -m tools", "node release.js"] {
        assert_contains(evaluate_command(&machine, "codex", command), "approval rule");
    }
    for command in ["python3 -m py_compile tools/release.py", "node --check release.js"] {
        assert_eq!(evaluate_command(&machine, "codex", command), None, "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn script_under_dev_shm_is_followed() {
    let test_env = TestEnvironment::new();
    let machine = create_guarded_clone(&test_env);
    let directory = tempfile::tempdir_in("/dev/shm").unwrap();
    let script = directory.path().join("run.sh");
    for (text, is_guarded) in [("npm publish\n", true), ("ls\n", false)] {
        std::fs::write(&script, text).unwrap();
        let denial = evaluate_command(&machine, "codex", &format!("sh {}", script.display()));
        assert_eq!(denial.is_some(), is_guarded, "{denial:?}");
    }
}
