//! Keys, certificates and passwords.

use super::prelude::*;
use crate::shell::word::matches_any_glob;

fn names_cipher(call: &ProgramCall) -> bool {
    let mut names = call.arguments.flags.iter().map(|flag| flag.name).chain([call.get_name()]);
    names.any(|name| matches_any_glob("aes* des* chacha* camellia* aria* bf* rc* sm4*", name))
}

const CIPHER_FLAGS: &str = "-aes128 -aes192 -aes256 -aes-128-cbc -aes-256-cbc -des -des3 -camellia128 -camellia256";
const ADD_PASSOUT: FixAction = Add("-passout env:PASSWORD");
const INPUT_FROM_STDIN: CatalogCase = blocks_if("", &[LacksFlag("-in")], READS_STDIN, Add("-in FILE"));

#[rustfmt::skip]
static OPENSSL_SUBCOMMANDS: &[ProgramSpec] = &[
    define_program("enc aes-* des* chacha20").with_single_dash().with_value_flags("-in -out -pass -k -K -iv -md -iter -S -kfile")
        .with_cases(&[
        exempt_if("", &[HasFlag("-list -ciphers")]),
        blocks_if("", &[LacksFlag("-pass -k -K -kfile -none"), Predicate(names_cipher)], PASSPHRASE, Add("-pass env:PASSWORD")),
        exempt_if("", &[HasFlag("-P")]), INPUT_FROM_STDIN,
    ]),
    define_program("req").with_single_dash().with_value_flags("-subj -config -key -keyout -out -in -newkey -days -passout -addext")
        .with_cases(&[
        blocks_if("", &[HasFlag("-newkey -new -x509"), LacksFlag("-key -in -nodes -noenc -passout -config")], PASSPHRASE, ADD_PASSOUT),
        blocks_if("", &[HasFlag("-newkey -new -x509"), LacksFlag("-subj -batch -config -in")], STDIN_PROMPT, Add("-subj /CN=NAME")),
        blocks_if("", &[LacksFlag("-newkey -new -x509 -in")], READS_STDIN, Add("-in FILE")),
    ]),
    define_program("genrsa gendsa").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag(CIPHER_FLAGS), LacksFlag("-passout")], PASSPHRASE, ADD_PASSOUT),
    ]),
    define_program("genpkey").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag(CIPHER_FLAGS), LacksFlag("-pass")], PASSPHRASE, Add("-pass env:PASSWORD")),
    ]),
    define_program("rsa ec pkey").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag(CIPHER_FLAGS), LacksFlag("-passout")], PASSPHRASE, ADD_PASSOUT), INPUT_FROM_STDIN,
    ]),
    define_program("pkcs8").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag("-topk8"), LacksFlag("-nocrypt -passout")], PASSPHRASE, ADD_PASSOUT), INPUT_FROM_STDIN,
    ]),
    define_program("pkcs12").with_single_dash().with_cases(&[
        blocks_if("", &[LacksFlag("-passout -passin -password")], PASSPHRASE, Add("-password env:PASSWORD")),
    ]),
    define_program("passwd").with_single_dash().with_value_flags("-salt -in").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-stdin -in")], PASSPHRASE, Add("-in FILE")),
        blocks_if("", &[HasFlag("-stdin")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("ca").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag("-in -infiles"), LacksFlag("-batch")], CONFIRM_PROMPT, Add("-batch")),
    ]),
    define_program("x509 crl base64 asn1parse").with_single_dash().with_cases(&[exempt_if("", &[HasFlag("-new")]), INPUT_FROM_STDIN]),
    define_program("dgst sha* md5").with_single_dash().with_value_flags("-out -sign -verify -signature -hmac -mac -macopt").with_cases(&[
        blocks_if("", &[NoFile(0), LacksFlag("-list")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("s_client").with_single_dash().with_cases(&[blocks_if("", &[], REMOTE_SHELL, Append("</dev/null"))]),
    define_program("s_server").with_single_dash().with_cases(&[blocks_if("", &[LacksFlag("-naccept")], RUNS_SERVER, ADD_TIMEOUT)]),
];

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("openssl").with_single_dash().with_subcommands(OPENSSL_SUBCOMMANDS),
    define_program("ssh-keygen").with_value_flags("-t -b -C -f -N -P -m -E -a -F -R -Y -n -I -s -V -O -r -z -M").with_cases(&[
        blocks_if("", &[HasFlag("-p"), LacksFlag("-N")], PASSPHRASE, Add("-N \"$PASSPHRASE\"")),
        blocks_if("", &[HasFlag("-l -y -e -i -p -B -L -c"), LacksFlag("-f")], STDIN_PROMPT, Add("-f FILE")),
        blocks_if("", &[HasFlag("-Y=sign -Y=verify -Y=check-novalidate"), NO_OPERANDS], READS_STDIN, STDIN_FROM_FILE),
        exempt_if("", &[HasFlag("-l -y -e -i -p -B -L -c -F -R -H -A -Y -s -r -k -Q -M -D")]),
        blocks_if("", &[LacksFlag("-N -P")], PASSPHRASE, Add("-N \"$PASSPHRASE\"")),
        blocks_if("", &[LacksFlag("-f")], STDIN_PROMPT, Add("-f FILE")),
        blocks_if("", &[Predicate(|call| call.arguments.get_flag_value("-f").is_some_and(|key| call.file_exists(key)))], OVERWRITE_PROMPT,
            Replace("-f", "-f NEW_FILE")),
    ]),
    define_program("ssh-add").with_cases(&[
        blocks_if("", &[HasFlag("-x -X")], PASSPHRASE, Remove("-x -X")), blocks_if("", &[HasOperand("-")], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("gpg gpg2").with_value_flags("-o --output -r --recipient -u --local-user --homedir --passphrase --passphrase-file \
        --passphrase-fd --pinentry-mode --keyserver --cipher-algo --keyring --command-fd").with_cases(&[
        blocks_if("", &[HasFlag("--gen-key --generate-key --full-gen-key --full-generate-key --edit-key --card-edit --gen-revoke \
            --sign-key --change-passphrase --passwd"), LacksFlag("--batch --command-fd")], TTY_PROMPT, AddGlobal("--batch")),
        blocks_if("", &[HasFlag("--delete-key --delete-keys --delete-secret-key --delete-secret-keys"), LacksFlag("--batch")],
            TTY_CONFIRM_PROMPT, AddGlobal("--batch")),
        blocks_if("", &[HasFlag("-c --symmetric --quick-gen-key --quick-generate-key"),
            AnyOf(&[LacksFlag("--passphrase --passphrase-file --passphrase-fd"), LacksFlag("--batch --pinentry-mode")])],
            TTY_PASSPHRASE, AddGlobal("--batch --passphrase-file FILE")),
        blocks_if("", &[NoFile(0), AnyOf(&[HasFlag("--import -d --decrypt -e --encrypt -s --sign --clearsign -b --detach-sign \
            --dearmor --verify -c --symmetric"), Predicate(|call| call.words.len() == 1)])], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("age").with_value_flags("-o -r -R -i").with_cases(&[
        blocks_if("", &[HasFlag("-p --passphrase")], TTY_PASSPHRASE, Replace("-p --passphrase", "-r RECIPIENT")),
        blocks_if("", &[NoFile(0)], READS_STDIN, STDIN_FROM_FILE),
    ]),
    define_program("sops").with_value_flags("--config --input-type --output-type --age --kms --pgp").with_cases(&[
        blocks_if("edit|", &[MinOperands(1), MaxOperands(1), LacksFlag("-d --decrypt -e --encrypt -r --rotate --set"),
            BlockingEditor("SOPS_EDITOR EDITOR")], OPENS_EDITOR, Rewrite("sops set {file} KEY VALUE")),
    ]),
    define_program("pass gopass").with_cases(&[
        blocks_if("edit", &[DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, Rewrite("pass insert -m {} < FILE")),
        blocks_if("insert|add", &[], STDIN_PROMPT, STDIN_FROM_FILE),
        blocks_if("rm", &[NO_FORCE_FLAG], CONFIRM_IF_TTY, ADD_FORCE),
    ]),
    define_program("keytool").with_single_dash().with_cases(&[
        blocks_if("", &[HasFlag("-genkey -genkeypair -import -importcert -list -delete -export -exportcert"),
            LacksFlag("-storepass -storepass:env -storepass:file -cacerts")], STDIN_PROMPT, AddGlobal("-storepass:env PASSWORD")),
        blocks_if("", &[HasFlag("-genkey -genkeypair"), LacksFlag("-dname")], STDIN_PROMPT, AddGlobal("-dname CN=NAME")),
        blocks_if("", &[HasFlag("-import -importcert"), LacksFlag("-noprompt")], CONFIRM_PROMPT, AddGlobal("-noprompt")),
    ]),
    define_program("htpasswd").with_value_flags("-C").with_cases(&[
        blocks_if("", &[MinOperands(1), LacksFlag("-b -i -D")], PASSPHRASE, Rewrite("htpasswd -i {} < FILE")),
    ]),
    define_program("passwd").with_value_flags("-n -x -w -i").with_cases(&[
        blocks_if("", &[LacksFlag("-l -u -d -S -e -n -x -w -i --lock --unlock --delete --status --expire")], STDIN_PROMPT,
            Rewrite("chpasswd < FILE")),
    ]),
    define_program("smbpasswd").with_cases(&[blocks_if("", &[LacksFlag("-s -x -d -e -n")], PASSPHRASE, Rewrite("smbpasswd -s {} < FILE"))]),
    define_program("chpasswd").with_cases(&[blocks_if("", &[], READS_STDIN, STDIN_FROM_FILE)]),
    define_program("mkpasswd").with_value_flags("-m -S -R").with_cases(&[
        blocks_if("", &[NO_OPERANDS, LacksFlag("-s --stdin -l")], PASSPHRASE, Append("--stdin < FILE")),
    ]),
    define_program("kinit").with_cases(&[blocks_if("", &[LacksFlag("-k -R")], LOGIN, Add("-k -t KEYTAB"))]),
    define_program("cryptsetup").with_value_flags("-d --key-file --type").with_cases(&[
        blocks_if("luksFormat", &[LacksFlag("-q --batch-mode")], CONFIRM_IF_TTY, Add("--batch-mode")),
        blocks_if("luksFormat|luksOpen|open|luksAddKey", &[LacksFlag("-d --key-file")], STDIN_PROMPT, Add("--key-file FILE")),
    ]),
    define_program("ansible-vault").with_value_flags("--vault-password-file --vault-id").with_cases(&[
        blocks_if("edit|create", &[BlockingEditor("EDITOR")], OPENS_EDITOR, Rewrite("ansible-vault encrypt --vault-password-file FILE {}")),
        blocks_if("encrypt|decrypt|view|rekey|encrypt_string", &[LacksFlag("--vault-password-file --vault-pass-file --vault-id"),
            EnvUnset("ANSIBLE_VAULT_PASSWORD_FILE")], PASSPHRASE, Add("--vault-password-file FILE")),
    ]),
    define_program("vault bao").with_single_dash().with_cases(&[
        blocks_if("login|operator unseal", &[NO_OPERANDS], TTY_LOGIN, Append("- < FILE")), server_case("server|agent"),
    ]),
    define_program("op").with_cases(&[
        blocks_if("signin|account add", &[], TTY_LOGIN, Rewrite("OP_SERVICE_ACCOUNT_TOKEN=\"$TOKEN\" op whoami")),
    ]),
    define_program("bw").with_cases(&[
        blocks_if("login|unlock", &[MaxOperands(1), LacksFlag("--apikey --passwordenv --passwordfile --check")], LOGIN,
            Add("--passwordenv PASSWORD")),
    ]),
    define_program("certbot").with_cases(&[
        blocks_if("certonly|run|", &[NO_OPERANDS, LacksFlag("-n --non-interactive --noninteractive")], WIZARD, Add("--non-interactive")),
    ]),
];
