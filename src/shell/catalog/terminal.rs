//! Pagers, editors, monitors, pickers and interactive shell builtins.

use super::prelude::*;
use crate::shell::context::Stream;
use crate::shell::options::{Dialect, StdinKind};
use crate::shell::word::{Word, matches_any_glob};

fn is_quit_command(command: Word) -> bool {
    let command = command.to_source();
    let name = command.trim_matches([' ', ':', '!']).split(' ').next().unwrap_or("");
    matches_any_glob("q qa qall quit quitall wq wqa wqall x xa xall xit exit cq", name) || command.contains("ZZ")
}

/// Returns true if none of vim's startup commands exits the editor.
fn lacks_vim_quit_command(call: &ProgramCall) -> bool {
    let flag_commands =
        call.arguments.flags.iter().filter(|flag| flag.matches_any("-c --cmd")).filter_map(|flag| flag.value);
    let commands = flag_commands.chain(call.get_operands().iter().filter_map(|(_, operand)| operand.strip_prefix('+')));
    !commands.flat_map(|command| command.split('|')).any(is_quit_command)
}

fn get_read_stream(call: &ProgramCall) -> Stream {
    let io_state = &call.evaluation.context.io_state;
    let descriptor = call.arguments.get_flag_value("-u");
    descriptor.map_or(io_state.get_stdin(), |descriptor| io_state.get_stream(descriptor).unwrap_or(Stream::Data))
}

/// Returns whether `read` blocks. On a stream that may be a script's input, only an explicit prompt counts.
fn is_read_blocking(call: &ProgramCall) -> bool {
    let is_zsh = call.evaluation.options.dialect == Dialect::Zsh;
    if is_zsh && call.arguments.has_flag("-q -k") && !call.arguments.has_flag("-u") {
        return call.evaluation.context.io_state.has_terminal;
    }
    let is_prompt = if is_zsh {
        call.evaluate_condition(&HasOperand("*?*")) || call.arguments.has_flag("-s")
    } else {
        call.arguments.has_flag("-p -s -e")
    };
    // Reading one key without storing it is a "press any key" pause.
    let is_keypress_pause = call.arguments.has_flag("-n=1 -N=1") && call.get_operands().is_empty();
    match get_read_stream(call) {
        Stream::Terminal | Stream::OpenPipe => true,
        Stream::ScriptInput => is_prompt || is_keypress_pause,
        Stream::Data | Stream::Null => false,
    }
}

fn is_command_line(call: &ProgramCall) -> bool {
    call.evaluation.options.io_config.stdin != StdinKind::ScriptInput
}

