// Form controls made from a JSON Schema. Each is `{element, read}`; the server has the last word on validity.

import { fill, h } from "./dom.js";
import { parse, same, typeOf } from "./json.js";

const DEEPEST = 8;
const LONGEST_LIST = 50;
const TYPE_NAMES = { string: "text", integer: "whole number", boolean: "yes or no", array: "list", object: "record", null: "none" };

/** `root` is the schema that holds the `$defs`. */
export function control(schema, initial, label, root = schema) {
  return make(schema, initial, { label, root, depth: 0 });
}

function make(given, initial, place) {
  const schema = resolved(given, place.root);
  const start = initial === undefined ? schema.default : initial;
  return makerOf(schema, start, place)(schema, start, place);
}

function makerOf(schema, initial, { depth }) {
  if (schema.anyOf) return alternatives;
  if (schema.enum) return choice;
  if (schema.type === "string") return text;
  if (schema.type === "integer" || schema.type === "number") return number;
  if (schema.type === "boolean") return checkbox;
  if (schema.type === "null") return () => ({ element: h("span"), read: () => null });
  if (depth < DEEPEST && schema.properties) return record;
  if (depth < DEEPEST && schema.items && !(initial?.length > LONGEST_LIST)) return list;
  return json;
}

function resolved(schema, root) {
  if (!schema.$ref) return schema;
  const { $ref, ...rest } = schema;
  return { ...root.$defs[$ref.split("/").pop().replaceAll("~1", "/").replaceAll("~0", "~")], ...rest };
}

const inside = (place, label) => ({ ...place, label, depth: place.depth + 1 });

function text(schema, initial, { label }) {
  const element = h("textarea", { "aria-label": label, rows: 1, required: schema.minLength > 0, placeholder: schema.format ?? schema.pattern });
  element.value = initial ?? "";
  // A textarea turns CRLF into LF, which must not count as an edit.
  const untouched = element.value;
  return { element, read: () => (element.value === untouched ? (initial ?? "") : element.value) };
}

function number(schema, initial, { label }) {
  const step = schema.type === "integer" ? 1 : "any";
  const element = h("input", { type: "number", "aria-label": label, required: true, step, min: schema.minimum, max: schema.maximum });
  element.value = JSON.stringify(initial) ?? "";
  return { element, read: () => (/^-?[1-9]\d*$/.test(element.value) ? parse(element.value) : element.valueAsNumber) };
}

function checkbox(_schema, initial, { label }) {
  const element = h("input", { type: "checkbox", "aria-label": label, checked: initial === true });
  return { element, read: () => element.checked };
}

function choice(schema, initial, { label }) {
  const element = h("select", { "aria-label": label }, schema.enum.map((it) => h("option", { selected: it === initial }, String(it))));
  return { element, read: () => schema.enum[element.selectedIndex] };
}

function json(schema, initial, { label }) {
  const element = h("textarea.code", { "aria-label": label, required: true, spellcheck: "false", placeholder: 'JSON, such as "text", 12 or {"key": true}' });
  element.value = JSON.stringify(initial === undefined ? { object: {}, array: [] }[schema.type] : initial, null, 2) ?? "";
  const read = () => {
    try {
      return parse(element.value);
    } catch (error) {
      throw new Error(`${label} is not JSON: ${error.message}`);
    }
  };
  return { element, read };
}

function alternatives(schema, initial, place) {
  const options = schema.anyOf.map((it) => resolved(it, place.root));
  const fitting = options.findIndex((it) => fits(it, initial));
  const chosen = fitting >= 0 ? fitting : options.findIndex((it) => it.type === "null");
  const select = h("select", { "aria-label": `Kind of ${place.label}` }, options.map((it, index) => h("option", { selected: index === chosen }, nameOf(it))));
  const [slot, made] = [h("div.grow"), []];
  const current = (index = select.selectedIndex) => (made[index] ??= make(options[index], index === fitting ? initial : undefined, inside(place, place.label)));
  select.addEventListener("change", () => fill(slot, current().element));
  return { element: h("div.row", select, fill(slot, current().element)), read: () => current().read() };
}

function fits(schema, value) {
  const type = typeOf(value);
  if (schema.enum) return schema.enum.includes(value);
  if (schema.type !== type) return schema.type === "number" && type === "integer";
  const keeps = ([name, it]) => Object.hasOwn(schema.properties, name) && (schema.properties[name].enum?.includes(it) ?? true);
  return !schema.properties || (Object.entries(value).every(keeps) && (schema.required ?? []).every((name) => name in value));
}

function nameOf(schema) {
  return (schema.enum ?? Object.keys(schema.properties ?? {})).slice(0, 3).join(", ") || (TYPE_NAMES[schema.type] ?? schema.type ?? "JSON");
}

function record(schema, initial, place) {
  const members = Object.entries(schema.properties).map(([name, inner]) => {
    const value = initial && Object.hasOwn(initial, name) ? initial[name] : undefined;
    const isNeeded = schema.required?.includes(name) || "default" in inner || value !== undefined;
    const build = () => make(inner, value, inside(place, name));
    return { name, description: inner.description, ...(isNeeded ? build() : optional(name, build)) };
  });
  const row = (it) => h("div.field", h("span.name", it.name), it.description && h("small", it.description), it.element);
  const read = () => Object.fromEntries(members.map((it) => [it.name, it.read()]).filter(([, value]) => value !== undefined));
  return { element: h("div.record", { role: "group" }, members.map(row)), read };
}

function optional(name, build) {
  const [given, slot] = [h("input", { type: "checkbox", "aria-label": `Set ${name}` }), h("div.grow", h("small", "Not set"))];
  let inner;
  given.addEventListener("change", () => fill(slot, given.checked ? (inner ??= build()).element : h("small", "Not set")));
  return { element: h("div.row", given, slot), read: () => (given.checked ? inner.read() : undefined) };
}

function list(schema, initial, place) {
  const [rows, items] = [h("div.record"), new Set()];
  let made = 0;
  const add = (value) => {
    const label = `${place.label} ${++made}`;
    const item = make(schema.items, value, inside(place, label));
    const remove = () => {
      items.delete(item);
      row.remove();
      more.focus();
    };
    const row = h("div.row", h("div.grow", item.element), h("button.quiet", { type: "button", "aria-label": `Remove ${label}`, onclick: remove }, "×"));
    items.add(item);
    return rows.appendChild(row);
  };
  const onclick = () => add().querySelector("input, textarea, select, button").focus();
  const more = h("button.link", { type: "button", "aria-label": `Add to ${place.label}`, onclick }, "+ Add");
  for (const value of initial ?? []) add(value);
  return { element: h("div", rows, more), read: () => [...items].map((it) => it.read()) };
}

/** The fields of `edited` that differ from those of `original`. */
export function changes(original, edited) {
  return Object.fromEntries(Object.entries(edited).filter(([name, it]) => !same(it, original[name])));
}
