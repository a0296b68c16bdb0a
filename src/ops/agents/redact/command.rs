//! Redacts a shell command: its here-documents, and the content arguments of a command line that writes a file.

use std::ops::Range;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::lexer::{SimpleCommand, split_commands};
use super::placeholder::describe_content;
use crate::shell::{self, AnalysisOptions, ProgramInvocation, StdinKind};

/// Programs that write their stdin or their arguments to a file, without a redirection.
const FILE_WRITING_PROGRAMS: [&str; 15] = [
    "tee",
    "sponge",
    "dd",
    "patch",
    "apply_patch",
    "applypatch",
    "ed",
    "ex",
    "install",
    "set-content",
    "add-content",
    "out-file",
    "new-item",
    "tee-object",
    "sd",
];
/// Programs that copy their stdin or their arguments to stdout.
const PRINTING_PROGRAMS: [&str; 8] = ["echo", "printf", "print", "cat", "base64", "envsubst", "write-output", "jq"];
/// Programs whose script contains the replacement text.
const STREAM_EDITORS: [&str; 7] = ["sed", "gsed", "perl", "ruby", "awk", "gawk", "yq"];
/// Words after which the next word is still the program.
const COMMAND_PREFIXES: [&str; 13] =
    ["sudo", "doas", "env", "command", "builtin", "time", "{", "!", "if", "then", "else", "do", "while"];
/// Programs that run inline code, named without a version or an extension.
const INTERPRETERS: [&str; 18] = [
    "python",
    "py",
    "node",
    "deno",
    "bun",
    "tsx",
    "perl",
    "ruby",
    "php",
    "sh",
    "bash",
    "dash",
    "zsh",
    "pwsh",
    "powershell",
    "ssh",
    "awk",
    "gawk",
];
/// Programs whose later arguments are another command.
const WRAPPER_PROGRAMS: [&str; 11] =
    ["sudo", "doas", "env", "timeout", "nice", "nohup", "xargs", "find", "docker", "podman", "kubectl"];
const ECHO_OPTIONS: [&str; 6] = ["-n", "-e", "-E", "-ne", "-en", "--"];
const CODE_OPTIONS: [&str; 5] = ["-r", "-p", "--eval", "eval", "-command"];
const STREAM_DEVICES: [&str; 5] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "$null"];
const PATH_OPTIONS: [&str; 3] = ["-path", "-literalpath", "-filepath"];

