// The lanes of a timeline: where each event lies, and how they are painted.

// The columns of an event, as page.py writes them.
const [START, DURATION, SITE, INSTRUCTIONS, BLOCK, BYTES, WAITED, WAITED_SITE] = [0, 1, 2, 3, 4, 5, 6, 7];
const [IDLE, OTHER_SITES] = [8, 9]; // only if it stands for several instructions
const [GUTTER, MARGIN, AXIS_HEIGHT, LANE_HEIGHT, CORE_GAP] = [196, 12, 24, 18, 9];
const NARROW = 3; // pixels; narrower events merge into a band that is as high as the pipe is busy
const endOf = (event) => event[START] + event[DURATION];

const busyShare = (event) => (event[IDLE] ? 1 - event[IDLE] / event[DURATION] : 1);
const isFrom = (event, sites) => sites.has(event[SITE]) || data.siteSets[event[OTHER_SITES] ?? 0].some((site) => sites.has(site));

function layOut(launch, profile) {
  let bottom = AXIS_HEIGHT;
  const gap = profile.coreGap ?? CORE_GAP;
  return profile.lanes.map((lane, index) => {
    const opensCore = lane.core !== profile.lanes[index - 1]?.core;
    const top = bottom + (opensCore ? gap : 0);
    bottom = top + LANE_HEIGHT;
    return { ...lane, top, opensCore, coreName: coreName(launch, profile.cores[lane.core], lane.events[0]) };
  });
}

function firstEndingAfter(events, moment) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(events[middle]) < moment) low = middle + 1;
    else high = middle;
  }
  return low;
}

function eventName(profile, event) {
  if (event[PROGRAM] !== undefined) return `task ${event[BLOCK]}`;
  return profile.sites[event[SITE]].label + (event[INSTRUCTIONS] > 1 ? " and others" : "");
}

// Paints one frame. `view` has the times `from` and `to`, the `scroll`, and the canvas's `width` and `height`.
class Painter {
  constructor(canvas, view) {
    const ratio = window.devicePixelRatio;
    canvas.width = view.width * ratio;
    canvas.height = view.height * ratio;
    const style = getComputedStyle(canvas);
    this.view = view;
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    this.pen = canvas.getContext("2d");
    this.pen.scale(ratio, ratio);
    this.pen.font = `11px ${style.fontFamily}`;
    this.pen.textBaseline = "middle";
  }

  x(moment) {
    const { from, to, width } = this.view;
    return clamp(GUTTER + ((moment - from) / (to - from)) * (width - GUTTER - MARGIN), GUTTER, width);
  }

  y(lane) {
    return lane.top - this.view.scroll;
  }

