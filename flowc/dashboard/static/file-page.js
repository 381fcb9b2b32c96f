// A .flow file, redrawn whenever it is saved.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { flowTabs, flowView } from "./flow-view.js";
import { keepFresh } from "./live.js";
import { notice, problemSlot } from "./widgets.js";

export function filePage({ signal, site, name }) {
  const [problem, tabs, diagnostics, slot] = [problemSlot(), h("div"), h("div.form"), h("div.slot")];
  let [drawn, shown, view] = [null, null, null];

  async function refresh() {
    const { file } = await get("dashboard");
    if (JSON.stringify(file) === drawn) return;
    const flow = [name, "main", ...file.flows].find((it) => file.flows.includes(it));
    fill(tabs, file.flows.length > 1 && flowTabs(file.flows, flow));
    fill(diagnostics, file.diagnostics.map((it) => notice(it.severity === "error" ? "bad" : "warn", h("pre", it.text))));
    if (flow !== shown) {
      [shown, view] = [flow, flow && flowView(flow)];
      fill(slot, view?.element);
    }
    await view?.refresh();
    drawn = JSON.stringify(file);
  }
  keepFresh(refresh, { signal, every: 500, onproblem: problem.show });

  const heading = h("header.heading", h("h1", site.file.name), tabs, h("small", "Redrawn when the file is saved"));
  return { title: site.file.name, element: h("div.page.full", heading, problem.element, diagnostics, slot) };
}
