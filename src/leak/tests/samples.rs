//! Fake credentials. They are generated at run time, so that secret scanners find none in the source.

use fastrand::Rng;

/// The name of each credential, and its templates. `<a36>` expands to 36 characters of the alphabet `a`.
pub const CREDENTIAL_TEMPLATES: &[(&str, &[&str])] = &[
    ("a GitHub token", &["ghp_<a36>", "gho_<a36>", "ghu_<a36>", "ghs_<a36>", "ghr_<a76>"]),
    ("a GitHub token", &["github_pat_<a22>_<a59>", "ghs_<d6>_eyJ<u33>.eyJ<u300>.<u86>"]),
    ("a GitLab token", &["glpat-<u20>", "glpat-<u40>.01.<h9>", "gloas-<h64>", "gldt-<u20>", "glrt-t1_<u20>"]),
    ("a GitLab token", &["glrtr-<u20>", "glcbt-64_<u20>", "glptt-<h40>", "glft-<u20>", "glimt-<u25>", "glwt-<u20>"]),
    ("a GitLab token", &["glagent-<u50>", "glsoat-<u20>", "glffct-<u20>", "GR1348941<u20>"]),
    ("an AWS access key", &["AKIA<U16>", "ASIA<U16>", "ABIA<U16>", "ACCA<U16>"]),
    ("an AWS secret", &["aws_secret_access_key = <b40>", "AWS_SECRET_ACCESS_KEY=<b40>", "SecretAccessKey\": \"<b40>"]),
    ("an AWS session token", &["IQoJb3JpZ2lu<b400>==", "FwoGZXIvYXdz<b300>"]),
    ("an AWS Bedrock key", &["ABSKQmVkcm9ja0FQSUtleS<b109>=", "ABSK<b127>=", "bedrock-api-key-YmVkcm9jay<b400>"]),
    ("a Google API key", &["AIza<u35>", "AQ.Ab8RN6<u44>"]),
    ("a Google OAuth credential", &["GOCSPX-<u28>", "ya29.<u160>", "ya29.c.<u200>", "1//0<u99>"]),
    ("an Azure key", &["<a52>JQQJ99<a26>", "<a76>AZDO<a4>", "<b76>+ASt<b5>A==", "<b76>ACDb<b5>Q=="]),
    ("an Azure key", &["<u44>AzFu<u5>w==", "<b33>+ASbK<b5>=", "<b33>AzCaB<b5>=", "<a42>AzSeB<a5>", "<b42>+ACRC<b5>"]),
    ("an Azure connection key", &["AccountKey=<b86>==", "SharedAccessKey=<b43>="]),
    ("an Azure client secret", &["<a3>8Q~<u34>", "<a3>7Q~<u31>"]),
    ("an Azure shared access signature", &["?sp=r&sig=<a20>%2B<a22>%3D"]),
    ("a Slack token", &["xoxb-<d12>-<d13>-<a24>", "xoxp-<d12>-<d12>-<d13>-<h32>", "xapp-1-A<U10>-<d13>-<h64>"]),
    ("a Slack token", &["xoxe.xoxp-1-<a160>", "xoxe-1-<a140>", "xwfp-<d12>-<a32>", "xoxd-<b80>"]),
    ("a Slack webhook", &["https://hooks.slack.com/services/T<U8>/B<U10>/<a24>"]),
    ("a Stripe key", &["sk_live_<a24>", "sk_test_<a99>", "rk_live_<a99>", "sk_org_<a60>", "whsec_<a32>"]),
    ("an OpenAI key", &["sk-<a48>", "sk-proj-<u74>T3BlbkFJ<u74>", "sk-svcacct-<u156>", "sk-admin-<u124>"]),
    ("an OpenAI key", &["sk-None-<a48>", "sk-build-bot-<a20>T3BlbkFJ<a20>"]),
    ("an Anthropic key", &["sk-ant-api03-<u93>AA", "sk-ant-admin01-<u93>AA", "sk-ant-oat01-<u95>"]),
    ("a Hugging Face token", &["hf_<a34>", "api_org_<a34>", "hf_oauth_<a32>"]),
    ("an npm token", &["npm_<a36>"]),
    ("a PyPI token", &["pypi-AgEIcHlwaS5vcmc<u150>", "pypi-<u85>"]),
    ("a crates.io token", &["cio<a32>", "cio_tp_<a32>"]),
    ("a Docker token", &["dckr_pat_<u27>", "dckr_oat_<u32>", "SWMTKN-1-<h50>-<h25>", "SWMKEY-1-<b43>"]),
    ("a SendGrid key", &["SG.<u22>.<u43>"]),
    ("a Twilio key", &["SK<h32>"]),
    ("a Twilio token", &["TWILIO_AUTH_TOKEN=<h32>", "TWILIO_API_SECRET=<a32>", "TWILIO_API_KEY_SECRET=<a32>"]),
    ("a Vault token", &["hvs.<a24>", "hvs.<a11>_<a12>", "hvs.CAESI<u90>", "hvb.<u140>", "hvr.<a24>"]),
    ("a DigitalOcean token", &["dop_v1_<h64>", "doo_v1_<h64>", "dor_v1_<h64>"]),
    ("an age key", &["AGE-SECRET-KEY-1<U58>", "AGE-SECRET-KEY-PQ-1<U58>"]),
    ("a JSON Web Token", &["eyJ<u17>.eyJ<u60>.<u43>", "eyJ<u40>..<u16>.<u80>.<u22>"]),
    ("a private key", &["Private-Lines: 2\n<b64>\n<b22>=="]),
    ("a private key", &["<K>\n<b70>\n<b70>\nA<b9>==\n<E>", "<K>\r\n  <b64>\r\n  <E>", r"<K>\n<b64>\n<b64>\n<E>\n"]),
    ("a private key", &["<K> <b64> <b64> <E>", "<K>\n# <b64>", "<K>\nProc-Type: 4,ENCRYPTED\n\n<b64>", "<K>\nA<a7>"]),
    ("a private key", &["-----BEGIN PGP <P> BLOCK-----\n\n<b64>\n=<a4>", "-----BEGIN <P>-----<b64>"]),
];

