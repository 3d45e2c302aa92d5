// Every function of the header, on good input and on bad. It runs under AddressSanitizer.

#undef NDEBUG
#include <assert.h>
#include <segfilter.h>
#include <stdlib.h>
#include <string.h>

enum { KEYS = 5000 };

static const uint64_t segment = 7, other_segment = 8;

static bool says(const char *words) { return strstr(segfilter_error_message(), words) != NULL; }

// The even numbers below 2 * KEYS, as integers or as their bytes.
static segfilter_filter *even(const char *policy, segfilter_keys keys) {
  segfilter_builder *builder;
  segfilter_filter *filter;
  assert(segfilter_builder_new(policy, keys, &builder) == SEGFILTER_OK);
  for (uint64_t key = 0; key < 2 * KEYS; key += 2) {
    if (keys == SEGFILTER_BYTES) assert(segfilter_builder_add(builder, &key, sizeof key) == SEGFILTER_OK);
    if (keys == SEGFILTER_INTEGERS) assert(segfilter_builder_add_u64(builder, key) == SEGFILTER_OK);
  }
  assert(segfilter_builder_finish(builder, &segment, &filter) == SEGFILTER_OK);
  return filter;
}

// Checks the filter and frees it.
static void holds_even(segfilter_filter *filter, segfilter_keys keys) {
  static uint64_t numbers[2 * KEYS];
  static segfilter_bytes spans[2 * KEYS];
  static bool of_bytes[2 * KEYS], of_integers[2 * KEYS];
  for (uint64_t key = 0; key < 2 * KEYS; key++) {
    numbers[key] = key;
    spans[key] = (segfilter_bytes){&numbers[key], sizeof key};
  }
  segfilter_may_contain_batch(filter, spans, 2 * KEYS, of_bytes);
  segfilter_may_contain_batch_u64(filter, numbers, 2 * KEYS, of_integers);
  int passed = 0;
  for (uint64_t key = 0; key < 2 * KEYS; key++) {
    assert(of_bytes[key] == segfilter_may_contain(filter, &key, sizeof key));
    assert(of_integers[key] == segfilter_may_contain_u64(filter, key));
    assert(keys == SEGFILTER_BYTES ? of_integers[key] : of_bytes[key]);
    bool maybe = of_bytes[key] && of_integers[key];
    assert(maybe || key % 2 == 1);
    passed += maybe;
  }
  assert(passed < KEYS + KEYS / 40);
  segfilter_filter_free(filter);
}

static void point_filters_round_trip(const char *policy, segfilter_keys keys) {
  segfilter_filter *built = even(policy, keys), *filter;
  segfilter_bytes block = segfilter_filter_bytes(built);
  char *unaligned = malloc(block.len + 1);
  memcpy(unaligned + 1, block.data, block.len);
  for (int prechecked = 0; prechecked < 2; prechecked++) {
    assert(segfilter_filter_borrow(unaligned + 1, block.len, &segment, prechecked, &filter) == SEGFILTER_OK);
    assert(segfilter_filter_bytes(filter).data == unaligned + 1);
    holds_even(filter, keys);
  }
  assert(segfilter_filter_open(unaligned + 1, block.len, &segment, &filter) == SEGFILTER_OK);
  free(unaligned);
  holds_even(filter, keys);
  assert(segfilter_filter_save(built, "point.segf") == SEGFILTER_OK);
  assert(segfilter_filter_load("point.segf", &segment, &filter) == SEGFILTER_OK);
  holds_even(filter, keys);
  holds_even(built, keys);
}

