// The list of launches, and all that is shown for one of them.

const LAUNCHES_AT_ONCE = 200;
const isTimed = (launch) => launch.task_us !== null;

function pipeShares(launch) {
  const kinds = [["aic", "Cube cores"], ["aiv", "Vector cores"]].filter(([kind]) => launch.cores_us[kind] > 0);
  return kinds.map(([kind, title]) => {
    const keys = Object.keys(PIPES).map((pipe) => `${kind}_${pipe}`).filter((key) => launch.pipes_us[key] > 0);
    const rows = keys.map((key) => {
      const share = launch.pipes_us[key] / launch.cores_us[kind];
      return [html("span", {}, key), bar(share, pipeOf(key)[1]), html("span", {}, percent(share)),
        html("span", { class: "hint" }, time(launch.pipes_us[key]))];
    });
    return html("div", {}, hint(`${title}: busy share of ${time(launch.cores_us[kind])}`), html("div", { class: "shares" }, rows));
  });
}

function summarySection(launch, index) {
  const work = launch.tasks ? `${count(launch.tasks, "task")} of ${count(launch.programs, "program")}` : count(launch.blocks, "block");
  const shape = [launch.type, `${work} on ${count(launch.cores, "core")}`,
    count(launch.instructions, "instruction")];
  const estimate = isTimed(launch)
    ? [html("p", {}, html("span", { class: "large" }, time(launch.task_us)), " estimated, not measured"),
      fact("Bound", launch.bound)]
    : notice("This launch has no estimated time: it was stopped, or was too long to record.");
  const name = data.report.launches.length > 1 ? `Launch ${index}: ${launch.kernel}` : launch.kernel;
  return html("section", { id: "summary" },
    html("div", {}, html("h2", {}, name), hint(shape.filter(Boolean).join(" · ")), estimate), pipeShares(launch));
}

function launchView(index) {
  const launch = data.report.launches[index];
  timelines = [];
  const stored = data.profiles[index];
  const profile = stored && { ...stored, ...data.layouts[stored.layout] };
  if (!isTimed(launch)) return [summarySection(launch, index), profile && buffersSection(profile)];
  const timeline = profile?.lanes.length ? new Timeline(launch, profile) : null;
  const noTimeline = profile?.thinned ? notice(`This timeline is thinned: ${profile.thinned}`) : hint("It has no events.");
  return [
    summarySection(launch, index),
    launch.advice.length > 0 && section("advice", "Advice", null, launch.advice.map(adviceCard)),
    profile?.taskLanes.length > 0 && tasksSection(launch, profile),
    timeline?.element ?? section("timeline", "Timeline", null, noTimeline),
    profile?.lines.length > 0 && linesSection(launch, profile, timeline),
    profile?.taskLanes.length === 0 && buffersSection(profile),
    rooflineSection(launch),
  ];
}

// `findings` has the errors first.
function launchBrowser(launches, findings) {
  const indices = [...launches.keys()];
  const longestFirst = (a, b) => (launches[b].task_us ?? -1) - (launches[a].task_us ?? -1) || a - b;
  const longest = indices.reduce((best, index) => (longestFirst(index, best) < 0 ? index : best));
  const [view, body, rest] = [html("div", { id: "launch" }), html("tbody"), html("div")];
  const byLaunch = groupBy(findings.filter(({ launch, accepted }) => launch !== null && !accepted), ({ launch }) => launch);
  const named = Number(location.hash.match(/^#launch-(\d+)$/)?.[1]);
  let [chosen, shown] = [named in launches ? named : ([...byLaunch.keys()][0] ?? longest), LAUNCHES_AT_ONCE];

  function choose(index) {
    chosen = index;
    for (const row of body.children) row.setAttribute("aria-current", Number(row.dataset.index) === index);
    refill(view, launchView(index));
  }

  // The address remembers it, for a reload or a link.
  function pick(index) {
    history.replaceState(null, "", `#launch-${index}`);
    choose(index);
  }

  function showChosen() {
    const current = body.querySelector("[aria-current=true]");
    if (current) scroller.scrollTop += current.getBoundingClientRect().top - scroller.getBoundingClientRect().top - 60;
  }

  function open({ launch, core }) {
    filter.value = "";
    pick(launch);
    list();
    showChosen();
    for (const timeline of timelines) timeline.scrollToCore(core);
    listing.scrollIntoView();
  }

  function row(index) {
    const launch = launches[index];
    const cells = [
      figure(String(index)),
      html("td", { class: "code" }, launch.kernel),
      html("td", {}, byLaunch.has(index) && html("span", { class: `tag ${byLaunch.get(index)[0].severity}` }, count(byLaunch.get(index).length, "finding"))),
      figure(whole(launch.blocks)),
      figure(whole(launch.instructions)),
      figure(isTimed(launch) ? time(launch.task_us) : "none"),
      html("td", { class: "share" }, bar(launch.task_us / launches[longest].task_us, "var(--accent)")),
    ];
    return fill(choosableRow(() => pick(index), cells), { "data-index": index, "aria-current": String(index === chosen) }, []);
  }

  function list() {
    const wanted = filter.value.trim().toLowerCase();
    const found = indices.filter((index) => String(index) === wanted || launches[index].kernel.toLowerCase().includes(wanted));
    if (order.selectedIndex) found.sort(longestFirst);
    const listed = found.filter((index, place) => place < shown || index === chosen || byLaunch.has(index));
    refill(body, listed.map(row));
    const showMore = () => {
      shown *= 2;
      list();
    };
    refill(rest, found.length > listed.length && button(`Show more (${whole(found.length - listed.length)} left)`, showMore));
  }

  const filter = html("input", { type: "search", placeholder: "Kernel or number", "aria-label": "Find launches", oninput: list });
  const order = html("select", { "aria-label": "Order of the launches", onchange: list },
    html("option", {}, "In order"), html("option", {}, "Longest first"));
  list();
  choose(chosen);
  const headings = [">#", "Kernel", "", ">Blocks", ">Instructions", ">Estimate", ""];
  const scroller = html("div", { class: "scrolls" }, table(headings, body), rest);
  const listing = section("launches", "Launches", [filter, order], scroller);
  return { elements: [launches.length > 1 && listing, view], open, showChosen };
}
