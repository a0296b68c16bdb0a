//! Tests the leak rules applied at admission.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::samples::{CREDENTIAL_TEMPLATES, expand_template, generate_random_text, generate_sample};
use super::{assert_all, create_scanner, get_kinds};
use crate::leak::frozen::ADMISSION_RULES;
use crate::leak::report::MAX_LEAK_COUNT;
use crate::leak::{LeakKind, NONPORTABLE_FIELD, SECRET, context, find_leaks, find_path_leaks, mask_secrets};

const CONTEXTS: &[(&str, &str)] = &[
    ("", ""),
    ("It was ", "."),
    ("(", "),"),
    ("`", "`"),
    ("**", "**"),
    ("_", "_"),
    ("| ", " |"),
    ("\"", "\""),
    ("MY_", "_old"),
    ("?t%3D", "%26x"),
    ("t%253D", "&x"),
    (r"one\n", r"\ntwo"),
    (r"t\u003d", ""),
    ("\x1b[1;32m", "\x1b[0m"),
    ("鍵は", "です"),
    ("“", "”"),
];

#[test]
fn finds_and_masks_each_credential_in_any_context() {
    let mut rng = Rng::with_seed(1);
    let leak_scanner = create_scanner(&[]);
    for (name, template) in
        CREDENTIAL_TEMPLATES.iter().flat_map(|(name, templates)| templates.iter().map(move |template| (name, template)))
    {
        // This credential has a fixed length, and its alphabet includes the underscore.
        for (preceding_text, following_text) in
            CONTEXTS.iter().filter(|(_, following_text)| !(template.contains("Q~") && following_text.starts_with('_')))
        {
            let (credential, parts) = expand_template(template, &mut rng);
            let text = format!("# Notes\r\n\r\n{preceding_text}{credential}{following_text}");
            let leaks = find_leaks(&text);
            let actual_kinds: Vec<_> = leaks.iter().map(|leak| (leak.kind.to_string(), leak.kind.get_code())).collect();
            assert_eq!(actual_kinds, [(name.to_string(), SECRET)], "{text}");
            assert_eq!(leak_scanner.find_leaks(&text), leaks, "{text}");
            let all_output = format!(
                "{leaks:?} {:?} {} {}",
                leaks[0].to_diagnostic("/f"),
                mask_secrets(&text),
                leak_scanner.mask_command(&text)
            );
            for fragment in parts.iter().flat_map(|part| part.as_bytes().as_chunks::<8>().0) {
                assert!(!all_output.contains(str::from_utf8(fragment).unwrap()), "{text}\n{all_output}");
            }
        }
    }
}

#[test]
fn every_secret_rule_has_a_sample() {
    let rules =
        ADMISSION_RULES.table.iter().filter(|rule| rule.kind.get_code() == SECRET).map(|rule| rule.kind.to_string());
    assert_eq!(rules.collect::<BTreeSet<_>>(), CREDENTIAL_TEMPLATES.iter().map(|(name, _)| name.to_string()).collect());
}

#[test]
fn prefilter_never_changes_matches() {
    let mut rng = Rng::with_seed(2);
    let mut texts: Vec<_> = (0..500).map(|_| generate_random_text(&mut rng)).collect();
    // Test every prefix of a credential, since the shortest match reveals a `min_run_bytes` that is too large.
    for template in CREDENTIAL_TEMPLATES.iter().flat_map(|(_, templates)| *templates) {
        let text = expand_template(template, &mut rng).0;
        texts.extend((1..text.len().min(110)).map(|length| text[..length].to_owned()));
    }
    for rules in [&ADMISSION_RULES, &context::PUBLISH_RULES] {
        let full_mask = (1 << rules.table.len()) - 1;
        assert_all(texts.iter().map(String::as_str), |text| {
            rules.find_matches(text) == rules.find_matches_with_mask(full_mask, text)
        });
    }
}

#[test]
fn prose_compiles_no_expression() {
    let prose = "A precious task-list for the disk-cache: ASIA, npm_config, hf_hub, TASK1, APIs, sig=1, src/home.";
    assert_eq!(ADMISSION_RULES.find_candidate_rules(prose.as_bytes()), 0);
}

