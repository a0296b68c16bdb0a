//! Signs the phone's answers on one thread per repository, so that a slow remote delays only its own repository.

use std::sync::mpsc::{self, Sender};
use std::thread::Scope;

use crate::frontend::inbox::service::InboxService;
use crate::frontend::inbox::snapshot::InboxItem;
use crate::ops::decision::RequestState;
use crate::record::Answer;

pub struct AnswerResult {
    /// The request as it was before the answer.
    pub item: InboxItem,
    /// The request's state after the answer, or the reason why nothing was stored.
    pub state: Result<RequestState, String>,
}

pub struct AnswerQueue {
    /// The sender of each worker thread, by repository index.
    senders: Vec<Sender<(InboxItem, Answer)>>,
}

impl AnswerQueue {
    /// Spawns one worker thread per repository. `on_result` is called once for each answer, on that repository's
    /// thread.
    pub fn spawn_workers<'s>(
        scope: &'s Scope<'s, '_>,
        service: &'s InboxService,
        on_result: impl Fn(AnswerResult) + Clone + Send + 's,
    ) -> Self {
        let mut senders = Vec::new();
        for _ in &service.repositories {
            let (sender, receiver) = mpsc::channel::<(InboxItem, Answer)>();
            let on_result = on_result.clone();
            scope.spawn(move || {
                for (item, answer) in receiver {
                    let state = service.submit_answer(&item, answer, None, "the phone");
                    on_result(AnswerResult { item, state });
                }
            });
            senders.push(sender);
        }
        Self { senders }
    }

    pub fn enqueue_answer(&self, item: &InboxItem, answer: Answer) {
        self.senders[item.repository_index].send((item.clone(), answer)).expect("the worker outlives its sender");
    }
}
