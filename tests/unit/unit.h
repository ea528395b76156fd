/* cmocka, and checks of Riffle's statuses. */
#ifndef RIFFLE_TESTS_UNIT_H
#define RIFFLE_TESTS_UNIT_H

#include <riffle/riffle.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                                          \
    do {                                                                         \
        if ((call) != RIFFLE_OK) fail_msg("%s: %s", #call, riffle_last_error()); \
    } while (0)

#define assert_fails(call, status, text)                            \
    do {                                                            \
        assert_int_equal(call, status);                             \
        if (!strstr(riffle_last_error(), text))                     \
            fail_msg("'%s' lacks '%s'", riffle_last_error(), text); \
    } while (0)

#endif
