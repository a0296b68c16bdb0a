//! Heuristics that distinguish the names of secrets from other names, and secret values from words, code and
//! placeholders.

/// The kind of value that a secret's name implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// A value that a person may have chosen.
    Password,
    /// A machine-generated value.
    Token,
}

const PASSWORD_SUFFIXES: &str =
    "password passwd passphrase passcode sshpass dbpass storepass keypass requirepass smtppass bindpw rootpw";
const TOKEN_SUFFIXES: &str = "token secret apikey accesskey secretkey privatekey authorization credential credentials";
/// Pairs of nouns and the qualifiers after which they do not name a secret, as in `cache_key`.
const NON_SECRET_QUALIFIERS: [(&str, &str); 3] = [
    ("key keys", "public pub publishable cache foreign sort partition idempotency config host gpg recv object lookup"),
    ("token", "page next continuation cancellation dedup"),
    ("pass", "first second last render compiler"),
];
/// The last words of names that describe a secret's metadata instead of its value.
const METADATA_SUFFIXES: &str = "file files path dir directory folder home sock socket url uri endpoint host port server \
    id ids name names user username email type kind mode method provider backend store helper command cmd env var \
    header prefix format algorithm length size count limit ttl timeout expiry expiration expires at time date utc enabled required \
    scope scopes region arn ref version fingerprint layout bindings domain issuer audience policy source stdin \
    pub public commit sha digest checksum";
const PLACEHOLDER_PARTS: &str = "xxxx *** ... … ${ $( {{ your redacted example placeholder changeme masked";
const DUMMY_WORDS: &str = "password passwd pass pwd pw secret token pat key apikey api access personal auth oauth basic \
    my the some user db here x xxx foo bar username name new old strong secure super very change me this it to a \
    dev development local test testing demo dummy fake sample default admin root guest app postgres mysql redis mongo \
    minio rabbitmq";
/// Words that describe a password or an option, and are rarely part of a passphrase.
const DESCRIPTIVE_WORDS: &str = "an and are as at be by can for from has have if in into is must no not of on or so \
    that when will with without see ask enter type set unset use used using via same none null nil empty true false \
    yes required optional invalid incorrect wrong missing hidden unknown disabled enabled generated random encrypted \
    hashed string value option options flag flags switch argument arguments parameter instead should would does \
    prompt prompts support works stored vault env environment variable min max chars characters current confirm \
    forgot reset removed undefined";
/// Product names that are written with a version number, as in `Postgres16`.
const VERSIONED_NAMES: &str = "postgres postgresql mysql mariadb oracle redis python django rails react angular nextjs \
    dotnet office windows macos ubuntu debian centos fedora alpine android chrome firefox safari xcode iphone issue";
/// Keys with these prefixes are meant to be shipped to browsers.
const PUBLISHABLE_PREFIXES: [&str; 5] = ["sb_publishable_", "pk_live_", "pk_test_", "pk.eyJ", "phc_"];
/// Every name of a secret contains one of these.
const SECRET_NAME_PARTS: [&str; 11] =
    ["pass", "pw", "psk", "token", "secret", "key", "auth", "credential", "cookie", "webhook", "pat"];
/// Technical terms whose digits are not counted as random.
const NUMBERED_WORDS: &str = "sha256 sha384 sha512 sha1 25519 base64 base32 utf8 utf16 x509 pkcs12 pkcs8 oauth2 \
    argon2 pbkdf2 aes128 aes256 int32 int64 bytes32 rs256 hs256 256k1";

/// Returns whether the space-separated `list` contains `word`, ignoring ASCII case.
pub fn contains_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|list_word| list_word.eq_ignore_ascii_case(word))
}

/// Splits identifiers such as `camelCase2` and `snake_case` into runs of digits, and runs of letters up to the next
/// capital.
fn split_words(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().chunk_by(is_same_word).filter(|word| word[0].is_ascii_alphanumeric())
}