static void a_filter_that_does_not_open_answers_maybe(void) {
  segfilter_filter *built = even(NULL, SEGFILTER_BYTES), *filter = built;
  segfilter_bytes block = segfilter_filter_bytes(built);
  assert(segfilter_filter_open(block.data, block.len, &other_segment, &filter) == SEGFILTER_MISMATCH);
  assert(filter == NULL && says("segment 7"));
  assert(segfilter_may_contain(filter, "key", 3) && segfilter_may_contain_u64(filter, 1));
  for (size_t at = 0; at < block.len; at++) {
    char *damaged = memcpy(malloc(block.len), block.data, block.len);
    assert(segfilter_filter_borrow(damaged, at, &segment, false, &filter) != SEGFILTER_OK && filter == NULL);
    damaged[at] ^= 1 << at % 7;
    assert(segfilter_filter_borrow(damaged, block.len, &segment, false, &filter) != SEGFILTER_OK && filter == NULL);
    free(damaged);
  }
  assert(segfilter_filter_open("text", 4, NULL, &filter) == SEGFILTER_DAMAGED);
  assert(segfilter_filter_load("missing.segf", NULL, &filter) == SEGFILTER_IO && says("missing.segf"));
  assert(segfilter_filter_save(built, "missing/point.segf") == SEGFILTER_IO);

  segfilter_range_filter *ranges;
  assert(segfilter_range_filter_open(block.data, block.len, &segment, &ranges) == SEGFILTER_MISMATCH);
  assert(segfilter_may_contain_prefix(ranges, "", 0) && segfilter_may_contain_range_u64(ranges, 1, 2));
  segfilter_filter_free(built);
}

static void null_is_an_error_or_a_maybe(void) {
  segfilter_filter *built = even("ribbon:fpr=0.000001", SEGFILTER_BYTES), *filter;
  assert(segfilter_filter_open(NULL, 100, NULL, &filter) == SEGFILTER_INVALID && says("`data` is NULL"));
  assert(segfilter_filter_load(NULL, NULL, &filter) == SEGFILTER_INVALID);
  assert(segfilter_builder_new(NULL, SEGFILTER_BYTES, NULL) == SEGFILTER_INVALID);
  assert(segfilter_builder_add(NULL, "", 0) == SEGFILTER_INVALID);
  assert(segfilter_builder_finish(NULL, NULL, &filter) == SEGFILTER_INVALID);
  assert(segfilter_filter_save(NULL, "point.segf") == SEGFILTER_INVALID && segfilter_filter_bytes(NULL).len == 0);
  assert(segfilter_may_contain(built, NULL, 3) && !segfilter_may_contain(built, NULL, 0));

  uint64_t present = 2;
  segfilter_bytes block = segfilter_filter_bytes(built), cut = {block.data, block.len - 1};
  assert(segfilter_block_may_contain(block, &segment, &present, 8) && !segfilter_block_may_contain(block, &segment, "", 0));
  assert(segfilter_block_may_contain(cut, &segment, "", 0) && segfilter_block_may_contain(block, NULL, "", 0));

  segfilter_bytes keys[] = {{"absent", 6}, {NULL, 3}};
  bool answers[2];
  segfilter_may_contain_batch(built, keys, 2, answers);
  assert(!answers[0] && answers[1]);
  segfilter_may_contain_batch(NULL, keys, 2, answers);
  assert(answers[0] && answers[1]);
  segfilter_may_contain_batch(built, keys, 2, NULL);
  segfilter_filter_free(built);
  segfilter_filter_free(NULL);
}

static void a_builder_that_refused_a_key_builds_nothing(void) {
  segfilter_builder *builder;
  segfilter_filter *filter;
  assert(segfilter_builder_new("ribbon:fpr=2", SEGFILTER_BYTES, &builder) == SEGFILTER_INVALID && says("rate"));
  assert(segfilter_builder_new(NULL, 9, &builder) == SEGFILTER_INVALID);
  assert(segfilter_builder_new(NULL, SEGFILTER_BYTES, &builder) == SEGFILTER_OK);
  assert(segfilter_builder_add_u64(builder, 1) == SEGFILTER_MISMATCH);
  assert(segfilter_builder_finish(builder, NULL, &filter) == SEGFILTER_MISMATCH && says("refused a key"));
  assert(segfilter_builder_new(NULL, SEGFILTER_INTEGERS, &builder) == SEGFILTER_OK);
  segfilter_builder_free(builder);

  segfilter_range_builder *range_builder;
  segfilter_range_filter *ranges;
  assert(segfilter_range_builder_new(1, SEGFILTER_BYTES, &range_builder) == SEGFILTER_INVALID);
  assert(segfilter_range_builder_new(16, SEGFILTER_BYTES, &range_builder) == SEGFILTER_OK);
  assert(segfilter_range_builder_add(range_builder, NULL, 1) == SEGFILTER_INVALID);
  assert(segfilter_range_builder_finish(range_builder, NULL, &ranges) == SEGFILTER_MISMATCH && ranges == NULL);
  assert(segfilter_range_builder_new(16, SEGFILTER_BYTES, &range_builder) == SEGFILTER_OK);
  segfilter_range_builder_free(range_builder);
}

