use super::*;

/// Each row is a step, the text at which the error points, the start of the message, and part of the suggestion.
const STEPS: &[[&str; 4]] = &[
    ["setle", "setle", "unknown step `setle`", "`settle`?"],
    ["wait:30s", "wait", "unknown step", "space after the colon"],
    ["wait", "wait", "the step `wait` needs a value", "`wait: ...`"],
    ["heal: all", "all", "`heal` takes no value", "`- heal`"],
    ["{wait: 1s, mark: a}", "mark", "one step has both", "new step"],
    ["wait: 30", "30", "`30` is not a duration", "`30s`"],
    ["wait: -1s", "-1s", "`-1s` is not a duration", "`30s`"],
    ["wait: PT1S", "PT1S", "`PT1S` is not a duration", "`30s`"],
    ["wait: [1s]", "[1s]", "expected a duration, found a list", "`30s`"],
    ["wait: 25h", "25h", "`25h` is not a duration of at most 24h", "shorter"],
    ["service: {name: web, port: [80]}", "port", "unknown key `port` in `service`", "`ports`?"],
    ["service: {name: web, ports: 80}", "80", "expected a list, found `80`", "[a, b]"],
    ["service: {name: web, ports: [70000]}", "70000", "`70000` is not a port", "65535"],
    ["service: {name: web, ports: [80, 80/tcp]}", "80/tcp", "the port 80 is listed twice", "remove"],
    ["service: {name: Web, ports: [80]}", "Web", "`Web` is not the name of a Service", "lower-case"],
    ["service: {name: a, ports: [1], pods: [node1]}", "node1", "unknown node", "`node-1`?"],
    ["service: {name: a, ports: [1], pods: }", "pods", "`pods` has no value", "`pods: []`"],
    ["cloud: {delete: pools, matches: }", "matches", "`matches` has no value", "remove it"],
    ["expect: {api: kubernetes, requests: PATCH /api/v1/services/*}", "PATCH", "`PATCH", "/api/v1/"],
    ["expect: {api: kubernetes, requests: ANY /api/v1/namespaces/*/service/**}", "ANY", "`ANY", "/api/v1/"],
    ["service: {ports: [80]}", "{", "`service` needs `name`", "add `name`"],
    ["service: {name: web}", "{", "`service` needs `ports`", "[80]"],
    [
        "service: {name: a, ports: [1], annotations: {k: 5}}",
        "5",
        "expected a string as an annotation",
        "\"5\"",
    ],
    ["service: {name: a, ports: [1], annotations: {k: true}}", "true", "expected a string", "\"true\""],
    ["service: {name: a, ports: [1], annotations: {k: [x]}}", "[x]", "expected a string", "'[\"x\"]'"],
    [
        "patch: {object: node/a, merge: {metadata: {labels: {k: 5}}}}",
        "5",
        "expected a string as a label",
        "\"5\"",
    ],
    ["delete: web", "web", "`web` is not an object", "`service/web`"],
    ["apply: gone.yaml", "gone", "cannot read gone.yaml", "relative"],
    ["apply: {kind: Service}", "{", "this object has no `apiVersion`", "metadata.name"],
    ["apply: {apiVersion: v1, kind: service}", "service", "`v1` has no kind `service`", "`kind: Service`"],
    ["apply: {apiVersion: v1, kind: Deployment}", "Dep", "`v1` has no kind", "`apiVersion: apps/v1`"],
    ["apply: {apiVersion: v1, kind: Service.}", "Service", "`Service.` is not a kind", "ASCII"],
    ["node: {remove: node-9}", "node-9", "unknown node `node-9`", "node-1"],
    ["node: {stop: node-1, start: node-2}", "{", "a `node` step does one thing", "`add`"],
    ["node: {add: {name: a, taints: [k]}}", "k]", "expected a taint", "NoSchedule"],
    ["cloud: {delete: pool}", "pool", "unknown cloudscale collection `pool`", "`pools`?"],
    ["cloud: {update: pools}", "{", "this `cloud` step needs `with`", "request body"],
    ["cloud: {craete: pools, with: {}}", "craete", "unknown key `craete`", "`create`?"],
    ["controller: reboot", "reboot", "unknown action", "`restart`"],
    ["nodeport: restart", "restart", "this scenario runs no nodeport updater", "`nodeport: {args"],
    ["fault: {effect: lose-replay}", "lose", "unknown effect", "`lose-reply`?"],
    ["fault: {effect: 200}", "200", "expected a whole number in range", "400 to 599"],
    ["fault: {effect: late}", "late", "the effect `late` needs `by`", "`by: 5s`"],
    ["fault: {effect: hang, by: 1s}", "1s", "`by` cannot be used", "remove `by`"],
    ["fault: {api: kubernetes, effect: drop}", "drop", "the effect `drop` needs `watch`", "watch: services"],
    ["fault: {watch: services, effect: 503}", "503", "unknown effect on a watch", "`lag`"],
    ["fault: {watch: Service, effect: drop}", "Service", "`Service` is not the name", "plural"],
    ["fault: {effect: 503, times: 0}", "0}", "expected a whole number", "`always`"],
    ["fault: {effect: 503, chance: 20}", "20", "expected a probability", "0.2"],
    ["fault: {effect: 503, request: /v1/servers}", "/v1", "a request is a method and a path", "POST"],
    ["fault: {effect: 503, request: POST /v1/loadbalancers}", "POST", "`POST", "`POST /v1/load-balancers`?"],
    ["fault: {effect: 503, request: GET /v1/load-balancers/pool}", "GET", "`GET", "load-balancers/pools`?"],
    [
        "fault: {effect: 503, request: PUT /v1/servers}",
        "PUT",
        "`PUT /v1/servers` matches no route",
        "/v1/servers",
    ],
    ["fault: {effect: 503, request: 'GET /v1/$${servers}'}", "'GET", "`GET", "/v1/servers"],
    ["fault: {effect: 503, request: GET /api/v1/nodes}", "GET", "`GET", "add `api: kubernetes`"],
    ["fault: {api: kubernetes, effect: 503, request: GET /nodes}", "GET", "`GET", "/api/v1/"],
    ["expect: {count: 1}", "{", "this `expect` step lacks its subject", "`object`"],
    ["expect: {object: node/a, absent: true, matches: {a: 1}}", "{a", "`matches` cannot be used", "remove"],
    ["expect: {cloud: pools, count: 1, at-most: 2}", "2", "`at-most` cannot be used", "remove"],
    ["expect: {cloud: pools, count: 0, save: p}", "p}", "`save` cannot be used", "remove"],
    ["expect: {cloud: pools, save: nodes}", "nodes", "`nodes` cannot name a variable", "built in"],
    ["expect: {cloud: pools, matches: {a: {$exact: []}}}", "$exact", "unknown operator", "`$exactly`?"],
    ["expect: {cloud: pools, matches: {a: 1, $not: {}}}", "$not", "`$not` must be the only key", "move"],
    ["expect: {requests: GET /**, within: 1s}", "within", "unknown key `within`", "`since`"],
    ["expect: {requests: GET /**, since: start}", "start", "no earlier step is `mark: start`", "add one"],
    [
        "expect: {cloud: pools, matches: {a: '${p.id}'}, save: p}",
        "'$",
        "unknown variable `${p.id}`",
        "`save: p`",
    ],
    ["expect: {log: '${nodes.node-1.ip}'}", "'$", "unknown variable", "`nodes.node-1.id`?"],
    ["expect: {log: '${cloud.url'}", "'$", "a `${` is never closed", "`$${`"],
    ["connect: {service: a, port: 1, reaches: [node1]}", "node1", "unknown node", "`node-1`?"],
    [
        "connect: {service: a, port: 1, from: 10.0.0.0/8, reaches: []}",
        "10.",
        "`10.0.0.0/8` is not an IP",
        "one",
    ],
    ["keep: {service: a, port: 1, port: 2}", "port: 2", "the key `port` appears twice", "remove"],
];

