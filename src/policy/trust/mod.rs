//! Determines which keys are trusted. Record validation checks integrity; this module checks the signer's
//! authorization.

mod add_command;
mod approver;
mod device;
mod key_type;
mod lists;
mod signers;

pub(crate) use add_command::{format_add_command, format_named_add_command, format_personal_add_command};
pub use approver::ApproverKey;
pub(crate) use approver::extract_public_key;
pub use device::{DeviceKey, MAX_KEY_FILE_BYTES};
pub(crate) use key_type::{KEYGEN_HINT, describe_unsupported_key};
pub use lists::{SIGNERS_UNREADABLE, SignerEntry, SignerSource, TrustLevel, TrustStore};
pub(crate) use lists::{get_personal_signers_path, read_signers_file, report_unsupported_signers};
pub(crate) use signers::set_valid_before;
pub use signers::{Grant, parse_signers};
