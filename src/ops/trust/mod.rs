//! Implements `device` and `trust add|list|retire|remove`.

mod device;
mod edit;
mod error;
mod list;
mod signer_file;

pub use device::{DeviceReport, show_device};
pub use edit::{AddSignerRequest, EditSignersReport, RevocationMode, add_signer, revoke_signer, validate_signer_name};
pub use error::TrustError;
pub use list::{ListSignersReport, list_signers};
