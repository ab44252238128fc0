//! The latest requests to the fake providers. Headers, and so tokens, are not kept.

use std::collections::VecDeque;

use bytes::Bytes;
use http::StatusCode;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde_json::{Value, json};

use crate::faults::{Sent, Witness};

const REQUESTS_MAX: usize = 5_000;
/// For a path or a body.
const TEXT_BYTES_MAX: usize = 4096;

#[derive(Default)]
pub struct RequestLog(Mutex<Log>);

#[derive(Default, Serialize)]
struct Log {
    /// How many older requests are no longer listed.
    dropped: usize,
    requests: VecDeque<Entry>,
}

#[derive(Serialize)]
struct Entry {
    method: String,
    path: String,
    body: String,
    fault: Option<String>,
    /// `None` until the request is answered, and for good if it was lost.
    status: Option<u16>,
}

impl RequestLog {
    pub fn to_json(&self) -> Value {
        json!(*self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock()
    }
}

impl Witness for RequestLog {
    fn sent(&self, request: Sent<'_>) -> usize {
        let mut log = self.lock();
        if log.requests.len() == REQUESTS_MAX {
            log.requests.pop_front();
            log.dropped += 1;
        }
        log.requests.push_back(Entry {
            method: shortened(request.method.as_str().as_bytes()),
            path: shortened(request.uri.path_and_query().map_or("", |path| path.as_str()).as_bytes()),
            body: shortened(request.body),
            fault: request.effect.map(|effect| effect.to_string()),
            status: None,
        });
        log.dropped + log.requests.len() - 1
    }

    fn answered(&self, request: usize, status: StatusCode, _: &Bytes) {
        let mut log = self.lock();
        if let Some(entry) = request.checked_sub(log.dropped).and_then(|index| log.requests.get_mut(index)) {
            entry.status = Some(status.as_u16());
        }
    }
}

fn shortened(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(TEXT_BYTES_MAX)]).into_owned()
}

#[cfg(test)]
mod tests {
    use http::{Method, Uri};

    use super::*;
    use crate::faults::Api;

    #[test]
    fn the_oldest_requests_make_room_and_late_answers_find_their_own() {
        let (log, body) = (RequestLog::default(), Bytes::from(vec![b'x'; TEXT_BYTES_MAX + 1]));
        let uri = Uri::from_static("/v1/servers");
        let send = |_| {
            log.sent(Sent { api: Api::Cloud, method: &Method::GET, uri: &uri, body: &body, effect: None })
        };
        let ids: Vec<_> = (0..REQUESTS_MAX + 2).map(send).collect();
        log.answered(ids[0], StatusCode::OK, &body);
        log.answered(ids[3], StatusCode::CREATED, &body);

        let log = log.lock();
        assert_eq!(
            (log.dropped, log.requests.len(), log.requests[0].body.len()),
            (2, REQUESTS_MAX, TEXT_BYTES_MAX)
        );
        assert_eq!((log.requests[0].status, log.requests[1].status), (None, Some(201)));
    }
}
