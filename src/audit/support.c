#include "audit/support.h"

#include <stdarg.h>

void *or_exit(void *memory)
{
    if (memory) return memory;
    fputs("riffle: out of memory\n", stderr);
    exit(EXIT_ERROR);
}

void *with_room(void *items, size_t count, size_t item_bytes)
{
    if (count & (count - 1)) return items;
    return or_exit(reallocarray(items, max_size(2 * count, 1), max_size(item_bytes, 1)));
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}

void print_plain(FILE *out, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        /* U+0080 to U+009F are controls too. */
        bool wide_control = byte[0] == 0xC2 && byte[1] >= 0x80 && byte[1] < 0xA0;
        byte += wide_control;
        if (wide_control || *byte < ' ' || *byte == 0x7F)
            fprintf(out, "\\x%02x", *byte);
        else
            fputc(*byte, out);
    }
}

/* Puts the value of that rank in its place, with none greater before it and none less after it. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank)
{
    uint64_t state = 1;
    for (ptrdiff_t begin = 0, last = count - 1; begin < last;) {
        double pivot = values[begin + (ptrdiff_t)(next_random(&state) * (double)(last - begin))];
        ptrdiff_t low = begin, high = last;
        while (low <= high) {
            while (values[low] < pivot)
                low++;
            while (values[high] > pivot)
                high--;
            if (low > high) break;
            double value = values[low];
            values[low++] = values[high];
            values[high--] = value;
        }
        if (rank > high) begin = low;
        if (rank < low) last = high;
    }
}

double quantile(double *values, size_t count, double share)
{
    double position = share * (double)(count - 1);
    size_t below = (size_t)position;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)below);
    double low = values[below], high = values[count - 1];
    for (size_t i = below + 1; i < count; i++)
        high = values[i] < high ? values[i] : high;
    return low + (high - low) * (position - (double)below);
}
