import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pino } from "pino";
import { parse, stringify } from "yaml";
import type { StatusUpdate } from "../../src/hub/dispatch/life.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { KubePod } from "../../src/kube/objects/wire.ts";
import { Berth } from "../support/berth.ts";
import { Command } from "../support/command.ts";
import { PODS, type Site } from "../support/site.ts";
import type { HubProcess } from "./hub-process.ts";
import { SlowProxy } from "./slow-proxy.ts";

const ACCOUNT = "/api/v1/namespaces/kube-system/serviceaccounts/berth-agent";

interface Ambush {
  readonly update: StatusUpdate["state"];
  /** Whether the hub gets to hear the update. The agent never hears the reply. */
  readonly heard: boolean;
  strike(): Promise<unknown>;
}

/** A cluster with its Berth and its agent, which has only the documented roles, and reaches the hub through a relay. */
export class JoinedSite {
  /** Every pod that there has ever been, by UID: the name of its Job. */
  readonly pods = new Map<string, string>();
  /** Of those, the ones that have had a node. */
  readonly bound = new Map<string, string>();
  /** Between the agent and the API server. */
  readonly proxy = new SlowProxy();
  agent!: Command;
  readonly #site: Site;
  #berth: Berth | undefined;
  #relay: Server | undefined;
  #args: string[] = [];
  #ambush: Ambush | undefined;

  constructor(site: Site) {
    this.#site = site;
  }

  async join(hub: HubProcess, name: string, databaseUrl: string, state: object): Promise<void> {
    const { plane, client } = this.#site;
    const put = ({ metadata, spec }: KubePod) => {
      this.pods.set(metadata.uid, metadata.labels!["job-name"]!);
      if (spec.nodeName) this.bound.set(metadata.uid, metadata.labels!["job-name"]!);
    };
    await watch(client, PODS, { put, remove() {} }, { log: pino({ level: "silent" }) }).ready;
    this.#berth = await Berth.launch(plane, { databaseUrl, auth: "kubernetes" });

    await this.#site.kubectl("apply", "--validate=false", "-f", "examples/hub/agent-rbac.yaml");
    const kubeconfig = parse(await readFile(plane.kubeconfig, "utf8"));
    const { status } = await client.post<{ status: { token: string } }>(`${ACCOUNT}/token`, { spec: {} });
    kubeconfig.users[0].user.token = status.token;
    kubeconfig.clusters[0].cluster = await this.proxy.open(kubeconfig.clusters[0].cluster);
    const files = {
      kubeconfig: stringify(kubeconfig),
      "secret-file": await hub.addCluster(name),
      state: stringify(state),
    };
    this.#args = [
      "agent",
      `--name=${name}`,
      "--namespaces=default",
      "--report-every=1s",
      `--server=${this.#berth.url}`,
    ];
    for (const [flag, contents] of Object.entries(files)) {
      await writeFile(join(plane.dir, `agent-${flag}`), contents);
      this.#args.push(`--${flag}=${join(plane.dir, `agent-${flag}`)}`);
    }
    this.#args.push(`--hub=${await this.#openRelay(hub)}`);
    await this.#berth.ready();
    this.startAgent();
  }

  startAgent(): void {
    this.agent = new Command(this.#args);
  }

  /** Resolves once the agent has next sent this update, and the strike is done. */
  ambush(update: Ambush["update"], heard: boolean, strike: Ambush["strike"]): Promise<unknown> {
    return new Promise((resolve) => {
      this.#ambush = { update, heard, strike: () => strike().then(resolve) };
    });
  }

  async stop(): Promise<void> {
    await Promise.all([this.agent?.kill(), this.#berth?.stop()]);
    this.proxy.close();
    this.#relay?.close();
    this.#relay?.closeAllConnections();
  }

  async #openRelay(hub: HubProcess): Promise<string> {
    this.#relay = createServer(async (request, response) => {
      const gone = new AbortController();
      response.on("close", () => gone.abort());
      try {
        const body = (await text(request)) || undefined;
        const { authorization = "", "content-type": type = "" } = request.headers;
        const headers = { authorization, "content-type": type };
        const forward = () =>
          fetch(hub.url + request.url, { method: request.method, headers, body, signal: gone.signal });
        const ambush = this.#ambush;
        if (ambush && body?.startsWith(`{"state":"${ambush.update}"`)) {
          this.#ambush = undefined;
          if (ambush.heard) await forward();
          await ambush.strike();
          response.destroy();
        } else {
          const reply = await forward();
          response.writeHead(reply.status).end(await reply.text());
        }
      } catch {
        response.destroy();
      }
    });
    await once(this.#relay.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#relay.address() as AddressInfo).port}`;
  }
}
