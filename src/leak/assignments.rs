//! Finds values that follow the name of a secret, in configuration files, source code, markup and prose.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::heuristics;
use super::heuristics::{SecretKind, contains_word};
use super::literal::{QUOTES, ValueLiteral, find_runs, get_prefix};

const BLANKS: [char; 2] = [' ', '\t'];
/// The maximum size of a non-secret value that is searched again for names, as `process.env.PASSWORD` contains one. The
/// limit keeps the search linear.
const MAX_REREAD_BYTES: usize = 64;
/// The words after which `key` names a secret. By itself it does not.
const KEY_QUALIFIERS: &str = "api access secret private signing encryption master admin auth account service client \
    app application license licence recovery subscription role session shared unseal stream integration \
    algolia azure cloudflare cohere datadog deepl elevenlabs fastly gemini heroku mailgun maps mistral openai rapidapi";

/// How strongly a connector associates the following value with the name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueBinding {
    /// The value belongs to the name.
    Explicit,
    /// Like [`ValueBinding::Explicit`], if a closing tag follows the value.
    Element,
    /// Like [`ValueBinding::Implicit`], if the name is the first argument of a call.
    Argument,
    /// The value may be an ordinary word, so it must be unambiguously a secret.
    Implicit,
}

/// The patterns that may separate a name from its value, other than a plain operator. A match includes an opening
/// quote.
#[rustfmt::skip]
const CONNECTORS: [(ValueBinding, &str); 4] = [
    (ValueBinding::Explicit, concat!(
        // A separate field: Kubernetes, CloudFormation, Hadoop, property lists, `--value`.
        r#"[\\"']*(?:</[\w:]+>)?[\s,]*[\\"'<]*(?:(?:parameter|default)?value|default|string)[\\"']*[ \t]*[:=>][ \t]*"#,
        r#"|["']?[ \t]+(?:--type \w+ |--overwrite )*(?:--value|--body|--secret-string|-b)[ =]"#,
        // A separate field that follows another field of the entry.
        r#"|["']?\r?\n(?:[ \t]+\w+:[^\n]*\n){1,2}?[ \t]+value:[ \t]*|",\s*"\w+": *"?\w+"?,\s*"value": *"#,
        // A Terraform variable.
        r#"|"[ \t]*\{[^{}]*?\bdefault[ \t]*=[ \t]*"#,
        // A fallback, a type annotation, make's operators, and a YAML block scalar.
        r#"|["'\])]*[ \t]*(?:\|\||\?\?|\?:|\bor)[ \t]*["']|:[-=]|\??:[ \t]*[&\w' ]+=[ \t]*["']|[ \t]*[?+]=[ \t]*"#,
        r#"|:[ \t]*[|>][-+]?\s*\n\s*"#,
    )),
    (ValueBinding::Element, r#"["']?(?:\s+[\w:]+="[^"<>]*")*>\s*(?:<!\[CDATA\[)?"#),
    (ValueBinding::Argument, r#"\\?["'],\s*(?:default=)?\\?["']"#),
    (ValueBinding::Implicit, concat!(
        r#"\(\s*\\?["']|["'*]*:\**[ \t]*\r?\n\s*(?:```\w*\s+)?"#,
        r#"|["'`*\]]*(?:[ \t]*\([^()\n]{1,40}\)|[ \t]+(?:for|of|on|in)(?:[ \t]+\S+){1,5}?)?\**"#,
        r#"(?:[ \t]*(?:[:=]|->|- |(?u:[：→—–]))|(?:[ \t]+(?:is|was|now|still|has|been|set|changed|reset|rotated|to|as)\b:?)+)[ \t*]*"#,
        r#"|["'`*]*[ \t]+\**"#,
    )),
];

static COMPILED_CONNECTORS: [OnceLock<Regex>; CONNECTORS.len()] = [const { OnceLock::new() }; CONNECTORS.len()];

pub fn find_values(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut previous_span = 0..0;
    let mut resume_offset = 0;
    for span in find_runs(text, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
        let qualifier = matches!(&text[previous_span.end..span.start], " " | ".").then(|| &text[previous_span.clone()]);
        previous_span = span.clone();
        if span.start >= resume_offset
            && let Some(name) = SecretName::parse(text, span, qualifier)
        {
            let value = name.find_value(&mut resume_offset);
            spans.extend(value);
        }
    }
    spans
}

/// The name of a secret.
struct SecretName<'t> {
    prefix: &'t str,
    name: &'t str,
    suffix: &'t str,
    text: &'t str,
    secret_kind: SecretKind,
    /// Whether the name has other meanings, as `pass` and `key` have.
    is_ambiguous: bool,
}

impl<'t> SecretName<'t> {
    fn parse(text: &'t str, span: Range<usize>, qualifier: Option<&str>) -> Option<Self> {
        let prefix = &text[..span.start];
        let name = &text[span.clone()];
        let suffix = &text[span.end..];
        if !heuristics::has_secret_name_part(name) {
            return None;
        }
        let bare_name = name.trim_start_matches('-');
        let is_key = bare_name.eq_ignore_ascii_case("key");
        let is_qualified = is_key && qualifier.is_some_and(|word| contains_word(KEY_QUALIFIERS, word));
        let (secret_kind, is_ambiguous) = match heuristics::classify_name(name) {
            Some(SecretKind::Token)
                if bare_name.eq_ignore_ascii_case("token")
                    && qualifier.is_some_and(|word| heuristics::classify_name(&format!("{word}_{name}")).is_none()) =>
            {
                return None;
            }
            Some(secret_kind) => (secret_kind, false),
            None if is_qualified => (SecretKind::Token, false),
            None if is_key && prefix.ends_with(['?', '&']) => (SecretKind::Token, true),
            // Test runners print `PASS: name`.
            None if name == "PASS" && !suffix.starts_with('=') => return None,
            None if contains_word("pass pwd pw psk", bare_name) => (SecretKind::Password, true),
            None => return None,
        };
        Some(Self { prefix, name, suffix, text, secret_kind, is_ambiguous })
    }

    /// Returns the span of the secret value, if any. Advances `resume_offset` past a value that is secret or longer
    /// than [`MAX_REREAD_BYTES`].
    fn find_value(&self, resume_offset: &mut usize) -> Option<Range<usize>> {
        let name_end = self.text.len() - self.suffix.len();
        if let Some(value) = self.strip_operator() {
            let offset = self.text.len() - value.len();
            let literal = ValueLiteral::parse(self.text, offset);
            if literal.word_span.len() > MAX_REREAD_BYTES {
                *resume_offset = literal.word_span.end;
            }
            let binding = if self.is_ambiguous { ValueBinding::Implicit } else { ValueBinding::Explicit };
            let value_span = self.check_literal(&literal, binding);
            let value_span = value_span.or_else(|| self.check_plain_words(&literal, &self.text[name_end..offset]));
            if let Some(span) = value_span {
                *resume_offset = span.end;
                return Some(span);
            }
        }
        let is_flag = self.name.starts_with('-') && ["-no-", "-ask-"].iter().any(|part| self.name.contains(part));
        // These programs and files are followed by a user name.
        let is_program = contains_word("htpasswd smbpasswd gpasswd chpasswd", self.name)
            || (self.name == "passwd" && self.prefix.ends_with("/etc/"));
        if (self.is_ambiguous && self.name != "pw") || is_program || is_flag || self.prefix.ends_with('$') {
            return None;
        }
        CONNECTORS.iter().zip(&COMPILED_CONNECTORS).find_map(|(&(binding, expression), regex_cell)| {
            let regex = regex_cell.get_or_init(|| {
                let builder = RegexBuilder::new(&format!("(?i)^(?:{expression})")).unicode(false).build();
                builder.expect("the tests compile every connector")
            });
            let connector = &self.suffix[..regex.find(get_prefix(self.suffix).as_bytes())?.end()];
            // The literal is parsed from a bounded prefix, since the search resumes before it.
            let offset = name_end + connector.trim_end_matches(QUOTES).len();
            let text = &self.text[..offset + get_prefix(&self.text[offset..]).len()];
            let mut span = self.check_literal(&ValueLiteral::parse(text, offset), binding)?;
            if span.end == text.len() {
                span = ValueLiteral::parse(self.text, offset).word_span;
            }
            *resume_offset = span.end;
            Some(span)
        })
    }

    /// Returns the text after the operator in `name = value`, `"name": "value"`, `--name value` and "the name is
    /// value".
    fn strip_operator(&self) -> Option<&'t str> {
        let trimmed_suffix =
            self.suffix.trim_start_matches(['\\', '"', '\'', '`', '*', ']']).trim_start_matches(BLANKS);
        let value =
            [":=", "=>", "=", ":**", ":", "is "].iter().find_map(|operator| trimmed_suffix.strip_prefix(operator));
        let is_option =
            self.name.starts_with("--") && !self.name.starts_with("--no-") && !self.name.starts_with("--ask-");
        let value = value.or_else(|| (is_option && self.suffix.starts_with(BLANKS)).then_some(self.suffix))?;
        Some(value.trim_start_matches(BLANKS))
            .filter(|value| !value.starts_with([':', '=']) && !value.starts_with("--"))
    }

    fn check_literal(&self, literal: &ValueLiteral, binding: ValueBinding) -> Option<Range<usize>> {
        let mut full_span = literal.full_span.clone();
        if binding == ValueBinding::Element {
            full_span.end = full_span.start + self.text[full_span.clone()].find("</").unwrap_or(full_span.len());
            full_span.end = full_span.start + self.text[full_span.clone()].trim_end_matches("]]>").len();
        }
        let word = &self.text[literal.word_span.clone()];
        let suffix = &self.text[literal.word_span.end..];
        let is_code = (suffix.starts_with(['(', '[', '<', '{']) && !suffix.starts_with("</")) || word.contains("::");
        // A token that ends in an ellipsis was shortened on purpose.
        let is_shortened =
            self.secret_kind == SecretKind::Token && (suffix.starts_with("...") || suffix.starts_with('…'));
        let is_secret = match binding {
            _ if is_shortened || heuristics::is_publishable_key(word) => return None,
            // The next key of a mapping.
            ValueBinding::Implicit if suffix.starts_with(": ") => return None,
            ValueBinding::Element if !get_prefix(&self.text[full_span.end..]).trim_start().starts_with(['<', ']']) => {
                return None;
            }
            ValueBinding::Argument if !self.is_first_argument() => return None,
            ValueBinding::Explicit | ValueBinding::Element => heuristics::is_opaque(word, self.secret_kind),
            ValueBinding::Implicit | ValueBinding::Argument => {
                heuristics::is_unambiguous_secret(word, self.secret_kind)
            }
        };
        let may_have_punctuation = binding != ValueBinding::Implicit || self.secret_kind == SecretKind::Password;
        if is_secret && !is_code {
            // In quotes, the words after the first belong to a password too.
            let is_phrase = literal.quote.is_some_and(|quote| quote != '`') && self.secret_kind == SecretKind::Password;
            let is_phrase = is_phrase && !self.text[full_span.clone()].contains(['\\', ';', '&', '|']);
            Some(if is_phrase { full_span } else { literal.word_span.clone() })
        } else {
            (may_have_punctuation && heuristics::is_generated(&self.text[full_span.clone()])).then_some(full_span)
        }
    }

    /// Returns the span of a password of plain words, but only where the syntax excludes prose and identifiers.
    fn check_plain_words(&self, literal: &ValueLiteral, operator: &str) -> Option<Range<usize>> {
        let is_variable = operator == "=" && !self.name.contains(|character: char| character.is_ascii_lowercase());
        let is_string = literal.quote.is_some_and(|quote| quote != '`') && !operator.contains("is");
        let span = literal.get_argument_span(self.text);
        let value = &self.text[span.clone()];
        let is_literal = is_variable || (is_string && value.contains([' ', '-']));
        let is_password = heuristics::has_password_suffix(self.name) && !self.text[span.end..].starts_with(['(', '[']);
        (is_literal && is_password && heuristics::is_passphrase(value)).then_some(span)
    }

    fn is_first_argument(&self) -> bool {
        let callee = self.prefix.trim_end_matches(['\\', '"', '\'', '#']).strip_suffix('(');
        callee.is_some_and(|callee| {
            callee.ends_with(|character: char| character.is_ascii_alphanumeric() || character == ' ')
        })
    }
}

/// Returns the secrets in Markdown tables: cells below a heading that names a secret, or to the right of a cell that
/// does.
pub fn find_table_cells(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut headings = None::<Vec<Option<SecretKind>>>;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with('|') {
            let mut names = Vec::new();
            let mut cell_offset = offset;
            for (index, cell) in line.split('|').enumerate() {
                let start = cell_offset + cell.len() - cell.trim_start_matches(is_markup).len();
                let value = cell.trim_matches(is_markup);
                let heading = headings.as_ref().and_then(|headings| *headings.get(index)?);
                let secret_kind = heading.or_else(|| *names.last()?);
                if !value.contains(' ')
                    && secret_kind.is_some_and(|secret_kind| heuristics::is_unambiguous_secret(value, secret_kind))
                {
                    spans.push(start..start + value.len());
                }
                let is_name = value.split(' ').count() <= 4 && heuristics::has_secret_name_part(value);
                names.push(is_name.then(|| heuristics::classify_name(value)).flatten());
                cell_offset += cell.len() + 1;
            }
            headings.get_or_insert(names);
        } else {
            headings = None;
        }
        offset += line.len();
    }
    spans
}

fn is_markup(character: char) -> bool {
    character.is_whitespace() || "`*".contains(character)
}
