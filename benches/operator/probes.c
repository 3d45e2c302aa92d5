// The loop that c.rs times, as a C program would write it.

#include <segfilter.h>

const segfilter_filter *open_filter(const void *data, size_t len) {
  segfilter_filter *filter;
  segfilter_filter_borrow(data, len, NULL, false, &filter);
  return filter;
}

size_t count_passed(const segfilter_filter *filter, const char *keys, size_t count, size_t key_len) {
  size_t passed = 0;
  for (size_t index = 0; index < count; index++) passed += segfilter_may_contain(filter, keys + index * key_len, key_len);
  return passed;
}
