import { type Command, Option } from "commander";
import { formatHold, formatHolds } from "../format/capacity-text.ts";
import { formatJson, formatTable, NONE, printable } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import { type ShapeOptions, shapeCommand } from "../input/shape-options.ts";

interface HoldOptions extends ShapeOptions {
  readonly ttl: string;
  readonly startAt?: string;
  readonly renew?: string;
  readonly list?: boolean;
}

export function holdCommand(): Command {
  const taking = ["total", "filename", "max", "timeLimit", "selector", "tolerate", "topology", "startAt"];
  return shapeCommand("hold")
    .description("keep room for the first of the shapes that fits; or list or renew holds")
    .option("--ttl <duration>", "how long the hold waits to be claimed", "10m")
    .option("--start-at <time>", "hold the room from this time, such as 2027-01-15T09:00:00Z")
    .addOption(new Option("--renew <id>", "have this hold last at least --ttl from now").conflicts(taking))
    .addOption(
      new Option("--list", "show the holds of the namespace in -n, or else of every namespace").conflicts([
        ...taking,
        "renew",
      ]),
    )
    .action((texts: string[], options: HoldOptions) => {
      if (!options.list && options.renew === undefined) return take(texts, options);
      if (texts.length > 0) throw new Error("--list and --renew take no shapes");
      return options.renew === undefined ? list(options) : renew(options.renew, options);
    });
}

export function releaseCommand(): Command {
  return clientCommand("release")
    .description("give back what has not been claimed of a hold")
    .argument("<id>", "the hold's id, as berth hold printed it")
    .action(release);
}

/** Loaded late, so that other commands start quickly. */
async function api() {
  return { ...(await import("./api-client.ts")), ...(await import("../../api/capacity-schemas.ts")) };
}

async function take(texts: readonly string[], options: HoldOptions): Promise<void> {
  const { callBerth, Hold, HoldRefusal, Refusal } = await api();
  const question = await (await import("./question.ts")).questionFor(texts, options);
  if (!question) throw new Error("say what to hold: a shape such as 8xcpu=4, --total or -f; or pass --list");

  const body = { ...question, ttl: options.ttl, startAt: options.startAt };
  const hold = await callBerth(options, { method: "POST", path: "v1/holds", body }, Hold).catch((error) => {
    const shapes = error instanceof Refusal && HoldRefusal.safeParse(error.body).data?.shapes;
    if (!shapes) throw error;
    const reasons = shapes.map(({ name, message }) => [name, message ?? NONE]);
    throw new Error(`${error.message}\n${formatTable(reasons, "  ")}`);
  });
  console.log(options.json ? formatJson(hold) : formatHold(hold, Date.now()));
}

async function renew(id: string, options: HoldOptions): Promise<void> {
  const { callBerth, Hold } = await api();
  const hold = await callBerth(
    options,
    { method: "PATCH", path: pathOf(id), body: { ttl: options.ttl } },
    Hold,
  );
  console.log(options.json ? formatJson(hold) : formatHold(hold, Date.now()));
}

async function list(options: ClientOptions): Promise<void> {
  const { adviseNamespace, getFromBerth, HoldList } = await api();
  const { namespace } = options;
  const reply = await getFromBerth(
    options,
    `v1/holds?${new URLSearchParams(namespace && { namespace })}`,
    HoldList,
  ).catch(adviseNamespace(options));
  if (options.json) console.log(formatJson(reply));
  else console.log(reply.holds.length > 0 ? formatHolds(reply.holds, Date.now()) : "No holds.");
}

async function release(id: string, options: ClientOptions): Promise<void> {
  const { callBerth } = await api();
  const { NoContent } = await import("../../http/schemas.ts");
  await callBerth(options, { method: "DELETE", path: pathOf(id) }, NoContent);
  console.log(options.json ? formatJson({ id, released: true }) : `Released ${id}.`);
}

function pathOf(id: string): string {
  if (!/^\w[\w-]*$/.test(id)) throw new Error(`"${printable(id)}" is not the id of a hold`);
  return `v1/holds/${id}`;
}