/// A redirection to a file, or a call that writes one, in code of any language.
static FILE_WRITE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i)write|append_?file|put_contents|\bdump\(|\bopen\(.*["'][wa>]|\btee\b|\bsed +-i|patch\b|(set|add)-content|out-file|<<|["']>|\b(echo|printf|cat)\b.*>|\bprint .*> *""#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A call that prints a string literal, in code of any language.
static PRINT_CALL_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(print\w*|console\.log|puts|echo)[ (]+f?\\?["'`]|^.\\?["'`]"#).expect("the pattern is valid")
});

/// Which here-documents and here-strings to redact.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HereDocuments {
    All,
    /// Only those written to files. Other input, such as the SQL for a guarded `psql`, is kept, since the approver
    /// needs it to decide.
    WrittenToFiles,
}

pub struct RedactedCommand {
    pub text: String,
    /// The commands that the redacted parts run, so that redaction hides none from the approver.
    pub hidden_commands: Vec<String>,
}

pub fn redact_command(line: &str, is_powershell: bool, here_documents: HereDocuments) -> RedactedCommand {
    let commands = split_commands(line, is_powershell);
    let commands: Vec<_> = commands.iter().map(|command| ContentLocator::new(line, command)).collect();
    let writes_file = commands
        .iter()
        .any(|command| command.has_file_write() || !command.find_inline_code(&FILE_WRITE_PATTERN).is_empty());
    let has_interpreter = commands.iter().any(ContentLocator::has_interpreter);
    let mut ranges = Vec::new();
    for command in &commands {
        let redacts_all_inputs = here_documents == HereDocuments::All || (writes_file && command.can_forward_content());
        for input in &command.syntax.inputs {
            if redacts_all_inputs || (has_interpreter && FILE_WRITE_PATTERN.is_match(&line[input.clone()])) {
                ranges.push(input.clone());
            }
        }
        ranges.extend(command.find_inline_code(&FILE_WRITE_PATTERN));
        if writes_file {
            ranges.extend(command.find_inline_code(&PRINT_CALL_PATTERN));
            ranges.extend(command.find_content_arguments(is_powershell));
        }
    }
    // The first argument of `[IO.File]::WriteAllText(` is the path.
    let calls = commands.array_windows().filter(|[method, _]| method.is_file_method());
    let paths: Vec<_> = calls.filter_map(|[_, arguments]| arguments.syntax.words.first()).collect();
    ranges.retain(|range| !range.is_empty() && !paths.contains(&range));
    ranges.sort_by_key(|range| range.start);

    let mut text = String::new();
    let mut offset = 0;
    for range in ranges {
        if range.start >= offset {
            let content = &line[range.clone()];
            let line_end = if content.ends_with('\n') { "\n" } else { "" };
            text.extend([&line[offset..range.start], &describe_content(strip_quotes(content)), line_end]);
            offset = range.end;
        }
    }
    text.push_str(&line[offset..]);
    let hidden_commands = if offset == 0 || is_powershell { Vec::new() } else { list_hidden_commands(line, &text) };
    RedactedCommand { text, hidden_commands }
}

struct ContentLocator<'c> {
    line: &'c str,
    syntax: &'c SimpleCommand,
    /// The program name in lowercase, without its directory.
    program: String,
    arguments: &'c [Range<usize>],
}

impl<'c> ContentLocator<'c> {
    fn new(line: &'c str, syntax: &'c SimpleCommand) -> Self {
        let words: Vec<_> = syntax.words.iter().map(|word| &line[word.clone()]).collect();
        match find_program_index(&words) {
            Some(index) => {
                Self { line, syntax, program: get_program_name(words[index]), arguments: &syntax.words[index + 1..] }
            }
            None => Self { line, syntax, program: String::new(), arguments: &[] },
        }
    }

    fn get_text(&self, range: &Range<usize>) -> &'c str {
        &self.line[range.clone()]
    }

    fn has_argument(&self, predicate: impl Fn(&str) -> bool) -> bool {
        self.arguments.iter().any(|argument| predicate(self.get_text(argument)))
    }

    /// Returns whether any word names an interpreter, since a wrapper such as `uv run` may precede it.
    fn has_interpreter(&self) -> bool {
        self.syntax.words.iter().any(|word| {
            let name = self.get_text(word).rsplit('/').next().unwrap_or_default().trim_end_matches(".exe");
            INTERPRETERS
                .contains(&name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.'))
        })
    }

    fn is_file_method(&self) -> bool {
        self.program.contains("file]::write") || self.program.contains("file]::append")
    }

    fn is_writer(&self) -> bool {
        FILE_WRITING_PROGRAMS.contains(&self.program.as_str())
            || self.is_file_method()
            || (self.program == "cp" && self.has_argument(|argument| argument == "/dev/stdin"))
            || (self.program == "git" && self.has_argument(|argument| ["apply", "am"].contains(&argument)))
    }

    fn has_file_write(&self) -> bool {
        self.syntax.outputs.iter().any(|target| is_file_target(self.get_text(target)))
            || self.is_writer()
            || (STREAM_EDITORS.contains(&self.program.as_str()) && self.has_argument(is_in_place_option))
    }

    fn can_forward_content(&self) -> bool {
        self.is_writer() || is_content_program(&self.program) || ["read", ""].contains(&self.program.as_str())
    }

    /// Returns the arguments of `python -c`, `sh -c` and `ssh` that match `pattern`, and those that contain a here-document.
    fn find_inline_code(&self, pattern: &Regex) -> Vec<Range<usize>> {
        let words = &self.syntax.words;
        let has_interpreter = self.has_interpreter();
        let mut ranges = Vec::new();
        for index in 1..words.len() {
            let previous_word = self.get_text(&words[index - 1]).to_lowercase();
            let text = self.get_text(&words[index]);
            let is_program_text = CODE_OPTIONS.contains(&previous_word.as_str())
                || ends_with_short_option(&previous_word, &['c', 'e'])
                || ["ssh", "awk", "gawk"].contains(&self.program.as_str());
            if is_quoted(text)
                && ((has_interpreter && is_program_text && pattern.is_match(text)) || text.contains("$(cat <<"))
            {
                ranges.push(words[index].clone());
            }
        }
        ranges
    }

    /// Returns the words that may be written to a file, assuming that the command line writes one.
    fn find_content_arguments(&self, is_powershell: bool) -> Vec<Range<usize>> {
        let assigned_values = self.syntax.words.iter().filter_map(|word| {
            let value = word.start + find_assigned_value(self.get_text(word))?..word.end;
            let is_variable = ["", "export", "local", "declare", "readonly"].contains(&self.program.as_str());
            (is_variable && is_quoted(self.get_text(&value))).then_some(value)
        });
        let mut ranges: Vec<_> = assigned_values.collect();
        let operands = self.arguments.iter().filter(|argument| !is_option(self.get_text(argument))).cloned();
        match self.program.as_str() {
            "echo" | "printf" | "print" | "write-output" => {
                let first_word =
                    self.arguments.iter().find(|argument| !ECHO_OPTIONS.contains(&self.get_text(argument)));
                ranges.extend(
                    first_word
                        .zip(self.arguments.last())
                        .map(|(first_word, last_word)| first_word.start..last_word.end),
                );
            }
            _ if is_powershell => ranges.extend(self.find_powershell_values()),
            _ if self.program == "for" || self.is_array_literal() => {
                ranges.extend(
                    self.syntax
                        .words
                        .iter()
                        .filter(|word| is_quoted(self.get_text(word)) && !self.get_text(word).starts_with("\"$"))
                        .cloned(),
                );
            }
            "apply_patch" | "applypatch" | "sd" => ranges.extend(operands.take(2)),
            program if program == "jq" || STREAM_EDITORS.contains(&program) => {
                // The script is the first operand, or follows -e. BSD sed has an empty operand before it.
                let scripts = operands.filter(|operand| !strip_quotes(self.get_text(operand)).is_empty()).enumerate();
                let scripts = scripts.filter(|(index, operand)| *index == 0 || is_quoted(self.get_text(operand)));
                ranges.extend(scripts.map(|(_, operand)| operand));
                ranges.extend(self.find_script_option_values());
            }
            _ => {}
        }
        ranges
    }

    /// Returns whether these words are the elements in `name=(…)`.
    fn is_array_literal(&self) -> bool {
        self.syntax.words.first().is_some_and(|first_word| self.line[..first_word.start].trim_end().ends_with("=("))
    }

    /// Returns the values of `-e`, `--expression` and jq's `--arg NAME`, quoted or not.
    fn find_script_option_values(&self) -> impl Iterator<Item = Range<usize>> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let distance = match self.get_text(argument) {
                "--arg" | "--argjson" => 2,
                "--expression" => 1,
                option if option.starts_with("--expression=") => 0,
                option if self.program != "jq" && ends_with_short_option(option, &['e']) => 1,
                _ => return None,
            };
            self.arguments.get(index + distance).cloned()
        })
    }

    /// Returns the string expressions, and the values of a cmdlet that writes a file. Arguments of external programs
    /// are excluded.
    fn find_powershell_values(&self) -> Vec<Range<usize>> {
        let words = &self.syntax.words;
        let is_expression =
            words.first().is_some_and(|first_word| self.get_text(first_word).starts_with(['\'', '"', '@', '$', '-']));
        let has_path_option = self.has_argument(|argument| PATH_OPTIONS.contains(&argument.to_lowercase().as_str()));
        let value_indices = (0..words.len()).filter(|&index| {
            let text = self.get_text(&words[index]);
            if !self.is_writer() || index == 0 {
                return is_expression && is_quoted(text);
            }
            let previous_word = self.get_text(&words[index - 1]).to_lowercase();
            let is_path = PATH_OPTIONS.contains(&previous_word.as_str()) || (index == 1 && !has_path_option);
            !is_path && !is_option(text) && !["-encoding", "-itemtype"].contains(&previous_word.as_str())
        });
        value_indices.map(|index| words[index].clone()).collect()
    }
}