fn split_alphabetic_words(text: &str) -> Vec<String> {
    let letters = split_words(text).filter(|word| word[0].is_ascii_alphabetic());
    letters.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

/// Returns the kind of secret that the variable, key or option `name` implies, or `None` if it is not secret.
pub fn classify_name(name: &str) -> Option<SecretKind> {
    let words = split_alphabetic_words(name);
    if contains_word(METADATA_SUFFIXES, words.last()?) || words == ["primary", "key"] {
        return None;
    }
    let is_qualified = words.len() > 1;
    words.iter().enumerate().rev().find_map(|(index, word)| {
        if index > 0
            && NON_SECRET_QUALIFIERS
                .iter()
                .any(|(nouns, qualifiers)| contains_word(nouns, word) && contains_word(qualifiers, &words[index - 1]))
        {
            None
        } else if has_any_suffix(word, PASSWORD_SUFFIXES)
            || (is_qualified && contains_word("pass pwd pw", word))
            || name == "Pwd"
        {
            Some(SecretKind::Password)
        } else {
            let is_last = index + 1 == words.len();
            let is_token = has_any_suffix(word, TOKEN_SUFFIXES)
                || (index > 0 && contains_word("key keys tokens secrets pat", word))
                || (is_last && (is_qualified || name == "_auth") && contains_word("auth cookie webhook", word));
            is_token.then_some(SecretKind::Token)
        }
    })
}

fn has_any_suffix(word: &str, suffixes: &str) -> bool {
    suffixes.split(' ').any(|suffix| word.ends_with(suffix))
}

/// Returns whether `name` contains any of [`SECRET_NAME_PARTS`]: a fast necessary condition for [`classify_name`].
pub fn has_secret_name_part(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAME_PARTS.iter().any(|part| name.contains(part))
}

/// Returns whether `name` names a password itself, as `DB_PASSWORD` does and `PASSWORD_HASHER` does not.
pub fn has_password_suffix(name: &str) -> bool {
    split_alphabetic_words(name).last().is_some_and(|word| {
        PASSWORD_SUFFIXES.split(' ').any(|suffix| word.ends_with(suffix)) || (name.contains('_') && word == "pwd")
    })
}

pub fn is_publishable_key(value: &str) -> bool {
    PUBLISHABLE_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

fn has_placeholder_part(lowercase_value: &str) -> bool {
    PLACEHOLDER_PARTS.split(' ').any(|part| lowercase_value.contains(part))
}

fn is_placeholder(value: &str) -> bool {
    let lowercase_value = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(|character: char| !character.is_ascii_digit())
            && (name == name.to_uppercase() || value == lowercase_value)
            || name.len() == 1
            || name.starts_with("env:")
    });
    is_variable
        || value.starts_with(['<', '[', '{', '(', '`', '='])
        || (value.starts_with('%') && (value.ends_with('%') || value.len() == 2 || value.starts_with("%(")))
        || !value.contains(char::is_alphanumeric)
        || has_placeholder_part(&lowercase_value)
}

/// Returns whether `value`, in a position that can only hold a password, is a placeholder or a dummy value.
pub fn is_dummy_value(value: &str) -> bool {
    let is_words = value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    (is_placeholder(value.trim_start_matches(['\\', '\''])) && !is_generated(value))
        || (is_words
            && (is_variable_name(value) || split_alphabetic_words(value).iter().all(|word| is_dummy_compound(word))))
}

/// Returns whether the lowercase `word` is a concatenation of [`DUMMY_WORDS`], such as `devpassword`.
fn is_dummy_compound(word: &str) -> bool {
    let mut is_boundary = vec![false; word.len() + 1];
    is_boundary[0] = true;
    for offset in 0..word.len() {
        if is_boundary[offset] {
            let parts = DUMMY_WORDS.split(' ').filter(|part| word[offset..].starts_with(part));
            parts.for_each(|part| is_boundary[offset + part.len()] = true);
        }
    }
    is_boundary[word.len()]
}

