"""The tuner's checks of results. No real kernel fails them, so these programs bring their own."""

import subprocess

import pytest
from conftest import ROOT

PARTS = ["support", "trial", "lab", "cores", "subject", "search", "*workloads"]
SETTING = """
    #include "audit/search.h"
    #include "backend/backend.h"
    #include <assert.h>
    static lab l;
    static void start(void) { assert(!lab_open(&l, "cpu", &(riffle_table_place){0}, 1000)); }
"""


@pytest.fixture(scope="module")
def run_c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    compiler = ["cc", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    sources = [path for part in PARTS for path in (ROOT / "src/audit").glob(f"{part}.c")]
    subprocess.run([*compiler, "-c", *sources], cwd=folder, check=True)

    def call(code):
        (folder / "main.c").write_text(SETTING + code)
        rest = [*folder.glob("*.o"), ROOT / "build/release/libriffle.a", "-lm", "-ldl", "-pthread"]
        subprocess.run([*compiler, "main.c", *rest], cwd=folder, check=True)
        return subprocess.run([folder / "a.out"], capture_output=True, text=True, check=True)

    return call


def test_every_check_notices_one_wrong_element(run_c):
    done = run_c(r"""
        static const workload *real;
        static size_t spoilt;
        static bool check_spoilt(const riffle_view *arrays) {
            ((char *)arrays[spoilt].data)[arrays[spoilt].item_bytes - 1] ^= 0x10;
            return real->is_right(arrays);
        }
        static bool passes(const workload *work, riffle_type type) {
            trial t;
            assert(!trial_open(&t, l.device, (job){work, type, 500}) && !trial_fill(&t));
            bool right = trial_check(&t) == RIFFLE_OK;
            trial_close(&t);
            return right;
        }
        int main(void) {
            start();
            for (size_t w = 0; (real = workload_at(w)); w++) {
                workload broken = *real;
                broken.is_right = check_spoilt;
                for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++) {
                    if (!takes_type(real, type)) continue;
                    if (!passes(real, type)) printf("%s fails\n", real->name);
                    for (spoilt = 0; spoilt < MOST_WORKLOAD_ARRAYS; spoilt++)
                        if (real->arrays[spoilt].contents == OUTPUT && passes(&broken, type))
                            printf("%s overlooks %zu\n", real->name, spoilt);
                }
            }
        }
    """)
    # Calibration only takes the type and shape of that array.
    assert done.stdout == "calibrate overlooks 1\n"


def test_the_fastest_candidate_loses_if_it_is_wrong(run_c):
    done = run_c(r"""
        static subject s;
        /* Below the row's value it does nothing, and above it a hundredth of the work. */
        static riffle_status run(riffle_stream *stream, const riffle_view *arrays) {
            riffle_choice choice;
            TRY(riffle_lookup(&s.query, &choice));
            size_t value = choice.values[0], first = s.setting.values[0];
            for (int i = value < first ? 0 : value > first ? 1 : 100; i > 0; i--)
                TRY(riffle_copy(stream, arrays[0], arrays[1]));
            return RIFFLE_OK;
        }
        int main(void) {
            start();
            subject_list list;
            assert(!find_subjects(&l, "copy", &list));
            s = list.items[0];
            workload rigged = *s.jobs[0].work;
            rigged.run = run;
            s.jobs[0].work = &rigged;
            s.job_count = 1;
            search_result found;
            assert(!search(&l, &s, (search_rules){5, 0, l.deadline}, &found));
            puts(found.best.values[0] > s.setting.values[0] ? "right" : "wrong");
        }
    """)
    assert done.stdout == "right\n"
    assert "passing over thread_bytes=" in done.stderr and "a wrong result" in done.stderr
