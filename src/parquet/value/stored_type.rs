//! All that one file says of a column's values.

use serde::{Deserialize, Serialize};

use super::column_type::ColumnType;

/// A column's type in one file, with whatever makes some engine see its values in a way of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredType {
    #[serde(rename = "type", with = "as_notation")]
    pub column_type: ColumnType,
    /// The schema allows no nulls. ClickHouse may then read other files' nulls as 0 or the empty string.
    #[serde(default, skip_serializing_if = "is_false")]
    pub required: bool,
    /// The length of every value. Some engines ignore the zero bytes that pad a value to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_len: Option<u32>,
    /// Some engine sorts the values in another order, as Polars does an enum's.
    #[serde(default, skip_serializing_if = "is_false")]
    pub own_order: bool,
    /// Early dates are in the Julian calendar, which some engines convert and some do not.
    #[serde(default, skip_serializing_if = "is_false")]
    pub julian: bool,
    /// Some engines take the timestamps to be in UTC, and some to have no zone.
    #[serde(default, skip_serializing_if = "is_false")]
    pub disputed_zone: bool,
    /// The text is JSON, which ClickHouse parses before it compares.
    #[serde(default, skip_serializing_if = "is_false")]
    pub json: bool,
    /// The numbers are decimals, even if they are whole. Engines compare those with strings in other ways.
    #[serde(default, skip_serializing_if = "is_false")]
    pub decimal: bool,
    /// The integers have no sign, so some engines wrap another file's negative ones round.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unsigned: bool,
}

impl StoredType {
    /// Whether it is a fraction that may be stored as an integer of 64 bits or fewer. Where the first file has
    /// integers, Spark reads that integer, so that 1.25 is 125.
    pub fn may_lose_its_point(self) -> bool {
        matches!(self.column_type, ColumnType::Number { whole, scale: scale @ 1.. } if whole + scale <= 18)
    }
}

impl From<ColumnType> for StoredType {
    fn from(column_type: ColumnType) -> Self {
        Self {
            column_type,
            required: false,
            fixed_len: None,
            own_order: false,
            julian: false,
            disputed_zone: false,
            json: false,
            decimal: false,
            unsigned: false,
        }
    }
}

/// How a column holds its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Layout {
    /// One value a row.
    Flat(StoredType),
    /// A list of flat elements.
    List(StoredType),
    /// A map of flat keys to flat values.
    Map(StoredType, StoredType),
    /// Integers that a reader works out from the footer, as pandas does its range index.
    Generated,
    /// Anything else, such as a whole struct or a list of lists.
    Other,
}

impl Layout {
    /// The type of the column as a whole.
    pub fn column_type(self) -> ColumnType {
        match self {
            Self::Flat(stored) => stored.column_type,
            Self::Generated => ColumnType::INT64,
            Self::List(_) | Self::Map(..) | Self::Other => ColumnType::Nested,
        }
    }

    /// The type of each of its chunks in a row group, in their order.
    pub fn leaves(&mut self) -> impl Iterator<Item = &mut StoredType> {
        match self {
            Self::Flat(only) | Self::List(only) => [Some(only), None],
            Self::Map(key, value) => [Some(key), Some(value)],
            Self::Generated | Self::Other => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

mod as_notation {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::ColumnType;

    pub fn serialize<S: Serializer>(column_type: &ColumnType, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_u16(column_type.to_notation())
    }

    /// A type from a newer version is one of which nothing is known.
    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<ColumnType, D::Error> {
        Ok(ColumnType::from_notation(u16::deserialize(input)?).unwrap_or(ColumnType::Opaque))
    }
}
