//! Interpreters, debuggers, build tools and web frameworks.

use super::prelude::*;
use crate::shell::word::matches_any_glob;

/// Returns whether the inline code passed with one of `options` matches any of the glob `patterns`.
fn inline_code_matches(call: &ProgramCall, options: &str, patterns: &str) -> bool {
    call.arguments
        .flags
        .iter()
        .filter(|flag| flag.matches_any(options))
        .any(|flag| flag.value.is_some_and(|code| matches_any_glob(patterns, code)))
}

fn is_gdb_interactive(call: &ProgramCall) -> bool {
    call.evaluate_condition(&LacksFlag("-batch -batch-silent -configuration"))
        && !inline_code_matches(call, "-ex -eval-command", "q quit exit")
}

const APPEND_SCRIPT_FILE: FixAction = Append("FILE");
const REPL_WITHOUT_SCRIPT: CatalogCase = blocks_if("", &[NO_OPERANDS], REPL, APPEND_SCRIPT_FILE);
const PROGRAM_ON_STDIN: CatalogCase = blocks_if("-|/dev/stdin", &[], READS_PROGRAM, STDIN_FROM_FILE);
const INTERACTIVE_FLAG: CatalogCase = blocks_if("", &[HasFlag("-i")], ENTERS_REPL, Remove("-i"));
const ALWAYS_REPL: CatalogCase = blocks_if("", &[LacksFlag("-v")], REPL, STDIN_FROM_FILE);
const LAUNCHES_OPERANDS: CatalogCase = runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Launcher);
const RUN_SUBCOMMAND: ProgramSpec = define_program("run exec")
    .with_value_flags(
        "--with --python -p --project --directory --group --extra --package \
    --env-file --from -e --environment",
    )
    .with_stop_operand(1)
    .with_cases(&[LAUNCHES_OPERANDS]);
