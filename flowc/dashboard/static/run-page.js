// One run: its graph, its timeline, its questions and the inspector.

import { get, runRoute } from "./api.js";
import { h, redraw } from "./dom.js";
import { cost, count, duration, moment, tokens } from "./format.js";
import { graph, graphLegend } from "./graph.js";
import { inspector } from "./inspector.js";
import { follow, keepFresh } from "./live.js";
import { questionList } from "./questions.js";
import { fork, isFinished, runActions } from "./run-actions.js";
import { timeline } from "./timeline.js";
import { badge, facts, notice, problemSlot } from "./widgets.js";

export function runPage({ signal, site, name: id }) {
  const route = runRoute(id);
  const [problem, title, figures, actions, notices] = [problemSlot(), h("div.row"), h("div"), h("div.actions"), h("div.form")];
  const drawing = graph(`${route}/graph`, (box) => pick({ box }, box.id));
  const steps = timeline(`${route}/steps`, pickStep);
  const details = inspector({ route, onpick: pickStep, onfork: site.read_only ? null : (step) => fork(id, step) });
  const questions = questionList({ readOnly: site.read_only, onanswer: () => wake() });
  const loading = h("p.empty.muted", "Loading…");
  let [run, drawnAs] = [null, null];

  function pickStep({ path, box }) {
    pick({ path }, box);
  }

  function pick(subject, box) {
    drawing.highlight(box);
    steps.highlight(subject.path ?? null);
    details.show(subject, run).catch(problem.show);
  }

  async function refresh() {
    const summary = await get(`${route}/summary`);
    const signature = JSON.stringify(summary);
    if (isFinished(summary.status) && signature === drawnAs) return;
    run = { ...summary, ...(await get(route)) };
    [loading.hidden, workspace.hidden] = [true, false];
    redraw(title, [run.flow, run.status], () => [h("h1", run.flow), badge(run.status)]);
    redraw(figures, figuresOf(run), facts);
    redraw(notices, [run.error, run.stalled], () => noticesOf(run));
    if (!site.read_only) redraw(actions, { id, status: run.status, isStalled: Boolean(run.stalled) }, (it) => runActions(it, wake));
    questions.update(run.waiting.map((question) => ({ ...question, run: id })));
    await Promise.all([steps.refresh(), drawing.refresh(), details.refresh(run)]);
    drawnAs = signature;
  }

  const workspace = h(
    "div.workspace",
    { hidden: true },
    h("div.canvas", h("section.panel", h("header", h("h2", "Graph"), graphLegend()), drawing.element), steps.element),
    h("aside", questions.element, details.element),
  );
  const wake = keepFresh(refresh, { signal, every: 1500, onproblem: problem.show });
  // The entries so far are not sent again: a large map has tens of thousands.
  const after = async () => (await get(`${route}/steps`, { limit: 1 })).seq;
  follow(route, { signal, after, isWanted: () => run && !isFinished(run.status), onnews: wake });

  const crumbs = h("small", h("a", { href: "#/runs" }, "Runs"), " / ", h("span.code", id));
  const heading = h("header.heading", h("div", crumbs, title), figures, actions);
  return { title: id, element: h("div.page.full", heading, problem.element, notices, loading, workspace) };
}

function figuresOf({ started_at, seconds, usage, wake_at }) {
  return {
    Started: moment(started_at),
    Duration: duration(seconds),
    Calls: `${count(usage.model_calls)} model · ${count(usage.tool_calls)} tool`,
    Tokens: usage.model_calls ? tokens(usage) : null,
    Cost: cost(usage.cost),
    Wakes: wake_at ? moment(wake_at) : null,
  };
}

function noticesOf({ error, stalled }) {
  return [
    error && notice("bad", h("strong", error.kind), ` ${error.message}`, error.line ? h("small.code", `  ${error.file}:${error.line}`) : null),
    stalled && notice("warn", h("strong", "Stalled"), ` ${stalled}`),
  ];
}
