import { MINUTE } from "../../core/base/duration.ts";
import { Random } from "../random.ts";
import type { Complain, Findings } from "./checkers/findings.ts";
import { checkTwins } from "./checkers/twins.ts";
import { withDevices } from "./devices.ts";
import { longScene } from "./long-scene.ts";
import { withOperators } from "./operators.ts";
import { withPipelines } from "./pipelines.ts";
import { Play } from "./play.ts";
import { withPredictions } from "./predictions.ts";
import type { Scene } from "./scene.ts";
import { shortScene } from "./short-scene.ts";
import { withSlices } from "./slices.ts";
import { withTenantTree } from "./tenant-tree.ts";

/** One seed in this many has a reliable network, and is played twice: without instant restarts, and with them. */
const TWIN_EVERY = 5;
const RESTARTS = 10;
/** Of each eight seeds, these have operators' workloads. */
const WITH_OPERATORS = [1, 3];
/** Of each sixteen seeds, these give out their GPUs through claims. */
const WITH_DEVICES = [4, 9, 12, 15];
/** And these, if they are short, have gangs in slices. */
const WITH_SLICES = [0, 8, 9];

/** Of each 64 short seeds, these have pipelines, and these a tree of tenants. Each meets all the other kinds in one of them. */
const WITH_PIPELINES = [2, 13, 18, 28, 30, 40, 43, 50];
const WITH_TENANT_TREE = [5, 13, 20, 21, 30, 35, 56, 58];

/** How often each kind of thing happened, so that a batch can show that it tested something. */
export type Tally = Record<string, number>;

export interface TrialOptions {
  readonly long?: boolean;
  readonly tally?: Tally;
  /** Takes a line for each thing that happens. */
  readonly trace?: (line: string) => void;
}

/** Each variation has random numbers of its own, so that adding one leaves the seeds without it as they were. */
function sceneOf(seed: number, long: boolean): Scene {
  let scene = (long ? longScene : shortScene)(new Random(seed));
  const vary = (key: string, variation: (plain: Scene, random: Random) => Scene): void => {
    scene = variation(scene, Random.keyed(seed, key));
  };
  if (!long && WITH_SLICES.includes(seed % 16)) vary("slices", withSlices);
  if (WITH_OPERATORS.includes(seed % 8)) vary("operators", withOperators);
  if (!long && WITH_TENANT_TREE.includes(seed % 64)) vary("tenant tree", withTenantTree);
  if (!long && WITH_PIPELINES.includes(seed % 64)) vary("pipelines", withPipelines);
  if (WITH_DEVICES.includes(seed % 16)) vary("devices", withDevices);
  vary("predictions", withPredictions);
  return scene;
}

/** Plays one seed, which alone decides all that happens, until the checkers first find something. */
export async function runTrial(seed: number, options: TrialOptions = {}): Promise<Findings> {
  const { long = false, tally = {}, trace } = options;
  const scene = sceneOf(seed, long);
  const reliable = seed % TWIN_EVERY === 0;
  const findings: Findings = new Map();
  const complain: Complain = (checker, complaint) => {
    if (!findings.has(checker)) findings.set(checker, complaint);
  };

  const failed = (): boolean => findings.size > 0;
  trace?.(JSON.stringify(scene.settings));
  const play = async (restartsAt: readonly number[], counts: Tally): Promise<Play> => {
    let now = (): number => 0;
    const played = new Play(scene, {
      seed,
      reliable,
      restartsAt,
      complain: (checker, complaint) => complain(checker, `at ${now()} ms, ${complaint}`),
      count: (name) => {
        counts[name] = (counts[name] ?? 0) + 1;
      },
      trace: trace && ((line) => trace(`${now()} ${line}`)),
      failed,
    });
    now = () => played.world.clock.now();
    await played.run().catch((error: Error) => complain("no-exception", error.stack ?? `${error}`));
    played.world.crash();
    return played;
  };

  const steady = await play([], tally);
  if (!reliable || failed()) return findings;
  // Berth has the most to forget just after something has happened.
  const random = Random.keyed(seed, "restarts");
  const eventsAt = [...steady.eventsAt, ...steady.users.decisions.map(({ at }) => at)];
  const moments = [...new Set(eventsAt)];
  const restartsAt = Array.from({ length: RESTARTS }, () => random.pick(moments) + random.int(0, MINUTE));
  const restarted = await play(
    restartsAt.sort((a, b) => a - b),
    {},
  );
  if (!failed()) checkTwins(steady.users.decisions, restarted.users.decisions, restartsAt, complain);
  return findings;
}
