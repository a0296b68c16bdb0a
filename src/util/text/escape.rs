//! Escapes untrusted text so that a terminal or a shell does not interpret it.

use std::borrow::Cow;

use super::find_hidden;

/// Escapes every hidden character in `text`, including newlines, for display on a single line.
pub fn escape_line(text: &str) -> Cow<'_, str> {
    replace_hidden(text, |_| true, write_rust_escape)
}

/// Like [`escape_line`], but preserves newlines and tabs.
pub fn escape_block(text: &str) -> Cow<'_, str> {
    replace_hidden(text, |character| !matches!(character, '\n' | '\t'), write_rust_escape)
}

fn write_rust_escape(output: &mut String, character: char) {
    output.extend(character.escape_default());
}

/// Replaces each hidden character that satisfies `predicate` with the output of `write_escape`.
fn replace_hidden(text: &str, predicate: fn(char) -> bool, write_escape: fn(&mut String, char)) -> Cow<'_, str> {
    let mut output = String::new();
    let mut copied_bytes = 0;
    for (offset, character) in find_hidden(text).filter(|&(_, character)| predicate(character)) {
        output.push_str(&text[copied_bytes..offset]);
        write_escape(&mut output, character);
        copied_bytes = offset + character.len_utf8();
    }
    if copied_bytes == 0 { Cow::Borrowed(text) } else { Cow::Owned(output + &text[copied_bytes..]) }
}

/// Quotes `word` as a single argument of a POSIX shell command.
pub fn quote_shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.bytes().all(is_shell_safe_byte) {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// Escapes hidden characters that serde_json leaves unescaped, such as bidi and C1 controls. The JSON value is
/// unchanged.
pub fn escape_json(json: &str) -> String {
    replace_hidden(json, |character| character >= '\x7f', write_json_escape).into_owned()
}

fn write_json_escape(output: &mut String, character: char) {
    output.extend(character.encode_utf16(&mut [0; 2]).iter().map(|code_unit| format!("\\u{code_unit:04x}")));
}

fn is_shell_safe_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"@%+:,./_-".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_terminal_control_characters() {
        assert_eq!(escape_line("a\x1b[2J\u{202e}é\n"), r"a\u{1b}[2J\u{202e}é\n");
        assert_eq!(escape_block("a\r\n\tb\u{200b}"), "a\\r\n\tb\\u{200b}");
    }

    #[test]
    fn quoted_word_splits_into_one_argument() {
        for word in ["", "feature/x", "$(touch x)", "it's", "a b;c", "~", "#1"] {
            assert_eq!(shlex::split(&quote_shell_word(word)), Some(vec![word.to_owned()]));
        }
    }
}
