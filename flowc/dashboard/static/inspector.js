// What went into and came out of the run, one of its steps, or a box of its graph.

import { get, latestOnly, request } from "./api.js";
import { h, redraw } from "./dom.js";
import { cost, count, duration, moment, tokens } from "./format.js";
import { source } from "./source.js";
import { badge, facts, fields, notice, section, value } from "./widgets.js";

const VISITS_SHOWN = 50;
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** `onfork` is null where nothing may be changed. */
export function inspector({ route, onpick, onfork }) {
  const [body, stream, ask] = [h("div.body"), h("div.body.stream"), latestOnly((load) => load())];
  const back = h("button.link", { hidden: true, onclick: () => onpick({}) }, "Back to the run");
  const attachments = new Map();
  let subject = {};

  async function load(run) {
    if (subject.path) return { step: await get(`${route}/step`, { path: subject.path }) };
    if (!subject.box) return { overview: [run.status, run.inputs, run.output, run.artifacts] };
    const { box } = subject;
    const { steps, total } = await get(`${route}/steps`, { box: box.id, limit: VISITS_SHOWN });
    return total === 1 ? { step: await get(`${route}/step`, { path: steps[0].path }) } : { box, steps, total };
  }

  async function refresh(run) {
    const asked = subject;
    const found = await ask(() => load(run).catch(asProblem));
    if (!found || asked !== subject) return;
    // Drawn apart, so that the rest keeps its selection and its place while text arrives.
    const streaming = found.step?.streaming;
    delete found.step?.streaming;
    redraw(stream, streaming ?? null, (text) => text && section("Streaming", h("pre.value.prose.streaming", text)));
    stream.querySelector("pre")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
    redraw(body, found, draw);
  }

  function draw({ problem, step, overview, ...visits }) {
    if (problem) return notice("bad", problem);
    return step ? stepDetails(step) : overview ? runDetails(overview) : boxDetails(visits);
  }

  function runDetails([status, inputs, output, artifacts]) {
    return [
      ["completed", "stopped"].includes(status) && section("Output", fields(output)),
      inputs && section("Inputs", fields(inputs)),
      media(artifacts),
      h("p.muted", "Choose a box in the graph, or a step in the timeline, to see inside it."),
    ];
  }

  function boxDetails({ box, steps, total }) {
    const visit = (step) => h("button.visit", { "data-key": step.path, onclick: () => onpick(step) }, h("span.code", step.path), badge(step.status));
    const more = total > steps.length && h("p.muted", `The first ${steps.length}. The timeline has them all.`);
    return [h("h3.subject", box.title.join(" ")), source(box), total > 0 && section(`${count(total)} steps`, steps.map(visit), more)];
  }

  function stepDetails(step) {
    const { model, usage } = step;
    const spent = usage.model_calls ? { Tokens: tokens(usage), Cost: cost(usage.cost) } : {};
    return [
      h("div.row.spread", h("h3.subject", step.path), badge(step.status)),
      facts({ Started: moment(step.started_at), Duration: step.seconds === null ? null : duration(step.seconds), Model: model?.name, Agent: step.agent, ...spent }),
      step.error && notice("bad", step.error),
      step.hidden ? notice("info", "Values are hidden, because the capture level is off.") : values(step),
      media(step.media),
      source(step),
      onfork && h("div.actions", h("button", { "data-key": "fork", onclick: () => onfork(step) }, "Fork from this step")),
    ];
  }

  function media(items = []) {
    for (const { id, type } of items) {
      if (!attachments.has(id)) attachments.set(id, attachment(`${route}/media/${encodeURIComponent(id)}`, type));
    }
    return items.length > 0 && section("Media", items.map(({ id }) => attachments.get(id)));
  }

  return {
    element: h("section.panel.inspector", { "aria-label": "Inspector" }, h("header", h("h2", "Inspector"), back), stream, body),
    refresh,
    show(next, run) {
      subject = next;
      back.hidden = !next.path && !next.box;
      return refresh(run);
    },
  };
}

function asProblem(error) {
  if (!error.isRefusal) throw error;
  return { problem: error.message };
}

function values({ model, input, output, status }) {
  const outcome = status === "completed";
  if (!model) return [input !== null && section("Input", fields(input)), outcome && section("Output", fields(output))];
  const isReply = typeof output?.text === "string";
  return [
    section("Messages sent", model.messages.map(message)),
    model.tools.length > 0 && section("Tools offered", h("p.code", model.tools.join(", "))),
    outcome && section("Reply", isReply ? message({ ...output, role: "assistant" }) : value(output)),
    h("details", h("summary", "As JSON"), value({ request: input, reply: output })),
  ];
}

function message({ role, name, text, calls, failed }) {
  const call = (it) => h("div.call", h("span.code", `→ ${it.name}`), fields(it.arguments));
  const speaker = [role, name, failed && "failed"].filter(Boolean).join(" · ");
  return h("div.message", { "data-role": role }, h("span.role", speaker), text ? value(text) : null, calls?.map(call));
}

function attachment(route, type) {
  const link = h("a.attachment", { download: "" }, `Download ${type}`);
  const show = (bytes) => {
    link.href = URL.createObjectURL(bytes);
    if (IMAGES.includes(type)) link.replaceChildren(h("img", { src: link.href, alt: type }));
  };
  request(route).then((response) => response.blob()).then(show, (error) => link.replaceChildren(error.message));
  return link;
}
