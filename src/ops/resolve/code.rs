//! The commands that Python, JavaScript, Ruby, Perl, PHP or awk code starts, derived from its string literals.

use super::files::join_path;
use super::resolution::{CommandLocation, CommandOrigin, ResolvedCommand};
use super::traversal::{QueuedSource, SourceTraversal};
use crate::shell::{Word, WordBuf, format_quoted_words, matches_any_glob};

/// Functions whose arguments are a command.
const PROCESS_FUNCTIONS: &str = "system popen Popen check_call check_output getoutput getstatusoutput exec execSync \
    execFile execFileSync execAsync execa* execv* execl* spawn spawnSync shell_exec passthru proc_open capture2* \
    capture3 popen3 Command create_subprocess_*";
/// These are process functions only in code that names `subprocess`.
const SUBPROCESS_FUNCTIONS: &str = "run call";
/// A call's arguments or an assignment's value are read up to this length.
const MAX_EXPRESSION_TOKEN_COUNT: usize = 200;
const MAX_CALL_COUNT: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum CodeLanguage {
    Python,
    JavaScript,
    /// Ruby, Perl, PHP and awk, in which backticks run a command.
    Other,
}

#[derive(Clone, PartialEq, Eq)]
enum CodeToken<'a> {
    Identifier(&'a str),
    StringLiteral(WordBuf),
    /// A command in backticks.
    Command(WordBuf),
    Symbol(char),
}

impl SourceTraversal<'_> {
    pub(super) fn follow_interpreter(&mut self, command: &ResolvedCommand) {
        let invocation = &command.invocation;
        let words = invocation.words();
        // `uv run script.py` and `uv run -` start Python.
        let is_python_file = words[0].ends_with(".py") && invocation.find_script().is_none();
        let Some(language) = words[0]
            .as_known()
            .and_then(find_language)
            .or((is_python_file || words[0] == "-").then_some(CodeLanguage::Python))
        else {
            return;
        };
        // `node --check FILE` only parses it.
        if words[0] == "node" && words.get(1).is_some_and(|option| matches_any_glob("-c --check", option)) {
            return;
        }
        let mut operands =
            words.iter().skip(usize::from(!is_python_file)).filter(|word| !word.starts_with('-') && *word != "run");
        let path =
            operands.next().filter(|word| word.is_known() && !word.contains([' ', '(', '\n']) && word.contains('.'));
        let files =
            path.map(|path| self.read_versions(&join_path(&self.get_directory(command), path))).unwrap_or_default();
        let mut files: Vec<_> = files.into_iter().flatten().collect();
        let module = words.array_windows().find(|[option, _]| language == CodeLanguage::Python && option == "-m");
        if let Some(module) = module.and_then(|[_, module]| module.as_known()) {
            let module_path = self.get_directory(command).join(module.replace('.', "/"));
            let candidates = [module_path.with_extension("py"), module_path.join("__main__.py")];
            files.extend(candidates.iter().flat_map(|path| self.read_versions(path)).flatten());
        }
        for file in &files {
            self.queue_code_commands(command, language, Word::new(&file.text), Some(CommandLocation::new(file, 0)));
        }
        // With a file or a module to run, stdin and the arguments are data.
        if path.is_none() && !words.iter().any(|word| word == "-m") {
            for code in words[1..].iter().chain(&invocation.stdin_text) {
                self.queue_code_commands(command, language, code.as_word(), None);
            }
        }
    }

    /// Follows `code` at `location`, if its `#!` line `shebang` names a language that is known here.
    pub(super) fn follow_code_file(
        &mut self,
        command: &ResolvedCommand,
        shebang: &str,
        code: &str,
        location: CommandLocation,
    ) {
        if let Some(language) = shebang.split_whitespace().find_map(|word| {
            Word::new(word)
                .get_program_name()
                .as_known()
                .and_then(find_language)
                .or((word == "uv").then_some(CodeLanguage::Python))
        }) {
            self.queue_code_commands(command, language, code.into(), Some(location));
        }
    }

    /// Queues the commands that `code` starts. `location` is `None` for code in the command itself.
    fn queue_code_commands(
        &mut self,
        command: &ResolvedCommand,
        language: CodeLanguage,
        code: Word,
        location: Option<CommandLocation>,
    ) {
        for (offset, text) in list_commands(code, language, location.is_none()) {
            let line_delta = code.slice(0..offset).split('\n').count() - 1;
            let location = location
                .clone()
                .map(|location| CommandLocation { line_delta, ..location })
                .or(command.origin.location.clone());
            let origin = CommandOrigin { location, is_in_file: true, is_speculative: true, ..command.origin.clone() };
            let text = text.replace_unknown("${VALUE}").into();
            let directory = command.invocation.directory.clone();
            self.queue_source(QueuedSource { text, directory, origin, ..QueuedSource::default() });
        }
    }
}

