//! Finds tokens by their vendor prefix, in addition to those of the admission rules.

use super::heuristics;
use super::literal::get_prefix;
use super::report::{LeakKind, LeakMatch};

/// The characters of a token after its prefix.
#[derive(Clone, Copy)]
enum TokenAlphabet {
    Hex,
    Alphanumeric,
    UpperAlphanumeric,
    /// Letters, digits and the given characters.
    AlphanumericWith(&'static str),
}

impl TokenAlphabet {
    fn contains(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::UpperAlphanumeric => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::AlphanumericWith(extra_characters) => {
                byte.is_ascii_alphanumeric() || extra_characters.as_bytes().contains(&byte)
            }
        }
    }
}

const HEX: TokenAlphabet = TokenAlphabet::Hex;
const ALNUM: TokenAlphabet = TokenAlphabet::Alphanumeric;
const UPPER: TokenAlphabet = TokenAlphabet::UpperAlphanumeric;
const URL_SAFE: TokenAlphabet = TokenAlphabet::AlphanumericWith("-_=");
const DOTTED: TokenAlphabet = TokenAlphabet::AlphanumericWith("-_=.");
const BASE64: TokenAlphabet = TokenAlphabet::AlphanumericWith("+/=_");

/// For each token format: its name in diagnostics, its prefixes, and the alphabet and minimum length of its body.
#[rustfmt::skip]
const TOKENS: &[(&str, &[&str], TokenAlphabet, usize)] = &[
    ("an inbox topic", &["majordomus-inbox-", "majordomus-press-"], HEX, 32),
    ("an ntfy token", &["tk_"], ALNUM, 29),
    ("a 1Password token", &["ops_eyJ"], TokenAlphabet::AlphanumericWith("+/=_-"), 100),
    ("an Adobe client secret", &["p8e-"], URL_SAFE, 32),
    ("an Alibaba access key", &["LTAI"], ALNUM, 20),
    ("an Artifactory token", &["AKCp", "cmVmd"], ALNUM, 59),
    ("an Atlassian token", &["ATATT3", "ATCTT3"], URL_SAFE, 100),
    ("an Atlassian token", &["ATBB"], ALNUM, 28),
    ("an AWS access key", &["A3T"], UPPER, 17),
    ("a Brevo key", &["xkeysib-", "xsmtpsib-"], URL_SAFE, 64),
    ("a Buildkite token", &["bkua_", "bkct_"], ALNUM, 40),
    ("a CircleCI token", &["CCIPAT_", "CCIPRJ_"], URL_SAFE, 40),
    ("a Clojars token", &["CLOJARS_"], ALNUM, 60),
    ("a Cloudflare key", &["v1.0-"], URL_SAFE, 160),
    ("a Databricks token", &["dapi"], HEX, 32),
    ("a Defined Networking key", &["dnkey-"], URL_SAFE, 79),
    ("a Doppler token", &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], DOTTED, 40),
    ("a Dropbox token", &["sl."], DOTTED, 130),
    ("a Duffel token", &["duffel_test_", "duffel_live_"], URL_SAFE, 43),
    ("a Dynatrace token", &["dt0c01.", "dt0s01.", "dt0s16."], DOTTED, 73),
    ("an EasyPost key", &["EZAK", "EZTK"], ALNUM, 54),
    ("a Facebook token", &["EAA"], ALNUM, 100),
    ("a Figma token", &["figd_"], URL_SAFE, 40),
    ("a Flutterwave key", &["FLWSECK_TEST-", "FLWSECK-"], ALNUM, 12),
    ("a Fly.io token", &["fo1_"], URL_SAFE, 43),
    ("a Fly.io token", &["fm1a_", "fm1r_", "fm2_"], BASE64, 100),
    ("a Frame.io token", &["fio-u-"], URL_SAFE, 64),
    ("a Grafana token", &["glsa_", "glc_", "eyJrIjoi"], BASE64, 32),
    ("a Groq key", &["gsk_"], ALNUM, 32),
    ("a Harness key", &["pat.", "sat."], DOTTED, 68),
    ("a Heroku key", &["HRKU-"], URL_SAFE, 36),
    ("a HubSpot token", &["pat-na1-", "pat-na2-", "pat-eu1-"], URL_SAFE, 36),
    ("an Infracost key", &["ico-"], ALNUM, 32),
    ("an Intra42 secret", &["s-s4t2ud-", "s-s4t2af-"], HEX, 64),
    ("a LangSmith key", &["lsv2_pt_", "lsv2_sk_"], URL_SAFE, 32),
    ("a Linear key", &["lin_api_", "lin_oauth_"], ALNUM, 32),
    ("a Mapbox secret token", &["sk.eyJ"], DOTTED, 60),
    ("a Neon credential", &["npg_"], ALNUM, 12),
    ("a Neon credential", &["napi_"], ALNUM, 60),
    ("a Netlify token", &["nfp_", "nfc_", "nfo_"], ALNUM, 36),
    ("a New Relic key", &["NRAK-", "NRII-", "NRJS-"], URL_SAFE, 19),
    ("a Notion token", &["ntn_"], ALNUM, 32),
    ("an NVIDIA key", &["nvapi-"], URL_SAFE, 60),
    ("an Octopus Deploy key", &["API-"], UPPER, 26),
    ("an OpenRouter key", &["sk-or-v1-"], ALNUM, 32),
    ("an OpenShift token", &["sha256~"], URL_SAFE, 43),
    ("a Perplexity key", &["pplx-"], ALNUM, 32),
    ("a Pinecone key", &["pcsk_"], URL_SAFE, 50),
    ("a Plaid token", &["access-sandbox-", "access-development-", "access-production-"], URL_SAFE, 36),
    ("a PlanetScale credential", &["pscale_tkn_", "pscale_oauth_", "pscale_pw_"], DOTTED, 32),
    ("a PostHog key", &["phx_"], ALNUM, 40),
    ("a Postman key", &["PMAK-"], URL_SAFE, 40),
    ("a Prefect key", &["pnu_", "pnb_"], ALNUM, 36),
    ("a Pulumi token", &["pul-"], ALNUM, 32),
    ("a ReadMe key", &["rdme_"], ALNUM, 70),
    ("a Replicate token", &["r8_"], ALNUM, 32),
    ("a RubyGems key", &["rubygems_"], ALNUM, 32),
    ("a Scalingo token", &["tk-us-"], URL_SAFE, 48),
    ("a Sentry token", &["sntrys_", "sntryu_"], BASE64, 32),
    ("a SettleMint token", &["sm_aat_", "sm_pat_", "sm_sat_"], ALNUM, 16),
    ("a Shippo token", &["shippo_live_", "shippo_test_"], HEX, 40),
    ("a Shopify token", &["shpat_", "shpca_", "shppa_", "shpss_"], ALNUM, 32),
    ("a SonarQube token", &["squ_", "sqp_", "sqa_"], ALNUM, 40),
    ("a Sourcegraph token", &["sgp_"], URL_SAFE, 40),
    ("a Square token", &["sq0atp-", "sq0csp-"], URL_SAFE, 22),
    ("a Square token", &["EAAA"], URL_SAFE, 40),
    ("a Supabase key", &["sbp_", "sb_secret_"], URL_SAFE, 31),
    ("a Tailscale key", &["tskey-"], URL_SAFE, 32),
    ("a Tavily key", &["tvly-"], URL_SAFE, 32),
    ("a Twitter token", &["AAAAAAAAAAAAAAAAAAAAA"], TokenAlphabet::AlphanumericWith("%"), 80),
    ("a Typeform token", &["tfp_"], DOTTED, 59),
    ("an xAI key", &["xai-"], ALNUM, 32),
    ("a Yandex key", &["AQVN"], URL_SAFE, 35),
];

