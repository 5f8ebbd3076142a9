// The timeline: zooming, moving about, and choosing an instruction.

const MAX_TIMELINE_HEIGHT = 440;
const MIN_SPAN_US = 0.005;
const REACH = 4; // pixels by which a click may miss
const DOUBLE_CLICK_MS = 350;
// Of the window's height. The rest is for the answer to a click.
const [HEIGHT_SHARE, MIN_TIMELINE_HEIGHT] = [0.44, 160];

// Those of the launch that is shown. The first, which was the last under the pointer, gets the keys.
let timelines = [];
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("input, select, canvas") && !event.key.startsWith("Arrow")) {
    timelines.find((timeline) => timeline.isInSight)?.key(event);
  }
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timelines.forEach((each) => each.draw()));
addEventListener("resize", () => timelines.forEach((each) => each.fitWindow()));

class Timeline {
  constructor(launch, profile) {
    this.profile = profile;
    this.launch = launch;
    this.lanes = layOut(launch, profile);
    this.end = Math.max(launch.task_us, MIN_SPAN_US);
    this.fullHeight = this.lanes.at(-1).top + LANE_HEIGHT + CORE_GAP;
    this.view = { from: 0, to: this.end, scroll: 0, width: 0, height: 0 };
    this.chosen = this.cause = this.marked = this.drag = null;

    // The canvas is only as large as what is seen. An empty box under it gives the scroll bar its length.
    this.canvas = html("canvas", {
      tabindex: 0,
      "aria-label": "Timeline. The arrow keys choose an instruction.",
      onpointerenter: () => (timelines = [this, ...timelines.filter((other) => other !== this)]),
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => (this.drag = null),
      ondblclick: () => this.chosen && this.closeIn(this.chosen.event),
      onkeydown: (event) => this.key(event),
      onwheel: (event) => this.wheel(event),
    });
    this.scroller = html("div", { class: "lanes", onscroll: () => this.draw() }, this.canvas, html("div"));
    this.overview = coreOverview(this.lanes, this.end, (lane) => this.scrollTo(lane));
    this.range = html("output", { class: "hint" });
    this.marking = html("span");
    this.details = html("div", { class: "chosen", "aria-live": "polite" });
    const tools = [
      this.marking,
      this.range,
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("Fit", () => this.show(0, this.end)),
    ];
    const thinned = profile.thinned && notice(`This timeline is thinned: ${profile.thinned}. A bar is as high as its pipe is busy.`);
    const overview = this.lanes.filter(({ opensCore }) => opensCore).length > 2 && this.overview.element;
    this.element = section(this.words.id, this.words.title, tools, thinned, overview, this.scroller, this.details);
    timelines.push(this);
    this.fitWindow();
    this.choose(null);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get words() {
    return { id: "timeline", title: "Timeline", help: "Click an instruction to see its line and what it waited for." };
  }

  get isInSight() {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  fitWindow() {
    const room = Math.max(MIN_TIMELINE_HEIGHT, Math.floor(innerHeight * HEIGHT_SHARE));
    const height = Math.min(this.fullHeight, this.profile.maxHeight ?? MAX_TIMELINE_HEIGHT, room);
    this.view.height = height;
    this.canvas.style.height = this.scroller.style.height = `${height}px`;
    this.canvas.nextSibling.style.height = `${this.fullHeight - height}px`;
  }

  scrollTo(lane) {
    this.scroller.scrollTop = lane.top - AXIS_HEIGHT - CORE_GAP;
    this.draw();
  }

  // By a finding's name for it. A core that ran several blocks has had several names.
  scrollToCore(name) {
    const lane = this.lanes.find((each) => each.events.some((event) => this.nameOf({ lane: each, event }) === name));
    if (lane) this.scrollTo(lane);
  }

  nameOf({ lane, event }) {
    return coreName(this.launch, this.profile.cores[lane.core], event);
  }

  get span() {
    return this.view.to - this.view.from;
  }

  get usPerPixel() {
    return this.span / (this.view.width - GUTTER - MARGIN);
  }

  momentAt(x) {
    return this.view.from + Math.max(0, x - GUTTER) * this.usPerPixel;
  }

  draw() {
    const view = Object.assign(this.view, { width: this.canvas.clientWidth, scroll: this.scroller.scrollTop });
    if (view.width <= GUTTER + MARGIN) return;
    const painter = new Painter(this.canvas, view);
    painter.grid();
    for (const lane of this.lanes) {
      if (painter.y(lane) > 0 && painter.y(lane) < view.height) painter.lane(lane, this.profile, this.marked);
    }
    this.overlay(painter);
    painter.axis();
    this.overview.showInView((lane) => painter.y(lane) >= AXIS_HEIGHT && painter.y(lane) < view.height);
    this.range.textContent = `${view.from.toFixed(3)} to ${view.to.toFixed(3)} µs`;
  }

  overlay(painter) {
    if (!this.chosen) return;
    painter.wait(this.chosen, this.cause);
    painter.outline(this.chosen);
  }

  show(from, span) {
    span = clamp(span, MIN_SPAN_US, this.end);
    this.view.from = clamp(from, 0, this.end - span);
    this.view.to = this.view.from + span;
    this.draw();
  }

  zoom(factor, around = this.centre()) {
    const span = clamp(this.span * factor, MIN_SPAN_US, this.end);
    this.show(around - ((around - this.view.from) * span) / this.span, span);
  }

  centre() {
    const start = this.chosen?.event[START];
    return start >= this.view.from && start <= this.view.to ? start : this.view.from + this.span / 2;
  }

  closeIn(event) {
    const length = event[WAITED] + event[DURATION];
    this.show(event[START] - event[WAITED] - length, 3 * length);
  }

  wheel(event) {
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), this.momentAt(event.offsetX));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.show(this.view.from + (event.deltaX || event.deltaY) * this.usPerPixel, this.span);
    } else return;
    event.preventDefault();
  }

  press(event) {
    if (event.button) return;
    clearTimeout(this.answering);
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { x: event.clientX, y: event.clientY, from: this.view.from, scroll: this.view.scroll, moved: false };
  }

  move(event) {
    if (!this.drag) {
      const found = this.find(event);
      this.canvas.style.cursor = found ? "pointer" : "";
      const site = found && this.profile.sites[found.event[SITE]];
      this.canvas.title = found ? `${eventName(this.profile, found.event)}, ${place(site)}` : "";
      return;
    }
    const [right, down] = [event.clientX - this.drag.x, event.clientY - this.drag.y];
    this.drag.moved ||= Math.hypot(right, down) > REACH;
    if (!this.drag.moved) return;
    this.scroller.scrollTop = this.drag.scroll - down;
    this.show(this.drag.from - right * this.usPerPixel, this.span);
  }

  release(event) {
    if (this.drag && !this.drag.moved) {
      this.choose(this.find(event));
      // Not at once, or the page would move between the two clicks of a double one.
      this.answering = setTimeout(() => this.chosen && this.showAnswer(), DOUBLE_CLICK_MS);
    }
    this.drag = null;
  }

  key(event) {
    const action = {
      w: () => this.zoom(0.5),
      s: () => this.zoom(2),
      a: () => this.show(this.view.from - this.span / 4, this.span),
      d: () => this.show(this.view.from + this.span / 4, this.span),
      arrowleft: () => this.step(0, -1),
      arrowright: () => this.step(0, 1),
      arrowup: () => this.step(-1, 0),
      arrowdown: () => this.step(1, 0),
      escape: () => this.choose(null),
    }[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  step(lanes, events) {
    if (!this.chosen) return this.reveal(this.nearest(this.lanes[0], this.view.from));
    const { lane, event } = this.chosen;
    const [nextLane, next] = [this.lanes[this.lanes.indexOf(lane) + lanes], lane.events[lane.events.indexOf(event) + events]];
    if (nextLane && next) this.reveal(lanes ? this.nearest(nextLane, event[START]) : { lane, event: next });
  }

  nearest(lane, moment) {
    const index = firstEndingAfter(lane.events, moment);
    const [before, after] = [lane.events[index - 1], lane.events[index]];
    const isBefore = !after || (before && moment - endOf(before) < after[START] - moment);
    return { lane, event: isBefore ? before : after };
  }

  find({ offsetX, offsetY }) {
    const y = offsetY + this.view.scroll;
    const lane = this.lanes.find(({ top }) => top <= y && y < top + LANE_HEIGHT);
    if (!lane || offsetX < GUTTER || offsetY < AXIS_HEIGHT) return null;
    const moment = this.momentAt(offsetX);
    const found = this.nearest(lane, moment);
    const miss = Math.max(found.event[START] - moment, moment - endOf(found.event));
    return miss <= REACH * this.usPerPixel ? found : null;
  }

  // A profile names the site that was waited for. Its event is the last there to end during the wait,
  // on the same core if there is one.
  causeOf({ lane, event }) {
    if (event[WAITED_SITE] < 0 || event[INSTRUCTIONS] > 1) return null;
    const slack = 1e-4; // times were rounded
    const candidates = [];
    for (const other of this.lanes) {
      let index = firstEndingAfter(other.events, event[START] + slack) - 1;
      for (; index >= 0 && endOf(other.events[index]) >= event[START] - event[WAITED] - slack; index--) {
        const earlier = other.events[index];
        if (earlier[SITE] !== event[WAITED_SITE] || earlier[INSTRUCTIONS] > 1 || earlier === event) continue;
        candidates.push({ lane: other, event: earlier });
        break;
      }
    }
    const distance = (candidate) => Number(candidate.lane.core !== lane.core);
    return candidates.sort((a, b) => distance(a) - distance(b) || endOf(b.event) - endOf(a.event))[0] ?? null;
  }

  showAnswer() {
    // The last wins if the window cannot hold all.
    this.element.firstChild.scrollIntoView({ block: "nearest" });
    this.scroller.scrollIntoView({ block: "nearest" });
    this.details.scrollIntoView({ block: "nearest" });
  }

  // From a link, which choosing may remove. The keys then go on from there.
  goTo(found) {
    this.reveal(found);
    this.canvas.focus({ preventScroll: true });
  }

  reveal(found) {
    const { lane, event } = found;
    const lowest = lane.top + LANE_HEIGHT + CORE_GAP - this.view.height;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, lowest, lane.top - AXIS_HEIGHT - CORE_GAP);
    if (event[START] > this.view.to || endOf(event) < this.view.from) this.show(event[START] - this.span / 2, this.span);
    this.choose(found);
    this.showAnswer();
  }

  choose(found) {
    this.chosen = found;
    this.cause = found && this.causeOf(found);
    const help = `${this.words.help} Ctrl+wheel or W and S zoom, dragging or A and D move, and a double click ` +
      "closes in. After a click, the arrow keys go to its neighbours.";
    refill(this.details, found ? [this.described(found), this.waitDescribed(found.event)] : hint(help));
    this.draw();
  }

  described({ lane, event }) {
    const facts = [
      `starts at ${event[START].toFixed(3)} µs, takes ${time(event[DURATION])}`,
      event[BYTES] && `moves ${size(event[BYTES])} of GM`,
      event[INSTRUCTIONS] > 1 && `${count(event[INSTRUCTIONS], "instruction")} drawn as one, of which this is the first`,
      event[INSTRUCTIONS] > 1 && `the pipe is busy for ${percent(busyShare(event))} of it`,
      `on the profiler's ${this.profile.cores[lane.core]}`,
    ];
    return html("div", { id: "instruction" },
      html("p", {}, html("b", {}, eventName(this.profile, event)), ` on ${this.nameOf({ lane, event })}, ${this.profile.taskLanes.length ? "task" : "block"} ${event[BLOCK]} `,
        pipeLabel(lane.pipe, LANE_COLOURS[lane.pipe])),
      hint(facts.filter(Boolean).join("; ")),
      this.quoted(event[SITE]));
  }

  waitDescribed(event) {
    if (event[WAITED_SITE] < 0) return html("div", { id: "wait" }, hint("It waited for no other pipe."));
    const { cause } = this;
    return html("div", { id: "wait" },
      html("p", {}, `Waited ${time(event[WAITED])} for `, html("b", {}, this.profile.sites[event[WAITED_SITE]].label),
        cause && [` on ${this.nameOf(cause)} `, pipeLabel(cause.lane.pipe, LANE_COLOURS[cause.lane.pipe])]),
      hint("Its pipe stood idle meanwhile. ", cause && button("Go there", () => this.goTo(cause), { class: "link" })),
      this.quoted(event[WAITED_SITE]));
  }

  quoted(site) {
    return excerpt([{ ...this.profile.sites[site], label: "" }], 1) || hint("There is no line information.");
  }

  mark(sites, name) {
    this.marked = sites;
    refill(this.marking, sites && button(`Showing ${name} ×`, () => this.mark(null), { title: "Show all lines" }));
    const found = sites && this.nearestFrom(sites);
    if (found) this.goTo(found);
    this.draw();
  }

  // The event of these sites that is closest to what is in view, in the nearest lane that has any.
  nearestFrom(sites) {
    const { from, to, scroll, height } = this.view;
    const offScreen = ({ top }) => Math.max(0, scroll + AXIS_HEIGHT - top, top + LANE_HEIGHT - scroll - height);
    const distance = (event) => Math.max(0, from - endOf(event), event[START] - to);
    for (const lane of [...this.lanes].sort((a, b) => offScreen(a) - offScreen(b))) {
      const own = lane.events.filter((event) => isFrom(event, sites));
      if (own.length) return { lane, event: own.reduce((best, event) => (distance(event) < distance(best) ? event : best)) };
    }
    return null;
  }
}
