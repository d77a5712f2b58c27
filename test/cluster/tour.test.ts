import { readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../src/kube/loopback.fixture.ts";
import { findBinaries } from "../../src/sandbox/binaries.ts";
import { Command } from "../support/command.ts";
import { useComponent } from "../support/component.ts";
import { processesMentioning } from "../support/processes.ts";

describe("berth sandbox", () => {
  // It starts its own control plane, so all that it needs is the programs.
  useComponent(async () => ({
    ...(await findBinaries()),
    crashed: new Promise<Error>(() => {}),
    async stop() {},
  }));

  function startSandbox() {
    const { path } = scratchFolder();
    const sandbox = new Command(["sandbox"], { TMPDIR: path });
    onTestFinished(async () => void (await sandbox.kill()));
    return { sandbox, remains: () => [...readdirSync(path), ...processesMentioning(path)] };
  }

  test("narrates a backfill, and leaves nothing after Ctrl-C", async () => {
    const { sandbox, remains } = startSandbox();
    await sandbox.said(/smoke-test +Backfilled ahead of training and sweep/);
    expect(sandbox.output).toMatch(
      /simulation +Started.*\n.*training +Waiting for room.*Reserved to start in/,
    );
    expect(sandbox.output).toMatch(/export KUBECONFIG=\S+/);
    expect(remains()).not.toEqual([]);

    expect(await sandbox.kill("SIGINT")).toEqual({
      code: 0,
      output: expect.stringMatching(/sandbox is removed.\n$/),
    });
    expect(remains()).toEqual([]);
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
