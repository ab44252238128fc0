//! Which faults are armed, and which of them a request meets.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Uri};
use parking_lot::{Mutex, MutexGuard};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::distort::{self, Replies};
use super::watch::Watch;
use super::{Api, Distortion, Effect, Fault, Trigger, WatchEffect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultId(u64);

/// The faults of one process, shared by all of its links and all of its starts.
#[derive(Clone)]
pub struct Faults {
    state: Arc<Mutex<State>>,
    /// Wakes open watches when a fault is armed or healed.
    pub(super) changed: Arc<Notify>,
}

struct State {
    rng: ChaCha8Rng,
    armed: Vec<Armed>,
    next_id: u64,
    fired: BTreeSet<FaultId>,
    held: usize,
    replies: Replies,
}

struct Armed {
    id: FaultId,
    /// `skip` and `times` count down.
    fault: Fault,
    /// When the rate limit that it last imposed ends.
    limited_until: Option<Instant>,
}

impl Armed {
    fn fires(&mut self, rng: &mut ChaCha8Rng) -> bool {
        let fault = &mut self.fault;
        if fault.times == Some(0) {
            return false;
        }
        if fault.skip > 0 {
            fault.skip -= 1;
            return false;
        }
        if fault.chance.is_some_and(|chance| rng.random::<f64>() >= chance) {
            return false;
        }
        fault.times = fault.times.map(|times| times - 1);
        true
    }
}

impl Faults {
    pub fn new(seed: u64) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        let state = State {
            rng,
            armed: Vec::new(),
            next_id: 0,
            fired: BTreeSet::new(),
            held: 0,
            replies: Replies::default(),
        };
        Self { state: Arc::new(Mutex::new(state)), changed: Arc::default() }
    }

    pub fn arm(&self, fault: Fault) -> FaultId {
        let mut state = self.lock();
        let id = FaultId(state.next_id);
        state.next_id += 1;
        state.armed.push(Armed { id, fault, limited_until: None });
        self.changed.notify_waiters();
        id
    }

    /// Disarms everything. Lagging watches catch up at once, and silent ones are reset. A late request still arrives
    /// when it is due.
    pub fn heal(&self) {
        self.lock().armed.clear();
        self.changed.notify_waiters();
    }

    pub fn has_fired(&self, id: FaultId) -> bool {
        self.lock().fired.contains(&id)
    }

    /// Whether a late request has yet to arrive.
    pub fn holds_a_request(&self) -> bool {
        self.lock().held > 0
    }

    /// Whether a watch may be behind for as long as nobody heals, so that its process only looks idle.
    pub fn may_hold_back_events(&self) -> bool {
        let State { armed, fired, .. } = &*self.lock();
        armed.iter().filter(|armed| fired.contains(&armed.id)).any(|armed| {
            matches!(
                armed.fault.trigger,
                Trigger::Watch { effect: WatchEffect::Lag(_) | WatchEffect::Silent, .. }
            )
        })
    }

    /// A request meets at most one fault: the first armed that fires. A rate limit comes with the time that is left.
    pub(super) fn meet_request(&self, api: Api, request: &Parts) -> Option<Effect> {
        let Parts { method, uri, .. } = request;
        let State { armed, rng, fired, held, replies, .. } = &mut *self.lock();
        for armed in armed.iter_mut().filter(|armed| armed.fault.api == api) {
            let Trigger::Request { pattern, effect } = &armed.fault.trigger else { continue };
            let effect = *effect;
            let applies = match effect {
                Effect::Distort(Distortion::Stale) => {
                    method == Method::GET && replies.last(api, uri).is_some()
                }
                Effect::Distort(_) => method == Method::GET && Watch::asked_by(api, request).is_none(),
                _ => true,
            };
            if !applies || !pattern.matches(method, uri.path()) {
                continue;
            }
            if let Some(end) = armed.limited_until.filter(|end| *end > Instant::now()) {
                return Some(Effect::RateLimit(end - Instant::now()));
            }
            if armed.fires(rng) {
                if let Effect::RateLimit(by) = effect {
                    armed.limited_until = Some(Instant::now() + by);
                }
                fired.insert(armed.id);
                *held += usize::from(matches!(effect, Effect::Late(_)));
                return Some(effect);
            }
        }
        None
    }

    /// For new credentials: no cache answers one account with another's reply.
    pub fn forget_replies(&self) {
        self.lock().replies = Replies::default();
    }

    /// What the process gets in place of `body`, the reply to a read that succeeded.
    pub(super) fn reply_to_read(&self, api: Api, uri: &Uri, body: Bytes, effect: Option<Effect>) -> Bytes {
        let State { replies, rng, .. } = &mut *self.lock();
        let untrue = match effect {
            Some(Effect::Distort(Distortion::Stale)) => replies.last(api, uri).cloned(),
            Some(Effect::Distort(other)) => {
                distort::rewrite(&body, other, |count| rng.random_range(0..count))
            }
            _ => {
                replies.keep(api, uri, &body);
                None
            }
        };
        untrue.unwrap_or(body)
    }

    pub(super) fn late_request_arrived(&self) {
        self.lock().held -= 1;
    }

    /// The next fault that fires on a watch, among those armed after `met`, the last one it was shown.
    pub(super) fn meet_watch(
        &self,
        watched: &str,
        met: &mut Option<FaultId>,
    ) -> Option<(FaultId, WatchEffect)> {
        let State { armed, rng, fired, .. } = &mut *self.lock();
        for armed in armed {
            if Some(armed.id) <= *met {
                continue;
            }
            *met = Some(armed.id);
            let Trigger::Watch { resource, effect } = &armed.fault.trigger else { continue };
            let effect = *effect;
            if resource == watched && armed.fires(rng) {
                fired.insert(armed.id);
                return Some((armed.id, effect));
            }
        }
        None
    }

    pub(super) fn is_armed(&self, id: FaultId) -> bool {
        self.lock().armed.iter().any(|armed| armed.id == id)
    }

    pub(super) fn draw_millis(&self, choices: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.lock().rng.random_range(choices))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}
