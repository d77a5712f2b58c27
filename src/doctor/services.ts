import { z } from "zod";
import { GroupList } from "../api/schemas.ts";
import { causeOf } from "../core/base/errors.ts";
import { type Installation, isReady } from "../installation/installation.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";
import { failureOf, lastWarning } from "./pods.ts";
import type { Target } from "./target.ts";

const DATABASE_MEND =
  "Check that Postgres runs, and that the URL and the password which Berth has are right.";

export async function checkScheduler({ installation, server, ask }: Target): Promise<Finding> {
  const failure = installation && (await failureOf(installation, "scheduler"));
  if (failure) return failure;
  return ask("readyz", z.object({})).then(
    () => ok(`${server ?? "it"} is ready${installation ? `, in namespace ${installation.namespace}` : ""}`),
    (error) => failed(causeOf(error), "If it runs, its log says what it is waiting for."),
  );
}

/** Through Berth, since only its way to the database matters. It reads finished groups from there. */
export async function checkDatabase({ installation, ask }: Target): Promise<Finding> {
  const failure = installation && (await databaseFailure(installation));
  if (failure) return failure;
  return ask("v1/groups?state=finished&limit=1", GroupList).then(
    () => ok("Berth can read it"),
    (error) => {
      const cause = causeOf(error);
      const atFault = cause.includes("database") && !cause.includes("not ready");
      return atFault ? failed(cause, DATABASE_MEND) : skipped(cause);
    },
  );
}

async function databaseFailure(installation: Installation): Promise<Finding | undefined> {
  const ownPostgres = (await installation.pods("postgres")).length > 0;
  const failure = ownPostgres ? await failureOf(installation, "postgres") : undefined;
  if (failure) return failure;
  const stuck = (await installation.pods("scheduler")).find((pod) => !isReady(pod));
  const warning = stuck && (await lastWarning(installation, stuck));
  return warning?.includes("database") ? failed(warning, DATABASE_MEND) : undefined;
}
