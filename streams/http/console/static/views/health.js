// The workers, what they rejected, and the probability table.

import { recent } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { ago, count, counted, percent } from "../parts/format.js";
import { card, empty, table } from "../parts/page.js";

const FEWEST_CASES = 20;

function workersCard({ workers }) {
  const line = ({ url, trouble, answers, started, users, lag }) => [
    url || "This one",
    trouble ? h("span.failed", {}, trouble) : h("span.pill.good", {}, "Working"),
    ...(answers ? [count(users), count(lag), ago(started)] : ["–", "–", "–"]),
  ];
  const links = [h("a", { href: "metrics" }, "Metrics"), h("a", { href: "openapi.json" }, "OpenAPI")];
  const columns = ["Worker", "State", "Users", "Records waiting", "Started"];
  const note = "The console's figures are the sum of those that answer.";
  return card("workers", "Workers", note, links, table("worker-rows", columns, workers.map(line)));
}

function rejectRow({ time, cause, detail, topic, partition, offset }) {
  return h(
    "li.reject",
    {},
    h("span.muted", {}, new Date(time).toLocaleTimeString()),
    h("span.pill.bad", {}, cause),
    h("span", {}, detail),
    h("span.muted", {}, topic ? `${topic}, partition ${partition}, offset ${offset}` : "HTTP"),
  );
}

function rejectsCard({ causes, rejects, ignored }) {
  const names = ignored.map(([name, times]) => `${name} (${count(times)})`).join(", ");
  return card(
    "rejects", "Rejects", "Since each worker started.", null,
    causes.length ? table("causes", ["Cause", "Records"], causes.map(([cause, times]) => [cause, count(times)])) : empty("None."),
    names && h("p.muted", { id: "ignored" }, `Ignored by name in the last hour: ${names}`),
    rejects.length > 0 && [h("h3", {}, "The latest"), h("ol", { id: "reject-rows", tabindex: 0 }, rejects.map(rejectRow))],
  );
}

function tableCard({ choice, fitted, recency, frequency, probability, pairs }) {
  const isMeasured = (row, column) => fitted && pairs[row][column] >= FEWEST_CASES;
  const highest = Math.max(...probability.flatMap((chances, row) => chances.filter((_, column) => isMeasured(row, column))), 1e-9);
  const cell = (chance, row, column) => {
    const cases = counted(Math.round(pairs[row][column]), "case");
    if (!isMeasured(row, column)) return h("td.unmeasured", { title: `Not measured: ${cases}` }, "–");
    // The root keeps the many small chances apart.
    const properties = { "--heat": `${Math.round(50 * Math.sqrt(chance / highest))}%`, title: `${percent(chance)}, from ${cases}` };
    return h("td", properties, (100 * chance).toFixed(chance < 0.0995 ? 1 : 0));
  };
  const lines = probability.map((chances, row) =>
    h("tr", {}, h("th", { scope: "row" }, `${recency[row]}`), chances.map((chance, column) => cell(chance, row, column))),
  );
  const head = h("tr", {}, h("td.corner"), frequency.map((label) => h("th", { scope: "col" }, `${label}`)));
  const caption = `Down: steps since the user opened it. Across: how often. A dash is not measured yet.`;
  const note = `Chance, in percent, that a user ${choice === "purchase" ? "buys an item" : "returns to an item"} next.`;
  return card("table", "Recency and frequency", note, null, h("table", { id: "heat" }, h("caption", {}, caption), head, lines));
}

export const health = async (status) => [workersCard(status), rejectsCard(status), tableCard(await recent("v1/table", 5000))];
