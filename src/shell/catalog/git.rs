//! Git and other version control tools.

use super::call::is_truthy;
use super::prelude::*;
use crate::shell::word::{Word, matches_any_glob};

/// The config key that records `git --paginate` in the environment.
pub const PAGINATE_CONFIG_KEY: &str = "pager.*";

/// Returns whether `name` is a common built-in git command. An alias cannot override these, so no alias lookup is
/// needed.
pub fn is_git_command(name: Word) -> bool {
    let commands = "status add commit diff log show push pull fetch branch checkout switch restore reset stash merge \
        rebase rev-parse rev-list ls-files ls-tree ls-remote config remote tag grep blame clone init rm mv clean apply \
        am cherry-pick revert describe worktree submodule cat-file for-each-ref show-ref symbolic-ref update-ref \
        merge-base reflog shortlog bisect archive gc fsck notes help version format-patch hash-object check-ignore";
    commands.split_ascii_whitespace().any(|command| name == command)
}

fn uses_pager(call: &ProgramCall) -> bool {
    let command_setting = call.get_variable(&format!("pager.{}", call.get_name().to_source()));
    let is_forced = call.get_variable(PAGINATE_CONFIG_KEY).is_some();
    (is_forced || command_setting.is_none_or(is_truthy))
        && call.evaluate_condition(&BlockingPager("GIT_PAGER core.pager PAGER"))
}

fn is_pager_forced(call: &ProgramCall) -> bool {
    let is_enabled = [PAGINATE_CONFIG_KEY, &format!("pager.{}", call.get_name().to_source())]
        .iter()
        .any(|key| call.get_variable(key).is_some_and(is_truthy));
    is_enabled && uses_pager(call)
}

fn opens_editor(call: &ProgramCall) -> bool {
    const EDITOR_VARIABLES: &str = "GIT_EDITOR core.editor VISUAL EDITOR";
    // On a dumb terminal, git does not fall back to vi.
    call.evaluate_condition(&BlockingEditor(EDITOR_VARIABLES))
        && (call.find_first_variable(EDITOR_VARIABLES).is_some() || call.get_variable("TERM") != Some("dumb".into()))
}

fn opens_sequence_editor(call: &ProgramCall) -> bool {
    call.find_first_variable("GIT_SEQUENCE_EDITOR sequence.editor")
        .map_or_else(|| opens_editor(call), |editor| call.would_block(editor, &["FILE"]))
}

fn opens_merge_editor(call: &ProgramCall) -> bool {
    call.get_variable("GIT_MERGE_AUTOEDIT").is_none_or(is_truthy) && opens_editor(call)
}

/// Returns whether `--edit` opens an editor. The last of `--edit` and `--no-edit` takes precedence.
fn is_edit_requested(call: &ProgramCall) -> bool {
    call.arguments.find_flag("-e --edit --no-edit").is_some_and(|flag| !flag.matches_any("--no-edit"))
        && opens_editor(call)
}

/// Returns false for a plain `--fixup`, which needs no message, unlike `--fixup=amend:` and `--fixup=reword:`.
fn fixup_needs_message(call: &ProgramCall) -> bool {
    call.arguments.get_flag_value("--fixup").is_none_or(|commit| matches_any_glob("amend:* reword:*", commit))
}

fn reads_log_from_stdin(call: &ProgramCall) -> bool {
    call.get_operands().is_empty()
        && !call.arguments.has_unknown_words
        && !call.arguments.has_flag("--all --branches --tags --remotes")
}

const NO_PAGER: FixAction = DisablePager("--no-pager");
const KEEP_MESSAGE: FixAction = Prepend("GIT_EDITOR=true");
const DEFAULT_PAGER: CatalogCase = blocks_if("", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER);
const FORCED_PAGER: CatalogCase = blocks_if("", &[Predicate(is_pager_forced)], STARTS_PAGER, PIPE_TO_CAT);
const HELP_PAGER: CatalogCase =
    blocks_if("", &[HasFlag("--help"), BlockingPager("MANPAGER PAGER")], PAGER, PIPE_TO_CAT);
const PATCH_MODE: CatalogCase = blocks_if("", &[HasFlag("-p --patch")], GIT_PROMPT, Remove("-p --patch"));
const EDIT_FLAG: CatalogCase =
    blocks_if("", &[HasFlag("-e --edit"), Predicate(is_edit_requested)], GIT_OPENS_EDITOR, Remove("-e --edit"));
