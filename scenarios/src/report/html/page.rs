//! The page as one file: markup, style and script, and a policy that lets nothing else run or load.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use include_dir::{Dir, include_dir};
use ring::digest::{SHA256, digest};
use serde_json::Value;

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/report/html/assets");

static STYLE: LazyLock<String> = LazyLock::new(|| texts_of("css").collect());

/// The modules become one, so they need no imports. Each import takes one line, and all share one set of names.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = texts_of("js").flat_map(str::lines).filter(|line| !line.starts_with("import "));
    lines.chain(["main();"]).flat_map(|line| [line, "\n"]).collect()
});

fn texts_of(extension: &'static str) -> impl Iterator<Item = &'static str> {
    let files =
        ASSETS.files().filter(move |file| file.path().extension().is_some_and(|own| own == extension));
    files.filter_map(|file| file.contents_utf8())
}

/// For the header of a live page. A `<meta>` element cannot forbid framing.
pub fn content_security_policy() -> String {
    format!("{}; frame-ancestors 'none'", policy("'self'"))
}

pub fn live_page() -> String {
    page(&policy("'self'"), &Value::Null)
}

pub fn report_page(report: &Value) -> String {
    page(&policy("'none'"), report)
}

fn policy(connections: &str) -> String {
    let [script, style] =
        [&*SCRIPT, &*STYLE].map(|text| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes())));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
         connect-src {connections}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
}

fn page(policy: &str, data: &Value) -> String {
    // Only a `<` can end a script element, and in JSON one can only be inside a string.
    let data = data.to_string().replace('<', "\\u003c");
    let (markup, style, script) = (include_str!("assets/page.html"), &*STYLE, &*SCRIPT);
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<style>{style}</style>\n{markup}\
         <script type=\"application/json\" id=\"report\">{data}</script>\n\
         <script type=\"module\">{script}</script>\n</html>\n"
    )
}
