//! Finds columns in one file's schema.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};
use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, Result};
use crate::parquet::source::names::{fold, quoted};
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::stored_type::{Layout, StoredType};

/// A column as SQL can name it.
#[derive(Clone, Debug)]
pub struct Field {
    /// The dotted path, as the file spells it.
    pub name: String,
    /// The same, with quotes around each part that holds a dot or a quote, so that no two paths share it.
    pub spelling: String,
    /// The number by which table formats know it, whatever its name.
    pub id: Option<i32>,
    pub layout: Layout,
    /// The first of a row group's chunks that holds it. A map's values follow its keys.
    pub leaf: usize,
    is_struct: bool,
}

impl Field {
    /// A column that readers see and that has no chunk of its own.
    pub fn unstored(name: &str, layout: Layout) -> Self {
        Self { name: name.into(), spelling: name.into(), id: None, layout, leaf: 0, is_struct: false }
    }

    /// The chunks that hold its values.
    pub fn leaves(&self) -> Range<usize> {
        self.leaf..self.leaf + { self.layout }.leaves().count()
    }
}

/// Every column, and every field of a struct.
pub struct Schema {
    fields: Vec<Field>,
    /// The positions of the fields that answer to each folded name.
    named: HashMap<String, Vec<usize>>,
    /// A hash of every chunk's path and type, short enough for any reader of JSON.
    pub digest: u64,
}

impl Schema {
    pub fn new(descriptor: &SchemaDescriptor, null_leaves: &[usize]) -> Self {
        let stored = |leaf: usize| match null_leaves.contains(&leaf) {
            true => ColumnType::Null.into(),
            false => stored_type(&descriptor.column(leaf)),
        };
        let mut digest = Xxh3Default::new();
        for (leaf, column) in descriptor.columns().iter().enumerate() {
            (column.path().parts(), column.max_rep_level(), column.type_length(), stored(leaf))
                .hash(&mut digest);
        }
        let (mut schema, mut leaf) =
            (Self { fields: Vec::new(), named: HashMap::new(), digest: digest.digest() >> 11 }, 0);
        let top = descriptor.root_schema().get_fields();
        // Depth first, which is the order of the chunks. Below a list or a map there is no prefix.
        let mut pending: Vec<(&Type, _)> =
            top.iter().rev().map(|node| (&**node, Some((String::new(), String::new())))).collect();
        while let Some((node, prefix)) = pending.pop() {
            let info = node.get_basic_info();
            let is_plain = info.logical_type_ref().is_none() && info.converted_type() == ConvertedType::NONE;
            let is_struct = node.is_group() && !is_repeated(node) && is_plain;
            let names = prefix.map(|(name, spelling)| (name + node.name(), spelling + &spelled(node.name())));
            if node.is_group() {
                let prefix = names.as_ref().filter(|_| is_struct);
                let prefix = prefix.map(|(name, spelling)| (format!("{name}."), format!("{spelling}.")));
                pending.extend(node.get_fields().iter().rev().map(|child| (&**child, prefix.clone())));
            }
            if let Some((name, spelling)) = names {
                let (id, layout) = (info.has_id().then(|| info.id()), layout(node, |nth| stored(leaf + nth)));
                schema.add(Field { name, spelling, id, layout, leaf, is_struct });
            }
            leaf += usize::from(node.is_primitive());
        }
        schema
    }

