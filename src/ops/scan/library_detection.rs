//! Detects sourced shell libraries, which have no shebang and arbitrary names, by their file header.

use super::interpreter::get_shell_dialect;
use crate::git::ByteSlice;
use crate::shell::Dialect;

const MODELINE_SEPARATORS: [char; 4] = [' ', '\t', ':', ';'];

/// Returns a dialect if a leading comment declares a shell or the first unambiguous statement is valid only in shell.
pub fn detect_library_dialect(header: &[u8]) -> Option<Dialect> {
    let lines = header.split(|byte| matches!(byte, b'\n' | b'\r')).map(|line| line.to_str().unwrap_or_default().trim());
    let mut statements = lines.clone().filter(|line| !line.is_empty() && !line.starts_with('#'));
    if let Some(declared_dialect) =
        lines.take_while(|line| line.is_empty() || line.starts_with('#')).find_map(parse_declared_dialect)
    {
        return Some(declared_dialect);
    }
    let first_statement = statements.find(|line| !is_ambiguous_statement(line))?;
    let is_shell = match first_statement.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        ["if", "[" | "[[", ..] | ["[[", .., "&&" | "||", _] | ["case", _, "in"] | ["shopt", ..] => true,
        ["declare" | "typeset", flags, ..] => flags.starts_with('-'),
        ["set", flags, ..] => flags.starts_with("-e") || flags.starts_with("-u"),
        // C, JavaScript, awk and PowerShell also use these forms of function definition.
        ["function", ..] => statements.any(is_shell_only),
        _ => is_function_header(first_statement) && statements.any(is_shell_only),
    };
    is_shell.then_some(Dialect::Bash)
}

/// Returns the dialect that `comment` declares for ShellCheck, Vim, Emacs or zsh completion.
fn parse_declared_dialect(comment: &str) -> Option<Dialect> {
    if comment.starts_with("#compdef ") {
        Some(Dialect::Zsh)
    } else if comment.contains("shellcheck ") {
        get_shell_dialect(find_option_value(comment, &["shell"]).unwrap_or("bash"))
    } else if comment.contains("-*-") {
        comment.split(MODELINE_SEPARATORS).any(|word| matches!(word, "sh" | "shell-script")).then_some(Dialect::Bash)
    } else if comment.contains("vi") {
        get_shell_dialect(find_option_value(comment, &["ft", "filetype"])?)
    } else {
        None
    }
}

/// Returns whether `line` could also appear in a configuration file, a Makefile or a Gemfile.
fn is_ambiguous_statement(line: &str) -> bool {
    line.split_once('=').is_some_and(|(name, _)| is_identifier(name))
        || ["export ", "readonly ", "source ", ". ", "alias "].iter().any(|word| line.starts_with(word))
}

fn is_function_header(line: &str) -> bool {
    line.split_once("()").is_some_and(|(name, remainder)| {
        is_identifier(name.trim_end()) && (remainder.is_empty() || remainder.trim_start().starts_with(['{', '(']))
    })
}

fn is_shell_only(line: &str) -> bool {
    matches!(line, "fi" | "esac" | "done")
        || (!line.ends_with(';')
            && (line.starts_with("local ") || ["\"$1\"", "\"$@\"", "\"${"].iter().any(|marker| line.contains(marker))))
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:.".contains(&byte))
}

/// Returns the value of the first `name=value` word in `comment` whose name is one of `names`.
fn find_option_value<'a>(comment: &'a str, names: &[&str]) -> Option<&'a str> {
    let mut options = comment.split(MODELINE_SEPARATORS).filter_map(|word| word.split_once('='));
    options.find(|(name, _)| names.contains(name)).map(|(_, value)| value)
}
