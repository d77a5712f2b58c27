import { useState } from "preact/hooks";
import type { Group } from "../../src/api/schemas.ts";
import { useAllowed } from "../data/permissions.ts";
import { send } from "../data/request.ts";
import { ActionButton } from "../ui/button.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Field } from "../ui/form.tsx";

/** Those that the viewer may take, and that mean something for a live group as it is now. */
export function GroupActions({ group }: { readonly group: Group }) {
  const { id, namespace, name, state, suspendedBy, timeLimit, workloads, position } = group;
  const may = useAllowed("groups", { namespace, name });
  const [by, setBy] = useState("1h");
  // By its id, since a newer run may have taken the name.
  const order = (verb: string, body?: object) => () =>
    send(`groups/${encodeURIComponent(namespace)}/${encodeURIComponent(id)}/${verb}`, {
      method: "POST",
      body,
    });

  const unstarted = state === "provisional" || state === "queued";
  // A running array has a place in line while some of its tasks wait.
  const waits = unstarted || position !== null;
  return (
    <div class="tools orders">
      {may("suspend") && waits && !suspendedBy && <ActionButton act={order("suspend")}>Suspend</ActionButton>}
      {may("resume") && suspendedBy && <ActionButton act={order("resume")}>Resume</ActionButton>}
      {may("top") && unstarted && <ActionButton act={order("top")}>Move to the top</ActionButton>}
      {may("extend") && timeLimit && !group.outcome && (
        <Confirm
          label="Extend"
          title={`Extend ${name}`}
          confirm="Extend the limit"
          act={order("extend", { by: by.trim() })}
        >
          <p>
            The time limit of {id} is {timeLimit}. An extension cannot be taken back.
          </p>
          <Field label="Extend by" name="by" size="short" required value={by} onEdit={setBy} />
        </Confirm>
      )}
      {may("cancel") && (
        <Confirm
          label="Cancel"
          title={`Cancel ${name}?`}
          confirm="Cancel the group"
          look="danger"
          act={order("cancel")}
        >
          <p>
            This ends {id} in {namespace}, and deletes {deleted(workloads)}. It cannot be undone.
          </p>
        </Confirm>
      )}
    </div>
  );
}

function deleted(workloads: Group["workloads"]): string {
  const names = workloads.map(({ kind, name }) => `${kind}/${name}`);
  if (names.length === 0) return "its pods";
  const beyond = workloads.some(({ whole }) => !whole) ? ", even those of other groups" : "";
  return `${new Intl.ListFormat("en").format(names)} with all of ${names.length > 1 ? "their" : "its"} pods${beyond}`;
}