/// The minimum length of any token, including its prefix.
const MIN_TOKEN_BYTES: usize = 16;

pub fn find_tokens(text: &str) -> Vec<LeakMatch> {
    let bytes = text.as_bytes();
    let mut matches = Vec::new();
    let mut offset = 0;
    while let Some(start) = bytes.get(offset..offset + MIN_TOKEN_BYTES) {
        let is_candidate = start[0].is_ascii_alphabetic()
            && is_token_boundary(&bytes[..offset])
            && start.iter().all(u8::is_ascii_graphic);
        let leak_match = is_candidate.then(|| match_token(text, offset)).flatten();
        offset = leak_match.as_ref().map_or(offset + 1, |leak_match| leak_match.span.end);
        matches.extend(leak_match);
    }
    matches.extend(find_facebook_app_tokens(text));
    matches
}

/// Returns the secret of each `APP_ID|SECRET`, which has no prefix.
fn find_facebook_app_tokens(text: &str) -> impl Iterator<Item = LeakMatch> {
    text.match_indices('|').filter_map(|(offset, _)| {
        text.as_bytes()[..offset].last_chunk::<15>().filter(|id| id.iter().all(u8::is_ascii_digit))?;
        let length = text[offset + 1..].bytes().take_while(|&byte| URL_SAFE.contains(byte)).count();
        let span = offset + 1..offset + 1 + length;
        let is_token = (27..=40).contains(&length) && heuristics::is_token_body(&text[span.clone()]);
        is_token.then_some(LeakMatch { span, kind: LeakKind::Credential("a Facebook token") })
    })
}

