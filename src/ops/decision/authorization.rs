//! Decides whether an Allow may be acted on. Only this file can construct an [`Authorization`].

use std::time::Duration;

use super::constants::NAMESPACE;
use super::error::Result;
use super::history::DecisionHistory;
use super::state::{ALLOW, RequestState};
use crate::git::Repo;
use crate::policy::settings::Clock;
use crate::record::{RecordId, Timestamp};
use crate::store::Store;
use crate::util::text::format_duration;

/// The maximum age of an Allow that authorizes a push.
const MAX_PUSH_ALLOW_AGE: Duration = Duration::from_secs(24 * 60 * 60);
/// The maximum time by which an approver's clock may be ahead. Without this limit, a postdated Allow would never
/// expire.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(60 * 60);

/// Proof that a trusted request is in the state `allowed`, that the key which signed the Allow is still valid, and that
/// the records passed uncached verification. It cannot be cloned or deserialized.
#[derive(Debug)]
pub struct Authorization {
    request_id: RecordId,
    /// The creation time of the latest valid Allow.
    allowed_at: Timestamp,
}

impl Authorization {
    pub fn request_id(&self) -> RecordId {
        self.request_id
    }
}

/// The reason why a request authorizes nothing. Its message completes the sentence "The request …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RejectionReason {
    #[error("is {0}")]
    NotAllowed(RequestState),
    #[error("was signed by an untrusted device")]
    RequesterUntrusted,
    #[error("was allowed with a key that is no longer valid")]
    ApproverRetired,
    #[error("was allowed more than 24 hours ago ({})", format_duration(*age))]
    AllowTooOld { age: Duration },
    #[error("was allowed on a clock that is {} ahead", format_duration(*skew))]
    AllowPostdated { skew: Duration },
}

/// The result of an authorization check that could read every record.
pub type AuthorizationResult = std::result::Result<Authorization, RejectionReason>;

/// Checks the request `id` against the records in this clone. It does not sync.
pub fn authorize_request(repo: &Repo, id: RecordId) -> Result<AuthorizationResult> {
    let store = Store::open(repo, NAMESPACE)?;
    authorize_decision(&DecisionHistory::find_any(&store, &id.to_string())?, Clock::get_global().now())
}

/// Checks whether `decision` authorizes a push at `now`. A push does not wait for its own request, so the age of the
/// Allow is also limited, on whichever of `now` and the system clock is stricter.
pub fn authorize_push(decision: &DecisionHistory<'_>, now: Timestamp) -> Result<AuthorizationResult> {
    let system_time = Timestamp::from_system_clock();
    Ok(authorize_decision(decision, now)?.and_then(|authorization| {
        validate_allow_age(authorization.allowed_at, now, system_time)?;
        Ok(authorization)
    }))
}

/// Checks whether `decision` authorizes its subject at `now`.
pub(super) fn authorize_decision(decision: &DecisionHistory<'_>, now: Timestamp) -> Result<AuthorizationResult> {
    if !decision.request.is_trusted() {
        return Ok(Err(RejectionReason::RequesterUntrusted));
    }
    let state = decision.get_state(now);
    if state != RequestState::Allowed {
        return Ok(Err(RejectionReason::NotAllowed(state)));
    }
    decision.read_verified_request()?;
    let valid_allows =
        decision.iter_valid_answers().filter(|(entry, answer)| **answer == ALLOW && entry.is_trusted_at(now));
    Ok(match valid_allows.map(|(entry, _)| entry.created_at()).max() {
        Some(allowed_at) => Ok(Authorization { request_id: decision.request.id(), allowed_at }),
        None => Err(RejectionReason::ApproverRetired),
    })
}

fn validate_allow_age(allowed_at: Timestamp, now: Timestamp, system_time: Timestamp) -> Result<(), RejectionReason> {
    let age = now.max(system_time).duration_since(allowed_at);
    if age > MAX_PUSH_ALLOW_AGE {
        return Err(RejectionReason::AllowTooOld { age });
    }
    let skew = allowed_at.duration_since(now.min(system_time));
    if skew > MAX_CLOCK_SKEW {
        return Err(RejectionReason::AllowPostdated { skew });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allow_age_is_limited_on_both_clocks() {
        let start_time = Timestamp::parse("2027-01-02T17:00:00.000Z").unwrap();
        let allowed_at = start_time.saturating_add(MAX_CLOCK_SKEW * 2);
        let age = MAX_PUSH_ALLOW_AGE + Duration::from_secs(1);
        let skew = MAX_CLOCK_SKEW * 2;
        for (time, expected_result) in [
            (allowed_at.saturating_add(MAX_PUSH_ALLOW_AGE), Ok(())),
            (allowed_at.saturating_add(age), Err(RejectionReason::AllowTooOld { age })),
            (start_time.saturating_add(MAX_CLOCK_SKEW), Ok(())),
            (start_time, Err(RejectionReason::AllowPostdated { skew })),
        ] {
            assert_eq!(validate_allow_age(allowed_at, time, allowed_at), expected_result);
            assert_eq!(validate_allow_age(allowed_at, allowed_at, time), expected_result);
        }
    }
}
