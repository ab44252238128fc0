//! Edits the entries of one top-level list in a YAML text, and leaves every other byte as it is.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Options, Parser, StructureStyle};

/// Follows a key that we added, which therefore goes with its last entry.
const ADDED: &str = " # added by lbsim-controller";

pub struct ListEdit {
    /// What each present entry becomes, or `None` if it goes.
    pub kept: Vec<Option<Value>>,
    pub added: Vec<Value>,
}

impl ListEdit {
    pub fn entries(&self) -> impl Iterator<Item = &Value> {
        self.kept.iter().flatten().chain(&self.added)
    }
}

/// A value of the text, with its children if it is near enough to the top.
#[derive(Default)]
struct Outline {
    span: Range<usize>,
    /// `None` for a scalar or an alias.
    style: Option<StructureStyle>,
    children: Vec<Outline>,
}

/// Entries are written as JSON, one a line. `None` if the text has a form that cannot be edited in place.
pub fn splice(text: &str, key: &str, present: &[Value], edit: &ListEdit) -> Option<String> {
    let root = outline(text)?;
    let is_flow = root.style == Some(StructureStyle::Flow);
    let is_key =
        |name: &Outline| text.get(name.span.clone()).is_some_and(|it| it.trim_matches(['"', '\'']) == key);
    let mut pairs = root.children.as_chunks::<2>().0.iter();
    let new: Vec<_> = edit.added.iter().map(Value::to_string).collect();
    let lines = |indent: &str| String::from_iter(new.iter().map(|entry| format!("{indent}- {entry}\n")));
    let mut changes = match pairs.find(|[name, _]| is_key(name)) {
        None if is_flow => {
            let (at, comma) = (root.span.start + 1, if root.children.is_empty() { "" } else { "," });
            vec![(at..at, format!("\"{key}\": [{}]{comma}", new.join(", ")))]
        }
        None => {
            let indent =
                root.children.first().map_or(Some(""), |first| indentation(text, first.span.start))?;
            vec![after_line(text, text.len(), format!("{indent}{key}:{ADDED}\n{}", lines(indent)))]
        }
        Some([name, list]) => match list.style {
            _ if list.children.len() != present.len() => return None,
            Some(StructureStyle::Flow) => vec![(list.span.clone(), flow_list(text, list, present, edit)?)],
            Some(StructureStyle::Block) => block_list(text, name, list, present, edit)?,
            None => {
                let colon = name.span.end + text.get(name.span.end..)?.find(':')? + 1;
                let null = colon..list.span.end.max(colon);
                let null = if text.get(null.clone())?.contains(['\n', '#']) { colon..colon } else { null };
                match is_flow {
                    true => vec![(null, format!(" [{}]", new.join(", ")))],
                    false => {
                        let entries = lines(indentation(text, name.span.start)?);
                        vec![(null, String::new()), after_line(text, colon, entries)]
                    }
                }
            }
        },
    };
    changes.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in changes {
        result.extend([text.get(done..range.start)?, &new]);
        done = range.end;
    }
    Some(result + text.get(done..)?)
}

type Change = (Range<usize>, String);

fn block_list(
    text: &str,
    name: &Outline,
    list: &Outline,
    present: &[Value],
    edit: &ListEdit,
) -> Option<Vec<Change>> {
    let (mut changes, mut indent) = (Vec::new(), "");
    for ((entry, old), new) in list.children.iter().zip(present).zip(&edit.kept) {
        let mut start = line_start(text, entry.span.start);
        while !text.get(start..)?.trim_start_matches(' ').starts_with('-') {
            start = line_start(text, start.checked_sub(1)?);
        }
        indent = indentation(text, start)?;
        if new.as_ref() != Some(old) {
            let line = new.as_ref().map(|new| format!("{indent}- {new}\n")).unwrap_or_default();
            changes.push((start..line_end(text, entry.span.end), line));
        }
    }
    if !edit.added.is_empty() {
        let lines = edit.added.iter().map(|entry| format!("{indent}- {entry}\n"));
        changes.push(after_line(text, list.span.end, lines.collect()));
    }
    let heading = line_start(text, name.span.start)..line_end(text, name.span.end);
    if edit.entries().next().is_none() && text.get(heading.clone())?.trim_end().ends_with(ADDED) {
        changes.push((heading, String::new()));
    }
    Some(changes)
}

fn flow_list(text: &str, list: &Outline, present: &[Value], edit: &ListEdit) -> Option<String> {
    let without_comma = |gap: &str| -> String {
        let parts = gap.split_inclusive('\n').map(|line| line.split_at(line.find('#').unwrap_or(line.len())));
        parts.map(|(code, comment)| code.replace(',', "") + comment).collect()
    };
    let (mut result, mut done, mut is_first) = (String::from("["), list.span.start + 1, true);
    for ((entry, old), new) in list.children.iter().zip(present).zip(&edit.kept) {
        let gap = text.get(done..entry.span.start)?;
        match new {
            Some(new) => {
                result += &if std::mem::take(&mut is_first) { without_comma(gap) } else { gap.into() };
                result += &if new == old { text.get(entry.span.clone())?.into() } else { new.to_string() };
            }
            None if gap.contains('#') => result += &without_comma(gap),
            None => {}
        }
        done = entry.span.end;
    }
    let indent = indentation(text, list.span.start)?;
    for entry in &edit.added {
        result += &format!("{}\n{indent}  {entry}", if std::mem::take(&mut is_first) { "" } else { "," });
    }
    let tail = text.get(done..list.span.end)?;
    Some(result + &if is_first { without_comma(tail) } else { tail.into() })
}

