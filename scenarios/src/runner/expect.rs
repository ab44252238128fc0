//! `expect` steps, and the waiting that all assertions share.

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::Halt;
use super::world::World;
use crate::format;
use crate::journal::{Event, Journal, Request, Subscription, Tap};
use crate::model::checks::STEP;
use crate::model::duration::Human;
use crate::model::{
    Api, Count, DEFAULT_NAMESPACE, EventType, Expect, Expectation, ObjectRef, RequestPattern, Scenario, Step,
    Timing, Violation, listed, text,
};

/// How many near misses a failure shows.
const SHOWN: usize = 3;

/// What steps look back on. It is kept only for a scenario that has such a step.
pub struct Lookback {
    /// The controller's, without their bodies.
    requests: Option<Subscription<Tap<Request>>>,
    lines: Option<Subscription<Tap<String>>>,
}

impl Lookback {
    pub fn new(scenario: &Scenario, journal: &Journal) -> Self {
        let expects = |is_it: fn(&Expectation) -> bool| {
            scenario.steps.iter().any(|step| matches!(step, Step::Expect(expect) if is_it(&expect.what)))
        };
        let requests = || {
            journal.tap(|entry| {
                entry
                    .request()
                    .filter(|own| own.is_from_controller())
                    .map(|own| Request { body: Bytes::new(), ..own.clone() })
            })
        };
        let lines = || {
            journal
                .tap(|entry| if let Event::Log(_, line) = &entry.event { Some(line.clone()) } else { None })
        };
        Self {
            requests: expects(|what| matches!(what, Expectation::Requests { .. })).then(requests),
            lines: expects(|what| matches!(what, Expectation::Log(_))).then(lines),
        }
    }
}

