// Time for each line of source.

function lineTimes(profile) {
  const entries = profile.lines.map(([index, pipe, instructions, busy, waited]) => {
    return { index, site: profile.sites[index], pipe, instructions, busy, waited };
  });
  // One line has several sites if it is reached through several calls, or issues several instructions.
  return [...groupBy(entries, ({ site, pipe }) => `${pipe} ${place(site)}`).values()].map((group) => ({
    site: group[0].site,
    pipe: group[0].pipe,
    sites: new Set(group.map(({ index }) => index)),
    names: [...new Set(group.map(({ site }) => site.label))].join(", "),
    instructions: sum(group.map(({ instructions }) => instructions)),
    busy: sum(group.map(({ busy }) => busy)),
    waited: sum(group.map(({ waited }) => waited)),
  }));
}

const LINE_ORDERS = {
  "Most busy first": (a, b) => b.busy - a.busy,
  "Most waiting first": (a, b) => b.waited - a.waited,
  "In source order": (a, b) => a.site.file.localeCompare(b.site.file) || a.site.line - b.site.line,
};

function linesSection(launch, profile, timeline) {
  const lines = lineTimes(profile);
  const row = (line) => choosableRow(() => timeline?.mark(line.sites, place(line.site)),
    html("td", { class: "place", title: place(line.site) }, place(line.site).replace(/.*\//, "")),
    html("td", { class: "code", title: line.names }, html("code", {}, codeAt(line.site) || line.names)),
    html("td", {}, pipeLabel(line.pipe, pipeOf(line.pipe)[1])),
    figure(whole(line.instructions)),
    figure(time(line.busy)),
    html("td", { class: "share" }, bar(line.busy / launch.task_us, pipeOf(line.pipe)[1])),
    figure(line.waited > 0 && time(line.waited)));
  const body = html("tbody");
  const show = () => refill(body, lines.sort(LINE_ORDERS[order.value]).map(row));
  const order = html("select", { "aria-label": "Order of the lines", onchange: show },
    Object.keys(LINE_ORDERS).map((name) => html("option", {}, name)));
  show();
  const headings = ["Line", "Source", "Pipe", ">Instructions", ">Busy", "Share of the launch", ">Waited"];
  return section("lines", "Time per source line", order,
    html("div", { class: "scrolls" }, table(headings, body)),
    hint("Estimates, as means over the cores. Pipes work side by side, so the lines can add up to more than the " +
      "launch. Click a line to find it in the timeline."));
}
