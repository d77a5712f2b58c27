import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { createServer, request, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { certificate } from "../../src/kube/client/loopback.fixture.ts";

/** Lets a request that was held back arrive, and returns its status. */
type Deliver = () => Promise<number>;

/** Stands before an API server, and can make one request arrive long after its sender has given up. */
export class SlowProxy {
  #server: Server | undefined;
  #trap: { route: RegExp; spring(deliver: Deliver): Promise<void> } | undefined;

  /** Takes and returns the `cluster` of a kubeconfig. */
  async open(cluster: Record<string, string>): Promise<object> {
    const ca = await readFile(cluster["certificate-authority"]!);
    const tls = certificate("proxy");
    this.#server = createServer(tls, async (incoming, response) => {
      try {
        const { method, url: path } = incoming;
        const headers = { ...incoming.headers, host: new URL(cluster.server!).host };
        const body = await buffer(incoming);
        const send = async (): Promise<IncomingMessage> =>
          (await once(request(cluster.server!, { method, path, headers, ca }).end(body), "response"))[0];
        const trap = this.#trap;
        if (trap?.route.test(`${method} ${path}`)) {
          this.#trap = undefined;
          await trap.spring(async () => (await send()).resume().statusCode!);
          response.destroy();
        } else {
          const reply = await send();
          response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
          pipeline(reply, response, () => {});
        }
      } catch {
        response.destroy();
      }
    });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = this.#server.address() as AddressInfo;
    return { server: `https://127.0.0.1:${port}`, "certificate-authority-data": btoa(tls.cert) };
  }

  /** Keeps the next such request. Its sender loses the connection once `meanwhile` is done. */
  holdBack(route: RegExp, meanwhile: () => Promise<unknown> = async () => {}): Promise<Deliver> {
    return new Promise((resolve, reject) => {
      this.#trap = { route, spring: (deliver) => meanwhile().then(() => resolve(deliver), reject) };
    });
  }

  close(): void {
    this.#server?.close();
    this.#server?.closeAllConnections();
  }
}
