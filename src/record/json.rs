//! Strict JSON parsing. Errors never quote the input, because any part of a record can contain a secret.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::error::{RecordError, Result};
use super::{RecordId, RecordedObjectId, Timestamp};

const MAX_NESTING_DEPTH: u8 = 16;

/// The parsed JSON of a record, including unknown keys.
pub struct RecordDocument(pub(super) Value);

impl RecordDocument {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_slice(json);
        let value = StrictValueVisitor { remaining_depth: MAX_NESTING_DEPTH }.deserialize(&mut deserializer);
        value.and_then(|value| deserializer.end().map(|()| Self(value))).map_err(|error| {
            if error.is_data() {
                RecordError::DuplicateKeyOrExcessiveDepth { max_depth: MAX_NESTING_DEPTH }
            } else {
                RecordError::InvalidJson
            }
        })
    }

    /// Serializes the document with indentation, so that it is readable with `git show`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.0)
    }

    pub(super) fn get_root(&self) -> JsonField<'_> {
        JsonField { value: &self.0, parent: None, name: "" }
    }
}

/// Builds a `Value` as serde_json does, but rejects duplicate keys and excessive nesting.
#[derive(Clone, Copy)]
struct StrictValueVisitor {
    remaining_depth: u8,
}

impl StrictValueVisitor {
    fn enter_nested_value<E: de::Error>(self) -> Result<Self, E> {
        self.remaining_depth
            .checked_sub(1)
            .map(|remaining_depth| Self { remaining_depth })
            .ok_or_else(|| E::custom("too deep"))
    }
}

impl<'de> DeserializeSeed<'de> for StrictValueVisitor {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for StrictValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let nested_visitor = self.enter_nested_value()?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(nested_visitor)? {
            list.push(item);
        }
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let nested_visitor = self.enter_nested_value()?;
        let mut object = Map::new();
        while let Some(key) = entries.next_key()? {
            if object.insert(key, entries.next_value_seed(nested_visitor)?).is_some() {
                return Err(de::Error::custom("repeated key"));
            }
        }
        Ok(Value::Object(object))
    }
}

/// A value at a known path in a document. An absent key is read as null.
#[derive(Clone, Copy)]
pub(super) struct JsonField<'a> {
    value: &'a Value,
    parent: Option<&'a JsonField<'a>>,
    name: &'static str,
}

impl<'a> JsonField<'a> {
    pub fn get(&'a self, name: &'static str) -> Self {
        Self { value: &self.value[name], parent: Some(self), name }
    }

    /// Creates a `record_malformed` error with the message "POINTER must `requirement`".
    pub fn create_error(self, requirement: &str) -> RecordError {
        let requirement = requirement.to_owned();
        match self.parent {
            Some(_) => RecordError::InvalidField { pointer: self.get_json_pointer(), requirement },
            None => RecordError::InvalidRoot { requirement },
        }
    }

    pub fn is_present(self) -> bool {
        !self.value.is_null()
    }

    pub fn read_optional<T>(self, read_value: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.is_present().then(|| read_value(self)).transpose()
    }

    pub fn read_object(self) -> Result<&'a Map<String, Value>> {
        self.value.as_object().ok_or_else(|| self.create_error("be an object"))
    }

    pub fn read_bool(self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.create_error("be true or false"))
    }

    pub fn read_u64(self) -> Result<u64> {
        self.value.as_u64().ok_or_else(|| self.create_error("be a non-negative integer"))
    }

    pub fn read_string(self) -> Result<String> {
        self.parse_string("be a string", |text| Some(text.to_owned()))
    }

    pub fn read_non_blank_string(self) -> Result<String> {
        self.parse_string("be a string that is not blank", |text| (!text.trim().is_empty()).then(|| text.to_owned()))
    }

    pub fn parse_string<T>(self, requirement: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.value.as_str().and_then(parse).ok_or_else(|| self.create_error(requirement))
    }

    pub fn read_timestamp(self) -> Result<Timestamp> {
        self.parse_string("be a time from 1970 on, formatted like 2027-01-02T17:00:00.000Z", Timestamp::parse)
    }

    pub fn read_record_ids(self) -> Result<Vec<RecordId>> {
        self.read_list(|id| id.parse_string("hold ids of 64 lower-case hex digits", RecordId::parse))
    }

    pub fn read_object_id(self) -> Result<RecordedObjectId> {
        self.parse_string("be a full object id in lower case", RecordedObjectId::parse)
    }

    /// Reads an array with `read_value`. An error in an item is reported with the pointer of the array.
    pub fn read_list<T>(self, read_value: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.value.as_array().ok_or_else(|| self.create_error("be a list"))?;
        items.iter().map(|value| read_value(Self { value, ..self })).collect()
    }

    fn get_json_pointer(self) -> String {
        self.parent.map_or_else(String::new, |parent| format!("{}/{}", parent.get_json_pointer(), self.name))
    }
}

pub(super) fn are_distinct<T: PartialEq>(items: &[T]) -> bool {
    items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
}
