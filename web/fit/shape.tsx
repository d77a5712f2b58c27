import type { Fit } from "../../src/api/capacity-schemas.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { resourceLabel } from "../ui/resources.ts";
import { When } from "../ui/when.tsx";
import { newRole, OTHER_PATTERN, type RoleDraft, type ShapeDraft } from "./draft.ts";

const VERDICTS: Record<Fit["fits"], readonly [Tone, string]> = {
  now: ["good", "Fits now"],
  later: ["reserved", "Fits later"],
  never: ["bad", "Never fits"],
};

interface ShapeProps {
  readonly name: string;
  readonly shape: ShapeDraft;
  /** Those that get a field of their own. */
  readonly resources: readonly string[];
  readonly fit: Fit | undefined;
  /** It is the only one, so its last role must stay. */
  readonly alone: boolean;
  readonly onChange: (shape: ShapeDraft) => void;
}

export function ShapeFields({ name, shape, resources, fit, alone, onChange }: ShapeProps) {
  return (
    <fieldset class="shape">
      <legend>{name}</legend>
      <div class="roles">
        {shape.map((role, index) => (
          <div class="fields" key={role.key}>
            <RoleFields
              role={role}
              resources={resources}
              onChange={(it) => onChange(shape.with(index, it))}
            />
            <button
              type="button"
              class="plain"
              disabled={alone && shape.length === 1}
              onClick={() => onChange(shape.toSpliced(index, 1))}
            >
              Remove
            </button>
          </div>
        ))}
        <button type="button" class="link" onClick={() => onChange([...shape, newRole()])}>
          Add pods of another size
        </button>
      </div>
      <output class="verdict">{fit && <Verdict {...fit} />}</output>
    </fieldset>
  );
}

interface RoleProps extends Pick<ShapeProps, "resources"> {
  readonly role: RoleDraft;
  readonly onChange: (role: RoleDraft) => void;
}

function RoleFields({ role, resources, onChange }: RoleProps) {
  return (
    <>
      <label class="field short">
        Pods
        <input
          type="number"
          min={1}
          required
          value={role.count}
          onInput={({ currentTarget }) => onChange({ ...role, count: currentTarget.value })}
        />
      </label>
      {resources.map((resource) => (
        <label class="field short" key={resource}>
          {resourceLabel(resource)} each
          <input
            value={role.requests[resource] ?? ""}
            onInput={({ currentTarget }) =>
              onChange({ ...role, requests: { ...role.requests, [resource]: currentTarget.value } })
            }
          />
        </label>
      ))}
      <label class="field">
        Other requests
        <input
          placeholder="berth.dev/matlab=1"
          pattern={OTHER_PATTERN}
          title="name=quantity, with commas between"
          value={role.other}
          onInput={({ currentTarget }) => onChange({ ...role, other: currentTarget.value })}
        />
      </label>
    </>
  );
}

function Verdict({ fits, estimatedStart, message }: Fit) {
  const [tone, label] = VERDICTS[fits];
  return (
    <>
      <Badge tone={tone}>{label}</Badge>{" "}
      {fits === "later" && estimatedStart && <When time={estimatedStart} due />}
      <small>{message}</small>
    </>
  );
}
