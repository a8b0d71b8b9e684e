// Calls the service. URLs are relative, so the console also works under a proxy's prefix.

const TIMEOUT_MS = 20_000;
const answers = new Map();

/** `status` is 0 if nothing answered. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, body, method = body === undefined ? "GET" : "POST") {
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  let answer, value;
  try {
    answer = await fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
    value = await answer.json();
  } catch {
    throw new Refusal(0, "The service did not answer.");
  }
  if (!answer.ok) throw new Refusal(answer.status, value.error);
  return value;
}

/** For what is costly to ask: an answer, or a refusal, holds for `ms` after it came. */
export function recent(path, ms, body) {
  for (const [key, { until }] of answers) if (until < Date.now()) answers.delete(key);
  const key = JSON.stringify([path, body]);
  if (!answers.has(key)) {
    const entry = { until: Infinity, answer: call(path, body).finally(() => (entry.until = Date.now() + ms)) };
    answers.set(key, entry);
  }
  return answers.get(key).answer;
}

export const forgetAnswers = () => answers.clear();

/** A browser rewrites the ids "." and ".." in a path, so the id goes in a parameter. */
export const about = (path, id) => `${path}?id=${encodeURIComponent(id)}`;

/** A list, or `{ items: [], error }`, so that one refused list leaves the rest of a page standing. */
export const orError = (asked) =>
  asked.catch((error) => (error.status === 401 ? Promise.reject(error) : { items: [], error: error.message }));
