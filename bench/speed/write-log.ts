import { createReadStream } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata", verbs: ["create", "update", "patch", "delete"] }],
};
const SCHEDULERS = /^(berth|kube-scheduler)\b/;

interface Entry {
  readonly userAgent?: string;
  readonly objectRef?: { readonly resource?: string; readonly subresource?: string };
}

export interface WriteLog {
  readonly apiServerFlags: string[];
  /** The scheduler's writes so far, refused ones included, by resource such as `pods/binding`. */
  counts(): Promise<Map<string, number>>;
}

/** Counts a scheduler's writes from outside, in the API server's audit log. */
export async function withWriteLog<T>(use: (log: WriteLog) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "berth-audit-"));
  const [policy, file] = [join(folder, "policy.json"), join(folder, "audit.log")];
  await writeFile(policy, JSON.stringify(POLICY));
  const totals = new Map<string, number>();
  let read = 0;
  let unfinished = "";
  const counts = async (): Promise<Map<string, number>> => {
    for await (const chunk of createReadStream(file, { start: read, encoding: "latin1" })) {
      read += chunk.length;
      const lines = (unfinished + chunk).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        const { userAgent = "", objectRef }: Entry = JSON.parse(line);
        const target = [objectRef?.resource, objectRef?.subresource].filter(Boolean).join("/");
        if (SCHEDULERS.test(userAgent)) totals.set(target, (totals.get(target) ?? 0) + 1);
      }
    }
    return new Map(totals);
  };
  try {
    const apiServerFlags = [
      `--audit-policy-file=${policy}`,
      `--audit-log-path=${file}`,
      "--audit-log-maxsize=100000",
    ];
    return await use({ apiServerFlags, counts });
  } finally {
    await rm(folder, { recursive: true });
  }
}
