"""The page, in a real browser."""

import dataclasses
from pathlib import Path

import made_up_reports as made_up
import pytest
from playwright.sync_api import expect

from ascsim.report import Report, page

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def show(open_page, tmp_path):
    def show(report, title="add.asc"):
        (tmp_path / "page.html").write_text(page.render(report, title), encoding="utf-8")
        return open_page(tmp_path / "page.html")

    return show


def click_event(tab, lane, moment, end):
    """`lane` counts down from the first core's first pipe."""
    canvas = tab.locator("canvas")
    # The layout of lanes.js.
    gutter, margin, axis, gap, height = 196, 12, 24, 9, 18
    x = gutter + moment / end * (canvas.bounding_box()["width"] - gutter - margin)
    canvas.click(position={"x": x, "y": axis + gap + (lane + 0.5) * height})


def test_a_finding_stands_beside_its_source(show, tmp_path):
    tab = show(made_up.report(tmp_path))
    expect(tab.locator("header .tag")).to_have_text("1 error")
    expect(tab.locator("#findings .row.first")).to_have_text("6    Add(z, x, x, TILE);V reads it")
    expect(tab.locator("#findings .row.other")).to_contain_text("MTE2 writes it")
    expect(tab.locator("#advice")).to_contain_text("use two buffers")
    assert "far from any site" not in (tmp_path / "page.html").read_text()


def test_clicking_an_instruction_shows_its_line_and_what_it_waited_for(show, tmp_path):
    tab = show(made_up.report(tmp_path))
    click_event(tab, lane=1, moment=3.25, end=4)
    expect(tab.locator("#instruction")).to_contain_text("starts at 3.000 µs")
    expect(tab.locator("#instruction .row.first")).to_contain_text("Add(z, x, x, TILE);")
    expect(tab.locator("#wait .row.first")).to_contain_text("DataCopy(x, xGm[i * TILE], TILE);")
    tab.get_by_text("Go there").click()
    expect(tab.locator("#instruction")).to_contain_text("starts at 2.000 µs")


def test_the_timeline_zooms_and_moves(show, tmp_path):
    tab = show(made_up.report(tmp_path))
    shown = tab.locator("#timeline output")
    tab.get_by_label("Zoom in").click()
    expect(shown).to_have_text("1.000 to 3.000 µs")
    tab.locator("canvas").press("d")
    expect(shown).to_have_text("1.500 to 3.500 µs")
    tab.get_by_text("Fit").click()
    expect(shown).to_have_text("0.000 to 4.000 µs")


def test_lines_buffers_and_the_roofline(show, tmp_path):
    tab = show(made_up.report(tmp_path))
    expect(tab.locator("#lines tbody tr").first).to_contain_text("add.asc:5")
    expect(tab.locator("#buffers")).to_contain_text("UB 10 KiB of 192 KiB")
    expect(tab.locator("#buffers .map > div")).to_have_count(3)
    expect(tab.locator("#roofline")).to_contain_text("5 Gop/s")


def test_one_of_several_launches_can_be_chosen(show, tmp_path):
    report = made_up.report(tmp_path)
    report.launches += [made_up.launch("longest", tiles=9), made_up.stopped()]
    tab = show(report)
    expect(tab.locator("#summary h2")).to_have_text("Launch 1: longest")
    tab.locator("#launches").get_by_text("broken").click()
    expect(tab.locator("#summary")).to_contain_text("has no estimated time")


def test_a_thinned_timeline_says_so(show, tmp_path):
    report = made_up.report(tmp_path)
    report.profiles[0] = dataclasses.replace(report.profiles[0], thinned="to a tenth")
    expect(show(report).locator("#timeline")).to_contain_text("This timeline is thinned: to a tenth")


def test_a_run_that_did_not_build_has_a_page(show):
    tab = show(Report("Ascend910B1", "invalid", message="a.asc:3: expected ';'"))
    expect(tab.locator("#trouble")).to_contain_text("a.asc:3: expected ';'")


def test_the_users_text_stays_text(show, tmp_path):
    markup = "<!--<script><img src=x onerror=alert(1)>&amp;"
    source = made_up.SOURCE.replace("Add(z", f"</script>{markup} Add(z")
    tab = show(made_up.report(tmp_path, f"{markup}.asc", source, kernel=markup), title=markup)
    expect(tab.locator("h1")).to_have_text(markup)
    expect(tab.locator("#summary h2")).to_have_text(markup)
    expect(tab.locator("#findings .file")).to_contain_text(markup)
    expect(tab.locator("#findings .row.first")).to_contain_text(f"</script>{markup}")
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)


def test_the_page_of_a_real_run(workspace, open_page):
    assert workspace.run(EXAMPLES / "race.asc", "--html", "race.html").code == 1
    tab = open_page(workspace.path / "race.html")
    expect(tab.locator("#findings .row.first")).to_contain_text("Muls(yLocal, xLocal, 2.0f, TILE);")
    expect(tab.locator("#summary")).to_contain_text("estimated, not measured")
    expect(tab.locator("#buffers")).to_contain_text("UB 32 KiB of 192 KiB")
