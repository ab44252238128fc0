//! The layers of each crate, as its `lib.rs` lists them, and what a shared file may not name. Test code is exempt.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const CRATES: [&str; 3] = ["controller", "fakecloud", "scenarios"];
const NAMES: [&str; 8] = [
    "cloudscale",
    "equinix",
    "paperlb",
    "metallb",
    "kube-vip",
    "nodeport updater",
    "nodeport-",
    "nodeport::",
];
/// Released names of the API, and a scenario to start from.
const MAY_NAME: [&str; 2] = ["api/named.rs", "cli/starter.yaml"];

/// By path under `src`, each file without its tests.
fn sources(name: &str) -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
    let (mut folders, mut found): (Vec<PathBuf>, _) = (vec![root.clone()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.file_stem().unwrap() != "tests") {
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
            found.insert(path.strip_prefix(&root).unwrap().display().to_string(), code);
        }
    }
    found
}

/// Each module with its layer. A blank line ends a layer.
fn layers(lib: &str) -> BTreeMap<&str, usize> {
    let layers = lib.split("\n\n").enumerate();
    let lines = layers.flat_map(|(layer, text)| text.lines().map(move |line| (line, layer)));
    lines.filter_map(|(line, layer)| Some((line.split_once("mod ")?.1.strip_suffix(';')?, layer))).collect()
}

/// The first segment of each path that begins with `root`, also within braces.
fn imports<'a>(code: &'a str, root: &str) -> Vec<&'a str> {
    let word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut found = Vec::new();
    for rest in code.split(root).skip(1) {
        found.push(word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match character {
                _ if depth == 0 => break,
                '{' | ',' if depth == 1 => found.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    found.retain(|name| !name.is_empty());
    found
}

fn upward_imports(sources: &BTreeMap<String, String>) -> Vec<String> {
    let (layers, mut found) = (layers(&sources["lib.rs"]), Vec::new());
    for (path, code) in sources.iter().filter(|(path, _)| path.ends_with(".rs") && path.contains('/')) {
        let (own, to_root) = (
            path.split('/').next().unwrap(),
            path.matches('/').count() + 1 - usize::from(path.ends_with("mod.rs")),
        );
        for other in [imports(code, "crate::"), imports(code, &"super::".repeat(to_root))].concat() {
            if other != own && layers.get(other).is_none_or(|layer| *layer >= layers[own]) {
                found.push(format!("{path} imports {other}"));
            }
        }
    }
    found
}

#[test]
fn each_module_imports_only_from_the_layers_above_it() {
    for name in CRATES {
        assert_eq!(upward_imports(&sources(name)), [""; 0], "{name}");
    }
}

#[test]
fn an_upward_or_sideways_import_is_found_however_it_is_written() {
    let found = |code: &str| {
        let files = [("lib.rs", "mod low;\n\nmod mid;\nmod peer;\n\npub mod top;"), ("mid/mod.rs", code)];
        upward_imports(&files.map(|(path, code)| (path.into(), code.into())).into())
    };
    assert_eq!(found("use crate::{low::{a, top}, mid};"), [""; 0]);
    for code in [
        "use crate::top::A;",
        "use crate::{low, top::A};",
        "super::top::f()",
        "use crate::peer;",
        "use crate::Api;",
    ] {
        assert_eq!(found(code).len(), 1, "{code}");
    }
}

#[test]
fn only_the_registry_and_its_own_folder_name_a_provider() {
    let mut found = Vec::new();
    for name in CRATES {
        for (path, code) in sources(name) {
            if !path.starts_with("providers/") && !MAY_NAME.contains(&&*path) {
                let code = code.to_lowercase();
                found.extend(
                    NAMES
                        .iter()
                        .filter(|word| code.contains(*word))
                        .map(|word| format!("{name}: {path}: {word}")),
                );
            }
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn no_provider_imports_another() {
    for name in CRATES {
        let sources = sources(name);
        let folder = |path: &str| Some(path.strip_prefix("providers/")?.split_once('/')?.0.to_owned());
        let folders = Vec::from_iter(sources.keys().filter_map(|path| folder(path)));
        for (path, code) in &sources {
            let Some(own) = folder(path) else { continue };
            let is_another = |other: &&str| *other != own && folders.iter().any(|known| known == other);
            assert_eq!(
                imports(code, "crate::providers::").into_iter().find(is_another),
                None,
                "{name}: {path}"
            );
        }
    }
}
