// Any user's history beside their list. The id stays out of the address, and so out of the browser's history.

import { about, call, orError } from "../parts/api.js";
import { input } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { count, counted } from "../parts/format.js";
import { describeRows, historyRows, latestFirst, listRows } from "../parts/lists.js";
import { card, change, empty } from "../parts/page.js";

const PAGE = 50;
let typed = "";
let wanted = null;
let shown = PAGE;
let offered = [];

function choose(text) {
  [wanted, shown] = [text.trim() ? text : null, PAGE];
}

/** Spaces around a pasted id are dropped, unless a user has them too. */
export async function findUser(text) {
  const exact = await call(about("console/users/-", text));
  if (exact || text === text.trim()) return [text, exact];
  return [text.trim(), await call(about("console/users/-", text.trim()))];
}

export async function users(status) {
  // They stay put, so that a button does not change under the pointer.
  if (offered.length < 3) offered = status.recent_users.slice(0, 3);
  const [user, profile] = wanted ? await findUser(wanted) : [];
  const list = user && (await orError(call(about("v1/users/-/recommendations", user))));
  const history = latestFirst(profile);
  await describeRows(history.slice(0, shown), list?.items ?? []);

  const offer = (id) => h("button.clip", { onclick: change(() => choose(id)), "aria-pressed": `${id === user}` }, id);
  const box = input(typed, (text) => (typed = text), { "aria-label": "Find a user", placeholder: "Find a user by id" });
  const actions = [offered.map(offer), h("form", { onsubmit: change(() => choose(typed)) }, box)];
  if (!user) return card("user", "Users", null, actions, empty("Enter an id, or choose someone who was active just now."));
  const more = history.length > shown && h("button", { onclick: change(() => (shown += 4 * PAGE)) }, `Show more of ${count(history.length)}`);
  return card(
    "user", user,
    profile ? `${counted(profile.events, "event")} · variant ${list.variant}` : "No such user is known, so this is what a newcomer gets.",
    actions,
    h(
      "div.beside",
      {},
      h("div", {}, h("h3", {}, "History"), historyRows(history.slice(0, shown), "Nothing yet."), more),
      h("div", {}, h("h3", {}, "Recommended, and why"), listRows("list", list)),
    ),
  );
}
