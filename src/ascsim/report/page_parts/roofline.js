// The roofline: the launch's rate of work against what the chip's units and memory allow.

const UNITS = [["cube_ops", "Cube", PIPES.mac[1]], ["vector_ops", "Vector", PIPES.vec[1]]];
// The last entry is whether the roof is dashed and the point hollow.
const TRAFFIC = [["hbm_bytes", "HBM", false], ["gm_bytes", "GM through L2", true]];
const PLOT = { left: 72, right: 588, top: 12, bottom: 262, width: 600, height: 300 };

// Whole decades around the values.
function logScale(values, start, end) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.3);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.3);
  const at = (value) => start + ((Math.log10(value) - low) / (high - low)) * (end - start);
  const decades = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));
  return { at, least: 10 ** low, most: 10 ** high, ticks: decades.filter((_, i) => high - low < 9 || i % 2 === 0) };
}

function rooflinePlot({ work, peaks, task_us }, units, traffic) {
  const pairs = units.flatMap((unit) => traffic.map((path) => [unit, path]));
  const intensities = pairs.flatMap(([[ops], [bytes]]) => [work[ops] / work[bytes], peaks[ops] / peaks[bytes]]);
  const x = logScale(intensities, PLOT.left, PLOT.right);
  const y = logScale(units.flatMap(([ops]) => [work[ops] / task_us, peaks[ops]]), PLOT.bottom, PLOT.top);
  const line = (x1, y1, x2, y2, style) => svg("line", { x1: x.at(x1), y1: y.at(y1), x2: x.at(x2), y2: y.at(y2), ...style });
  const label = (text, left, top, anchor, more) => svg("text", { x: left, y: top, "text-anchor": anchor, ...more }, text);
  const highest = largest(units.map(([ops]) => peaks[ops]));
  const widest = largest(traffic.map(([bytes]) => peaks[bytes]));

  const grid = [
    x.ticks.map((tick) => [
      line(tick, y.least, tick, y.most, { class: "grid" }),
      label(rounded(tick), x.at(tick), PLOT.bottom + 15, tick === x.most ? "end" : "middle"),
    ]),
    y.ticks.map((tick) => [
      line(x.least, tick, x.most, tick, { class: "grid" }),
      label(rate(tick, "op"), PLOT.left - 6, y.at(tick) + 4, "end"),
    ]),
    label("operations per byte", (PLOT.left + PLOT.right) / 2, PLOT.height - 5, "middle"),
  ];
  const slopes = traffic.map(([bytes, , isDashed]) => {
    const from = Math.max(x.least, y.least / peaks[bytes]);
    return line(from, from * peaks[bytes], highest / peaks[bytes], highest, { class: isDashed ? "roof dashed" : "roof" });
  });
  const ceilings = units.map(([ops, name, colour]) => [
    line(peaks[ops] / widest, peaks[ops], x.most, peaks[ops], { class: "roof", style: `stroke: ${colour}` }),
    label(`${name} ${rate(peaks[ops], "op")}`, PLOT.right - 4, y.at(peaks[ops]) - 6, "end", { class: "strong" }),
  ]);
  const points = pairs.map(([[ops, unit, colour], [bytes, path, isHollow]]) => {
    const [intensity, achieved] = [work[ops] / work[bytes], work[ops] / task_us];
    const style = `stroke: ${colour}; fill: ${isHollow ? "none" : colour}`;
    return svg("circle", { cx: x.at(intensity), cy: y.at(achieved), r: isHollow ? 7 : 3.5, style },
      svg("title", {}, `${unit}: ${rate(achieved, "op")} at ${rounded(intensity)} operations per byte of ${path}`));
  });
  return svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": "Roofline" },
    grid, slopes, ceilings, points);
}

function rooflineSection(launch) {
  const { work, peaks, task_us } = launch;
  const [units, traffic] = [UNITS, TRAFFIC].map((kinds) => kinds.filter(([key]) => work[key] > 0 && peaks[key] > 0));
  const row = (key, name, unit) => html("tr", {},
    html("td", {}, name),
    figure(rate(work[key] / task_us, unit)),
    figure(rate(peaks[key], unit)),
    figure(percent(work[key] / task_us / peaks[key], 1)));
  const rows = [
    units.map(([key, name, colour]) => row(key, pipeLabel(name, colour), "op")),
    traffic.map(([key, name, isDashed]) => row(key, `${name} (${isDashed ? "ring, dashed" : "dot, solid"} slope)`, "B")),
  ];
  const lack = !units.length ? "does no vector or cube arithmetic" : !traffic.length && "moves no data to or from GM";
  return section("roofline", "Roofline", null,
    lack ? hint(`The kernel ${lack}, so it has no point on a roofline.`) : rooflinePlot(launch, units, traffic),
    units.length + traffic.length > 0 && table(["", ">Estimate", ">Chip's peak", ">Share"], html("tbody", {}, rows)));
}
