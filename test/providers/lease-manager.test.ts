import { describe, expect, test, vi } from "vitest";
import { DAY, MINUTE } from "../../src/core/base/duration.ts";
import { Problem } from "../../src/http/problem.ts";
import { MOST_WRONG } from "../../src/http/wrong-tokens.ts";
import { admitClients } from "../../src/providers/clients.ts";
import { createServer } from "../../src/providers/server.ts";
import { type Lease, SETTLES_WITHIN_MS } from "../../src/providers/supply.ts";
import { log, scripts, skipAhead, terms, useDesks } from "./setup.ts";

const open = useDesks();
const refused = { status: 409 };

/** Seats that can only be counted. */
function seats(total: number, inUse = 0) {
  return {
    inUse,
    lost: [] as string[],
    showsWithinMs: 5 * MINUTE,
    async read() {
      return { total, inUse: this.inUse, lost: this.lost, asOf: Date.now() };
    },
  };
}

/** Machines that are really taken. */
function machines(total: number) {
  const taken = new Set<string>();
  return {
    taken,
    showsWithinMs: 0,
    read: async () => ({ total, inUse: taken.size, asOf: Date.now() }),
    acquire: vi.fn(async ({ id }: Lease) => {
      taken.add(id);
      return { machine: `for-${id}` };
    }),
    release: vi.fn(async ({ id }: Lease) => void taken.delete(id)),
  };
}

describe("counting", () => {
  test("a lease counts once: before its job checks out, and after", async () => {
    const server = seats(10, 3);
    const manager = await open(server);
    await manager.lease(terms("a", 2));
    expect(await manager.availability("east")).toEqual({ total: 10, inUse: 5 });
    server.inUse = 5;
    expect(await manager.availability("east")).toEqual({ total: 10, inUse: 5 });
    server.inUse = 6;
    expect(await manager.availability("east")).toEqual({ total: 10, inUse: 6 });
    server.inUse = 4;
    await manager.release("a", "east");
    expect(await manager.availability("east")).toEqual({ total: 10, inUse: 4 });
  });

  test("a checkout that someone's check-in hid is counted twice only until it is due", async () => {
    const manager = await open(seats(10, 3));
    await manager.lease(terms("a"));
    expect((await manager.availability("east")).inUse).toBe(4);
    skipAhead(5 * MINUTE);
    expect((await manager.availability("east")).inUse).toBe(3);
  });

  test("of twenty who ask together for three seats, three get one", async () => {
    const manager = await open(seats(5, 2));
    const asked = await Promise.allSettled(
      Array.from({ length: 20 }, (_, i) => manager.lease(terms(`l${i}`))),
    );
    expect(asked.filter(({ status }) => status === "fulfilled")).toHaveLength(3);
    await expect(manager.lease(terms("late"))).rejects.toThrow("1 wanted, and 0 of 5 free");
  });

  test("each client hears only of its own lost leases", async () => {
    const manager = await open({ ...seats(2), lost: ["a", "b", "unknown"] });
    await manager.lease(terms("a"));
    await manager.lease(terms("b", 1, "west"));
    expect((await manager.availability("west")).lost).toEqual(["b"]);
  });
});

describe("a lease", () => {
  test("is listed for its own client alone, until it is released", async () => {
    const supply = machines(5);
    const manager = await open(supply);
    await Promise.all([terms("a", 2), terms("b"), terms("c", 1, "west")].map((it) => manager.lease(it)));
    await manager.release("b", "east");
    expect(await (await open(supply)).leases("east")).toEqual([
      { id: "a", count: 2, group: "lab/job", attributes: { machine: "for-a" } },
    ]);
  });

  test("is one lease however often it is asked for, at once or after a restart", async () => {
    const supply = machines(5);
    const manager = await open(supply);
    const granted = await Promise.all([manager.lease(terms("a")), manager.lease(terms("a"))]);
    const restarted = await open(supply);
    expect([...granted, await restarted.lease(terms("a"))]).toEqual(new Array(3).fill({ machine: "for-a" }));
    expect(supply.acquire).toHaveBeenCalledOnce();
    expect((await restarted.availability("east")).inUse).toBe(1);
    await expect(restarted.lease(terms("a", 2))).rejects.toMatchObject(refused);
  });

  test("that was released unseen is refused for seven days", async () => {
    const manager = await open(seats(1));
    await manager.release("a", "east");
    skipAhead(7 * DAY - MINUTE);
    await manager.tidy();
    await expect(manager.lease(terms("a"))).rejects.toMatchObject(refused);
    skipAhead(2 * MINUTE);
    await manager.tidy();
    expect(await manager.lease(terms("a"))).toEqual({});
  });

  test("that is released during a slow grant is given back after it", async () => {
    const supply = machines(1);
    const manager = await open(supply);
    let released: Promise<void> | undefined;
    supply.acquire.mockImplementationOnce(async ({ id }) => {
      released = manager.release(id, "east");
      expect((await manager.availability("east")).inUse).toBe(1);
      supply.taken.add(id);
      return { machine: "slow" };
    });
    await manager.lease(terms("a"));
    await released;
    expect(supply.taken).toEqual(new Set());
    await expect(manager.lease(terms("a"))).rejects.toMatchObject(refused);
  });

  test("that a crash cut off is given back, though nobody asks", async () => {
    const supply = machines(1);
    supply.acquire.mockImplementationOnce(({ id }) => new Promise(() => supply.taken.add(id)));
    void (await open(supply)).lease(terms("a"));
    await vi.waitUntil(() => supply.taken.size === 1);
    const restarted = await open(supply);
    await restarted.tidy();
    expect(supply.taken.size).toBe(1);
    skipAhead(SETTLES_WITHIN_MS);
    await restarted.tidy();
    expect(supply.taken.size).toBe(0);
  });

  test("that takes effect only after its release is given back again", async () => {
    const supply = machines(1);
    supply.acquire.mockRejectedValueOnce(new Problem(502, "timed out"));
    const manager = await open(supply);
    await expect(manager.lease(terms("a"))).rejects.toThrow("timed out");
    await manager.release("a", "east");
    supply.taken.add("a");
    skipAhead(SETTLES_WITHIN_MS);
    await manager.tidy();
    expect(supply.taken.size).toBe(0);
  });

  test("whose release fails stays counted until it is tried again", async () => {
    const supply = machines(1);
    supply.release.mockRejectedValueOnce(new Problem(502, "down"));
    const manager = await open(supply);
    await manager.lease(terms("a"));
    await expect(manager.release("a", "east")).rejects.toThrow("down");
    expect((await manager.availability("east")).inUse).toBe(1);
    await manager.tidy();
    expect((await manager.availability("east")).inUse).toBe(0);
  });

  test("is not granted by a process that another has taken over from", async () => {
    const [old, successor] = [await open(seats(1)), await open(seats(1))];
    await expect(old.lease(terms("a"))).rejects.toThrow("taken over");
    await expect(old.tidy()).rejects.toThrow("taken over");
    expect(await successor.lease(terms("b"))).toEqual({});
  });
});

