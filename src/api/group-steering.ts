import type { IncomingHttpHeaders } from "node:http";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { z } from "zod";
import { formatDuration } from "../core/base/duration.ts";
import type { GroupAction } from "../engine/ports/steering.ts";
import { Problem } from "../http/problem.ts";
import { NoContent, PROBLEMS } from "../http/schemas.ts";
import { findRun, type KnownGroup, publicId } from "./group-lookup.ts";
import { timeOrNull } from "./present.ts";
import { GroupPath } from "./schemas.ts";
import type { Sources } from "./sources.ts";
import { Extension, ExtensionBody } from "./steering-schemas.ts";

/** An action takes no body, but a client may send an empty object. */
const bodyLimit = 64;
const IDS_NAMED = 10;

const ACTIONS: Record<GroupAction, string> = {
  cancel: "Ends a group, and deletes its workloads",
  suspend: "Keeps a waiting group from starting. It keeps its place in line",
  resume: "Lets a suspended group start again",
  withdraw:
    "Suspends a group only if it has never started and waits only for room, so that it can run elsewhere",
  top: "Puts a waiting group first among those of its priority",
};

const EXTEND = {
  operationId: "extendGroup",
  summary: "Lengthens a group's time limit",
  description:
    "It needs `extend` on `groups`. A refusal is a 409, whose `possible` is the most that the group could have.",
  params: GroupPath,
  body: ExtensionBody,
  response: { 200: Extension, ...PROBLEMS },
};

export const groupSteeringRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { steering } = sources;

  async function findLive(
    headers: IncomingHttpHeaders,
    verb: GroupAction | "extend",
    path: z.infer<typeof GroupPath>,
  ) {
    const { run, rivals, by } = await findRun(sources, headers, verb, path);
    const [group] = run;
    if (!group)
      throw new Problem(404, `there is no live group "${path.name}" in namespace "${path.namespace}"`);
    // Neither of these can be taken back.
    if (rivals.length > 0 && (verb === "cancel" || verb === "extend"))
      throw ambiguous(`several live runs go by "${path.name}"`, [...run, ...rivals]);
    if (verb === "withdraw" && run.length + rivals.length > 1)
      throw ambiguous(`several live groups go by "${path.name}"`, [...run, ...rivals]);
    return { group, run, by };
  }

  for (const [verb, summary] of Object.entries(ACTIONS) as [GroupAction, string][]) {
    const response = { 204: NoContent, ...PROBLEMS };
    const description = `It needs \`${verb}\` on \`groups\`. A refusal is a 409 that gives the reason.`;
    const schema = { operationId: `${verb}Group`, summary, description, params: GroupPath, response };
    app.post(
      `/groups/:namespace/:name/${verb}`,
      { schema, bodyLimit },
      async ({ headers, params }, reply) => {
        const { run, by } = await findLive(headers, verb, params);
        const objections = await Promise.all(run.map(({ id }) => steering.steer(id, verb, by)));
        // Of a workload's several groups, some may have started or ended already.
        if (objections[0] && objections.every(Boolean)) throw new Problem(409, objections[0]);
        return reply.code(204).send();
      },
    );
  }

  app.post("/groups/:namespace/:name/extend", { schema: EXTEND }, async ({ headers, params, body }) => {
    const { group, run, by } = await findLive(headers, "extend", params);
    if (run.length > 1)
      throw ambiguous(`the pods of "${params.name}" are several groups, each with its own limit`, run);
    const answer = await steering.extend(group.id, body.by, by);
    if ("refusal" in answer)
      throw new Problem(409, answer.refusal, { more: { possible: formatDuration(answer.possibleMs) } });
    return { timeLimit: formatDuration(answer.timeLimitMs), endsAt: timeOrNull(answer.endsAt) };
  });
};

function ambiguous(cause: string, groups: readonly KnownGroup[]): Problem {
  const ids = groups.map(({ id }) => publicId(id));
  const named = groups.slice(0, IDS_NAMED).map(({ id, state }) => `${publicId(id)} (${state})`);
  const rest = ids.length > IDS_NAMED ? ` and ${ids.length - IDS_NAMED} more` : "";
  return new Problem(409, `${cause}. Name one by its id: ${named.join(", ")}${rest}`, { more: { ids } });
}
