//! Services, logs, accounts, disks and clocks.

use super::prelude::*;
use crate::shell::word::Word;

/// The sleep duration from which a call is reported. It equals the default timeout of `run`, 10 minutes.
fn parse_seconds(duration_text: Word) -> f64 {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let number_and_scale = units.iter().find_map(|&(unit, scale)| Some((duration_text.strip_suffix(unit)?, scale)));
    let (number, scale) = number_and_scale.unwrap_or((duration_text, 1.0));
    number.parse::<f64>().map_or(0.0, |number| number * scale)
}

const MAX_SLEEP_SECONDS: f64 = 600.0;

fn exceeds_max_sleep(call: &ProgramCall) -> bool {
    // A long finite sleep in a CI job is intentional.
    let max_seconds = if call.evaluation.context.io_state.is_headless { f64::MAX } else { MAX_SLEEP_SECONDS };
    call.get_operands().iter().map(|&(_, operand)| parse_seconds(operand)).sum::<f64>() >= max_seconds
}

/// Returns whether the call has an interval but no count: `vmstat 1` runs indefinitely, and `vmstat 1 5` exits.
fn has_interval_only(call: &ProgramCall) -> bool {
    call.get_operands().iter().filter(|(_, operand)| operand.parse::<f64>().is_some()).count() == 1
        && call.get_operands().last().is_some_and(|(_, last_operand)| last_operand.parse::<f64>().is_some())
}

fn has_no_pipe_reader(call: &ProgramCall) -> bool {
    let io_state = &call.evaluation.context.io_state;
    !io_state.is_piped && !io_state.reader_exits_early
}

