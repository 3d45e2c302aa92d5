// Drives any filter policy through RocksDB's builder and reader interfaces, as its tables do.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

#include "rocksdb/convenience.h"
#include "table/block_based/filter_policy_internal.h"

using namespace ROCKSDB_NAMESPACE;

namespace {

constexpr size_t kKeyLen = 16;
constexpr size_t kBatch = 32;

struct Contestant {
  BlockBasedTableOptions options;
  std::unique_ptr<const char[]> block;
  std::unique_ptr<FilterBitsReader> reader;
};

}  // namespace

extern "C" {

// Null if RocksDB knows no such policy.
Contestant* bench_new(const char* policy) noexcept {
  auto contestant = std::make_unique<Contestant>();
  auto& created = contestant->options.filter_policy;
  bool ok = FilterPolicy::CreateFromString(ConfigOptions(), policy, &created).ok() && created;
  return ok ? contestant.release() : nullptr;
}

void bench_drop(Contestant* contestant) noexcept { delete contestant; }

// Builds one table's filter with a new builder, opens it, and returns its size.
size_t bench_build(Contestant* contestant, const char* keys, size_t count) noexcept {
  const FilterPolicy& policy = *contestant->options.filter_policy;
  FilterBuildingContext context(contestant->options);
  context.level_at_creation = 1;
  std::unique_ptr<FilterBitsBuilder> builder(policy.GetBuilderWithContext(context));
  for (size_t i = 0; i < count; i++) builder->AddKey(Slice(keys + i * kKeyLen, kKeyLen));
  Slice block = builder->Finish(&contestant->block);
  contestant->reader.reset(policy.GetFilterBitsReader(block));
  return block.size();
}

size_t bench_probe(Contestant* contestant, const char* keys, size_t count) noexcept {
  FilterBitsReader& reader = *contestant->reader;
  size_t matches = 0;
  for (size_t i = 0; i < count; i++) matches += reader.MayMatch(Slice(keys + i * kKeyLen, kKeyLen));
  return matches;
}

size_t bench_probe_batched(Contestant* contestant, const char* keys, size_t count) noexcept {
  Slice slices[kBatch];
  Slice* pointers[kBatch];
  bool answers[kBatch];
  size_t matches = 0;
  for (size_t first = 0; first < count; first += kBatch) {
    size_t len = std::min(kBatch, count - first);
    for (size_t i = 0; i < len; i++) pointers[i] = &(slices[i] = Slice(keys + (first + i) * kKeyLen, kKeyLen));
    contestant->reader->MayMatch(static_cast<int>(len), pointers, answers);
    matches += std::count(answers, answers + len, true);
  }
  return matches;
}

}  // extern "C"
