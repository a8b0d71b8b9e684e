// Edits the rules beside a preview of what they would do, publishes them, and rolls them back.

import { call, orError, recent } from "../parts/api.js";
import { input, ProductPicker } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { BASE, canonical, discard, drafted, edit, edited, justPublished, newest, scopeOf } from "../parts/draft.js";
import { moment } from "../parts/format.js";
import { titleOf } from "../parts/items.js";
import { describeRows, listRows } from "../parts/lists.js";
import { act, card, change, choice, field } from "../parts/page.js";
import { testUser } from "./overview.js";
import { prepareForm, ruleForm } from "./rule-form.js";
import { findUser } from "./users.js";

const SOURCES = { settings: "from the settings", put: "published", rollback: "rolled back" };
const contextPicker = new ProductPicker();
const trial = { user: "", variant: "", context: [] };
let scope = BASE;
let newName = "";
let pages = 1;
let hasChanges = false;

addEventListener("beforeunload", (event) => hasChanges && event.preventDefault());

const nameOf = (one) => (one === BASE ? "All lists" : one);

function publishCard(book, { draft, changed, clashing }) {
  const publish = act(async () => {
    justPublished(await call("v1/rules", drafted(book).draft, "PUT"));
    discard();
  });
  const note = clashing.length
    ? h("span.failed", {}, `Someone else has changed ${clashing.map(nameOf).join(", ")} meanwhile. Discard yours to see theirs.`)
    : changed.length ? `Not published yet: ${changed.map(nameOf).join(", ")}.` : "This is what shoppers get.";
  const actions = [
    h("button", { disabled: !changed.length, onclick: change(discard) }, "Discard"),
    h("button.primary", { disabled: !changed.length || clashing.length > 0, onclick: publish }, "Publish"),
  ];
  const open = (one) => h("button.clip", { "data-key": one, "aria-pressed": `${one === scope}`, onclick: change(() => (scope = one)) }, nameOf(one));
  const add = change(() => {
    [scope, newName] = [newName.trim(), ""];
    edit(book, scope, () => {});
  });
  const name = input(newName, (text) => (newName = text), {
    "aria-label": "New placement", placeholder: "New placement", required: true,
    pattern: "\\s*[A-Za-z0-9][\\w.\\-]*\\s*", title: "Letters, digits, dots, dashes and underscores",
  });
  const scopes = h("div.actions", {}, [BASE, ...Object.keys(draft.placements)].map(open), h("form.actions", { onsubmit: add }, name, h("button", {}, "Add")));
  return card("publish", `Rules, version ${book.version}`, note, actions, scopes);
}

function formCard(book) {
  const shown = scope;
  const remove = shown !== BASE && h("button", { onclick: change(() => edit(book, shown)) }, "Remove this placement");
  const note = shown === BASE ? "These hold in every placement." : "Boosts and limits add to those of all lists. The rest, pins too, replaces them.";
  const form = ruleForm(edited(book, shown), (step) => edit(book, shown, step), shown === BASE ? "Default" : "As all lists");
  return card("form", nameOf(shown), note, remove, h("div", { "data-key": shown }, form));
}

function previewCard(book, list, user, profile) {
  const variants = Object.keys(book.variants);
  const drop = (id) => change(() => (trial.context = trial.context.filter((one) => one !== id)));
  const note = `${profile ? `What ${user}` : "What a newcomer"} would get${trial.user.trim() && !profile ? ", as no such user is known" : ""}.`;
  return card(
    "preview", "Preview", note, null,
    h(
      "div.fields",
      {},
      field("User", input(trial.user, (text) => (trial.user = text), { placeholder: "The test user" })),
      variants.length > 0 && field("Variant", choice([["", "Their own"], ...variants], trial.variant, (name) => (trial.variant = name))),
    ),
    contextPicker.show("On the page, or in the cart", (id) => (trial.context = [...new Set([...trial.context, id])])),
    h("div.actions", {}, trial.context.map((id) => h("button.clip", { onclick: drop(id), "aria-label": `Remove ${titleOf(id)}` }, `× ${titleOf(id)}`))),
    listRows("list", list),
  );
}

function difference(after, before) {
  if (!before) return "";
  const scopes = new Set([BASE, ...Object.keys(after.placements), ...Object.keys(before.placements)]);
  const parts = [...scopes].flatMap((one) => {
    const [now, then] = [scopeOf(after, one), scopeOf(before, one)];
    if (!now || !then) return `${one} ${now ? "added" : "removed"}`;
    const names = Object.keys({ ...now, ...then }).filter((name) => canonical(now[name]) !== canonical(then[name]));
    return names.length ? `${nameOf(one)}: ${names.join(", ")}` : [];
  });
  return [...parts, ...(canonical(after.variants) === canonical(before.variants) ? [] : ["the experiment"])].join("; ");
}

function historyCard(book, versions) {
  const rollBack = (old) =>
    act(async () => {
      const warning = canonical(old.variants) === canonical(book.variants) ? "" : " That also changes which experiment runs.";
      if (!confirm(`Publish the rules of version ${old.version} again?${warning}`)) return;
      justPublished(await call("v1/rules/rollback", { version: book.version, to: old.version }));
      discard();
    });
  const row = (one, index) =>
    h(
      "li.version",
      { "data-key": one.version },
      h("b", {}, `Version ${one.version}`),
      h("span.muted", {}, [`${moment(one.time)}, ${SOURCES[one.source]}`, difference(one, versions[index + 1])].filter(Boolean).join(" · ")),
      one.version === book.version
        ? h("span.pill.good", {}, "In force")
        : h("button", { onclick: rollBack(one), "aria-label": `Roll back to version ${one.version}` }, "Roll back"),
    );
  const older = versions.at(-1)?.version > 1 && h("button", { onclick: change(() => (pages += 1)) }, "Older versions");
  return card("versions", "History", null, null, h("ol", {}, versions.map(row)), older);
}

async function history() {
  const versions = [];
  for (let page = 0; page < pages && (!page || versions.length); page++) {
    versions.push(...(await recent(`v1/rules/history${page ? `?before=${versions.at(-1).version}` : ""}`, 900)).versions);
  }
  return versions;
}

export async function rules() {
  const book = newest(await call("v1/rules"));
  const [versions, [user, profile]] = await Promise.all([history(), findUser(trial.user.trim() ? trial.user : testUser())]);
  if (!edited(book, scope)) scope = BASE;
  if (!Object.hasOwn(book.variants, trial.variant)) trial.variant = "";
  const query = { placement: scope || undefined, context: trial.context };
  const asked = { rules: drafted(book).draft, user, variant: trial.variant || undefined, query };
  const [list] = await Promise.all([orError(recent("v1/rules/preview", 3000, asked)), prepareForm(edited(book, scope)), contextPicker.search()]);
  await describeRows(list.items);

  // The user may have gone on meanwhile.
  if (!edited(book, scope)) scope = BASE;
  const state = drafted(book);
  hasChanges = state.changed.length > 0;
  return [publishCard(book, state), formCard(book), previewCard(book, list, user, profile), historyCard(book, versions)];
}
