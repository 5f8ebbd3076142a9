"""The page, in a real browser."""

import dataclasses
import re
from pathlib import Path

import made_up_reports as made_up
import pytest
from playwright.sync_api import expect

from ascsim.report import Report, page
from ascsim.report.profile import Event, Task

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


def with_tasks(report, count):
    tasks = [Task(n, n % 48, 0, made_up.ADD, n / 20, 0.05, [n - 1] * (n > 0), True) for n in range(count)]
    report.profiles[0].tasks, report.launches[0].tasks = tasks, count
    return report


def painted(tab, lane, colour="92,194,122", least=60):
    """The share of a lane's area that has its colour."""
    script = """(canvas, [lane, colour, least]) => {
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(196, 34 + 18 * lane, canvas.width - 208, 16);
        const near = (at) => colour.split(",").every((value, part) => Math.abs(data[at + part] - value) < 9);
        let total = 0;
        for (let at = 0; at < data.length; at += 4) total += near(at) && data[at + 3] > least ? data[at + 3] / 255 : 0;
        return total / (data.length / 4);
    }"""
    return tab.locator("canvas").evaluate(script, [lane, colour, least])


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (1024, 640)])
@pytest.mark.parametrize("section", ["#timeline", "#tasks"])
def test_the_answer_to_a_click_is_in_view(show, tmp_path, width, height, section):
    tab = show(with_tasks(made_up.report(tmp_path, cores=48), 60))
    tab.set_viewport_size({"width": width, "height": height})
    canvas = tab.locator(f"{section} canvas")
    canvas.evaluate("canvas => canvas.parentElement.scrollIntoView({block: 'end'})")
    canvas.click(position={"x": 200, "y": 38})
    expect(tab.locator(f"{section} .chosen .row.first").first).to_be_in_viewport(ratio=1)
    expect(canvas).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("groups", [4, 2000])
def test_merged_events_show_how_busy_the_pipe_is_and_can_be_found_by_any_line(show, tmp_path, groups):
    report, length = made_up.report(tmp_path), 4 / groups
    merged = (8, 0, 0, 0, -1, 0.75 * length, [made_up.ADD])
    report.profiles[0].events = [Event(0, "V", made_up.BUFFER, n * length, length, *merged) for n in range(groups)]
    tab = show(report)
    expect(tab.locator("#timeline output")).not_to_be_empty()
    assert painted(tab, 0) == pytest.approx(0.25, abs=0.03)
    tab.locator("#lines").get_by_text("Add(z").click()
    expect(tab.locator("#instruction")).to_contain_text("busy for 25%")
    assert painted(tab, 0) > 0.2
    # Another line's events fade, and do not vanish.
    tab.locator("#lines").get_by_text("DataCopy(zGm").click()
    assert painted(tab, 0, least=20) == pytest.approx(0.05, abs=0.02)


def test_a_click_on_a_line_moves_the_timeline_to_it(show, tmp_path):
    report = made_up.report(tmp_path, cores=48)
    events = report.profiles[0].events
    events[:] = [e for e in events if e.site != made_up.STORE or (e.core == 40 and e.start_us > 3)]
    tab = show(report)
    for _ in range(3):
        tab.get_by_label("Zoom in").click()
    tab.locator("#lines").get_by_text("DataCopy(zGm").click()
    expect(tab.locator("#instruction")).to_contain_text("on vector core 40")
    expect(tab.locator("#timeline output")).to_have_text("3.250 to 3.750 µs")
    expect(tab.get_by_title("Show all lines")).to_be_in_viewport()
    expect(tab.locator(".cores button").nth(40)).to_have_attribute("aria-current", "true")


def test_the_launch_with_the_finding_opens_and_a_reload_keeps_the_choice(show, tmp_path):
    report = made_up.report(tmp_path)
    report.launches = [made_up.launch(f"k{number}", tiles=2 + (number == 280)) for number in range(300)]
    report.findings[0].launch = 250
    tab = show(report)
    expect(tab.locator("#summary h2")).to_have_text("Launch 250: k250")
    expect(tab.locator("#launches [aria-current=true]")).to_contain_text("k2501 finding")
    tab.locator("#launches").get_by_text("k7", exact=True).click()
    tab.reload()
    expect(tab.locator("#summary h2")).to_have_text("Launch 7: k7")
    tab.locator("#findings").get_by_text("launch 250").click()
    expect(tab.locator("#launches [aria-current=true]")).to_be_in_viewport()
    report.findings = []
    expect(show(report).locator("#launches [aria-current=true]")).to_contain_text("k280")


def test_a_core_can_be_jumped_to_by_its_findings_name(show, tmp_path):
    tab = show(made_up.report(tmp_path, cores=48))
    tab.get_by_label("Go to a core").select_option("vector core 3")
    click_event(tab, lane=1, moment=3.25, end=4)
    expect(tab.locator("#instruction")).to_contain_text("Add on vector core 3")
    expect(tab.locator("#instruction")).to_contain_text("core1.veccore1")
    tab.get_by_label("vector core 30:").click()
    click_event(tab, lane=1, moment=3.25, end=4)
    expect(tab.locator("#instruction")).to_contain_text("Add on vector core 30")


def test_keys_need_no_focus_and_go_on_after_a_link(show, tmp_path):
    tab = show(made_up.report(tmp_path))
    expect(tab.locator("#timeline")).to_contain_text("arrow keys")
    tab.locator("canvas").scroll_into_view_if_needed()
    tab.keyboard.press("w")
    expect(tab.locator("#timeline output")).to_have_text("1.000 to 3.000 µs")
    tab.keyboard.press("s")
    click_event(tab, lane=1, moment=3.25, end=4)
    tab.get_by_text("Go there").click()
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#instruction")).to_contain_text("starts at 0.000 µs")


