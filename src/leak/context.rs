//! Finds secrets by their context. These rules are not applied at admission, so they may change between releases.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::frozen::{self, PATTERN_FRAGMENTS, define_credential_rule};
use super::heuristics::SecretKind;
use super::report::{LeakKind, LeakMatch, SECRET};
use super::rules::{LeakRule, LeakRuleSet};
use super::{assignments, clients, encoded, heuristics, literal, vendors};

pub static PUBLISH_RULES: LeakRuleSet = LeakRuleSet::new(RULE_TABLE, PATTERN_FRAGMENTS);

const SQL: LeakKind = LeakKind::Password("in an SQL statement");
const ARGUMENT: LeakKind = LeakKind::Password("on a command line");
const CREDENTIAL_FILE: LeakKind = LeakKind::Password("in a line of a credential file");
const CONNECTION_STRING: LeakKind = LeakKind::Password("in a connection string");

/// The name substrings that identify a session cookie.
const SESSION_COOKIE_PARTS: [&str; 8] = ["sess", "sid", "auth", "token", "jwt", "remember", "login", "identity"];

const fn define_rule(kind: LeakKind, keywords: &'static [&'static str], expression: &'static str) -> LeakRule {
    LeakRule { kind, expression, keywords, min_run_bytes: 0 }
}

