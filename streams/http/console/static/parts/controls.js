// Inputs that keep what is typed in the page's state, and the search for a product.

import { orError, recent } from "./api.js";
import { h } from "./dom.js";
import { describe, pictureOf, titleOf } from "./items.js";
import { change, field, refresh } from "./page.js";

const TYPING_MS = 250;
let typing;

export function input(value, set, more = {}) {
  const oninput = ({ target }) => {
    set(target.type !== "number" ? target.value : target.value === "" ? undefined : Number(target.value));
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  };
  return h("input", { ...more, value: value ?? "", oninput });
}

export const searchCatalog = (text, n, cursor) =>
  orError(recent(`v1/catalog?${new URLSearchParams({ q: text.trim(), n, ...(cursor && { cursor }) })}`, 10_000));

export class ProductPicker {
  text = "";
  found = [];

  async search() {
    const text = this.text.trim();
    const ids = text ? (await searchCatalog(text, 5)).items.map((entry) => entry.item) : [];
    await describe(ids);
    if (text === this.text.trim()) this.found = ids;
  }

  show(label, pick) {
    const choose = (id) =>
      change(() => {
        [this.text, this.found] = ["", []];
        pick(id);
      });
    const option = (id) => h("li", { "data-key": id }, h("button.row", { onclick: choose(id) }, pictureOf(id), h("span.name", {}, titleOf(id))));
    const box = input(this.text, (text) => (this.text = text), { type: "search", placeholder: "Title or id" });
    return h("div.picker", { "data-key": label }, field(label, box), h("ol", {}, this.found.map(option)));
  }
}
