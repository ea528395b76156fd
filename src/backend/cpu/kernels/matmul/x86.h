/* See vectors.h. These are assembly because with intrinsics GCC copies the sums between registers,
 * of which it then has too few. */

#if VECTOR_BYTES == 64
#define REGISTER "v"
#else
#define REGISTER "x"
#endif

ALWAYS_INLINE words multiply_floats(words sum, words a, words b)
{
    __asm__("vfmadd231ps %2, %1, %0" : "+" REGISTER(sum) : REGISTER(a), REGISTER(b));
    return sum;
}

#ifdef DOT_PRODUCT
enum { PARTS = 1 };

ALWAYS_INLINE words multiply_bytes(words sum, words a, words b)
{
    __asm__(DOT_PRODUCT " %2, %1, %0" : "+" REGISTER(sum) : REGISTER(b), REGISTER(a));
    return sum;
}
#else
enum { PARTS = 2 };

ALWAYS_INLINE words multiply_bytes(words sum, words a, words b)
{
    words products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+" REGISTER(sum), "=&" REGISTER(products)
            : REGISTER(a), REGISTER(b));
    return sum;
}
#endif
