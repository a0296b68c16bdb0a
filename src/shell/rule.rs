//! The shell rules, each with a summary, a rationale, a remedy and examples.

use borsh::{BorshDeserialize, BorshSerialize};
use enumset::{EnumSet, EnumSetType, enum_set, enum_set_complement};
use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

pub type ShellRuleSet = EnumSet<ShellRule>;

/// The rules that are enabled for a script unless the project configures otherwise.
pub const DEFAULT_RULES: ShellRuleSet = enum_set_complement!(OPT_IN_RULES);
const OPT_IN_RULES: ShellRuleSet =
    enum_set!(ShellRule::NeverExits | ShellRule::UnboundedNetwork | ShellRule::UnsupervisedSpawn);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule `{id}`; the rules are {}", ShellRule::VARIANTS.join(", "))]
pub struct UnknownShellRuleError {
    pub id: String,
}

impl UnknownShellRuleError {
    fn new(id: &str) -> Self {
        Self { id: id.to_owned() }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    JsonSchema,
    BorshSerialize,
    BorshDeserialize,
    EnumSetType,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[enumset(no_super_impls, no_ops)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownShellRuleError, parse_err_fn = UnknownShellRuleError::new)]
pub enum ShellRule {
    Pager,
    PagerBlocks,
    Editor,
    Monitor,
    Prompt,
    GitInteractive,
    NpxWithoutYes,
    InteractiveLogin,
    SudoMayPrompt,
    ContainerTty,
    Repl,
    Confirm,
    NeverExits,
    UnboundedNetwork,
    UnsupervisedSpawn,
}

struct RuleDescription {
    summary: &'static str,
    reason: &'static str,
    remedy: &'static str,
    positive_examples: &'static [&'static str],
    negative_examples: &'static [&'static str],
}

