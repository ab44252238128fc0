//! Kubernetes label selectors in their text form, such as `zone in (a, b), !spot`.

use crate::objects::Labels;

#[derive(Debug, Default)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Debug)]
enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl Selector {
    pub fn parse(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|character| {
            in_set = (in_set || character == '(') && character != ')';
            character == ',' && !in_set
        });
        terms.map(|term| parse_term(term.trim())).collect::<Option<_>>().map(Self)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(set) => value.is_some_and(|value| set.contains(value)),
                Test::NotIn(set) => value.is_none_or(|value| !set.contains(value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn parse_term(term: &str) -> Option<(String, Test)> {
    if let Some(key) = term.strip_prefix('!') {
        return Some((parse_key(key.trim())?, Test::Absent));
    }
    let (key, rest) =
        term.split_at(term.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(term.len()));
    let rest = rest.trim();
    let operators = ["==", "!=", "=", ">", "<", "notin", "in"];
    let test = match operators
        .into_iter()
        .find_map(|operator| Some((operator, rest.strip_prefix(operator)?.trim())))
    {
        None if rest.is_empty() => Test::Present,
        None => return None,
        Some(("==" | "=", value)) => Test::In(vec![parse_value(value)?]),
        Some(("!=", value)) => Test::NotIn(vec![parse_value(value)?]),
        Some((">", bound)) => Test::Above(parse_value(bound)?.parse().ok()?),
        Some(("<", bound)) => Test::Below(parse_value(bound)?.parse().ok()?),
        Some(("in", set)) => Test::In(parse_set(set)?),
        Some((_, set)) => Test::NotIn(parse_set(set)?),
    };
    Some((parse_key(key)?, test))
}

fn parse_set(text: &str) -> Option<Vec<String>> {
    text.strip_prefix('(')?.strip_suffix(')')?.split(',').map(|value| parse_value(value.trim())).collect()
}

fn parse_key(key: &str) -> Option<String> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    (prefix.is_none_or(is_dns_name) && !name.is_empty() && parse_value(name).is_some()).then(|| key.into())
}

fn parse_value(value: &str) -> Option<String> {
    let is_inner = |character: char| "-_.".contains(character);
    let is_valid = value.len() <= 63
        && value.chars().all(|character| character.is_ascii_alphanumeric() || is_inner(character))
        && !value.starts_with(is_inner)
        && !value.ends_with(is_inner);
    is_valid.then(|| value.into())
}

pub fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(crate::format::is_dns_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_as_kubernetes_reads_it() {
        let labels = Labels::from([("example.com/tier".into(), "edge".into()), ("cores".into(), "8".into())]);
        let cases = [
            ("", Some(true)),
            ("example.com/tier=edge, cores == 8", Some(true)),
            ("example.com/tier != edge", Some(false)),
            ("example.com/tier in (core, edge),!spot", Some(true)),
            ("spot notin (yes),cores", Some(true)),
            ("cores>8", Some(false)),
            ("cores<9", Some(true)),
            ("cores in 8", None),
            ("cores=8,", None),
            ("a b", None),
            ("=edge", None),
        ];
        for (text, expected) in cases {
            assert_eq!(Selector::parse(text).map(|selector| selector.matches(&labels)), expected, "{text}");
        }
    }
}
