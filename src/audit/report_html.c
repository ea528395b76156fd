/* The report as one page with no script and nothing to fetch: a card for each class, worst first.
 */
#include "audit/report.h"

/* A browser stays quick up to about this many rows of figures. */
enum { MOST_ROWS = 20000, MOST_FINDINGS_PER_KIND = 50 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #f6f7f9;\n"
    "  max-width: 76rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }\n"
    "header, section { background: #fff; border: 1px solid #d5d9df; border-radius: 6px;\n"
    "  border-left: 6px solid var(--tone); padding: .7rem 1rem; margin: .7rem 0 }\n"
    "h1 { margin: 0; color: var(--tone) } h2 { margin: 1.6rem 0 0; font-size: 1.2rem }\n"
    "h3 { margin: 0; font-size: 1.05rem } p { margin: .4rem 0 }\n"
    ".mismatch, .beaten { --tone: #c01420 } .unstable, .failed { --tone: #8a5a00 }\n"
    ".noise, .no_model { --tone: #59626e } .match { --tone: #17703a } .cluster { --tone: #1d5bb8 "
    "}\n"
    ".word { background: var(--tone); color: #fff; border-radius: 4px; padding: .05rem .45rem;\n"
    "  font-weight: 600; white-space: nowrap; display: inline-block }\n"
    ".sides { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: flex-start }\n"
    ".sides > * { flex: 1 1 26rem; min-width: 0 } figure { margin: .4rem 0 }\n"
    ".finding { overflow-x: auto } .quiet, figcaption { color: #59626e }\n"
    "figcaption { font-size: .8rem }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: right; padding: .15rem .5rem; border-bottom: 1px solid #e6e9ed }\n"
    "td, thead th { white-space: nowrap } th:first-child { text-align: left }\n"
    "thead th { color: #59626e; font-size: .85rem } tbody th { font-weight: inherit }\n"
    ".offends { color: var(--tone); font-weight: 700 }\n"
    ".mismatch > table .offends { background: #fdecec }\n"
    "pre { background: #f0f2f5; padding: .5rem; margin: .3rem 0; white-space: pre-wrap;\n"
    "  user-select: all }\n"
    "svg { width: 100%; font-size: 12px } circle { fill: var(--tone); fill-opacity: .6 }\n"
    "</style>\n";

void write_html_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(out, "\\x%02x", *text);
        else
            fputc(*text, out);
    }
}

static void write_element(FILE *out, const char *before, const char *text, const char *after)
{
    if (!text) return;
    fputs(before, out);
    write_html_text(out, text);
    fputs(after, out);
}

static void write_figures(FILE *out, const audit *a, const finding *f, const summary *figures)
{
    const double *model = expectation_of(a, f)->values;
    fprintf(out, "<table><thead><tr><th>Dimension<th>Measured %s<th>Range%s<tbody>\n",
            figures->by_median ? "median" : "mean", model ? "<th>Model" : "");
    for (size_t d = 0; d < a->set.dimension_count; d++) {
        fputs(figures->offends[d] ? "<tr class=\"offends\"><th>" : "<tr><th>", out);
        write_html_text(out, a->set.dimensions[d]);
        if (figures->offends[d]) fputs(f->kind == FINDING_UNSTABLE ? " (varies)" : " (off)", out);
        fprintf(out, "<td>%.5g<td>%.5g to %.5g", figures->centre[d], figures->low[d],
                figures->high[d]);
        if (model) fprintf(out, "<td>%.5g", model[d]);
        fputc('\n', out);
    }
    fputs("</table>\n", out);
}

static void write_finding(FILE *out, const audit *a, const finding *f)
{
    summary figures = {0};
    if (f->kind != FINDING_FAILED) summarize(a, f, &figures);
    fprintf(out, "<div class=\"finding %s\"><p><span class=\"word\">%s</span> %s",
            words_for[f->kind].key, words_for[f->kind].label, reason_for(a, f, &figures).text);
    fputs("<br><span class=\"quiet\">", out);
    if (!a->is_live) write_benchmarks(out, a, f, write_html_text);
    fputs("</span></p>\n", out);
    if (f->kind == FINDING_FAILED)
        write_element(out, "<p>", name_at(&a->set.errors, first_record(a, f)->error), "</p>\n");
    else if (f->kind == FINDING_BEATEN)
        write_element(out, "<p>", expectation_of(a, f)->rival, "</p>\n");
    else
        write_figures(out, a, f, &figures);
    fputs("</div>\n", out);
}

