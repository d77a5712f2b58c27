import type { MessagePort } from "node:worker_threads";

/** Posts runs of bytes to another thread. Those that are too long for Node's shared pool are moved, and not copied. */
export function handOver(port: Pick<MessagePort, "postMessage">, pieces: readonly Uint8Array[]): void {
  const own = pieces.map((bytes) => (bytes.length > Buffer.poolSize ? bytes : new Uint8Array(bytes)));
  port.postMessage(
    own,
    own.map(({ buffer }) => buffer as ArrayBuffer),
  );
}
