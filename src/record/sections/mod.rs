//! Splits a handover's Markdown body into sections.

mod body;
mod names;
mod outline;
mod section;
#[cfg(test)]
mod tests;

pub use body::HandoverSections;
pub use section::{Section, SectionSet, render_handover_template};
