// Finds a product, shows all that is known of it, and withdraws or restores it.

import { about, call, orError, recent } from "../parts/api.js";
import { areaChart, betaDensity } from "../parts/charts.js";
import { input, searchCatalog } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { count, counted, moment, percent } from "../parts/format.js";
import { isWithdrawn, itemRow, lookUp, noteOf, pictureOf, titleOf, webAddress } from "../parts/items.js";
import { describeRows } from "../parts/lists.js";
import { act, card, change, empty, rows } from "../parts/page.js";

const STEPS = [["opened", "Opened when shown", "accent", "impression"], ["acted", "Acted on when opened", "warm", "view"]];
const RELATED = [["similar", "Similar items"], ["complements", "Bought with it"]];
const PAGE = 15;

let typed = "";
let cursors = [];

function searchCard({ items, total, cursor, error }, chosen) {
  const row = ({ item }) =>
    itemRow(item, { note: noteOf(item), isCurrent: item === chosen, after: isWithdrawn(item) && h("span.pill.bad", {}, "withdrawn") });
  const box = input(typed, (text) => ([typed, cursors] = [text, []]), { type: "search", "aria-label": "Find a product", placeholder: "Find a product by title or id" });
  const pager = h(
    "div.actions",
    {},
    h("button", { disabled: !cursors.length, onclick: change(() => cursors.pop()) }, "Previous"),
    h("button", { disabled: !cursor, onclick: change(() => cursors.push(cursor)) }, "Next"),
  );
  return card(
    "catalog", "Catalog", error ?? counted(total, "product"), null,
    h("form", { role: "search", onsubmit: change(() => {}) }, box),
    rows("found", items.map(row), typed.trim() ? "Nothing has that in its title or id." : "No catalog is loaded."),
    Boolean(cursor || cursors.length) && pager,
  );
}

/** The figure is what was counted. The curve is the estimate, which starts from the site's own rate. */
function curve([step, title, tone, trial], item) {
  const { alpha, beta, trials, successes } = item.beta[step];
  // A success with no trial before it counts as both. Those alone would make a rate of 100%.
  if (trials === successes && !item.counts[trial]) {
    return h("div.curve", {}, h("h3", {}, title), empty(`Not measured: it has had no ${trial}.`));
  }
  const { mean, end, heights } = betaDensity(alpha, beta);
  return h(
    `div.curve.${tone}`,
    {},
    h("h3", {}, title, h("b", {}, `${count(successes)} of ${count(trials)}`)),
    areaChart(heights, `The estimated rate, around ${percent(mean)}`),
    h("div.axis", {}, ["0%", `estimated at ${percent(mean)}`, percent(end)].map((text) => h("span", {}, text))),
  );
}

function stateOf(entry) {
  if (!entry) return h("span.pill.warm", {}, "Known from events only");
  if (entry.available === false) return h("span.pill.bad", {}, "Withdrawn");
  return entry.expires < Date.now() ? h("span.pill.bad", {}, "Expired") : h("span.pill.good", {}, "On sale");
}

function facts({ item, counts, catalog }) {
  const { image, url, published, embedding, ...attributes } = catalog?.attributes ?? {};
  const { categories, tags, group, expires } = catalog ?? {};
  const events = Object.entries(counts).map(([kind, times]) => `${kind} ${count(times)}`).join(" · ") || "None yet";
  const page = webAddress(url) && h("a", { href: webAddress(url), target: "_blank", rel: "noreferrer" }, url);
  const times = { published: typeof published === "number" ? moment(published) : published, expires: expires && moment(expires) };
  const all = Object.entries({ id: item, events, categories, tags, group, page, ...times, ...attributes });
  const pair = ([name, value]) => [h("dt", {}, name), h("dd", {}, value instanceof Node ? value : [value].flat().join(", "))];
  return h("dl", {}, all.filter(([, value]) => value != null).map(pair));
}

function itemCard(id, item, related) {
  if (!item) return card("item", id ?? "Product", null, null, empty(id ? "No such item is known." : "Choose one from the catalog."));
  const available = isWithdrawn(id);
  const toggle = h("button", { onclick: act(() => call("v1/catalog", { item: id, available }, "PATCH")) }, available ? "Restore" : "Withdraw");
  const column = ([purpose, title], index) => {
    const { items, error } = related[index];
    return h("div", {}, h("h3", {}, title), rows(purpose, items.map(({ item }) => itemRow(item, { note: noteOf(item) })), error ?? "None yet."));
  };
  const note = available && "The next feed that lists it as in stock puts it back. To keep it out for good, leave it out under Rules.";
  return card(
    "item", titleOf(id), note, [stateOf(item.catalog), toggle],
    h("div.portrait", {}, pictureOf(id), facts(item)),
    h("div.beside.even", {}, RELATED.map(column)),
    h("div.beside.even", { id: "curves" }, STEPS.map((step) => curve(step, item))),
  );
}

export async function products(_, parameters) {
  const found = await searchCatalog(typed, PAGE, cursors.at(-1));
  // An item that only events name is in no catalog, and is found by its whole id.
  const byId = typed.trim() && !found.items.length && (await lookUp([typed.trim()]))[0];
  const shown = byId ? { items: [byId], total: 1 } : found;
  const id = parameters.get("item") ?? shown.items[0]?.item;
  const [item] = id ? await lookUp([id]) : [];
  const ask = ([purpose]) => orError(recent(about("v1/items/-/similar", id), 3000, { purpose, n: 6 }));
  const related = item ? await Promise.all(RELATED.map(ask)) : [];
  await describeRows(shown.items, ...related.map((list) => list.items));
  return [searchCard(shown, id), itemCard(id, item, related)];
}
