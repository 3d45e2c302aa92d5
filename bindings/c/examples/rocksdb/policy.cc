// Gives a RocksDB database segfilter's policy in an option string, and reopens it from its OPTIONS file.

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/statistics.h>
#include <rocksdb/utilities/options_util.h>
#include <segfilter.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr int kKeys = 10000;

[[noreturn]] void Fail(const std::string& cause) {
  std::cerr << cause << '\n';
  std::exit(1);
}

void Check(const rocksdb::Status& status) {
  if (!status.ok()) Fail(status.ToString());
}

std::string Key(int id) { return std::to_string(100000 + id); }

void Write(const std::string& folder) {
  const char* settings = "create_if_missing=true;block_based_table_factory={filter_policy=segfilter:ribbon:bits:10}";
  rocksdb::Options options;
  Check(rocksdb::GetOptionsFromString(rocksdb::Options(), settings, &options));
  std::unique_ptr<rocksdb::DB> db;
  Check(rocksdb::DB::Open(options, folder, &db));
  for (int id = 0; id < 2 * kKeys; id += 2) Check(db->Put({}, Key(id), "value"));
  Check(db->Flush({}));
}

// Gives how many reads the filters saved.
uint64_t Read(const std::string& folder) {
  rocksdb::DBOptions stored;
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  Check(rocksdb::LoadLatestOptions({}, folder, &stored, &families));
  rocksdb::Options options(stored, families[0].options);
  options.statistics = rocksdb::CreateDBStatistics();
  std::unique_ptr<rocksdb::DB> db;
  Check(rocksdb::DB::Open(options, folder, &db));
  for (int id = 0; id < 2 * kKeys; id++) {
    std::string value;
    if (db->Get({}, Key(id), &value).ok() != (id % 2 == 0)) Fail("a wrong answer for " + Key(id));
  }
  return options.statistics->getTickerCount(rocksdb::BLOOM_FILTER_USEFUL);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) Fail("usage: policy DB_FOLDER");
  // Without this, RocksDB would take the policy's name to mean no filter.
  if (segfilter_rocksdb_register() != SEGFILTER_OK) Fail(segfilter_error_message());

  Write(arguments[1]);
  std::cout << "filters stopped " << Read(arguments[1]) << " of " << kKeys << " reads of absent keys\n";
  if (segfilter_rocksdb_faults() > 0) Fail(segfilter_error_message());
}
