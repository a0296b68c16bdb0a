use super::*;

fn get_next_action(body: &str) -> Option<String> {
    HandoverSections::parse(body).get_text(Section::NextAction)
}

#[test]
fn headings_match_at_any_level_and_case_but_not_in_code() {
    let body = "# Notes\n### **OBJECTIVE:**\nFix it\n#### Detail\nmore\n```\n# Next Action\n```\n\n\
                next  action\n---\nLex\n# Other\nrest\n";
    let sections = HandoverSections::parse(body);
    assert_eq!(sections.get_text(Section::Objective).unwrap(), "Fix it\n#### Detail\nmore\n```\n# Next Action\n```");
    assert_eq!(sections.get_text(Section::NextAction).unwrap(), "Lex");
    assert_eq!(sections.get_body_without(&[Section::Objective, Section::NextAction]), "# Notes\n# Other\nrest");
}

#[test]
fn an_unfilled_template_has_no_sections() {
    let template = render_handover_template();
    assert_eq!(Section::ALL.map(|section| HandoverSections::parse(&template).get_text(section)), [const { None }; 8]);
    assert_eq!(HandoverSections::parse(&template).get_explicit_sections(), SectionSet::default());
}

#[test]
fn unchecked_task_list_is_next_action_only_without_named_section() {
    let body = "# Notes\n## Lexer\n- [x] Strings\n## Parser\n- [x] Calls\n- [ ] Loops\n## Files\n```\n- [ ] x\n```\n";
    assert_eq!(get_next_action(body).as_deref(), Some("- [x] Calls\n- [ ] Loops"));
    assert_eq!(get_next_action(&format!("{body}## Backlog\nRebase")).as_deref(), Some("Rebase"));
}

#[test]
fn titles_match_despite_numbers_qualifiers_and_suffixes() {
    let titles = [
        "7. 🚀 Recommended next steps (in order)",
        "Known issues / TODOs",
        "What’s left",
        "Next 3 actions",
        "**NEXT**",
        "Prochaines etapes",
        "三、下一步计划",
        "次にやること",
        "다음 할일",
        "Следующие шаги",
        "Оставшаяся работа",
        "Cómo retomarlo",
        "Revised order",
        "4. Steps",
        "Next steps 04:20",
        "待办（周一：上午）",
        "Parser follow-ups",
        "What hasn't been started",
        "Checks that are pending",
        "What to check before the release",
        "Plan para mañana",
        "六、下一个里程碑",
        "接手步骤",
        "Known bugs (by priority)",
        "Long-deferred chores",
        "Was der Betreiber noch tun muss",
        "ขั้นตอนถัดไป",
    ];
    for title in titles {
        let body = format!("# Notes\n## {title}\nRebase\n## Files\nmain.rs");
        assert_eq!(get_next_action(&body).as_deref(), Some("Rebase"), "{title}");
    }
}

#[test]
fn similar_titles_and_running_text_do_not_match() {
    let bodies = [
        "## Next.js upgrade\nDone",
        "## Next-gen parser\nDone",
        "## The `next` branch\nDone",
        "## Todo app schema\nDone",
        "# Notes for the next maintainer\n## Layout\nDone",
        "## Upgrade to Next 15\nDone",
        "| Key | Action |\n|---|---|\n| q | Quit |",
        "The next step was hard.",
        "## Status: not started\nDone",
        "## What not to do\nDone",
        "## Resume parser\nDone",
        "## What to expect\nDone",
        "## Files to read, in order\nDone",
        "## Deferred rendering\nDone",
        "## 旧版本尚未支持的格式\nDone",
        "## 下一代解析器\nDone",
        "## 申請の手続き\nDone",
        "## Installation\n- [ ] Download",
        "<!--\n## Next steps\nHidden\n-->",
        "Log:\n\n    Next: indented code",
        "| Next step | Owner |\n|---|---|\n| a | b |",
    ];
    for body in bodies {
        assert_eq!(get_next_action(body), None, "{body}");
    }
}

#[test]
fn label_content_ends_at_next_sibling() {
    let cases = [
        ("**Next steps:**\n1. Rebase\n2. Push\n\n**Files:**\n- a.rs", "1. Rebase\n2. Push"),
        (
            "**Next steps**\n\n**Parser:**\n- Nest\n\n**Lexer:**\n- Count\n## Log\nx",
            "**Parser:**\n- Nest\n\n**Lexer:**\n- Count",
        ),
        ("- **Next**: Rebase\n  onto main\n- **Branch**: lexer", "Rebase\n  onto main"),
        ("Goal: speed\nNext: Rebase\nBranch: lexer", "Rebase"),
        ("Next: Rebase\n\nThanks for reading.", "Rebase"),
        ("NEXT STEPS\nRebase\n\nOPEN QUESTIONS\nWhy?", "Rebase"),
        (
            "7. Pending Tasks:\n   - Docs\n\n8. Current Work:\n   Lexer\n\n9. Optional Next Step:\n   Rebase\n</summary>",
            "Rebase",
        ),
        ("<state_snapshot>\n  <next_steps>\n    Rebase\n  </next_steps>\n</state_snapshot>", "Rebase"),
        ("| Field | Value |\n|---|---|\n| Next step | Rebase |\n| Branch | lexer |", "Rebase"),
        ("```markdown\n## Next steps\nRebase\n## Log\nx\n```", "Rebase"),
    ];
    for (body, expected) in cases {
        assert_eq!(get_next_action(body).as_deref(), Some(expected), "{body}");
    }
}

