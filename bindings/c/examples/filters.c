// Builds a point filter and a range filter of one segment's keys, saves them, and asks them.
//
//   cc filters.c $(pkg-config --cflags --libs segfilter) -o filters && ./filters

#include <segfilter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(segfilter_status status) {
  if (status == SEGFILTER_OK) return;
  fprintf(stderr, "segfilter: %s\n", segfilter_error_message());
  exit(1);
}

static segfilter_bytes text(const char *key) { return (segfilter_bytes){key, strlen(key)}; }

static void show(const char *question, bool maybe) { printf("%s: %s\n", question, maybe ? "maybe" : "absent"); }

int main(void) {
  const uint64_t segment = 42;
  segfilter_builder *builder;
  segfilter_range_builder *range_builder;
  check(segfilter_builder_new("ribbon:fpr=0.001", SEGFILTER_BYTES, &builder));
  check(segfilter_range_builder_new(16, SEGFILTER_BYTES, &range_builder));
  for (int user = 0; user < 100000; user += 97) {
    char key[16];
    int len = snprintf(key, sizeof key, "user:%05d", user);
    // A failure here would show at the finish.
    segfilter_builder_add(builder, key, len);
    segfilter_range_builder_add(range_builder, key, len);
  }

  segfilter_filter *filter;
  check(segfilter_builder_finish(builder, &segment, &filter));
  check(segfilter_filter_save(filter, "000042.segf"));
  segfilter_filter_free(filter);

  // After a failure the filter is NULL, which answers "maybe", so an engine can log the cause and go on.
  if (segfilter_filter_load("000042.segf", &segment, &filter) != SEGFILTER_OK) {
    fprintf(stderr, "reading without a filter: %s\n", segfilter_error_message());
  }
  show("user:01746", segfilter_may_contain(filter, "user:01746", 10));
  segfilter_bytes keys[] = {text("user:01747"), text("user:01843")};
  bool answers[2];
  segfilter_may_contain_batch(filter, keys, 2, answers);
  show("user:01747", answers[0]);
  show("user:01843", answers[1]);
  segfilter_filter_free(filter);

  segfilter_range_filter *ranges;
  check(segfilter_range_builder_finish(range_builder, &segment, &ranges));
  segfilter_range gap = {text("user:01760"), text("user:01830")};
  show("user:01760 to user:01830", segfilter_may_contain_range(ranges, gap));
  show("user:017*", segfilter_may_contain_prefix(ranges, "user:017", 8));
  segfilter_range_filter_free(ranges);
}
