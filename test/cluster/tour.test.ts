import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Command } from "../support/command.ts";
import { processesMentioning } from "../support/processes.ts";

describe("berth sandbox", () => {
  function startSandbox(...flags) {
    const { path } = scratchFolder();
    const sandbox = new Command(["sandbox", ...flags], { TMPDIR: path });
    onTestFinished(async () => void (await sandbox.kill()));
    return { sandbox, remains: () => [...readdirSync(path), ...processesMentioning(path)] };
  }

  test("narrates the examples, links the dashboard, and leaves nothing after Ctrl-C", async () => {
    const { sandbox, remains } = startSandbox();
    await sandbox.said(/smoke-test +Backfilled ahead of training and sweep/);
    expect(sandbox.output).toMatch(
      /simulation +Started.*\n.*training +Waiting for room.*Reserved to start in/,
    );
    expect(sandbox.output).toMatch(/export KUBECONFIG=\S+/);
    await sandbox.said(/solver +Waiting for a pool: needs 2 of matlab/);
    await sandbox.said(/quantum +Waiting for its task to reach the front: at position/);
    await sandbox.said(/devices +Pod devices-\S+ gets gpu.example.com\/dra-2: gpu-3, gpu-4\./);
    await sandbox.said(/devices +Finished/);
    const [link] = await sandbox.said(/http:\/\/127\.0\.0\.1:\d+\/$/m);
    expect(await (await fetch(link)).text()).toContain("<title>Berth</title>");
    expect(remains()).not.toEqual([]);

    expect(await sandbox.kill("SIGINT")).toEqual({
      code: 0,
      output: expect.stringMatching(/sandbox is removed.\n$/),
    });
    expect(remains()).toEqual([]);
  });

  test("listens where it is told, and follows its config", async () => {
    const [config, port] = [join(scratchFolder().path, "config.yaml"), await freePort()];
    const tenant = (name) => `tenants: [{ name: ${name}, namespaces: [default] }]\n`;
    const tenants = () => fetch(`http://127.0.0.1:${port}/v1/tenants`).then((reply) => reply.text());
    writeFileSync(config, tenant("before"));
    const { sandbox } = startSandbox(`--listen=127.0.0.1:${port}`, `--config=${config}`);
    await sandbox.said(new RegExp(`BERTH_SERVER=http://127.0.0.1:${port}`));
    expect(await tenants()).toContain('"before"');

    writeFileSync(config, "tenants: 7\n");
    await sandbox.said(/the old config stays: .*tenants/);
    writeFileSync(config, tenant("after"));
    await sandbox.said(/the config has been reloaded/);
    await expect.poll(tenants, { timeout: 60_000 }).toContain('"after"');
    expect(sandbox.output).not.toContain('{"level":');
  });

  test("refuses to listen beyond loopback, since it asks for no token", async () => {
    await startSandbox("--listen=0.0.0.0:0").sandbox.said(/--listen must be a loopback address/);
  });

  test("leaves nothing after a Ctrl-C that comes while it is starting", async () => {
    const { sandbox, remains } = startSandbox();
    await sandbox.said(/Starting etcd/);

    const { code, output } = await sandbox.kill("SIGINT");
    expect(code).toBe(0);
    expect(output).not.toContain("Berth is scheduling");
    expect(remains()).toEqual([]);
  });
});