#[test]
fn selects_best_ranked_and_most_recent_title() {
    let bodies = [
        "## Backlog\nOld\n## TODO\nOld\n## Next steps\nRebase",
        "## Next steps\n## TODO\nRebase",
        "## Log\nNext lexer steps: Old\n## Backlog\nRebase",
        "## Issues and TODOs\nOld\n## Next implementation steps\nRebase",
        "---\nid: 7\n---\n# Lexer merged; next step is the parser\nOld\n## Backlog\nRebase",
        "## Next steps\n?\n## Backlog\nRebase",
        "## Follow-ups\nOld\n## Next parser steps\nRebase",
        "## Backlog\nOld\n## Open front-end tasks\nRebase",
        "## Status: done and remaining\nOld\n## Remaining\nRebase",
        "## Next steps\n- [x] Old\n- ~~Old~~\n## Backlog\nRebase",
        "## Ideas\nOld\n## Backlog\nRebase",
        "# Handover and remaining work\nOld\n## Task list\nRebase",
        "## Tools (for next session)\nOld\n## First task\nRebase",
        "## Log\nOld\n## Two things the next maintainer should fix\nRebase",
        "## Previous next steps\nOld\n## Remaining work\nRebase",
        "## Status and next steps\nOld\n### Next steps\nRebase",
        "## 2027-01-02\n### Next\nOld\n## 2027-01-05\n### Next\nRebase",
        "## Jan 5, 2027\n**Next:** Rebase\n## Dec 30, 2026\n**Next:** Old",
        "## Session 9\nNext: Old\n## Session 10\nNext: Rebase",
    ];
    for body in bodies {
        assert_eq!(get_next_action(body).as_deref(), Some("Rebase"), "{body}");
    }
}

#[test]
fn prominent_title_supplements_better_named_label_or_subheading() {
    let cases = [
        ("## Lexer\nNext step: Profile\n## Remaining work\nRebase\n## Backlog\nOld", "Profile\n\nRebase"),
        ("## Bugs and open work\nFix loops\n\nNext step: Profile\n\nFix calls", "Profile\n\nFix loops\n\nFix calls"),
        ("## Lexer\n### Next steps\nProfile\n## TODO\nRebase", "Profile\n\nRebase"),
        ("## Lexer\n### Next steps\nProfile\n## Backlog\nOld", "Profile"),
        ("# Handover and remaining work\nOld\n\nNext step: Profile", "Profile"),
        ("**Next:** Profile\n## Ideas\nOld", "Profile"),
    ];
    for (body, expected) in cases {
        assert_eq!(get_next_action(body).as_deref(), Some(expected), "{body}");
    }
}

#[test]
fn a_fallback_title_is_the_objective_only_before_the_state() {
    let get_objective = |body| HandoverSections::parse(body).get_text(Section::Objective);
    assert_eq!(get_objective("## 一、项目概述\nA lexer\n## Status\nDone").as_deref(), Some("A lexer"));
    assert_eq!(get_objective("## Status\nDone\n## Important context\nThe cache is stale"), None);
}

#[test]
fn step_subheadings_remain_in_next_action() {
    let sections = HandoverSections::parse("## Next task: retries\n### Goal\nNo loss\n### Verification\ncargo test");
    assert_eq!(sections.get_text(Section::NextAction).unwrap(), "retries\n\n### Goal\nNo loss");
    assert_eq!(sections.get_text(Section::Objective), None);
    assert_eq!(sections.get_text(Section::Verification).unwrap(), "cargo test");
}

#[test]
fn a_constraint_keeps_a_title_that_negates_it() {
    assert_eq!(
        HandoverSections::parse("## Do NOT\n- push").get_text(Section::Constraints).unwrap(),
        "## Do NOT\n- push"
    );
}

#[test]
fn random_bodies_parse_the_same_with_crlf_and_a_bom() {
    let fragments: Vec<_> =
        "# |## |**|Next steps|Goal|Do not|:|：|\n|\n|\n\n|- |1. |  |---|```|<goal>|</goal>|é|下一步|(|)|> "
            .split('|')
            .chain(["|"])
            .collect();
    let mut rng = fastrand::Rng::with_seed(12);
    for _ in 0..3000 {
        let body: String = (0..rng.usize(..24)).map(|_| fragments[rng.usize(..fragments.len())]).collect();
        let crlf_body = format!("\u{feff}\n{body}").replace('\n', "\r\n");
        let (sections, crlf_sections) = (HandoverSections::parse(&body), HandoverSections::parse(&crlf_body));
        assert!(sections.get_body_without(&Section::ALL).len() <= body.len());
        assert!(
            sections.get_excerpt(&Section::ALL).is_some() || sections.get_explicit_sections() == SectionSet::default()
        );
        // The BOM line affects whether a code block wraps the whole body.
        if !body.contains("```") && !body.contains("    ") {
            assert_eq!(sections.get_explicit_sections(), crlf_sections.get_explicit_sections(), "{body:?}");
        }
    }
}
