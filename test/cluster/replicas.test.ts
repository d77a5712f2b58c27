import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { Agent, request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { certificate, scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { Berth, type BerthOptions } from "../support/berth.ts";
import { GPU, gang, job, pod } from "../support/manifests.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { queuedAt, reportFrom, tokenFor } from "../support/stand-in-probe.ts";
import { waitFor } from "../support/wait-for.ts";
import { admitting, DEFAULT_ACCOUNT, localWebhook, SHARED } from "../support/webhook.ts";

const postgres = usePostgres();
const site = useSite();

async function startPair(options: BerthOptions = {}) {
  const databaseUrl = await postgres().createDatabase();
  const leader = await site.startBerth({ ...options, databaseUrl });
  return { databaseUrl, leader, standby: await site.startBerth({ ...options, databaseUrl }) };
}

const leading = (...all: Berth[]) => Promise.all(all.map((berth) => berth.metric("berth_leader")));

test("a standby answers through the leader, and on SIGTERM takes over its holds and its line", async () => {
  const { databaseUrl, leader, standby } = await startPair();
  await site.addNodes(2);
  expect(await leading(leader, standby)).toEqual([1, 0]);
  const { body: events } = await fetch(`${standby.url}/v1/events`);
  let heard = "";
  const stream = (async () => {
    for await (const text of events!.pipeThrough(new TextDecoderStream())) heard += text;
  })().catch(() => {});
  const shapes = [{ name: "one", roles: [{ count: 1, requests: { [GPU]: 8 } }] }];
  const hold = await waitFor("a hold", async () => {
    const body = JSON.stringify({ namespace: "default", shapes, ttl: "10m" });
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${standby.url}/v1/holds`, { method: "POST", headers, body });
    if (response.status !== 201) throw new Error(await response.text());
    return response.json();
  });
  await site.create(...gang("z", 2, { gpus: 8 }), ...gang("a", 2, { gpus: 8 }));
  await waitFor("the stream to show the line", () => /"name":"a".*"state":"queued"/.test(heard));

  expect((await leader.kill("SIGTERM")).code).toBe(0);
  expect(await query(databaseUrl, "select url from berth.leadership")).not.toEqual([{ url: leader.url }]);
  // Its reader is told to list again by its end, which may be abrupt.
  await stream;
  await standby.ready();
  expect(await leading(standby)).toEqual([1]);
  expect(await standby.get("/v1/holds")).toEqual({ holds: [hold] });
  expect((await standby.groups()).map(({ name }) => name)).toEqual(["z", "a"]);
});

test("a paused leader is replaced, and wakes as a standby; neither ends with the database", async () => {
  const { leader, standby } = await startPair();
  await site.addNodes(1);
  leader.process.freeze();
  await site.create(pod("first", { gpus: 8 }), pod("second", { gpus: 8 }));
  await site.running("first", 1);
  await site.told("second", "Unschedulable");

  // It wakes to news of both pods, and of an empty node.
  leader.process.signal("SIGCONT");
  await leader.process.said(/no longer leading.*standing by/s);
  expect(await leading(leader, standby)).toEqual([0, 1]);
  const { history } = await leader.group("first", { state: "running" });
  expect(history.filter(({ event }) => event === "Started")).toHaveLength(1);
  expect(leader.process.output).not.toMatch(/"group":/);

  await postgres().stopServer();
  for (const { process } of [leader, standby]) await process.said(/cannot reach the election/);
  await postgres().startServer();
  await site.finish("first");
  for (const berth of [leader, standby]) await berth.group("second", { state: "running" });
});

test("a leader that alone is cut off from the API server gives way, and a restart does not win it back", async () => {
  const config = await readFile(site.plane.kubeconfig, "utf8");
  const [address, port] = /127\.0\.0\.1:(\d+)/.exec(config)!;
  const sockets: Socket[] = [];
  const relay = createServer((near) => {
    const far = connect(Number(port), "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const relayed = config.replace(address, `127.0.0.1:${(relay.address() as AddressInfo).port}`);
  const databaseUrl = await postgres().createDatabase();
  const leader = await Berth.start({ kubeconfig: scratchFolder().write("config", relayed) }, { databaseUrl });
  onTestFinished(() => leader.stop());
  const standby = await site.startBerth({ databaseUrl });
  expect(await leading(leader, standby)).toEqual([1, 0]);

  relay.close();
  for (const socket of sockets) socket.destroy();
  await site.addNodes(1);
  await site.create(pod("first", { gpus: 8 }));
  await site.running("first", 1);
  await leader.restart();
  expect(await leading(leader, standby)).toEqual([0, 1]);
});

test("over TLS, a standby admits pods and forwards reports, also after the leader's certificate is renewed", async () => {
  const databaseUrl = await postgres().createDatabase();
  const webhook = await localWebhook();
  const launch = async (name: string, listen: string) => {
    const folder = scratchFolder();
    const renew = () => {
      // No address is among its names, as with one that is made for a Service.
      const { cert, key } = certificate(name, "DNS:berth.test");
      return {
        cert,
        flags: [`--tls-cert=${folder.write("crt", cert)}`, `--tls-key=${folder.write("key", key)}`],
      };
    };
    const { cert, flags } = renew();
    const berth = await site.launchBerth({ databaseUrl, flags, config: { webhook: { ...webhook, listen } } });
    const status = async (path: string, ca = cert) => {
      const dispatcher = new Agent({ connect: { ca, servername: "berth.test" } });
      const reply = await request(berth.url.replace("http:", "https:") + path, { dispatcher, reset: true });
      await reply.body.dump();
      return reply.statusCode;
    };
    await waitFor(`${name} to be ready`, async () => (await status("/readyz")) === 200);
    return { berth, renew, status };
  };
  onTestFinished(() =>
    site.client.delete("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"),
  );
  // The API server and the probes know only the standby's address.
  const leader = await launch("leader", (await localWebhook()).listen);
  const standby = await launch("standby", webhook.listen);
  await Promise.all([site.addNodes(1), site.create(DEFAULT_ACCOUNT), admitting(site)]);

  const { cert } = leader.renew();
  await leader.berth.process.said(/the API has a new certificate/);
  expect([await leader.status("/v1/groups", cert), await standby.status("/v1/groups")]).toEqual([200, 200]);

  await site.create(job("hybrid", 2, { annotations: SHARED }));
  const producer = (await site.running("hybrid", 1))[0]!;
  expect((await reportFrom(producer, "a-stranger", queuedAt(1))).status).toBe(401);
  expect((await reportFrom(producer, await tokenFor(site, producer), queuedAt(1))).status).toBe(200);
  await site.running("hybrid", 2);
});
