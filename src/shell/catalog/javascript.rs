//! The JavaScript ecosystem: runtimes, package managers, test runners and development servers.

use super::prelude::*;
use crate::shell::word::{Word, matches_any_glob};

fn get_lifecycle_event<'a>(call: &ProgramCall<'_, 'a>) -> Word<'a> {
    call.get_variable("npm_lifecycle_event").unwrap_or_default()
}

/// Returns whether the script file is likely to be a server, based only on its name and the npm lifecycle event.
fn runs_server_file(call: &ProgramCall) -> bool {
    let file = call.get_operands().first().map_or(Word::EMPTY, |(_, path)| path.get_program_name());
    let stem = file
        .split_once('.')
        .filter(|(_, extension)| matches_any_glob("js mjs cjs ts", extension))
        .map_or(file, |(stem, _)| stem);
    stem == "server"
        || (matches_any_glob("start dev serve start:*", get_lifecycle_event(call))
            && matches_any_glob("index app main www .", stem))
}

fn code_reads_stdin(call: &ProgramCall) -> bool {
    let code = call.arguments.get_flag_value("-e --eval -p --print").unwrap_or_default();
    matches_any_glob(
        "*process.stdin.on* *process.stdin.pipe* *process.stdin.resume* *input:*process.stdin* *readFileSync(0* */dev/stdin*",
        code,
    )
}

/// The cases for a package script whose definition cannot be read, which is classified by its name.
#[rustfmt::skip]
pub static UNRESOLVED_SCRIPT: ProgramSpec = define_program("").with_cases(&[
    blocks_if("", &[Predicate(|call| matches_any_glob("start dev develop serve watch preview storybook start:dev dev:server *:watch \
        watch:*", get_lifecycle_event(call)))],
        LIKELY_NEVER_EXITS, ADD_TIMEOUT),
    blocks_if("", &[HasFlag("--watch --watchAll")], WATCH_MODE, Remove("--watch --watchAll")),
]);

const SCRIPT_OPERAND: CommandSource = CommandSource::PackageScript(PackageScriptName::Operand);
const SCRIPT_OR_PROGRAM: CommandSource = CommandSource::PackageScript(PackageScriptName::OperandOrProgram);
const LAUNCHES_OPERANDS: CatalogCase = runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Launcher);
const NO_INSTALL_FLAG: CaseCondition = NoKnownFlag("-y --yes --no --no-install --yes=false --offline");
const INSTALL_PROMPT_CONDITIONS: &[CaseCondition] = &[
    NO_INSTALL_FLAG,
    EnvUnset("npm_config_yes NPM_CONFIG_YES"),
    AnyOf(&[MinOperands(1), HasFlag("-p --package"), Predicate(|call| call.arguments.has_unknown_words)]),
];
const NPX_VALUE_FLAGS: &str = "-p --package -c --call -w --workspace --prefix --registry --cache";
const NPX_SHELL: CatalogCase =
    blocks_if("", &[NO_OPERANDS, LacksFlag("-c --call -v")], REPL, Append("--no -- PACKAGE"));
const NPX_CALL: CatalogCase =
    runs_if("", &[HasFlag("-c --call")], CommandSource::OptionValue("-c --call"), WrapperEffect::Transparent);
