// Receives Landfall's deliveries. It needs Node 18 or later, and no packages at run time.

import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";

const KEY = Buffer.from((process.env.WEBHOOK_SECRET ?? "").replace(/^whsec_/, ""), "base64");
if (KEY.length === 0) throw new Error("Set WEBHOOK_SECRET to what `landfall destinations secret` prints.");
const ACCEPT_TESTS = process.env.ACCEPT_TESTS === "1";
const MAX_BODY_BYTES = 6 * 1024 * 1024;
const TOLERANCE_SECONDS = 5 * 60;

type Event = { source: string; type: string; stale: boolean; body: unknown };
type PaymentBody = { data: { object: { id: string; status: string } } };
type TextBody = { From: string; Body: string };

// Your own work goes here. If it throws, Landfall tries again later.
async function handle(event: Event): Promise<void> {
  if (event.source === "stripe" && event.type.startsWith("payment_intent.")) {
    const payment = (event.body as PaymentBody).data.object;
    if (event.stale) {
      // A newer event was sent first, so this status is out of date.
      console.log(`payment ${payment.id} was ${payment.status} earlier`);
    } else {
      console.log(`payment ${payment.id} is now ${payment.status}`);
    }
  } else if (event.source === "twilio" && event.type === "message.received") {
    const text = event.body as TextBody;
    console.log(`text from ${text.From}: ${text.Body}`);
  }
}

function header(request: IncomingMessage, name: string): string {
  return String(request.headers[name] ?? "");
}

function isAuthentic(request: IncomingMessage, body: Buffer): boolean {
  const timestamp = header(request, "webhook-timestamp");
  if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) return false;
  const hmac = createHmac("sha256", KEY).update(`${header(request, "webhook-id")}.${timestamp}.`).update(body);
  const expected = Buffer.from(`v1,${hmac.digest("base64")}`);
  // While a secret is being rotated, the header has a signature for each secret.
  const signatures = header(request, "webhook-signature").split(" ").map((text) => Buffer.from(text));
  return signatures.some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}

function parse(contentType: string, body: Buffer): unknown {
  const type = contentType.split(";")[0].trim().toLowerCase();
  if (type === "application/x-www-form-urlencoded") return Object.fromEntries(new URLSearchParams(body.toString()));
  if (/[/+]json$/.test(type)) return JSON.parse(body.toString());
  return body;
}

// In production, insert the id into your database in the same transaction as the work.
const done = new Set<string>();
const running = new Set<string>();

async function receive(request: IncomingMessage): Promise<[number, string]> {
  if (request.method !== "POST" || request.url !== "/hooks") return [404, "not found"];
  // Node reads no more of a body than its content-length.
  const length = header(request, "content-length");
  if (length === "") return [411, "no content-length"];
  if (Number(length) > MAX_BODY_BYTES) return [413, "too large"];
  const chunks: Buffer[] = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = Buffer.concat(chunks);

  if (!isAuthentic(request, body)) return [401, "wrong signature or timestamp"];
  const id = header(request, "webhook-id");
  const type = header(request, "landfall-event-type");
  if (type === "landfall.test") return [200, "the receiver is up"];
  if (header(request, "landfall-origin") === "test" && !ACCEPT_TESTS) return [200, "test skipped"];
  if (done.has(id)) return [200, "already done"];
  if (running.has(id)) return [409, "still running"];
  running.add(id);
  try {
    const source = header(request, "landfall-source");
    const stale = header(request, "landfall-stale") === "true";
    await handle({ source, type, stale, body: parse(header(request, "content-type"), body) });
    done.add(id); // Only now, so that work which failed is tried again.
  } finally {
    running.delete(id);
  }
  return [200, "done"];
}

const server = createServer(async (request, response) => {
  try {
    const [status, text] = await receive(request);
    response.writeHead(status).end(text);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end("failed");
  }
});
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/hooks`);
});
