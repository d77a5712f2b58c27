import { expect, onTestFinished, test, vi } from "vitest";
import { command } from "../../src/providers/kinds/command.ts";
import { scripts, suppliesOf, terms, useDesks } from "./setup.ts";

const open = useDesks();

async function site({ availability = `echo '{"total": 4, "inUse": 0}'`, lease = "" }) {
  const folder = scripts();
  const feature = {
    name: "rigs",
    availability: [folder.script("availability", availability)],
    lease: [folder.script("lease", lease), "$HOME"],
    release: [folder.script("release", 'echo "$BERTH_LEASE_ID" >> released')],
  };
  return { folder, manager: await open(suppliesOf(command, { features: [feature] })[0]!) };
}

test("scripts get their values as environment, untouched by a shell, and not the database's URL", async () => {
  vi.stubEnv("BERTH_DATABASE_URL", "postgres://secret");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { folder, manager } = await site({
    lease: `printf '%s\\n' "$1" "$BERTH_FEATURE" "$BERTH_COUNT" "$BERTH_GROUP" "$BERTH_DATABASE_URL" > given
      echo '{"attributes": {"rig": 7}}'`,
  });
  expect(await manager.lease({ ...terms("a", 2), group: "$(id); `id`" })).toEqual({ rig: "7" });
  expect(folder.lines("given")).toEqual(["$HOME", "rigs", "2", "$(id); `id`", ""]);
  await manager.release("a", "east");
  expect(folder.lines("released")).toEqual(["a"]);
});

test("exit code 75 is a refusal, and leaves nothing counted", async () => {
  const { manager } = await site({ lease: "exit 75" });
  await expect(manager.lease(terms("a"))).rejects.toMatchObject({ status: 409 });
  expect(await manager.availability("east")).toEqual({ total: 4, inUse: 0 });
});

test("what a failing script prints is kept from the caller", async () => {
  const { manager } = await site({ lease: "echo hunter2 >&2; exit 1" });
  await expect(manager.lease(terms("a"))).rejects.toMatchObject({
    status: 502,
    message: "the lease script exited with 1",
    cause: { message: "hunter2\n" },
  });
});

test.for(["", "echo free", `echo '{"total": 4, "inUse": 0}'; exit 1`])(
  "after the availability script %j, nothing is free",
  async (availability) => {
    const { manager } = await site({ availability });
    await expect(manager.availability("east")).rejects.toMatchObject({ status: 502 });
    await expect(manager.lease(terms("a"))).rejects.toMatchObject({ status: 502 });
  },
);

test("a queue that the availability script prints is passed on, without what it does not know", async () => {
  const printed = '{"total": 3, "inUse": 2, "queueSeconds": null, "queueLength": 12}';
  const features = [{ name: "device", availability: ["echo", printed] }];
  const manager = await open(suppliesOf(command, { features })[0]!);
  expect(await manager.availability("east")).toEqual({ total: 3, inUse: 2, queueLength: 12 });
});

test("with only an availability script, leases are counted here", async () => {
  const features = [{ name: "seats", availability: ["echo", '{"total": 3, "inUse": 2}'] }];
  const manager = await open(suppliesOf(command, { features })[0]!);
  await manager.lease(terms("a"));
  await expect(manager.lease(terms("b"))).rejects.toThrow("0 of 3 free");
});

test.for<[object, RegExp]>([
  [{ availability: "status --json" }, /availability: must be a list/],
  [{ availability: ["status"], lease: ["take"] }, /lease and release go together/],
])("the feature %j is refused", ([feature, cause]) => {
  expect(() => suppliesOf(command, { features: [{ name: "rigs", ...feature }] })).toThrow(cause);
});
