// The reading logic, against a control page and a PMU that the test plays itself.
#include "counters_page.h"
#include "unit.h"

static struct perf_event_mmap_page page;
static unsigned interruptions;

// Each interruption is a context switch just before the instruction: the event moves to the next
// counter, and what it had counted goes into the offset.
static uint64_t fake_counter(uint32_t number)
{
    check_expected(number);
    if (interruptions) {
        interruptions--;
        page.lock += 2;
        page.index++;
        page.offset += 1000;
    }
    return mock();
}

static uint64_t fake_clock(void)
{
    return mock();
}

static void expect_counter(uint32_t number, uint64_t raw)
{
    expect_value(fake_counter, number, number);
    will_return(fake_counter, raw);
}

static bool read_page(struct reading *reading)
{
    return page_read_register(&page, fake_counter, fake_clock, reading);
}

static uint64_t count_for(uint64_t raw)
{
    struct reading reading = {0};
    expect_counter(page.index - 1, raw);
    assert_true(read_page(&reading));
    return reading.count;
}

static int reset(void **state)
{
    page = (struct perf_event_mmap_page){.index = 1, .pmc_width = 48};
    page.cap_user_rdpmc = 1;
    return 0;
}

static void retries_until_undisturbed(void **state)
{
    page.lock = UINT32_MAX - 1; // the sequence wraps too
    interruptions = 2;
    expect_counter(0, 777777);
    expect_counter(1, 888888);
    expect_counter(2, 5);
    struct reading reading = {0};
    assert_true(read_page(&reading));
    assert_int_equal(reading.count, 2005);
}

static void gives_up_if_the_retry_finds_no_counter(void **state)
{
    page.index = UINT32_MAX; // the next is 0
    interruptions = 1;
    expect_counter(UINT32_MAX - 1, 1);
    assert_false(read_page(&(struct reading){0}));
}

// The kernel starts a counter at minus its period, and the offset makes up for that.
static void extends_the_sign_at_each_width(void **state)
{
    static const unsigned widths[] = {32, 40, 48, 64};
    page.offset = 5000;
    for (size_t i = 0; i < sizeof(widths) / sizeof(*widths); i++) {
        page.pmc_width = widths[i];
        uint64_t mask = UINT64_MAX >> (64 - widths[i]);
        assert_int_equal(count_for(-5000ULL & mask), 0);
        assert_int_equal(count_for(-4000ULL & mask), 1000);
        assert_int_equal(count_for(mask >> 1), 5000 + (mask >> 1));
    }
}

static void counts_on_as_the_register_wraps(void **state)
{
    page.offset = 1LL << 50;
    assert_int_equal(count_for((1ULL << 48) - 1), (1ULL << 50) - 1);
    assert_int_equal(count_for(0), 1ULL << 50);
    assert_int_equal(count_for(1ULL << 48 | 1), (1ULL << 50) + 1); // past the width is noise
}

static void never_runs_a_forbidden_instruction(void **state)
{
    page.index = 0;
    assert_false(read_page(&(struct reading){0}));
    page.index = 1;
    page.cap_user_rdpmc = 0;
    assert_false(read_page(&(struct reading){0}));
}

static void scales_by_times_brought_up_to_date(void **state)
{
    page.time_enabled = 3500;
    page.time_running = 500;
    struct reading reading = {0};
    assert_false(read_page(&reading)); // no clock to do it by

    page.cap_user_time = 1;
    page.time_mult = 1 << 30; // half a nanosecond a cycle, so that the plain product overflows
    page.time_shift = 31;
    page.time_offset = -(1ULL << 59);
    will_return(fake_clock, (1ULL << 60) + 1000);
    expect_counter(0, 250);
    assert_true(read_page(&reading));
    assert_int_equal(reading.enabled, 4000);
    assert_int_equal(reading.running, 1000);
    assert_int_equal(reading_scaled(&reading), 1000);
}

static void follows_a_short_clock_as_it_wraps(void **state)
{
    page.cap_user_time_short = 1;
    page.time_mask = UINT32_MAX;
    page.time_cycles = (7ULL << 32) - 10;
    page.time_mult = 1;
    page.time_offset = -page.time_cycles;
    assert_int_equal(page_age(&page, 15), 25);
}

static void scales_a_day_of_cycles(void **state)
{
    uint64_t day = 86400ULL * 1000000000;
    assert_int_equal(reading_scaled(&(struct reading){3 * day, 2 * day, day}), 6 * day);
}

enum {
    RING_SIZE = 4096,
    RING_WORDS = RING_SIZE / 8
};

struct fake_ring {
    union {
        struct perf_event_mmap_page control;
        char padding[RING_SIZE];
    };
    uint64_t words[RING_WORDS];
};

static void write_record(struct fake_ring *ring, uint32_t type, uint16_t size, uint64_t count)
{
    uint64_t word = (ring->control.data_head -= size) / 8;
    struct perf_event_header header = {.type = type, .size = size};
    memcpy(&ring->words[word % RING_WORDS], &header, sizeof(header));
    ring->words[(word + 1) % RING_WORDS] = count;
}

static void reads_the_newest_record_whatever_its_size(void **state)
{
    // As they are, grown by a call chain so that some straddle the end, and larger than the ring.
    static const uint16_t sizes[] = {16, 88, 16408};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        struct fake_ring ring = {0};
        uint64_t count;
        for (uint64_t faults = 0; faults < 2000; faults++) {
            assert_true(page_read_ring(&ring.control, RING_SIZE, &count));
            assert_int_equal(count, faults);
            write_record(&ring, PERF_RECORD_SAMPLE, sizes[i], faults + 1);
        }
        write_record(&ring, PERF_RECORD_THROTTLE, 32, 1);
        assert_false(page_read_ring(&ring.control, RING_SIZE, &count));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(retries_until_undisturbed, reset),
        cmocka_unit_test_setup(gives_up_if_the_retry_finds_no_counter, reset),
        cmocka_unit_test_setup(extends_the_sign_at_each_width, reset),
        cmocka_unit_test_setup(counts_on_as_the_register_wraps, reset),
        cmocka_unit_test_setup(never_runs_a_forbidden_instruction, reset),
        cmocka_unit_test_setup(scales_by_times_brought_up_to_date, reset),
        cmocka_unit_test_setup(follows_a_short_clock_as_it_wraps, reset),
        cmocka_unit_test(scales_a_day_of_cycles),
        cmocka_unit_test(reads_the_newest_record_whatever_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
