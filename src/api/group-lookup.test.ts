import { expect, test } from "vitest";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { waitFor } from "../../test/support/wait-for.ts";
import { MemoryStore } from "../sim/memory-store.ts";

test("a group that has just ended is found, though its commit is still under way", async () => {
  const [memory, ended] = [new MemoryStore(), []];
  let finishCommit = () => {};
  const store = {
    ended: async () => ended,
    history: async () => [],
    prune: async () => {},
    async lead() {
      const { stored, commit } = await memory.lead();
      const slowly = async (changes) => {
        const over = changes.groups.filter(({ endedAt }) => endedAt !== undefined);
        if (over.length > 0) await new Promise((resolve) => (finishCommit = resolve));
        ended.push(...over);
        await commit(changes);
      };
      return { stored, commit: slowly };
    },
  };
  const { app, scheduler, submit } = await engineApi([gpuNode("a")], { store });
  await submit("train", [1], { runMs: 50 });
  await waitFor("it to leave the queue", () => scheduler.groups().length === 0, { pollMs: 1 });

  const reply = app.inject("/v1/groups/default/train").then((found) => found.json());
  await app.inject("/v1/groups");
  finishCommit();

  expect(await reply).toMatchObject({ name: "train", state: "finished", reason: "Succeeded" });
});
