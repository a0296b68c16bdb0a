//! The leak rules applied when a record is admitted. They are part of format 1: a change would reject records that are
//! already stored, or store records that another release rejects. Add new rules to `context`.

use super::report::LeakKind;
use super::rules::{LeakRule, LeakRuleSet};

pub static ADMISSION_RULES: LeakRuleSet = LeakRuleSet::new(RULE_TABLE, PATTERN_FRAGMENTS);

pub const PATTERN_FRAGMENTS: &[(&str, &str)] = &[
    // Before a token: anything but a letter or digit, unless that ends `%3D`, `\n`, `\u003d` or a colour code.
    ("{edge}", r"(?:^|[^{an}]|%(?:25)?[[:xdigit:]]{2}|{escape})"),
    ("{end}", r"(?:$|[^{an}])"),
    // Before an absolute path: anything that cannot end a directory name, a variable or a glob.
    (
        "{start}",
        r#"(?:(?:^|[\s"'`=:,;(\[{<>|&]|{escape}|{mark})(?:-[A-Za-z]|[-+]|_{1,2})?|(?:^|\s)\*{1,3}|(?:file|unix|sqlite3?):/{2,3}|file://localhost|vscode://file)"#,
    ),
    ("{escape}", r"\\[nrt]|\\u00[[:xdigit:]]{2}|\[[0-9;]{0,16}m"),
    ("{mark}", r"(?u:[\x{A0}-\x{BF}\x{2000}-\x{303F}\x{FF01}-\x{FF1F}])"),
    ("{user}", r"{letter}(?:[.-]*{letter})*"),
    ("{letter}", r"(?:\w|(?u:[\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]))"),
    ("{armour}", r"-{4,5} ?BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)? ?-{4,5}"),
    ("{gap}", r#"(?:[\s"'`,>#*|+/-]|\\+[nr]|<br>)"#),
    // A placeholder such as `your-token-here`, where a token's alphabet would allow it.
    ("{words}", r"(?:[a-z]{1,14}(?:[_-][a-z]{1,14}){2,}|[A-Z]{1,14}(?:[_-][A-Z]{1,14}){2,})(?:$|[^\w-])"),
    ("{gitlab}", "gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|wt|soat|ffct)-"),
    ("{is}", r#"[\\"'`*]{0,3}[ \t]*(?:[:=]|=>|%3D)?[ \t]*[\\"'`]{0,3}"#),
    ("{b64}", "[{an}+/]"),
    ("{an}", "A-Za-z0-9"),
];

pub const fn define_credential_rule(
    name: &'static str,
    keywords: &'static [&'static str],
    min_run_bytes: usize,
    expression: &'static str,
) -> LeakRule {
    LeakRule { kind: LeakKind::Credential(name), expression, keywords, min_run_bytes }
}

#[rustfmt::skip]
const RULE_TABLE: &[LeakRule] = &[
    define_credential_rule("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 40,
        r"{edge}(?:github_pat_{words}|(gh[pousr]_(?:[0-9]+_eyJ[\w.-]{36,}|[{an}]{36,})|github_pat_\w{59,}))"),
    define_credential_rule("a GitLab token",
        &["glpat-", "gloas-", "gldt-", "glrt-", "glrtr-", "glcbt-", "glptt-", "glft-", "glimt-", "glagent-", "glwt-",
          "glsoat-", "glffct-", "GR1348941"], 25,
        r"{edge}(?:{gitlab}{words}|((?:{gitlab}|GR1348941)[\w-]{20,}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9})?))"),
    define_credential_rule("an AWS access key", &["AKIA", "ASIA", "ABIA", "ACCA"], 20,
        r"{edge}((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}){end}"),
    define_credential_rule("an AWS secret", &["secret_access_key", "secret-access-key", "secretaccesskey", "aws_secret_key"], 0,
        r"(?i)(?:secret_access_key|secret-access-key|secretaccesskey|aws_secret_key){is}({b64}{40})(?:$|[^{an}+/])"),
    define_credential_rule("an AWS session token", &["IQoJb3JpZ2lu", "FwoGZXIvYXdz", "FQoGZXIvYXdz"], 100,
        r"((?:IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz)[{an}+/%]{88,}=*)"),
    define_credential_rule("an AWS Bedrock key", &["ABSK", "bedrock-api-key-YmVkcm9jay"], 60,
        r"{edge}((?:ABSKQmVkcm9ja0FQSUtleS|ABSK{b64}{69}|bedrock-api-key-YmVkcm9jay){b64}{40,}=*)"),
    define_credential_rule("a Google API key", &["AIza", "AQ.Ab"], 39,
        r"{edge}(AIza[\w-]{35,}|AQ\.Ab[\w-]{40,})"),
    define_credential_rule("a Google OAuth credential", &["GOCSPX-", "ya29.", "1//0"], 35,
        r"{edge}(GOCSPX-[\w-]{28,}|ya29\.(?:[a-z]\.)?[\w-]{30,}(?:\.[\w-]{8,})*|1//0[\w-]{40,})"),
    define_credential_rule("an Azure key", &["JQQJ9", "AZDO", "+ASt", "ACDb", "+ABa", "+AMC", "APIM", "AzFu", "+ASb", "+AEh", "+ARm", "AIoT",
          "AzCa", "AZEG", "AzSe", "+ACR"], 8,
        r"([{an}]{52}JQQJ9[9DH][{an}]{26,}|[{an}]{75,76}AZDO[{an}]{4,5}|{b64}{76}(?:\+ASt|ACDb|\+ABa|\+AMC|APIM){b64}{6}==|[\w-]{44}AzFu[\w-]{6}==|{b64}{33}(?:\+ASb|\+AEh|\+ARm|AIoT|AzCa|AZEG){b64}{6}=|{b64}{42}(?:AzSe|\+ACR)[A-D]{b64}{5})"),
    define_credential_rule("an Azure connection key", &["AccountKey=", "AccessKey="], 53,
        r"(?i)(?:Account|Access)Key=({b64}{86}==|{b64}{43}=)"),
    define_credential_rule("an Azure client secret", &["7Q~", "8Q~"], 34,
        r"{edge}([\w.~-]{3}[78]Q~[\w.~-]{31,34})(?:$|[^\w~-])"),
    define_credential_rule("an Azure shared access signature", &["sig="], 48,
        r"(?:[?&;]|\\u0026)sig=((?:[{an}+/]|%2[BFbf]){43}(?:=|%3[Dd]))"),
    define_credential_rule("a Slack token", &["xox", "xapp-", "xwfp-"], 25,
        r"{edge}((?:xoxe\.)?(?:xox[abceoprs]|xapp|xwfp)-(?:[0-9][{an}-]{19,}|[{an}]{20,}[{an}-]*)|xoxd-[{an}%+/]{40,}=*)"),
    define_credential_rule("a Slack webhook", &["hooks.slack"], 40,
        r"hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/((?:[A-Z0-9]+/){2,3}[{an}]{20,})"),
    define_credential_rule("a Stripe key", &["k_live_", "k_test_", "k_prod_", "k_org_", "whsec_"], 26,
        r"{edge}((?:[sr]k_(?:live|test|prod)|sk_org(?:_live|_test)?)_[{an}]{20,}|whsec_{b64}{32,}=*)"),
    define_credential_rule("an OpenAI key", &["sk-"], 27,
        r"{edge}(?:sk-(?:proj|svcacct|admin)-{words}|(sk-(?:(?:proj|svcacct|admin|None)-[\w-]{32,}|[\w-]{20,}T3BlbkFJ[\w-]{20,}|[{an}]{24,})))"),
    define_credential_rule("an Anthropic key", &["sk-ant-"], 39,
        r"{edge}(?:sk-ant-[a-z]{2,8}[0-9]{2}-{words}|(sk-ant-(?:[a-z]{2,8}[0-9]{2}-[\w-]{32,}|[{an}]{32,}[\w-]*)))"),
    define_credential_rule("a Hugging Face token", &["hf_", "api_org_"], 37,
        r"{edge}((?:hf_|api_org_)[{an}]{34,}|hf_oauth_[{an}]{32,})"),
    define_credential_rule("an npm token", &["npm_"], 40,
        r"{edge}(npm_[{an}]{36,})"),
    define_credential_rule("a PyPI token", &["pypi-"], 55,
        r"{edge}(?:pypi-{words}|(pypi-(?:AgE[\w-]{47,}|[\w-]{85,})))"),
    define_credential_rule("a crates.io token", &["cio"], 35,
        r"{edge}(cio[{an}]{32}|cio_tp_[{an}]{32}){end}"),
    define_credential_rule("a Docker token", &["dckr_", "SWMTKN-", "SWMKEY-"], 33,
        r"{edge}(?:dckr_[po]at_{words}|(dckr_[po]at_[\w-]{24,}|SWMTKN-1-[0-9a-z]{40,}-[0-9a-z]{20,}|SWMKEY-1-{b64}{43}))"),
    define_credential_rule("a SendGrid key", &["SG."], 60,
        r"{edge}(SG\.[\w-]{20,24}\.[\w-]{39,})"),
    define_credential_rule("a Twilio key",
        &["SK0", "SK1", "SK2", "SK3", "SK4", "SK5", "SK6", "SK7", "SK8", "SK9", "SKa", "SKb", "SKc", "SKd", "SKe", "SKf",
          "SKA", "SKB", "SKC", "SKD", "SKE", "SKF"], 34,
        r"{edge}(SK[[:xdigit:]]{32}){end}"),
    define_credential_rule("a Twilio token", &["twilio_", "twilio-"], 12,
        r"(?i)twilio[_-](?:auth[_-]?token|token|api[_-]?(?:key[_-]?)?secret){is}([{an}]{32}){end}"),
    define_credential_rule("a Vault token", &["hvs.", "hvb.", "hvr."], 28,
        r"{edge}(?:hv[sbr]\.{words}|(hv[sbr]\.[\w-]{24,}))"),
    define_credential_rule("a DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], 71,
        r"(do[por]_v1_[[:xdigit:]]{64,})"),
    define_credential_rule("an age key", &["AGE-SECRET-KEY-"], 74,
        r"(?i)(AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{58,})"),
    define_credential_rule("a JSON Web Token", &["eyJ"], 31,
        r"{edge}(eyJ[\w-]{10,}\.[\w-]*\.[\w-]{16,}(?:\.[\w-]+\.[\w-]{16,})?)"),
    LeakRule { kind: LeakKind::PrivateKey, keywords: &["Private-Lines: "], min_run_bytes: 0, expression:
        r"Private-Lines: [0-9]+{gap}+({b64}{40,}=*(?:{gap}+{b64}{16,}=*)*)" },
    LeakRule { kind: LeakKind::PrivateKey, keywords: &["PRIVATE KEY"], min_run_bytes: 0, expression:
        r"({armour}(?:(?:{gap}+(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.:/@-]*)*(?:{gap}*{b64}{20,}=*)+(?:{gap}+[{an}+/=]+(?:{gap}+={b64}{4})?{gap}*END)?|\s*$|(?:[ \t\r]*\n\s*[\w`#+/-]|\\n{b64}){b64}*))" },
    LeakRule { kind: LeakKind::Home, keywords: &["/home/", "/Users/", "/root/"], min_run_bytes: 7, expression:
        r#"(?:https?://|\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) /)[\w./:?=&%#~+@-]*|<[\w-]*(?:root|dir|prefix|repo|project)>/|{start}(?:/Users/Shared|/home/linuxbrew|/home/[\w-]+\.(?:html?|php|[jt]sx))\b|{start}((?:/var|/usr|/export)?/home/{user}|(?:/System/Volumes/Data|(?:/mnt|/cygdrive)?/[a-z])?/Users/{user}|(?:/var)?/root/\.?{letter})"# },
    LeakRule { kind: LeakKind::Home, keywords: &[r":\Users", r":\\Users", r":\\\\Users", ":/Users", r"Documents and Settings", r"\\wsl"], min_run_bytes: 0, expression:
        r"(?i){edge}[A-Z]:(?:\\{1,4}|/)Users(?:\\{1,4}|/)(?:Public|Default|All Users)\b|{edge}([A-Z]:(?:\\|\\\\|\\\\\\\\|/)(?:Users|Documents and Settings)(?:\\{1,4}|/){user}|\\\\wsl(?:\$|\.localhost)\\{1,2}[\w.-]+\\{1,2}home\\{1,2}{user})" },
];

/// Returns the reason why `path` is invalid in a path field, if any. Both Unix and Windows syntax are checked, so the
/// result is the same on every platform.
pub fn find_path_violation(path: &str) -> Option<LeakKind> {
    let is_absolute = match path.as_bytes() {
        [b'/' | b'\\', ..] | [b'~'] | [b'~', b'/' | b'\\', ..] => true,
        [drive, b':'] | [drive, b':', b'/' | b'\\', ..] => drive.is_ascii_alphabetic(),
        _ => path.starts_with("file:/"),
    };
    if is_absolute {
        Some(LeakKind::AbsolutePath)
    } else {
        (escapes_root(path, &['/']) || escapes_root(path, &['/', '\\'])).then_some(LeakKind::EscapingPath)
    }
}

fn escapes_root(path: &str, separators: &[char]) -> bool {
    path.split(separators).try_fold(0, update_depth).is_none()
}

fn update_depth(depth: usize, name: &str) -> Option<usize> {
    match name {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    }
}
