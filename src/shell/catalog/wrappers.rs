//! Shells, and wrapper programs that run another command.

use super::prelude::*;

const RUNS_OPERANDS: CatalogCase = runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Transparent);
const RUNS_AFTER_FIRST_OPERAND: CatalogCase = runs_if("", &[], CommandSource::Operands(1), WrapperEffect::Transparent);
const APPEND_COMMAND_FLAG: FixAction = Append("-c COMMAND");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("sh bash dash ash ksh mksh zsh rbash").with_value_flags("-o -O --rcfile --init-file").with_plus_flags()
        .with_stop_operand(1).with_cases(&[
        exempt_if("", &[HasFlag("-n"), MinOperands(1)]),
        runs_if("", &[HasFlag("-c")], CommandSource::Script, WrapperEffect::Transparent),
        blocks_if("", &[LacksFlag("-c -s"), NO_OPERANDS], REPL, APPEND_COMMAND_FLAG),
        blocks_if("", &[LacksFlag("-c"), AnyOf(&[HasFlag("-s"), HasOperand("- /dev/stdin")])], READS_PROGRAM, STDIN_FROM_FILE),
        runs_if("", &[AnyOf(&[HasFlag("-s"), NoFile(0)])], CommandSource::Stdin, WrapperEffect::Transparent),
    ]),
    define_program("fish csh tcsh nu xonsh elvish").with_stop_operand(1).with_cases(&[
        blocks_if("", &[LacksFlag("-c --command -v"), NO_OPERANDS], REPL, APPEND_COMMAND_FLAG),
    ]),
    define_program("pwsh powershell").with_single_dash().with_stop_operand(1).with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-v -Version")], REPL, Append("-Command COMMAND")),
    ]),
    define_program("env").with_value_flags("-u --unset -C --chdir -S --split-string").with_stop_operand(1).with_cases(&[
        runs_if("", &[HasFlag("-S --split-string")], CommandSource::OptionValue("-S --split-string"), WrapperEffect::SetEnvironment),
        runs_if("-", &[], CommandSource::Operands(0), WrapperEffect::SetEnvironment),
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::SetEnvironment),
    ]),
    define_program("cross-env").with_stop_operand(1).with_cases(&[
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::SetEnvironment),
    ]),
    define_program("command").with_stop_operand(1).with_cases(&[exempt_if("", &[HasFlag("-v -V")]), RUNS_OPERANDS]),
    define_program("exec").with_value_flags("-a").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("time").with_value_flags("-f --format -o --output").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("nice ionice").with_value_flags("-n --adjustment -c --class -p").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("stdbuf").with_value_flags("-i -o -e").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("noglob nocorrect caffeinate eatmydata fakeroot torsocks proxychains proxychains4 rlwrap winpty \
        dbus-run-session valgrind nyc c8 tini dumb-init").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("busybox corepack").with_stop_operand(1).with_cases(&[
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Launcher),
    ]),
    define_program("xvfb-run").with_value_flags("-s --server-args -n -e -f -p -w").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("strace ltrace").with_value_flags("-e -o -p -s -u -E -P").with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("-p"), NO_OPERANDS], FOLLOW_MODE, ADD_TIMEOUT), RUNS_OPERANDS,
    ]),
    define_program("taskset chrt gosu su-exec").with_stop_operand(1).with_cases(&[
        exempt_if("", &[HasFlag("-p")]), RUNS_AFTER_FIRST_OPERAND,
    ]),
    define_program("chroot").with_stop_operand(1).with_cases(&[
        blocks_if("*", &[NO_OPERANDS], REPL, Append("COMMAND")), RUNS_AFTER_FIRST_OPERAND,
    ]),
    define_program("unshare nsenter").with_value_flags("-t --target").with_stop_operand(1).with_cases(&[
        blocks_if("", &[NO_OPERANDS], REPL, Append("COMMAND")), RUNS_OPERANDS,
    ]),
    define_program("flock").with_value_flags("-w --timeout -E -c --command").with_stop_operand(2).with_cases(&[
        runs_if("", &[HasFlag("-c --command")], CommandSource::OptionValue("-c --command"), WrapperEffect::Transparent),
        RUNS_AFTER_FIRST_OPERAND,
    ]),
    define_program("timeout gtimeout").with_value_flags("-s --signal -k --kill-after").with_stop_operand(1).with_cases(&[
        runs_if("0|0s", &[], CommandSource::Operands(0), WrapperEffect::Transparent),
        runs_if("", &[], CommandSource::Operands(1), WrapperEffect::Timeout),
    ]),
    define_program("nohup chronic").with_stop_operand(1).with_cases(&[
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::RedirectTerminal),
    ]),
    define_program("setsid").with_stop_operand(1).with_cases(&[
        runs_if("", &[HasFlag("-f --fork")], CommandSource::Operands(0), WrapperEffect::Detached),
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Remote),
    ]),
    define_program("unbuffer faketty").with_stop_operand(1).with_cases(&[
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::AllocateTerminal),
    ]),
    define_program("script").with_value_flags("-c --command -O -I -B -T -E").with_cases(&[
        blocks_if("", &[LacksFlag("-c --command"), MaxOperands(1)], REPL, APPEND_COMMAND_FLAG),
        runs_if("", &[], CommandSource::OptionValue("-c --command"), WrapperEffect::AllocateTerminal),
    ]),
    define_program("xargs").with_value_flags("-I -n -P -L -d -s -E -a --arg-file --max-args --max-procs --delimiter")
        .with_attached_flags("-i -l -e").with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("-p --interactive")], TTY_CONFIRM_PROMPT, Remove("-p --interactive")),
        blocks_if("", &[LacksFlag("-a --arg-file")], READS_STDIN, STDIN_FROM_FILE),
        runs_if("", &[HasFlag("-o --open-tty")], CommandSource::Xargs, WrapperEffect::TerminalStdin),
        runs_if("", &[HasFlag("-a --arg-file")], CommandSource::Xargs, WrapperEffect::Transparent),
        runs_if("", &[], CommandSource::Xargs, WrapperEffect::NullStdin),
    ]),
    define_program("parallel").with_value_flags("-j --jobs -n -N -a").with_stop_operand(1).with_cases(&[
        blocks_if("", &[NoOperand(":::*"), LacksFlag("-a")], READS_STDIN, STDIN_FROM_FILE),
        runs_if("", &[], CommandSource::Xargs, WrapperEffect::RemoteNullStdin),
    ]),
    define_program("find gfind").with_single_dash().with_value_flags("-name -iname -path -regex").with_cases(&[
        blocks_if("", &[HasFlag("-ok -okdir")], CONFIRM_PROMPT, Rewrite("find . -name PATTERN -print")),
        runs_if("", &[], CommandSource::Find, WrapperEffect::Transparent),
    ]),
    define_program("sudo").with_value_flags("-u --user -g --group -p --prompt -C -D -R -T -U -r -t").with_stop_operand(1).with_cases(&[
        exempt_if("", &[HasFlag("-k -K"), NoKnownFlag("-v -s -i -l"), NO_OPERANDS]),
        blocks_if("", &[HasFlag("-e --edit"), BlockingEditor("SUDO_EDITOR VISUAL EDITOR")], OPENS_EDITOR,
            Rewrite("sudo -n sed -i 's/OLD/NEW/' {file}")),
        blocks_if("", &[NoKnownFlag("-n --non-interactive -S --stdin -A --askpass")], SUDO_PROMPT, AddGlobal("-n")),
        blocks_if("", &[HasFlag("-S --stdin"), NoKnownFlag("-n --non-interactive")], SU_PROMPT, Replace("-S --stdin", "-n")),
        blocks_if("", &[HasFlag("-i --login -s --shell"), NO_OPERANDS], REPL, Append("COMMAND")),
        runs_if("", &[NoKnownFlag("-l --list -e --edit")], CommandSource::Operands(0), WrapperEffect::Elevated),
    ]),
    define_program("doas").with_value_flags("-u -C").with_stop_operand(1).with_cases(&[
        blocks_if("", &[NoKnownFlag("-n -L -C")], SUDO_PROMPT, AddGlobal("-n")),
        blocks_if("", &[HasFlag("-s")], REPL, Replace("-s", "COMMAND")),
        runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Elevated),
    ]),
    define_program("pkexec run0").with_value_flags("--user -u").with_stop_operand(1).with_cases(&[
        blocks_if("", &[], SUDO_PROMPT, Rewrite("sudo -n {}")), runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Elevated),
    ]),
    define_program("su").with_value_flags("-c --command -s --shell -g -G").with_cases(&[
        blocks_if("", &[], SU_PROMPT, Rewrite("sudo -n -u USER COMMAND")),
        blocks_if("", &[LacksFlag("-c --command"), MaxOperands(2)], REPL, APPEND_COMMAND_FLAG),
        runs_if("", &[], CommandSource::OptionValue("-c --command"), WrapperEffect::Elevated),
    ]),
    define_program("runuser").with_value_flags("-u --user -c --command -s --shell -g -G").with_cases(&[
        runs_if("", &[HasFlag("-c --command")], CommandSource::OptionValue("-c --command"), WrapperEffect::Elevated),
        runs_if("", &[HasFlag("-u --user")], CommandSource::Operands(0), WrapperEffect::Elevated),
    ]),
    define_program("newgrp").with_cases(&[blocks_if("", &[], REPL, Rewrite("sg {} -c COMMAND"))]),
    define_program("sshpass").with_value_flags("-p -f -d -P").with_stop_operand(1).with_cases(&[RUNS_OPERANDS]),
    define_program("dotenv dotenvx env-cmd").with_value_flags("-e -f -v").with_cases(&[
        runs_if("", &[], CommandSource::AfterDashes, WrapperEffect::Transparent),
    ]),
    define_program("direnv").with_stop_operand(2).with_cases(&[
        runs_if("exec", &[], CommandSource::Operands(1), WrapperEffect::Transparent),
    ]),
    define_program("mise aws-vault doppler infisical").with_cases(&[
        runs_if("exec|x|run", &[], CommandSource::AfterDashes, WrapperEffect::Transparent),
    ]),
    define_program("rbenv pyenv asdf nvm volta").with_stop_operand(2).with_cases(&[
        runs_if("exec", &[], CommandSource::Operands(0), WrapperEffect::Transparent),
    ]),
    define_program("nix-shell").with_value_flags("--run --command -I -A").with_cases(&[
        blocks_if("", &[LacksFlag("--run --command")], REPL, Append("--run COMMAND")),
        runs_if("", &[], CommandSource::OptionValue("--run --command"), WrapperEffect::Transparent),
    ]),
    define_program("nix").with_final_flags("-c --command").with_cases(&[
        blocks_if("develop|shell|repl", &[LacksFlag("-c --command")], REPL, Rewrite("nix develop --command COMMAND")),
    ]),
];
