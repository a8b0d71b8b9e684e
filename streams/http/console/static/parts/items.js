// How an item looks wherever it appears: its title, and its picture or a pattern in its category's colours.

import { call } from "./api.js";
import { h } from "./dom.js";
import { money } from "./format.js";

const FRESH_MS = 60_000;
const MOST_KEPT = 10_000;
const MOST_ASKED = 200;
const HUES = [275, 160, 45, 235, 5, 85, 320, 195];
const SHAPES = [
  "M0-10A10 10 0 1 1 0 10A10 10 0 1 1 0-10",
  "M-10 10V-10A20 20 0 0 1 10 10Z",
  "M-10 10V0A10 10 0 0 1 10 0V10Z",
  "M-10-10H10L-10 10Z",
  "M-10 10A20 20 0 0 1 10-10A20 20 0 0 1-10 10",
  "M-10 0A10 10 0 0 1 10 0ZM-10 10A10 10 0 0 1 10 10Z",
];
const entries = new Map();
const hues = new Map();
const brokenPictures = new Set();
let site;

/** Where a picture with a relative address is. */
export const setSite = (origin) => (site = origin ?? undefined);

/** Fetches the catalog entries that are missing or old. */
export async function describe(ids) {
  if (entries.size > MOST_KEPT) entries.clear();
  const isFresh = (id) => Date.now() - entries.get(id)?.fetched < FRESH_MS;
  const wanted = [...new Set(ids)].filter((id) => id && !isFresh(id));
  for (let start = 0; start < wanted.length; start += MOST_ASKED) await lookUp(wanted.slice(start, start + MOST_ASKED));
}

/** All that is known of these items now, with null for an unknown one. */
export async function lookUp(ids) {
  const found = await call("console/items", ids);
  ids.forEach((id, index) => entries.set(id, { ...found[index]?.catalog, fetched: Date.now() }));
  return found;
}

export const titleOf = (id) => entries.get(id)?.title || id;
const categoryOf = (id) => entries.get(id)?.categories?.[0] ?? "";
export const departmentOf = (id) => categoryOf(id).split(" > ")[0];
export const isWithdrawn = (id) => entries.get(id)?.available === false;

export function noteOf(id) {
  const { price, currency = "" } = entries.get(id)?.attributes ?? {};
  const cost = typeof price === "number" ? `${money(price)} ${currency}`.trim() : price;
  return [cost, categoryOf(id).split(" > ").at(-1)].filter(Boolean).join(" · ");
}

export function webAddress(text) {
  const url = typeof text === "string" && text && URL.canParse(text, site) && new URL(text, site);
  return url && /^https?:$/.test(url.protocol) ? url.href : null;
}

function hash(text) {
  let value = 2166136261;
  for (const letter of text) value = Math.imul(value ^ letter.codePointAt(0), 16777619);
  return Math.imul(value ^ (value >>> 15), 2246822507) >>> 8;
}

function hueOf(id) {
  const category = departmentOf(id);
  if (!category) return HUES[hash(id) % HUES.length];
  if (!hues.has(category)) hues.set(category, HUES[hues.size % HUES.length]);
  return hues.get(category);
}

function artOf(id, tiles) {
  const hue = hueOf(id);
  const colours = [`oklch(0.62 0.15 ${hue})`, `oklch(0.78 0.12 ${hue + 14})`, `oklch(0.46 0.11 ${hue - 10})`];
  const shapes = Array.from({ length: tiles }, (_, tile) => {
    const chance = hash(`${tile} ${id}`);
    return h("path", {
      d: SHAPES[chance % SHAPES.length],
      fill: colours[tile % colours.length],
      transform: `translate(${21 * (tile - (tiles - 1) / 2)}) rotate(${90 * ((chance >> 8) % 4)})`,
    });
  });
  const width = 21 * tiles + 11 * Math.sqrt(tiles);
  const ground = h("rect", { x: -200, y: -200, width: 400, height: 400, fill: `oklch(0.94 0.04 ${hue})` });
  return h("svg.picture", { viewBox: `${-width / 2} -16 ${width} 32`, "aria-hidden": true }, ground, shapes);
}

export function pictureOf(id, tiles = 1) {
  const src = webAddress([entries.get(id)?.attributes?.image].flat()[0]);
  if (!src || brokenPictures.has(src)) return artOf(id, tiles);
  return h("img.picture", { loading: "lazy", alt: "", src, onerror: () => brokenPictures.add(src) });
}

/** A row that leads to the item's page. */
export function itemRow(id, { before, note, after, isCurrent } = {}) {
  const words = h("span.words", {}, h("span.name", {}, titleOf(id)), note && h("span.muted", {}, note));
  const link = { href: `#products?item=${encodeURIComponent(id)}`, title: id, "aria-current": isCurrent };
  return h("li", { "data-key": id }, h("a.row", link, before, pictureOf(id), words, after));
}
