//! The everyday ways to write a credential in `fixtures/credentials`, and their harmless counterparts.
//!
//! In a case, `{secret}` is a random password, `{alnum}` one without punctuation, `{nl}` a line break, `{pem}` a
//! private key, `{base64:TEXT}` the encoded text, and `{h32}` 32 random characters of the alphabet `h`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use git_majordomus::leak::{LeakScanner, SECRET};

use crate::support::{TestEnvironment, get_codes};

const REFUSED_CASES: &str = include_str!("../../../fixtures/credentials/refused.txt");
const ACCEPTED_CASES: &str = include_str!("../../../fixtures/credentials/accepted.txt");
const ALPHANUMERIC: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

fn list_cases(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with("# "))
}

fn generate_text(alphabet: &str, length: usize, rng: &mut Rng) -> String {
    (0..length).map(|_| char::from(rng.choice(alphabet.bytes()).unwrap())).collect()
}

fn expand_case(case: &str, password: &str, rng: &mut Rng) -> String {
    let pem = format!("-----BEGIN {0}-----{{nl}}{{b64}}{{nl}}{{b64}}{{nl}}-----END {0}-----", "PRIVATE KEY");
    let text = case.replace("{pem}", &pem).replace("{nl}", "\n").replace("{secret}", password);
    let text = text.replace("{alnum}", &password.replace(|character: char| !character.is_ascii_alphanumeric(), "7"));
    let random_run_pattern = regex::Regex::new(r"\{([abhluUd])([0-9]+)\}").unwrap();
    let text = random_run_pattern.replace_all(&text, |captures: &regex::Captures<'_>| {
        let alphabet = match &captures[1] {
            "b" => format!("{ALPHANUMERIC}+/"),
            "u" => format!("{ALPHANUMERIC}-_"),
            "d" => ALPHANUMERIC[..10].to_owned(),
            "h" => ALPHANUMERIC[..16].to_owned(),
            "l" => ALPHANUMERIC[..36].to_owned(),
            "U" => ALPHANUMERIC[..16].to_uppercase(),
            _ => ALPHANUMERIC.to_owned(),
        };
        generate_text(&alphabet, captures[2].parse().unwrap(), rng)
    });
    let base64_pattern = regex::Regex::new(r"\{base64:((?:[^{}]|\{[^{}]*\})*)\}").unwrap();
    base64_pattern.replace_all(&text, |captures: &regex::Captures<'_>| STANDARD.encode(&captures[1])).into_owned()
}

#[test]
fn publish_refuses_every_credential_and_accepts_every_counterpart() {
    let test_env = TestEnvironment::new();
    let (laptop, mut rng) = (test_env.create_clone("laptop"), Rng::with_seed(1));
    let mut failures = Vec::new();
    for (file, is_refusal_expected) in [(REFUSED_CASES, true), (ACCEPTED_CASES, false)] {
        for case in list_cases(file) {
            let password = [8, 7].map(|length| generate_text(ALPHANUMERIC, length, &mut rng)).join("7");
            let body = format!("# Next Action\n{}\n", expand_case(case, &password, &mut rng));
            let output = laptop.run_with_stdin("--format json continuity publish - --dry-run", body);
            let is_refused = get_codes(&output.parse_json()["diagnostics"]).contains(&"secret");
            if is_refused != is_refusal_expected || output.stdout.contains(&password) {
                failures.push(case);
            }
        }
    }
    assert!(failures.is_empty(), "{}: {failures:#?}", failures.len());
}

#[test]
fn every_password_style_is_masked_with_either_line_ending() {
    let (leak_scanner, mut rng) = (LeakScanner::new(None, &[]), Rng::with_seed(2));
    let mut failures = Vec::new();
    for case in list_cases(REFUSED_CASES)
        .filter(|case| case.contains("{secret}") && !case.contains("API key") && !case.contains("{base64"))
    {
        let generated_password =
            format!("{}!#%{}", generate_text(ALPHANUMERIC, 9, &mut rng), generate_text(ALPHANUMERIC, 9, &mut rng));
        for password in
            ["Harbour2026!", "kettle4violet9", &generate_text(&ALPHANUMERIC[..16], 24, &mut rng), &generated_password]
        {
            let text = expand_case(case, password, &mut rng);
            for text in [text.replace('\n', "\r\n"), text] {
                let masked_text = leak_scanner.mask_command(&text);
                if masked_text == text
                    || masked_text.contains(&password[..6])
                    || !leak_scanner.find_leaks(&masked_text).is_empty()
                {
                    failures.push(masked_text);
                }
            }
        }
    }
    failures.dedup();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn at_most_one_percent_of_generated_passwords_pass() {
    let (leak_scanner, mut rng) = (LeakScanner::new(None, &[]), Rng::with_seed(3));
    let punctuation_alphabet = format!("{ALPHANUMERIC}!@#$%^&*-_+");
    for (alphabet, length) in [(ALPHANUMERIC, 12), (ALPHANUMERIC, 20), (&punctuation_alphabet, 16)] {
        let cases: Vec<_> =
            list_cases(REFUSED_CASES).filter(|case| case.contains("{secret}") && !case.contains("{base64")).collect();
        let texts = cases.iter().cycle().take(2000);
        let texts = texts
            .map(|case| case.replace("{nl}", "\n").replace("{secret}", &generate_text(alphabet, length, &mut rng)));
        let missed_texts: Vec<_> = texts
            .filter(|text| leak_scanner.find_leaks(text).iter().all(|leak| leak.kind.get_code() != SECRET))
            .collect();
        println!("{} of 2000 with length {length} and {} symbols pass", missed_texts.len(), alphabet.len());
        assert!(missed_texts.len() <= 20, "{missed_texts:#?}");
    }
}
