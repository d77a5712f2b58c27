import { z } from "zod";
import { LONGEST_DURATION_MS, SECOND } from "../core/base/duration.ts";
import { plural } from "../core/base/plural.ts";
import { describeFaults } from "../http/schema-faults.ts";
import { MOST_PODS } from "../kube/marks/mark-values.ts";
import type { Reading, Settings } from "./request/request.ts";
import { absolutePath, dependency, MOST_PER_POD, refuse, within } from "./request/values.ts";

// Version 1 of Flux's jobspec (its RFC 25), with Fluxion's memory and fluxq's image. Each task becomes a pod.

const Count = z.int().min(1).max(MOST_PER_POD);
const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const vertex = { count: Count, label: z.string().optional(), unit: z.string().optional() };
const exclusive = z.boolean().optional();

const Leaf = z.strictObject({ ...vertex, type: z.enum(["core", "gpu", "memory"]) });
const Slot = z.strictObject({ ...vertex, type: z.literal("slot"), exclusive, with: z.array(Leaf).min(1) });
const Node = z.strictObject({ ...vertex, type: z.literal("node"), exclusive, with: z.tuple([Slot]) });

const Task = z.object({
  command: z.array(Text).min(1),
  slot: z.string(),
  count: z.union([z.strictObject({ per_slot: z.literal(1) }), z.strictObject({ total: Count })], {
    error: "must be {per_slot: 1} or {total: N}",
  }),
});

const System = z.looseObject({
  duration: z
    .number()
    .min(0)
    .max(LONGEST_DURATION_MS / SECOND),
  environment: z.record(z.string(), Text).optional(),
  cwd: z.string().optional(),
  job: z.object({ name: Text.optional() }).optional(),
  dependencies: z.array(z.object({ scheme: z.string(), value: Text })).optional(),
});
type System = z.infer<typeof System>;

const Jobspec = z.object({
  version: z.literal(1),
  resources: z.tuple([z.discriminatedUnion("type", [Node, Slot])]),
  tasks: z.tuple([Task]),
  attributes: z.object({ system: System, user: z.object({ image: z.string().optional() }).optional() }),
});
type Jobspec = z.infer<typeof Jobspec>;

const SYSTEM = "attributes.system";
const HARMLESS = ["queue", "bank", "project", "shell", "preemptible-after"];

export function readJobspec(document: object, flags: Settings): Reading {
  const { data: spec, error } = Jobspec.safeParse(document);
  if (error) refuse(describeFaults(error.issues));
  const { system, user } = spec.attributes;
  const { duration, environment: env, cwd, job } = system;

  const unread = Object.keys(system).filter((key) => !Object.hasOwn(System.shape, key));
  for (const key of unread) within(`${SYSTEM}.${key}`, () => checkUnread(key, flags));
  const notes = [
    ...(unread.length > 0 ? [`Ignored in ${SYSTEM}: ${unread.join(", ")}.`] : []),
    ...(env?.PATH ? [`${SYSTEM}.environment has a PATH, which replaces the image's.`] : []),
  ];
  const settings: Settings = {
    ...podsOf(spec, flags),
    ...within(`${SYSTEM}.dependencies`, () => gatesOf(system, flags)),
    image: user?.image,
    timeMs: Math.ceil(duration) * SECOND || undefined,
    env,
    workdir: flags.workdir ?? (cwd && within(`${SYSTEM}.cwd`, () => absolutePath(cwd))),
  };
  return { settings, program: { kind: "flux-task", words: spec.tasks[0].command }, title: job?.name, notes };
}

function checkUnread(key: string, { selector }: Settings): void {
  if (key === "constraints" && !selector) refuse("Berth chooses nodes by their labels, so pass --selector");
  if (key === "files") refuse("Berth runs no Flux instance and copies no files, so pass the script itself");
  if (key !== "constraints" && !HARMLESS.includes(key)) refuse("Berth cannot honour this attribute");
}

/** Counts are for each parent, so they multiply. */
function podsOf({ resources: [top], tasks: [task] }: Jobspec, flags: Settings): Settings {
  const slot = top.type === "node" ? top.with[0] : top;
  const slots = top.type === "node" ? top.count * slot.count : slot.count;
  const tasks = "total" in task.count ? task.count.total : slots;
  if (task.slot !== slot.label) refuse(`tasks.0.slot: no slot has the label "${task.slot}"`);
  if (top.type === "node" && top.exclusive && !flags.cpus)
    refuse("resources.0.exclusive: Berth gives a pod only what it asks for, so pass --cpus");
  if (tasks > MOST_PODS) refuse(`resources: it has over ${MOST_PODS.toLocaleString("en")} tasks`);
  if (tasks !== slots && tasks !== top.count)
    refuse(
      `tasks.0.count: ${plural(tasks, "task")} in ${plural(slots, "slot")} is not one for each slot or node`,
    );

  const leaves = new Map(slot.with.map((leaf) => [leaf.type, leaf]));
  if (leaves.size < slot.with.length) refuse("resources: the slot names a type of resource twice");
  const each = (type: z.infer<typeof Leaf>["type"]): number =>
    ((leaves.get(type)?.count ?? 0) * slots) / tasks;
  const memory = leaves.get("memory");
  return {
    nodes: tasks,
    cpus: `${each("core") || refuse("resources: the slot has no core")}`,
    gpus: each("gpu"),
    memory: memory && `${each("memory")}${suffixOf(memory.unit)}`,
  };
}

function suffixOf(unit = ""): string {
  const [, suffix] = /^([MGT]i?)B?$/.exec(unit) ?? [];
  return suffix ?? refuse("resources: memory needs a unit, such as MB or GiB");
}

function gatesOf({ dependencies = [] }: System, flags: Settings): Settings {
  const begin = dependencies.find(({ scheme }) => scheme === "begin-time");
  const notBefore = begin && Number(begin.value) * SECOND;
  if (begin && !(notBefore && notBefore > 0 && notBefore < 2 * LONGEST_DURATION_MS))
    refuse(`the begin-time "${begin.value}" is not in seconds since 1970`);
  const jobs = dependencies.filter((some) => some !== begin);
  return { notBefore, after: flags.after ?? jobs.map(({ scheme, value }) => dependency(scheme, value)) };
}
