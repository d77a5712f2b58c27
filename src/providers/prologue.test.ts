import { expect, onTestFinished, test } from "vitest";
import { type Answer, type Call, serveJson } from "../../test/support/json-server.ts";
import { DAY, MINUTE, SECOND } from "../core/base/duration.ts";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { PrologueClient } from "./prologue.ts";

const PLACEMENT = {
  namespace: "vision",
  group: "train",
  attempt: 2,
  pods: [{ name: "train-0", node: "gpu-1" }],
};
const SEATS = { type: "matlab", count: 2, attributes: { seat: "7" } };

async function ask(answer: Answer, options: { tokenFile?: string; timeoutMs?: number } = {}) {
  const calls: Call<unknown>[] = [];
  const { url, close } = await serveJson((call) => {
    calls.push(call);
    return answer;
  });
  onTestFinished(close);
  const client = new PrologueClient({ url: `${url}/check`, timeoutMs: 10 * SECOND, ...options });
  onTestFinished(() => client.close());
  return { objection: await client.check({ ...PLACEMENT, grants: [{ pool: "campus", ...SEATS }] }), calls };
}

test("the placement is posted with the token, and a yes passes it", async () => {
  const tokenFile = scratchFolder().write("token", "open-sesame\n");
  const { objection, calls } = await ask([200, { allowed: true }], { tokenFile });
  expect(objection).toBeUndefined();
  expect(calls).toMatchObject([
    { method: "POST", path: "/check", headers: { authorization: "Bearer open-sesame" } },
  ]);
  expect(calls[0]!.body).toEqual({ ...PLACEMENT, pools: [{ name: "campus", ...SEATS }] });
});

test("a no is told on one line, and keeps nodes out for a day at most", async () => {
  const exclude = [
    { node: "gpu-1", for: "10m" },
    { node: "gpu-2", for: "30d" },
  ];
  expect((await ask([200, { allowed: false, message: "ECC\n\0errors", exclude }])).objection).toEqual({
    failure: "ECC errors",
    exclude: [
      { node: "gpu-1", forMs: 10 * MINUTE },
      { node: "gpu-2", forMs: DAY },
    ],
  });
});

test.for<[string, Answer, RegExp, object?]>([
  ["an error", [500, { allowed: true }], /answered 500/],
  ["an empty reply", [204], /malformed: allowed/],
  ["a bad duration", [200, { allowed: false, exclude: [{ node: "a", for: 60 }] }], /exclude.0.for: must be/],
  [
    "a pool in place of a node",
    [200, { allowed: false, exclude: [{ node: "pool/a", for: "1m" }] }],
    /exclude.0.node/,
  ],
  ["a reply of over 1 MiB", [200, { allowed: true, message: "x".repeat(2 ** 20) }], /call failed/],
  ["silence", undefined, /did not answer within 0.05s/, { timeoutMs: 50 }],
  ["a missing token", [200, { allowed: true }], /tokenFile cannot be read/, { tokenFile: "missing" }],
])("%s is an objection", async ([, answer, failure, options]) => {
  expect((await ask(answer, options)).objection).toEqual({
    failure: expect.stringMatching(failure),
    exclude: [],
  });
});
