// The user's source, and the findings and advice that point into it.

const place = (site) => (site.file ? `${site.file}:${site.line}` : "no line information");
const sourceLines = new Map(data.source.map(([file, line, text]) => [place({ file, line }), text]));
const codeAt = (site) => (sourceLines.get(place(site)) ?? "").trim();
const calledFrom = (site) => (site.callers.length ? `called from ${site.callers.map(place).join(", ")}` : "");

function fileExcerpt(file, sites, first, context) {
  const numbers = new Set();
  for (const { line } of sites) {
    for (let near = line - context; near <= line + context; near++) {
      if (near === line || sourceLines.has(place({ file, line: near }))) numbers.add(near);
    }
  }
  const lines = [...numbers].sort((a, b) => a - b).map((line) => [line, sourceLines.get(place({ file, line })) ?? ""]);
  const indent = Math.min(...lines.filter(([, text]) => text).map(([, text]) => text.search(/\S/)));
  const rows = lines.map(([line, text], index) => {
    const here = sites.filter((site) => site.line === line);
    const kind = here.includes(first) ? "first" : here.length ? "other" : "";
    const gap = index && lines[index - 1][0] < line - 1 ? "gap" : "";
    const notes = here.map((site) => [site.label, calledFrom(site)].filter(Boolean).join("; ")).filter(Boolean);
    return html("div", { class: `row ${kind} ${gap}` },
      html("span", { class: "number" }, String(line)),
      html("div", {}, html("code", {}, text.slice(indent)), notes.map((note) => html("div", { class: "label" }, prose(note)))));
  });
  return [html("div", { class: "file" }, place(sites[0])), rows];
}

function excerpt(sites, context = 2) {
  const files = [...groupBy(sites.filter((site) => site.file), (site) => site.file)];
  const parts = files.map(([file, inFile]) => fileExcerpt(file, inFile, sites[0], context));
  return parts.length > 0 && html("div", { class: "excerpt" }, parts);
}

// What is between backticks, or is spelled as a call, is code.
const CODE = /`([^`]+)`|(\b[A-Za-z_][\w:]*(?:<[\w:, ]+>(?:\([^()]*\))?|\([^()]*\)))/g;
const prose = (text) => text.split(CODE).map((part, index) => (index % 3 && part ? html("code", {}, part) : part));

// The lines after a fix's first are those to add.
function fixOf(text) {
  const [first, ...added] = text.split("\n");
  return text && fact("Fix", [prose(first), added.length > 0 && html("code", { class: "added" }, added.join("\n"))]);
}

function card(style, tag, message, details, sites, context) {
  const head = html("p", { class: "message" }, html("span", { class: "tag" }, tag), prose(message));
  return html("article", { class: `card ${style}` }, html("div", {}, head, details), excerpt(sites, context));
}

const fact = (name, text) => text && html("p", { class: "fact" }, html("b", {}, `${name}: `), text);

function findingCard(finding, openLaunch) {
  const where = finding.launch !== null && data.report.launches.length > 1;
  const seen = [
    `Seen ${finding.count === 1 ? "once" : count(finding.count, "time")}`,
    finding.kernel && ` in ${finding.kernel}`,
    finding.cores > 1 && ` on ${finding.cores} cores`,
    (finding.core || where) && ", first",
    finding.core && ` on ${finding.core}`,
    where && [" in ", button(`launch ${finding.launch}`, () => openLaunch(finding), { class: "link" })],
  ];
  const more = html("code", {}, `ascsim explain ${finding.kind}`);
  const details = [fact("Buffer", finding.buffer && prose(finding.buffer)), fixOf(finding.fix), hint(seen, ". More: ", more)];
  if (finding.accepted) {
    const tag = `accepted ${finding.severity}: ${finding.kind}`;
    return card("advice", tag, finding.message, [fact("Accepted by", finding.accepted), details], finding.sites);
  }
  return card(finding.severity, `${finding.severity}: ${finding.kind}`, finding.message, details, finding.sites);
}

function adviceCard(advice) {
  const details = [fixOf(advice.fix), fact("At stake", `about ${time(advice.time_us)} (estimate)`)];
  return card("advice", advice.kind, advice.message, details, advice.sites, 1);
}