/// Returns whether `password` only repeats the `name` of its user or service, as in `guest:guest`.
pub fn is_default_password(password: &str, name: &str) -> bool {
    password.eq_ignore_ascii_case(name) && !is_opaque(password, SecretKind::Token)
}

/// Returns whether `value`, where the syntax allows only a password, is a password and not a placeholder or a
/// description.
pub fn is_literal_password(value: &str) -> bool {
    value.len() >= 4 && (is_generated(value) || !is_excluded_password(value))
}

fn is_excluded_password(value: &str) -> bool {
    let is_expansion = value.starts_with('$') && count_digits(value) == 0;
    is_expansion
        || value.starts_with('-')
        || is_dummy_value(value)
        || is_location(value)
        || value.split(' ').all(|word| contains_word(DESCRIPTIVE_WORDS, word) || is_dummy_value(word))
}

/// Returns whether `value` is a password of plain words, and not a description, an identifier or a development default.
pub fn is_passphrase(value: &str) -> bool {
    let words = split_alphabetic_words(value);
    let is_label = value.contains(' ') && words.len() < 3 && count_digits(value) == 0;
    value.len() >= 7
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -!".contains(&byte))
        && !is_label
        && !words.is_empty()
        && words.iter().all(|word| is_distinctive_word(word))
        && is_literal_password(value)
}

/// Returns whether `value` has the mix of character classes of a password generator's output, with any punctuation.
pub fn is_generated(value: &str) -> bool {
    let bytes = value.as_bytes();
    if value.len() < 8 || !bytes.iter().all(|byte| byte.is_ascii_graphic() && !b"\"'`".contains(byte)) {
        return false;
    }
    let min_case_count = count_bytes(bytes, u8::is_ascii_uppercase).min(count_bytes(bytes, u8::is_ascii_lowercase));
    let transition_count =
        bytes.array_windows().filter(|[left, right]| left.is_ascii_uppercase() != right.is_ascii_uppercase()).count();
    if min_case_count < 2 || transition_count < 3 {
        return false;
    }
    let lowercase_value = value.to_ascii_lowercase();
    let is_template = matches!(bytes, [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'%', .., b'%'])
        || has_placeholder_part(&lowercase_value)
        || ["[$", "a-z", "()", "](", "://"].iter().any(|part| lowercase_value.contains(part));
    let is_identifier = ["pass", "pwd", "secret", "token", "key"].iter().any(|part| lowercase_value.contains(part));
    !is_template
        && !is_identifier
        && !is_constant_access(value)
        && !is_location(value)
        && !is_relative_path(value)
        && (3 * count_pronounceable_bytes(value) < 2 * value.len()
            || (3 * count_bytes(bytes, u8::is_ascii_uppercase) >= value.len() && count_irregular_words(value) >= 2))
}

/// Counts the deviations of `text` from camel case: each acronym, and each word that is too short or has no vowel.
fn count_irregular_words(text: &str) -> usize {
    split_words(text).filter(|word| word[0].is_ascii_alphabetic()).map(count_word_irregularities).sum()
}

/// Returns whether `value` is a secret even in a position that allows any word, such as after "the password" in a
/// sentence.
pub fn is_unambiguous_secret(value: &str, secret_kind: SecretKind) -> bool {
    match secret_kind {
        SecretKind::Password => is_unambiguous_password(value),
        SecretKind::Token => {
            // A resource name, such as `registry-7f9c8d6b5x`, starts with a word.
            let is_resource = value.len() < 32 && value.contains(['-', '_', '.', '/']);
            let is_random =
                value.len() >= 16 && has_letter(value) && 2 * count_pronounceable_bytes(value) < value.len();
            (is_generated(value) && !is_resource) || (is_random && !is_resource && is_opaque(value, secret_kind))
        }
    }
}

