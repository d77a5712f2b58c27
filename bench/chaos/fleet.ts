import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Command } from "../../test/support/command.ts";
import { query } from "../../test/support/postgres.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { NAMESPACE } from "./account.ts";

const PATIENCE = { timeoutMs: 120_000 };

/** Has a process print its live heap on SIGUSR2. */
const HEAP_GAUGE = `process.on("SIGUSR2", () => { gc(); gc(); console.log("heap=" + process.memoryUsage().heapUsed) })`;
const NODE_OPTIONS = `--expose-gc --import=data:text/javascript,${encodeURIComponent(HEAP_GAUGE)}`;

export interface Replica {
  readonly url: string;
  readonly webhookPort: number;
  readonly process: Command;
  /** The connections that the stand-in Service has to its webhook. */
  readonly sockets: Set<Socket>;
}

interface Terms {
  readonly kubeconfig: string;
  readonly databaseUrl: string;
  readonly dir: string;
  readonly pools: readonly object[];
}

/** Plays a Deployment and its Services. Each replica has an address of its own, as a new pod has. */
export class Fleet {
  readonly all: Replica[] = [];
  /** Those that the Services send to. */
  readonly serving = new Set<Replica>();
  /** The last words of any that ended while it was serving. */
  readonly crashes: string[] = [];
  readonly #terms: Terms;
  readonly #service = createServer((socket) => this.#relay(socket));
  #turn = 0;

  constructor(terms: Terms) {
    this.#terms = terms;
  }

  async add(): Promise<Replica> {
    const { kubeconfig, databaseUrl, dir, pools } = this.#terms;
    if (!this.#service.listening) await once(this.#service.listen(0, "127.0.0.1"), "listening");
    const [port, webhookPort] = [await freePort(), await freePort()];
    const webhook = {
      listen: `127.0.0.1:${webhookPort}`,
      url: `https://127.0.0.1:${(this.#service.address() as AddressInfo).port}`,
      image: "berth",
      secret: { namespace: NAMESPACE },
    };
    const config = join(dir, `berth-${port}.json`);
    await writeFile(config, JSON.stringify({ pools, webhook }));
    const flags = [`--kubeconfig=${kubeconfig}`, `--config=${config}`, `--database-url=${databaseUrl}`];
    const process = new Command(["serve", `--listen=127.0.0.1:${port}`, ...flags], { NODE_OPTIONS });
    const replica = { url: `http://127.0.0.1:${port}`, webhookPort, process, sockets: new Set<Socket>() };
    this.all.push(replica);
    void process.exited.then(({ output }) => {
      if (this.serving.delete(replica))
        this.crashes.push(`a replica ended by itself: ${output.slice(-2000)}`);
    });
    await this.enlist(replica);
    return replica;
  }

  async enlist(replica: Replica): Promise<void> {
    await waitFor(`${replica.url} to be ready`, () => isReady(replica), PATIENCE).catch((error) => {
      throw new Error(`${error.message}\n${replica.process.output.slice(-4000)}`);
    });
    this.serving.add(replica);
  }

  withdraw(replica: Replica): void {
    this.serving.delete(replica);
    for (const socket of replica.sockets) socket.destroy();
  }

  next(): Replica {
    return [...this.serving][this.#turn++ % this.serving.size]!;
  }

  /** Waits until one that is serving leads, and has made its first plan. */
  leader(): Promise<Replica> {
    const find = async () => {
      const [row] = (await query(this.#terms.databaseUrl, "select url from berth.leadership")) as [
        { url: string },
      ];
      const replica = [...this.serving].find(({ url }) => url === row.url);
      return replica && (await isReady(replica)) ? replica : undefined;
    };
    return waitFor("a leader", find, { ...PATIENCE, pollMs: 200 });
  }

  async stop(): Promise<void> {
    this.#service.close();
    for (const replica of this.all) this.withdraw(replica);
    await Promise.all(this.all.map(({ process }) => process.kill()));
  }

  #relay(near: Socket): void {
    if (this.serving.size === 0) return void near.destroy();
    const { webhookPort, sockets } = this.next();
    sockets.add(near);
    pipeline(near, connect(webhookPort, "127.0.0.1"), near, () => sockets.delete(near));
  }
}

/** After a full collection. */
export async function heapBytesOf({ process }: Replica): Promise<number> {
  const from = process.output.length;
  process.signal("SIGUSR2");
  return Number((await waitFor("the heap's size", () => /heap=(\d+)\n/.exec(process.output.slice(from))))[1]);
}

async function isReady({ url }: Replica): Promise<boolean> {
  return (await fetch(`${url}/readyz`, { method: "HEAD", signal: AbortSignal.timeout(5000) })).ok;
}
