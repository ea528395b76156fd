/* Short calls: one step or a selection, without a program or an evaluator. */
#include "backend/cpu/evaluate.h"
#include "backend/cpu/gather.h"

/* Gives the numbers as the type `working`, next to each other; or one group of a repeated one. */
ALWAYS_INLINE const char *line_up(riffle_line line, riffle_type type, riffle_type working,
                                  size_t count, char *room)
{
    size_t bytes = riffle_type_bytes(type);
    const char *numbers = line.start;
    if (line.stride && (size_t)line.stride != bytes) {
        char *to = type == working ? room : room + RIFFLE_TILE * sizeof(float);
        riffle_gather_line(to, numbers, line.stride, count, bytes);
        numbers = to;
    }
    if (type != working) {
        riffle_convert(type, numbers, working, room, line.stride ? count : 1);
        numbers = room;
    }
    if (line.stride) return numbers;
    bytes = riffle_type_bytes(working);
    riffle_kernels_for(bytes)->fill(room, RIFFLE_GROUP, riffle_load_signed(numbers, bytes));
    return room;
}

bool riffle_cpu_apply_brief(riffle_step_code code, riffle_type type, riffle_line a, riffle_line b,
                            size_t count, riffle_type result, char *out)
{
    if (!atomic_load(&riffle_this_cpu.is_ready) || (code == RIFFLE_STEP_CAST && type == result))
        return false;
    bool is_direct = riffle_kernel_for(code, type, result);
    riffle_type working = is_direct ? type : riffle_working_type(type),
                gives = is_direct ? result : riffle_working_type(result);
    riffle_step_kernel *kernel = riffle_kernel_for(code, working, gives);
    ptrdiff_t bytes = (ptrdiff_t)riffle_type_bytes(type);
    bool needs_room =
        !is_direct || (a.stride && a.stride != bytes) || (b.stride && b.stride != bytes);
    /* An f64 that went through f32 would be rounded twice. */
    if (!kernel || (needs_room && count > RIFFLE_TILE) || (type == RIFFLE_F64 && !is_direct))
        return false;
    _Alignas(CACHE_LINE) char room[3][RIFFLE_TILE * sizeof(uint64_t)];
    const char *first = line_up(a, type, working, count, room[0]),
               *second = b.start == a.start && b.stride == a.stride
                             ? first
                             : line_up(b, type, working, count, room[1]);
    riffle_run_kernel(kernel, first, second, (a.stride != 0) | (b.stride != 0) << 1,
                      riffle_type_bytes(working), count, gives == result ? out : room[2],
                      riffle_type_bytes(gives));
    if (gives != result) riffle_convert(gives, room[2], result, out, count);
    return true;
}

bool riffle_cpu_select_brief(const char *mask, const char *x, size_t bytes, size_t count, char *out,
                             size_t capacity, char *out_length)
{
    if (!atomic_load(&riffle_this_cpu.is_ready) || count > RIFFLE_TILE) return false;
    _Alignas(CACHE_LINE) char room[RIFFLE_TILE * sizeof(uint64_t)];
    size_t kept = riffle_numbers(riffle_integer_type(bytes, false))->keep(mask, x, count, room, 0);
    if (kept > capacity) return false;
    memcpy(out, room, kept * bytes);
    memcpy(out_length, &kept, sizeof kept);
    return true;
}
