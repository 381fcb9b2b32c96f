// Asks for the token, over the page, so that nothing typed there is lost.

import { get, useToken } from "./api.js";
import { fill, h } from "./dom.js";
import { actionForm, labelled } from "./widgets.js";

let dialog = null;

export function askForToken(onaccepted) {
  if (dialog?.isConnected) return;
  const token = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  async function submit() {
    useToken(token.value.trim());
    await get("dashboard");
    dialog.close();
    onaccepted();
  }
  const advice = h("p.muted", "The server printed its token when it started, unless FLOWC_TOKEN set it.");
  dialog = h("dialog", { "aria-label": "Sign in", onclose: ({ target }) => target.remove() });
  fill(dialog, h("h2", "Sign in"), actionForm(submit, advice, labelled("Token", token), h("div.actions", h("button.primary", "Sign in"))));
  document.body.append(dialog);
  dialog.showModal();
}
