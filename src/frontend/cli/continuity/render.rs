//! Renders the continuity reports as text.

use anstyle::Style;

use super::graph::draw_graph_row;
use crate::frontend::terminal::text_buffer::{
    BOLD, DIM, ERROR_STYLE, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE,
};
use crate::ops::continuity::{
    CONTINUITY_COMMAND, CarriedSection, CloseReport, ContinuityIssue, LaneLayout, LogReport, PlanStatus, PublishReport,
    RecordView, ResumePlan, ResumeReport, ShowRecordReport, StatusReport, VerifyReport,
};
use crate::policy::settings::Clock;
use crate::record::RecordKind;
use crate::store::LineageState;
use crate::util::text::format_count;

const MAX_SUMMARY_CHAR_COUNT: usize = 72;

impl TextBuffer {
    /// Writes a record's headline, such as `3fa9c1 on feature/x by laptop, 3 minutes ago`.
    fn write_record_headline(&mut self, record: &RecordView) -> &mut Self {
        self.write_id(record.entry.id);
        match record.handover.as_ref().map(|handover| handover.branch.as_deref()) {
            Some(Some(branch)) => self.write_text(" on ").write_styled(BOLD, branch),
            Some(None) => self.write_text(" on a detached HEAD"),
            None => self.write_text(format_args!(" {}", record.entry.kind)),
        };
        self.write_text(" by ").write_record_signer(&record.entry)
    }

    /// Writes `record` as a list item: its headline, objective and next action.
    fn write_record_list_item(&mut self, record: &RecordView) {
        self.write_text("  ").write_record_headline(record);
        if record.landed == Some(true) {
            self.write_styled(SUCCESS_STYLE, " (landed)");
        }
        self.end_line();
        let Some(handover) = &record.handover else { return };
        if handover.objective.is_some() || handover.next_action.is_none() {
            self.write_text("    ")
                .write_text(truncate_first_line(handover.objective.as_ref().unwrap_or(&handover.first_line)))
                .end_line();
        }
        if let Some(next_action) = &handover.next_action {
            self.write_styled(DIM, "    next: ").write_text(truncate_first_line(next_action)).end_line();
        }
    }

    /// Writes each entry of `advice_list`. A command is printed only under the first entry that suggests it.
    fn write_advice(&mut self, style: Style, advice_list: &[ContinuityIssue]) {
        let mut printed_commands = foldhash::HashSet::default();
        for advice in advice_list {
            self.write_text("  ")
                .write_styled(style, advice.code)
                .write_text(": ")
                .write_text(&advice.message)
                .end_line();
            for command in advice.commands.iter().filter(|command| printed_commands.insert(*command)) {
                self.write_command(command);
            }
        }
    }

    /// Writes a line with `name` and `value`, unless `value` is empty.
    fn write_field(&mut self, name: &str, value: String) {
        if !value.is_empty() {
            self.write_styled(DIM, format_args!("{name:<8}")).write_text(value).end_line();
        }
    }

    /// Writes `body` indented, to delimit text written by another party.
    fn write_handover_body(&mut self, body: &str) {
        self.start_paragraph().write_block("    ", body.trim_matches('\n'));
    }
}

fn truncate_first_line(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_SUMMARY_CHAR_COUNT) {
        Some((end_offset, _)) => format!("{}…", &line[..end_offset]),
        None => line.to_owned(),
    }
}

impl RenderText for PublishReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let Some(record) = &self.record else { return };
        match (self.written, self.dry_run) {
            (true, _) => buffer.write_styled(SUCCESS_STYLE, "Published ").write_id(record.entry.id),
            (false, true) => {
                buffer.write_styled(SUCCESS_STYLE, "Passes").write_text(" every check and would be published")
            }
            (false, false) => buffer.write_text("Nothing has changed since ").write_id(record.entry.id),
        };
        if self.written || self.dry_run {
            buffer.write_text(if record.entry.parents.is_empty() { ", starting a new line" } else { ", following" });
            for parent in &record.entry.parents {
                buffer.write_text(" ").write_id(parent);
            }
        }
        buffer.write_text(".").end_line();
        if let Some(sync) = &self.sync {
            sync.render_text(buffer);
        }
        if self.resumable_elsewhere {
            buffer
                .write_text("Another machine can carry on with:")
                .end_line()
                .write_command(format_args!("{CONTINUITY_COMMAND} resume --sync"));
        } else {
            buffer
                .write_text("Before another machine can carry on:")
                .end_line()
                .write_advice(WARNING_STYLE, &self.obstacles);
        }
    }
}

