// RocksDB's three filter interfaces, forwarded to callbacks.rs, and the calls that install them.

#include "shim.h"

#include <atomic>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include "rocksdb/options.h"
#include "rocksdb/utilities/object_registry.h"
#include "table/block_based/filter_policy_internal.h"

namespace segfilter {

struct LevelPolicy;
struct Policy;
struct Collector;
struct Block;
enum class Opened : uint8_t { kOurs, kForeign, kUnreadable };

extern "C" {
LevelPolicy* segfilter_levels_parse(Span name, void (*keep_error)(void*, Span), void* error);
void segfilter_levels_drop(LevelPolicy*);
const Policy* segfilter_levels_choose(const LevelPolicy*, int level, bool bottommost);
size_t segfilter_bytes_for(const Policy*, size_t keys);
size_t segfilter_keys_for(const Policy*, size_t bytes);
double segfilter_rate_for(const Policy*, size_t keys);
Collector* segfilter_collector_new(const Policy*, bool verify);
void segfilter_collector_drop(Collector*);
size_t segfilter_collector_add(Collector*, Span key);
size_t segfilter_collector_add_pair(Collector*, Span key, Span prefix);
Span segfilter_collector_finish(Collector*);
bool segfilter_collector_verify(Collector*, Span block);
Span segfilter_match_all();
size_t segfilter_block_size();
Opened segfilter_block_open(Span bytes, Block* block);
void segfilter_block_drop(Block*);
bool segfilter_block_probe(const Block*, Span key);
void segfilter_block_probe_batch(const Block*, size_t count, Slice** keys, bool* answers);
}

namespace {

class BitsBuilder final : public FilterBitsBuilder {
 public:
  BitsBuilder(const Policy* policy, bool verify)
      : policy_(policy), collector_(segfilter_collector_new(policy, verify)) {}
  ~BitsBuilder() override { segfilter_collector_drop(collector_); }

  void AddKey(const Slice& key) override { SetEntries(segfilter_collector_add(collector_, span(key))); }
  void AddKeyAndAlt(const Slice& key, const Slice& alt) override {
    SetEntries(segfilter_collector_add_pair(collector_, span(key), span(alt)));
  }

  using FilterBitsBuilder::Finish;
  Slice Finish(std::unique_ptr<const char[]>* owner) override {
    Span block = segfilter_collector_finish(collector_);
    SetEntries(0);
    char* copy = new (std::nothrow) char[block.size];
    if (copy == nullptr) return segfilter_match_all().slice();
    owner->reset(copy);
    std::memcpy(copy, block.data, block.size);
    return {copy, block.size};
  }
  Status MaybePostVerify(const Slice& block) override {
    if (segfilter_collector_verify(collector_, span(block))) return Status::OK();
    return Status::Corruption("segfilter: a new filter does not hold all of its keys");
  }

  // Compression threads call these while keys are being added, so they stay clear of the collector.
  size_t EstimateEntriesAdded() override { return entries_.load(std::memory_order_relaxed); }
  size_t CalculateSpace(size_t keys) override { return segfilter_bytes_for(policy_, keys); }
  size_t ApproximateNumEntries(size_t bytes) override { return segfilter_keys_for(policy_, bytes); }
  double EstimatedFpRate(size_t keys, size_t) override { return segfilter_rate_for(policy_, keys); }

 private:
  void SetEntries(size_t entries) { entries_.store(entries, std::memory_order_relaxed); }

  // Points into the filter policy, which the table's builder keeps alive.
  const Policy* policy_;
  Collector* collector_;
  std::atomic<size_t> entries_{0};
};

// Rust's `Block` follows this object in one allocation, so that a probe follows one pointer fewer.
class alignas(uint64_t) BitsReader final : public FilterBitsReader {
 public:
  static void* operator new(size_t size) noexcept {
    return ::operator new(size + segfilter_block_size(), std::nothrow);
  }
  static void operator delete(void* reader) { ::operator delete(reader); }

  explicit BitsReader(const Slice& bytes) : opened(segfilter_block_open(span(bytes), block())) {}
  ~BitsReader() override {
    if (opened == Opened::kOurs) segfilter_block_drop(block());
  }

