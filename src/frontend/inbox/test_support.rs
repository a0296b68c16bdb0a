//! Builds the values that the inbox's unit tests share.

use super::snapshot::InboxItem;
use crate::ops::decision::{RequestContent, RequestMetadata, RequestState, RequestView};
use crate::policy::trust::TrustLevel;
use crate::record::{RecordId, RequestType, Timestamp};

pub const PUBLIC_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBsjX3aLMIOTF0JkjfpCFlGRccy29GW074n46kLeUEiJ";

pub fn build_record_id(id_number: u8) -> RecordId {
    RecordId::parse(format!("{id_number:064x}")).unwrap()
}

/// Builds a pending approval request without a subject, in the first repository.
pub fn build_item(id_number: u8, unix_seconds: i64) -> InboxItem {
    let created_at = Timestamp::from(jiff::Timestamp::from_second(unix_seconds).unwrap());
    let metadata = RequestMetadata {
        id: build_record_id(id_number),
        r#type: RequestType::Approval,
        state: RequestState::Pending,
        created_at,
        expires_at: None,
        answered_at: None,
    };
    InboxItem {
        repository_index: 0,
        view: RequestView {
            metadata,
            trust: TrustLevel::Trusted,
            signer: "laptop".to_owned(),
            fingerprint: String::new(),
            content: None,
            answer: None,
            overruled: Vec::new(),
        },
        content: RequestContent {
            title: None,
            message: "Deploy?".to_owned(),
            options: Vec::new(),
            subject: None,
            matched_command: None,
            policy_change: None,
        },
        changed_at: created_at,
        ref_change: None,
        has_unpushed_answer: false,
    }
}
