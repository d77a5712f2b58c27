import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { HOUR, SECOND } from "../core/base/duration.ts";
import { type Amounts, isDevice } from "../core/model/amounts.ts";
import type { Bookmark, EndedGroup } from "../engine/ports/store.ts";
import { PROBLEMS } from "../http/schemas.ts";
import { time } from "../http/time.ts";
import { HistoryPage, HistoryQuery, type PastGroup } from "./accounting-schemas.ts";
import { publicId } from "./group-lookup.ts";
import { durationOrNull, quantities, timeOrNull } from "./present.ts";
import { fromArchive, type Sources } from "./sources.ts";

const LIST = {
  operationId: "listHistory",
  summary: "Groups that are over, with what they waited and used, a page at a time",
  querystring: HistoryQuery,
  response: { 200: HistoryPage, ...PROBLEMS },
};

export const historyRoutes: FastifyPluginAsyncZod<Sources> = async (app, sources) => {
  app.get("/history", { schema: LIST }, async ({ headers, query: { continue: mark, limit, ...filter } }) => {
    await sources.access.check(headers, { verb: "list", resource: "groups", namespace: filter.namespace });
    const after = mark === undefined ? undefined : readBookmark(mark);
    // One more than the page tells whether another follows.
    const found = await fromArchive(sources, (archive) =>
      archive.ended({ ...filter, after, limit: limit + 1 }),
    );
    const last = found.length > limit ? found[limit - 1] : undefined;
    return {
      groups: found.slice(0, limit).map(presentPast),
      continue: last ? `${last.endedAt}-${last.id}` : null,
    };
  });
};

function readBookmark(text: string): Bookmark {
  const [endedAt, id] = text.split("-");
  return { endedAt: Number(endedAt), id: Number(id) };
}

function presentPast(group: EndedGroup): PastGroup {
  const { startedAt } = group;
  const [submittedAt, endedAt] = [group.queuedAt ?? group.createdAt, group.endedAt];
  const seconds = (from: number, until: number): number => Math.max(0, until - from) / SECOND;
  return {
    id: publicId(group.id),
    namespace: group.namespace,
    name: group.name,
    tenant: group.tenant ?? null,
    submitter: group.submitter ?? null,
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
    hours: hoursOf(group.consumed),
  };
}

function hoursOf(consumed: Amounts): PastGroup["hours"] {
  const hours: PastGroup["hours"] = {};
  for (const [resource, seconds] of Object.entries(consumed)) {
    if (resource === "cpu" || isDevice(resource))
      hours[resource] = (seconds * SECOND) / HOUR / (resource === "cpu" ? 1000 : 1);
  }
  return hours;
}
