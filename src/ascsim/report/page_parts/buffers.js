// On-chip buffers: where they lie, and when they hold data.

const BUFFER_COLOURS = ["#8fbdf0", "#f3bf7c", "#93d5a6", "#c5b1f4", "#efabc8", "#86d5da"];
const address = (value) => `0x${value.toString(16)}`;

// Gives each buffer the first tier in which it overlaps no other. Returns the bytes that they cover together.
function stack(buffers) {
  const tierEnds = [];
  let [covered, reached] = [0, 0];
  for (const buffer of buffers.sort((a, b) => a.start - b.start)) {
    const free = tierEnds.findIndex((end) => end <= buffer.start);
    buffer.tier = free < 0 ? tierEnds.length : free;
    tierEnds[buffer.tier] = buffer.end;
    covered += Math.max(0, buffer.end - Math.max(buffer.start, reached));
    reached = Math.max(reached, buffer.end);
  }
  return covered;
}

// Each column is as high as the share of its instructions for which the buffer is live.
function lifeOf({ life }, colour) {
  const path = [...life].map((digit, column) => (Number(digit) ? `M${column} 9h1v-${digit}h-1z` : "")).join("");
  return svg("svg", { class: "life", viewBox: `0 0 ${life.length} 9`, preserveAspectRatio: "none" }, svg("path", { d: path, fill: colour }));
}

function bufferRow(buffer, colour, profile) {
  const [site, first, last] = [buffer.site, buffer.firstSite, buffer.lastSite].map((index) => profile.sites[index]);
  const length = buffer.end - buffer.start;
  return html("tr", {},
    html("td", { class: "place", title: place(site) }, pipeLabel(place(site).replace(/.*\//, ""), colour)),
    html("td", { class: "code", title: codeAt(site) }, html("code", {}, codeAt(site))),
    figure(address(buffer.start)),
    figure(buffer.used > 0 && buffer.used < length && html("span", { class: "hint" }, `${size(buffer.used)} of `), size(length)),
    html("td", { class: "life" }, first ? lifeOf(buffer, colour) : html("span", { class: "hint" }, "never used")),
    html("td", { class: "figure", title: first && `${place(first)} to ${place(last)}` }, first && [...new Set([first.line, last.line])].join(" to ")),
    html("td", {}, buffer.isInPeak && "at peak"));
}

function peakOf(memory, profile) {
  const [, bytes, site, instructions, isCut] = profile.peaks.find(([own]) => own === memory) ?? [];
  if (!bytes) return null;
  const cut = isCut && ` Only the first ${count(instructions, "instruction")} were followed.`;
  return html("p", { class: "peak" }, "Peak use: ", html("b", {}, size(bytes)), ` live at once, from ${place(profile.sites[site]).replace(/.*\//, "")}.`, cut);
}

function memoryMap(memory, buffers, capacity, profile) {
  const covered = stack(buffers);
  const top = largest(buffers.map(({ end }) => end));
  const extent = Math.max(capacity, top);
  const lines = [...groupBy(buffers, ({ site }) => place(profile.sites[site])).keys()];
  const colourOf = ({ site }) => BUFFER_COLOURS[lines.indexOf(place(profile.sites[site])) % BUFFER_COLOURS.length];
  const blocks = buffers.map((buffer) => html("div", {
    title: `[${address(buffer.start)}, ${address(buffer.end)}), ${size(buffer.end - buffer.start)}, ${place(profile.sites[buffer.site])}`,
    style: `left: ${percent(buffer.start / extent, 3)}; width: ${percent((buffer.end - buffer.start) / extent, 3)}; ` +
      `top: ${buffer.tier * 22}px; background: ${colourOf(buffer)}`,
  }));
  const limit = top > capacity && html("i", { style: `left: ${percent(capacity / extent, 3)}`, title: `The end of ${memory}` });
  const room = top > capacity ? html("span", { class: "tag error" }, `${size(top - capacity)} too much`) : `${size(capacity - top)} free at its end`;
  const height = 22 * (1 + largest(buffers.map(({ tier }) => tier)));
  const headings = ["Declared at", "", ">Address", ">Size", "Live, from start to end", ">Lines", ""];
  return html("div", { class: "memory" },
    html("p", {}, html("b", {}, memory), ` ${size(covered)} of ${size(capacity)} (${percent(covered / capacity)}) declared · `, room),
    html("div", { class: "map", style: `height: ${height}px` }, blocks, limit),
    peakOf(memory, profile),
    html("div", { class: "scrolls" }, table(headings, html("tbody", {}, buffers.map((buffer) => bufferRow(buffer, colourOf(buffer), profile))))));
}

function buffersSection(profile) {
  const buffers = profile.buffers.map(([memory, start, length, site, used, firstSite, lastSite, life, isInPeak]) => {
    return { memory, start, end: start + length, site, used, firstSite, lastSite, life, isInPeak };
  });
  const maps = [...groupBy(buffers, ({ memory }) => memory)].map(([memory, inMemory]) =>
    memoryMap(memory, inMemory, profile.memorySizes[memory], profile));
  const help = "Of the first block. A buffer is live from a write until the last read of what that wrote, in the order of the " +
    "program. Two that are never live together can share memory, though their pipes must then take turns.";
  return section("buffers", "On-chip buffers", null, maps, hint(maps.length ? help : "The kernel declared none."));
}
