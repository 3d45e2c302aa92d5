//! Bloom filters. The kind's code is reserved, and every use of it is refused.

use std::sync::Arc;

use super::{Estimate, Family, Job, Sizing, Stored};
use crate::error::{Error, Result};
use crate::format::header::Geometry;
use crate::kernel::{Kernel, Reader};

pub(super) struct Bloom;

fn refuse<T>() -> Result<T> {
    Err(Error::Unsupported("Bloom filters".into()))
}

impl Family for Bloom {
    fn check(&self, _: Sizing) -> Result<()> {
        refuse()
    }
    fn estimate(&self, _: Sizing, _: u64) -> Estimate {
        unreachable!("no policy passes the check")
    }
    fn build(&self, _: Sizing, _: Job<'_, '_>) -> Result<Geometry> {
        refuse()
    }
    fn open<'a>(&self, _: Stored<'a>, _: Kernel) -> Result<Arc<dyn Reader + 'a>> {
        refuse()
    }
}
