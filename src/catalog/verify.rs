//! Checking a whole catalog.

use super::run::Space;
use super::snapshot::Catalog;
use super::wire::damaged;
use crate::error::Result;

impl Catalog {
    /// Reads every byte of its runs and attached files, and fails if any checksum does not match.
    ///
    /// That finds whatever happened to the files since they were written, at the speed of reading them.
    pub fn verify_checksums(&self) -> Result<()> {
        self.0.runs.iter().flatten().try_for_each(|run| run.verify_checksums())?;
        self.0.files.values().try_for_each(|file| file.verify())
    }

    /// [`verify_checksums`](Self::verify_checksums), and also decodes every pair and checks that all the
    /// parts agree, which finds the faults of a writer too.
    pub fn verify(&self) -> Result<()> {
        for space in Space::ALL {
            for (entry, run) in self.members(space) {
                let pairs = run.verify()?.pairs;
                if entry.removed.iter().map(|&slot| pairs[slot as usize]).sum::<u64>() != entry.removed_pairs
                {
                    let name = entry.header.name();
                    return Err(damaged(format!("{name}: the manifest miscounts its removed pairs")));
                }
            }
            if let Some(ids) = self.segments_of(space)?.windows(2).find(|ids| ids[0] == ids[1]) {
                return Err(damaged(format!("the catalog has segment {} twice", ids[0])));
            }
        }
        self.0.files.values().try_for_each(|file| file.verify())
    }
}