#[test]
fn a_bad_step_is_refused_at_its_column_with_a_suggestion() {
    for [step, pointed_at, message, help] in STEPS {
        let column = 3 + step.find(pointed_at).unwrap();
        assert_refused(read(with_steps(&[step])), &format!("test.yaml:3:{column}: {message}"), help);
    }
}

#[test]
fn a_bad_setting_is_refused_at_its_column_with_a_suggestion() {
    for [setting, pointed_at, message, help] in [
        ["node: 3", "node", "unknown key `node` in a scenario", "`nodes`?"],
        ["nodes: 5001", "5001", "expected a whole number in range", "0 to 5000"],
        ["nodes: [a, {name: a}]", "{", "two nodes are named `a`", "rename"],
        ["version: 2\nnew-key: 1", "2", "this file is in version 2", "upgrade"],
        ["kubernetes: 1.3", "1.3", "`1.3` is not a Kubernetes version", "1.30"],
        ["requires: [simulation]", "sim", "unknown requirement", "`sim`"],
        ["expect-failure: no-leaks", "no-", "unknown check", "`no-leak`?"],
        ["cloud: {delete_lag: 1s}", "delete", "unknown key", "`delete-lag`?"],
        ["controller: {replicas: 0}", "0", "expected a whole number", "1 to 10"],
        ["controller: {env: {CLOUDSCALE_API_URL: x}}", "CLOUD", "a scenario cannot set", "remove it"],
        ["controller: {env: {https_proxy: x}}", "https", "a scenario cannot set", "remove it"],
        ["controller: {args: [--kubeconfig=x]}", "--", "a scenario cannot set `--kubeconfig`", "remove it"],
        ["nodeport:", "nodeport", "`nodeport` has no value", "args"],
        ["nodeport: {args: [-kubeconfig=x]}", "-k", "a scenario cannot set `-kubeconfig`", "remove it"],
    ] {
        let column = 1 + setting.find(pointed_at).unwrap();
        let text = format!("{setting}\n{}", with_steps(&["settle"]));
        assert_refused(read(text), &format!("test.yaml:1:{column}: {message}"), help);
    }
}