const REGISTRY_LOGIN: CatalogCase = blocks_if(
    "login|adduser|add-user|npm login",
    &[],
    LOGIN,
    Rewrite("npm config set //REGISTRY/:_authToken \"$TOKEN\""),
);
const CREATE_WIZARD: CatalogCase = blocks_if(
    "create",
    &[MinOperands(1), LacksFlag("-y --yes --template -t --no-interactive"), NoOperand("-y --yes --template -t")],
    WIZARD,
    Append("--yes"),
);

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("node nodejs tsx ts-node").with_value_flags("-e --eval -p --print -r --require --import --loader -C --run")
        .with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("--watch --watch-path")], WATCH_MODE, Remove("--watch --watch-path")), watch_case("watch"),
        blocks_if("", &[HasFlag("--inspect-brk --inspect-wait")], NEVER_EXITS, Remove("--inspect-brk --inspect-wait")),
        blocks_if("inspect", &[], ENTERS_REPL, Rewrite("{name} {}")),
        blocks_if("", &[HasFlag("-i --interactive")], ENTERS_REPL, Remove("-i --interactive")),
        blocks_if("", &[NO_OPERANDS, LacksFlag("-e --eval -p --print -v --test --run --v8-options")], REPL, Append("FILE")),
        blocks_if("-|/dev/stdin", &[], READS_PROGRAM, STDIN_FROM_FILE),
        blocks_if("", &[Predicate(code_reads_stdin)], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[Predicate(runs_server_file), LacksFlag("-c --check --test")], RUNS_SERVER, ADD_TIMEOUT),
        runs_if("*/.bin/*", &[], CommandSource::Operands(0), WrapperEffect::Launcher),
    ]),
    define_program("deno").with_cases(&[
        LONG_WATCH_FLAG, server_case("serve"), blocks_if("repl|", &[NO_OPERANDS, LacksFlag("-v")], REPL, Rewrite("deno run FILE")),
        blocks_if("task dev,start", &[], LIKELY_NEVER_EXITS, ADD_TIMEOUT),
    ]),
    // After a bare `--no`, npx consumes the options intended for the package.
    define_program("npx").with_value_flags(NPX_VALUE_FLAGS).with_stop_operand(1).with_cases(&[
        blocks_if("", INSTALL_PROMPT_CONDITIONS, NPX_PROMPT, Add("--no-install")), NPX_SHELL, NPX_CALL, LAUNCHES_OPERANDS,
    ]),
    define_program("bunx pnpx").with_value_flags("-p --package").with_stop_operand(1).with_cases(&[LAUNCHES_OPERANDS]),
    define_program("npm").with_value_flags("--prefix -C -w --workspace --registry --loglevel --scope --tag --otp").with_subcommands(&[
        define_program("exec x").with_value_flags(NPX_VALUE_FLAGS).with_cases(&[
            blocks_if("", INSTALL_PROMPT_CONDITIONS, NPX_PROMPT, Add("--no")), NPX_SHELL, NPX_CALL, LAUNCHES_OPERANDS,
        ]),
    ]).with_cases(&[
        blocks_if("init|create", &[NO_OPERANDS, LacksFlag("-y --yes -f --force"), EnvUnset("npm_config_yes")], STDIN_PROMPT, ADD_SHORT_YES),
        blocks_if("init|create", &[MinOperands(1), LacksFlag("-y --yes --no"), EnvUnset("npm_config_yes")], NPX_PROMPT, Add("--yes")),
        REGISTRY_LOGIN,
        blocks_if("config edit|edit", &[BlockingEditor("EDITOR VISUAL")], OPENS_EDITOR, Rewrite("npm config set KEY VALUE")),
        blocks_if("help", &[MinOperands(1), BlockingPager("MANPAGER PAGER")], PAGER, PIPE_TO_CAT),
        runs_if("test|t|tst", &[], CommandSource::PackageScript(PackageScriptName::Fixed("test")), WrapperEffect::Transparent),
        runs_if("start", &[], CommandSource::PackageScript(PackageScriptName::Fixed("start")), WrapperEffect::Transparent),
        runs_if("stop", &[], CommandSource::PackageScript(PackageScriptName::Fixed("stop")), WrapperEffect::Transparent),
        runs_if("restart", &[], CommandSource::PackageScript(PackageScriptName::Fixed("restart")), WrapperEffect::Transparent),
        runs_if("run|run-script", &[], SCRIPT_OPERAND, WrapperEffect::Transparent),
    ]),
    define_program("pnpm yarn bun").with_value_flags("-C --dir --cwd -F --filter").with_stop_operand(1).with_subcommands(&[
        define_program("init").with_cases(&[
            blocks_if("", &[NO_YES_FLAG, LacksFlag("-2"), Predicate(|call| call.words[0].text.get_program_name() != "pnpm")], WIZARD,
                ADD_SHORT_YES),
        ]),
        define_program("update up upgrade").with_cases(&[
            blocks_if("", &[HasFlag("-i --interactive")], STDIN_PROMPT, Remove("-i --interactive")),
        ]),
        define_program("publish version").with_cases(&[
            blocks_if("", &[NO_OPERANDS, LacksFlag("--new-version --non-interactive --patch --minor --major"),
                Predicate(|call| call.words[0].text.get_program_name() == "yarn")], WIZARD, Add("--non-interactive")),
        ]),
        define_program("exec dlx x").with_value_flags("-p --package").with_stop_operand(1).with_cases(&[LAUNCHES_OPERANDS]),
    ]).with_cases(&[
        REGISTRY_LOGIN, CREATE_WIZARD,
        blocks_if("upgrade-interactive|approve-builds", &[], STDIN_PROMPT, Rewrite("{name} install")),
        blocks_if("repl", &[], REPL, Rewrite("{name} run FILE")),
        blocks_if("", &[HasFlag("--watch --hot")], WATCH_MODE, Remove("--watch --hot")),
        blocks_if("run|", &[Predicate(runs_server_file), HasOperand("*.*")], RUNS_SERVER, ADD_TIMEOUT),
        exempt_if("install|i|add|remove|rm|why|list|ls|info|config|audit|outdated|link|pack|cache|store|patch|create", &[]),
        runs_if("workspace * run|workspace *|run|", &[], SCRIPT_OR_PROGRAM, WrapperEffect::Transparent),
    ]),
    define_program("concurrently").with_value_flags("-n --names -c -p -s").with_cases(&[
        runs_if("", &[LacksFlag("-k --kill-others")], CommandSource::EachOperand, WrapperEffect::RedirectTerminal),
    ]),
    define_program("npm-run-all run-p run-s").with_cases(&[
        runs_if("", &[LacksFlag("-r --race")], SCRIPT_OPERAND, WrapperEffect::Transparent),
    ]),
    define_program("turbo nx lerna").with_cases(&[
        server_case("dev|serve|start|run dev,serve,start,*:serve"), watch_case("watch"), LONG_WATCH_FLAG,
        blocks_if("publish|version", &[NO_YES_FLAG], CONFIRM_IF_TTY, ADD_YES),
    ]),

    define_program("vitest").with_value_flags("-c --config -r --root -t --project --reporter --dir").with_cases(&[
        blocks_if("", &[HasFlag("-w --watch")], WATCH_MODE, Replace("-w --watch", "--run")),
        exempt_if("run|list|init", &[]), exempt_if("", &[HasFlag("--run --no-watch --watch=false -v")]),
        blocks_if("watch|dev", &[], WATCH_MODE, Rewrite("{name} run {}")),
        blocks_if("", &[NOT_CI, LacksFlag("")], WATCH_MODE_IF_TTY, Add("--run")),
    ]),
    define_program("jest").with_cases(&[blocks_if("", &[HasFlag("--watch --watchAll")], WATCH_MODE, Remove("--watch --watchAll"))]),
    define_program("react-scripts craco react-app-rewired").with_cases(&[
        server_case("start"),
        blocks_if("test", &[NOT_CI, LacksFlag("--watchAll=false --watch=false --no-watch")], WATCH_MODE, Append("--watchAll=false")),
    ]),
    define_program("ng @angular/cli").with_cases(&[
        server_case("serve|s|dev"), blocks_if("test|t", &[LacksFlag("--watch=false --no-watch")], WATCH_MODE, Append("--watch=false")),
        LONG_WATCH_FLAG,
        blocks_if("new", &[LacksFlag("--defaults --interactive=false --no-interactive")], STDIO_WIZARD, Append("--defaults")),
    ]),
    define_program("karma").with_cases(&[blocks_if("start", &[LacksFlag("--single-run")], WATCH_MODE, Append("--single-run"))]),
    define_program("cypress").with_cases(&[blocks_if("open", &[], GUI_WINDOW, Rewrite("{name} run"))]),
    define_program("playwright").with_cases(&[
        blocks_if("test", &[HasFlag("--ui --debug")], GUI_WINDOW, Remove("--ui --debug")),
        server_case("show-report|show-trace|codegen|open|run-server"),
    ]),
    define_program("tsc vue-tsc tsgo").with_single_dash().with_cases(&[WATCH_FLAG]),
    define_program("mocha ava rollup babel swc sass postcss tailwindcss @tailwindcss/cli").with_cases(&[WATCH_FLAG]),
    define_program("tsup tsdown eslint-watch").with_cases(&[LONG_WATCH_FLAG]),
    define_program("esbuild").with_cases(&[
        blocks_if("", &[HasFlag("--watch --serve --servedir")], WATCH_MODE, Remove("--watch --serve --servedir")),
    ]),
    define_program("webpack webpack-cli rspack").with_cases(&[server_case("serve|server|s"), watch_case("watch|w"), WATCH_FLAG]),
    define_program("vite").with_value_flags("-c --config -m --mode --port --base").with_cases(&[
        blocks_if("build", &[HasFlag("-w --watch")], WATCH_MODE, Remove("-w --watch")), exempt_if("build|optimize", &[]),
        blocks_if("", &[LacksFlag("-v")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
    define_program("parcel").with_cases(&[exempt_if("build|help", &[]), server_case("*")]),
    define_program("next nuxt nuxi astro remix gatsby svelte-kit vue-cli-service docusaurus vitepress vuepress expo \
        react-native ember ionic quasar tauri strapi redwood rsbuild slidev hexo").with_cases(&[
        server_case("dev|start|serve|server|develop|preview"), LONG_WATCH_FLAG,
    ]),
    // Without a subcommand, `storybook` is the conventional name of a package script that runs `storybook dev`.
    define_program("storybook").with_cases(&[server_case("dev"), blocks_if("", &[NO_OPERANDS], RUNS_SERVER, ADD_TIMEOUT)]),
    define_program("nest").with_cases(&[server_case("start"), WATCH_FLAG]),
    define_program("eleventy @11ty/eleventy").with_cases(&[
        blocks_if("", &[HasFlag("--serve --watch")], RUNS_SERVER, Remove("--serve --watch")),
    ]),
    define_program("nodemon ts-node-dev node-dev tsc-watch onchange chokidar").with_cases(&[
        blocks_if("", &[LacksFlag("-v")], WATCH_MODE, ADD_TIMEOUT),
    ]),
    define_program("serve http-server live-server lite-server json-server webpack-dev-server browser-sync start-storybook sirv \
        verdaccio pm2-runtime").with_cases(&[blocks_if("", &[LacksFlag("-v")], RUNS_SERVER, ADD_TIMEOUT)]),
    define_program("gulp grunt").with_cases(&[watch_case("watch|serve")]),
    define_program("pm2").with_cases(&[
        blocks_if("logs|log", &[LacksFlag("--nostream")], FOLLOW_MODE, Add("--nostream")),
        blocks_if("monit", &[], REFRESH_LOOP, Rewrite("pm2 list")),
        blocks_if("", &[HasFlag("--no-daemon")], RUNS_SERVER, Remove("--no-daemon")),
    ]),
    define_program("prisma").with_cases(&[
        server_case("studio"), LONG_WATCH_FLAG, blocks_if("migrate reset", &[NO_FORCE_FLAG], CONFIRM_IF_TTY, ADD_FORCE),
        blocks_if("migrate dev", &[LacksFlag("-n --name")], WIZARD, Add("--name NAME")),
    ]),
    define_program("hardhat truffle geth").with_cases(&[
        server_case("node"), blocks_if("console|attach|develop", &[LacksFlag("--exec")], REPL, STDIN_FROM_FILE),
    ]),
    define_program("anvil ganache ganache-cli azurite maildev localtunnel smee react-devtools").with_cases(&[server_case("")]),
    define_program("shadcn shadcn-ui sv").with_cases(&[blocks_if("init|create", &[LacksFlag("-d --defaults -y --yes")], WIZARD, ADD_YES)]),
    define_program("release-it np bumpp").with_cases(&[blocks_if("", &[LacksFlag("--ci -y --yes"), NOT_CI], WIZARD, Prepend("CI=true"))]),
    define_program("drizzle-kit").with_cases(&[server_case("studio")]),
    define_program("eslint").with_cases(&[blocks_if("", &[HasFlag("--init")], STDIN_PROMPT, Rewrite("cp TEMPLATE eslint.config.js"))]),
    define_program("changeset").with_cases(&[blocks_if("add|", &[NO_OPERANDS, LacksFlag("--empty")], STDIN_PROMPT, Append("--empty"))]),
    define_program("npm-check-updates ncu npm-check").with_cases(&[
        blocks_if("", &[HasFlag("-i --interactive")], STDIN_PROMPT, Remove("-i --interactive")),
    ]),
    define_program("create-next-app create-vite create-astro create-vue create-remix create-svelte create-t3-app yo").with_cases(&[
        blocks_if("", &[LacksFlag("-y --yes --template -t --default --no-interactive --example -e"), NOT_CI], WIZARD, Append("--yes")),
    ]),
];
