import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { Installation } from "./installation.ts";
import { openTunnel } from "./tunnel.ts";

/**
 * Opens a loopback port that leads to a component, for a browser, which knows nothing of the release's authority.
 * It adds no credentials. Each connection finds a pod anew, so the port outlasts an upgrade.
 * @returns its URL
 */
export async function openRelay(
  installation: Installation,
  { component, port }: { readonly component: string; readonly port: number },
  onError: (error: Error) => void,
  signal: AbortSignal,
): Promise<string> {
  async function relay(caller: Socket): Promise<void> {
    const tunnel = await openTunnel(installation, component);
    try {
      // Either side may hang up at any time, which is no fault.
      await pipeline(caller, await tunnel.dial(), caller, { signal }).catch(() => {});
    } finally {
      await tunnel.close();
    }
  }

  const server = createServer((caller) => {
    caller.on("error", () => {});
    void relay(caller)
      .catch(onError)
      .finally(() => caller.destroy());
  });
  await once(server.listen({ host: "127.0.0.1", port, signal }), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