/// The first document. A text without one gives an empty outline.
fn outline(text: &str) -> Option<Outline> {
    /// The root, its lists, and their entries.
    const DEPTH: usize = 3;
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut open: Vec<Outline> = Vec::new();
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.ok()?;
        let span = span.byte_range()?;
        let mut value = match event {
            Event::SequenceStart(style, ..) | Event::MappingStart(style, ..) => {
                open.push(Outline { span: span.start..span.start, style: Some(style), children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let mut value = open.pop()?;
                // The end of a block lies at the next token, beyond any comments.
                if value.style == Some(StructureStyle::Flow) {
                    value.span.end = span.start + 1;
                }
                value
            }
            Event::Scalar(..) | Event::Alias(..) => Outline { span, ..Outline::default() },
            _ => continue,
        };
        let content = text.get(value.span.clone())?.trim_end().len();
        value.span.end = value.span.start + content;
        let depth = open.len();
        let Some(parent) = open.last_mut() else { return Some(value) };
        if content > 0 {
            parent.span.end = value.span.end;
        }
        if depth < DEPTH {
            parent.children.push(value);
        }
    }
    Some(Outline::default())
}

fn line_start(text: &str, at: usize) -> usize {
    text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |newline| newline + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    text.get(at..).and_then(|after| after.find('\n')).map_or(text.len(), |newline| at + newline + 1)
}

fn indentation(text: &str, at: usize) -> Option<&str> {
    let line = text.get(line_start(text, at)..)?;
    line.get(..line.len() - line.trim_start_matches(' ').len())
}

fn after_line(text: &str, at: usize, lines: String) -> Change {
    let end = line_end(text, at);
    let is_open = end == text.len() && !text.is_empty() && !text.ends_with('\n');
    (end..end, if is_open { format!("\n{lines}") } else { lines })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::yaml::parse;
    use super::*;
    use crate::providers::equinix::objects::items;

    /// Panics unless the new text says what it should.
    fn edited(text: &str, change: impl Fn(&Value) -> Option<Value>, added: &[Value]) -> String {
        let config = parse(text).unwrap();
        let present = items(&config["peers"]);
        let edit = ListEdit { kept: present.iter().map(change).collect(), added: added.into() };
        let result = splice(text, "peers", present, &edit).expect(text);
        assert!(edit.entries().eq(items(&parse(&result).expect(&result)["peers"])), "{result}");
        result
    }

    #[test]
    fn entries_come_change_and_go_without_a_trace() {
        for text in [
            "",
            "# Nothing yet.\n",
            "---\nother: 1 # é\n",
            "peers:\naddress-pools:\n",
            "peers: # none\n\nother: 1\n",
            "peers: []\n",
            "peers: [{name: a}, # first\n  {name: b}, ] # both\n",
            "  peers:\n    # Ours.\n    - name: a # here\n      x:\n\n    -\n      name: b\n  # Next.\n  other: [1]\n",
            "peers:\n- &a {name: a}\n- name: |\n    b\nother: 1\n",
            "{\"peers\": [{\"name\": \"a\"}]}",
        ] {
            let is_ours = |entry: &Value| entry.get("ours").is_some();
            let added = edited(text, |entry| Some(entry.clone()), &[json!({"ours": 1}), json!({"ours": 2})]);
            let change =
                |entry: &Value| Some(if is_ours(entry) { json!({"ours": "#,"}) } else { entry.clone() });
            let changed = edited(&added, change, &[]);
            assert_eq!(edited(&changed, |entry| (!is_ours(entry)).then(|| entry.clone()), &[]), text);
        }
    }

    #[test]
    fn other_forms_take_entries_too() {
        for text in
            ["peers: null # none", "peers: ~\nother: 1", "{}", "{other: 1}", "{peers: null}", "other: 1"]
        {
            assert_eq!(
                edited(text, |_| None, &[json!({"ours": 1})]).contains("# none"),
                text.contains("# none")
            );
        }
    }

    #[test]
    fn comments_between_entries_outlast_them() {
        let drop_first = |entry: &Value| (entry["a"] != 1).then(|| entry.clone());
        assert_eq!(
            edited("peers:\n# One.\n- a: 1\n# Two.\n- a: 2\n", drop_first, &[]),
            "peers:\n# One.\n# Two.\n- a: 2\n"
        );
        assert_eq!(
            edited("peers: [{a: 1}, # x, y\n  {a: 2}]", drop_first, &[]),
            "peers: [ # x, y\n  {a: 2}]"
        );
    }
}
