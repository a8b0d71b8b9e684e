// What every page is made of: cards, fields, and actions whose errors stay until they are dismissed.

import { forgetAnswers, Refusal } from "./api.js";
import { byId, fill, h } from "./dom.js";

const MOST_NOTICES = 4;
const dismissed = new Set();
let notices = [];

export let refresh;
export const onRefresh = (step) => (refresh = step);

function showNotices() {
  const dismiss = (text) => () => {
    dismissed.add(text);
    notices = notices.filter((one) => one !== text);
    showNotices();
  };
  const notice = (text) => h("p.notice", { "data-key": text }, h("span", {}, text), h("button", { onclick: dismiss(text) }, "Dismiss"));
  fill(byId("notices"), notices.map(notice));
}

export function notify(text) {
  if (notices.includes(text) || dismissed.has(text)) return;
  notices = [...notices, text].slice(-MOST_NOTICES);
  showNotices();
}

/** A listener that changes what the page shows. */
export const change = (step) => (event) => {
  event.preventDefault();
  step(event.target);
  refresh();
};

let isActing = false;

/** A listener that changes something in the service. A double click does it once. */
export const act = (step) => async (event) => {
  event.preventDefault();
  if (isActing) return;
  isActing = true;
  dismissed.clear();
  try {
    await step();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notify(error.message);
  } finally {
    isActing = false;
  }
  forgetAnswers();
  await refresh();
};

export function card(id, title, note, actions, ...content) {
  const words = h("div", {}, h("h2", { id: `${id}-title` }, title), note && h("p.muted", { id: `${id}-about` }, note));
  const heading = h("div.heading", {}, words, actions && h("div.actions", {}, actions));
  return h("section.card", { id, "aria-labelledby": `${id}-title` }, heading, content);
}

export const empty = (text) => h("p.empty", {}, text);
export const rows = (id, children, whenEmpty) => (children.length ? h("ol.rows", { id }, children) : empty(whenEmpty));
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

/** `options` are values, or pairs of a value and its label. */
export function choice(options, value, choose, more = {}) {
  const option = (one) => h("option", { value: [one].flat()[0] }, [one].flat().at(-1));
  return h("select", { value, onchange: change((select) => choose(select.value)), ...more }, options.map(option));
}

export function table(id, columns, lines) {
  const head = h("thead", {}, h("tr", {}, columns.map((text) => h("th", { scope: "col" }, text))));
  const cell = (content, index) => h("td", { "data-label": columns[index + 1] }, content);
  const line = ([first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map(cell));
  return h("div.scrolls", { tabindex: 0 }, h("table.plain", { id }, head, h("tbody", {}, lines.map(line))));
}
