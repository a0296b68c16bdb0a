//! Generates benchmark input. Each input is a directory with a bare `remote.git` and its `clone`.

mod handovers;
mod import;
mod key;
mod records;
mod requests;
mod scripts;

pub use handovers::{HANDOVER_BODY, HandoverStoreSpec};
pub use import::FastImporter;
pub use key::BenchKey;
pub use records::RefLayout;
pub use requests::RequestStoreSpec;
pub use scripts::{create_checkout, generate_script};