    pub fn add(&mut self, field: Field) {
        self.named.entry(fold(&field.name)).or_default().push(self.fields.len());
        self.fields.push(field);
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains_key(&fold(name))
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
                Ok(holders.any(|field| !field.is_struct).then(|| Field::unstored(name, Layout::Other)))
            }
            _ => Err(Error::Invalid(format!(
                "the column {name:?} is ambiguous: {file:?} has {}",
                quoted(matches.iter().map(|field| &field.spelling))
            ))),
        }
    }

    /// The names of the columns that can be indexed.
    pub fn indexable_names(&self) -> impl Iterator<Item = &String> {
        self.fields.iter().filter(|field| !field.leaves().is_empty()).map(|field| &field.name)
    }

    /// Changes the layout of the column of that name.
    pub fn amend(&mut self, name: &str, mut change: impl FnMut(&mut Layout)) {
        for &position in self.named.get(&fold(name)).into_iter().flatten() {
            change(&mut self.fields[position].layout);
        }
    }

    /// Changes the type of every column's values.
    pub fn amend_all(&mut self, change: impl FnMut(&mut StoredType)) {
        self.fields.iter_mut().flat_map(|field| field.layout.leaves()).for_each(change);
    }

    /// Gives up on the values of the column of that name, and of its fields.
    pub fn distrust(&mut self, name: &str) {
        for &position in self.named.get(&fold(name)).into_iter().flatten() {
            let inside = format!("{}.", self.fields[position].spelling);
            let (own, later) = self.fields[position..].split_at_mut(1);
            let fields = later.iter_mut().take_while(|field| field.spelling.starts_with(&inside));
            own.iter_mut().chain(fields).flat_map(|field| field.layout.leaves()).for_each(distrust);
        }
    }
}

/// Gives up on a column's values. Its nulls are still known.
pub fn distrust(stored: &mut StoredType) {
    stored.column_type = ColumnType::Opaque;
}

fn is_repeated(node: &Type) -> bool {
    let info = node.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

/// `stored` gives the type of the node's first chunk, and of its second.
fn layout(node: &Type, stored: impl Fn(usize) -> StoredType) -> Layout {
    if node.is_primitive() {
        return if is_repeated(node) { Layout::List(stored(0)) } else { Layout::Flat(stored(0)) };
    }
    let [repeated] = node.get_fields() else { return Layout::Other };
    if is_repeated(node) || !is_repeated(repeated) {
        return Layout::Other;
    }
    let is_flat = |node: &Type| node.is_primitive() && !is_repeated(node);
    let members = if repeated.is_group() { repeated.get_fields() } else { &[] };
    // By the format's rules for old files, these names make the repeated group a struct of one field.
    let is_struct = repeated.name() == "array" || repeated.name() == format!("{}_tuple", node.name());
    match (node.get_basic_info().converted_type(), members) {
        (ConvertedType::LIST, []) if repeated.is_primitive() => Layout::List(stored(0)),
        (ConvertedType::LIST, [element]) if is_flat(element) && !is_struct => Layout::List(stored(0)),
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [key, value])
            if is_flat(key) && is_flat(value) =>
        {
            Layout::Map(stored(0), stored(1))
        }
        _ => Layout::Other,
    }
}

fn stored_type(column: &ColumnDescriptor) -> StoredType {
    let column_type = ColumnType::of(column);
    let is_fixed =
        column_type == ColumnType::Binary && column.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY;
    StoredType {
        required: column.self_type().get_basic_info().repetition() != Repetition::OPTIONAL,
        fixed_len: is_fixed.then(|| column.type_length() as u32),
        // ClickHouse sorts UUIDs by their second half first.
        own_order: column_type == ColumnType::Uuid,
        disputed_zone: matches!(column_type, ColumnType::Timestamp { .. })
            && column.logical_type_ref().is_none(),
        json: column.converted_type() == ConvertedType::JSON,
        decimal: column.converted_type() == ConvertedType::DECIMAL,
        unsigned: matches!(
            column.converted_type(),
            ConvertedType::UINT_8 | ConvertedType::UINT_16 | ConvertedType::UINT_32 | ConvertedType::UINT_64
        ),
        ..column_type.into()
    }
}

fn spelled(part: &str) -> String {
    if part.contains(['.', '"']) { format!("\"{}\"", part.replace('"', "\"\"")) } else { part.into() }
}

/// The error for a column that cannot be indexed, given those that can.
pub fn no_such_column<'a>(
    name: &str,
    is_nested: bool,
    others: impl IntoIterator<Item = &'a String>,
) -> Error {
    let others = Some(quoted(others)).filter(|list| !list.is_empty()).unwrap_or("all nested".into());
    Error::Invalid(match is_nested {
        true => format!(
            "{name:?} is a whole struct, or a list or a map of nested values, or lies in one; \
             the other columns are {others}"
        ),
        false => format!("there is no column {name:?}; the columns are {others}"),
    })
}
