import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { Problem } from "../http/problem.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { mapInSlices, paced } from "../runtime/time-slices.ts";
import { findRun, MOST_SIBLINGS } from "./group-lookup.ts";
import { searchLive } from "./group-search.ts";
import { presentDetail, presentGroup } from "./present.ts";
import { GroupDetail, GroupList, GroupPath, GroupsQuery } from "./schemas.ts";
import { fromArchive, requireReady, type Sources } from "./sources.ts";

const LIST = {
  operationId: "listGroups",
  summary: "Lists the live groups, in the order of the line",
  description:
    "It needs `list` on `groups`. Groups that are over follow if they are asked for, the latest to end first.",
  querystring: GroupsQuery,
  response: { 200: GroupList, ...PROBLEMS },
};

const GET = {
  operationId: "getGroup",
  summary: "Shows the group with this id, or else the newest with this name or workload",
  description: "It needs `get` on `groups`.",
  params: GroupPath,
  querystring: z.object({
    workload: z.string().optional().describe("Counts only a run of the workload with this UID."),
  }),
  response: { 200: GroupDetail, ...PROBLEMS },
};

export const groupRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { queue, scaleUps, access } = sources;

  app.get("/groups", { schema: LIST }, async (request) => {
    const { headers, query } = request;
    const { namespace, state, all, limit } = query;
    const search = query.search && { words: query.search, signal: request.signal };
    await access.check(headers, { verb: "list", resource: "groups", namespace });
    const { groups: listed, positions } = await paced(
      queue.list((group) => !namespace || group.namespace === namespace),
    );
    requireReady(queue);
    const inScope = state ? listed.filter((group) => group.state === state) : listed;
    const live = search ? await searchLive(sources, inScope, search) : inScope;

    const filter = { namespace, state, search, limit };
    const wantsEnded = state ? state === "finished" || state === "cancelled" : all === "true";
    const ended = wantsEnded ? await fromArchive(sources, (archive) => archive.ended(filter)) : [];

    // One that ended while the archive was read is in both.
    const endedIds = new Set(ended.map(({ id }) => id));
    const groups = [...live.filter(({ id }) => !endedIds.has(id)), ...ended];
    return { groups: await mapInSlices(groups, (group) => presentGroup(group, { positions, scaleUps })) };
  });

  app.get("/groups/:namespace/:name", { schema: GET }, async ({ headers, params, query }) => {
    const { run, positions } = await findRun(sources, headers, "get", { ...params, ...query });
    const [group, ...others] = run;
    if (!group)
      throw new Problem(404, `there is no group "${params.name}" in namespace "${params.namespace}"`);
    const [members, grants] = [queue.members(group.id), queue.grants(group.id)];
    const history = await fromArchive(sources, (archive) => archive.history(group.id));
    const siblings = others.slice(0, MOST_SIBLINGS);
    return presentDetail(group, { positions, scaleUps }, { members, grants, history, siblings });
  });
};
