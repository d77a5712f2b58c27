import { createInterface } from "node:readline";
import { FakeAzure } from "../support/fake-azure.ts";
import { FakeBraket } from "../support/fake-braket.ts";
import { FakeIbm } from "../support/fake-ibm.ts";
import { FakeIonq } from "../support/fake-ionq.ts";
import { FakeIqm } from "../support/fake-iqm.ts";
import { FakeNexus } from "../support/fake-nexus.ts";

/**
 * Lends the fakes to the hook's tests in Python. Each line of input, `{fake, fresh?, set?, status?}`, is answered by
 * a line with all that the fake holds. `status` gives a task's index and its new status.
 */
const STARTS = {
  azure: () => new FakeAzure().listen(),
  braket: FakeBraket.start,
  ibm: FakeIbm.start,
  ionq: () => new FakeIonq().listen(),
  iqm: () => new FakeIqm().listen(),
  nexus: () => new FakeNexus().listen(),
};
type Name = keyof typeof STARTS;
const running = new Map<string, Awaited<ReturnType<(typeof STARTS)[Name]>>>();

for await (const line of createInterface({ input: process.stdin })) {
  const order: { fake: Name; fresh?: boolean; set?: object; status?: [number, string] } = JSON.parse(line);
  if (order.fresh) {
    running.get(order.fake)?.close();
    running.set(order.fake, await STARTS[order.fake]());
  }
  const fake = running.get(order.fake)!;
  Object.assign(fake, order.set);
  const jobs = "jobs" in fake ? fake.jobs : fake.tasks;
  if (order.status) Object.assign(jobs[order.status[0]]!, { status: order.status[1] });
  console.log(JSON.stringify({ ...fake, jobs, env: fake.env, url: "url" in fake ? fake.url : undefined }));
}
for (const fake of running.values()) fake.close();
