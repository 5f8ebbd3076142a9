// The map of on-chip buffers.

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

function memoryMap(memory, buffers, capacity, profile) {
  const covered = stack(buffers);
  const peak = largest(buffers.map(({ end }) => end));
  const extent = Math.max(capacity, peak);
  const bySite = [...groupBy(buffers, ({ site }) => place(profile.sites[site])).values()];
  const colourOf = (index) => BUFFER_COLOURS[index % BUFFER_COLOURS.length];
  const blocks = bySite.map((group, index) => group.map(({ start, end, tier, site }) => html("div", {
    title: `[${address(start)}, ${address(end)}), ${size(end - start)}, ${place(profile.sites[site])}`,
    style: `left: ${percent(start / extent, 3)}; width: ${percent((end - start) / extent, 3)}; ` +
      `top: ${tier * 22}px; background: ${colourOf(index)}`,
  })));
  const rows = bySite.map((group, index) => {
    const site = profile.sites[group[0].site];
    const sizes = [...groupBy(group, ({ start, end }) => end - start)];
    return html("tr", {},
      html("td", { class: "place", title: place(site) }, pipeLabel(place(site).replace(/.*\//, ""), colourOf(index))),
      html("td", { class: "code", title: codeAt(site) }, html("code", {}, codeAt(site))),
      figure(sizes.length > 1 ? count(group.length, "buffer") : `${group.length} × ${size(sizes[0][0])}`),
      figure(`at ${address(group[0].start)}`));
  });
  const height = 22 * (1 + largest(buffers.map(({ tier }) => tier)));
  return html("div", { class: "memory" },
    html("p", {}, html("b", {}, memory), ` ${size(covered)} of ${size(capacity)} (${percent(covered / capacity)})`,
      html("span", { class: "hint" }, ` · peak ${size(peak)}, with ${size(Math.max(0, capacity - peak))} free above`)),
    html("div", { class: "map", style: `height: ${height}px` }, blocks),
    html("table", {}, html("tbody", {}, rows)));
}

function buffersSection(profile) {
  const buffers = profile.buffers.map(([memory, start, length, site]) => ({ memory, start, end: start + length, site }));
  const maps = [...groupBy(buffers, ({ memory }) => memory)].map(([memory, inMemory]) =>
    memoryMap(memory, inMemory, profile.memorySizes[memory], profile));
  return section("buffers", "On-chip buffers", null, html("div", { class: "scrolls" }, maps),
    hint(maps.length ? "As the first block declared them. Those that overlap are stacked." : "The kernel declared none."));
}
