import type { QueuedTask } from "../../producer.ts";
import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";

/** A task at the vendor. Its id is the UID of the pod that submitted it. */
export interface Submission {
  readonly task: QueuedTask;
  /** When Berth first answered a report of it. */
  heardAt?: number;
  cancelled?: boolean;
}

/** No gang pays twice for a task that Berth has heard of, or leaves it waiting without a word. */
export class VendorTasks {
  readonly #evidence: Evidence;
  readonly #submissions: Submission[] = [];
  /** The ids that a history has said to be left with the vendor. */
  readonly #listed = new Set<string>();

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  checkSubmission(submission: Submission): void {
    const { witness, books, complain } = this.#evidence;
    const pod = witness.pods.get(submission.task.id);
    const entry = pod && books.entryOf(pod.run);
    const isPaid = ({ heardAt = Infinity, cancelled }: Submission): boolean =>
      heardAt < (pod?.placedAt ?? 0) && !cancelled;
    const paid = pod && entry?.pods.has(pod) && this.#of(entry).find(isPaid);
    if (paid) complain("paid-once", `${pod.name} submits again, though Berth knows of task ${paid.task.id}`);
    this.#submissions.push(submission);
  }

  readHistory(event: string, message: string): void {
    if (event === "TasksLeft")
      for (const id of message.split(": ").at(-1)?.split(", ") ?? []) this.#listed.add(id);
  }

  /** To be called as a group ends. One that has succeeded has had its use of the task. */
  checkEnd(entry: Entry): void {
    const { witness, complain } = this.#evidence;
    for (const { task, heardAt, cancelled } of entry.record.outcome === "Succeeded" ? [] : this.#of(entry)) {
      const waits = heardAt !== undefined && !cancelled && task.look(witness.now()).state === "queued";
      if (waits && !this.#listed.has(task.id))
        complain(
          "no-task-forgotten",
          `${entry.record.name} has ended, and its task ${task.id} waits unnamed`,
        );
    }
  }

  #of({ pods }: Entry): Submission[] {
    return this.#submissions.filter(({ task }) => {
      const pod = this.#evidence.witness.pods.get(task.id);
      return pod && pods.has(pod);
    });
  }
}
