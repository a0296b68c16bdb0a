//! Detects help and dry-run options, with which a program has no side effects.

use super::arguments::ParsedFlag;
use super::word::{Word, matches_any_glob};

/// The dry-run options, as rows of program names, first operands (`*` for any) and options.
#[rustfmt::skip]
const DRY_RUN_OPTIONS: &[(&str, &str, &str)] = &[
    ("git", "push clean rm mv add prune send-pack", "-n --dry-run"),
    ("git", "commit fetch", "--dry-run"),
    ("kubectl oc helm", "*", "--dry-run"),
    ("npm pnpm bun", "publish unpublish install ci uninstall update prune pack", "--dry-run"),
    ("cargo", "publish", "-n --dry-run"),
    ("poetry uv pip pip3", "publish install", "--dry-run"),
    ("docker podman", "compose", "--dry-run"),
    ("docker-compose", "*", "--dry-run"),
    ("aws", "s3", "--dryrun"),
    ("aws", "ec2", "--dry-run"),
    ("rsync just", "*", "-n --dry-run"),
    ("make gmake", "*", "-n --dry-run --just-print --recon"),
    ("apt apt-get", "*", "-s --simulate --dry-run"),
    ("wrangler semantic-release", "*", "--dry-run"),
];
/// Programs in which `-h` means help. In others, it may specify a host or a unit.
const SHORT_HELP_PROGRAMS: &str = "git terraform tofu terragrunt kubectl oc helm npm pnpm cargo pulumi";
/// File utilities that have no `--help` on BSD and macOS, and treat it as a file name after an operand.
pub const FILE_PROGRAMS: &str = "rm mv cp ln chmod chown";
/// Options that take arbitrary text in many programs, so a following `--help` may be their value.
const TEXT_OPTIONS: &str = "m message t title b body notes description c e";

/// Returns whether `flags` request the help of `program`. The caller must check that `program` is not a project script.
pub fn is_help_request(program: Word, flags: &[ParsedFlag], last_operand: Option<Word>) -> bool {
    !matches_any_glob(FILE_PROGRAMS, program)
        && (flags.iter().any(|flag| is_help_flag(flag, program, flags))
            || (program == "aws" && last_operand == Some("help".into())))
}

pub fn is_dry_run(program: Word, first_operand: Word, flags: &[ParsedFlag]) -> bool {
    let rows = DRY_RUN_OPTIONS.iter();
    rows.filter(|(programs, operands, _)| {
        matches_any_glob(programs, program) && matches_any_glob(operands, first_operand)
    })
    .any(|(_, _, options)| {
        let last_flag = flags.iter().rfind(|flag| flag.name.starts_with("no-dry") || flag.may_match_any(options));
        last_flag.is_some_and(|flag| {
            !flag.name.starts_with("no-")
                && flag.matches_any(options)
                && flag.value.is_none_or(|value| matches_any_glob("true client server", value))
                && !may_be_value(flag, flags)
        })
    })
}

/// Returns whether `flag` may be the value of a preceding option that the catalog does not list as taking a value.
fn may_be_value(flag: &ParsedFlag, flags: &[ParsedFlag]) -> bool {
    flags.iter().any(|other_flag| {
        other_flag.word_index + 1 == flag.word_index
            && other_flag.value.is_none()
            && matches_any_glob(TEXT_OPTIONS, other_flag.name)
    })
}

fn is_help_flag(flag: &ParsedFlag, program: Word, flags: &[ParsedFlag]) -> bool {
    flag.value.is_none()
        && (flag.name == "help" || (flag.name == "h" && matches_any_glob(SHORT_HELP_PROGRAMS, program)))
        && !may_be_value(flag, flags)
}
