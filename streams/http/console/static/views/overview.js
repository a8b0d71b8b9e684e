// Live figures, and a little shop to try. It writes events for one test user only.

import { about, call, orError, recent } from "../parts/api.js";
import { areaChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { count, counted, percent } from "../parts/format.js";
import { departmentOf, describe, itemRow, noteOf, pictureOf, titleOf } from "../parts/items.js";
import { describeRows, historyRows, latestFirst, listRows } from "../parts/lists.js";
import { act, card, change, choice, empty, rows } from "../parts/page.js";

const RECENT_SECONDS = 5;
const SHELF_SIZE = 12;
let shelf = [];
let shelfNumber = 0;
let chosenVariant;

const letters = () => Math.floor(36 ** 5 * (1 + 35 * Math.random())).toString(36);
export const testUser = () => (sessionStorage.visitor ??= `console-${letters()}`);

function figure(title, value, note, tone = "accent", series = null) {
  const words = h("div", {}, h("h3", {}, title), h("strong", {}, value), h("p.muted", {}, note));
  return h(`div.card.figure.${tone}`, {}, words, series && areaChart(series, `${title}, the last two minutes`));
}

function figures({ seconds, totals, users, items, coverage, lag }) {
  const latest = seconds.slice(-RECENT_SECONDS);
  const rate = (name) => latest.reduce((sum, second) => sum + second[name], 0) / (latest.length || 1);
  const waits = latest.map((second) => second.latency_ms).filter((wait) => wait !== null);
  const slowest = Math.max(...waits);
  const wait = !waits.length ? "–" : slowest < 1e4 ? `${count(slowest)} ms` : `${count(slowest / 1000)} s`;
  const hitRate = totals.chances ? percent((totals.hits ?? 0) / totals.chances) : "–";
  const waitNote = lag ? `${counted(lag, "record")} waiting` : `slowest in ${RECENT_SECONDS} s`;
  return h(
    "section",
    { id: "figures", "aria-label": "Live figures" },
    figure("Events a second", count(rate("events")), `${count(rate("lists"))} lists a second`, "accent",
      seconds.map((second) => second.events)),
    figure("Event to list", wait, waitNote, "good", seconds.map((second) => second.latency_ms ?? 0)),
    figure("Hit rate", hitRate, "next item was in the list"),
    figure("Users", count(users), `${counted(totals.events ?? 0, "event")} since start`),
    figure("Items", count(items), `${percent(coverage)} in lists`),
  );
}

/** Takes from each department in turn, so that the shelf shows the whole shop. */
function mixed(ids) {
  const groups = [...Map.groupBy(ids, departmentOf).values()];
  return ids.flatMap((_, turn) => groups.flatMap((group) => group.slice(turn, turn + 1)));
}

async function restock() {
  const ids = (await recent("v1/trending?n=96", 500)).items.map((entry) => entry.item);
  await describe(ids);
  const start = SHELF_SIZE * (shelfNumber % Math.max(1, Math.floor(ids.length / SHELF_SIZE)));
  shelf = mixed(ids).slice(start, start + SHELF_SIZE);
}

function product(id, isViewed) {
  const view = act(() => call(about("console/test-users/-", testUser()), id));
  return h(
    isViewed ? "button.product.viewed" : "button.product",
    { onclick: view, "data-key": id, title: titleOf(id) },
    pictureOf(id, 3),
    h("span.name", {}, titleOf(id)),
    h("span.clip.muted", {}, noteOf(id) || "\u00a0"),
  );
}

const boughtWith = ({ items }) =>
  h("div.part", {}, h("h3", {}, "Bought with the last one"),
    rows("complements", items.map(({ item }) => itemRow(item, { note: noteOf(item) })), "Nothing yet."));

const otherItems = change(() => {
  shelfNumber += 1;
  shelf = [];
});

const startOver = act(async () => {
  await call(about("console/test-users/-", testUser()), undefined, "DELETE");
  delete sessionStorage.visitor;
});

export async function overview(status) {
  const user = testUser();
  if (shelf.length < SHELF_SIZE) await restock();
  const history = latestFirst(await call(about("console/users/-", user)));
  const rules = await recent("v1/rules", 3000);
  // The test user's own variant may be one that ignores their clicks.
  const variants = Object.keys(rules.variants);
  const isPlain = (name) => !rules.variants[name].model && !rules.variants[name].hold_out;
  const variant = variants.includes(chosenVariant) ? chosenVariant : (variants.find(isPlain) ?? variants[0]);
  const ask = (query) => orError(call("v1/rules/preview", { rules, user, variant, query }));
  const last = history[0]?.item;
  const [list, complements] = await Promise.all([ask({}), last && ask({ purpose: "complements", context: [last], n: 4 })]);
  await describeRows(history, list.items, complements?.items ?? [], shelf.map((item) => ({ item })));
  const products = shelf.map((id) => product(id, history.some((row) => row.item === id)));
  return [
    figures(status),
    card(
      "shop", "Try it",
      ["A click is a real view by the test user ", h("code", { id: "visitor" }, user), "."],
      h("button", { onclick: otherItems }, "Other items"),
      products.length ? h("div", { id: "shelf" }, products) : empty("Items appear here once events or a catalog arrive."),
    ),
    card(
      "trial", "The test user's list",
      history.length ? "It changes with each click." : "No events yet, so this is what a newcomer gets.",
      [
        variant && choice(variants.map((name) => [name, `Variant ${name}`]), variant, (name) => (chosenVariant = name), { "aria-label": "Variant" }),
        h("button", { onclick: startOver }, "Reset the test user"),
      ],
      h(
        "div.beside",
        {},
        h("div", {}, h("h3", {}, "History"), historyRows(history, "Click an item in the shop."), last && boughtWith(complements)),
        h("div", {}, h("h3", {}, "Recommended, and why"), listRows("list", list)),
      ),
    ),
  ];
}
