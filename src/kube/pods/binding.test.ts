import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { LICENSED_JOB } from "../../../test/support/examples.ts";
import { job, pod } from "../../../test/support/manifests.ts";
import { connect, serve } from "../client/loopback.fixture.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";
import { bindPod } from "./binding.ts";

async function bindFor(owner: typeof LICENSED_JOB) {
  const server = await serve();
  const member = translated(ownedBy(owner, pod("pod")), asOwner(owner));
  const bound = bindPod(connect({ server: server.url }), member, "5", "gpu-1", {});
  const next = async () => {
    const { request, reply } = await server.next();
    return { reply, write: [request.url!.split("/").at(-1), await json(request)] };
  };
  return { bound, next };
}

test("a pod is bound in one write, unless its Job asks for more", async () => {
  const { bound, next } = await bindFor(job("plain", 1));
  const { write, reply } = await next();
  expect(write).toMatchObject(["binding", { metadata: { uid: "pod", resourceVersion: "5" } }]);
  reply(201);
  await bound;
});

test("a Job that looks for berth.dev/Placed gets it first, and each write names the version before it", async () => {
  const { bound, next } = await bindFor(LICENSED_JOB);
  const first = await next();
  expect(first.write).toMatchObject([
    "status",
    {
      metadata: { resourceVersion: "5" },
      status: { conditions: [{ type: "berth.dev/Placed", status: "True" }] },
    },
  ]);
  first.reply(200, { metadata: { resourceVersion: "6" } });
  const second = await next();
  expect(second.write).toMatchObject(["binding", { metadata: { resourceVersion: "6" } }]);
  second.reply(201);
  await bound;
});
