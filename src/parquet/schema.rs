//! Finds columns in one file's schema.

use std::collections::HashMap;

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::column_type::ColumnType;
use super::names::{fold, quoted};
use crate::error::{Error, Result};

/// A column as SQL can name it.
#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The dotted path, as the file spells it.
    pub name: String,
    /// The same, with quotes around each part that holds a dot or a quote, so that no two paths share it.
    pub spelling: String,
    pub column_type: ColumnType,
    /// Which of a row group's chunks holds it, if it is flat.
    pub leaf: Option<usize>,
    is_struct: bool,
}

/// Every column, and every field of a struct.
pub(super) struct Schema {
    fields: Vec<Field>,
    /// The positions of the fields that answer to each folded name.
    named: HashMap<String, Vec<usize>>,
}

impl Schema {
    pub fn new(descriptor: &SchemaDescriptor) -> Self {
        let (mut fields, mut next_leaf) = (Vec::new(), 0);
        let top = descriptor.root_schema().get_fields();
        // Depth first, which is the order of the chunks. Below a list or a map there is no prefix.
        let mut pending: Vec<(&Type, _)> =
            top.iter().rev().map(|node| (&**node, Some((String::new(), String::new())))).collect();
        while let Some((node, prefix)) = pending.pop() {
            let info = node.get_basic_info();
            let is_single = !info.has_repetition() || info.repetition() != Repetition::REPEATED;
            let is_plain = info.logical_type_ref().is_none() && info.converted_type() == ConvertedType::NONE;
            let is_struct = node.is_group() && is_single && is_plain;
            let names = prefix.map(|(name, spelling)| (name + node.name(), spelling + &spelled(node.name())));
            let leaf = (node.is_primitive() && is_single).then_some(next_leaf);
            if node.is_group() {
                let prefix = names.as_ref().filter(|_| is_struct);
                let prefix = prefix.map(|(name, spelling)| (format!("{name}."), format!("{spelling}.")));
                pending.extend(node.get_fields().iter().rev().map(|child| (&**child, prefix.clone())));
            } else {
                next_leaf += 1;
            }
            if let Some((name, spelling)) = names {
                let column_type =
                    leaf.map_or(ColumnType::Nested, |leaf| ColumnType::of(&descriptor.column(leaf)));
                fields.push(Field { name, spelling, column_type, leaf, is_struct });
            }
        }
        let mut named = HashMap::<_, Vec<_>>::with_capacity(fields.len());
        for (position, field) in fields.iter().enumerate() {
            named.entry(fold(&field.name)).or_default().push(position);
        }
        Self { fields, named }
    }

    fn named(&self, folded: &str) -> impl Iterator<Item = &Field> {
        self.named.get(folded).into_iter().flatten().map(|&position| &self.fields[position])
    }

    /// The column of that name, or `None` if an engine would read nulls for it.
    pub fn find(&self, name: &str, file: &str) -> Result<Option<Field>> {
        let wanted = fold(name);
        let matches: Vec<_> = self.named(&wanted).collect();
        match matches[..] {
            [field] => Ok(Some(field.clone())),
            [] => {
                // A dot also reaches into maps, variants and JSON.
                let mut holders = wanted.match_indices('.').flat_map(|(end, _)| self.named(&wanted[..end]));
                let inside = Field {
                    name: name.into(),
                    spelling: name.into(),
                    column_type: ColumnType::Nested,
                    leaf: None,
                    is_struct: false,
                };
                Ok(holders.any(|field| !field.is_struct).then_some(inside))
            }
            _ => Err(Error::Invalid(format!(
                "the column {name:?} is ambiguous: {file:?} has {}",
                quoted(matches.iter().map(|field| &field.spelling))
            ))),
        }
    }

    /// The names of the columns that can be indexed.
    pub fn flat_names(&self) -> impl Iterator<Item = &String> {
        self.fields.iter().filter(|field| field.leaf.is_some()).map(|field| &field.name)
    }
}

fn spelled(part: &str) -> String {
    if part.contains(['.', '"']) { format!("\"{}\"", part.replace('"', "\"\"")) } else { part.into() }
}

/// The error for a column that cannot be indexed, given those that can.
pub(super) fn no_such_column<'a>(
    name: &str,
    is_nested: bool,
    flat: impl IntoIterator<Item = &'a String>,
) -> Error {
    let flat = Some(quoted(flat)).filter(|list| !list.is_empty()).unwrap_or("all nested".into());
    Error::Invalid(match is_nested {
        true => format!(
            "{name:?} is a list, a map or a whole struct, or lies in one; the other columns are {flat}"
        ),
        false => format!("there is no column {name:?}; the columns are {flat}"),
    })
}