/* Returns the rows that it took. The findings are by kind. */
static size_t write_class(FILE *out, const audit *a, const finding *findings, size_t count)
{
    fprintf(out, "<section class=\"%s\">", words_for[findings->kind].key);
    write_element(out, "<h3>", name_at(&a->set.classes, first_record(a, findings)->class_number),
                  "</h3>\n<div class=\"sides\"><div>\n");
    size_t shown = 0;
    for (size_t i = 0, of_kind = 0; i < count; i++) {
        of_kind = i && findings[i].kind == findings[i - 1].kind ? of_kind + 1 : 1;
        if (of_kind <= MOST_FINDINGS_PER_KIND) write_finding(out, a, &findings[i]), shown++;
    }
    if (shown < count)
        fprintf(out, "<p>And %zu more, which <code>--json</code> lists.</p>\n", count - shown);
    fputs("</div>\n", out);
    write_plot(out, a, findings, count);
    fputs("</div>\n", out);
    const expectation *expected = expectation_of(a, findings);
    write_element(out, "<p class=\"quiet\">From ", expected->source, "</p>\n");
    if (findings->kind != FINDING_MATCH)
        write_element(out, "<p>Row to check in:</p><pre>", expected->new_row, "</pre>\n");
    fputs("</section>\n", out);
    return (shown + 1) * (a->set.dimension_count + 2);
}

static void write_verdict(FILE *out, const audit *a)
{
    finding_kind tone = audit_mismatches(a)       ? FINDING_MISMATCH
                        : a->tally[FINDING_MATCH] ? FINDING_MATCH
                                                  : FINDING_NO_MODEL;
    phrase verdict = verdict_of(a);
    fprintf(out, "<title>Riffle audit: %s</title>\n<header class=\"%s\"><h1>%s</h1>\n",
            verdict.text, words_for[tone].key, verdict.text);
    write_element(out, "<p>Audit of <b>", a->set.file, "</b>");
    write_element(out, " against <b>", a->model_name, "</b>");
    fprintf(out, "</p>\n<p class=\"quiet\">%s</p>\n<p>", scope_of(a).text);
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (a->tally[kind])
            fprintf(out, "<span class=\"word %s\">%s: %zu</span>\n", words_for[kind].key,
                    words_for[kind].label, a->tally[kind]);
    fputs("</p></header>\n", out);
}

/* The findings by class. Sets where each class's start, and one more for the end. */
static finding *group_by_class(const audit *a, size_t *starts)
{
    for (size_t i = 0; i < a->finding_count; i++)
        starts[first_record(a, &a->findings[i])->class_number]++;
    for (size_t c = 1; c <= a->set.classes.count; c++)
        starts[c] += starts[c - 1];
    finding *grouped = allocate_zeros(a->finding_count, sizeof *grouped);
    for (size_t i = a->finding_count; i-- > 0;)
        grouped[--starts[first_record(a, &a->findings[i])->class_number]] = a->findings[i];
    return grouped;
}

void write_html_report(FILE *out, const audit *a)
{
    fputs(head, out);
    write_verdict(out, a);
    size_t classes = a->set.classes.count, shown = 0, rows = 0;
    size_t *starts = allocate_zeros(classes + 1, sizeof *starts);
    finding *grouped = group_by_class(a, starts);
    fputs("<main>\n", out);
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        for (size_t c = 0, before = shown; c < classes && rows < MOST_ROWS; c++) {
            if (grouped[starts[c]].kind != kind) continue;
            if (shown++ == before) fprintf(out, "<h2>%s</h2>\n", words_for[kind].heading);
            rows += write_class(out, a, grouped + starts[c], starts[c + 1] - starts[c]);
        }
    }
    if (shown < classes)
        fprintf(out, "<p>And %zu more classes, which <code>--json</code> lists.</p>\n",
                classes - shown);
    fputs("</main>\n</html>\n", out);
    free(grouped);
    free(starts);
}
