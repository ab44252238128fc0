//! The proxy variables.

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::Url;

use super::{Env, Failure, variable};

pub struct Proxies {
    matcher: Matcher,
    http: Option<Uri>,
    https: Option<Uri>,
}

impl Proxies {
    pub fn from_env(env: &Env) -> Result<Self, Failure> {
        let (http, https) = (proxy(env, "HTTP_PROXY")?, proxy(env, "HTTPS_PROXY")?);
        let exempt = either_case(env, "NO_PROXY").unwrap_or_default();
        // The matcher applies `*` to names only, and does not know Go's `*.example.com`.
        let builder = if exempt.split(',').any(|entry| entry.trim() == "*") {
            Matcher::builder()
        } else {
            let text = |url: &Option<Uri>| url.as_ref().map(Uri::to_string).unwrap_or_default();
            Matcher::builder().http(text(&http)).https(text(&https)).no(exempt.replace("*.", "."))
        };
        Ok(Self { matcher: builder.build(), http, https })
    }

    /// The proxy for `target`, with its credentials kept apart from its address.
    pub fn intercept(&self, target: &Uri) -> Option<Intercept> {
        self.matcher.intercept(target)
    }

    /// The whole URL of the proxy for `target`. It may hold a password.
    pub fn url_for(&self, target: &Uri) -> Option<Uri> {
        self.intercept(target)?;
        if is_https(target) { self.https.clone() } else { self.http.clone() }
    }
}

pub fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

fn either_case<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    variable(env, name).or_else(|| variable(env, &name.to_ascii_lowercase()))
}

/// The matcher would skip a value that it cannot read, and traffic would then bypass the proxy.
fn proxy(env: &Env, name: &str) -> Result<Option<Uri>, Failure> {
    let problem =
        || Failure::Config(format!("{name} must have the form http[s]://[USER:PASSWORD@]HOST[:PORT]"));
    either_case(env, name).map(|value| parse(value).ok_or_else(problem)).transpose()
}

fn parse(value: &str) -> Option<Uri> {
    let url = if value.contains("://") { Url::parse(value) } else { Url::parse(&format!("http://{value}")) }
        .ok()?;
    // Anything after the host means an unescaped character in the password, part of which now reads as the host.
    let bare = url.path() == "/" && url.query().is_none() && url.fragment().is_none();
    url.as_str().parse().ok().filter(|_| bare && matches!(url.scheme(), "http" | "https"))
}
