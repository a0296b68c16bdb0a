//! Containers, clusters and virtual machines.

use super::prelude::*;
use crate::shell::word::{Word, matches_any_glob};

/// Returns whether the image's default command is a server.
fn is_server_image(call: &ProgramCall) -> bool {
    let server_images =
        "nginx httpd redis postgres mysql mariadb mongo rabbitmq memcached elasticsearch traefik caddy registry";
    let image = call.get_operands().first().map_or(Word::EMPTY, |(_, image)| image.get_program_name());
    matches_any_glob(server_images, image.split(':').next().unwrap_or(image))
}

const HAS_TTY_FLAG: CaseCondition = HasFlag("-t --tty");
const NO_DETACH_FLAG: CaseCondition = NoKnownFlag("-d --detach");
const REMOVE_TTY_FLAGS: FixAction = Remove("-t --tty -i --interactive");
const DETACHED_COMMAND: CatalogCase =
    runs_if("", &[HasFlag("-d --detach")], CommandSource::Operands(1), WrapperEffect::Detached);
const PRUNE_CONFIRMATION: CatalogCase = blocks_if("prune", &[NO_FORCE_FLAG], CONFIRM_PROMPT, ADD_FORCE);
const RUN_SWITCHES: &str = "-i --interactive -t --tty -d --detach --rm --init --privileged -P --publish-all --read-only -q \
    --quiet --sig-proxy --no-healthcheck --oom-kill-disable -T --no-TTY --no-tty --no-deps --service-ports --build \
    --use-aliases --remove-orphans --quiet-pull --replace --rmi --tls-verify --dry-run";

#[rustfmt::skip]
const RUN_SUBCOMMAND: ProgramSpec = define_program("run exec").with_switches(RUN_SWITCHES).with_stop_operand(1).with_cases(&[
    blocks_if("", &[HAS_TTY_FLAG, NO_DETACH_FLAG], CONTAINER_TTY, REMOVE_TTY_FLAGS),
    blocks_if("", &[LacksFlag("-d --detach --entrypoint"), MaxOperands(1),
        AnyOf(&[HasFlag("-p --publish -P"), Predicate(is_server_image)])], RUNS_SERVER, Add("-d")),
    blocks_if("", &[HasFlag("-i --interactive"), LacksFlag("-d --detach --entrypoint -t --tty"), MaxOperands(1)], READS_STDIN,
        Remove("-i --interactive")),
    DETACHED_COMMAND,
    runs_if("", &[HasFlag("-i --interactive"), NoKnownFlag("-t --tty")], CommandSource::Operands(1), WrapperEffect::Remote),
    runs_if("", &[], CommandSource::Operands(1), WrapperEffect::RemoteNullStdin),
]);
const LOGS_SUBCOMMAND: ProgramSpec = define_program("logs")
    .with_value_flags("-n --tail --since --until")
    .with_cases(&[blocks_if("", &[HasFlag("-f --follow"), LacksFlag("--until")], FOLLOW_MODE, Remove("-f --follow"))]);
const STATS_SUBCOMMAND: ProgramSpec =
    define_program("stats").with_cases(&[blocks_if("", &[LacksFlag("--no-stream")], REFRESH_LOOP, Add("--no-stream"))]);
const ATTACH_SUBCOMMAND: ProgramSpec =
    define_program("attach").with_cases(&[blocks_if("", &[], CONTAINER_ATTACH, Rewrite("{name} logs {}"))]);
const START_SUBCOMMAND: ProgramSpec = define_program("start").with_cases(&[blocks_if(
    "",
    &[HasFlag("-i --interactive")],
    CONTAINER_TTY,
    Remove("-i --interactive -a --attach"),
)]);
const EVENTS_SUBCOMMAND: ProgramSpec = define_program("events").with_cases(&[blocks_if(
    "",
    &[LacksFlag("--until --stream=false")],
    FOLLOW_MODE,
    ADD_TIMEOUT,
)]);

