//! Filters that read stdin when no file is given, and file utilities that prompt for confirmation.

use super::prelude::*;
use crate::shell::context::Stream;
use crate::shell::word::WordBuf;

/// Returns whether the operands of jq are only its filter and the second values of options such as `--arg`.
fn jq_reads_stdin(call: &ProgramCall) -> bool {
    let flags = call.arguments.flags.iter();
    let filter_file_count = flags.clone().filter(|flag| flag.matches_any("-f --from-file")).count();
    let named_argument_count = flags.filter(|flag| flag.matches_any("--arg --argjson --slurpfile --rawfile")).count();
    call.get_operands().len() + filter_file_count <= 1 + named_argument_count
}

const STDIN_FILTER: CatalogCase = blocks_if("", &[NoFile(0)], READS_STDIN, STDIN_FROM_FILE);
const ALWAYS_READS_STDIN: CatalogCase = blocks_if("", &[], READS_STDIN, STDIN_FROM_FILE);
const STDIN_OPERAND: CatalogCase = blocks_if("", &[HasOperand("- /dev/stdin")], READS_STDIN, STDIN_FROM_FILE);
const TTY_OPERAND: CatalogCase = blocks_if("", &[HasOperand("/dev/tty")], TTY_PROMPT, Rewrite("{name} FILE"));

/// Returns whether awk reads stdin. A program that consists only of `BEGIN` blocks reads no input.
fn awk_reads_stdin(call: &ProgramCall) -> bool {
    let Some((&(_, text), files)) = call.get_operands().split_first() else { return false };
    // Strip the block bodies from the program, leaving for example `BEGIN{}/x/{}`.
    let mut depth = 0_usize;
    let has_only_begin_blocks = text
        .mask_unknown()
        .chars()
        .filter(|character: &char| {
            depth = depth.saturating_sub(usize::from(*character == '}'));
            let is_top_level = depth == 0;
            depth += usize::from(*character == '{');
            is_top_level && !character.is_whitespace() && *character != ';'
        })
        .collect::<String>()
        .replace("BEGIN{}", "")
        .is_empty();
    let reads_input = !has_only_begin_blocks || text.contains("getline") && !text.contains(['|', '<']);
    reads_input && !call.arguments.has_unknown_words && files.iter().all(|(_, file)| *file == "-" || file.contains('='))
}

/// Returns whether `tail -f` runs indefinitely. On a pipe, it exits at EOF.
fn follows_indefinitely(call: &ProgramCall) -> bool {
    call.evaluate_condition(&MinOperands(1))
        || call.arguments.has_unknown_words
        || call.evaluation.context.io_state.get_stdin() == Stream::Null
}

fn gzip_output_exists(call: &ProgramCall) -> bool {
    call.get_operands().iter().any(|&(_, file)| {
        match (call.get_name().get_program_name().as_known(), call.arguments.has_flag("-d --decompress")) {
            (Some("gzip"), false) => call.file_exists(WordBuf::concat([file, ".gz".into()]).as_word()),
            (Some("gzip" | "gunzip"), _) => {
                file.strip_suffix(".gz").is_some_and(|uncompressed_path| call.file_exists(uncompressed_path))
            }
            _ => false,
        }
    })
}

/// Returns whether the options enable a confirmation prompt. The last of `-i`, `-f` and `-n` takes precedence.
fn requires_confirmation(call: &ProgramCall) -> bool {
    let last_flag = call.arguments.find_flag("-i -I --interactive -f --force -n --no-clobber");
    last_flag.is_some_and(|flag| {
        flag.matches_any("-i --interactive") && flag.value != Some("never".into())
            || flag.matches_any("-I") && affects_many_files(call)
    })
}