impl RenderText for StatusReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_text("On ").write_styled(BOLD, self.branch.as_deref().unwrap_or("a detached HEAD"));
        match &self.position {
            Some(position) => {
                buffer.write_text(", the next handover follows ").write_id(position.entry.id).write_text(".")
            }
            None => buffer.write_text(", the next handover starts a new line."),
        };
        buffer.end_line();
        match (&self.remote, self.last_fetched) {
            (None, _) => buffer.write_text("There is no remote for records."),
            (Some(remote), None) => buffer.write_text(format_args!("No sync has fetched from {remote} yet.")),
            (Some(remote), Some(time)) => buffer
                .write_text(format_args!("Last fetched from {remote} {}.", time.format_age(Clock::get_global().now()))),
        };
        if self.pending > 0 {
            buffer.write_styled(WARNING_STYLE, format_args!(" {} pending.", format_count(self.pending, "record")));
        }
        buffer.end_line().start_paragraph();

        if self.resumable.is_empty() {
            buffer.write_text("Nothing to resume.").end_line();
        } else {
            buffer.write_styled(BOLD, "Resumable").end_line();
            self.resumable.iter().for_each(|record| buffer.write_record_list_item(record));
        }
        for lineage in self.lines.iter().filter(|lineage| lineage.state == LineageState::Diverged) {
            buffer
                .start_paragraph()
                .write_text("Line ")
                .write_id(lineage.id)
                .write_styled(WARNING_STYLE, " has diverged")
                .write_text(":");
            for head in &lineage.open_heads {
                buffer.write_text(" ").write_id(head);
            }
            buffer.end_line();
        }

        let position = self.position.as_ref().map(|position| position.entry.id);
        let next_subcommand = if self.remote.is_some() && (self.pending > 0 || self.last_fetched.is_none()) {
            "sync"
        } else if self.resumable.iter().any(|record| record.landed == Some(true)) {
            "close --landed"
        } else if !self.resumable.is_empty() && self.resumable.iter().all(|record| Some(record.entry.id) != position) {
            "resume"
        } else {
            "publish handover.md --sync"
        };
        buffer
            .start_paragraph()
            .write_text("Next:")
            .end_line()
            .write_command(format_args!("{CONTINUITY_COMMAND} {next_subcommand}"));
    }
}

impl RenderText for LogReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let mut lanes = LaneLayout::default();
        for record in &self.records {
            let node_symbol = if record.entry.kind == RecordKind::Handover { '●' } else { '×' };
            buffer
                .write_text(draw_graph_row(&lanes.add_row(record.entry.id, &record.entry.parents), node_symbol))
                .write_record_headline(record);
            if let Some(description) = record.get_summary() {
                buffer.write_text(": ").write_text(truncate_first_line(description));
            }
            buffer.end_line();
        }
        if self.omitted > 0 {
            buffer.write_styled(DIM, format_args!("… and {} more; see --limit", self.omitted)).end_line();
        } else if self.records.is_empty() {
            buffer.write_text("No handovers yet.").end_line();
        }
    }
}

impl RenderText for ShowRecordReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let record = &self.record;
        buffer.write_record_headline(record).end_line();

        buffer.write_field("id", record.entry.id.to_string());
        buffer.write_field(
            "follows",
            record.entry.parents.iter().map(|parent| parent.to_short_hex()).collect::<Vec<_>>().join(" "),
        );
        buffer.write_field("reason", record.reason.clone().unwrap_or_default());
        if let Some(handover) = &record.handover {
            let dirty_suffix = handover.source.has_uncommitted_changes().then_some(", with uncommitted changes");
            buffer.write_field("commit", format!("{:.12}{}", handover.source.head, dirty_suffix.unwrap_or_default()));
            buffer.write_field("changed", handover.source.changed.join(", "));
            buffer.write_field("issue", handover.issue.clone().unwrap_or_default());
            buffer.write_field("paths", handover.paths.join(", "));
            buffer.write_field("agent", handover.agent.clone().unwrap_or_default());
        }
        if let Some(body) = &self.body {
            buffer.write_handover_body(body);
        }
        render_carried_sections(buffer, &self.carried);
    }
}

