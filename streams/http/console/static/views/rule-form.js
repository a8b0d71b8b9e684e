// The form for one scope's rules. Those that it has no field for are shown, and kept.

import { orError, recent } from "../parts/api.js";
import { input, ProductPicker } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { count } from "../parts/format.js";
import { describe, pictureOf, titleOf } from "../parts/items.js";
import { change, choice, field } from "../parts/page.js";

export const PURPOSES = [
  ["for-you", "For you"], ["similar", "Similar items"], ["complements", "Bought together"], ["buy-again", "Buy again"],
  ["recently-viewed", "Recently viewed"], ["trending", "Trending"], ["best-sellers", "Best sellers"],
  ["new-arrivals", "New arrivals"], ["next", "Most likely next"],
];
export const OBJECTIVES = [["interest", "Interest"], ["purchases", "Purchases"], ["revenue", "Revenue"], ["margin", "Margin"]];

const pinPicker = new ProductPicker();
const denyPicker = new ProductPicker();
const asPin = (pin) => (typeof pin === "string" ? { item: pin } : pin);

export function put(object, name, value) {
  if (value === undefined || value === "") delete object[name];
  else object[name] = value;
}

let totals = new Map();

/** A boost on a misspelt value is valid and does nothing, so the form says how much each filter matches. */
async function countMatches(filters) {
  const total = async (filter) => (await orError(recent(`v1/catalog?n=1&filter=${encodeURIComponent(filter)}`, 10_000))).total;
  totals = new Map(await Promise.all(filters.filter(Boolean).map(async (filter) => [filter, await total(filter)])));
}

function matches(filter) {
  const total = totals.get(filter);
  if (total === 0) return h("p.matches.failed", {}, "Nothing in the catalog matches. Spelling and capitals must be exact.");
  return total > 0 && h("p.matches.muted", {}, `Matches ${count(total)} in the catalog.`);
}

export const prepareForm = ({ pins = [], deny = [], boosts = [], filters = [] }) =>
  Promise.all([
    pinPicker.search(), denyPicker.search(), describe([...pins.map((pin) => asPin(pin).item), ...deny]),
    countMatches([...boosts.map((boost) => boost.filter), ...filters]),
  ]);

const product = (id) => h("div.row.chosen", {}, pictureOf(id), h("span.name", { title: id }, titleOf(id)));

/** `edit` takes a step that changes the rules. `inherits` is what a field says while it is not set. */
export function ruleForm(rules, edit, inherits) {
  const { purpose, objective, n, max_per_category, pins = [], boosts = [], filters = [], deny = [], ...others } = rules;
  const set = (name) => (value) => edit((draft) => put(draft, name, value));
  const add = (name, row) => edit((draft) => (draft[name] = [...(draft[name] ?? []), row]));
  const setRow = (name, index) => (row) => edit((draft) => (draft[name][index] = row));
  const setPart = (name, index, part) => (value) =>
    edit((draft) => {
      const row = (draft[name][index] = asPin(draft[name][index]));
      if (part === "filter") row.filter = value;
      else put(row, part, value);
    });
  const line = (name, index, label, ...controls) =>
    h("div.fields.line", { role: "group", "aria-label": `${label} ${index + 1}` }, controls,
      h("button", { onclick: change(() => edit((draft) => draft[name].splice(index, 1))) }, "Remove"),
      matches(name === "filters" ? filters[index] : rules[name][index].filter));
  const dates = (name, index, row) =>
    [["start", "From"], ["end", "Until"]].map(([part, label]) =>
      field(label, input(row[part], setPart(name, index, part), { type: row[part]?.length > 10 ? "text" : "date" })));
  const whole = { type: "number", min: 1, placeholder: inherits };
  const section = (title, note, ...content) => h("div.part", {}, h("h3", {}, title), h("p.muted", {}, note), content);

  return [
    h(
      "div.fields",
      {},
      field("Purpose", choice([["", inherits], ...PURPOSES], purpose ?? "", set("purpose"))),
      field("Ranked for", choice([["", inherits], ...OBJECTIVES], objective ?? "", set("objective"))),
      field("Length", input(n, set("n"), whole)),
      field("Most of one category", input(max_per_category, set("max_per_category"), whole)),
    ),
    section(
      "Pins", "A pinned product is shown whatever its score. Dates are whole days in UTC.",
      pins.map(asPin).map((pin, index) =>
        line("pins", index, "Pin", product(pin.item),
          field("Position", input(pin.position, setPart("pins", index, "position"), { ...whole, placeholder: "First free" })),
          dates("pins", index, pin),
          field("Only beside", input(pin.context, setPart("pins", index, "context"), { placeholder: "category=Phones" })))),
      pinPicker.show("Pin a product", (item) => add("pins", { item })),
    ),
    section(
      "Boosts", "2 doubles the odds of the products that match, and 0.5 halves them.",
      boosts.map((boost, index) =>
        line("boosts", index, "Boost",
          field("Products with", input(boost.filter, setPart("boosts", index, "filter"), { placeholder: "brand=Acme" })),
          field("Times", input(boost.by, setPart("boosts", index, "by"), { type: "number", min: 0, step: "any" })),
          dates("boosts", index, boost))),
      h("button", { onclick: change(() => add("boosts", { filter: "", by: 2 })) }, "Add a boost"),
    ),
    section(
      "Limits", "Every product in the list meets every filter.",
      filters.map((filter, index) =>
        line("filters", index, "Filter", field("Only products with", input(filter, setRow("filters", index), { placeholder: "price<=20" })))),
      h("button", { onclick: change(() => add("filters", "")) }, "Add a filter"),
      deny.map((item, index) => line("deny", index, "Left out", product(item))),
      denyPicker.show("Leave out a product", (item) => add("deny", item)),
    ),
    Object.keys(others).length > 0 &&
      section("Also set", Object.entries(others).map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join(", ")),
  ];
}
