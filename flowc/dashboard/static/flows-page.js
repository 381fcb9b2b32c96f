// The deployed flows, each with a form that starts a run.

import { get, post, runRoute } from "./api.js";
import { fill, h } from "./dom.js";
import { flowTabs, flowView } from "./flow-view.js";
import { control } from "./forms.js";
import { keepFresh } from "./live.js";
import { actionForm, empty, labelled, problemSlot } from "./widgets.js";

export function flowsPage({ signal, site, name }) {
  const [problem, element] = [problemSlot(), h("div.page.full")];
  let isDrawn = false;

  // Drawn once, so that a deployment does not wipe a form that is being filled in.
  async function refresh() {
    if (isDrawn) return;
    const { flows } = await get("flows");
    const flow = name ? flows.find((it) => it.name === name) : flows[0];
    const heading = h("header.heading", h("h1", "Flows"), flowTabs(flows.map((it) => it.name), flow?.name));
    if (!flow) {
      const missing = name ? `No flow is named ${name}` : "No flows are deployed";
      return void fill(element, heading, h("div.panel", empty(missing, "Deploy a folder with flowc serve FOLDER or flowc deploy FOLDER.")));
    }
    const view = flowView(flow.name, !site.read_only && startPanel(flow));
    fill(element, heading, problem.element, view.element);
    await view.refresh();
    isDrawn = true;
  }
  keepFresh(refresh, { signal, every: 2000, onproblem: problem.show });
  return { title: name ?? "Flows", element: fill(element, problem.element) };
}

function startPanel({ name, version, input_schema }) {
  const [inputs, id] = [control(input_schema, undefined, "Inputs"), h("input", { placeholder: "Made for you if left empty" })];
  async function start() {
    const run = await post("runs", { flow: name, inputs: inputs.read(), id: id.value.trim() || undefined });
    location.hash = `#/${runRoute(run.id)}`;
  }
  const form = actionForm(start, inputs.element, labelled("Run id", id), h("div.actions", h("button.primary", "Start")));
  return h("section.panel", h("header", h("h2", `Run ${name}`), h("small", `version ${version}`)), h("div.body", form));
}
