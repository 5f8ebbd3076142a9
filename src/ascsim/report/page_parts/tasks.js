// The tasks of a tile graph: a timeline with a lane for each core, their dependencies and the critical path.

// A task is an event with these further columns, and its id as BLOCK.
const [PROGRAM, PREDECESSORS, IS_CRITICAL] = [10, 11, 12];
const LINKS_AT_ONCE = 24;
// A core has one lane here, and edges are easier to follow if many are in sight.
const TASK_LAYOUT = { coreGap: 1, maxHeight: 720 };

function linkedTasks(lanes) {
  const tasks = new Map(lanes.flatMap((lane) => lane.events.map((event) => [event[BLOCK], { lane, event, later: [] }])));
  for (const [id, { event }] of tasks) for (const other of event[PREDECESSORS]) tasks.get(other)?.later.push(id);
  return tasks;
}

class TaskTimeline extends Timeline {
  get words() {
    return {
      id: "tasks",
      title: "Tasks",
      help: "Click a task to see what it waits for. Red lines follow the critical path, the longest chain of dependent tasks.",
    };
  }

  get tasks() {
    return (this.byId ??= linkedTasks(this.lanes));
  }

  get criticalPath() {
    const path = () => [...this.tasks.values()].filter(({ event }) => event[IS_CRITICAL]);
    return (this.path ??= path().sort((a, b) => a.event[START] - b.event[START]));
  }

  neighbours({ event }) {
    return [event[PREDECESSORS], this.tasks.get(event[BLOCK]).later];
  }

  overlay(painter) {
    this.criticalPath.forEach((task, index, path) => {
      painter.outline(task, [], "error");
      if (index) painter.link(path[index - 1], task, "error");
    });
    if (!this.chosen) return;
    const [earlier, later] = this.neighbours(this.chosen).map((ids) => ids.flatMap((id) => this.tasks.get(id) ?? []));
    for (const task of earlier) painter.link(task, this.chosen, "ink");
    for (const task of later) painter.link(this.chosen, task, "accent");
    painter.outline(this.chosen);
  }

  links(ids) {
    const link = (id) => this.tasks.has(id)
      ? button(String(id), () => this.goTo(this.tasks.get(id)), { class: "link" })
      : String(id);
    const listed = (some) => some.map((id, index) => [index > 0 && ", ", link(id)]);
    const rest = html("span");
    const expand = () => {
      refill(rest, ", ", listed(ids.slice(LINKS_AT_ONCE)));
      rest.querySelector("button")?.focus();
    };
    if (ids.length > LINKS_AT_ONCE) refill(rest, " and ", button(`${whole(ids.length - LINKS_AT_ONCE)} more`, expand, { class: "link" }));
    return ids.length ? [listed(ids.slice(0, LINKS_AT_ONCE)), rest] : "none";
  }

  described({ lane, event }) {
    return html("div", { id: "task" },
      html("p", {}, html("b", {}, `Task ${event[BLOCK]}`), ` of program ${event[PROGRAM]} on ${lane.coreName}`),
      hint(`starts at ${event[START].toFixed(3)} µs, takes ${time(event[DURATION])}`,
        event[IS_CRITICAL] && "; on the critical path", `; on the profiler's ${this.profile.cores[lane.core]}`),
      this.quoted(event[SITE]));
  }

  waitDescribed(event) {
    const [earlier, later] = this.neighbours({ event });
    return html("div", { id: "edges" }, fact("Waits for", this.links(earlier)), fact("Awaited by", this.links(later)));
  }
}

function tasksSection(launch, profile) {
  const timeline = new TaskTimeline(launch, { ...profile, lanes: profile.taskLanes, ...TASK_LAYOUT });
  const path = timeline.criticalPath.map(({ event }) => event[BLOCK]);
  const summary = [`${time(launch.critical_path_us)} of work, through tasks `, timeline.links(path)];
  return fill(timeline.element, {}, [html("div", { id: "critical" }, fact("Critical path", summary))]);
}
