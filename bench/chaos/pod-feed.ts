import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { Client } from "undici";
import type { Witness } from "./witness.ts";

export interface Admin {
  readonly server: string;
  readonly ca: string;
  readonly token: string;
}

/** Shows the witness every change to a pod, in order. Not Berth's own watch, which could hide the same fault from both. */
export async function feed(
  witness: Witness,
  { server, ca, token }: Admin,
  signal: AbortSignal,
): Promise<void> {
  const client = new Client(server, { connect: { ca }, bodyTimeout: 0 });
  const get = async (query: string) => {
    const path = `/api/v1/namespaces/default/pods${query}`;
    const headers = { authorization: `Bearer ${token}` };
    const { statusCode, body } = await client.request({ method: "GET", path, headers, signal });
    if (statusCode !== 200) throw new Error(await body.text());
    return body;
  };
  const follow = async (): Promise<void> => {
    const list = (await (await get("")).json()) as { items: V1Pod[]; metadata: { resourceVersion: string } };
    // Old and new states are never mixed, or a pod that has ended would seem to share room with its successor.
    witness.pods.clear();
    for (const pod of list.items) witness.see(pod, Date.now());
    const input = await get(`?watch=true&resourceVersion=${list.metadata.resourceVersion}`);
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: V1Pod };
      if (type === "ERROR") return void input.destroy();
      if (type === "DELETED") witness.forget(object.metadata!.uid!, Date.now());
      else witness.see(object, Date.now());
    }
  };
  // It fails whenever the API server is down. If it never worked, no gang would be told to end.
  while (!signal.aborted) await follow().catch(() => sleep(250));
  await client.destroy();
}
