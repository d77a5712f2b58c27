import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { FastifyInstance, InjectOptions } from "fastify";
import { pino } from "pino";
import { expect } from "vitest";
import type { Operation, Requests } from "./requests.ts";
import { ROUNDS } from "./seed.ts";

/** To get one success from a route, where a seed is unlucky. */
const MOST_TRIES = 500;

export type Send = (
  token: string | undefined,
  request: InjectOptions,
) => Promise<{ statusCode: number; body: string; headers: Record<string, unknown> }>;

/** A stream is closed as soon as it has opened. */
export function senderTo(app: Pick<FastifyInstance, "inject">): Send {
  return async (token, request) => {
    const headers = { ...request.headers, ...(token && { authorization: `Bearer ${token}` }) };
    const reply = await app.inject({ ...request, headers, payloadAsStream: true });
    let body = "";
    if (reply.headers["content-type"] === "text/event-stream") reply.raw.res.destroy();
    else for await (const chunk of reply.stream()) body += chunk;
    return { statusCode: reply.statusCode, headers: reply.headers, body };
  };
}

/** A log that keeps every line, at every level. */
export function keptLog() {
  const lines: string[] = [];
  return { lines, log: pino({ level: "trace" }, { write: (line) => void lines.push(line) }) };
}

/** Every route of what `make` builds, hidden ones too, but for the dashboard's files. Whole once it is ready. */
export async function withRoutes<T>(make: () => T | Promise<T>): Promise<T & { routes: string[] }> {
  const routes: string[] = [];
  const watch = (message: unknown): void =>
    void (message as { fastify: FastifyInstance }).fastify.addHook("onRoute", ({ method, url, config }) => {
      if (method !== "HEAD" && !(config && "file" in config))
        routes.push(`${method} ${url.replace(/:(\w+)/g, "{$1}")}`);
    });
  subscribe("fastify.initialization", watch);
  try {
    return { ...(await make()), routes };
  } finally {
    unsubscribe("fastify.initialization", watch);
  }
}

/** Valid and spoiled requests get no 5xx. Returns whether any succeeded, without which little was tried. */
export async function withstands(
  send: Send,
  token: string,
  requests: Requests,
  operation: Operation,
  count: number,
) {
  let served = false;
  for (let i = 0; i < count * ROUNDS || (!served && i < MOST_TRIES); i++) {
    const request = requests.make(operation, [0, 1, 1, 1, 2][i % 5]);
    const { statusCode, headers, body } = await send(token, request);
    const story = `${request.method} ${request.url} ${request.payload ?? ""}`.slice(0, 3000);
    expect(statusCode, `${story} → ${body}`).toBeLessThan(500);
    if (statusCode >= 400) expect(headers["content-type"], story).toContain("application/problem+json");
    served ||= statusCode < 300;
  }
  return served;
}

/** What well-formed requests get. A 400 is left out, since it may come before the permission is asked for. */
export async function answersTo(
  send: Send,
  token: string | undefined,
  requests: Requests,
  operation: Operation,
) {
  const statuses = new Set<number>();
  for (let i = 0, answered = 0; i < 40 && answered < 3; i++) {
    const { statusCode } = await send(token, requests.make(operation));
    if (statusCode === 400) continue;
    statuses.add(statusCode);
    answered++;
  }
  return [...statuses].sort();
}

/** It has a rate, and refuses a body that is too large, is no JSON, or is of another type. */
export async function expectLimits(send: Send, token: string, request: InjectOptions, mostBytes: number) {
  const story = `${request.method} ${request.url}`;
  expect((await send(token, request)).headers, story).toHaveProperty("x-ratelimit-limit");
  if (request.method === "GET") return;
  const statusOf = async (payload: string, type = "application/json") =>
    (await send(token, { ...request, payload, headers: { "content-type": type } })).statusCode;
  expect(await statusOf("{".padEnd(mostBytes + 1)), story).toBe(413);
  expect(await statusOf("{".padEnd(mostBytes)), story).toBe(400);
  expect(await statusOf("<a/>", "application/xml"), story).toBe(415);
}
