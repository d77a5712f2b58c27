import { expect, test } from "vitest";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { limitsIn } from "./limits.ts";
import { rereading } from "./rereading.ts";

const WHOLE = `strategy: fcfs
tenants:
  - name: vision
    namespaces: [vision]
    limit:
      cpu: 64
  - name: nlp
    namespaces: [nlp]
    limit:
      cpu: 32
`;

async function following(first = WHOLE) {
  const { write } = scratchFolder();
  const load = rereading(write("berth.yaml", first));
  await load();
  return (text: string, name = "berth.yaml") => {
    write(name, text);
    return load();
  };
}

test.for(["", " \n", "# nothing\n", "---\n", "\uFEFF"])(
  "a file that becomes %j is refused, each time",
  async (text) => {
    const change = await following();
    await expect(change(text)).rejects.toThrow("has been emptied");
    await expect(change(text)).rejects.toThrow("has been emptied");
  },
);

test("wherever the file is cut, no reading lifts every limit, or shortens a number", async () => {
  for (let length = 0; length < WHOLE.length; length++) {
    const config = await (await following())(WHOLE.slice(0, length)).catch(() => undefined);
    if (config)
      expect([[64_000], [64_000, 32_000]]).toContainEqual(
        config.tenants.flatMap(({ limit }) => limit.cpu ?? []),
      );
  }
});

test.for(["{}", "strategy: fcfs\n# no tenants\n", "strategy: fcfs\ntenants: []\n"])(
  "%j lifts the limits on purpose",
  async (text) => {
    expect(limitsIn(await (await following())(text))).toEqual([]);
  },
);

test.for(["", "# soon\n"])("a file that is %j at the start is refused too", async (text) => {
  await expect(following(text)).rejects.toThrow("is empty; write {} in it for the defaults");
});

test("Fluence's file is held to the same", async () => {
  const change = await following("{}");
  await change("resources: [{type: qpu}]\n", "resources.yaml");
  expect((await change("fluence: {resources: resources.yaml}")).pools).toHaveLength(1);
  await expect(change("", "resources.yaml")).rejects.toThrow("resources.yaml has been emptied");
});
