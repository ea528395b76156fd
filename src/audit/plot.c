/* A strip plot: for each dimension a lane with its own axis, the records as dots, and the model as
 * a line in a band as wide as the tolerance. */
#include "audit/report.h"

#include <math.h>

enum { WIDTH = 520, MARGIN = 8, LANE_HEIGHT = 62, LABEL_HEIGHT = 16, DOT_ROWS = 3, ROW_HEIGHT = 6 };

/* Dots that would hide each other are drawn once, so a plot's size has a bound. */
enum { DOT_SPACING = 4, PLACES = WIDTH / DOT_SPACING };

typedef struct lane {
    size_t dimension, top;
    double low, high;
} lane;

static bool is_drawn(const finding *f)
{
    /* The records of the last two are in other findings too. */
    return f->kind != FINDING_FAILED && f->kind != FINDING_UNSTABLE && f->kind != FINDING_BEATEN;
}

static double position(const lane *l, double value)
{
    return MARGIN +
           (WIDTH - 2 * MARGIN) * (l->high > l->low ? (value - l->low) / (l->high - l->low) : 0.5);
}

static void write_dots(FILE *out, const audit *a, const lane *l, const finding *findings,
                       size_t count)
{
    unsigned char drawn[PLACES][FINDING_KINDS] = {0};
    /* Backwards, so that the worst end up on top. */
    for (size_t n = count, dots = 0; n-- > 0;) {
        const finding *f = &findings[n];
        for (size_t i = 0; i < f->count && is_drawn(f); i++) {
            double x = position(l, values_of(&a->set, (size_t)f->members[i])[l->dimension]);
            size_t row = dots++ % DOT_ROWS;
            unsigned char *rows = &drawn[(size_t)x / DOT_SPACING][f->kind];
            if (*rows >> row & 1) continue;
            *rows |= 1U << row;
            fprintf(out, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%zu\" r=\"3\"/>",
                    words_for[f->kind].key, x, l->top + LABEL_HEIGHT + 5 + row * ROW_HEIGHT);
        }
    }
}

static void write_lane(FILE *out, const audit *a, size_t d, const finding *findings, size_t count)
{
    const expectation *expected = expectation_of(a, findings);
    double model = expected->values ? expected->values[d] : 0;
    double slack =
        (a->tolerance.amount + expected->noise) * (a->tolerance.relative ? fabs(model) : 1);
    lane l = {d, d * LANE_HEIGHT, expected->values ? model - slack : INFINITY,
              expected->values ? model + slack : -INFINITY};
    for (const finding *f = findings; f < findings + count; f++) {
        for (size_t i = 0; i < f->count && is_drawn(f); i++) {
            double value = values_of(&a->set, (size_t)f->members[i])[d];
            l.low = fmin(l.low, value), l.high = fmax(l.high, value);
        }
    }
    size_t top = l.top + LABEL_HEIGHT, height = DOT_ROWS * ROW_HEIGHT + 4, axis = top + height;
    fprintf(out, "<text x=\"%d\" y=\"%zu\" font-weight=\"600\">", MARGIN, top - 4);
    write_html_text(out, a->set.dimensions[d]);
    fputs("</text>", out);
    if (expected->values)
        fprintf(out,
                "<path d=\"M%.1f %zuH%.1fV%zuH%.1fz\" fill=\"#dcefe2\"/>"
                "<path d=\"M%.1f %zuV%zu\" stroke=\"#1c2128\" stroke-width=\"2\"/>",
                position(&l, model - slack), top, position(&l, model + slack), axis,
                position(&l, model - slack), position(&l, model), top, axis);
    fprintf(out, "<path d=\"M%d %zuH%d\" stroke=\"#9aa2ad\"/>", MARGIN, axis, WIDTH - MARGIN);
    fprintf(out, "<text x=\"%.1f\" y=\"%zu\" fill=\"#59626e\">%.4g</text>", position(&l, l.low),
            axis + 13, l.low);
    if (l.high > l.low)
        fprintf(out, "<text x=\"%d\" y=\"%zu\" fill=\"#59626e\" text-anchor=\"end\">%.4g</text>",
                WIDTH - MARGIN, axis + 13, l.high);
    write_dots(out, a, &l, findings, count);
    fputc('\n', out);
}

void write_plot(FILE *out, const audit *a, const finding *findings, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= is_drawn(&findings[i]);
    if (!any) return;
    fprintf(out,
            "<figure><svg role=\"img\" aria-label=\"The records by dimension\" viewBox=\"0 0 %d "
            "%zu\">\n",
            WIDTH, a->set.dimension_count * LANE_HEIGHT);
    for (size_t d = 0; d < a->set.dimension_count; d++)
        write_lane(out, a, d, findings, count);
    fprintf(out, "</svg><figcaption>Dots are records%s.</figcaption></figure>\n",
            expectation_of(a, findings)->values
                ? "; the line is the model, and the band its tolerance"
                : "");
}
