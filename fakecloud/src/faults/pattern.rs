//! Patterns that pick requests by method and path, such as `POST /v1/load-balancers/pools/*/members`.

use std::fmt;
use std::str::FromStr;

use http::Method;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestPattern {
    methods: Methods,
    segments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Methods {
    Any,
    Write,
    Only(Method),
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum PatternError {
    #[error("a request is a method and a path, such as `POST /v1/load-balancers`")]
    Shape,
    #[error("`{0}` is not a method; use GET, POST, PUT, PATCH, DELETE, WRITE or ANY")]
    Method(String),
    #[error("the path must start with `/`")]
    Relative,
    #[error("the path must not have a query")]
    Query,
    #[error("`{0}`: `*` and `**` stand for whole segments of the path")]
    PartialStar(String),
}

impl RequestPattern {
    pub fn matches(&self, method: &Method, path: &str) -> bool {
        self.takes(method) && self.fits(path, |wanted, found| wanted == found)
    }

    /// Whether some request to `route`, where `*` is a variable segment, would match.
    pub fn overlaps(&self, method: &Method, route: &str) -> bool {
        self.takes(method) && self.fits(route, |wanted, found| wanted == found || found == "*")
    }

    pub fn may_read(&self) -> bool {
        self.takes(&Method::GET)
    }

    fn takes(&self, method: &Method) -> bool {
        match &self.methods {
            Methods::Any => true,
            Methods::Write => !method.is_safe(),
            Methods::Only(only) => only == method,
        }
    }

    /// Glob matching that only ever backs up to the latest `**`, so no pattern takes exponential time.
    fn fits(&self, path: &str, same: impl Fn(&str, &str) -> bool) -> bool {
        let found: Vec<&str> = segments(path).collect();
        let (mut wanted_at, mut found_at) = (0, 0);
        let mut retry = None;
        while found_at < found.len() {
            match self.segments.get(wanted_at).map(String::as_str) {
                Some("**") => {
                    wanted_at += 1;
                    retry = Some((wanted_at, found_at + 1));
                }
                Some(wanted) if wanted == "*" || same(wanted, found[found_at]) => {
                    wanted_at += 1;
                    found_at += 1;
                }
                _ => {
                    let Some(resume) = retry else { return false };
                    (wanted_at, found_at) = resume;
                    retry = Some((wanted_at, found_at + 1));
                }
            }
        }
        self.segments[wanted_at..].iter().all(|rest| rest == "**")
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Every request.
impl Default for RequestPattern {
    fn default() -> Self {
        Self { methods: Methods::Any, segments: vec!["**".into()] }
    }
}

impl FromStr for RequestPattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let (method, path) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [method, path] => (method, path),
            [method] if !method.starts_with('/') => (method, "/**"),
            _ => return Err(PatternError::Shape),
        };
        let methods = match method.to_ascii_uppercase().as_str() {
            "ANY" => Methods::Any,
            "WRITE" => Methods::Write,
            "GET" => Methods::Only(Method::GET),
            "POST" => Methods::Only(Method::POST),
            "PUT" => Methods::Only(Method::PUT),
            "PATCH" => Methods::Only(Method::PATCH),
            "DELETE" => Methods::Only(Method::DELETE),
            _ => return Err(PatternError::Method(method.into())),
        };
        if !path.starts_with('/') {
            return Err(PatternError::Relative);
        }
        if path.contains('?') {
            return Err(PatternError::Query);
        }
        if let Some(partial) = segments(path).find(|s| s.contains('*') && !matches!(*s, "*" | "**")) {
            return Err(PatternError::PartialStar(partial.into()));
        }
        Ok(Self { methods, segments: segments(path).map(String::from).collect() })
    }
}

impl fmt::Display for RequestPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match &self.methods {
            Methods::Any => "ANY",
            Methods::Write => "WRITE",
            Methods::Only(method) => method.as_str(),
        };
        write!(f, "{method} /{}", self.segments.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, method: Method, path: &str) -> bool {
        pattern.parse::<RequestPattern>().unwrap().matches(&method, path)
    }

    #[test]
    fn one_star_is_one_segment_and_two_are_any_number() {
        assert!(matches("POST /a/*/c", Method::POST, "/a/b/c"));
        assert!(!matches("POST /a/*/c", Method::POST, "/a/c"));
        assert!(!matches("POST /a/*", Method::POST, "/a/b/c"));
        assert!(matches("ANY /a/**", Method::GET, "/a"));
        assert!(matches("ANY /**/c/*", Method::GET, "/a/c/b/c/d"));
        assert!(!matches("ANY /**/c", Method::GET, "/a/c/b"));
    }

    #[test]
    fn write_is_everything_but_a_read() {
        assert!(matches("WRITE /**", Method::DELETE, "/a"));
        assert!(!matches("WRITE /**", Method::GET, "/a"));
    }

    #[test]
    fn a_literal_overlaps_a_variable_segment_of_a_route() {
        let pattern: RequestPattern = "GET /servers/abc".parse().unwrap();
        assert!(pattern.overlaps(&Method::GET, "/servers/*"));
        assert!(!pattern.overlaps(&Method::GET, "/servers"));
    }

    #[test]
    fn mistakes_are_named() {
        let error = |text: &str| text.parse::<RequestPattern>().unwrap_err();
        assert_eq!(error("/v1/servers"), PatternError::Shape);
        assert_eq!(error("FETCH /v1"), PatternError::Method("FETCH".into()));
        assert_eq!(error("GET v1"), PatternError::Relative);
        assert_eq!(error("GET /v1?x=1"), PatternError::Query);
        assert_eq!(error("GET /v1/load*"), PatternError::PartialStar("load*".into()));
    }
}
