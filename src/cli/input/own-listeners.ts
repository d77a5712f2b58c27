import { once } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Logger } from "pino";

// Anyone on a machine can listen at a default address, and so be sent tokens. A server that has such an address
// therefore also listens on a socket in its user's home, where nobody else can. Unlike a file, that ends with it.

function socketFor(url: string): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(cache, "berth", `${new URL(url).port}.sock`);
}

/** Whether a server with these addresses gets the calls to `url`. Node's `::` takes IPv4 too. */
export function listensAt(url: string, addresses: readonly AddressInfo[]): boolean {
  const { hostname, port } = new URL(url);
  return addresses.some((it) => it.port === Number(port) && [hostname, "0.0.0.0", "::"].includes(it.address));
}

/** Tells this user's commands that the loopback port of `url` is this process's, until the signal aborts. */
export async function vouchFor(url: string, signal: AbortSignal, log: Pick<Logger, "info">): Promise<void> {
  try {
    const path = socketFor(url);
    await mkdir(dirname(path), { recursive: true });
    await rm(path, { force: true });
    const server = createServer((caller) => caller.destroy()).unref();
    await once(server.listen({ path, signal }), "listening");
  } catch (error) {
    log.info(`commands must name ${url} to send it a token (${(error as Error).message})`);
  }
}

export function isVouchedFor(url: string): Promise<boolean> {
  const socket = connect(socketFor(url));
  return once(socket, "connect")
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}
