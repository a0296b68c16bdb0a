//! Programs that run package scripts. Each call is rewritten as `npm run`, which `shell` follows.

use globset::GlobBuilder;

use super::resolution::ResolvedCommand;
use super::traversal::SourceTraversal;
use crate::shell::{ProgramInvocation, Word, WordBuf, format_quoted_words, matches_any_glob, matches_glob};

const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";
const MANAGER_VALUE_OPTIONS: &str = "--prefix -C --dir --cwd -F --filter --workspace --registry --tag --otp --access";
const CONCURRENTLY_VALUE_OPTIONS: &str = "-n --names -c --prefix-colors -p --prefix -s --success -m --max-processes -l \
                                          --prefix-length -t --timestamp-format --restart-tries --restart-after --hide";
/// Package manager subcommands, and the lifecycle scripts that they run implicitly.
const LIFECYCLE_SCRIPTS: [(&str, &str); 4] = [
    ("install i ci", "preinstall install postinstall prepare"),
    ("publish", "prepublishOnly prepack prepare postpack publish postpublish"),
    ("pack", "prepack prepare postpack"),
    ("version", "preversion version postversion"),
];

impl SourceTraversal<'_> {
    pub(super) fn follow_package_runner(&mut self, command: &ResolvedCommand) {
        let invocation = &command.invocation;
        let Some(program) = invocation.get_program().as_known() else { return };
        let texts = match program {
            "node" | "nodejs" | "deno" => rewrite_runtime_call(invocation).into_iter().collect(),
            "npm-run-all" | "npm-run-all2" | "run-s" | "run-p" => self.rewrite_run_all(command),
            "concurrently" | "conc" => self.rewrite_concurrently(command),
            "turbo" | "lerna" | "nx" => rewrite_monorepo_call(invocation),
            // A container or a server usually has a copy of this project.
            program if matches_any_glob(PACKAGE_MANAGERS, program) && invocation.is_remote => {
                return self.queue_derived(command, &invocation.format_source(0), true);
            }
            program if matches_any_glob(PACKAGE_MANAGERS, program) => self.rewrite_manager_call(command),
            _ => return,
        };
        for text in texts {
            self.queue_derived(command, &text, false);
        }
    }

    fn rewrite_run_all(&self, command: &ResolvedCommand) -> Vec<String> {
        let arguments = command.invocation.parse_arguments(1, "--max-parallel --npm-path", 0);
        let (tasks, forwarded_arguments) =
            arguments.operands.split_at(arguments.operand_count_before_dashes.unwrap_or(arguments.operands.len()));
        let forwarded_arguments: Vec<_> = forwarded_arguments.iter().map(|(_, word)| word.to_quoted_source()).collect();
        let mut texts = Vec::new();
        for &(_, task) in tasks {
            let (pattern, remainder) = task.split_once(' ').unwrap_or((task, Word::EMPTY));
            let remainder = remainder
                .to_source()
                .replace("{@}", &forwarded_arguments.join(" "))
                .replace("{*}", &forwarded_arguments.join(" "));
            let remainder = forwarded_arguments
                .iter()
                .zip(1..)
                .fold(remainder, |remainder, (word, number)| remainder.replace(&format!("{{{number}}}"), word));
            let Some(pattern) = pattern.as_known() else {
                texts.push(format!("npm run {} {remainder}", pattern.to_quoted_source()));
                continue;
            };
            // `*` stops at a colon, as it does at a slash in a path.
            let glob = GlobBuilder::new(&pattern.replace(':', "/")).literal_separator(true).build();
            let matcher = glob.ok().map(|glob| glob.compile_matcher());
            let names = self.list_scripts(command, |name: &str| {
                matcher.as_ref().is_some_and(|matcher| matcher.is_match(name.replace(':', "/")))
            });
            texts.extend(names.iter().map(|name| format!("npm run {} {remainder}", name.to_quoted_source())));
        }
        texts
    }

    fn rewrite_concurrently(&self, command: &ResolvedCommand) -> Vec<String> {
        let mut texts = Vec::new();
        for (_, text) in command.invocation.parse_arguments(1, CONCURRENTLY_VALUE_OPTIONS, 0).operands {
            let Some((_, task)) =
                text.split_once(':').filter(|(runner, _)| matches_any_glob("npm pnpm yarn bun node deno", runner))
            else {
                texts.push(text.to_source().into_owned());
                continue;
            };
            let task = task.to_source();
            let (pattern, remainder) = task.split_once(' ').unwrap_or((&task, ""));
            let (pattern, exclusion) = pattern
                .split_once("(!")
                .map_or((pattern, None), |(pattern, remainder)| (pattern, remainder.strip_suffix(')')));
            texts.extend(
                self.list_scripts(command, |name: &str| {
                    matches_glob(pattern, name) && exclusion.is_none_or(|exclusion| !name.contains(exclusion))
                })
                .iter()
                .map(|name| format!("npm run {} {remainder}", name.to_quoted_source())),
            );
        }
        texts
    }

    /// Rewrites the forms that the catalog does not follow: lifecycle scripts, options after `run`, Yarn's
    /// `workspaces`, and pnpm's `/regex/`.
    fn rewrite_manager_call(&self, command: &ResolvedCommand) -> Vec<String> {
        let words = command.invocation.words();
        let arguments = command.invocation.parse_arguments(1, MANAGER_VALUE_OPTIONS, 0);
        let operand_words = arguments.list_operands();
        let operand_texts: Vec<_> = operand_words.iter().map(Word::to_source).collect();
        let operands: Vec<&str> = operand_texts.iter().map(AsRef::as_ref).collect();
        match (words[0].as_known().unwrap_or_default(), &operands[..]) {
            ("yarn", ["workspaces", remainder @ ..]) if !remainder.contains(&"exec") => {
                let name = operands
                    .iter()
                    .position(|word| *word == "run")
                    .map_or(operand_words[1..].last(), |index| operand_words.get(index + 1));
                name.map(|&name| format_workspace_run(name, &[])).into_iter().collect()
            }
            ("pnpm", ["run", pattern, ..])
                if let Some(pattern) = pattern.strip_prefix('/').and_then(|remainder| remainder.strip_suffix('/')) =>
            {
                let regex = regex::Regex::new(pattern).ok().filter(|_| operand_words[1].is_known());
                let names = self.list_scripts(command, |name| regex.as_ref().is_none_or(|regex| regex.is_match(name)));
                names.iter().map(|name| format!("npm run {}", name.to_quoted_source())).collect()
            }
            (program @ ("pnpm" | "yarn" | "bun"), ["run" | "run-script", _, ..]) => {
                let run_index = arguments.operands[0].0;
                let name_index = arguments.operands[1].0;
                if name_index == run_index + 1 && operands[0] == "run" {
                    return Vec::new();
                }
                let global_options = format_quoted_words(&words[1..run_index]);
                let run_options = format_quoted_words(&words[run_index + 1..name_index]);
                vec![format!(
                    "{program} {global_options} {run_options} run {}",
                    format_quoted_words(&words[name_index..])
                )]
            }
            _ if arguments.has_flag("--ignore-scripts -g --global -h --help -v --version") => Vec::new(),
            (program, _) => {
                let subcommand = operands.first().copied().unwrap_or(if program == "yarn" { "install" } else { "" });
                let row = LIFECYCLE_SCRIPTS.iter().find(|(subcommands, _)| matches_any_glob(subcommands, subcommand));
                // `npm install PACKAGE` and a bare `npm version` run none of the project's scripts.
                let runs_scripts = match subcommand {
                    "version" => operands.len() > 1 || program == "yarn",
                    _ => operands.len() <= 1,
                };
                let names = row
                    .filter(|_| runs_scripts)
                    .map(|(_, scripts)| self.list_scripts(command, |name| matches_any_glob(scripts, name)));
                names.iter().flatten().map(|name| format!("npm run --ignore-scripts {}", name.to_source())).collect()
            }
        }
    }

    fn list_scripts(&self, command: &ResolvedCommand, is_match: impl Fn(&str) -> bool) -> Vec<WordBuf> {
        let names = self.project.list_package_scripts(&self.get_directory(command).to_string_lossy());
        names.into_iter().filter(|name| is_match(name)).map(WordBuf::from).collect()
    }
}

