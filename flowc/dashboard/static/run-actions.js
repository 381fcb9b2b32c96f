// Cancel, resume, signal and fork.

import { post, runRoute } from "./api.js";
import { h } from "./dom.js";
import { control } from "./forms.js";
import { signed } from "./identity.js";
import { labelled, openDialog } from "./widgets.js";

export const isFinished = (status) => ["completed", "failed", "cancelled", "stopped"].includes(status);

export function runActions({ id, status, isStalled }, onchange) {
  const act = (verb, body) => post(`${runRoute(id)}/${verb}`, body).then(onchange);
  const cancel = () => openDialog({
    title: `Cancel ${id}?`,
    body: h("p", "Steps under way are stopped, and those that declare an undo are undone."),
    verb: "Cancel the run",
    tone: "danger",
    submit: () => act("cancel", signed({})),
  });
  function resume() {
    const force = h("input", { type: "checkbox" });
    const body = [
      h("p", "It goes on from where it stopped. Steps that completed are not repeated."),
      status === "failed" && h("label.row", force, "Even if a catch, a finally or an undo has acted on the error"),
    ];
    openDialog({ title: `Resume ${id}?`, body, verb: "Resume the run", submit: () => act("resume", { force: force.checked }) });
  }
  function signal() {
    const [name, payload] = [h("input", { required: true }), control({}, null, "Value")];
    const body = [labelled("Name", name), labelled("Value", payload.element)];
    openDialog({ title: "Send a signal", body, verb: "Send", submit: () => act("signals", signed({ name: name.value, value: payload.read() })) });
  }
  const button = (text, onclick) => h("button", { "data-key": text, onclick }, text);
  return [
    (status === "failed" || status === "interrupted" || isStalled) && button("Resume", resume),
    !isFinished(status) && [button("Signal", signal), button("Cancel", cancel)],
  ];
}

export function fork(id, step) {
  const values = control({ type: "object" }, {}, "Variables to change");
  openDialog({
    title: `Fork from ${step.path}`,
    body: [h("p", "A new run keeps what happened before this step, and does the rest again."), labelled("Variables to change", values.element)],
    verb: "Fork",
    async submit() {
      const made = await post(`${runRoute(id)}/fork`, { at: step.path, values: values.read() });
      location.hash = `#/${runRoute(made.id)}`;
    },
  });
}
