//! Leader election on a Lease that client-go programs can share.
//!
//! Clocks are never compared. A leader acts for `renew_deadline` from when it *sent* its last confirmed write.
//! A candidate waits for the longer `lease_duration` from when it first *saw* that write, which is later.

mod lease;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, info, warn};

use self::lease::{Api, Lease, Record};
use super::gate::with_causes;
use super::lock::Lock;
use crate::runtime::host::{Clock, Host, LeaseThread};

/// A candidate waits between one retry period and this many, so that candidates fall out of step.
pub const JITTER: f64 = 1.2;

/// Keeps these draws apart from the rest of the program's, which have the same seed.
const RANDOM_STREAM: u64 = u64::from_be_bytes(*b"election");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub namespace: String,
    pub name: String,
    pub lease_duration: Duration,
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("lost the leader Lease")]
pub struct LeaseLost;

/// Runs `work` while holding the Lease, or at once if there are no `settings`.
///
/// `work` must end by itself on `host.shutdown`; the Lease is renewed until it has, and then released. If the
/// Lease is lost, `work` is dropped. `None` means that shutdown came first and `work` never started.
pub async fn lead<T>(
    host: &Host,
    settings: Option<&Settings>,
    work: impl Future<Output = T>,
) -> Result<Option<T>, LeaseLost> {
    let Some(settings) = settings else {
        let _leading = Leading::start(host);
        return Ok(Some(work.await));
    };
    let LeaseThread { runtime, kube } = host
        .lease_thread
        .clone()
        .unwrap_or_else(|| LeaseThread { runtime: Handle::current(), kube: host.kube.clone() });
    let mut elector = Elector::new(host, kube, settings);
    let Some(sent) = host.shutdown.run_until_cancelled(elector.acquire()).await else {
        elector.release().await;
        return Ok(None);
    };
    let leading = Leading::start(host);
    let (deadline, done) = (Arc::new(Lock::new(sent + settings.renew_deadline)), CancellationToken::new());
    let mut renewing =
        AbortOnDropHandle::new(runtime.spawn(elector.hold(sent, deadline.clone(), done.clone())));
    let value = tokio::select! { biased;
        _ = &mut renewing => return Err(LeaseLost),
        value = until(&deadline, work) => value?,
    };
    drop(leading);
    done.cancel();
    let _ = renewing.await;
    Ok(Some(value))
}

/// Runs `work`, unless `deadline` has passed. Requests leave only after `work` has yielded, so this also holds back
/// those of a computation that outlasted the Lease.
async fn until<T>(deadline: &Lock<Instant>, work: impl Future<Output = T>) -> Result<T, LeaseLost> {
    let mut work = pin!(work);
    poll_fn(|context| {
        let polled = work.as_mut().poll(context);
        if Instant::now() > *deadline.lock() { Poll::Ready(Err(LeaseLost)) } else { polled.map(Ok) }
    })
    .await
}

/// Holds the leader gauge at 1.
struct Leading<'a>(&'a Host);

impl<'a> Leading<'a> {
    fn start(host: &'a Host) -> Self {
        host.metrics.set_leader(true);
        Self(host)
    }
}

impl Drop for Leading<'_> {
    fn drop(&mut self) {
        self.0.metrics.set_leader(false);
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it is held by {0}")]
    Held(String),
    #[error("it changed during the write")]
    Stale,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("{}", with_causes(.0))]
    Request(kube::Error),
}

struct Elector {
    clock: Clock,
    settings: Settings,
    api: Api,
    identity: String,
    random: ChaCha8Rng,
    /// The Lease as last read or written, if it existed.
    lease: Option<Lease>,
    /// The last record read, and when it was first seen. It outlives a deleted Lease, as its holder does.
    observed: Option<(Record, Instant)>,
    /// Whether a claim was ever sent, answered or not.
    claimed: bool,
}