#[rustfmt::skip]
const RULE_TABLE: &[LeakRule] = &[
    define_rule(LeakKind::Authorization, &["authorization"],
        r#"(?i)authorization[\\"'`*\]]{0,3}[ \t]*(?:[:=,]|=>)[ \t*]*[\\"'`]{0,3}(?:[a-z-]{3,12}[ \t]+)?([\w.~+/:-]{6,}=*)"#),
    define_rule(LeakKind::Authorization, &["Bearer "], r"\bBearer +([\w.~+/-]{20,}=*)"),
    define_rule(LeakKind::Authorization, &["auth\"", "auth\\", "auth="], r#"(?:"auth\\?": *\\?"|[?&]auth=)([\w+/-]{12,}=*)"#),
    define_rule(LeakKind::Cookie, &["cookie", " -b "],
        r#"(?i)(?:cookie[\\"'`*\]]{0,3}[ \t]*[:=,]?|\s-b )[ \t*]*[\\"'`]{0,3}([\w.-]+=[^\s;"'`\\]*(?:; ?[\w.-]+=[^\s;"'`\\]*)*)"#),
    define_rule(LeakKind::Cookie, &["JSESSIONID=", "PHPSESSID=", "connect.sid=", "_session="],
        r"\b((?:JSESSIONID|PHPSESSID|connect\.sid|_\w+_session|laravel_session)=[\w%.+/-]{16,})"),

    define_rule(SQL, &["create user", "create role", "create login", "alter user", "alter role", "alter login"],
        r#"(?i)\b(?:create|alter) (?:user|role|login)\s+(?:[^\s;]+\s+){1,10}?password(?:\s*=\s*|\s+)[NE]?\\?['"]([^'"\n\\]+)\\?['"]"#),
    define_rule(SQL, &["set password"],
        r#"(?i)\bset password(?: for \S+)? *= *(?:password *\( *|crypt\( *)?\\?['"]([^'"\n\\]+)\\?['"]"#),
    define_rule(SQL, &["IDENTIFIED "], r#"IDENTIFIED (?:(?:WITH|VIA) \S+ )?(?:BY|USING)\s+(?:PASSWORD ?\(?)?\\?['"]([^'"\n\\]+)\\?['"]"#),
    define_rule(SQL, &["identified by", "identified with"],
        r#"(?i)\b(?:user|to)\s+(?:\S+@\S+|\S*["'`]|\w+) identified (?:with \S+ )?by\s+\\?['"]([^'"\n\\]+)\\?['"]"#),
    define_rule(LeakKind::Login, &["identified by"], r#"(?i)\b(?:user|to)\s+\S+ identified by\s+([^\s;'"`]+)"#),
    define_rule(LeakKind::Login, &["AUTH ", "masterauth "], r#"\b(?:AUTH(?: [a-z_-]+)?|masterauth) +["']?([^\s"'`]+)"#),
    define_rule(ARGUMENT, &["acl setuser "], r#"(?i)\bacl setuser \S+ (?:[^\s>]+ )*?["']?>([^\s"'`]+)"#),

    define_rule(ARGUMENT, &["pass:"], r#"-pass(?:in|out|word)? +["']?pass:["']?([^\s"'`]+)"#),
    define_rule(ARGUMENT, &["convertto-securestring"], r#"(?i)convertto-securestring(?: +-\w+)* +["']([^"'\n]+)["']"#),
    define_rule(ARGUMENT, &["-stdin", "--with-token", "--passphrase-fd", "sudo -S", "kinit"], concat!(
        r#"\b(?:echo|printf)(?: +-[ne]+| +["']?%s(?:\\n)?["']?)* +["']?([^\s"']+)["']? *\| *"#,
        r#"(?:[^\s|;]+ +)*?(?:--password-stdin|passwd --stdin|--with-token|--passphrase-fd|sudo -S|kinit)"#)),
    define_rule(ARGUMENT, &["<<<"], r#"(?:--password-stdin|--with-token|sudo -S)(?: +[^\s<|;]+)* *<<< *["']?([^\s"'`]+)"#),
    define_rule(ARGUMENT, &["chpasswd"], r#"\b(?:echo|printf) +["']?[\w.$-]+:([^\s"']+)["']? *\| *(?:sudo +)?chpasswd"#),

    define_rule(CREDENTIAL_FILE, &["machine ", "default login "],
        r#"\b(?:machine [\w-]*(?:[.:][\w.:-]+|host)|default)(?:\s+(?:login|user|port|account) +\S+)+\s+password +"?([^\s"'`\\]+)"#),
    define_rule(CREDENTIAL_FILE, &[":*:", ":543", ":6432:", ":6543:", ":25060:"],
        r#"(?:^|[\s"'`])[\w.*-]+:(?:\*|543[0-9]|6432|6543|25060):[A-Za-z_*][\w.-]*:[A-Za-z_*][\w.@-]*:([^\s"'`]+)"#),
    define_rule(CREDENTIAL_FILE, &[":587 ", ":587\t", ":465 ", ":465\t", "]:25"],
        r#"[\w\]]:(?:587|465|25)[ \t]+[\w.@+-]+:([^\s"'`/][^\s"'`]*)"#),
    define_rule(CREDENTIAL_FILE, &["BUNDLE_"], r#"\bBUNDLE_\w+__\w+[:=] *["']?[\w.-]+:([^\s"'`/][^\s"'`]*)"#),

    define_rule(CONNECTION_STRING, &["@tcp(", "@unix("], r#"(?:^|[\s"'`=/])[\w.-]+:([^\s"'`/][^\s"'`]*)@(?:tcp|unix)\("#),
    define_rule(CONNECTION_STRING, &["jdbc:oracle:"], r#"jdbc:oracle:\w+:\w+/([^\s"'`]+)@"#),
    define_rule(LeakKind::Login, &["pwd={", "password={"], r"(?i)[;\s](?:pwd|password)=\{([^\s{}]+)\}(?:;|$|\s)"),

    define_rule(LeakKind::Login, &["auth=(", "auth = (", "auth(", "login(", "credential(", "credentials(", "authenticate(", "signin("],
        r#"(?i)(?:auth ?= ?|auth|login|credentials?|authenticate|signin)\(\s*["'][^"'\n]*["'],\s*["']([^"'\n]+)["']"#),
    define_rule(LeakKind::Login, &["getConnection(", ".auth("],
        r#"(?:getConnection\([^\s,]+,|\.auth\()\s*["'][^"'\n]*["'],\s*["']([^"'\n]+)["']"#),
    define_rule(LeakKind::Login, &["password\"", "secret\"", "token\""],
        r#"(?i)"value": *"([^"\s]+)",\s*"(?:name|key)": *"\w*(?:password|secret|token)""#),
    define_rule(LeakKind::Login, &[" as the password", " as password"], r#"[\s"'`]([^\s"'`]+)["'`]? as (?:the )?password"#),
    define_rule(LeakKind::Login, &[" / "], concat!(
        r#"(?i)(?:\b(?:log ?in|sign in|credentials?|creds|account|user|admin)\b[^\n/]{0,48}?[ \t`][\w.@+-]+"#,
        r#"|\b(?:admin|root)|\w@[\w-]+\.[a-z.]+)[`*]* / [`*]*([^\s"'`]+)"#)),
    define_rule(LeakKind::Login, &["login", "log in", "sign in", "cred", "basic auth", "stats auth", "/pass"], concat!(
        r#"(?i)\b(?:log ?in|sign in|credentials?|creds|(?:basic|stats) auth|user(?:name)?/pass(?:word)?)\b(?: (?:with|as|are|is))?"#,
        r#"[:=* \t]+["'`]?[\w.@+-]+[:/]([^\s"'`/][^\s"'`]*)"#)),
    define_rule(LeakKind::Login,
        &["passwort", "kennwort", "contrase", "senha", "mot de passe", "wachtwoord", "парол", "Парол", "密码", "密碼",
          "パスワード", "비밀번호"], concat!(
        r#"(?i)(?:passwort|kennwort|contrase(?u:ñ|n)a|senha|mot de passe|wachtwoord|(?u:пароль|密码|密碼|パスワード|비밀번호))"#,
        r#"[*"' ]*(?:[:=]|ist |es |est |(?u:[：是为は]))?[* \t]*["'`]?([!#-&(-_a-~]+)"#)),

    define_credential_rule("a Vault token", &["VAULT_TOKEN", "vault login", "X-Vault-Token"], 0,
        r"(?:VAULT_TOKEN|vault login|X-Vault-Token){is}([sbr]\.[{an}]{24,})"),
    define_credential_rule("an inbox token", &["127.0.0.1:", "localhost:"], 45, r"(?:127\.0\.0\.1|localhost):[0-9]+/#([0-9a-f]{32}){end}"),
    define_credential_rule("a Discord webhook", &["/api/webhooks/"], 80, r"discord(?:app)?\.com/api/webhooks/[0-9]+/([\w-]{60,})"),
    define_credential_rule("a Microsoft Teams webhook", &["/IncomingWebhook/"], 49, r"/IncomingWebhook/([{an}]{32}[\w/-]*)"),
    define_credential_rule("a Telegram bot token", &[":AA"], 35, r"[0-9]{6}:(AA[\w-]{32,})"),
    define_credential_rule("a 1Password secret key", &["A3-"], 39, r"{edge}(A3-[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3})"),
    define_credential_rule("an Airtable token", &["pat"], 82, r"{edge}(pat[{an}]{14}\.[0-9a-f]{64})"),
    define_credential_rule("an Authress key", &[".acc_", ".acc-"], 46, r"{edge}((?:sc|ext|scauth|authress)_[{an}]{5,30}\.[{an}]{4,6}\.acc[_-][{an}-]{10,32}\.[\w+/=-]{30,})"),
    define_credential_rule("a ClickHouse key", &["4b1d"], 42, r"{edge}(4b1d[{an}]{38}){end}"),
    define_credential_rule("a Terraform token", &[".atlasv1."], 69, r"([{an}]{14}\.atlasv1\.[\w=-]{60,})"),
    define_credential_rule("a MaxMind key", &["_mmk"], 0, r"{edge}([{an}]{6}_[{an}]{29}_mmk)"),
    define_credential_rule("a Mailchimp key", &["-us1", "-us2", "-us3", "-us4", "-us5", "-us6", "-us7", "-us8", "-us9"], 0,
        r"{edge}([0-9a-f]{32}-us[1-9][0-9]?){end}"),
    define_credential_rule("a Mailgun key", &["key-"], 36, r"(?:^|[^\w-])(key-[0-9a-f]{32}){end}"),
    define_credential_rule("a Resend key", &["re_"], 36, r"(?:^|\W)(re_[{an}]{8}_[{an}]{24}){end}"),
    define_credential_rule("a SonarQube token", &["sonar.login"], 0, r"sonar\.login{is}([0-9a-f]{40})"),
    define_credential_rule("a presigned URL's signature", &["X-Amz-Signature=", "X-Goog-Signature="], 80, r"X-(?:Amz|Goog)-Signature=([0-9a-f]{64,})"),
    define_rule(LeakKind::PrivateKey, &["\"kty"], r#""kty\\?"[^{}]*?"[dk]\\?": *\\?"([\w-]{32,})"#),
];

pub fn find_secrets(text: &str) -> Vec<LeakMatch> {
    [find_unencoded_secrets(text), encoded::find_secrets(text, has_unencoded_secret)].concat()
}

/// Returns the matches of secrets that are not base64-encoded.
fn find_unencoded_secrets(text: &str) -> Vec<LeakMatch> {
    let mut matches = vendors::find_tokens(text);
    for LeakMatch { span, kind } in PUBLISH_RULES.find_matches(text) {
        let value = &text[span.clone()];
        let is_secret = match kind {
            LeakKind::Cookie => {
                add_matches(&mut matches, LeakKind::Cookie, find_session_cookies(text, span));
                continue;
            }
            LeakKind::Authorization => is_authorization(value),
            LeakKind::Password(_) => heuristics::is_literal_password(value),
            LeakKind::Login => heuristics::is_unambiguous_password(value.trim_end_matches(['.', ',', ';', ')', '*'])),
            _ => true,
        };
        if is_secret {
            add_matches(&mut matches, kind, vec![span]);
        }
    }
    add_matches(
        &mut matches,
        LeakKind::UrlPassword,
        find_url_passwords(text).filter(|span| is_secret_in_url(text, span)).collect(),
    );
    add_matches(&mut matches, CONNECTION_STRING, find_schemeless_passwords(text).collect());
    add_matches(&mut matches, ARGUMENT, clients::find_passwords(text));
    add_matches(&mut matches, LeakKind::Assignment, assignments::find_values(text));
    add_matches(&mut matches, LeakKind::Assignment, assignments::find_table_cells(text));
    matches
}

fn is_secret_in_url(text: &str, span: &Range<usize>) -> bool {
    !heuristics::is_dummy_value(&text[span.clone()]) && !is_url_default(text, span)
}

fn add_matches(matches: &mut Vec<LeakMatch>, kind: LeakKind, spans: Vec<Range<usize>>) {
    matches.extend(spans.into_iter().map(|span| LeakMatch { span, kind: kind.clone() }));
}

/// Returns whether the URL password at `span` only repeats the scheme or the user, as in
/// `postgres://postgres:postgres@db`.
pub fn is_url_default(text: &str, span: &Range<usize>) -> bool {
    let (scheme, login) = text[..span.start].rsplit_once("://").unwrap_or_default();
    let scheme = scheme.rsplit(|character: char| !character.is_ascii_alphanumeric()).next().unwrap_or_default();
    [scheme, login.trim_end_matches(':')].iter().any(|name| heuristics::is_default_password(&text[span.clone()], name))
}

/// Returns the values of the session cookies in the list of `name=value` pairs at `span`.
fn find_session_cookies(text: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let mut offset = span.start;
    let mut spans = Vec::new();
    for pair in text[span].split(';') {
        let end = offset + pair.len();
        offset = end + 1;
        if let Some((name, value)) = pair.split_once('=')
            && SESSION_COOKIE_PARTS.iter().any(|part| name.to_ascii_lowercase().contains(part))
            && heuristics::is_opaque(value, SecretKind::Password)
        {
            spans.push(end - value.len()..end);
        }
    }
    spans
}

/// Returns the password of each `user:password@host` that has no scheme.
fn find_schemeless_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = literal::find_runs(text, |byte| byte.is_ascii_graphic() && !b"\"'`".contains(&byte));
    words.filter_map(|span| {
        let (login, host) = text[span.clone()].rsplit_once('@')?;
        let (prefix, password) = login.split_once(':')?;
        let user = prefix.rsplit(['=', '(']).next()?;
        let is_user =
            !user.is_empty() && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        // An address after a label has no port or path, and an image digest has no host.
        let is_host =
            host.starts_with(|character: char| character.is_ascii_alphanumeric()) && !host.starts_with("sha256:");
        let has_port_or_path =
            host.contains([':', '/']) && !heuristics::contains_word("mailto npm sip from to cc", user);
        let is_password = if has_port_or_path {
            heuristics::is_unambiguous_password(password)
        } else {
            heuristics::is_generated(password)
        };
        let is_password = is_password && !password.starts_with('/') && !user.to_ascii_lowercase().ends_with("id");
        let start = span.start + prefix.len() + 1;
        (is_user && is_host && is_password).then_some(start..start + password.len())
    })
}

fn is_authorization(value: &str) -> bool {
    heuristics::is_opaque(value, SecretKind::Token)
        || STANDARD_NO_PAD.decode(value.trim_end_matches('=')).is_ok_and(|bytes| is_login(&bytes))
}

/// Returns the password of each `scheme://user:password@host`, or the user if it is a token and there is no password.
pub fn find_url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(offset, _)| {
        let start = offset + "://".len();
        let suffix = &text[start..];
        let authority =
            &suffix[..suffix.find(|character| character == '/' || is_url_end(character)).unwrap_or(suffix.len())];
        let Some(login) = authority.rfind('@').map(|end| &authority[..end]) else {
            // A generated password may contain a slash that is not percent-encoded.
            let password_offset = authority.find(':')? + 1;
            let password = &suffix[password_offset
                ..password_offset + suffix[password_offset..].find(|character| !is_base64(character))?];
            let is_password = authority[password_offset..].parse::<u16>().is_err()
                && suffix[password_offset + password.len()..].starts_with('@')
                && heuristics::is_opaque(password, SecretKind::Token);
            return is_password.then_some(start + password_offset..start + password_offset + password.len());
        };
        let Some((user, password)) = login.split_once(':') else {
            let is_token = login.len() >= 20 && heuristics::is_opaque(login, SecretKind::Token);
            return (is_token && !login.contains(['?', '#', ',', '@', '%'])).then_some(start..start + login.len());
        };
        // In `host:80?to=a@b` the colon precedes a port.
        let is_port = password
            .trim_start_matches(|character: char| character.is_ascii_digit())
            .starts_with(['?', '#', ',', ')', '\''])
            && password.starts_with(|character: char| character.is_ascii_digit());
        let is_password = !password.is_empty() && !is_port && !user.contains(['?', '#', '[', ',']);
        is_password.then_some(start + user.len() + 1..start + login.len())
    })
}

fn has_unencoded_secret(decoded_text: &str) -> bool {
    frozen::ADMISSION_RULES.find_matches(decoded_text).iter().any(|leak_match| leak_match.kind.get_code() == SECRET)
        || !find_unencoded_secrets(decoded_text).is_empty()
}

/// Returns whether `bytes` have the form `user:password`.
fn is_login(bytes: &[u8]) -> bool {
    bytes.contains(&b':') && bytes.iter().all(u8::is_ascii_graphic)
}

fn is_url_end(character: char) -> bool {
    character.is_whitespace() || "\"`".contains(character)
}

fn is_base64(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}
