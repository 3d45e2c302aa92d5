//! The RocksDB filter policy.

use crate::status::{Status, attempt, set_message};

/// Teaches RocksDB the policy's names, such as "segfilter:ribbon:bits:10", for this process. Call it before
/// parsing an option string or loading an OPTIONS file. It fails if the RocksDB that is linked is not 11.8.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_rocksdb_register() -> Status {
    attempt(segfilter::rocksdb::register)
}

/// How many filters have failed inside RocksDB in this process, and so match every key, and how many policy
/// names were refused. Unless that is 0, segfilter_error_message() then gives the latest cause.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_rocksdb_faults() -> u64 {
    let faults = segfilter::rocksdb::faults();
    faults.latest.iter().for_each(|cause| set_message(cause));
    faults.count
}
