// The probability table and the A/B results.

import { call } from "./api.js";
import { count, counted, fill, h, percent } from "./dom.js";

const TONES = ["accent", "warm", "good", "bad"];

export async function showTable() {
  const { recency, frequency, probability, pairs } = await call("v1/table");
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
  fill("heat", [h("table", {}, h("caption", {}, "Down: how long ago. Across: how often."), head, rows)]);
}

export async function showExperiments() {
  const variants = (await call("v1/experiments")).variants.filter((variant) => variant.users > 0);
  const widest = Math.min(1, 1.1 * Math.max(...variants.map((variant) => variant.high), 1e-9));
  const place = (share) => `${((100 * share) / widest).toFixed(1)}%`;
  const row = ({ variant, users, rate, low, high, shown, clicks }, index) =>
    h(
      `div.variant.${TONES[index % TONES.length]}`,
      {},
      h("p", {}, h("span.clip", {}, variant), h("span", {}, percent(rate))),
      h("div.track", { "--from": place(low), "--to": place(high), "--at": place(rate) }, h("i"), h("b")),
      h("p.muted", {}, h("span", {}, counted(users, "user")), h("span", {}, `${percent(low)} to ${percent(high)}`)),
      h("p.muted", {}, `${counted(clicks, "click")} on ${count(shown)} shown`),
    );
  fill("variants", variants.map(row), "Results appear once impressions and clicks name their list.");
}
