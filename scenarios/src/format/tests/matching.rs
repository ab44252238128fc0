use serde_json::json;

use super::*;

#[test]
fn patterns_are_partial() {
    for (pattern, actual, holds) in [
        (json!({"a": 1}), json!({"a": 1.0, "b": 2}), true),
        (json!({"a": 1}), json!({"a": "1"}), false),
        (json!({"a": null}), json!({}), true),
        (json!({"a": null}), json!({"a": false}), false),
        (json!({"a": {"b": null}}), json!({}), true),
        (json!({"a": {"b": null}}), json!({"a": 3}), false),
        (json!([2, 1]), json!([1, 2, 3]), true),
        (json!([1, 1]), json!([1, 2]), false),
        (json!([{"a": 1}, {"a": 1, "b": 2}]), json!([{"a": 1, "b": 2}, {"a": 1}]), true),
        (json!([]), json!([1]), false),
        (json!({"a": []}), json!({}), true),
        (json!({"a": [1]}), json!({}), false),
        (json!({"$exactly": [2, 1]}), json!([1, 2]), true),
        (json!({"$exactly": [1]}), json!([1, 2]), false),
        (json!({"$not": [1]}), json!([2]), true),
        (json!({"$not": [1]}), json!([2, 1]), false),
        (json!({"a": {"$not": null}}), json!({}), false),
    ] {
        assert_eq!(matches(&pattern, &actual).is_ok(), holds, "{pattern} against {actual}");
    }
}

#[test]
fn a_mismatch_says_where_what_was_expected_and_what_was_found() {
    let actual = json!({"spec": {"type": "NodePort", "ports": [80, 443]}});
    let message = |pattern| matches(&json!({"spec": pattern}), &actual).unwrap_err().to_string();
    assert_eq!(message(json!({"type": "ClusterIP"})), "at spec.type: expected ClusterIP, found NodePort");
    assert_eq!(message(json!({"class": {"$not": null}})), "at spec.class: expected a value, found nothing");
    assert_eq!(
        message(json!({"ports": [80, 22]})),
        "at spec.ports: expected an item that matches 22, found [80, 443]"
    );
    assert_eq!(
        message(json!({"ports": {"$exactly": [80]}})),
        "at spec.ports: expected exactly [80], found [80, 443]"
    );
}
