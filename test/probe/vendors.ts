import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { FakeAzure } from "../support/fake-azure.ts";
import { FakeIonq } from "../support/fake-ionq.ts";
import { FakeIqm } from "../support/fake-iqm.ts";
import { FakeNexus } from "../support/fake-nexus.ts";
import { makePod } from "./pod.ts";

export const DIGEST = "0123456789abcdef";

/** A pod with every vendor. `submit` makes a task at one, which the test then notes or leaves to an earlier attempt. */
export async function podWithVendors() {
  const pod = await makePod();
  const fakes = {
    iqm: new FakeIqm(),
    quantinuum: new FakeNexus(),
    ionq: new FakeIonq(),
    azure: new FakeAzure(),
  };
  for (const fake of Object.values(fakes)) {
    await fake.listen();
    onTestFinished(() => fake.close());
  }
  mkdirSync(join(pod.folder.path, ".qnx/auth"), { recursive: true });
  pod.folder.write(".qnx/auth/token.json", fakes.quantinuum.tokenFile);
  const env = Object.assign({}, pod.ibm.env, ...Object.values(fakes).map((fake) => fake.env));

  function submit(vendor: Name) {
    const submission = `${vendor}.${DIGEST}`;
    if (vendor === "braket") {
      const job = pod.braket.submit();
      return { id: job.quantumTaskArn, submission, job: job as { status: string } };
    }
    const job = (vendor === "ibm" ? pod.ibm : fakes[vendor]).submit();
    return { id: job.id, submission, job: job as { status: string } };
  }

  function own(vendor: Name) {
    const task = submit(vendor);
    pod.note(task.id, task.submission);
    return task;
  }

  return { pod, fakes, env, submit, own };
}

/** Each vendor, with its words for a task that runs and for one that is cancelled. */
export const VENDORS = [
  ["braket", "RUNNING", "CANCELLED"],
  ["ibm", "Running", "Cancelled"],
  ["iqm", "processing", "cancelled"],
  ["quantinuum", "RUNNING", "CANCELLED"],
  ["ionq", "started", "canceled"],
  ["azure", "Executing", "Cancelled"],
] as const;
type Name = (typeof VENDORS)[number][0];
