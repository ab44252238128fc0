//! As much of Kubernetes' protobuf encoding as the fault layer needs: the envelope, metadata, `Status` and watch frames.

use bytes::{BufMut, Bytes};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use crate::model::protobuf::{DELIMITED, MAGIC, MEDIA_TYPE, VARINT, field};
use crate::model::rest;

const FRAME_HEADER_BYTES: usize = 4;

pub(super) fn is_content_of(headers: &HeaderMap) -> bool {
    rest::header(headers, header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with(MEDIA_TYPE))
}

/// Parameters such as `as=PartialObjectMetadata` stay. client-go decodes a reply by its type, whatever it asked for.
pub(super) fn accept_json_instead(headers: &mut HeaderMap) {
    let asked = rest::header(headers, header::ACCEPT).filter(|it| it.len() >= MEDIA_TYPE.len());
    let accept = asked.map(|it| it.replace(MEDIA_TYPE, "application/json"));
    if let Some(accept) = accept.and_then(|accept| HeaderValue::try_from(accept).ok()) {
        headers.insert(header::ACCEPT, accept);
    }
}

/// A protobuf body as JSON that says which object it is, or what a `Status` says. Any other body stays as it is.
pub(super) fn legible(body: &Bytes) -> Bytes {
    outline(body).map_or_else(|| body.clone(), |outline| outline.to_string().into())
}

fn outline(body: &[u8]) -> Option<Value> {
    let envelope = body.strip_prefix(MAGIC)?;
    let (type_meta, object) = (field(envelope, 1)?, field(envelope, 2).unwrap_or_default());
    let mut outline = texts(type_meta, &[(1, "apiVersion"), (2, "kind")]);
    if outline["kind"] == "Status" {
        outline["message"] = texts(object, &[(3, "message")])["message"].take();
    } else if let Some(metadata) = field(object, 1) {
        outline["metadata"] =
            texts(metadata, &[(1, "name"), (3, "namespace"), (5, "uid"), (6, "resourceVersion")]);
    }
    outline["encoding"] = "protobuf".into();
    Some(outline)
}

fn texts(message: &[u8], names: &[(u64, &str)]) -> Value {
    let mut found = json!({});
    for (number, name) in names {
        if let Some(text) = field(message, *number).filter(|text| !text.is_empty()) {
            found[name] = String::from_utf8_lossy(text).into();
        }
    }
    found
}

/// The length of the watch frame that `stream` starts with, once all of it is there.
pub(super) fn frame_length(stream: &[u8]) -> Option<usize> {
    let (header, rest) = stream.split_first_chunk::<FRAME_HEADER_BYTES>()?;
    let length = usize::try_from(u32::from_be_bytes(*header)).ok()?;
    (rest.len() >= length).then(|| FRAME_HEADER_BYTES + length)
}

/// The frame of an `ERROR` event.
pub(super) fn error_frame(code: StatusCode, reason: &str, message: &str) -> Bytes {
    let mut status = fields(&[(2, b"Failure"), (3, message.as_bytes()), (4, reason.as_bytes())]);
    put_varint(&mut status, 6 << 3 | VARINT);
    put_varint(&mut status, code.as_u16().into());
    let envelope = fields(&[(1, &fields(&[(1, b"v1"), (2, b"Status")])), (2, &status)]);
    let event = fields(&[(1, b"ERROR"), (2, &fields(&[(1, &[MAGIC, &envelope].concat())]))]);
    let mut frame = Vec::new();
    frame.put_uint(event.len() as u64, FRAME_HEADER_BYTES);
    frame.extend(event);
    frame.into()
}

fn fields(fields: &[(u64, &[u8])]) -> Vec<u8> {
    let mut message = Vec::new();
    for (number, content) in fields {
        put_varint(&mut message, number << 3 | DELIMITED);
        put_varint(&mut message, content.len() as u64);
        message.extend(*content);
    }
    message
}

fn put_varint(message: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        message.push(value as u8 | 0x80);
        value >>= 7;
    }
    message.push(value as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enveloped(kind: &str, object: &[u8]) -> Vec<u8> {
        [MAGIC, &fields(&[(1, &fields(&[(1, b"v1"), (2, kind.as_bytes())])), (2, object)])].concat()
    }

    #[test]
    fn an_outline_names_the_object_and_a_cut_body_has_none() {
        let long_name = "n".repeat(200);
        let metadata = fields(&[(1, long_name.as_bytes()), (2, b""), (3, b"shop"), (5, b""), (6, b"41")]);
        let body = enveloped("Service", &fields(&[(1, &metadata), (2, b"spec")]));
        let metadata = json!({ "name": long_name, "namespace": "shop", "resourceVersion": "41" });
        assert_eq!(
            outline(&body),
            Some(
                json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "encoding": "protobuf" })
            )
        );
        for end in 0..body.len() {
            assert!(outline(&body[..end]).is_none_or(|outline| outline["metadata"].is_null()), "{end}");
        }
    }

    #[test]
    fn an_outline_of_a_status_has_its_message() {
        let body = enveloped("Status", &fields(&[(1, b""), (2, b"Failure"), (3, b"no access")]));
        assert_eq!(outline(&body).unwrap()["message"], "no access");
    }
}
