// Signs in, and shows the page that the address names.

import { connection, get, hasToken, useToken } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";
import { filePage } from "./file-page.js";
import { flowsPage } from "./flows-page.js";
import { inboxPage } from "./inbox-page.js";
import { keepFresh } from "./live.js";
import { runPage } from "./run-page.js";
import { runsPage } from "./runs-page.js";
import { askForToken } from "./sign-in.js";
import { topBar } from "./top-bar.js";
import { problemSlot } from "./widgets.js";

const [bar, problem] = [topBar(), problemSlot()];
const main = h("main", { tabindex: -1 }, problem.element);
let [site, visit] = [null, null];

/** A fragment is never sent to a server. It is cleared so that the token stays out of links. */
function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  useToken(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", "#/");
}

function pageFor(section, name) {
  if (site.mode === "file") return filePage;
  if (section === "inbox") return inboxPage;
  if (section === "flows") return flowsPage;
  return name ? runPage : runsPage;
}

function navigate() {
  takeToken();
  if (!site) return;
  const [path, search] = location.hash.slice(2).split("?");
  const [section, name] = path.split("/").map(decodeURIComponent);
  visit?.abort();
  visit = new AbortController();
  const page = pageFor(section, name)({ signal: visit.signal, site, name, query: new URLSearchParams(search) });
  document.title = `${page.title} · flowc`;
  bar.markPage(section || "runs");
  keepingFocus(main, () => fill(main, page.element));
  if (document.activeElement === document.body) main.focus();
}

async function refresh() {
  if (!hasToken()) return askForToken(() => wake());
  if (!site) {
    site = await get("dashboard");
    bar.describe(site);
    navigate();
  }
  if (site.mode !== "store") return;
  const { total } = await get("questions", { limit: 1 });
  bar.showWaiting(total || null);
}

takeToken();
fill(document.body, bar.element, main);
addEventListener("hashchange", navigate);
connection.addEventListener("unauthorized", () => askForToken(wake));
const wake = keepFresh(refresh, { signal: new AbortController().signal, every: 3000, onproblem: problem.show });