fn find_language(program: &str) -> Option<CodeLanguage> {
    match program.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.') {
        "python" | "pypy" | "py" | "ipython" => Some(CodeLanguage::Python),
        "node" | "nodejs" | "bun" | "deno" | "tsx" | "ts-node" | "zx" => Some(CodeLanguage::JavaScript),
        "ruby" | "perl" | "php" | "awk" | "gawk" | "mawk" => Some(CodeLanguage::Other),
        _ => None,
    }
}

/// Returns shell source for each command that `code` starts, with its offset. Where a command is computed in
/// `is_inline` code, every string and list of strings may be that command.
fn list_commands(code: Word, language: CodeLanguage, is_inline: bool) -> Vec<(usize, WordBuf)> {
    let keywords = ["system", "exec", "spawn", "subprocess", "open", "`", "passthru", "capture", "Command"];
    if !keywords.iter().any(|&keyword| code.contains(keyword)) {
        return Vec::new();
    }
    let masked_code = code.mask_unknown();
    let (offsets, tokens): (Vec<_>, Vec<_>) = tokenize_code(code, &masked_code, language).into_iter().unzip();
    let uses_subprocess = tokens.contains(&CodeToken::Identifier("subprocess"));
    let mut commands = Vec::new();
    let mut has_computed_command = false;
    let mut call_count = 0;
    for (index, token) in tokens.iter().enumerate() {
        let arguments = match (token, &tokens[index + 1..]) {
            (CodeToken::Command(text), _) => {
                commands.push((offsets[index], text.clone()));
                continue;
            }
            (
                CodeToken::Identifier(name),
                [CodeToken::Symbol('('), arguments @ ..] | arguments @ [CodeToken::StringLiteral(_), ..],
            ) if matches_any_glob(PROCESS_FUNCTIONS, name)
                || (uses_subprocess && matches_any_glob(SUBPROCESS_FUNCTIONS, name)) =>
            {
                arguments
            }
            _ => continue,
        };
        call_count += 1;
        if call_count > MAX_CALL_COUNT {
            break;
        }
        let arguments = match arguments {
            [CodeToken::Identifier("args"), CodeToken::Symbol('='), remainder @ ..]
            | [
                CodeToken::Identifier("shlex"),
                CodeToken::Symbol('.'),
                CodeToken::Identifier("split"),
                CodeToken::Symbol('('),
                remainder @ ..,
            ] => remainder,
            _ => arguments,
        };
        if let [CodeToken::Identifier(variable), ..] = arguments {
            has_computed_command = true;
            let assignment = [CodeToken::Identifier(variable), CodeToken::Symbol('=')];
            let starts = (2..tokens.len()).filter(|&start| tokens[start - 2..start] == assignment).take(8);
            commands.extend(starts.map(|start| (offsets[start], format_command(&tokens[start..]))));
        }
        commands.push((offsets[index], format_command(arguments)));
    }
    for (index, token) in tokens.iter().enumerate().filter(|_| is_inline && has_computed_command) {
        match token {
            CodeToken::StringLiteral(text) if text.contains(' ') => commands.push((offsets[index], text.clone())),
            CodeToken::Symbol('[') => commands.push((offsets[index], format_command(&tokens[index..]))),
            _ => {}
        }
    }
    commands.retain(|(_, text)| text.as_known().is_none_or(|text| !text.trim().is_empty()));
    commands.truncate(MAX_CALL_COUNT);
    commands
}

