import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { SECOND } from "../core/base/duration.ts";
import type { Bookmark, EndedGroup } from "../engine/ports/store.ts";
import { taskCountsOf } from "../engine/ports/view.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import { HistoryPage, HistoryQuery, type PastGroup } from "./accounting-schemas.ts";
import { publicId } from "./group-lookup.ts";
import { hoursByDay, hoursOf, stretchesOf, usedBetween } from "./hours.ts";
import { durationOrNull, quantities, timeOrNull } from "./present.ts";
import { presentWorkloads } from "./present-workloads.ts";
import { fromArchive, requireReady, type Sources } from "./sources.ts";

const LIST = {
  operationId: "listHistory",
  summary: "Lists the groups that are over, with what they waited and used, a page at a time",
  description: "It needs `list` on `groups`. With `by=use`, a page before the last can be short or empty.",
  querystring: HistoryQuery,
  response: { 200: HistoryPage, ...PROBLEMS },
};

export const historyRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  app.get("/history", { schema: LIST }, async (request) => {
    const { headers, query } = request;
    const { continue: mark, limit, by, tenant, search: words, ...filter } = query;
    const search = words && { words, signal: request.signal };
    await sources.access.check(headers, { verb: "list", resource: "groups", namespace: filter.namespace });
    const tenants = tenant === undefined ? undefined : branchOf(sources, tenant);
    const after = mark === undefined ? undefined : readBookmark(mark);
    // A group that ended later may have run before.
    const until = by === "use" ? undefined : filter.until;
    // One more than the page tells whether another follows.
    const found = await fromArchive(sources, (archive) =>
      archive.ended({ ...filter, tenants, until, search, after, limit: limit + 1 }),
    );
    const last = found.length > limit ? found[limit - 1] : undefined;
    const groups = found.slice(0, limit).flatMap((group) => {
      const stretches = stretchesOf(group, group.endedAt);
      const used = by === "use" ? usedBetween(stretches, filter.since, filter.until) : group.consumed;
      if (by === "use" && Object.keys(used).length === 0) return [];
      return { ...presentPast(group), hours: hoursOf(used), daily: hoursByDay(stretches) };
    });
    return { groups, continue: last ? `${last.endedAt}-${last.id}` : null };
  });
};

/** The tenant and all below it. */
function branchOf({ queue, tenants }: Sources, top: string): string[] {
  requireReady(queue);
  const branch = new Set([top]);
  for (const { name, parent } of tenants()) if (parent !== undefined && branch.has(parent)) branch.add(name);
  return [...branch];
}

function readBookmark(text: string): Bookmark {
  const [endedAt, id] = text.split("-");
  return { endedAt: Number(endedAt), id: Number(id) };
}

function presentPast(group: EndedGroup): Omit<PastGroup, "hours" | "daily"> {
  const { startedAt } = group;
  const [submittedAt, endedAt] = [group.queuedAt ?? group.createdAt, group.endedAt];
  const seconds = (from: number, until: number): number => Math.max(0, until - from) / SECOND;
  return {
    id: publicId(group.id),
    namespace: group.namespace,
    name: group.name,
    tenant: group.tenant ?? null,
    submitter: group.submitter ?? null,
    workloads: presentWorkloads(group),
    tasks: taskCountsOf(group) ?? null,
    nodes: [...(group.nodes ?? [])],
    outcome: group.outcome,
    attempts: group.attempt,
    size: group.size ?? null,
    priority: group.priority,
    requests: quantities(group.requests),
    timeLimit: durationOrNull(group.timeLimitMs),
    submittedAt: time(submittedAt),
    startedAt: timeOrNull(startedAt),
    endedAt: time(endedAt),
    waitSeconds: seconds(submittedAt, startedAt ?? endedAt),
    runSeconds: startedAt === undefined ? null : seconds(startedAt, endedAt),
  };
}