describe("over HTTP", () => {
  async function provider(features: string[], tokens: Record<string, string>, host = "127.0.0.1") {
    const folder = scripts();
    const clients = Object.entries(tokens).map(([name, text]) => ({
      name,
      tokenFile: folder.write(name, text),
    }));
    const managers = new Map();
    for (const feature of features) managers.set(feature, await open(seats(2), feature));
    const app = createServer(managers, await admitClients(clients, host, log), log);
    const status = async (method: "GET" | "PUT" | "DELETE", url: string, token = "", count: unknown = 1) => {
      const body = method === "PUT" ? { count, group: "lab/job" } : undefined;
      return (await app.inject({ method, url, body, headers: { authorization: `Bearer ${token}` } }))
        .statusCode;
    };
    return { app, folder, status };
  }

  test("only configured tokens are accepted, and leases stay their client's across a new token", async () => {
    const { folder, status } = await provider(["matlab"], { east: "e1\r\n", west: "w1" });
    expect(await status("GET", "/healthz")).toBe(200);
    for (const token of ["", "e", "e11"]) expect(await status("GET", "/availability", token)).toBe(401);
    expect(await status("PUT", "/matlab/leases/a", "e1")).toBe(200);
    expect(await status("PUT", "/leases/a", "w1")).toBe(403);
    expect(await status("DELETE", "/leases/a", "w1")).toBe(403);
    folder.write("east", "e2\ne3\n");
    expect(await status("DELETE", "/leases/a", "e1")).toBe(401);
    expect(await status("DELETE", "/leases/a", "e3")).toBe(204);
  });

  test("wrong tokens are limited, and hold up neither health checks nor a known client", async () => {
    const { status } = await provider(["matlab"], { east: "e1" });
    await status("GET", "/availability", "e1");
    for (let i = 0; i < MOST_WRONG; i++) expect(await status("GET", "/availability", `x${i}`)).toBe(401);
    for (const path of ["/availability", "/nowhere"]) expect(await status("GET", path, "x")).toBe(429);
    expect([await status("GET", "/healthz"), await status("GET", "/availability", "e1")]).toEqual([200, 200]);
  });

  test("features are counted apart, and a DELETE at a wrong URL does not pass for a release", async () => {
    const { status } = await provider(["matlab", "ansys"], {});
    expect(await status("PUT", "/matlab/leases/a", "", 2)).toBe(200);
    expect(await status("PUT", "/matlab/leases/b")).toBe(409);
    expect(await status("PUT", "/ansys/leases/b")).toBe(200);
    expect(await status("GET", "/availability")).toBe(404);
    expect(await status("DELETE", "/leases/a")).toBe(400);
  });

  test("bad counts and ids are turned away", async () => {
    const { status } = await provider(["matlab"], {});
    for (const count of [0, -1, 1.5, "1", 2 ** 31])
      expect(await status("PUT", "/leases/a", "", count)).toBe(400);
    for (const id of ["-rf", "a%2Fb", "a*"]) expect(await status("PUT", `/leases/${id}`)).toBe(400);
  });

  test("without tokens it is for loopback only", async () => {
    await expect(provider(["matlab"], {}, "0.0.0.0")).rejects.toThrow("needs clients");
    const { app } = await provider(["matlab"], {});
    expect((await app.inject({ url: "/availability", headers: { host: "example.com" } })).statusCode).toBe(
      403,
    );
  });

  test.for<[Record<string, string>, RegExp]>([
    [{ east: "same", west: "same" }, /same token/],
    [{ east: "\n" }, /one token on each line/],
    [{ east: "# old\nnew" }, /one token on each line/],
  ])("it does not start with the tokens %j", async ([tokens, cause]) => {
    await expect(provider(["matlab"], tokens)).rejects.toThrow(cause);
  });
});
