//! Requests for human decisions. Only an answer signed by an approver can grant approval.

mod answer;
mod approver;
mod ask;
mod authorization;
mod constants;
mod error;
mod history;
mod list;
mod notification;
mod observer;
mod policy_diff;
mod show;
mod state;
mod subject;
mod synced_store;
mod view;
mod wait;
mod withdraw;

pub use answer::{AnswerRequest, submit_answer};
pub use approver::{resolve_approver_name, sync_answers};
pub use ask::{AskRequest, Question, ReusePolicy, request_decision, request_decision_with_callback};
pub use authorization::{Authorization, RejectionReason, authorize_push, authorize_request};
pub use constants::DECISION_COMMAND;
pub use error::{DecisionError, NOT_AN_APPROVER};
pub use history::{DecisionHistory, find_decisions_by_subject, get_trusted_decisions};
pub use list::{
    DEFAULT_LIST_LIMIT, ListDecisionsReport, ListDecisionsRequest, list_decisions, list_decisions_in_store,
};
pub use notification::{NotifyReport, NotifyRequest, send_notification};
pub use observer::DecisionObserver;
pub use policy_diff::{PolicyDiff, UNVERIFIED_CHANGE_WARNING};
pub use show::{ShowDecisionRequest, show_decision};
pub use state::RequestState;
pub use subject::SubjectDescription;
pub use view::{AnswerView, DecisionReport, RequestContent, RequestMetadata, RequestView};
pub use wait::{DECISION_PENDING, DEFAULT_WAIT_TIMEOUT, WaitRequest, wait_for_decision};
pub use withdraw::{WithdrawRequest, withdraw_request};