impl RenderText for ResumePlan {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let (style, status_label) = match self.status {
            PlanStatus::Ready => (SUCCESS_STYLE, "Ready to resume"),
            PlanStatus::ReadyWithWarnings => (SUCCESS_STYLE, "Ready to resume, with warnings"),
            PlanStatus::NothingToResume => (BOLD, "Nothing to resume"),
            PlanStatus::RequiresSourceUpdate => (WARNING_STYLE, "This checkout needs an update first"),
            PlanStatus::Conflict => (ERROR_STYLE, "Conflict"),
            PlanStatus::ChooseRecord => (WARNING_STYLE, "Choose a handover"),
            PlanStatus::Refused => (ERROR_STYLE, "Refused"),
        };
        buffer.write_styled(style, status_label).end_line();
        let other_candidates = self.candidates.iter().filter(|candidate| {
            self.record.as_ref().is_none_or(|selected_record| selected_record.entry.id != candidate.entry.id)
        });
        self.record.iter().chain(other_candidates).for_each(|record| buffer.write_record_list_item(record));
        if !self.blockers.is_empty() || !self.warnings.is_empty() {
            buffer.start_paragraph().write_advice(ERROR_STYLE, &self.blockers);
            buffer.write_advice(WARNING_STYLE, &self.warnings);
        }
        if let Some(record) = self.record.as_ref().filter(|_| self.status.is_ready()) {
            let accepted_warnings = self.warnings.iter().filter(|warning| !warning.code.to_plan_status().is_ready());
            let accept_flags: String = accepted_warnings.map(|warning| format!(" --accept {}", warning.code)).collect();
            buffer.start_paragraph().write_text("Next:").end_line().write_command(format_args!(
                "{CONTINUITY_COMMAND} resume {}{accept_flags}",
                record.entry.id.to_short_hex()
            ));
        }
    }
}

fn render_carried_sections(buffer: &mut TextBuffer, sections: &[CarriedSection]) {
    for carried_section in sections {
        buffer
            .start_paragraph()
            .write_styled(BOLD, carried_section.section.get_title())
            .write_text(", carried from ")
            .write_id(carried_section.record);
        buffer
            .write_styled(DIM, format_args!(", {}", carried_section.created_at.format_age(Clock::get_global().now())))
            .end_line();
        buffer.write_block("  ", &carried_section.text);
    }
}

impl RenderText for ResumeReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let (Some(record), Some(body)) = (&self.plan.record, &self.body) else { return self.plan.render_text(buffer) };
        buffer
            .write_styled(SUCCESS_STYLE, "Resumed ")
            .write_record_headline(record)
            .end_line()
            .write_advice(WARNING_STYLE, &self.plan.warnings);
        buffer.write_handover_body(body);
        render_carried_sections(buffer, &self.carried);
        if !self.decisions.is_empty() {
            buffer.start_paragraph().write_styled(BOLD, "Decided earlier on this line").end_line();
            if self.decisions_omitted > 0 {
                buffer
                    .write_styled(
                        DIM,
                        format_args!("  … after {}", format_count(self.decisions_omitted, "older handover")),
                    )
                    .end_line();
            }
            for decision in &self.decisions {
                buffer
                    .write_text("  ")
                    .write_id(decision.record)
                    .write_styled(DIM, format_args!(", {}", decision.created_at.format_age(Clock::get_global().now())))
                    .end_line();
                buffer.write_block("    ", &decision.text);
            }
        }
        if !self.commits_since.is_empty() {
            buffer.start_paragraph().write_styled(BOLD, "Commits since").end_line();
            for commit in &self.commits_since {
                buffer.write_text("  ").write_id(&commit.id).write_text(" ").write_text(&commit.subject).end_line();
            }
        }
    }
}

impl RenderText for CloseReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        if self.dry_run && !self.heads.is_empty() {
            buffer.write_styled(BOLD, "Would close").end_line();
            return self.heads.iter().for_each(|head| buffer.write_record_list_item(head));
        }
        for head in self.records.iter().flat_map(|close_record| &close_record.entry.parents) {
            buffer
                .write_styled(SUCCESS_STYLE, if self.written { "Closed " } else { "Already closed: " })
                .write_id(head)
                .end_line();
        }
        if self.records.is_empty() {
            buffer.write_text("No open handover matches.").end_line();
        } else if let Some(sync) = &self.sync {
            sync.render_text(buffer);
        } else if self.written {
            buffer
                .write_text("To tell the other machines:")
                .end_line()
                .write_command(format_args!("{CONTINUITY_COMMAND} sync"));
        }
    }
}

impl RenderText for VerifyReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_text(format_args!("{} admitted", format_count(self.admitted, "record")));
        if self.untrusted > 0 {
            buffer.write_styled(WARNING_STYLE, format_args!(" ({} untrusted)", self.untrusted));
        }
        buffer
            .write_text(", ")
            .write_styled(
                if self.refused == 0 { SUCCESS_STYLE } else { ERROR_STYLE },
                format_args!("{} refused", self.refused),
            )
            .write_text(".")
            .end_line();
    }
}
