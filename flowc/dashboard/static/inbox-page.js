// Every open question in the store.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { keepFresh } from "./live.js";
import { questionList } from "./questions.js";
import { empty, problemSlot } from "./widgets.js";

export function inboxPage({ signal, site }) {
  const [problem, nothing] = [problemSlot(), h("div")];
  const list = questionList({ readOnly: site.read_only, withLinks: true, onanswer: () => wake() });
  async function refresh() {
    const { questions, total } = await get("questions", { limit: 1000 });
    list.update(questions, total);
    fill(nothing, !questions.length && h("div.panel", empty("Nothing is waiting for you", "Approvals, reviews and questions from every run appear here.")));
  }
  const wake = keepFresh(refresh, { signal, every: 1500, onproblem: problem.show });
  return { title: "Inbox", element: h("div.page.narrow", h("h1", "Inbox"), problem.element, list.element, nothing) };
}
