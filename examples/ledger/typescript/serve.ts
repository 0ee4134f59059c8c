// Stands in for Lambda at the destination's `local_url`, for `landfall dev`.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Envelope, handler } from "./ledger";

// What `landfall send` makes is marked as a test.
process.env.ACCEPT_TESTS ??= "1";

const server = createServer(async (request, response) => {
  try {
    response.end(JSON.stringify(await handler((await json(request)) as Envelope)));
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(JSON.stringify({ errorMessage: String(error) }));
  }
});
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
