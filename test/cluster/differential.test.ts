import { expect, it } from "vitest";
import { MINUTE } from "../../src/core/base/duration.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { askBerth } from "./differential/ask-berth.ts";
import { askKubeScheduler } from "./differential/ask-kube-scheduler.ts";
import { generate, RULES } from "./differential/generate.ts";
import { RUNTIME_CLASS } from "./differential/resources.ts";
import { NAMESPACES } from "./differential/world.ts";

const FIRST_SEED = Number(process.env.BERTH_DIFFERENTIAL_SEED ?? 1);
const CLUSTERS = Number(process.env.BERTH_DIFFERENTIAL_CLUSTERS ?? 2);
const SEEDS = Array.from({ length: CLUSTERS }, (_, i) => FIRST_SEED + i);

const plane = useControlPlane(
  // That plugin's finalizers would need a controller to lift them.
  { controllers: [], apiServerFlags: ["--disable-admission-plugins=StorageObjectInUseProtection"] },
  async ({ client }) => {
    await client.post("/apis/node.k8s.io/v1/runtimeclasses", RUNTIME_CLASS);
    for (const [name, labels] of Object.entries(NAMESPACES)) {
      await client.post("/api/v1/namespaces", { metadata: { name, labels } });
    }
  },
);

/** Asks both schedulers about every pod of one random cluster. */
async function compare(seed: number) {
  const { client } = plane();
  const { world, questions } = generate(seed);
  await world.create(client);
  const ours = await askBerth(client);
  const theirs = await askKubeScheduler(plane(), questions.length);
  if (seed !== SEEDS.at(-1)) await world.destroy(client);

  return questions.map(({ pod, rules }) => {
    const [berth, kube] = [ours.get(pod.metadata.name)!, theirs.get(pod.metadata.name)!];
    const disputed = world.nodes.filter((node) => berth.nodes.includes(node) !== kube.nodes.includes(node));
    const choseWell =
      berth.choice === undefined ? kube.nodes.length === 0 : kube.nodes.includes(berth.choice);
    return {
      seed,
      rules,
      pod,
      berth,
      kube,
      disputed,
      agreed: disputed.length === 0 && choseWell,
      pairs: world.nodes.length,
    };
  });
}

type Result = Awaited<ReturnType<typeof compare>>[number];

/** Judged only on pods that have no other rule, and by the reasons that kube-scheduler itself gives. */
function unexercised(results: readonly Result[]): string[] {
  return Object.entries(RULES).flatMap(([name, { refusal }]) => {
    const answers = results
      .filter(({ rules }) => rules.length === 1 && rules[0] === name)
      .map(({ kube }) => kube);
    const refused = answers.some(({ message }) =>
      message.split(/, |\.(?: |$)/).some((reason) => refusal.test(reason)),
    );
    const allowed = answers.some(({ nodes }) => nodes.length > 0);
    return [...(refused ? [] : [`${name} never refused`]), ...(allowed ? [] : [`${name} never allowed`])];
  });
}

it("agrees with kube-scheduler on which nodes each pod fits", {
  timeout: CLUSTERS * 2 * MINUTE,
}, async () => {
  const results: Result[] = [];
  for (const seed of SEEDS) {
    const fresh = await compare(seed).catch((cause) => {
      throw new Error(`BERTH_DIFFERENTIAL_SEED=${seed} could not be asked`, { cause });
    });
    const disagreements = fresh.filter(({ agreed }) => !agreed).map((result) => JSON.stringify(result));
    expect.soft(disagreements, `BERTH_DIFFERENTIAL_SEED=${seed}`).toEqual([]);
    results.push(...fresh);
  }
  expect(unexercised(results), `seeds ${SEEDS.join(", ")}`).toEqual([]);

  const sum = (count: (result: Result) => number) =>
    results.reduce((total, result) => total + count(result), 0);
  console.info(
    `${Object.keys(RULES).length} rules, ${CLUSTERS} clusters, ${results.length} pods, ${sum(({ pairs }) => pairs)} pairs: ` +
      `${sum(({ kube }) => kube.nodes.length)} fit, ${sum(({ disputed }) => disputed.length)} disputed`,
  );
});
