// Calls the service. URLs are relative, so the console also works under a proxy's prefix.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, body, method = body ? "POST" : "GET") {
  const headers = { "Clickwise-Format": "clickwise" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const answer = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  const value = await answer.json();
  if (!answer.ok) throw new Refusal(answer.status, value.error);
  return value;
}

/** A browser rewrites the ids "." and ".." in a path, so the id goes in a parameter. */
export const about = (path, id) => `${path}?id=${encodeURIComponent(id)}`;