impl World<'_> {
    /// Looks at each change until `look` succeeds, and then for as long as `timing` holds it to that.
    pub async fn until<T>(
        &self,
        timing: Timing,
        look: impl AsyncFn() -> Result<Result<T, Violation>, Halt>,
    ) -> Result<T, Halt> {
        let mut end = Instant::now() + timing.within.unwrap_or(self.pace.within);
        let mut held: Option<(T, Instant)> = None;
        loop {
            let changed = self.journal.changed();
            match (look().await?, &held) {
                (Ok(found), None) => {
                    end = Instant::now() + timing.hold.unwrap_or_default();
                    held = Some((found, Instant::now()));
                }
                (Err(mut violation), Some((_, since))) => {
                    violation.found =
                        format!("it held for {}, then: {}", Human(since.elapsed()), violation.found);
                    return Err(violation.into());
                }
                (Err(violation), None) if Instant::now() >= end => return Err(violation.into()),
                _ => {}
            }
            if let Some((found, _)) = held.take_if(|_| Instant::now() >= end) {
                return Ok(found);
            }
            tokio::select! { biased;
                () = changed => {}
                () = sleep_until(end.min(Instant::now() + self.pace.tick)) => {}
            }
        }
    }

    pub fn save(&self, name: Option<&String>, value: Value) {
        name.into_iter().for_each(|name| self.memory.borrow_mut().variables.set(name, value.clone()));
    }

    pub async fn expect(&self, Expect { what, timing, save }: &Expect) -> Result<(), Halt> {
        if let Expectation::Requests { api, request, since, count } = what {
            return Ok(self.count_requests(*api, request, since.as_ref(), *count)?);
        }
        let look = async || {
            Ok(match what {
                Expectation::Object { object, matches } => self.find_object(object, Some(matches)).await?,
                Expectation::Absent(object) => self.find_object(object, None).await?,
                Expectation::Cloud { collection, matches, count } => {
                    self.find_resources(collection, matches, *count)
                }
                Expectation::Event { object, kind, reason, message } => {
                    self.find_event(object, *kind, reason.as_deref(), message.as_deref())
                }
                Expectation::Log(wanted) => self.find_log(wanted),
                Expectation::Requests { .. } => Ok(Value::Null),
            })
        };
        let found = self.until(*timing, look).await?;
        self.save(save.as_ref(), found);
        Ok(())
    }

    /// Without a pattern, the object is to be absent.
    async fn find_object(
        &self,
        object: &ObjectRef,
        pattern: Option<&Value>,
    ) -> Result<Result<Value, Violation>, Halt> {
        let client = &self.cluster.editor.client;
        let (expected, found) = match (client.get(&client.path_of(object).await?).await?, pattern) {
            (None, None) => return Ok(Ok(Value::Null)),
            (None, Some(_)) => (format!("{object} exists"), "it does not".into()),
            (Some(live), None) => (format!("{object} is absent"), format!("it has {}", live["metadata"])),
            (Some(live), Some(pattern)) => match format::matches(pattern, &live) {
                Ok(()) => return Ok(Ok(live)),
                Err(mismatch) => (format!("{object} matches {pattern}"), mismatch.to_string()),
            },
        };
        Ok(Err(Violation::new(STEP, expected, found).about(&object.name)))
    }

    fn find_resources(&self, collection: &str, pattern: &Value, count: Count) -> Result<Value, Violation> {
        let (mut matching, mut misses) = (Vec::new(), Vec::new());
        for resource in self.cloud.fake.list(collection) {
            match format::matches(pattern, &resource) {
                Ok(()) => matching.push(resource),
                Err(mismatch) => misses.push(mismatch),
            }
        }
        if count.allows(matching.len()) {
            return Ok(matching.into_iter().next().unwrap_or_default());
        }
        let mut found = format!("{} of {}", matching.len(), matching.len() + misses.len());
        found.extend(misses.iter().take(SHOWN).map(|mismatch| format!("; one differs: {mismatch}")));
        Err(Violation::new(STEP, format_args!("{count} of the {collection} to match {pattern}"), found)
            .about(collection))
    }

    fn find_event(
        &self,
        object: &ObjectRef,
        kind: Option<EventType>,
        reason: Option<&str>,
        message: Option<&str>,
    ) -> Result<Value, Violation> {
        self.journal.view(|view| {
            let namespace = object.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
            let live = view.all_objects().find(|(kind, live)| {
                kind.eq_ignore_ascii_case(&object.kind)
                    && is_named(&live["metadata"], namespace, &object.name)
            });
            // An Event about an earlier namesake says nothing about the object that is there now.
            let is_about = |involved: &Value| {
                text(&involved["kind"]).eq_ignore_ascii_case(&object.kind)
                    && is_named(involved, namespace, &object.name)
                    && live.is_none_or(|(_, live)| {
                        involved["uid"].is_null() || involved["uid"] == live["metadata"]["uid"]
                    })
            };
            let events: Vec<_> =
                view.objects("Event").filter(|event| is_about(&event["involvedObject"])).collect();
            let wanted = events.iter().find(|event| {
                kind.is_none_or(|kind| event["type"] == kind.to_string())
                    && reason.is_none_or(|reason| event["reason"] == reason)
                    && message.is_none_or(|message| text(&event["message"]).contains(message))
            });
            wanted.map(|event| Value::clone(event)).ok_or_else(|| {
                let mut like = json!({});
                json_patch::merge(
                    &mut like,
                    &json!({ "type": kind.map(|k| k.to_string()), "reason": reason, "message": message }),
                );
                let shown = events.iter().rev().take(2 * SHOWN).rev();
                let shown = shown.map(|event| {
                    format!("{} {} {}", text(&event["type"]), text(&event["reason"]), event["message"])
                });
                Violation::new(STEP, format_args!("an Event on {object} like {like}"), listed(shown))
                    .about(&object.name)
            })
        })
    }

    fn find_log(&self, wanted: &str) -> Result<Value, Violation> {
        match self
            .lookback
            .lines
            .iter()
            .any(|lines| lines.lock().picked.iter().any(|line| line.contains(wanted)))
        {
            true => Ok(Value::Null),
            false => {
                Err(Violation::new(STEP, format_args!("the controller logs {wanted:?}"), "no such line"))
            }
        }
    }

    fn count_requests(
        &self,
        api: Api,
        pattern: &RequestPattern,
        since: Option<&String>,
        count: Count,
    ) -> Result<(), Violation> {
        let first = since.and_then(|mark| self.memory.borrow().marks.get(mark).copied()).unwrap_or(0);
        let sent = self.lookback.requests.as_ref().map(|own| own.lock());
        let sent = sent.as_ref().map_or(&[][..], |sent| &sent.picked);
        let sent = sent[sent.partition_point(|own| own.seq < first)..].iter();
        let paths =
            Vec::from_iter(sent.filter(|own| own.api == api && pattern.matches(&own.method, own.uri.path())));
        if count.allows(paths.len()) {
            return Ok(());
        }
        let since = since.map(|mark| format!(" since {mark}")).unwrap_or_default();
        let violation = Violation::new(STEP, format_args!("{count} of {pattern}{since}"), paths.len());
        Err(paths.iter().rev().take(SHOWN).fold(violation, Violation::about))
    }
}

fn is_named(metadata: &Value, namespace: &str, name: &str) -> bool {
    metadata["name"] == name
        && metadata["namespace"].as_str().is_none_or(|own| own.is_empty() || own == namespace)
}
