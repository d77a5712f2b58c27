import { describe, expect, test } from "vitest";
import { gang, job, pod } from "../support/manifests.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({});

const GRACE_SECONDS = 30;

/** Fills three nodes for ten minutes, and has a Job wait for all of them. Returns the start that it is promised. */
async function waitBehindAnother(name: string): Promise<string> {
  await site.addNodes(3);
  await site.create(...gang(`before-${name}`, 3, { gpus: 8, limit: "10m" }));
  const { startedAt } = await site.berth.group(`before-${name}`, { state: "running" });
  await site.create(job(name, 3, { gpus: 8, limit: "1h" }));
  await site.berth.group(name, { state: "queued" });
  await site.told(name, "Unschedulable", /reserved/);
  const dueSeconds = Math.ceil(Date.parse(startedAt!) / 1000) + 600 + GRACE_SECONDS;
  return new Date(dueSeconds * 1000).toISOString().replace(".000Z", "Z");
}

describe("kubectl describe pod", () => {
  test("shows on every pod of a gang why it waits and when it will start, and then where it went", async () => {
    const due = await waitBehindAnother("train");
    const describeAll = async () => {
      const text = await site.kubectl("describe", "pods", "--selector=job-name=train");
      return text
        .split(/^Name:/m)
        .slice(1)
        .map((one) => one.replace(/\s+/g, " "));
    };
    const explanation =
      "berth.dev/status: Waiting for room: needs 3 pods of nvidia.com/gpu=8, and there is room for 0 now " +
      `(3 nodes short of nvidia.com/gpu). Room is reserved for it to start by ${due}.`;
    expect(await describeAll()).toEqual(Array(3).fill(expect.stringContaining(explanation)));

    await site.finish("before-train");
    await site.running("train", 3);
    expect(await describeAll()).toEqual(
      Array(3).fill(expect.stringContaining("berth.dev/status: Placed on node-")),
    );
  });
});

test("a group has one event for its wait and one for its start, however many pods it has", async () => {
  await site.addNodes(1);
  await site.create(pod("blocker", { gpus: 8 }));
  await site.running("blocker", 1);
  await site.create(...gang("many", 8, { gpus: 1 }));
  await site.told("many", "Unschedulable");
  await site.finish("blocker");

  const events = await waitFor("the start's event", () => site.events("many"), {
    until: (all) => all.some(({ reason }) => reason === "Started"),
  });
  // A slow machine may also have caught the gang while its pods were being made.
  const told = events.filter(({ message }) => !message?.includes("pods exist"));
  expect(told.map(({ reason }) => reason).sort()).toEqual(["FailedScheduling", "Started"]);
});

test("pods are called Unschedulable only where more nodes would help", async () => {
  await site.addNodes(1);
  await site.create(
    pod("too-big", { gpus: 16 }),
    pod("elsewhere", { spec: { nodeSelector: { disk: "ssd" } } }),
    ...gang("incomplete", 2, { size: 3, gpus: 16 }),
    ...gang("invalid", 2, { size: 0, gpus: 16 }),
  );
  expect(await site.told("too-big", "Unschedulable")).toContain("Can never fit");
  expect(await site.told("elsewhere", "Unschedulable")).toContain("not matching the node selector");
  await site.told("incomplete", "WaitingForPods", /^2 of 3 pods exist\.$/);
  await site.told("invalid", "InvalidGroup");

  await site.addNodes(1, { prefix: "new", gpus: 16, labels: { disk: "ssd" } });
  await site.running("too-big", 1);
  await site.running("elsewhere", 1);
});

test("the counts in a pod's message follow the cluster", async () => {
  await site.addNodes(1);
  await site.create(...gang("growing", 3, { gpus: 8 }));
  await site.told("growing", "Unschedulable", /room for 1 /);
  await site.addNodes(1, { prefix: "new" });
  await site.told("growing", "Unschedulable", /room for 2 /);
});

test("berth queue and berth describe tell the same story", async () => {
  await waitBehindAnother("tune");
  const [queue, described] = await Promise.all([
    site.berth.ask("queue"),
    site.berth.ask("describe", "default/tune"),
  ]);

  expect(queue.output).toMatch(/- +default +before-tune +running +3\/3 +10m /);
  expect(queue.output).toMatch(
    /1 +default +tune +queued +3\/3 +1h +in 10m(\d+s)? \(reserved\) +Resources: Waiting/,
  );
  expect(described.output).toMatch(/State: +queued, number 1 in line/);
  expect(described.output).toMatch(/Requests: +nvidia.com\/gpu=24/);
  expect(described.output).toMatch(/Queued +Joined the line with 3 pods/);
  expect(await site.berth.ask("describe", "default/nobody")).toEqual({
    code: 1,
    output: expect.stringContaining('there is no group "nobody"'),
  });
});

test("a mark that Berth does not know is reported once for a Job and on each waiting pod, and holds none up", async () => {
  const warning = "Berth does not know the mark berth.dev/colour, and ignores it.";
  const annotations = { "berth.dev/colour": "red" };
  await site.create(job("painted", 3, { annotations }));
  await site.told("painted", "Unschedulable", new RegExp(`. ${warning}$`));
  await site.addNodes(1);
  await site.running("painted", 3);
  await site.create(pod("prompt", { annotations }));
  await site.running("prompt", 1);

  const warnings = async (name: string) =>
    (await site.events(name)).filter(({ reason }) => reason === "UnknownMark");
  await waitFor("the warning of a pod that never waited", async () => (await warnings("prompt"))[0]);
  expect(await warnings("painted")).toMatchObject([{ type: "Warning", message: warning }]);
});

test("kubectl describe shows why a Job without pods waits, and when it will start", async () => {
  const described = (text: RegExp) =>
    waitFor(`an event that says ${text}`, () => site.kubectl("describe", "job", "dormant"), {
      until: (output) => text.test(output),
    });
  await site.addNodes(1);
  await site.create(pod("ahead", { gpus: 8, limit: "10m" }));
  await site.running("ahead", 1);
  const metadata = { name: "dormant", annotations: { "berth.dev/autostart": "true" } };
  await site.create({ ...job("dormant", 2, { gpus: 8 }, { suspend: true }), metadata });
  await described(/FailedScheduling .* Can never fit/);
  await site.addNodes(1, { prefix: "new" });
  await described(/FailedScheduling .* Waiting for room.* Room is reserved for it to start by/);
  expect(await site.pods("dormant")).toEqual([]);

  await site.finish("ahead");
  await site.running("dormant", 2);
});
