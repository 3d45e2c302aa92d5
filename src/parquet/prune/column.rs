//! Answers one comparison on one indexed column, from its hashes, bounds and substrings.

use fixedbitset::FixedBitSet;

use super::Index;
use super::evaluate::Survivors;
use super::exact::Exact;
use super::survey::Survey;
use super::together::Together;
use super::wanted::{Reason, Test, Wanted};
use crate::catalog::wire::Cursor;
use crate::error::Result;
use crate::parquet::index::bounds::Bounds;
use crate::parquet::index::column::Column;
use crate::parquet::index::shape::{Shape, Stored};
use crate::parquet::value::canonical;
use crate::parquet::value::stored_type::Layout;
use crate::parquet::value::winnow::Winnower;

/// Bounds cost a read, so a lookup uses them only if it expects more false candidates than this.
const NEGLIGIBLE_CHANCE: f64 = 0.1;

pub struct ColumnSearch<'a> {
    index: &'a Index,
    survey: &'a Survey,
    position: usize,
    column: &'a Column,
}

/// What is wanted of the files of each shape in the table.
pub struct Plan {
    wanted: Vec<Wanted>,
    /// A position in `wanted`, or `None` where the index cannot speak for the column.
    by_shape: Vec<Option<usize>>,
}

impl Plan {
    pub fn of_shape(&self, shape: usize) -> Option<&Wanted> {
        self.by_shape[shape].map(|number| &self.wanted[number])
    }
}

impl<'a> ColumnSearch<'a> {
    pub fn new(index: &'a Index, survey: &'a Survey, position: usize) -> Self {
        Self { index, survey, position, column: &index.table.columns()[position] }
    }

    pub fn run(&self, test: Test, exact: Option<&Exact>) -> Result<Result<Survivors, Reason>> {
        let plan = match self.plan(test) {
            Ok(plan) => plan,
            Err(reason) => return Ok(Err(reason)),
        };
        let with_substrings = self.with_substrings(&plan)?;
        let is_only_substrings = matches!(test, Test::Like { prefix: "", .. } | Test::Contains(_))
            && plan.wanted.iter().any(|wanted| !wanted.substrings.is_empty());
        if is_only_substrings && with_substrings.is_none() && exact.is_none() {
            return Ok(Err(self.why_no_substrings()));
        }
        let mut survivors = match with_substrings {
            Some(row_groups) if is_only_substrings && !plan.wanted.iter().any(|wanted| wanted.null) => {
                Survivors { row_groups, by_chance: 0.0 }
            }
            _ => self.with_values(&plan, with_substrings.as_ref())?,
        };
        let table = &self.index.table;
        if self.survey.shapes.ones().any(|shape| plan.by_shape[shape].is_none()) {
            for entry in table.entries() {
                if entry
                    .content
                    .shape()
                    .is_some_and(|shape| self.survey.shapes[shape] && plan.by_shape[shape].is_none())
                {
                    survivors.row_groups.insert_range(entry.positions());
                }
            }
        }
        if let Some(exact) = exact {
            survivors = Survivors {
                row_groups: exact.confirm(self.column, &plan, survivors.row_groups),
                by_chance: 0.0,
            };
        }
        Ok(Ok(survivors))
    }

    fn plan(&self, test: Test) -> Result<Plan, Reason> {
        let (table, name) = (&self.index.table, &self.column.name);
        let stored: Vec<_> =
            self.survey.all_shapes(table).filter_map(|shape| shape.columns[self.position].as_ref()).collect();
        // To an engine these may be two columns, each null in the files that have the other.
        if let (Test::IsNull, Some([one, other])) =
            (test, stored.windows(2).find(|pair| pair[0].name != pair[1].name))
            && self.column.field_id.is_none()
            && self.column.aliases.is_empty()
        {
            return Err(format!("files spell it both {:?} and {:?}", one.name, other.name));
        }
        let mut layouts = Vec::new();
        for own in &stored {
            if !layouts.contains(&own.layout) {
                layouts.push(own.layout);
            }
        }
        let together = Together::of(name, &layouts)?;
        let wanted = layouts.iter().map(|&layout| Wanted::new(test, layout, &together));
        let mut wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        wanted.push(Wanted::of_missing(test, &Vec::from_iter(&wanted)));

        let mut ids: Vec<_> = stored.iter().filter_map(|own| own.id).collect();
        ids.sort_unstable();
        ids.dedup();
        let of_shape = |shape: &Shape| {
            let own = shape.columns[self.position].as_ref();
            let number = own
                .map_or(Some(layouts.len()), |own| layouts.iter().position(|&layout| layout == own.layout))?;
            let is_known = self.is_the_same_by_id(shape, own, &ids, &wanted[number])
                && self.is_in_the_index(own, &wanted[number]);
            is_known.then_some(number)
        };
        Ok(Plan { by_shape: table.head.shapes.iter().map(of_shape).collect(), wanted })
    }

