// The cores of a timeline: their names, and an overview from which to jump to one.

// As findings name it. `physical` is the profiler's name, and `event` tells which block the core is running.
function coreName(launch, physical, event) {
  const [, group, kind, part] = physical.match(/^core(\d+)\.(cube|vec)core(\d)$/);
  const block = launch.tasks ? Number(group) : event[BLOCK];
  if (kind === "cube") return `cube core ${block}`;
  return `vector core ${launch.tasks || launch.type === "MIX_AIC_1_2" ? 2 * block + Number(part) : block}`;
}

function coreOverview(lanes, end, jump) {
  const cores = [...groupBy(lanes, ({ core }) => core).values()].map((own) => ({
    lane: own[0],
    from: Math.min(...own.map(({ events }) => events[0][START])),
    to: largest(own.map(({ events }) => endOf(events.at(-1)))),
  }));
  const column = ({ lane, from, to }) => {
    const title = `${lane.coreName}: from ${from.toFixed(3)} to ${to.toFixed(3)} µs`;
    const colour = LANE_COLOURS[lane.coreName.startsWith("cube") ? "CUBE" : "VECTOR"];
    const style = `bottom: ${percent(from / end, 1)}; height: ${percent((to - from) / end, 1)}; background: ${colour}`;
    return button(html("i", { style }), () => jump(lane), { title, "aria-label": title, tabindex: -1 });
  };
  const columns = cores.map(column);
  const chooser = html("select", { "aria-label": "Go to a core", onchange: () => jump(cores[chooser.selectedIndex].lane) },
    cores.map(({ lane }) => html("option", {}, lane.coreName)));
  return {
    element: html("div", { class: "overview" }, chooser, html("div", { class: "cores" }, columns)),
    showInView: (isInView) => cores.forEach(({ lane }, index) => columns[index].setAttribute("aria-current", isInView(lane))),
  };
}