const NO_PAGER: FixAction = DisablePager("--no-pager");
const SYSTEMD_PAGER_BLOCKS: CaseCondition = BlockingPager("SYSTEMD_PAGER PAGER");
const PAGER_ENABLED: CaseCondition = NoKnownFlag("--no-pager");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("systemctl").with_value_flags("-t --type -p --property -n --lines -H -M -o --state -s").with_cases(&[
        blocks_if("edit", &[LacksFlag("--stdin"), BlockingEditor("SYSTEMD_EDITOR EDITOR VISUAL")], OPENS_EDITOR, Append("--stdin < FILE")),
        blocks_if("status|show|cat|list-*|help", &[PAGER_ENABLED, SYSTEMD_PAGER_BLOCKS], STARTS_PAGER, NO_PAGER),
        blocks_if("", &[NO_OPERANDS, PAGER_ENABLED, SYSTEMD_PAGER_BLOCKS], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("journalctl").with_value_flags("-u --unit -p -o -t -S -U --since --until -g -D").with_attached_flags("-n -b")
        .with_cases(&[
        blocks_if("", &[HasFlag("-f --follow"), ReaderStaysOpen], FOLLOW_MODE, Remove("-f --follow")),
        blocks_if("", &[NoKnownFlag("--no-pager -f --follow --disk-usage --vacuum-time --vacuum-size --vacuum-files --rotate \
            --flush --sync --verify"), SYSTEMD_PAGER_BLOCKS], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("loginctl networkctl resolvectl coredumpctl machinectl timedatectl localectl busctl systemd-analyze").with_cases(&[
        blocks_if("list*|status|info|blame|critical-chain|security|tree", &[PAGER_ENABLED, SYSTEMD_PAGER_BLOCKS], STARTS_PAGER, NO_PAGER),
    ]),
    define_program("dmesg").with_cases(&[
        blocks_if("", &[HasFlag("-w --follow -W --follow-new")], FOLLOW_MODE, Remove("-w --follow -W --follow-new")),
        blocks_if("", &[HasFlag("-H --human"), LacksFlag("-P --nopager"), BlockingPager("PAGER")], STARTS_PAGER, DisablePager("--nopager")),
    ]),
    define_program("sleep").with_cases(&[blocks_if("", &[Predicate(exceeds_max_sleep), NO_TIMEOUT], NEVER_EXITS, Rewrite("sleep 60"))]),
    define_program("yes").with_cases(&[
        blocks_if("", &[Predicate(has_no_pipe_reader), NO_TIMEOUT], NEVER_EXITS, Append("| head")),
    ]),
    define_program("vmstat iostat mpstat pidstat sar").with_value_flags("-P").with_cases(&[
        blocks_if("", &[Predicate(has_interval_only), ReaderStaysOpen], NEVER_EXITS, Append("5")),
    ]),
    define_program("dstat").with_cases(&[blocks_if("", &[MaxOperands(1), ReaderStaysOpen], NEVER_EXITS, Rewrite("dstat 1 5"))]),
    define_program("free").with_value_flags("-s -c").with_cases(&[
        blocks_if("", &[HasFlag("-s --seconds"), LacksFlag("-c --count"), ReaderStaysOpen], NEVER_EXITS, AddGlobal("-c 5")),
    ]),
    define_program("netstat").with_cases(&[
        blocks_if("", &[HasFlag("-c --continuous"), ReaderStaysOpen], NEVER_EXITS, Remove("-c --continuous")),
    ]),
    define_program("nvidia-smi").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag("-l --loop -lms")], NEVER_EXITS, Rewrite("nvidia-smi")),
        blocks_if("dmon|pmon", &[LacksFlag("-c")], NEVER_EXITS, Add("-c 5")),
    ]),
    define_program("ip udevadm nmcli").with_cases(&[blocks_if("monitor", &[], FOLLOW_MODE, ADD_TIMEOUT)]),
    define_program("inotifywait").with_cases(&[blocks_if("", &[LacksFlag("-t --timeout -d")], WATCH_MODE, ADD_TIMEOUT)]),
    define_program("fswatch watchman-wait watchman-make gow entr watchexec reflex modd air watchmedo ptw pytest-watch bacon cargo-watch \
        guard").with_cases(&[
        blocks_if("", &[LacksFlag("-z"), NoOperand("init")], WATCH_MODE, ADD_TIMEOUT),
    ]),
    define_program("supervisord").with_cases(&[blocks_if("", &[HasFlag("-n --nodaemon")], RUNS_SERVER, Remove("-n --nodaemon"))]),
    define_program("supervisorctl").with_value_flags("-c -s").with_cases(&[
        blocks_if("", &[NO_OPERANDS], REPL, Append("status")), follow_case("tail"),
    ]),
    define_program("foreman honcho overmind").with_cases(&[server_case("start")]),
    define_program("adb").with_value_flags("-s").with_stop_operand(3).with_cases(&[
        blocks_if("logcat", &[LacksFlag("-d -c -t -g"), NoOperand("-d -c -t")], FOLLOW_MODE, Add("-d")),
        blocks_if("shell", &[NO_OPERANDS], REMOTE_SHELL, Append("COMMAND")),
    ]),
    define_program("adduser").with_value_flags("--gecos --comment --uid --gid --home --shell --ingroup -u -G -h -s -g").with_cases(&[
        exempt_if("", &[AnyOf(&[MinOperands(2), HasFlag("--system -S -D -r --group")])]),
        blocks_if("", &[MinOperands(1), LacksFlag("--disabled-password --disabled-login")], STDIN_PROMPT, AddGlobal("--disabled-password")),
        blocks_if("", &[MinOperands(1), LacksFlag("--gecos --comment")], STDIN_PROMPT, AddGlobal("--gecos ''")),
    ]),
    define_program("chsh").with_cases(&[blocks_if("", &[LacksFlag("-s --shell -l")], STDIN_PROMPT, Rewrite("usermod --shell SHELL USER"))]),
    define_program("update-alternatives alternatives").with_cases(&[
        blocks_if("", &[HasFlag("--config --all")], STDIN_PROMPT, Rewrite("update-alternatives --set NAME PATH")),
    ]),
    define_program("mysql_secure_installation mariadb-secure-installation tzselect select-editor").with_cases(&[
        blocks_if("", &[LacksFlag("-D --use-default")], STDIN_PROMPT, STDIN_FROM_FILE),
    ]),
    define_program("fdisk gdisk").with_cases(&[blocks_if("", &[MinOperands(1), LacksFlag("-l --list -s -x")], REPL, AddGlobal("-l"))]),
    define_program("cfdisk").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("sfdisk {} < FILE"))]),
    define_program("parted").with_cases(&[
        blocks_if("", &[MaxOperands(1), LacksFlag("-s --script -l --list")], REPL, AddGlobal("--script")),
    ]),
    define_program("fsck e2fsck").with_cases(&[blocks_if("", &[LacksFlag("-y -n -p -a -N")], CONFIRM_IF_TTY, AddGlobal("-n"))]),
    define_program("lvremove").with_cases(&[blocks_if("", &[LacksFlag("-y --yes -f --force")], CONFIRM_PROMPT, ADD_YES)]),
    define_program("ufw").with_cases(&[blocks_if("reset", &[NO_FORCE_FLAG], CONFIRM_PROMPT, AddGlobal("--force"))]),
    define_program("make gmake").with_value_flags("-C -f").with_cases(&[
        blocks_if("menuconfig|nconfig", &[], FULL_SCREEN, Rewrite("make olddefconfig")),
    ]),
    define_program("ffmpeg").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag("-i"), LacksFlag("-y -n -nostdin"), MinOperands(2)], OVERWRITE_PROMPT, AddGlobal("-n")),
    ]),
    define_program("pdflatex xelatex lualatex latex tex").with_single_dash().with_cases(&[
        blocks_if("", &[LacksFlag("-interaction -halt-on-error")], READS_STDIN, AddGlobal("-interaction=nonstopmode")),
    ]),
    define_program("latexmk").with_single_dash().with_cases(&[blocks_if("", &[HasFlag("-pvc")], WATCH_MODE, Remove("-pvc"))]),
    define_program("aspell").with_cases(&[blocks_if("check", &[], FULL_SCREEN, Rewrite("aspell list < FILE"))]),
];
