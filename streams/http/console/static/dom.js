// Builds elements. Strings only ever become text nodes or attribute values, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "g"]);

export const byId = (id) => document.getElementById(id);

/** `tag` may carry classes, as in "p.muted". Properties are attributes, `on...` listeners or `--variables`. */
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value);
  }
  element.append(...children.flat().filter((child) => child != null));
  return element;
}

/** Replaces an element's children. Unchanged ones stay, so that a refresh takes no focus or click away. */
export function fill(id, children, whenEmpty = "") {
  const parent = byId(id);
  const wanted = children.length || !whenEmpty ? children : [h("p.empty", {}, whenEmpty)];
  wanted.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > wanted.length) parent.lastChild.remove();
}

/** Like `fill`, and each child slides from where its `data-key` was. */
export function fillSliding(id, children, whenEmpty) {
  const rows = () => [...byId(id).querySelectorAll("[data-key]")];
  const before = new Map(rows().map((row) => [row.dataset.key, row.offsetTop]));
  fill(id, children, whenEmpty);
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of rows()) {
    const shift = before.get(row.dataset.key) - row.offsetTop;
    if (shift === 0) continue;
    const from = Number.isNaN(shift) ? { opacity: 0, translate: "24px 0" } : { translate: `0 ${shift}px` };
    row.animate([from, {}], { duration: 350, easing: "ease-out" });
  }
}

export function onSearch(id, choose) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    choose(event.target.elements.wanted.value);
    event.target.reset();
  });
}

export const count = (value) =>
  value.toLocaleString("en", value < 1e5 ? { maximumFractionDigits: value < 10 ? 1 : 0 } : { notation: "compact" });
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function ago(time) {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit}` : "now";
}
