// A flow's graph, drawn from the geometry that the server lays out.

import { get, latestOnly } from "./api.js";
import { fill, h, keepingFocus, pressable, svg } from "./dom.js";
import { count } from "./format.js";
import { viewport } from "./viewport.js";
import { notice } from "./widgets.js";

const [TITLE_LINE, NOTE_LINE] = [16, 14];

/** `route` gives the geometry. `onpick` is given the box that was clicked. */
export function graph(route, onpick) {
  const [view, problem, opened, ask] = [viewport("Graph"), h("div.overlay"), new Set(), latestOnly(get)];
  let [current, layout, shapes, lines, picked, toggled] = [null, null, new Map(), [], null, null];

  async function refresh() {
    try {
      current = (await ask(route, { open: [...opened] })) ?? current;
    } catch (error) {
      if (!error.isRefusal) throw error;
      return void fill(problem, notice("warn", error.message));
    }
    if (!current) return;
    fill(problem);
    if (current.layout !== layout) keepingFocus(view.layer, draw);
    paint();
  }

  function draw() {
    layout = current.layout;
    lines = current.edges.map(edgeShape);
    shapes = new Map(current.boxes.map((box) => [box.id, boxShape(box, () => pick(box.id), () => toggle(box.id))]));
    const frames = current.clusters.map(({ x, y, width, height }) => svg("rect.cluster", { x, y, width, height, rx: 12 }));
    fill(view.layer, frames, lines, [...shapes.values()]);
    view.resize(current);
  }

  /** The box itself, or else the closed one that holds it. */
  function drawnFor(id) {
    return current.boxes.find((box) => box.id === id || (box.fold === "closed" && id?.startsWith(`${box.id}/`)));
  }

  function paint() {
    const marked = drawnFor(picked);
    current.edges.forEach((edge, index) => (lines[index].dataset.taken = edge.taken));
    for (const box of current.boxes) {
      const shape = shapes.get(box.id);
      shape.dataset.state = box.state;
      shape.classList.toggle("picked", box === marked);
      shape.querySelector(".tally").textContent = tally(box);
      shape.firstChild.ariaLabel = [box.title.join(" "), box.state].filter(Boolean).join(", ");
    }
    view.follow(drawnFor(toggled) ?? marked ?? frontOf(current.boxes));
  }

  function highlight(id) {
    [picked, toggled] = [id, null];
    if (current) paint();
  }

  function pick(id) {
    highlight(id);
    onpick(current.boxes.find((box) => box.id === id));
  }

  function toggle(id) {
    toggled = id;
    if (!opened.delete(id)) opened.add(id);
    refresh().catch((error) => fill(problem, notice("bad", error.message)));
  }

  return { element: h("div.graph", view.element, problem), refresh, highlight };
}

export function graphLegend() {
  const key = (name, text) => h("span.key", h("i", { "data-key-of": name }), text);
  return h("div.legend", key("taken", "taken"), key("untaken", "not taken"), key("error", "on error"));
}

/** Where the run has got to, unless all went well. */
function frontOf(boxes) {
  const lowestFirst = boxes.toSorted((a, b) => b.y - a.y);
  return ["waiting", "running", "failed"].map((state) => lowestFirst.find((box) => box.state === state)).find(Boolean);
}

function tally({ counts = {} }) {
  const total = Object.values(counts).reduce((sum, it) => sum + it, 0);
  if (total < 2) return "";
  const done = counts.completed === total ? `×${count(total)}` : `${count(counts.completed ?? 0)}/${count(total)}`;
  return counts.failed ? `${done}, ${count(counts.failed)} failed` : done;
}

function boxShape(box, pick, toggle) {
  const { width, height, title, notes } = box;
  const top = (height - title.length * TITLE_LINE - notes.length * NOTE_LINE) / 2;
  const rx = ["start", "end", "failure"].includes(box.look) ? Math.min(height / 2, 18) : 7;
  const body = svg(
    "g.body",
    { ...pressable(title.join(" "), pick), "data-key": box.id },
    svg("rect", { width, height, rx }),
    title.map((line, at) => svg("text.title", { x: width / 2, y: top + (at + 0.5) * TITLE_LINE }, line)),
    notes.map((line, at) => svg("text.note", { x: width / 2, y: top + title.length * TITLE_LINE + (at + 0.5) * NOTE_LINE }, line)),
  );
  const isOpen = box.fold === "open";
  const fold = box.fold && svg(
    "g.fold",
    { ...pressable(`${isOpen ? "Close" : "Open"} ${title.join(" ")}`, toggle), "data-key": `fold ${box.id}`, transform: `translate(${width} 0)` },
    svg("circle", { r: 9 }),
    svg("path", { d: isOpen ? "M-4 0h8" : "M-4 0h8M0-4v8" }),
  );
  const place = { transform: `translate(${box.x} ${box.y})`, "data-look": box.look };
  return svg("g.box", place, body, svg("text.tally", { x: 2, y: -5 }), fold);
}

function edgeShape({ points, tip, label, dashed }) {
  const [first, ...rest] = points;
  const [x, y] = points.at(-1);
  const angle = (Math.atan2(tip[1] - y, tip[0] - x) * 180) / Math.PI;
  return svg(
    dashed ? "g.edge.dashed" : "g.edge",
    svg("path.line", { d: `M${first}C${rest.join(" ")}` }),
    svg("path.head", { d: "M0 0l-9-3.5v7z", transform: `translate(${tip}) rotate(${angle})` }),
    label && svg("text", { x: label.x, y: label.y }, label.text),
  );
}
