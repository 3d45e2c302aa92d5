//! Applies the index's answers to DataFusion's files, and counts what they skip.

use ::datafusion::datasource::listing::PartitionedFile;
use ::datafusion::datasource::physical_plan::parquet::ParquetAccessPlan;

use crate::parquet::Selection;

/// What the index said of the files that partition pruning left.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Skipped {
    pub files: usize,
    pub all_files: usize,
    pub row_groups: usize,
    pub indexed_row_groups: usize,
    pub unindexed_files: usize,
}

impl Skipped {
    pub fn of(selections: &[Selection]) -> Self {
        let mut skipped = Self { all_files: selections.len(), ..Self::default() };
        for selection in selections {
            match selection {
                Selection::All(_) => skipped.unindexed_files += 1,
                Selection::RowGroups { keep, total } => {
                    skipped.files += usize::from(keep.is_empty());
                    skipped.row_groups += total - keep.len();
                    skipped.indexed_row_groups += total;
                }
            }
        }
        skipped
    }

    /// Whether the index knows every file and rules out none of it.
    pub fn is_nothing(&self) -> bool {
        self.row_groups == 0 && self.unindexed_files == 0
    }
}

/// The file with only its selected row groups, less any that were ruled out before, if that leaves any.
pub(super) fn candidate((file, selection): (PartitionedFile, Selection)) -> Option<PartitionedFile> {
    let Selection::RowGroups { mut keep, total } = selection else { return Some(file) };
    if let Some(before) = file.extension::<ParquetAccessPlan>().filter(|before| before.len() == total) {
        keep.retain(|&row_group| before.should_scan(row_group));
    }
    let mut plan = ParquetAccessPlan::new_none(total);
    keep.iter().for_each(|&row_group| plan.scan(row_group));
    (!keep.is_empty()).then(|| file.with_extension(plan))
}
