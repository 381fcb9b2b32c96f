// The small pieces that every page shares.

import { fill, h, redraw } from "./dom.js";
import { count } from "./format.js";
import { typeOf } from "./json.js";

const LONGEST_AT_FIRST = 20_000;

export const badge = (status) => h("span.badge", { "data-status": status }, status);

export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", advice));

export const notice = (tone, ...text) => h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, text);

export const section = (title, ...body) => h("section.section", h("h3", title), body);

export const labelled = (name, control) => h("label.labelled", h("span", name), control);

export function facts(entries) {
  const known = Object.entries(entries).filter(([, it]) => it !== null && it !== undefined);
  return h("dl.facts", known.map(([name, it]) => h("div", h("dt", name), h("dd", it))));
}

/** A string as it is, and anything else as JSON. */
export function value(it) {
  const text = typeof it === "string" && it ? it : JSON.stringify(it ?? null, null, 2);
  const block = h(typeof it === "string" ? "pre.value.prose" : "pre.value", { tabindex: 0 }, text.slice(0, LONGEST_AT_FIRST));
  if (text.length > LONGEST_AT_FIRST) {
    const label = `Show all ${count(text.length)} characters`;
    block.append(h("button.link", { type: "button", onclick: () => fill(block, text) }, label));
  }
  return block;
}

/** A small record a field to a row, so that its strings are read without escapes. */
export function fields(it) {
  const entries = typeOf(it) === "object" ? Object.entries(it) : [];
  if (!entries.length || entries.length > 30) return value(it);
  return h("dl.fields", entries.map(([name, inner]) => [h("dt", name), h("dd", value(inner))]));
}

/** A form that runs `submit` once at a time, and shows why it failed without losing what was typed. */
export function actionForm(submit, ...children) {
  const problem = h("div");
  const form = h("form.form", children, problem);
  // The second click of a double click may land on another question, which has moved up.
  form.addEventListener("click", (event) => event.detail > 1 && event.target.type === "submit" && event.preventDefault());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    fill(problem);
    try {
      await submit(event.submitter?.value);
    } catch (error) {
      fill(problem, notice("bad", error.message));
    } finally {
      form.ariaBusy = "false";
    }
  });
  return form;
}

export function openDialog({ title, body, verb, tone = "primary", submit }) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const finish = async () => {
    await submit();
    dialog.close();
  };
  fill(dialog, h("h2", title), actionForm(finish, body, h("div.actions", h(`button.${tone}`, verb), back)));
  document.body.append(dialog);
  dialog.showModal();
}

/** A place for an error that comes and goes. */
export function problemSlot() {
  const element = h("div");
  return { element, show: (error) => redraw(element, error?.message ?? null, (text) => text && notice("bad", text)) };
}
