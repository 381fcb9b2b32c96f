// The name that the journal records beside an answer.

import { h } from "./dom.js";

const NAME = "flowc.name";

export const signed = (body) => ({ ...body, by: localStorage.getItem(NAME) || undefined });

export function nameField() {
  const oninput = ({ target }) => localStorage.setItem(NAME, target.value.trim());
  const input = h("input", { value: localStorage.getItem(NAME), placeholder: "Your name", maxlength: 100, size: 12, oninput });
  return h("label.row.identity", h("small", "Answering as"), input);
}