#[test]
fn an_unknown_provider_gets_a_suggestion() {
    assert_refused(read("provider: cloudscal"), "test.yaml:1:11: unknown provider", "`cloudscale`?");
}

#[test]
fn a_file_of_the_wrong_kind_says_how_to_run_it() {
    assert_refused(
        read("apiVersion: v1\nkind: Service"),
        "test.yaml:1:1: this is a Kubernetes manifest",
        "--provider",
    );
    let applied = read_beside(with_steps(&["apply: a.yaml"]), &[("a.yaml", &with_steps(&["settle"]))]);
    assert_refused(applied, "a.yaml:1:1: this is a scenario", "lbsim run FILE");
    assert_refused(read("# nothing\n---\n"), "test.yaml:1:1: the file is empty", "lbsim new");
    assert_refused(read("a: 1\n---\nb: 2"), "test.yaml:3:1: a scenario file holds one document", "its own");
}

#[test]
fn broken_yaml_names_the_likely_cause() {
    assert_refused(read("steps:\n\t- settle"), "test.yaml:2:", "not tabs");
    assert_refused(read(with_steps(&["expect: {log: ${cloud.url}}"])), "test.yaml:3:", "in quotes");
    assert_refused(read("```yaml\nprovider: cloudscale\n```"), "test.yaml:1:1:", "Markdown");
    assert_refused(read("description:\u{a0}a\nprovider: cloudscale"), "test.yaml:2:", "no-break space");
    assert_refused(read("name: {{ .Values.name }}"), "test.yaml:1:", "Helm");
    assert_refused(read(b"provider: cloudscale\n# caf\xe9"), "test.yaml:2:6: this is not UTF-8", "UTF-8");
    assert_refused(read("provider: cloudscale\n\0steps: []"), "test.yaml:2:1: this is not UTF-8", "control");
}

#[test]
fn a_column_counts_characters_and_the_line_is_quoted() {
    let error = read("description: é\nprovider: cloudscale\nsteps: [{mark: é}, x]\n").unwrap_err();
    assert_eq!(error.to_string(), "test.yaml:3:20: unknown step `x`");
    assert!(error.render(false).contains("3 │ steps: [{mark: é}, x]"), "{}", error.render(false));
}

#[test]
fn files_past_a_limit_are_refused() {
    let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    let bomb = format!("x-0: &a0 [x]\n{}", (1..30).map(level).collect::<String>());
    assert_refused(read(bomb), "test.yaml:7:", "aliases");
    let wide = format!("x-0: &a {}\nx-1: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100));
    assert_refused(read(wide), "test.yaml:2:", "aliases");
    assert_refused(read("[".repeat(100_000)), "test.yaml:1:", "flatten");
    let chain: String = (1..200).map(|n| format!("x-{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert_refused(read(format!("x-0: &a0 x\n{chain}")), "test.yaml:101:", "flatten");
    assert_refused(read("a: &a [*a]"), "test.yaml:1:8: this alias is inside", "remove");
    assert_refused(
        read(vec![b' '; limits::FILE_BYTES + 1]),
        "test.yaml: the file is larger than 16 MiB",
        "split",
    );
}

#[test]
fn no_truncation_of_a_file_panics() {
    let text = super::writing::EVERYTHING.as_bytes();
    let refused = (0..text.len()).filter_map(|end| read(&text[..end]).err()).map(|error| error.render(false));
    assert!(refused.filter(|rendered| rendered.contains("test.yaml:")).count() > text.len() / 2);
}
