import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterEach, onTestFinished, vi } from "vitest";
import { stringify } from "yaml";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { type Kind, parseProviderConfig } from "../../src/providers/config.ts";
import { LeaseManager } from "../../src/providers/lease-manager.ts";
import { LeaseStore, SCHEMA, type Tables } from "../../src/providers/lease-store.ts";
import type { Supply } from "../../src/providers/supply.ts";
import { type Database, openDatabase } from "../../src/store/database/open.ts";
import { usePostgres } from "../support/postgres.ts";

export const log = pino({ level: "silent" });

/** A test has one database, so to open a lease manager again within it is to restart its provider. */
export function useDesks(): (supply: Supply, feature?: string) => Promise<LeaseManager> {
  const postgres = usePostgres();
  let database: Database<Tables> | undefined;
  afterEach(async () => {
    await database?.close();
    database = undefined;
  });
  return async (supply, feature = "seats") => {
    database ??= await openDatabase({ databaseUrl: await postgres().createDatabase() }, SCHEMA, {
      log,
      signal: new AbortController().signal,
    });
    return LeaseManager.open(supply, await LeaseStore.open(database.db, feature), log);
  };
}

export function suppliesOf(kind: Kind, config: object): Supply[] {
  return [...parseProviderConfig(kind, stringify(config)).supplies.values()];
}

export function terms(id: string, count = 1, owner = "east") {
  return { id, count, owner, group: "lab/job" };
}

/** Moves both clocks forward for the rest of the test. Timers are left alone. */
export function skipAhead(ms: number): void {
  for (const clock of [Date, performance]) {
    const now = vi.isMockFunction(clock.now) ? clock.now.getMockImplementation()! : clock.now.bind(clock);
    const spy = vi.spyOn(clock, "now").mockImplementation(() => now() + ms);
    onTestFinished(() => spy.mockRestore());
  }
}

/** A folder of shell scripts, each of which starts in it. */
export function scripts() {
  const folder = scratchFolder();
  return {
    ...folder,
    script(name: string, body: string): string {
      const path = folder.write(name, `#!/bin/sh\ncd "$(dirname "$0")"\n${body}\n`);
      chmodSync(path, 0o755);
      return path;
    },
    lines(name: string): string[] {
      const path = join(folder.path, name);
      return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
    },
  };
}

export function usersOf(feature: string, total: number, inUse: number): string {
  return `Users of ${feature}:  (Total of ${total} licenses issued;  Total of ${inUse} licenses in use)\n`;
}
