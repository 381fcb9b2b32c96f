// A flow's graph, with a panel for the source of the box that is clicked.

import { fill, h } from "./dom.js";
import { graph } from "./graph.js";
import { source } from "./source.js";

export function flowView(name, ...panels) {
  const hint = () => h("p.muted", "Choose a box in the graph to see its source.");
  const details = h("div.body", hint());
  const drawing = graph(`flows/${encodeURIComponent(name)}/graph`, (box) => fill(details, h("h3.subject", box.title.join(" ")), source(box)));
  const aside = h("aside", panels, h("section.panel.inspector", h("header", h("h2", "Inspector")), details));
  return {
    element: h("div.workspace", h("section.panel", h("header", h("h2", "Graph")), drawing.element), aside),
    refresh() {
      fill(details, hint());
      return drawing.refresh();
    },
  };
}

export function flowTabs(names, current) {
  const tab = (it) => h("a.code", { href: `#/flows/${encodeURIComponent(it)}`, "aria-current": it === current && "true", "data-key": `flow ${it}` }, it);
  return h("nav.tabs", { "aria-label": "Flows" }, names.map(tab));
}
