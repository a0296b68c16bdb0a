//! Remote shells, downloads, probes and servers.

use super::prelude::*;

const ADD_BATCH_MODE: FixAction = AddGlobal("-o BatchMode=yes");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("ssh autossh").with_value_flags("-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w").with_stop_operand(2)
        .with_cases(&[
        exempt_if("", &[HasFlag("-G -O -Q -V -W")]),
        runs_if("*", &[HasFlag("-f")], CommandSource::JoinedOperands(0), WrapperEffect::Detached), exempt_if("", &[HasFlag("-f")]),
        blocks_if("*", &[HasFlag("-N")], NEVER_EXITS, AddGlobal("-f")),
        // A git hosting service responds to `ssh -T git@host` and closes the connection.
        blocks_if("", &[MinOperands(1), MaxOperands(1), NoOperand("git@*"), LacksFlag("-n -N -s")], REMOTE_SHELL, Append("COMMAND")),
        runs_if("*", &[NO_OPERANDS], CommandSource::Stdin, WrapperEffect::Remote),
        runs_if("*", &[HasFlag("-t"), Predicate(|call| call.evaluation.context.io_state.get_stdin().is_terminal())],
            CommandSource::JoinedOperands(0), WrapperEffect::Transparent),
        runs_if("*", &[HasFlag("-n")], CommandSource::JoinedOperands(0), WrapperEffect::RemoteNullStdin),
        runs_if("*", &[], CommandSource::JoinedOperands(0), WrapperEffect::Remote),
    ]),
    define_program("ssh-copy-id").with_value_flags("-i -p -o").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-n -o=batchmode*")], TTY_PROMPT, ADD_BATCH_MODE),
    ]),
    define_program("mosh").with_cases(&[blocks_if("", &[MaxOperands(1)], REMOTE_SHELL, Rewrite("ssh {} COMMAND"))]),
    define_program("sftp").with_value_flags("-b -i -P -o -F -J").with_cases(&[
        blocks_if("", &[LacksFlag("-b"), MaxOperands(1), NoOperand("*:*.*")], REMOTE_SHELL, AddGlobal("-b FILE")),
    ]),
    define_program("ftp telnet tftp").with_cases(&[blocks_if("", &[], REMOTE_SHELL, STDIN_FROM_FILE)]),
    define_program("lftp smbclient").with_cases(&[blocks_if("", &[LacksFlag("-c -e -f -L")], REMOTE_SHELL, Append("-c COMMAND"))]),
    define_program("nc ncat netcat").with_value_flags("-w -p -s -q -i -x -X").with_cases(&[
        blocks_if("", &[HasFlag("-l --listen")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[MinOperands(1), LacksFlag("-z -w")], READS_STDIN, AddGlobal("-w 5")),
    ]),
    define_program("socat").with_cases(&[
        blocks_if("", &[HasOperand("*LISTEN* *listen*")], RUNS_SERVER, ADD_TIMEOUT),
        blocks_if("", &[HasOperand("- STDIO")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("nslookup").with_single_dash().with_cases(&[blocks_if("", &[NO_OPERANDS], REPL, Append("HOST"))]),
    define_program("curl").with_value_flags("-m --max-time -o --output -d --data --data-binary -H --header -X -u --user -T -F -A -w -b \
        -c -e -x -K --json").with_cases(&[
        blocks_if("", &[HasFlag("-d=@- --data=@- --data-binary=@- --json=@- -T=- -K=-")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[Predicate(|call| call.arguments.get_flag_value("-u --user").is_some_and(|user| {
            !user.contains(':') && user.is_known()
        }))], PASSWORD, Replace("-u --user", "-u \"$USER:$PASSWORD\"")),
        blocks_if("", &[LacksFlag("-m --max-time -y --speed-time -K --config")], UNBOUNDED_REQUEST, AddGlobal("--max-time 60")),
    ]),
    define_program("wget").with_value_flags("-O -o -T -t -P -U").with_cases(&[
        blocks_if("", &[HasFlag("--ask-password")], PASSWORD, Remove("--ask-password")),
        blocks_if("", &[LacksFlag("-T --timeout --read-timeout")], UNBOUNDED_REQUEST, AddGlobal("--timeout=60")),
    ]),
    define_program("ping ping6").with_value_flags("-c -w -W -i -s -t -I").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-c -w -o"), ReaderStaysOpen], NEVER_EXITS, AddGlobal("-c 4")),
    ]),
    define_program("mtr").with_cases(&[
        blocks_if("", &[LacksFlag("-r --report -w --report-wide -j --json -C --csv")], REFRESH_LOOP, AddGlobal("--report")),
    ]),
    define_program("tcpdump tshark").with_value_flags("-i -c -r -w -s -a").with_cases(&[
        blocks_if("", &[LacksFlag("-c -r -D -a -W -L"), ReaderStaysOpen], FOLLOW_MODE, AddGlobal("-c 100")),
    ]),
    define_program("iperf iperf3").with_cases(&[
        blocks_if("", &[HasFlag("-s --server"), LacksFlag("-D --daemon -1")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
    define_program("ngrok").with_cases(&[server_case("http|tcp|tls|start")]),
    define_program("cloudflared").with_cases(&[
        server_case("tunnel run"), blocks_if("tunnel", &[HasFlag("--url")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
    define_program("nginx").with_value_flags("-g -c -s -p").with_cases(&[
        blocks_if("", &[HasFlag("-g=*daemon*off*")], RUNS_SERVER, Remove("-g")),
    ]),
    define_program("httpd apache2 apachectl apache2ctl").with_value_flags("-D").with_cases(&[
        blocks_if("", &[HasFlag("-D=foreground -X")], RUNS_SERVER, Remove("-D -X")),
    ]),
    define_program("sshd").with_cases(&[blocks_if("", &[HasFlag("-D -d")], RUNS_SERVER, Remove("-D -d"))]),
    define_program("caddy").with_cases(&[server_case("run|file-server|reverse-proxy")]),
    define_program("traefik prometheus grafana-server mailhog mailpit mitmdump mitmweb dockerd containerd etcd rabbitmq-server \
        nats-server miniserve").with_cases(&[blocks_if("", &[NoOperand("version"), LacksFlag("-detached")], RUNS_SERVER, ADD_TIMEOUT)]),
    define_program("minio").with_cases(&[server_case("server")]),
    define_program("consul nomad").with_single_dash().with_cases(&[server_case("agent")]),
    define_program("ollama").with_cases(&[server_case("serve"), blocks_if("run *", &[NO_OPERANDS], REPL, Append("PROMPT"))]),
    define_program("stripe").with_cases(&[
        server_case("listen|logs tail"), blocks_if("login", &[LacksFlag("--api-key")], BROWSER_LOGIN, Add("--api-key \"$KEY\"")),
    ]),
    define_program("rclone").with_cases(&[blocks_if("config", &[NO_OPERANDS], STDIN_PROMPT, Append("show")), server_case("serve")]),
    define_program("mosquitto_sub").with_cases(&[blocks_if("", &[LacksFlag("-C -W")], FOLLOW_MODE, AddGlobal("-W 60"))]),
    define_program("kafka-console-consumer kafka-console-consumer.sh").with_cases(&[
        blocks_if("", &[LacksFlag("--max-messages --timeout-ms")], FOLLOW_MODE, AddGlobal("--timeout-ms 60000")),
    ]),
];