/// Returns whether a token can start after `before`: not within a word, unless that ends in `\n` or `%3D`.
fn is_token_boundary(preceding_bytes: &[u8]) -> bool {
    match preceding_bytes {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last_byte] => !last_byte.is_ascii_alphanumeric(),
    }
}

fn match_token(text: &str, offset: usize) -> Option<LeakMatch> {
    let suffix = &text[offset..];
    TOKENS.iter().find_map(|&(name, prefixes, alphabet, min_length)| {
        let prefix = prefixes.iter().find(|prefix| suffix.starts_with(**prefix))?;
        // A prefix of base64 digits occurs by chance within a longer run of them.
        if prefix.bytes().all(|byte| byte.is_ascii_alphanumeric()) && is_within_base64(&text.as_bytes()[..offset]) {
            return None;
        }
        let body = &suffix[prefix.len()..];
        let sample = &body[..measure_body(alphabet, get_prefix(body))];
        (sample.len() >= min_length && heuristics::is_token_body(sample)).then(|| {
            let body = body[..measure_body(alphabet, body)].trim_end_matches('.');
            LeakMatch { span: offset..offset + prefix.len() + body.len(), kind: LeakKind::Credential(name) }
        })
    })
}

fn measure_body(alphabet: TokenAlphabet, text: &str) -> usize {
    text.bytes().take_while(|&byte| alphabet.contains(byte)).count()
}

fn is_within_base64(preceding_bytes: &[u8]) -> bool {
    preceding_bytes.last_chunk::<24>().is_some_and(|digits| digits.iter().all(is_base64_digit))
}

fn is_base64_digit(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prefix_is_found_from_its_minimum_length() {
        let mut rng = fastrand::Rng::with_seed(5);
        for &(name, prefixes, alphabet, min_length) in TOKENS {
            let digits: Vec<_> = (0..128).filter(|&byte| alphabet.contains(byte) && byte != b'.').collect();
            for prefix in prefixes {
                let body: String = (0..min_length).map(|_| char::from(*rng.choice(&digits).unwrap())).collect();
                let text = format!("Use {prefix}{body} here");
                let expected = LeakMatch { span: 4..text.len() - 5, kind: LeakKind::Credential(name) };
                assert_eq!(find_tokens(&text), [expected], "{text}");
                assert_eq!(find_tokens(&format!("Use {prefix}{} here", &body[1..])), []);
                assert_eq!(find_tokens(&format!("Use {prefix}{} here", "0".repeat(min_length))), []);
            }
        }
    }
}
