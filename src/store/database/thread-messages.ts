import type { MessagePort } from "node:worker_threads";

/** Posts bytes to another thread. They are not copied, unless they share their memory with others. */
export function handOver(port: Pick<MessagePort, "postMessage">, bytes: Uint8Array): void {
  const own = bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  port.postMessage(own, [own.buffer as ArrayBuffer]);
}
