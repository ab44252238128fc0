//! `include`, `repeat` and `matrix`.

use super::*;

fn steps_of(steps: &[&str], files: &[(&str, &str)]) -> Vec<Step> {
    read_beside(with_steps(steps), files).unwrap().scenario.steps
}

#[test]
fn repeats_and_includes_come_to_the_steps_that_they_stand_for() {
    let files = [
        ("parts/service.yaml", "- service: {name: '${name}', ports: '${ports}'}\n- include: wait.yaml"),
        ("parts/wait.yaml", "- wait: 1s\n- mark: $${name}"),
    ];
    let folded = [
        "repeat: {times: 2, as: n, steps: [node: {stop: 'node-${n}'}]}",
        "repeat: {over: [{name: a, ports: [80, 443]}], steps: [include: {file: parts/service.yaml, with: '${item}'}]}",
        "repeat: {times: 0, steps: [heal]}",
    ];
    let plain = [
        "node: {stop: node-1}",
        "node: {stop: node-2}",
        "service: {name: a, ports: [80, 443]}",
        "wait: 1s",
        "mark: $${name}",
    ];
    assert_eq!(steps_of(&folded, &files), steps_of(&plain, &[]));
    assert_eq!(read_beside(with_steps(&folded), &files).unwrap().place(3), "test.yaml:4");
}

#[test]
fn a_matrix_gives_a_scenario_for_each_case_and_each_can_be_named() {
    let (folder, vocabulary) = (tempfile::tempdir().unwrap(), providers::vocabulary());
    let text = "provider: ${matrix.cloud}\nmatrix: {cloud: [cloudscale, paperlb], n: [1, 2]}\nnodes: ${matrix.n}\nsteps: [settle]";
    std::fs::write(folder.path().join("grid.yaml"), text).unwrap();
    let cases = load_cases(&folder.path().join("grid.yaml"), vocabulary).unwrap();
    let outline =
        |own: &Loaded| format!("{} {} {}", own.name, own.scenario.provider, own.scenario.nodes.len());
    assert_eq!(
        Vec::from_iter(cases.iter().map(outline))[1..3],
        ["grid-cloudscale-2 cloudscale 2", "grid-paperlb-1 paperlb 1"]
    );
    assert_eq!(load(cases[3].argument().as_ref(), vocabulary).unwrap().scenario, cases[3].scenario);
    assert_refused(read(text), "test.yaml: its matrix makes several", "test.yaml#test-cloudscale-1");
}

#[test]
fn a_mistake_is_placed_in_the_file_that_has_it() {
    let files =
        [("a.yaml", "- heal\n- wait: ${time}"), ("whole.yaml", "provider: cloudscale\nsteps: [heal]")];
    for (step, start, help) in [
        ("include: {file: a.yaml, with: {time: soon}}", "a.yaml:2:9", ""),
        ("include: a.yaml", "a.yaml:2:9: unknown variable", ""),
        ("include: b.yaml", "test.yaml:3:12: cannot read", "relative"),
        ("include: whole.yaml", "whole.yaml:1:1: an included file is one list", "leave out"),
        ("repeat: {steps: [heal]}", "test.yaml:3:11: `repeat` needs either", "times"),
        ("repeat: {over: [{time: 1s}], steps: [wait: '${item.tmie}']}", "test.yaml:3:", "`time`"),
    ] {
        assert_refused(read_beside(with_steps(&[step]), &files), start, help);
    }
}

#[test]
fn what_would_grow_without_end_is_refused() {
    let nested =
        |inner: &str| format!("repeat: {{times: 1000, steps: [repeat: {{times: 1000, steps: [{inner}]}}]}}");
    let ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    for (text, limit) in [
        (with_steps(&["include: loop.yaml"]), "nested more than 8 deep"),
        (with_steps(&[&nested("heal")]), "more than 100000 steps"),
        (with_steps(&[&nested("repeat: {times: 100000, steps: []}")]), "more than 4000000 values"),
        (
            format!("matrix: {{a: {ten}, b: {ten}, c: {ten}}}\n{}", with_steps(&["heal"])),
            "from 1 to 256 cases",
        ),
        (format!("matrix: [{{a: []}}, {{a: [1]}}]\n{}", with_steps(&["heal"])), "two cases are named"),
    ] {
        let refusal = read_beside(text, &[("loop.yaml", "- include: loop.yaml")]).unwrap_err().to_string();
        assert!(refusal.contains(limit), "{refusal}");
    }
}