/// Implements [`is_unambiguous_secret`] for a password: `value` is not a commit hash, a version, a path, an address or
/// a technical term.
pub fn is_unambiguous_password(value: &str) -> bool {
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '*']);
    let is_hash = value.bytes().all(|byte| byte.is_ascii_hexdigit()) && (value.len() <= 12 || value.len() == 40);
    let is_compound = value.contains(['/', '.', ':', '=', '(', '[']) || (value.contains(['-', '_']) && !has_symbol);
    let stem = value.trim_end_matches(|character: char| character.is_ascii_digit()).trim_end_matches('#');
    let is_numbered_term = stem.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (stem.len() < 5
            || value.contains('#')
            || value.len() - stem.len() < 2
            || contains_word(VERSIONED_NAMES, stem));
    is_generated(value)
        || (!is_hash
            && has_letter(value)
            && !is_numbered_term
            && (!is_compound || is_long_token(value))
            && is_opaque(value, SecretKind::Password))
}

/// Returns whether `body`, the text after a vendor's prefix, is random and not a placeholder or part of an identifier.
pub fn is_token_body(body: &str) -> bool {
    let distinct_count = body.bytes().fold(0_u128, |set, byte| set | 1 << (byte & 127)).count_ones();
    let is_words =
        5 * count_pronounceable_bytes(body) > 3 * body.len() && count_digits(body) < 3 && !is_generated(body);
    let is_hex = body.bytes().all(|byte| byte.is_ascii_hexdigit());
    distinct_count >= 6 && (is_hex || !is_words) && !body.contains("AAAAAAAA") && !body.contains("xxxxxx")
}

/// Returns whether `value` is code that reads a constant, such as `process.env.R2_ACCESS_KEY`.
fn is_constant_access(value: &str) -> bool {
    let Some((object, constant)) = value.trim_end_matches('!').rsplit_once('.') else { return false };
    object.len() >= 3
        && object.bytes().all(|byte| byte.is_ascii_lowercase() || b"._".contains(&byte))
        && constant.starts_with(|character: char| character.is_ascii_uppercase())
        && constant.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        && (constant.contains('_') || count_digits(constant) <= 1)
}

/// Returns whether `value` is an object key or a file name, such as `reports/2026/q3.csv`.
fn is_relative_path(value: &str) -> bool {
    let Some((directory, _)) = value.split_once('/') else { return false };
    let extension = value.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension =
        (2..=7).contains(&extension.len()) && extension.starts_with(|character: char| character.is_ascii_lowercase());
    let has_directory = directory.len() >= 4 && is_lowercase_name(directory) && value == value.to_ascii_lowercase();
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
        && (has_extension || has_directory)
}

/// Returns whether `value` is a path or URI that refers to a secret. Base64 can begin with a slash, but has no dots or
/// dashes.
pub fn is_location(value: &str) -> bool {
    let is_absolute = value.starts_with('/') && (value.contains(['.', '-', '_']) || value == value.to_lowercase());
    is_absolute
        || value.contains("/../")
        || ["~/", "./", "../", "arn:", "op://", "http://", "https://", "file:"]
            .iter()
            .any(|prefix| value.starts_with(prefix))
        || matches!(value.as_bytes(), [_, b':', b'\\' | b'/', ..])
}

/// Returns whether `value`, assigned to a secret's name, is likely the secret itself.
pub fn is_opaque(value: &str, secret_kind: SecretKind) -> bool {
    if is_generated(value) {
        return true;
    }
    if value.len() < 7 || !value.is_ascii() || is_placeholder(value) || is_reference(value) {
        return false;
    }
    let inner_text = value.trim_start_matches(['@', '*', '!', '#', '&']).trim_end_matches('!');
    let has_symbol = has_letter(value) && inner_text.contains(['!', '@', '#', '%', '^', '*', '$']);
    let mut segments = value.split(['_', '-', '.', '/', ':', '=', '+']);
    is_uuid(value)
        || (value.len() >= 20
            && count_digits(value) < value.len() / 2
            && 3 * count_pronounceable_bytes(value) < value.len())
        || (secret_kind == SecretKind::Password && has_symbol)
        || segments
            .any(|segment| is_random(segment) || (secret_kind == SecretKind::Password && is_password_like(segment)))
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && value.contains(|character: char| !"0-".contains(character))
}

