//! What is indexed of a column, and how it is found in a file.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::parquet::file::schema::{Field, Schema};
use crate::parquet::source::names::fold;
use crate::parquet::value::stored_type::Layout;

/// An indexed column. Each has its least and greatest value in every row group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The dotted path by which conditions name it.
    pub name: String,
    /// Whether the catalog has its values.
    pub values: bool,
    /// Whether the catalog has its substrings.
    pub substrings: bool,
    /// Finds it, in place of its name, in files whose columns have ids.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field_id: Option<i32>,
    /// Its other names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

impl Column {
    pub fn is_named(&self, folded: &str) -> bool {
        fold(&self.name) == folded
    }

    /// The file's field for it, or `None` if an engine would read nulls.
    pub fn find(&self, schema: &Schema, file: &str) -> Result<Option<Field>> {
        let mut found = Vec::new();
        if self.field_id.is_some() && schema.fields().iter().any(|field| field.id.is_some()) {
            found.extend(schema.fields().iter().filter(|field| field.id == self.field_id).cloned());
        } else {
            for name in [&self.name].into_iter().chain(&self.aliases) {
                found.extend(schema.find(name, file)?);
            }
        }
        // There is no telling which of two fields is meant.
        Ok(if found.len() > 1 { Some(Field::unstored(&self.name, Layout::Other)) } else { found.pop() })
    }
}
