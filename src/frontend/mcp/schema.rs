//! Generates the JSON Schemas of tool arguments and reports, restricted to the subset that every client accepts.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::util::diagnostic::Report;

pub fn build_input_schema<A: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    generate_schema::<A>(settings.with_transform(RecursiveTransform(remove_null_type)))
}

/// Returns the schema of `Report<T>` with only `diagnostics` required: clients also validate errors against it, and an
/// early failure has no other key.
pub fn build_output_schema<T: JsonSchema>() -> JsonObject {
    let mut schema = generate_schema::<Report<T>>(SchemaSettings::draft2020_12().for_serialize());
    schema.insert("required".to_owned(), json!(["diagnostics"]));
    schema
}

pub fn add_property(schema: &mut JsonObject, name: &str, property: Value) {
    schema.entry("properties").or_insert_with(|| json!({}))[name] = property;
}

fn generate_schema<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let generator = settings.with_transform(RecursiveTransform(remove_format)).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
    schema
}

/// Removes `null` from a list of types. Models omit an argument instead of passing null, and some providers accept only a
/// single `type`.
fn remove_null_type(schema: &mut Schema) {
    if let Some(first_type) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".to_owned(), first_type);
    }
}

/// Removes the `format` keyword. Validators warn about Rust-specific formats such as `uint`.
fn remove_format(schema: &mut Schema) {
    schema.remove("format");
}
