//! Which faults are armed, and which of them a request meets.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::Method;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;

use super::{Api, Effect, Fault, Trigger, WatchEffect};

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
}

struct Armed {
    id: FaultId,
    /// `skip` and `times` count down.
    fault: Fault,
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
        let state = State { rng, armed: Vec::new(), next_id: 0, fired: BTreeSet::new(), held: 0 };
        Self { state: Arc::new(Mutex::new(state)), changed: Arc::default() }
    }

    pub fn arm(&self, fault: Fault) -> FaultId {
        let mut state = self.lock();
        let id = FaultId(state.next_id);
        state.next_id += 1;
        state.armed.push(Armed { id, fault });
        self.changed.notify_waiters();
        id
    }

    /// Disarms everything. Lagging watches catch up at once; a late request still arrives when it is due.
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

    /// A request meets at most one fault: the first armed that fires.
    pub(super) fn meet_request(&self, api: Api, method: &Method, path: &str) -> Option<Effect> {
        let State { armed, rng, fired, held, .. } = &mut *self.lock();
        for armed in armed.iter_mut().filter(|armed| armed.fault.api == api) {
            let Trigger::Request { pattern, effect } = &armed.fault.trigger else { continue };
            let effect = *effect;
            if pattern.matches(method, path) && armed.fires(rng) {
                fired.insert(armed.id);
                *held += usize::from(matches!(effect, Effect::Late(_)));
                return Some(effect);
            }
        }
        None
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
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
