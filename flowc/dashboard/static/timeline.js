// A run's steps against time. Only the rows in view are fetched and drawn.

import { fill, h } from "./dom.js";
import { count, duration } from "./format.js";
import { Level } from "./levels.js";
import { notice } from "./widgets.js";

const [ROW, SPARE_ROWS, INDENT] = [28, 6, 16];
const FILTERS = { "All steps": {}, "Critical path": { isCritical: true }, Failed: { status: "failed" } };

const kindOf = (step) => (step.kind === "fork" ? step.function : step.kind);

/** A step is named after its variable, which may not say what it calls. */
function nameOf({ name, kind, function: called }) {
  const callee = called.replace(/^flowc\./, "");
  const isTold = kind === "fork" || kind === "model" || name.split(/\W+/).includes(callee);
  return isTold ? name : `${name} · ${callee}`;
}

export function timeline(route, onpick) {
  const [rows, axis, problem] = [h("div.rows"), h("div.axis"), h("div")];
  const scroller = h("div.scroller", { role: "tree", "aria-label": "Steps", tabindex: 0, onscroll: move, onkeydown }, rows);
  const filter = h("select", { "aria-label": "Steps to show", onchange: restart }, Object.keys(FILTERS).map((name) => h("option", name)));
  let [top, epoch, cursor, picked, span, frame] = [new Level(route, {}), 0, 0, null, [0, 0], null];

  function restart() {
    [top, cursor] = [new Level(route, FILTERS[filter.value]), 0];
    move();
  }

  function inView() {
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW) - SPARE_ROWS);
    const end = Math.min(top.length, Math.ceil((scroller.scrollTop + scroller.clientHeight) / ROW) + SPARE_ROWS);
    return Array.from({ length: Math.max(0, end - first) }, (_, at) => ({ row: first + at, ...top.locate(first + at) }));
  }

  async function load() {
    const wanted = [{ level: top, page: 0 }, ...inView()];
    const fetched = await Promise.all(wanted.map(({ level, page }) => level.load(page, epoch)));
    if (!fetched.includes(true)) return;
    span = top.span ?? span;
    fill(problem);
    draw();
    await load(); // What has come may bring other rows into view.
  }

  function move() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => {
      draw();
      load().catch((error) => error.isRefusal && fill(problem, notice("bad", error.message)));
    });
  }

  // Rows are kept and refilled, since a click is lost if its element is replaced under the pointer.
  function draw() {
    rows.style.height = `${top.length * ROW}px`;
    const places = inView();
    while (rows.children.length > places.length) rows.lastChild.remove();
    while (rows.children.length < places.length) rows.append(blankRow());
    places.forEach((place, at) => drawRow(rows.children[at], place));
    scroller.setAttribute("aria-activedescendant", `step-${cursor}`);
    fill(axis, [0, 0.25, 0.5, 0.75].map((share) => h("span", duration(share * (span[1] - span[0])))));
  }

  function blankRow() {
    const onclick = (event) => {
      cursor = Number(element.dataset.row);
      if (event.target.matches(".twist")) toggle();
      else pick();
    };
    const name = h("div.what", h("span.twist", { "aria-hidden": "true" }), h("span.kind"), h("span.name"), h("span.note"));
    const element = h("div.step", { role: "treeitem", onclick }, name, h("div.track", h("div.bar")), h("div.took"));
    return element;
  }

  function drawRow(element, { row, level, index }) {
    const step = level.step(index);
    const [what, track, took] = element.children;
    const [twist, kind, name, note] = what.children;
    const [bar, whole] = [track.firstChild, span[1] - span[0] || 1];
    Object.assign(element, { id: `step-${row}`, ariaLevel: level.depth + 1, ariaPosInSet: index + 1, ariaSetSize: level.total });
    Object.assign(element.dataset, { row, status: step?.status ?? "", critical: step?.critical ?? false, cursor: row === cursor });
    element.ariaSelected = step?.path === picked;
    element.ariaExpanded = step?.children ? level.isOpen(index) : null;
    element.ariaLabel = step ? `${nameOf(step)}, ${kindOf(step)}, ${step.status}` : "Loading";
    element.style.top = `${row * ROW}px`;
    what.style.paddingLeft = `${level.depth * INDENT}px`;
    twist.textContent = step?.children ? (level.isOpen(index) ? "▾" : "▸") : "";
    kind.textContent = step && kindOf(step);
    name.textContent = step ? nameOf(step) : "…";
    note.textContent = step?.children > 1 ? count(step.children) : "";
    took.textContent = step && (step.status === "completed" ? duration(step.seconds) : step.status);
    bar.hidden = !step;
    if (!step) return;
    bar.style.left = `${(100 * (step.started_at - span[0])) / whole}%`;
    bar.style.width = `${(100 * (step.seconds ?? span[1] - step.started_at)) / whole}%`;
  }

  function toggle(toOpen) {
    const { level, index } = top.locate(cursor);
    if (level.step(index)?.children && level.isOpen(index) !== toOpen) level.toggle(index);
    move();
  }

  function pick() {
    const { level, index } = top.locate(cursor);
    if (level.step(index)) onpick(level.step(index));
  }

  function goTo(row) {
    cursor = Math.max(0, Math.min(top.length - 1, row));
    scroller.scrollTop = Math.min(cursor * ROW, Math.max(scroller.scrollTop, (cursor + 1) * ROW - scroller.clientHeight));
    move();
  }

  function onkeydown(event) {
    const page = Math.floor(scroller.clientHeight / ROW);
    const jumps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (event.key in jumps) goTo(cursor + jumps[event.key]);
    else if (event.key === "ArrowRight" || event.key === "ArrowLeft") toggle(event.key === "ArrowRight");
    else if (event.key === "Enter" || event.key === " ") pick();
    else return;
    event.preventDefault();
  }

  new ResizeObserver(move).observe(scroller);
  const legend = h("div.legend", h("span.key", h("i", { "data-key-of": "critical" }), "critical path"));
  return {
    element: h("section.panel.timeline", h("header", h("h2", "Timeline"), legend, filter), problem, h("div.ruler", h("span"), axis), scroller),
    refresh() {
      epoch += 1;
      return load();
    },
    highlight(path) {
      picked = path;
      draw();
    },
  };
}
