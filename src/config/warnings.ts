import { resourceOf } from "../engine/pools/pool.ts";
import { isLoopback } from "../http/loopback.ts";
import type { Config } from "./config.ts";
import { guaranteesIn, limitsIn } from "./limits.ts";

/**
 * What is probably a mistake. None is a cause to refuse the config, since nodes come and go.
 * @param onNodes the resources that some node has
 */
export function warningsAbout(config: Config, onNodes: Iterable<string>): string[] {
  const offered = new Set([...onNodes, ...config.pools.map(({ type }) => resourceOf(type))]);
  const idle = [...limitsIn(config), ...guaranteesIn(config)].filter(
    ({ resource }) => !offered.has(resource),
  );
  const endpoints = [
    ...config.pools.map(({ name, provider }) => ({ what: `the provider of pool ${name}`, ...provider })),
    { what: "the prologue", ...config.prologue },
  ];
  return [
    ...idle.map(({ where, resource }) => `${where} names ${resource}, which no node or pool has`),
    ...endpoints
      .filter(({ url, tokenFile }) => url && tokenFile && isInTheClear(new URL(url)))
      .map(({ what }) => `the token for ${what} is sent in the clear; give it an https:// URL`),
  ];
}

function isInTheClear({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && !isLoopback(hostname);
}
