//! Go-style command lines, so that the arguments of an upstream manifest work unchanged.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::str::FromStr;
use std::time::Duration;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown flag --{name}{}", .closest.map(|c| format!("; did you mean --{c}?")).unwrap_or_default())]
    Unknown { name: String, closest: Option<&'static str> },
    #[error("--{0} needs a value")]
    MissingValue(&'static str),
    /// Gives the position alone, because a stray word may be a secret.
    #[error("argument {0} is not a flag; write a boolean's value as --flag=false")]
    NotAFlag(usize),
    #[error("invalid value {value:?} for --{name}: expected {expected}")]
    Invalid { name: &'static str, value: String, expected: String },
}

#[derive(Clone, Copy)]
pub struct Flag {
    pub name: &'static str,
    /// What the help calls the value. A boolean has none, and never consumes the next argument.
    placeholder: Option<&'static str>,
    default: &'static str,
    help: &'static str,
}

impl Flag {
    pub const fn boolean(name: &'static str, default: bool, help: &'static str) -> Self {
        Self { name, placeholder: None, default: if default { "true" } else { "false" }, help }
    }

    pub const fn value(
        name: &'static str,
        placeholder: &'static str,
        default: &'static str,
        help: &'static str,
    ) -> Self {
        Self { name, placeholder: Some(placeholder), default, help }
    }
}

/// Every flag that a program accepts.
pub struct FlagSet {
    pub flags: &'static [Flag],
    /// Upstream's flags that have no effect here.
    pub ignored_booleans: &'static [&'static str],
    pub ignored_values: &'static [&'static str],
}

impl FlagSet {
    pub fn parse<'a>(&self, args: &'a [String]) -> Result<Values<'a>, Error> {
        let mut given = BTreeMap::<_, Vec<_>>::new();
        let mut args = args.iter().zip(1..);
        while let Some((arg, position)) = args.next() {
            let (name, attached) = split(arg).ok_or(Error::NotAFlag(position))?;
            let flag = self.find(name)?;
            let value = match (attached, flag.placeholder) {
                (Some(value), _) => value,
                (None, None) => "true",
                (None, Some(_)) => args.next().ok_or(Error::MissingValue(flag.name))?.0,
            };
            if flag.placeholder.is_none() && parse_bool(value).is_none() {
                return Err(invalid(flag.name, value, "true or false"));
            }
            given.entry(flag.name).or_default().push(value);
        }
        Ok(Values(given))
    }

    pub fn help(&self) -> String {
        let mut text = String::from("Flags (one dash or two):\n");
        for flag in self.flags {
            let value = flag.placeholder.map(|placeholder| format!("={placeholder}")).unwrap_or_default();
            let _ = write!(text, "  --{}{value}\n        {}", flag.name, flag.help);
            if !matches!(flag.default, "" | "false") {
                let _ = write!(text, " (default {})", flag.default);
            }
            text.push('\n');
        }
        let mut ignored: Vec<_> = self.ignored().map(|flag| flag.name).collect();
        ignored.sort_unstable();
        if !ignored.is_empty() {
            text.push_str("\nAccepted, with no effect:\n");
        }
        for names in ignored.chunks(2) {
            let _ = writeln!(text, "  --{}", names.join(", --"));
        }
        text
    }

    fn ignored(&self) -> impl Iterator<Item = Flag> {
        let booleans = self.ignored_booleans.iter().map(|name| Flag::boolean(name, false, ""));
        let all = booleans.chain(self.ignored_values.iter().map(|name| Flag::value(name, "", "", "")));
        all.filter(|ignored| self.flags.iter().all(|flag| flag.name != ignored.name))
    }

    fn find(&self, name: &str) -> Result<Flag, Error> {
        let all = || self.flags.iter().copied().chain(self.ignored());
        // Kubernetes components treat `_` in a flag's name as `-`.
        let name = name.replace('_', "-");
        all().find(|flag| flag.name == name).ok_or_else(|| {
            let closest = all()
                .map(|flag| (strsim::damerau_levenshtein(flag.name, &name), flag.name))
                .min()
                .filter(|(distance, _)| *distance <= name.len() / 3)
                .map(|(_, closest)| closest);
            Error::Unknown { name, closest }
        })
    }
}

/// Splits `--name=value`, `-name` or the shorthand `-v3` into a name and the value attached to it.
fn split(arg: &str) -> Option<(&str, Option<&str>)> {
    if let Some(level) = arg.strip_prefix("-v").filter(|level| level.parse::<u8>().is_ok()) {
        return Some(("v", Some(level)));
    }
    let flag = arg.strip_prefix("--").or_else(|| arg.strip_prefix('-'))?;
    let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
    (!name.is_empty()).then_some((name, value))
}

/// A parsed command line. The last use of a flag wins, and a flag that is absent has its default.
pub struct Values<'a>(BTreeMap<&'static str, Vec<&'a str>>);

