//! The resolver terminates without a panic on damaged project files.

use std::fs;

use git_majordomus::ops::resolve::resolve_command_line;
use git_majordomus::shell::Dialect;
use serde_json::Value;

#[test]
fn mutated_project_files_are_resolved_without_a_panic() {
    const INSERTIONS: [&str; 16] =
        ["(", ")", "{", "}", "$", "$(", "\n", "\t", ":", "'", "\"", "é", "\\", "%", "=", "{{"];
    let groups: Vec<Value> = serde_json::from_str(include_str!("../../../fixtures/approval-commands.json")).unwrap();
    let mut rng = fastrand::Rng::with_seed(13);
    let mut located_count = 0;
    for group in groups.iter().cycle().take(groups.len() * 8) {
        let directory = tempfile::tempdir().unwrap();
        for (path, text) in group["files"].as_object().unwrap() {
            let path = directory.path().join(path);
            let mut text = text.as_str().unwrap().to_owned();
            for _ in 0..=text.len() / 60 {
                let offset = text.floor_char_boundary(rng.usize(..=text.len()));
                let end = text.floor_char_boundary(offset + rng.usize(..3));
                text.replace_range(offset..end, INSERTIONS[rng.usize(..INSERTIONS.len())]);
            }
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        for line in group["asks"].as_array().unwrap() {
            let resolution = resolve_command_line(line.as_str().unwrap(), directory.path(), Dialect::Bash);
            for location in resolution.commands.iter().filter_map(|command| command.get_location()) {
                assert!(location.get_line_number() <= location.file.text.split('\n').count() + 1, "{line}");
                located_count += 1;
            }
        }
    }
    assert!(located_count > 100, "{located_count}");
}
