//! Builds trees from the parser's events, resolving aliases and merge keys within the limits.

use std::collections::BTreeMap;

use serde_saphyr::granit_parser::{self as granit, ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{Entry, Kind, Node};
use crate::format::error::{Problem, Result, Span};
use crate::model::limits;

/// Every document that is not empty.
pub fn documents(text: &str) -> Result<Vec<Node>> {
    let (documents, repeated) = documents_with_repeats(text)?;
    refuse_repeats(&repeated).map(|()| documents)
}

pub fn refuse_repeats(repeated: &[Node]) -> Result<()> {
    repeated.first().map_or(Ok(()), |key| Err(repeated_key(key)))
}

/// Below the top of a document the last of two equal keys wins, as for Helm. It also returns those keys.
pub fn documents_with_repeats(text: &str) -> Result<(Vec<Node>, Vec<Node>)> {
    let mut options = granit::Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder::default();
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| syntax_problem(text, &error))?;
        let range = span.byte_range().unwrap_or_default();
        builder.take(event, Span { start: range.start, end: range.end }, span.start.line())?;
    }
    Ok((builder.documents, builder.repeated))
}

/// What a value would cost with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A list or map whose end is still to come.
struct Open {
    span: Span,
    line: usize,
    anchor: usize,
    children: Vec<Node>,
    weight: Weight,
}

#[derive(Default)]
struct Builder {
    documents: Vec<Node>,
    open: Vec<Open>,
    anchors: BTreeMap<usize, (Node, Weight)>,
    total: Weight,
    repeated: Vec<Node>,
}

const LIST_OR_MAP: Weight = Weight { values: 1, bytes: 0, depth: 1 };

impl Builder {
    fn take(&mut self, event: Event<'_>, span: Span, line: usize) -> Result<()> {
        if let Some(tag) = event.tag().filter(|tag| tag.is_custom()) {
            let message = format!("the YAML tag `{}` is not supported", tag.original());
            return Err(Problem::new(span, message).help("put text that starts with `!` in quotes"));
        }
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let weight = Weight { values: 1, bytes: text.len(), depth: 0 };
                self.charge(weight, span)?;
                let is_string = |tag: &Tag| tag.is_yaml_core_schema_tag("str");
                let quoted = tag.as_deref().map_or(style != ScalarStyle::Plain, is_string);
                self.add(
                    Node { span, line, kind: Kind::Scalar { text: text.into(), quoted } },
                    weight,
                    anchor,
                );
            }
            Event::Alias(anchor) => {
                let (node, weight) = self.anchors.get(&anchor).cloned().ok_or_else(|| {
                    Problem::new(span, "this alias is inside the value that it refers to")
                        .help("remove the alias")
                })?;
                self.charge(weight, span)?;
                self.add(Node { span, line, ..node }, weight, 0);
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.charge(LIST_OR_MAP, span)?;
                self.open.push(Open { span, line, anchor, children: Vec::new(), weight: LIST_OR_MAP });
            }
            Event::SequenceEnd => self.close(span, false)?,
            Event::MappingEnd => self.close(span, true)?,
            _ => {}
        }
        Ok(())
    }

    fn charge(&mut self, weight: Weight, span: Span) -> Result<()> {
        self.total.values += weight.values;
        self.total.bytes += weight.bytes;
        if self.open.len() + weight.depth > limits::DEPTH {
            return Err(too_deep(span));
        }
        if self.total.values > limits::VALUES || self.total.bytes > limits::EXPANDED_BYTES {
            let (values, mebibytes) = (limits::VALUES, limits::EXPANDED_BYTES >> 20);
            let message = format!("the file expands to more than {values} values or {mebibytes} MiB");
            return Err(Problem::new(span, message).help("use fewer aliases of aliases, or split the file"));
        }
        Ok(())
    }

    fn close(&mut self, end: Span, is_map: bool) -> Result<()> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let known = self.repeated.len();
        let kind = match is_map {
            true => Kind::Map(entries(&open.children, &mut self.repeated)?.into()),
            false => Kind::List(open.children.into()),
        };
        if let Some(key) = self.repeated.get(known).filter(|_| self.open.is_empty()) {
            return Err(repeated_key(key));
        }
        let span = Span { start: open.span.start, end: end.end };
        self.add(Node { span, line: open.line, kind }, open.weight, open.anchor);
        Ok(())
    }

    fn add(&mut self, node: Node, weight: Weight, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), weight));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight.values += weight.values;
                parent.weight.bytes += weight.bytes;
                parent.weight.depth = parent.weight.depth.max(weight.depth + 1);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None => self.documents.push(node),
        }
    }
}

fn entries(children: &[Node], repeated: &mut Vec<Node>) -> Result<Vec<Entry>> {
    let (mut entries, mut places, mut merged) = (Vec::<Entry>::new(), BTreeMap::new(), Vec::new());
    for [key, value] in children.as_chunks().0 {
        let Kind::Scalar { text, quoted } = &key.kind else {
            return Err(key
                .mistyped("a key")
                .help("if this is a template, such as a Helm chart's, render it first"));
        };
        let entry = Entry { name: text.clone(), key: key.span, value: value.clone() };
        if &**text == "<<" && !quoted {
            merged.extend(value.items().unwrap_or(std::slice::from_ref(value)));
        } else if let Some(&place) = places.get(text) {
            entries[place] = entry;
            repeated.push(key.clone());
        } else {
            places.insert(text.clone(), entries.len());
            entries.push(entry);
        }
    }
    for map in merged {
        entries.extend(
            map.entries()?.iter().filter(|entry| places.insert(entry.name.clone(), 0).is_none()).cloned(),
        );
    }
    Ok(entries)
}

fn repeated_key(key: &Node) -> Problem {
    let help = "remove one of them; if a new list item or document starts here, add its `- ` or `---`";
    key.problem(format!("the key `{}` appears twice", key.text().unwrap_or("null"))).help(help)
}

fn too_deep(span: Span) -> Problem {
    Problem::new(span, format!("values are nested more than {} deep", limits::DEPTH)).help("flatten them")
}

fn syntax_problem(text: &str, error: &ScanError) -> Problem {
    let start = error.marker().byte_offset().unwrap_or_default();
    let span = Span { start, end: start + 1 };
    let line = text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
    // A colon before a no-break space ends no key, which only shows on the next line.
    let mut nearby = text.lines().skip(error.marker().line().saturating_sub(2)).take(2);
    let has_no_break_space = nearby.any(|line| line.contains('\u{a0}'));
    let help = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(span),
        ErrorKind::UnknownAnchor => {
            "define the `&anchor` earlier in this document, or quote text that starts with `*`"
        }
        _ if line.trim_start_matches(' ').starts_with('\t') => "indent with spaces, not tabs",
        _ if line.starts_with("```") => "remove the Markdown fence around the YAML",
        _ if has_no_break_space => {
            "there is a no-break space on this line or the one before: use an ordinary one"
        }
        _ if line.contains(['“', '”', '‘', '’']) => {
            "this line has curly quotes in it: use straight ones"
        }
        _ if line.contains("{{") => "if this is a template, such as a Helm chart's, render it first",
        _ if line.contains("${") => "inside `{...}` or `[...]`, put a variable in quotes: \"${name.field}\"",
        _ => "check the indentation, quotes and brackets here and on the line before",
    };
    Problem::new(span, format!("this is not valid YAML: {}", error.info())).help(help)
}
