//! Pairs replies with their requests, and tells a push that only repeats the last.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use lbsim_fakecloud::faults::{Effect, Sent};

use super::entry::Purpose;
use super::{Dialect, Request, Start};

/// Where a POST has a token or a permission reviewed.
const REVIEWS: [&str; 2] = ["/apis/authentication.k8s.io/", "/apis/authorization.k8s.io/"];

#[derive(Default)]
pub struct Requests {
    in_flight: BTreeMap<usize, Arc<Request>>,
    /// By subject, the body of the last push.
    pushed: BTreeMap<String, Bytes>,
}

impl Requests {
    pub fn sent(
        &mut self,
        dialect: &dyn Dialect,
        (seq, at): (usize, Duration),
        from: Start,
        sent: Sent<'_>,
    ) -> Arc<Request> {
        let Sent { api, method, uri, body, effect: fault } = sent;
        let is_repeat =
            |subject: &String| self.pushed.insert(subject.clone(), body.clone()).as_ref() == Some(body);
        let repeats = dialect.subject_of_push(&sent).filter(is_repeat);
        let is_question = dialect.is_question(&sent)
            || REVIEWS.iter().any(|prefix| uri.path().starts_with(prefix))
            || uri.query().is_some_and(|query| query.contains("dryRun=All"));
        let may_be_work = !method.is_safe() && repeats.is_none() && !is_question;
        let (method, uri, body, purpose) = (method.clone(), uri.clone(), body.clone(), Purpose::Other);
        let mut request = Request { seq, at, from, api, method, uri, body, fault, repeats, purpose };
        request.purpose = match request.kubernetes_target() {
            Some(_) if request.uri.path().starts_with("/apis/coordination.k8s.io/") => Purpose::Lease,
            Some(("events", _)) => Purpose::Other,
            _ if may_be_work => Purpose::Work,
            _ => Purpose::Other,
        };
        let request = Arc::new(request);
        if !matches!(fault, Some(Effect::LoseRequest | Effect::CrashBefore)) {
            self.in_flight.insert(seq, request.clone());
        }
        request
    }

    pub fn answered(&mut self, seq: usize) -> Option<Arc<Request>> {
        self.in_flight.remove(&seq)
    }

    pub fn forget_pushes_but(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.pushed.retain(|subject, _| is_kept(subject));
    }
}
