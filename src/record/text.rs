//! Helpers for the values that a record stores as JSON strings.

/// Implements `Serialize` and `JsonSchema` for a type as its `Display` string.
macro_rules! serialize_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    };
}
pub(super) use serialize_as_text;

pub(super) fn is_lower_hex(text: &[u8]) -> bool {
    // No early exit, so that the compiler can vectorize the loop: this runs on every ref name.
    text.iter().fold(true, |is_all_hex, byte| is_all_hex & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
