//! Detects the commands that only the user may run, regardless of the repository's rules.

use super::BASE_COMMAND;
use super::reserved_trunk::{TrunkContext, is_remote_ref_file, moves_trunk};
use crate::git::Repo;
use crate::ops::resolve::{CommandResolution, ResolvedCommand};
use crate::policy::RecordsRemote;
use crate::policy::settings::ConfigKey;
use crate::shell::{ProgramInvocation, WrittenFile};

/// A shell word, or `None` if its value is known only at run time.
type ResolvedWord<'a> = Option<&'a str>;

/// The reserved subcommands: the subcommand path, the options of which one must be present (if any), and a description.
const RESERVED_COMMANDS: [(&[&str], &[&str], &str); 11] = [
    (&["decision", "answer"], &[], "answering a request"),
    (&["inbox"], &[], "the inbox, which answers requests,"),
    (&["trust", "add"], &[], "changing whose records count"),
    (&["trust", "retire"], &[], "changing whose records count"),
    (&["trust", "remove"], &[], "changing whose records count"),
    (&["uninstall"], &[], "removing the hooks"),
    (&["agent", "uninstall"], &[], "removing the hooks"),
    (&["decision", "retract"], &["--key"], "signing with an approver's key"),
    (&["continuity", "retract"], &["--key"], "signing with an approver's key"),
    (&["continuity", "sync"], &["--repair"], "restoring records that were removed from the remote"),
    (&["init"], &["--remote", "--auto-sync"], CONFIG_CHANGE_DESCRIPTION),
];
const CONFIG_CHANGE_DESCRIPTION: &str = "changing majordomus.* in git's configuration";
const TRUNK_CHANGE_DESCRIPTION: &str = "moving the trunk, from which the rules and the trusted keys are read,";

/// Returns the reason why an agent may not run `line`, if any. Unresolved words count only if `line` contains this
/// tool's name.
pub fn find_reserved_command_reason(
    line: &str,
    resolution: &CommandResolution,
    trunk_context: &TrunkContext<'_>,
) -> Option<String> {
    let line = line.to_ascii_lowercase();
    if let Some(description) = find_reserved_action(&line, resolution, trunk_context) {
        return Some(format_denial(description));
    }
    let has_unknown_command = resolution
        .commands
        .iter()
        .any(|command| is_direct_command(command) && command.invocation.iter_known_words().all(|word| word.is_none()));
    if resolution.has_line_problems || has_unknown_command { find_unparsed_command_reason(&line) } else { None }
}

/// Returns the description of the first reserved action in `resolution`, the resolved commands of `lowercase_line`.
fn find_reserved_action(
    lowercase_line: &str,
    resolution: &CommandResolution,
    trunk_context: &TrunkContext<'_>,
) -> Option<&'static str> {
    let has_tool_name = lowercase_line.contains("majordomus");
    for command in &resolution.commands {
        let invocation = &command.invocation;
        if (!command.is_in_file() || has_literal_subcommand(invocation))
            && let Some(description) =
                match_reserved_invocation(invocation, has_tool_name && is_direct_command(command))
        {
            return Some(description);
        }
        if moves_trunk(invocation, trunk_context) {
            return Some(TRUNK_CHANGE_DESCRIPTION);
        }
    }
    if resolution.written_files.iter().any(|file| is_remote_ref_file(&file.path.to_path().to_string_lossy())) {
        return Some(TRUNK_CHANGE_DESCRIPTION);
    }
    (lowercase_line.contains("[majordomus") && resolution.written_files.iter().any(is_git_config_file))
        .then_some(CONFIG_CHANGE_DESCRIPTION)
}

fn is_direct_command(command: &ResolvedCommand) -> bool {
    !command.is_in_file() && !command.is_speculative()
}

fn is_git_config_file(file: &WrittenFile) -> bool {
    [".git/config", ".gitconfig"].iter().any(|name| file.path.to_path().ends_with(name))
}

/// Returns the reason to deny an `init` that would add the trunk's `[sync] url`, which a third party may control.
pub fn find_reserved_init_reason(resolution: &CommandResolution, repo: Option<&Repo>) -> Option<String> {
    if !resolution.commands.iter().any(is_init_command) {
        return None;
    }
    let repo = repo?;
    let remote = RecordsRemote::load(repo)?;
    (remote.url.is_some() && !repo.list_remotes().contains(&remote.name))
        .then(|| format_denial("adding the remote for records that the trunk names"))
}

fn is_init_command(command: &ResolvedCommand) -> bool {
    match &command.invocation.iter_known_words().collect::<Vec<_>>()[..] {
        [Some("git") | None, Some("majordomus"), arguments @ ..] => {
            !is_help_request(arguments) && extract_operands(arguments, &["--format"]).first() == Some(&Some("init"))
        }
        _ => false,
    }
}

fn format_denial(action: &str) -> String {
    format!(
        "This command was not run: {action} belongs to the person, and never to an agent. Do not try it in \
         another form. Tell the user what you need, or ask with `{BASE_COMMAND} decision ask`."
    )
}

/// Returns whether `text`, in any language, names this tool or a git command that moves the trunk.
pub fn has_reserved_program_name(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("majordomus")
        || (text.contains("git") && (text.contains("set-head") || text.contains("refs/remotes/")))
}

/// Returns the reason to deny `text`, which could not be parsed, if it contains a reserved command.
pub fn find_unparsed_command_reason(text: &str) -> Option<String> {
    let line = text.to_ascii_lowercase().replace("majordomus.exe", "majordomus");

    line.split("majordomus").skip(1).any(starts_with_reserved_subcommand).then(|| {
        format!(
            "This command was not run: it names a command of {BASE_COMMAND} that belongs to the person, and part of it \
             cannot be read before it runs. Check its quoting, or run that part on its own."
        )
    })
}