const USE_SED: FixAction = Rewrite("sed -i 's/OLD/NEW/' {file}");
const USE_BATCH_TOP: FixAction = Rewrite("top -b -n 1");
const USE_ANSWER_VARIABLE: FixAction = Rewrite("answer=${ANSWER:?}");

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("less more most pager sensible-pager pg zless zmore bzless bzmore xzless xzmore zstdless lv ov moar")
        .with_value_flags("-b -j -k -o -O -p -P -t -T -x -y -z").with_cases(&[
        blocks_if("", &[HasFlag("--help"), Predicate(|call| call.get_name().ends_with("less"))], PAGER, PIPE_TO_CAT),
        blocks_if("", &[MinOperands(1), Predicate(|call| matches_any_glob("zless zmore", call.get_name()))], PAGER, Rewrite("zcat {}")),
        blocks_if("", &[AnyOf(&[MinOperands(1), Predicate(|call| call.arguments.has_unknown_words
            || call.evaluation.context.io_state.get_stdin() != Stream::Terminal)])], PAGER, Rewrite("cat {}")),
        blocks_if("", &[AnyOf(&[NoFile(0), Predicate(|call| call.get_name().ends_with("more"))])], READS_PIPE, Rewrite("cat {file}")),
    ]),
    define_program("man").with_value_flags("-P --pager -M -L -S -s -m -C").with_attached_flags("-T -H").with_cases(&[
        exempt_if("", &[AnyOf(&[NO_OPERANDS, HasFlag("-k --apropos -f --whatis -w --where --path -W -t -T -H")])]),
        blocks_if("", &[HasFlag("-P --pager"),
            Predicate(|call| call.would_block(call.arguments.get_flag_value("-P --pager").unwrap_or_default(), &[]))],
            PAGER, Replace("-P --pager", "-P cat")),
        blocks_if("", &[NoKnownFlag("-P --pager"), BlockingPager("MANPAGER PAGER")], PAGER, Add("-P cat")),
    ]),
    // In a script, `info` is almost always a logging function defined in another file.
    define_program("info").with_cases(&[
        blocks_if("", &[LacksFlag("-o --output -w --where -k --apropos"), Predicate(is_command_line)], PAGER, PIPE_TO_CAT),
    ]),
    define_program("perldoc").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-T -l"), BlockingPager("PERLDOC_PAGER PAGER")], STARTS_PAGER, Add("-T")),
    ]),
    define_program("bat batcat").with_value_flags("-l --language -r --line-range --paging --pager --style --theme --color").with_cases(&[
        blocks_if("", &[LacksFlag("-P --no-pager --paging=never --pager=cat"), BlockingPager("BAT_PAGER PAGER"),
            Predicate(|call| call.arguments.flags.iter().filter(|flag| flag.name == "p").count() < 2)],
            STARTS_PAGER, DisablePager("--paging=never")),
        blocks_if("", &[NoFile(0), LacksFlag("-L --list-languages --list-themes")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("delta").with_cases(&[
        blocks_if("", &[LacksFlag("--paging"), BlockingPager("DELTA_PAGER PAGER")], STARTS_PAGER, DisablePager("--paging=never")),
    ]),
    define_program("glow").with_cases(&[blocks_if("", &[AnyOf(&[NO_OPERANDS, HasFlag("-p --pager")])], PAGER, PIPE_TO_CAT)]),

    define_program("vi vim nvim view vimdiff rvim vim.basic vim.tiny editor sensible-editor nvi elvis")
        .with_value_flags("-c --cmd -u -U -i -S -T -w -W -t -q --startuptime").with_final_flags("-l").with_cases(&[
        exempt_if("", &[AnyOf(&[HasFlag("-l --api-info --remote --remote-send --remote-expr --serverlist")])]),
        blocks_if("", &[HasFlag("-e -E"), Predicate(lacks_vim_quit_command)], LINE_EDITOR, Add("-c wq")),
        blocks_if("", &[HasOperand("-"), Predicate(lacks_vim_quit_command)], STDIN_EDITOR, Rewrite("cat")),
        blocks_if("", &[NoKnownFlag("-e -E -s -S"), Predicate(lacks_vim_quit_command)], EDITOR, USE_SED),
    ]),
    define_program("ex").with_value_flags("-c --cmd -u").with_cases(&[
        blocks_if("", &[Predicate(lacks_vim_quit_command)], LINE_EDITOR, Add("-c wq")),
    ]),
    define_program("ed red").with_value_flags("-p").with_cases(&[blocks_if("", &[], LINE_EDITOR, STDIN_FROM_FILE)]),
    define_program("nano pico rnano joe jed mcedit ne mg").with_cases(&[blocks_if("", &[], TTY_EDITOR, USE_SED)]),
    define_program("micro hx helix kak").with_cases(&[blocks_if("", &[LacksFlag("--health --grammar -g")], TTY_EDITOR, USE_SED)]),
    define_program("emacs xemacs").with_single_dash().with_cases(&[
        blocks_if("", &[LacksFlag("--batch --script --daemon -x --kill")], TTY_EDITOR, USE_SED),
    ]),
    define_program("emacsclient").with_cases(&[blocks_if("", &[LacksFlag("-n --no-wait -e --eval")], GUI_WINDOW, Add("--no-wait"))]),
    define_program("code code-insiders codium cursor subl atom zed mate").with_cases(&[
        blocks_if("", &[HasFlag("-w --wait")], GUI_WINDOW, Remove("-w --wait")), server_case("tunnel|serve-web"),
    ]),
    define_program("gedit kate kwrite mousepad meld kdiff3 notepad").with_cases(&[blocks_if("", &[], GUI_WINDOW, USE_SED)]),
    define_program("sudoedit").with_cases(&[
        blocks_if("", &[BlockingEditor("SUDO_EDITOR VISUAL EDITOR")], OPENS_EDITOR, Rewrite("sudo -n sed -i 's/OLD/NEW/' {file}")),
    ]),
    define_program("visudo").with_value_flags("-f --file").with_cases(&[
        blocks_if("", &[LacksFlag("-c --check"), BlockingEditor("SUDO_EDITOR VISUAL EDITOR")], OPENS_EDITOR, Add("--check")),
    ]),
    define_program("vipw vigr vipe vidir").with_cases(&[blocks_if("", &[DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, USE_SED)]),
    define_program("crontab").with_value_flags("-u").with_cases(&[
        blocks_if("", &[HasFlag("-e"), DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, Rewrite("crontab FILE")),
        blocks_if("", &[HasFlag("-i"), HasFlag("-r")], CONFIRM_PROMPT, Remove("-i")),
        blocks_if("", &[NoFile(0), LacksFlag("-e -l -r")], READS_STDIN, STDIN_FROM_FILE),
    ]),

    define_program("top").with_value_flags("-n --iterations -d --delay -p -u -U -o -l -s").with_attached_flags("-w").with_cases(&[
        exempt_if("", &[HasFlag("-n --iterations -l -v -O")]),
        blocks_if("", &[HasFlag("-b --batch"), ReaderStaysOpen], REFRESH_LOOP, Add("-n 1")),
        blocks_if("", &[LacksFlag("-b --batch"), ReaderStaysOpen], MONITOR, Add("-b -n 1")),
    ]),
    define_program("htop").with_value_flags("-n -d -u -p -s").with_cases(&[
        blocks_if("", &[LacksFlag("-n --max-iterations")], STDIN_MONITOR, USE_BATCH_TOP),
    ]),
    define_program("btop bpytop bashtop btm gtop gotop nvtop nmon ctop bmon nload iptraf iptraf-ng s-tui powertop")
        .with_cases(&[blocks_if("", &[LacksFlag("-f --csv --html --auto-tune")], FULL_SCREEN, USE_BATCH_TOP)]),
    define_program("atop glances").with_cases(&[
        blocks_if("", &[MaxOperands(1), LacksFlag("--stop-after -r")], REFRESH_LOOP, USE_BATCH_TOP),
    ]),
    define_program("nvitop").with_cases(&[blocks_if("", &[LacksFlag("-1 --once")], MONITOR, Add("--once"))]),
    define_program("iotop").with_cases(&[blocks_if("", &[LacksFlag("-n --iter")], REFRESH_LOOP, Add("-b -n 1"))]),
    define_program("iftop").with_cases(&[blocks_if("", &[LacksFlag("-s")], REFRESH_LOOP, Add("-t -s 5"))]),
    define_program("nethogs").with_cases(&[blocks_if("", &[LacksFlag("-c")], REFRESH_LOOP, Add("-t -c 1"))]),
    define_program("slabtop").with_cases(&[blocks_if("", &[LacksFlag("-o --once")], MONITOR, Add("--once"))]),
    define_program("watch viddy").with_value_flags("-n --interval -q --equexit").with_attached_flags("-d").with_stop_operand(1)
        .with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-g --chgexit -q --equexit")], REFRESH_LOOP, Rewrite("{source}")),
        runs_if("", &[], CommandSource::JoinedOperands(0), WrapperEffect::Detached),
    ]),
    define_program("ncdu").with_cases(&[blocks_if("", &[LacksFlag("-o -v")], FULL_SCREEN, Rewrite("du -sh {}"))]),
    define_program("mc ranger nnn lf yazi vifm broot").with_cases(&[blocks_if("", &[NO_OPERANDS], FULL_SCREEN, Rewrite("ls -l"))]),
    define_program("k9s").with_cases(&[blocks_if("", &[NO_OPERANDS], FULL_SCREEN, Rewrite("kubectl get pods"))]),
    define_program("lazydocker").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("docker ps"))]),
    define_program("dive").with_cases(&[blocks_if("", &[LacksFlag("--ci --json -j"), NOT_CI], FULL_SCREEN, Add("--ci"))]),
    define_program("lnav").with_cases(&[blocks_if("", &[LacksFlag("-n")], FULL_SCREEN, Add("-n"))]),
    define_program("multitail").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("tail {file}"))]),
    define_program("nmtui").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("nmcli device status"))]),
    define_program("alsamixer").with_cases(&[blocks_if("", &[], FULL_SCREEN, Rewrite("amixer"))]),
    define_program("lynx w3m links elinks").with_single_dash().with_cases(&[
        blocks_if("", &[LacksFlag("-dump -source -dump_source")], MONITOR, Add("-dump")),
    ]),
    define_program("mutt neomutt alpine irssi weechat newsboat cmatrix")
        .with_cases(&[blocks_if("", &[LacksFlag("-v")], MONITOR, STDIN_FROM_FILE)]),
    define_program("tmux").with_value_flags("-L -S -f -c").with_subcommands(&[
        define_program("new new-session").with_value_flags("-s -n -c -x -y -e -t -F").with_stop_operand(1).with_cases(&[
            blocks_if("", &[LacksFlag("-d")], MONITOR, Add("-d")),
            runs_if("", &[], CommandSource::JoinedOperands(0), WrapperEffect::Detached),
        ]),
        define_program("a at attach attach-session").with_cases(&[blocks_if("", &[], MONITOR, Rewrite("tmux capture-pane -p"))]),
    ]).with_cases(&[blocks_if("", &[NO_OPERANDS, LacksFlag("-c")], MONITOR, Rewrite("tmux new-session -d"))]),
    define_program("screen").with_single_dash().with_value_flags("-S -c -p -t -T -h -Logfile").with_stop_operand(1).with_cases(&[
        exempt_if("", &[HasFlag("-ls -list -wipe -X -Q -v -dm -dmS -dmL -dmLS -LdmS -AmdS -mdS -md")]),
        blocks_if("", &[AnyOf(&[LacksFlag("-d"), HasFlag("-r -R -RR")])], MONITOR, Rewrite("screen -dmS NAME COMMAND")),
    ]),
    define_program("zellij byobu").with_cases(&[blocks_if("attach|a|", &[NO_OPERANDS], MONITOR, Rewrite("tmux new-session -d"))]),

    define_program("read").with_value_flags("-p -t -n -N -d -u -a -i").with_cases(&[
        blocks_if("", &[LacksFlag("-t"), Predicate(|call| call.evaluation.environment.get_value("TMOUT").is_none()),
            Predicate(is_read_blocking)], READ_PROMPT, Add("-t 60")),
    ]),
    define_program("mapfile readarray").with_value_flags("-u -n -d -O -s -C -c").with_cases(&[
        blocks_if("", &[LacksFlag("-u")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("vared").with_cases(&[blocks_if("", &[], TTY_PROMPT, USE_ANSWER_VARIABLE)]),
    define_program("select").with_cases(&[blocks_if("", &[], STDIN_PROMPT, USE_ANSWER_VARIABLE)]),
    define_program("while").with_cases(&[
        blocks_if("", &[ReaderStaysOpen, NO_TIMEOUT], NEVER_EXITS, Rewrite("for attempt in $(seq 60); do COMMAND; sleep 1; done")),
    ]),
    define_program("fzf sk fzf-tmux").with_value_flags("-f --filter -q --query --preview --prompt --header --height --bind -d")
        .with_cases(&[
        blocks_if("", &[LacksFlag("-f --filter --bash --zsh --fish")], PICKER, Rewrite("{name} --filter QUERY")),
    ]),
    define_program("peco fzy percol pick selecta").with_cases(&[blocks_if("", &[LacksFlag("-e")], PICKER, Rewrite("grep -m 1 QUERY"))]),
    define_program("gum").with_cases(&[
        blocks_if("choose|confirm|input|write|filter|file|pager", &[LacksFlag("--timeout")], TTY_PROMPT, Add("--timeout 60s")),
    ]),
    define_program("whiptail dialog").with_cases(&[
        blocks_if("", &[HasFlag("--yesno --msgbox --inputbox --passwordbox --menu --checklist --radiolist --textbox --form \
            --fselect --dselect --editbox --calendar"), LacksFlag("--timeout")], TTY_PROMPT, USE_ANSWER_VARIABLE),
    ]),
    define_program("zenity kdialog").with_cases(&[
        blocks_if("", &[HasFlag("--question --entry --password --list --yesno --inputbox --msgbox --info --warning --error"),
            LacksFlag("--timeout")], GUI_PROMPT, USE_ANSWER_VARIABLE),
    ]),
];
