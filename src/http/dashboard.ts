import { fileURLToPath } from "node:url";
import files from "@fastify/static";
import type { FastifyPluginAsync } from "fastify";
import { packageFile } from "../runtime/package.ts";

/** The pages hold a bearer token and show names that anyone chose, so they run and reach only what is ours. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The built pages hold no data, so anyone may load them. */
export const dashboardRoutes: FastifyPluginAsync<{ page?: string }> = async (
  app,
  { page = "index.html" },
) => {
  app.addHook("onRequest", async (_, reply) => {
    reply.headers({
      "content-security-policy": POLICY,
      "x-content-type-options": "nosniff",
      "referrer-policy": "no-referrer",
    });
  });
  const root = fileURLToPath(packageFile("dist/web"));
  await app.register(files, { root, index: page, wildcard: false });
};