/// Returns shell source for the expression that `tokens` start with: a string, or a program and its arguments.
fn format_command(tokens: &[CodeToken]) -> WordBuf {
    let mut words = vec![WordBuf::default()];
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().take(MAX_EXPRESSION_TOKEN_COUNT) {
        let last_index = words.len() - 1;
        let next_token = tokens.get(index + 1);
        match token {
            CodeToken::Symbol('(' | '[') => depth += 1,
            CodeToken::Symbol(')' | ']') if depth > 0 => depth -= 1,
            CodeToken::Symbol('\n') if depth > 0 || words[last_index].is_empty() => {}
            // Options follow: an object, or keyword arguments.
            CodeToken::Symbol(')' | ']' | '{' | ';' | '\n') => break,
            CodeToken::Identifier(_) if next_token == Some(&CodeToken::Symbol('=')) => break,
            CodeToken::Symbol(',') => words.push(WordBuf::default()),
            CodeToken::StringLiteral(text) => words[last_index].push(text.as_word()),
            // A method of the string, such as `.split()`, adds no text.
            CodeToken::Identifier(_) if index > 0 && tokens[index - 1] == CodeToken::Symbol('.') => {}
            CodeToken::Identifier(_) => words[last_index].push(Word::UNKNOWN_TEXT),
            _ => {}
        }
    }
    words.retain(|word| !word.is_empty());
    match &words[..] {
        [first_word, ..] if first_word.mask_unknown().contains(char::is_whitespace) => {
            WordBuf::join(words.iter().map(WordBuf::as_word), " ".into())
        }
        _ => format_quoted_words(&words).into(),
    }
}

/// Returns the tokens of `word` with their offsets, without comments. `code` is `word` with its unknown parts masked.
fn tokenize_code<'a>(word: Word, code: &'a str, language: CodeLanguage) -> Vec<(usize, CodeToken<'a>)> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    while let Some(character) = code[offset..].chars().next() {
        let remainder = &code[offset..];
        let is_comment =
            if language == CodeLanguage::JavaScript { remainder.starts_with("//") } else { character == '#' };
        let (token, length) = match character {
            _ if is_comment => (None, remainder.find('\n').unwrap_or(remainder.len())),
            '/' if language == CodeLanguage::JavaScript && remainder.starts_with("/*") => {
                (None, remainder.find("*/").map_or(remainder.len(), |end| end + 2))
            }
            '"' | '\'' | '`' => {
                let (text, length) = read_string(word.slice(offset..word.len()), remainder, language);
                let is_command = character == '`' && (language == CodeLanguage::Other || code[..offset].ends_with('$'));
                (Some(if is_command { CodeToken::Command(text) } else { CodeToken::StringLiteral(text) }), length)
            }
            _ if character.is_alphanumeric() || character == '_' => {
                let length = remainder
                    .find(|next_character: char| !next_character.is_alphanumeric() && next_character != '_')
                    .unwrap_or(remainder.len());
                // The `f` of `f"…"` is part of the string.
                let is_prefix = length <= 2 && remainder[length..].starts_with(['"', '\'']);
                ((!is_prefix).then_some(CodeToken::Identifier(&remainder[..length])), length)
            }
            _ => (
                (character == '\n' || !(character.is_whitespace() || character == '$'))
                    .then_some(CodeToken::Symbol(character)),
                character.len_utf8(),
            ),
        };
        tokens.extend(token.map(|token| (offset, token)));
        offset += length;
    }
    tokens
}

/// Returns the value of the string literal that `word` starts with, and its length in bytes. `code` is `word` with its
/// unknown parts masked.
fn read_string(word: Word, code: &str, language: CodeLanguage) -> (WordBuf, usize) {
    let triple_quote = code[..1].repeat(3);
    let delimiter =
        if language == CodeLanguage::Python && code.starts_with(&triple_quote) { &triple_quote } else { &code[..1] };
    let mut value = WordBuf::default();
    let mut characters = code.char_indices().skip(delimiter.len());
    while let Some((offset, character)) = characters.next() {
        match character {
            _ if code[offset..].starts_with(delimiter) => return (value, offset + delimiter.len()),
            // The quote was in a regular expression, for example.
            '\n' if matches!(delimiter, "\"" | "'") => return (value, offset),
            '\\' => match characters.next() {
                Some((_, 'n')) => value.push("\n".into()),
                Some((offset, escaped_character)) => {
                    value.push(word.slice(offset..offset + escaped_character.len_utf8()))
                }
                None => {}
            },
            _ => value.push(word.slice(offset..offset + character.len_utf8())),
        }
    }
    (value, code.len())
}
