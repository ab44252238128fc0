//! The framing of Kubernetes' protobuf encoding.

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
/// What each body starts with.
pub const MAGIC: &[u8] = b"k8s\0";

pub const VARINT: u64 = 0;
pub const DELIMITED: u64 = 2;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The next field's number and content. `None` if it is cut short or has a fixed width, which no Kubernetes field has.
pub fn take_field<'a>(message: &mut &'a [u8]) -> Option<(u64, Content<'a>)> {
    let (key, value) = (take_varint(message)?, take_varint(message)?);
    let content = match key & 7 {
        VARINT => Content::Number(value),
        DELIMITED => Content::Bytes(message.split_off(..usize::try_from(value).ok()?)?),
        _ => return None,
    };
    Some((key >> 3, content))
}

/// The first length-delimited field of that number.
pub fn field(mut message: &[u8], number: u64) -> Option<&[u8]> {
    loop {
        match take_field(&mut message)? {
            (found, Content::Bytes(content)) if found == number => return Some(content),
            _ => {}
        }
    }
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)))
}
