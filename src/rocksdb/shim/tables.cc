// What RocksDB's C API does not tell: the policy in force, table properties, and a table's raw keys.

#include "shim.h"

#include <memory>
#include <string>
#include <vector>

#include "rocksdb/db.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/sst_file_reader.h"
#include "rocksdb/table.h"
#include "rocksdb/unique_id.h"

namespace segfilter {

// `ffi::Properties`.
struct Properties {
  Span path, family, policy, comparator, unique_id;
  uint64_t entries, range_deletions, filter_entries, filter_bytes;
  bool has_timestamps;
};

// A Rust `Vec<TableInfo>`.
struct Tables;

extern "C" void segfilter_push_table(Tables*, const Properties*);

namespace {

using Family = CObject<ColumnFamilyHandle*>;

void PushPolicy(const ColumnFamilyOptions& options, Texts* names) {
  auto* table = options.table_factory ? options.table_factory->GetOptions<BlockBasedTableOptions>() : nullptr;
  if (table && table->filter_policy) segfilter_push_text(names, span(table->filter_policy->GetId()));
}

void PushTable(const std::string& path, const TableProperties& from, Tables* tables) {
  std::string unique_id;
  if (!GetUniqueIdFromTableProperties(from, &unique_id).ok()) unique_id.clear();
  Properties properties{span(path),
                        span(from.column_family_name),
                        span(from.filter_policy_name),
                        span(from.comparator_name),
                        span(unique_id),
                        from.num_entries,
                        from.num_range_deletions,
                        from.num_filter_entries,
                        from.filter_size,
                        from.user_defined_timestamps_persisted != 0};
  segfilter_push_table(tables, &properties);
}

}  // namespace

extern "C" {

void segfilter_options_policy(const CObject<Options>* options, Texts* names, Texts* errors) {
  guard(errors, [&] {
    PushPolicy(options->rep, names);
    return Status::OK();
  });
}

void segfilter_family_policy(const Family* family, Texts* names, Texts* errors) {
  guard(errors, [&] {
    ColumnFamilyDescriptor descriptor;
    Status status = family->rep->GetDescriptor(&descriptor);
    if (status.ok()) PushPolicy(descriptor.options, names);
    return status;
  });
}

void segfilter_family_names(const CObject<DB*>* db, Texts* names, Texts* errors) {
  guard(errors, [&] {
    std::vector<ColumnFamilyMetaData> families;
    db->rep->GetAllColumnFamilyMetaData(&families);
    for (const auto& family : families) segfilter_push_text(names, span(family.name));
    return Status::OK();
  });
}

// A null family is the default one.
void segfilter_family_report(const CObject<DB*>* db, const Family* family, Texts* names, Tables* tables,
                             Texts* errors) {
  guard(errors, [&] {
    ColumnFamilyHandle* handle = family ? family->rep : db->rep->DefaultColumnFamily();
    PushPolicy(db->rep->GetOptions(handle), names);
    TablePropertiesCollection all;
    Status status = db->rep->GetPropertiesOfAllTables(handle, &all);
    for (const auto& [path, properties] : all) PushTable(path, *properties, tables);
    return status;
  });
}

SstFileReader* segfilter_sst_open(Span path, Tables* tables, Texts* errors) {
  SstFileReader* opened = nullptr;
  guard(errors, [&] {
    std::string name = path.slice().ToString();
    auto reader = std::make_unique<SstFileReader>(Options());
    Status status = reader->Open(name);
    if (!status.ok()) return status;
    auto properties = reader->GetTableProperties();
    if (!properties) return Status::Corruption("the table has no properties");
    PushTable(name, *properties, tables);
    opened = reader.release();
    return status;
  });
  return opened;
}

void segfilter_sst_close(SstFileReader* reader) { delete reader; }

// Visits the user key of every put, merge and delete. A forward scan never calls the comparator.
void segfilter_sst_scan(SstFileReader* reader, void (*visit)(void*, Span), void* visitor, Texts* errors) {
  guard(errors, [&] {
    auto entries = reader->NewTableIterator();
    for (entries->SeekToFirst(); entries->Valid(); entries->Next()) {
      ParsedEntryInfo entry;
      if (Status status = reader->ParseTableIteratorKey(entries->key(), &entry); !status.ok()) return status;
      visit(visitor, span(entry.user_key));
    }
    return entries->status();
  });
}

}  // extern "C"

}  // namespace segfilter
