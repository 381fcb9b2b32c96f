// Open questions, each with a form for the answers that its schema allows.

import { post, runRoute } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { changes, control } from "./forms.js";
import { signed } from "./identity.js";
import { actionForm, fields, labelled } from "./widgets.js";

const MOST_CARDS = 50;
const HEADINGS = {
  approve: () => "Approval",
  call: (shows) => `Call ${shows.callee}?`,
  input: () => "Question",
  once: (shows) => `Did ${shows?.callee ?? "this step"} happen?`,
  review: () => "Review",
  signal: (shows) => `Signal ${shows}`,
};
const YES = { once: "Call again" };
const EDIT = { once: ["Give the result", "Use this result"] };

/** A card lives for as long as its question is open, so a refresh never wipes what is being typed. */
export function questionList({ readOnly, withLinks, onanswer }) {
  const [list, rest, cards] = [h("div.questions"), h("p.muted"), new Map()];
  const element = h("div.questions", { hidden: true }, list, rest);
  function update(questions, total = questions.length) {
    const open = new Map(questions.map((it) => [JSON.stringify([it.run, it.id, it.shows]), it]));
    for (const [key, card] of cards) {
      if (open.has(key)) continue;
      if (card.contains(document.activeElement)) element.closest("main").focus({ preventScroll: true });
      card.remove();
      cards.delete(key);
    }
    for (const [key, question] of open) {
      if (cards.has(key) || cards.size >= MOST_CARDS) continue;
      cards.set(key, list.appendChild(card(question, readOnly, withLinks, onanswer)));
    }
    element.hidden = !cards.size;
    fill(rest, `${count(total - cards.size)} more will appear as these are answered.`).hidden = total <= cards.size;
  }
  return { element, update };
}

function card(question, readOnly, withLinks, onanswer) {
  const { run, flow, id, kind, shows, step } = question;
  const heading = (HEADINGS[kind] ?? HEADINGS.input)(shows);
  async function send(answer) {
    if (kind === "signal") await post(`${runRoute(run)}/signals`, signed({ name: shows, value: answer }));
    else await post(`${runRoute(run)}/answers`, signed({ question: id, value: answer }));
    onanswer();
  }
  const where = withLinks ? h("a", { href: `#/${runRoute(run)}` }, `${flow} · ${run}`) : h("small.code", step);
  const isFree = kind === "input" || kind === "signal";
  const body = readOnly ? subject(question) : isFree ? [subject(question), freeAnswer(question, send)] : verdict(question, send);
  return h("article.panel.question", { "aria-label": heading }, h("header", h("h2", heading), where), h("div.body", body));
}

function subject({ kind, shows }) {
  if (kind === "signal") return h("p.muted", "The run waits for this signal.");
  if (kind !== "call") return fields(shows);
  const { callee: _, arguments: given, ...rest } = shows;
  return [Object.keys(rest).length > 0 && fields(rest), fields(given)];
}

function freeAnswer({ kind, schema }, send) {
  const answer = control(schema, undefined, "Answer");
  return actionForm(() => send(answer.read()), answer.element, h("div.actions", h("button.primary", kind === "signal" ? "Send signal" : "Send")));
}

function verdict(question, send) {
  const { kind, shows, schema } = question;
  const allowed = (key) => schema.anyOf?.find((it) => it.properties?.[key])?.properties[key];
  const [editing, confirming] = EDIT[kind] ?? ["Edit", "Approve with edits"];
  const [element, forms] = [h("div"), new Map()];

  // The focus never lands on a button that answers, where a second Enter would send it.
  function show(build) {
    if (!forms.has(build)) forms.set(build, build());
    fill(element, forms.get(build)).querySelector("input, textarea, select, [type=button]").focus();
  }
  const opener = (text, build) => h("button", { type: "button", onclick: () => show(build) }, text);
  const closing = (button) => h("div.actions", button, opener("Back", choices));

  function choices() {
    const others = [allowed("edit") && opener(editing, edit), opener("Reject", reject), allowed("stop") && opener("Stop early", stop)];
    return actionForm(() => send(true), subject(question), h("div.actions", h("button.primary", YES[kind] ?? "Approve"), others));
  }

  function edit() {
    const original = kind === "call" ? shows.arguments : kind === "review" ? reviewed(shows) : undefined;
    const edited = control(allowed("edit"), original, "Value", schema);
    // Arguments left alone are not sent: what is shown of one may not be all of it.
    const read = () => (kind === "call" ? changes(original, edited.read()) : edited.read());
    return actionForm(() => send({ edit: read() }), edited.element, closing(h("button.primary", confirming)));
  }

  function reject() {
    const reason = h("textarea", { placeholder: "Optional" });
    const read = () => (reason.value.trim() ? { reject: reason.value } : false);
    return actionForm(() => send(read()), subject(question), allowed("reject") && labelled("Reason", reason), closing(h("button.danger", "Reject")));
  }

  function stop() {
    return actionForm(() => send({ stop: true }), subject(question), h("p", "The run ends here, with this value as its output."), closing(h("button.danger", "Stop the run")));
  }

  /** A guardrail's review, which cannot stop the run, shows its objection beside the value. */
  const reviewed = (it) => (allowed("stop") ? it : (it?.value ?? it));

  forms.set(choices, choices());
  return fill(element, forms.get(choices));
}