static void integer_ranges_go_by_value(void) {
  segfilter_range_builder *builder;
  segfilter_range_filter *built, *filters[3];
  assert(segfilter_range_builder_new(16, SEGFILTER_INTEGERS, &builder) == SEGFILTER_OK);
  for (int64_t key = 1000; key <= 1000 * KEYS; key += 1000) {
    segfilter_range_builder_add_i64(builder, -key);
    segfilter_range_builder_add_u64(builder, key);
  }
  assert(segfilter_range_builder_finish(builder, &segment, &built) == SEGFILTER_OK);
  segfilter_bytes block = segfilter_range_filter_bytes(built);
  assert(segfilter_range_filter_save(built, "range.segf") == SEGFILTER_OK);
  assert(segfilter_range_filter_load("range.segf", &segment, &filters[0]) == SEGFILTER_OK);
  assert(segfilter_range_filter_open(block.data, block.len, &segment, &filters[1]) == SEGFILTER_OK);
  assert(segfilter_range_filter_borrow(block.data, block.len, &segment, true, &filters[2]) == SEGFILTER_OK);
  for (int index = 0; index < 3; index++) {
    int passed = 0;
    for (int64_t key = 1000; key <= 1000 * KEYS; key += 1000) {
      assert(segfilter_may_contain_range_u64(filters[index], key - 10, key));
      assert(segfilter_may_contain_range_i64(filters[index], -key, -key + 10));
      passed += segfilter_may_contain_range_i64(filters[index], key + 400, key + 410);
    }
    assert(passed < KEYS / 20);
    segfilter_range_filter_free(filters[index]);
  }
  segfilter_range_filter_free(built);
}

static void a_range_of_bytes_may_be_open_at_either_end(void) {
  segfilter_range_builder *builder;
  segfilter_range_filter *filter;
  assert(segfilter_range_builder_new(64, SEGFILTER_BYTES, &builder) == SEGFILTER_OK);
  segfilter_range_builder_add(builder, "m", 1);
  assert(segfilter_range_builder_finish(builder, NULL, &filter) == SEGFILTER_OK);
  segfilter_bytes open = {NULL, 0}, a = {"a", 1}, m = {"m", 1}, z = {"z", 1};
  segfilter_range ranges[] = {{open, open}, {m, open}, {open, z}, {m, z}, {z, open}, {open, a}};
  bool answers[6], expected[] = {true, true, true, true, false, false};
  segfilter_may_contain_range_batch(filter, ranges, 6, answers);
  assert(memcmp(answers, expected, sizeof answers) == 0);
  segfilter_range_filter_free(filter);
}

int main(void) {
  const char *policies[] = {NULL, "fuse:fpr=0.01", "split-block:bits=12,zstd"};
  for (int index = 0; index < 3; index++) {
    point_filters_round_trip(policies[index], SEGFILTER_BYTES);
    point_filters_round_trip(policies[index], SEGFILTER_INTEGERS);
  }
  a_filter_that_does_not_open_answers_maybe();
  null_is_an_error_or_a_maybe();
  a_builder_that_refused_a_key_builds_nothing();
  integer_ranges_go_by_value();
  a_range_of_bytes_may_be_open_at_either_end();
}
