//! What pandas stores to rebuild a data frame.

use serde_json::Value;

use crate::parquet::file::schema::{Field, Schema};
use crate::parquet::value::stored_type::Layout;

/// The NumPy and pandas types, in lower case and without their widths and units, that hold values as stored.
const PLAIN_TYPES: [&str; 12] = [
    "bool", "boolean", "int", "uint", "float", "object", "str", "string", "bytes", "s", "datetime",
    "category",
];

/// `None` if it is not as pandas writes it.
pub fn review(pandas: &Value, schema: &mut Schema) -> Option<()> {
    for column in pandas["columns"].as_array()? {
        let Some(stored_as) = column["field_name"].as_str().or(column["name"].as_str()) else { continue };
        if !is_plain(column["numpy_type"].as_str().unwrap_or("object")) {
            schema.distrust(stored_as);
        }
        if column["metadata"]["ordered"] == true {
            schema.amend(stored_as, |layout| layout.leaves().for_each(|stored| stored.own_order = true));
        }
        // An index whose name was taken is stored under another one.
        if let Some(name) = column["name"].as_str().filter(|&name| name != stored_as) {
            add_unstored(name, Layout::Other, schema);
        }
    }
    for index in pandas["index_columns"].as_array()?.iter().filter(|index| !index.is_string()) {
        let layout = if index["kind"] == "range" { Layout::Generated } else { Layout::Other };
        // Without a name, it goes by those that PyArrow and fastparquet give a stored index.
        let names = index["name"].as_str().map_or(vec!["__index_level_0__", "index"], |name| vec![name]);
        names.into_iter().for_each(|name| add_unstored(name, layout, schema));
    }
    Some(())
}

fn is_plain(numpy_type: &str) -> bool {
    let name = numpy_type.trim_start_matches('|').split(|letter: char| !letter.is_ascii_alphabetic()).next();
    // The Arrow schema says the rest of a type that Arrow holds.
    numpy_type.ends_with("[pyarrow]")
        || name.is_some_and(|name| PLAIN_TYPES.iter().any(|plain| name.eq_ignore_ascii_case(plain)))
}

/// Notes a name that pandas gives to an index. If a stored column has it too, it means that column.
fn add_unstored(name: &str, layout: Layout, schema: &mut Schema) {
    if !schema.has(name) {
        schema.add(Field::unstored(name, layout));
    }
}
