// Starts, reads and ends an A/B test.

import { call, recent } from "../parts/api.js";
import { input } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { justPublished, newest } from "../parts/draft.js";
import { count, moment, money, percent } from "../parts/format.js";
import { act, card, change, choice, field, table } from "../parts/page.js";
import { OBJECTIVES, put } from "./rule-form.js";

const GOALS = { revenue: "Revenue a user", conversion: "Users who bought", clicks: "Users who clicked" };
const MODELS = [["", "The usual"], ["trending", "Trending only"], ["covisitation", "Co-visitation only"], ["mf", "Factors only"], ["none", "No lists"]];

const firstArms = () => [{ name: "control", share: 50 }, { name: "challenger", share: 50 }];
let arms = firstArms();
let goal = "";

const signed = (share) => `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;

/** The interval as a bar around zero. It has a colour only once it is clear of zero. */
function liftOf(lift, reach) {
  if (lift?.value == null) return h("span.muted", {}, "Not measured yet");
  const { value, low, high } = lift;
  const place = (share) => `${(50 + 50 * Math.max(-1, Math.min(1, share / reach))).toFixed(1)}%`;
  const range = low == null || high == null ? "too early to bound" : `${signed(low)} to ${signed(high)}`;
  return h(
    `div.lift.${low > 0 ? "good" : high < 0 ? "bad" : "plain"}`,
    {},
    h("span", {}, h("b", {}, signed(value)), h("span.muted", {}, ` ${range}`)),
    h("div.track", { "--from": place(low ?? -reach), "--to": place(high ?? reach), "--at": place(value) }, h("i"), h("b")),
  );
}

function results(test) {
  const lifts = test.variants.map((one) => one.lift?.[test.goal]);
  const reach = 1.1 * Math.max(0.01, ...lifts.flatMap((lift) => [lift?.value, lift?.low, lift?.high].map((one) => Math.abs(one ?? 0))));
  const line = (one, index) => [
    [one.variant, one.hold_out && h("span.muted", {}, " (no lists)"), one.variant === test.winner && h("span.pill.good", {}, "Winner")],
    one.variant === test.control ? h("span.muted", {}, "The control") : liftOf(lifts[index], reach),
    count(one.users),
    ...(one.users ? [percent(one.rate), percent(one.conversion.value), money(one.revenue_per_user.value)] : ["–", "–", "–"]),
    count(one.clicks),
    money(one.revenue),
  ];
  const columns = ["Variant", `Lift in ${GOALS[test.goal].toLowerCase()}`, "Users", GOALS.clicks, GOALS.conversion, GOALS.revenue, "Clicks", "Revenue"];
  const places = test.variants.flatMap(({ variant, placements }) =>
    Object.entries(placements).map(([name, one]) => [name, variant, count(one.shown), count(one.clicks), money(one.revenue)]));
  return [
    h(test.sample_ratio?.ok === false ? "p.verdict.failed" : "p.verdict", {}, test.verdict),
    table(null, columns, test.variants.map(line)),
    places.length > 0 &&
      h("details", {}, h("summary", {}, "By placement"), table(null, ["Placement", "Variant", "Shown", "Clicks", "Revenue"], places.sort())),
  ];
}

async function publish(book, variants) {
  justPublished(await call("v1/rules", { ...book, variants }, "PUT"));
}

function runningCard(book, test) {
  const end = act(() => confirm("End the experiment? Everyone then gets the same rules, and its results are kept.") && publish(book, {}));
  const judgedBy = choice(Object.entries(GOALS), test.goal, (name) => (goal = name), { "aria-label": "Judged by" });
  const note = test.started ? `Since ${moment(test.started)}. You may look as often as you like.` : null;
  const actions = [test.test && judgedBy, h("button", { onclick: end }, "End the experiment")];
  return card("running", Object.keys(book.variants).join(" against "), note, actions, test.test && results(test));
}

function startCard(book) {
  const variantOf = ({ name, model, ...rules }) => [name.trim(), { ...rules, ...(model === "none" ? { hold_out: true } : { model }) }];
  const start = act(async () => {
    await publish(book, Object.fromEntries(arms.map(variantOf)));
    arms = firstArms();
  });
  const isTaken = (arm) => arms.some((other) => other !== arm && other.name.trim() === arm.name.trim());
  const line = (arm, index) =>
    h(
      "div.fields.line",
      { role: "group", "aria-label": `Variant ${index + 1}` },
      field("Name", input(arm.name, (text) => (arm.name = text), { required: true, readonly: !index })),
      field("Share of users", input(arm.share, (value) => (arm.share = value), { type: "number", min: 1, required: true })),
      field("Model", choice(MODELS, arm.model ?? "", (value) => put(arm, "model", value))),
      field("Ranked for", choice([["", "As the rules say"], ...OBJECTIVES], arm.objective ?? "", (value) => put(arm, "objective", value))),
      h("button", { type: "button", disabled: !index || arms.length < 3, onclick: change(() => arms.splice(index, 1)) }, "Remove"),
    );
  const add = h("button", { type: "button", onclick: change(() => arms.push({ name: `variant-${arms.length + 1}`, share: 50 })) }, "Add a variant");
  const clash = arms.some(isTaken) && h("span.failed", {}, "Each variant needs a name of its own.");
  const actions = h("div.actions.part", {}, add, h("button.primary", { disabled: Boolean(clash) }, "Start the experiment"), clash);
  const note = "None is running. Each user stays in one variant, and the others are measured against the control.";
  return card("start", "A new experiment", note, null, h("form", { onsubmit: start }, arms.map(line), actions));
}

export async function experiments() {
  const [book, test] = await Promise.all([call("v1/rules").then(newest), recent(`v1/experiments${goal && `?goal=${goal}`}`, 900)]);
  const ended = (one, index) =>
    card(`ended-${index}`, one.variants.map(({ variant }) => variant).join(" against "), `${moment(one.started)} to ${moment(one.ended)}`,
      h("span.pill.plain", {}, "Ended"), results(one));
  return [Object.keys(book.variants).length ? runningCard(book, test) : startCard(book), test.earlier.map(ended)];
}
