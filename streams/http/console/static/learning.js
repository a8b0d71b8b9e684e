// The probability table and the A/B results.

import { call } from "./api.js";
import { byId, count, counted, fill, h, percent } from "./dom.js";

const TONES = ["accent", "warm", "good", "bad"];

export async function showTable() {
  const { choice, recency, frequency, probability, pairs } = await call("v1/table");
  const highest = Math.max(...probability.flat(), 1e-9);
  const cell = (chance, row, column) => {
    // The root keeps the many small chances apart.
    const heat = Math.sqrt(chance / highest);
    const title = `${percent(chance)}, from ${counted(Math.round(pairs[row][column]), "case")}`;
    const properties = { "--heat": `${Math.round(100 * heat)}%`, title };
    return h(heat > 0.6 ? "td.hot" : "td", properties, (100 * chance).toFixed(chance < 0.0995 ? 1 : 0));
  };
  const rows = probability.map((chances, row) =>
    h("tr", {}, h("th", { scope: "row" }, `${recency[row]}`), chances.map((chance, column) => cell(chance, row, column))),
  );
  const head = h("tr", {}, h("th"), frequency.map((label) => h("th", { scope: "col" }, `${label}`)));
  const deed = choice === "purchase" ? "buys an item" : "returns to an item";
  byId("table-about").textContent = `Chance, in percent, that a user ${deed} next.`;
  fill("heat", [h("table", {}, h("caption", {}, "Down: steps since the user opened it. Across: how often."), head, rows)]);
}

export async function showExperiments() {
  const variants = (await call("v1/experiments")).variants.filter((variant) => variant.users > 0);
  const clickRate = ({ clicks, shown }) => clicks / (shown || 1);
  const group = (title, measure) => {
    const rows = variants.map(measure);
    const widest = 1.04 * Math.max(...rows.map((row) => row.high), 1e-9);
    const place = (share) => `${((100 * share) / widest).toFixed(1)}%`;
    const bar = ({ rate, low, high, note }, index) =>
      h(
        `div.variant.${TONES[index % TONES.length]}`,
        {},
        h("p", {}, h("span.clip", {}, variants[index].variant), h("span.muted.clip", {}, note), h("b", {}, percent(rate))),
        h("div.track", { "--from": place(low), "--to": place(high), "--at": place(rate) }, h("i"), h("b")),
      );
    return h("div.measure", {}, h("h3", {}, title), rows.map(bar));
  };
  const groups = [
    group("Clicks for each list shown", (one) => ({
      rate: clickRate(one), low: 0, high: clickRate(one), note: `${count(one.clicks)} on ${count(one.shown)}`,
    })),
    group("Users who clicked, 95% interval", (one) => ({
      ...one, note: `${percent(one.low)} to ${percent(one.high)} of ${count(one.users)}`,
    })),
  ];
  fill("variants", variants.length ? groups : [], "Nothing yet.");
}
