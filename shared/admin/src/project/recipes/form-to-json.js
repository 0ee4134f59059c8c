// @ts-check
// Turns a URL-encoded form, as Twilio sends, into JSON. A field that is repeated becomes a list.

/** @type {import("./landfall").Transform} */
export default (request) => {
  const isForm = request.headers["content-type"]?.toLowerCase().startsWith("application/x-www-form-urlencoded");
  if (!isForm || typeof request.body !== "string") return request;
  /** @type {Map<string, string[]>} */
  const fields = new Map();
  new URLSearchParams(request.body).forEach((value, name) => fields.set(name, [...(fields.get(name) ?? []), value]));
  const entries = [...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]]);
  return { ...request, body: Object.fromEntries(entries) };
};
