// @ts-check
// Wraps each event as a CloudEvent 1.0, in the structured JSON format.

/** @type {import("./landfall").Transform} */
export default ({ body, headers, event }) => ({
  headers: { "content-type": "application/cloudevents+json" },
  body: {
    specversion: "1.0",
    // A reader drops repeats by these two together.
    source: `/landfall/${event.source}`,
    id: event.id,
    type: `${event.provider}.${event.type}`,
    // Providers write the time of the event itself in many ways, and CloudEvents takes one.
    time: event.received_at,
    datacontenttype: typeof body === "string" ? (headers["content-type"] ?? "text/plain") : "application/json",
    data: body,
  },
});