/// Rewrites `node --run` or `deno task` as `npm run`. These run no `pre` or `post` script.
fn rewrite_runtime_call(invocation: &ProgramInvocation) -> Option<String> {
    let (_, arguments) = invocation.parse_with_catalog()?;
    let mut operands = arguments.operands.iter().map(|(_, text)| *text);
    let name = match invocation.get_program().as_known()? {
        "deno" => operands.next().filter(|subcommand| *subcommand == "task").and_then(|_| operands.next())?,
        _ => arguments.get_flag_value("--run")?,
    };
    let forwarded_arguments: Vec<_> = operands.map(|operand| operand.to_quoted_source()).collect();
    Some(format!("npm run --ignore-scripts {} -- {}", name.to_quoted_source(), forwarded_arguments.join(" ")))
}

fn rewrite_monorepo_call(invocation: &ProgramInvocation) -> Vec<String> {
    let arguments =
        invocation.parse_arguments(1, "-F --filter --scope -t --target --targets -p --projects --concurrency", 0);
    let operands = &arguments.operands[..arguments.operand_count_before_dashes.unwrap_or(arguments.operands.len())];
    let operands: Vec<_> = operands.iter().map(|(_, text)| *text).collect();
    let mut selectors: Vec<_> = arguments.iter_flag_values("-F --filter --scope -p --projects").collect();
    let Some((&subcommand, remaining_operands)) = operands.split_first() else { return Vec::new() };
    let names = match (invocation.get_program().as_known().unwrap_or_default(), subcommand.as_known()) {
        _ if arguments.has_flag("--dry --dry-run --graph -h --help") => Vec::new(),
        ("turbo" | "lerna", Some("run")) => remaining_operands.to_vec(),
        ("turbo", _) => operands.clone(),
        ("nx", Some("run")) if let [target, ..] = *remaining_operands => {
            let (project, name) = target.split_once(':').unwrap_or(("*".into(), target));
            selectors.push(project);
            vec![name]
        }
        ("nx", Some("run-many" | "affected")) => arguments
            .iter_flag_values("-t --target --targets")
            .flat_map(|names| names.split(','))
            .chain(remaining_operands.iter().copied())
            .collect(),
        ("nx", _) => {
            selectors.extend(remaining_operands);
            vec![subcommand]
        }
        _ => Vec::new(),
    };
    names
        .into_iter()
        .map(|name: Word| match name.split_once('#') {
            Some((package, name)) => format_workspace_run(name, &[package]),
            None => format_workspace_run(name, &selectors),
        })
        .collect()
}

fn format_workspace_run(name: Word, selectors: &[Word]) -> String {
    let options = selectors.iter().map(|selector| format!(" --workspace {}", selector.to_quoted_source()));
    format!("npm run {} --workspaces{}", name.to_quoted_source(), options.collect::<String>())
}
