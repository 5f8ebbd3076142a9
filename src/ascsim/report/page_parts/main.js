// Puts the page together.

const standing = ({ severity, accepted }) => (accepted ? "accepted finding" : severity);
const STANDINGS = ["error", "warning", "accepted finding"];

function outcome({ soc, status, findings, launches }) {
  const bySeverity = groupBy(findings, standing);
  const found = STANDINGS.filter((s) => bySeverity.has(s)).map((s) => count(bySeverity.get(s).length, s));
  const verdict = found.join(", ") || (status !== "ok" ? status : data.checked ? "no findings" : "checks were off");
  const style = status !== "ok" ? "error" : found.length || !data.checked ? "warning" : "good";
  const timed = launches.filter(isTimed);
  const facts = [
    `${count(launches.length, "launch")} on ${soc}`,
    timed.length > 1 && `an estimated ${time(sum(timed.map(({ task_us }) => task_us)))} in all`,
    found.length && !data.checked && "checks were off",
  ];
  return [html("span", { class: `tag ${style}` }, verdict), hint(facts.filter(Boolean).join(" · "))];
}

function showReport(report) {
  const findings = [...report.findings].sort((a, b) => STANDINGS.indexOf(standing(a)) - STANDINGS.indexOf(standing(b)));
  const browser = report.launches.length > 0 && launchBrowser(report.launches, findings);
  fill(document.querySelector("header"), {}, outcome(report));
  refill(document.querySelector("main"),
    report.message && section("trouble", "The run did not succeed", null,
      card("error", report.status, "", html("pre", {}, report.message), report.sites)),
    report.notes.map((note) => notice(note)),
    findings.length > 0 && section("findings", "Findings", null, findings.map((each) => findingCard(each, browser.open))),
    report.origins.length > 0 && section("origins", "Where a value came from", null, report.origins.map(originCard)),
    browser ? browser.elements : hint("No launch ran to its end, so there are no times."));
  if (browser) browser.showChosen();
}

showReport(data.report);
