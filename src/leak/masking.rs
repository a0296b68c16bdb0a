//! Masks the leaks in a text.

use std::borrow::Cow;
use std::mem;

use super::heuristics;
use super::heuristics::SecretKind;
use super::local_paths::is_absolute_path_start;
use super::report::{LeakKind, LeakMatch, SECRET, merge_matches};
use super::role::{QuoteTracker, SpanRole, find_nested_shell, is_shell_syntax};

const MASK: &str = "[masked]";
/// The number of passes that use descriptive masks. A mask can expose or form another leak, so later passes use a mask
/// without letters to guarantee termination.
const MAX_DESCRIPTIVE_PASS_COUNT: usize = 16;

pub fn mask_excerpt(text: &str, matches: Vec<LeakMatch>) -> Cow<'_, str> {
    if matches.is_empty() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(replace_matches(text, merge_matches(matches), |LeakMatch { span, kind }| match kind {
        LeakKind::PrivateKey => mask_private_key(&text[span]),
        _ => MASK.to_owned(),
    }))
}

pub fn mask_shell_command(text: &str, find_matches: impl Fn(&str) -> Vec<LeakMatch>) -> String {
    let mut text = text.to_owned();
    for pass in 0.. {
        let matches = select_next_matches(find_matches(&text));
        if matches.is_empty() {
            break;
        }
        let mut quote_tracker = QuoteTracker::default();
        let shell_offset = find_nested_shell(&text);
        text = replace_matches(&text, matches, |LeakMatch { span, kind }| {
            let preceding_text = &text[..span.start];
            let matched_text = &text[span.clone()];
            match kind {
                _ if pass >= MAX_DESCRIPTIVE_PASS_COUNT => {
                    map_words(matched_text, is_shell_syntax, |_| "[…]".to_owned())
                }
                LeakKind::PrivateKey => mask_private_key(matched_text),
                LeakKind::Checkout => "[checkout]".to_owned(),
                LeakKind::LocalHome if is_absolute_path_start(preceding_text) => "~".to_owned(),
                LeakKind::LocalHome => "[home]".to_owned(),
                LeakKind::Home => abbreviate_home_path(matched_text),
                _ => {
                    let may_be_evaluated = shell_offset.is_some_and(|offset| offset <= span.start);
                    match quote_tracker.classify_span(&text, span) {
                        SpanRole::Data if is_passphrase(matched_text, &kind) && !may_be_evaluated => {
                            map_words(matched_text, is_shell_syntax, |_| MASK.to_owned())
                        }
                        role => mask_secret(matched_text, &kind, role),
                    }
                }
            }
        });
    }
    text
}

/// Returns whether `matched_text` is a password whose only shell syntax is spaces.
fn is_passphrase(matched_text: &str, kind: &LeakKind) -> bool {
    matches!(kind, LeakKind::Password(_) | LeakKind::Assignment)
        && !matched_text.contains(|character| character != ' ' && is_shell_syntax(character))
}

/// Returns the merged matches of the highest-priority category, so that no mask covers an adjacent match of another
/// category. The home directory precedes the checkout, since `~/project` is more informative than `[checkout]`.
fn select_next_matches(mut matches: Vec<LeakMatch>) -> Vec<LeakMatch> {
    let min_priority = matches.iter().map(get_priority).min();
    matches.retain(|leak_match| Some(get_priority(leak_match)) == min_priority);
    merge_matches(matches)
}

fn replace_matches(text: &str, matches: Vec<LeakMatch>, mut replacement: impl FnMut(LeakMatch) -> String) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied_offset = 0;
    for leak_match in matches {
        result += &text[copied_offset..leak_match.span.start];
        copied_offset = leak_match.span.end;
        result += &replacement(leak_match);
    }
    result + &text[copied_offset..]
}

/// Returns `text` with each word replaced by `map`, keeping the separators.
fn map_words(text: &str, is_separator: impl Fn(char) -> bool, mut map: impl FnMut(&str) -> String) -> String {
    let mut result = String::new();
    for segment in text.split_inclusive(&is_separator) {
        let word = segment.strip_suffix(&is_separator).unwrap_or(segment);
        if !word.is_empty() {
            result += &map(word);
        }
        result += &segment[word.len()..];
    }
    result
}

/// Abbreviates another user's home directory as `~name`. The user name is kept, since it affects what a command does.
fn abbreviate_home_path(path: &str) -> String {
    match path.split_once("/root/") {
        Some((_, suffix)) => format!("~root/{suffix}"),
        None => format!("~{}", path.rsplit(['/', '\\']).next().unwrap_or_default()),
    }
}

/// Returns `block` with `PRIVATE KEY` in lowercase and its base64 lines masked. Other words are kept.
fn mask_private_key(block: &str) -> String {
    let block = block.replacen("PRIVATE KEY", "private key", 1);
    let (header, body) = block.split_at(block.find("private key").unwrap_or_default());
    let lines = body.split(r"\n").map(|line| {
        map_words(line, is_base64_separator, |word| {
            let is_base64 =
                word.len() >= 4 && word != "BLOCK" && word.contains(|character: char| character.is_ascii_uppercase());
            if is_base64 { MASK } else { word }.to_owned()
        })
    });
    header.to_owned() + &lines.collect::<Vec<_>>().join(r"\n")
}

fn is_possible_program_name(word: &str) -> bool {
    let name = word.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_word = !heuristics::is_opaque(word, SecretKind::Token) && word.len() - name.len() <= 1;
    is_word && !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || b"/._-~*".contains(&byte))
}

/// Masks `matched_text` word by word, preserving all shell syntax.
fn mask_secret(matched_text: &str, kind: &LeakKind, role: SpanRole) -> String {
    let mask = match kind {
        LeakKind::Variable(name) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
            format!("[${name}]")
        }
        _ => MASK.to_owned(),
    };
    let is_variable = matches!(kind, LeakKind::Variable(_));
    let mut is_first = !is_variable && !matched_text.starts_with(is_shell_syntax);
    let masked_text = map_words(matched_text, is_shell_syntax, |word| {
        let is_secret = match role {
            SpanRole::Data if is_variable => true,
            // The command's author controls what looks like a password, and a shell may still evaluate quoted text.
            _ if !matched_text.contains(char::is_whitespace) => !is_possible_program_name(word),
            _ => heuristics::is_opaque(word, SecretKind::Token),
        };
        let should_mask = mem::take(&mut is_first) || is_secret;
        if should_mask { mask.clone() } else { word.to_owned() }
    });
    if masked_text != matched_text {
        return masked_text;
    }
    if !is_variable {
        return mask + matched_text;
    }
    // The command's code equals a variable's value. Inserting empty quotes or a space breaks the match without changing
    // the command.
    let (prefix, suffix) = matched_text
        .split_at(matched_text.ceil_char_boundary(matched_text.find(char::is_alphanumeric).unwrap_or(0) + 1));
    let (head, tail) =
        matched_text.split_at(matched_text.rfind(char::is_whitespace).filter(|&offset| offset > 0).unwrap_or(0));
    if head.is_empty() { format!("{prefix}''{suffix}") } else { format!("{head} {tail}") }
}

/// Returns the masking order of `leak_match`; the lowest value is masked first.
fn get_priority(leak_match: &LeakMatch) -> u8 {
    match &leak_match.kind {
        kind if kind.get_code() == SECRET => 0,
        LeakKind::LocalHome => 1,
        LeakKind::Checkout => 2,
        _ => 3,
    }
}

fn is_base64_separator(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"+/=".contains(character)
}
