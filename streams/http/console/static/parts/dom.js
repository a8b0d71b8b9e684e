// Builds elements. Strings only ever become text nodes or attribute values, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "g", "title"]);
const LISTENERS = ["onclick", "oninput", "onchange", "onsubmit", "onerror"];

export const byId = (id) => document.getElementById(id);

/** `tag` may carry classes, as in "p.muted". Properties are attributes, listeners, `value` or `--variables`. */
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  for (const [key, value] of Object.entries(properties)) {
    if (value == null || value === false) continue;
    if (key === "value" || LISTENERS.includes(key)) element[key] = value;
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value);
  }
  return element;
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.id ?? ""}`;

function update(old, wanted) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of LISTENERS) old[name] = wanted[name];
  const { value, checked } = wanted;
  merge(old, [...wanted.childNodes]);
  if (old.matches("input, select, textarea") && old !== document.activeElement) {
    if (old.value !== value) old.value = value;
    if (old.type === "checkbox") old.checked = checked;
  }
}

function merge(parent, children) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const kept = children.map((wanted) => {
    const old = spare.get(keyOf(wanted))?.shift();
    if (old) update(old, wanted);
    return old ?? wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  kept.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

/**
 * Makes an element's children like these by changing the ones that it has, matched by `data-key` or id.
 * So a refresh takes no focus, typing, scrolling or click away. Rows of an ordered list slide to their places.
 */
export function fill(parent, children) {
  const focused = document.activeElement;
  const itsList = parent.contains(focused) && focused.closest("ol");
  const rows = matchMedia("(prefers-reduced-motion: reduce)").matches ? [] : [...parent.querySelectorAll("ol.rows > li")];
  const tops = rows.map((row) => row.offsetTop);
  merge(parent, children);
  if (document.activeElement !== focused) {
    (focused.isConnected ? focused : itsList && itsList.querySelector("a, button"))?.focus?.({ preventScroll: true });
  }
  rows.forEach((row, index) => {
    const shift = row.isConnected ? tops[index] - row.offsetTop : 0;
    if (shift) row.animate([{ translate: `0 ${shift}px` }, {}], { duration: 350, easing: "ease-out" });
  });
}
