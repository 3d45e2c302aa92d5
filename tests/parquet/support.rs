//! Writes small Parquet files, and asks their index.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use segfilter::parquet::{Index, IndexReport, Indexer, Predicate, Pruning};
use tempfile::TempDir;

/// A physical value.
#[derive(Clone, Debug)]
pub enum Cell {
    Null,
    Int(i64),
    Float(f64),
    Bytes(Vec<u8>),
    /// A Julian day, and nanoseconds into it.
    Int96(u32, u64),
    /// The elements of a list, or the keys or the values of a map.
    List(Vec<Cell>),
}

pub fn text(text: &str) -> Cell {
    Cell::Bytes(text.into())
}

pub fn ints(values: impl IntoIterator<Item = i64>) -> Vec<Cell> {
    values.into_iter().map(Cell::Int).collect()
}

/// A data folder with room for its index beside it.
pub struct Lake(TempDir);

impl Lake {
    pub fn new() -> Self {
        let lake = Self(TempDir::new().unwrap());
        fs::create_dir(lake.data()).unwrap();
        lake
    }

    pub fn data(&self) -> PathBuf {
        self.0.path().join("data")
    }

    pub fn index_path(&self) -> PathBuf {
        self.0.path().join("data.segfilter")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.data().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// One column, `id`, with a row group for each list.
    pub fn write_ids(&self, name: &str, groups: &[&[i64]]) {
        let groups: Vec<_> = groups.iter().map(|ids| vec![ints(ids.iter().copied())]).collect();
        self.write(name, "required int64 id;", &groups);
    }

    /// `groups` holds row groups, of columns, of cells.
    pub fn write(&self, name: &str, fields: &str, groups: &[Vec<Vec<Cell>>]) {
        self.write_with(name, fields, groups, WriterProperties::default());
    }

    /// One row group, with these key-value pairs in the footer.
    pub fn write_footer(&self, name: &str, fields: &str, columns: Vec<Vec<Cell>>, pairs: &[(&str, &str)]) {
        let pairs = pairs.iter().map(|&(key, value)| KeyValue::new(key.into(), value.to_owned())).collect();
        let properties = WriterProperties::builder().set_key_value_metadata(Some(pairs)).build();
        self.write_with(name, fields, &[columns], properties);
    }

    pub fn write_with(
        &self,
        name: &str,
        fields: &str,
        groups: &[Vec<Vec<Cell>>],
        properties: WriterProperties,
    ) {
        let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
        let file = File::create(self.path(name)).unwrap();
        let mut writer = SerializedFileWriter::new(file, schema, properties.into()).unwrap();
        let columns = writer.schema_descr().columns().to_vec();
        for group in groups {
            let mut row_group = writer.next_row_group().unwrap();
            for (cells, column) in group.iter().zip(&columns) {
                let mut chunk = row_group.next_column().unwrap().unwrap();
                write_cells(chunk.untyped(), cells, column.max_def_level());
                chunk.close().unwrap();
            }
            row_group.close().unwrap();
        }
        writer.close().unwrap();
    }

    /// So precise that a test meets no false candidate.
    pub fn indexer(&self, columns: &[&str]) -> Indexer {
        Indexer::folder(self.data()).unwrap().columns(columns.iter().copied()).false_candidates(1e-6)
    }

    pub fn index(&self, columns: &[&str]) -> IndexReport {
        self.indexer(columns).run().unwrap()
    }

    pub fn prune(&self, sql: &str) -> segfilter::Result<Pruning> {
        Index::folder(self.data())?.prune(&Predicate::parse(sql)?)
    }

    /// The candidates, as in `a:0,2 b:1 broken:all`.
    pub fn kept(&self, sql: &str) -> String {
        summary(&self.prune(sql).unwrap())
    }
}

/// Checks each condition's candidates.
#[track_caller]
pub fn expect(lake: &Lake, cases: &[(&str, &str)]) {
    let found: Vec<_> = cases.iter().map(|&(sql, wanted)| (sql, lake.kept(sql), wanted)).collect();
    let wrong: Vec<_> = found.iter().filter(|(_, kept, wanted)| kept != wanted).collect();
    assert!(wrong.is_empty(), "(condition, kept, wanted): {wrong:#?}");
}

pub fn summary(pruning: &Pruning) -> String {
    let list = |groups: &Vec<usize>| groups.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    let files = pruning.candidates.iter();
    let files =
        files.map(|file| format!("{}:{}", file.path, file.row_groups.as_ref().map_or("all".into(), list)));
    files.collect::<Vec<_>>().join(" ")
}

fn write_cells(writer: &mut ColumnWriter<'_>, cells: &[Cell], defined: i16) {
    // Each value, with its repetition level. An empty list is written as a null one.
    let flat = cells.iter().flat_map(|cell| match cell {
        Cell::List(items) if items.is_empty() => vec![(&Cell::Null, 0, 0)],
        Cell::List(items) => {
            items.iter().enumerate().map(|(at, item)| (item, defined - 1, i16::from(at > 0))).collect()
        }
        _ => vec![(cell, 0, 0)],
    });
    let level = |(cell, null_level, repeat)| {
        (cell, (if matches!(cell, &Cell::Null) { null_level } else { defined }, repeat))
    };
    let (cells, (levels, repeats)): (Vec<_>, (Vec<_>, Vec<_>)) = flat.map(level).unzip();
    macro_rules! write_as {
        ($writer:ident, $cell:pat => $value:expr) => {{
            let values = cells.iter().filter_map(|cell| match cell {
                Cell::Null => None,
                $cell => Some($value),
                other => panic!("{other:?} does not suit the column"),
            });
            $writer.write_batch(&values.collect::<Vec<_>>(), Some(&levels), Some(&repeats)).unwrap()
        }};
    }
    match writer {
        ColumnWriter::BoolColumnWriter(out) => write_as!(out, Cell::Int(value) => *value != 0),
        ColumnWriter::Int32ColumnWriter(out) => write_as!(out, Cell::Int(value) => *value as i32),
        ColumnWriter::Int64ColumnWriter(out) => write_as!(out, Cell::Int(value) => *value),
        ColumnWriter::Int96ColumnWriter(out) => {
            write_as!(out, Cell::Int96(day, nanos) => Int96::from(vec![*nanos as u32, (nanos >> 32) as u32, *day]))
        }
        ColumnWriter::FloatColumnWriter(out) => write_as!(out, Cell::Float(value) => *value as f32),
        ColumnWriter::DoubleColumnWriter(out) => write_as!(out, Cell::Float(value) => *value),
        ColumnWriter::ByteArrayColumnWriter(out) => {
            write_as!(out, Cell::Bytes(value) => value.clone().into())
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(out) => {
            write_as!(out, Cell::Bytes(value) => ByteArray::from(value.clone()).into())
        }
    };
}

/// A seeded series of numbers (xorshift).
pub fn random(mut state: u64) -> impl FnMut(usize) -> usize {
    move |below| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 16) as usize % below
    }
}
