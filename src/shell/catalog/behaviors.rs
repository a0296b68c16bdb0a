//! Blocking behaviors, and the fixes and conditions shared by many programs.

use super::model::{BlockingBehavior, BlockingCondition, CaseCondition, CatalogCase, FixAction, blocks_if};
use crate::shell::rule::ShellRule;

macro_rules! define_behaviors {
    ($($name:ident: $rule:ident, $condition:ident, $description:literal;)*) => {
        $(pub const $name: &BlockingBehavior = &BlockingBehavior {
            rule: ShellRule::$rule,
            condition: BlockingCondition::$condition,
            description: $description,
        };)*
    };
}

define_behaviors! {
    PAGER: Pager, StdoutTty, "shows one screen and waits for a key";
    STARTS_PAGER: PagerBlocks, StdoutTty, "starts a pager, which waits for a key";
    STARTS_PAGER_IF_INTERACTIVE: PagerBlocks, InteractiveStdio, "starts a pager, which waits for a key";

    EDITOR: Editor, KeystrokeInput, "is an editor, and waits for a person to leave it";
    STDIN_EDITOR: Editor, Always, "is an editor, and waits for a person to leave it";
    TTY_EDITOR: Editor, StdinTty, "is an editor, and waits for a person to leave it";
    LINE_EDITOR: Editor, StdinResponse, "is an editor, and waits for commands on stdin";
    GUI_WINDOW: Editor, Always, "opens a window and waits for a person to close it";
    OPENS_EDITOR: Editor, Always, "opens an editor";

    MONITOR: Monitor, StdinTty, "takes the screen until a person quits it";
    STDIN_MONITOR: Monitor, StdinResponse, "takes the screen until a person quits it";
    FULL_SCREEN: Monitor, ControllingTty, "takes the screen until a person quits it";
    REFRESH_LOOP: Monitor, Always, "redraws the screen until it is stopped";

    STDIN_PROMPT: Prompt, StdinResponse, "waits for a typed answer";
    READ_PROMPT: Prompt, Always, "waits for a typed answer";
    TTY_PROMPT: Prompt, ControllingTty, "asks on the terminal and waits for an answer";
    WIZARD: Prompt, InteractiveStdin, "asks questions and waits for the answers";
    STDIO_WIZARD: Prompt, InteractiveStdio, "asks questions and waits for the answers";
    GUI_PROMPT: Prompt, Always, "asks in a window and waits for an answer";
    PICKER: Prompt, ControllingTty, "waits for a person to pick an entry";
    PASSPHRASE: Prompt, TtyOrStdin, "asks for a passphrase";
    TTY_PASSPHRASE: Prompt, ControllingTty, "asks for a passphrase on the terminal";
    READS_STDIN: Prompt, StdinData, "reads stdin, which never ends";
    READS_PIPE: Prompt, StdinPipe, "reads stdin, which never ends";

    GIT_OPENS_EDITOR: GitInteractive, Always, "opens an editor";
    GIT_MESSAGE_EDITOR: GitInteractive, InteractiveStdin, "opens an editor for the message";
    GIT_MERGE_EDITOR: GitInteractive, InteractiveStdio, "opens an editor for the message, unless it can fast-forward";
    GIT_PROMPT: GitInteractive, StdinResponse, "asks what to do and waits for the answer";

    NPX_PROMPT: NpxWithoutYes, StdinTty, "asks before it installs a package that is missing";

    LOGIN: InteractiveLogin, StdinResponse, "waits for a person to log in";
    TTY_LOGIN: InteractiveLogin, StdinTty, "waits for a person to log in";
    BROWSER_LOGIN: InteractiveLogin, Always, "waits for a person to log in with a browser";
    PASSWORD: InteractiveLogin, TtyOrStdin, "asks for a password";
    REMOTE_SHELL: InteractiveLogin, StdinResponse, "opens a remote session and waits for commands";

    SUDO_PROMPT: SudoMayPrompt, ControllingTty, "may ask for a password";
    SU_PROMPT: SudoMayPrompt, StdinResponse, "may ask for a password";

    CONTAINER_TTY: ContainerTty, ControllingTty, "gives the container a terminal";
    COMPOSE_TTY: ContainerTty, InteractiveStdio, "gives the container a terminal unless it has -T";
    CONTAINER_ATTACH: ContainerTty, Always, "attaches to the container until that ends";

    REPL: Repl, StdinResponse, "has nothing to run, and waits for commands on stdin";
    ENTERS_REPL: Repl, StdinResponse, "stops at a prompt and waits for commands";
    ENTERS_REPL_IF_TTY: Repl, InteractiveStdin, "stops at a prompt and waits for commands";
    READS_PROGRAM: Repl, StdinData, "reads its program from stdin, which never ends";

    CONFIRM_PROMPT: Confirm, StdinResponse, "asks for confirmation";
    CONFIRM_IF_TTY: Confirm, InteractiveStdin, "asks for confirmation";
    TTY_CONFIRM_PROMPT: Confirm, ControllingTty, "asks for confirmation on the terminal";
    CONFIRM_IF_INTERACTIVE: Confirm, InteractiveStdio, "asks for confirmation";
    OVERWRITE_PROMPT_IF_TTY: Confirm, InteractiveStdin, "asks before it replaces an existing file";
    OVERWRITE_PROMPT: Confirm, StdinData, "asks before it replaces a file that exists";

    FOLLOW_MODE: NeverExits, Always, "follows its source until it is stopped";
    WATCH_MODE: NeverExits, Always, "watches for changes until it is stopped";
    WATCH_MODE_IF_TTY: NeverExits, InteractiveStdin, "watches for changes when it has a terminal";
    RUNS_SERVER: NeverExits, Always, "serves until it is stopped";
    WATCHES_REMOTE_JOB: NeverExits, InteractiveStdio, "watches for as long as the remote job takes";
    NEVER_EXITS: NeverExits, Always, "runs until it is stopped";
    LIKELY_NEVER_EXITS: NeverExits, Always, "is, by its name, a script that runs until it is stopped";

    UNBOUNDED_REQUEST: UnboundedNetwork, Always, "has no timeout";
}

