// Code that the kernel makes as it runs, at addresses that it uses again.
#include "decode/decoder.h"
#include "unit.h"

static const uint64_t START = 0xffffffffc0001000;

struct bench {
    struct sink sink;
    struct decoder_host host;
    struct tables *tables;
    struct decoder *decoder;
    stack_id stack;
};

static struct error *take(struct sink *sink, const struct event *event)
{
    CONTAINER_OF(sink, struct bench, sink)->stack = event->stack;
    return NULL;
}

// False if the record, less `cut` bytes, is not sound.
static bool announce(struct bench *bench, const char *name, uint16_t flags, size_t cut)
{
    struct {
        struct perf_event_header header;
        uint64_t start;
        uint32_t size;
        uint16_t type, flags;
        char name[8];
    } record = {{PERF_RECORD_KSYMBOL}, START, 0x100, PERF_RECORD_KSYMBOL_TYPE_BPF, flags};
    memcpy(record.name, name, strlen(name) + 1);
    bool is_sound;
    struct bytes bytes = {(const uint8_t *)&record, sizeof(record) - cut};
    assert_ok(decoder_record(bench->decoder, bytes, &(struct sample){0}, &is_sound));
    return is_sound;
}

static const char *name_at(struct bench *bench, uint64_t address)
{
    struct sample sample = {.ip = address, .pid = 7, .tid = 7, .in_kernel = true};
    assert_ok(decoder_sample(bench->decoder, &(struct channel){.role = CHANNEL_SAMPLES}, &sample));
    struct tables *tables = bench->tables;
    tables_name_frames(tables);
    frame_id frame = tables->stacks.items[bench->stack].frame;
    return tables_string(tables, tables->frames.items[frame].function);
}

static void an_address_has_the_name_of_its_time(void **state)
{
    struct bench bench = {.sink = {take}, .tables = tables_new()};
    bench.decoder =
        decoder_new(&(struct decoder_settings){.host = &bench.host}, bench.tables, &bench.sink);

    assert_false(announce(&bench, "cut", 0, 6));
    assert_string_equal(name_at(&bench, START + 8), "");
    assert_true(announce(&bench, "first", 0, 0));
    assert_string_equal(name_at(&bench, START + 8), "first");
    assert_string_equal(name_at(&bench, START + 0x100), "");

    assert_ok(decoder_next_segment(bench.decoder));
    assert_string_equal(name_at(&bench, START + 8), "first");
    assert_true(announce(&bench, "first", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER, 0));
    assert_string_equal(name_at(&bench, START + 8), "");
    assert_true(announce(&bench, "second", 0, 0));
    assert_string_equal(name_at(&bench, START + 8), "second");

    decoder_free(bench.decoder);
    tables_free(bench.tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_address_has_the_name_of_its_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
