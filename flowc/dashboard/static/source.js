// The lines of source round a box or a step.

import { h } from "./dom.js";
import { section } from "./widgets.js";

export function source({ file, line, source: excerpt }) {
  if (!line) return null;
  const row = (text, at) => {
    const number = excerpt.first_line + at;
    return h(number === line ? "mark" : "div", h("span", number), text);
  };
  return section("Source", h("p.muted.code", `${file ?? "line"}:${line}`), excerpt && h("pre.source", { tabindex: 0 }, excerpt.lines.map(row)));
}
