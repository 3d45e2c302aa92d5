// RocksDB's own checksums, unique ids and filters, for reading a database that is not open.

#include "shim.h"

#include <memory>
#include <string>

#include "rocksdb/table_properties.h"
#include "rocksdb/unique_id.h"
#include "table/block_based/filter_policy_internal.h"
#include "table/format.h"
#include "util/bloom_impl.h"
#include "util/coding.h"

namespace segfilter {

extern "C" {

uint32_t segfilter_checksum(uint8_t type, Span bytes) {
  return ComputeBuiltinChecksum(static_cast<ChecksumType>(type), bytes.data, bytes.size);
}

// Leaves `id` alone, and gives false, for a table that has no unique id.
bool segfilter_unique_id(Span database, Span session, uint64_t file_number, uint64_t* id, Texts* errors) {
  bool found = false;
  guard(errors, [&] {
    TableProperties properties;
    properties.db_id = database.slice().ToString();
    properties.db_session_id = session.slice().ToString();
    properties.orig_file_number = file_number;
    std::string bytes;
    found = GetUniqueIdFromTableProperties(properties, &bytes).ok();
    if (found) *id = DecodeFixed64(bytes.data());
    return Status::OK();
  });
  return found;
}

double segfilter_bloom_rate(size_t keys, size_t bytes, int probes, bool legacy) {
  if (legacy) return LegacyLocalityBloomImpl<false>::EstimatedFpRate(keys, bytes, probes);
  return FastLocalBloomImpl::EstimatedFpRate(keys, bytes, probes, /*hash_bits=*/64);
}

void segfilter_builtin_probe(Span filter, const Span* keys, size_t count, bool* answers, Texts* errors) {
  guard(errors, [&] {
    std::unique_ptr<FilterBitsReader> reader(BuiltinFilterPolicy::GetBuiltinFilterBitsReader(filter.slice()));
    for (size_t index = 0; index < count; index++) answers[index] = reader->MayMatch(keys[index].slice());
    return Status::OK();
  });
}

}  // extern "C"

}  // namespace segfilter
