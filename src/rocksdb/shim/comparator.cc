// Shows comparator.rs the comparator wherever RocksDB pairs it with a filter policy.

#include "shim.h"

#include <memory>
#include <string>

#include "rocksdb/comparator.h"
#include "rocksdb/filter_policy.h"
#include "table/block_based/block_based_table_factory.h"
#include "table/table_builder.h"

namespace segfilter {

extern "C" {
bool segfilter_comparator_check(Span policy, Span comparator, void (*keep_error)(void*, Span), void* error);
bool segfilter_comparator_allows_filters(Span policy, Span comparator);
}

namespace {

// RocksDB validates a filter policy only when a database is opened for writing. A new column family, a
// change of options, and a read-only or secondary database are not validated, but open their tables here.
class GuardedFactory final : public BlockBasedTableFactory {
 public:
  explicit GuardedFactory(const BlockBasedTableFactory& other) : BlockBasedTableFactory(other) {}

  std::unique_ptr<TableFactory> Clone() const override { return std::make_unique<GuardedFactory>(*this); }

  using BlockBasedTableFactory::NewTableReader;
  Status NewTableReader(const ReadOptions& read, const TableReaderOptions& options,
                        std::unique_ptr<RandomAccessFileReader>&& file, uint64_t size,
                        std::unique_ptr<TableReader>* reader, bool prefetch) const override {
    TableReaderOptions guarded = options;
    const auto& policy = GetOptions<BlockBasedTableOptions>()->filter_policy;
    const char* comparator = options.internal_comparator.user_comparator()->Name();
    if (policy && !segfilter_comparator_allows_filters(span(policy->Name()), span(comparator))) {
      guarded.skip_filters = true;
    }
    return BlockBasedTableFactory::NewTableReader(read, guarded, std::move(file), size, reader, prefetch);
  }
};

}  // namespace

Status CheckComparator(const FilterPolicy& policy, const Comparator& comparator) {
  std::string error;
  bool safe = segfilter_comparator_check(span(policy.Name()), span(comparator.Name()), KeepText, &error);
  return safe ? Status::OK() : Status::InvalidArgument(error);
}

std::unique_ptr<TableFactory> GuardedCopy(const TableFactory& block_based) {
  return std::make_unique<GuardedFactory>(static_cast<const BlockBasedTableFactory&>(block_based));
}

}  // namespace segfilter
