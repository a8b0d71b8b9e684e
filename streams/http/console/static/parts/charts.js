import { h } from "./dom.js";

const POINTS = 160;

/** A filled line from zero to the highest value, stretched over its box. */
export function areaChart(values, label) {
  const top = Math.max(...values, 1e-9);
  const heights = values.length > 1 ? values : [0, 0];
  const line = heights.map((value, x) => `${x} ${(100 - (94 * value) / top).toFixed(1)}`).join("L");
  const last = heights.length - 1;
  return h(
    "svg",
    { viewBox: `0 0 ${last} 101`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    h("path.area", { d: `M0 101L${line}L${last} 101Z` }),
    h("path.stroke", { d: `M${line}` }),
  );
}

/** The Beta density, scaled to a peak of 1, from zero to where it has died away. */
export function betaDensity(alpha, beta) {
  const mean = alpha / (alpha + beta);
  const deviation = Math.sqrt((mean * (1 - mean)) / (alpha + beta + 1));
  const end = Math.min(1, Math.max(1.4 * mean, mean + 5 * deviation));
  const logs = Array.from({ length: POINTS }, (_, step) => {
    const rate = (end * (step + 0.5)) / POINTS;
    return (alpha - 1) * Math.log(rate) + (beta - 1) * Math.log1p(-rate);
  });
  const peak = Math.max(...logs);
  return { mean, end, heights: logs.map((log) => Math.exp(log - peak)) };
}

/** Bars from zero, up or down, each with its words for the pointer. */
export function barChart(values, titles, label) {
  const [top, bottom] = [Math.max(...values, 1e-9), Math.min(...values, 0)];
  const y = (value) => (100 * (top - value)) / (top - bottom);
  const bar = (value, x) =>
    h("rect.bar", { x: x + 0.1, width: 0.8, y: y(Math.max(value, 0)), height: Math.abs(y(value) - y(0)) }, h("title", {}, titles[x]));
  return h("svg", { viewBox: `0 0 ${values.length} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label }, values.map(bar));
}
