//! Detects which files contain shell code, first by path and then by file header.

use super::interpreter::{get_file_name, get_shell_dialect};
use super::library_detection;
use crate::git::{ByteSlice, FileMode};
use crate::shell::Dialect;

/// The number of leading bytes read to detect a file's kind. A library's first statement may follow a license header.
pub const FILE_HEADER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScannedFileKind {
    Script(Dialect),
    /// A GitHub workflow or composite action.
    GitHub,
    GitLab,
    Makefile,
    Dockerfile,
    PackageJson,
}

/// The classification of a file by its path alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathClassification {
    Known(ScannedFileKind),
    /// The file is a script if it starts with a shell shebang or is detected as a shell library.
    ByContent,
    /// The extension belongs to another format, so the file is read only if it is executable.
    OtherFormat,
}

impl PathClassification {
    pub fn from_path(path: &[u8]) -> Self {
        let (directory, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
        let name = &*name.to_str_lossy();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let extension = extension.to_ascii_lowercase();

        Self::Known(match extension.as_str() {
            "sh" | "bash" | "ksh" | "dash" => ScannedFileKind::Script(Dialect::Bash),
            "zsh" | "zsh-theme" => ScannedFileKind::Script(Dialect::Zsh),
            "bats" => ScannedFileKind::Script(Dialect::Bats),
            "yml" | "yaml" if stem == "action" || is_workflow_directory(directory) => ScannedFileKind::GitHub,
            "yml" | "yaml" if stem.ends_with("gitlab-ci") || is_pipeline_directory(directory) => {
                ScannedFileKind::GitLab
            }
            "json" if is_any_name(name, &["package.json"]) => ScannedFileKind::PackageJson,
            "mk" | "mak" | "make" => ScannedFileKind::Makefile,
            "dockerfile" | "containerfile" => ScannedFileKind::Dockerfile,
            extension if is_other_format(extension) => return Self::OtherFormat,
            _ if is_any_name(name, &["makefile", "gnumakefile"]) || name.starts_with("Makefile.") => {
                ScannedFileKind::Makefile
            }
            _ if is_any_name(name, &["dockerfile", "containerfile"]) || is_dockerfile_variant(name) => {
                ScannedFileKind::Dockerfile
            }
            "" if directory.rsplit_str("/").next().is_some_and(|directory| is_hook(directory, name)) => {
                ScannedFileKind::Script(Dialect::Bash)
            }
            _ => return Self::ByContent,
        })
    }

    pub fn is_scan_candidate(self, mode: FileMode) -> bool {
        mode == FileMode::Executable || (mode == FileMode::Regular && self != Self::OtherFormat)
    }

    /// Returns the kind of the file that starts with `header`. A shebang takes precedence over a script's extension.
    pub fn resolve_kind(self, header: &[u8]) -> Option<ScannedFileKind> {
        match (self, parse_shebang(header)) {
            (Self::Known(ScannedFileKind::Script(Dialect::Bats)), Some("bash" | "sh")) => {
                Some(ScannedFileKind::Script(Dialect::Bats))
            }
            (Self::Known(ScannedFileKind::Script(extension_dialect)), Some(program))
                if !is_other_interpreter(program) =>
            {
                Some(ScannedFileKind::Script(get_shell_dialect(program).unwrap_or(extension_dialect)))
            }
            (Self::Known(ScannedFileKind::Script(_)) | Self::ByContent | Self::OtherFormat, Some(program)) => {
                get_shell_dialect(program).map(ScannedFileKind::Script)
            }
            (Self::Known(kind), _) => Some(kind),
            (Self::ByContent, None) => library_detection::detect_library_dialect(header).map(ScannedFileKind::Script),
            (Self::OtherFormat, None) => None,
        }
    }
}

/// Returns the interpreter name in the `#!` line of `header`, skipping `env` and its options.
pub fn parse_shebang(header: &[u8]) -> Option<&str> {
    let header = &header[..header.len().min(FILE_HEADER_BYTES)];
    let line = header.strip_prefix("\u{feff}".as_bytes()).unwrap_or(header).strip_prefix(b"#!")?.lines().next()?;
    let words = line.fields().filter_map(|word| word.to_str().ok());
    let mut programs = words.filter(|word| !word.starts_with('-') && !word.contains('=')).map(get_file_name);
    programs.find(|&program| !matches!(program, "env" | "busybox" | "with-contenv"))
}

/// Returns whether `program` is a known non-shell interpreter. Unknown names do not exclude a script: libraries use
/// `#!/bin/false` and templates use `#!@SHELL@`.
fn is_other_interpreter(program: &str) -> bool {
    const INTERPRETER_NAMES: &str =
        "python perl ruby node deno bun php lua tclsh wish expect fish csh tcsh pwsh nu awk osascript";
    let name = program.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    INTERPRETER_NAMES.split(' ').any(|interpreter| interpreter == name)
}

fn is_workflow_directory(directory: &[u8]) -> bool {
    [".github/workflows", ".gitea/workflows", ".forgejo/workflows", "workflow-templates"]
        .iter()
        .any(|suffix| directory.ends_with_str(suffix))
}

fn is_pipeline_directory(directory: &[u8]) -> bool {
    directory.contains_str(".gitlab/ci") || directory.contains_str(".gitlab-ci")
}

fn is_dockerfile_variant(name: &str) -> bool {
    let suffix = name.strip_prefix("Dockerfile").or_else(|| name.strip_prefix("Containerfile"));
    suffix.is_some_and(|suffix| suffix.starts_with(['.', '-', '_']))
}

/// Returns whether the file is a git hook. Hook managers run hooks with `sh`, so they often have no shebang.
fn is_hook(directory: &[u8], name: &str) -> bool {
    let is_hook_directory = matches!(
        directory,
        b".husky" | b".githooks" | b".git-hooks" | b".hooks" | b"githooks" | b"git-hooks" | b"hooks"
    );
    let is_hook_name =
        ["pre-", "post-", "prepare-"].iter().any(|prefix| name.starts_with(prefix)) || name.ends_with("-msg");
    (is_hook_directory && is_hook_name) || (directory == b".husky" && name.starts_with(char::is_lowercase))
}

/// Returns whether `extension` belongs to a non-shell format. This avoids opening most files of a large project.
#[rustfmt::skip]
fn is_other_format(extension: &str) -> bool {
    matches!(extension,
        "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "m" | "mm" | "s" | "cs" | "rs" | "go" | "java" | "kt" | "kts"
        | "scala" | "swift" | "dart" | "zig" | "py" | "pyi" | "rb" | "pl" | "pm" | "php" | "lua" | "r" | "ex" | "exs"
        | "erl" | "hs" | "ml" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "vue" | "svelte" | "css" | "scss"
        | "less" | "html" | "htm" | "xml" | "svg" | "json" | "jsonl" | "yml" | "yaml" | "toml" | "ini" | "csv" | "tsv"
        | "sql" | "proto" | "tf" | "md" | "mdx" | "rst" | "adoc" | "txt" | "tex" | "po" | "lock" | "map" | "snap" | "log"
        | "patch" | "diff" | "golden" | "j2" | "jinja" | "erb" | "tmpl" | "tpl" | "template" | "dockerignore" | "png"
        | "jpg" | "jpeg" | "gif" | "webp" | "ico" | "pdf" | "woff" | "woff2" | "ttf" | "mp3" | "mp4" | "wav" | "zip"
        | "gz" | "xz" | "tgz" | "jar" | "o" | "a" | "so" | "dll" | "exe" | "wasm" | "class" | "pyc")
}

fn is_any_name(name: &str, candidates: &[&str]) -> bool {
    candidates.iter().any(|candidate| name.eq_ignore_ascii_case(candidate))
}

#[cfg(test)]
mod tests {
    use super::ScannedFileKind::{Dockerfile, GitHub, GitLab, Makefile, PackageJson, Script};
    use super::*;

