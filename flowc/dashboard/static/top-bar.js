// The bar above every page: navigation, the state of the connection, and the theme.

import { connection } from "./api.js";
import { fill, h } from "./dom.js";
import { nameField } from "./identity.js";

const THEME = "flowc.theme";

export function topBar() {
  const [links, person, waiting] = [h("nav", { "aria-label": "Pages" }), h("div"), h("span.count")];
  const state = h("span.badge", { role: "status" }, "Connecting");
  for (const [event, text, status] of [["online", "Connected", "completed"], ["offline", "Reconnecting", "failed"]]) {
    connection.addEventListener(event, () => {
      if (state.dataset.status !== status) fill(state, text).dataset.status = status;
    });
  }
  const brand = h("a.brand", { href: "#/" }, h("img", { src: "static/icon.svg", alt: "" }), "flowc");
  const link = (page, ...text) => h("a", { href: `#/${page}`, "data-page": page }, text);
  return {
    element: h("header.top", brand, links, person, state, themeButton()),
    describe({ mode, read_only }) {
      fill(links, mode !== "file" && link("runs", "Runs"), mode === "store" && [link("inbox", "Inbox", waiting), link("flows", "Flows")]);
      fill(person, read_only ? h("span.badge", "Read-only") : nameField());
    },
    markPage(page) {
      for (const it of links.children) it.ariaCurrent = it.dataset.page === page ? "page" : null;
    },
    showWaiting: (text) => fill(waiting, text),
  };
}

function themeButton() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(THEME) ?? "";
  function onclick() {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (dataset.theme || preferred) === "dark" ? "light" : "dark";
    dataset.theme = next === preferred ? "" : next;
    localStorage.setItem(THEME, dataset.theme);
  }
  return h("button.quiet", { "aria-label": "Switch between light and dark", title: "Light or dark", onclick }, "◐");
}
