// A user's history beside their list and its reasons.

import { about, call } from "./api.js";
import { ago, byId, counted, fill, fillSliding, h, onSearch } from "./dom.js";
import { describe, itemRow, titleOf } from "./items.js";
import { visitor } from "./shop.js";

const ROWS = 10;
const TONES = {
  seen_before: "plain", available: "plain", exploring: "warm", pinned: "warm",
  viewed_together: "accent", bought_together: "accent", similar_taste: "accent",
};

let user = visitor();
let others = [];
const choose = (id) => dispatchEvent(new CustomEvent("choose-user", { detail: id }));

addEventListener("choose-user", (event) => (user = event.detail));
onSearch("find-user", choose);

function entryRow({ item, reason, because }, index) {
  return itemRow(
    item,
    h("span.rank.muted", {}, `${index + 1}`),
    h("span.why.muted.clip", {}, because ? `after ${titleOf(because)}` : ""),
    h(`span.pill.${TONES[reason] ?? "good"}`, {}, reason.replaceAll("_", " ")),
  );
}

function historyRow({ item, count, last }) {
  return itemRow(item, null, h("span.end.muted", {}, `${count > 1 ? `${count}× · ` : ""}${ago(last)}`));
}

/** Offers a few active users. They stay put, so that a button does not change under the pointer. */
export function offerUsers(recent) {
  if (others.length < 3) others = recent.filter((id) => id !== visitor()).slice(0, 3);
}

export async function showUser() {
  const asked = user;
  const { profile, list } = await call(about("console/users/-", asked));
  const history = (profile?.history ?? []).toSorted((first, second) => second.last - first.last).slice(0, ROWS);
  const entries = list.items.slice(0, ROWS);
  await describe([...history, ...entries].flatMap((row) => [row.item, row.because]));
  if (asked !== user) return;

  const isVisitor = user === visitor();
  const button = (id, label) =>
    h("button.clip", { onclick: () => choose(id), "aria-pressed": id === user, title: id }, label);
  byId("user-title").textContent = isVisitor ? "Your list" : user;
  byId("user-about").textContent = profile
    ? `${counted(profile.events, "event")} · variant ${list.variant}`
    : "No events yet, so this is the fallback list.";
  fill("user-choices", [button(visitor(), "You"), ...others.map((id) => button(id, id))]);
  fillSliding("history", history.map(historyRow), isVisitor ? "Click an item in the shop." : "Nothing yet.");
  fillSliding("list", entries.map(entryRow), "No item is eligible yet.");
}
