// The page's data, and helpers for elements and numbers. All the scripts are joined into one module.

const data = JSON.parse(document.getElementById("data").textContent);

// Children go in through append(), which never reads a string as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const hint = (...text) => html("p", { class: "hint" }, text);
const notice = (...text) => html("p", { class: "notice" }, text);
const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const figure = (...text) => html("td", { class: "figure" }, text);

function section(id, title, tools, ...children) {
  return html("section", { id }, html("div", { class: "head" }, html("h2", {}, title), tools), children);
}

// A heading that starts with ">" is aligned to the right.
function table(headings, body) {
  const heading = (text) => html("th", { class: text.startsWith(">") && "figure" }, text.replace(/^>/, ""));
  return html("table", {}, html("thead", {}, html("tr", {}, headings.map(heading))), body);
}

function choosableRow(choose, ...cells) {
  const onkeydown = (event) => event.key === "Enter" && choose();
  return html("tr", { class: "choosable", tabindex: 0, onclick: choose, onkeydown }, cells);
}

function bar(share, colour) {
  const style = `width: ${percent(Math.min(share, 1), 2)}; background: ${colour}`;
  return html("div", { class: "bar" }, html("div", { style }));
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const whole = new Intl.NumberFormat("en").format;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const percent = (share, digits = 0) => `${(100 * share || 0).toFixed(digits)}%`;
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : noun.endsWith("h") ? "es" : "s"}`;

function scaled(value, base, units) {
  const power = value > 0 ? clamp(Math.floor(Math.log(value) / Math.log(base) + 1e-9), 0, units.length - 1) : 0;
  return `${rounded(value / base ** power)} ${units[power]}`;
}

const time = (us) => scaled(us * 1000, 1000, ["ns", "µs", "ms", "s"]);
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const rate = (perUs, unit) => scaled(perUs * 1e6, 1000, ["", "k", "M", "G", "T", "P"].map((k) => `${k}${unit}/s`));

// By msprof's name, in the order that data flows: the lane's name, and its colour.
const PIPES = {
  scalar: ["SCALAR", "#9aa5b4"],
  mte2: ["MTE2", "#56a0ee"],
  mte1: ["MTE1", "#45c1c9"],
  vec: ["VECTOR", "#5cc27a"],
  mac: ["CUBE", "#f0a03c"],
  fixpipe: ["FIXP", "#e884b0"],
  mte3: ["MTE3", "#ab8ef0"],
};
const LANE_COLOURS = Object.fromEntries(Object.values(PIPES));
const pipeOf = (key) => PIPES[key.slice("aiv_".length)];

function pipeLabel(name, colour) {
  return html("span", { class: "pipe" }, html("i", { style: `background: ${colour}` }), name);
}
