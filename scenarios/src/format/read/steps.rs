//! A list of steps, with each `include` and `repeat` written out.

use std::path::Path;

use super::{Reader, whole};
use crate::format::error::{Problem, Result};
use crate::format::source::Source;
use crate::format::syntax;
use crate::format::template::Bindings;
use crate::format::yaml::{self, Entry, Kind, Node, name_and_value};
use crate::model::limits;

impl Reader<'_> {
    /// A list in place of a step stands for its items. `depth` counts the includes and repeats around it.
    pub(super) fn read_steps(&mut self, list: &Node, depth: usize) -> Result<()> {
        for node in list.items()? {
            if let Kind::List(_) = node.kind {
                self.read_steps(node, depth)?;
                continue;
            }
            let Entry { name, value, .. } = name_and_value(node)?;
            match &*name {
                "include" | "repeat" if depth >= limits::NESTING => {
                    let message =
                        format!("`include` and `repeat` are nested more than {} deep", limits::NESTING);
                    return Err(node.problem(message).help("check that no file includes itself"));
                }
                "include" => self.include(&value, depth + 1)?,
                "repeat" => self.repeat(&value, depth + 1)?,
                _ if self.steps.len() == limits::STEPS => {
                    return Err(node
                        .problem(format!("more than {} steps", limits::STEPS))
                        .help("split the scenario"));
                }
                _ => {
                    let step = self.step(node)?;
                    self.steps.push((step, node.line));
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, node: &Node, depth: usize) -> Result<()> {
        let syntax::Repeat { times, r#as, .. } = self.language.read(node)?;
        let number = |count: usize| Node {
            kind: Kind::Scalar { text: count.to_string().into(), quoted: false },
            ..*node
        };
        let items = match (whole(times), node.get("over")) {
            (Some(times), None) => (1..=times).map(number).collect(),
            (None, Some(over)) => over.items()?.to_vec(),
            _ => {
                return Err(node
                    .problem("`repeat` needs either `times` or `over`")
                    .help("write `times: 3`, or `over: [a, b]`"));
            }
        };
        let name = r#as.as_deref().unwrap_or("item");
        for value in items {
            let values = &[Entry { name: name.into(), key: node.span, value }];
            self.read_steps(&Bindings { values, budget: self.budget }.fill(node.at("steps"))?, depth)?;
        }
        Ok(())
    }

    fn include(&mut self, node: &Node, depth: usize) -> Result<()> {
        self.language.read::<syntax::Include>(node)?;
        let values = node.get("with").map_or(Ok(&[][..]), Node::entries)?;
        let (source, path) = (self.source(node.at("file"))?, self.folder.join(node.at("file").text()?));
        let folder = std::mem::replace(&mut self.folder, path.parent().unwrap_or(Path::new("")).into());
        let (steps, hosts) = (self.steps.len(), self.hosts.len());
        let read = match &yaml::documents(&source.text).map_err(|problem| problem.locate(&source))?[..] {
            [list @ Node { kind: Kind::List(_), .. }] => Bindings { values, budget: self.budget }
                .fill(list)
                .and_then(|list| self.read_steps(&list, depth)),
            _ => Err(Problem::new(Default::default(), "an included file is one list of steps")
                .help("start each step with `- `, and leave out `steps:`")),
        };
        read.map_err(|problem| problem.locate(&source))?;
        self.folder = folder;
        // From here on, the places that are known are those of the including file.
        self.steps[steps..].iter_mut().for_each(|(_, line)| *line = node.line);
        self.hosts[hosts..].iter_mut().for_each(|host| host.span = node.span);
        Ok(())
    }

    /// The file that `node` names.
    pub(super) fn source(&self, node: &Node) -> Result<Source> {
        let (name, bytes) = self.files.read(&self.folder.join(node.text()?).to_string_lossy());
        let bytes = bytes.map_err(|error| {
            node.problem(format!("cannot read {name}: {error}"))
                .help("a path is relative to the file that it is in")
        })?;
        let source = Source::decode(&name, &bytes)?;
        self.budget.spend(source.text.len(), node)?;
        Ok(source)
    }
}