    /// Whether an engine that finds columns by their field ids reads the field that was indexed, in this file.
    /// `ids` are those that the column has in any file.
    fn is_the_same_by_id(&self, shape: &Shape, own: Option<&Stored>, ids: &[i32], wanted: &Wanted) -> bool {
        let other_ids = ids.iter().filter(|&&id| own.and_then(|own| own.id) != Some(id));
        // It reads the field that has such an id, or nulls if there is none.
        let differs = |id| shape.ids.binary_search(id).is_ok() || wanted.null;
        self.column.field_id.is_some() || !other_ids.into_iter().any(differs)
    }

    /// Version 1 has only the hashes of flat values and of nulls, and tells nanoseconds apart.
    fn is_in_the_index(&self, own: Option<&Stored>, wanted: &Wanted) -> bool {
        match own.map(|own| own.layout) {
            Some(Layout::Generated) => false,
            _ if !self.index.table.is_v1 => true,
            None => true,
            Some(Layout::Flat(stored)) => {
                wanted.unhashed.is_empty()
                    && wanted.narrower.is_empty()
                    && !wanted.nan
                    && (wanted.hashes.is_empty() || stored.column_type.as_indexed().1 == 1)
            }
            Some(_) => false,
        }
    }

    /// The row groups whose hashes and bounds allow a match. `with_substrings` limits those that match by a value.
    fn with_values(&self, plan: &Plan, with_substrings: Option<&FixedBitSet>) -> Result<Survivors> {
        let table = &self.index.table;
        let mut hashes: Vec<_> = plan.wanted.iter().flat_map(|wanted| &wanted.hashes).copied().collect();
        hashes
            .extend((table.is_v1 && plan.wanted.iter().any(|wanted| wanted.null)).then_some(canonical::NULL));
        let lookups = plan.wanted.iter().map(|wanted| wanted.hashes.len()).max().unwrap_or(0);
        let (mut found, mut by_chance) = (None, 0.0);
        if self.column.values {
            let keys: Vec<_> = hashes.into_iter().map(canonical::keys_of_column(self.position)).collect();
            let row_groups = self.positions(self.index.catalog.candidates_of_any(&keys)?)?;
            let (all, expected) =
                (table.row_groups().max(1) as f64, self.index.catalog.expected_false_candidates());
            by_chance =
                (all * -(-(lookups as f64) * expected / all).exp_m1()).min(row_groups.count_ones(..) as f64);
            if table.is_v1 || by_chance < NEGLIGIBLE_CHANCE && !plan.wanted.iter().any(Wanted::needs_bounds) {
                return Ok(Survivors { row_groups, by_chance });
            }
            found = Some(row_groups);
        }

        let mut row_groups = FixedBitSet::with_capacity(table.row_groups());
        let mut records = Cursor(self.index.bounds(self.position)?);
        for entry in table.entries() {
            let wanted = entry.content.shape().and_then(|shape| plan.of_shape(shape));
            for position in entry.positions() {
                let bounds = Bounds::read(&mut records)?;
                let has = |set: Option<&FixedBitSet>| set.is_none_or(|set| set[position]);
                let may_match = |wanted: &Wanted| {
                    wanted.may_match_unhashed(&bounds)
                        && (has(with_substrings) || wanted.null && bounds.has_null)
                        || has(found.as_ref()) && wanted.may_match_hashed(&bounds)
                };
                row_groups.set(position, wanted.is_some_and(may_match));
            }
        }
        if let Some(found) = found {
            by_chance *= found.intersection_count(&row_groups) as f64 / found.count_ones(..).max(1) as f64;
        }
        Ok(Survivors { row_groups, by_chance })
    }

    /// The row groups that may have the wanted substrings, or `None` if the index cannot tell.
    fn with_substrings(&self, plan: &Plan) -> Result<Option<FixedBitSet>> {
        // Every layout of text wants the same ones.
        let alternatives = plan.wanted.iter().map(|wanted| &wanted.substrings).find(|all| !all.is_empty());
        let Some(alternatives) = alternatives.filter(|_| self.column.substrings) else { return Ok(None) };
        let mut winnower = Winnower::new(self.index.table.head.settings.substring_length);
        let mut segments = Vec::new();
        for parts in alternatives {
            let mut fingerprints = Vec::new();
            winnower.add(parts.iter().map(Vec::as_slice), &mut fingerprints);
            if fingerprints.is_empty() {
                return Ok(None);
            }
            let keys = fingerprints
                .into_iter()
                .map(canonical::substring)
                .map(canonical::keys_of_column(self.position));
            segments.extend(self.index.catalog.coarse_candidates_of_all(&keys.collect::<Vec<_>>())?);
        }
        self.positions(segments).map(Some)
    }

    fn why_no_substrings(&self) -> Reason {
        match self.column.substrings {
            false => format!("the substrings of {:?} are not indexed", self.column.name),
            true => format!(
                "it has no run of {} bytes, the least that the index finds",
                self.index.table.head.settings.substring_length
            ),
        }
    }

    fn positions(&self, segments: Vec<u64>) -> Result<FixedBitSet> {
        let mut row_groups = FixedBitSet::with_capacity(self.index.table.row_groups());
        for segment in segments {
            row_groups.insert(self.index.table.position_of(segment)?);
        }
        Ok(row_groups)
    }
}
