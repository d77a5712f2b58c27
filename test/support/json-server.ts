import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Call<Body> {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Body;
}

/** A status and a body, or nothing to leave the caller waiting. */
export type Answer = readonly [status: number, body?: unknown] | undefined;

/** Plays an outside service on loopback. The caller must `close` it. */
export async function serveJson<Body>(answer: (call: Call<Body>) => Answer) {
  const server = createServer(async (request, response) => {
    const { method = "", url: path = "", headers } = request;
    const reply = answer({ method, path, headers, body: JSON.parse((await text(request)) || "{}") });
    if (reply) response.writeHead(reply[0]).end(JSON.stringify(reply[1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}
