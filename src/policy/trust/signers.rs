//! OpenSSH's allowed-signers format, with the role as the namespace. See ALLOWED SIGNERS in ssh-keygen(1).

use std::fmt;

use globset::Glob;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::key_type::{describe_unsupported_key, is_key_type};
use crate::record::{PublicKey, SignerRole, Timestamp};

const TIME_FORMAT: &str = "%Y%m%d%H%M%S";

/// One entry of a signer list: a key, its role and its validity period.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Grant {
    pub name: String,
    pub role: SignerRole,
    pub public_key: PublicKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_after: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_before: Option<Timestamp>,
}

impl Grant {
    /// Returns whether the grant is valid at `time`. As in OpenSSH, the bounds are inclusive and have a resolution of
    /// one second.
    pub fn is_valid_at(&self, time: Timestamp) -> bool {
        self.valid_after.is_none_or(|start| start.to_unix_seconds() <= time.to_unix_seconds())
            && self.valid_before.is_none_or(|end| time.to_unix_seconds() <= end.to_unix_seconds())
    }

    /// Parses one line. Returns `None` for a blank line, a comment, or an entry for other namespaces, other key types
    /// or certificates.
    pub(crate) fn parse(line: &str) -> Result<Option<Self>, &'static str> {
        Ok(match SignerLine::parse(line)? {
            SignerLine::Grant(grant) => Some(grant),
            SignerLine::Unsupported(_) | SignerLine::Unrelated => None,
        })
    }
}

enum SignerLine {
    Grant(Grant),
    Unsupported(UnsupportedSigner),
    /// A blank line, a comment, or a line for other namespaces.
    Unrelated,
}

/// An entry that would grant a role if its key type were supported.
pub(super) struct UnsupportedSigner {
    pub name: String,
    pub role: SignerRole,
    pub reason: String,
}

impl SignerLine {
    fn parse(line: &str) -> Result<Self, &'static str> {
        let line = line.trim();
        // Editors display a lone carriage return as a line break, but OpenSSH does not treat it as one.
        if line.contains('\r') {
            return Err("it has a lone carriage return; save the list with LF or CRLF line endings");
        }
        if line.is_empty() || line.starts_with('#') {
            return Ok(Self::Unrelated);
        }
        let mut is_cert_authority = false;
        let (name, options, key) = split_line(line).ok_or("expected a name, any options, and a public key")?;
        let mut role = Some(SignerRole::Device);
        let mut valid_after = None;
        let mut valid_before = None;
        for option in split_unquoted(options, |character| character == ',') {
            let (option, value) = option.split_once('=').unwrap_or((option, ""));
            let value = value.trim_matches('"');
            match option.to_ascii_lowercase().as_str() {
                "namespaces" => role = role.and(parse_role(value)?),
                "valid-after" => {
                    valid_after = Some(parse_time(value).ok_or("valid-after is not YYYYMMDD[HHMM[SS]][Z]")?)
                }
                "valid-before" => {
                    valid_before = Some(parse_time(value).ok_or("valid-before is not YYYYMMDD[HHMM[SS]][Z]")?)
                }
                "cert-authority" => is_cert_authority = true,
                _ => return Err("an option is not one of namespaces, valid-after, valid-before and cert-authority"),
            }
        }
        let public_key = match PublicKey::parse(&key) {
            None if key.contains("ssh-ed25519") => return Err("the public key is malformed"),
            key => key,
        };
        let name = name.trim_matches('"').to_owned();
        let Some(role) = role else { return Ok(Self::Unrelated) };
        let reason = match public_key {
            _ if is_cert_authority => "cert-authority is not supported".to_owned(),
            Some(public_key) => return Ok(Self::Grant(Grant { name, role, public_key, valid_after, valid_before })),
            None => describe_unsupported_key(&key).unwrap_or_else(|| "its key type is not supported".to_owned()),
        };
        Ok(Self::Unsupported(UnsupportedSigner { name, role, reason }))
    }
}

/// Formats the grant as an allowed-signers line.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.name.contains(char::is_whitespace) { "\"" } else { "" };
        write!(f, "{quote}{}{quote} namespaces=\"{}\"", self.name, self.role.get_signature_namespace())?;
        for (option, time) in [("valid-after", self.valid_after), ("valid-before", self.valid_before)] {
            if let Some(time) = time {
                write!(f, ",{}", format_time_option(option, time))?;
            }
        }
        write!(f, " {}", self.public_key)
    }
}

/// Parses every grant in a signer list. The error contains the number of the first invalid line.
pub fn parse_signers(text: &str) -> Result<Vec<Grant>, String> {
    let grants = text
        .lines()
        .zip(1..)
        .map(|(line, line_number)| Grant::parse(line).map_err(|reason| format!("line {line_number}: {reason}")));
    grants.filter_map(Result::transpose).collect()
}

/// Iterates over the entries that are ignored because of their key type, with their line numbers.
pub(super) fn find_unsupported_signers(text: &str) -> impl Iterator<Item = (usize, UnsupportedSigner)> {
    // Lists are read on every push, so a line with a supported key is not parsed twice.
    let candidates = (1..).zip(text.lines());
    let candidates = candidates
        .filter(|(_, line)| !line.contains("ssh-ed25519 AAAA") || line.to_ascii_lowercase().contains("cert-authority"));
    candidates.filter_map(|(line_number, line)| match SignerLine::parse(line) {
        Ok(SignerLine::Unsupported(signer)) => Some((line_number, signer)),
        _ => None,
    })
}

