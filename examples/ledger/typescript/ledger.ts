// A Lambda function that books Stripe's payments in Landfall's own table. It needs Node 18 or later, and no packages.
// It writes nothing itself. Landfall commits its answer together with the delivery, so each event is booked once.

export type Envelope = { event_id: string; type: string; origin: string | null; body?: string; body_base64?: string };
type Payment = { id: string; customer: string | null; amount_received: number; currency: string };

// If it throws, nothing is written and Landfall tries again later.
export async function handler(envelope: Envelope): Promise<{ writes: object[] } | null> {
  const isUnwantedTest = envelope.origin === "test" && process.env.ACCEPT_TESTS !== "1";
  if (envelope.type !== "payment_intent.succeeded" || isUnwantedTest) return null;
  const payment: Payment = JSON.parse(body(envelope)).data.object;
  // Stripe counts in a currency's smallest unit. JSON.parse rounds an integer past 2^53, and DynamoDB's sum does not.
  if (!Number.isSafeInteger(payment.amount_received)) throw new Error(`${payment.id} has no exact amount`);
  const amount = { N: String(payment.amount_received) };
  // With no TableName a write goes to Landfall's table, where a pk of yours starts with app#.
  const pk = { S: `app#${payment.customer ?? "guest"}#${payment.currency}` };
  const entry = { pk, sk: { S: `event#${envelope.event_id}` }, amount, payment: { S: payment.id } };
  const addToBalance = {
    Key: { pk, sk: { S: "balance" } },
    UpdateExpression: "ADD amount :amount",
    ExpressionAttributeValues: { ":amount": amount },
  };
  return { writes: [{ Put: { Item: entry } }, { Update: addToBalance }] };
}

function body(envelope: Envelope): string {
  if (envelope.body !== undefined) return envelope.body;
  if (envelope.body_base64 !== undefined) return Buffer.from(envelope.body_base64, "base64").toString();
  throw new Error("the body is too large for an envelope");
}
