// @ts-check
// Turns {"a": {"b": [1]}} into {"a.b.0": 1}, for a service that takes no nested values.

/** @type {(value: unknown, path: string) => [string, unknown][]} */
const leaves = (value, path) => {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return [[path, value]];
  return entries.flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key));
};

/** @type {import("./landfall").Transform} */
export default (request) => {
  if (typeof request.body !== "object" || Object.keys(request.body ?? {}).length === 0) return request;
  const all = leaves(request.body, "");
  const body = Object.fromEntries(all);
  if (Object.keys(body).length < all.length) throw new Error("two values would have the same key");
  return { ...request, body };
};