impl<'a> Values<'a> {
    pub fn is_given(&self, flag: Flag) -> bool {
        self.0.contains_key(flag.name)
    }

    pub fn text(&self, flag: Flag) -> &'a str {
        self.0.get(flag.name).and_then(|values| values.last()).unwrap_or(&flag.default)
    }

    /// The value, unless it is empty.
    pub fn optional(&self, flag: Flag) -> Option<&'a str> {
        Some(self.text(flag)).filter(|text| !text.is_empty())
    }

    /// The comma-separated items of every use of the flag.
    pub fn list(&self, flag: Flag) -> Vec<&'a str> {
        let default = [flag.default];
        let uses = self.0.get(flag.name).map_or(&default[..], Vec::as_slice);
        uses.iter().flat_map(|text| text.split(',')).map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn boolean(&self, flag: Flag) -> bool {
        parse_bool(self.text(flag)) == Some(true)
    }

    /// A duration that paces something: zero would spin, and a huge one would overflow a deadline.
    pub fn period(&self, flag: Flag) -> Result<Duration, Error> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        parse_duration(self.text(flag))
            .filter(|period| (Duration::from_millis(1)..=YEAR).contains(period))
            .ok_or_else(|| self.invalid(flag, "a duration from 1ms to 8760h, such as 30s or 1m30s"))
    }

    pub fn parsed<T: FromStr>(&self, flag: Flag, expected: &str) -> Result<T, Error> {
        self.text(flag).parse().map_err(|_| self.invalid(flag, expected))
    }

    pub fn invalid(&self, flag: Flag, expected: &str) -> Error {
        invalid(flag.name, self.text(flag), expected)
    }
}

pub fn invalid(name: &'static str, value: &str, expected: &str) -> Error {
    Error::Invalid { name, value: value.to_owned(), expected: expected.to_owned() }
}

/// Reads a boolean as Go's `strconv.ParseBool` does.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

/// Reads a duration as Go's `time.ParseDuration` does, except that it cannot be negative.
fn parse_duration(text: &str) -> Option<Duration> {
    // The library takes no digits at all for zero.
    let duration = text.parse::<kube::core::Duration>().ok().filter(|_| text.contains(char::is_numeric))?;
    (!duration.is_negative()).then(|| duration.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: Flag = Flag::value("lb-name", "NAME", "front", "The front Service");
    const DEBUG: Flag = Flag::boolean("log-debug", false, "Log more");
    const LEVEL: Flag = Flag::value("v", "LEVEL", "0", "Verbosity");
    const SET: FlagSet =
        FlagSet { flags: &[NAME, DEBUG, LEVEL], ignored_booleans: &["old"], ignored_values: &["older"] };

    fn with<T>(line: &str, read: impl Fn(Values) -> T) -> Result<T, String> {
        let args: Vec<_> = line.split_whitespace().map(String::from).collect();
        SET.parse(&args).map(read).map_err(|error| error.to_string())
    }

    #[test]
    fn every_spelling_gives_the_same_value() {
        for line in ["--lb-name=a=b", "-lb-name a=b", "--lb_name a=b", "--lb-name=x --older y -lb-name=a=b"] {
            assert_eq!(with(line, |values| values.text(NAME) == "a=b"), Ok(true), "{line}");
        }
        assert_eq!(with("--old", |values| values.text(NAME) == "front"), Ok(true));
        assert_eq!(with("-v3", |values| values.text(LEVEL) == "3"), Ok(true));
    }

    #[test]
    fn a_boolean_takes_only_an_attached_value() {
        assert_eq!(with("--log-debug --v 1", |values| values.boolean(DEBUG)), Ok(true));
        assert_eq!(with("--log-debug --log-debug=F", |values| values.boolean(DEBUG)), Ok(false));
    }

    #[test]
    fn a_list_gathers_every_use() {
        assert_eq!(with("--lb-name=a,b --lb-name=c", |values| values.list(NAME).join("+")).unwrap(), "a+b+c");
    }

    #[test]
    fn errors_name_the_cause() {
        for (line, message) in [
            ("--lb-nmae=x", "unknown flag --lb-nmae; did you mean --lb-name?"),
            ("--token=secret", "unknown flag --token"),
            ("--lb-name", "--lb-name needs a value"),
            ("--log-debug false", "argument 2 is not a flag; write a boolean's value as --flag=false"),
            ("--old=yes", "invalid value \"yes\" for --old: expected true or false"),
        ] {
            assert_eq!(with(line, |_| ()).unwrap_err(), message);
        }
    }

    #[test]
    fn durations_follow_go() {
        for (text, millis) in [("0", 0), ("1m30s", 90_000), ("+1.5h", 5_400_000), (".3s", 300), ("2000µs", 2)]
        {
            assert_eq!(parse_duration(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "5", "s", "1d", "-1s", "1s2", "1..2s", "1e3s", "99999999999999999999999h"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
