// Keeps a range filter among each table's properties, and finds it again for a scan.

#include "shim.h"

#include <memory>
#include <new>
#include <string>
#include <vector>

#include "rocksdb/comparator.h"
#include "rocksdb/db.h"
#include "rocksdb/table_properties.h"

namespace segfilter {

// A Rust `RangeBuilder`.
struct RangeBuilder;

extern "C" {
RangeBuilder* segfilter_table_ranges_new(double bits_per_key);
void segfilter_table_ranges_drop(RangeBuilder*);
bool segfilter_table_ranges_add(RangeBuilder*, Span key);
void segfilter_table_ranges_finish(RangeBuilder*, void (*keep)(void*, Span), void* block);
}

namespace {

constexpr char kName[] = "segfilter.range";

class Collector final : public TablePropertiesCollector {
 public:
  explicit Collector(double bits_per_key)
      : builder_(segfilter_table_ranges_new(bits_per_key), segfilter_table_ranges_drop) {}

  const char* Name() const override { return kName; }

  // A skipped table's range tombstones still apply, so they need not be in the filter.
  Status AddUserKey(const Slice& key, const Slice&, EntryType type, SequenceNumber, uint64_t) override {
    if (builder_ && type != kEntryRangeDeletion && !segfilter_table_ranges_add(builder_.get(), span(key))) {
      builder_.reset();
    }
    return Status::OK();
  }

  Status Finish(UserCollectedProperties* properties) override {
    if (builder_) segfilter_table_ranges_finish(builder_.get(), KeepText, &block_);
    builder_.reset();
    if (!block_.empty()) properties->emplace(kName, block_);
    return Status::OK();
  }

  // These go into RocksDB's log, where a filter's bytes would only be noise.
  UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  std::unique_ptr<RangeBuilder, void (*)(RangeBuilder*)> builder_;
  std::string block_;
};

class CollectorFactory final : public TablePropertiesCollectorFactory {
 public:
  explicit CollectorFactory(double bits_per_key) : bits_per_key_(bits_per_key) {}

  const char* Name() const override { return kName; }

  TablePropertiesCollector* CreateTablePropertiesCollector(Context) override {
    return new (std::nothrow) Collector(bits_per_key_);
  }

 private:
  double bits_per_key_;
};

}  // namespace

extern "C" {

Span segfilter_options_comparator(const CObject<Options>* options) { return span(options->rep.comparator->Name()); }

void segfilter_set_range_filter(CObject<Options>* options, double bits_per_key, Texts* errors) {
  guard(errors, [&] {
    auto& factories = options->rep.table_properties_collector_factories;
    std::erase_if(factories, [](const auto& factory) { return factory->IsInstanceOf(kName); });
    factories.push_back(std::make_shared<CollectorFactory>(bits_per_key));
    return Status::OK();
  });
}

// A null family is the default one.
Span segfilter_family_comparator(const CObject<DB*>* db, const CObject<ColumnFamilyHandle*>* family) {
  return span((family ? family->rep : db->rep->DefaultColumnFamily())->GetComparator()->Name());
}

// Empty if the table has no range filter.
Span segfilter_range_block(const CObject<TableProperties>* table) {
  static const std::string name = kName;
  const auto& properties = table->rep.user_collected_properties;
  auto found = properties.find(name);
  return found == properties.end() ? Span{} : span(found->second);
}

}  // extern "C"

}  // namespace segfilter