const PROMPTS_ENABLED: CaseCondition = LacksFlag("--noinput --no-input");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("python pypy py").with_value_flags("-W -X").with_final_flags("-c -m").with_stop_operand(1).with_cases(&[
        INTERACTIVE_FLAG, blocks_if("", &[NO_OPERANDS, LacksFlag("-V")], REPL, APPEND_SCRIPT_FILE), PROGRAM_ON_STDIN,
        blocks_if("", &[Predicate(|call| inline_code_matches(call, "-c", "*getpass(*"))], PASSPHRASE,
            Rewrite("{name} -c 'import os; os.environ[\"PASSWORD\"]'")),
        blocks_if("", &[Predicate(|call| inline_code_matches(call, "-c", "*breakpoint()* *set_trace()* *code.interact(*"))], ENTERS_REPL,
            STDIN_FROM_FILE),
        blocks_if("", &[Predicate(|call| inline_code_matches(call, "-c", "*input(* *sys.stdin.read* *sys.stdin.buffer* *(sys.stdin)*")
            || call.arguments.get_flag_value("-c").is_some_and(|code| code.contains(" in sys.stdin")))],
            READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[Predicate(|call| inline_code_matches(call, "-c", "*serve_forever(*"))], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[Predicate(|call| inline_code_matches(call, "-c", "help(* *;*help(*")), BlockingPager("MANPAGER PAGER")],
            STARTS_PAGER_IF_INTERACTIVE, PIPE_TO_CAT),
        blocks_if("code|asyncio", &[HasFlag("-m")], REPL, STDIN_FROM_FILE),
        runs_if("", &[HasFlag("-m")], CommandSource::Operands(0), WrapperEffect::Launcher),
        runs_if("", &[LacksFlag("-c"), HasOperand("manage.py */manage.py")], CommandSource::Operands(0), WrapperEffect::Launcher),
    ]),
    define_program("ipython bpython ptpython IPython").with_value_flags("-c").with_stop_operand(1).with_cases(&[
        INTERACTIVE_FLAG, blocks_if("", &[NO_OPERANDS, LacksFlag("-c")], REPL, APPEND_SCRIPT_FILE),
    ]),
    define_program("pdb ipdb pudb").with_value_flags("-c").with_stop_operand(1).with_cases(&[
        blocks_if("", &[LacksFlag("-c=q -c=quit")], ENTERS_REPL, STDIN_FROM_FILE),
    ]),
    define_program("json.tool").with_value_flags("--indent").with_cases(&[blocks_if("", &[NoFile(0)], READS_STDIN, STDIN_FROM_FILE)]),
    define_program("pydoc pydoc3").with_cases(&[
        blocks_if("", &[HasFlag("-p -b -n")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[MinOperands(1), LacksFlag("-k -w"), BlockingPager("MANPAGER PAGER")], STARTS_PAGER_IF_INTERACTIVE, PIPE_TO_CAT),
    ]),
    define_program("http.server SimpleHTTPServer smtpd aiosmtpd uvicorn hypercorn daphne waitress-serve tensorboard gradio \
        jupyter-lab jupyter-notebook sphinx-autobuild puma unicorn rackup sidekiq php-fpm").with_cases(&[server_case("")]),
    define_program("gunicorn").with_cases(&[
        blocks_if("", &[LacksFlag("-D --daemon --check-config --print-config -v")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
    define_program("pytest py.test").with_value_flags("-k -m -p -c -n -o").with_cases(&[
        blocks_if("", &[HasFlag("--pdb --trace")], ENTERS_REPL, Remove("--pdb --trace")),
        blocks_if("", &[HasFlag("-f --looponfail")], WATCH_MODE, Remove("-f --looponfail")),
    ]),
    define_program("pip").with_cases(&[
        blocks_if("uninstall", &[NO_YES_FLAG], CONFIRM_PROMPT, ADD_SHORT_YES),
        blocks_if("config edit", &[DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, Rewrite("pip config set KEY VALUE")),
    ]),
    define_program("uv pipx pdm hatch rye pixi bundle bundler").with_subcommands(&[RUN_SUBCOMMAND]).with_cases(&[
        blocks_if("shell|console", &[], REPL, Rewrite("{name} run COMMAND")),
    ]),
    define_program("uvx").with_value_flags("--from --with --python -p").with_stop_operand(1).with_cases(&[LAUNCHES_OPERANDS]),
    define_program("poetry pipenv").with_subcommands(&[RUN_SUBCOMMAND]).with_cases(&[
        blocks_if("shell", &[NO_OPERANDS], REPL, Rewrite("{name} run COMMAND")),
        blocks_if("init", &[LacksFlag("-n --no-interaction")], STDIN_PROMPT, Add("--no-interaction")),
    ]),
    define_program("twine").with_cases(&[
        blocks_if("upload", &[LacksFlag("-p --password --non-interactive --config-file"), EnvUnset("TWINE_PASSWORD TWINE_NON_INTERACTIVE")],
            WIZARD, Add("--non-interactive")),
    ]),
    define_program("cookiecutter").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("--no-input --replay")], STDIN_PROMPT, AddGlobal("--no-input")),
    ]),
    define_program("sphinx-quickstart").with_cases(&[blocks_if("", &[LacksFlag("-q --quiet")], STDIN_PROMPT, AddGlobal("--quiet"))]),
    define_program("manage.py django-admin django").with_cases(&[
        server_case("runserver|runserver_plus|testserver"),
        blocks_if("shell|shell_plus|dbshell", &[LacksFlag("-c --command"), NO_OPERANDS], REPL, STDIN_FROM_FILE),
        blocks_if("createsuperuser", &[PROMPTS_ENABLED], WIZARD, Add("--noinput")),
        blocks_if("flush|collectstatic", &[PROMPTS_ENABLED], CONFIRM_PROMPT, Add("--noinput")),
        blocks_if("changepassword", &[], PASSPHRASE, Rewrite("{name} shell -c CODE")),
    ]),
    define_program("flask").with_value_flags("-A --app -e").with_cases(&[
        server_case("run"), blocks_if("shell", &[], REPL, STDIN_FROM_FILE),
    ]),
    define_program("fastapi streamlit chainlit").with_cases(&[server_case("dev|run|hello")]),
    define_program("celery").with_value_flags("-A --app").with_cases(&[
        blocks_if("worker|beat|flower", &[LacksFlag("-D --detach")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
    define_program("jupyter").with_cases(&[
        blocks_if("notebook|lab|server", &[NO_OPERANDS], RUNS_SERVER, ADD_TIMEOUT), blocks_if("console", &[], REPL, STDIN_FROM_FILE),
    ]),
    define_program("mkdocs hugo jekyll mdbook zola mlflow vllm").with_cases(&[
        blocks_if("serve|server|s|ui", &[LacksFlag("-B --detach")], RUNS_SERVER, ADD_TIMEOUT), watch_case("watch"), WATCH_FLAG,
    ]),

    define_program("ruby").with_value_flags("-e -r -I -C").with_attached_flags("-i -F").with_stop_operand(1).with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-e -v")], REPL, APPEND_SCRIPT_FILE), PROGRAM_ON_STDIN, server_case("httpd"),
        blocks_if("", &[HasFlag("-e"), NO_OPERANDS, AnyOf(&[HasFlag("-n -p"),
            Predicate(|call| inline_code_matches(call, "-e", "*gets* *STDIN.* *$stdin.* *ARGF*"))])], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("irb pry byebug rdbg").with_value_flags("-r -I").with_cases(&[ALWAYS_REPL]),
    define_program("rails").with_cases(&[
        blocks_if("server|s", &[LacksFlag("-d --daemon")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("console|c|dbconsole|db", &[], REPL, Rewrite("{name} runner CODE")),
        blocks_if("credentials:edit|encrypted:edit", &[DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, Rewrite("{name} credentials:show")),
    ]),
    define_program("gem").with_cases(&[
        blocks_if("signin", &[], LOGIN, Rewrite("GEM_HOST_API_KEY=\"$TOKEN\" gem push FILE")),
        blocks_if("uninstall", &[LacksFlag("-x --executables --no-executables")], CONFIRM_IF_TTY, Add("--executables")),
    ]),
    define_program("perl").with_value_flags("-e -E -I").with_attached_flags("-i -M -m -F -V -x -C").with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("-d")], ENTERS_REPL, Remove("-d")),
        blocks_if("", &[NO_OPERANDS, LacksFlag("-e -E -v -V")], REPL, APPEND_SCRIPT_FILE), PROGRAM_ON_STDIN,
        blocks_if("", &[HasFlag("-e -E"), AnyOf(&[Predicate(|call| inline_code_matches(call, "-e -E", "*<STDIN>*")), Predicate(|call| {
            call.evaluate_condition(&NoFile(0)) && (call.arguments.has_flag("-n -p -a") || inline_code_matches(call, "-e -E", "*<>*"))
        })])], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[HasFlag("-M=cpan -e=shell"), HasFlag("-e=shell")], REPL, Rewrite("cpan MODULE")),
    ]),
    define_program("cpan").with_cases(&[blocks_if("", &[NO_OPERANDS, LacksFlag("-v -l -a")], REPL, Append("MODULE"))]),
    define_program("php").with_value_flags("-r -f -d -c -S -t").with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("-S")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[HasFlag("-a --interactive")], ENTERS_REPL, Replace("-a --interactive", "-r CODE")),
        blocks_if("", &[NO_OPERANDS, LacksFlag("-r -f -v -m -i -S --ini --ri")], REPL, APPEND_SCRIPT_FILE),
        runs_if("", &[HasOperand("artisan */artisan")], CommandSource::Operands(0), WrapperEffect::Launcher),
    ]),
    define_program("artisan").with_cases(&[
        blocks_if("serve|queue:work|queue:listen|schedule:work|horizon", &[LacksFlag("--once --stop-when-empty --max-time")], RUNS_SERVER,
            ADD_TIMEOUT),
        blocks_if("tinker", &[LacksFlag("--execute"), NO_OPERANDS], REPL, Add("--execute CODE")),
    ]),
    define_program("composer").with_cases(&[blocks_if("init", &[LacksFlag("-n --no-interaction")], WIZARD, Add("--no-interaction"))]),
    define_program("lua luajit").with_value_flags("-e -l").with_stop_operand(1).with_cases(&[
        INTERACTIVE_FLAG, blocks_if("", &[NO_OPERANDS, LacksFlag("-e -v")], REPL, APPEND_SCRIPT_FILE), PROGRAM_ON_STDIN,
    ]),
    define_program("tclsh wish expect guile racket scala kotlin groovysh swift gnuplot ocaml sml jshell amm")
        .with_stop_operand(1).with_cases(&[exempt_if("", &[HasFlag("-e -c -v -f")]), REPL_WITHOUT_SCRIPT]),
    define_program("julia").with_value_flags("-e -E --eval").with_stop_operand(1).with_cases(&[
        INTERACTIVE_FLAG, blocks_if("", &[NO_OPERANDS, LacksFlag("-e -E --eval -v")], REPL, APPEND_SCRIPT_FILE),
    ]),
    define_program("R").with_cases(&[blocks_if("", &[NO_OPERANDS, LacksFlag("-e -f --file")], REPL, Rewrite("Rscript FILE"))]),
    define_program("octave").with_cases(&[blocks_if("", &[NO_OPERANDS, LacksFlag("--eval -v")], REPL, APPEND_SCRIPT_FILE)]),
    define_program("ghci iex utop psysh evcxr radian spark-shell pyspark").with_cases(&[exempt_if("", &[HasFlag("-e")]), ALWAYS_REPL]),
    define_program("erl").with_single_dash().with_cases(&[
        blocks_if("", &[LacksFlag("-noshell -noinput -detached")], REPL, AddGlobal("-noshell")),
    ]),
    define_program("clj clojure").with_attached_flags("-M -X -T -A -S").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-M -X -T -S -e -P")], REPL, Append("-M FILE")),
    ]),
    define_program("sbcl").with_cases(&[
        blocks_if("", &[LacksFlag("--script --non-interactive --quit")], REPL, AddGlobal("--non-interactive")),
    ]),
    define_program("swipl").with_cases(&[blocks_if("", &[LacksFlag("-t -g -c")], REPL, AddGlobal("-t halt"))]),
    define_program("bc").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-v -e")], REPL, STDIN_FROM_FILE),
        blocks_if("", &[LacksFlag("-v -e")], READS_PROGRAM, Append("</dev/null")),
    ]),
    define_program("dc").with_cases(&[blocks_if("", &[NO_OPERANDS, LacksFlag("-e -f")], REPL, STDIN_FROM_FILE)]),
    define_program("units").with_cases(&[blocks_if("", &[NO_OPERANDS], REPL, Append("FROM TO"))]),

    define_program("gdb rust-gdb gdb-multiarch").with_single_dash().with_value_flags("-ex -eval-command -x -p -iex")
        .with_final_flags("--args").with_cases(&[
        blocks_if("", &[Predicate(is_gdb_interactive)], ENTERS_REPL, AddGlobal("-batch")),
    ]),
    define_program("lldb rust-lldb").with_value_flags("-o -s -p").with_cases(&[
        blocks_if("", &[LacksFlag("-b --batch -o=quit -o=exit -v")], ENTERS_REPL, AddGlobal("--batch")),
    ]),
    define_program("jdb").with_cases(&[blocks_if("", &[], ENTERS_REPL, STDIN_FROM_FILE)]),
    define_program("dlv").with_cases(&[blocks_if("debug|exec|test|attach|connect", &[], ENTERS_REPL, STDIN_FROM_FILE)]),

    define_program("cargo").with_value_flags("--registry --manifest-path -p --package").with_cases(&[
        blocks_if("login|+* login", &[NO_OPERANDS], LOGIN, STDIN_FROM_FILE), blocks_if("watch", &[], WATCH_MODE, Rewrite("cargo check")),
        watch_case("leptos watch,serve"),
        blocks_if("insta review", &[], TTY_PROMPT, Rewrite("cargo insta pending-snapshots")), server_case("tauri dev"),
    ]),
    define_program("rustup").with_cases(&[blocks_if("self uninstall", &[NO_YES_FLAG], CONFIRM_PROMPT, ADD_SHORT_YES)]),
    define_program("trunk dx").with_cases(&[server_case("serve"), watch_case("watch")]),
    define_program("go").with_single_dash().with_cases(&[
        runs_if("run", &[HasOperand("*@*")], CommandSource::Operands(0), WrapperEffect::Launcher),
        blocks_if("tool pprof", &[LacksFlag("-top -text -svg -png -pdf -list -raw -proto -tree -dot")], ENTERS_REPL, Add("-top")),
    ]),
    define_program("mvn mvnw").with_attached_flags("-D -P").with_cases(&[
        blocks_if("", &[HasOperand("spring-boot:run quarkus:dev jetty:run tomcat*:run liberty:dev")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[HasOperand("archetype:generate release:prepare"), LacksFlag("-B --batch-mode -D=interactivemode=false")],
            STDIN_PROMPT, AddGlobal("--batch-mode")),
    ]),
    define_program("gradle gradlew").with_attached_flags("-D -P").with_cases(&[
        blocks_if("", &[HasOperand("bootRun *:bootRun quarkusDev appRun")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[HasFlag("-t --continuous")], WATCH_MODE, Remove("-t --continuous")),
        blocks_if("init", &[LacksFlag("--use-defaults")], STDIO_WIZARD, Add("--use-defaults")),
    ]),
    define_program("sbt").with_single_dash().with_cases(&[
        blocks_if("console|shell|", &[NO_OPERANDS], REPL, Rewrite("sbt compile")), watch_case("~*"),
    ]),
    define_program("lein stack cabal").with_cases(&[
        blocks_if("repl|ghci", &[], REPL, STDIN_FROM_FILE), blocks_if("", &[HasFlag("--file-watch")], WATCH_MODE, Remove("--file-watch")),
    ]),
    define_program("mix").with_cases(&[server_case("phx.server"), watch_case("test.watch"),
        blocks_if("run", &[HasFlag("--no-halt")], RUNS_SERVER, Remove("--no-halt")),
        blocks_if("local.hex|local.rebar|archive.install", &[LacksFlag("--force --if-missing")], CONFIRM_PROMPT, ADD_FORCE)]),
    define_program("dotnet").with_cases(&[
        watch_case("watch"), LONG_WATCH_FLAG, blocks_if("fsi", &[NO_OPERANDS], REPL, APPEND_SCRIPT_FILE),
    ]),
    define_program("flutter").with_cases(&[blocks_if("run|attach|logs", &[], NEVER_EXITS, ADD_TIMEOUT)]),
];
