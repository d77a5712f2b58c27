import { z } from "zod";
import { GroupList } from "../api/schemas.ts";
import { causeOf } from "../core/base/errors.ts";
import { type Installation, isReady } from "../installation/installation.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";
import type { Patient } from "./patient.ts";
import { ailmentOf, lastComplaint } from "./pods.ts";

const DATABASE_MEND =
  "Check that Postgres runs, and that the URL and the password which Berth has are right.";

export async function checkScheduler({ installation, server, ask }: Patient): Promise<Finding> {
  const ailment = installation && (await ailmentOf(installation, "scheduler"));
  if (ailment) return ailment;
  return ask("readyz", z.object({})).then(
    () => ok(`${server ?? "it"} is ready${installation ? `, in namespace ${installation.namespace}` : ""}`),
    (error) => failed(causeOf(error), "If it runs, its log says what it is waiting for."),
  );
}

/** Through Berth, since only its way to the database matters. It reads finished groups from there. */
export async function checkDatabase({ installation, ask }: Patient): Promise<Finding> {
  const ailment = installation && (await databaseAilment(installation));
  if (ailment) return ailment;
  return ask("v1/groups?state=finished&limit=1", GroupList).then(
    () => ok("Berth can read it"),
    (error) => {
      const cause = causeOf(error);
      const atFault = cause.includes("database") && !cause.includes("not ready");
      return atFault ? failed(cause, DATABASE_MEND) : skipped(cause);
    },
  );
}

async function databaseAilment(installation: Installation): Promise<Finding | undefined> {
  const ownPostgres = (await installation.pods("postgres")).length > 0;
  const ailment = ownPostgres ? await ailmentOf(installation, "postgres") : undefined;
  if (ailment) return ailment;
  const stuck = (await installation.pods("scheduler")).find((pod) => !isReady(pod));
  const complaint = stuck && (await lastComplaint(installation, stuck));
  return complaint?.includes("database") ? failed(complaint, DATABASE_MEND) : undefined;
}
