// The list of runs.

import { get, runRoute } from "./api.js";
import { h, redraw } from "./dom.js";
import { cost, duration, moment } from "./format.js";
import { keepFresh } from "./live.js";
import { badge, empty, problemSlot } from "./widgets.js";

const STATUSES = ["running", "waiting", "interrupted", "completed", "failed", "cancelled", "stopped"];

export function runsPage({ signal, query, site }) {
  const [problem, table, pages] = [problemSlot(), h("div.panel.table"), h("div.actions")];
  const [status, flow] = [query.get("status") ?? "", query.get("flow") ?? ""];
  const address = (filters) => `#/runs?${new URLSearchParams(Object.entries({ status, flow, ...filters }).filter(([, it]) => it))}`;

  const tab = (it) => h("a", { href: address({ status: it }), "aria-current": it === status && "true", "data-key": `status ${it}` }, it || "all");
  const turn = (text, before) => h("a.button", { href: address({ before }) }, text);
  const onchange = ({ target }) => (location.hash = address({ flow: target.value.trim() }));
  const byFlow = h("input", { type: "search", "aria-label": "Flow", placeholder: "Name of a flow", value: flow, "data-key": "flow", onchange });

  function nothing() {
    if (status || flow) return empty("No runs match", h("a", { href: "#/runs" }, "Clear the filters"));
    return empty("No runs yet", site.read_only ? "" : "Start one here, or with flowc run on the same store.");
  }

  async function refresh() {
    const { runs, next } = await get("runs", { status, flow, before: query.get("before") });
    redraw(table, runs, () => (runs.length ? tableOf(runs) : nothing()));
    redraw(pages, next, () => [query.has("before") && turn("Newest", ""), next && turn("Older", next)]);
  }
  keepFresh(refresh, { signal, every: 1500, onproblem: problem.show });

  const heading = h("div.row.spread", h("h1", "Runs"), !site.read_only && h("a.button.primary", { href: "#/flows" }, "Start a run"));
  const filters = h("div.row.spread.wrap", h("nav.tabs", { "aria-label": "Status" }, ["", ...STATUSES].map(tab)), byFlow);
  return { title: "Runs", element: h("div.page", heading, filters, problem.element, table, pages) };
}

function tableOf(runs) {
  const head = h("tr", ["Run", "Flow", "Status", "Started"].map((it) => h("th", it)), h("th.number", "Duration"), h("th.number", "Cost"));
  const row = (run) => h(
    "tr",
    h("td", h("a.code", { href: `#/${runRoute(run.id)}`, "data-key": run.id }, run.id)),
    h("td", run.flow),
    h("td", badge(run.status), run.stalled && [" ", badge("stalled"), h("p.muted", run.stalled)]),
    h("td.muted", moment(run.started_at)),
    h("td.number", duration(run.seconds)),
    h("td.number", cost(run.cost)),
  );
  return h("table", h("thead", head), h("tbody", runs.map(row)));
}
