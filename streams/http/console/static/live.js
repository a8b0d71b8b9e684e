// The figures at the top and the rejects at the bottom.

import { areaChart } from "./charts.js";
import { byId, count, counted, fill, h, percent } from "./dom.js";

const RECENT_SECONDS = 5;

function figure(title, value, note, tone = "accent", series = null) {
  const words = h("div", {}, h("h3", {}, title), h("strong", {}, value), h("p.muted", {}, note));
  return h(`div.card.figure.${tone}`, {}, words, series && areaChart(series, `${title}, the last two minutes`));
}

function showFigures({ seconds, totals, users, items, coverage, lag }) {
  const recent = seconds.slice(-RECENT_SECONDS);
  const rate = (name) => recent.reduce((sum, second) => sum + second[name], 0) / (recent.length || 1);
  const waits = recent.map((second) => second.latency_ms).filter((wait) => wait !== null);
  const slowest = Math.max(...waits);
  const wait = !waits.length ? "–" : slowest < 1e4 ? `${count(slowest)} ms` : `${count(slowest / 1000)} s`;
  const hitRate = totals.chances ? percent((totals.hits ?? 0) / totals.chances) : "–";
  const waitNote = lag ? `${counted(lag, "record")} waiting` : `slowest in ${RECENT_SECONDS} s`;
  fill("figures", [
    figure("Events a second", count(rate("events")), `${count(rate("lists"))} lists a second`, "accent",
      seconds.map((second) => second.events)),
    figure("Event to list", wait, waitNote, "good", seconds.map((second) => second.latency_ms ?? 0)),
    figure("Hit rate", hitRate, "next item was in the list"),
    figure("Users", count(users), `${counted(totals.events ?? 0, "event")} since start`),
    figure("Items", count(items), `${percent(coverage)} in lists`),
  ]);
}

function rejectRow({ time, cause, detail, topic, partition, offset }) {
  const place = topic ? `${topic}, partition ${partition}, offset ${offset}` : "HTTP";
  return h(
    "li.reject",
    {},
    h("span.muted", {}, new Date(time).toLocaleTimeString()),
    h("span.pill.bad", {}, cause),
    h("span", {}, detail),
    h("span.muted", {}, place),
  );
}

export function showStatus(status) {
  byId("about").textContent = `${status.name} · ${status.mode}`;
  showFigures(status);
  const ignored = status.ignored.map(([name, times]) => `${name} (${count(times)})`).join(", ");
  byId("ignored").textContent = ignored && `Ignored: ${ignored}`;
  fill("reject-rows", status.rejects.map(rejectRow), "None since this process started.");
}
