import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../../../src/sandbox/free-port.ts";
import { Command } from "../../support/command.ts";
import { waitFor } from "../../support/wait-for.ts";
import { ApiServer } from "./api-server.ts";
import { Controllers } from "./controllers.ts";
import type { Restore } from "./databases.ts";
import type { Recording } from "./recording.ts";

/** The hub's admin secret, and the token of the provider's client. */
const SECRET = "a-secret-that-is-only-for-this-test";

/** As a recording's configs name them. */
const RECORDED = { provider: "127.0.0.1:9090", webhook: "127.0.0.1:8443", tokenFile: "east.token" };

/** Sends a request such as `GET /v1/holds`, and rejects with the status of a refusal. */
export type Call = <T = object>(route: string, body?: object, headers?: object) => Promise<T>;

export type Services = Awaited<ReturnType<typeof startServices>>;

/** Runs the present scheduler, hub and provider on what a release left. The caller must `stop` them. */
export async function startServices(recording: Recording, restore: Restore) {
  const scratch = await mkdtemp(join(tmpdir(), "berth-upgrade-"));
  const cluster = new ApiServer(recording.objects);
  const commands: Command[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(commands.map((command) => command.kill()));
    cluster.close();
    await rm(scratch, { recursive: true, force: true });
  };

  try {
    const databases = await restore(recording, scratch);
    const at = {
      scheduler: await address(),
      hub: await address(),
      provider: await address(),
      webhook: await address(),
    };
    const tokenFile = join(scratch, "token");
    await writeFile(tokenFile, SECRET);
    const writeConfig = async (name: string, config: object): Promise<string> => {
      const text = JSON.stringify(config)
        .replaceAll(RECORDED.provider, at.provider)
        .replaceAll(RECORDED.webhook, at.webhook)
        .replaceAll(RECORDED.tokenFile, tokenFile);
      await writeFile(join(scratch, name), text);
      return join(scratch, name);
    };
    const kubeconfig = await writeConfig("kubeconfig", kubeconfigFor(await cluster.listen()));
    const schedulerConfig = await writeConfig("scheduler.json", recording.scheduler);
    const providerConfig = await writeConfig("provider.json", recording.provider);

    const offsetMs = Date.parse(recording.upgradedAt) - Date.now();
    const start = async (
      service: keyof typeof databases,
      readyPath: string,
      args: string[],
    ): Promise<Call> => {
      const env = { BERTH_HUB_SECRET: SECRET, NODE_OPTIONS: clockMovedBy(offsetMs) };
      const command = new Command([...args, `--listen=${at[service]}`, databases[service]], env);
      commands.push(command);
      const settled = async () => !command.running || (await fetch(`http://${at[service]}${readyPath}`)).ok;
      const ready = await waitFor(`the ${service} to be ready`, settled, { timeoutMs: 60_000 }).catch(
        () => false,
      );
      if (!ready || !command.running) throw new Error(`The ${service} did not start:\n${command.output}`);
      return callerOf(at[service]);
    };
    const serve = ["serve", `--config=${schedulerConfig}`, `--kubeconfig=${kubeconfig}`, "--auth=none"];
    const [hub, provider] = await Promise.all([
      start("hub", "/readyz", ["hub", "--accept-within=1h", "--quiet-after=1h"]),
      start("provider", "/healthz", ["provider", "command", `--config=${providerConfig}`]),
    ]);
    // It goes last, since a provider that misses its first poll is not asked again for 10 seconds.
    const scheduler = await start("scheduler", "/readyz", serve);
    return {
      ...{ scheduler, hub, provider, cluster, stop },
      controllers: new Controllers(cluster, () => Date.now() + offsetMs),
      webhookUrl: `https://${at.webhook}`,
      crashed: Promise.race(commands.map(({ exited }) => exited)).then(({ code, output }) =>
        // Only `stop` ends one by a signal.
        code === null ? new Promise<never>(() => {}) : new Error(`A service has ended:\n${output}`),
      ),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function address(): Promise<string> {
  return `127.0.0.1:${await freePort()}`;
}

/** Moving a process's clock to the recording lets every stored time stay as the release wrote it. */
function clockMovedBy(offsetMs: number): string {
  const script = `const { now } = Date; Date.now = () => now() + ${offsetMs};`;
  return `--import=data:text/javascript,${encodeURIComponent(script)}`;
}

function kubeconfigFor(server: string): object {
  return {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [{ name: "test", cluster: { server } }],
    users: [{ name: "test", user: {} }],
  };
}

function callerOf(host: string): Call {
  return async (route, body, headers) => {
    const [method, path] = route.split(" ");
    const json = body && { "content-type": "application/json" };
    const response = await fetch(`http://${host}${path}`, {
      method,
      headers: { authorization: `Bearer ${SECRET}`, ...json, ...headers },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route}: ${response.status} ${text}`);
    return JSON.parse(text || "{}");
  };
}
