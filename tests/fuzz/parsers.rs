//! Fuzzes all parsers in one binary, since each separate binary would take minutes to link. The `FUZZ` variable selects
//! the target.

#![no_main]

use std::io::Cursor;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use git_majordomus::frontend::agent_hooks::run_hook;
use git_majordomus::frontend::git_hooks::read_ref_updates;
use git_majordomus::git::{CommitHeader, HashKind, Repo};
use git_majordomus::leak::{LeakScanner, mask_secrets};
use git_majordomus::ops::agents::{Agent, HookScope};
use git_majordomus::ops::gate::{GateHook, check_push};
use git_majordomus::ops::scan::ScanPolicy;
use git_majordomus::policy::trust::parse_signers;
use git_majordomus::policy::{Config, ConfigSource};
use git_majordomus::record::{self, HandoverSections, PublicKey, Record, RecordDocument};
use git_majordomus::shell::{self, AnalysisOptions, Dialect};
use git_majordomus::util::text;
use tempfile::TempDir;

static FUZZ_TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ").as_deref() {
    Ok("record") => fuzz_record_admission,
    Ok("shell") => fuzz_shell_source,
    Ok("files") => fuzz_scanned_files,
    Ok("text") => fuzz_text_input,
    Ok("hooks") => fuzz_hook_input,
    _ => panic!("set FUZZ to record, shell, files, text or hooks"),
});

/// An empty bare repository, which is also the current directory.
static REPOSITORY_DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| {
    let directory = TempDir::new().unwrap();
    std::env::set_current_dir(&directory).unwrap();
    assert!(Command::new("git").args(["init", "--quiet", "--bare"]).status().unwrap().success());
    directory
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| FUZZ_TARGET(bytes));

/// Runs each admission step separately, since a fuzzer cannot produce a valid signature. A NUL separates the JSON from
/// the signature.
fn fuzz_record_admission(bytes: &[u8]) {
    let _ = CommitHeader::parse(bytes, HashKind::Sha1);
    let _ = record::parse_record_tree(HashKind::Sha1, bytes);
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let json = parts.next().unwrap_or_default();
    let signature = parts.next().unwrap_or_default();
    let Ok(document) = RecordDocument::parse(json) else { return };
    document.find_leaks();
    let Ok(record) = Record::from_document(&document) else { return };
    record::verify_signature(&record.key, json, signature);
    let serialized_json = record.to_document().to_json();
    let reparsed_record = Record::from_document(&RecordDocument::parse(serialized_json.as_bytes()).unwrap()).unwrap();
    assert_eq!(reparsed_record.to_document().to_json(), serialized_json);
}

fn fuzz_shell_source(bytes: &[u8]) {
    let source = String::from_utf8_lossy(bytes);
    for options in [AnalysisOptions::for_terminal(), AnalysisOptions::for_script(Dialect::Zsh)] {
        for finding in shell::analyze_source(&source, &options).findings {
            assert!(source.get(finding.span).is_some());
            assert!(finding.edit.is_none_or(|edit| source.get(edit.range).is_some()));
        }
        shell::list_invocations(&source, &options);
    }
}

fn fuzz_scanned_files(bytes: &[u8]) {
    static SCAN_POLICY: LazyLock<ScanPolicy> = LazyLock::new(ScanPolicy::default);
    for path in [".github/workflows/a.yml", ".gitlab-ci.yml", "Makefile", "Dockerfile", "package.json", "script"] {
        SCAN_POLICY.scan_file(path.into(), bytes);
    }
}

fn fuzz_text_input(bytes: &[u8]) {
    let Ok(text) = text::decode_text(bytes) else { return };
    let _ = Config::parse(&text);
    let _ = parse_signers(&text);
    let _ = text::parse_duration(&text);
    let _ = PublicKey::parse(&text);
    HandoverSections::parse(&text).get_body_without(&[]);
    assert!(!text::escape_line(&text).chars().any(text::is_hidden));
    mask_secrets(&text);
    static LEAK_SCANNER: LazyLock<LeakScanner> = LazyLock::new(|| LeakScanner::new(None, &[]));
    assert!(LEAK_SCANNER.find_leaks(&LEAK_SCANNER.mask_command(&text)).is_empty());

    std::fs::create_dir_all(REPOSITORY_DIRECTORY.path().join(".majordomus")).unwrap();
    std::fs::write(REPOSITORY_DIRECTORY.path().join(".majordomus/baseline.txt"), bytes).unwrap();
    let _ = ScanPolicy::load(ConfigSource::Directory(REPOSITORY_DIRECTORY.path()));
}

fn fuzz_hook_input(bytes: &[u8]) {
    // Both hooks need the current directory that this sets.
    let directory = REPOSITORY_DIRECTORY.path();
    let input = Cursor::new(bytes.to_vec());
    if !bytes.starts_with(b"{") {
        let repo = Repo::discover_from(directory).unwrap();
        let _ = check_push(repo, GateHook::PreReceive, |hook, hash_kind| read_ref_updates(input, hook, hash_kind));
    } else if !bytes.windows(2).any(|pair| pair == b"\"/" || pair == b"..") {
        // Only events that reference no other directory reach the hook.
        let agent = [Agent::Claude, Agent::Codex, Agent::Gemini][bytes.len() % 3];
        let _ = run_hook(agent, HookScope::Direct, input, Duration::from_secs(60));
    }
}