/// Returns the index of the word that names the program, or `None` if all `words` are prefixes.
fn find_program_index(words: &[&str]) -> Option<usize> {
    let first_index = words.iter().position(|word| !is_command_prefix(word));
    if first_index.is_some_and(|index| is_content_program(&get_program_name(words[index]))) {
        return first_index;
    }
    // Behind a wrapper, as in `docker exec app tee FILE`, a writer is not the first word.
    let is_wrapped =
        words.iter().find(|word| is_wrapper(word) || !is_command_prefix(word)).is_some_and(|word| is_wrapper(word));
    let writer_index = words.iter().position(|word| match get_program_name(word).as_str() {
        "tee" | "sponge" | "sed" => true,
        name => is_wrapped && ["echo", "printf", "perl"].contains(&name),
    });
    writer_index.or(first_index)
}

fn get_program_name(word: &str) -> String {
    word.rsplit('/').next().unwrap_or_default().to_lowercase()
}

fn is_command_prefix(word: &str) -> bool {
    COMMAND_PREFIXES.contains(&word) || word.starts_with('-') || find_assigned_value(word).is_some()
}

fn is_wrapper(word: &str) -> bool {
    WRAPPER_PROGRAMS.contains(&get_program_name(word).as_str())
}

fn is_file_target(target: &str) -> bool {
    !target.starts_with("/dev/fd/") && !STREAM_DEVICES.contains(&target)
}

