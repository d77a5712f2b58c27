import { createInterface } from "node:readline";
import { FakeBraket } from "../support/fake-braket.ts";
import { FakeIbm } from "../support/fake-ibm.ts";

/**
 * Lends the fakes to the hook's tests in Python. Each line of input, `{fake, fresh?, set?}`, is answered by a
 * line with all that the fake holds.
 */
const STARTS = { braket: FakeBraket.start, ibm: FakeIbm.start };
const running = new Map<string, FakeBraket | FakeIbm>();

for await (const line of createInterface({ input: process.stdin })) {
  const order: { fake: keyof typeof STARTS; fresh?: boolean; set?: object } = JSON.parse(line);
  if (order.fresh) {
    running.get(order.fake)?.close();
    running.set(order.fake, await STARTS[order.fake]());
  }
  const fake = Object.assign(running.get(order.fake)!, order.set);
  console.log(JSON.stringify({ ...fake, env: fake.env }));
}
for (const fake of running.values()) fake.close();
