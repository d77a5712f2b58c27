import { fileURLToPath } from "node:url";
import files from "@fastify/static";
import type { FastifyPluginAsync } from "fastify";

/** The built pages hold no data, so anyone may load them. */
export const dashboardRoutes: FastifyPluginAsync = async (app) => {
  const root = fileURLToPath(new URL("../../dist/web", import.meta.url));
  await app.register(files, { root, wildcard: false });
};
