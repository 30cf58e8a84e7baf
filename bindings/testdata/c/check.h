/* What the test programs share. Each ends at its first failure, and says where that was. */
#include <stdio.h>
#include <stdlib.h>
#include <throng.h>

static inline void check(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        (void)fprintf(stderr, "%s:%d: %s (the last error: %s)\n", file, line, what, throng_error());
        exit(1);
    }
}

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define GIVES(status, call) check((call) == (status), #call " gives " #status, __FILE__, __LINE__)
#define OK(call) GIVES(THRONG_OK, call)
#define SAME(a, b) (memcmp(&(a), &(b), sizeof(a)) == 0)
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

static inline bool equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

static inline int64_t int_in(throng_value raw) {
    throng_value value;
    OK(throng_decode(raw, THRONG_INT, &value));
    return value.as.integer;
}

static inline throng_usage usage_now(void) {
    throng_usage usage;
    OK(throng_measure_usage(&usage));
    return usage;
}
