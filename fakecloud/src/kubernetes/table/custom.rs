//! The columns that a CustomResourceDefinition asks for.

use jiff::Timestamp;
use serde_json::Value;

use super::{Column, age, column};
use crate::kubernetes::json::Json;
use crate::kubernetes::kinds::Kind;

pub fn columns<'a>(kind: &'a Kind, object: &Value, now: Timestamp) -> Vec<Column<'a>> {
    let mut columns = vec![column("Name", object.name())];
    columns.extend(kind.printer_columns.items().iter().map(|wanted| {
        let cell = match (follow(wanted["jsonPath"].text(), object), wanted["type"].text()) {
            (Value::Null, _) => Value::Null,
            (time, "date") => age::since(time, now).into(),
            (found, "string") if !found.is_string() => found.to_string().into(),
            (found, _) => found.clone(),
        };
        Column { name: wanted["name"].text(), is_wide: wanted["priority"].int() > 0, cell }
    }));
    if columns.len() == 1 {
        columns.push(column("Age", age::since(&object["metadata"]["creationTimestamp"], now)));
    }
    columns
}

/// Takes fields and indexes, as in `.spec.ports[0].name`. Any other JSONPath finds nothing.
fn follow<'a>(path: &str, object: &'a Value) -> &'a Value {
    path.split(['.', '[']).filter(|step| !step.is_empty()).fold(object, |value, step| {
        let index = step.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
        index.map_or(&value[step], |index| &value[index])
    })
}
