// The little shop. It writes events for one test user only, whose id says where it came from.

import { about, call } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { artOf, categoryOf, describe, priceOf, titleOf } from "./items.js";

const SHELF_SIZE = 12;
const clicked = new Set();
let shelf = [];
let page = 0;

export const visitor = () => (sessionStorage.visitor ??= `console-${Math.random().toString(36).slice(2, 8)}`);

/** Takes from each category in turn, so that the shelf shows the whole shop. */
function mixed(ids) {
  const taken = new Map();
  const turns = ids.map((id) => {
    const category = categoryOf(id);
    taken.set(category, (taken.get(category) ?? 0) + 1);
    return [taken.get(category), id];
  });
  return turns.sort(([first], [second]) => first - second).map(([, id]) => id);
}

async function restock() {
  const ids = (await call("v1/trending?n=96")).items.map((entry) => entry.item);
  await describe(ids);
  const start = SHELF_SIZE * (page % Math.max(1, Math.floor(ids.length / SHELF_SIZE)));
  shelf = mixed(ids).slice(start, start + SHELF_SIZE);
}

function product(id, act) {
  const price = priceOf(id);
  const note = [categoryOf(id), typeof price === "number" ? price.toFixed(2) : price].filter(Boolean).join(" · ");
  const view = async () => {
    await call(about("console/test-users/-", visitor()), id);
    clicked.add(id);
    dispatchEvent(new CustomEvent("choose-user", { detail: visitor() }));
    dispatchEvent(new CustomEvent("choose-item", { detail: id }));
  };
  return h(
    "button.product",
    { onclick: () => act(view), "aria-pressed": clicked.has(id), "data-key": id, title: titleOf(id) },
    artOf(id, 3),
    h("span.name", {}, titleOf(id)),
    h("span.clip.muted", {}, note || "\u00a0"),
  );
}

/** Returns the panel's refresh. `act` runs a step, shows its error if it fails, and refreshes the page. */
export function shopPanel(act) {
  byId("shuffle").onclick = () => {
    page += 1;
    act(restock);
  };
  byId("start-over").onclick = () =>
    act(async () => {
      await call(about("console/test-users/-", visitor()), undefined, "DELETE");
      delete sessionStorage.visitor;
      clicked.clear();
      dispatchEvent(new CustomEvent("choose-user", { detail: visitor() }));
    });
  return async () => {
    if (shelf.length < SHELF_SIZE) await restock();
    await describe(shelf);
    byId("visitor").textContent = visitor();
    fill("shelf", shelf.map((id) => product(id, act)), "Items appear here once events or a catalog arrive.");
  };
}
