//! The Arrow schema that PyArrow, Polars and arrow-rs store, and read columns by.
//!
//! It is read field by field, since a whole schema cannot be converted if it has one type that arrow-rs
//! lacks, such as Polars' 128-bit integer.

use arrow_ipc::{Field, Type};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Claim;
use crate::parquet::file::schema::Schema;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::stored_type::StoredType;

/// A message starts with this and its length, or in old files with its length alone.
const CONTINUATION: [u8; 4] = [0xFF; 4];

/// `None` if the schema cannot be read, or is not that of this file.
pub fn review(encoded: &str, schema: &mut Schema) -> Option<()> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let message = bytes.trim_prefix(&CONTINUATION).get(4..)?;
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    fields.iter().try_for_each(|field| review_field(field, "", schema))
}

fn review_field(field: Field, prefix: &str, schema: &mut Schema) -> Option<()> {
    let name = format!("{prefix}{}", field.name().unwrap_or_default());
    schema.has(&name).then_some(())?;
    let own = children(field);
    let claim = match (field.type_type(), &own[..]) {
        _ if !has_known_metadata(field) => None,
        (Type::Struct_, _) => {
            let prefix = format!("{name}.");
            // A variant is a struct here, and in the file a group whose fields have no names of their own.
            match own.iter().try_for_each(|&child| review_field(child, &prefix, schema)) {
                Some(()) => return Some(()),
                None => None,
            }
        }
        (
            Type::List | Type::LargeList | Type::FixedSizeList | Type::ListView | Type::LargeListView,
            &[element],
        ) => Some(Claim::List(element)),
        (Type::Map, &[entries]) => {
            children(entries).try_into().ok().map(|[key, value]: [Field; 2]| Claim::Map(key, value))
        }
        _ => Some(Claim::Flat(field)),
    };
    match claim {
        Some(claim) => claim.check(&name, schema, agrees),
        None => schema.distrust(&name),
    }
    Some(())
}

fn children(field: Field) -> Vec<Field> {
    field.children().into_iter().flatten().collect()
}

/// Whether Arrow reads the values that are stored. Its durations, for one, are bare integers in the file.
fn agrees(field: &Field, stored: &mut StoredType) -> bool {
    use ColumnType::*;
    stored.own_order |= field.dictionary().is_some_and(|dictionary| dictionary.isOrdered());
    has_known_metadata(*field)
        && match (field.type_type(), stored.column_type) {
            (Type::Bool, Boolean)
            | (Type::Int, Number { scale: 0, .. })
            | (Type::FloatingPoint, Float { .. })
            | (Type::Date, Date)
            | (Type::Time, Time { .. })
            | (Type::Timestamp, Int96) => true,
            (Type::Decimal, Number { scale, .. }) => {
                field.type_as_decimal().is_some_and(|decimal| decimal.scale() == i32::from(scale))
            }
            (Type::Timestamp, Timestamp { utc, .. }) => {
                let zone = field.type_as_timestamp().and_then(|timestamp| timestamp.timezone());
                stored.disputed_zone |= utc != zone.is_some_and(|zone| !zone.is_empty());
                true
            }
            (Type::Utf8 | Type::LargeUtf8 | Type::Utf8View, Text | Binary)
            | (Type::Binary | Type::LargeBinary | Type::BinaryView | Type::FixedSizeBinary, Binary | Uuid) => {
                true
            }
            _ => false,
        }
}

/// Arrow's and Polars' own keys can make a field a type of its own. Other keys are users' labels.
fn has_known_metadata(field: Field) -> bool {
    field.custom_metadata().into_iter().flatten().all(|pair| {
        match (pair.key().unwrap_or_default(), pair.value().unwrap_or_default()) {
            ("ARROW:extension:name", name) => matches!(name, "arrow.uuid" | "arrow.json"),
            ("ARROW:extension:metadata", _) => true,
            // Both are dictionaries of text. An enum's is marked as ordered.
            (key, _) if key.starts_with("_PL_ENUM_VALUES") || key.starts_with("_PL_CATEGORICAL") => true,
            (key, _) => !key.starts_with("ARROW:") && !key.starts_with("_PL"),
        }
    })
}
