//! Tests the leak rules for text that this machine publishes.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::samples::{expand_template, generate_sample};
use super::{assert_all, create_scanner, get_kinds};
use crate::leak::{LeakKind, LeakScanner, find_leaks, mask_secrets};

#[test]
fn ordinary_prose_passes() {
    let leak_scanner = create_scanner(&[
        ("SSH_AUTH_SOCK", "/tmp/ssh-agent.sock"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("KEYBOARD_LAYOUT", "us-international"),
        ("TOKENIZERS_PARALLELISM", "disabled"),
        ("TLS_KEY_FILE", "certs/server.pem"),
        ("TOOL_DEVICE_KEY", "keys/device"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/gcp/account.json"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("GIT_ASKPASS", "ksshaskpass"),
        ("OLDPWD", "workspace"),
        ("DATABASE_URL", "postgres://localhost/inventory"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TEST_DATABASE", "postgres://postgres:postgres@db"),
        ("SHORT_TOKEN", "1234567"),
    ]);
    let prose = generate_sample(
        r#"/tmp/ssh-agent.sock Ada Lovelace us-international disabled certs/server.pem keys/device ksshaskpass
        /etc/gcp/account.json safe.directory workspace postgres://localhost/inventory 1234567
        Reverts <h40>, request <h8>-<h4>-<h4>-<h4>-<h12>, sha256:<h64>
        src/home/page.tsx ./home/x ../home/x @/home/x app/(shop)/home/x ${ROOT}/home/x données/home/x src/Users/List
        ~/.cargo $HOME/.config /home/$USER /home/{name} /home/... /home/… /home/* /home/ C:\Users\%USERNAME%
        /Users/Shared/x C:\Users\Public\x /home/linuxbrew/.linuxbrew /home/index.html /root /rootfs/x
        https://example.com/home/bo https://example.com/#/home/feed http://localhost:3000/login?next=/home/feed
        GET /users/42, GET /home/feed, PATCH /Users/42
        task-<a48> disk-<a48> risk-admin-<a48> sk-ssh-ed25519@openssh.com sk-ecdsa-sha2-nistp256-cert-v01@openssh.com
        ghp_... ghp_xxxx xoxb-your-bot-token-goes-here glpat-your-personal-access-token sk-ant-api03-...
        sk-proj-YOUR_OPENAI_PROJECT_KEY_GOES_RIGHT_HERE npm_config_registry hf_hub_download pk_live_<a24>
        It starts with `-----BEGIN OPENSSH PRIVATE KEY-----` and ends with `-----END OPENSSH PRIVATE KEY-----`.
        ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI<b43> SHA256:<b43> age1<h58>
        -----BEGIN PUBLIC KEY----- <b64>
        Authorization: Bearer $TOKEN, Authorization: Bearer ${{ secrets.TOKEN }}, Authorization: Bearer YOUR_TOKEN
        Authorization: required. Authorization: Basic authentication. authorization = check_authorization(user)
        token = parse_token(x); token = self.oauth2.access_token; let secret = Sha256::digest(input);
        private_key: Ed25519PrivateKey, secret: prod-db-credentials-v2, token: CancellationToken, max_tokens=128000
        password=$DB_PASSWORD password=*** password: required; password = settings.DB_PASSWORD; the password is incorrect
        password_file=/run/secrets/db1234 secret=arn:aws:secretsmanager:eu-west-1:123456789012:secret:db
        cache_key=<h40> key: <h40> public_key=<b43> idempotency_key=<h32> secret_id=<h32> token_url=https://x.test/<h32>
        https://user:password@host https://x-access-token:${TOKEN}@github.com https://oauth2:GITLAB_TOKEN@gitlab.com
        ssh://git@host:22/x git@github.com:a/b.git http://localhost:8080/@scope/x http://host:80?to=a@b.c
        curl -u user:$PASSWORD; docker login --password-stdin; src/lib.rs:12: notes:today.md"#,
    );
    let placeholders =
        ["/home/<user>/x", r"C:\Users\<name>", "password=<redacted>", "https://u:<token>@host", "<root>/home/x"];
    assert_all(prose.lines().chain(placeholders), |text| {
        leak_scanner.find_leaks(text).is_empty() && mask_secrets(text) == text
    });
    assert_eq!(find_leaks("-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----"), []);
}

#[test]
fn finds_secret_by_context() {
    let urls = "postgres://app:hunter2@db/x|redis://:<a12>@cache|https://bo:p@ss#1@host|https://<h40>@github.com|\
        amqp://bo:<a12>/<a12>@mq";
    let headers = "Authorization: Bearer <a32>|-H 'authorization: token <h40>'|\"Authorization\": \"Basic Ym86cHc=\"|\
        Proxy-Authorization: <a24>|headers[\"Authorization\"] = \"Bearer <u40>\"|send Bearer <u40>";
    let assignments = "password=hunter2hunter2|DB_PASSWORD='Tr0ub4dor&3'|\"apiKey\": \"<a32>\"|client_secret: <u40>|\
        PGPASSWORD=Summer2026! psql|--token <h40>|--password=S3cr3tP@ss|X-Api-Key: <h8>-<h4>-<h4>-<h4>-<h12>|\
        **Password:** `<a14>`|The password is <a14>.|?access_token=<a24>&x=1|:_authToken=<b40>|Uid=sa;Pwd=<a14>;|\
        SECRET_KEY_BASE := <h64>|{\\\"token\\\":\\\"<a24>\\\"}|APP_KEY=base64:<b43>=";
    let vault_tokens = "VAULT_TOKEN=s.<a24>";
    let leak_scanner = create_scanner(&[]);
    for (templates, kind) in [
        (urls, LeakKind::UrlPassword),
        (headers, LeakKind::Authorization),
        (assignments, LeakKind::Assignment),
        (vault_tokens, LeakKind::Credential("a Vault token")),
        ("curl -s -u bo:letmein https://host", LeakKind::Password("on a command line")),
        ("gsk_<a52>", LeakKind::Credential("a Groq key")),
        ("https://discord.com/api/webhooks/<d18>/<u68>", LeakKind::Credential("a Discord webhook")),
    ] {
        assert_all(templates.split('|'), |template| {
            let text = generate_sample(template);
            let is_masked =
                mask_secrets(&text).contains("[masked]") && leak_scanner.find_leaks(&mask_secrets(&text)).is_empty();
            get_kinds(leak_scanner.find_leaks(&text)) == [kind.clone()] && find_leaks(&text).is_empty() && is_masked
        });
    }
}

#[test]
fn misses_at_most_one_percent_of_random_tokens() {
    let leak_scanner = create_scanner(&[]);
    let mut rng = Rng::with_seed(3);
    for value in ["<a24>", "<h16>", "<h32>", "<b40>", "<u43>", "<U32>", "<h8>-<h4>-<h4>-<h4>-<h12>"] {
        let template = format!("token={value}");
        let missed_count =
            (0..500).filter(|_| leak_scanner.find_leaks(&expand_template(&template, &mut rng).0).is_empty()).count();
        assert!(missed_count <= 5, "{missed_count} of 500 like {value}");
    }
}

#[test]
fn finds_variable_value_in_every_encoding() {
    let value = "red \"fox\"/~~?? jumps & naps, until the évening comes round again";
    let leak_scanner = create_scanner(&[("DEPLOY_TOKEN", value)]);
    let mut encodings = vec![
        format!("x{value}x"),
        value.replace(' ', "+"),
        value.replace(' ', "%20").replace('/', "%2f"),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        serde_json::to_string(value).unwrap(),
    ];
    for login in ["", "a:", "ab:", "abc:"].map(|user| format!("{user}{value}\n")) {
        let mut wrapped_base64 = STANDARD.encode(&login);
        wrapped_base64.insert(76, '\n');
        encodings.extend([STANDARD.encode(&login), URL_SAFE.encode(&login), wrapped_base64]);
    }
    let expected = [LeakKind::Variable("DEPLOY_TOKEN".into())];
    assert_all(encodings.iter().map(String::as_str), |text| get_kinds(leak_scanner.find_leaks(text)) == expected);
}

fn is_variable_detected(name: &str, value: &str) -> bool {
    get_kinds(create_scanner(&[(name, value)]).find_leaks("it is plum/pudding")) == [LeakKind::Variable(name.into())]
}

#[test]
fn detects_secret_variable_by_name_or_url_password() {
    let names = "GH_TOKEN PGPASSWORD MYSQL_PWD DB_PASS OPENAI_API_KEY SECRET_KEY_BASE npm_config__authToken \
        AZURE_DEVOPS_PAT SSHPASS PASS CACHE_TOKEN COSMOS_PRIMARY_KEY GPG_PASSPHRASE CARGO_REGISTRIES_MINE_TOKEN API_KEY_2 TF_TOKEN_app_terraform_io";
    assert_all(names.split(' '), |name| is_variable_detected(name, "plum/pudding\n"));
    assert!(is_variable_detected("DATABASE_URL", "postgres://app:plum%2Fpudding@db/x"));
    assert!(is_variable_detected("HTTP_AUTHORIZATION", "Bearer plum/pudding"));
}

#[test]
fn overlapping_matches_are_reported_once_with_most_specific_kind() {
    let token = generate_sample("ghp_<a36>");
    let text = format!("https://bo:{token}@host\ntoken={token}\n/home/ada/src/shop/a.rs\n/home/ada/src/shopping");
    let variable = LeakKind::Variable("GH_TOKEN".into());
    let leaks = create_scanner(&[("GH_TOKEN", &token)]).find_leaks(&text);
    assert!(leaks[2].to_diagnostic("/f").hint.unwrap().contains("--relative-paths"));
    assert_eq!(get_kinds(leaks), [variable.clone(), variable, LeakKind::Checkout, LeakKind::LocalHome]);
}

fn create_path_scanner(home: &str, checkout: &str) -> LeakScanner {
    LeakScanner::from_parts([], &[], Some(Path::new(home)), Some(Path::new(checkout)))
}

#[test]
fn finds_local_directories_at_any_location() {
    let leak_scanner = create_path_scanner("/data/ada/", "/srv/ci/my shop");
    let homes =
        ["/data/ada", "in /data/ada.", "/backup/data/ada/x", "http://localhost/@fs/data/ada/x", "%2Fdata%2Fada"];
    assert_all(homes, |text| get_kinds(leak_scanner.find_leaks(text)) == [LeakKind::LocalHome]);
    let checkouts = ["/srv/ci/my shop/a.rs:1", r"cd /srv/ci/my\ shop", "file:///srv/ci/my%20shop"];
    assert_all(checkouts, |text| get_kinds(leak_scanner.find_leaks(text)) == [LeakKind::Checkout]);
    assert_all(["/data/adam", "/data/ada-old", "/srv/ci"], |text| leak_scanner.find_leaks(text).is_empty());

    let container_scanner = create_path_scanner("/root", "/app");
    let words = ["/rootfs", "src/root/x", "</root>", "src/app/page.tsx", "./app", "/application", "/app.js"];
    assert_all(words, |text| {
        container_scanner.find_leaks(text).is_empty() && create_path_scanner("/", "").find_leaks(text).is_empty()
    });
    assert_eq!(
        get_kinds(container_scanner.find_leaks("cd /root\ncc -I/app/include")),
        [LeakKind::LocalHome, LeakKind::Checkout]
    );
}