#[rustfmt::skip]
const COMPOSE_SUBCOMMAND: ProgramSpec = define_program("compose")
    .with_value_flags("-f --file -p --project-name --profile --env-file --project-directory --ansi --progress").with_subcommands(&[
    define_program("run exec").with_switches(RUN_SWITCHES).with_stop_operand(1).with_cases(&[
        blocks_if("", &[HAS_TTY_FLAG, NO_DETACH_FLAG, NoKnownFlag("-T")], CONTAINER_TTY, Replace("-t --tty -i --interactive", "-T")),
        blocks_if("", &[NO_DETACH_FLAG, LacksFlag("-T --no-TTY --no-tty")], COMPOSE_TTY, Add("-T")),
        DETACHED_COMMAND, runs_if("", &[], CommandSource::Operands(1), WrapperEffect::Remote),
    ]),
    define_program("up").with_value_flags("--exit-code-from").with_cases(&[
        blocks_if("", &[LacksFlag("-d --detach --wait --abort-on-container-exit --exit-code-from --no-start --dry-run")], RUNS_SERVER,
            Add("-d")),
    ]),
    define_program("rm").with_cases(&[blocks_if("", &[NO_FORCE_FLAG], CONFIRM_PROMPT, ADD_FORCE)]),
    define_program("watch").with_cases(&[watch_case("")]),
    LOGS_SUBCOMMAND, STATS_SUBCOMMAND, ATTACH_SUBCOMMAND, EVENTS_SUBCOMMAND,
]);

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("docker podman nerdctl finch").with_value_flags("-H --host -c --context --config -l --log-level").with_subcommands(&[
        RUN_SUBCOMMAND, LOGS_SUBCOMMAND, STATS_SUBCOMMAND, ATTACH_SUBCOMMAND, START_SUBCOMMAND, EVENTS_SUBCOMMAND, COMPOSE_SUBCOMMAND,
        define_program("container service")
            .with_subcommands(&[RUN_SUBCOMMAND, LOGS_SUBCOMMAND, STATS_SUBCOMMAND, ATTACH_SUBCOMMAND, START_SUBCOMMAND]).with_cases(&[
            PRUNE_CONFIRMATION,
        ]),
        define_program("system image volume network builder buildx pod").with_subcommands(&[EVENTS_SUBCOMMAND]).with_cases(&[
            PRUNE_CONFIRMATION,
        ]),
        define_program("login").with_value_flags("-u --username -p --password").with_cases(&[
            blocks_if("", &[HasFlag("--password-stdin")], READS_STDIN, STDIN_FROM_FILE),
            blocks_if("", &[LacksFlag("-p --password --password-stdin --get-login")], TTY_LOGIN,
                Append("--username USER --password-stdin < FILE")),
        ]),
        define_program("init").with_cases(&[blocks_if("", &[NO_OPERANDS], WIZARD, Rewrite("cp TEMPLATE Dockerfile"))]),
        define_program("load").with_cases(&[blocks_if("", &[LacksFlag("-i --input")], READS_PIPE, Add("-i FILE"))]),
        define_program("build").with_value_flags("-f --file -t --tag").with_cases(&[
            blocks_if("", &[AnyOf(&[HasOperand("-"), HasFlag("-f=-")])], READS_STDIN, STDIN_FROM_FILE),
        ]),
    ]),
    ProgramSpec { names: "docker-compose podman-compose", ..COMPOSE_SUBCOMMAND },
    define_program("kubectl oc").with_value_flags("-n --namespace --context --kubeconfig --cluster --user -c --container -o --output -l \
        --selector --image --as -s --server --tail --since").with_cases(&[
        blocks_if("exec|run|debug|attach", &[HAS_TTY_FLAG], CONTAINER_TTY, Remove("-t --tty -i --stdin")),
        blocks_if("attach", &[], CONTAINER_ATTACH, Rewrite("{name} logs {}")),
        blocks_if("edit", &[BlockingEditor("KUBE_EDITOR EDITOR")], OPENS_EDITOR, Rewrite("{name} patch {} --patch-file FILE")),
        blocks_if("logs", &[HasFlag("-f --follow")], FOLLOW_MODE, Remove("-f --follow")),
        blocks_if("get|events", &[HasFlag("-w --watch --watch-only"), LacksFlag("--request-timeout")], WATCH_MODE,
            Remove("-w --watch --watch-only")),
        server_case("port-forward|proxy"),
        blocks_if("apply|create|delete|replace", &[HasFlag("-f --filename"), HasOperand("-")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("delete", &[HasFlag("-i --interactive")], CONFIRM_PROMPT, Remove("-i --interactive")),
        blocks_if("login", &[LacksFlag("--token -p --password")], LOGIN, Add("--token \"$TOKEN\"")),
        blocks_if("rsh *", &[NO_OPERANDS], REMOTE_SHELL, Append("COMMAND")),
        runs_if("exec", &[HasFlag("-i --stdin"),
            AnyOf(&[NoKnownFlag("-t --tty"), Predicate(|call| !call.evaluation.context.io_state.has_terminal)])],
            CommandSource::AfterDashes, WrapperEffect::Remote),
        runs_if("exec", &[], CommandSource::AfterDashes, WrapperEffect::RemoteNullStdin),
    ]),
    define_program("stern kubetail").with_cases(&[blocks_if("", &[LacksFlag("--no-follow")], FOLLOW_MODE, AddGlobal("--no-follow"))]),
    define_program("helm").with_cases(&[
        exempt_if("", &[HasFlag("-p --password --password-stdin")]),
        blocks_if("registry login", &[LacksFlag("")], LOGIN, Append("--password-stdin < FILE")),
        blocks_if("repo add", &[HasFlag("--username"), LacksFlag("")], LOGIN, Append("--password-stdin < FILE")),
    ]),
    define_program("minikube").with_cases(&[
        server_case("dashboard|tunnel|mount"), follow_case("logs"), blocks_if("ssh", &[NO_OPERANDS], REMOTE_SHELL, Append("COMMAND")),
    ]),
    define_program("skaffold devspace").with_cases(&[watch_case("dev|debug")]),
    define_program("tilt").with_cases(&[blocks_if("up", &[], WATCH_MODE, Rewrite("tilt ci"))]),
    define_program("argocd").with_cases(&[
        blocks_if("login", &[HasFlag("--sso")], BROWSER_LOGIN, Replace("--sso", "--username USER --password \"$PASSWORD\"")),
        blocks_if("login", &[LacksFlag("--password --core")], LOGIN, Add("--username USER --password \"$PASSWORD\"")),
    ]),
    define_program("vagrant").with_cases(&[
        blocks_if("ssh", &[LacksFlag("-c --command"), MaxOperands(1)], REMOTE_SHELL, Append("-c COMMAND")),
        blocks_if("destroy", &[NO_FORCE_FLAG], CONFIRM_IF_TTY, ADD_FORCE),
    ]),
    define_program("multipass limactl lxc incus pct virsh").with_cases(&[
        blocks_if("shell|console|enter", &[MaxOperands(1)], REMOTE_SHELL, Rewrite("{name} exec {} -- COMMAND")),
    ]),
];
