// Clickwise in a visitor's browser: reports what they do, and draws lists. See docs/browser.md.
(() => {
  "use strict";
  if (window.clickwise?.loaded) return;

  const script = document.currentScript;
  const options = script.dataset;
  const TIMEOUT_MS = 10_000, SEEN_MS = 1000, MAX_AGE_MS = 3_600_000, BATCH = 20, MOST_WAITING = 200;
  const VISITOR = "clickwise.visitor", OUTBOX = "clickwise.outbox";

  let consent = { granted: true, denied: false }[options.consent];
  let user = options.user || null;
  let outbox = [];

  const warn = (error) => console.warn("Clickwise:", error?.message ?? error);
  const guarded = (step) => async (...given) => {
    try {
      await step(...given);
    } catch (error) {
      warn(error);
    }
  };

  // Storage can be blocked or full. What is kept then lasts for this page.
  const memory = new Map();
  function recall(place, name) {
    try {
      return memory.has(name) ? memory.get(name) : JSON.parse(window[place].getItem(name));
    } catch {
      return null;
    }
  }
  function keep(place, name, value) {
    try {
      if (value === null) window[place].removeItem(name);
      else window[place].setItem(name, JSON.stringify(value));
      memory.delete(name);
    } catch {
      memory.set(name, value);
    }
  }

  // Calls

  async function call(route, message) {
    const answer = await fetch(new URL(route, script.src), {
      method: "POST",
      body: JSON.stringify({ key: options.key, ...message }),
      credentials: "omit",
      keepalive: route === "events",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const value = await answer.json().catch(() => ({}));
    if (answer.ok) return value;
    if (answer.status === 401 && message.user && message.user === user) user = null;
    if (answer.status === 401 && !message.user && message.visitor === visitor()) keep("localStorage", VISITOR, null);
    const wait = 1000 * answer.headers.get("Retry-After") || 0;
    throw Object.assign(new Error(value.error ?? `status ${answer.status}`), { status: answer.status, wait });
  }

  const visitor = () => recall("localStorage", VISITOR);
  const subject = (token) => String(JSON.parse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))).sub);
  let naming = null;

  async function tokens() {
    if (consent && !user && !visitor()) {
      const made = await (naming ??= call("visitor", {}).finally(() => (naming = null)));
      if (consent && !visitor()) keep("localStorage", VISITOR, made.visitor);
    }
    return consent ? { user, visitor: visitor() } : {};
  }

  // Events wait in the tab's storage until the service has them. Each has an id, so a repeat counts once.

  const save = () => consent && keep("sessionStorage", OUTBOX, outbox.length ? outbox : null);
  const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
  let sending = null, retry = 0, failures = 0;

  function record(kind, lines) {
    if (consent === false) return;
    const at = Date.now(), owner = user && subject(user);
    for (const line of lines) {
      outbox.push({ at, owner, event: { ...line, kind, id: line.id ?? newId() } });
    }
    outbox = outbox.slice(-MOST_WAITING);
    save();
    if (!retry) queueMicrotask(flush);
  }

  async function sendBatch() {
    let from = await tokens();
    const now = Date.now();
    if (!consent) return;
    // What someone did before they logged out is not the next person's.
    const isOurs = (owner) => !owner || owner === (from.user && subject(from.user));
    outbox = outbox.filter(({ at, owner }) => isOurs(owner) && now - at < MAX_AGE_MS);
    // A repeat counts once only under the same id, so what was done before a login goes as the visitor's.
    const earlier = from.user && from.visitor ? outbox.filter(({ owner }) => !owner) : [];
    if (earlier.length) from = { visitor: from.visitor };
    const batch = (earlier.length ? earlier : outbox).slice(0, BATCH);
    const events = batch.map(({ at, event }) => ({ ...event, age: Math.max(0, now - at) }));
    try {
      (await call("events", { ...from, events })).rejected.forEach((one) => warn(one.detail));
    } catch (error) {
      if (![400, 413].includes(error.status)) throw error;
      warn(error);
    }
    // The visitor has become the user. After a logout there must be a new one.
    if (from.user && from.visitor === visitor()) keep("localStorage", VISITOR, null);
    outbox = outbox.filter((one) => !batch.includes(one));
    save();
  }

  async function sendAll() {
    try {
      while (consent && (outbox.length || (user && visitor()))) await sendBatch();
      failures = 0;
    } catch (error) {
      warn(error);
      const pause = Math.max(error.wait ?? 0, Math.min(500 * 2 ** failures++, 60_000) * (1 + Math.random()));
      retry = setTimeout(flush, pause);
    }
  }

  function flush() {
    clearTimeout(retry);
    retry = 0;
    return (sending ??= sendAll().finally(() => (sending = null)));
  }

  // Lists

  const STYLE = `
    :where(.clickwise-head) { display: flex; gap: .5em; align-items: center; margin-bottom: .75em }
    :where(.clickwise-head h2) { flex: 1; margin: 0 }
    :where(.clickwise-head button) { flex: none; width: 44px; height: 44px; border: 1px solid; border-radius: 50%;
      background: none; color: inherit; font: 1.3em/1 sans-serif; cursor: pointer }
    :where(.clickwise-head button[aria-disabled=true]) { opacity: .3; cursor: default }
    :where(.clickwise-items) { position: relative; display: flex; gap: 1em; margin: 0; padding: 4px; overflow-x: auto;
      list-style: none; scroll-snap-type: x proximity; scroll-padding: 4px; scrollbar-width: thin; contain: inline-size }
    :where(.clickwise-item) { flex: 0 0 var(--clickwise-width, 11em); min-width: 0; scroll-snap-align: start }
    :where(.clickwise-item > *) { display: grid; gap: .3em; color: inherit; text-decoration: none; overflow-wrap: anywhere }
    :where(.clickwise-item a:hover .clickwise-title) { text-decoration: underline }
    :where(.clickwise-item img) { width: 100%; aspect-ratio: 1; border-radius: .5em; object-fit: cover }
    :where(.clickwise-price) { font-weight: 600 }
    @media (prefers-reduced-motion: no-preference) { :where(.clickwise-items) { scroll-behavior: smooth } }`;
  let sheet = null;

  /** Strings only ever become text or attribute values, never markup. */
  function h(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.filter(Boolean));
    return element;
  }

  function webAddress(text) {
    try {
      const url = new URL(text, document.baseURI);
      return text && /^https?:$/.test(url.protocol) ? url.href : null;
    } catch {
      return null;
    }
  }

  function money({ price, currency = options.currency }) {
    if (typeof price !== "number") return price;
    const format = /^[a-z]{3}$/i.test(currency) ? { style: "currency", currency } : { minimumFractionDigits: 2 };
    try {
      return price.toLocaleString(document.documentElement.lang || undefined, format);
    } catch {
      return price.toLocaleString(undefined, format);
    }
  }

  function card({ item, fields }) {
    const href = webAddress(fields.url), src = webAddress(fields.image), price = money(fields);
    const content = h(
      href ? "a" : "div",
      href ? { href } : {},
      src && h("img", { src, alt: "", loading: "lazy" }),
      h("span", { class: "clickwise-title" }, fields.title || item),
      price && h("span", { class: "clickwise-price" }, price),
    );
    return h("li", { class: "clickwise-item", "data-item": item }, content);
  }

  /** An item is seen once half of it has been in view for a second, in a tab that is in front. */
  function watch(row, list) {
    const since = new Map(), seen = new Set();
    function report(cards) {
      const fresh = cards.filter((one) => !seen.has(one));
      // What scrolls into view later is no further showing of the list.
      const quantity = seen.size ? 0 : undefined;
      fresh.forEach((one) => seen.add(one));
      if (fresh.length) record("impression", [{ list, quantity, items: fresh.map((one) => one.dataset.item) }]);
    }
    const inView = (ms) => [...row.children].filter((one) => performance.now() - since.get(one) >= ms);
    const check = guarded(() => row.isConnected && !document.hidden && report(inView(SEEN_MS)));
    const observer = new IntersectionObserver((changes) => {
      const now = performance.now();
      for (const { target, intersectionRatio } of changes) {
        if (intersectionRatio < 0.5) since.delete(target);
        else if (!since.has(target)) since.set(target, now);
      }
      setTimeout(check, SEEN_MS + 50);
    }, { threshold: 0.5 });
    function restart() {
      observer.disconnect();
      since.clear();
      if (!row.isConnected) return document.removeEventListener("visibilitychange", restart);
      if (!document.hidden) for (const one of row.children) observer.observe(one);
    }
    document.addEventListener("visibilitychange", restart);
    restart();

    const onClick = guarded((event) => {
      const clicked = event.button < 2 && event.target.closest(".clickwise-item");
      if (!clicked) return;
      report([...row.children].filter((one) => one === clicked || since.has(one)));
      record("click", [{ list, item: clicked.dataset.item }]);
    });
    row.addEventListener("click", onClick);
    row.addEventListener("auxclick", onClick);
  }

  function carousel(place, made) {
    const { title = "Recommended for you", previous = "Previous items", next = "Next items" } = place.dataset;
    const row = h("ul", { class: "clickwise-items", role: "list" }, ...made.items.map(card));
    const rightToLeft = getComputedStyle(place).direction === "rtl";
    const buttons = [[previous, "‹", -1], [next, "›", 1]].map(([label, sign, way]) => {
      const button = h("button", { type: "button", "aria-label": label }, sign);
      button.onclick = () => row.scrollBy({ left: (rightToLeft ? -0.8 : 0.8) * way * row.clientWidth });
      return button;
    });
    // A button at its end keeps the focus, as a disabled one would not.
    function showEnds() {
      const offset = Math.abs(row.scrollLeft), room = row.scrollWidth - row.clientWidth;
      [offset < 5, offset > room - 5].forEach((atEnd, index) => {
        buttons[index].setAttribute("aria-disabled", atEnd);
        buttons[index].style.visibility = room < 5 ? "hidden" : "";
      });
    }
    row.addEventListener("scroll", showEnds, { passive: true });
    new ResizeObserver(showEnds).observe(row);
    const head = h("div", { class: "clickwise-head" }, h("h2", {}, title), ...buttons);
    const about = { class: "clickwise", "aria-roledescription": "carousel", "aria-label": title, "data-list": made.list };
    if (!sheet) {
      // Unlike a style element, this needs no exception in a Content Security Policy.
      (sheet = new CSSStyleSheet()).replaceSync(STYLE);
      document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    }
    place.replaceChildren(h("section", about, head, row));
    watch(row, made.list);
  }

  const ids = (text) => (!text ? [] : text.startsWith("[") ? JSON.parse(text).map(String).slice(-64) : [text]);
  const queryOf = ({ dataset: { clickwiseList, purpose, n, context, category, exclude } }) => ({
    placement: clickwiseList || undefined, purpose, n: Number(n) || undefined,
    context: ids(context), categories: ids(category), exclude: ids(exclude),
  });
  let drawing = 0;
  const originals = new WeakMap();

  const draw = guarded(async () => {
    const turn = ++drawing;
    const places = [...document.querySelectorAll("[data-clickwise-list]")].slice(0, 8);
    if (!places.length) return;
    for (const place of places) if (!originals.has(place)) originals.set(place, [...place.childNodes]);
    let lists = [];
    try {
      if (consent || (consent === false && options.withoutConsent === "lists")) {
        if (consent && user && visitor()) await flush();
        const ask = async () => call("lists", { ...(await tokens()), lists: places.map(queryOf) });
        const answer = await ask().catch((error) => (error.status === 401 ? ask() : Promise.reject(error)));
        // A hold-out sees no list and reports none, so both sides of such a test join it this way.
        if (answer.enrol) record("request", [{}]);
        lists = answer.lists;
      }
    } catch (error) {
      warn(error);
    }
    if (turn !== drawing) return;
    places.forEach((place, index) => {
      if (lists[index]?.items.length) carousel(place, lists[index]);
      else if (place.querySelector(":scope > .clickwise")) place.replaceChildren(...originals.get(place));
    });
  });

  // Commands

  let parsed = false;
  const commands = {
    consent(given) {
      if (consent === (given === true)) return;
      consent = given === true;
      start();
    },
    user(token) {
      user = token || null;
      start();
    },
    track(kind, what, details) {
      const lines = [what].flat().map((line) => (typeof line === "object" ? line : { item: line, ...details }));
      record(kind, lines.map(({ item, quantity, value, list, id }) => ({
        item: String(item), list, id: id == null ? undefined : String(id),
        quantity: quantity == null ? undefined : Number(quantity), value: value == null ? undefined : Number(value),
      })));
    },
    draw: () => parsed && draw(),
  };

  function start() {
    if (consent === false) {
      outbox = [];
      keep("localStorage", VISITOR, null);
      keep("sessionStorage", OUTBOX, null);
    } else if (consent) {
      const waiting = new Set(outbox.map(({ event }) => event.id));
      outbox.unshift(...(recall("sessionStorage", OUTBOX) ?? []).filter(({ event }) => !waiting.has(event.id)));
      save();
      flush();
    }
    commands.draw();
  }

  const push = guarded(([name, ...given]) => {
    if (!Object.hasOwn(commands, name)) throw new Error(`There is no command ${name}.`);
    commands[name](...given);
  });
  const onParsed = guarded(() => {
    for (const { dataset } of document.querySelectorAll("[data-clickwise-view]")) commands.track("view", dataset.clickwiseView);
    parsed = true;
    start();
  });

  const early = Array.isArray(window.clickwise) ? window.clickwise : [];
  window.clickwise = { loaded: true, push };
  // What earlier pages left must be taken in before anything is saved over it.
  if (consent) guarded(() => outbox.push(...(recall("sessionStorage", OUTBOX) ?? [])))();
  early.forEach((command) => push(command));
  addEventListener("online", flush);
  // A guest's order is the visitor's, so the shop's server needs to know who that is.
  addEventListener("formdata", guarded(({ target, formData }) => {
    const field = target.dataset.clickwiseVisitor;
    if (field && consent && visitor()) formData.set(field, visitor());
  }), true);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", onParsed);
  else onParsed();
})();
