import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { lockFolder } from "../../src/store/database/folder-lock.ts";
import { waitFor } from "../support/wait-for.ts";
import { open, scratchFolder } from "./setup.ts";

function startWriter(dataDir: string) {
  const script = fileURLToPath(new URL("./writer.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import=tsx", script, dataDir], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const committed: number[] = [];
  createInterface(child.stdout).on("line", (id) => committed.push(Number(id)));
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);
  return { committed, kill };
}

test("a second process is refused; after kill -9 the folder is free, and every commit is whole", async () => {
  const dataDir = await scratchFolder();
  const writer = startWriter(dataDir);
  await waitFor("some commits", () => writer.committed.length > 50, { timeoutMs: 90_000 });
  await expect(open({ dataDir })).rejects.toThrow(`${dataDir}: another Berth is using it`);
  await writer.kill();

  const { stored } = await (await open({ dataDir })).lead();
  expect(stored.groups.slice(0, writer.committed.length).map(({ id }) => id)).toEqual(writer.committed);
  expect(stored.members).toHaveLength(16 * stored.groups.length);
  expect((await readdir(dataDir)).filter((name) => name.startsWith("lock-"))).toHaveLength(1);
});

test("a first start that was killed half-way is begun again", async () => {
  const dataDir = await scratchFolder();
  const writer = startWriter(dataDir);
  const draft = join(dataDir, "postgres.new");
  await waitFor("the first start", () => existsSync(draft));
  await writer.kill();
  // The worst that it can leave: the file by which PGlite knows a database, and none of the rest.
  await writeFile(join(draft, "PG_VERSION"), "18\n");
  await rm(join(draft, "global"), { recursive: true, force: true });

  expect((await (await open({ dataDir })).lead()).stored.groups).toEqual([]);
});

test("a database of another Postgres version is refused with the reason, and the folder is let go", async () => {
  const dataDir = await scratchFolder();
  await mkdir(join(dataDir, "postgres"));
  await writeFile(join(dataDir, "postgres", "PG_VERSION"), "9\n");
  await writeFile(join(dataDir, "postgres", "postgresql.conf"), "");
  await expect(open({ dataDir })).rejects.toThrow(/cannot use the data folder .*incompatible/);
  expect(await readdir(dataDir)).toEqual(["postgres"]);
});

test("of those who claim a folder together one wins, however long its path", async () => {
  const folder = join(await scratchFolder(), "long".repeat(40));
  await mkdir(folder);
  const claims = await Promise.allSettled([lockFolder(folder), lockFolder(folder), lockFolder(folder)]);
  const unlocks = claims.flatMap((claim) => (claim.status === "fulfilled" ? [claim.value] : []));
  expect(unlocks).toHaveLength(1);
  await unlocks[0]!();
  expect(await readdir(folder)).toEqual([]);
});
