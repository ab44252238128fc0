//! Words for people, and from command lines.

/// Text from manifests must stay text: a control character could drive a terminal, and XML forbids most.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push(character),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_default()),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                shown.extend(character.escape_default())
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// The same for what belongs on one line, so that no part of it can pass for a line of lbsim's own.
pub fn printable_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub fn shortened(bytes: &[u8], most: usize) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim();
    match text.floor_char_boundary(most) {
        end if end < text.len() => format!("{}...", &text[..end]),
        _ => text.into(),
    }
}

/// A word as a POSIX shell needs it written. No argument can hold the one character that has no such form.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// For messages: `a, b`, or `none`.
pub fn listed(items: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// Names the choice that `word` was probably meant to be, or else lists the choices.
pub fn suggest(word: &str, choices: &[impl AsRef<str>]) -> String {
    const LONGEST_LIST: usize = 20;
    let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
    if let Some(choice) = nearest(word, &choices) {
        return format!("did you mean `{choice}`?");
    }
    let listed: Vec<String> = choices.iter().take(LONGEST_LIST).map(|choice| format!("`{choice}`")).collect();
    match &listed[..] {
        [] => "there is none to choose from".to_owned(),
        [only] => format!("the only choice is {only}"),
        _ if choices.len() > LONGEST_LIST => format!("the choices include {}", listed.join(", ")),
        _ => format!("the choices are {}", listed.join(", ")),
    }
}

fn nearest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let fold = |text: &str| text.chars().take(200).collect::<String>().to_lowercase().replace(['-', '_'], "");
    let word = fold(word);
    let distances = choices.iter().map(|choice| (strsim::osa_distance(&word, &fold(choice)), *choice));
    let (distance, choice) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= word.len().div_ceil(3)).then_some(choice)
}

/// The last value of a Go-style flag.
pub fn flag_value<'a>(args: &'a [String], flag: &str) -> Option<&'a str> {
    flag_values(args, flag).last()
}

pub fn flag_values<'a>(args: &'a [String], flag: &str) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(index, arg)| {
        match arg.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}
