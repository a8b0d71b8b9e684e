// How an item looks wherever it appears: its title, and a pattern in its category's colours.

import { call } from "./api.js";
import { h } from "./dom.js";

const FRESH_MS = 60_000;
const MOST_KEPT = 2000;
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

/** Fetches the catalog entries that are missing or old. */
export async function describe(ids) {
  if (entries.size > MOST_KEPT) entries.clear();
  const isFresh = (id) => Date.now() - entries.get(id)?.fetched < FRESH_MS;
  const wanted = [...new Set(ids)].filter((id) => id && !isFresh(id)).slice(0, 200);
  if (!wanted.length) return;
  const found = await call("console/items", wanted);
  wanted.forEach((id, index) => entries.set(id, { ...found[index]?.catalog, fetched: Date.now() }));
}

export const titleOf = (id) => entries.get(id)?.title || id;
export const categoryOf = (id) => entries.get(id)?.categories?.[0] ?? "";
export const priceOf = (id) => entries.get(id)?.attributes?.price;

function hash(text) {
  let value = 2166136261;
  for (const letter of text) value = Math.imul(value ^ letter.codePointAt(0), 16777619);
  return Math.imul(value ^ (value >>> 15), 2246822507) >>> 8;
}

function hueOf(id) {
  const category = categoryOf(id);
  if (!category) return HUES[hash(id) % HUES.length];
  if (!hues.has(category)) hues.set(category, HUES[hues.size % HUES.length]);
  return hues.get(category);
}

export function artOf(id, tiles = 1) {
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
  return h("svg", { viewBox: `${-width / 2} -16 ${width} 32`, "aria-hidden": true }, ground, shapes);
}

/** A row that opens the item's panel. */
export function itemRow(id, before, ...after) {
  const open = () => dispatchEvent(new CustomEvent("choose-item", { detail: id }));
  const name = h("span.name.clip", {}, titleOf(id));
  return h("li", { "data-key": id }, h("button.row", { onclick: open, title: id }, before, artOf(id), name, after));
}
