//! The forms that names and addresses must take.

use std::fmt::Display;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;

pub const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

pub struct Form {
    test: fn(&str) -> bool,
    description: &'static str,
}

impl Form {
    pub fn accepts(&self, text: &str) -> bool {
        (self.test)(text)
    }

    /// Objects to a value that is set and not of this form.
    pub fn check(&self, field: impl Display, value: &Value, causes: &mut Causes) {
        if let Some(text) = value.as_str() {
            self.check_text(field, text, causes);
        }
    }

    pub fn check_text(&self, field: impl Display, text: &str, causes: &mut Causes) {
        if !self.accepts(text) {
            causes.invalid(field, &text.into(), format_args!("must be {}", self.description));
        }
    }
}

pub const DNS_LABEL: Form = Form {
    test: |text| text.len() <= 63 && is_label(text),
    description: "a lowercase RFC 1123 label: at most 63 letters, digits and inner '-'",
};

pub const DNS_1035_LABEL: Form = Form {
    test: |text| DNS_LABEL.accepts(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
    description: "a DNS-1035 label: at most 63 lowercase letters, digits and inner '-', starting with a letter",
};

pub const DNS_SUBDOMAIN: Form = Form {
    test: |text| text.len() <= 253 && text.split('.').all(is_label),
    description: "a lowercase RFC 1123 subdomain: at most 253 letters, digits and inner '-' or '.'",
};

pub const PATH_SEGMENT: Form = Form {
    test: |text| text != "." && text != ".." && !text.contains(['/', '%']),
    description: "usable in a path: not '.' or '..', and without '/' or '%'",
};

pub const QUALIFIED_NAME: Form = Form {
    test: |text| match text.split_once('/') {
        Some((prefix, name)) => DNS_SUBDOMAIN.accepts(prefix) && is_name(name),
        None => is_name(text),
    },
    description: "a qualified name: an optional DNS subdomain and '/', then at most 63 letters, digits and inner '-', '_' or '.'",
};

pub const LABEL_VALUE: Form = Form {
    test: |text| text.is_empty() || is_name(text),
    description: "empty, or at most 63 letters, digits and inner '-', '_' or '.'",
};

pub const PORT_NAME: Form = Form {
    test: |text| {
        text.len() <= 15
            && is_label(text)
            && !text.contains("--")
            && text.contains(|c: char| c.is_ascii_lowercase())
    },
    description: "a port name: at most 15 lowercase letters, digits and single inner '-', with a letter among them",
};

pub const DATA_KEY: Form = Form {
    test: |text| {
        (1..=253).contains(&text.len())
            && text != "."
            && !text.starts_with("..")
            && text.chars().all(is_name_char)
    },
    description: "a key of letters, digits, '-', '_' or '.'",
};

pub const IP: Form = Form { test: |text| text.parse::<IpAddr>().is_ok(), description: "a valid IP address" };

pub const ROUTABLE_IP: Form = Form {
    test: |text| match text.parse() {
        Ok(IpAddr::V4(ip)) => !(ip.is_unspecified() || ip.is_loopback() || ip.is_link_local()),
        Ok(IpAddr::V6(ip)) => !(ip.is_unspecified() || ip.is_loopback() || ip.is_unicast_link_local()),
        Err(_) => false,
    },
    description: "a valid IP address that is not unspecified, loopback or link-local",
};

pub const CIDR: Form = Form { test: |text| text.parse::<IpNet>().is_ok(), description: "a valid CIDR value" };

pub fn check_port(field: impl Display, port: &Value, causes: &mut Causes) {
    if !(1..=65535).contains(&port.int()) {
        causes.invalid(field, port, "must be between 1 and 65535, inclusive");
    }
}

pub fn check_labels(field: &str, labels: &Value, causes: &mut Causes) {
    for (key, value) in labels.entries() {
        QUALIFIED_NAME.check_text(field, key, causes);
        LABEL_VALUE.check(field, value, causes);
    }
}

fn is_label(text: &str) -> bool {
    has_alphanumeric_ends(text)
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && has_alphanumeric_ends(text) && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric) && text.ends_with(alphanumeric)
}
