/* Answers a query of three terms: intersects their posting lists, adds up the weights of each
 * document that has them all, and keeps the best. */
#include "example.h"

enum { TERMS = 3, SHORTEST = 200000, LONGEST = SHORTEST << (TERMS - 1), K = 10 };

static uint32_t documents[TERMS][LONGEST], best[K], expected[K];
static float weights[TERMS][LONGEST];

static size_t length_of(size_t term) { return (size_t)SHORTEST << term; }

static void search(void)
{
    static uint32_t matches[SHORTEST];
    static int64_t places[TERMS][SHORTEST];
    static float scores[SHORTEST], parts[SHORTEST];
    riffle_view lists[TERMS], indices[TERMS];
    for (size_t t = 0; t < TERMS; t++) {
        lists[t] = RIFFLE_VIEW(documents[t], length_of(t));
        indices[t] = RIFFLE_VIEW(places[t], SHORTEST);
    }
    int64_t found = 0, winners[K];
    riffle_view length = RIFFLE_VIEW(&found, 1), out = RIFFLE_VIEW(matches, SHORTEST);
    out.length = &length;
    check(
        riffle_intersect_many(NULL, lists, TERMS, out, &(riffle_set_options){.indices = indices}));

    riffle_view total = RIFFLE_VIEW(scores, (size_t)found),
                part = RIFFLE_VIEW(parts, (size_t)found);
    for (size_t t = 0; t < TERMS; t++) {
        check(riffle_take(NULL, RIFFLE_VIEW(weights[t], length_of(t)),
                          RIFFLE_VIEW(places[t], (size_t)found), t ? part : total, NULL));
        if (t) check(riffle_add(NULL, total, part, total, NULL));
    }
    float top[K];
    check(riffle_top_k(NULL, total, K, RIFFLE_VIEW(top, K), RIFFLE_VIEW(winners, K), NULL));
    check(riffle_take(NULL, RIFFLE_VIEW(matches, (size_t)found), RIFFLE_VIEW(winners, K),
                      RIFFLE_VIEW(best, K), NULL));
}

static void search_with_cursors(void)
{
    size_t cursors[TERMS] = {0};
    float top[K] = {0};
    for (size_t i = 0, t; i < SHORTEST; i++) {
        float score = weights[0][i];
        for (t = 1; t < TERMS; score += weights[t][cursors[t]], t++) {
            while (cursors[t] + 1 < length_of(t) && documents[t][cursors[t]] < documents[0][i])
                cursors[t]++;
            if (documents[t][cursors[t]] != documents[0][i]) break;
        }
        if (t < TERMS || score <= top[K - 1]) continue;
        size_t place = K - 1;
        for (; place && top[place - 1] < score; place--)
            top[place] = top[place - 1], expected[place] = expected[place - 1];
        top[place] = score, expected[place] = documents[0][i];
    }
}

int main(void)
{
    for (size_t t = 0; t < TERMS; t++) {
        for (size_t i = 0; i < length_of(t); i++) {
            documents[t][i] = (i ? documents[t][i - 1] : 0) + 1 + random_bits() % ((24U >> t) - 1);
            weights[t][i] = (float)(1 + random_bits() % 1000);
        }
    }
    compare(search, "cursors", search_with_cursors);
    require(memcmp(best, expected, sizeof best) == 0, "the results differ");
    return EXIT_SUCCESS;
}