  bool MayMatch(const Slice& key) override { return segfilter_block_probe(block(), span(key)); }
  void MayMatch(int count, Slice** keys, bool* answers) override {
    segfilter_block_probe_batch(block(), count, keys, answers);
  }

  // Only a reader of our own block may be probed.
  const Opened opened;

 private:
  Block* block() { return reinterpret_cast<Block*>(this + 1); }
};

// The base class gives the built-in compatibility name, under which tables store and find filters.
class SegfilterPolicy final : public BuiltinFilterPolicy {
 public:
  using Levels = std::unique_ptr<LevelPolicy, decltype(&segfilter_levels_drop)>;

  SegfilterPolicy(std::string name, Levels levels) : name_(std::move(name)), levels_(std::move(levels)) {}

  const char* Name() const override { return name_.c_str(); }

  Status ValidateOptions(const DBOptions&, const ColumnFamilyOptions& family) const override {
    return CheckComparator(*this, *family.comparator);
  }

  FilterBitsBuilder* GetBuilderWithContext(const FilterBuildingContext& context) const override {
    auto* policy = segfilter_levels_choose(levels_.get(), context.level_at_creation, context.is_bottommost);
    if (policy == nullptr) return nullptr;
    return new (std::nothrow) BitsBuilder(policy, context.table_options.detect_filter_construct_corruption);
  }

  FilterBitsReader* GetFilterBitsReader(const Slice& bytes) const override {
    std::unique_ptr<BitsReader> reader(new BitsReader(bytes));
    if (reader && reader->opened == Opened::kOurs) return reader.release();
    if (reader && reader->opened == Opened::kForeign) return GetBuiltinFilterBitsReader(bytes);
    return GetBuiltinFilterBitsReader(segfilter_match_all().slice());
  }

 private:
  std::string name_;
  Levels levels_;
};

// Null if the name does not parse.
std::unique_ptr<const FilterPolicy> NewPolicy(const std::string& name, std::string* error) {
  SegfilterPolicy::Levels levels(segfilter_levels_parse(span(name), KeepText, error), segfilter_levels_drop);
  return levels ? std::make_unique<SegfilterPolicy>(name, std::move(levels)) : nullptr;
}

}  // namespace

// The version of the linked library, then that of the headers.
extern "C" void segfilter_versions(Texts* versions, Texts* errors) {
  guard(errors, [&] {
    segfilter_push_text(versions, span(GetRocksVersionAsString(false)));
    segfilter_push_text(versions, span(std::to_string(ROCKSDB_MAJOR) + "." + std::to_string(ROCKSDB_MINOR)));
    return Status::OK();
  });
}

extern "C" void segfilter_register(Span prefix, Texts* errors) {
  guard(errors, [&] {
    ObjectLibrary::Default()->AddFactory<const FilterPolicy>(
        ObjectLibrary::PatternEntry(prefix.slice().ToString()).AddSeparator(":", false),
        [](const std::string& name, std::unique_ptr<const FilterPolicy>* owner, std::string* error) {
          *owner = NewPolicy(name, error);
          return owner->get();
        });
    return Status::OK();
  });
}

extern "C" void segfilter_set_policy(CObject<Options>* options, Span name, Texts* errors) {
  guard(errors, [&] {
    auto& factory = options->rep.table_factory;
    if (!factory || !factory->IsInstanceOf(TableFactory::kBlockBasedTableName())) {
      return Status::InvalidArgument("only block-based tables take a filter policy");
    }
    std::string error;
    auto policy = NewPolicy(name.slice().ToString(), &error);
    if (!policy) return Status::InvalidArgument(error);
    if (Status status = CheckComparator(*policy, *options->rep.comparator); !status.ok()) return status;
    // Clones of these options share the factory.
    auto own = GuardedCopy(*factory);
    own->GetOptions<BlockBasedTableOptions>()->filter_policy = std::move(policy);
    factory = std::move(own);
    return Status::OK();
  });
}

}  // namespace segfilter
