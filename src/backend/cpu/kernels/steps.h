/* The loop that makes a riffle_step_kernel of an expression in A, B and MASK. */
#ifndef RIFFLE_KERNELS_STEPS_H
#define RIFFLE_KERNELS_STEPS_H

#define A(Type) AT(Type, a, i)
#define B(Type) AT(Type, b, i)
#define MASK AT(u8, c, i)

#define STEP_BY(elements, name, In, Out, statement)                                         \
    static void name(const char *a, const char *b, const char *c, char *out, size_t groups, \
                     unsigned moving)                                                       \
    {                                                                                       \
        for (; groups; groups--, out += RIFFLE_GROUP * sizeof(Out)) {                       \
            INDEPENDENT                                                                     \
            for (size_t i = 0; i < RIFFLE_GROUP; i += (elements))                           \
                (statement);                                                                \
            a += (moving & 1) * RIFFLE_GROUP * sizeof(In);                                  \
            b += (moving >> 1 & 1) * RIFFLE_GROUP * sizeof(In);                             \
            c += (moving >> 2) * RIFFLE_GROUP;                                              \
        }                                                                                   \
        (void)b, (void)c;                                                                   \
    }

#define STEP(name, In, Out, expression) STEP_BY(1, name, In, Out, AT(Out, out, i) = (expression))
#define UNARY(name, Out) STEP(NAMED(name##_step), NUMBER, Out, NAMED(name)(A(NUMBER)))
#define BINARY(name, Out) STEP(NAMED(name##_step), NUMBER, Out, NAMED(name)(A(NUMBER), B(NUMBER)))
#define CAST(name, Out, expression) STEP(NAMED(to_##name), NUMBER, Out, expression)

#endif
