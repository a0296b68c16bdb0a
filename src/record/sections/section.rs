//! The sections of a handover, and the template that lists them.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Objective,
    CurrentState,
    NextAction,
    Decisions,
    Constraints,
    Verification,
    DeadEnds,
    OpenQuestions,
}

impl Section {
    pub const ALL: [Self; 8] = [
        Self::Objective,
        Self::CurrentState,
        Self::NextAction,
        Self::Decisions,
        Self::Constraints,
        Self::Verification,
        Self::DeadEnds,
        Self::OpenQuestions,
    ];

    pub const fn get_title(self) -> &'static str {
        match self {
            Self::Objective => "Objective",
            Self::CurrentState => "Current State",
            Self::NextAction => "Next Action",
            Self::Decisions => "Decisions",
            Self::Constraints => "Constraints",
            Self::Verification => "Verification",
            Self::DeadEnds => "Dead Ends",
            Self::OpenQuestions => "Open Questions",
        }
    }

    /// Returns the description of the section's expected content, as shown in the template.
    pub const fn get_description(self) -> &'static str {
        match self {
            Self::Objective => "What the work is for, and how to tell that it is done.",
            Self::CurrentState => "What works, what is half done, and in which files.",
            Self::NextAction => "The one step to take first, exact enough to start without reading further.",
            Self::Decisions => "What was settled and why, so that it is not argued again.",
            Self::Constraints => "What must not change, and what you were told not to do.",
            Self::Verification => "The commands that check the work, and what they last reported.",
            Self::DeadEnds => "What was tried and failed, and why.",
            Self::OpenQuestions => "What is still unknown, and who can answer it.",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct SectionSet(u8);

impl SectionSet {
    pub fn contains(self, section: Section) -> bool {
        self.0 & (1 << section as u8) != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Section> for SectionSet {
    fn from_iter<I: IntoIterator<Item = Section>>(sections: I) -> Self {
        Self(sections.into_iter().fold(0, |bits, section| bits | (1 << section as u8)))
    }
}

/// Renders a handover template with a placeholder in each section.
pub fn render_handover_template() -> String {
    Section::ALL.map(|section| format!("# {}\n\n{}\n", section.get_title(), format_placeholder(section))).join("\n")
}

pub(super) fn format_placeholder(section: Section) -> String {
    format!("<!-- {} -->", section.get_description())
}
