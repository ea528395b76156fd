/* cc merge.c $(pkg-config --cflags --libs riffle) */
#include <riffle/riffle.h>

#include <stdio.h>

int main(void)
{
    const int a[] = {1, 4, 9}, b[] = {2, 3, 5};
    int out[6] = {0};
    if (riffle_merge(NULL, RIFFLE_VIEW(a, 3), RIFFLE_VIEW(b, 3), RIFFLE_VIEW(out, 6), NULL) !=
        RIFFLE_OK) {
        fprintf(stderr, "%s\n", riffle_last_error());
        return 1;
    }
    for (int i = 0; i < 6; i++)
        printf("%d%c", out[i], i < 5 ? ' ' : '\n');
    return 0;
}
