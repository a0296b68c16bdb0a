//! Property test of landed detection against histories that real git creates.

use std::fs;
use std::process::{Command, Stdio};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::landed::ChangeComparer;
use super::source::capture_source_state;
use crate::git::Repo;
use crate::policy::Trunk;
use crate::record::HandoverSource;

const FILE_NAMES: [&str; 2] = ["first.rs", "second.rs"];
const FUNCTION_COUNT: usize = 10;
const FUNCTION_BODY: &str = "    start();\n    finish();\n";
/// The body after an insertion, a replacement and a deletion. All edits use these, so equal lines are common.
const EDITED_BODIES: [&str; 3] =
    ["    start();\n    check();\n    finish();\n", "    begin();\n    finish();\n", "    start();\n"];

/// A commit that changes the body of one function.
#[derive(Clone, Copy, Debug)]
struct FunctionEdit {
    file_name: &'static str,
    new_body: &'static str,
}

/// A repository with the branches `main` and `feature`.
struct HistoryFixture {
    directory: TempDir,
}

impl HistoryFixture {
    fn new() -> Self {
        let fixture = Self { directory: TempDir::new().unwrap() };
        fixture.run_git("init --template= --initial-branch=main");
        let content: String = (0..FUNCTION_COUNT).map(|index| format_function(index, FUNCTION_BODY)).collect();
        for file_name in FILE_NAMES {
            fs::write(fixture.directory.path().join(file_name), &content).unwrap();
        }
        fixture.run_git("add .");
        fixture.run_git("commit -m initial");
        fixture
    }

    fn run_git(&self, arguments: &str) {
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"])
            .args(arguments.split(' '))
            .current_dir(self.directory.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Commits each of `edits` separately, to the function at the same index in `function_indices`.
    fn commit_edits(&self, edits: &[FunctionEdit], function_indices: &[usize]) {
        for (edit, &index) in edits.iter().zip(function_indices) {
            let path = self.directory.path().join(edit.file_name);
            let content = fs::read_to_string(&path).unwrap();
            let new_function = format_function(index, edit.new_body);
            fs::write(path, content.replace(&format_function(index, FUNCTION_BODY), &new_function)).unwrap();
            self.run_git("commit -a -m edit");
        }
    }

    fn capture_source(&self) -> HandoverSource {
        let repo = Repo::discover_from(self.directory.path()).unwrap();
        capture_source_state(&repo, &repo.read_head().unwrap(), Some(&read_trunk(&repo)), None).unwrap()
    }

    fn has_landed(&self, source: &HandoverSource) -> bool {
        let repo = Repo::discover_from(self.directory.path()).unwrap();
        let trunk = read_trunk(&repo);
        ChangeComparer::with_history(&repo, |comparer| Ok(comparer.has_landed(source, Some(&trunk)))).unwrap()
    }
}

fn read_trunk(repo: &Repo) -> Trunk {
    let reference = "refs/heads/main".to_owned();
    let commit = repo.resolve_ref(&reference).unwrap().unwrap();
    Trunk { reference, branch: "main".to_owned(), remote: None, commit }
}

fn format_function(index: usize, body: &str) -> String {
    format!("fn function_{index}() {{\n{body}}}\n\n")
}

fn generate_edit() -> impl Strategy<Value = FunctionEdit> {
    (select(&FILE_NAMES[..]), select(&EDITED_BODIES[..]))
        .prop_map(|(file_name, new_body)| FunctionEdit { file_name, new_body })
}

#[derive(Clone, Copy, Debug)]
enum TrunkUpdate {
    Merge,
    Rebase,
    Squash,
    UnrelatedEditsOnly,
    SameLinesInOtherFunctions,
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn branch_has_landed_only_after_merge_rebase_or_squash(
        branch_edits in vec(generate_edit(), 1..=3),
        earlier_trunk_edits in vec(generate_edit(), 0..=2),
        later_trunk_edits in vec(generate_edit(), 0..=2),
        function_indices in Just(Vec::from_iter(0..FUNCTION_COUNT)).prop_shuffle(),
    ) {
        let fixture = HistoryFixture::new();
        fixture.run_git("switch -c feature");
        fixture.commit_edits(&branch_edits, &function_indices[0..3]);
        let source = fixture.capture_source();
        fixture.run_git("switch main");
        fixture.commit_edits(&earlier_trunk_edits, &function_indices[3..5]);
        fixture.run_git("branch before-update");

        for (update, expected_landed) in [
            (TrunkUpdate::Merge, true),
            (TrunkUpdate::Rebase, true),
            (TrunkUpdate::Squash, true),
            (TrunkUpdate::UnrelatedEditsOnly, false),
            (TrunkUpdate::SameLinesInOtherFunctions, false),
        ] {
            fixture.run_git("reset --hard before-update");
            match update {
                TrunkUpdate::Merge => fixture.run_git("merge --no-ff -m merge feature"),
                TrunkUpdate::Rebase => {
                    fixture.run_git("reset --hard feature");
                    fixture.run_git("rebase --force-rebase before-update");
                }
                TrunkUpdate::Squash => {
                    fixture.run_git("merge --squash feature");
                    fixture.run_git("commit -m squash");
                }
                TrunkUpdate::UnrelatedEditsOnly => {}
                TrunkUpdate::SameLinesInOtherFunctions => fixture.commit_edits(&branch_edits, &function_indices[5..8]),
            }
            prop_assert_eq!(fixture.has_landed(&source), expected_landed, "after {:?}", update);
            fixture.commit_edits(&later_trunk_edits, &function_indices[8..10]);
            prop_assert_eq!(fixture.has_landed(&source), expected_landed, "after {:?} and later edits", update);
        }
    }
}
