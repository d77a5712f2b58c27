import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { GroupView } from "../engine/ports/view.ts";
import { Problem } from "../http/problem.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { contextOf, presentDetail, presentGroup } from "./present.ts";
import { GroupDetail, GroupList, GroupPath, GroupsQuery } from "./schemas.ts";
import { fromArchive, requireReady, type Sources } from "./sources.ts";

const LIST = {
  operationId: "listGroups",
  summary: "Live groups in the order of the line, then, if asked for, those that are over",
  querystring: GroupsQuery,
  response: { 200: GroupList, ...PROBLEMS },
};

const GET = {
  operationId: "getGroup",
  summary: "The newest live group of this name, else the latest that ended",
  params: GroupPath,
  response: { 200: GroupDetail, ...PROBLEMS },
};

export const groupRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  const { queue, scaleUps, access } = sources;

  app.get("/groups", { schema: LIST }, async ({ headers, query: { namespace, state, all, limit } }) => {
    await access.check(headers, { verb: "list", resource: "groups", namespace });
    requireReady(queue);
    const line = queue.groups();
    const live = line.filter(
      (group) => (!namespace || group.namespace === namespace) && (!state || group.state === state),
    );

    const filter = { namespace, state, limit };
    const wantsEnded = state ? state === "finished" || state === "cancelled" : all === "true";
    const ended = wantsEnded ? await fromArchive(sources, (archive) => archive.ended(filter)) : [];

    // One that ended while the archive was read is in both.
    const endedIds = new Set(ended.map(({ id }) => id));
    const groups = [...live.filter(({ id }) => !endedIds.has(id)), ...ended];
    const context = contextOf(line, scaleUps);
    return { groups: groups.map((group) => presentGroup(group, context)) };
  });

  app.get("/groups/:namespace/:name", { schema: GET }, async ({ headers, params: { namespace, name } }) => {
    await access.check(headers, { verb: "get", resource: "groups", namespace, name });
    requireReady(queue);
    const line = queue.groups();
    const live = newestNamed(line, namespace, name);
    const members = live ? queue.members(live.id) : [];
    const grants = live ? queue.grants(live.id) : [];

    const group =
      live ?? (await fromArchive(sources, (archive) => archive.ended({ namespace, name, limit: 1 })))[0];
    if (!group) throw new Problem(404, `there is no group "${name}" in namespace "${namespace}"`);
    const history = await fromArchive(sources, (archive) => archive.history(group.id));
    return presentDetail(group, contextOf(line, scaleUps), members, grants, history);
  });
};

export function newestNamed(
  line: readonly GroupView[],
  namespace: string,
  name: string,
): GroupView | undefined {
  const named = line.filter((group) => group.namespace === namespace && group.name === name);
  return named.sort((a, b) => b.id - a.id)[0];
}