impl Elector {
    fn new(host: &Host, kube: kube::Client, settings: &Settings) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(host.seed);
        random.set_stream(RANDOM_STREAM);
        let identity =
            format!("{}_{}", host.hostname, uuid::Builder::from_random_bytes(random.random()).as_uuid());
        let api = Api::new(kube, &settings.namespace, &settings.name);
        let (clock, settings) = (host.clock.clone(), settings.clone());
        Self { clock, settings, api, identity, random, lease: None, observed: None, claimed: false }
    }

    /// Waits for the Lease, and returns when the write that won it was sent.
    async fn acquire(&mut self) -> Instant {
        let Settings { namespace, name, retry_period, .. } = self.settings.clone();
        info!(lease = %format_args!("{namespace}/{name}"), identity = self.identity, "waiting for the Lease");
        loop {
            match self.read_and_claim().await {
                Ok(sent) => {
                    info!("acquired the Lease");
                    return sent;
                }
                Err(reason @ (Failure::Held(_) | Failure::Stale)) => {
                    debug!(%reason, "still waiting for the Lease")
                }
                Err(error) => warn!(%error, "cannot acquire the Lease"),
            }
            sleep(retry_period.mul_f64(self.random.random_range(1.0..JITTER))).await;
        }
    }

    /// Ends when the Lease is lost, or has been released after `done`. Each renewal moves `deadline`.
    async fn hold(mut self, sent: Instant, deadline: Arc<Lock<Instant>>, done: CancellationToken) {
        if done.run_until_cancelled(self.keep(sent, &deadline)).await.is_none() {
            self.release().await;
        }
    }

    /// Renews the Lease for as long as that works.
    async fn keep(&mut self, mut sent: Instant, deadline: &Lock<Instant>) -> LeaseLost {
        loop {
            *deadline.lock() = sent + self.settings.renew_deadline;
            match timeout_at(sent + self.settings.renew_deadline, self.renew(sent)).await {
                Ok(Ok(renewed)) => sent = renewed,
                Ok(Err(lost)) => {
                    *deadline.lock() = sent;
                    return lost;
                }
                Err(_) => {
                    warn!("the Lease was not renewed before the deadline");
                    return LeaseLost;
                }
            }
        }
    }

    async fn renew(&mut self, mut last_try: Instant) -> Result<Instant, LeaseLost> {
        loop {
            sleep_until(last_try + self.settings.retry_period).await;
            last_try = Instant::now();
            let result = match self.claim().await {
                // The usual cause is a write of our own whose reply was lost.
                Err(Failure::Stale) => self.read_and_claim().await,
                result => result,
            };
            match result {
                Ok(sent) => return Ok(sent),
                Err(Failure::Held(holder)) => {
                    warn!(holder, "another replica has taken the Lease");
                    return Err(LeaseLost);
                }
                Err(error) => warn!(%error, "cannot renew the Lease"),
            }
        }
    }

    /// Saves the next leader its wait. If this fails, the Lease expires instead.
    async fn release(&mut self) {
        if !self.claimed {
            return;
        }
        match timeout(self.request_timeout(), self.vacate()).await.unwrap_or(Err(Failure::TimedOut)) {
            Ok(()) => info!("no longer holding the Lease"),
            Err(error) => warn!(%error, "cannot release the Lease"),
        }
    }

    async fn vacate(&mut self) -> Result<(), Failure> {
        loop {
            self.read().await?;
            let Some(mut spec) = self.record().filter(|spec| self.is_ours(spec)) else { return Ok(()) };
            spec.holder_identity = Some(String::new());
            spec.lease_duration_seconds = Some(1);
            match self.write(&spec).await {
                // A renewal that was still on its way got there first.
                Err(Failure::Stale) => {}
                result => return result,
            }
        }
    }

    async fn read_and_claim(&mut self) -> Result<Instant, Failure> {
        self.read().await?;
        match self.rival() {
            Some(holder) => Err(Failure::Held(holder.to_owned())),
            None => self.claim().await,
        }
    }

    /// Another holder whose time is not up.
    fn rival(&self) -> Option<&str> {
        let (spec, since) = self.observed.as_ref().filter(|(spec, _)| !self.is_ours(spec))?;
        let stated = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let duration = stated.map_or(self.settings.lease_duration, Duration::from_secs);
        spec.holder_identity.as_deref().filter(|holder| !holder.is_empty() && since.elapsed() < duration)
    }

    fn is_ours(&self, spec: &Record) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    /// Writes this replica in as the holder, and returns when the request was sent.
    async fn claim(&mut self) -> Result<Instant, Failure> {
        let now = format!("{:.6}", self.clock.now());
        let mut spec = self.record().unwrap_or_default();
        if !self.is_ours(&spec) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.lease_duration_seconds = Some(self.settings.lease_duration.as_secs_f64().ceil() as i32);
        spec.renew_time = Some(now);
        self.claimed = true;
        let sent = Instant::now();
        self.write(&spec).await.map(|()| sent)
    }

    async fn read(&mut self) -> Result<(), Failure> {
        self.lease = self.answer(self.api.read()).await?;
        if let Some(spec) = self.record()
            && self.observed.as_ref().is_none_or(|(known, _)| *known != spec)
        {
            self.observed = Some((spec, Instant::now()));
        }
        Ok(())
    }

    fn record(&self) -> Option<Record> {
        self.lease.as_ref().map(|lease| lease.spec.clone())
    }

    /// Every write is conditional, so one that arrives late cannot undo a newer one.
    async fn write(&mut self, spec: &Record) -> Result<(), Failure> {
        match self.answer(self.api.write(self.lease.as_ref(), spec)).await {
            Ok(written) => {
                self.lease = Some(written);
                Ok(())
            }
            // A 404 to a create means that the namespace is missing, which is worth a warning.
            Err(Failure::Request(kube::Error::Api(status)))
                if status.code == 409 || (status.code == 404 && self.lease.is_some()) =>
            {
                Err(Failure::Stale)
            }
            Err(failure) => Err(failure),
        }
    }

    async fn answer<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        timeout(self.request_timeout(), request)
            .await
            .map_err(|_| Failure::TimedOut)?
            .map_err(Failure::Request)
    }

    /// Leaves time for a second try after a request that hangs.
    fn request_timeout(&self) -> Duration {
        self.settings.renew_deadline / 2
    }
}

#[cfg(test)]
mod tests;
