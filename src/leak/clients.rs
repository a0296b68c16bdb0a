//! Finds passwords in the arguments of common command-line clients.
//!
//! Options whose name identifies a secret, such as `--password`, need no entry here: `assignments` finds them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::heuristics;
use super::heuristics::{SecretKind, contains_word};
use super::literal::{QUOTES, ValueLiteral, find_runs};
use PasswordSyntax::{Attached, AttachedOrSeparate, Login, LoginOperand, Operand, Separate};

/// How a client takes a password. Option names are separated by spaces.
#[derive(Clone, Copy)]
enum PasswordSyntax {
    /// `-pPASSWORD`; after a space, the client prompts instead.
    Attached(&'static str),
    /// `-p PASSWORD` or `--pass=PASSWORD`.
    Separate(&'static str),
    /// [`Attached`] or [`Separate`].
    AttachedOrSeparate(&'static str),
    /// Like [`AttachedOrSeparate`], with a user name and this separator before the password.
    Login(&'static str, char),
    /// An operand with a user name and this separator before the password.
    LoginOperand(char),
    /// An operand after at least this many others, counted from the subcommand.
    Operand(usize),
}

/// Program names, the subcommands that take a password (empty for all), and the syntax.
#[rustfmt::skip]
const CLIENTS: &[(&str, &str, PasswordSyntax)] = &[
    ("curl curlie", "", Login("-u -U --user --proxy-user", ':')),
    ("curl", "", Separate("--pass --oauth2-bearer")),
    ("http https xh xhs httpie", "", Login("-a --auth", ':')),
    ("ab", "", Login("-A -P", ':')),
    ("etcdctl wscat websocat", "", Login("--user --auth --basic-auth", ':')),
    ("smbclient rpcclient smbget smbcacls net", "", Login("-U --user", '%')),
    ("lftp", "", Login("-u --user", ',')),
    ("svn wget clickhouse-client influx", "", Separate("--password -password --http-password --ftp-password")),
    ("mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog mysqlslap mysqlsh \
      mysql_upgrade mariadb mariadb-dump mariadb-admin mariadb-check mariabackup xtrabackup", "",
        Attached("-p --password=")),
    ("7z 7za 7zz 7zr rar unrar", "", Attached("-p -hp")),
    ("mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles cqlsh cypher-shell \
      beeline mydumper myloader rabbitmqadmin sshpass twine ncftp ncftpget ncftpput rdesktop evil-winrm", "",
        AttachedOrSeparate("-p --password")),
    ("mycli nodetool", "", Separate("-pw -pwd --pass")),
    ("redis-cli valkey-cli keydb-cli redis-benchmark valkey-benchmark", "", Separate("-a --pass")),
    ("sqlcmd osql isql tsql bcp sqsh mssql-cli mosquitto_pub mosquitto_sub mosquitto_rr ipmitool zip unzip", "",
        AttachedOrSeparate("-P")),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd ldapcompare ldapmodrdn vsql", "", AttachedOrSeparate("-w")),
    ("ldappasswd slappasswd", "", Separate("-s")),
    ("sqlplus sqlldr expdp impdp rman", "", LoginOperand('/')),
    ("docker podman buildah skopeo nerdctl helm oras crane cosign regctl az oc cf fly", "login auth",
        AttachedOrSeparate("-p --password")),
    ("skopeo podman buildah", "", Login("--creds --src-creds --dest-creds", ':')),
    ("snmpget snmpwalk snmpset snmpbulkwalk", "", Separate("-A -X")),
    ("plink pscp psftp putty", "", Separate("-pw")),
    ("psexec useradd usermod", "", Separate("-p")),
    ("xfreerdp xfreerdp3 wlfreerdp", "", Attached("/p:")),
    ("signtool", "", Separate("/p")),
    ("cmdkey", "", Attached("/pass:")),
    ("ssh-keygen", "", Separate("-N -P")),
    ("openssl", "enc aes-128-cbc aes-256-cbc des3", Separate("-k")),
    ("security", "unlock-keychain create-keychain", Separate("-p")),
    ("security", "add-generic-password add-internet-password", Separate("-w")),
    ("security", "import", Separate("-P")),
    ("ntfy", "", Login("-u --user", ':')),
    ("dotnet nuget", "push", Separate("-k -ApiKey")),
    ("dotnet", "source", Separate("-p")),
    ("htpasswd mosquitto_passwd", "-b -bB -bc -cb -nb -bn -bm -nbm -nbB -bnB -Bbn -Bbc -cbB -bcB", Operand(1)),
    ("wpa_passphrase", "", Operand(1)),
    ("rabbitmqctl", "add_user change_password authenticate_user", Operand(1)),
    ("mc mcli", "set add", Operand(2)),
    ("vault bao", "login unseal", Operand(0)),
    ("grafana-cli grafana", "reset-admin-password", Operand(0)),
    ("net", "use user", Operand(1)),
];

/// Maps each program name to its indexes in [`CLIENTS`].
static CLIENT_INDEXES: LazyLock<HashMap<&str, Vec<usize>>> = LazyLock::new(|| {
    let mut indexes = HashMap::<_, Vec<_>>::new();
    for (index, (programs, ..)) in CLIENTS.iter().enumerate() {
        programs.split_whitespace().for_each(|program| indexes.entry(program).or_default().push(index));
    }
    indexes
});

/// The programs whose arguments end those of a preceding wrapper such as `sshpass`.
const REMOTE_SHELLS: &str = "ssh scp sftp rsync ssh-copy-id";
/// The maximum size of a command, so that an unbalanced quote in prose does not extend it to the end of the text.
const MAX_COMMAND_BYTES: usize = 4096;

/// A client whose arguments are being read.
struct ClientInvocation {
    client_index: usize,
    start: usize,
    needs_subcommand: bool,
    operand_count: usize,
    /// False while the text may be a sentence that mentions the program, in which a plain word is not a password.
    is_command: bool,
}

pub fn find_passwords(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut invocations = Vec::<ClientInvocation>::new();
    let mut previous_span = 0..0;
    let mut open_quote = None;
    for span in find_runs(text, |byte| byte.is_ascii_graphic() && !b"\"'`\\,;&|()[]<>".contains(&byte)) {
        let word = &text[span.clone()];
        let previous_word = &text[previous_span.clone()];
        let gap = &text[previous_span.end..span.start];
        if !invocations.is_empty() {
            if is_command_end(gap, &mut open_quote) || contains_word(REMOTE_SHELLS, word) {
                invocations.clear();
            }
            invocations.retain(|invocation| span.start - invocation.start < MAX_COMMAND_BYTES);
            // Only the first segment of an argument with punctuation is read, with the remainder as its lookahead.
            if gap.contains([' ', '\t', '\n', '"', '\'']) {
                spans.extend(invocations.iter_mut().filter_map(|invocation| invocation.read_word(text, span.clone())));
            }
        }
        let program = word.rsplit(['/', '=']).next().unwrap_or(word).trim_end_matches(".exe");
        let is_name = previous_word.ends_with("-name") || word.contains("://");
        for &client_index in CLIENT_INDEXES.get(program).filter(|_| !is_name).into_iter().flatten() {
            if invocations.is_empty() {
                open_quote = None;
            }
            if invocations.iter().all(|invocation| invocation.client_index != client_index) {
                let is_command = previous_span.is_empty()
                    || gap.contains(['\n', '`', ';', '&', '|', '(', '"', '\''])
                    || contains_word("sudo $ - * RUN run:", previous_word);
                let needs_subcommand = !CLIENTS[client_index].1.is_empty();
                invocations.push(ClientInvocation {
                    client_index,
                    start: span.start,
                    needs_subcommand,
                    operand_count: 0,
                    is_command,
                });
            }
        }
        previous_span = span;
    }
    spans
}

/// Returns whether the `gap` between two words ends a command. Updates `open_quote`.
fn is_command_end(gap: &str, open_quote: &mut Option<u8>) -> bool {
    let is_continued = gap.contains("\\\n") || gap.contains("\\\r\n");
    let mut is_end = gap.matches('\n').count() > 1;
    for byte in gap.bytes() {
        match (*open_quote, byte) {
            (Some(quote), _) if quote == byte => *open_quote = None,
            // A quote between two letters is an apostrophe.
            (None, b'"' | b'\'') if gap != "'" => *open_quote = Some(byte),
            (None, b'\n') => is_end |= !is_continued,
            (None, b';' | b'|' | b'&') => is_end |= gap.contains(' ') || gap.contains("&&"),
            (_, b'`') => is_end = true,
            _ => {}
        }
    }
    is_end
}

impl ClientInvocation {
    /// Returns the span of the password that the word at `span` contains or introduces.
    fn read_word(&mut self, text: &str, span: Range<usize>) -> Option<Range<usize>> {
        let word = &text[span.clone()];
        let (_, subcommands, syntax) = CLIENTS[self.client_index];
        if self.needs_subcommand {
            self.needs_subcommand = !contains_word(subcommands, word);
            return None;
        }
        self.is_command |= ["-u", "-U", "--user"].iter().any(|option| word.starts_with(option));
        let literal = match syntax {
            Attached(options) => ValueLiteral::parse(text, find_attached_value(text, &span, options)?),
            Separate(options) => ValueLiteral::parse(text, find_separate_value(text, &span, options)?),
            AttachedOrSeparate(options) => ValueLiteral::parse(text, find_value_offset(text, &span, options)?),
            Login(options, separator) => {
                return find_login_password(text, find_value_offset(text, &span, options)?, separator);
            }
            LoginOperand(separator) => return find_oracle_password(text, span, separator),
            Operand(_) if word.starts_with('-') => return None,
            Operand(skipped_count) => {
                self.operand_count += 1;
                let quote_length = usize::from(text[..span.start].ends_with(['"', '\'']));
                let span = ValueLiteral::parse(text, span.start - quote_length).get_argument_span(text);
                let is_password =
                    self.operand_count > skipped_count && heuristics::is_unambiguous_password(&text[span.clone()]);
                return is_password.then_some(span);
            }
        };
        let span = literal.get_argument_span(text);
        let value = &text[span.clone()];
        let is_port =
            value.bytes().all(|byte| b"0123456789:.".contains(&byte)) && (value.len() < 6 || value.contains(':'));
        let is_argument =
            self.is_command || literal.quote.is_some() || heuristics::is_opaque(value, SecretKind::Password);
        (is_argument && !is_port && heuristics::is_literal_password(value)).then_some(span)
    }
}

/// Returns the offset of the value in `-pVALUE`.
fn find_attached_value(text: &str, span: &Range<usize>, options: &str) -> Option<usize> {
    let option = options
        .split(' ')
        .filter(|option| !option.starts_with("--") || option.ends_with('='))
        .find(|option| text[span.clone()].starts_with(option))?;
    // A backtick here closes a Markdown code span.
    Some(span.start + option.len()).filter(|&offset| !text[offset..].starts_with('`'))
}

/// Returns the offset of the value in `-p VALUE`, `-xp VALUE`, `--pass=VALUE` or `"-p", "VALUE"`.
fn find_separate_value(text: &str, span: &Range<usize>, options: &str) -> Option<usize> {
    let word = &text[span.clone()];
    if let Some((name, _)) = word.split_once('=') {
        return options.split(' ').any(|option| option == name).then_some(span.start + name.len() + 1);
    }
    options.split(' ').find(|&option| option == word || ends_cluster(word, option))?;
    let suffix = &text[span.end..];
    let value = match suffix.strip_prefix(QUOTES).and_then(|suffix| suffix.strip_prefix(',')) {
        Some(next_element) => next_element.trim_start(),
        None => {
            let value = suffix.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']);
            value.strip_prefix("\\\n").or_else(|| value.strip_prefix("\\\r\n")).map_or(value, str::trim_start)
        }
    };
    (!value.starts_with('`') && !value.starts_with("--")).then_some(text.len() - value.len())
}

/// Returns the span of the password in `user:password` at `offset`, or that of the user if it is a token.
fn find_login_password(text: &str, offset: usize, separator: char) -> Option<Range<usize>> {
    let login = ValueLiteral::parse(text, offset);
    let (user, _) = text[login.full_span.clone()].split_once(separator)?;
    let start = login.full_span.start + user.len() + 1;
    let span = match login.quote {
        Some(_) => start..login.full_span.end,
        None if text[start..].starts_with('`') => start..start,
        None => ValueLiteral::parse(text, start).get_argument_span(text),
    };
    let password = &text[span.clone()];
    if heuristics::is_literal_password(password)
        && !heuristics::is_default_password(password, user)
        && !user.contains("${")
    {
        return Some(span);
    }
    let is_token = user.len() >= 20 && heuristics::is_opaque(user, SecretKind::Token) && !user.contains('@');
    if is_token && !password.contains('$') {
        return Some(login.full_span.start..start - 1);
    }
    (user.ends_with('}') && heuristics::is_literal_password(password)).then_some(span)
}

/// Returns the span of the password in Oracle's `user/password@service`.
fn find_oracle_password(text: &str, span: Range<usize>, separator: char) -> Option<Range<usize>> {
    let (user, _) = text[span.clone()].split_once(separator)?;
    let start = span.start + user.len() + 1;
    let argument = ValueLiteral::parse(text, start).get_argument_span(text);
    let service_offset = text[argument.clone()].rfind('@');
    let span = argument.start..service_offset.map_or(argument.end, |offset| argument.start + offset);
    let password = &text[span.clone()];
    let is_user = !user.is_empty() && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_#=".contains(&byte));
    let is_password = match service_offset {
        Some(_) => heuristics::is_literal_password(password) && !heuristics::is_default_password(password, user),
        None => heuristics::is_unambiguous_password(password),
    };
    (is_user && is_password).then_some(span)
}

/// Returns the offset of the value of one of `options`, whether it is separate or attached.
fn find_value_offset(text: &str, span: &Range<usize>, options: &str) -> Option<usize> {
    find_separate_value(text, span, options).or_else(|| find_attached_value(text, span, options))
}

/// Returns whether `word` is a cluster of short options, such as `-xp`, that ends with `option`.
fn ends_cluster(word: &str, option: &str) -> bool {
    match (option.as_bytes(), word.as_bytes()) {
        ([b'-', letter], [b'-', flags @ .., last_letter]) => {
            last_letter == letter
                && flags.len() < 6
                && flags.iter().all(|flag| flag.is_ascii_alphabetic() && flag != letter)
        }
        _ => false,
    }
}
