// Clicks and revenue by placement, over time.

import { recent } from "../parts/api.js";
import { barChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { count, moment, money } from "../parts/format.js";
import { card, choice, empty, table } from "../parts/page.js";

const HOUR = 3_600_000;
const PERIODS = { "The last two days": ["hour", 2], "The last 14 days": ["day", 14], "The last 90 days": ["day", 90] };
let period = "The last two days";

const nameOf = (placement) => (placement === "default" ? "No placement" : placement);

export async function results() {
  const [by, days] = PERIODS[period];
  const { placements } = await recent(`v1/placements?by=${by}&days=${days}`, 3000);
  const step = by === "hour" ? HOUR : 24 * HOUR;
  const times = Array.from({ length: (days * 24 * HOUR) / step }, (_, back) => (Math.floor(Date.now() / step) - back) * step).reverse();
  const label = by === "hour" ? moment : (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

  function chart(series, name, title, format, tone) {
    const known = new Map(series.map((point) => [point.time, point[name]]));
    const values = times.map((time) => known.get(time) ?? 0);
    return h(
      `div.curve.${tone}`,
      {},
      h("h3", {}, `${title}, by the ${by}`, h("b", {}, `up to ${format(Math.max(...values))}`)),
      barChart(values, times.map((time, index) => `${label(time)}: ${format(values[index])}`), `${title}, ${period.toLowerCase()}`),
      h("div.axis", {}, h("span", {}, label(times[0])), h("span", {}, label(times.at(-1)))),
    );
  }

  const line = ({ placement, shown, clicks, purchases, revenue }) =>
    [nameOf(placement), shown ? count(shown) : "Not reported", count(clicks), count(purchases), money(revenue)];
  const charts = ({ placement, series }) =>
    card(`placement-${placement}`, nameOf(placement), null, null,
      h("div.beside.even", {}, chart(series, "clicks", "Clicks", count, "accent"), chart(series, "revenue", "Revenue", money, "good")));
  return [
    card(
      "totals", "Results by placement", "Revenue is that of items bought after a click in a list, less returns. An experiment shows how much of it is extra.",
      choice(Object.keys(PERIODS), period, (name) => (period = name), { "aria-label": "Period" }),
      placements.length
        ? table("placement-rows", ["Placement", "Shown", "Clicks", "Purchases", "Revenue"], placements.map(line))
        : empty("Nothing yet. This counts the impressions and clicks that name their list."),
    ),
    placements.map(charts),
  ];
}