def test_a_narrow_window_shows_whole_lines_and_code_is_set_as_code(show, tmp_path):
    report = made_up.report(tmp_path)
    report.findings[0].fix = "call PipeBarrier<PIPE_V>(), or add\nSetFlag(0);\nWaitFlag(0);"
    tab = show(report)
    tab.set_viewport_size({"width": 800, "height": 640})
    assert tab.locator("#lines td.code").evaluate_all("cells => cells.every((c) => c.scrollWidth <= c.clientWidth)")
    expect(tab.locator("#findings .message code")).to_have_text("x")
    expect(tab.locator("#findings .fact code")).to_have_text(
        ["x", "PipeBarrier<PIPE_V>()", "SetFlag(0);\nWaitFlag(0);"]
    )
    expect(tab.locator("#buffers")).to_contain_text("182 KiB free at its end")


def test_a_long_critical_path_expands(show, tmp_path):
    tab = show(with_tasks(made_up.report(tmp_path, cores=48), 60))
    tab.get_by_text("36 more").click()
    expect(tab.locator("#critical button")).to_have_count(60)


@pytest.mark.parametrize(("scheme", "ink"), [("dark", "226,231,238"), ("light", "27,35,48")])
def test_labels_can_be_read_in_both_schemes(show, tmp_path, scheme, ink):
    tab = show(made_up.report(tmp_path))
    tab.emulate_media(color_scheme=scheme)
    has_ink = """(ink) => {
        const copy = new OffscreenCanvas(110, 60).getContext("2d", { willReadFrequently: true });
        copy.drawImage(document.querySelector("canvas"), 0, 0);
        const { data } = copy.getImageData(0, 33, 110, 18);
        return data.some((_, at) => at % 4 == 0 && data[at + 3] > 150 && Math.abs(data[at] - ink.split(",")[0]) < 9);
    }"""
    for _ in range(100):
        if tab.evaluate(has_ink, ink):
            break
        tab.wait_for_timeout(50)
    assert tab.evaluate(has_ink, ink)
    # WCAG's ratio, with the backgrounds laid over one another.
    contrasts = """(labels) => labels.map((label) => {
        const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
        const luminance = (colours) => {
            for (const colour of colours) (pen.fillStyle = colour), pen.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const backs = [];
        for (let at = label; at; at = at.parentElement) backs.unshift(getComputedStyle(at).backgroundColor);
        const ratio = luminance(backs) / luminance([getComputedStyle(label).color]);
        return Math.max(ratio, 1 / ratio);
    })"""
    assert min(tab.locator(".tag, .label, .hint, .number").evaluate_all(contrasts)) >= 4.5


LIVES = """
__global__ __vector__ void kernel(__gm__ float* x, uint32_t last) {
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer(x);
    TPipe pipe;
    TBuf<TPosition::VECCALC> first, second, third, idle;
    pipe.InitBuffer(first, 4096);
    pipe.InitBuffer(second, 8192);
    pipe.InitBuffer(idle, last);
    pipe.InitBuffer(third, 4096);
    for (int i = 0; i < 2; ++i) {
        DataCopy(first.Get<float>(), gm, 1024);
        PipeBarrier<PIPE_ALL>();
        Abs(second.Get<float>(), first.Get<float>(), 1024);
        PipeBarrier<PIPE_ALL>();
        Abs(third.Get<float>(), second.Get<float>(), 1021);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(gm, third.Get<float>(), DataCopyExtParams{1, 4 * 1021, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
    }
}
int main(int, char** arguments) {
    harness::Device device;
    harness::Buffer<float> x(std::vector<float>(1024));
    kernel<<<1, 0, device.stream>>>(x.Data(), atoi(arguments[1]));
    device.Wait();
}"""


def test_buffers_show_when_they_are_live_also_once_ub_has_overflowed(workspace, open_page):
    assert workspace.program(LIVES, "--html", "page.html", "--", "32").code == 0
    tab = open_page(workspace.path / "page.html")
    load, first_abs = (workspace.line_of("main.asc", text) for text in ("DataCopy(first", "Abs(second"))
    expect(tab.locator("#buffers .peak")).to_have_text(f"Peak use: 8 KiB live at once, from main.asc:{first_abs}.")
    expect(tab.locator("#buffers tbody tr")).to_contain_text(
        [f"{load} to {first_abs}at peak", "4 KiB of 8 KiB", "never used"]
    )
    paths = tab.locator("#buffers .life path").evaluate_all("all => all.map((path) => path.getAttribute('d'))")
    assert [re.findall(r"M(\d)", path) for path in paths] == [[*"0145"], [*"1256"], [*"2367"]]

    assert "capacity" in workspace.program(LIVES, "--html", "page.html", "--", str(180 << 10)).kinds
    tab.reload()
    expect(tab.locator("#summary")).to_contain_text("has no estimated time")
    expect(tab.locator("#buffers .tag")).to_have_text("4 KiB too much")
    expect(tab.locator("#buffers .peak")).to_contain_text("8 KiB")


def test_a_values_origin_leads_from_step_to_step(workspace, open_page):
    assert workspace.program(LIVES, "--html", "page.html", "--origin", "x[5]", "--", "32").code == 0
    tab = open_page(workspace.path / "page.html")
    tab.locator("#origins").get_by_text("step 4").click()
    expect(tab.locator("#origins li:focus .row.first")).to_contain_text("DataCopy(first.Get<float>(), gm, 1024);")
    expect(tab.locator("#origins li:focus")).to_contain_text("vector core 0, iteration 1")
