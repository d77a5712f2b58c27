import type { FastifyInstance } from "fastify";
import { pino } from "pino";
import { openAccess } from "../../src/api/access.ts";
import { createApi } from "../../src/api/server.ts";
import { sourcesIn } from "../../src/api/sources.ts";
import { berthProgram } from "../../src/cli/program.ts";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import { Scheduler } from "../../src/engine/scheduler.ts";
import { hubMetrics } from "../../src/hub/api/metrics.ts";
import { createHubApi } from "../../src/hub/api/server.ts";
import type { Hub } from "../../src/hub/hub.ts";
import { NO_AUTOSCALER } from "../../src/kube/scale-up/status.ts";
import { Metrics } from "../../src/metrics/metrics.ts";
import { type OpenApi, routeSections } from "./api.ts";
import { chartPage } from "./chart.ts";
import { cliPage } from "./cli.ts";
import { configPage } from "./config.ts";
import { page } from "./markdown.ts";
import { metricsPage } from "./metrics.ts";

const API = `\
\`berth serve\` answers JSON over HTTP at its \`--listen\` address. [Using the API](api-usage.md) covers tokens, errors, the
event stream and limits. Any caller with a valid token can read this description as OpenAPI 3.1 at \`GET /openapi.json\`, and
anyone can read [the metrics](metrics.md) at \`GET /metrics\`.

Each route below names the RBAC verb that it needs, on a resource of the API group \`berth.dev\`. In a group's path,
\`{name}\` is the group's name, its workload's name, or its id. A _time_ is in RFC 3339, and a _duration_ is written as \`1h30m\`.`;

const HUB_API = `\
\`berth hub\` answers JSON over HTTP at its \`--listen\` address. [The hub](hub.md) has the rules and the limits. Send a secret as
\`Authorization: Bearer SECRET\`. There are three kinds: the admin's secret, a submit token, and a cluster's own secret.
With any of them, \`GET /openapi.json\` gives this description as OpenAPI 3.1. Anyone can read [the metrics](metrics.md#the-hub) at
\`GET /metrics\`.

Errors have [the same form as the scheduler's](api-usage.md#errors). A _time_ is in RFC 3339, and a _duration_ is written as \`1h30m\`.`;

/** The generated pages, by path. The servers that they describe are put together, but never started. */
export function referencePages(): Record<string, () => string | Promise<string>> {
  const log = pino({ level: "silent" });
  const sources = { ...sourcesIn(new Scheduler(settingsFrom(parseConfig("")))), scaleUps: NO_AUTOSCALER };
  const hub = {} as Hub;
  const api = () => createApi({ ...sources, archive: () => undefined, access: openAccess("127.0.0.1"), log });
  const hubApi = () => createHubApi({ hub, adminSecret: "", readGang: () => [] as never, log });
  return {
    "docs/reference/config.md": configPage,
    "docs/reference/chart.md": chartPage,
    "docs/reference/cli.md": () => cliPage(berthProgram()),
    "docs/reference/metrics.md": () => metricsPage(new Metrics(sources).registry, hubMetrics(hub)),
    "docs/reference/api.md": async () =>
      page("The scheduler's API", "the routes in src/api", API, ...(await routesOf(api()))),
    "docs/reference/hub-api.md": async () =>
      page("The hub's API", "the routes in src/hub/api", HUB_API, ...(await routesOf(hubApi()))),
  };
}

async function routesOf(app: FastifyInstance): Promise<string[]> {
  await app.ready();
  const description = app.swagger() as unknown as OpenApi;
  await app.close();
  return routeSections(description);
}
