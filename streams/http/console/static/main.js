// Asks for a key if one is needed, then keeps the open page fresh. A page is a function that gives its elements.

import { call, forgetAnswers, recent, Refusal } from "./parts/api.js";
import { byId, fill, h } from "./parts/dom.js";
import { counted } from "./parts/format.js";
import { setSite } from "./parts/items.js";
import { notify, onRefresh } from "./parts/page.js";
import { experiments } from "./views/experiments.js";
import { health } from "./views/health.js";
import { overview } from "./views/overview.js";
import { products } from "./views/products.js";
import { results } from "./views/results.js";
import { rules } from "./views/rules.js";
import { users } from "./views/users.js";

const PAGES = { overview, products, rules, experiments, results, users, health };
const REFRESH_MS = 1000;
const SILENCE_MS = 5000;

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let turn = 0;
let askedAt = null;

function showState(text, tone, isCurrent = false) {
  if (byId("state").textContent !== text) byId("state").textContent = text;
  byId("state").className = `pill ${tone}`;
  main.classList.toggle("stale", !isCurrent);
}

function lock(isLocked, hint) {
  main.hidden = nav.hidden = isLocked;
  byId("login").hidden = !isLocked;
  if (hint) byId("login-hint").textContent = hint;
  if (isLocked) showState("Locked", "warm");
}

function showStatus({ name, mode, workers, site }) {
  const troubled = workers.filter((worker) => worker.trouble).length;
  byId("about").textContent = `${name} · ${mode === "Kafka" ? `Kafka, ${counted(workers.length, "worker")}` : mode}`;
  if (!troubled) showState("Live", "good", true);
  else showState(workers.length > 1 ? `${troubled} of ${workers.length} workers in trouble` : "Stalled", "bad", true);
  setSite(site);
}

async function refresh() {
  const mine = ++turn;
  const [wanted, parameters] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "overview";
  const link = (page) => h("a", { href: `#${page}`, "aria-current": page === name && "page" }, page[0].toUpperCase() + page.slice(1));
  fill(nav, Object.keys(PAGES).map(link));
  let status;
  try {
    askedAt ??= Date.now();
    status = await recent("console/status", REFRESH_MS / 2);
    askedAt = null;
    showStatus(status);
    const content = await PAGES[name](status, new URLSearchParams(parameters));
    if (mine === turn) fill(main, [h(`div.page.${name}`, { "data-key": name }, content)]);
  } catch (error) {
    if (error.status === 401 || (error.status === 403 && !status && sessionStorage.token)) {
      delete sessionStorage.token;
      lock(true, error.status === 401 ? "That is not a key of this service." : error.message);
    } else if (!(error instanceof Refusal)) {
      reportError(error);
    } else if (!status) {
      showState(error.status ? "Not ready" : "No answer", "bad");
    } else {
      notify(error.message);
    }
  }
}

onRefresh(refresh);
addEventListener("hashchange", refresh);
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.trim();
  event.target.reset();
  forgetAnswers();
  lock(false);
  refresh();
});

// A request that hangs reports nothing, so the silence is timed apart from it.
setInterval(() => {
  if (main.hidden) askedAt = null;
  else if (askedAt && Date.now() - askedAt > SILENCE_MS && !main.classList.contains("stale")) showState("No answer", "bad");
}, REFRESH_MS);

const access = await call("console/access").catch(() => ({}));
lock(Boolean(access.needs_token && !sessionStorage.token));
for (;;) {
  if (!main.hidden && !document.hidden) await refresh();
  await new Promise((wake) => setTimeout(wake, REFRESH_MS));
}
