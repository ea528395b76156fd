"""The HTML report, in a browser."""

import shutil

import pytest

HOSTILE = "<img src=x onerror=alert(1)></svg><script>alert(2)</script>&amp;'"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=300_000)


@pytest.fixture
def report(browser, run, tmp_path):
    """Opens the report of an audit, which must fetch nothing and log nothing."""
    page, events = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def call(*arguments, **options):
        run("audit", *arguments, "--html", "out.html", **options)
        page.goto((tmp_path / "out.html").as_uri())
        return page

    yield call
    page.close()
    assert events == [(tmp_path / "out.html").as_uri()]


def is_red(element, style):
    colour = element.evaluate(f"element => getComputedStyle(element).{style}")
    red, green, blue = map(int, colour.strip("rgb()").split(","))
    return red > 150 and max(green, blue) < 60


def test_mismatches_come_first_and_stand_out(report, tmp_path):
    (tmp_path / "in.csv").write_text(
        "name,time,size\n" + "good,1,5\n" * 3 + "other,7,7\nslow,2,5\nslow,2.02,5\nslow,2.07,5\n"
    )
    (tmp_path / "model.csv").write_text("class,time,size\ngood,1,5\nslow,1.5,5\n")
    page = report("in.csv", "--model", "model.csv", status=1)
    assert page.inner_text("h1") == "1 mismatch"
    assert is_red(page.locator("h1"), "color")
    assert page.locator("h3").all_inner_texts() == ["slow", "other", "good"]
    words = page.locator("section .word")
    assert words.all_inner_texts() == ["Mismatch", "No model", "Match"]
    assert [is_red(word, "backgroundColor") for word in words.all()] == [True, False, False]
    marked = page.locator(".offends > *")
    assert marked.all_inner_texts() == ["time (off)", "2.03", "2 to 2.07", "1.5"]
    assert is_red(marked.first, "color")

    assert page.locator("section svg").count() == 3
    dots = page.locator("section >> nth=0 >> circle").all()
    assert all(is_red(dot, "fill") for dot in dots)
    lefts = [dot.bounding_box()["x"] for dot in dots[:3]]
    model = page.locator("path[stroke-width]").first.bounding_box()["x"]
    assert model < lefts[0] < lefts[1] < lefts[2]


def test_names_stay_text_and_fit_a_phone(report, tmp_path):
    name = HOSTILE + "x" * 300
    (tmp_path / "<b>.csv").write_text(
        f"name,config,error,{HOSTILE}\n{name},{HOSTILE},,1\nb,,{HOSTILE},\n"
    )
    page = report("<b>.csv")
    assert page.locator("h3").all_inner_texts() == [name, "b"]
    assert page.inner_text("main").count(HOSTILE) == 6
    assert "<b>.csv" in page.inner_text("header")
    assert page.locator("img, script").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_row_that_is_off_comes_with_its_replacement(report, run, tmp_path):
    (tmp_path / "mine").write_text(
        "riffle-tuning 1\ncpu quantize size_class=..12 : thread_bytes=99999 : measured cost=1e-6\n"
    )
    page = report("--op", "quantize", "--seconds", 3, env={"RIFFLE_TUNING": "mine"}, status=1)
    first = page.locator("section").first
    assert "From mine:2" in first.inner_text()
    (tmp_path / "fixed").write_text("riffle-tuning 1\n" + first.locator("pre").inner_text())
    shown = run("config", "quantize", "--size-class", 9, env={"RIFFLE_TUNING": "fixed"})
    assert "from fixed:2, a measured row" in shown
