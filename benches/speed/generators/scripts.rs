//! Generates shell scripts and checkouts that contain them.

use std::path::PathBuf;

use anyhow::Result;

use super::FastImporter;
use crate::fixture::BenchFixture;

const FILES_PER_DIRECTORY: usize = 100;
/// The size of a generated script: approximately the mean in real projects.
const SCRIPT_BYTES: usize = 5 << 10;

/// A script fragment without findings. `@` is replaced with an index.
const STEP_TEMPLATE: &str = r#"
# Builds part @ and says how it went.
build_@() {
	local target="$1" log="${TMPDIR:-/tmp}/build-@.log"
	if [ ! -d "$target/out" ]; then
		mkdir -p "$target/out" || return 1
	fi
	for file in "$target"/src/*.c; do
		case "$file" in
		*_test.c) continue ;;
		*) cc -O2 -c "$file" -o "$target/out/$(basename "$file" .c).o" 2>>"$log" ;;
		esac
	done
	count=$(grep -c warning "$log" | tr -d ' ')
	git --no-pager log -1 --format='%h %s' >"$target/out/version"
	cat <<EOF
Part @ of $target has $count warnings.
EOF
}
build_@ "${1:-.}" && echo "part @ is done"
"#;

/// Returns a script of at most `max_bytes` bytes without findings.
pub fn generate_script(max_bytes: usize, seed: usize) -> String {
    let mut text = "#!/usr/bin/env bash\nset -eu\n".to_owned();
    for step in (seed..).map(|index| STEP_TEMPLATE.replace('@', &index.to_string())) {
        if text.len() + step.len() > max_bytes {
            break;
        }
        text += &step;
    }
    text
}

/// Creates a project of `file_count` files. The first `script_count` are shell scripts, starting with `part0/file0.sh`.
pub fn create_checkout(fixture: &BenchFixture, file_count: usize, script_count: usize) -> Result<PathBuf> {
    fixture.get_or_create_directory(&format!("checkout-{file_count}-{script_count}"), |directory| {
        FastImporter::create_project(fixture, directory, |importer, root_commit| {
            importer
                .write_commit(
                    "main",
                    Some(root_commit),
                    (0..file_count).map(|index| generate_file(index, script_count)),
                )
                .map(drop)
        })
    })
}

fn generate_file(index: usize, script_count: usize) -> (String, String) {
    let stem = format!("part{}/file{index}", index / FILES_PER_DIRECTORY);
    if index < script_count {
        (format!("{stem}.sh"), generate_script(SCRIPT_BYTES, index))
    } else {
        (format!("{stem}.c"), format!("int value{index};\n"))
    }
}
