// The chain of instructions behind a value.

function originStep(step, focusOn) {
  const [site] = step.sites;
  const where = [step.launch, step.core, step.iteration !== null && `iteration ${step.iteration}`].filter(Boolean);
  const source = ({ place, value, step, note }, index) => html("p", { class: "source" },
    index ? "and " : "from ", html("code", {}, `${place} = ${value}`), " ",
    step !== null && button(`step ${step + 1}`, () => focusOn(step), { class: "link" }),
    note && html("span", { class: "hint" }, ` ${note}`));
  return html("li", { tabindex: -1 }, html("div", { class: `card ${step.note ? "warning" : "advice"}` },
    html("div", {},
      html("p", {}, html("b", {}, step.value ? `${step.place} = ${step.value}` : step.call), " ", html("span", { class: "hint" }, where.join(", "))),
      step.sources.map(source),
      step.note && notice(step.note)),
    site ? excerpt(step.sites, 0) : hint(step.call)));
}

function originCard({ message, steps }) {
  const list = html("ol", {}, steps.map((step) => originStep(step, (index) => list.children[index].focus())));
  return html("article", { class: "origin" }, html("p", { class: "message" }, prose(message)), list);
}