const STDIN_FLAG: CatalogCase =
    blocks_if("", &[HasFlag("--stdin --stdin-paths --index-info")], READS_STDIN, STDIN_FROM_FILE);
/// `git majordomus run` prevents the wrapped command from blocking.
const SUPERVISED_RUN: CatalogCase = runs_if("run", &[], CommandSource::Operands(0), WrapperEffect::Detached);
const SEQUENCER_FLAGS: &str = "--abort --quit --skip --continue";
const LOG_VALUE_FLAGS: &str = "-n -S -G -L -O --author --grep --since --until --max-count --output";

#[rustfmt::skip]
static SUBCOMMANDS: &[ProgramSpec] = &[
    define_program("majordomus").with_value_flags("--format --timeout").with_stop_operand(2).with_cases(&[SUPERVISED_RUN]),
    define_program("log show whatchanged blame annotate range-diff").with_value_flags(LOG_VALUE_FLAGS).with_cases(&[
        HELP_PAGER, FORCED_PAGER, blocks_if("", &[NoKnownFlag("--incremental --output"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        STDIN_FLAG,
    ]),
    define_program("diff").with_value_flags(LOG_VALUE_FLAGS).with_cases(&[
        HELP_PAGER, FORCED_PAGER,
        blocks_if("", &[NoKnownFlag("--quiet --exit-code --output"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("shortlog").with_cases(&[
        HELP_PAGER, DEFAULT_PAGER,
        blocks_if("", &[Predicate(reads_log_from_stdin)], READS_PIPE, Append("HEAD")),
    ]),
    define_program("reflog").with_cases(&[HELP_PAGER, FORCED_PAGER, exempt_if("expire|delete|exists|drop|write", &[]), DEFAULT_PAGER]),
    define_program("grep").with_value_flags("-e -f -A -B -C -m --max-depth").with_attached_flags("-O").with_cases(&[
        HELP_PAGER, FORCED_PAGER, blocks_if("", &[NoKnownFlag("-q --quiet"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("format-patch").with_cases(&[
        HELP_PAGER, blocks_if("", &[HasFlag("--stdout"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("help").with_cases(&[
        blocks_if("", &[HasFlag("-a --all -c --config"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        blocks_if("", &[MinOperands(1), LacksFlag("-w --web"), BlockingPager("MANPAGER PAGER")], PAGER, PIPE_TO_CAT),
    ]),
    define_program("branch").with_abbreviations().with_value_flags("-u --set-upstream-to --sort --format --points-at").with_cases(&[
        HELP_PAGER, FORCED_PAGER,
        blocks_if("", &[HasFlag("--edit-description"), Predicate(opens_editor)], GIT_OPENS_EDITOR,
            Rewrite("git config branch.NAME.description TEXT")),
        exempt_if("", &[HasFlag("--show-current -d -D --delete -m -M --move -c -C --copy -u --set-upstream-to --unset-upstream \
            --edit-description")]),
        blocks_if("", &[AnyOf(&[NO_OPERANDS, HasFlag("-l --list --contains --no-contains --merged --no-merged --points-at")]),
            Predicate(uses_pager)],
            STARTS_PAGER, NO_PAGER),
    ]),
    define_program("tag").with_abbreviations().with_attached_flags("-n")
        .with_value_flags("-m --message -F --file -u --local-user --sort --format --points-at --cleanup").with_cases(&[
        HELP_PAGER, FORCED_PAGER, EDIT_FLAG, exempt_if("", &[HasFlag("-d --delete -v --verify")]),
        blocks_if("", &[HasFlag("-F=- --file=-")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[HasFlag("-a --annotate -s --sign -u --local-user"), LacksFlag("-m --message -F --file"), Predicate(opens_editor)],
            GIT_OPENS_EDITOR, Add("-m MESSAGE")),
        blocks_if("", &[AnyOf(&[NO_OPERANDS, HasFlag("-l --list -n --contains --no-contains --merged --no-merged --points-at")]),
            Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("config").with_value_flags("-f --file --blob --type --default").with_cases(&[
        HELP_PAGER, FORCED_PAGER,
        blocks_if("", &[HasFlag("-e --edit"), Predicate(opens_editor)], GIT_OPENS_EDITOR, Rewrite("git config KEY VALUE")),
        blocks_if("edit", &[Predicate(opens_editor)], GIT_OPENS_EDITOR, Rewrite("git config KEY VALUE")),
        blocks_if("", &[HasFlag("-l --list --get-all --get-regexp --get-urlmatch"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        blocks_if("list", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        blocks_if("get", &[HasFlag("--all --regexp"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("stash").with_abbreviations().with_value_flags("-m --message").with_cases(&[
        HELP_PAGER, FORCED_PAGER, blocks_if("list|show", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER), exempt_if("list|show", &[]),
        PATCH_MODE,
    ]),
    define_program("commit").with_abbreviations().with_attached_flags("-S -u")
        .with_value_flags("-m --message -F --file -C --reuse-message -c --reedit-message -t --template --author --date --fixup \
            --squash --cleanup --trailer --pathspec-from-file").with_cases(&[
        HELP_PAGER, FORCED_PAGER,
        blocks_if("", &[HasFlag("-p --patch --interactive")], GIT_PROMPT, Remove("-p --patch --interactive")),
        exempt_if("", &[HasFlag("--dry-run --short --porcelain --long -z")]),
        blocks_if("", &[HasFlag("-F=- --file=-")], READS_STDIN, STDIN_FROM_FILE),
        EDIT_FLAG,
        exempt_if("", &[HasFlag("-m --message -F --file -C --reuse-message --no-edit")]),
        blocks_if("", &[HasFlag("--amend -c --reedit-message --squash --fixup"), LacksFlag(""), Predicate(fixup_needs_message),
            Predicate(opens_editor)],
            GIT_OPENS_EDITOR, Add("--no-edit")),
        blocks_if("", &[LacksFlag("--fixup"), Predicate(opens_editor)], GIT_OPENS_EDITOR, Add("-m MESSAGE")),
    ]),
    define_program("merge").with_abbreviations().with_attached_flags("-S")
        .with_value_flags("-m --message -F --file -s --strategy -X --strategy-option --into-name").with_cases(&[
        HELP_PAGER, EDIT_FLAG,
        blocks_if("", &[HasFlag("--continue"), Predicate(opens_editor)], GIT_OPENS_EDITOR, KEEP_MESSAGE),
        blocks_if("", &[LacksFlag("--no-edit --ff-only --squash --no-commit -m --message -F --file --abort --quit"),
            Predicate(opens_merge_editor)], GIT_MERGE_EDITOR, Add("--no-edit")),
    ]),
    // Git refuses to pull a diverged branch unless a merge is requested.
    define_program("pull").with_attached_flags("-S -r").with_value_flags("-s --strategy -X --strategy-option --depth").with_cases(&[
        HELP_PAGER, EDIT_FLAG,
        blocks_if("", &[HasFlag("--rebase=i --rebase=interactive -r=i -r=interactive"), Predicate(opens_sequence_editor)],
            GIT_OPENS_EDITOR, Replace("--rebase -r", "--rebase")),
        blocks_if("", &[HasFlag("--no-rebase --rebase=false --no-ff --ff"),
            LacksFlag("--no-edit --ff-only --squash --no-commit --rebase -r"), Predicate(opens_merge_editor)],
            GIT_MERGE_EDITOR, Add("--no-edit")),
    ]),
    define_program("revert").with_abbreviations().with_attached_flags("-S").with_value_flags("-m --mainline -X --strategy-option")
        .with_cases(&[
        HELP_PAGER, EDIT_FLAG,
        blocks_if("", &[HasFlag("--continue"), Predicate(opens_editor)], GIT_MESSAGE_EDITOR, KEEP_MESSAGE),
        blocks_if("", &[LacksFlag("--no-edit -n --no-commit"), LacksFlag(SEQUENCER_FLAGS), Predicate(opens_editor)], GIT_MESSAGE_EDITOR,
            Add("--no-edit")),
    ]),
    define_program("cherry-pick").with_abbreviations().with_attached_flags("-S").with_value_flags("-m --mainline -X --strategy-option")
        .with_cases(&[
        HELP_PAGER, exempt_if("", &[HasFlag("-n --no-commit")]), EDIT_FLAG,
        blocks_if("", &[HasFlag("--continue"), LacksFlag("--no-edit"), Predicate(opens_editor)], GIT_MESSAGE_EDITOR, KEEP_MESSAGE),
    ]),
    define_program("rebase").with_abbreviations().with_attached_flags("-S -r -C")
        .with_value_flags("--onto -x --exec -s --strategy -X --strategy-option").with_cases(&[
        HELP_PAGER,
        blocks_if("", &[HasFlag("-i --interactive --edit-todo"), Predicate(opens_sequence_editor)], GIT_OPENS_EDITOR,
            Prepend("GIT_SEQUENCE_EDITOR=true")),
        blocks_if("", &[HasFlag("--continue"), Predicate(opens_editor)], GIT_OPENS_EDITOR, KEEP_MESSAGE),
        blocks_if("", &[HasFlag("--show-current-patch"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        runs_if("", &[], CommandSource::OptionValue("-x --exec"), WrapperEffect::Transparent),
    ]),
    define_program("add stage").with_abbreviations().with_cases(&[
        HELP_PAGER, PATCH_MODE, EDIT_FLAG, blocks_if("", &[HasFlag("-i --interactive")], GIT_PROMPT, Rewrite("git add {file}")),
    ]),
    define_program("checkout restore reset").with_abbreviations().with_value_flags("-b -B -s --source --orphan").with_cases(&[
        HELP_PAGER, PATCH_MODE,
    ]),
    define_program("clean").with_abbreviations().with_value_flags("-e --exclude").with_cases(&[
        HELP_PAGER, blocks_if("", &[HasFlag("-i --interactive"), LacksFlag("-n --dry-run")], GIT_PROMPT,
            Replace("-i --interactive", "--dry-run")),
    ]),
    define_program("notes").with_value_flags("-m --message -F --file -C --reuse-message -c --reedit-message --ref").with_cases(&[
        HELP_PAGER, blocks_if("edit", &[Predicate(opens_editor)], GIT_OPENS_EDITOR, Rewrite("git notes add -m MESSAGE")),
        blocks_if("add|append", &[LacksFlag("-m --message -F --file -C --reuse-message"), Predicate(opens_editor)], GIT_OPENS_EDITOR,
            Add("-m MESSAGE")),
        blocks_if("show", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("replace").with_cases(&[HELP_PAGER, EDIT_FLAG]),
    define_program("bugreport").with_cases(&[HELP_PAGER, blocks_if("", &[Predicate(opens_editor)], GIT_OPENS_EDITOR, KEEP_MESSAGE)]),
    define_program("am").with_attached_flags("-S -p -C").with_cases(&[
        HELP_PAGER, blocks_if("", &[HasFlag("-i --interactive")], GIT_PROMPT, Remove("-i --interactive")),
        blocks_if("", &[HasFlag("--show-current-patch"), Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        blocks_if("", &[NoFile(0), LacksFlag(SEQUENCER_FLAGS), LacksFlag("-r --resolved --show-current-patch --retry")], READS_STDIN,
            STDIN_FROM_FILE),
    ]),
    define_program("apply").with_value_flags("-p -C --directory --exclude --include").with_cases(&[
        HELP_PAGER, blocks_if("", &[NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("difftool").with_value_flags("-t --tool -x --extcmd").with_cases(&[
        HELP_PAGER, exempt_if("", &[HasFlag("--tool-help")]),
        blocks_if("", &[LacksFlag("-y --no-prompt -d --dir-diff")], GIT_PROMPT, Rewrite("git --no-pager diff {}")),
        blocks_if("", &[HasFlag("-y --no-prompt -d --dir-diff"), LacksFlag("-x --extcmd")], GIT_OPENS_EDITOR,
            Rewrite("git --no-pager diff {}")),
    ]),
    define_program("mergetool").with_cases(&[
        HELP_PAGER, blocks_if("", &[LacksFlag("--tool-help")], GIT_PROMPT, Rewrite("git --no-pager diff --diff-filter=U")),
    ]),
    define_program("gui citool").with_cases(&[blocks_if("", &[], GUI_WINDOW, Rewrite("git status"))]),
    define_program("send-email").with_cases(&[
        HELP_PAGER, blocks_if("", &[MinOperands(1), LacksFlag("--confirm=never --dry-run")], GIT_PROMPT, Add("--confirm=never")),
    ]),
    define_program("flow").with_cases(&[HELP_PAGER, blocks_if("init", &[LacksFlag("-d --defaults")], GIT_PROMPT, Append("--defaults"))]),
    define_program("svn").with_cases(&[HELP_PAGER, EDIT_FLAG, blocks_if("log", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER)]),
    define_program("daemon").with_cases(&[HELP_PAGER, blocks_if("", &[LacksFlag("--detach")], RUNS_SERVER, ADD_TIMEOUT)]),
    define_program("cat-file").with_cases(&[
        HELP_PAGER, FORCED_PAGER,
        blocks_if("", &[HasFlag("--batch --batch-check --batch-command"), LacksFlag("--batch-all-objects")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("commit-tree").with_value_flags("-p -m -F").with_cases(&[
        HELP_PAGER, blocks_if("", &[LacksFlag("-m -F")], READS_STDIN, Add("-m MESSAGE")),
    ]),
    define_program("mktree mktag stripspace patch-id fast-import unpack-objects pack-objects credential mailinfo column \
        get-tar-commit-id").with_cases(&[HELP_PAGER, blocks_if("", &[], READS_STDIN, STDIN_FROM_FILE)]),
    define_program("interpret-trailers").with_value_flags("--trailer").with_cases(&[
        HELP_PAGER, blocks_if("", &[NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("bisect").with_stop_operand(2).with_cases(&[
        HELP_PAGER, blocks_if("visualize|view", &[Predicate(uses_pager)], STARTS_PAGER, NO_PAGER),
        runs_if("run", &[], CommandSource::Operands(0), WrapperEffect::Transparent),
    ]),
    define_program("submodule").with_stop_operand(2).with_cases(&[
        HELP_PAGER, runs_if("foreach", &[], CommandSource::JoinedOperands(0), WrapperEffect::Transparent),
    ]),
    define_program("push").with_abbreviations().with_value_flags("-o --push-option --repo --receive-pack --exec").with_cases(&[HELP_PAGER]),
    define_program("*").with_cases(&[HELP_PAGER, FORCED_PAGER, STDIN_FLAG]),
];

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("git-majordomus").with_value_flags("--format --timeout").with_stop_operand(2).with_cases(&[SUPERVISED_RUN]),
    define_program("git").with_value_flags("-C -c --git-dir --work-tree --namespace --config-env").with_subcommands(SUBCOMMANDS),
    define_program("tig").with_cases(&[blocks_if("", &[LacksFlag("-v")], FULL_SCREEN, Rewrite("git --no-pager log"))]),
    define_program("lazygit gitui").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("git status"))]),
    define_program("gitk").with_cases(&[blocks_if("", &[], GUI_WINDOW, Rewrite("git --no-pager log"))]),
    define_program("cz git-cz").with_cases(&[blocks_if("|commit|c", &[NO_OPERANDS], STDIN_PROMPT, Rewrite("git commit -m MESSAGE"))]),
    define_program("hg").with_value_flags("-R --repository --cwd -m --message -l --logfile -r --rev --config").with_cases(&[
        blocks_if("log|diff|annotate|blame", &[LacksFlag("--pager"), EnvUnset("HGPLAIN"), BlockingPager("PAGER")], STARTS_PAGER,
            Add("--pager=never")),
        blocks_if("commit|ci", &[LacksFlag("-m --message -l --logfile"), BlockingEditor("HGEDITOR VISUAL EDITOR")], OPENS_EDITOR,
            Add("-m MESSAGE")),
        server_case("serve"),
    ]),
    define_program("svn").with_value_flags("-m --message -F --file -r --username --password").with_cases(&[
        blocks_if("commit|ci", &[LacksFlag("-m --message -F --file --non-interactive"), BlockingEditor("SVN_EDITOR VISUAL EDITOR")],
            OPENS_EDITOR, Add("-m MESSAGE")),
    ]),
    define_program("jj").with_value_flags("-R --repository -m --message -r --revisions --config").with_cases(&[
        blocks_if("log|diff|show|op log", &[NoKnownFlag("--no-pager"), BlockingPager("JJ_PAGER")], STARTS_PAGER, NO_PAGER),
        blocks_if("describe|desc|commit", &[LacksFlag("-m --message --stdin --no-edit"), BlockingEditor("JJ_EDITOR VISUAL EDITOR")],
            OPENS_EDITOR, Add("-m MESSAGE")),
        blocks_if("", &[HasFlag("-i --interactive")], FULL_SCREEN, Remove("-i --interactive")),
    ]),
];
