// @ts-check
// Posts a line about each event to a Slack incoming webhook. Change `details` to say what matters to you.

/** Slack reads these three as markup, by which a sender's text could notify a whole channel. */
const escape = (/** @type {unknown} */ value) =>
  `${value}`.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @type {import("./landfall").Transform} */
export default ({ body, event }) => {
  const subject = body?.data?.object ?? body?.data ?? body;
  const details = ["id", "status", "amount", "currency"]
    .filter((key) => subject?.[key] != null && typeof subject[key].valueOf() !== "object")
    .map((key) => `${key}: ${escape(subject[key])}`);
  return {
    headers: { "content-type": "application/json" },
    body: { text: [`*${escape(event.type)}* from ${event.source}`, ...details].join("\n") },
  };
};
