import { readFileSync } from "node:fs";
import { Command } from "commander";
import { Gauge, Registry } from "prom-client";
import { expect, test } from "vitest";
import { routeSections } from "../../scripts/reference/api.ts";
import { cliPage } from "../../scripts/reference/cli.ts";
import { fieldsOf, meaningOf } from "../../scripts/reference/json-schema.ts";
import { metricsPage } from "../../scripts/reference/metrics.ts";
import { referencePages } from "../../scripts/reference/pages.ts";

test.for(Object.entries(referencePages()))("%s is up to date", async ([path, generate]) => {
  expect(readFileSync(path, "utf8"), "run `npm run reference`").toBe(await generate());
});

test("a key, a route, a flag or a metric with no description is refused", () => {
  const schema = { properties: { pools: { description: "Pools", items: { properties: { ttl: {} } } } } };
  expect(() => fieldsOf(schema).map(meaningOf)).toThrow("pools[].ttl has no description");

  const paths = { "/v1/jobs": { get: { responses: {} } } };
  expect(() => routeSections({ paths })).toThrow("GET /v1/jobs has no description");

  const program = new Command("berth").addCommand(new Command("run").description("run").option("--fast"));
  expect(() => cliPage(program)).toThrow("berth run --fast has no description");

  const registry = new Registry();
  new Gauge({ name: "berth_jobs", help: " ", registers: [registry] });
  expect(() => metricsPage(registry, registry)).toThrow("berth_jobs has no description");
});