impl ShellRule {
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// Returns a one-line description of what the rule detects.
    pub fn get_summary(self) -> &'static str {
        self.get_description().summary
    }

    pub fn get_reason(self) -> &'static str {
        self.get_description().reason
    }

    pub fn get_remedy(self) -> &'static str {
        self.get_description().remedy
    }

    /// Returns bash lines that each produce exactly one finding, of this rule, in a script with all rules enabled. No
    /// line affects a later one.
    pub fn get_positive_examples(self) -> &'static [&'static str] {
        self.get_description().positive_examples
    }

    /// Returns lines that resemble the positive examples but produce no finding of any rule.
    pub fn get_negative_examples(self) -> &'static [&'static str] {
        self.get_description().negative_examples
    }

    fn get_description(self) -> &'static RuleDescription {
        match self {
            Self::Pager => &RuleDescription {
                summary: "A pager writes to the terminal",
                reason: "less, more, most and man show one screen and wait for a key. Closing stdin does not help, \
                         because they read the terminal itself.",
                remedy: "Use cat, or send the output to a pipe or a file.",
                positive_examples: &[
                    "less notes.txt",
                    "cat notes.txt | more",
                    "man ls",
                    "\"${PAGER:-less}\" notes.txt",
                ],
                negative_examples: &["less notes.txt | cat", "man -P cat ls", "echo 'more or less'", "command -v less"],
            },
            Self::PagerBlocks => &RuleDescription {
                summary: "A command starts a pager of its own",
                reason: "git log, diff, show, blame and others start a pager when stdout is a terminal, as do gh, \
                         aws, psql, systemctl and journalctl. Output that is short today can be long tomorrow.",
                remedy: "Turn the pager off (git --no-pager, GIT_PAGER=cat), or pipe, redirect or capture the output.",
                positive_examples: &[
                    "git log",
                    "git diff HEAD",
                    "git show HEAD",
                    "git blame notes.txt",
                    "journalctl -u web",
                ],
                negative_examples: &[
                    "git --no-pager log",
                    "git diff --quiet",
                    "git show HEAD | cat",
                    "subject=$(git log -1)",
                ],
            },
            Self::Editor => &RuleDescription {
                summary: "An editor opens",
                reason: "An editor runs until a person leaves it. A pipe or a redirection does not stop it.",
                remedy: "Change the file with sed or a patch, or give the command its input as a file.",
                positive_examples: &["vim notes.txt", "nano notes.txt", "\"${EDITOR:-vi}\" notes.txt", "crontab -e"],
                negative_examples: &["vim --version", "vim -es -c wq notes.txt", "echo vim", "crontab -l"],
            },
            Self::Monitor => &RuleDescription {
                summary: "A full-screen program takes the terminal",
                reason: "top, htop, watch and similar programs redraw the screen until a person quits them.",
                remedy: "Ask for one snapshot: top -b -n 1, docker stats --no-stream, or the watched command alone.",
                positive_examples: &["top", "htop", "watch df", "docker stats"],
                negative_examples: &["top -b -n 1", "docker stats --no-stream", "kubectl top pods"],
            },
            Self::Prompt => &RuleDescription {
                summary: "A question waits for a typed answer",
                reason: "read -p, select, pickers, passphrase prompts and project wizards wait until someone answers.",
                remedy: "Take the answer from an argument, a variable or a file, or give read a timeout with -t.",
                positive_examples: &["read -p 'Go on? ' answer", "read -r answer </dev/tty", "ls | fzf", "npm init"],
                negative_examples: &["read -t 5 -p 'Go on? ' answer", "read -r line <notes.txt", "npm init -y"],
            },
            Self::GitInteractive => &RuleDescription {
                summary: "Git opens an editor or asks questions",
                reason: "Interactive and patch modes ask about each change. commit, tag -a, merge, revert and \
                         rebase --continue open an editor for the message.",
                remedy: "Give the message with -m, keep it with --no-edit or GIT_EDITOR=true, and name paths in \
                         place of patch mode.",
                positive_examples: &["git commit", "git rebase -i HEAD~3", "git add -p", "git rebase --continue"],
                negative_examples: &[
                    "git commit -m done",
                    "git commit --amend --no-edit",
                    "GIT_EDITOR=true git rebase --continue",
                ],
            },
            Self::NpxWithoutYes => &RuleDescription {
                summary: "npx may ask before it installs a package",
                reason: "npx and npm exec ask before they download a package that is not installed. A --yes after \
                         the package's name goes to the package.",
                remedy: "Before the package's name, put --no-install to use only what is installed, or --yes to allow the \
                         download.",
                positive_examples: &["npx cowsay hello", "npm exec cowsay hello", "npx cowsay --yes"],
                negative_examples: &["npx --yes cowsay hello", "npx --no-install cowsay hello"],
            },
            Self::InteractiveLogin => &RuleDescription {
                summary: "A login waits for a password or a browser",
                reason: "Logins ask for credentials or wait for a browser, and ssh with no command opens a shell.",
                remedy: "Pass a token on stdin or in the tool's variable, and give ssh a command.",
                positive_examples: &[
                    "gh auth login",
                    "npm login",
                    "docker login",
                    "ssh build-host",
                    "mysql -p -e 'select 1'",
                ],
                negative_examples: &[
                    "gh auth login --with-token <token.txt",
                    "gh auth status",
                    "ssh build-host uptime",
                ],
            },
            Self::SudoMayPrompt => &RuleDescription {
                summary: "sudo may ask for a password",
                reason: "sudo, doas and su ask on the terminal unless the machine is set up otherwise. Hosted \
                         runners and Dockerfiles are, and are exempt.",
                remedy: "Use sudo -n, which fails at once where it would have asked.",
                positive_examples: &["sudo make install", "doas make install", "su -c 'make install'"],
                negative_examples: &["sudo -n make install", "echo 'try sudo'"],
            },
            Self::ContainerTty => &RuleDescription {
                summary: "A container is given a terminal",
                reason: "With a terminal, programs in the container page and prompt; where there is none to give, \
                         the command fails.",
                remedy: "Drop -t, pass -T to compose, or detach with -d.",
                positive_examples: &[
                    "docker run -it alpine sh",
                    "kubectl exec -it web -- sh",
                    "podman exec -ti web sh",
                ],
                negative_examples: &[
                    "docker run -dit alpine sh",
                    "docker run alpine ls -it",
                    "docker compose exec -T web ls",
                ],
            },
            Self::Repl => &RuleDescription {
                summary: "An interpreter has nothing to run",
                reason: "An interpreter, debugger or database client with no script reads commands from stdin.",
                remedy: "Give it a script, a command (-c, -e) or a here-document.",
                positive_examples: &["python3", "node", "psql shop", "gdb ./server"],
                negative_examples: &["python3 build.py", "echo 'print(1)' | python3", "gdb -batch -ex run ./server"],
            },
            Self::Confirm => &RuleDescription {
                summary: "A command asks for confirmation",
                reason: "rm -i, package managers and infrastructure tools wait for a yes before they act.",
                remedy: "If the action is meant, say so with the tool's own flag. That is a person's decision, so \
                         scan --fix never adds it.",
                positive_examples: &["rm -i notes.txt", "apt-get install jq", "terraform apply", "docker system prune"],
                negative_examples: &[
                    "rm notes.txt",
                    "apt-get install -y jq",
                    "terraform plan",
                    "sed -i s/a/b/ notes.txt",
                ],
            },
            Self::NeverExits => &RuleDescription {
                summary: "A command runs until it is stopped",
                reason: "Followed logs, watch modes and servers in the foreground do not end by themselves.",
                remedy: "Use the form that runs once, put timeout before it, or start it in the background.",
                positive_examples: &["tail -f app.log", "tsc --watch", "python3 -m http.server"],
                negative_examples: &["tail -n 20 app.log", "timeout 5 tail -f app.log", "vitest run"],
            },
            Self::UnboundedNetwork => &RuleDescription {
                summary: "A download has no timeout",
                reason: "curl and wget can wait a very long time for a server that has stopped answering.",
                remedy: "Pass --max-time to curl or --timeout to wget, or put timeout before the command.",
                positive_examples: &["curl -O https://example.com/a.tgz", "wget https://example.com/a.tgz"],
                negative_examples: &[
                    "curl --max-time 60 -O https://example.com/a.tgz",
                    "timeout 60 wget https://example.com/a.tgz",
                ],
            },
            Self::UnsupervisedSpawn => &RuleDescription {
                summary: "Nothing waits for a background job",
                reason: "A job that outlives its script keeps the script's output open, and its failure goes unseen.",
                remedy: "Keep its id from $!, and wait for it or kill it.",
                positive_examples: &["(./worker &)"],
                negative_examples: &["(./worker & wait)", "(./worker & job=$!; kill \"$job\")"],
            },
        }
    }
}
