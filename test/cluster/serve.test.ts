import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { kubeconfig, scratchFolder, serve } from "../../src/kube/client/loopback.fixture.ts";
import { Command } from "../support/command.ts";
import { gang, pod } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

describe("berth serve exits with 1, naming the cause,", () => {
  interface Start {
    config?: string;
    cluster?: object;
    flags?: (takenPort: number) => string[];
  }

  test.for<[string, Start, RegExp]>([
    ["for an unknown key in the config", { config: "stratgy: easy" }, /config .*config.yaml: .*"stratgy"/],
    ["for a wrong value in the config", { config: "keepFinished: 7" }, /keepFinished: must be a duration/],
    ["for a kubeconfig with no server", { cluster: {} }, /kubeconfig .*clusters\[lab\].cluster.server/],
    [
      "for a malformed database URL",
      { flags: () => ["--database-url=mysql://x"] },
      /database URL is malformed/,
    ],
    ["for a certificate without its key", { flags: () => ["--tls-cert=tls.crt"] }, /--tls-key go together/],
    [
      "for a certificate that is not there",
      { flags: () => ["--tls-cert=a", "--tls-key=b"] },
      /--tls-cert a .*ENOENT/,
    ],
    [
      "for an address with a path",
      { flags: () => ["--advertise=http://localhost:1/v1"] },
      /http:\/\/HOST:PORT/,
    ],
    ["for an https address without TLS", { flags: () => ["--advertise=https://localhost:1"] }, /without TLS/],
    ["for a port that is taken", { flags: (port) => [`--listen=127.0.0.1:${port}`] }, /--listen/],
  ])("%s", async ([, { config = "{}", cluster, flags }, cause]) => {
    const [folder, server] = [scratchFolder(), await serve()];
    const given = flags?.(server.port) ?? [];
    const hasDatabase = given.some((flag) => flag.startsWith("--database-url"));
    const berth = new Command([
      "serve",
      `--config=${folder.write("config.yaml", config)}`,
      `--kubeconfig=${folder.write("kubeconfig", kubeconfig(cluster ?? { server: server.url }))}`,
      "--listen=127.0.0.1:0",
      ...(hasDatabase ? [] : [`--data-dir=${join(folder.path, "data")}`]),
      ...given,
    ]);
    onTestFinished(async () => void (await berth.kill()));
    expect(await berth.exited).toEqual({ code: 1, output: expect.stringMatching(cause) });
  });
});

describe("berth serve", () => {
  const postgres = usePostgres();
  const site = useSite();
  const startBerth = async (config?: object) =>
    site.startBerth({ config, databaseUrl: await postgres().createDatabase() });

  test("keeps to its nodeSelector beside kube-scheduler, and counts that one's pods", async () => {
    const [kubeScheduler] = await Promise.all([
      site.plane.startKubeScheduler(),
      startBerth({ nodeSelector: { pool: "trial" } }),
      site.addNodes(2, { prefix: "trial", labels: { pool: "trial" } }),
      site.addNodes(2, { prefix: "rest", labels: { pool: "rest" } }),
    ]);
    onTestFinished(() => kubeScheduler.stop());
    const theirs = (pool: string) => ({
      gpus: 8,
      spec: { schedulerName: "default-scheduler", nodeSelector: { pool } },
    });
    await site.create(pod("guest", theirs("trial")), pod("neighbour", theirs("rest")));
    await site.running("guest", 1);
    await site.running("neighbour", 1);

    await site.create(...gang("ours", 2, { gpus: 8 }));
    await site.told("ours", "Unschedulable", /room for 1 now.*2 nodes outside Berth's nodeSelector/);
    await site.finish("guest");
    await site.running("ours", 2);
    expect(await site.nodesOf("ours")).toEqual(["trial-1", "trial-2"]);
  });

  test("forgets a finished group after keepFinished, and no other", async () => {
    const berth = await startBerth({ keepFinished: "2s" });
    await site.addNodes(1);
    await site.create(pod("lasting"), pod("brief", { runFor: "0s" }));
    await waitFor("the pod to succeed", () => site.pods("brief"), {
      until: ([brief]) => brief?.status?.phase === "Succeeded",
    });

    const left = await waitFor("pruning", () => berth.groups("all=true"), { until: (all) => all.length < 2 });
    expect(left).toMatchObject([{ name: "lasting", state: "running" }]);
  });

  test("exits with 0 on SIGTERM, and leaves its pods running", async () => {
    const berth = await startBerth();
    await site.addNodes(1);
    await site.create(pod("survivor"));
    await site.running("survivor", 1);

    const { code, output } = await berth.kill("SIGTERM");
    expect(code).toBe(0);
    expect(output).not.toMatch(/"level":[456]0/);
    expect(await site.nodesOf("survivor")).toEqual(["node-1"]);
  });
});
