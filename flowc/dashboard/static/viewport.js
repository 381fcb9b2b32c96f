// Pans and zooms a drawing, by pointer and by keyboard.

import { h, svg } from "./dom.js";

const [MARGIN, SMALLEST, LARGEST, DRAG_FROM] = [24, 0.05, 3, 4];
const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

export function viewport(label) {
  const layer = svg("g");
  const surface = svg("svg.surface", { tabindex: 0, role: "group", "aria-label": `${label}. Arrows pan, + and - zoom, 0 fits.` }, layer);
  let [x, y, scale, size, isMoved, subject] = [0, 0, 1, { width: 1, height: 1 }, false, null];

  const place = () => layer.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);

  function pan(dx, dy) {
    [x, y, isMoved] = [x + dx, y + dy, true];
    place();
  }

  function zoom(factor, aroundX = surface.clientWidth / 2, aroundY = surface.clientHeight / 2) {
    const ratio = Math.min(LARGEST, Math.max(SMALLEST, scale * factor)) / scale;
    scale *= ratio;
    pan((aroundX - x) * (1 - ratio), (aroundY - y) * (1 - ratio));
  }

  /** Unless asked for all of it, a large drawing stays legible and is shown from its top, or round its subject. */
  function fit(smallest = 0.75) {
    const { clientWidth: width, clientHeight: height } = surface;
    scale = Math.max(smallest, Math.min(1.15, (width - 2 * MARGIN) / size.width, (height - 2 * MARGIN) / size.height));
    [x, y, isMoved] = [(width - size.width * scale) / 2, Math.max(MARGIN, (height - size.height * scale) / 2), false];
    reveal();
  }

  function reveal() {
    if (subject) {
      x = showing(x, subject.x * scale, subject.width * scale, size.width * scale, surface.clientWidth);
      y = showing(y, subject.y * scale, subject.height * scale, size.height * scale, surface.clientHeight);
    }
    place();
  }

  const keys = { "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), 0: () => fit(SMALLEST) };
  surface.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in PANS || event.key in keys)) return;
    event.preventDefault();
    if (event.key in PANS) pan(...PANS[event.key]);
    else keys[event.key]();
  });
  surface.addEventListener("wheel", (event) => {
    event.preventDefault();
    const box = surface.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 300), event.clientX - box.x, event.clientY - box.y);
    else pan(-event.deltaX, -event.deltaY);
  }, { passive: false });

  let grip = null;
  surface.addEventListener("pointerdown", (event) => (grip = event));
  surface.addEventListener("pointermove", (event) => {
    if (!grip || !event.buttons) return void (grip = null);
    const [dx, dy] = [event.clientX - grip.clientX, event.clientY - grip.clientY];
    // Capturing at once would take every click from the shapes.
    if (!surface.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_FROM) return;
    surface.setPointerCapture(event.pointerId);
    pan(dx, dy);
    grip = event;
  });
  layer.addEventListener("focusin", ({ target }) => {
    const [box, frame] = [target.getBoundingClientRect(), surface.getBoundingClientRect()];
    const isOut = box.bottom < frame.top || box.top > frame.bottom || box.right < frame.left || box.left > frame.right;
    if (isOut) pan(frame.x + frame.width / 2 - box.x - box.width / 2, frame.y + frame.height / 2 - box.y);
  });
  new ResizeObserver(() => isMoved || fit()).observe(surface);

  const button = (name, text, onclick) => h("button", { "aria-label": name, title: name, onclick }, text);
  const tools = h("div.zoom", button("Zoom out", "−", keys["-"]), button("Zoom in", "+", keys["+"]), button("Fit", "Fit", keys[0]));
  return {
    element: h("div.viewport", surface, tools),
    layer,
    resize(to) {
      const isNew = to.width !== size.width || to.height !== size.height;
      size = to;
      if (isNew && !isMoved) fit();
    },
    /** Keeps a box in view, until the drawing is moved by hand. */
    follow(box) {
      subject = box;
      if (!isMoved) reveal();
    },
  };
}

/** Along one axis, the offset at which a part of the whole shows: this one, if it already does. */
function showing(offset, start, length, whole, room) {
  if (offset + start >= 0 && offset + start + length <= room) return offset;
  return Math.min(MARGIN, Math.max(room - MARGIN - whole, (room - length) / 2 - start));
}