pub const ADD_TIMEOUT: FixAction = FixAction::Prepend("timeout 60");
pub const STDIN_FROM_FILE: FixAction = FixAction::Append("< FILE");
pub const PIPE_TO_CAT: FixAction = FixAction::Append("| cat");
pub const ADD_YES: FixAction = FixAction::Add("--yes");
pub const ADD_SHORT_YES: FixAction = FixAction::Add("-y");
pub const ADD_FORCE: FixAction = FixAction::Add("--force");

/// The environment variable in which `run` exports its timeout, in seconds.
pub const TIMEOUT_VARIABLE: &str = "MAJORDOMUS_TIME_LIMIT";
/// The condition for loops and sleeps, which are meant to run until terminated and are bounded by the timeout of `run`.
pub const NO_TIMEOUT: CaseCondition = CaseCondition::EnvUnset(TIMEOUT_VARIABLE);
pub const NO_YES_FLAG: CaseCondition = CaseCondition::LacksFlag("-y --yes");
pub const NO_FORCE_FLAG: CaseCondition = CaseCondition::LacksFlag("-f --force");
pub const NOT_CI: CaseCondition = CaseCondition::EnvUnset("CI");
pub const DEFAULT_EDITOR_BLOCKS: CaseCondition = CaseCondition::BlockingEditor("VISUAL EDITOR");

/// Returns a case in which the subcommand `path` always runs a server.
pub const fn server_case(path: &'static str) -> CatalogCase {
    blocks_if(path, &[], RUNS_SERVER, ADD_TIMEOUT)
}

pub const fn watch_case(path: &'static str) -> CatalogCase {
    blocks_if(path, &[], WATCH_MODE, ADD_TIMEOUT)
}

pub const LONG_WATCH_FLAG: CatalogCase =
    blocks_if("", &[CaseCondition::HasFlag("--watch")], WATCH_MODE, FixAction::Remove("--watch"));
pub const WATCH_FLAG: CatalogCase =
    blocks_if("", &[CaseCondition::HasFlag("-w --watch")], WATCH_MODE, FixAction::Remove("-w --watch"));

/// Returns a case in which the subcommand `path` streams output indefinitely with `-f` or `--follow`.
pub const fn follow_case(path: &'static str) -> CatalogCase {
    blocks_if(path, &[CaseCondition::HasFlag("-f --follow")], FOLLOW_MODE, FixAction::Remove("-f --follow"))
}
