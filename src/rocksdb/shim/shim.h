// What the parts of the shim share. The shim only forwards: every decision is made in Rust.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "rocksdb/slice.h"
#include "rocksdb/status.h"
#include "rocksdb/table.h"
#include "rocksdb/version.h"

#if ROCKSDB_MAJOR != 11 || ROCKSDB_MINOR != 8
#error "segfilter implements a private interface of RocksDB, and is tested with 11.8 only"
#endif

namespace segfilter {

using namespace ROCKSDB_NAMESPACE;

// `ffi::Span`. Unlike a Slice, it is passed by value in the same way as a C struct everywhere.
struct Span {
  const char* data;
  size_t size;

  Slice slice() const { return {data, size}; }
};

inline Span span(const Slice& slice) { return {slice.data(), slice.size()}; }

// Rust reads RocksDB's arrays of keys in place.
static_assert(sizeof(Slice) == sizeof(Span) && offsetof(Slice, size_) == offsetof(Span, size));

// A Rust `Vec<String>`.
struct Texts;

extern "C" void segfilter_push_text(Texts*, Span);

// An `ffi::Visit` that copies an error's text into a `std::string`.
inline void KeepText(void* to, Span text) noexcept {
  try {
    static_cast<std::string*>(to)->assign(text.data, text.size);
  } catch (...) {
    // The caller still fails, only without this message.
  }
}

// Fails unless the policy's filters are safe under the comparator.
Status CheckComparator(const FilterPolicy&, const Comparator&);

// A copy of a block-based table factory that uses no filter of ours under an unsafe comparator.
std::unique_ptr<TableFactory> GuardedCopy(const TableFactory& block_based);

// Runs a call from Rust. A bad status or an exception becomes a text in `errors`.
template <typename Work>
void guard(Texts* errors, Work work) noexcept {
  try {
    if (Status status = work(); !status.ok()) segfilter_push_text(errors, span(status.ToString()));
  } catch (const std::exception& exception) {
    segfilter_push_text(errors, span(exception.what()));
  } catch (...) {
    segfilter_push_text(errors, span("an unknown C++ exception"));
  }
}

// Each object of RocksDB's C API starts with the C++ object, or a pointer to it.
template <typename Inner>
struct CObject {
  Inner rep;
};

}  // namespace segfilter