fn is_random(segment: &str) -> bool {
    segment.len() >= 10
        && has_letter(segment)
        && (is_unpronounceable(segment) || (segment.len() >= 12 && count_digits(segment) >= 3))
}

fn has_letter(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_alphabetic())
}

/// Counts the digits in `text` that are not part of a term such as `sha256`.
fn count_digits(text: &str) -> usize {
    let stripped_text = NUMBERED_WORDS
        .split(' ')
        .fold(text.to_ascii_lowercase(), |stripped_text, word| stripped_text.replace(word, ""));
    stripped_text.bytes().filter(u8::is_ascii_digit).count()
}

/// Counts the bytes of `text` that are in pronounceable words.
fn count_pronounceable_bytes(text: &str) -> usize {
    let is_uppercase = !text.contains(|character: char| character.is_ascii_lowercase());
    let word_digit_count = text.bytes().filter(u8::is_ascii_digit).count() - count_digits(text);
    split_words(text).map(|word| measure_pronounceable_word(word, is_uppercase)).sum::<usize>() + 2 * word_digit_count
}

/// Returns whether the adjacent bytes `left` and `right` belong to one word of an identifier.
fn is_same_word(left: &u8, right: &u8) -> bool {
    match left {
        b'0'..=b'9' => right.is_ascii_digit(),
        b'a'..=b'z' => right.is_ascii_lowercase(),
        b'A'..=b'Z' => right.is_ascii_alphabetic(),
        _ => false,
    }
}

fn is_distinctive_word(word: &str) -> bool {
    word.len() >= 3
        && !contains_word(DESCRIPTIVE_WORDS, word)
        && !is_dummy_compound(word)
        && !has_secret_name_part(word)
}

fn count_bytes(bytes: &[u8], predicate: fn(&u8) -> bool) -> usize {
    bytes.iter().filter(|byte| predicate(byte)).count()
}

fn count_word_irregularities(word: &[u8]) -> usize {
    let capital_count = word.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let tail = &word[capital_count.saturating_sub(1)..];
    let has_vowel = tail.iter().any(|byte| b"aeiou".contains(&byte.to_ascii_lowercase()));
    let is_irregular_tail = capital_count < word.len() && (tail.len() < 3 || !has_vowel);
    usize::from(capital_count > 1 || capital_count == word.len()) + usize::from(is_irregular_tail)
}

/// Returns the length of `word` if it is pronounceable, and otherwise 0. `is_uppercase` describes the whole text.
fn measure_pronounceable_word(word: &[u8], is_uppercase: bool) -> usize {
    // In `HTTPServer`, the word starts at the last capital.
    let capital_count = word.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let word = if is_uppercase { word } else { &word[capital_count.saturating_sub(1)..] };
    let vowel_count = word.iter().filter(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase())).count();
    if word.len() >= 3 && 5 * vowel_count >= word.len() - 1 { word.len() } else { 0 }
}

fn is_password_like(segment: &str) -> bool {
    count_digits(segment) > 0 && segment.len() >= if has_letter(segment) { 5 } else { 8 }
}

/// Returns whether `value` refers to a secret that is stored elsewhere.
fn is_reference(value: &str) -> bool {
    is_location(value) || is_relative_path(value) || is_constant_access(value)
}

fn is_long_token(value: &str) -> bool {
    value.len() >= 20 && !value.contains('/') && 3 * count_pronounceable_bytes(value) < value.len()
}

fn is_lowercase_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
}

fn is_unpronounceable(segment: &str) -> bool {
    5 * count_pronounceable_bytes(segment) < 3 * segment.len()
}

/// Returns whether `value` has the form of a variable name, such as `DB_PASSWORD`.
fn is_variable_name(value: &str) -> bool {
    value.rsplit_once('_').is_some_and(|(_, last_word)| contains_word("password passwd pass pwd secret", last_word))
        || (value.contains('_') && value == value.to_uppercase())
}
