//! Text rendering shared by handovers and decisions.

use crate::frontend::terminal::text_buffer::{BOLD, DIM, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE};
use crate::ops::retraction::RetractReport;
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::Timestamp;
use crate::store::{EntryView, LineageState};
use crate::sync::SyncSummary;
use crate::util::text::format_count;

impl TextBuffer {
    /// Writes the signer and age of `record`, such as `laptop, 3 minutes ago`.
    pub fn write_record_signer(&mut self, record: &EntryView) -> &mut Self {
        self.write_signer(record.trust, &record.signer, record.created_at)
    }

    /// Writes a signer and a relative time. For an untrusted key, `name` is its fingerprint.
    pub fn write_signer(&mut self, trust: TrustLevel, name: &str, time: Timestamp) -> &mut Self {
        match trust {
            TrustLevel::ThisDevice => self.write_text("this device"),
            TrustLevel::Trusted => self.write_text(name),
            TrustLevel::Untrusted => self.write_styled(WARNING_STYLE, "untrusted ").write_text(name),
        };
        self.write_styled(DIM, format_args!(", {}", time.format_age(Clock::get_global().now())))
    }
}

impl RenderText for SyncSummary {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let remote = self.remote.as_deref().unwrap_or("the remote");
        match (self.fetched, self.published, self.pending) {
            (0, 0, 0) if !self.has_failed => buffer.write_text(format_args!("Nothing new to or from {remote}.")),
            (0, 0, _) => buffer.write_text("Nothing was exchanged."),
            (fetched_count, published_count, _) => {
                buffer.write_styled(SUCCESS_STYLE, "Synced").write_text(format_args!(
                    " with {remote}: {} fetched, {published_count} published.",
                    format_count(fetched_count, "record")
                ))
            }
        };
        if self.pending > 0 {
            buffer
                .write_styled(WARNING_STYLE, format_args!(" {} still pending.", format_count(self.pending, "record")));
        }
        buffer.end_line();
    }
}

impl TextBuffer {
    pub fn write_lineage_changes(&mut self, summary: &SyncSummary) {
        for lineage in &summary.lines {
            let transfers = [(lineage.fetched, "fetched"), (lineage.published, "published")]
                .into_iter()
                .filter(|(record_count, _)| *record_count > 0);
            let transfers: Vec<_> =
                transfers.map(|(record_count, direction)| format!("{record_count} {direction}")).collect();
            self.write_text("  line ").write_id(lineage.id).write_text(format_args!(": {}, ", transfers.join(", ")));
            match lineage.state {
                LineageState::Linear => self.write_text("now at ").write_id(lineage.open_heads[0]),
                LineageState::Diverged => self.write_styled(WARNING_STYLE, "diverged"),
                LineageState::Closed => self.write_text("closed"),
            };
            self.end_line();
        }
    }
}

impl RenderText for RetractReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let (style, verb) =
            if self.retraction.is_some() { (SUCCESS_STYLE, "Retracted") } else { (BOLD, "Would retract") };
        if !self.records.is_empty() {
            buffer
                .write_styled(style, verb)
                .write_text(format_args!(" {}:", format_count(self.records.len(), "record")))
                .end_line();
        }
        for record in &self.records {
            buffer
                .write_text("  ")
                .write_id(record.id)
                .write_text(format_args!("  {} by ", record.kind))
                .write_record_signer(record)
                .end_line();
        }
        match &self.sync {
            Some(sync) => sync.render_text(buffer),
            None if self.retraction.is_some() || self.records.is_empty() => {
                buffer.write_text("The remote keeps its copies until the next sync.").end_line();
            }
            None => {}
        }
    }
}
