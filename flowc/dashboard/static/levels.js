// A run's steps as a tree that is fetched a page at a time, and read as one long list of rows.

import { get } from "./api.js";

const PAGE = 100;

/** The steps directly inside `parent`, or those at the top. */
export class Level {
  total = 1; // Until the first page says.
  #pages = new Map();
  #opened = new Map();

  constructor(route, filter, parent = null, depth = 0) {
    Object.assign(this, { route, filter, parent, depth });
  }

  get length() {
    return [...this.#opened.values()].reduce((sum, inner) => sum + inner.length, this.total);
  }

  /** The level that holds this row, and its index there. */
  locate(row) {
    for (const [index, inner] of [...this.#opened].sort(([a], [b]) => a - b)) {
      if (row <= index) break;
      if (row <= index + inner.length) return inner.locate(row - index - 1);
      row -= inner.length;
    }
    return { level: this, index: row, page: Math.floor(row / PAGE) };
  }

  step(index) {
    return this.#pages.get(Math.floor(index / PAGE))?.steps[index % PAGE];
  }

  isOpen(index) {
    return this.#opened.has(index);
  }

  toggle(index) {
    if (this.#opened.delete(index)) return;
    this.#opened.set(index, new Level(this.route, this.filter, this.step(index).path, this.depth + 1));
  }

  /** Fetches a page, unless it has been asked for in this `epoch`. Says whether it did. */
  async load(page, epoch) {
    const known = this.#pages.get(page);
    if (known?.epoch === epoch) return false;
    this.#pages.set(page, { epoch, steps: known?.steps ?? [] });
    const query = { parent: this.parent, status: this.filter.status, offset: page * PAGE, limit: PAGE };
    const found = await get(this.route, query).catch((error) => {
      this.#pages.get(page).epoch = null;
      throw error;
    });
    const steps = this.filter.isCritical ? found.critical : found.steps;
    this.#pages.set(page, { epoch, steps });
    this.total = this.filter.isCritical ? steps.length : found.total;
    this.span = [found.started_at, found.ended_at];
    for (const [index, inner] of this.#opened) {
      if (this.step(index)?.path !== inner.parent) this.#opened.delete(index);
    }
    return true;
  }
}
