// Changes to the rules that are not published yet. They are kept by scope, a placement's name or BASE,
// so they outlast someone else's change to another scope.

export const BASE = "";
const edits = new Map();

/** As JSON with sorted keys, so that equal rules are equal text. */
export const canonical = (value) =>
  JSON.stringify(value, (_, part) => (part?.constructor === Object ? Object.fromEntries(Object.entries(part).sort()) : part));

export const scopeOf = (book, scope) =>
  scope === BASE ? book.lists : Object.hasOwn(book.placements, scope) ? book.placements[scope] : undefined;

/** Without the rows that are still blank. An empty array is a rule, and stays only if it was published so. */
function tidy(rules, published) {
  const entries = Object.entries(rules).flatMap(([name, value]) => {
    if (!Array.isArray(value)) return [[name, value]];
    const filled = value.filter((row) => row !== "" && row.filter !== "");
    return filled.length || published?.[name]?.length === 0 ? [[name, filled]] : [];
  });
  return Object.fromEntries(entries);
}

/** A scope's rules as the form shows them. Undefined if there is no such placement. */
export const edited = (book, scope) => (edits.has(scope) ? edits.get(scope).after : scopeOf(book, scope));

/** `step` takes a copy of the scope's rules to change. Without one, the placement is removed. */
export function edit(book, scope, step) {
  const after = step && structuredClone(edited(book, scope) ?? {});
  step?.(after);
  edits.set(scope, { before: edits.has(scope) ? edits.get(scope).before : canonical(scopeOf(book, scope)), after });
}

export const discard = () => edits.clear();

export function drafted(book) {
  const draft = structuredClone(book);
  const [changed, clashing] = [[], []];
  for (const [scope, { before, after }] of edits) {
    const published = scopeOf(book, scope);
    const rules = after && tidy(after, published);
    if ([before, canonical(published)].includes(canonical(rules))) {
      if (before !== canonical(published)) edits.delete(scope);
      continue;
    }
    changed.push(scope);
    if (before !== canonical(published)) clashing.push(scope);
    if (scope === BASE) draft.lists = rules;
    else if (rules) draft.placements[scope] = rules;
    else delete draft.placements[scope];
  }
  return { draft, changed, clashing };
}

/** A worker may trail the one that took a change, and the page must not step back meanwhile. */
let published = null;
export const justPublished = (book) => (published = { book, until: Date.now() + 5000 });
export const newest = (book) => (published?.until > Date.now() && published.book.version > book.version ? published.book : book);