  box(colour, x, y, width, height, alpha = 1) {
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: alpha });
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  text(colour, text, x, y, textAlign = "left") {
    Object.assign(this.pen, { fillStyle: colour, textAlign });
    this.pen.fillText(text, x, y);
  }

  ticks() {
    const { from, to, width } = this.view;
    const rough = ((to - from) * 110) / Math.max(width - GUTTER, 110);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    const ticks = [];
    for (let index = Math.ceil(from / step); index * step <= to; index++) {
      ticks.push([Math.round(this.x(index * step)), `${(index * step).toFixed(digits)} µs`]);
    }
    return ticks;
  }

  grid() {
    for (const [x] of this.ticks()) this.box(this.colour("rule"), x, 0, 1, this.view.height, 0.6);
  }

  axis() {
    this.box(this.colour("shade"), 0, 0, this.view.width, AXIS_HEIGHT);
    this.text(this.colour("dim"), "estimated time", 8, AXIS_HEIGHT / 2);
    for (const [x, label] of this.ticks()) {
      this.box(this.colour("dim"), x, AXIS_HEIGHT - 6, 1, 6);
      if (x + 4 + this.pen.measureText(label).width > this.view.width) continue;
      this.text(this.colour("dim"), label, x + 4, AXIS_HEIGHT / 2);
    }
  }

  // `marked` is a set of sites to stand out, or null.
  lane(lane, profile, marked) {
    const { from, to, width } = this.view;
    const [y, colour, middle] = [this.y(lane), LANE_COLOURS[lane.pipe], this.y(lane) + LANE_HEIGHT / 2];
    if (lane.opensCore) {
      this.box(this.colour("rule"), 0, y - Math.ceil((profile.coreGap ?? CORE_GAP) / 2), width, 1);
      this.text(this.colour("ink"), lane.coreName, 8, middle);
    }
    this.text(this.colour("dim"), lane.pipe, GUTTER - 8, middle, "right");
    const [strengths, fadedStrengths] = [0, 1].map(() => new Float32Array(Math.ceil(width) + NARROW));
    for (let index = firstEndingAfter(lane.events, from); lane.events[index]?.[START] <= to; index++) {
      const event = lane.events[index];
      const [left, right] = [this.x(event[START]), this.x(endOf(event))];
      const isFaded = marked && !isFrom(event, marked);
      // An event that stands for several instructions is as high as its pipe is busy.
      const high = Math.max(1, (LANE_HEIGHT - 2) * busyShare(event));
      if (right - left >= NARROW) {
        this.box(colour, left, y + LANE_HEIGHT - 1 - high, right - left - 1, high, isFaded ? 0.2 : 1);
        const name = right - left > 24 && high > 12 && !isFaded && eventName(profile, event);
        if (name && this.pen.measureText(name).width + 7 < right - left) this.text("#10151c", name, left + 3, middle);
      } else {
        for (let pixel = Math.floor(left); pixel <= right; pixel++) {
          const covered = Math.max(Math.min(right, pixel + 1) - Math.max(left, pixel), 1e-6);
          (isFaded ? fadedStrengths : strengths)[pixel] += covered * busyShare(event);
        }
      }
    }
    const band = (strength, pixel, alpha) => {
      const high = clamp((LANE_HEIGHT - 2) * strength, 2, LANE_HEIGHT - 2);
      if (strength) this.box(colour, pixel, y + LANE_HEIGHT - 1 - high, 1, high, alpha);
    };
    fadedStrengths.forEach((strength, pixel) => band(strength && strength + strengths[pixel], pixel, 0.2));
    strengths.forEach((strength, pixel) => band(strength, pixel, 1));
  }

  outline({ lane, event }, dashes = [], colour = "ink") {
    if (endOf(event) < this.view.from || event[START] > this.view.to) return;
    const left = this.x(event[START]);
    Object.assign(this.pen, { strokeStyle: this.colour(colour), lineWidth: 1.5 });
    this.pen.setLineDash(dashes);
    this.pen.strokeRect(left - 0.5, this.y(lane) + 0.5, Math.max(2, this.x(endOf(event)) - left), LANE_HEIGHT - 1);
  }

  link(earlier, later, colour) {
    if (later.event[START] < this.view.from || endOf(earlier.event) > this.view.to) return;
    Object.assign(this.pen, { strokeStyle: this.colour(colour), lineWidth: 1 });
    this.pen.beginPath();
    this.pen.moveTo(this.x(endOf(earlier.event)), this.y(earlier.lane) + LANE_HEIGHT / 2);
    this.pen.lineTo(this.x(later.event[START]), this.y(later.lane) + LANE_HEIGHT / 2);
    this.pen.stroke();
  }

  // The stretch for which the chosen event's pipe stood idle, and a line from the event that ended it.
  wait({ lane, event }, cause) {
    const [left, right] = [this.x(event[START] - event[WAITED]), this.x(event[START])];
    const middle = this.y(lane) + LANE_HEIGHT / 2;
    this.box(this.colour("error"), left, middle - 2, right - left, 4, 0.7);
    if (!cause) return;
    this.outline(cause, [3, 2]);
    if (event[START] < this.view.from || event[START] > this.view.to) return;
    this.pen.setLineDash([]);
    this.pen.beginPath();
    this.pen.moveTo(this.x(endOf(cause.event)), this.y(cause.lane) + LANE_HEIGHT / 2);
    this.pen.lineTo(right, middle);
    this.pen.stroke();
  }
}
