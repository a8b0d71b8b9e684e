// A user's history, and a list with its reasons.

import { h } from "./dom.js";
import { ago } from "./format.js";
import { describe, itemRow, titleOf } from "./items.js";
import { rows } from "./page.js";

const REASONS = {
  viewed_together: ["accent", "With"],
  bought_together: ["accent", "With"],
  similar_taste: ["accent", "Near"],
  seen_before: ["plain"],
  available: ["plain"],
  exploring: ["warm"],
  pinned: ["warm"],
};

export const describeRows = (...lists) => describe(lists.flat().flatMap((row) => [row.item, row.because]));
export const latestFirst = (profile) => (profile?.history ?? []).toSorted((first, second) => second.last - first.last);

function entryRow({ item, reason, because }, index) {
  const [tone, link = "Because of"] = REASONS[reason] ?? ["good"];
  return itemRow(item, {
    before: h("span.rank.muted", {}, index + 1),
    note: because && `${link} ${titleOf(because)}`,
    after: h(`span.pill.${tone}`, {}, reason.replaceAll("_", " ")),
  });
}

export const listRows = (id, { items, error }, whenEmpty = "No item is eligible.") =>
  error ? h("p.empty.failed", {}, error) : rows(id, items.map(entryRow), whenEmpty);

const historyRow = ({ item, count, last }) =>
  itemRow(item, { after: h("span.muted", {}, `${count > 1 ? `${count}× · ` : ""}${ago(last)}`) });

export const historyRows = (history, whenEmpty) => rows("history", history.map(historyRow), whenEmpty);