/// Returns `line` with `valid-before` set to `time` and all other fields unchanged.
pub(crate) fn set_valid_before(line: &str, time: Timestamp) -> String {
    let Some((name, options, _)) = split_line(line.trim()) else { return line.to_owned() };
    let key_and_comment = line.trim()[name.len()..].trim_start()[options.len()..].trim_start();
    let valid_before_option = format_time_option("valid-before", time);
    let retained_options = split_unquoted(options, |character| character == ',');
    let retained_options = retained_options.filter(|option| !option.to_ascii_lowercase().starts_with("valid-before"));
    format!(
        "{name} {} {key_and_comment}",
        retained_options.chain([valid_before_option.as_str()]).collect::<Vec<_>>().join(",")
    )
}

fn format_time_option(option: &str, time: Timestamp) -> String {
    format!("{option}=\"{}Z\"", time.to_jiff().strftime(TIME_FORMAT))
}

/// Splits `line` into the name, the options and the key.
fn split_line(line: &str) -> Option<(&str, &str, String)> {
    let mut words = split_unquoted(line, char::is_whitespace).peekable();
    let name = words.next()?;
    let options = words.next_if(|word| !is_key_type(word)).unwrap_or("");
    Some((name, options, format!("{} {}", words.next().filter(|word| is_key_type(word))?, words.next()?)))
}

fn split_unquoted(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_in_quotes = false;
    let parts = text.split(move |character| {
        is_in_quotes ^= character == '"';
        !is_in_quotes && is_separator(character)
    });
    parts.filter(|part| !part.is_empty())
}

/// Returns the role granted by `namespaces`. A glob can grant the device role; only the exact name grants the approver
/// role. The device role takes precedence.
fn parse_role(namespaces: &str) -> Result<Option<SignerRole>, &'static str> {
    let patterns: Vec<_> = namespaces.split(',').map(str::trim).collect();
    if patterns.iter().any(|pattern| matches_role(pattern, SignerRole::Device))
        && !is_excluded(&patterns, SignerRole::Device)
    {
        Ok(Some(SignerRole::Device))
    } else if patterns.iter().any(|&pattern| pattern == SignerRole::Approver.get_signature_namespace()) {
        Ok((!is_excluded(&patterns, SignerRole::Approver)).then_some(SignerRole::Approver))
    } else if patterns.iter().any(|pattern| pattern.to_lowercase().starts_with("majordomus") && !pattern.contains('*'))
    {
        Err("a namespace is neither majordomus-device nor majordomus-approver, in lower case")
    } else {
        Ok(None)
    }
}

/// Parses an OpenSSH timestamp. As in OpenSSH, a time without a trailing `Z` is local time.
fn parse_time(text: &str) -> Option<Timestamp> {
    let (digits, time_zone) = match text.strip_suffix(['Z', 'z']).or_else(|| text.strip_suffix("UTC")) {
        Some(digits) => (digits, TimeZone::UTC),
        None => (text, TimeZone::system()),
    };
    if !matches!(digits.len(), 8 | 12 | 14) {
        return None;
    }
    let time = DateTime::strptime(TIME_FORMAT, format!("{digits:0<14}")).ok()?;
    Some(time_zone.to_timestamp(time).unwrap_or(jiff::Timestamp::MAX).into())
}

fn matches_role(pattern: &str, role: SignerRole) -> bool {
    pattern == role.get_signature_namespace()
        || pattern.contains(['*', '?'])
            && Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(role.get_signature_namespace()))
}

/// Returns whether a negated pattern matches the namespace of `role`.
fn is_excluded(patterns: &[&str], role: SignerRole) -> bool {
    patterns
        .iter()
        .filter_map(|pattern| pattern.strip_prefix('!'))
        .any(|negated_pattern| matches_role(negated_pattern, role))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOJqtxwvUgvNue3dp5+wLnxqCu4iH3iXFsNK5BvJxVjQ";

    fn parse_role_from_options(options: &str) -> Result<Option<SignerRole>, &'static str> {
        Grant::parse(&format!("\"a name\"\t{options}  {PUBLIC_KEY} a \"comment"))
            .map(|grant| grant.map(|grant| grant.role))
    }

    #[test]
    fn approver_role_requires_explicit_namespace_without_device_namespace() {
        assert_eq!(parse_role_from_options(r#"NAMESPACES="git,majordomus-approver""#), Ok(Some(SignerRole::Approver)));
        for device_options in ["", r#"namespaces="*""#, r#"namespaces="majordomus-approver,majordomus-device""#] {
            assert_eq!(parse_role_from_options(device_options), Ok(Some(SignerRole::Device)), "{device_options}");
        }
        for unrelated_options in [
            r#"namespaces="git""#,
            r#"namespaces="*,!majordomus-*""#,
            r#"cert-authority,namespaces="majordomus-approver""#,
        ] {
            assert_eq!(parse_role_from_options(unrelated_options), Ok(None), "{unrelated_options}");
        }
        for invalid_options in
            [r#"namespaces="Majordomus-Device""#, r#"valid-until="20270101""#, r#"valid-before="soon""#]
        {
            assert!(parse_role_from_options(invalid_options).is_err(), "{invalid_options}");
        }
    }

    #[test]
    fn set_valid_before_preserves_other_fields() {
        let time = Timestamp::parse("2027-01-02T17:00:00.900Z").unwrap();
        let line = set_valid_before(
            &format!(r#"a namespaces="git,majordomus-device",valid-before="20990101Z" {PUBLIC_KEY} note"#),
            time,
        );
        assert_eq!(
            line,
            format!(r#"a namespaces="git,majordomus-device",valid-before="20270102170000Z" {PUBLIC_KEY} note"#)
        );
        let grant = Grant::parse(&line).unwrap().unwrap();
        assert!(grant.is_valid_at(time));
        assert!(!grant.is_valid_at(Timestamp::parse("2027-01-02T17:00:01.000Z").unwrap()));
    }
}
