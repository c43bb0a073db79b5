#include "unit.h"

#include "base/cursor.h"

static void values_are_read_in_turn(void **state)
{
    struct cursor in = cursor_over("\1\2\3\xe5\x8e\x26\xc0\xbb\x78hi", 12);
    assert_int_equal(cursor_u8(&in), 1);
    assert_int_equal(cursor_u16(&in), 0x0302);
    assert_int_equal(cursor_uleb(&in), 624485);
    assert_int_equal(cursor_sleb(&in), -123456);
    assert_string_equal(cursor_string(&in), "hi");
    assert_true(!in.failed && cursor_left(&in) == 0);
}

static void a_failure_stays(void **state)
{
    struct cursor in = cursor_over("abc", 3);
    assert_int_equal(cursor_u32(&in), 0);
    cursor_seek(&in, 0);
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.failed && cursor_split(&in, 0).failed);
}

static void nothing_reads_past_the_end(void **state)
{
    struct cursor in = cursor_over("abc", 3);
    struct cursor part = cursor_split(&in, 2);
    assert_string_equal(cursor_string(&part), "");
    assert_true(part.failed && !in.failed);

    assert_null(cursor_array(&in, UINT64_C(1) << 63, 2).data);
    assert_true(in.failed);

    in = cursor_over("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1", 11);
    assert_int_equal(cursor_uleb(&in), 0);
    assert_true(in.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_in_turn),
        cmocka_unit_test(a_failure_stays),
        cmocka_unit_test(nothing_reads_past_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