fn starts_with_reserved_subcommand(text: &str) -> bool {
    let words = text.split(|character: char| character.is_whitespace() || "'\"\\;&|()".contains(character));
    match_reserved_subcommand(&words.filter(|word| !word.is_empty()).take(4).map(Some).collect::<Vec<_>>()).is_some()
}

/// Returns whether the first three words of `invocation` are known, unlike those of a script's `git majordomus "$@"`.
fn has_literal_subcommand(invocation: &ProgramInvocation) -> bool {
    invocation.iter_known_words().take(3).all(|word| word.is_some())
}

fn match_reserved_invocation(invocation: &ProgramInvocation, has_tool_name: bool) -> Option<&'static str> {
    match &invocation.iter_known_words().collect::<Vec<_>>()[..] {
        [Some("git") | None, Some("majordomus"), arguments @ ..] => match_reserved_subcommand(arguments),
        [Some("git"), Some("config"), arguments @ ..] => {
            is_majordomus_config_write(arguments, has_tool_name).then_some(CONFIG_CHANGE_DESCRIPTION)
        }
        [Some("git"), Some("clone"), arguments @ ..] => {
            let mut settings = arguments.iter().flatten().filter(|word| word.contains('='));
            settings
                .any(|word| {
                    let key = word.trim_start_matches("--config=").trim_start_matches("-c");
                    key.to_ascii_lowercase().starts_with(ConfigKey::PREFIX)
                })
                .then_some(CONFIG_CHANGE_DESCRIPTION)
        }
        [None, arguments @ ..] | [Some("git"), None, arguments @ ..]
            if has_tool_name && arguments.iter().all(Option::is_some) =>
        {
            match_reserved_subcommand(arguments)
        }
        _ => None,
    }
}

/// Returns whether clap would only print the help. After another option, `--help` could be its value.
fn is_help_request(arguments: &[ResolvedWord<'_>]) -> bool {
    let first_option = arguments.iter().flatten().find(|word| word.starts_with('-'));
    first_option.is_some_and(|option| ["--help", "-h"].contains(option))
}

fn match_reserved_subcommand(arguments: &[ResolvedWord<'_>]) -> Option<&'static str> {
    if is_help_request(arguments) {
        return None;
    }
    let path = extract_operands(arguments, &["--format"]);

    let reserved_command = RESERVED_COMMANDS.iter().find(|(expected_path, options, _)| {
        matches_subcommand(&path, expected_path)
            && (options.is_empty() || options.iter().any(|option| has_option(arguments, option)))
    });
    reserved_command.map(|(_, _, description)| *description)
}

fn matches_subcommand(path: &[ResolvedWord<'_>], expected_path: &[&str]) -> bool {
    // An unknown word may expand to any number of words.
    let literal_words = path.iter().take(expected_path.len()).map_while(|word| *word);
    let is_long_enough = path.len() >= expected_path.len() || path.contains(&None);
    is_long_enough && literal_words.zip(expected_path).all(|(word, expected_word)| word == *expected_word)
}

fn has_option(arguments: &[ResolvedWord<'_>], option: &str) -> bool {
    arguments.iter().flatten().any(|word| word.split('=').next() == Some(option))
}

/// Returns whether an argument starts with one of `prefixes`. Git accepts any unique prefix of an option.
fn has_option_prefix(arguments: &[ResolvedWord<'_>], prefixes: &[&str]) -> bool {
    arguments.iter().flatten().any(|word| prefixes.iter().any(|prefix| word.starts_with(prefix)))
}

fn is_majordomus_config_write(arguments: &[ResolvedWord<'_>], has_tool_name: bool) -> bool {
    match &extract_operands(arguments, &["-f", "--file", "--blob", "-t", "--type", "--default", "--comment", "--value"])
        [..]
    {
        [Some("get" | "list"), ..] => false,
        [Some("rename-section"), names @ ..] => names.iter().any(|key| is_majordomus_key(has_tool_name, key)),
        names if has_option_prefix(arguments, &["--ren"]) => {
            names.iter().any(|key| is_majordomus_key(has_tool_name, key))
        }
        [Some("set" | "unset" | "remove-section"), key, ..] => is_majordomus_key(has_tool_name, key),
        [key] => is_majordomus_key(has_tool_name, key) && has_option_prefix(arguments, &["--uns", "--rem"]),
        [key, _, ..] => {
            let mut words_before_key = arguments.iter().take_while(|word| *word != key).flatten();
            is_majordomus_key(has_tool_name, key) && !words_before_key.any(|word| word.starts_with("--get"))
        }
        [] => false,
    }
}

fn is_majordomus_key(has_tool_name: bool, key: &ResolvedWord<'_>) -> bool {
    key.map_or(has_tool_name, |key| key.split('.').next().is_some_and(|name| name.eq_ignore_ascii_case("majordomus")))
}

fn extract_operands<'a>(arguments: &[ResolvedWord<'a>], value_options: &[&str]) -> Vec<ResolvedWord<'a>> {
    let mut operands = Vec::new();
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        match word {
            Some(option) if value_options.contains(&option) => drop(words.next()),
            // Git reads no option after a key, so a value may start with a dash.
            Some(option)
                if option.starts_with('-') && !operands.iter().flatten().any(|key: &&str| key.contains('.')) => {}
            operand => operands.push(operand),
        }
    }
    operands
}