    fn detect_kind(path: &str, header: &str) -> Option<ScannedFileKind> {
        PathClassification::from_path(path.as_bytes()).resolve_kind(header.as_bytes())
    }

    #[test]
    fn path_determines_kind_without_shebang() {
        for (path, expected_kind) in [
            ("tools/BUILD.SH", Some(Script(Dialect::Bash))),
            (".husky/pre-commit", Some(Script(Dialect::Bash))),
            ("docs/pre-commit", None),
            (".github/workflows/ci.yml", Some(GitHub)),
            ("setup/action.yaml", Some(GitHub)),
            (".gitlab/ci/test.yml", Some(GitLab)),
            ("config.yml", None),
            ("GNUmakefile", Some(Makefile)),
            ("Makefile.am", Some(Makefile)),
            ("Makefile.md", None),
            ("Dockerfile.dev", Some(Dockerfile)),
            ("Dockerfile.dockerignore", None),
            ("web/package.json", Some(PackageJson)),
            ("package-lock.json", None),
        ] {
            assert_eq!(detect_kind(path, ""), expected_kind, "{path}");
        }
    }

    #[test]
    fn shebang_overrides_script_extension() {
        for (path, header, expected_kind) in [
            ("a.sh", "#!/bin/zsh\n", Some(Script(Dialect::Zsh))),
            ("a.sh", "#!/usr/bin/python3.14\n", None),
            ("a.sh", "#!/bin/false\n", Some(Script(Dialect::Bash))),
            ("a.bats", "#!/bin/bash\n", Some(Script(Dialect::Bats))),
            ("deploy", "\u{feff}#!/usr/bin/env -S LC_ALL=C sh -e\r\n", Some(Script(Dialect::Sh))),
            ("deploy", "#!/bin/false\n", None),
            ("Makefile", "#!/bin/sh\n", Some(Makefile)),
        ] {
            assert_eq!(detect_kind(path, header), expected_kind, "{path}: {header}");
        }
    }

    #[test]
    fn library_is_detected_by_declaration_or_shell_only_syntax() {
        for (header, expected_dialect) in [
            ("# shellcheck shell=sh\n", Some(Dialect::Sh)),
            ("#compdef tool\n", Some(Dialect::Zsh)),
            ("NAME=1\nset -eu\n", Some(Dialect::Bash)),
            ("greet() {\n  local name\n}\n", Some(Dialect::Bash)),
            ("function greet() {\n  return 1;\n}\n", None),
            ("NAME=1\nexport NAME\n", None),
        ] {
            assert_eq!(detect_kind("library", header), expected_dialect.map(Script), "{header}");
        }
    }

    #[test]
    fn file_with_other_extension_is_candidate_only_if_executable() {
        let classification = PathClassification::from_path(b"tool.py");
        assert!(classification.is_scan_candidate(FileMode::Executable));
        assert!(!classification.is_scan_candidate(FileMode::Regular));
    }
}
