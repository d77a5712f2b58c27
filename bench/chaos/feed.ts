import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubernetesObject } from "@kubernetes/client-node";
import { Client } from "undici";

export interface Admin {
  readonly server: string;
  readonly ca: string;
  readonly token: string;
}

/** Each call has the revision of etcd at which it held. */
export interface Observer<T> {
  /** Every object that exists is shown next. */
  relist(revision: number): void;
  see(object: T, revision: number): void;
  forget(uid: string, revision: number): void;
  /** Changes go unseen from now until the next list. */
  lose?(): void;
}

/** Shows every change to a collection, in order. Not Berth's own watch, which could hide the same fault from both. */
export async function feed<T extends KubernetesObject>(
  path: string,
  observer: Observer<T>,
  { server, ca, token }: Admin,
  signal: AbortSignal,
): Promise<void> {
  const client = new Client(server, { connect: { ca }, bodyTimeout: 0 });
  const get = async (query: string) => {
    const headers = { authorization: `Bearer ${token}` };
    const { statusCode, body } = await client.request({ method: "GET", path: path + query, headers, signal });
    if (statusCode !== 200) throw new Error(await body.text());
    return body;
  };
  const follow = async (): Promise<void> => {
    const list = (await (await get("")).json()) as { items: T[]; metadata: { resourceVersion: string } };
    const listedAt = Number(list.metadata.resourceVersion);
    observer.relist(listedAt);
    for (const object of list.items) observer.see(object, listedAt);
    const input = await get(`?watch=true&resourceVersion=${listedAt}`);
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      if (type === "ERROR") return void input.destroy();
      const { uid = "", resourceVersion } = object.metadata ?? {};
      if (type === "DELETED") observer.forget(uid, Number(resourceVersion));
      else observer.see(object, Number(resourceVersion));
    }
  };
  // It fails whenever the API server is down. If it never worked, no gang would be told to end.
  while (!signal.aborted) {
    const failed = await follow().then(
      () => false,
      () => true,
    );
    observer.lose?.();
    if (failed) await sleep(250);
  }
  await client.destroy();
}
