// An item's neighbours, and what is believed about its two rates.

import { about, call } from "./api.js";
import { areaChart, betaDensity } from "./charts.js";
import { byId, count, fill, h, onSearch, percent } from "./dom.js";
import { describe, itemRow, titleOf } from "./items.js";

const STEPS = [["opened", "Opened when shown", "accent"], ["acted", "Acted on when opened", "warm"]];

let chosen = null;

addEventListener("choose-item", (event) => (chosen = event.detail));
onSearch("find-item", (id) => dispatchEvent(new CustomEvent("choose-item", { detail: id })));

function curve(title, tone, { alpha, beta, trials, successes }) {
  const { mean, end, heights } = betaDensity(alpha, beta);
  const axis = ["0%", `${count(successes)} of ${count(trials)}`, percent(end)];
  return h(
    `div.curve.${tone}`,
    {},
    h("h3", {}, title, h("b", {}, percent(mean))),
    areaChart(heights, `Beta density around ${percent(mean)}`),
    h("div.axis", {}, axis.map((text) => h("span", {}, text))),
  );
}

export async function showItem() {
  const asked = (chosen ??= document.querySelector("#shelf [data-key]")?.dataset.key);
  if (!asked) return;
  const [item] = await call("console/items", [asked]);
  const neighbours = item ? (await call(`${about("v1/items/-/similar", asked)}&n=6`)).items : [];
  await describe([asked, ...neighbours.map((entry) => entry.item)]);
  if (asked !== chosen) return;

  const counts = Object.entries(item?.counts ?? {}).map(([kind, times]) => `${kind} ${count(times)}`);
  byId("item-title").textContent = titleOf(asked);
  byId("item-about").textContent = item ? counts.join(" · ") || "No events yet." : "No such item is known.";
  fill("neighbours", neighbours.map((entry) => itemRow(entry.item)), "None yet.");
  fill("curves", item ? STEPS.map(([step, title, tone]) => curve(title, tone, item.beta[step])) : []);
}