#[test]
fn refuses_home_directories() {
    let home_paths = r#"/home/bo
        see /home/bo/notes.txt.
        "/Users/bo.smith/Library"
        PATH=/usr/bin:/home/bo/bin
        cc -I/home/bo/include
        ${DIR:-/home/bo}
        2>/home/bo/log
        [log](file:///home/bo/log)
        sqlite:////home/bo/db
        scp host:/home/bo/x .
        **/home/bo/x**
        “/home/bo”
        first\n/home/bo
        OUTPUT /home/bo/x
        /home/józef
        /Users/太郎
        /root/.ssh/config
        /var/home/bo
        /mnt/c/Users/bo
        /c/Users/bo
        /System/Volumes/Data/Users/bo
        C:\Users\bo\AppData
        c:\users\Bo Smith
        "D:\\Users\\bo"
        file:///C:/Users/bo
        \\?\C:\Users\bo
        C:\Documents and Settings\bo
        \\wsl$\Ubuntu\home\bo
        {"url":"https://example.com/","dir":"/home/bo"}
        https://example.com/home/x /home/bo
        /Users/Shared /Users/bo"#;
    assert_all(home_paths.lines().map(str::trim), |text| get_kinds(find_leaks(text)) == [LeakKind::Home]);
    assert_eq!(LeakKind::Home.get_code(), NONPORTABLE_FIELD);
}

#[test]
fn a_path_field_stays_inside_the_repository() {
    let absolute_paths = ["/", "/etc/hosts", r"\x", r"\\server\share", r"C:\x", "c:/x", "C:", "~", "~/x", "file:///x"];
    assert_all(absolute_paths, |path| get_kinds(find_path_leaks(path)) == [LeakKind::AbsolutePath]);
    let escaping_paths =
        ["..", "../x", r"..\x", "a/../../x", "./..", "a//../..", r"a\b/../..", r"a/..\..\x", "../a/b/c"];
    assert_all(escaping_paths, |path| get_kinds(find_path_leaks(path)) == [LeakKind::EscapingPath]);
    let valid_paths = ["", ".", "src/", "a/../b", "..a", "a..b/...", "a:b", "notes: 1.md", "~$draft.docx", "home/bo"];
    assert_all(valid_paths, |path| find_path_leaks(path).is_empty());
}

#[test]
fn lists_every_leak_with_its_line() {
    let text = generate_sample("npm_<a36>\n\n/home/bo AKIA<U16> AKIA<U16>\nglpat-your-token-here glpat-<u20>");
    let messages: Vec<_> = find_leaks(&text).iter().map(|leak| leak.to_diagnostic("/payload/body").message).collect();
    let expected = [
        "/payload/body, line 1, holds an npm token",
        "/payload/body, line 3, holds a home directory",
        "/payload/body, line 3, holds an AWS access key",
        "/payload/body, line 4, holds a GitLab token",
    ];
    assert_eq!(messages, expected);
    assert_eq!(mask_secrets(&generate_sample("AKIA<U16> AKIA<U16> /home/bo")), "[masked] [masked] /home/bo");
}

#[test]
fn long_leak_list_is_truncated_with_omitted_count() {
    let leaks = find_leaks(&"/home/bo\n".repeat(MAX_LEAK_COUNT + 7));
    assert_eq!(leaks.len(), MAX_LEAK_COUNT);
    assert!(leaks[MAX_LEAK_COUNT - 1].to_diagnostic("/f").message.ends_with("(and 7 more after it)"));
}

#[test]
fn the_manual_lists_the_exact_expressions() {
    let fragments = ADMISSION_RULES.fragments.iter().map(|(name, fragment)| format!("{name:<9}{fragment}\n"));
    let rules = ADMISSION_RULES
        .table
        .iter()
        .map(|rule| format!("{}: {}\n    {}\n", rule.kind.get_code(), rule.kind, rule.expression));
    let manual = include_str!("../../../docs/leaks.md").replace('\r', "");
    for block in [fragments.collect::<String>(), rules.collect()] {
        assert!(manual.contains(&format!("```text\n{block}```\n")), "docs/leaks.md must have:\n{block}");
    }
}