fn is_in_place_option(argument: &str) -> bool {
    argument.starts_with("--in") || (argument.starts_with('-') && !argument.starts_with("--") && argument.contains('i'))
}

fn is_plain_word(word: &str) -> bool {
    !word.contains(|character: char| character.is_whitespace() || "(;'\"".contains(character))
}

fn is_content_program(name: &str) -> bool {
    [&FILE_WRITING_PROGRAMS[..], &PRINTING_PROGRAMS, &STREAM_EDITORS].iter().any(|names| names.contains(&name))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && !is_quoted(word)
}

/// Returns whether `word` is a group of short options, such as `-euc`, whose last is one of `letters`.
fn ends_with_short_option(word: &str, letters: &[char]) -> bool {
    word.strip_prefix('-')
        .is_some_and(|group| group.ends_with(letters) && group.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

fn is_quoted(word: &str) -> bool {
    word.contains(['\'', '"'])
}

fn strip_quotes(word: &str) -> &str {
    for quote in ['\'', '"'] {
        if let Some(content) = word.strip_prefix(quote).and_then(|suffix| suffix.strip_suffix(quote))
            && !content.contains(quote)
        {
            return content;
        }
    }
    word
}

/// Returns the offset of the value in `NAME=value`.
fn find_assigned_value(word: &str) -> Option<usize> {
    let (name, _) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_+".contains(&byte));
    is_name.then_some(name.len() + 1)
}

/// Returns the commands that `line` runs and `redacted_line` does not show, with their content arguments elided.
fn list_hidden_commands(line: &str, redacted_line: &str) -> Vec<String> {
    let visible_commands = list_commands(redacted_line);
    list_commands(line)
        .into_iter()
        .filter(|command| {
            !visible_commands.contains(command) && !redacted_line.contains(command.trim_end_matches(" …"))
        })
        .collect()
}

fn list_commands(source: &str) -> IndexSet<String> {
    let options = AnalysisOptions::without_terminal(StdinKind::Null);
    shell::list_invocations(source, &options).invocations.iter().filter_map(format_command).collect()
}

fn format_command(invocation: &ProgramInvocation) -> Option<String> {
    let program = invocation.iter_known_words().next()??;
    let content_index = invocation.iter_known_words().position(|word| word.is_some_and(is_content_program));
    let content_index = content_index.filter(|index| *index == 0 || WRAPPER_PROGRAMS.contains(&program));

    let mut words: Vec<_> =
        invocation.iter_known_words().map(|word| word.filter(|word| is_plain_word(word)).unwrap_or("…")).collect();
    if let Some(index) = content_index {
        words.truncate(index + 1);
        words.push("…");
    }
    Some(words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arbitrary_text_is_redacted_without_a_panic() {
        let fragments = [
            "cat",
            "echo",
            "sed -i",
            "tee",
            "x=",
            "é",
            " ",
            " ",
            "\n",
            "\r\n",
            "\t",
            "<<",
            "<<-",
            "<<<",
            "EOF",
            "'",
            "\"",
            "\\",
            "`",
            "$(",
            "$(cat <<",
            "((",
            ")",
            ">",
            ">&",
            "|",
            ";",
            "#",
            "@'",
            "'@",
            "$'",
            "-c",
            "Set-Content",
        ];
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..5000 {
            let line: String = (0..rng.usize(1..16)).map(|_| rng.choice(fragments).unwrap()).collect();
            let redacted_text = redact_command(&line, rng.bool(), HereDocuments::All).text;
            assert!(redacted_text == line || redacted_text.contains(" bytes, sha256 "), "{line:?}");
        }
    }
}