/// Expands `template`, and returns the text and its random parts.
pub fn expand_template(template: &str, rng: &mut Rng) -> (String, Vec<String>) {
    const ALPHANUMERIC: &str = "abcdef0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZghijklmnopqrstuvwxyz";
    let template = template.replace("<K>", "-----BEGIN OPENSSH <P>-----").replace("<E>", "-----END OPENSSH <P>-----");
    let mut text = String::new();
    let mut parts = Vec::new();
    for segment in template.replace("<P>", "PRIVATE KEY").split(['<', '>']) {
        let placeholder =
            segment.split_at_checked(1).and_then(|(name, length)| Some((name, length.parse::<usize>().ok()?)));
        let Some((name, length)) = placeholder else {
            text += segment;
            continue;
        };
        let alphabet = match name {
            "h" => ALPHANUMERIC[..16].to_owned(),
            "d" => ALPHANUMERIC[6..16].to_owned(),
            "U" => ALPHANUMERIC[6..42].to_owned(),
            "b" => format!("{ALPHANUMERIC}+/"),
            "u" => format!("{ALPHANUMERIC}-_"),
            _ => ALPHANUMERIC.to_owned(),
        };
        let part: String = (0..length).map(|_| char::from(rng.choice(alphabet.bytes()).unwrap())).collect();
        text += &part;
        parts.push(part);
    }
    (text, parts)
}

pub fn generate_sample(template: &str) -> String {
    expand_template(template, &mut Rng::with_seed(7)).0
}

/// Returns a random concatenation of credentials, paths, near misses and punctuation.
pub fn generate_random_text(rng: &mut Rng) -> String {
    const FRAGMENTS: &str = " | | |\n|\r\n|\"|'|`|\\|\\n|;|&&|$(|)|=|:|/|@|_|-|.|é|…|%3D|%|rm -rf|--token |password=|://|\
        https://u:|Authorization: Bearer |curl -u a:|/home/|/home/ada|/src/shop|/Users/bo|/root/|C:\\Users\\|bo|x9Kq2LmZ7pW|\
        mysql -p|sshpass -p |IDENTIFIED BY |Cookie: sid=|Login: a / |password |glpat-your-token-here|[masked]|correct horse|battery|hunter2hunter2";
    let fragments: Vec<_> = FRAGMENTS.split('|').collect();
    (0..12).map(|_| generate_segment(&fragments, rng)).collect()
}

fn generate_segment(fragments: &[&str], rng: &mut Rng) -> String {
    if rng.u8(..5) > 0 {
        return rng.choice(fragments).unwrap().to_string();
    }
    let templates = rng.choice(CREDENTIAL_TEMPLATES).unwrap().1;
    let mut text = expand_template(rng.choice(templates).unwrap(), rng).0;
    text.truncate(text.len() - if rng.bool() { 0 } else { rng.usize(..text.len()) });
    text
}
