import { afterEach, expect, test, vi } from "vitest";
import { Problem } from "./problem.ts";
import { MOST_AT_ONCE, MOST_WRONG, WrongTokenLimit } from "./wrong-tokens.ts";

afterEach(() => vi.useRealTimers());

/** Tokens that begin with `good` or `signed` are valid, and `slow` ones are reviewed once `resume` is called. */
function limited() {
  vi.useFakeTimers({ toFake: ["performance"] });
  const limit = new WrongTokenLimit(async (token) => token.startsWith("signed"));
  const reviewed: string[] = [];
  let resume = () => {};
  const resumed = new Promise<void>((resolve) => {
    resume = resolve;
  });
  const send = (token: string, socket = { remoteAddress: "a" }) =>
    limit
      .guard({ headers: { authorization: `Bearer ${token}` }, socket }, async () => {
        reviewed.push(token);
        if (token.includes("slow")) await resumed;
        if (!/^(good|signed)/.test(token)) throw new Problem(401, "unknown");
        return token;
      })
      .then(
        () => 200,
        ({ status }) => status,
      );
  const flood = (stem: string, socket?) =>
    Promise.all(Array.from({ length: 1000 }, (_, i) => send(`${stem}-${i}`, socket)));
  return { send, flood, reviewed, resume };
}

test("a flood costs a bounded number of reviews, and stops only unheard-of tokens from its own address", async () => {
  const { send, flood, reviewed } = limited();
  await send("good-known");
  expect(new Set(await flood("wrong"))).toEqual(new Set([401, 429]));
  expect(reviewed.length).toBeLessThanOrEqual(1 + MOST_WRONG + MOST_AT_ONCE);

  expect(await send("good-known")).toBe(200);
  expect(await send("signed-new")).toBe(200);
  expect(await send("good-elsewhere", { remoteAddress: "b" })).toBe(200);
  expect(await send("good-new")).toBe(429);
  vi.advanceTimersByTime(10_000);
  expect(await send("good-new")).toBe(200);
});

test("a client that keeps sending wrong tokens on one connection stops nobody at its address", async () => {
  const { send, flood } = limited();
  expect(await flood("wrong", { remoteAddress: "a" })).toContain(429);
  expect(await send("good-new")).toBe(200);
});

test("known and signed tokens do not wait behind strangers' reviews", async () => {
  const { send, flood, resume } = limited();
  await send("good-known");
  const flooding = flood("slow");
  expect([await send("good-known"), await send("signed-new")]).toEqual([200, 200]);
  resume();
  await flooding;
});

test("any number of valid tokens may come at once", async () => {
  expect(new Set(await limited().flood("good"))).toEqual(new Set([200]));
});
