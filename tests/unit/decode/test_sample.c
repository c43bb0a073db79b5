#include "base/macros.h"
#include "decode/sample.h"
#include "unit.h"

static const struct perf_event_attr layout = {
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_PAGE_SIZE,
    .sample_regs_user = 0x5};

// clang-format off
static const uint64_t words[] = {
    PERF_RECORD_SAMPLE | UINT64_C(16 * 8) << 48,
    0x1234,
    10 | UINT64_C(11) << 32,
    2, 0xa, 0xb,                       // the call chain
    PERF_SAMPLE_REGS_ABI_64, 0xc, 0xd,
    32, 0x111, 0x222, 0, 0, 12,        // a stack copy, of which 12 bytes are valid
    4096,
};
// clang-format on

static void assert_parses(struct bytes record)
{
    struct sample sample;
    assert_true(sample_parse(&layout, record, &sample));
    assert_int_equal(sample.ip, 0x1234);
    assert_int_equal(sample.tid, 11);
    assert_int_equal(sample.chain.size, 16);
    assert_int_equal(sample.registers.size, 16);
    assert_int_equal(sample.stack.size, 12);
    assert_memory_equal(sample.stack.data, &words[10], 12);
    assert_int_equal(sample.page_size, 4096);
}

static void test_trimming_keeps_every_field(void **state)
{
    struct bytes record = {(const uint8_t *)words, sizeof(words)};
    assert_parses(record);
    uint8_t copy[sizeof(words)];
    size_t size = sample_copy_trimmed(&layout, record, copy);
    assert_int_equal(size, sizeof(words) - 16);
    assert_parses((struct bytes){copy, size});
}

static void test_every_shorter_record_is_refused(void **state)
{
    struct sample sample;
    for (size_t size = 0; size < sizeof(words); size++)
        assert_false(sample_parse(&layout, (struct bytes){(const uint8_t *)words, size}, &sample));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trimming_keeps_every_field),
        cmocka_unit_test(test_every_shorter_record_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
