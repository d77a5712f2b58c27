import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { agentTrusting } from "../../src/http/trust.ts";
import { HubClient } from "../../src/hub/client.ts";
import { JobList } from "../../src/hub/schemas.ts";
import { certificate, scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { Command } from "../support/command.ts";
import { usePostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { ADMIN } from "./hub-process.ts";

const postgres = usePostgres();

/** A server with a certificate of its own, which is also the authority that its clients trust. */
async function serve(...args: string[]) {
  const { write } = scratchFolder();
  const renew = () => {
    const { cert, key } = certificate("server");
    return [write("crt", cert), write("key", key)];
  };
  const [caFile, keyFile] = renew();
  const flags = ["--listen=127.0.0.1:0", `--tls-cert=${caFile}`, `--tls-key=${keyFile}`];
  const process = new Command([...args, ...flags], { BERTH_HUB_SECRET: ADMIN });
  onTestFinished(async () => void (await process.kill()));
  const [, url] = await process.said(/listening at (https:[^"]+)/);
  return { process, url, caFile, renew };
}

test("a standby forwards over TLS, also after the leader's certificate is renewed", async () => {
  const database = `--database-url=${await postgres().createDatabase()}`;
  const leader = await serve("hub", database);
  await leader.process.said(/"leading"/);
  const standby = await serve("hub", database);
  const jobsAt = ({ url }, caFile?: string) =>
    new HubClient(url, () => ADMIN, caFile).call("GET", "jobs", JobList);
  await waitFor("the standby to forward", () => jobsAt(standby, standby.caFile));
  await expect(jobsAt(leader)).rejects.toThrow(/cannot reach the hub/);

  leader.renew();
  await leader.process.said(/the API has a new certificate/);
  expect(await jobsAt(leader, leader.caFile)).toEqual({ jobs: [] });
  expect(await jobsAt(standby, standby.caFile)).toEqual({ jobs: [] });
});

test("a provider takes up a renewed certificate", async () => {
  const config = "program: /bin/true\nfeatures: [{ name: matlab, feature: MATLAB, server: 27000@localhost }]";
  const provider = await serve(
    "provider",
    "flexlm",
    `--config=${scratchFolder().write("config.yaml", config)}`,
    `--database-url=${await postgres().createDatabase()}`,
  );
  const health = () => request(`${provider.url}/healthz`, { dispatcher: agentTrusting(provider.caFile) });
  expect((await health()).statusCode).toBe(200);
  provider.renew();
  await provider.process.said(/the API has a new certificate/);
  expect((await health()).statusCode).toBe(200);
});
