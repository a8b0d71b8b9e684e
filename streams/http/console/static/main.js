// Asks for the token if one is needed, then keeps every panel fresh.

import { call, Refusal } from "./api.js";
import { byId } from "./dom.js";
import { showItem } from "./item.js";
import { showExperiments, showTable } from "./learning.js";
import { showStatus } from "./live.js";
import { shopPanel } from "./shop.js";
import { offerUsers, showUser } from "./user.js";

const REFRESH_MS = 1000;
const page = document.querySelector("main");
const showShop = shopPanel((step) => attempt(() => step().then(showShop)));

function showState(text, tone) {
  byId("state").textContent = text;
  byId("state").className = `pill ${tone}`;
}

function askForToken() {
  page.hidden = true;
  byId("login").hidden = false;
  showState("Locked", "warm");
}

async function attempt(step) {
  try {
    await step();
    showState("Live", "good");
  } catch (error) {
    if (error.status === 401) {
      delete sessionStorage.token;
      byId("login-hint").textContent = "That is not the token.";
      askForToken();
    } else if (error instanceof Refusal) {
      showState(error.message, "warm");
    } else {
      showState("No answer from the service", "bad");
      console.error(error);
    }
  }
}

async function refresh() {
  const status = await call("console/status");
  showStatus(status);
  offerUsers(status.recent_users);
  await showShop();
  await Promise.all([showUser(), showItem(), showTable(), showExperiments()]);
}

addEventListener("choose-user", () => attempt(showUser));
addEventListener("choose-item", () => attempt(showItem));
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value;
  event.target.reset();
  event.target.hidden = true;
  page.hidden = false;
});

if ((await call("console/access")).needs_token && !sessionStorage.token) askForToken();
else page.hidden = false;

for (;;) {
  if (!page.hidden && !document.hidden) await attempt(refresh);
  await new Promise((wake) => setTimeout(wake, REFRESH_MS));
}