fn affects_many_files(call: &ProgramCall) -> bool {
    call.evaluate_condition(&AnyOf(&[HasFlag("-r -R --recursive"), MinOperands(4)]))
        || call.get_operands().iter().any(|(_, file)| file.contains('*'))
}

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("cat").with_cases(&[
        STDIN_FILTER, TTY_OPERAND,
        blocks_if("", &[HasOperand("/dev/zero /dev/random /dev/urandom"), ReaderStaysOpen], NEVER_EXITS, Append("| head -c 64")),
    ]),
    define_program("tac rev wc md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum cksum sum md5 strings tsort \
        dos2unix unix2dos c++filt").with_cases(&[STDIN_FILTER]),
    define_program("shasum").with_value_flags("-a --algorithm").with_cases(&[STDIN_FILTER]),
    define_program("head").with_value_flags("-n -c --lines --bytes").with_cases(&[STDIN_FILTER, TTY_OPERAND]),
    define_program("tail gtail").with_value_flags("-n -c -s --lines --bytes --pid").with_cases(&[
        STDIN_FILTER,
        blocks_if("", &[HasFlag("-f -F --follow"), Predicate(follows_indefinitely), LacksFlag("--pid"), ReaderStaysOpen], FOLLOW_MODE,
            Remove("-f -F --follow")),
    ]),
    define_program("sort").with_value_flags("-k -t -o -S -T --key --output --field-separator").with_cases(&[STDIN_FILTER]),
    define_program("uniq").with_value_flags("-f -s -w").with_cases(&[STDIN_FILTER]),
    define_program("cut").with_value_flags("-d -f -c -b --delimiter --fields").with_cases(&[STDIN_FILTER]),
    define_program("paste").with_value_flags("-d").with_cases(&[STDIN_FILTER]),
    define_program("nl").with_value_flags("-b -n -w -s -v -i").with_cases(&[STDIN_FILTER]),
    define_program("fold fmt base64 base32 basenc").with_value_flags("-w --width --wrap").with_cases(&[STDIN_FILTER]),
    define_program("expand unexpand").with_value_flags("-t").with_cases(&[STDIN_FILTER]),
    define_program("column").with_value_flags("-s -c -o -N").with_cases(&[STDIN_FILTER]),
    define_program("od").with_value_flags("-A -t -N -j").with_cases(&[STDIN_FILTER]),
    define_program("hexdump hd").with_value_flags("-n -s -e").with_cases(&[STDIN_FILTER]),
    define_program("xxd").with_single_dash().with_value_flags("-l -s -c -g -o").with_cases(&[STDIN_FILTER]),
    define_program("iconv").with_value_flags("-f -t -o").with_cases(&[exempt_if("", &[HasFlag("-l --list")]), STDIN_FILTER]),
    define_program("shuf").with_value_flags("-n -o -i").with_cases(&[
        exempt_if("", &[HasFlag("-e --echo -i --input-range")]), STDIN_FILTER,
    ]),
    define_program("split").with_value_flags("-l -b -n -a -C").with_cases(&[STDIN_FILTER]),
    define_program("factor numfmt").with_cases(&[STDIN_FILTER]),
    define_program("tr tee sponge col colrm envsubst pbcopy wl-copy ts").with_cases(&[ALWAYS_READS_STDIN]),
    define_program("xclip").with_single_dash().with_value_flags("-selection -sel").with_cases(&[
        exempt_if("", &[HasFlag("-o -out")]), STDIN_FILTER,
    ]),
    define_program("diff cmp comm join sdiff").with_cases(&[STDIN_OPERAND]),
    define_program("grep egrep fgrep zgrep")
        .with_value_flags("-e --regexp -f --file -m --max-count -A -B -C -d --include --exclude --exclude-dir").with_cases(&[
        exempt_if("", &[HasFlag("-r -R --recursive --dereference-recursive -V")]),
        blocks_if("", &[HasFlag("-e --regexp -f --file"), NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[LacksFlag("-e --regexp -f --file"), MinOperands(1), MaxOperands(1)], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("*", &[HasOperand("-")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    // These search the working directory unless stdin is a pipe.
    define_program("rg ag ack").with_value_flags("-e --regexp -f -g --glob -t --type -T -m -A -B -C -r --max-depth -j -M").with_cases(&[
        exempt_if("", &[HasFlag("--files --type-list")]),
        blocks_if("", &[HasFlag("-e --regexp -f"), NO_OPERANDS], READS_PIPE, Append(".")),
        blocks_if("", &[LacksFlag("-e --regexp -f"), MinOperands(1), MaxOperands(1)], READS_PIPE, Append(".")),
    ]),
    define_program("sed gsed").with_value_flags("-e --expression -f --file -l").with_attached_flags("-i").with_cases(&[
        exempt_if("", &[HasFlag("-i --in-place")]),
        blocks_if("", &[HasFlag("-e --expression -f --file"), NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[LacksFlag("-e --expression -f --file"), MinOperands(1), NoFile(1)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("awk gawk mawk nawk").with_value_flags("-F -v -f").with_stop_operand(1).with_cases(&[
        blocks_if("", &[HasFlag("-f"), NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[LacksFlag("-f"), Predicate(awk_reads_stdin)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("jq gojq").with_value_flags("--arg --argjson --slurpfile --rawfile --indent -f --from-file").with_cases(&[
        exempt_if("", &[HasFlag("-n --null-input")]),
        blocks_if("", &[NO_OPERANDS], READS_PIPE, STDIN_FROM_FILE),
        // `--arg` takes two values, of which the second is counted as an operand.
        blocks_if("", &[AnyOf(&[MinOperands(1), HasFlag("-f --from-file")]), Predicate(jq_reads_stdin), LacksFlag("")], READS_STDIN,
            STDIN_FROM_FILE),
    ]),
    define_program("yq").with_value_flags("-o -p -I")
        .with_cases(&[blocks_if("", &[LacksFlag("-n --null-input"), MinOperands(1), MaxOperands(1),
        NoOperand("*.yml *.yaml *.json")], READS_PIPE, STDIN_FROM_FILE)]),
    define_program("dd").with_cases(&[blocks_if("", &[NoOperand("if=*"), LacksFlag("")], READS_STDIN, Append("if=FILE"))]),
    define_program("patch").with_value_flags("-p -i --input -d -o -r -F").with_cases(&[
        blocks_if("", &[LacksFlag("-i --input -v"), MaxOperands(1)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("gzip gunzip zcat bzip2 bunzip2 bzcat xz unxz xzcat zstd unzstd lz4 pigz").with_value_flags("-S -T -o").with_cases(&[
        blocks_if("", &[NoFile(0)], READS_PIPE, STDIN_FROM_FILE),
        blocks_if("", &[LacksFlag("-f --force -c --stdout -t --test -l --list"), Predicate(gzip_output_exists)], OVERWRITE_PROMPT_IF_TTY,
            ADD_FORCE),
    ]),
    define_program("tar").with_value_flags("-f --file -C --directory -T --files-from -X --exclude").with_cases(&[
        blocks_if("", &[HasFlag("-w --interactive")], CONFIRM_PROMPT, Remove("-w --interactive")),
        blocks_if("x*,t* -|x,xz,xv,xzv,t,tz", &[LacksFlag("-f --file")], READS_PIPE, STDIN_FROM_FILE),
        blocks_if("", &[HasFlag("-T=- --files-from=-")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[HasFlag("-x --extract -t --list"), AnyOf(&[LacksFlag("-f --file"), HasFlag("-f=- --file=-")])], READS_PIPE,
            STDIN_FROM_FILE),
    ]),
    define_program("cpio").with_cases(&[blocks_if("", &[LacksFlag("-F -I --file")], READS_STDIN, STDIN_FROM_FILE)]),
    define_program("unzip").with_value_flags("-d -P -x").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-o -n -l -t -p -c -v -z -Z -d")], OVERWRITE_PROMPT, Add("-n")),
    ]),
    define_program("zip").with_value_flags("-P --password").with_cases(&[
        blocks_if("", &[HasFlag("-e --encrypt"), LacksFlag("-P --password")], TTY_PASSPHRASE, Replace("-e --encrypt", "-P \"$PASSWORD\"")),
        blocks_if("", &[HasFlag("-@")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("7z 7za 7zz").with_attached_flags("-p").with_cases(&[
        blocks_if("", &[HasFlag("-p"), LacksFlag("-p=*")], STDIN_PROMPT, Replace("-p", "-p\"$PASSWORD\"")),
    ]),
    define_program("mail mailx sendmail").with_value_flags("-s -a -r -f").with_cases(&[ALWAYS_READS_STDIN]),
    define_program("at batch").with_value_flags("-f -q").with_cases(&[
        blocks_if("", &[LacksFlag("-f -l -c -d -r")], READS_STDIN, STDIN_FROM_FILE),
        runs_if("", &[LacksFlag("-f -l -c -d -r")], CommandSource::Stdin, WrapperEffect::Detached),
    ]),
    define_program("wall logger").with_value_flags("-t -p -f").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-f")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("pandoc").with_value_flags("-f -t -o --from --to --output").with_cases(&[exempt_if("", &[HasFlag("-v")]), STDIN_FILTER]),
    define_program("gofmt rustfmt clang-format shfmt").with_value_flags("--edition -i").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-i -V")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("gcc cc g++ clang clang++ xmllint shellcheck black").with_single_dash().with_value_flags("-o").with_cases(&[
        STDIN_OPERAND,
    ]),

    define_program("rm mv ln").with_value_flags("-t -S").with_cases(&[
        blocks_if("", &[Predicate(requires_confirmation)], CONFIRM_PROMPT, Remove("-i -I --interactive")),
    ]),
    define_program("cp").with_value_flags("-t -S").with_cases(&[
        blocks_if("", &[HasFlag("-i --interactive"), LacksFlag("-n --no-clobber")], CONFIRM_PROMPT, Remove("-i --interactive")),
    ]),
];
