//! What pruning needs to know of a file's schema. Most files of a folder share one shape.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::column::Column;
use crate::error::Result;
use crate::parquet::file::schema::{Field, Schema};
use crate::parquet::source::names::{self, fold};
use crate::parquet::value::stored_type::Layout;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// How the file has each indexed column, if it does.
    pub columns: Vec<Option<Stored>>,
    /// The field ids of all its columns, ascending. They show an indexed column under another name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<i32>,
    /// The folded names after which a dot means something in this file, and those that hold a dot, ascending.
    /// Any other name before a dot is the table's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<String>,
    /// The folded partition columns that the file also stores, unless it stores just its folder's value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contradicts: Vec<String>,
    /// A hash of the names and types of all its columns, so that one file of a shape shows the schema of all.
    pub schema: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    /// As the file spells it.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<i32>,
    pub layout: Layout,
}

impl Shape {
    /// The shape of the file at `path`, and its field for each column.
    pub fn of(schema: &Schema, columns: &[Column], path: &str) -> Result<(Self, Vec<Option<Field>>)> {
        let fields: Vec<_> = columns.iter().map(|column| column.find(schema, path)).collect::<Result<_>>()?;
        let stored =
            |field: &Field| Stored { name: field.spelling.clone(), id: field.id, layout: field.layout };
        let roots = |field: &Field| match (field.name.split_once('.'), field.layout) {
            (Some((root, _)), _) => {
                [Some(fold(root)), field.spelling.contains('"').then(|| fold(&field.name))]
            }
            (None, Layout::Flat(stored)) if !stored.json => [None, None],
            (None, Layout::Generated) => [None, None],
            (None, _) => [Some(fold(&field.name)), None],
        };
        let keys = names::partitions(names::folders(path)).flat_map(|(key, _)| names::partition_names(key));
        let shape = Self {
            columns: fields.iter().map(|field| field.as_ref().map(stored)).collect(),
            ids: sorted(schema.fields().iter().filter_map(|field| field.id)),
            roots: sorted(schema.fields().iter().flat_map(roots).flatten()),
            contradicts: sorted(keys.filter(|key| schema.has(key))),
            schema: schema.digest,
        };
        Ok((shape, fields))
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// Numbers distinct shapes in the order in which they come.
#[derive(Default)]
pub struct Shapes(HashMap<Shape, usize>);

impl Shapes {
    pub fn number(&mut self, shape: Shape) -> usize {
        let next = self.0.len();
        *self.0.entry(shape).or_insert(next)
    }

    pub fn into_vec(self) -> Vec<Shape> {
        let mut shapes = Vec::from_iter(self.0);
        shapes.sort_unstable_by_key(|&(_, number)| number);
        shapes.into_iter().map(|(shape, _)| shape).collect()
    }
}
